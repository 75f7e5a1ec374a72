"""The value of a function at an exact point: exactly where that is possible, and otherwise enclosed."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
from flint import fmpq

from certify.arithmetic.base import Regularity
from certify.arithmetic.choice import ladder
from certify.arithmetic.exact import Exact, objects
from certify.arithmetic.intervals import Intervals
from certify.certificates import NoWitness, Pair
from certify.checks.residual import KIND, ResidualStatement, at_point
from certify.function import constant_text
from certify.graph.tape import Graph
from certify.numbers import MAX_DIGITS, Enclosure, End, spell
from certify.results import Refusal, Result, conclude
from certify.search.arguments import name_point
from certify.support.errors import InputError


@dataclass(kw_only=True)
class ResidualResult(Result):
    residual: list[Enclosure] | None = None

    def details(self) -> dict[str, Any]:
        return {"residual": self.residual and [entry.spelled() for entry in self.residual]}


def padded(enclosure: Enclosure) -> Enclosure:
    """With room for another machine's rounding, and short decimal ends."""
    lo, hi = enclosure
    if enclosure.is_bounded():
        return Enclosure(lo - (hi - lo), hi + (hi - lo)).rounded()
    return Enclosure(_around(lo).lo, _around(hi).hi)


def _around(end: End) -> Enclosure:
    room = 0 if isinstance(end, float) else abs(end) / 1000
    return Enclosure(end - room, end + room).rounded()


def _written(value: Any) -> Pair | None:
    """A rational as a certificate states it, or None for any value that a certificate cannot hold."""
    if isinstance(value, fmpq) and value.height_bits() < 7 * MAX_DIGITS:
        with suppress(InputError):
            return Enclosure.read(spell(value)).spelled()
    return None


def _enclosed(graph: Graph, rungs: Sequence[Intervals]) -> Iterator[tuple[list[Enclosure], Regularity, Intervals]]:
    for arithmetic in rungs:
        with suppress(Refusal):
            values, regularity = arithmetic.run(graph, arithmetic.doubles(np.empty(0)))
            yield [padded(value) for value in arithmetic.enclosures(values)], regularity, arithmetic


def find_residual(graph: Graph, rungs: Sequence[Intervals]) -> tuple[list[Pair] | None, Intervals | None]:
    """The best statement for `check_residual`, and the arithmetic to check it on (None: exact)."""
    with suppress(Refusal):
        values, regularity = Exact(max_atoms=0).run(graph, objects([]))
        if regularity == Regularity.UNDEFINED:
            return None, None
        if len(stated := [pair for value in values.flat if (pair := _written(value))]) == values.size:
            return stated, None
    # Symbols can be slow, so they wait until no enclosure has been able to tell the value from 0.
    for enclosures, regularity, arithmetic in _enclosed(graph, rungs):
        stated = [enclosure.spelled() for enclosure in enclosures]
        if regularity == Regularity.UNDEFINED:
            return None, arithmetic
        if regularity >= Regularity.DEFINED and any(0 not in enclosure for enclosure in enclosures):
            return stated, arithmetic
    with suppress(Refusal):
        values, regularity = Exact().run(graph, objects([]))
        if regularity == Regularity.UNDEFINED:
            return None, arithmetic
        stated = [_written(value) or pair for value, pair in zip(values.flat, stated, strict=True)]
    return stated, arithmetic


def prove_residual(
    function: Any, point: Any, parameters: Mapping[Any, Any] | None = None, *, arithmetic: str = "fast"
) -> ResidualResult:
    """Decide whether the function is exactly 0 at `point`, whose values may be constant formulas."""
    rungs = ladder(arithmetic)
    system, values = name_point(function, point, parameters)
    texts = [constant_text(value) for value in values]

    def search_and_check() -> ResidualResult:
        stated, chosen = find_residual(at_point(system, texts), rungs)
        certificate = KIND.establish(ResidualStatement(system.stored(), texts, stated), NoWitness(), chosen)
        return ResidualResult.of(certificate, residual=stated and list(map(Enclosure.read, stated)))

    return conclude(ResidualResult, search_and_check)
