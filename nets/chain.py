"""Markov chains and their spectra, in floats. Nothing here is a proof."""

import math
from functools import cached_property
from importlib import resources
from pathlib import Path
from typing import Any

import numpy as np
from flint import fmpq
from numpy.typing import NDArray
from scipy.sparse.csgraph import connected_components
from scipy.special import entr

from certify.numbers import exact
from certify.support.errors import InputError
from certify.support.tables import read_matrix

Doubles = NDArray[np.float64]

STORED = ("short", "medium", "long")
# An eigenvalue this near the unit circle cannot be told from one on it.
_UNIT_CIRCLE_TOLERANCE = 1e-13


class Chain:
    """A chain with one stationary law. `matrix[i, j]` is the probability of going from symbol i to j.

    `source` is an array, a sequence of rows or a file's path. Each row is divided by its exact sum,
    so a table of counts will do. Chains are equal when their matrices are.
    """

    def __init__(self, source: Any, name: str | None = None) -> None:
        self.name = name or (str(source) if isinstance(source, str | Path) else "matrix")
        table = read_matrix(source)
        if len(table.rows) != len(table.rows[0]) or len(table.rows) < 2:
            raise InputError(
                f"{self.name}: a transition matrix is square and at least 2 by 2, "
                f"but this is {len(table.rows)} by {len(table.rows[0])}"
            )
        self.table = table  # the exact entries as they were read, which is what a proof is about
        self.matrix: Doubles = np.array(list(map(_probabilities, table.rows, table.places, strict=True)))
        self.stationary: Doubles = _stationary_law(self.matrix, self.name)
        self.matrix.flags.writeable = self.stationary.flags.writeable = False

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Chain) and np.array_equal(self.matrix, other.matrix)

    def __hash__(self) -> int:
        return hash(self.matrix.tobytes())

    def __repr__(self) -> str:
        return f"<Chain {self.name!r} on {self.symbols} symbols>"

    @property
    def symbols(self) -> int:
        return len(self.matrix)

    @cached_property
    def eigenvalues(self) -> NDArray[np.complex128]:
        """The eigenvalue 1, then the others by falling modulus, the upper one of a complex pair first."""
        values = np.linalg.eigvals(self.matrix).astype(np.complex128)
        others = np.delete(values, np.argmin(abs(values - 1)))
        return np.append(1, others[np.lexsort((-others.imag, -others.real, -abs(others)))])

    @property
    def second_modulus(self) -> float:
        """|lambda_2|."""
        modulus = float(abs(self.eigenvalues[1]))
        return 1.0 if modulus > 1 - _UNIT_CIRCLE_TOLERANCE else modulus

    @property
    def correlation_length(self) -> float:
        """xi = -1 / log |lambda_2|; infinite for a periodic chain."""
        modulus = self.second_modulus
        if modulus == 1:
            return math.inf
        return -1 / math.log(modulus) if modulus else 0.0

    @property
    def entropy(self) -> float:
        """H(pi) in nats: the least loss for a model that sees no context."""
        return float(entr(self.stationary).sum())

    @property
    def conditional_entropy(self) -> float:
        """H(X_t | X_(t-1)) in nats."""
        return float(self.stationary @ entr(self.matrix).sum(1))


def load_chain(source: Chain | str | Path) -> Chain:
    """The stored chain of that name, or the chain in a CSV, whitespace-separated or .npy file."""
    if isinstance(source, Chain):
        return source
    if not isinstance(source, str | Path):
        raise InputError("a chain is 'short', 'medium', 'long', the path of a file, or a nets.Chain(matrix)")
    if source in STORED:
        with (resources.files("nets") / "data" / f"{source}.npy").open("rb") as file:
            return Chain(np.load(file), str(source))
    if not Path(source).exists():
        raise InputError(f"{source}: no such file; a chain is 'short', 'medium', 'long' or the file of a matrix")
    return Chain(source)


def _probabilities(row: list[fmpq], place: str) -> list[float]:
    if min(row) < 0:
        raise InputError(f"{place}: a transition probability is negative")
    total = sum(row, fmpq())
    if total == 0:
        raise InputError(f"{place}: every entry is 0, so the chain has nowhere to go from this symbol")
    # Doubles that sum to 1 but for their rounding are kept, so that Chain(chain.matrix) is the same chain.
    if abs(total - 1) <= fmpq(1, 2**53) and all(exact(np.float64(float(entry))) == entry for entry in row):
        total = fmpq(1)
    return [float(entry / total) for entry in row]


def _stationary_law(matrix: Doubles, name: str) -> Doubles:
    """It is unique exactly when one class of symbols is closed, and it is 0 outside that class."""
    _, labels = connected_components(matrix > 0, connection="strong")
    leaves_its_class = ((matrix > 0) & (labels[:, None] != labels)).any(1)
    closed = np.setdiff1d(labels, labels[leaves_its_class])
    if len(closed) > 1:
        first, second = sorted(int(np.argmax(labels == label)) for label in closed)[:2]
        raise InputError(
            f"{name}: no unique stationary law, as symbols {first} and {second} (counted from 0) never lead "
            "to each other; keep one closed class of symbols, or connect them"
        )
    recurrent = labels == closed[0]
    law = np.zeros(len(matrix))
    with np.errstate(all="ignore"):
        law[recurrent] = _irreducible_law(matrix[np.ix_(recurrent, recurrent)])
    if not np.isfinite(law).all():
        raise InputError(f"{name}: some probabilities are too small to find the stationary law in doubles")
    return law


def _irreducible_law(matrix: Doubles) -> Doubles:
    """Grassmann, Taksar and Heyman's elimination. It never subtracts, so slow mixing costs no accuracy."""
    reduced = matrix.copy()
    for last in range(len(reduced) - 1, 0, -1):
        reduced[:last, last] /= reduced[last, :last].sum()
        reduced[:last, :last] += np.outer(reduced[:last, last], reduced[last, :last])
    law = np.ones(len(reduced))
    for symbol in range(1, len(reduced)):
        law[symbol] = law[:symbol] @ reduced[:symbol, symbol]
    return law / law.sum()
