"""The codes, counters and settings that the parts of the compiled search share."""

import math
from collections.abc import Callable
from typing import Any

import numba
import numpy as np

from certify.arithmetic.base import Regularity
from certify.graph.flat import OPS

OPEN, BY_RANGE, BY_CLEARED, BY_COMBINATION, BY_ROOT = range(5)  # BY_ROOT + k names root k
VALUES, SLOPES, CLEARED, DOWNSTREAM = range(4)  # instruction lists; DOWNSTREAM + j depends on variable j
TILES, HEAD, TAIL, ROOTS, SMALL, SETTLED = range(6)  # the counters

DOT, POWER, POW, RECIPROCAL, SQRT, EXP, LOG, SIN, COS, TAN, ATAN, SINH, COSH, TANH, ABS, SIGN = (
    np.intp(OPS.index(name))
    for name in "dot power pow reciprocal sqrt exp log sin cos tan atan sinh cosh tanh abs sign".split()  # noqa: SIM905
)
UNDEFINED, ROUGH, SMOOTH = (int(r) for r in (Regularity.UNDEFINED, Regularity.UNKNOWN, Regularity.SMOOTH))
NO, YES = np.False_, np.True_  # a plain literal would compile its callee once more
LIBM_SLACK = 2.0**-47
DECIMAL_SCALES = np.array([10.0 ** math.ceil(bits * math.log10(2)) for bits in range(73)])
LEAST_GAIN = 0.25  # the share of a side that a linear program must remove to be worth a tile
YIELDING = 0.6  # so many slabs for each variable, in one visit
SMALL_SIDE = 1e-6  # relative; only so many tiles are cut below this size, since a multiple root has no end of them
SMALL_ROUGH_SIDE = 1e-3  # the same where the function is not smooth
FAR = 1e9
SMALL_WORK = 3_000_000  # instructions times such tiles


def helper(function: Callable[..., Any]) -> Any:
    """With no entry from Python and no reference counts, a function compiles and runs faster."""
    options: dict[str, Any] = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "_nrt": False}
    return numba.njit(error_model="numpy", **options)(function)
