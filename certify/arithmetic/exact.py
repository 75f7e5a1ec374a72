"""Exact arithmetic: rationals where a value is rational, and rational functions of symbols where it is not."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from flint import fmpq

from certify.arithmetic.base import Arithmetic, Evaluation, Regularity, Values, regularity_by_domain, regularity_of_pow
from certify.arithmetic.symbolic import MAX_ATOMS, MAX_BITS, Field, Ratio, too_large
from certify.graph.tape import Graph, Registers
from certify.numbers import binary_value

_AT_ZERO = {"exp": 1, "cos": 1, "cosh": 1, "sin": 0, "tan": 0, "atan": 0, "sinh": 0, "tanh": 0, "erf": 0}
_ENTIRE = _AT_ZERO.keys() - {"tan"}


def objects(items: Sequence[Any]) -> Values:
    return np.fromiter(items, object, len(items))


class Exact(Arithmetic):
    """Regularity is UNKNOWN wherever it depends on a symbol. `conditions` then lists each such operation."""

    def __init__(self, variables: Sequence[str] = (), max_atoms: int = MAX_ATOMS) -> None:
        self.field = Field(variables, max_atoms)
        self.variables = list(variables)
        self.conditions: list[tuple[str, Ratio]] = []

    def run_on_variables(self, graph: Graph) -> Evaluation:
        return self.run(graph, objects([self.field.generator(i) for i in range(len(self.variables))]))

    def rationals(self, values: Sequence[fmpq]) -> Values:
        return objects(values)

    def doubles(self, values: Any) -> Values:
        return objects(list(map(binary_value, values)))

    def dot(self, a: Values, b: Values, starts: Registers | None = None) -> Values:
        products = a * b
        _limit_bits(products, 1)
        return products if starts is None else np.frompyfunc(_add, 2, 1).reduceat(products, starts)

    def matmul(self, a: Values, b: Values) -> Values:
        product = a @ b
        _limit_bits(product.ravel(), 1)
        return product

    def power(self, x: Values, exponent: int) -> Values:
        _limit_bits(x, exponent)
        return objects([value**exponent for value in x])

    def function(self, op: str, *operands: Values) -> Evaluation:
        symbolic = np.array([[isinstance(value, Ratio) for value in x] for x in operands]).any(axis=0)
        rational = [x[~symbolic] for x in operands]
        if op == "pow":
            regularity = regularity_of_pow((rational[0], rational[0]), (rational[1], rational[1]))
        else:  # tan has no pole at a rational, since pi is irrational
            regularity = regularity_by_domain(op, rational[0], rational[0])
        if regularity == Regularity.UNDEFINED:
            return Evaluation(operands[0], regularity)
        if symbolic.any() and op not in _ENTIRE:
            regularity = Regularity.UNKNOWN
            self.conditions += [(op, value) for value in operands[0][symbolic]]
        return Evaluation(objects([self._value(op, *each) for each in zip(*operands, strict=True)]), regularity)

    def _value(self, op: str, x: Any, exponent: Any = None) -> Any:
        if op == "reciprocal":
            return x**-1
        if op == "pow":
            return self._pow(x, exponent)
        if isinstance(x, fmpq):
            if op == "sqrt":
                return self.field.square_root(x)
            if op in ("abs", "sign"):
                return abs(x) if op == "abs" else fmpq((x > 0) - (x < 0))
            if x == (1 if op == "log" else 0):
                return fmpq(_AT_ZERO.get(op, 0))
        return self.field.atom(op, x)

    def _pow(self, base: Any, exponent: Any) -> Any:
        if isinstance(base, fmpq) and isinstance(exponent, fmpq):
            if base in (0, 1):
                return base
            if max(abs(exponent.p), exponent.q) * base.height_bits() <= MAX_BITS:
                degree = int(exponent.q)
                root = self.field.square_root(base) if degree == 2 else fmpq(base.p.root(degree), base.q.root(degree))
                if degree == 2 or root**degree == base:
                    return root ** int(exponent.p)
        return self.field.atom("pow", base, exponent)


def _add(a: Any, b: Any) -> Any:
    """Unlike denominators multiply, so a long sum is stopped as it grows."""
    total = a + b
    _limit_bits([total], 1)
    return total


def _limit_bits(values: Values, factor: int) -> None:
    for value in values:
        if isinstance(value, fmpq) and value.height_bits() * factor > MAX_BITS:
            raise too_large(f"{MAX_BITS} bits")
