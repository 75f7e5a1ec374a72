"""The sign of a rational function over a whole range, with its zeros and their orders."""

import math
from collections.abc import Sequence
from fractions import Fraction
from typing import Any, Literal, NamedTuple

from flint import fmpq_mpoly

from certify.arithmetic.base import Regularity
from certify.arithmetic.exact import Exact
from certify.arithmetic.intervals import Intervals
from certify.certificates import Kind, NoWitness, Pair, Record, listing
from certify.checks.polynomial_sign import CHANGES, Behaviour, behaviour, real_roots, rising_precisions, used_variables
from certify.function import Function, StoredFunction, describe_function
from certify.numbers import Enclosure, Range
from certify.results import Refusal, Verdict, require
from certify.support.errors import InputError

Sign = Literal["positive", "nonnegative", "zero", "nonpositive", "negative", "mixed"]
_IMPLIED = {"positive": {"nonnegative"}, "negative": {"nonpositive"}, "zero": {"nonnegative", "nonpositive"}}


class Place(Record):
    """Where an irreducible factor vanishes. If it has one variable, there is one Place for each root."""

    factor: str
    order: int  # of the zero or of the pole; 0 where the function is undefined only as it is written
    at: Pair | None = None


class SignStatement(Record):
    function: StoredFunction
    ranges: list[str]
    sign: Sign  # where it is defined
    zeros: list[Place]
    undefined: list[Place]
    claim: Sign | None = None


class Factor(NamedTuple):
    polynomial: fmpq_mpoly
    order: int


class SignTable(NamedTuple):
    sign: Sign
    zeros: list[Factor]
    undefined: list[Factor]


def sign_table(value: Any, arithmetic: Exact, spans: Sequence[Range]) -> SignTable:
    """For a value that `arithmetic` has computed, from its irreducible factors and those of every divisor.

    The function is undefined exactly where a divisor's numerator vanishes. It changes sign if a factor of odd
    order does: distinct irreducible factors share no zeros of codimension 1, so nothing cancels that change.
    An exponential counts as one more positive variable, and a factor with one must be shown never to vanish.
    """
    field = arithmetic.field
    operations = {op for op, _ in (*field.atoms.values(), *arithmetic.conditions)} - {"exp", "reciprocal"}
    if operations:
        raise Refusal(
            "not-rational", f"the function has {min(operations)} in it, and this check is for rational functions"
        )
    every_span = [*spans, *[Range(Fraction(0), math.inf, False, False)] * len(field.atoms)]

    def study(factor: fmpq_mpoly) -> Behaviour:
        found = behaviour(factor, every_span)
        if found.vanishes and used_variables(factor)[-1] >= len(spans):
            raise Refusal("not-rational", f"the factor {field.text(factor)} is not rational, and may vanish")
        return found

    top, bottom = field.parts(value)
    (top_content, top_factors), (bottom_content, bottom_factors) = top.factor(), bottom.factor()
    orders = {str(f): (f, int(k)) for f, k in top_factors} | {str(f): (f, -int(k)) for f, k in bottom_factors}
    numerators = {str(numerator): numerator for numerator in (field.parts(d)[0] for _, d in arithmetic.conditions)}
    divisors = {str(f): f for numerator in numerators.values() for f, _ in numerator.factor()[1]}
    orders = {key: (factor, 0) for key, factor in divisors.items()} | orders

    direction = 1 if top_content * bottom_content > 0 else -1
    zeros, undefined = [], []
    for key, (factor, order) in sorted(orders.items()):
        found = study(factor)
        direction *= found.sign if order % 2 else 1
        if found.vanishes and (key in divisors or order < 0):
            undefined.append(Factor(factor, max(0, -order)))
        elif found.vanishes:
            zeros.append(Factor(factor, order))
    if top.is_zero():
        return SignTable("zero", [], undefined)
    if direction == CHANGES:
        return SignTable("mixed", zeros, undefined)
    if direction > 0:
        return SignTable("nonnegative" if zeros else "positive", zeros, undefined)
    return SignTable("nonpositive" if zeros else "negative", zeros, undefined)


def analyse(function: Function, spans: Sequence[Range]) -> tuple[SignTable, Exact]:
    function.require_no_ranges()
    function.require_length(len(spans))
    if function.graph.outputs.size != 1:
        raise InputError("a sign needs one formula")
    arithmetic = Exact(function.variables)
    values, regularity = arithmetic.run_on_variables(function.graph)
    if regularity == Regularity.UNDEFINED:
        raise InputError("the function is undefined everywhere")
    return sign_table(values.flat[0], arithmetic, spans), arithmetic


def verdict_on(table: SignTable, claim: Sign | None) -> Verdict:
    """Proved if the function is defined on the whole range and has the claimed sign, if one is claimed."""
    holds = claim in (None, table.sign) or claim in _IMPLIED.get(table.sign, ())
    return Verdict.PROVED if holds and not table.undefined else Verdict.REFUTED


def _check_places(stated: list[Place], found: list[Factor], arithmetic: Exact, spans: Sequence[Range]) -> None:
    field, remaining = arithmetic.field, []
    for place in stated:
        reader = Exact(arithmetic.variables, max_atoms=0)
        value, regularity = reader.run_on_variables(Function(place.factor, arithmetic.variables).graph)
        require(regularity == Regularity.SMOOTH and "=" not in place.factor, f"{place.factor} is not a polynomial")
        polynomial = reader.field.parts(value[0])[0].project_to_context(field.context)
        require(not polynomial.is_constant(), f"{place.factor} is constant")
        remaining.append((polynomial / polynomial.leading_coefficient(), place))
    for factor, order in found:
        monic = factor / factor.leading_coefficient()
        own = [place for polynomial, place in remaining if polynomial == monic]
        remaining = [(polynomial, place) for polynomial, place in remaining if polynomial != monic]
        require({place.order for place in own} == {order}, f"{field.text(factor)} vanishes, with order {order}")
        used = used_variables(factor)
        if len(used) > 1:
            require([place.at for place in own] == [None], f"{field.text(factor)} has more than one variable")
        else:
            require(all(place.at for place in own), f"the roots of {field.text(factor)} are not located")
            _check_roots(sorted(Enclosure.read(place.at) for place in own), factor, spans[used[0]])
    require(not remaining, "a factor is listed that does not vanish in the range")


def _check_roots(stated: list[Enclosure], factor: fmpq_mpoly, span: Range) -> None:
    for precision in rising_precisions(256):
        roots = real_roots(factor, span, precision)
        require(
            len(roots) == len(stated) and all(map(Enclosure.meets, stated, roots, strict=True)), "a root is misplaced"
        )
        if all(map(Enclosure.covers, stated, roots, strict=True)):
            return
    require(False, "a root is too near the end of its stated bounds")


def check(statement: SignStatement, witness: NoWitness, _: Intervals) -> Verdict:
    spans = [Range.read(text) for text in statement.ranges]
    table, arithmetic = analyse(Function.load(statement.function), spans)
    require(table.sign == statement.sign, f"the sign is {table.sign}, not {statement.sign}")
    _check_places(statement.zeros, table.zeros, arithmetic, spans)
    _check_places(statement.undefined, table.undefined, arithmetic, spans)
    return verdict_on(table, statement.claim)


def _where(place: Place, variables: list[str]) -> str:
    factor = place.factor
    if place.at is None:
        return f"{factor} = 0"
    polynomial = Exact(variables).run_on_variables(Function(factor, variables).graph).values[0].top
    at = Enclosure.read(place.at)
    name = variables[used_variables(polynomial)[0]]
    return f"{name} = {at}" if at.lo == at.hi else f"{name} in {at}, a root of {factor}"


def describe(statement: SignStatement, verdict: Verdict) -> str:
    variables = statement.function.variables
    ranges = " and ".join(
        f"{name} in {Range.read(text)}" for name, text in zip(variables, statement.ranges, strict=True)
    )
    sign = {"mixed": "takes both signs", "zero": "is identically 0"}.get(statement.sign, f"is {statement.sign}")
    parts = [f"Let {describe_function(statement.function)}. Over {ranges},"]
    if statement.undefined:
        places = [_where(p, variables) + f" (a pole of order {p.order})" * (p.order > 0) for p in statement.undefined]
        parts.append(f"f is not defined everywhere: not at {listing(places)}. Elsewhere f {sign}.")
    else:
        parts.append(f"f is defined and {sign}.")
    if statement.zeros:
        places = [f"{_where(place, variables)} (order {place.order})" for place in statement.zeros]
        parts.append(f"It vanishes only at {listing(places)}.")
        parts += ["Where these meet, their orders add."] * (len(variables) > 1 and len(places) > 1)
    if statement.claim and verdict == Verdict.REFUTED:
        parts.append(f"So it is not {statement.claim} throughout.")
    return " ".join(parts)


KIND = Kind("sign", 1, SignStatement, NoWitness, check, describe)
