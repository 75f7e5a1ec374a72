"""What a statement about the flow is about: a kernel, a variant, and exact tokens."""

from dataclasses import dataclass
from typing import Any

from flint import fmpq

import certify
from certify.certificates import Pair, Record
from certify.numbers import Enclosure, exact
from certify.results import require
from certify.support.errors import InputError
from flows.checks.frame import Triangular, weighted_dot
from flows.field import Kernel, describe_flow, field, on_sphere
from flows.tokens import MAX_TOKENS, cluster_sizes, merge_coincident, read_tokens
from flows.variants import Mixing, Variant, mixing_of

MAX_DIMENSION = 10_000


class Tokens(Record):
    """`sizes[i]` tokens, each of mass `masses[i]`, in the direction of row i or at unit vector i of a Gram matrix."""

    sizes: list[int]
    dimension: int
    rows: list[list[str]] | None = None
    gram: list[list[str]] | None = None
    masses: list[str] | None = None
    binary: bool = False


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
    if [[weighted_dot(a, b, factored.metric) for b in factored.rows] for a in factored.rows] != gram:
        raise InputError("no vectors have these inner products: the matrix is not symmetric positive semidefinite")
    if dimension is not None and len(factored.pivots) > dimension:
        raise InputError(f"vectors with these inner products need {len(factored.pivots)} dimensions, not {dimension}")
    return factored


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
    def of(subject: Subject, *, merge: bool = True) -> "Configuration":
        """Coincident tokens stay coincident unless a mask tells them apart, so they may be merged into one row."""
        tokens, variant = subject.tokens, subject.variant or Variant()
        require((tokens.rows is None) != (tokens.gram is None), "tokens are given as rows or as a Gram matrix")
        if not 2 <= tokens.dimension <= MAX_DIMENSION:
            raise InputError(f"the dimension must be from 2 to {MAX_DIMENSION}")
        if tokens.gram is None:
            rows, metric = read_tokens(tokens.rows).rows, [fmpq(1)] * tokens.dimension
            require(len(rows[0]) == tokens.dimension, "the rows do not have the stated dimension")
        else:
            if variant.heads or not 0 < len(tokens.gram) <= MAX_TOKENS:
                raise InputError(
                    f"a Gram matrix has 1 to {MAX_TOKENS} rows, and gives Q, K and V no coordinates to act on"
                )
            factored = factor_gram([list(map(exact, row)) for row in tokens.gram], tokens.dimension)
            spare = tokens.dimension - len(factored.pivots)
            rows, metric = [row + [fmpq(0)] * spare for row in factored.rows], factored.metric + [fmpq(1)] * spare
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
        metric = certify.constant(self.metric)
        return on_sphere(certify.constant(self.rows), metric) * certify.sqrt(metric)

    def mixing(self, convert: Any = certify.constant) -> Mixing:
        return mixing_of(self.variant, len(self.rows), len(self.metric), convert)

    def velocities(self, points: Any, beta: Any) -> Any:
        """The traced field, at one point for each row."""
        masses = 1 if self.variant is None and set(map(str, self.masses)) == {"1"} else certify.constant(self.masses)
        return field(points, masses, self.kernel, beta, mixing=self.mixing())


def describe_rows(rows: list[list[str]], most: int = 4) -> str:
    text = "; ".join(f"({', '.join(row)})" for row in rows)
    return " ".join(text.split()) if len(rows) <= most and len(text) < 400 else "given in the file"


def describe_sizes(sizes: list[int]) -> str:
    return f"{' + '.join(map(str, sizes)) if max(sizes) > 1 else len(sizes)} token" + "s" * (sum(sizes) > 1)


def describe_tokens(tokens: Tokens) -> str:
    place = "in the directions" if tokens.gram is None else "with Gram matrix"
    masses = f", with masses {describe_rows([tokens.masses])}" if tokens.masses else ""
    masses += " (placed by Gram-Schmidt)" * (tokens.gram is not None)
    binary = " (floats read as their binary values)" * tokens.binary
    rows = describe_rows(tokens.rows or tokens.gram or [])
    return f"{describe_sizes(tokens.sizes)} in R^{tokens.dimension} {place} {rows}{masses}{binary}"


def describe_subject(subject: Subject, beta: str | Pair) -> str:
    span = Enclosure.read(beta)
    if span.lo == span.hi:
        return describe_flow(subject.kernel, str(span), subject.variant)
    return f"{describe_flow(subject.kernel, None, subject.variant)}, for every beta in {span}"
