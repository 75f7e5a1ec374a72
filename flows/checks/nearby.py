"""An equilibrium that has no closed form, enclosed by Krawczyk's test."""

from typing import Any

import numpy as np

from certify.arithmetic.base import Values
from certify.arithmetic.intervals import Intervals
from certify.certificates import Kind, Pair, Record
from certify.checks.root import RootWitness, enclose_root
from certify.checks.spectrum import Basis
from certify.checks.trajectory import check_covered
from certify.function import Function
from certify.graph.tape import Graph
from certify.graph.tracing import constant, trace
from certify.numbers import Enclosure, exact
from certify.results import Verdict, require
from certify.support.errors import InputError
from flows.checks.frame import Frame, Setting
from flows.checks.linearisation import Linearisation, check_linearisation, describe_linearisation
from flows.checks.tokens import describe_rows, describe_sizes
from flows.field import Kernel, describe_flow, field, on_sphere

MAX_COORDINATES = 2_000


class NearbyStatement(Record):
    kernel: Kernel
    beta: str
    sizes: list[int]
    dimension: int
    positions: list[list[Pair]]  # the leading coordinates of each cluster; the rest are 0
    linearisation: Linearisation | None = None


class NearbyWitness(Record):
    pivots: list[int]
    charts: list[int]
    negative: list[bool]  # whether each cluster's chart coordinate is below 0
    root: RootWitness
    basis: Basis | None = None


class Clusters:
    """Unknown points within the span of the pivots. Before normalising, each has 1 or -1 at its chart."""

    def __init__(self, kernel: Kernel, beta: str, frame: Frame, negative: list[bool]) -> None:
        self.kernel, self.beta, self.frame = kernel, exact(beta), frame
        count, rank = len(frame.sizes), len(frame.pivots)
        require(len(negative) == count and rank >= 2, "the clusters need a sign each, and at least two pivots")
        if count * rank > MAX_COORDINATES:
            raise InputError(f"the clusters times the dimension of their span are past the limit of {MAX_COORDINATES}")
        self.fixed = np.zeros((count, rank), int)
        self.fixed[np.arange(count), frame.charts] = [-1 if below else 1 for below in negative]
        self.free = Frame([1] * count, rank, frame.pivots, frame.charts).unrotated_coordinates()
        self.unknowns = int(self.free.sum())

    def points(self, unknowns: Any) -> Any:
        rows = constant(self.fixed)
        rows[self.free] = unknowns
        return on_sphere(rows)

    def equations(self) -> Function:
        """The free coordinates of the field. Where they vanish, so does all of it.

        Each velocity f_i is tangent, which settles its chart coordinate; what is left are the coordinates of
        pivot k after the k-th. The kernel is symmetric, so the sum of w_i x_i ^ f_i is 0, where w_i is a
        mass times a total weight, and is not 0. Its (a, b) entry is the sum over a <= k < b of
        w_k x_k[a] f_k[b]: a triangular system whose diagonal entries w_a x_a[a] are not 0.
        """
        return Function(
            lambda u: field(self.points(u), self.frame.sizes, self.kernel, self.beta)[self.free], self.unknowns
        )

    def positions(self, root: Values, arithmetic: Intervals) -> Values:
        return arithmetic.run(trace(self.points, self.unknowns), root).values

    def linearised(self) -> Graph:
        ones = [1] * len(self.frame.pivots)
        return self.frame.linearised(
            self.kernel, lambda u: Setting(self.points(u), constant(ones), self.beta), self.unknowns
        )


def check(statement: NearbyStatement, witness: NearbyWitness, arithmetic: Intervals) -> Verdict:
    frame = Frame(statement.sizes, statement.dimension, witness.pivots, witness.charts)
    clusters = Clusters(statement.kernel, statement.beta, frame, witness.negative)
    root = arithmetic.from_enclosures(enclose_root(clusters.equations(), witness.root, arithmetic))
    shape = [len(row) for row in statement.positions]
    require(shape == [len(frame.pivots)] * len(frame.sizes), "the positions have the wrong shape")
    stated = [pair for row in statement.positions for pair in row]
    check_covered(stated, clusters.positions(root, arithmetic), arithmetic, "a cluster's coordinate")
    if statement.linearisation is not None:
        check_linearisation(statement.linearisation, witness.basis, clusters.linearised(), root, frame, arithmetic)
    return Verdict.PROVED


def describe(statement: NearbyStatement, verdict: Verdict) -> str:
    rows = describe_rows([[str(Enclosure.read(pair)) for pair in row] for row in statement.positions])
    return (
        f"{describe_flow(statement.kernel, statement.beta)}, there is an equilibrium of "
        f"{describe_sizes(statement.sizes)} in the span of the first {len(statement.positions[0])} axes of "
        f"R^{statement.dimension}, with coordinates {rows}.{describe_linearisation(statement.linearisation)}"
    )


KIND = Kind("flow-nearby-equilibrium", 1, NearbyStatement, NearbyWitness, check, describe)
