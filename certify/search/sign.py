"""Writing down the sign table of a rational function, for the check to confirm."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, get_args

from certify.arithmetic.exact import Exact
from certify.certificates import NoWitness
from certify.checks.polynomial_sign import real_roots, used_variables
from certify.checks.sign import KIND, Factor, Place, Sign, SignStatement, analyse
from certify.numbers import Enclosure, Range
from certify.results import Result, conclude
from certify.search.arguments import name_point
from certify.search.residual import padded
from certify.support.errors import InputError


@dataclass(kw_only=True)
class SignResult(Result):
    sign: Sign | None = None
    zeros: list[Place] = field(default_factory=list)
    undefined: list[Place] = field(default_factory=list)

    def details(self) -> dict[str, Any]:
        def listed(places: list[Place]) -> list[dict[str, Any]]:
            return [{"factor": place.factor, "order": place.order, "at": place.at} for place in places]

        return {"sign": self.sign, "zeros": listed(self.zeros), "undefined": listed(self.undefined)}


def _places(factors: list[Factor], arithmetic: Exact, spans: Sequence[Range]) -> list[Place]:
    places = []
    for polynomial, order in factors:
        text, used = arithmetic.field.text(polynomial), used_variables(polynomial)
        if len(used) > 1:
            places.append(Place(text, order))
        else:
            places += [
                Place(text, order, padded(root).spelled()) for root in real_roots(polynomial, spans[used[0]], 96)
            ]
    return sorted(places, key=lambda place: (place.at is None, Enclosure.read(place.at or 0)))


def prove_sign(
    function: Any, ranges: Mapping[Any, Any], parameters: Mapping[Any, Any] | None = None, *, claim: Sign | None = None
) -> SignResult:
    """Find the sign of a rational function, and its zeros with their orders, over a range for each variable.

    A range is a pair or "lo..hi", with both finite ends included; "(lo..hi)" leaves them out. The verdict is
    refuted if the function is undefined somewhere in the range, or does not have the sign in `claim`.
    """
    if claim is not None and claim not in get_args(Sign):
        raise InputError(f"the claim must be one of {', '.join(get_args(Sign))}")
    if not isinstance(ranges, Mapping) or not ranges:
        raise InputError("give a range for each variable, such as {'x': '0..1'}")
    system, values = name_point(function, ranges, parameters)
    spans = [Range.read(value) for value in values]

    def search_and_check() -> SignResult:
        table, arithmetic = analyse(system, spans)
        zeros, undefined = (_places(factors, arithmetic, spans) for factors in (table.zeros, table.undefined))
        statement = SignStatement(system.stored(), [s.spelled() for s in spans], table.sign, zeros, undefined, claim)
        return SignResult.of(KIND.establish(statement, NoWitness()), sign=table.sign, zeros=zeros, undefined=undefined)

    return conclude(SignResult, search_and_check)
