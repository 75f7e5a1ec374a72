"""What an arithmetic provides, and the one loop that runs a graph on any of them."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np
from flint import fmpq

from certify.graph.tape import FIRST_INPUT, Graph, Registers

Values = Any  # an array whose last axis counts registers


class Regularity(IntEnum):
    """What is proved about a function on a whole box. A function is as regular as its worst step."""

    UNDEFINED = 0  # at every point
    UNKNOWN = 1
    DEFINED = 2
    SMOOTH = 3  # infinitely differentiable on a neighbourhood


class Evaluation(NamedTuple):
    values: Values
    regularity: Any  # a Regularity; for a batch of boxes, an array with one for each

    @property
    def defined(self) -> Any:
        return self.regularity >= Regularity.DEFINED

    @property
    def smooth(self) -> Any:
        return self.regularity == Regularity.SMOOTH


def worst(*, smooth: Values, defined: Values = False, undefined: Values = False) -> Any:
    """The least regularity along the last axis, from what is certain about each entry."""
    each = np.where(smooth, Regularity.SMOOTH, Regularity.UNKNOWN + np.subtract(defined, undefined, dtype=int))
    return each.min(axis=-1, initial=Regularity.SMOOTH)


def regularity_by_domain(op: str, lo: Values, hi: Values) -> Any:
    """The regularity of the one-argument `op`, other than tan, on the intervals [lo, hi]."""
    if op == "reciprocal":
        return worst(smooth=(lo > 0) | (hi < 0), undefined=(lo == 0) & (hi == 0))
    if op in ("abs", "sign"):
        return worst(smooth=(lo > 0) | (hi < 0), defined=True)
    if op == "sqrt":
        return worst(smooth=lo > 0, defined=lo >= 0, undefined=hi < 0)
    return worst(smooth=lo > 0, undefined=hi <= 0) if op == "log" else Regularity.SMOOTH


def regularity_of_pow(base: tuple[Values, Values], exponent: tuple[Values, Values]) -> Any:
    nowhere = (base[1] < 0) | ((base[1] <= 0) & (exponent[1] <= 0))
    return worst(smooth=base[0] > 0, defined=(base[0] >= 0) & (exponent[0] > 0), undefined=nowhere)


class Arithmetic(ABC):
    """The operations of `certify.graph.tape.Step`. On floats and intervals, further leading axes are a batch."""

    @abstractmethod
    def rationals(self, values: Sequence[fmpq]) -> Values: ...

    @abstractmethod
    def doubles(self, values: Any) -> Values: ...

    @abstractmethod
    def dot(self, a: Values, b: Values, starts: Registers | None = None) -> Values: ...

    @abstractmethod
    def matmul(self, a: Values, b: Values) -> Values: ...

    @abstractmethod
    def power(self, x: Values, exponent: int) -> Values: ...

    @abstractmethod
    def function(self, op: str, *operands: Values) -> Evaluation:
        """Any other operation. Its values mean something only where it is defined."""

    def empty(self, like: Values, size: int) -> Values:
        return np.empty((*like.shape[:-1], size), like.dtype)

    def for_batch(self, constants: Values, like: Values) -> Values:
        """A vector of constants, shaped to broadcast against `like`."""
        return constants.reshape(*constants.shape[:-1], *[1] * (like.ndim - constants.ndim), constants.shape[-1])

    def take(self, memory: Values, registers: Registers) -> Values:
        return memory.take(registers, axis=-1)

    def run(self, graph: Graph, inputs: Values) -> Evaluation:
        memory = self.empty(inputs, graph.size)
        memory[..., :FIRST_INPUT] = self.for_batch(self.doubles(np.array([0.0, 1.0, -1.0])), memory)
        memory[..., FIRST_INPUT : FIRST_INPUT + graph.inputs] = inputs
        regularity: Any = Regularity.SMOOTH
        for step in graph.steps:
            operands = [self.take(memory, operand) for operand in step.operands]
            match step.op:
                case "rational":
                    values = self.for_batch(self.rationals(step.data), memory)
                case "double":
                    values = self.for_batch(self.doubles(step.data), memory)
                case "dot":
                    values = self.dot(operands[0], operands[1], step.data)
                case "matmul":
                    values = self.matmul(*operands).reshape(*memory.shape[:-1], -1)
                case "power":
                    values = self.power(operands[0], step.data)
                case _:
                    values, own = self.function(step.op, *operands)
                    regularity = np.minimum(regularity, own)
            first, last = int(step.out[0]), int(step.out[-1])
            memory[..., slice(first, last + 1) if last - first < len(step.out) else step.out] = values
        return Evaluation(self.take(memory, graph.outputs), regularity)
