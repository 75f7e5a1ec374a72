"""Closed-form equilibria, for whole ranges of beta at once, with beta as a symbol."""

from collections.abc import Sequence
from typing import Any, Literal

from flint import fmpq, fmpq_mat

from certify.arithmetic.base import Evaluation, Regularity, Values
from certify.arithmetic.exact import Exact
from certify.arithmetic.intervals import Intervals
from certify.certificates import Kind, NoWitness, Record
from certify.checks.sign import sign_table
from certify.checks.spectrum import Eigenvalue, StoredEigenvalue, check_exact, describe_eigenvalues
from certify.graph.tape import Graph
from certify.graph.tracing import constant, trace
from certify.numbers import Range
from certify.results import Refusal, Verdict, require
from certify.support.errors import InputError
from flows.checks.frame import Frame, Setting
from flows.checks.linearisation import rational_matrix
from flows.checks.tokens import describe_sizes
from flows.field import Kernel, describe_flow, field

MAX_RANGES = 100

Form = Literal["one-cluster", "antipodal", "two-cluster"]
_PIVOTS_AND_CHARTS = {"one-cluster": ([0], [0]), "antipodal": ([0], [0, 0]), "two-cluster": ([0, 1], [0, 1])}
_WORDS = {"one-cluster": "in one cluster", "antipodal": "at opposite points", "two-cluster": "at inner product -1/beta"}


class FamilyStatement(Record):
    kernel: Kernel
    form: Form
    sizes: list[int]
    dimension: int
    betas: list[str]
    spectrum: list[StoredEigenvalue] | None = None
    decoupled: bool = False  # False states nothing


def pair_at(overlap: Any) -> tuple[Any, Any]:
    """Two unit vectors with this inner product, and their metric, which must be positive."""
    return constant([[1, 0], [overlap, 1]]), constant([1, 1 - overlap**2])


def _placed(form: Form, beta: Any) -> tuple[Any, Any]:
    if form == "two-cluster":
        return pair_at(-1 / beta)
    return constant([[1]] if form == "one-cluster" else [[1], [-1]]), constant([1])


def frame_of(statement: FamilyStatement) -> Frame:
    pivots, charts = _PIVOTS_AND_CHARTS[statement.form]
    return Frame(statement.sizes, statement.dimension, pivots, charts)


class _Smooth(Exact):
    """Refuses a step that is defined and not smooth, such as sign(0). The graph's own regularity would hide it."""

    def function(self, op: str, *operands: Values) -> Evaluation:
        evaluation = super().function(op, *operands)
        if evaluation.regularity == Regularity.DEFINED:
            raise Refusal("not-smooth", "the field is not known to be smooth there")
        return evaluation


def _throughout(graph: Graph, spans: Sequence[Range], arithmetic: Exact) -> Values:
    """The values as functions of beta, once no divisor vanishes in any of the ranges."""
    values, regularity = arithmetic.run_on_variables(graph)
    if regularity == Regularity.UNDEFINED or any(sign_table(fmpq(1), arithmetic, [span]).undefined for span in spans):
        raise Refusal(
            "not-defined", "the configuration or the field is undefined for some beta in the range; narrow it"
        )
    return values


def constant_tangent_matrix(statement: FamilyStatement) -> fmpq_mat:
    graph = frame_of(statement).linearised(statement.kernel, lambda x: Setting(*_placed(statement.form, x[0]), x[0]), 1)
    return rational_matrix(_throughout(graph, list(map(Range.read, statement.betas)), _Smooth(["beta"])))


def is_decoupled(matrix: fmpq_mat, statement: FamilyStatement) -> bool:
    """Whether, to first order, neither of two clusters responds to the other's tokens."""
    first = statement.sizes[0] * (statement.dimension - 1)
    crossing = [(i, j) for i in range(first) for j in range(first, matrix.nrows())]
    return bool(crossing) and all(matrix[i, j] == 0 == matrix[j, i] for i, j in crossing)


def check(statement: FamilyStatement, witness: NoWitness, _: Intervals) -> Verdict:
    """For each beta: the metric is positive, so the tokens exist; no divisor is 0; and the field is identically 0.

    A stated spectrum is that of the tangent matrix, which must exist and come out free of beta.
    """
    if not 1 <= len(statement.betas) <= MAX_RANGES:
        raise InputError(f"there must be 1 to {MAX_RANGES} ranges of beta")
    spans, frame, arithmetic = list(map(Range.read, statement.betas)), frame_of(statement), Exact(["beta"])
    lengths = _throughout(trace(lambda x: _placed(statement.form, x[0])[1], 1), spans, arithmetic)
    if any(sign_table(length, arithmetic, [span]).sign != "positive" for length in lengths for span in spans):
        raise Refusal("not-defined", "two distinct clusters at inner product -1/beta need |beta| > 1; write '(1..inf)'")

    def velocities(x: Any) -> Any:
        points, metric = _placed(statement.form, x[0])
        return field(points, frame.sizes, statement.kernel, x[0], metric)

    residual = _throughout(trace(velocities, 1), spans, arithmetic)
    if not all(value == 0 for value in residual.flat):
        raise Refusal("residual-not-exact", "the residual is not identically 0 as a function of beta; try one beta")
    if statement.spectrum is not None or statement.decoupled:
        matrix = constant_tangent_matrix(statement)
        require(not statement.decoupled or is_decoupled(matrix, statement), "the clusters are coupled")
        if statement.spectrum is not None:
            check_exact(matrix, [Eigenvalue.load(item) for item in statement.spectrum])
    return Verdict.PROVED


def describe(statement: FamilyStatement, verdict: Verdict) -> str:
    ranges = " or ".join(str(Range.read(text)) for text in statement.betas)
    sentence = (
        f"{describe_flow(statement.kernel)}, for every beta in {ranges}, the configuration of "
        f"{describe_sizes(statement.sizes)} in R^{statement.dimension} {_WORDS[statement.form]} is an equilibrium."
    )
    if statement.decoupled:
        sentence += " Its linearisation does not couple the two clusters."
    if statement.spectrum is not None:
        sentence += f" On the tangent space it has {describe_eigenvalues(statement.spectrum, grouped=False)}."
    return sentence


KIND = Kind("flow-family", 1, FamilyStatement, NoWitness, check, describe)
