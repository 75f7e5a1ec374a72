"""Closer looks at a root: exact coordinates where it may be on the box's edge, and more digits."""

from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction
from typing import Any

from certify.arithmetic.arb import DEFAULT_PRECISION
from certify.checks.box import enclose_constant
from certify.checks.pinned import pinned
from certify.checks.roots import Box, Sharper, Survey
from certify.numbers import spell
from certify.results import Refusal
from certify.search.budget import Budget
from certify.search.root import refine_root

_PRECISIONS = (DEFAULT_PRECISION, 512, 2048)
_MAX_DENOMINATOR = 10_000


def sharpenings(
    survey: Survey, centre: Any, near: Box, on_edge: bool, digits: int | None, budget: Budget
) -> Iterator[tuple[Sharper, Box]]:
    """Witnesses to try in turn, each with a box to state."""
    function = survey.function
    attempts = [(pins, DEFAULT_PRECISION) for pins in (_guess_pins(survey, near) if on_edge else [])]
    for pins, precision in [*attempts, *(({}, precision) for precision in _PRECISIONS)]:
        if budget.left() <= 0:
            return
        with suppress(Refusal):
            if len(pins) == len(near) and all(lo == hi for lo, hi in map(enclose_constant, pins.values())):
                yield Sharper(precision, None, pins), [enclose_constant(pins[name]) for name in function.variables]
                continue
            system = pinned(function, pins) if pins else function
            found = refine_root(system, centre, precision, digits, budget.left())
            box, precision = found.box(), found.arithmetic.precision
            for name, value in pins.items():
                j = function.variables.index(name)
                exactly = enclose_constant(value, precision)
                box[j] = exactly if exactly.lo == exactly.hi else box[j]
            yield Sharper(precision, found.witness(), pins), box


def _guess_pins(survey: Survey, near: Box) -> list[dict[str, str]]:
    """The edges that the root may be on: first with every coordinate that looks like a simple fraction, then alone."""
    edges: dict[str, str] = {}
    fractions: dict[str, str] = {}
    for name, side, found in zip(survey.function.variables, survey.box, near, strict=True):
        edges.update((name, end) for end in side if found.meets(enclose_constant(end)))
        simple = Fraction((found.lo + found.hi) / 2).limit_denominator(_MAX_DENOMINATOR)
        if simple in found:
            fractions[name] = spell(simple)
    return [pins for pins in ([fractions | edges] if fractions.keys() - edges.keys() else []) + [edges] if pins]
