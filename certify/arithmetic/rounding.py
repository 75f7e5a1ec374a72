"""Directed rounding of + * / and sqrt on doubles, without changing the processor's rounding mode.

Each operation rounds to nearest, finds the sign of its own error exactly (Knuth's two-sum, or one fused
multiply-add), and steps to the next double only if it has to. So exact results stay exact. An error term that
is NaN, or that may have underflowed to 0, always takes the step.
"""

import math
import sys
from typing import Any

import numpy as np
from numba import float64
from numba.extending import intrinsic

from certify.arithmetic.compiling import kernel, scalar

LARGEST = sys.float_info.max
SMALLEST = math.ulp(0.0)
UNIT_ROUNDOFF = 2.0**-53
_NO_UNDERFLOW = 2.0**-960  # from here up, the error of a product is 0 or a double that is not 0

Pair = tuple[float, float]


def _lower_fma(_context: Any, a: Any, b: Any, c: Any) -> Any:
    return float64(float64, float64, float64), lambda _c, builder, _s, arguments: builder.fma(*arguments)


fma: Any = intrinsic(_lower_fma)  # a * b + c, rounded once


@scalar
def below(x: float) -> float:
    if x == 0:
        return -SMALLEST
    if x == -math.inf:
        return x
    return float(np.int64(np.float64(x).view(np.int64) + (1 if x < 0 else -1)).view(np.float64))


@scalar
def add_down(a: float, b: float) -> float:
    total = a + b
    b_part = total - a
    error = (a - (total - b_part)) + (b - b_part)
    return total if error >= 0 else below(total)


@scalar
def add_up(a: float, b: float) -> float:
    return -add_down(-a, -b)


@scalar
def multiply_down(a: float, b: float) -> float:
    """0 times an infinite end is 0, since the end stands for large finite numbers."""
    if a == 0 or b == 0:
        return 0.0
    product = a * b
    error = fma(a, b, -product)
    if error > 0 or (error == 0 and abs(product) >= _NO_UNDERFLOW) or (product == 0 and (a > 0) == (b > 0)):
        return product
    return below(product)


@scalar
def multiply_up(a: float, b: float) -> float:
    return -multiply_down(-a, b)


@scalar
def reciprocal_down(x: float) -> float:
    quotient = 1 / x
    if math.isinf(x):
        return quotient
    remainder = fma(-quotient, x, 1.0)
    return quotient if (remainder >= 0 if x > 0 else remainder <= 0) else below(quotient)


@scalar
def reciprocal_up(x: float) -> float:
    return -reciprocal_down(-x)


@scalar
def square_root(x: float) -> Pair:
    root = math.sqrt(x)  # correctly rounded, by IEEE 754
    if x == 0:
        return 0.0, 0.0
    excess = fma(root, root, -x)
    if excess == 0 and x >= _NO_UNDERFLOW:
        return root, root
    return root if excess < 0 else below(root), root if excess > 0 else -below(-root)


@scalar
def multiply(a_lo: float, a_hi: float, b_lo: float, b_hi: float) -> Pair:
    if b_hi <= 0:
        a_lo, a_hi, b_lo, b_hi = -a_hi, -a_lo, -b_hi, -b_lo
    if b_lo >= 0:
        return multiply_down(a_lo, b_lo if a_lo >= 0 else b_hi), multiply_up(a_hi, b_hi if a_hi >= 0 else b_lo)
    lower = min(multiply_down(a_lo, b_hi), multiply_down(a_hi, b_lo))
    return lower, max(multiply_up(a_lo, b_lo), multiply_up(a_hi, b_hi))


@kernel("f8[:, ::1](f8[:, ::1], f8[:, ::1])")
def add_arrays(a: Any, b: Any) -> Any:
    out = np.empty_like(a)
    for i in range(a.shape[1]):
        out[0, i] = add_down(a[0, i], b[0, i])
    for i in range(a.shape[1]):
        out[1, i] = add_up(a[1, i], b[1, i])
    return out


@kernel("f8[:, ::1](f8[:, ::1], f8[:, ::1])")
def multiply_arrays(a: Any, b: Any) -> Any:
    """The extremes are at the ends of a, and an end's sign picks the end of b. Without branches, this vectorises."""
    out = np.empty_like(a)
    for i in range(a.shape[1]):
        lo, hi, b_lo, b_hi = a[0, i], a[1, i], b[0, i], b[1, i]
        out[0, i] = min(multiply_down(lo, b_hi if lo < 0 else b_lo), multiply_down(hi, b_hi if hi < 0 else b_lo))
    for i in range(a.shape[1]):
        lo, hi, b_lo, b_hi = a[0, i], a[1, i], b[0, i], b[1, i]
        out[1, i] = max(multiply_up(lo, b_lo if lo < 0 else b_hi), multiply_up(hi, b_lo if hi < 0 else b_hi))
    return out


@kernel("f8[:, :, ::1](f8[:, :, ::1], intp[::1])")
def sum_runs(terms: Any, starts: Any) -> Any:
    """The axes are the end, the term and the batch."""
    out = np.zeros((2, len(starts), terms.shape[2]))
    for run in range(len(starts)):
        for i in range(starts[run], starts[run + 1] if run + 1 < len(starts) else terms.shape[1]):
            for k in range(terms.shape[2]):
                out[0, run, k] = add_down(out[0, run, k], terms[0, i, k])
            for k in range(terms.shape[2]):
                out[1, run, k] = add_up(out[1, run, k], terms[1, i, k])
    return out


@kernel("f8[:, ::1](f8[:, ::1])")
def midpoints_and_radii(x: Any) -> Any:
    """Balls that contain the intervals, with no subnormal number: a BLAS thread may read those as 0."""
    out = np.empty_like(x)
    for i in range(x.shape[1]):
        middle = 0.5 * x[0, i] + 0.5 * x[1, i]
        middle = middle if abs(middle) >= _NO_UNDERFLOW else 0.0
        radius = max(add_up(x[1, i], -middle), add_up(middle, -x[0, i]))
        out[0, i], out[1, i] = middle, 0.0 if radius == 0 else max(radius, _NO_UNDERFLOW)
    return out


@kernel("f8[:, ::1](f8[::1], f8[::1])")
def from_balls(middles: Any, radii: Any) -> Any:
    out = np.empty((2, len(middles)))
    for i in range(len(middles)):
        out[0, i], out[1, i] = add_down(middles[i], -radii[i]), add_up(middles[i], radii[i])
    return out
