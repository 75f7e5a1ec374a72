"""What is kept of a layer's attention: sums by distance, which take memory linear in the length."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating]

CHAPTER_KEY = 49  # the one position whose weight the chapter's protocol reads


class Tally(NamedTuple):
    """Each array is [windows, heads, distance], and the distance runs from 0 to T - 1."""

    layer: int
    later_keys: Floats  # summed over the pairs at that distance, without key 0
    first_key: Floats
    chapter_key: Floats

    @property
    def length(self) -> int:
        return self.later_keys.shape[-1]

    @property
    def heads(self) -> int:
        return self.later_keys.shape[1]

    @property
    def reach(self) -> int:
        """The greatest distance that has any weight: less than T - 1 under a sliding window."""
        return int(np.flatnonzero((self.later_keys + self.first_key).any(axis=(0, 1))).max(initial=0))


def pooled(tallies: list[Tally]) -> Tally:
    """The mean over every head of these layers, as one head."""
    heads = sum(tally.heads for tally in tallies)
    parts = zip(*(tally[1:] for tally in tallies), strict=True)
    return Tally(-1, *(np.sum([a.sum(1, float, keepdims=True) for a in part], axis=0) / heads for part in parts))


def uniform(like: Tally) -> Tally:
    """The null: each query spreads its weight evenly over the keys within the layer's reach."""
    position, reach = np.arange(like.length), like.reach
    weight = 1 / (np.minimum(position, reach) + 1)
    later_keys = np.append(weight[::-1].cumsum()[-2::-1], 0)
    chapter_key = np.append(weight, np.zeros(CHAPTER_KEY))[CHAPTER_KEY:]
    curves = (curve * (position <= reach) for curve in (later_keys, weight, chapter_key))
    return Tally(like.layer, *(np.broadcast_to(curve, (1, like.heads, like.length)) for curve in curves))
