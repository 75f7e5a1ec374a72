"""Cutting tiles, and narrowing them by constraint propagation."""

import math
from typing import Any

import numpy as np

from certify.graph.tape import FIRST_INPUT
from certify.search.pruning.evaluation import is_empty
from certify.search.pruning.layout import (
    BY_RANGE,
    DECIMAL_SCALES,
    DOWNSTREAM,
    OPEN,
    SETTLED,
    TILES,
    helper,
)


@helper
def shorten(x: float, tolerance: float) -> float:
    """A nearby number with few decimal digits, which keeps the certificate short."""
    bits = 1 - math.frexp(tolerance)[1]
    if not (tolerance > 0 and bits < len(DECIMAL_SCALES)):
        return x
    scale = DECIMAL_SCALES[max(bits, 0)]
    return np.rint(x * scale) / scale


@helper
def between(a: float, b: float) -> float:
    """About halfway; by orders of magnitude, where the ends are many apart."""
    lo, hi = min(a, b), max(a, b)
    near, far = max(lo, -hi, 1.0), max(-lo, hi)
    if far <= 1e4 * near:
        return shorten(0.5 * lo + 0.5 * hi, (hi - lo) / 16)
    if lo < 0 < hi:
        return 0.0
    size = near * max(4.0, math.sqrt(near)) if far == math.inf else math.sqrt(near) * math.sqrt(far)
    return math.copysign(np.rint(size), lo + hi)


@helper
def cut(store: Any, tile: int, axis: int, position: float) -> int:
    """The tile keeps its lower part, and the upper part is the new tile that is returned."""
    boxes, cuts, positions, reasons, _, _, counts = store
    new = counts[TILES]
    counts[TILES] += 1
    for j in range(boxes.shape[2]):
        boxes[new, 0, j], boxes[new, 1, j] = boxes[tile, 0, j], boxes[tile, 1, j]
    boxes[tile, 1, axis] = boxes[new, 0, axis] = position
    cuts[new, 0], cuts[new, 1], positions[new], reasons[new] = tile, axis, position, OPEN
    return new


@helper
def settle(store: Any, tile: int, reason: int) -> None:
    _, _, _, reasons, _, settled, counts = store
    reasons[tile], settled[counts[SETTLED]] = reason, tile
    counts[SETTLED] += 1


@helper
def relative_width(box: Any, units: Any, j: int) -> float:
    width = box[1, j] - box[0, j]
    return width / min(units[j], max(1.0, -box[0, j], box[1, j])) if width < math.inf else 3.0


@helper
def widest_of(box: Any, units: Any) -> float:
    widest = 0.0
    for j in range(len(units)):
        widest = max(widest, relative_width(box, units, j))
    return widest


@helper
def propagate(program: Any, store: Any, tile: int, memory: Any, units: Any) -> int:
    """Box consistency: shave off each slab on which some equation cannot vanish. Returns what is left, or -1."""
    boxes = store[0]
    for sweep in range(4):
        shaved = 0
        negligible = 1e-3 * widest_of(boxes[tile], units)
        for turn in range(len(units)):
            j = len(units) - 1 - turn if sweep % 2 else turn
            if relative_width(boxes[tile], units, j) <= negligible:
                continue
            for side in range(2):
                end = good = boxes[tile, side, j]
                bad = boxes[tile, 1 - side, j]
                trial = between(good, between(good, bad))
                for _ in range(5):
                    if not min(good, bad) < trial < max(good, bad):
                        break
                    memory[FIRST_INPUT + j, side], memory[FIRST_INPUT + j, 1 - side] = end, trial
                    if is_empty(program, DOWNSTREAM + j, memory):
                        good = trial
                    elif good == end:
                        break
                    else:
                        bad = trial
                    trial = between(good, bad)
                if good != end:
                    upper = cut(store, tile, j, good)
                    settle(store, upper if side else tile, np.intp(BY_RANGE))
                    tile, shaved = tile if side else upper, shaved + 1
            memory[FIRST_INPUT + j, 0], memory[FIRST_INPUT + j, 1] = boxes[tile, 0, j], boxes[tile, 1, j]
            if is_empty(program, DOWNSTREAM + j, memory):
                settle(store, tile, np.intp(BY_RANGE))
                return -1
        if 2 * shaved <= len(units):
            break
    return tile
