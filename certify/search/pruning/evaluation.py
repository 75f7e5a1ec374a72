"""Running a flattened graph on intervals."""

import math
from typing import Any

import numpy as np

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
from certify.graph.tape import FIRST_INPUT
from certify.search.pruning.layout import (
    ABS,
    ATAN,
    CLEARED,
    COS,
    COSH,
    DOT,
    EXP,
    LIBM_SLACK,
    LOG,
    POW,
    POWER,
    RECIPROCAL,
    ROUGH,
    SIGN,
    SIN,
    SINH,
    SLOPES,
    SMOOTH,
    SQRT,
    TAN,
    TANH,
    UNDEFINED,
    helper,
)


@helper
def _libm(op: int, x: float) -> Pair:
    if op == SIN:
        y = math.sin(x)
    elif op == COS:
        y = math.cos(x)
    elif op == EXP:
        y = math.exp(x)
    elif op == SQRT:
        y = math.sqrt(x)
    elif op == LOG:
        y = math.log(x) if x > 0 else -math.inf
    elif op == TAN:
        y = math.tan(x)
    elif op == ATAN:
        y = math.atan(x)
    elif op == SINH:
        y = math.sinh(x)
    elif op == COSH:
        y = math.cosh(x)
    else:
        y = math.tanh(x) if op == TANH else math.erf(x)
    y = min(max(y, -LARGEST), LARGEST)
    slack = 0.0 if x == 0 and op != LOG else abs(y) * LIBM_SLACK + 16 * SMALLEST
    return y - slack, y + slack


@helper
def _meets(lo: float, hi: float, phase: float, period: float) -> bool:
    """Whether [lo, hi] may hold phase + k * period."""
    first, last = (lo - phase) / period, (hi - phase) / period
    return bool(np.ceil(first - 1e-15 * (1 + abs(first))) <= last + 1e-15 * (1 + abs(last)))


@helper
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


@helper
def _elementary(op: int, lo: float, hi: float) -> tuple[float, float, int]:
    regularity = SMOOTH
    if op in (SIN, COS):
        peak = math.pi / 2 if op == SIN else 0.0
        if not hi - lo < 2 * math.pi:
            return -1.0, 1.0, regularity
        a, b = _libm(op, lo), _libm(op, hi)
        least = -1.0 if _meets(lo, hi, peak + math.pi, 2 * math.pi) else max(min(a[0], b[0]), -1.0)
        return least, 1.0 if _meets(lo, hi, peak, 2 * math.pi) else min(max(a[1], b[1]), 1.0), regularity
    if op == TAN and (not hi - lo < 3 or _meets(lo, hi, math.pi / 2, math.pi)):
        return -math.inf, math.inf, ROUGH
    if op in (RECIPROCAL, ABS, SIGN) and lo <= 0 <= hi:
        regularity = UNDEFINED if op == RECIPROCAL and lo == hi else ROUGH
    if op == RECIPROCAL:
        least = reciprocal_down(hi) if hi < 0 or (lo >= 0 and hi > 0) else -math.inf
        return least, reciprocal_up(lo) if lo > 0 or (hi <= 0 and lo < 0) else math.inf, regularity
    if op == SIGN:
        return np.sign(lo), np.sign(hi), regularity
    if op in (ABS, COSH):
        lo, hi = max(lo, -hi, 0.0), max(-lo, hi)
    if op == ABS:
        return lo, hi, regularity
    if op in (SQRT, LOG) and lo <= 0:
        regularity = UNDEFINED if hi < 0 or (hi == 0 and op == LOG) else ROUGH
        lo, hi = 0.0, max(hi, 0.0)
    least, most = _libm(op, lo)[0], _libm(op, hi)[1]
    if op in (SQRT, LOG) and hi == math.inf:
        most = math.inf
    return max(least, 0.0) if op == EXP else least, most, regularity


@helper
def _less(a: float, b: float) -> float:
    return a if a < b else b


@helper
def _more(a: float, b: float) -> float:
    return a if a > b else b


@helper
def _careful_dot(pairs: Any, first: int, last: int, memory: Any) -> Pair:
    """Rounded as the check rounds it, for where infinities, underflow or cancellation make that matter."""
    lo = hi = 0.0
    for t in range(first, last):
        a, b = pairs[t, 0], pairs[t, 1]
        least, most = multiply(memory[a, 0], memory[a, 1], memory[b, 0], memory[b, 1])
        lo, hi = add_down(lo, least), add_up(hi, most)
    return lo, hi


@helper
def _run(program: Any, which: int, memory: Any) -> int:
    """Run one list of instructions. A row of `code` is op, out, and the bounds of its rows of `pairs`."""
    code, pairs, lists, order, _ = program
    worst = SMOOTH
    for position in range(lists[which], lists[which + 1]):
        k = order[position]
        op, first, last = np.intp(code[k, 0]), code[k, 2], code[k, 3]
        regularity = SMOOTH
        if op == DOT:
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
            if op == POWER:
                if other % 2 == 0:
                    lo, hi = max(lo, -hi, 0.0), max(-lo, hi)
                if other == 2:
                    lo, hi = multiply_down(lo, lo), multiply_up(hi, hi)
                else:
                    lo, hi = _signed_power(lo, other)[0], _signed_power(hi, other)[1]
            elif op == POW:
                regularity = SMOOTH if lo > 0 else UNDEFINED if hi < 0 else ROUGH
                lo, hi, _ = _elementary(LOG, lo, hi)
                lo, hi = multiply(lo, hi, memory[other, 0], memory[other, 1])
                lo, hi, _ = _elementary(EXP, lo, hi)
            else:
                lo, hi, regularity = _elementary(op, lo, hi)
        worst = min(worst, regularity)
        memory[code[k, 1], 0], memory[code[k, 1], 1] = lo, hi
    return worst


@helper
def is_empty(program: Any, which: int, memory: Any) -> bool:
    """Row i of `outputs` holds the registers of f_i at the centre, of its slopes, of f_i, and of its cleared form."""
    outputs = program[4]
    if _run(program, which, memory) == UNDEFINED:
        return True
    column = len(outputs) + 1 + (which == CLEARED)
    empty = False
    for i in range(len(outputs)):
        empty |= memory[outputs[i, column], 0] > 0 or memory[outputs[i, column], 1] < 0
    return empty


@helper
def load(box: Any, memory: Any) -> None:
    for j in range(box.shape[1]):
        memory[FIRST_INPUT + j, 0], memory[FIRST_INPUT + j, 1] = box[0, j], box[1, j]


@helper
def linearise(program: Any, box: Any, memory: Any, spread: bool) -> bool:
    """Evaluate the slopes about the box's centre; with `spread`, about all its points. False unless smooth."""
    n = box.shape[1]
    load(box, memory)
    for j in range(n):
        lo, hi = box[0, j], box[1, j]
        centre = 0.5 * lo + 0.5 * hi
        if not math.isfinite(centre):
            centre = lo if math.isfinite(lo) else hi if math.isfinite(hi) else 0.0
        memory[FIRST_INPUT + n + j, 0], memory[FIRST_INPUT + n + j, 1] = (lo, hi) if spread else (centre, centre)
    return _run(program, np.intp(SLOPES), memory) == SMOOTH


@helper
def separates(outputs: Any, box: Any, memory: Any, weights: Any) -> bool:
    """Whether the centred form of the weighted sum of the equations is clear of 0."""
    lo = hi = size = 0.0
    for j in range(len(outputs) + 1):
        least = most = 0.0
        for i in range(len(outputs)):
            if weights[i] != 0:
                a, b = weights[i] * memory[outputs[i, j], 0], weights[i] * memory[outputs[i, j], 1]
                least, most = least + _less(a, b), most + _more(a, b)
                size += abs(a) if j == 0 else 0.0
        if math.isnan(least) or math.isnan(most):
            return False
        if j > 0:
            centre = memory[FIRST_INPUT + len(outputs) + j - 1, 0]
            down, up = box[0, j - 1] - centre, box[1, j - 1] - centre
            if most - least + (up - down) < math.inf:
                least, most = _less(most * down, least * up), _more(least * down, most * up)
            else:
                least, most = multiply(least, most, down, up)
        lo, hi = lo + least, hi + most
    margin = 1e-6 * size + 1e-300
    return lo > margin or hi < -margin
