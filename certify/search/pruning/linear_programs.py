"""Narrowing a tile by linear programs.

With x = c + r z, each equation is relaxed to f(c) + A r z + s = 0, with z and s bounded.
"""

import math
from typing import Any

import numpy as np

from certify.graph.tape import FIRST_INPUT
from certify.search.pruning.cuts import cut, relative_width, settle, shorten, widest_of
from certify.search.pruning.evaluation import linearise, separates
from certify.search.pruning.layout import (
    BY_COMBINATION,
    LEAST_GAIN,
    NO,
    helper,
)


@helper
def _relax(outputs: Any, box: Any, memory: Any, tableau: Any, bounds: Any, basis: Any, scales: Any) -> None:
    """The columns are z, then s, then f(c). `scales` gets r, then the factor on each equation."""
    n = len(outputs)
    for j in range(n):
        centre = memory[FIRST_INPUT + n + j, 0]
        scales[j] = min(max(box[1, j] - centre, centre - box[0, j], 1e-300), 1e6 * max(1.0, abs(centre)))
        bounds[0, j], bounds[1, j] = -1.0 * (box[0, j] < centre), 1.0 * (box[1, j] > centre)
    for i in range(n):
        lo, hi = memory[outputs[i, 0], 0], memory[outputs[i, 0], 1]
        tableau[i, 2 * n], error, size = 0.5 * lo + 0.5 * hi, 0.5 * (hi - lo), 1e-300
        for j in range(n):
            lo, hi = memory[outputs[i, 1 + j], 0] * scales[j], memory[outputs[i, 1 + j], 1] * scales[j]
            tableau[i, j], tableau[i, n + j] = 0.5 * lo + 0.5 * hi, 0.0
            error, size = error + 0.5 * (hi - lo), size + abs(tableau[i, j])
        usable = math.isfinite(error + size + tableau[i, 2 * n])
        scales[n + i] = 1 / (size + error) if usable else 0.0
        for j in range(2 * n + 1):
            tableau[i, j] = tableau[i, j] * scales[n + i] if usable else 0.0
        bounds[1, n + i] = error * scales[n + i] if usable else 1.0
        tableau[i, n + i], bounds[0, n + i], basis[i] = 1.0, -bounds[1, n + i], n + i


@helper
def pivot(table: Any, row: int, column: int) -> None:
    factor = 1 / table[row, column]
    for k in range(table.shape[1]):
        table[row, k] *= factor
    for i in range(len(table)):
        factor = table[i, column]
        if i != row and factor != 0:
            for k in range(table.shape[1]):
                table[i, k] -= factor * table[row, k]


@helper
def _simplex(tableau: Any, bounds: Any, basis: Any, point: Any, target: int, sign: float) -> tuple[int, bool]:
    """Minimise sign * z[target] by the dual method. Returns the row that bounds it, or one that cannot be met."""
    n = len(tableau)
    goal = best = -1
    for i in range(n):
        if basis[i] == target:
            goal = i
        if best < 0 or abs(tableau[i, target]) > abs(tableau[best, target]):
            best = i
    if goal < 0:
        if not abs(tableau[best, target]) > 1e-9:
            return -1, False
        goal, basis[best] = best, target
        pivot(tableau, goal, target)
    for k in range(2 * n):
        point[k] = bounds[1, k] if sign * tableau[goal, k] > 0 else bounds[0, k]
    for i in range(n):
        point[basis[i]] = 0.0
    for i in range(n):
        value = -tableau[i, 2 * n]
        for k in range(2 * n):
            value -= tableau[i, k] * point[k]
        point[2 * n + i] = value
    for _ in range(3 * n + 5):
        leaving, excess, direction = -1, 1e-9, 0.0
        for i in range(n):
            value = point[basis[i]] = point[2 * n + i]
            below, above = bounds[0, basis[i]] - value, value - bounds[1, basis[i]]
            if i != goal and max(below, above) > excess:
                leaving, excess, direction = i, max(below, above), 1.0 if below > above else -1.0
        if (point[target] > bounds[1, target]) if sign > 0 else (point[target] < bounds[0, target]):
            return goal, True
        if leaving < 0:
            break
        entering, least = -1, math.inf
        for k in range(2 * n):
            slope = -direction * tableau[leaving, k]
            movable = point[k] < bounds[1, k] if slope > 0 else point[k] > bounds[0, k]
            if abs(slope) > 1e-9 and movable and k != basis[leaving]:
                ratio = (abs(tableau[goal, k]) + 1e-12) / abs(slope)
                if ratio < least:
                    entering, least = k, ratio
        if entering < 0:
            return leaving, True
        point[basis[leaving]] = bounds[0 if direction > 0 else 1, basis[leaving]]
        step = -direction * excess / tableau[leaving, entering]
        for i in range(n):
            point[2 * n + i] -= step * tableau[i, entering]
        basis[leaving], point[2 * n + leaving] = entering, point[entering] + step
        pivot(tableau, leaving, entering)
    return goal, False


@helper
def _find_weights(outputs: Any, box: Any, memory: Any, row: Any, scales: Any, weights: Any) -> bool:
    """Whether the multipliers of this row of the tableau separate; rounded, if that is enough."""
    n = len(outputs)
    largest = 1e-300
    for i in range(n):
        largest = max(largest, abs(row[n + i] * scales[n + i]))
    for digits in (1e-3, 0.0):
        for i in range(n):
            weight = row[n + i] * scales[n + i] / largest if abs(row[n + i]) > 1e-13 else 0.0
            weights[i] = shorten(weight, abs(weight) * digits)
        if separates(outputs, box, memory, weights):
            return True
    return False


@helper
def contract(program: Any, store: Any, tile: int, memory: Any, units: Any, scratch: Any) -> int:
    """Cut off each slab that the relaxation rules out. Returns what is left, or -1."""
    outputs, boxes, weights = program[4], store[0], store[4]
    tableau, bounds, basis, scales, point, reached, slab, centre, found = scratch
    n = len(units)
    _relax(outputs, boxes[tile], memory, tableau, bounds, basis, scales)
    negligible = 1e-3 * widest_of(boxes[tile], units)
    for j in range(n):
        centre[j] = memory[FIRST_INPUT + n + j, 0]
        reached[0, j] = reached[1, j] = j > 0 and relative_width(boxes[tile], units, j) <= negligible
    fresh = True  # whether the slopes in memory are those of the tile
    for turn in range(2 * n):
        j, side = turn // 2, turn % 2
        if reached[side, j]:
            continue
        row, infeasible = _simplex(tableau, bounds, basis, point, j, 1.0 - 2 * side)
        if row < 0:
            continue
        if infeasible:
            smooth = fresh or linearise(program, boxes[tile], memory, NO)
            if smooth and _find_weights(outputs, boxes[tile], memory, tableau[row], scales, weights[tile]):
                settle(store, tile, np.intp(BY_COMBINATION))
                return -1
            break
        for k in range(n):
            for end in range(2):
                reached[end, k] |= abs(point[k] - bounds[end, k]) < LEAST_GAIN * (bounds[1, k] - bounds[0, k])
        gain = (point[j] - bounds[side, j]) * (1 - 2 * side)
        if gain < LEAST_GAIN * (bounds[1, j] - bounds[0, j]) or relative_width(boxes[tile], units, j) <= negligible:
            continue
        for share in (0.98, 0.7):
            z = bounds[side, j] + share * (point[j] - bounds[side, j])
            position = shorten(centre[j] + scales[j] * z, scales[j] * gain / 100)
            if not boxes[tile, 0, j] < position < boxes[tile, 1, j]:
                break
            for k in range(n):
                slab[0, k], slab[1, k] = boxes[tile, 0, k], boxes[tile, 1, k]
            slab[1 - side, j], fresh = position, False
            if linearise(program, slab, memory, NO) and _find_weights(
                outputs, slab, memory, tableau[row], scales, found
            ):
                upper = cut(store, tile, j, position)
                gone, tile = (upper, tile) if side else (tile, upper)
                settle(store, gone, np.intp(BY_COMBINATION))
                for k in range(n):
                    weights[gone, k] = found[k]
                bounds[side, j] = z
                break
    return tile
