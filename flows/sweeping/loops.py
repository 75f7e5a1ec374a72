"""Compiling array code, such as the field, by running it on matrices that write loops in place of computing.

Elementwise operations wait, and are fused into the loop of the product or reduction that needs them.
"""

import sys
from collections.abc import Callable, Sequence
from functools import partialmethod, reduce
from itertools import product
from typing import Any

import numpy as np

from certify.arithmetic.floats import Floats
from certify.graph.flat import OPS, flatten
from certify.graph.tape import Graph
from flows.sweeping.machine import Block, Machine, integer, splat

Shape = tuple[int, int]
# Code for the entry at a row and a column. The dictionary holds the entries that this loop body already has.
Rule = Callable[[Any, Any, dict[Any, Any]], Any]

_ZERO = integer(0)
_TILE_WIDTH, _TILE_SIZE = 4, 8  # entries that a reduction keeps in registers at once
_CHEAP_DEPTH = 3  # so few operations cost less to repeat than to store
_MAX_FUSED_DEPTH = 40  # keeps a long formula within Python's recursion limit


class Matrix:
    """One matrix for each run."""

    __array_ufunc__ = None

    def __init__(self, machine: Machine, shape: Shape, rule: Rule, depth: int = 0) -> None:
        self.machine, self.shape, self.rule = machine, shape, rule
        self.depth = depth  # of the operations that wait
        self.block: Block | None = None

    def __array_namespace__(self) -> Any:
        return sys.modules[__name__]

    @staticmethod
    def reserve(machine: Machine, shape: Shape, constants: Any = None) -> Matrix:
        matrix = Matrix(machine, shape, lambda i, j, _: machine.code.load(matrix.place(i, j)))
        matrix.block = machine.reserve(*shape, constants)
        return matrix

    def place(self, i: Any, j: Any) -> Any:
        assert self.block is not None
        return self.machine.place(self.block, i, j)

    def entry(self, i: Any, j: Any, known: dict[Any, Any]) -> Any:
        i, j = (index if length > 1 else _ZERO for index, length in zip((i, j), self.shape, strict=True))
        key = self, id(i), id(j)
        if key not in known:
            known[key] = self.rule(i, j, known)
        return known[key]

    def copy(self, target: Matrix | None = None) -> Matrix:
        machine, target = self.machine, target or Matrix.reserve(self.machine, self.shape)
        with machine.loop(integer(self.shape[0])) as i, machine.loop(integer(self.shape[1])) as j:
            machine.code.store(self.entry(i, j, {}), target.place(i, j))
        return target

    def computed(self) -> Matrix:
        """Do the waiting operations now, so that no later use repeats them."""
        if self.depth:
            self.rule, self.depth = self.copy().rule, 0
        return self

    def _lift(self, value: Any) -> Matrix:
        if isinstance(value, Matrix):
            return value
        values = np.atleast_2d(np.asarray(value, float))
        if (values == values[0, 0]).all():
            return Matrix(self.machine, (len(values), values.shape[1]), lambda *_: splat(values[0, 0]))
        return Matrix.reserve(self.machine, (len(values), values.shape[1]), values)

    def apply(self, op: str, *others: Any, swapped: bool = False) -> Matrix:
        operands = [self, *map(self._lift, others)][:: -1 if swapped else 1]
        rows, columns = np.broadcast_shapes(*(operand.shape for operand in operands))
        for operand in operands:
            if operand.shape != (rows, columns) or operand.depth > _MAX_FUSED_DEPTH:
                operand.computed()

        def rule(*where: Any) -> Any:
            return self.machine.apply(op, *(operand.entry(*where) for operand in operands))

        return Matrix(self.machine, (rows, columns), rule, 1 + max(operand.depth for operand in operands))

    __add__ = __radd__ = partialmethod(apply, "fadd")
    __sub__ = partialmethod(apply, "fsub")
    __rsub__ = partialmethod(apply, "fsub", swapped=True)
    __rtruediv__ = partialmethod(apply, "fdiv", swapped=True)
    __gt__ = partialmethod(apply, "above")
    __abs__ = partialmethod(apply, "abs")
    exp = partialmethod(apply, "exp")
    sqrt = partialmethod(apply, "sqrt")

    def __mul__(self, other: Any) -> Matrix:
        ones = not isinstance(other, Matrix) and np.all(other == 1) and np.shape(other) in ((), self.shape[1:])
        return self if ones else self.apply("fmul", other)

    __rmul__ = __mul__

    def __truediv__(self, other: Any) -> Matrix:
        return self * (1 / other)

    def __pow__(self, exponent: int) -> Matrix:
        if exponent == 1:
            return self
        half = self ** (exponent // 2)
        return half * half * self if exponent % 2 else half * half

    def swapaxes(self, *_: int) -> Matrix:
        self.computed()
        return Matrix(self.machine, self.shape[::-1], lambda i, j, known: self.entry(j, i, known))

    def __getitem__(self, index: Any) -> Matrix:
        if index != (..., slice(1)):
            raise NotImplementedError("only the first column can be taken")
        return Matrix(self.machine, (self.shape[0], 1), self.entry, self.depth)

    def __matmul__(self, other: Any) -> Matrix:
        left, right = self.computed(), self._lift(other).computed()

        def term(i: Any, j: Any, k: Any, known: dict[Any, Any]) -> Any:
            return self.machine.apply("fmul", left.entry(i, k, known), right.entry(k, j, known))

        return self._reduction("fadd", (left.shape[0], right.shape[1]), left.shape[1], term)

    def along(self, op: str, axis: int, keepdims: bool) -> Matrix:
        assert keepdims
        rows, columns = self.shape
        if self.depth > _CHEAP_DEPTH:
            self.computed()
        if axis == -1:
            return self._reduction(op, (rows, 1), columns, lambda i, _, k, known: self.entry(i, k, known))
        return self._reduction(op, (1, columns), rows, lambda _, j, k, known: self.entry(k, j, known))

    sum = partialmethod(along, "fadd")

    def _reduction(self, op: str, shape: Shape, length: int, term: Callable[..., Any]) -> Matrix:
        machine, code, target = self.machine, self.machine.code, Matrix.reserve(self.machine, shape)
        width = min(shape[1], _TILE_WIDTH)
        height = min(shape[0], _TILE_SIZE // width, _TILE_WIDTH)

        def tile(first: Any, size: int, end: int) -> list[Any]:
            """The last tile overlaps the one before it."""
            first = machine.at_most(first, integer(end - size)) if end % size else first
            return [code.add(first, integer(offset)) for offset in range(size)]

        def accumulate(k: Any) -> None:
            known: dict[Any, Any] = {}
            totals[:] = [machine.apply(op, t, term(*at, k, known)) for t, at in zip(totals, places, strict=True)]

        with machine.loop(integer(shape[0]), height) as row, machine.loop(integer(shape[1]), width) as column:
            places = list(product(tile(row, height, shape[0]), tile(column, width, shape[1])))
            totals = [splat(-0.0 if op == "fadd" else -np.inf)] * len(places)
            if length <= _TILE_WIDTH:
                for k in range(length):
                    accumulate(integer(k))
            else:
                with machine.loop(integer(length), carried=totals) as k:
                    accumulate(k)
            for total, at in zip(totals, places, strict=True):
                code.store(total, target.place(*at))
        return target


def amax(matrix: Matrix, axis: int, keepdims: bool) -> Matrix:
    return matrix.along("max", axis, keepdims)


def entry_by_entry(graph: Graph, *arguments: Matrix) -> Matrix:
    """A scalar function of scalars, on each entry."""
    flat, lift = flatten(graph), arguments[0]._lift
    values = dict(enumerate(map(lift, (0, 1, -1, *arguments))))
    for step in flat.constants:
        numbers = Floats().rationals(step.data) if step.op == "rational" else step.data
        values |= zip(step.out.tolist(), map(lift, numbers), strict=True)
    for code, out, first, end in zip(flat.op, flat.out, flat.bounds, flat.bounds[1:], strict=False):
        op, x, right = OPS[code], values[flat.left[first]], int(flat.right[first])
        if op == "dot":
            products = (values[flat.left[t]] * values[flat.right[t]] for t in range(first, end))
            values[out] = reduce(lambda total, term: total + term, products)
        elif op in ("power", "reciprocal"):
            values[out] = x**right if op == "power" else 1 / x
        else:
            values[out] = x.apply(op, values[right]) if op == "pow" else x.apply(op)
    return values[graph.outputs.item()]


def shared(function: Callable[..., Any]) -> Callable[..., Any]:
    """`function`, with its loops written once however often it is called. On other arrays it just runs."""
    routines: dict[Machine, tuple[Any, list[Matrix], Matrix]] = {}

    def call(*arguments: Any) -> Any:
        if not isinstance(arguments[0], Matrix):
            return function(*arguments)
        machine = arguments[0].machine
        if machine not in routines:
            inputs = [Matrix.reserve(machine, argument.shape) for argument in arguments]
            with machine.routine() as routine:
                routines[machine] = routine, inputs, function(*inputs).computed()
        routine, inputs, output = routines[machine]
        for argument, target in zip(arguments, inputs, strict=True):
            argument.copy(target)
        machine.call(routine)
        return output.copy()

    return call


class Compiled:
    """A function from matrices to a list of them, as one on NumPy arrays whose first axis counts the runs."""

    def __init__(self, function: Callable[..., Sequence[Any]]) -> None:
        self._function = function
        self._programs: dict[tuple[Shape, ...], tuple[Any, list[Shape]]] = {}

    def __call__(self, *arrays: Any, picks: Any = None) -> list[Any]:
        """With `picks`, as if each array after the first were indexed by them, but without those copies."""
        shapes = tuple(array.shape[1:] for array in arrays)
        if shapes not in self._programs:
            self._programs[shapes] = self._compile(shapes)
        program, result_shapes = self._programs[shapes]
        valid = np.arange(min(map(len, arrays[1:] or arrays)), dtype=np.int64)
        picks = valid if picks is None else valid[picks]
        if len(picks) != len(arrays[0]):
            raise ValueError("the arrays hold different numbers of runs")
        # One allocation is reused from call to call; many would go back to the system, and cost page faults.
        ends = np.cumsum([len(picks) * rows * columns for rows, columns in result_shapes])
        pieces = np.split(np.empty(ends[-1]), ends[:-1])
        results = [piece.reshape(-1, *shape) for piece, shape in zip(pieces, result_shapes, strict=True)]
        program.run([*(np.ascontiguousarray(array, float) for array in arrays), *results], picks)
        return results

    def _compile(self, shapes: Sequence[Shape]) -> tuple[Any, list[Shape]]:
        machine = Machine()
        inputs = [Matrix.reserve(machine, shape) for shape in shapes]
        with machine.routine() as body:
            outputs = [result.copy() if result.block is None else result for result in self._function(*inputs)]
        blocks: Any = ([each.block for each in side] for side in (inputs, outputs))
        return machine.finish(body, *blocks), [output.shape for output in outputs]
