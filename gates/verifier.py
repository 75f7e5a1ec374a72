"""Checking a certificate again, from the file alone."""

import json
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

lazy import msgspec

from certify.results import Refusal
from certify.support.caps import Caps, Stopped, side_by_side
from certify.support.errors import InputError
from certify.support.files import read_text
lazy from certify.certificates import Certificate, Envelope
lazy from gates.kinds import find_kind

SUFFIX = ".cert.json"
TIMEOUT = 1800  # wall-clock seconds for each file
MEMORY = 4  # GiB
_MAX_REASON = 1000  # characters


@dataclass(frozen=True)
class Verification:
    file: str
    status: Literal["accepted", "rejected", "undecided"]
    verdict: str | None = None  # proved or refuted, if accepted
    statement: str | None = None  # in words, if accepted
    reason: str | None = None

    @property
    def accepted(self) -> bool:
        return self.status == "accepted"

    def __bool__(self) -> bool:
        raise TypeError("a verification has three outcomes; test verification.accepted")

    def to_json(self) -> dict[str, Any]:
        return {"accepted": self.accepted} | vars(self)

    def __str__(self) -> str:
        detail = f"{self.verdict}: {self.statement}" if self.accepted else str(self.reason)
        return "\n  ".join([f"{self.status}  {_printable(self.file)}", *detail.split("\n")])


def _printable(text: str) -> str:
    """Text from a file must not move the cursor, or reorder what is shown."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def _reason(error: Exception) -> str:
    text = str(error)
    return "\n".join(map(_printable, text[:_MAX_REASON].split("\n"))) + " ..." * (len(text) > _MAX_REASON)


def _refuse_repeated_keys(pairs: list[tuple[str, Any]]) -> None:
    """A reader might see one of the values, and the check another."""
    for key, count in Counter(key for key, _ in pairs).items():
        if count > 1:
            raise InputError(f"the key {key!r} appears {count} times in one object")


def _refusal(certificate: Certificate, arithmetic: str | None) -> str | None:
    try:
        certificate.check(arithmetic)
    except (Refusal, InputError) as error:
        return _reason(error)
    return None


def verify_text(file: str, text: str, arithmetic: str | None = None) -> Verification:
    """Accepted only if the check gives the recorded verdict, on the recorded arithmetic or on the one named."""
    if arithmetic not in (None, "fast", "arb"):
        raise InputError(f"the arithmetic must be 'fast' or 'arb', not {arithmetic!r}")
    try:
        content = msgspec.json.decode(text)
    except (msgspec.DecodeError, RecursionError) as error:
        raise InputError(f"{_printable(file)}: not a certificate: {error}") from error
    try:
        envelope = msgspec.convert(content, Envelope)
        certificate = find_kind(envelope.kind, envelope.version).open(envelope)
        json.loads(text, object_pairs_hook=_refuse_repeated_keys, parse_int=str)  # msgspec keeps the last silently
    except (msgspec.ValidationError, InputError, RecursionError) as error:
        return Verification(file, "rejected", reason=f"malformed: {_reason(error)}")
    reason = _refusal(certificate, arithmetic)
    if reason is None:
        return Verification(file, "accepted", certificate.verdict, _printable(certificate.sentence()))
    # Arb is the judge: what it accepts is true, even though the arithmetic that was asked for cannot tell.
    weaker = arithmetic == "fast" != certificate.arithmetic or reason.startswith("floating-point-mode")
    if weaker and _refusal(certificate, "arb") is None:
        return Verification(file, "undecided", reason=f"{reason}; it passes with --arithmetic arb")
    return Verification(file, "rejected", reason=reason)


def verify_file(path: str | Path, arithmetic: str | None = None) -> Verification:
    """Check one file in this process, with no cap on time or memory."""
    return verify_text(str(path), read_text(path), arithmetic)


def verify(
    *paths: str | Path, arithmetic: str | None = None, timeout: float = TIMEOUT, memory: float = MEMORY
) -> list[Verification]:
    """Check files, and the *.cert.json files in folders.

    A file whose check needs more than `timeout` seconds or `memory` GiB is undecided.
    """
    caps = Caps(timeout, memory)
    files: list[Path] = []
    for path in map(Path, paths):
        found = sorted(path.glob(f"*{SUFFIX}")) if path.is_dir() else [path]
        if not found:
            raise InputError(f"{path}: holds no *{SUFFIX} file")
        files += found
    if not files:
        raise InputError("no certificate was named")

    def capped(file: Path) -> Verification:
        try:
            return caps.call(verify_text, str(file), read_text(file), arithmetic)
        except Stopped as stop:
            return Verification(str(file), "undecided", reason=f"the check was {stop}")

    return side_by_side(capped, files)
