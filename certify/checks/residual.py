"""Whether a function is exactly 0 at an exact point."""

from collections.abc import Sequence

import numpy as np
from flint import fmpq

from certify.arithmetic.base import Regularity
from certify.arithmetic.exact import Exact, objects
from certify.arithmetic.intervals import Intervals
from certify.certificates import Kind, NoWitness, Pair, Record, listing
from certify.function import Function, StoredFunction, constants_graph, describe_function
from certify.graph.tape import Graph
from certify.graph.tracing import inline, trace
from certify.numbers import Enclosure
from certify.results import Refusal, Verdict, require


class ResidualStatement(Record):
    function: StoredFunction
    point: list[str]
    residual: list[Pair] | None  # None: the function is undefined at the point


def at_point(function: Function, point: Sequence[str]) -> Graph:
    """A graph with no inputs. The point's entries are constant formulas."""
    function.require_length(len(point))
    function.require_unambiguous(point)
    return trace(lambda _: function(inline(constants_graph(point), []) if point else []), 0)


def check_residual(graph: Graph, stated: Sequence[Pair] | None, arithmetic: Intervals) -> Verdict:
    """Check that a graph with no inputs is defined and has the stated values; None states that it is undefined.

    Proved if every value is exactly 0, and refuted if some enclosure leaves 0 out. A value that the intervals
    do not confirm must be one exact number, and come out of exact arithmetic.
    """
    values, regularity = arithmetic.run(graph, arithmetic.doubles(np.empty(0)))
    if stated is None:
        undefined = (
            regularity == Regularity.UNDEFINED or Exact().run(graph, objects([])).regularity == Regularity.UNDEFINED
        )
        require(undefined, "the function is not shown to be undefined at the point")
        return Verdict.REFUTED
    claims = [Enclosure.read(pair) for pair in stated]
    require(len(claims) == graph.outputs.size, "the residual has the wrong number of entries")
    unconfirmed = [i for i, found in enumerate(arithmetic.enclosures(values)) if not claims[i].covers(found)]
    require(all(claims[i].lo == claims[i].hi for i in unconfirmed), "the residual is not within its stated bounds")
    if unconfirmed or regularity < Regularity.DEFINED:
        exactly = Exact().run(graph, objects([]))
        if not (exactly.defined or regularity >= Regularity.DEFINED):
            raise Refusal("not-defined", "the function is not known to be defined at the point")
        for i in unconfirmed:
            value = exactly.values.flat[i]
            require(isinstance(value, fmpq) and value in claims[i], f"entry {i} is not shown to be {claims[i]}")
    if all(claim == (0, 0) for claim in claims):
        return Verdict.PROVED
    if any(0 not in claim for claim in claims):
        return Verdict.REFUTED
    raise Refusal(
        "residual-not-exact",
        "the residual is enclosed around 0, and exact arithmetic does not show that it is 0; "
        "prove that a root lies nearby instead",
    )


def check(statement: ResidualStatement, witness: NoWitness, arithmetic: Intervals) -> Verdict:
    return check_residual(at_point(Function.load(statement.function), statement.point), statement.residual, arithmetic)


def describe_point(function: StoredFunction, point: Sequence[str]) -> str:
    return listing([f"{name} = {text}" for name, text in zip(function.variables, point, strict=True)])


def describe(statement: ResidualStatement, verdict: Verdict) -> str:
    function, point = statement.function, statement.point
    opening = f"Let {describe_function(function, point)}. At {describe_point(function, point)}"
    if statement.residual is None:
        return f"{opening}, f is undefined, so that is not a root."
    if verdict == Verdict.PROVED:
        return f"{opening}, f is exactly 0."
    return f"{opening}, f is not 0: it is ({listing([str(Enclosure.read(pair)) for pair in statement.residual])})."


KIND = Kind("residual", 1, ResidualStatement, NoWitness, check, describe)
