"""Checking a certificate again, from the file alone."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import msgspec

from certify.certificates import Certificate, Envelope
from certify.results import Refusal
from certify.support.errors import InputError
from certify.support.files import read_text
from gates.kinds import find_kind

SUFFIX = ".cert.json"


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
        detail = f"{self.verdict}: {self.statement}" if self.accepted else self.reason
        return f"{self.status}  {self.file}\n  {detail}"


def _refusal(certificate: Certificate, arithmetic: str | None) -> str | None:
    try:
        certificate.check(arithmetic)
    except (Refusal, InputError) as error:
        return str(error)
    return None


def verify_file(path: str | Path, arithmetic: str | None = None) -> Verification:
    """Accepted only if the check gives the recorded verdict, on the recorded arithmetic or on the one named."""
    if arithmetic not in (None, "fast", "arb"):
        raise InputError(f"the arithmetic must be 'fast' or 'arb', not {arithmetic!r}")
    try:
        content = msgspec.json.decode(read_text(path))
    except (msgspec.DecodeError, RecursionError) as error:
        raise InputError(f"{path}: not a certificate: {error}") from error
    try:
        envelope = msgspec.convert(content, Envelope)
        certificate = find_kind(envelope.kind, envelope.version).open(envelope)
    except (msgspec.ValidationError, InputError) as error:
        return Verification(str(path), "rejected", reason=f"malformed: {error}")
    reason = _refusal(certificate, arithmetic)
    if reason is None:
        return Verification(str(path), "accepted", certificate.verdict, certificate.sentence())
    # Arb is the judge: what it accepts is true, even though the arithmetic that was asked for cannot tell.
    weaker = arithmetic == "fast" != certificate.arithmetic or reason.startswith("floating-point-mode")
    if weaker and _refusal(certificate, "arb") is None:
        return Verification(str(path), "undecided", reason=f"{reason}; it passes with --arithmetic arb")
    return Verification(str(path), "rejected", reason=reason)


def verify(*paths: str | Path, arithmetic: str | None = None) -> list[Verification]:
    """Check files, and the *.cert.json files in folders."""
    files: list[Path] = []
    for path in map(Path, paths):
        found = sorted(path.glob(f"*{SUFFIX}")) if path.is_dir() else [path]
        if not found:
            raise InputError(f"{path}: holds no *{SUFFIX} file")
        files += found
    if not files:
        raise InputError("no certificate was named")
    return [verify_file(file, arithmetic) for file in files]
