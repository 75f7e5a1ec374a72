"""One self-contained HTML page about a run."""

import base64
import shlex
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Unpack

import jinja2

from certify.support.errors import InputError, delivering
from certify.support.files import write_atomically
from gates.audit import audit, read_picture
from gates.exports import Exports, check_exports, check_replaceable, write_exports
from gates.journal import UNFINISHED
from gates.ledger import Entry, read_ledger
from gates.runner import DEFAULT_FOLDER, Run

_HEAD = "<!doctype html>\n<!-- Written by attncert. -->"

# Each standing has a sign as well as a colour, for print and for readers who do not see the colours.
_STANDINGS = {
    "red": ("!", "The gate did not observe what it expected, or its certificate is rejected."),
    "not run": ("–", "The gate could not run, so nothing is known."),
    "proved": ("✓", "A certificate passed the verifier when this page was written."),
    "refuted": ("✗", "A certificate shows that the statement is false, as expected."),
    "undecided": ("∅", "A control: the method declines, for the expected reason."),
    "measured": ("≈", "Floats agree within a tolerance. Not a proof."),
    "measured, fails": ("≉", "Floats disagree with the statement, as expected. Not a proof."),
    "open": ("?", "Neither proved nor refuted."),
    "demoted": ("↓", "Once claimed, and now withdrawn."),
    "untested": ("○", "No gate bears on it."),
    "never claimed": ("·", "Outside what is claimed."),
}


@dataclass(frozen=True)
class Report(Run):
    page: Path

    def to_json(self) -> dict[str, Any]:
        return super().to_json() | {"report": str(self.page)}


def _standing(entry: Entry) -> str:
    if entry.green:
        return {"holds": "measured", "fails": "measured, fails"}.get(entry.observed, entry.observed)
    return entry.colour


def _find_ledger(place: Path) -> Path:
    if place.is_file():
        return place
    for names in (("ledger", "ledger-full"), ("ledger-selected",)):
        paths = [place / f"{name}{suffix}" for suffix in (UNFINISHED, ".json") for name in names]
        if found := [path for path in paths if path.exists()]:
            latest = max(found, key=lambda path: path.stat().st_mtime_ns)
            if latest.suffix == UNFINISHED:
                raise InputError(
                    f"the latest run in {place} has not finished; repeat its command to resume it, "
                    "or name an earlier ledger's JSON file"
                )
            return latest
    raise InputError(f"there is no ledger at {place}; `python -m gates run-all` writes one")


def _data_address(content: bytes, media_type: str) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


def _verify_command(path: Path) -> str:
    """With no absolute path, which would mean nothing to the reader."""
    path, here = path.resolve(), Path.cwd()
    return f"python -m gates verify {shlex.quote(str(path.relative_to(here)) if here in path.parents else path.name)}"


def _view(entry: Entry, folder: Path) -> dict[str, Any]:
    texts = audit(entry, folder)
    certificates = [
        {
            "name": name,
            "sentence": sentence,
            "command": _verify_command(folder / name),
            "address": _data_address(text.encode(), "application/json"),
        }
        for name, sentence, text in zip(entry.certificates, entry.verified, texts, strict=True)
    ]
    pictures = [
        {"caption": each.caption, "address": (png := read_picture(each, folder)) and _data_address(png, "image/png")}
        for each in entry.pictures
    ]
    return {"entry": entry, "standing": _standing(entry), "certificates": certificates, "pictures": pictures}


def report(
    ledger: str | Path | None = None,
    *,
    out: str | Path = DEFAULT_FOLDER,
    html: str | Path | None = None,
    title: str = "Ledger of claims",
    **exports: Unpack[Exports],
) -> Report:
    """Verify a run's certificates again, and write its page. `ledger` is a file or a folder; by default, `out`."""
    if Path(out).suffix == ".html":
        raise InputError(f"--out is the folder of the run; name the page with --html {out}")
    ledger_file = _find_ledger(Path(out if ledger is None else ledger))
    content, folder = read_ledger(ledger_file), ledger_file.parent
    if not content.gates:
        raise InputError(f"{ledger_file}: has no gates")
    page = Path(html or (folder if out == DEFAULT_FOLDER else Path(out)) / "report.html")
    check_replaceable(page, _HEAD)
    check_exports(exports)
    views = [_view(entry, folder) for entry in content.gates]
    seeds: dict[int, dict[str, None]] = {}
    for entry in content.gates:
        for measured in entry.measurements:
            if measured.seed is not None:
                seeds.setdefault(measured.seed, {})[entry.id] = None
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("gates", "data"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    body = environment.get_template("report.html").render(
        title=title,
        ledger=content,
        ledger_name=ledger_file.name,
        gates=views,
        standings=_STANDINGS,
        counts=Counter([view["standing"] for view in views] + [note.status for note in content.notes]),
        seeds=seeds,
    )
    written = Report(content, folder, ledger_file, page)
    with delivering(written):
        write_atomically(page, f"{_HEAD}\n{body}\n".encode())
        write_exports(content, exports)
    return written
