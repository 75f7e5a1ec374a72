"""Writing CSV."""

import csv
import io
import re
from collections.abc import Iterable

_FORMULA = re.compile(r"(?!-[\d.]+(e[+-]?\d+)?$)\s*[=+@-]")


def csv_text(rows: Iterable[Iterable[object]], line_end: str = "\r\n") -> str:
    """Text that a spreadsheet would run as a formula, such as =A1, gets an apostrophe before it."""
    text = io.StringIO()
    csv.writer(text, lineterminator=line_end).writerows(
        (f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell for cell in row) for row in rows
    )
    return text.getvalue()
