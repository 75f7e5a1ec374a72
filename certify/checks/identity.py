"""Identities between polynomials or rational functions."""

from flint import fmpq

from certify.arithmetic.exact import Exact
from certify.arithmetic.intervals import Intervals
from certify.certificates import Kind, NoWitness, Pair, Record
from certify.checks.residual import at_point, check_residual, describe_point
from certify.function import Function, StoredFunction, describe_function
from certify.graph.tape import Graph
from certify.results import Refusal, Verdict, require
from certify.support.errors import InputError


class IdentityStatement(Record):
    left: StoredFunction
    right: StoredFunction
    point: list[str]  # where both sides are defined
    difference: list[Pair]  # left minus right at that point


def difference(left: Function, right: Function) -> Function:
    if left.variables != right.variables or left.graph.outputs.size != right.graph.outputs.size:
        raise InputError("the two sides need the same variables, and the same number of entries")
    return Function(lambda x: left(x).reshape(-1) - right(x).reshape(-1), left.variables)


def check_zero(graph: Graph, arithmetic: Exact) -> None:
    """If each output reduces to the rational function 0, it is 0 wherever the graph is defined."""
    values = arithmetic.run_on_variables(graph).values
    if not all(isinstance(value, fmpq) and value == 0 for value in values.flat):
        raise Refusal("not-identical", "the two sides do not reduce to the same rational function")


def check(statement: IdentityStatement, witness: NoWitness, arithmetic: Intervals) -> Verdict:
    """One point with a difference refutes. A proof needs a point too, so that it is not about an empty domain."""
    gap = difference(Function.load(statement.left), Function.load(statement.right))
    require(statement.difference, "the difference at the point is missing")
    for side in (statement.left, statement.right):
        Function.load(side).require_unambiguous(statement.point)
    verdict = check_residual(at_point(gap, statement.point), statement.difference, arithmetic)
    if verdict == Verdict.PROVED:
        check_zero(gap.graph, Exact(gap.variables))
    return verdict


def describe(statement: IdentityStatement, verdict: Verdict) -> str:
    opening = f"Let {describe_function(statement.left)}, and g{describe_function(statement.right)[1:]}."
    point = describe_point(statement.left, statement.point) or "the only point"
    if verdict == Verdict.PROVED:
        return f"{opening} Then f = g wherever both are defined, as they are at {point}."
    return f"{opening} Then f and g differ at {point}."


KIND = Kind("identity", 1, IdentityStatement, NoWitness, check, describe)
