"""Matrices and token files, read exactly: from text, from .npy files, or from rows in Python."""

import re
from collections.abc import Callable, Mapping, Set
from dataclasses import dataclass
from decimal import Decimal
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from flint import fmpq

from certify.numbers import MAX_DIGITS, exact
from certify.support.cells import Line, Sheet, has_word
from certify.support.errors import InputError
from certify.support.files import read_text
from certify.support.headings import data_rows, usual_width

MAX_ENTRIES = 4_000_000
MAX_DIGITS_IN_ALL = 500_000_000
_OTHER_FORMATS = (".xlsx", ".xls", ".ods", ".mat", ".npz", ".pt", ".parquet")


@dataclass(frozen=True)
class Table[T]:
    rows: list[list[T]]
    places: list[str]  # where each row came from, for messages
    binary: bool = False  # whether the entries were floats, read as their binary values

    def limit_bits(self: Table[fmpq], most: int) -> None:
        for row, place in zip(self.rows, self.places, strict=True):
            if any(entry.height_bits() > most for entry in row):
                raise InputError(f"{place}: an entry is past the limit of {most} bits")


def read_matrix(
    source: Any, read_cell: Callable[[Any], Any] = exact, *, any_shape: bool = False, most_rows: int = MAX_ENTRIES
) -> Table[fmpq]:
    """A matrix from a file's path, a NumPy array, or a sequence of rows. `any_shape` if it need not be square."""
    is_file = isinstance(source, str | Path)
    prefix, suffix, hint = f"{source}, " if is_file else "", Path(source).suffix.lower() if is_file else "", ""
    if suffix in _OTHER_FORMATS:
        raise InputError(f"{source}: a {suffix} file is not read; save the table as CSV or .npy")
    if is_file and suffix != ".npy":
        lines = _from_text(str(source), any_shape)
        rows = {f"line {line.number}": line.cells for line in lines}
        hint = "; if this line is a title, start it with #" * has_word(lines[0].text)
    else:
        rows = _from_rows(_from_npy(source) if is_file else source, prefix)
    if len(rows) > most_rows:
        raise InputError(f"{prefix}{list(rows)[most_rows]}: past the limit of {most_rows} rows")
    _check_size(sum(map(len, rows.values())), prefix)
    _check_exponents(rows, prefix)
    binary = any(isinstance(cell, np.floating) for row in rows.values() for cell in row)
    return Table(_values(rows, prefix, read_cell, hint), [prefix + place for place in rows], binary)


def _from_npy(path: str | Path) -> Any:
    try:
        return np.load(path, allow_pickle=False, mmap_mode="r")
    except (OSError, ValueError, EOFError) as error:
        raise InputError(f"{path}: cannot be read as a .npy array of numbers ({error})") from error


def _from_text(path: str, any_shape: bool) -> list[Line]:
    text = read_text(path)
    # Before any line is cut up. A decimal comma makes two pieces of one entry.
    _check_size(sum(1 for _ in islice(re.finditer(r"[^\s,;]+", text), 2 * MAX_ENTRIES + 2)) // 2, f"{path}: ")
    sheet = Sheet(path, text)
    if not (lines := sheet.lines()):
        raise InputError(f"{path}: holds no numbers")
    return sheet.with_decimal_points(data_rows(sheet, lines, any_shape))


def _from_rows(source: Any, prefix: str) -> dict[str, list[Any]]:
    if isinstance(source, np.ndarray):
        if np.any(getattr(source, "mask", False)):
            raise InputError(f"{prefix}an entry is masked; fill it in")
        source = np.asarray(source)
        _check_size(source.size, prefix)
    elif hasattr(source, "is_Matrix"):  # sympy's iterates over entries
        source = source.tolist()
    try:
        rows = [list(row) for row in source]
    except TypeError:
        rows = []
    if not rows or not rows[0] or any(isinstance(row, str | Mapping | Set) for row in source):
        raise InputError(f"{prefix}expected a two-dimensional matrix: an array, or rows that are lists of numbers")
    return {f"row {i}": row for i, row in enumerate(rows, 1)}


def _values(
    rows: dict[str, list[Any]], prefix: str, read_cell: Callable[[Any], Any], first_hint: str
) -> list[list[Any]]:
    def fault(place: str, cause: object) -> InputError:
        return InputError(f"{prefix}{place}: {cause}{first_hint * (place == next(iter(rows)))}")

    width = usual_width(list(rows.values()))
    usual = next(place for place, row in rows.items() if len(row) == width)
    for place, row in rows.items():
        if len(row) != width:
            raise fault(place, f"{len(row)} entries ({', '.join(map(str, row[:12]))[:60]}), where {usual} has {width}")
    values = []
    for place, row in rows.items():
        try:
            if any(isinstance(cell, str) and not cell for cell in row):
                raise InputError(f"entry {row.index('') + 1} is empty; write its number, even if that is 0")
            values.append([read_cell(cell) for cell in row])
        except InputError as error:
            raise fault(place, error) from error
    return values


def _check_size(entries: int, prefix: str) -> None:
    if entries > MAX_ENTRIES:
        raise InputError(f"{prefix}past the limit of {MAX_ENTRIES} entries")


def _check_exponents(rows: dict[str, list[Any]], prefix: str) -> None:
    """Read exactly, the seven characters 1e99999 take 40 kB."""
    digits = 0
    for place, row in rows.items():
        text = " ".join(str(cell) for cell in row if isinstance(cell, str | Decimal))
        digits += sum(min(int(power), MAX_DIGITS) for power in re.findall(r"[eE][+-]?0*(\d{3,9})", text))
        if digits > MAX_DIGITS_IN_ALL:
            raise InputError(f"{prefix}{place}: the exponents are past the limit of {MAX_DIGITS_IN_ALL} digits in all")
