"""The compiled search for all roots: it cuts a box into tiles, and proposes a reason why each holds no new root.

Nothing here is trusted. It evaluates intervals a little more widely than the check does, so that the check
agrees. Each tile is narrowed by constraint propagation, then by linear programs, and only then bisected.
"""

import math
from collections.abc import Callable
from typing import Any

import numba
import numpy as np

from certify.arithmetic.base import Regularity
from certify.arithmetic.compiling import kernel
from certify.arithmetic.rounding import (
    LARGEST,
    SMALLEST,
    Pair,
    add_down,
    add_up,
    multiply,
    multiply_down,
    multiply_up,
    reciprocal_down,
    reciprocal_up,
)
from certify.graph.flat import OPS
from certify.graph.tape import FIRST_INPUT

OPEN, BY_RANGE, BY_CLEARED, BY_COMBINATION, BY_ROOT = range(5)  # BY_ROOT + k names root k
VALUES, SLOPES, CLEARED, DOWNSTREAM = range(4)  # instruction lists; DOWNSTREAM + j depends on variable j
TILES, HEAD, TAIL, ROOTS, SMALL, SETTLED = range(6)  # the counters

_DOT, _POWER, _POW, _RECIPROCAL, _SQRT, _EXP, _LOG, _SIN, _COS, _TAN, _ATAN, _SINH, _COSH, _TANH, _ABS, _SIGN = (
    np.intp(OPS.index(name))
    for name in "dot power pow reciprocal sqrt exp log sin cos tan atan sinh cosh tanh abs sign".split()  # noqa: SIM905
)
_UNDEFINED, _ROUGH, _SMOOTH = (int(r) for r in (Regularity.UNDEFINED, Regularity.UNKNOWN, Regularity.SMOOTH))
_NO, _YES = np.False_, np.True_  # a plain literal would compile its callee once more
_LIBM_SLACK = 2.0**-47
_DECIMAL_SCALES = np.array([10.0 ** math.ceil(bits * math.log10(2)) for bits in range(73)])
_LEAST_GAIN = 0.2  # the share of a side that a linear program must remove to be worth a tile
_SMALL_SIDE = 1e-6  # relative; only so many tiles are cut below this size, since a multiple root has no end of them
_SMALL_ROUGH_SIDE = 1e-3  # the same where the function is not smooth
_FAR = 1e9
_SMALL_WORK = 3_000_000  # instructions times such tiles


def _helper(function: Callable[..., Any]) -> Any:
    """With no entry from Python and no reference counts, a function compiles and runs faster."""
    options: dict[str, Any] = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "_nrt": False}
    return numba.njit(error_model="numpy", **options)(function)


# Intervals


@_helper
def _libm(op: int, x: float) -> Pair:
    if op == _SIN:
        y = math.sin(x)
    elif op == _COS:
        y = math.cos(x)
    elif op == _EXP:
        y = math.exp(x)
    elif op == _SQRT:
        y = math.sqrt(x)
    elif op == _LOG:
        y = math.log(x) if x > 0 else -math.inf
    elif op == _TAN:
        y = math.tan(x)
    elif op == _ATAN:
        y = math.atan(x)
    elif op == _SINH:
        y = math.sinh(x)
    elif op == _COSH:
        y = math.cosh(x)
    else:
        y = math.tanh(x) if op == _TANH else math.erf(x)
    y = min(max(y, -LARGEST), LARGEST)
    slack = 0.0 if x == 0 and op != _LOG else abs(y) * _LIBM_SLACK + 16 * SMALLEST
    return y - slack, y + slack


@_helper
def _meets(lo: float, hi: float, phase: float, period: float) -> bool:
    """Whether [lo, hi] may hold phase + k * period."""
    first, last = (lo - phase) / period, (hi - phase) / period
    return bool(np.ceil(first - 1e-15 * (1 + abs(first))) <= last + 1e-15 * (1 + abs(last)))


@_helper
def _signed_power(x: float, exponent: int) -> Pair:
    lo = hi = size = abs(x)
    bit = 1
    while 2 * bit <= exponent:
        bit *= 2
    while bit > 1:
        bit //= 2
        lo, hi = multiply_down(lo, lo), multiply_up(hi, hi)
        if exponent & bit:
            lo, hi = multiply_down(lo, size), multiply_up(hi, size)
    return (lo, hi) if x >= 0 else (-hi, -lo)


@_helper
def _elementary(op: int, lo: float, hi: float) -> tuple[float, float, int]:
    regularity = _SMOOTH
    if op in (_SIN, _COS):
        peak = math.pi / 2 if op == _SIN else 0.0
        if not hi - lo < 2 * math.pi:
            return -1.0, 1.0, regularity
        a, b = _libm(op, lo), _libm(op, hi)
        least = -1.0 if _meets(lo, hi, peak + math.pi, 2 * math.pi) else max(min(a[0], b[0]), -1.0)
        return least, 1.0 if _meets(lo, hi, peak, 2 * math.pi) else min(max(a[1], b[1]), 1.0), regularity
    if op == _TAN and (not hi - lo < 3 or _meets(lo, hi, math.pi / 2, math.pi)):
        return -math.inf, math.inf, _ROUGH
    if op in (_RECIPROCAL, _ABS, _SIGN) and lo <= 0 <= hi:
        regularity = _UNDEFINED if op == _RECIPROCAL and lo == hi else _ROUGH
    if op == _RECIPROCAL:
        least = reciprocal_down(hi) if hi < 0 or (lo >= 0 and hi > 0) else -math.inf
        return least, reciprocal_up(lo) if lo > 0 or (hi <= 0 and lo < 0) else math.inf, regularity
    if op == _SIGN:
        return np.sign(lo), np.sign(hi), regularity
    if op in (_ABS, _COSH):
        lo, hi = max(lo, -hi, 0.0), max(-lo, hi)
    if op == _ABS:
        return lo, hi, regularity
    if op in (_SQRT, _LOG) and lo <= 0:
        regularity = _UNDEFINED if hi < 0 or (hi == 0 and op == _LOG) else _ROUGH
        lo, hi = 0.0, max(hi, 0.0)
    least, most = _libm(op, lo)[0], _libm(op, hi)[1]
    if op in (_SQRT, _LOG) and hi == math.inf:
        most = math.inf
    return max(least, 0.0) if op == _EXP else least, most, regularity


@_helper
def _less(a: float, b: float) -> float:
    return a if a < b else b


@_helper
def _more(a: float, b: float) -> float:
    return a if a > b else b


@_helper
def _careful_dot(pairs: Any, first: int, last: int, memory: Any) -> Pair:
    """Rounded as the check rounds it, for where infinities, underflow or cancellation make that matter."""
    lo = hi = 0.0
    for t in range(first, last):
        a, b = pairs[t, 0], pairs[t, 1]
        least, most = multiply(memory[a, 0], memory[a, 1], memory[b, 0], memory[b, 1])
        lo, hi = add_down(lo, least), add_up(hi, most)
    return lo, hi


@_helper
def _run(program: Any, which: int, memory: Any) -> int:
    """Run one list of instructions. A row of `code` is op, out, and the bounds of its rows of `pairs`."""
    code, pairs, lists, order, _ = program
    worst = _SMOOTH
    for position in range(lists[which], lists[which + 1]):
        k = order[position]
        op, first, last = np.intp(code[k, 0]), code[k, 2], code[k, 3]
        regularity = _SMOOTH
        if op == _DOT:
            lo = hi = lo_size = hi_size = size = 0.0
            for t in range(first, last):
                a, b = pairs[t, 0], pairs[t, 1]
                p, q = memory[a, 0] * memory[b, 0], memory[a, 1] * memory[b, 1]
                r, s = memory[a, 0] * memory[b, 1], memory[a, 1] * memory[b, 0]
                least, most = _less(_less(p, q), _less(r, s)), _more(_more(p, q), _more(r, s))
                lo, hi, lo_size, hi_size = lo + least, hi + most, lo_size + abs(least), hi_size + abs(most)
                size += abs(p) + abs(q)
            slack = 2.0**-52 * (last - first + 1)
            lo, hi = lo - slack * lo_size, hi + slack * hi_size
            cancels = abs(lo) < 1e-9 * lo_size or abs(hi) < 1e-9 * hi_size
            if cancels or not 1e-290 < size + lo_size + hi_size < 1e300:
                lo, hi = _careful_dot(pairs, first, last, memory)
        else:
            lo, hi, other = memory[pairs[first, 0], 0], memory[pairs[first, 0], 1], np.intp(pairs[first, 1])
            if op == _POWER:
                if other % 2 == 0:
                    lo, hi = max(lo, -hi, 0.0), max(-lo, hi)
                lo, hi = _signed_power(lo, other)[0], _signed_power(hi, other)[1]
            elif op == _POW:
                regularity = _SMOOTH if lo > 0 else _UNDEFINED if hi < 0 else _ROUGH
                lo, hi, _ = _elementary(_LOG, lo, hi)
                lo, hi = multiply(lo, hi, memory[other, 0], memory[other, 1])
                lo, hi, _ = _elementary(_EXP, lo, hi)
            else:
                lo, hi, regularity = _elementary(op, lo, hi)
        worst = min(worst, regularity)
        memory[code[k, 1], 0], memory[code[k, 1], 1] = lo, hi
    return worst


@_helper
def _is_empty(program: Any, which: int, memory: Any) -> bool:
    """Row i of `outputs` holds the registers of f_i at the centre, of its slopes, of f_i, and of its cleared form."""
    outputs = program[4]
    if _run(program, which, memory) == _UNDEFINED:
        return True
    column = len(outputs) + 1 + (which == CLEARED)
    empty = False
    for i in range(len(outputs)):
        empty |= memory[outputs[i, column], 0] > 0 or memory[outputs[i, column], 1] < 0
    return empty


@_helper
def _load(box: Any, memory: Any) -> None:
    for j in range(box.shape[1]):
        memory[FIRST_INPUT + j, 0], memory[FIRST_INPUT + j, 1] = box[0, j], box[1, j]


@_helper
def _linearise(program: Any, box: Any, memory: Any, spread: bool) -> bool:
    """Evaluate the slopes about the box's centre; with `spread`, about all its points. False unless smooth."""
    n = box.shape[1]
    _load(box, memory)
    for j in range(n):
        lo, hi = box[0, j], box[1, j]
        centre = 0.5 * lo + 0.5 * hi
        if not math.isfinite(centre):
            centre = lo if math.isfinite(lo) else hi if math.isfinite(hi) else 0.0
        memory[FIRST_INPUT + n + j, 0], memory[FIRST_INPUT + n + j, 1] = (lo, hi) if spread else (centre, centre)
    return _run(program, np.intp(SLOPES), memory) == _SMOOTH


@_helper
def _separates(outputs: Any, box: Any, memory: Any, weights: Any) -> bool:
    """Whether the centred form of the weighted sum of the equations is clear of 0."""
    lo = hi = size = 0.0
    for j in range(len(outputs) + 1):
        least = most = 0.0
        for i in range(len(outputs)):
            if weights[i] != 0:
                a, b = weights[i] * memory[outputs[i, j], 0], weights[i] * memory[outputs[i, j], 1]
                least, most = least + min(a, b), most + max(a, b)
                size += abs(a) if j == 0 else 0.0
        if math.isnan(least) or math.isnan(most):
            return False
        if j > 0:
            centre = memory[FIRST_INPUT + len(outputs) + j - 1, 0]
            least, most = multiply(least, most, box[0, j - 1] - centre, box[1, j - 1] - centre)
        lo, hi = lo + least, hi + most
    margin = 1e-6 * size + 1e-300
    return lo > margin or hi < -margin


# Cuts


@_helper
def _shorten(x: float, tolerance: float) -> float:
    """A nearby number with few decimal digits, which keeps the certificate short."""
    bits = 1 - math.frexp(tolerance)[1]
    if not (tolerance > 0 and bits < len(_DECIMAL_SCALES)):
        return x
    scale = _DECIMAL_SCALES[max(bits, 0)]
    return np.rint(x * scale) / scale


@_helper
def _between(a: float, b: float) -> float:
    """About halfway; by orders of magnitude, where the ends are many apart."""
    lo, hi = min(a, b), max(a, b)
    near, far = max(lo, -hi, 1.0), max(-lo, hi)
    if far <= 1e4 * near:
        return _shorten(0.5 * lo + 0.5 * hi, (hi - lo) / 16)
    if lo < 0 < hi:
        return 0.0
    size = near * max(4.0, math.sqrt(near)) if far == math.inf else math.sqrt(near) * math.sqrt(far)
    return math.copysign(np.rint(size), lo + hi)


@_helper
def _cut(store: Any, tile: int, axis: int, position: float) -> int:
    """The tile keeps its lower part, and the upper part is the new tile that is returned."""
    boxes, cuts, positions, reasons, _, _, counts = store
    new = counts[TILES]
    counts[TILES] += 1
    for j in range(boxes.shape[2]):
        boxes[new, 0, j], boxes[new, 1, j] = boxes[tile, 0, j], boxes[tile, 1, j]
    boxes[tile, 1, axis] = boxes[new, 0, axis] = position
    cuts[new, 0], cuts[new, 1], positions[new], reasons[new] = tile, axis, position, OPEN
    return new


@_helper
def _settle(store: Any, tile: int, reason: int) -> None:
    _, _, _, reasons, _, settled, counts = store
    reasons[tile], settled[counts[SETTLED]] = reason, tile
    counts[SETTLED] += 1


@_helper
def _relative_width(box: Any, units: Any, j: int) -> float:
    width = box[1, j] - box[0, j]
    return width / min(units[j], max(1.0, -box[0, j], box[1, j])) if width < math.inf else 3.0


@_helper
def _widest(box: Any, units: Any) -> float:
    widest = 0.0
    for j in range(len(units)):
        widest = max(widest, _relative_width(box, units, j))
    return widest


@_helper
def _propagate(program: Any, store: Any, tile: int, memory: Any, units: Any) -> int:
    """Box consistency: shave off each slab on which some equation cannot vanish. Returns what is left, or -1."""
    boxes = store[0]
    for sweep in range(4):
        shaved = 0
        negligible = 1e-3 * _widest(boxes[tile], units)
        for turn in range(len(units)):
            j = len(units) - 1 - turn if sweep % 2 else turn
            if _relative_width(boxes[tile], units, j) <= negligible:
                continue
            for side in range(2):
                end = good = boxes[tile, side, j]
                bad = boxes[tile, 1 - side, j]
                trial = _between(good, _between(good, bad))
                for _ in range(5):
                    if not min(good, bad) < trial < max(good, bad):
                        break
                    memory[FIRST_INPUT + j, side], memory[FIRST_INPUT + j, 1 - side] = end, trial
                    if _is_empty(program, DOWNSTREAM + j, memory):
                        good = trial
                    elif good == end:
                        break
                    else:
                        bad = trial
                    trial = _between(good, bad)
                if good != end:
                    upper = _cut(store, tile, j, good)
                    _settle(store, upper if side else tile, np.intp(BY_RANGE))
                    tile, shaved = tile if side else upper, shaved + 1
            memory[FIRST_INPUT + j, 0], memory[FIRST_INPUT + j, 1] = boxes[tile, 0, j], boxes[tile, 1, j]
            if _is_empty(program, DOWNSTREAM + j, memory):
                _settle(store, tile, np.intp(BY_RANGE))
                return -1
        if 2 * shaved <= len(units):
            break
    return tile


# Linear programs. With x = c + r z, each equation is relaxed to f(c) + A r z + s = 0, with z and s bounded.


@_helper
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


@_helper
def _pivot(table: Any, row: int, column: int) -> None:
    factor = 1 / table[row, column]
    for k in range(table.shape[1]):
        table[row, k] *= factor
    for i in range(len(table)):
        factor = table[i, column]
        if i != row and factor != 0:
            for k in range(table.shape[1]):
                table[i, k] -= factor * table[row, k]


@_helper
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
        _pivot(tableau, goal, target)
    for k in range(2 * n):
        point[k] = bounds[1, k] if sign * tableau[goal, k] > 0 else bounds[0, k]
    for _ in range(3 * n + 5):
        for i in range(n):
            point[basis[i]] = 0.0
        leaving, excess, direction = -1, 1e-9, 0.0
        for i in range(n):
            value = -tableau[i, 2 * n]
            for k in range(2 * n):
                value -= tableau[i, k] * point[k]
            point[2 * n + i] = value
            below, above = bounds[0, basis[i]] - value, value - bounds[1, basis[i]]
            if i != goal and max(below, above) > excess:
                leaving, excess, direction = i, max(below, above), 1.0 if below > above else -1.0
        for i in range(n):
            point[basis[i]] = point[2 * n + i]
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
        basis[leaving] = entering
        _pivot(tableau, leaving, entering)
    return goal, False


@_helper
def _find_weights(outputs: Any, box: Any, memory: Any, row: Any, scales: Any, weights: Any) -> bool:
    """Whether the multipliers of this row of the tableau separate; rounded, if that is enough."""
    n = len(outputs)
    largest = 1e-300
    for i in range(n):
        largest = max(largest, abs(row[n + i] * scales[n + i]))
    for digits in (1e-3, 0.0):
        for i in range(n):
            weight = row[n + i] * scales[n + i] / largest if abs(row[n + i]) > 1e-13 else 0.0
            weights[i] = _shorten(weight, abs(weight) * digits)
        if _separates(outputs, box, memory, weights):
            return True
    return False


@_helper
def _contract(program: Any, store: Any, tile: int, memory: Any, units: Any, scratch: Any) -> int:
    """Cut off each slab that the relaxation rules out. Returns what is left, or -1."""
    outputs, boxes, weights = program[4], store[0], store[4]
    tableau, bounds, basis, scales, point, reached, slab, centre, found = scratch
    n = len(units)
    _relax(outputs, boxes[tile], memory, tableau, bounds, basis, scales)
    negligible = 1e-3 * _widest(boxes[tile], units)
    for j in range(n):
        centre[j] = memory[FIRST_INPUT + n + j, 0]
        reached[0, j] = reached[1, j] = j > 0 and _relative_width(boxes[tile], units, j) <= negligible
    fresh = True  # whether the slopes in memory are those of the tile
    for turn in range(2 * n):
        j, side = turn // 2, turn % 2
        if reached[side, j]:
            continue
        row, infeasible = _simplex(tableau, bounds, basis, point, j, 1.0 - 2 * side)
        if row < 0:
            continue
        if infeasible:
            smooth = fresh or _linearise(program, boxes[tile], memory, _NO)
            if smooth and _find_weights(outputs, boxes[tile], memory, tableau[row], scales, weights[tile]):
                _settle(store, tile, np.intp(BY_COMBINATION))
                return -1
            break
        for k in range(n):
            for end in range(2):
                reached[end, k] |= abs(point[k] - bounds[end, k]) < _LEAST_GAIN * (bounds[1, k] - bounds[0, k])
        gain = (point[j] - bounds[side, j]) * (1 - 2 * side)
        if gain < _LEAST_GAIN * (bounds[1, j] - bounds[0, j]) or _relative_width(boxes[tile], units, j) <= negligible:
            continue
        for share in (0.98, 0.7):
            z = bounds[side, j] + share * (point[j] - bounds[side, j])
            position = _shorten(centre[j] + scales[j] * z, scales[j] * gain / 100)
            if not boxes[tile, 0, j] < position < boxes[tile, 1, j]:
                break
            for k in range(n):
                slab[0, k], slab[1, k] = boxes[tile, 0, k], boxes[tile, 1, k]
            slab[1 - side, j], fresh = position, False
            if _linearise(program, slab, memory, _NO) and _find_weights(
                outputs, slab, memory, tableau[row], scales, found
            ):
                upper = _cut(store, tile, j, position)
                gone, tile = (upper, tile) if side else (tile, upper)
                _settle(store, gone, np.intp(BY_COMBINATION))
                for k in range(n):
                    weights[gone, k] = found[k]
                bounds[side, j] = z
                break
    return tile


# Roots. A row of `roots` holds a centre, the radii in which the root is alone, and smaller radii that hold it.


@_helper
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
        _pivot(table, j, j)
    return True


@_helper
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


@_helper
def _newton_step(outputs: Any, memory: Any, table: Any, j: int) -> Pair:
    """One component of the step, and its uncertainty."""
    step = noise = 0.0
    for i in range(len(outputs)):
        lo, hi, entry = memory[outputs[i, 0], 0], memory[outputs[i, 0], 1], table[j, len(outputs) + i]
        step, noise = step + entry * (0.5 * lo + 0.5 * hi), noise + abs(entry) * (hi - lo)
    return step, noise


@_helper
def _owner(roots: Any, count: int, box: Any) -> int:
    """The root in whose neighbourhood the box lies, or -1."""
    for k in range(count - 1, -1, -1):
        for j in range(box.shape[1]):
            if not max(box[1, j] - roots[k, 0, j], roots[k, 0, j] - box[0, j]) <= 0.999 * roots[k, 1, j]:
                break
        else:
            return k
    return -1


@_helper
def _is_nearly_linear(outputs: Any, box: Any, memory: Any, table: Any, vectors: Any) -> bool:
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


@_helper
def _newton(program: Any, box: Any, memory: Any, table: Any, x: Any, roots: Any, count: int) -> bool:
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
        if _owner(roots, count, x) >= 0:
            return False
        if settled:
            return True
        if not (_linearise(program, x, memory, _NO) and _invert(outputs, memory, table)):
            return False
    return False


@_helper
def _surround(program: Any, box: Any, memory: Any, table: Any, x: Any, root: Any, vectors: Any) -> bool:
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
        if not (_linearise(program, x, memory, _YES) and _invert(outputs, memory, table)):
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


# The search


@_helper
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
    best, widest = -1, _widest(box, units)
    for j in range(n):
        width = _relative_width(box, units, j)
        scores[j] *= min(1.0, 10 * width / widest)
        if not smooth:  # of several tails, the one that starts nearest goes first
            scores[j] = width + (1 / (2 + max(box[0, j], -box[1, j], -1.0)) if width == 3 else 0.0)
        splittable = box[0, j] < _between(box[0, j], box[1, j]) < box[1, j] and width > (1e-100 if smooth else 1e-30)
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
    """Visit tiles from the queue, breadth first. One visit makes at most 10 n + 1 tiles."""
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
        tile = queue[counts[HEAD]]
        counts[HEAD] += 1
        _load(boxes[tile], memory)
        if _is_empty(program, np.intp(VALUES), memory):
            _settle(store, tile, np.intp(BY_RANGE))
            continue
        if _is_empty(program, np.intp(CLEARED), memory):
            _settle(store, tile, np.intp(BY_CLEARED))
            continue
        for j in range(n):
            before[j] = boxes[tile, 1, j] - boxes[tile, 0, j]
        tile = _propagate(program, store, tile, memory, units)
        if tile < 0:
            continue
        box = boxes[tile]
        smooth = _linearise(program, box, memory, _NO)
        axis = _choose_axis(outputs, box, memory, smooth, units, scores)
        for i in range(n if smooth else 0):
            for k in range(n):
                weights[tile, k] = 1.0 * (i == k)
            if _separates(outputs, box, memory, weights[tile]):
                _settle(store, tile, np.intp(BY_COMBINATION))
                break
        if reasons[tile] != OPEN:
            continue
        if smooth and _is_nearly_linear(outputs, box, memory, table, vectors):
            count = counts[ROOTS]
            if _newton(program, box, memory, table, pair, roots, count):
                counts[ROOTS] += _surround(program, box, memory, table, pair, roots[count], vectors)
            owner = _owner(roots, counts[ROOTS], box)
            if owner >= 0:
                _settle(store, tile, BY_ROOT + owner)
                continue
            _linearise(program, box, memory, _NO)
        if smooth:
            tile = _contract(program, store, tile, memory, units, scratch)
        if tile < 0:
            continue
        small = _widest(boxes[tile], units) < (_SMALL_SIDE if smooth else _SMALL_ROUGH_SIDE)
        for j in range(n):  # far along a tail, or where values overflow, there is no end of tiles either
            small |= units[j] == math.inf and max(box[0, j], -box[1, j]) > _FAR
            small |= not math.isfinite(memory[outputs[j, 0], 1] - memory[outputs[j, 0], 0]) and smooth
        counts[SMALL] += small
        if axis < 0 or (small and counts[SMALL] > 1000 + _SMALL_WORK // (100 + len(order))):
            continue
        queue[counts[TAIL]] = tile
        counts[TAIL] += 1
        lo, hi = boxes[tile, 0, axis], boxes[tile, 1, axis]
        if hi - lo >= 0.75 * before[axis] and lo < _between(lo, hi) < hi:
            queue[counts[TAIL]] = _cut(store, tile, axis, _between(lo, hi))
            counts[TAIL] += 1


@kernel("void(intp[:, ::1], intp[:, ::1], b1[:, ::1])")
def mark_dependencies(code: Any, pairs: Any, depends: Any) -> None:
    """Mark, in a row for each register, the variables that it depends on."""
    variables = depends.shape[1]
    for j in range(variables):
        depends[FIRST_INPUT + j, j] = True
    for k in range(len(code)):
        for t in range(code[k, 2], code[k, 3]):
            for side in range(1 if code[k, 0] == _POWER else 2):
                for j in range(variables):
                    depends[code[k, 1], j] |= depends[pairs[t, side], j]
