"""A box whose ends are exact: numbers, infinities, or constant formulas such as 2*pi."""

from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache

from flint import fmpq

from certify.arithmetic.arb import DEFAULT_PRECISION, Arb
from certify.arithmetic.exact import Exact, objects
from certify.certificates import Pair, listing
from certify.function import constants_graph
from certify.numbers import Enclosure, End, end, fraction
from certify.support.errors import InputError


@lru_cache(256)
def enclose_constant(text: str, precision: int = DEFAULT_PRECISION) -> Enclosure:
    """One point if the constant is rational or infinite. Always on Arb, so that every arithmetic sees one box."""
    with suppress(InputError):
        return Enclosure(end(text), end(text))
    graph, arithmetic = constants_graph([text]), Arb(precision)
    evaluation = arithmetic.run(graph, arithmetic.doubles([]))
    enclosure = arithmetic.enclosures(evaluation.values)[0]
    if not (evaluation.defined and enclosure.is_bounded()):
        raise InputError(f"the value {text[:40]!r} is not a finite real number")
    value = Exact().run(graph, objects([])).values[0]
    return Enclosure(fraction(value), fraction(value)) if isinstance(value, fmpq) else enclosure


def hull(box: Sequence[Pair]) -> list[Enclosure]:
    """A box with rational or infinite ends that contains this one, which is not empty."""
    sides = []
    for lo, hi in box:
        lower, upper = enclose_constant(lo), enclose_constant(hi)
        if lower.hi > upper.lo:
            raise InputError(f"the range from {lo} to {hi} is not increasing; put the lower end first")
        sides.append(Enclosure.read((lower.lo, upper.hi)))
    return sides


def inner_ends(side: Pair, precision: int = DEFAULT_PRECISION) -> tuple[End, End]:
    """Every number between these two is in the side."""
    return enclose_constant(side[0], precision).hi, enclose_constant(side[1], precision).lo


def describe_box(names: Sequence[str], box: Sequence[Pair]) -> str:
    sides = zip(names, box, strict=True)
    return listing([f"{name} = {lo}" if lo == hi else f"{name} in [{lo}, {hi}]" for name, (lo, hi) in sides])
