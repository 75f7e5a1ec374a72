"""Matrices and token files, read exactly: CSV as spreadsheets save it, whitespace-separated text, or .npy."""

import csv
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, TypeVar

import numpy as np
from flint import fmpq

from certify.numbers import MINUS_SIGNS, exact
from certify.support.errors import InputError
from certify.support.files import read_text

T = TypeVar("T")

MAX_ENTRIES = 4_000_000
# Anything that starts like a number is data, so a typo in the first row is never taken for a header.
_LOOKS_NUMERIC = re.compile(r"[(\[']*[+-]?([.,]?\d|nan$|inf$|infinity$)|#[a-z/]+[\d!?]*$", re.IGNORECASE)
_COMMENT = re.compile(r"(^\s*#(?!N/A|[A-Z/0]+[!?]|[,;\t])|\s#\s).*")  # but not #DIV/0!, or a column named #
_ROW_LABELS = {"", "#", "i", "id", "idx", "index", "label", "n", "name", "no", "row", "state", "token"}


@dataclass(frozen=True)
class Table(Generic[T]):
    rows: list[list[T]]
    places: list[str]  # where each row came from, for messages
    binary: bool = False  # whether the entries were floats, read as their binary values


def read_matrix(source: Any, read_cell: Callable[[Any], Any] = exact) -> Table[fmpq]:
    """A matrix from a file's path, a NumPy array, or a sequence of rows."""
    if not isinstance(source, str | Path):
        return _from_rows(source, "", read_cell)
    if Path(source).suffix.lower() == ".npy":
        try:
            array = np.load(source, allow_pickle=False, mmap_mode="r")
        except (OSError, ValueError, EOFError) as error:
            raise InputError(f"{source}: cannot be read as a .npy array of numbers ({error})") from error
        return _from_rows(array, f"{source}, ", read_cell)
    lines = _data_lines(str(source))
    return _table([cells for _, cells in lines], [f"{source}, line {n}" for n, _ in lines], read_cell, False)


def _from_rows(source: Any, prefix: str, read_cell: Callable[[Any], Any]) -> Table[Any]:
    if isinstance(source, np.ndarray):
        source = np.asarray(source)
        _check_size(source.size, prefix)
    try:
        rows = [list(row) for row in source]
    except TypeError:
        rows = []
    if not rows or not rows[0] or any(isinstance(row, str) for row in source):
        raise InputError(f"{prefix}expected a two-dimensional matrix, with at least one number")
    binary = any(isinstance(cell, np.floating) for row in rows for cell in row)
    return _table(rows, [f"{prefix}row {i + 1}" for i in range(len(rows))], read_cell, binary)


def _table(rows: list[list[Any]], places: list[str], read_cell: Callable[[Any], Any], binary: bool) -> Table[Any]:
    _check_size(sum(map(len, rows)), f"{places[-1]}: ")
    values = []
    for row, place in zip(rows, places, strict=True):
        if len(row) != len(rows[0]):
            raise InputError(f"{place}: {len(row)} entries, where the first row has {len(rows[0])}")
        try:
            values.append([read_cell(cell) for cell in row])
        except InputError as error:
            raise InputError(f"{place}: {error}") from error
    return Table(values, places, binary)


def _check_size(entries: int, prefix: str) -> None:
    if entries > MAX_ENTRIES:
        raise InputError(f"{prefix}past the limit of {MAX_ENTRIES} entries")


def _is_numeric(cell: str) -> bool:
    return bool(_LOOKS_NUMERIC.match(cell))


def _split(line: str, delimiter: str | None) -> list[str]:
    if delimiter is None:
        return [cell.strip('"') for cell in line.split()]
    return [cell.strip() for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))]


def _delimiter(lines: list[str]) -> str | None:
    """Judged on the lines that start with a number, since a title may have any punctuation."""
    data = [line.strip() for line in lines if _is_numeric(line.lstrip(' \t"'))] or [lines[-1].strip()]
    if any(";" in line for line in data):
        return ";"
    # Spaces or tabs between cells, each of which has at most a decimal comma.
    spaced = re.compile(r"([^\s,]+(,[^\s,.]+)?\s+)+[^\s,]+(,[^\s,.]+)?")
    if any("," in line and not spaced.fullmatch(line) for line in data):
        return ","
    return "\t" if any("\t" in line for line in data) and not any(" " in line for line in data) else None


def _data_lines(path: str) -> list[tuple[int, list[str]]]:
    """The numbered rows of cells, without comments, blank lines, titles, the header or row labels."""
    text = read_text(path).translate(MINUS_SIGNS)
    numbered = [(n, _COMMENT.sub("", line)) for n, line in enumerate(text.split("\n"), 1)]
    numbered = [(n, line) for n, line in numbered if line.strip(' \t,;"\xa0\x1a')]
    if not numbered:
        raise InputError(f"{path}: holds no numbers")
    delimiter = _delimiter([line for _, line in numbered])
    try:
        lines = [(n, _split(line, delimiter)) for n, line in numbered]
    except csv.Error as error:
        raise InputError(f"{path}: {error}") from error
    while all(len(cells) > 1 and not cells[-1] for _, cells in lines):
        lines = [(n, cells[:-1]) for n, cells in lines]

    header: list[str] = []
    width = len(lines[-1][1])
    while lines and _is_heading(lines[0][1], width):
        header = lines.pop(0)[1]
    if not lines:
        raise InputError(f"{path}: holds no numbers")
    if len(header) == width > 1 and header[0].lower() in _ROW_LABELS and _are_labels([c[0] for _, c in lines]):
        lines = [(n, cells[1:]) for n, cells in lines]
    elif not header:
        _refuse_numbered_header(path, lines)
    _refuse_ambiguous_marks(path, lines)
    return [(n, [cell.replace(",", ".") for cell in cells]) for n, cells in lines]


def _is_heading(cells: list[str], width: int) -> bool:
    """A row with no number, a title that starts with a word, or pandas' ",0,1,2"."""
    filled = [cell for cell in cells if cell]
    numeric = sum(map(_is_numeric, filled))
    is_title = len(filled) != width and not _is_numeric(filled[0]) and 2 * numeric <= len(filled)
    return numeric == 0 or is_title or cells == ["", *map(str, range(width - 1))]


def _are_labels(column: list[str]) -> bool:
    counts = ([str(i + first) for i in range(len(column))] for first in (0, 1))
    return column in counts or not any(map(_is_numeric, column))


def _refuse_numbered_header(path: str, lines: list[tuple[int, list[str]]]) -> None:
    number, first = lines[0]
    rest = [cell for _, cells in lines[1:] for cell in cells]
    if len(first) > 1 and first == list(map(str, range(len(first)))) and rest and all("." in c for c in rest):
        raise InputError(
            f"{path}, line {number}: {','.join(first)} may be column numbers or data; "
            "delete the line, or write 0.0 for 0 if it is data"
        )


def _refuse_ambiguous_marks(path: str, lines: list[tuple[int, list[str]]]) -> None:
    """A comma inside a cell is a decimal mark, unless it could as well separate thousands."""
    cells = [(n, cell) for n, row in lines for cell in row]
    commas = [(n, cell) for n, cell in cells if "," in cell]
    if not commas:
        return
    number, cell = commas[0]
    if any("." in other for _, other in cells):
        cause = "has a comma, and the file has decimal points too"
    elif all(re.fullmatch(r"[+-]?[1-9]\d{0,2}(,\d{3})+", other) for _, other in commas):
        cause = "may have a decimal comma or a thousands separator"
    else:
        return
    raise InputError(f"{path}, line {number}: {cell!r} {cause}; write decimal points and no separators")
