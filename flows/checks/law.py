"""The law that the field imposes on two perfect clusters."""

from typing import Any

from certify.arithmetic.base import Regularity
from certify.arithmetic.exact import Exact
from certify.arithmetic.intervals import Intervals
from certify.certificates import Kind, NoWitness, Record
from certify.checks.identity import check_zero, difference
from certify.function import Function
from certify.numbers import exact
from certify.results import Verdict, require
from flows.checks.family import pair_at
from flows.checks.tokens import cluster_sizes
from flows.field import Kernel, describe_flow, field

VARIABLES = ("c", "beta")


class LawStatement(Record):
    kernel: Kernel
    sizes: tuple[int, int]
    law: str
    beta: str | None = None


def overlap_rate(kernel: Kernel, sizes: tuple[int, int], c: Any, beta: Any) -> Any:
    """d<u, v>/dt = <du/dt, v> + <u, dv/dt>, for two clusters with <u, v> = c."""
    points, metric = pair_at(c)
    return (field(points, cluster_sizes(sizes, 2), kernel, beta, metric) * points[::-1] * metric).sum()


def rate_function(statement: LawStatement) -> Function:
    fixed = None if statement.beta is None else exact(statement.beta)
    return Function(
        lambda c, beta: overlap_rate(statement.kernel, statement.sizes, c, beta if fixed is None else fixed), VARIABLES
    )


def check(statement: LawStatement, witness: NoWitness, _: Intervals) -> Verdict:
    """The formula and the field's rate are one rational function of c, beta and the kernel's exponentials."""
    require("=" not in statement.law, "a law is a formula, and not an equation")
    gap, arithmetic = (difference(Function(statement.law, VARIABLES), rate_function(statement)), Exact(VARIABLES))
    require(
        Exact(VARIABLES).run_on_variables(gap.graph).regularity > Regularity.UNDEFINED, "the law is defined nowhere"
    )
    check_zero(gap.graph, arithmetic)
    require({op for op, _ in arithmetic.conditions} <= {"reciprocal"}, "a law has only divisions and exponentials")
    return Verdict.PROVED


def describe(statement: LawStatement, verdict: Verdict) -> str:
    m, k = statement.sizes
    return (
        f"{describe_flow(statement.kernel, statement.beta)}, the inner product c of two perfect clusters of {m} and "
        f"{k} tokens obeys dc/dt = {' '.join(statement.law.split())}, wherever this and the field are defined."
    )


KIND = Kind("flow-law", 1, LawStatement, NoWitness, check, describe)
