"""How long two perfect clusters take to pass from one inner product to another."""

from typing import Any

from certify.arithmetic.base import Values
from certify.arithmetic.intervals import Intervals
from certify.certificates import Kind, NoWitness, Pair, Record
from certify.checks.stepping import Path
from certify.checks.trajectory import Equation, check_covered, enclose_constants
from certify.function import Function, constants_graph
from certify.graph.tracing import inline, trace
from certify.numbers import Enclosure, exact
from certify.results import Verdict, require
from certify.support.errors import InputError
from flows.checks import law as law_check
from flows.field import Kernel, describe_flow


class PassageStatement(Record):
    kernel: Kernel
    sizes: tuple[int, int]
    beta: str
    overlaps: Pair  # constant formulas: from, and to
    time: Pair


class PassageWitness(Record):
    law: str
    pieces: list[int | Path]


def set_up(statement: PassageStatement, law: str, arithmetic: Intervals) -> tuple[Equation, Values]:
    """The time as a function of s, where c = from + s (to - from). The field itself cancels too badly near c*."""
    law_check.check(
        law_check.LawStatement(statement.kernel, statement.sizes, law, statement.beta), NoWitness(), arithmetic
    )
    if not (arithmetic.magnitude(enclose_constants(statement.overlaps, arithmetic)) < 1).all():
        raise InputError("both inner products must lie strictly between -1 and 1, where two distinct clusters move")

    def time_rate(v: Any) -> Any:
        first, last = inline(constants_graph(statement.overlaps), [])
        overlap = first + v[1] * (last - first)
        beta = exact(statement.beta)
        law_check.overlap_rate(statement.kernel, statement.sizes, overlap, beta)  # so that it must be defined too
        return (last - first) / Function(law, law_check.VARIABLES)([overlap, beta])

    return Equation(trace(time_rate, 2), arithmetic.doubles([1.0]), arithmetic), arithmetic.doubles([0.0])


def check(statement: PassageStatement, witness: PassageWitness, arithmetic: Intervals) -> Verdict:
    """The integration shows that dc/dt is never 0 on the way, so it has one sign; a positive time shows which."""
    equation, start = set_up(statement, witness.law, arithmetic)
    check_covered([statement.time], equation.enclose(start, witness.pieces)[0], arithmetic, "the time")
    time = Enclosure.read(statement.time)
    require(0 not in time, "the time is not shown to be positive or negative")
    return Verdict.PROVED if time.lo > 0 else Verdict.REFUTED


def describe(statement: PassageStatement, verdict: Verdict) -> str:
    (m, k), (first, last) = statement.sizes, (" ".join(text.split()) for text in statement.overlaps)
    lo, hi = Enclosure.read(statement.time)
    opening = f"{describe_flow(statement.kernel, statement.beta)}, two perfect clusters of {m} and {k} tokens"
    if verdict == Verdict.PROVED:
        return f"{opening} pass from inner product {first} to {last} in a time within {Enclosure(lo, hi)}."
    return (
        f"{opening} never pass from inner product {first} to {last}: they go the other way, in {Enclosure(-hi, -lo)}."
    )


KIND = Kind("flow-passage", 1, PassageStatement, PassageWitness, check, describe)
