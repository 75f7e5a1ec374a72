"""Running gates in parallel, and writing their ledger."""

import tempfile
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import msgspec

from certify.support.command import Exit, note
from certify.support.errors import InputError
from certify.support.executor import run_tasks
from gates.judging import blank_entry, judge
from gates.ledger import Entry, Ledger
from gates.registry import Claim, built_in_notes, load_claims, select

DEFAULT_FOLDER = "gates-out"

Claims = str | Path | Sequence[Claim] | None


@dataclass(frozen=True)
class Run:
    ledger: Ledger
    folder: Path
    ledger_file: Path

    @property
    def gates(self) -> list[Entry]:
        return self.ledger.gates

    @property
    def green(self) -> bool:
        return self.status == Exit.OK

    @property
    def status(self) -> Exit:
        colours = {entry.colour for entry in self.gates}
        return Exit.FAILED if "red" in colours else Exit.UNDECIDED if "not run" in colours else Exit.OK

    def __bool__(self) -> bool:
        raise TypeError("test run.green")

    def to_json(self) -> dict[str, Any]:
        content = msgspec.to_builtins(self.ledger)
        for entry in content["gates"]:
            entry["certificates"] = [str(self.folder / name) for name in entry["certificates"]]
        return {
            "green": self.green,
            "gates": content["gates"],
            "notes": content["notes"],
            "ledger": str(self.ledger_file),
        }


def _claims(claims: Claims) -> list[Claim]:
    return load_claims(claims) if claims is None or isinstance(claims, str | Path) else list(claims)


def run_all(
    *, full: bool = False, out: str | Path = DEFAULT_FOLDER, claims: Claims = None, jobs: int | None = None
) -> Run:
    """Run the built-in gates, or those in `claims`: a Python file, or a list. `full` adds the slow ones."""
    chosen = [each for each in _claims(claims) if full or not each.full]
    return _run(chosen, Path(out), "ledger-full" if full else "ledger", jobs, built_in=claims is None)


def run(*patterns: str, out: str | Path = DEFAULT_FOLDER, claims: Claims = None, jobs: int | None = None) -> Run:
    """Run the gates whose ids match these globs. The ledger of a whole run is left alone."""
    return _run(select(_claims(claims), patterns), Path(out), "ledger-selected", jobs, built_in=claims is None)


def _run(claims: list[Claim], folder: Path, ledger_name: str, jobs: int | None, *, built_in: bool) -> Run:
    if not claims:
        raise InputError("there is no gate to run, and a run of nothing is never green")
    (commonest, uses), *_ = Counter(each.id.lower() for each in claims).most_common()
    if uses > 1:
        raise InputError(f"{uses} claims have the id {commonest!r}")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise InputError(f"cannot write in {folder}: {error.strerror}") from error

    longest_first = sorted(claims, key=lambda each: -each.cost)
    entries: dict[str, Entry] = {}
    for index, outcome in run_tasks(partial(judge, folder=folder.resolve()), longest_first, jobs):
        claim = longest_first[index]
        if isinstance(outcome, BaseException):
            outcome = blank_entry(
                claim, "error", f"its process failed: {type(outcome).__name__}: {str(outcome).partition(chr(10))[0]}"
            )
        entries[claim.id] = outcome
        _remove_stale(outcome, folder)
        note(f"[{len(entries)}/{len(claims)}] {outcome.colour} {claim.id}")
    ledger = Ledger(gates=[entries[each.id] for each in claims], notes=built_in_notes() if built_in else [])
    ledger.save(folder / ledger_name)
    return Run(ledger, folder, folder / f"{ledger_name}.md")


def _remove_stale(entry: Entry, folder: Path) -> None:
    """An earlier run's certificate must not stand in for one that this run failed to produce."""
    if entry.observed != "not-run":
        for path in [*folder.glob(f"{entry.id}.cert.json"), *folder.glob(f"{entry.id}+*.cert.json")]:
            if path.name not in entry.certificates:
                path.unlink()
