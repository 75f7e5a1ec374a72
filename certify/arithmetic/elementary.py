"""Elementary functions of a double, each returned as an interval that contains the true value.

The system's exp and sin carry no proved error bound, so none is called. The argument is reduced in interval
arithmetic, and a Taylor polynomial from `taylor_tables` is summed with a running bound on every error.
NaN means "out of reach here", and the caller asks Arb instead.
"""

import math
from typing import Any

import numpy as np

from certify.arithmetic import taylor_tables as tables
from certify.arithmetic.compiling import kernel, scalar
from certify.arithmetic.rounding import (
    LARGEST,
    SMALLEST,
    UNIT_ROUNDOFF,
    Pair,
    add_down,
    add_up,
    fma,
    multiply,
    multiply_down,
    multiply_up,
    reciprocal_down,
    reciprocal_up,
    square_root,
)

NAMES = ("reciprocal", "sqrt", "exp", "log", "sin", "cos", "cosh", "atan", "sinh", "tanh", "erf")
_RECIPROCAL, _SQRT, _EXP, _LOG, _SIN, _COS, _COSH, _ATAN, _SINH, _TANH, _ERF = range(len(NAMES))


@scalar
def _taylor(table: Any, lo: float, hi: float) -> Pair:
    """Enclose the table's function on the narrow interval [lo, hi], by Horner's rule on balls."""
    cell = np.rint((lo - table[0, 0, 0]) * tables.CELLS_PER_UNIT)
    if not 0 <= cell < len(table):
        return math.nan, math.nan
    row = table[int(cell)]
    offset = add_down(lo, -row[0, 0])
    spread = add_up(add_up(hi, -row[0, 0]), -offset)
    reach = abs(offset) + spread
    if not reach <= tables.REACH:
        return math.nan, math.nan
    if reach == 0:
        value, error = row[1, 0], row[1, 1]
    else:
        value = error = 0.0
        for k in range(tables.DEGREE + 1, 0, -1):
            error = error * reach + abs(value) * spread + row[k, 1]
            value = fma(value, offset, row[k, 0])
            error += UNIT_ROUNDOFF * abs(value)
        # The factor covers the roundings in `error` itself, fewer than 100; the term, those that underflowed.
        error = error * (1 + 2.0**-40) + 4 * SMALLEST
    return add_down(value, -error), add_up(value, error)


@scalar
def _add_multiple(lo: float, hi: float, times: float, pieces: Any) -> Pair:
    for i in range(len(pieces)):
        piece_lo, piece_hi = multiply(pieces[i, 0], pieces[i, 1], times, times)
        lo, hi = add_down(lo, piece_lo), add_up(hi, piece_hi)
    return lo, hi


@scalar
def _exp(x: float, shift: int) -> Pair:
    """exp(x) * 2^shift, for a shift of 0 or -1."""
    if x > 712:
        return LARGEST, math.inf
    if x < -746:
        return 0.0, SMALLEST
    doublings = np.rint(x * 1.4426950408889634)
    lo, hi = _taylor(tables.EXP, *_add_multiple(x, x, -doublings, tables.LOG_2))
    exponent = int(doublings) + shift
    first, second = math.ldexp(1.0, exponent // 2), math.ldexp(1.0, exponent - exponent // 2)
    if math.isnan(lo):
        return lo, hi
    return multiply_down(lo * first, second), multiply_up(hi * first, second)


@scalar
def _log(x: float) -> Pair:
    if x == 0:
        return -math.inf, -LARGEST
    if x == math.inf:
        return LARGEST, math.inf
    mantissa, exponent = math.frexp(x)
    if mantissa < 0.7:
        mantissa, exponent = 2 * mantissa, exponent - 1
    lo, hi = _taylor(tables.LOG, mantissa, mantissa)
    return (lo, hi) if math.isnan(lo) else _add_multiple(lo, hi, float(exponent), tables.LOG_2)


@scalar
def _sin(x: float, quarter_turns: int) -> Pair:
    """sin(x + quarter_turns * pi / 2)."""
    if math.isinf(x):
        return -1.0, 1.0
    if abs(x) > 2.0**21:
        return math.nan, math.nan
    turns = np.rint(x * 0.6366197723675814)
    quadrant = (int(turns) + quarter_turns) % 4
    reduced = _add_multiple(x, x, -turns, tables.HALF_PI)
    lo, hi = _taylor(tables.COS, *reduced) if quadrant % 2 else _taylor(tables.SIN, *reduced)
    return (lo, hi) if quadrant < 2 else (-hi, -lo)


@scalar
def _exp_halves(x: float, sign: float) -> Pair:
    """(exp(x) + sign * exp(-x)) / 2."""
    grows, decays = _exp(x, -1), _exp(-x, -1)
    if math.isnan(grows[0] + decays[0]):
        return math.nan, math.nan
    lo, hi = multiply(decays[0], decays[1], sign, sign)
    return add_down(grows[0], lo), add_up(grows[1], hi)


@scalar
def _odd(code: int, x: float) -> Pair:
    """atan, sinh, tanh or erf, for x >= 0."""
    if code == _ERF:
        return _taylor(tables.ERF, x, x) if x <= 6 else (_taylor(tables.ERF, 6.0, 6.0)[0], 1.0)
    if code == _SINH:
        return _taylor(tables.SINH, x, x) if x <= 1 else _exp_halves(x, -1.0)
    if x <= 1:
        return _taylor(tables.ATAN, x, x) if code == _ATAN else _taylor(tables.TANH, x, x)
    lo, hi = _taylor(tables.ATAN, reciprocal_down(x), reciprocal_up(x)) if code == _ATAN else _exp(2 * x, 0)
    if math.isnan(lo):
        return lo, hi
    if code == _ATAN:
        return _add_multiple(-hi, -lo, 1.0, tables.HALF_PI)
    return add_down(1.0, -2 * reciprocal_up(add_down(lo, 1.0))), add_up(1.0, -2 * reciprocal_down(add_up(hi, 1.0)))


@scalar
def enclose_one(code: int, x: float) -> Pair:
    """The function NAMES[code] at x. sqrt and log need x >= 0."""
    if code == _RECIPROCAL:
        return (reciprocal_down(x), reciprocal_up(x)) if x != 0 else (-math.inf, math.inf)
    if code == _SQRT:
        return square_root(x)
    if code == _EXP:
        return _exp(x, 0)
    if code == _LOG:
        return _log(x)
    if code <= _COS:
        return _sin(x, code - _SIN)
    if code == _COSH:
        return _exp_halves(abs(x), 1.0)
    lo, hi = _odd(code, abs(x))
    return (-hi, -lo) if x < 0 else (lo, hi)


@kernel("f8[:, ::1](intp, f8[::1])")
def enclose(code: int, points: Any) -> Any:
    out = np.empty((2, len(points)))
    for i in range(len(points)):
        out[0, i], out[1, i] = enclose_one(code, points[i])
    return out
