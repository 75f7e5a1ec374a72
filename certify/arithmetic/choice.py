"""Choosing an interval arithmetic by name."""

from certify.arithmetic.arb import DEFAULT_PRECISION, Arb
from certify.arithmetic.intervals import Intervals
from certify.support.errors import InputError
lazy from certify.arithmetic.fast import Fast

MAX_RAISED_PRECISION = 1024


def intervals(name: str = "fast", precision: int = DEFAULT_PRECISION) -> Intervals:
    """The arithmetic "fast" (doubles), or "arb" at `precision` bits."""
    if name == "arb":
        return Arb(precision)
    if name != "fast":
        raise InputError(f"the arithmetic must be 'fast' or 'arb', not {name!r}")
    return Fast()


def ladder(name: str = "fast", precision: int | None = None) -> list[Intervals]:
    """The arithmetics to try in turn. A stated precision starts on Arb."""
    first = intervals(name)
    rungs = [first if precision is None else Arb(precision)]
    while rungs[-1].precision < MAX_RAISED_PRECISION:
        rungs.append(Arb(max(DEFAULT_PRECISION, 2 * rungs[-1].precision)))
    return rungs
