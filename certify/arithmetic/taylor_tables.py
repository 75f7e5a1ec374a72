"""The constants of the fast elementary functions, each enclosed by Arb when this module is imported."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from flint import arb, arb_series, ctx

CELLS_PER_UNIT = 16
REACH = 1 / 31  # a little over half a cell
DEGREE = 14
_PRECISION = 256


def _ball(number: arb) -> tuple[float, float]:
    """A double, and a bound on its distance from every point of `number`."""
    middle = float(number.mid())
    distance = abs(number - middle).upper()
    return middle, 0.0 if distance == 0 else math.nextafter(float(distance), math.inf)


def _table(function: Callable[[Any], Any], lo: float, hi: float) -> Any:
    """For each cell from `lo` to `hi`: its centre, then the Taylor coefficients there as balls.

    The last coefficient is enclosed over the whole cell, which makes it Lagrange's remainder.
    """

    def coefficients(centre: arb) -> list[arb]:
        found = function(arb_series([centre, 1], prec=DEGREE + 1)).coeffs()
        return [*found, *[arb(0)] * (DEGREE + 1 - len(found))]

    rows = []
    for cell in range(round(lo * CELLS_PER_UNIT), round(hi * CELLS_PER_UNIT) + 1):
        centre = cell / CELLS_PER_UNIT
        remainder = coefficients(arb(centre, 1 / 30))[-1]
        rows.append([(centre, 0.0), *map(_ball, [*coefficients(arb(centre))[:-1], remainder])])
    table = np.array(rows)
    assert np.isfinite(table).all()
    return table


def _pieces(constant: arb, count: int) -> Any:
    """Intervals whose sum contains `constant`. All but the last are 32-bit numbers, so multiples are exact."""
    pieces = []
    for _ in range(count - 1):
        mantissa, exponent = math.frexp(float(constant.mid()))
        piece = math.ldexp(round(mantissa * 2**32), exponent - 32)
        pieces.append((piece, piece))
        constant = constant - piece
    pieces.append(
        (math.nextafter(float(constant.lower()), -math.inf), math.nextafter(float(constant.upper()), math.inf))
    )
    return np.array(pieces)


_usual_cap, ctx.cap = ctx.cap, DEGREE + 1  # Arb drops coefficients past its cap, and reads them as 0
try:
    with ctx.workprec(_PRECISION):
        EXP = _table(lambda x: x.exp(), -0.4, 0.4)
        LOG = _table(lambda x: x.log(), 0.7, 1.4)
        SIN = _table(lambda x: x.sin(), -0.8, 0.8)
        COS = _table(lambda x: x.cos(), -0.8, 0.8)
        ATAN = _table(lambda x: x.atan(), 0, 1)
        SINH = _table(lambda x: (x.exp() - (-x).exp()) / 2, 0, 1)
        TANH = _table(lambda x: 1 - 2 / ((2 * x).exp() + 1), 0, 1)
        ERF = _table(lambda x: x.erf(), 0, 6)
        LOG_2 = _pieces(arb.const_log2(), 2)
        HALF_PI = _pieces(arb.pi() / 2, 4)
finally:
    ctx.cap = _usual_cap
