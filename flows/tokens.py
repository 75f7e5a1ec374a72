"""Reading tokens, and the starts that ship with the package."""

from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np
from flint import fmpq

from certify.numbers import nearest_float
from certify.support.errors import InputError
from certify.support.tables import Table, read_matrix
from flows.field import on_sphere

MAX_TOKENS = 5_000
MAX_TIME = 1e7  # of a float run; beyond it, rounding in the field holds the solver to short steps
MAX_MASS = 10**15


def start(name: str) -> Path:
    """The file of a packaged start: "12x3" or "8x2"."""
    path = Path(str(files("flows") / "data" / f"start-{name}.csv"))
    if not path.is_file():
        raise InputError(f"there is no packaged start {name!r}; there are 12x3 and 8x2")
    return path


def read_tokens(source: Any) -> Table[fmpq]:
    """One token a row, from a file's path, an array or a list of rows. Only each row's direction counts."""
    table = read_matrix(source)
    if len(table.rows) > MAX_TOKENS:
        raise InputError(f"{table.places[MAX_TOKENS]}: past the limit of {MAX_TOKENS} tokens")
    if len(table.rows[0]) < 2:
        raise InputError(f"{table.places[0]}: a token needs at least 2 coordinates, and this row has 1")
    for row, place in zip(table.rows, table.places, strict=True):
        if all(entry == 0 for entry in row):
            raise InputError(f"{place}: a zero row has no direction, so it cannot be put on the sphere")
    return table


def cluster_sizes(sizes: Sequence[int] | None, rows: int) -> list[int]:
    """How many coincident tokens each row stands for."""
    if sizes is None:
        return [1] * rows
    if len(sizes) != rows:
        raise InputError(f"expected {rows} cluster sizes, not {len(sizes)}")
    if not all(isinstance(size, int | np.integer) and 1 <= size <= MAX_MASS for size in sizes):
        raise InputError(f"each cluster size must be a whole number from 1 to {MAX_MASS:.0e}")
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


def as_floats(rows: Any) -> Any:
    return np.vectorize(nearest_float, otypes=[float])(np.array(rows, object))


def unit_floats(rows: Sequence[Sequence[fmpq]], metric: Sequence[fmpq] = (fmpq(1),)) -> Any:
    return on_sphere(as_floats(directions(rows)) * np.sqrt(as_floats(metric)))
