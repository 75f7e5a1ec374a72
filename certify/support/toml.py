"""TOML files whose decimals are exact, and whose errors name a line."""

import difflib
import re
import tomllib
from collections.abc import Callable, Sequence
from decimal import Decimal
from pathlib import Path
from typing import Any

from certify.numbers import MINUS_SIGNS
from certify.support.errors import InputError
from certify.support.files import read_text

# What a word processor or a PDF puts in place of quotes, spaces and minus signs. None means anything else here.
_TYPOGRAPHY = MINUS_SIGNS | str.maketrans("“”„‘’\xa0\u202f", '"""\'\'  ', "\u200b\ufeff\x1a")
_SPELLING = 'Quote formulas, fractions and Greek names, as in "β" = "5/3", and write a decimal as 0.5'


def read_toml[T](
    path: str | Path, build: Callable[[dict[str, Any]], T], *, values: Sequence[str], tables: Sequence[str]
) -> T:
    """`build` of the file's content. An InputError from it that names 'a key' or an equation gains the line."""
    text = read_text(path).translate(_TYPOGRAPHY)
    try:
        content = tomllib.loads(text, parse_float=Decimal)
    except (ValueError, RecursionError) as error:
        place = re.search(r"at line (\d+)", str(error))
        number = int(place[1]) if place else text.rstrip().count("\n") + 1
        line = text.split("\n")[number - 1].strip()[:60]
        raise InputError(f"{path}, line {number}: {line!r} is not valid TOML: {error}. {_SPELLING}") from error
    try:
        known = [*values, *tables]
        for key, value in content.items():
            if key not in known:
                close = difflib.get_close_matches(key, known, 1)
                advice = f"did you mean {close[0]}?" if close else f"expected {', '.join(known)}"
                raise InputError(f"unknown key {key!r}; {advice}")
            if key in tables and not isinstance(value, dict):
                raise InputError(f"{key!r} must be a table: write [{key}] and then one name = value a line")
        return build(content)
    except InputError as error:
        raise InputError(f"{path}{_line(text, content, str(error))}: {error}") from error


def _line(text: str, content: dict[str, Any], message: str) -> str:
    """Where the thing that `message` names stands in the file. tomllib keeps no positions."""
    if numbered := re.match(r"equation (\d+),", message):
        formulas = content.get("equations") or list(content["derivatives"].values())
        sought = re.escape(formulas if isinstance(formulas, str) else str(formulas[int(numbered[1]) - 1]))
    elif named := re.match(r"parameter (\w+),|[^']*'([^']+)'", message):
        key = rf"([\"']?){re.escape(named[1] or named[2])}"
        sought = rf"(?m)(?:^|[{{,.])[ \t]*{key}\1[ \t]*=|^[ \t]*\[{key}\2\]"  # and not the same name in a formula
    else:
        return ""
    found = re.search(sought, text)
    return f", line {text.count(chr(10), 0, found.start()) + 1}" if found else ""
