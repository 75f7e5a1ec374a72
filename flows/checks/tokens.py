"""Exact tokens, as a statement holds them."""

from collections.abc import Sequence

import numpy as np
from flint import fmpq

from certify.certificates import Record
from certify.support.errors import InputError
from flows.variants import FROM_FLOATS

MAX_TOKENS = 5_000
MAX_DIMENSION = 10_000
MAX_SIZE = 10**15


class Tokens(Record):
    """`sizes[i]` tokens, each of mass `masses[i]`, in the direction of row i or at unit vector i of a Gram matrix."""

    sizes: list[int]
    dimension: int
    rows: list[list[str]] | None = None
    gram: list[list[str]] | None = None
    masses: list[str] | None = None
    binary: bool = False  # where the numbers came from; it changes none of them


def cluster_sizes(sizes: Sequence[int] | None, rows: int) -> list[int]:
    """How many coincident tokens each row stands for."""
    if sizes is None:
        return [1] * rows
    if len(sizes) != rows:
        raise InputError(f"expected {rows} cluster sizes, not {len(sizes)}")
    if not all(isinstance(size, int | np.integer) and 1 <= size <= MAX_SIZE for size in sizes):
        raise InputError(f"each cluster size must be a whole number from 1 to {MAX_SIZE:.0e}")
    return [int(size) for size in sizes]


def directions(rows: Sequence[Sequence[fmpq]]) -> list[list[fmpq]]:
    """Each row scaled to a largest entry of size 1, so that rows are equal exactly when the tokens are."""
    return [[entry / largest for entry in row] for row in rows for largest in [max(map(abs, row))]]


def merge_coincident(
    rows: Sequence[Sequence[fmpq]], masses: Sequence[fmpq]
) -> tuple[list[list[fmpq]], list[fmpq], list[int]]:
    """The distinct directions, their total masses, and for each row the index of its direction."""
    seen: dict[str, int] = {}
    distinct: list[list[fmpq]] = []
    totals, owners = [], []
    for row, mass in zip(directions(rows), masses, strict=True):
        owner = seen.setdefault(str(row), len(seen))
        if owner == len(distinct):
            distinct.append(row)
            totals.append(fmpq(0))
        totals[owner] += mass
        owners.append(owner)
    return distinct, totals, owners


def describe_rows(rows: list[list[str]]) -> str:
    text = "; ".join(f"({', '.join(row)})" for row in rows)
    return " ".join(text.split()) if len(rows) <= 4 and len(text) < 400 else "given in the file"


def describe_sizes(sizes: list[int]) -> str:
    return f"{' + '.join(map(str, sizes)) if max(sizes) > 1 else len(sizes)} token" + "s" * (sum(sizes) > 1)


def describe_tokens(tokens: Tokens) -> str:
    place = "in the directions" if tokens.gram is None else "with Gram matrix"
    notes = f", with masses {describe_rows([tokens.masses])}" if tokens.masses else ""
    notes += " (placed by Gram-Schmidt)" * (tokens.gram is not None) + FROM_FLOATS * tokens.binary
    rows = describe_rows(tokens.rows or tokens.gram or [])
    return f"{describe_sizes(tokens.sizes)} in R^{tokens.dimension} {place} {rows}{notes}"
