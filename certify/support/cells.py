"""Cutting a table's text into cells, as spreadsheets, pandas, R, NumPy and MATLAB write it."""

import csv
import re
from typing import NamedTuple

from certify.numbers import MINUS_SIGNS
from certify.support.errors import InputError

_LINES_JUDGED = 1_000  # for the delimiter; a later line with another is ragged
_TYPOGRAPHY = MINUS_SIGNS | str.maketrans("“”„", '"""', "\u200b\u200e\u200f\u2060\ufeff\x1a")
# Not a comment: a spreadsheet's #DIV/0!, a column named #, or the word piece ##ing.
_COMMENT = re.compile(r"(^\s*(%|#(?!N/A|NUM\b|[A-Z/0]+[!?]|[,;\t]|#[^\W\d]\w*[,;\t ]+[-+.\d]))|\s[#%]\s).*")
# Whatever may be meant as a number, however it is spelled. A row that has one is never taken for a header.
_VALUE = re.compile(
    r"""[\W_]*(\d|[¼-¾⅐-⅞√∞π]|(pi|inf|infinity|nan)(?![\w ]|-[a-z]))
    | (na|n/a|<na>|none|null|missing|true|false|[-—?.])$
    | \#[a-z/]+[\d!?]*$
    | [\W_]*(\w+\.)?(sqrt|a?sin|a?cos|a?tan|exp|log|ln|d?frac|fraction|decimal|u?int\d*|float\d*)[({][\W_]*(\d|pi|sqrt)
    """,
    re.IGNORECASE | re.VERBOSE,
)
# Spaces or tabs between cells, each of which has at most a decimal comma.
_SPACED = re.compile(r"([^\s,]+(,[^\s,.]+)?\s+)+[^\s,]+(,[^\s,.]+)?")
# A no-break or thin space before three digits groups thousands, and stays in its cell.
_SPACED_CELL = re.compile(r'"[^"]*"(?!\S)|(?:\S|(?<=\d)[\xa0\u2009\u202f](?=\d{3}(?!\d)))+')


class Line(NamedTuple):
    number: int
    text: str
    cells: list[str]  # without quotes, and without the empty ones at the end


def is_value(cell: str) -> bool:
    return bool(_VALUE.match(cell))


def has_word(text: str) -> bool:
    return any(not is_value(word) for word in re.findall(r"[^\W\d]{3,}", text))


class Sheet:
    def __init__(self, path: str, text: str) -> None:
        if text.startswith("%%MatrixMarket"):
            raise InputError(f"{path}, line 1: a Matrix Market file; save the whole matrix as CSV, a row on each line")
        self.path, self._texts = path, text.translate(_TYPOGRAPHY).split("\n")
        declared = re.fullmatch(r'"?sep=(.)"?[,; ]*', self._texts[0], re.IGNORECASE)  # as Excel reads it
        self._kept = [
            (number, bare)
            for number, line in enumerate(self._texts, 1)
            if (bare := _COMMENT.sub("", line)).strip(' \t,;"\xa0') and not (declared and number == 1)
        ]
        if not self._kept:
            raise InputError(f"{path}: holds no numbers")
        self.delimiter = declared[1] if declared else _delimiter([line for _, line in self._kept[:_LINES_JUDGED]])

    def lines(self) -> list[Line]:
        """Those that are neither blank nor comments."""
        return [line for number, text in self._kept if (line := self._line(number, text)).cells]

    def comment_above(self, line: Line) -> Line:
        """Where numpy.savetxt puts its header."""
        text = self._texts[line.number - 2] if line.number > 1 else ""
        return self._line(line.number - 1, text[1:] if text.startswith(("#", "%")) else "")

    def fault(self, line: Line, cause: str) -> InputError:
        return InputError(f"{self.path}, line {line.number}: {cause}")

    def _line(self, number: int, text: str) -> Line:
        bare = text.rstrip().removesuffix(";")  # with which MATLAB ends a row
        if self.delimiter is None:
            cells = [cell.strip('"') for cell in _SPACED_CELL.findall(bare)]
        else:
            try:
                cells = [c.strip() for c in next(csv.reader([bare], delimiter=self.delimiter, skipinitialspace=True))]
            except csv.Error as error:
                raise InputError(f"{self.path}, line {number}: {error}") from error
        while cells and not cells[-1]:
            cells.pop()
        return Line(number, text, cells)

    def with_decimal_points(self, rows: list[Line]) -> list[Line]:
        """A comma inside a cell is a decimal mark, unless it could as well separate thousands."""
        commas, points = ([(row, cell) for row in rows for cell in row.cells if mark in cell] for mark in ",.")
        points = [(row, cell) for row, cell in points if "." in cell.replace("..", "")]  # LO..HI is a range

        def may_be_thousands(marked: list[tuple[Line, str]]) -> bool:
            return bool(marked) and all(re.fullmatch(r"[+-]?[1-9]\d{0,2}([,.]\d{3})+", cell) for _, cell in marked)

        advice = "write decimal points and no separators"
        if commas and len(rows) == 1 and self.delimiter == ";":
            cause = "may have a decimal comma, or be a row of its own; put each row on a line, or write decimal points"
        elif commas and points:
            cause = f"has a comma, and line {points[0][0].number} has the decimal point of {points[0][1]!r}; {advice}"
        elif may_be_thousands(commas):
            cause = f"may have a decimal comma or a thousands separator; {advice}"
        elif self.delimiter == ";" and may_be_thousands(points):
            cause = "may have a decimal point or a thousands separator; remove a separator, or add a 0 to a decimal"
        else:
            return [row._replace(cells=[cell.replace(",", ".") for cell in row.cells]) for row in rows]
        row, cell = (commas or points)[0]
        raise self.fault(row, f"{cell!r} {cause}")


def _delimiter(lines: list[str]) -> str | None:
    """Judged on the lines of numbers, since a title may have any punctuation. None stands for any whitespace."""
    data = [line for line in lines if is_value(line.lstrip(' \t"')) and not has_word(line)] or lines[-1:]
    data = [line.strip().removesuffix(";") for line in data]
    if any(";" in line for line in data):
        return ";"
    if any("," in line and not _SPACED.fullmatch(line) for line in data):
        return ","
    tabbed = ["\t" in line for line in data]
    # Between tabs, "1 234" and "1 1/2" are each one cell.
    aligned = any(re.search(r"\t\s*\t|\.\d+ +[-+\d]", line) and " " in line for line in data)
    return "\t" if (all(tabbed) and not aligned) or (any(tabbed) and not any(" " in line for line in data)) else None
