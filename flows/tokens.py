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
from flows.checks.tokens import MAX_TOKENS, directions
from flows.field import on_sphere

MAX_TIME = 1e7  # of a float run; beyond it, rounding in the field holds the solver to short steps


def start(name: str) -> Path:
    """The file of a packaged start: "12x3" or "8x2"."""
    path = Path(str(files("flows") / "data" / f"start-{name}.csv"))
    if not path.is_file():
        raise InputError(f"there is no packaged start {name!r}; there are 12x3 and 8x2")
    return path


def read_tokens(source: Any) -> Table[fmpq]:
    """One token a row, from a file's path, an array or a list of rows. Only each row's direction counts."""
    table = read_matrix(source, any_shape=True, most_rows=MAX_TOKENS)
    if len(table.rows[0]) < 2:
        raise InputError(f"{table.places[0]}: a token needs at least 2 coordinates, and this row has 1")
    for row, place in zip(table.rows, table.places, strict=True):
        if all(entry == 0 for entry in row):
            raise InputError(f"{place}: a zero row has no direction, so it cannot be put on the sphere")
    return table


def as_floats(rows: Any) -> Any:
    return np.vectorize(nearest_float, otypes=[float])(np.array(rows, object))


def unit_floats(rows: Sequence[Sequence[fmpq]], metric: Sequence[fmpq] = (fmpq(1),)) -> Any:
    return on_sphere(as_floats(directions(rows)) * np.sqrt(as_floats(metric)))
