"""The paper's perturbation theory at one state, in floats: D[a], D[b], M*, the shift, and each mode's class.

A state is [R, d]: R rows of width d. Matrices act on it flattened row by row.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import scipy.linalg
import torch
from torch import Tensor

from certify.support.errors import InputError
from nets.chain import Doubles
from nets.model import Attention, Block, FeedForward

CLASSES = ("irrelevant", "marginal", "relevant", "bifurcation")
TOLERANCE = 1e-6  # how near nu must be to 0, or |1 + nu| to 1, to count as there
_SINGULAR = 1e-12  # of the least singular value to the greatest
_MOST_COORDINATES = 4096

Sublayer = Callable[[Tensor], Tensor]


class SingularError(InputError):
    """M* has no inverse. `cause` is "layer-norm" or "bifurcation"."""

    def __init__(self, message: str, cause: str = "bifurcation") -> None:
        super().__init__(message)
        self.cause = cause


class ClassedMode(NamedTuple):
    nu: complex  # an eigenvalue of M*
    kind: str  # one of CLASSES


def classify(nu: complex, tolerance: float = TOLERANCE) -> str:
    if abs(nu) <= tolerance:
        return "bifurcation"
    excess = abs(1 + nu) - 1
    return "marginal" if abs(excess) <= tolerance else "irrelevant" if excess < 0 else "relevant"


@dataclass(frozen=True)
class Linearisation:
    """With `reduced`, a method works on centred tokens, which divides out LayerNorm's symmetry."""

    state: Doubles  # x
    residual: Doubles  # f(x); the shift formula assumes that it is 0
    a: Doubles  # A(x)
    b: Doubles  # f(x + a)
    d_a: Doubles  # D[a]
    d_b: Doubles  # D[b]

    def _centred_basis(self) -> Doubles:
        rows, width = self.state.shape
        return np.kron(np.eye(rows), scipy.linalg.helmert(width).T).astype(np.float64)

    def m_star(self, reduced: bool = False) -> Doubles:
        """D[b] + D[a] + D[b] D[a]; reduced, in an orthonormal basis of the centred tokens."""
        matrix = self.d_b + self.d_a + self.d_b @ self.d_a
        if not reduced:
            return matrix
        if not self.ignores_means():
            raise InputError("these sublayers depend on a token's mean, so there is no symmetry to divide out")
        basis = self._centred_basis()
        return basis.T @ matrix @ basis

    def ignores_means(self) -> bool:
        """Whether M* vanishes, but for rounding, on the vector of ones of each token."""
        matrix = self.m_star()
        sums = matrix.reshape(len(matrix), *self.state.shape).sum(-1)
        return bool(np.linalg.norm(sums) <= _SINGULAR * np.linalg.norm(matrix) * self.state.shape[1])

    def shift(self, reduced: bool = False) -> Doubles:
        """delta = -M*^(-1) (a + b), shaped like the state."""
        if not reduced and self.ignores_means():
            raise SingularError(
                "M* is singular: LayerNorm ignores a constant added to a token's coordinates, which gives M* a null "
                "vector for each token. The reduced form (reduced=True, or --reduced) divides that symmetry out",
                "layer-norm",
            )
        matrix = self.m_star(reduced)
        singular_values = scipy.linalg.svdvals(matrix)
        if singular_values[-1] <= _SINGULAR * singular_values[0]:
            raise SingularError("M* is singular: a mode is at a bifurcation, where the shift has no first-order value")
        basis = self._centred_basis() if reduced else np.eye(len(matrix))
        return -(basis @ np.linalg.solve(matrix, basis.T @ (self.a + self.b).ravel())).reshape(self.state.shape)

    def modes(self, reduced: bool = False, tolerance: float = TOLERANCE) -> list[ClassedMode]:
        """By falling |1 + nu|."""
        values = sorted(map(complex, np.linalg.eigvals(self.m_star(reduced))), key=lambda nu: -abs(1 + nu))
        return [ClassedMode(nu, classify(nu, tolerance)) for nu in values]


def linearise_sublayers(attention: Sublayer, feed_forward: Sublayer, state: Any) -> Linearisation:
    """For any two differentiable functions of a float64 state, each giving what its sublayer adds."""
    x = torch.as_tensor(state, dtype=torch.float64).detach().cpu()
    if x.ndim != 2 or not 0 < x.numel() <= _MOST_COORDINATES or x.shape[1] < 2 or not x.isfinite().all():
        raise InputError(f"a state is finite rows of width 2 or more, with at most {_MOST_COORDINATES} entries in all")

    def jacobian(sublayer: Sublayer, at: Tensor) -> Tensor:
        return torch.func.jacrev(sublayer, chunk_size=256)(at).reshape(x.numel(), -1)

    a = attention(x)
    parts = x, feed_forward(x), a, feed_forward(x + a), jacobian(attention, x), jacobian(feed_forward, x + a)
    return Linearisation(*(part.detach().numpy() for part in parts))


def linearise(block: Block, state: Any, counts: Any = None) -> Linearisation:
    """One of `network.blocks()` at a state whose row r occurs counts[r] times. For the MLP, a is 0 and M* is M."""
    if np.shape(state)[-1:] != block.feed_forward.gain.shape:
        raise InputError(f"a state's rows must have the block's width, {len(block.feed_forward.gain)}")
    repeats = None if counts is None else torch.as_tensor(counts, dtype=torch.float64).cpu()[None]
    if repeats is not None and (repeats.shape[1:] != np.shape(state)[:1] or not (repeats > 0).all()):
        raise InputError("counts needs one positive number for each row of the state")

    def in_doubles(weights: tuple[Tensor, ...]) -> list[Tensor]:
        return [weight.detach().cpu().double() for weight in weights]

    heads = None if block.attention is None else Attention(*in_doubles(block.attention))
    return linearise_sublayers(
        lambda x: 0 * x if heads is None else heads(x[None], repeats)[0][0],
        FeedForward(*in_doubles(block.feed_forward)).__call__,
        state,
    )
