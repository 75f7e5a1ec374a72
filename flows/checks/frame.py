"""Coordinates in which rotations are fixed, and the flow on the tangent space there.

The clusters are rotated so that the k-th independent one, a "pivot", has a positive coordinate k and none
after it. Every nearby configuration has a rotation near the identity that puts it in the same form.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from flint import fmpq

from certify.graph.derivative import with_jacobian
from certify.graph.elementary import sqrt
from certify.graph.tape import Graph
from certify.graph.tracing import constant, inline, trace
from certify.results import Refusal, require
from certify.support.errors import InputError
from flows.field import Kernel, field, on_sphere
from flows.variants import Mixing

MAX_TANGENT_SIZE = 400
MAX_PIVOT_BITS = 2**18


class Setting(NamedTuple):
    """Traced values: a point for each cluster, their metric, beta, and each token's mass."""

    points: Any
    metric: Any
    beta: Any
    masses: Any = 1
    mixing: Mixing = Mixing()


@dataclass(frozen=True)
class Frame:
    """`charts` names a coordinate of each cluster that is not 0. The others are coordinates on its sphere."""

    sizes: list[int]
    dimension: int
    pivots: list[int]
    charts: list[int]

    def __post_init__(self) -> None:
        rank, count = len(self.pivots), len(self.sizes)
        require(min(self.sizes, default=0) >= 1 and self.dimension >= 2, "a size is below 1, or the dimension below 2")
        require(
            len(self.charts) == count and all(0 <= chart < (rank or self.dimension) for chart in self.charts),
            "a chart is missing",
        )
        require(set(self.pivots) <= set(range(count)) and rank <= self.dimension, "a pivot is missing")
        require([self.charts[pivot] for pivot in self.pivots] == list(range(rank)), "pivot k must have chart k")

    @property
    def owners(self) -> Any:
        """The cluster of each token."""
        return np.repeat(np.arange(len(self.sizes)), self.sizes)

    def tangent_coordinates(self) -> Any:
        """A mask over tokens and coordinates."""
        return np.arange(self.dimension) != np.array(self.charts)[self.owners, None]

    def unrotated_coordinates(self) -> Any:
        """The tangent coordinates that are left once the first token of each pivot is held in place."""
        mask = self.tangent_coordinates()
        for k, pivot in enumerate(self.pivots):
            mask[sum(self.sizes[:pivot]), k:] = False
        return mask

    def tangent_field(self, z: Any, mask: Any, kernel: Kernel, setting: Setting) -> Any:
        """The field's coordinates in `mask`, once each token has moved from its cluster's point by those in `z`.

        At an equilibrium, its Jacobian at z = 0 is the linearised flow on the tangent space, in this basis.
        """
        points, metric, beta, masses, mixing = setting
        spare = self.dimension - points.shape[1]
        tokens, lengths = np.pad(points, ((0, 0), (0, spare)))[self.owners], np.append(metric, [1] * spare)
        moves = np.zeros_like(tokens)
        moves[mask] = z
        chart = np.arange(len(tokens)), np.array(self.charts)[self.owners]
        moves[chart] = -(moves * tokens * lengths).sum(axis=1) / (tokens * lengths)[chart]
        return field(on_sphere(tokens + moves, lengths), masses, kernel, beta, lengths, mixing)[mask]

    def linearised(self, kernel: Kernel, setting: Callable[[Any], Setting], inputs: int = 0) -> Graph:
        """A graph for the tangent matrix. `setting` is traced on the graph's inputs."""
        size = sum(self.sizes) * (self.dimension - 1)
        if size > MAX_TANGENT_SIZE:
            raise Refusal("too-large", f"the tangent space is past the limit of {MAX_TANGENT_SIZE} dimensions")
        mask = self.tangent_coordinates()

        def moved(x: Any) -> Any:
            return self.tangent_field(x[:size], mask, kernel, setting(x[size:]))

        jacobian = with_jacobian(trace(moved, size + inputs), size)
        return trace(lambda x: inline(jacobian, np.append(constant([0] * size), x))[:, 1:], inputs)


@dataclass(frozen=True)
class Triangular:
    """Vectors with Gram matrix L D L^T, where L is `rows` and D, the `metric`, is positive."""

    rows: list[list[fmpq]]
    metric: list[fmpq]
    pivots: list[int]

    @staticmethod
    def of(inner: Callable[[int, int], fmpq], count: int) -> Triangular:
        """Gram-Schmidt, exactly. It reproduces `inner` whenever that is positive semidefinite."""
        rows: list[list[fmpq]] = []
        metric: list[fmpq] = []
        pivots: list[int] = []
        for i in range(count):
            row: list[fmpq] = []
            for k, pivot in enumerate(pivots):
                row.append((inner(i, pivot) - weighted_dot(row, rows[pivot], metric)) / metric[k])
            remainder = inner(i, i) - weighted_dot(row, row, metric)
            if remainder > 0:
                if remainder.height_bits() > MAX_PIVOT_BITS:
                    raise InputError(f"the tokens have too many digits: Gram-Schmidt is past {MAX_PIVOT_BITS} bits")
                row.append(fmpq(1))
                metric.append(remainder)
                pivots.append(i)
            rows.append(row)
        return Triangular([row + [fmpq(0)] * (len(pivots) - len(row)) for row in rows], metric, pivots)

    def frame(self, sizes: list[int], dimension: int) -> Frame:
        charts = [max(range(len(row)), key=lambda k: row[k] ** 2 * self.metric[k]) for row in self.rows]
        for k, pivot in enumerate(self.pivots):
            charts[pivot] = k
        return Frame(sizes, dimension, self.pivots, charts)

    def unit_points(self) -> tuple[Any, Any]:
        """Traced unit vectors and their metric, scaled so that both are rational if the inner products are."""
        norms = [weighted_dot(row, row, self.metric) for row in self.rows]
        scales = [norms[pivot] for pivot in self.pivots]
        ratios = [[scale / norm for scale in scales] for norm in norms]
        return constant(self.rows) * sqrt(ratios), constant(self.metric) / scales


def weighted_dot(a: Sequence[fmpq], b: Sequence[fmpq], weights: Sequence[fmpq]) -> fmpq:
    return sum((x * y * w for x, y, w in zip(a, b, weights, strict=False)), fmpq(0))
