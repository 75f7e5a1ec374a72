"""Holding a ledger against the files beside it. Either may have changed since the run."""

import hashlib
import json
from contextlib import suppress
from pathlib import Path

from certify.support.errors import InputError
from certify.support.files import read_text
from gates.judging import fingerprint
from gates.ledger import EVIDENCE, PICTURES, Entry, Picture
from gates.quoting import unsupported_quote
from gates.verifier import verify_file


def audit(entry: Entry, folder: Path) -> list[str]:
    """The texts of the entry's certificates, verified again. If they do not bear it out, the entry turns red."""
    try:
        return _borne_out(entry, folder)
    except InputError as error:
        entry.overrule("rejected", str(error).replace(f"{folder}/", ""))
        entry.certificates, entry.verified, entry.fingerprints = [], [], []
        return []


def _borne_out(entry: Entry, folder: Path) -> list[str]:
    if EVIDENCE.get(entry.expected) != entry.evidence:
        raise InputError(f"no claim expects {entry.expected!r} on the evidence {entry.evidence!r}")
    texts, verdicts, sentences = [], [], []
    for name in entry.certificates:
        verification = verify_file(folder / name)
        if not verification.accepted:
            raise InputError(f"{name} no longer verifies: {verification.reason}")
        texts.append(read_text(folder / name))
        verdicts.append(verification.verdict)
        sentences.append(verification.statement or "")
    contents = [json.loads(text) for text in texts]
    # A sentence abbreviates, and may be reworded by a later release, so it decides only where there is no fingerprint.
    same = entry.fingerprints == [*map(fingerprint, contents)] if entry.fingerprints else entry.verified == sentences
    if not same:
        raise InputError("a certificate now states something else than it did in this run; run the gate again")
    entry.verified = sentences
    if entry.observed in ("proved", "refuted") and verdicts != [entry.observed] + ["proved"] * (len(verdicts) - 1):
        raise InputError(f"no certificate establishes the verdict {entry.observed}")
    if entry.observed in ("holds", "fails"):
        holds = [abs(m.value - m.target) <= m.tolerance for m in entry.measurements]
        if not holds or holds != [m.holds for m in entry.measurements] or all(holds) != (entry.observed == "holds"):
            raise InputError("the recorded measurements do not give the recorded outcome")
    if entry.green and (entry.observed, entry.reason) != (entry.expected, entry.expected_reason):
        raise InputError("it is recorded as green, but did not observe what it expected")
    if complaint := unsupported_quote(entry.quotes, contents):
        raise InputError(complaint)
    return texts


def read_picture(picture: Picture, folder: Path) -> bytes | None:
    """None if the file is gone, or comes from another run."""
    with suppress(OSError):
        png = (folder / PICTURES / picture.file).read_bytes()
        if hashlib.sha256(png).hexdigest() == picture.sha256:
            return png
    return None
