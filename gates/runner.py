"""Running gates in parallel, and writing their ledger."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Unpack

import msgspec

from certify.support.command import Exit, note
from certify.support.errors import InputError, WriteError, delivering
from certify.support.executor import run_tasks
from certify.support.files import remove_earlier, write_atomically
from gates.exports import Exports, check_exports, check_replaceable, write_exports
from gates.journal import Journal
from gates.judging import Judgement, blank_entry, judge
from gates.ledger import PICTURES, Entry, Ledger
from gates.loading import DEFAULT_TIMEOUT, Registry, load_registry
from gates.quoting import refuse_shared_names
from gates.registry import Claim, check_ids, check_timeout, select
from gates.versions import merged_versions

DEFAULT_FOLDER = "gates-out"
_BUILT_IN_TIMEOUT = 7200  # with a cold cache, any of these may have to train networks, or wait for another to
_LEDGER_HEAD = '{\n  "format": "attncert-ledger"'

Claims = str | Path | Sequence[Claim] | None


class Options(Exports, total=False):
    out: str | Path
    claims: Claims  # a Python file, or a list; by default the built-in claims
    jobs: int | None
    scheduler: str | None  # the address of a Dask scheduler
    timeout: float | None  # wall-clock seconds, for each gate that names no limit of its own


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

    def __str__(self) -> str:
        lines = [f"{e.colour} {e.id}: {e.outcome}. {e.detail or ''}".rstrip() for e in self.gates if not e.green]
        return "\n".join([*lines, self.ledger.tally])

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


def _registry(options: Options) -> Registry:
    if (claims := options.get("claims")) is None or isinstance(claims, str | Path):
        return load_registry(claims, options.get("timeout"))
    return Registry(list(claims), [])


def run_all(*, full: bool = False, **options: Unpack[Options]) -> Run:
    """Run the built-in gates, or those in `claims`. `full` adds the slow ones."""
    claims, notes, text = _registry(options)
    chosen = [each for each in claims if full or not each.full]
    return _run(Registry(chosen, notes, text), "ledger-full" if full else "ledger", options)


def run(*patterns: str, **options: Unpack[Options]) -> Run:
    """Run the gates whose ids match these globs. The ledger of a whole run is left alone."""
    claims, notes, text = _registry(options)
    return _run(Registry(select(claims, patterns), notes, text), "ledger-selected", options)


def judge_all(claims: Sequence[Claim], options: Options) -> Iterator[Judgement]:
    """Each claim's judgement, as it ends. Certificates in `out`, if that is given, are kept where they can be."""
    check_timeout(options.get("timeout"))
    usual = _BUILT_IN_TIMEOUT if options.get("claims") is None else DEFAULT_TIMEOUT
    longest_first = sorted(claims, key=lambda each: -each.cost)
    limits = [each.timeout or options.get("timeout") or max(usual, 10 * each.cost) for each in longest_first]
    tasks = [(each, _earlier(each, options.get("out"))) for each in longest_first]
    for index, outcome in run_tasks(
        judge, tasks, options.get("jobs"), scheduler=options.get("scheduler"), limits=limits
    ):
        claim = longest_first[index]
        if isinstance(outcome, TimeoutError):
            yield Judgement(blank_entry(claim, "timeout", f"stopped at its limit of {limits[index]:g} s"))
        elif isinstance(outcome, BaseException):
            cause = str(outcome).partition("\n")[0]
            yield Judgement(blank_entry(claim, "error", f"its process failed: {type(outcome).__name__}: {cause}"))
        else:
            yield outcome


def _run(registry: Registry, ledger_name: str, options: Options) -> Run:
    if unknown := set(options) - set(Options.__annotations__):
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
    claims, folder = registry.claims, Path(options.setdefault("out", DEFAULT_FOLDER))
    if not claims:
        raise InputError("there is no gate to run, and a run of nothing is never green")
    check_ids(claims)
    check_exports(options)
    check_exports({"markdown": folder / f"{ledger_name}.md"})
    check_replaceable(folder / f"{ledger_name}.json", _LEDGER_HEAD)
    journal = Journal(folder / ledger_name, registry.text)
    judged = {each.id: passed for each in claims if (passed := journal.passed(each))}
    if judged:
        note(f"Keeping {len(judged)} green of {len(claims)} from an unfinished run. To start afresh, delete {journal}.")
    remaining, unwritten = {each.id: each for each in claims if each.id not in judged}, []
    try:
        for judgement in judge_all(list(remaining.values()), options):
            entry = judgement.entry
            judged[entry.id] = judgement
            try:
                _store(judgement, folder)
            except WriteError as error:
                unwritten.append(error)
            journal.record(remaining[entry.id], judgement)
            note(f"[{len(judged)}/{len(claims)}] {entry.colour} {entry.id}")
    except InputError:
        if not judged:
            journal.withdraw()
        raise
    versions = merged_versions([judgement.versions for judgement in judged.values()])
    ledger = Ledger(gates=[judged[each.id].entry for each in claims], notes=registry.notes, versions=versions)
    refuse_shared_names(ledger.gates)
    finished = Run(ledger, folder, folder / f"{ledger_name}.md")
    with delivering(finished):
        if unwritten:  # a ledger must not name a certificate that is not there
            raise unwritten[0]
        ledger.save(folder / ledger_name)
        journal.close()
        write_exports(ledger, options)
    return finished


def _files_of(id: str, folder: Path, suffix: str) -> list[Path]:
    return [*folder.glob(f"{id}{suffix}"), *folder.glob(f"{id}+[0-9]*{suffix}")]


def _earlier(claim: Claim, folder: str | Path | None) -> dict[str, bytes]:
    paths = [] if folder is None else _files_of(claim.id, Path(folder), ".cert.json")
    return {path.name: path.read_bytes() for path in paths}


def _store(judgement: Judgement, folder: Path) -> None:
    files, entry = {folder / name: content for name, content in judgement.files.items()}, judgement.entry
    for path, content in files.items():
        if not path.is_file() or path.read_bytes() != content:
            write_atomically(path, content)
    # An earlier run's certificate must not stand in for one that this run failed to produce.
    if entry.observed != "not-run":
        present = _files_of(entry.id, folder, ".cert.json") + _files_of(entry.id, folder / PICTURES, ".png")
        remove_earlier(*(path for path in present if path not in files))
