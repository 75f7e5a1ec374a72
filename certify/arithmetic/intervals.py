"""Interval arithmetic, written once above the few primitives that doubles and Arb each supply.

An array of intervals has a first axis of length 2: lower ends, then upper ends. Ends are exact numbers or
infinities, never NaN, with lo <= hi, lo < inf and hi > -inf. A result contains the value at every point of
the operands where the operation is defined; whether it is defined everywhere is reported beside it.
"""

import math
from abc import abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np

from certify.arithmetic.base import Arithmetic, Evaluation, Values, regularity_by_domain, regularity_of_pow, worst
from certify.graph.tape import Graph
from certify.numbers import Enclosure, End, exact

_RANGES = {"exp": (0, math.inf), "cosh": (1, math.inf)} | dict.fromkeys(("sin", "cos", "tanh", "erf"), (-1, 1))
_SMALL_PRODUCT = 512  # up to this many terms, a matrix product is summed term by term, which is tighter


def flushes_subnormals(smallest: float = math.ulp(0.0)) -> bool:
    """Any library can turn this mode of the processor on, at any time."""
    return (smallest + smallest) * 2.0**100 == 0


def broadcast(a: Values, b: Values) -> tuple[Values, Values]:
    shape = np.broadcast_shapes(a.shape, b.shape)
    return np.broadcast_to(a, shape), np.broadcast_to(b, shape)


class Intervals(Arithmetic):
    name: str
    precision: int

    @abstractmethod
    def point(self, values: Any) -> Values:
        """Floats, infinite ones too, as exact ends."""

    @abstractmethod
    def end(self, value: Any, upper: bool) -> End:
        """One end as a rational, moved outward only if it is too large or too small to write."""

    @abstractmethod
    def opposite(self, ends: Values) -> Values: ...

    @abstractmethod
    def add(self, a: Values, b: Values) -> Values: ...

    @abstractmethod
    def at(self, op: str, ends: Values) -> Values:
        """Enclose op at each end; at an infinity, or log at 0, its limit. Anything where there is none."""

    @abstractmethod
    def bounded_matmul(self, a: Values, b: Values) -> Values | None:
        """A quick matrix product, or None if an end is or becomes infinite."""

    @abstractmethod
    def approximate_inverse(self, matrix: Values) -> Values | None:
        """Exact numbers near the inverse of one matrix's midpoint. No proof depends on how near."""

    def doubles(self, values: Any) -> Values:
        return self.thin(self.point(values))

    @staticmethod
    def thin(ends: Values) -> Values:
        return np.array([ends, ends])

    def from_enclosures(self, enclosures: Sequence[Enclosure]) -> Values:
        def outward(side: int) -> Values:
            ends = [enclosure[side] for enclosure in enclosures]
            finite = self.rationals([exact(0 if isinstance(e, float) else e) for e in ends])[side]
            return np.where([isinstance(e, float) for e in ends], self.point((-math.inf, math.inf)[side]), finite)

        return np.array([outward(0), outward(1)])

    def enclosures(self, x: Values) -> list[Enclosure]:
        return [Enclosure(self.end(lo, False), self.end(hi, True)) for lo, hi in x.reshape(2, -1).T]

    def negate(self, x: Values) -> Values:
        return self.opposite(x[::-1])

    def subtract(self, a: Values, b: Values) -> Values:
        return self.add(a, self.negate(b))

    def run(self, graph: Graph, inputs: Values) -> Evaluation:
        values, regularity = super().run(graph, inputs)
        return Evaluation(values, np.full(inputs.shape[1:-1], regularity)[()])

    def multiply(self, a: Values, b: Values) -> Values:
        return self.dot(a, b) if a.shape == b.shape else self.dot(*broadcast(a, b))

    def magnitude(self, x: Values) -> Values:
        """The largest absolute value in each interval."""
        return np.maximum(self.opposite(x[0]), x[1])

    def absolute(self, x: Values) -> Values:
        least = np.maximum(np.maximum(x[0], self.opposite(x[1])), self.point(0.0))
        return np.array([least, self.magnitude(x)])

    def matvec(self, a: Values, x: Values) -> Values:
        return self.matmul(a, x[..., None])[..., 0]

    def row_sums(self, a: Values) -> Values:
        return self.matvec(a, self.doubles(np.ones((*a.shape[1:-2], a.shape[-1]))))

    def matmul(self, a: Values, b: Values) -> Values:
        """Matrices are on the last two axes, and both operands have the same batch axes."""
        (rows, inner), columns = a.shape[-2:], b.shape[-1]
        if rows * inner * columns <= _SMALL_PRODUCT:
            left, right = broadcast(a[..., :, None, :], b.swapaxes(-1, -2)[..., None, :, :])
            return self.dot(left, right, np.zeros(1, np.intp))[..., 0]
        if (product := self.bounded_matmul(a, b)) is not None:
            return product
        right = b.swapaxes(-1, -2)
        lefts = (np.broadcast_to(a[..., i, None, :], right.shape) for i in range(rows))
        return np.stack([self.dot(left, right, np.zeros(1, np.intp))[..., 0] for left in lefts], axis=-2)

    def power(self, x: Values, exponent: int) -> Values:
        if exponent % 2 == 0:
            return self._nonnegative_power(self.absolute(x), exponent)
        above, below = (np.maximum(part, self.point(0.0)) for part in (x, self.negate(x)))
        return self.subtract(self._nonnegative_power(above, exponent), self._nonnegative_power(below, exponent))

    def _nonnegative_power(self, x: Values, exponent: int) -> Values:
        result = x
        for bit in bin(exponent)[3:]:
            result = self.multiply(result, result)
            if bit == "1":
                result = self.multiply(result, x)
        return result

    def function(self, op: str, *operands: Values) -> Evaluation:
        x = operands[0]
        if op == "tan":
            return self._tan(x)
        if op == "pow":
            logarithm = self.function("log", x).values
            values = self.function("exp", self.multiply(operands[1], logarithm)).values
            return Evaluation(values, regularity_of_pow(x, operands[1]))
        if op == "reciprocal":
            values = self._reciprocal(x)
        elif op == "abs":
            values = self.absolute(x)
        elif op == "sign":
            values = self.point((x > 0).astype(float) - (x < 0))
        elif op in ("sin", "cos"):
            values = self._wave(op, x)
        elif op == "cosh":
            values = self._increasing(op, self.absolute(x))
        else:
            values = self._increasing(op, np.maximum(x, self.point(0.0)) if op in ("sqrt", "log") else x)
        if op in _RANGES:
            least, greatest = self.point(_RANGES[op])
            values = np.minimum(np.maximum(values, least), greatest)
        return Evaluation(values, regularity_by_domain(op, x[0], x[1]))

    def _increasing(self, op: str, x: Values) -> Values:
        bounds = self.at(op, x)
        return np.array([bounds[0, 0], bounds[1, 1]])

    def _reciprocal(self, x: Values) -> Values:
        lo, hi = x
        bounds = self.at("reciprocal", x)
        lower = np.where((hi < 0) | ((lo >= 0) & (hi > 0)), bounds[0, 1], self.point(-math.inf))
        upper = np.where((lo > 0) | ((hi <= 0) & (lo < 0)), bounds[1, 0], self.point(math.inf))
        return np.array([lower, upper])

    def _greatest_width(self, x: Values) -> Values:
        return self.subtract(x, x)[1]

    def _wave(self, op: str, x: Values) -> Values:
        """sin or cos: between its values at the ends, unless the slopes there allow a peak or a trough."""
        bounds = self.at(op, x)
        slopes = self.at("cos", x) if op == "sin" else self.negate(self.at("sin", x))
        rises, falls = slopes[0] > 0, slopes[1] < 0  # for certain, at each end
        width = self._greatest_width(x)
        # Turning points are pi apart, and math.pi < pi: a short interval holds one at most, a medium two.
        short, medium = width <= math.pi, width <= 2 * math.pi
        no_peak = (short & (falls[0] | rises[1])) | (medium & falls[0] & rises[1])
        no_trough = (short & (rises[0] | falls[1])) | (medium & rises[0] & falls[1])
        # Where a slope is not certain, as at cos(0), the sign of the values may still settle it.
        no_peak |= short & (bounds[1] < 0).all(axis=0)
        no_trough |= short & (bounds[0] > 0).all(axis=0)
        lower = np.where(no_trough, np.minimum(*bounds[0]), self.point(-1.0))
        return np.array([lower, np.where(no_peak, np.maximum(*bounds[1]), self.point(1.0))])

    def _tan(self, x: Values) -> Evaluation:
        """Increasing between poles. An interval shorter than pi has none if cos has one sign at both ends."""
        cosines = self.at("cos", x)
        one_sign = (cosines[0] > 0).all(axis=0) | (cosines[1] < 0).all(axis=0)
        no_pole = one_sign & (self._greatest_width(x) <= math.pi)
        bounds = self.multiply(self.at("sin", x), self._reciprocal(cosines))
        lower = np.where(no_pole, bounds[0, 0], self.point(-math.inf))
        upper = np.where(no_pole, bounds[1, 1], self.point(math.inf))
        return Evaluation(np.array([lower, upper]), worst(smooth=no_pole))
