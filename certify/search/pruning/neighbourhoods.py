"""Newton's method, and a box in which its root is alone.

A row of `roots` holds a centre, the radii in which the root is alone, and smaller radii that hold it.
"""

import math
from typing import Any

from certify.arithmetic.rounding import (
    Pair,
)
from certify.graph.tape import FIRST_INPUT
from certify.search.pruning.evaluation import linearise
from certify.search.pruning.layout import (
    NO,
    YES,
    helper,
)
from certify.search.pruning.linear_programs import pivot


@helper
def _invert(outputs: Any, memory: Any, table: Any) -> bool:
    """Leave the inverse of the Jacobian's midpoint in the right half of `table`."""
    n = len(outputs)
    for i in range(n):
        for j in range(n):
            table[i, j] = 0.5 * memory[outputs[i, 1 + j], 0] + 0.5 * memory[outputs[i, 1 + j], 1]
            table[i, n + j] = 1.0 * (i == j)
    for j in range(n):
        best = j
        for i in range(j, n):
            best = i if abs(table[i, j]) > abs(table[best, j]) else best
        if not 0 < abs(table[best, j]) < math.inf:
            return False
        for k in range(2 * n):
            table[j, k], table[best, k] = table[best, k], table[j, k]
        pivot(table, j, j)
    return True


@helper
def _spread(outputs: Any, memory: Any, table: Any, radii: Any, errors: Any, spread: Any) -> None:
    """How far the Jacobian's width can move a Newton step, from within these radii."""
    n = len(outputs)
    for i in range(n):
        errors[i] = 0.0
        for j in range(n):
            lo, hi = memory[outputs[i, 1 + j], 0], memory[outputs[i, 1 + j], 1]
            errors[i] += (0.5 * (hi - lo) + 1e-15 * abs(hi)) * radii[j]
    for j in range(n):
        spread[j] = 0.0
        for i in range(n):
            spread[j] += abs(table[j, n + i]) * errors[i]


@helper
def _newton_step(outputs: Any, memory: Any, table: Any, j: int) -> Pair:
    """One component of the step, and its uncertainty."""
    step = noise = 0.0
    for i in range(len(outputs)):
        lo, hi, entry = memory[outputs[i, 0], 0], memory[outputs[i, 0], 1], table[j, len(outputs) + i]
        step, noise = step + entry * (0.5 * lo + 0.5 * hi), noise + abs(entry) * (hi - lo)
    return step, noise


@helper
def owner_of(roots: Any, count: int, box: Any) -> int:
    """The root in whose neighbourhood the box lies, or -1."""
    for k in range(count - 1, -1, -1):
        for j in range(box.shape[1]):
            if not max(box[1, j] - roots[k, 0, j], roots[k, 0, j] - box[0, j]) <= 0.999 * roots[k, 1, j]:
                break
        else:
            return k
    return -1


@helper
def is_nearly_linear(outputs: Any, box: Any, memory: Any, table: Any, vectors: Any) -> bool:
    radii, errors, spread = vectors[0], vectors[1], vectors[2]
    if not _invert(outputs, memory, table):
        return False
    for j in range(len(outputs)):
        radii[j] = box[1, j] - box[0, j] + 1e-200
    growth = 0.0
    for _ in range(2):
        _spread(outputs, memory, table, radii, errors, spread)
        growth = 0.0
        for j in range(len(outputs)):
            if not math.isfinite(spread[j]):
                return False
            growth, radii[j] = max(growth, spread[j] / radii[j]), spread[j] + 0.1 * radii[j]
    return growth < 2


@helper
def newton(program: Any, box: Any, memory: Any, table: Any, x: Any, roots: Any, count: int) -> bool:
    """Whether Newton's method, from the linearisation in hand, settles near the box on a root not yet known."""
    outputs = program[4]
    for _ in range(30):
        settled = True
        for j in range(len(outputs)):
            step, noise = _newton_step(outputs, memory, table, j)
            x[0, j] = x[1, j] = memory[FIRST_INPUT + len(outputs) + j, 0] - step
            width = box[1, j] - box[0, j] + 4 * noise + 1e-15 * abs(x[0, j])
            if not box[0, j] - width <= x[0, j] <= box[1, j] + width:
                return False
            settled &= abs(step) <= 4 * noise + 1e-15 * abs(x[0, j]) + 1e-18 * min(width, 1.0)
        if owner_of(roots, count, x) >= 0:
            return False
        if settled:
            return True
        if not (linearise(program, x, memory, NO) and _invert(outputs, memory, table)):
            return False
    return False


@helper
def surround(program: Any, box: Any, memory: Any, table: Any, x: Any, root: Any, vectors: Any) -> bool:
    """Find radii around the root x, as wide as the box if possible, on which Newton's method contracts."""
    outputs = program[4]
    radii, errors, spread, noises = vectors[0], vectors[1], vectors[2], vectors[5]
    n = len(outputs)
    for j in range(n):
        step, noise = _newton_step(outputs, memory, table, j)
        root[0, j], noises[j] = x[0, j], noise + abs(step) + 2e-16 * abs(x[0, j])
    for attempt in range(30):
        for j in range(n):
            if attempt % 3 == 0:
                reach = max(box[1, j] - root[0, j], root[0, j] - box[0, j], 1e-13 * abs(root[0, j]), 1e-290)
                radii[j] = 2.2 * reach / 2.0 ** (attempt // 3)
            x[0, j], x[1, j] = root[0, j] - 1.001 * radii[j], root[0, j] + 1.001 * radii[j]
        if not (linearise(program, x, memory, YES) and _invert(outputs, memory, table)):
            continue
        _spread(outputs, memory, table, radii, errors, spread)
        contracts, inner, size = True, 0.0, 1.0
        for j in range(n):
            noise = noises[j]
            contracts &= spread[j] < 0.85 * radii[j] and noise < 0.1 * radii[j]
            inner, size = max(inner, 10 * noise / radii[j]), max(size, radii[j] / max(1.0, abs(root[0, j])))
            root[1, j], radii[j] = radii[j], max(radii[j], 1.4 * spread[j], 20 * noise)
        if contracts:
            for j in range(n):
                root[2, j] = max(inner, 2.0**-30 / size) * root[1, j]
            return True
    return False
