"""One graph on many narrow boxes. There, a midpoint and a radius are as tight as two ends, and far quicker."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from flint import arb, arb_mat, ctx, fmpq

from certify.arithmetic.base import Arithmetic, Evaluation, Values
from certify.arithmetic.choice import intervals
from certify.arithmetic.exact import objects
from certify.arithmetic.intervals import Intervals
from certify.graph.tape import Graph, Registers
lazy from certify.arithmetic.fast_balls import FastBatches

_MINUS_INFINITY, _INFINITY = arb.neg_inf(), arb.pos_inf()
_union = np.frompyfunc(lambda lo, hi: lo.union(hi), 2, 1)
_ends = np.frompyfunc(lambda x: (x.lower(), x.upper()) if x.is_finite() else (_MINUS_INFINITY, _INFINITY), 1, 2)


class Batches(ABC):
    """Boxes go in, and results come out, as intervals of `arithmetic`."""

    def __init__(self, graph: Graph, arithmetic: Intervals) -> None:
        self.graph, self.arithmetic = graph, arithmetic

    @abstractmethod
    def run(self, boxes: Values) -> Evaluation:
        """As `Intervals.run`, with one batch axis."""

    @abstractmethod
    def follow(self, start: Values, clock: Values) -> tuple[Values, Evaluation]:
        """For a solution's series: finite, exact points from `start` on, and the series enclosed at each but the last.

        `clock` has each step's time and length. Each point is near the sum of the series before it; no proof
        depends on how near.
        """


def batches(graph: Graph, arithmetic: Intervals) -> Batches:
    if arithmetic.name == "arb":
        return ArbBatches(graph, arithmetic)
    return FastBatches(graph, arithmetic)


def through_doubles(graph: Graph, arithmetic: Intervals) -> Callable[[Values], Evaluation]:
    """`Batches.run` for Arb's boxes, rounded outward to doubles: for bounds of which a few digits are enough."""
    quick = batches(graph, intervals("fast"))

    def run(boxes: Values) -> Evaluation:
        lo, hi = boxes.astype(float)
        values, regularity = quick.run(np.array([np.nextafter(lo, -np.inf), np.nextafter(hi, np.inf)]))
        return Evaluation(arithmetic.point(values), regularity)

    return run


class _ArbBalls(Arithmetic):
    def __init__(self, ends: Intervals) -> None:
        self.intervals = ends

    def rationals(self, values: Sequence[fmpq]) -> Values:
        return objects([arb(value) for value in values])

    def doubles(self, values: Any) -> Values:
        return self.intervals.point(values)

    def dot(self, a: Values, b: Values, starts: Registers | None = None) -> Values:
        return a * b if starts is None else np.add.reduceat(a * b, starts)

    def matmul(self, a: Values, b: Values) -> Values:
        return objects((arb_mat(a.tolist()) * arb_mat(b.tolist())).entries())

    def power(self, x: Values, exponent: int) -> Values:
        return _union(*self.intervals.power(np.array(_ends(x)), exponent))

    def function(self, op: str, *operands: Values) -> Evaluation:
        values, regularity = self.intervals.function(op, *(np.array(_ends(x)) for x in operands))
        return Evaluation(_union(*values), regularity)


class ArbBatches(Batches):
    def run(self, boxes: Values) -> Evaluation:
        balls = _ArbBalls(self.arithmetic)
        with ctx.workprec(self.arithmetic.precision):
            values, regularities = zip(*(balls.run(self.graph, box) for box in _union(*boxes)), strict=True)
            return Evaluation(np.array(_ends(np.array(values))), np.array(regularities))

    def follow(self, start: Values, clock: Values) -> tuple[Values, Evaluation]:
        points, series = [start], []
        for k in range(clock.shape[1]):
            series.append(self.run(np.concatenate([self.arithmetic.thin(points[-1]), clock[:, k]], axis=1)[:, None]))
            with ctx.workprec(self.arithmetic.precision):
                sums = series[-1].values[:, 0, :-1].sum(axis=(0, 1)) / 2
            points.append(objects([x.mid() if x.is_finite() else arb(0) for x in sums]))
        values, regularities = zip(*series, strict=True)
        return np.array(points), Evaluation(np.concatenate(values, axis=1), np.concatenate(regularities))
