"""Problem files, in TOML."""

from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from typing import Any

from certify.certificates import Pair
from certify.checks.root import require_square
from certify.function import Function
from certify.search.boxes import read_side
from certify.support.errors import InputError
from certify.support.toml import read_toml


@dataclass(frozen=True)
class Problem:
    function: Function
    guess: dict[str, Any]  # empty if the file has no [guess]
    box: dict[str, Pair]  # empty if it has no [variables]


def read_problem(path: str | Path) -> Problem:
    """The variables are in the order in which the file first declares them."""
    return read_toml(path, _problem, values=["equations"], tables=["variables", "guess", "parameters"])


def _problem(content: dict[str, Any]) -> Problem:
    equations = content.get("equations")
    equations = [equations] if isinstance(equations, str) else equations
    if not (isinstance(equations, list) and equations and all(isinstance(item, str) for item in equations)):
        raise InputError('expected equations = ["...", ...] at the top, before any [table]')
    guess, ranges = content.get("guess", {}), content.get("variables", {})
    names = list(dict.fromkeys(name for key in content if key in ("variables", "guess") for name in content[key]))
    if not names:
        raise InputError("expected a [variables] table of ranges, or a [guess] table of starting values")
    for key, what in (("guess", "a starting value"), ("variables", "a range")):
        if content.get(key) and (missing := [name for name in names if name not in content[key]]):
            raise InputError(f"the [{key}] table needs {what} for {', '.join(map(repr, missing))}")
    for name, value in guess.items():
        if isinstance(value, bool) or not isinstance(value, int | Decimal | str):
            raise InputError(f"the guess for {name!r} must be one number")
    function = Function(equations, names, content.get("parameters"))
    require_square(function)
    return Problem(function, guess, {name: read_side(name, side) for name, side in ranges.items()})
