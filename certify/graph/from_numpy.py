"""What NumPy's functions do to traced values. Whatever is not listed here is refused by name."""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from certify.graph import tracing
from certify.graph.tape import ELEMENTARY, MINUS_ONE, ONE, ZERO
from certify.graph.tracing import Array, Traced, registers, wrap
from certify.support.errors import InputError

_UFUNCS: dict[str, Callable[..., Any]] = {
    **{name: functools.partial(tracing.apply, name) for name in (*ELEMENTARY, "reciprocal")},
    "arctan": functools.partial(tracing.apply, "atan"),
    "absolute": functools.partial(tracing.apply, "abs"),
    "add": tracing.add,
    "subtract": lambda a, b: tracing.add(a, b, MINUS_ONE),
    "multiply": tracing.multiply,
    "divide": tracing.divide,
    "power": tracing.power,
    "matmul": tracing.matmul,
    "negative": lambda x: -x,
    "positive": lambda x: +x,
    "square": lambda x: x**2,
}
# These only move entries about, so they work on the table of registers. They fill with 0, which is ZERO.
_REARRANGING = {
    *("atleast_1d", "atleast_2d", "broadcast_to", "column_stack", "concatenate", "copy", "delete", "diag"),
    *("diagonal", "expand_dims", "flip", "hstack", "moveaxis", "ravel", "repeat", "reshape", "roll"),
    *("squeeze", "stack", "swapaxes", "take", "tile", "transpose", "tril", "triu", "vstack"),
}
_JOINING = {"column_stack", "concatenate", "hstack", "stack", "vstack"}


def _reduce(along_last: Callable[[Any], Any], x: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
    table = registers(x)
    axes = np.lib.array_utils.normalize_axis_tuple(range(table.ndim) if axis is None else axis, table.ndim)
    kept = [size for i, size in enumerate(table.shape) if i not in axes]
    moved = np.moveaxis(table, axes, range(-len(axes), 0))
    result = registers(along_last(moved.reshape(*kept, math.prod(table.shape[i] for i in axes))))
    return wrap(np.expand_dims(result, axes) if keepdims else result)


def _product(table: Any) -> Any:
    ones = wrap(np.full(table.shape[:-1], ONE))
    return functools.reduce(tracing.multiply, map(wrap, np.moveaxis(table, -1, 0)), ones)


def _difference(x: Any, n: int = 1, axis: int = -1) -> Any:
    for _ in range(n):
        x = wrap(np.delete(registers(x), 0, axis)) - wrap(np.delete(registers(x), -1, axis))
    return x


def _pad(x: Any, pad_width: Any, *, constant_values: Any = 0) -> Any:
    return wrap(np.pad(registers(x), pad_width, constant_values=registers(constant_values)))


_sum = functools.partial(_reduce, tracing.sum_last_axis)
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "sum": _sum,
    "mean": functools.partial(_reduce, lambda table: tracing.sum_last_axis(table) / table.shape[-1]),
    "prod": functools.partial(_reduce, _product),
    "norm": lambda x, *, axis=None, keepdims=False: tracing.apply("sqrt", _sum(x**2, axis, keepdims=keepdims)),
    "dot": lambda a, b: (tracing.matmul if registers(a).ndim and registers(b).ndim else tracing.multiply)(a, b),
    "outer": lambda a, b: wrap(registers(a).reshape(-1, 1)) * wrap(registers(b).reshape(1, -1)),
    "trace": lambda x: tracing.sum_last_axis(registers(x).diagonal()),
    "diff": _difference,
    "pad": _pad,
    "append": lambda x, values, axis=None: wrap(np.append(registers(x), registers(values), axis)),
    "zeros_like": lambda x: wrap(np.full(x.shape, ZERO)),
    "empty_like": lambda x: wrap(np.full(x.shape, ZERO)),
    "ones_like": lambda x: wrap(np.full(x.shape, ONE)),
    "shape": lambda x: registers(x).shape,
    "size": lambda x: registers(x).size,
    "ndim": lambda x: registers(x).ndim,
}


def _unsupported(name: str) -> InputError:
    return InputError(f"numpy.{name} cannot be traced; docs/certify.md lists what can")


def call_ufunc(ufunc: np.ufunc, how: str, arguments: tuple[Any, ...], options: dict[str, Any]) -> Any:
    if how != "__call__" or ufunc.__name__ not in _UFUNCS or set(options) - {"out"}:
        raise _unsupported(ufunc.__name__ + ("" if how == "__call__" else f".{how}"))
    result = _UFUNCS[ufunc.__name__](*arguments)
    if not options:
        return result
    (target,) = options["out"]
    if not isinstance(target, Array):
        raise InputError("a traced value cannot be stored in a NumPy array; write a = a + x, not a += x")
    return target.assigned(result)


def call_function(function: Any, arguments: tuple[Any, ...], options: dict[str, Any]) -> Any:
    name = function.__name__
    if name in _REARRANGING and arguments and not {"out", "dtype"} & set(options):
        first = [registers(part) for part in arguments[0]] if name in _JOINING else registers(arguments[0])
        return wrap(function(first, *arguments[1:], **options))
    if name not in _FUNCTIONS:
        raise _unsupported(name)
    try:
        return _FUNCTIONS[name](*arguments, **options)
    except TypeError as error:
        raise _unsupported(f"{name}, with these arguments,") from error


def method(value: Traced, name: str) -> Any:
    if name in ("size", "ndim"):
        return _FUNCTIONS[name](value)
    if name == "T":
        return wrap(registers(value).T)
    if name in ("copy", "diagonal", "flatten", "ravel", "repeat", "reshape", "squeeze", "swapaxes", "transpose"):
        return lambda *arguments, **options: wrap(getattr(registers(value), name)(*arguments, **options))
    if name in ("sum", "mean", "prod", "dot", "trace"):
        return functools.partial(_FUNCTIONS[name], value)
    if name in (*ELEMENTARY, "arctan"):
        return functools.partial(_UFUNCS[name], value)
    raise AttributeError(f"a traced value has no attribute {name!r}")
