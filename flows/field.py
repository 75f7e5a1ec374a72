"""The token flow. This is its only definition: it runs on floats, and traced on every other arithmetic."""

from typing import Any, Literal, get_args

import numpy as np

import certify
from certify.certificates import Record
from certify.support.errors import InputError

KernelName = Literal["polynomial", "softmax"]
MAX_POWER = 1_000


class Kernel(Record):
    """K(c) = (1 + beta c)^power, or exp(beta c)."""

    name: KernelName
    power: int | None = None

    def __post_init__(self) -> None:
        if self.name not in get_args(KernelName):
            raise InputError(f"the kernel must be polynomial or softmax, not {self.name!r}")
        if self.name == "softmax" and self.power is not None:
            raise InputError("softmax has no power")
        if self.name == "polynomial" and not (type(self.power) is int and 1 <= self.power <= MAX_POWER):
            raise InputError(f"the power must be a whole number from 1 to {MAX_POWER}, not {self.power}")

    @staticmethod
    def named(name: Any, power: int | None = None) -> "Kernel":
        return Kernel(name, 2 if power is None and name == "polynomial" else power)

    def weights(self, inner: Any, beta: Any) -> Any:
        """K of each inner product, up to a factor for each row, which normalising removes."""
        scores = beta * inner
        on_floats = isinstance(scores, np.ndarray)  # where a sharp kernel would overflow without that factor
        if self.name == "softmax":
            return certify.exp(scores - scores.max(axis=-1, keepdims=True) if on_floats else scores)
        base = 1 + scores
        return (base / abs(base).max(axis=-1, keepdims=True) if on_floats else base) ** self.power

    def __str__(self) -> str:
        if self.name == "softmax":
            return "the softmax kernel exp(beta c)"
        return f"the polynomial kernel (1 + beta c)^{self.power}"


def attention(tokens: Any, masses: Any, kernel: Kernel, beta: Any, metric: Any = 1) -> tuple[Any, Any]:
    """The inner products of the rows of `tokens`, and the weight that each row gives to each, before normalising.

    A row stands for `masses` coincident tokens. `metric` holds the squared lengths of the coordinate axes,
    which lets unit vectors with rational inner products have rational coordinates.
    """
    inner = (tokens * metric) @ tokens.T
    return inner, kernel.weights(inner, beta) * masses


def field(tokens: Any, masses: Any, kernel: Kernel, beta: Any, metric: Any = 1) -> Any:
    """dx_i/dt = m_i - <m_i, x_i> x_i, where m_i is the mean of the tokens under row i's weights."""
    inner, weights = attention(tokens, masses, kernel, beta, metric)
    pull = weights @ tokens - (weights * inner).sum(axis=-1, keepdims=True) * tokens
    return pull / weights.sum(axis=-1, keepdims=True)


def on_sphere(rows: Any, metric: Any = 1) -> Any:
    return rows / certify.sqrt((rows**2 * metric).sum(axis=-1, keepdims=True))


def describe_flow(kernel: Kernel, beta: str | None = None) -> str:
    return f"Under the normalised token flow with {kernel}" + (f" at beta = {beta}" if beta else "")
