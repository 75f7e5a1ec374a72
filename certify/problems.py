"""Problem files, in TOML."""

from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from typing import Any

from certify.checks.root import require_square
from certify.function import Function
from certify.support.errors import InputError
from certify.support.toml import read_toml


@dataclass(frozen=True)
class Problem:
    function: Function
    guess: dict[str, Any]


def read_problem(path: str | Path) -> Problem:
    """The variables are in the order in which the file first declares them."""
    return read_toml(path, _problem, values=["equations"], tables=["variables", "guess", "parameters"])


def _problem(content: dict[str, Any]) -> Problem:
    equations = content.get("equations")
    equations = [equations] if isinstance(equations, str) else equations
    if not (isinstance(equations, list) and equations and all(isinstance(item, str) for item in equations)):
        raise InputError('expected equations = ["...", ...] at the top, before any [table]')
    guess = content.get("guess", {})
    names = list(dict.fromkeys(name for key in content if key in ("variables", "guess") for name in content[key]))
    missing = [name for name in names if name not in guess]
    if missing or not names:
        raise InputError(f"the [guess] table needs a starting value for {', '.join(missing) or 'each variable'}")
    for name, value in guess.items():
        if isinstance(value, bool) or not isinstance(value, int | Decimal | str):
            raise InputError(f"the guess for {name!r} must be one number")
    function = Function(equations, names, content.get("parameters"))
    require_square(function)
    return Problem(function, guess)
