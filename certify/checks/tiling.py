"""A box with exact ends, cut into tiles that cover it whatever the cuts are."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from certify.arithmetic.base import Values
from certify.arithmetic.compiling import kernel
from certify.arithmetic.fast import outward
from certify.arithmetic.intervals import Intervals
from certify.certificates import Record
from certify.numbers import Enclosure, End, exact
from certify.results import require

MEMORY_BUDGET = 2**24  # tiles times (variables + 3); about 40 bytes each, for search and check together
_BATCH_REGISTERS = 2**17


class Cuts(Record):
    """Cut k divides tile tiles[k] at x[axes[k]] = positions[k]. It keeps the lower part; the upper is tile k + 1."""

    tiles: list[int]
    axes: list[int]
    positions: list[float]


@kernel("b1(f8[:, :, ::1], b1[::1], intp, intp[::1], intp[::1], f8[::1])")
def _cut(boxes: Any, is_open: Any, count: int, tiles: Any, axes: Any, positions: Any) -> bool:
    for k in range(len(tiles)):
        old, new, axis = tiles[k], count + k, axes[k]
        if not (0 <= old < new and 0 <= axis < boxes.shape[2]):
            return False
        if not boxes[old, 0, axis] < positions[k] < boxes[old, 1, axis]:
            return False
        for j in range(boxes.shape[2]):
            boxes[new, 0, j], boxes[new, 1, j] = boxes[old, 0, j], boxes[old, 1, j]
        boxes[old, 1, axis] = boxes[new, 0, axis] = positions[k]
        is_open[new] = is_open[old]
    return True


class Tiling:
    """Closed tiles with double-precision ends, whose union contains the box. A tile is open until a test passes."""

    def __init__(self, box: Sequence[Enclosure]) -> None:
        require(box, "a box needs at least one variable")
        self.hull_ends, self.most = outward_doubles(box), MEMORY_BUDGET // (len(box) + 3)
        self.boxes, self.is_open, self.count = np.array([self.hull_ends]), np.ones(1, bool), 1

    def cut(self, tiles: Any, axes: Any, positions: Any) -> None:
        require(len(tiles) == len(axes) == len(positions) <= self.most - self.count, "the cuts do not fit")
        if self.count + len(tiles) > len(self.boxes):
            room = min(self.most, 2 * self.count + len(tiles))
            self.boxes, self.is_open = lengthened(self.boxes, room), lengthened(self.is_open, room)
        arrays = indices(tiles, len(self.boxes)), indices(axes, self.boxes.shape[2]), np.array(positions, float)
        require(_cut(self.boxes, self.is_open, self.count, *arrays), "a cut misses its tile")
        self.count += len(tiles)

    def open_tiles(self) -> Any:
        return np.flatnonzero(self.is_open[: self.count])

    def ends(self, tiles: Any) -> Any:
        """Floats of shape (2, tiles, variables)."""
        return self.boxes[tiles].swapaxes(0, 1)

    def close(self, tiles: Any, test: Callable[..., Any], registers: int, *data: Any) -> None:
        """Close each tile that passes `test`, which takes a batch of ends, and of each array in `data`."""
        tiles, size = indices(tiles, self.count), 16 + _BATCH_REGISTERS // registers
        for start in range(0, len(tiles), size):
            batch = tiles[start : start + size]
            self.is_open[batch[test(self.ends(batch), *(rows[start : start + size] for rows in data))]] = False


def lengthened(array: Any, length: int) -> Any:
    longer = np.empty((length, *array.shape[1:]), array.dtype)
    longer[: len(array)] = array
    return longer


def indices(numbers: Any, bound: int) -> Any:
    array = np.asarray(numbers)
    require(((array >= 0) & (array < bound)).all(), "an index is out of range")
    return array.astype(np.intp)


def finite_rows(rows: Any, count: int, length: int) -> Any:
    fits = isinstance(rows, np.ndarray) or all(len(row) == length for row in rows)
    require(len(rows) == count and fits, "a table of the witness has the wrong shape")
    table = np.asarray(rows, float).reshape(count, length)
    require(np.isfinite(table).all(), "a number of the witness is not finite")
    return table


def outward_doubles(box: Sequence[Enclosure]) -> Any:
    def double(end: End, side: int) -> float:
        return end if isinstance(end, float) else outward(exact(end))[side]

    return np.array([[double(lo, 0) for lo, _ in box], [double(hi, 1) for _, hi in box]])


def centres(ends: Any) -> Any:
    """A finite point of each box: its middle, or failing that a finite end, or 0."""
    lo, hi = ends
    with np.errstate(invalid="ignore"):
        middle = 0.5 * lo + 0.5 * hi
    fallback = np.where(np.isfinite(lo), lo, np.where(np.isfinite(hi), hi, 0.0))
    return np.clip(np.where(np.isfinite(middle), middle, fallback), lo, hi)


def centred_form(row: Values, box: Values, centre: Values, arithmetic: Intervals) -> Values:
    """g(c) + S . (X - c), from a row that holds g(c) and then the slopes S."""
    change = arithmetic.dot(row[..., 1:], arithmetic.subtract(box, centre), np.zeros(1, np.intp))
    return arithmetic.add(row[..., 0], change[..., 0])
