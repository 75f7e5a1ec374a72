"""Claims: how they are declared and selected."""

import fnmatch
import math
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, get_args

from certify.support.errors import InputError
from gates.ledger import EVIDENCE, Note, Status

_declared: ContextVar[list[Claim | Note] | None] = ContextVar("declared", default=None)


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


class CannotRun(Exception):
    """Raise it in a claim that is stopped by something outside it, such as no network. The gate is then not run."""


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
    timeout: float | None = None

    @property
    def evidence(self) -> str:
        return EVIDENCE[self.expected]


def check_timeout(seconds: float | None) -> None:
    if seconds is not None and not (isinstance(seconds, int | float) and 0 < seconds < math.inf):
        raise InputError(f"a time limit is a number of seconds above 0, not {seconds!r}")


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
    timeout: float | None = None,
) -> Callable[[Callable[[], Any]], Claim]:
    """Declare a function of no arguments as a claim.

    With `expect` proved, refuted or undecided, it returns a Result, or a list whose later Results support the
    first and must be proved. An undecided control also names its `reason` code. With holds or fails, it returns
    one Measurement or a list. `cost` is a rough time in seconds, `full` keeps the claim for `--full`,
    `requires` names modules that it needs, and `timeout` is its own limit in wall-clock seconds.
    """
    if not all(isinstance(text, str) for text in (id, statement, source)):
        raise InputError('a claim starts with its id and its statement, as in @claim("root", "2 has a square root.")')
    check_timeout(timeout)
    if not re.fullmatch(r"[A-Za-z0-9][\w.-]{0,99}", id, re.ASCII):
        raise InputError(f"the id {id!r} names a file, so it may have only letters, digits, '.', '-' and '_'")
    if expect not in EVIDENCE:
        raise InputError(f"{id}: expect must be one of {', '.join(EVIDENCE)}, not {expect!r}")
    if (expect == "undecided") != (reason is not None):
        raise InputError(f"{id}: a claim names a reason code if and only if it expects undecided")

    def declare(function: Callable[[], Any]) -> Claim:
        modules = (requires,) if isinstance(requires, str) else tuple(requires)
        declared = Claim(id, statement, source, expect, reason, function, cost, full, modules, timeout)
        if (collecting := _declared.get()) is not None:
            collecting.append(declared)
        return declared

    return declare


def note(status: Status, statement: str, why: str = "") -> None:
    """In a claims file: list a statement that has no gate."""
    if status not in get_args(Status):
        raise InputError(f"a note's status is one of {', '.join(get_args(Status))}, not {status!r}")
    if (collecting := _declared.get()) is not None:
        collecting.append(Note(status, str(statement), str(why)))


@contextmanager
def declaring() -> Iterator[list[Claim | Note]]:
    """Collects the claims and notes that are declared inside it."""
    declared: list[Claim | Note] = []
    token = _declared.set(declared)
    try:
        yield declared
    finally:
        _declared.reset(token)


def check_ids(claims: Sequence[Claim]) -> None:
    for id, uses in Counter(each.id.lower() for each in claims).items():
        if uses > 1:
            raise InputError(f"{uses} claims have the id {id!r}")


def select(claims: Sequence[Claim], patterns: Iterable[str]) -> list[Claim]:
    """The claims whose ids match a pattern. Each pattern must match, so that a typo cannot skip a gate."""
    chosen = set()
    for pattern in patterns:
        matched = {each.id for each in claims if fnmatch.fnmatchcase(each.id, pattern)}
        if not matched:
            raise InputError(f"no gate matches {pattern!r}; `python -m gates list` shows them")
        chosen |= matched
    return [each for each in claims if each.id in chosen]
