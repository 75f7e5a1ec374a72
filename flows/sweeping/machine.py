"""Machine code, built with LLVM, in which each value is a vector that holds one number for each of several runs.

No instruction mixes the lanes of a vector, so a run's result does not depend on which runs share it.
"""

import ctypes
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import llvmlite.binding as llvm
import numpy as np
from llvmlite import ir

LANES = 4

_INTEGER, _DOUBLE = ir.IntType(64), ir.DoubleType()
_VECTOR, _BITS = ir.VectorType(_DOUBLE, LANES), ir.VectorType(_INTEGER, LANES)
_WORKSPACE = _VECTOR.as_pointer()
_ROUNDER = 1.5 * 2**52  # adding it rounds to an integer, which is left in the low bits
_EXP_DEGREE = 11  # the series' remainder is below 1e-14 on [-log(2)/2, log(2)/2]


def integer(value: int) -> Any:
    return _INTEGER(value)


def splat(value: float) -> Any:
    return _VECTOR([float(value)] * LANES)


class Block(NamedTuple):
    """Where a matrix of vectors lies in the workspace."""

    start: int
    rows: int
    columns: int
    stride: int


class Machine:
    """A program over one workspace of vectors."""

    def __init__(self) -> None:
        self._module, self._size = ir.Module(), 0
        self._constants: list[tuple[int, Any]] = []
        self.code: Any = None

    def reserve(self, rows: int, columns: int, constants: Any = None) -> Block:
        # Rows a power of two apart would compete for the same few places in the cache.
        block = Block(self._size, rows, columns, columns + (columns % 8 == 0))
        self._size += rows * block.stride
        if constants is not None:
            self._constants.append((block.start, np.pad(constants, [(0, 0), (0, block.stride - columns)])))
        return block

    def place(self, block: Block, i: Any, j: Any) -> Any:
        code = self.code
        row = code.gep(code.function.args[0], [code.add(code.mul(i, integer(block.stride)), integer(block.start))])
        return code.gep(row, [j])

    @contextmanager
    def routine(self, *arguments: Any) -> Iterator[Any]:
        signature = ir.FunctionType(ir.VoidType(), [_WORKSPACE, *arguments])
        function = ir.Function(self._module, signature, self._module.get_unique_name("routine"))
        function.attributes.add("noinline")
        outer, self.code = self.code, ir.IRBuilder(function.append_basic_block())
        yield function
        self.code.ret_void()
        self.code = outer

    def call(self, routine: Any) -> None:
        self.code.call(routine, self.code.function.args[:1])

    @contextmanager
    def loop(self, end: Any, step: int = 1, carried: list[Any] | None = None) -> Iterator[Any]:
        """The index from 0 to `end`, which is above 0. The body may replace the entries of `carried`."""
        code, carried = self.code, carried or []
        before, body = code.block, code.append_basic_block()
        code.branch(body)
        code.position_at_end(body)
        firsts = [integer(0), *carried]
        variables = [code.phi(first.type) for first in firsts]
        carried[:] = variables[1:]
        yield variables[0]
        following = code.add(variables[0], integer(step))
        for variable, first, last in zip(variables, firsts, [following, *carried], strict=True):
            variable.add_incoming(first, before)
            variable.add_incoming(last, code.block)
        after = code.append_basic_block()
        code.cbranch(code.icmp_signed("<", following, end), body, after)
        code.position_at_end(after)

    def at_most(self, index: Any, last: Any) -> Any:
        return self.code.select(self.code.icmp_signed("<", index, last), index, last)

    def apply(self, op: str, *operands: Any) -> Any:
        code, x = self.code, operands[0]
        if op in ("fadd", "fsub", "fmul", "fdiv"):
            return getattr(code, op)(*operands, flags=["contract"])
        if op == "max":
            return code.select(code.fcmp_ordered(">", *operands), *operands)
        if op == "above":
            return code.select(code.fcmp_ordered(">", *operands), splat(1), splat(0))
        if op == "sign":
            return code.fsub(self.apply("above", x, splat(0)), self.apply("above", splat(0), x))
        if op == "exp":
            return self._exp(x)
        if op in ("sqrt", "abs"):
            return self._library(f"llvm.{op.replace('abs', 'fabs')}.v{LANES}f64", [x])
        for lane in map(integer, range(LANES)):
            value = self._library(op, [code.extract_element(operand, lane) for operand in operands])
            x = code.insert_element(x, value, lane)
        return x

    def _library(self, name: str, operands: Sequence[Any]) -> Any:
        signature = ir.FunctionType(operands[0].type, [operand.type for operand in operands])
        return self.code.call(self._module.globals.get(name) or ir.Function(self._module, signature, name), operands)

    def _exp(self, x: Any) -> Any:
        """2^k exp(r). The C library's exp takes one number at a time, and would be most of a softmax sweep's cost."""
        code = self.code

        def multiply_add(a: Any, b: Any, c: Any) -> Any:
            return self.apply("fadd", self.apply("fmul", a, b), c)

        # At these ends the bits of 2^k are those of 0 and of infinity. NaN passes through.
        x = self.apply("max", splat(-709), x)
        x = code.select(code.fcmp_ordered("<", splat(710), x), splat(710), x)
        rounded = multiply_add(x, splat(1 / math.log(2)), splat(_ROUNDER + 1023))
        rest = multiply_add(code.fsub(rounded, splat(_ROUNDER + 1023)), splat(-math.log(2)), x)
        square = code.fmul(rest, rest)
        pairs = [
            multiply_add(rest, splat(1 / math.factorial(k + 1)), splat(1 / math.factorial(k)))
            for k in range(0, _EXP_DEGREE, 2)
        ]
        series = pairs.pop()
        while pairs:
            series = multiply_add(series, square, pairs.pop())
        return code.fmul(series, code.bitcast(code.shl(code.bitcast(rounded, _BITS), _BITS([52] * LANES)), _VECTOR))

    def finish(self, body: Any, inputs: Sequence[Block], outputs: Sequence[Block]) -> Program:
        pointer = _DOUBLE.as_pointer()
        with self.routine(pointer.as_pointer(), _INTEGER.as_pointer(), _INTEGER) as entry:
            code, (_, table, picks, count) = self.code, entry.args
            with self.loop(count, LANES) as first:
                # Spare lanes repeat the last run.
                runs = [self.at_most(code.add(first, integer(k)), code.sub(count, integer(1))) for k in range(LANES)]
                picked = [code.load(code.gep(picks, [run])) for run in runs]
                for number, block in enumerate([*inputs, *outputs]):
                    if number == len(inputs):
                        self.call(body)
                    array, inward = code.load(code.gep(table, [integer(number)])), number < len(inputs)
                    size, indices = integer(block.rows * block.columns), picked if inward and number else runs
                    self._transfer([code.gep(array, [code.mul(index, size)]) for index in indices], block, inward)
        memory = np.zeros((self._size + 1) * LANES)
        aligned = memory[-memory.ctypes.data // 8 % LANES :][: self._size * LANES].reshape(-1, LANES)
        for start, values in self._constants:
            aligned[start : start + values.size] = values.reshape(-1, 1)
        return Program(str(self._module), entry.name, aligned)

    def _transfer(self, matrices: Sequence[Any], block: Block, inward: bool) -> None:
        code = self.code
        with self.loop(integer(block.rows)) as i, self.loop(integer(block.columns)) as j:
            place, offset = self.place(block, i, j), code.add(code.mul(i, integer(block.columns)), j)
            vector = splat(0) if inward else code.load(place)
            for lane, matrix in enumerate(matrices):
                if inward:
                    vector = code.insert_element(vector, code.load(code.gep(matrix, [offset])), integer(lane))
                else:
                    code.store(code.extract_element(vector, integer(lane)), code.gep(matrix, [offset]))
            if inward:
                code.store(vector, place)


class Program:
    def __init__(self, source: str, entry: str, workspace: Any) -> None:
        llvm.initialize_native_target()
        llvm.initialize_native_asmprinter()
        target = llvm.Target.from_triple(llvm.get_process_triple()).create_target_machine(
            llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten(), jit=True
        )
        self._engine, self._workspace = llvm.create_mcjit_compiler(llvm.parse_assembly(source), target), workspace
        self._engine.finalize_object()
        signature = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_int64)
        self._entry = signature(self._engine.get_function_address(entry))

    def run(self, arrays: Sequence[Any], picks: Any) -> None:
        """On contiguous arrays of doubles: the inputs, and then the outputs.

        Run r uses entry picks[r] of each input after the first, and entry r of the other arrays.
        """
        table = (ctypes.c_void_p * len(arrays))(*(array.ctypes.data for array in arrays))
        if len(picks):
            self._entry(self._workspace.ctypes.data, table, picks.ctypes.data, len(picks))
