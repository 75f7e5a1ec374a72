"""The loop over the tiles."""

import math
from typing import Any

import numpy as np

from certify.arithmetic.compiling import kernel
from certify.graph.tape import FIRST_INPUT
from certify.search.pruning.cuts import between, cut, propagate, relative_width, settle, widest_of
from certify.search.pruning.evaluation import is_empty, linearise, load, separates
from certify.search.pruning.layout import (
    BY_CLEARED,
    BY_COMBINATION,
    BY_RANGE,
    BY_ROOT,
    CLEARED,
    FAR,
    HEAD,
    NO,
    OPEN,
    POWER,
    ROOTS,
    SMALL,
    SMALL_ROUGH_SIDE,
    SMALL_SIDE,
    SMALL_WORK,
    TAIL,
    TILES,
    VALUES,
    YIELDING,
    helper,
)
from certify.search.pruning.linear_programs import contract
from certify.search.pruning.neighbourhoods import is_nearly_linear, newton, owner_of, surround


@helper
def _choose_axis(outputs: Any, box: Any, memory: Any, smooth: bool, units: Any, scores: Any) -> int:
    """The side that matters most to the equations, or -1 if rounding errors already outweigh them all."""
    n = len(units)
    for j in range(n):
        scores[j] = 0.0
    drowned = smooth
    for i in range(n if smooth else 0):
        total = 1e-300
        for j in range(n):
            total += max(-memory[outputs[i, 1 + j], 0], memory[outputs[i, 1 + j], 1]) * (box[1, j] - box[0, j])
        smooth &= total < math.inf
        if smooth and total <= 2 * (memory[outputs[i, 0], 1] - memory[outputs[i, 0], 0]) + 1e-300:
            continue
        drowned = False
        for j in range(n):
            scores[j] += (
                max(-memory[outputs[i, 1 + j], 0], memory[outputs[i, 1 + j], 1]) * (box[1, j] - box[0, j]) / total
            )
    best, widest = -1, widest_of(box, units)
    for j in range(n):
        width = relative_width(box, units, j)
        scores[j] *= min(1.0, 10 * width / widest)
        if not smooth:  # of several tails, the one that starts nearest goes first
            scores[j] = width + (1 / (2 + max(box[0, j], -box[1, j], -1.0)) if width == 3 else 0.0)
        splittable = box[0, j] < between(box[0, j], box[1, j]) < box[1, j] and width > (1e-100 if smooth else 1e-30)
        if splittable and (best < 0 or scores[j] > scores[best]):
            best = j
    return -1 if drowned else best


@kernel(
    "void(uintp[:, ::1], uintp[:, ::1], uintp[::1], uintp[::1], uintp[:, ::1], f8[:, ::1], f8[::1], f8[:, :, ::1],"
    " intp[:, ::1], f8[::1], intp[::1], f8[:, ::1], intp[::1], intp[::1], intp[::1], f8[:, :, ::1], intp, intp)"
)
def advance(
    code: Any,
    pairs: Any,
    lists: Any,
    order: Any,
    outputs: Any,
    memory: Any,
    units: Any,
    boxes: Any,
    cuts: Any,
    positions: Any,
    reasons: Any,
    weights: Any,
    settled: Any,
    queue: Any,
    counts: Any,
    roots: Any,
    visits: int,
    most_tiles: int,
) -> None:
    """Visit tiles from the queue, breadth first. One visit makes at most 10 n + 1 tiles.

    A tile that is yielding to linear programs waits as ~tile, and is spared constraint propagation.
    """
    program, store = (code, pairs, lists, order, outputs), (boxes, cuts, positions, reasons, weights, settled, counts)
    n = len(units)
    table, pair, vectors = np.empty((n, 2 * n + 1)), np.empty((2, n)), np.empty((6, n))
    scratch = (
        table,
        np.empty((2, 2 * n)),
        np.empty(n, np.intp),
        np.empty(2 * n),
        np.empty(3 * n),
        np.empty((2, n), np.bool_),
        pair,
        vectors[0],
        vectors[1],
    )
    scores, before = vectors[3], vectors[4]
    for _ in range(visits):
        if (
            counts[HEAD] == counts[TAIL]
            or max(counts[TILES], counts[TAIL]) >= most_tiles
            or counts[ROOTS] == len(roots)
        ):
            break
        tile, is_yielding = max(queue[counts[HEAD]], ~queue[counts[HEAD]]), queue[counts[HEAD]] < 0
        counts[HEAD] += 1
        load(boxes[tile], memory)
        if is_empty(program, np.intp(VALUES), memory):
            settle(store, tile, np.intp(BY_RANGE))
            continue
        if is_empty(program, np.intp(CLEARED), memory):
            settle(store, tile, np.intp(BY_CLEARED))
            continue
        for j in range(n):
            before[j] = boxes[tile, 1, j] - boxes[tile, 0, j]
        tile = tile if is_yielding else propagate(program, store, tile, memory, units)
        if tile < 0:
            continue
        box = boxes[tile]
        smooth = linearise(program, box, memory, NO)
        axis = _choose_axis(outputs, box, memory, smooth, units, scores)
        for i in range(n if smooth else 0):
            for k in range(n):
                weights[tile, k] = 1.0 * (i == k)
            if separates(outputs, box, memory, weights[tile]):
                settle(store, tile, np.intp(BY_COMBINATION))
                break
        if reasons[tile] != OPEN:
            continue
        if smooth and is_nearly_linear(outputs, box, memory, table, vectors):
            count = counts[ROOTS]
            if newton(program, box, memory, table, pair, roots, count):
                counts[ROOTS] += surround(program, box, memory, table, pair, roots[count], vectors)
            owner = owner_of(roots, counts[ROOTS], box)
            if owner >= 0:
                settle(store, tile, BY_ROOT + owner)
                continue
            linearise(program, box, memory, NO)
        tiles_before = counts[TILES]
        if smooth:
            tile = contract(program, store, tile, memory, units, scratch)
        if tile < 0:
            continue
        small = widest_of(boxes[tile], units) < (SMALL_SIDE if smooth else SMALL_ROUGH_SIDE)
        for j in range(n):  # far along a tail, or where values overflow, there is no end of tiles either
            small |= units[j] == math.inf and max(box[0, j], -box[1, j]) > FAR
            small |= not math.isfinite(memory[outputs[j, 0], 1] - memory[outputs[j, 0], 0]) and smooth
        counts[SMALL] += small
        if axis < 0 or (small and counts[SMALL] > 1000 + SMALL_WORK // (100 + len(order))):
            continue
        mark = -1 if counts[TILES] - tiles_before >= YIELDING * n else 0
        queue[counts[TAIL]] = tile ^ mark
        counts[TAIL] += 1
        lo, hi = boxes[tile, 0, axis], boxes[tile, 1, axis]
        if hi - lo >= 0.9 * before[axis] and lo < between(lo, hi) < hi:
            queue[counts[TAIL]] = cut(store, tile, axis, between(lo, hi)) ^ mark
            counts[TAIL] += 1


@kernel("void(intp[:, ::1], intp[:, ::1], b1[:, ::1])")
def mark_dependencies(code: Any, pairs: Any, depends: Any) -> None:
    """Mark, in a row for each register, the variables that it depends on."""
    variables = depends.shape[1]
    for j in range(variables):
        depends[FIRST_INPUT + j, j] = True
    for k in range(len(code)):
        for t in range(code[k, 2], code[k, 3]):
            for side in range(1 if code[k, 0] == POWER else 2):
                for j in range(variables):
                    depends[code[k, 1], j] |= depends[pairs[t, side], j]
