"""The kernel: how much weight a token gives to another, as a function of their inner product."""

import sys
from functools import cache
from typing import Any, Literal, get_args

import numpy as np

from certify.certificates import Record
from certify.function import REAL_POWERS, Function, has_real_power
from certify.graph.elementary import exp
from certify.graph.parser import parse
from certify.graph.tracing import Traced, constant
from certify.support.errors import InputError

KernelName = Literal["polynomial", "softmax", "formula"]
MAX_POWER = 1_000


def namespace(array: Any) -> Any:
    """The library that an array of floats comes from: NumPy, torch, or the sweep's compiled loops."""
    if hasattr(array, "__array_namespace__"):
        return array.__array_namespace__()
    return sys.modules[type(array).__module__.partition(".")[0]]


@cache
def _formula(text: str) -> Function:
    try:
        return Function(text, ["c", "beta"])
    except InputError as error:
        cause = str(error).removeprefix("equation 1, ")
        raise InputError(f"the kernel must be polynomial, softmax, or a formula in c and beta: {cause}") from error


class Kernel(Record):
    """K(c) = (1 + beta c)^power, or exp(beta c), or a formula in c and beta."""

    name: KernelName
    power: int | None = None
    formula: str | None = None

    def __post_init__(self) -> None:
        if self.name not in get_args(KernelName) or (self.name == "formula") != (self.formula is not None):
            raise InputError(f"the kernel must be polynomial, softmax, or a formula in c and beta, not {self.name!r}")
        if self.name != "polynomial" and self.power is not None:
            raise InputError("only the polynomial kernel has a power")
        if self.name == "polynomial" and not (type(self.power) is int and 1 <= self.power <= MAX_POWER):
            raise InputError(f"the power must be a whole number from 1 to {MAX_POWER}, not {self.power}")
        if self.formula is not None:
            _formula(self.formula.replace("=", "?"))  # a formula, and not an equation

    @staticmethod
    def named(name: Any, power: int | None = None) -> Kernel:
        if name in ("polynomial", "softmax"):
            return Kernel(name, 2 if power is None and name == "polynomial" else power)
        return Kernel("formula", power, str(name))

    def weights(self, inner: Any, beta: Any, *, normalised: bool = True) -> Any:
        """K of each inner product. A sharp kernel overflows floats, so rows to be normalised are scaled first."""
        if self.formula is not None and isinstance(inner, Traced):
            return parse(self.formula, {"c": inner, "beta": constant(beta)}) + np.zeros_like(inner)
        if self.formula is not None:
            xp = namespace(inner)
            if hasattr(xp, "entry_by_entry"):
                return xp.entry_by_entry(_formula(self.formula).graph, inner, beta) + 0 * inner
            return _formula(self.formula)(xp.stack([inner, beta + xp.zeros_like(inner)], -1), xp)[..., 0]
        scores = beta * inner if self.name == "softmax" else 1 + beta * inner
        if normalised and not isinstance(inner, Traced):
            largest = namespace(inner).amax(scores if self.name == "softmax" else abs(scores), axis=-1, keepdims=True)
            scores = scores - largest if self.name == "softmax" else scores / largest
        return exp(scores) if self.name == "softmax" else scores**self.power

    def __str__(self) -> str:
        if self.formula is not None:
            powers = f" (with {REAL_POWERS})" * has_real_power(_formula(self.formula).graph)
            return f"the kernel K(c) = {' '.join(self.formula.split())}{powers}"
        if self.name == "softmax":
            return "the softmax kernel exp(beta c)"
        return f"the polynomial kernel (1 + beta c)^{self.power}"
