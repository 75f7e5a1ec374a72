"""The decay chapter's formulas. The gates trace these same functions, with an exact square root of 2."""

import math
from typing import Any

HAGEDORN_BAND = (0.95, 1.05)
GOOD_FIT = 0.95  # the R^2 that the chapter claims
_ROOT_TWO = math.sqrt(2)


def gamma_pade(theta: Any, length: Any, root_two: Any = _ROOT_TWO) -> Any:
    """The exponent predicted from the RoPE base and the number of tokens."""
    return (2 * theta - length * root_two) / (2 * theta + length * root_two)


def horizon(theta: Any, gamma: Any, root_two: Any = _ROOT_TWO) -> Any:
    """The chapter's effective horizon in tokens, which it uses for 0 < gamma < 1."""
    return root_two * theta * (1 - gamma) / (1 + gamma)


def regime(interval: tuple[float, float] | None) -> str:
    """The regime that holds over the whole of an interval of gamma."""
    if interval is None:
        return "undecided"
    low, high = (
        "Phase A" if g < HAGEDORN_BAND[0] else "Phase B" if g > HAGEDORN_BAND[1] else "Hagedorn" for g in interval
    )
    return low if low == high else "undecided"
