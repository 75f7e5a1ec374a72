"""The expression graph, and the tape that records one.

A graph is a straight-line program over numbered registers. An array is only a table of register numbers,
so slicing, transposing and broadcasting cost nothing at run time, and each step works on many registers at
once. Nothing is cancelled or dropped: `x + 0/x` keeps its reciprocal, and is undefined at 0.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from operator import mul
from typing import Any

import numpy as np
from flint import fmpq
from numpy.typing import NDArray

from certify.support.errors import InputError

Registers = NDArray[np.intp]

ZERO, ONE, MINUS_ONE = 0, 1, 2  # these registers hold these numbers in every graph
FIRST_INPUT = 3
MAX_REGISTERS = 50_000_000
MAX_EXPONENT = 1_000_000
MANY_CONSTANTS = 200  # from here on, two arrays of integers convert far faster than separate rationals
_MAX_NOTED_BITS = 256

ELEMENTARY = ("sqrt", "exp", "log", "sin", "cos", "tan", "atan", "sinh", "cosh", "tanh", "erf", "abs", "sign")


@dataclass(frozen=True, slots=True)
class Step:
    """out = op(*operands), where `op` and `data` are one of:

    rational     no operands; data lists exact numbers
    double       no operands; data is a float array, meaning its binary values
    dot          the products a[t] * b[t], summed in runs; data holds each run's start (None: runs of one)
    matmul       the product of two matrices, row by row
    power        a ** data, for an integer data >= 2
    pow          a ** b, for a > 0, or for a = 0 and b > 0
    reciprocal, or a name in ELEMENTARY: that function of each entry
    """

    op: str
    out: Registers  # ascending
    operands: tuple[Registers, ...] = ()
    data: Any = None


@dataclass(frozen=True)
class Graph:
    inputs: int
    size: int
    steps: tuple[Step, ...]
    outputs: Registers
    binary: bool = False  # whether some constant came from a float array


def check_size(entries: int) -> None:
    if entries > MAX_REGISTERS:
        raise InputError(f"the function is past the limit of {MAX_REGISTERS} scalar operations")


class Tape:
    """Records steps. Scalar operations wait, and those that are alike and independent become one step."""

    def __init__(self, inputs: int) -> None:
        self.inputs = inputs
        self.size = FIRST_INPUT + inputs
        self.binary = False
        self._steps: list[Step] = []
        self._known: dict[object, int] = {0: ZERO, 1: ONE, -1: MINUS_ONE}
        self.rationals: dict[int, fmpq] = {ZERO: fmpq(0), ONE: fmpq(1), MINUS_ONE: fmpq(-1)}  # scalars of known value
        self._depth: dict[int, int] = {}
        self._waiting: dict[tuple[int, str, int | None], list[tuple[int, Any]]] = defaultdict(list)

    @staticmethod
    def continuing(graph: Graph) -> Tape:
        tape = Tape(graph.inputs)
        tape.size, tape.binary, tape._steps = graph.size, graph.binary, list(graph.steps)
        return tape

    def constant(self, value: int | fmpq) -> int:
        key = value if isinstance(value, int) else int(value.p) if value.q == 1 else (int(value.p), int(value.q))
        register = self._known.get(key)
        if register is None:
            self.rationals[self.size] = fmpq(value)
            register = self._wait(key, (0, "rational", None), fmpq(value))
        return register

    def scalar(self, op: str, operands: tuple[int, ...], exponent: int | None = None) -> int:
        """One scalar operation. The operands of a dot are a0, b0, a1, b1, ..."""
        key = (op, operands, exponent)
        register = self._known.get(key)
        if register is None:
            depth = 1 + max([self._depth.get(operand, 0) for operand in operands])
            register = self._wait(key, (depth, op, exponent), operands)
            self._depth[register] = depth
            if operands[0] in self.rationals and all(operand in self.rationals for operand in operands):
                self._note_value(register, op, [self.rationals[operand] for operand in operands], exponent)
        return register

    def _note_value(self, register: int, op: str, values: list[fmpq], exponent: int | None) -> None:
        """So that x ** (p + 1) is an integer power when the parameter p is an integer."""
        if max(value.height_bits() for value in values) * (exponent or 1) > _MAX_NOTED_BITS:
            return
        if op == "dot":
            self.rationals[register] = sum(map(mul, values[::2], values[1::2], strict=True), fmpq())
        elif op == "power" or (op == "reciprocal" and values[0] != 0):
            self.rationals[register] = values[0] ** (exponent or -1)

    def _wait(self, key: object, group: tuple[int, str, int | None], payload: Any) -> int:
        register = self._known[key] = self.size
        self.size += 1
        self._waiting[group].append((register, payload))
        return register

    def array(self, op: str, count: int, operands: Sequence[Registers] = (), data: Any = None) -> Registers:
        """One step with `count` results."""
        self._flush()
        check_size(self.size + count)
        out = np.arange(self.size, self.size + count)
        self.size += count
        if count:
            # Copies, since the caller may go on to assign into its arrays.
            self._steps.append(Step(op, out.copy(), tuple(map(np.array, operands)), data))
        return out

    def _flush(self) -> None:
        if not self._waiting:
            return
        for (_, op, exponent), members in sorted(self._waiting.items(), key=lambda item: item[0][0]):
            registers, payloads = zip(*members, strict=True)
            out = np.array(registers)
            if op == "rational":
                self._record_rationals(out, payloads)
            elif op == "dot":
                flat = np.fromiter(chain.from_iterable(payloads), np.intp)
                lengths = np.fromiter(map(len, payloads), np.intp) // 2
                self._steps.append(Step(op, out, (flat[::2].copy(), flat[1::2].copy()), lengths.cumsum() - lengths))
            else:
                self._steps.append(Step(op, out, tuple(np.array(payloads).T.copy()), exponent))
        self._waiting.clear()
        self._depth.clear()

    def _record_rationals(self, out: Registers, values: Sequence[fmpq]) -> None:
        if len(values) < MANY_CONSTANTS or max(value.height_bits() for value in values) > 53:
            self._steps.append(Step("rational", out, (), list(values)))
            return
        tops, bottoms, reciprocals = np.arange(self.size, self.size + 3 * len(out)).reshape(3, -1)
        self.size += 3 * len(out)
        self._steps += [
            Step("double", tops, (), np.array([int(value.p) for value in values], float)),
            Step("double", bottoms, (), np.array([int(value.q) for value in values], float)),
            Step("reciprocal", reciprocals, (bottoms,)),
            Step("dot", out, (tops, reciprocals)),
        ]

    def finish(self, outputs: Registers) -> Graph:
        self._flush()
        return Graph(self.inputs, self.size, tuple(self._steps), np.array(outputs), self.binary)
