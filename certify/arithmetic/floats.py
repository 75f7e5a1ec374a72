"""Plain floats, in NumPy or in another array namespace such as torch. For searching: they prove nothing."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from flint import fmpq

from certify.arithmetic.base import Arithmetic, Evaluation, Regularity, Values
from certify.graph.tape import Graph, Registers
from certify.numbers import nearest_float
from certify.support.timing import imported


def float_function(namespace: Any, op: str) -> Callable[..., Any]:
    if op == "erf" and namespace is np:
        return imported("scipy.special").erf
    return getattr(namespace, op)


class Floats(Arithmetic):
    """Leading axes of the inputs are a batch."""

    def __init__(self, namespace: Any = np, device: Any = None) -> None:
        self.namespace, self.device = namespace, device

    def rationals(self, values: Sequence[fmpq]) -> Values:
        return self.doubles([nearest_float(value) for value in values])

    def doubles(self, values: Any) -> Values:
        return self.namespace.asarray(values, dtype=self.namespace.float64, device=self.device)

    def empty(self, like: Values, size: int) -> Values:
        return self.namespace.empty((*like.shape[:-1], size), dtype=like.dtype, device=self.device)

    def take(self, memory: Values, registers: Registers) -> Values:
        return super().take(memory, registers) if self.namespace is np else memory[..., registers]

    def dot(self, a: Values, b: Values, starts: Registers | None = None) -> Values:
        products = a * b
        if starts is None:
            return products
        if self.namespace is np:
            return np.add.reduceat(products, starts, axis=-1)
        runs = np.repeat(np.arange(len(starts)), np.diff(starts, append=products.shape[-1]))
        totals = self.namespace.zeros_like(products[..., : len(starts)])
        return totals.index_add(-1, self.namespace.asarray(runs, device=self.device), products)

    def matmul(self, a: Values, b: Values) -> Values:
        return a @ b

    def power(self, x: Values, exponent: int) -> Values:
        return x**exponent

    def function(self, op: str, *operands: Values) -> Evaluation:
        return Evaluation(float_function(self.namespace, op)(*operands), Regularity.UNKNOWN)

    def run(self, graph: Graph, inputs: Values) -> Evaluation:
        with np.errstate(all="ignore"):
            return super().run(graph, inputs)
