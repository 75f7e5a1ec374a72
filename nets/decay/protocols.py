"""The choices that turn attention weights into the points of a fit. Each of them moves gamma."""

from itertools import pairwise, product

import msgspec
import numpy as np

from nets.decay.tally import CHAPTER_KEY, Floats, Tally

MIN_LENGTH = 32
FEWEST_POINTS = 3
CHAPTER_DISTANCES = (30, 50, 100, 200, 500, 1000, 2000)
CHAPTER_LENGTHS = tuple(CHAPTER_KEY + distance + 1 for distance in CHAPTER_DISTANCES[FEWEST_POINTS - 1 :])


class Protocol(msgspec.Struct, frozen=True):
    nearest: int
    farthest: int
    bins: int = 20  # logarithmic; with 0, each distance is a point
    first_token: bool = False  # whether key 0 counts
    per_pair: bool = True  # whether a distance's weight is divided by its number of pairs
    one_key: bool = False  # the chapter's way: only its key, at its distances

    def curve(self, tally: Tally) -> Floats:
        """A(d), as [windows, heads, distance]."""
        if self.one_key:
            return tally.chapter_key
        sums = tally.later_keys + tally.first_key if self.first_token else tally.later_keys
        pairs = np.maximum(tally.length - np.arange(tally.length) - (not self.first_token), 1)
        return sums / (pairs if self.per_pair else tally.length)

    def spans(self, reach: int) -> list[range]:
        """The distances that each point averages, up to the last that the mask allows."""
        stop = min(self.farthest, reach) + 1
        if self.one_key:
            return [range(d, d + 1) for d in CHAPTER_DISTANCES if self.nearest <= d < stop]
        if stop <= self.nearest:
            return []
        edges = np.geomspace(self.nearest, stop, self.bins + 1).round() if self.bins else range(self.nearest, stop + 1)
        return [range(start, end) for start, end in pairwise(sorted(set(map(int, edges))))]

    def __str__(self) -> str:
        if self.one_key:
            return (
                f"the weight on key {CHAPTER_KEY} at d = {', '.join(str(s.start) for s in self.spans(self.farthest))}"
            )
        return (
            f"first token {'kept' if self.first_token else 'dropped'}, "
            f"{'divided' if self.per_pair else 'not divided'} by the pairs at each distance, "
            f"{f'up to {self.bins} logarithmic bins' if self.bins else 'no bins'} "
            f"over d = {self.nearest} to {self.farthest}"
        )


def baseline(length: int, reach: int) -> Protocol:
    """From 8 to half the length. A short range starts nearer, so that it spans a factor of 4."""
    farthest = min(length // 2, reach)
    return Protocol(max(1, min(8, farthest // 4)), farthest)


def chapter(length: int, reach: int) -> Protocol:
    return Protocol(CHAPTER_DISTANCES[0], min(length - CHAPTER_KEY - 1, reach), bins=0, one_key=True)


PROTOCOLS = {"baseline": baseline, "chapter": chapter}


def reasonable(length: int, reach: int) -> list[Protocol]:
    """The baseline and its neighbours, each of which a careful person might have chosen."""
    usual = baseline(length, reach)
    nearest = (usual.nearest, max(1, usual.nearest // 4), 4 * usual.nearest)
    choices = product(nearest, (usual.farthest, usual.farthest // 2), (usual.bins, 0), (False, True), (True, False))
    return [each for each in dict.fromkeys(Protocol(*c) for c in choices) if each.farthest >= 4 * each.nearest]
