"""What a statement about the flow is about: a kernel, a variant, and exact tokens."""

from dataclasses import dataclass
from typing import Any

from flint import fmpq, fmpq_mat

from certify.certificates import Record
from certify.graph.elementary import sqrt
from certify.graph.tracing import constant
from certify.numbers import exact
from certify.results import require
from certify.support.errors import InputError
from flows.checks.frame import Triangular
from flows.checks.tokens import MAX_DIMENSION, MAX_TOKENS, Tokens, cluster_sizes, merge_coincident
from flows.field import Kernel, field, on_sphere
from flows.variants import Mixing, Variant, mixing_of


class Subject(Record, kw_only=True):
    kernel: Kernel
    variant: Variant | None = None
    tokens: Tokens

    def parts(self) -> dict[str, Any]:
        return {"kernel": self.kernel, "variant": self.variant, "tokens": self.tokens}


def factor_gram(gram: list[list[fmpq]], dimension: int | None) -> Triangular:
    count = len(gram)
    if any(len(row) != count or row[i] != 1 for i, row in enumerate(gram)):
        raise InputError("a Gram matrix of unit vectors is square, with 1 all along its diagonal")
    factored = Triangular.of(lambda i, j: gram[i][j], count)
    weighted = [[x * w for x, w in zip(row, factored.metric, strict=True)] for row in factored.rows]
    if fmpq_mat(weighted) * fmpq_mat(factored.rows).transpose() != fmpq_mat(gram):
        raise InputError("no vectors have these inner products: the matrix is not symmetric positive semidefinite")
    if dimension is not None and len(factored.pivots) > dimension:
        raise InputError(f"vectors with these inner products need {len(factored.pivots)} dimensions, not {dimension}")
    return factored


def _coordinates(tokens: Tokens) -> tuple[list[list[fmpq]], list[fmpq]]:
    """A row for each stated token, none of them 0, and the squared lengths of the axes."""
    require((tokens.rows is None) != (tokens.gram is None), "tokens are given as rows or as a Gram matrix")
    texts, dimension = tokens.rows or tokens.gram or [], tokens.dimension
    if not (1 <= len(texts) <= MAX_TOKENS and 2 <= dimension <= MAX_DIMENSION):
        raise InputError(f"there must be 1 to {MAX_TOKENS} rows, and the dimension must be from 2 to {MAX_DIMENSION}")
    rows = [list(map(exact, row)) for row in texts]
    if tokens.gram is None:
        require(all(len(row) == dimension and any(row) for row in rows), "a row is 0, or not of the stated dimension")
        return rows, [fmpq(1)] * dimension
    factored = factor_gram(rows, dimension)
    spare = dimension - len(factored.pivots)
    return [row + [fmpq(0)] * spare for row in factored.rows], factored.metric + [fmpq(1)] * spare


@dataclass(frozen=True)
class Configuration:
    """Directions under a diagonal metric, each with a total mass. `owners` says which stated row went where."""

    kernel: Kernel
    variant: Variant | None
    rows: list[list[fmpq]]
    masses: list[fmpq]
    owners: list[int]
    metric: list[fmpq]

    @staticmethod
    def of(subject: Subject, *, merge: bool = True) -> Configuration:
        """Coincident tokens stay coincident unless a mask tells them apart, so they may be merged into one row."""
        tokens, variant = subject.tokens, subject.variant or Variant()
        rows, metric = _coordinates(tokens)
        if variant.heads and tokens.gram:
            raise InputError("a Gram matrix gives Q, K and V no coordinates to act on")
        sizes = cluster_sizes(tokens.sizes, len(rows))
        each = [fmpq(1)] * len(rows) if tokens.masses is None else list(map(exact, tokens.masses))
        if len(each) != len(rows) or min(each) <= 0:
            raise InputError(f"expected {len(rows)} masses, one for each row, and all above 0")
        if variant.causal and max(sizes) > 1:
            raise InputError("under a causal mask, coincident tokens part; give each its own row, or use masses")
        masses = [size * mass for size, mass in zip(sizes, each, strict=True)]
        if merge and not variant.causal:
            return Configuration(subject.kernel, subject.variant, *merge_coincident(rows, masses), metric)
        return Configuration(subject.kernel, subject.variant, rows, masses, list(range(len(rows))), metric)

    def points(self) -> Any:
        """Traced unit vectors, in orthonormal coordinates."""
        metric = constant(self.metric)
        return on_sphere(constant(self.rows), metric) * sqrt(metric)

    def mixing(self, convert: Any = constant) -> Mixing:
        return mixing_of(self.variant, len(self.rows), len(self.metric), convert)

    def velocities(self, points: Any, beta: Any) -> Any:
        """The traced field, at one point for each row."""
        masses = 1 if self.variant is None and set(map(str, self.masses)) == {"1"} else constant(self.masses)
        return field(points, masses, self.kernel, beta, mixing=self.mixing())
