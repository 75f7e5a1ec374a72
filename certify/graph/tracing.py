"""Values that stand in for numbers while a Python function runs, and record what it does."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from fractions import Fraction
from typing import Any, NoReturn

import numpy as np
from flint import fmpq

from certify.graph.tape import (
    FIRST_INPUT,
    MANY_CONSTANTS,
    MAX_EXPONENT,
    MINUS_ONE,
    ONE,
    ZERO,
    Graph,
    Registers,
    Tape,
    check_size,
)
from certify.numbers import exact
from certify.support.errors import InputError
lazy from certify.graph.from_numpy import call_function, call_ufunc, method

active_tape: ContextVar[Tape | None] = ContextVar("active_tape", default=None)
_MAX_OPEN_SUM = 1024  # operands; a longer sum gets a register, so that s = s + s cannot grow without bound


@contextmanager
def recording(tape: Tape) -> Iterator[None]:
    token = active_tape.set(tape)
    try:
        yield
    finally:
        active_tape.reset(token)


def trace(function: Callable[[Array], Any], inputs: int) -> Graph:
    """The graph of `function`, which takes a vector and returns a number, an array or a sequence of them."""
    tape = Tape(inputs)
    with recording(tape):
        outputs = registers(function(Array(tape, np.arange(FIRST_INPUT, FIRST_INPUT + inputs))))
    return tape.finish(np.atleast_1d(outputs))


def _tape() -> Tape:
    tape = active_tape.get()
    if tape is None:
        raise InputError("a traced value, or certify.pi, can be used only inside a function given to certify")
    return tape


class Traced:
    """What scalars and arrays share."""

    __slots__ = ()

    def __add__(self, other: Any) -> Any:
        return add(self, other)

    def __radd__(self, other: Any) -> Any:
        return add(other, self)

    def __sub__(self, other: Any) -> Any:
        return add(self, other, MINUS_ONE)

    def __rsub__(self, other: Any) -> Any:
        return add(other, self, MINUS_ONE)

    def __mul__(self, other: Any) -> Any:
        return multiply(self, other)

    def __rmul__(self, other: Any) -> Any:
        return multiply(other, self)

    def __truediv__(self, other: Any) -> Any:
        return divide(self, other)

    def __rtruediv__(self, other: Any) -> Any:
        return divide(other, self)

    def __pow__(self, other: Any) -> Any:
        return power(self, other)

    def __rpow__(self, other: Any) -> Any:
        return power(other, self)

    def __matmul__(self, other: Any) -> Any:
        return matmul(self, other)

    def __rmatmul__(self, other: Any) -> Any:
        return matmul(other, self)

    def __neg__(self) -> Any:
        return multiply(self, -1)

    def __pos__(self) -> Any:
        return multiply(self, 1)

    def __abs__(self) -> Any:
        return apply("abs", self)

    def _refuse_to_branch(self, *_: object) -> NoReturn:
        raise InputError("a traced value cannot be compared or branched on; use certify.abs or certify.sign")

    __bool__ = __lt__ = __le__ = __gt__ = __ge__ = __eq__ = __ne__ = _refuse_to_branch

    def __float__(self) -> NoReturn:
        raise InputError(
            "a traced value cannot become a float; use certify.sin or numpy.sin for math.sin, "
            "and a list or numpy.zeros_like(x) for numpy.zeros(n)"
        )

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *arguments: Any, **options: Any) -> Any:
        return call_ufunc(ufunc, method, arguments, options)

    def __array_function__(self, function: Any, types: Any, arguments: Any, options: Any) -> Any:
        return call_function(function, arguments, options)

    def __getattr__(self, name: str) -> Any:
        """NumPy's methods, such as `x.sum()`, and the `x.sin()` that it calls on an array of objects."""
        return method(self, name)


class Scalar(Traced):
    """The sum of the products terms[0] * terms[1] + terms[2] * terms[3] + ... of registers."""

    __slots__ = ("tape", "terms")
    shape = ()

    def __init__(self, tape: Tape, terms: tuple[int, ...]) -> None:
        self.tape, self.terms = tape, terms

    def register(self) -> int:
        if len(self.terms) != 2 or self.terms[1] != ONE:
            self.terms = (self.tape.scalar("dot", self.terms), ONE)
        return self.terms[0]


class Array(Traced):
    __slots__ = ("table", "tape")

    def __init__(self, tape: Tape, table: Registers) -> None:
        self.tape, self.table = tape, table

    @property
    def shape(self) -> tuple[int, ...]:
        return self.table.shape

    def __len__(self) -> int:
        return len(self.table)

    def __iter__(self) -> Iterator[Any]:
        return (self[i] for i in range(len(self)))

    def __getitem__(self, index: Any) -> Any:
        picked = self.table[index]
        return Array(self.tape, picked) if picked.ndim else Scalar(self.tape, (int(picked), ONE))

    def __setitem__(self, index: Any, value: Any) -> None:
        self.table[index] = registers(value)

    def assigned(self, value: Any) -> Array:
        """Write through to every view of this array, as NumPy's `x += y` does."""
        self[...] = value
        return self

    def __iadd__(self, other: Any) -> Array:
        return self.assigned(self + other)

    def __isub__(self, other: Any) -> Array:
        return self.assigned(self - other)

    def __imul__(self, other: Any) -> Array:
        return self.assigned(self * other)

    def __itruediv__(self, other: Any) -> Array:
        return self.assigned(self / other)

    def __ipow__(self, other: Any) -> Array:
        return self.assigned(self**other)

    def __imatmul__(self, other: Any) -> Array:
        return self.assigned(self @ other)


class _Pi(Traced):
    __slots__ = ()


pi: Any = _Pi()


def _scalar(value: Any, tape: Tape) -> Scalar | None:
    """`value` as a Scalar on this tape, or None if it is an array."""
    kind = type(value)
    if kind is Scalar:
        _check_tape(value, tape)
        return value
    if kind is int or kind is fmpq:
        return Scalar(tape, (tape.constant(value), ONE))
    if isinstance(value, Array | np.ndarray | list | tuple | range):
        return None
    if value is pi:
        return 4 * apply("atan", 1)
    tape.binary |= isinstance(value, np.floating) and not float(value).is_integer()
    return Scalar(tape, (tape.constant(exact(value)), ONE))


def _check_tape(value: Scalar | Array, tape: Tape) -> None:
    if value.tape is not tape:
        raise InputError("a traced value was kept from an earlier call of the function")


def registers(value: Any) -> Registers:
    """The table of registers that hold `value`: a traced value, a number, an array, or a nested sequence."""
    tape = _tape()
    scalar = _scalar(value, tape)
    if scalar is not None:
        return np.array(scalar.register())
    if isinstance(value, Array):
        _check_tape(value, tape)
        return value.table
    if isinstance(value, np.ndarray):
        return _array_registers(np.asarray(value), tape).reshape(value.shape)
    parts = [item.register() if (item := _scalar(part, tape)) is not None else registers(part) for part in value]
    try:
        return np.array(parts, dtype=np.intp)
    except ValueError as error:
        raise InputError("the parts of a list have different shapes; join them with numpy.hstack") from error


def _array_registers(array: Any, tape: Tape) -> Registers:
    flat = array.ravel()
    if flat.dtype.kind == "f" and flat.itemsize <= 8:
        if not np.isfinite(flat).all():
            raise InputError("an array holds NaN or an infinity")
        tape.binary |= bool((flat != np.rint(flat)).any())
        return tape.array("double", flat.size, data=flat.astype(np.float64))
    if flat.dtype.kind in "iub" and flat.size and int(flat.min()) >= -(2**53) and int(flat.max()) <= 2**53:
        return tape.array("double", flat.size, data=flat.astype(np.float64))
    if flat.size >= MANY_CONSTANTS and set(map(type, flat)) == {Fraction}:
        tops, bottoms = [q.numerator for q in flat], [q.denominator for q in flat]
        if max(max(tops), -min(tops), max(bottoms)) <= 2**53:
            return registers(divide(np.array(tops), np.array(bottoms)))
    return registers(list(flat))


def wrap(table: Any) -> Any:
    return Array(_tape(), table) if table.ndim else Scalar(_tape(), (int(table), ONE))


def constant(value: Any) -> Any:
    """A number or an array as a traced value, so that arithmetic on it is exact: constant(1) / 3."""
    return wrap(registers(value))


def _broadcast(*values: Any) -> tuple[Registers, ...]:
    tables = [registers(value) for value in values]
    try:
        check_size(np.broadcast(*tables).size)
    except ValueError as error:
        raise InputError(str(error)) from error
    return tuple(np.broadcast_arrays(*tables))


def _elementwise(op: str, values: tuple[Any, ...], exponent: int | None = None) -> Any:
    tape = _tape()
    scalars = [_scalar(value, tape) for value in values]
    operands = tuple(scalar.register() for scalar in scalars if scalar is not None)
    if len(operands) == len(values):
        return Scalar(tape, (tape.scalar(op, operands, exponent), ONE))
    tables = _broadcast(*values)
    out = tape.array(op, tables[0].size, [table.ravel() for table in tables], exponent)
    return wrap(out.reshape(tables[0].shape))


def apply(op: str, value: Any) -> Any:
    return _elementwise(op, (value,))


def add(left: Any, right: Any, factor: int = ONE) -> Any:
    """left + right, or left - right when `factor` is the register MINUS_ONE."""
    tape = _tape()
    a, b = _scalar(left, tape), _scalar(right, tape)
    if a is not None and b is not None:
        total = Scalar(tape, a.terms + (b.terms if factor == ONE else (b.register(), factor)))
        if len(total.terms) > _MAX_OPEN_SUM:
            total.register()
        return total
    return _weighted_sum(np.stack(_broadcast(left, right), axis=-1), np.array([ONE, factor]))


def sum_last_axis(table: Registers) -> Any:
    if table.shape[-1] == 0:
        return wrap(np.full(table.shape[:-1], ZERO))
    return _weighted_sum(table, np.array(ONE))


def _weighted_sum(table: Registers, weights: Registers) -> Any:
    starts = np.arange(0, table.size, table.shape[-1])
    operands = (table.ravel(), np.broadcast_to(weights, table.shape).ravel())
    return wrap(_tape().array("dot", len(starts), operands, starts).reshape(table.shape[:-1]))


def multiply(left: Any, right: Any) -> Any:
    tape = _tape()
    a, b = _scalar(left, tape), _scalar(right, tape)
    if a is not None and b is not None:
        return Scalar(tape, (a.register(), b.register()))
    if b is not None and b.terms == (ONE, ONE):
        return wrap(registers(left).copy())
    return _elementwise("dot", (left, right))


def divide(top: Any, bottom: Any) -> Any:
    if type(bottom) in (int, fmpq, Fraction) and bottom != 0:
        return multiply(top, 1 / exact(bottom))
    return multiply(top, apply("reciprocal", bottom))


def power(base: Any, exponent: Any) -> Any:
    """A constant integer exponent (2.0 too) takes any base, and x ** 0 is 1. Any other needs base >= 0."""
    if isinstance(exponent, np.ndarray | list | tuple | range):
        exponents = np.array(exponent, dtype=None if isinstance(exponent, np.ndarray) else object)
        bases = np.broadcast_to(registers(base), np.broadcast_shapes(registers(base).shape, exponents.shape))
        pairs = zip(bases.ravel(), np.broadcast_to(exponents, bases.shape).ravel(), strict=True)
        return wrap(registers([power(wrap(one), each) for one, each in pairs]).reshape(bases.shape))
    if isinstance(exponent, Scalar):
        _check_tape(exponent, _tape())
        exponent = exponent.tape.rationals.get(exponent.register(), exponent)
    if isinstance(exponent, Traced) or exact(exponent).q != 1:
        return _elementwise("pow", (base, exponent))
    integer = int(exact(exponent).p)
    if abs(integer) > MAX_EXPONENT:
        raise InputError(f"an exponent is past the limit of {MAX_EXPONENT}")
    if integer < 0:
        return apply("reciprocal", power(base, -integer))
    if integer == 0:
        return wrap(np.full(registers(base).shape, ONE))
    return wrap(registers(base).copy()) if integer == 1 else _elementwise("power", (base,), integer)


def matmul(left: Any, right: Any) -> Any:
    a, b = registers(left), registers(right)
    if not (a.ndim in (1, 2) and b.ndim in (1, 2) and a.shape[-1] == b.shape[0] > 0):
        raise InputError(f"@ takes vectors and matrices that fit, not shapes {a.shape} and {b.shape}")
    rows, columns = a.reshape(-1, len(b)), b.reshape(len(b), -1)
    out = _tape().array("matmul", len(rows) * columns.shape[1], (rows, columns))
    return wrap(out.reshape(a.shape[:-1] + b.shape[1:]))


def inline(graph: Graph, arguments: Any) -> Any:
    """Record `graph`, applied to `arguments`, on the active tape."""
    tape = _tape()
    tape.binary |= graph.binary
    renamed = np.arange(graph.size)
    renamed[FIRST_INPUT : FIRST_INPUT + graph.inputs] = registers(arguments).reshape(graph.inputs)
    for step in graph.steps:
        renamed[step.out] = tape.array(step.op, len(step.out), [renamed[o] for o in step.operands], step.data)
    return wrap(renamed[graph.outputs])
