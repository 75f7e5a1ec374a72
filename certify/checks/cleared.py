"""A function with its denominators cleared, which stays bounded at a pole and so can show that no root is there."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from flint import fmpq

from certify.arithmetic.base import Arithmetic, Evaluation, Regularity, Values
from certify.arithmetic.exact import objects
from certify.graph import tracing
from certify.graph.tape import Graph, Registers
from certify.numbers import exact


def cleared(graph: Graph) -> Graph:
    """A graph that is defined and 0 at every root of `graph`. It may have further roots.

    Wherever `graph` is defined, each of its registers equals top / bottom, and bottom is not 0.
    """

    def tops(x: tracing.Array) -> list[Any]:
        return [value.top for value in _Quotients().run(graph, objects([_Quotient(each) for each in x])).values.flat]

    return tracing.trace(tops, graph.inputs)


def _times(a: Any, b: Any) -> Any:
    return b if a is None else a if b is None else a * b


@dataclass
class _Quotient:
    top: Any
    bottom: Any = None  # None stands for 1

    def __add__(self, other: _Quotient) -> _Quotient:
        if self.bottom is other.bottom:
            return _Quotient(self.top + other.top, self.bottom)
        top = _times(self.top, other.bottom) + _times(other.top, self.bottom)
        return _Quotient(top, _times(self.bottom, other.bottom))

    def __mul__(self, other: _Quotient) -> _Quotient:
        return _Quotient(self.top * other.top, _times(self.bottom, other.bottom))

    def value(self) -> Any:
        return self.top if self.bottom is None else tracing.divide(self.top, self.bottom)


class _Quotients(Arithmetic):
    def rationals(self, values: Sequence[fmpq]) -> Values:
        return objects([_Quotient(tracing.wrap(tracing.registers(value))) for value in values])

    def doubles(self, values: Any) -> Values:
        return self.rationals(list(map(exact, values)))

    def dot(self, a: Values, b: Values, starts: Registers | None = None) -> Values:
        return a * b if starts is None else np.add.reduceat(a * b, starts)

    def matmul(self, a: Values, b: Values) -> Values:
        return a @ b

    def power(self, x: Values, exponent: int) -> Values:
        return objects([_Quotient(q.top**exponent, None if q.bottom is None else q.bottom**exponent) for q in x])

    def function(self, op: str, *operands: Values) -> Evaluation:
        return Evaluation(objects([_apply(op, *each) for each in zip(*operands, strict=True)]), Regularity.UNKNOWN)


def _apply(op: str, x: _Quotient, exponent: _Quotient | None = None) -> _Quotient:
    if exponent is not None:
        return _Quotient(tracing.power(x.value(), exponent.value()))
    if op == "reciprocal":
        return _Quotient(1 if x.bottom is None else x.bottom, x.top)
    if op == "tan":
        return _Quotient(tracing.apply("sin", x.value()), tracing.apply("cos", x.value()))
    return _Quotient(tracing.apply(op, x.value()))
