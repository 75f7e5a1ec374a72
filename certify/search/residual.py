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
from certify.function import constant_text, name_point
from certify.graph.tape import Graph
from certify.numbers import Enclosure, spell
from certify.results import Refusal, Result, conclude


@dataclass(kw_only=True)
class ResidualResult(Result):
    residual: list[Enclosure] | None = None

    def details(self) -> dict[str, Any]:
        return {"residual": self.residual and [entry.spelled() for entry in self.residual]}


def padded(enclosure: Enclosure) -> Enclosure:
    """With room for another machine's rounding, and short decimal ends."""
    if not enclosure.is_bounded():
        return enclosure
    width = enclosure.hi - enclosure.lo
    return Enclosure(enclosure.lo - width, enclosure.hi + width).rounded()


def _enclosed(graph: Graph, rungs: Sequence[Intervals]) -> Iterator[tuple[list[Enclosure], Regularity, Intervals]]:
    for arithmetic in rungs:
        with suppress(Refusal):
            values, regularity = arithmetic.run(graph, arithmetic.doubles(np.empty(0)))
            yield [padded(value) for value in arithmetic.enclosures(values)], regularity, arithmetic


def find_residual(graph: Graph, rungs: Sequence[Intervals]) -> tuple[list[Pair] | None, Intervals | None]:
    """The best statement for `check_residual`, and the arithmetic to check it on (None: exact)."""
    with suppress(Refusal):
        values, regularity = Exact(max_atoms=0).run(graph, objects([]))
        return None if regularity == Regularity.UNDEFINED else [(spell(v), spell(v)) for v in values.flat], None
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
        stated = [
            (spell(v), spell(v)) if isinstance(v, fmpq) else pair for v, pair in zip(values.flat, stated, strict=True)
        ]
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
