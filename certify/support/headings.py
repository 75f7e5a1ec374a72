"""Telling a table's numbers from its titles, header and row labels.

A row or a column that is wrongly kept or dropped would make a proof about another object. So one is dropped only
on evidence, and where two readings are likely, the file is refused with the edit that settles it.
"""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from certify.support.cells import Line, Sheet, has_word, is_value

_LABELS = re.compile(
    r"|#|unnamed: \d+|\.\.\.1|(.+[ _.-])?(id|idx|index|label|name)s?|token|word|state|row|cluster|class|from\b.*",
    re.IGNORECASE,
)
_COUNTERS = re.compile(r"i|n|n[or]\.?", re.IGNORECASE)  # labels only if they count the rows
_NOT_COORDINATES = re.compile(r"mass|weight|size|count|norm|sum|total", re.IGNORECASE)
_SUMMARIES = re.compile(r"(grand )?total|sum|mean|average|all", re.IGNORECASE)
_INTEGER = re.compile(r"[+-]?\d+")


def data_rows(sheet: Sheet, lines: list[Line], any_shape: bool) -> list[Line]:
    """Without `any_shape`, a square is taken as it stands: less a row or a column, it would be of no use."""
    last = [line.cells for line in lines[:-4:-1] if any(map(is_value, line.cells))]  # one may be a footer, or ragged
    likely = usual_width(last or [lines[-1].cells])
    start = next((i for i, line in enumerate(lines) if not _is_heading(line.cells, likely)), None)
    if start is None:
        raise sheet.fault(lines[-1], f"the file holds no numbers; it ends with {lines[-1].text.strip()[:40]!r}")
    above, rows = lines[start - 1] if start else None, lines[start:]
    width = len(rows[0].cells)
    if any(len(row.cells) != width for row in rows):
        return rows  # the caller names the ragged one
    while all(not line.cells[0] for line in rows) and not (above and len(above.cells) == width and above.cells[0]):
        rows, width = [_without(row, [0]) for row in rows], width - 1  # the sheet starts in column B
        above = above if above is None or above.cells[0] else _without(above, [0])
    if _numbers_the_columns(rows[0].cells) and _start_with_labels(rows[1:]):
        above, *rows = rows
    names = _column_names(sheet, above, rows)
    columns = list(zip(*(row.cells for row in rows), strict=True))
    labels = [j for j in range(width) if _are_labels(names, j, columns[j])] if width > 1 else []
    if any(_SUMMARIES.fullmatch(rows[-1].cells[j]) for j in labels):
        raise sheet.fault(rows[-1], f"{rows[-1].text.strip()[:40]!r} may sum up the other rows; delete or rename it")
    if labels == [0] and Counter(columns[0]) == Counter(names[1:]) and list(columns[0]) != names[1:]:
        row = next(row for row, name in zip(rows, names[1:], strict=True) if row.cells[0] != name)
        raise sheet.fault(row, f"the row {row.cells[0]!r} is out of place; put the rows in the order of the columns")
    if len(labels) == width:
        return rows
    if any_shape or len(rows) != width - len(labels):
        _refuse_doubtful(sheet, rows, names, labels)
    return [_without(row, labels) for row in rows] if labels else rows


def usual_width(rows: Sequence[Sequence[object]]) -> int:
    """Of equally common widths, the one that comes first."""
    return Counter(map(len, rows)).most_common(1)[0][0]


def _without(line: Line, columns: list[int]) -> Line:
    return line._replace(cells=[cell for j, cell in enumerate(line.cells) if j not in columns])


def _counts(cells: Sequence[str], firsts: Sequence[int] = (0, 1)) -> bool:
    return any(all(cell == str(i) for i, cell in enumerate(cells, first)) for first in firsts)


def _in_series(names: Sequence[str | None]) -> bool:
    """Whether they start as x, y or V1, V2 do."""
    first, second = (name or "" for name in [*names, "", ""][:2])
    return bool(first and second) and first[:-1] == second[:-1] and ord(second[-1]) == ord(first[-1]) + 1


def _is_heading(cells: list[str], width: int) -> bool:
    """A row of names, or a title: a line of words, which could not be a row with a slip or a remark in it."""
    filled = [cell for cell in cells if cell]
    values = "".join("v" if is_value(cell) else " " for cell in filled)
    if "v" not in values:
        return True
    if len(filled) == 1 < width:
        return has_word(filled[0])
    return (
        len(cells) != width and values[0] != "v" and "v" * width not in values and 2 * values.count("v") <= len(filled)
    )


def _numbers_the_columns(cells: list[str]) -> bool:
    """As in pandas' ",0,1,2", or a table of counts under "from,1,2,3"."""
    corner, *rest = cells
    return len(rest) > 1 and bool(_LABELS.fullmatch(corner)) and _counts(rest)


def _start_with_labels(rows: list[Line]) -> bool:
    """Words, a count, or distinct whole numbers beside decimals."""
    column = [row.cells[0] for row in rows]
    distinct = len(set(column)) == len(rows) and all(map(_INTEGER.fullmatch, column))
    decimals = not all(_INTEGER.fullmatch(cell) for row in rows for cell in row.cells)
    return bool(rows) and (not any(map(is_value, column)) or _counts(column) or (distinct and decimals))


def _is_whole(cell: str) -> bool:
    """However it is written: numpy.savetxt gives 12 as 1.200e+01."""
    try:
        return float(cell.replace(",", ".")).is_integer()
    except ValueError:
        return False


def _counts_the_rows(column: list[str]) -> bool:
    wholes = [f"{float(cell.replace(',', '.')):.0f}" for cell in column if _is_whole(cell)]
    return len(wholes) == len(column) > 1 and _counts(wholes)


def _column_names(sheet: Sheet, above: Line | None, rows: list[Line]) -> list[str | None]:
    """A name for each column: empty for an index that has none, and None where there is no header."""
    width = len(rows[0].cells)
    nameless: list[str | None] = [None] * width
    worded = not any(map(is_value, column := [row.cells[0] for row in rows]))
    if above is None:
        comment = sheet.comment_above(rows[0]).cells
        if len(comment) == width and _in_series(comment[1:]) and _counts_the_rows(column):
            return [*comment]
        return ["", *nameless[1:]] if worded else nameless
    names, numbered = above.cells, _numbers_the_columns(above.cells)
    if not numbered and (any(map(is_value, names)) or not all(names[1:])):
        return nameless
    if len(names) == width:
        # Between spaces, any title of that many words would pass for a header.
        counted = len(rows) > 2 and _counts(column)
        evident = sheet.delimiter or any(map(_in_series, pairwise(names))) or counted or worded
        return [*names] if evident else nameless
    # R's write.table and a printed pandas frame give the index no name.
    quoted = all(line.text.startswith('"') for line in (above, *rows)) and not rows[0].text.rstrip().endswith('"')
    indented = above.text.startswith("  ") and not rows[0].text.startswith(" ") and _counts(column)
    if len(names) == width - 1 and (quoted or indented or worded):
        return ["", *names]
    if _in_series(names) or _in_series(names[1:]):
        raise sheet.fault(
            above,
            f"the header {above.text.strip()[:40]!r} names {len(names)} columns, and line {rows[0].number} has "
            f"{width}; name each column (one of row numbers, id), and use no decimal commas between commas",
        )
    return nameless


def _are_labels(names: list[str | None], j: int, column: Sequence[str]) -> bool:
    if (name := names[j]) is None:
        return False
    words = sum(bool(cell) and not is_value(cell) for cell in column)
    if j == 0 and _in_series(names) and not words:
        return False
    if _LABELS.fullmatch(name):
        return words > 0 or all(map(_is_whole, column))
    if j == 0:
        return words == len(column) or (bool(_COUNTERS.fullmatch(name)) and _counts(column))
    remarks = words == len(column) and not re.search(r"\d", "".join(column))
    return remarks and not _in_series(names[j - 1 :])


def _refuse_doubtful(sheet: Sheet, rows: list[Line], names: list[str | None], labels: list[int]) -> None:
    kept = [j for j in range(len(names)) if j not in labels]
    named_in_series = _in_series([names[j] for j in kept])
    has_series = any(map(_in_series, pairwise(names[j] for j in kept)))
    suspects = [_LABELS, _NOT_COORDINATES, *([] if named_in_series else [_COUNTERS])]
    for j in kept:
        if (name := names[j]) is None:
            continue
        # As "group" is, beside x, y and z.
        odd_one_out = has_series and re.fullmatch(r"\D{3,}", name) and all(_is_whole(row.cells[j]) for row in rows)
        if odd_one_out or any(suspect.fullmatch(name) for suspect in suspects):
            cause = f"{rows[0].cells[j]!r} is under the heading {name!r}, so it may not be a coordinate"
            raise sheet.fault(rows[0], f"{cause}; delete that column, or name it as you do the others")
    first, *rest = ([row.cells[j] for j in kept] for row in rows)
    column = [row.cells[kept[0]] for row in rows]
    decimals = not all(_INTEGER.fullmatch(row.cells[j]) for row in rows for j in kept[1:])
    if min(len(rows), len(kept)) > 2 and decimals and not named_in_series and _counts(column):
        raise sheet.fault(
            rows[0],
            f"the column that starts {', '.join(column[:3])} may be row numbers or data; "
            f"head it id in a header such as id,x,y, or write {column[0]}.0 for {column[0]} if it is data",
        )
    if names[kept[0]] is None and rest and not any(_INTEGER.fullmatch(c) or "/" in c for row in rest for c in row):
        numbers = len(first) > 1 and _counts(first, (0, 1) if len(first) > 3 else (0,))
        if numbers or first == [str(len(rest)), str(len(first))]:
            raise sheet.fault(
                rows[0],
                f"{','.join(first)[:40]} may be {'column numbers' if numbers else 'the size of the table'} or data; "
                f"delete the line, or write {first[0]}.0 for {first[0]} if it is data",
            )
