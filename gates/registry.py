"""Claims: how they are declared, loaded and selected."""

import fnmatch
import math
import re
import runpy
import sys
import traceback
from collections.abc import Callable, Iterable, Sequence
from contextlib import redirect_stdout
from contextvars import ContextVar
from dataclasses import dataclass, replace
from functools import cache, partial
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

from certify.support.errors import InputError
from gates.ledger import Note

_EVIDENCE = {"proved": "proved", "refuted": "proved", "undecided": "proved", "holds": "measured", "fails": "measured"}
_BUILT_IN = ("clusters", "fates", "census", "simulations", "networks", "rg_paper", "decay", "notes")
_declared: ContextVar[list["Claim"] | None] = ContextVar("declared", default=None)


@dataclass(frozen=True)
class Measurement:
    """It holds if `value` is within `tolerance` of `target`."""

    label: str
    value: float
    target: float
    tolerance: float = 0.0
    standard_error: float | None = None
    seed: int | None = None

    def __post_init__(self) -> None:
        # A NaN must be an error. As "fails", it would turn a control green.
        if (
            not all(map(math.isfinite, (self.value, self.target, self.tolerance, self.standard_error or 0)))
            or self.tolerance < 0
        ):
            raise ValueError(f"{self.label}: a measurement must be finite, with a tolerance of 0 or more")

    @property
    def holds(self) -> bool:
        return bool(abs(self.value - self.target) <= self.tolerance)


class Mismatch(Exception):
    """Something was proved, but not what the claim says."""


def confirm(condition: Any, fact: str) -> None:
    """Inside a claim: turn the gate red unless the result shows this fact."""
    if not condition:
        raise Mismatch(f"the result does not show that {fact}")


@dataclass(frozen=True)
class Claim:
    id: str
    statement: str
    source: str
    expected: str
    reason: str | None
    function: Callable[[], Any]
    cost: float = 0
    full: bool = False
    requires: tuple[str, ...] = ()

    @property
    def evidence(self) -> str:
        return _EVIDENCE[self.expected]


def claim(
    id: str,
    statement: str,
    *,
    source: str = "",
    expect: str = "proved",
    reason: str | None = None,
    cost: float = 0,
    full: bool = False,
    requires: Sequence[str] = (),
) -> Callable[[Callable[[], Any]], Claim]:
    """Declare a function of no arguments as a claim.

    With `expect` proved, refuted or undecided, it returns a Result, or a list whose later Results support the
    first and must be proved. An undecided control also names its `reason` code. With holds or fails, it returns
    one Measurement or a list. `cost` is a rough time in seconds, `full` keeps the claim for `--full`, and
    `requires` names modules that it needs.
    """
    if not re.fullmatch(r"[A-Za-z0-9][\w.-]{0,99}", id, re.ASCII):
        raise InputError(f"the id {id!r} names a file, so it may have only letters, digits, '.', '-' and '_'")
    if expect not in _EVIDENCE:
        raise InputError(f"{id}: expect must be one of {', '.join(_EVIDENCE)}, not {expect!r}")
    if (expect == "undecided") != (reason is not None):
        raise InputError(f"{id}: a claim names a reason code if and only if it expects undecided")

    def declare(function: Callable[[], Any]) -> Claim:
        declared = Claim(id, statement, source, expect, reason, function, cost, full, tuple(requires))
        if (collecting := _declared.get()) is not None:
            collecting.append(declared)
        return declared

    return declare


@cache
def _run_file(path: Path, _modified: int) -> list[Claim]:
    declared: list[Claim] = []
    token = _declared.set(declared)
    sys.path.insert(0, str(path.parent))  # so that it can import its neighbours, as a script can
    try:
        with redirect_stdout(sys.stderr):
            runpy.run_path(str(path))
    except (Exception, SystemExit) as error:
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(path)]
        raise InputError(f"{path}{f', line {lines[-1]}' if lines else ''}: {type(error).__name__}: {error}") from error
    finally:
        _declared.reset(token)
    return declared


def _call_from_file(path: Path, modified: int, index: int) -> Any:
    return _run_file(path, modified)[index].function()


def _built_in() -> list[ModuleType]:
    return [import_module(f"gates.claims.{name}") for name in _BUILT_IN]


def built_in_notes() -> list[Note]:
    return [note for module in _built_in() for note in getattr(module, "NOTES", [])]


def load_claims(file: str | Path | None = None) -> list[Claim]:
    """The claims that a Python file declares, or the built-in ones."""
    if file is None:
        return [member for module in _built_in() for member in vars(module).values() if isinstance(member, Claim)]
    path = Path(file).resolve()
    if not path.is_file():
        raise InputError(f"{file}: no such file")
    modified = path.stat().st_mtime_ns
    # A worker runs the file again, since what a claim refers to may not survive pickling.
    return [
        replace(c, function=partial(_call_from_file, path, modified, i))
        for i, c in enumerate(_run_file(path, modified))
    ]


def select(claims: Sequence[Claim], patterns: Iterable[str]) -> list[Claim]:
    """The claims whose ids match a pattern. Each pattern must match, so that a typo cannot skip a gate."""
    chosen = set()
    for pattern in patterns:
        matched = {each.id for each in claims if fnmatch.fnmatchcase(each.id, pattern)}
        if not matched:
            raise InputError(f"no gate matches {pattern!r}; `python -m gates list` shows them")
        chosen |= matched
    return [each for each in claims if each.id in chosen]
