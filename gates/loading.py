"""Loading claims: the built-in ones, or a user's file."""

import sys
import traceback
from concurrent.futures import BrokenExecutor
from contextlib import redirect_stdout
from dataclasses import replace
from functools import cache, partial
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

from certify.support.errors import InputError
from certify.support.executor import run_tasks
from certify.support.files import read_text
from gates.ledger import Note
from gates.registry import Claim, check_ids, check_timeout, declaring
lazy from gates.claims.pictures import illustrated

DEFAULT_TIMEOUT = 600
_LEAST_SECONDS_TO_LOAD = 20  # a short limit is meant for the gates, and a file may have to import torch
_BUILT_IN = ("clusters", "fates", "census", "simulations", "networks", "rg_paper", "decay", "notes")


class Registry(NamedTuple):
    claims: list[Claim]
    notes: list[Note]
    text: str | None = None  # of their file; empty for the built-in claims


@cache
def _run_file(path: Path, text: str) -> list[Claim | Note]:
    sys.path.insert(0, str(path.parent))  # so that it can import its neighbours, as a script can
    module = sys.modules["__claims__"] = ModuleType("__claims__")
    module.__file__ = str(path)
    try:
        with declaring() as declared, redirect_stdout(sys.stderr):
            exec(compile(text, path, "exec"), vars(module))
    except (Exception, SystemExit) as error:
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(path)]
        raise InputError(f"{path}{f', line {lines[-1]}' if lines else ''}: {type(error).__name__}: {error}") from error
    return declared


def _call_from_file(path: Path, text: str, id: str) -> Any:
    return {each.id: each for each in _run_file(path, text) if isinstance(each, Claim)}[id].function()


def _built_in() -> Registry:
    modules = [import_module(f"gates.claims.{name}") for name in _BUILT_IN]
    return Registry(
        [illustrated(member) for module in modules for member in vars(module).values() if isinstance(member, Claim)],
        [each for module in modules for each in getattr(module, "NOTES", [])],
        "",
    )


def _from_file(path: Path, text: str) -> Registry:
    declared = _run_file(path, text)
    # A worker runs the text again: what a claim refers to may not survive pickling, and the file may not be there.
    claims = [replace(c, function=partial(_call_from_file, path, text, c.id)) for c in declared if isinstance(c, Claim)]
    check_ids(claims)
    return Registry(claims, [each for each in declared if isinstance(each, Note)], text)


def load_registry(file: str | Path | None = None, timeout: float | None = None) -> Registry:
    """A file is run in a worker, as its gates are, so that it can neither hang nor end this process."""
    check_timeout(timeout)
    if file is None:
        return _built_in()
    limit = max(timeout or DEFAULT_TIMEOUT, _LEAST_SECONDS_TO_LOAD)
    ((_, outcome),) = run_tasks(partial(_from_file, Path(file).resolve()), [read_text(file)], 1, limits=[limit])
    if isinstance(outcome, TimeoutError):
        raise InputError(f"{file}: still loading after {limit:g} s; move slow work into a claim, or raise the timeout")
    if isinstance(outcome, BrokenExecutor):
        raise InputError(f"{file}: its process ended while the file was loading")
    if isinstance(outcome, BaseException):
        raise outcome
    return outcome


def load_claims(file: str | Path | None = None, timeout: float | None = None) -> list[Claim]:
    """The claims that a Python file declares, or the built-in ones."""
    return load_registry(file, timeout).claims
