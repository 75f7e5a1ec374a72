"""A function and its variables, from the forms in which a proving call takes them."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from certify.function import Function, declared_names, formula_list
from certify.graph import parser
from certify.search.unused import ignoring_unused
from certify.support.errors import InputError


def as_function(source: Any, variables: Any, parameters: Mapping[Any, Any] | None) -> Function:
    if not isinstance(source, Function):
        return ignoring_unused(Function(source, variables, parameters))
    if parameters:
        raise InputError("give the parameters when the Function is made")
    source.require_length(len(declared_names(variables)))
    return ignoring_unused(source)


def name_point(source: Any, point: Any, parameters: Mapping[Any, Any] | None) -> tuple[Function, list[Any]]:
    """The function, and the values of `point` (a mapping, a sequence or one value) in its variables' order."""
    if isinstance(point, Mapping):
        by_name = {str(name): value for name, value in point.items()}
        function = as_function(source, list(point), parameters)
        if set(by_name) != set(function.variables):
            raise InputError(f"expected a value for each of {', '.join(function.variables)}")
        return function, [by_name[name] for name in function.variables]
    values = list(point) if isinstance(point, list | tuple) or np.ndim(point) else [point]
    if callable(source) and not hasattr(source, "free_symbols"):
        return as_function(source, len(values), parameters), values
    names = [name for name in free_names(source) if name not in map(str, parameters or {})]
    if len(names) > 1 or len(values) != 1:
        raise InputError("say which value belongs to which variable, with a mapping such as {'x': 1, 'y': 2}")
    return Function(source, names or 1, parameters), values


def free_names(source: Any) -> list[str]:
    found: list[str] = []
    for part in formula_list(source):
        symbols = getattr(part, "free_symbols", ())
        found += parser.free_names(part) if isinstance(part, str) else sorted(map(str, symbols))
    return list(dict.fromkeys(found))
