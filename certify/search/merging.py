"""Many undecided tiles as a few boxes that contain them all."""

from fractions import Fraction
from typing import Any

import numpy as np

from certify.numbers import Enclosure, End, decimal_step

MAX_BOXES = 32
_FINE = 400  # so many boxes are few enough to compare in pairs


def merge(ends: Any, most: int = MAX_BOXES) -> list[list[Enclosure]]:
    """`ends` has shape (2, tiles, variables). Boxes that touch, or nearly, become one; then the closest do."""
    if ends.shape[1] == 0:
        return []
    ends = _coarsen(ends)
    reach = 1.0
    while True:
        count = ends.shape[1]
        ends = _join(ends, reach)
        if ends.shape[1] == count:
            if count <= most:
                break
            reach *= 4
    ends = ends[:, np.lexsort(ends[0].T[::-1])]
    return [[_side(lo, hi) for lo, hi in ends[:, k].T.tolist()] for k in range(ends.shape[1])]


def _side(lo: float, hi: float) -> Enclosure:
    def exactly(end: float) -> End:
        return Fraction(end) if np.isfinite(end) else end

    side = Enclosure(exactly(lo), exactly(hi))
    if side.is_bounded():
        return side.rounded()
    return Enclosure(_rounded(side.lo, 0), _rounded(side.hi, 1))


def _rounded(end: End, side: int) -> End:
    if isinstance(end, float) or end == 0:
        return end
    step = decimal_step(abs(end) / 100)
    return (-(-end // step) if side else end // step) * step


def _hulls(ends: Any, groups: Any) -> Any:
    order = np.argsort(groups, kind="stable")
    starts = np.flatnonzero(np.diff(groups[order], prepend=-1))
    return np.array([np.minimum.reduceat(ends[0, order], starts), np.maximum.reduceat(ends[1, order], starts)])


def _coarsen(ends: Any) -> Any:
    """Group the tiles by the cells of a grid that is just coarse enough."""
    if ends.shape[1] <= _FINE:
        return ends
    places = np.arcsinh(np.clip(ends, -1e300, 1e300)).sum(axis=0)
    places -= places.min(axis=0)
    places /= places.max(axis=0) + 1e-300
    sample = places[:: 1 + len(places) // 5_000]
    mixer = np.random.default_rng(0).integers(2**62, size=ends.shape[2])

    def cells(points: Any, bits: int) -> Any:
        return (np.minimum(points * 2.0**bits, 2.0**bits - 1).astype(np.int64) @ mixer) & (2**62 - 1)

    bits = next(bits for bits in range(40, -1, -1) if len(np.unique(cells(sample, bits))) <= _FINE // 2)
    return _coarsen(_hulls(ends, cells(places, bits)))


def _join(ends: Any, reach: float) -> Any:
    """Unite boxes whose gap along each axis is slight beside the wider one; `reach` scales what is slight."""
    lo, hi = np.arcsinh(np.clip(ends, -1e300, 1e300))
    near = np.ones((len(lo), len(lo)), bool)
    for low, high in zip(lo.T, hi.T, strict=True):
        gap = np.maximum(low[:, None] - high, low - high[:, None])
        near &= gap <= reach * (np.minimum(np.maximum.outer(high - low, high - low) / 8, 1e-3) + 1e-9)
    groups = np.arange(len(lo))
    while not np.array_equal(groups, lowest := np.where(near, groups, len(lo)).min(axis=1)):
        groups = lowest[lowest]
    return _hulls(ends, groups)
