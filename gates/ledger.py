"""The ledger: what each gate expected and observed, and what is not claimed. It holds no times or paths."""

import re
from collections import Counter
from pathlib import Path
from typing import Annotated, Literal

import msgspec

from certify.support.errors import InputError
from certify.support.files import read_text, write_atomically

FileName = Annotated[str, msgspec.Meta(pattern=r"\A[A-Za-z0-9][A-Za-z0-9_.+-]*\Z")]
MACRO_NAME = r"\A[A-Za-z]{1,100}\Z"
PICTURES = "gate-pictures"  # the folder for them, beside the ledger
EVIDENCE = {"proved": "proved", "refuted": "proved", "undecided": "proved", "holds": "measured", "fails": "measured"}
# In a table, "proved" beside a refuted claim would read as its verdict.
JUDGED_BY = {"proved": "certificate", "measured": "measurement"}


class Measured(msgspec.Struct):
    label: str
    value: float
    target: float
    tolerance: float
    holds: bool
    standard_error: float | None = None
    seed: int | None = None

    def __str__(self) -> str:
        error = "" if self.standard_error is None else f" (standard error {self.standard_error:.2g})"
        tolerance = f" within {self.tolerance:g}" * (self.tolerance > 0)
        seed = "" if self.seed is None else f", seed {self.seed}"
        return f"{self.label}: {self.value:.6g}{error}, expected {self.target:.6g}{tolerance}{seed}"


class Picture(msgspec.Struct):
    caption: str
    file: FileName
    sha256: str


class Quote(msgspec.Struct):
    name: Annotated[str, msgspec.Meta(pattern=MACRO_NAME)]
    enclosure: tuple[str, str]
    digits: Annotated[int, msgspec.Meta(ge=1)] | None = None


class Entry(msgspec.Struct):
    id: FileName
    statement: str
    source: str
    evidence: str
    expected: str
    observed: str  # a verdict, or: error, timeout, mismatch, unsupported, rejected, not-run
    green: bool = False
    expected_reason: str | None = None
    reason: str | None = None
    detail: str | None = None
    certificates: list[FileName] = msgspec.field(default_factory=list)  # file names, beside the ledger
    verified: list[str] = msgspec.field(default_factory=list)  # the verifier's sentence for each
    measurements: list[Measured] = msgspec.field(default_factory=list)
    fingerprints: list[str] = msgspec.field(default_factory=list)  # of what each certificate states
    quotes: list[Quote] = msgspec.field(default_factory=list)
    pictures: list[Picture] = msgspec.field(default_factory=list)

    def overrule(self, observed: str, detail: str | None) -> None:
        self.green, self.observed, self.reason, self.detail, self.quotes = False, observed, None, detail, []

    @property
    def colour(self) -> str:
        return "green" if self.green else "not run" if self.observed == "not-run" else "red"

    @property
    def outcome(self) -> str:
        observed = self.observed + (f" ({self.reason})" if self.reason else "")
        expected = self.expected + (f" ({self.expected_reason})" if self.expected_reason else "")
        return observed if self.green else f"{observed}; expected {expected}"


Status = Literal["open", "demoted", "never claimed", "untested"]


class Note(msgspec.Struct):
    status: Status
    statement: str
    why: str


class Ledger(msgspec.Struct, kw_only=True):
    format: Literal["attncert-ledger"] = "attncert-ledger"
    version: Literal[1] = 1
    gates: list[Entry]
    notes: list[Note]
    versions: dict[str, str] = msgspec.field(default_factory=dict)

    @property
    def tally(self) -> str:
        return ", ".join(f"{count} {colour}" for colour, count in Counter(e.colour for e in self.gates).items())

    def save(self, stem: Path) -> None:
        write_atomically(stem.with_suffix(".md"), self.markdown().encode())
        # Last, since `report` takes a newer JSON file for a finished run.
        write_atomically(stem.with_suffix(".json"), msgspec.json.format(msgspec.json.encode(self)) + b"\n")

    def markdown(self) -> str:
        lines = [
            "# Ledger",
            "",
            f"{self.tally}.",
            "",
            "| gate | | judged by | observed | claim |",
            "|---|---|---|---|---|",
        ]
        lines += [
            _row(e.id, e.colour, JUDGED_BY.get(e.evidence, e.evidence), e.outcome, e.statement) for e in self.gates
        ]
        for entry in self.gates:
            lines += ["", f"## {_plain(entry.id)}", "", f"- Claim: {_plain(entry.statement)}"]
            lines += [f"- Source: {_plain(entry.source)}"] * bool(entry.source)
            lines += [f"- Observed: {_plain(entry.outcome)}" + (f". {_plain(entry.detail)}" if entry.detail else "")]
            lines += [
                f"- Verified in `{file}`: {_plain(words)}"
                for file, words in zip(entry.certificates, entry.verified, strict=False)
            ]
            lines += [f"- Measured, not proved: {_plain(str(measured))}" for measured in entry.measurements]
        if self.notes:
            lines += ["", "## Not gated", "", "| status | statement | why |", "|---|---|---|"]
            lines += [_row(note.status, note.statement, note.why) for note in self.notes]
        return "\n".join(lines) + "\n"


def read_ledger(path: str | Path) -> Ledger:
    """From the ledger's JSON file, or the Markdown file beside it."""
    path = Path(path).with_suffix(".json") if Path(path).suffix == ".md" else path
    try:
        return msgspec.json.decode(read_text(path), type=Ledger)
    except msgspec.DecodeError as error:
        raise InputError(f"{path}: not a ledger that this release reads: {error}") from error


def _plain(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&$~]", r"\\\g<0>", " ".join(text.split()))


def _row(*cells: str) -> str:
    return f"| {' | '.join(map(_plain, cells))} |"
