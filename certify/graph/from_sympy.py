"""A sympy expression, as sympy holds it, walked onto the active tape. No text goes through sympy."""

import functools
import operator
from collections.abc import Mapping
from typing import Any

import sympy
from flint import fmpq

from certify.graph import tracing
from certify.graph.tape import ELEMENTARY
from certify.numbers import exact
from certify.support.errors import InputError


def convert(expression: Any, names: Mapping[str, Any]) -> Any:
    """The traced value of `expression`, or of left - right for an equation."""

    @functools.cache
    def walk(node: Any) -> Any:
        if node.is_Symbol:
            if node.name not in names:
                raise InputError(f"the symbol {node.name} is neither a variable nor a parameter")
            return names[node.name]
        if node.is_Rational:
            return fmpq(int(node.p), int(node.q))
        if node.is_Float:
            return exact(float(node) if node._prec <= 53 and 1e-300 < abs(node) < 1e300 else str(node))
        if node is sympy.pi:
            return +tracing.pi
        if node is sympy.E:
            return tracing.apply("exp", 1)
        if node.is_Add or node.is_Mul:
            return functools.reduce(operator.add if node.is_Add else operator.mul, map(walk, node.args))
        if node.is_Pow:
            if node.exp.is_Rational and node.exp.q == 2:
                return tracing.apply("sqrt", walk(node.base)) ** int(node.exp.p)
            return tracing.power(walk(node.base), walk(node.exp))
        if isinstance(node, sympy.Eq):
            return walk(node.lhs) - walk(node.rhs)
        if node.func in _FUNCTIONS and len(node.args) == 1:
            return tracing.apply(_FUNCTIONS[node.func], walk(node.args[0]))
        raise InputError(f"sympy's {type(node).__name__} is not supported; docs/certify.md lists what is")

    try:
        return walk(expression) if isinstance(expression, sympy.Basic) else exact(expression)
    except RecursionError:
        raise InputError("the expression is nested too deeply; write it as a Python function") from None


_FUNCTIONS = {getattr(sympy, "Abs" if name == "abs" else name): name for name in ELEMENTARY}
