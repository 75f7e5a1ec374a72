"""Sums of products of double-precision balls, for many inputs side by side."""

from typing import Any

import numpy as np

from certify.arithmetic.compiling import kernel, scalar
from certify.arithmetic.rounding import UNIT_ROUNDOFF, fma
from certify.graph.tape import MINUS_ONE

LANES = 16
_LEAST_RADIUS = 2.0**-500  # far above what underflow can lose, and far enough from subnormals, which are slow


@scalar
def _leading_bit(x: float) -> float:
    """The largest power of 2 that is at most |x|; 0 for a subnormal, and infinite if x is not finite."""
    return float(np.int64(np.float64(x).view(np.int64) & 0x7FF0000000000000).view(np.float64))


@kernel("void(f8[:, :, :, ::1], intp[::1], intp[::1], intp[::1], intp[::1])")
def run_dots(memory: Any, out: Any, bounds: Any, left: Any, right: Any) -> None:
    """Run the dot instructions of a `Flat` on memory[group, register] = (midpoints, radii).

    A product of balls is within |x| s + r (|y| + s) of x y, and each fused multiply-add errs by at most
    u times its result's leading bit. The radius is a sum of terms >= 0, so one factor at the end covers its own
    roundings. Overflow gives an infinity or NaN, which spreads, and which the caller reads as "no bound".
    """
    lanes = memory.shape[3]  # not the constant, which LLVM would unroll where it should vectorise
    for group in range(len(memory)):
        cells = memory[group]
        middle, radius = np.empty(lanes), np.empty(lanes)
        for i in range(len(out)):
            for lane in range(lanes):
                middle[lane] = radius[lane] = 0.0
            for term in range(np.uintp(bounds[i]), np.uintp(bounds[i + 1])):
                a, b = np.uintp(left[term]), np.uintp(right[term])
                exact = term == np.uintp(bounds[i]) and min(left[term], right[term]) <= MINUS_ONE  # 0 + (0 or +-1) x
                roundoff = 0.0 if exact else UNIT_ROUNDOFF
                for lane in range(lanes):
                    x, r, y, s = cells[a, 0, lane], cells[a, 1, lane], cells[b, 0, lane], cells[b, 1, lane]
                    total, spread = fma(x, y, middle[lane]), fma(r, abs(y) + s, fma(abs(x), s, radius[lane]))
                    middle[lane], radius[lane] = total, fma(roundoff, _leading_bit(total), spread)
            growth = 1 + (bounds[i + 1] - bounds[i] + 2) * 8 * UNIT_ROUNDOFF
            target = np.uintp(out[i])
            for lane in range(lanes):
                cells[target, 0, lane], cells[target, 1, lane] = middle[lane], fma(radius[lane], growth, _LEAST_RADIUS)
