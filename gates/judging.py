"""Running one claim, and deciding whether its gate is green."""

import importlib.util
import json
import sys
import tempfile
import traceback
from contextlib import redirect_stdout, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from certify.results import Result
from certify.support.errors import InputError
from certify.support.files import read_text, write_atomically
from gates.ledger import Entry, Measured
from gates.registry import Claim, Measurement, Mismatch

if TYPE_CHECKING:
    from certify.certificates import Certificate
    from gates.verifier import Verification


def blank_entry(claim: Claim, observed: str, detail: str | None = None) -> Entry:
    return Entry(
        claim.id,
        claim.statement,
        claim.source,
        claim.evidence,
        claim.expected,
        observed,
        expected_reason=claim.reason,
        detail=detail,
    )


def judge(claim: Claim, folder: Path) -> Entry:
    missing = [module for module in claim.requires if importlib.util.find_spec(module) is None]
    if missing:
        return blank_entry(claim, "not-run", f"needs {', '.join(missing)}, which is not installed")
    try:
        with redirect_stdout(sys.stderr):
            returned = claim.function()
        outcomes = list(returned) if isinstance(returned, list | tuple) else [returned]
        wanted = Result if claim.evidence == "proved" else Measurement
        if not outcomes or not all(isinstance(outcome, wanted) for outcome in outcomes):
            raise TypeError(f"a claim that expects {claim.expected} must return a {wanted.__name__}, or a list of them")
        entry = _proved(claim, outcomes, folder) if claim.evidence == "proved" else _measured(claim, outcomes)
    except Mismatch as mismatch:
        return blank_entry(claim, "mismatch", str(mismatch))
    except (Exception, SystemExit) as error:
        traceback.print_exc()
        return blank_entry(claim, "error", f"{type(error).__name__}: {error}")
    entry.green = (entry.observed, entry.reason) == (claim.expected, claim.reason)
    return entry


def _measured(claim: Claim, measurements: list[Measurement]) -> Entry:
    entry = blank_entry(claim, "holds" if all(m.holds for m in measurements) else "fails")
    for m in measurements:
        error, seed = (
            None if m.standard_error is None else float(m.standard_error),
            None if m.seed is None else int(m.seed),
        )
        entry.measurements.append(
            Measured(m.label, float(m.value), float(m.target), float(m.tolerance), m.holds, error, seed)
        )
    return entry


def _proved(claim: Claim, results: list[Any], folder: Path) -> Entry:
    subject = results[0]
    entry = blank_entry(claim, str(subject.verdict), subject.advice)
    entry.reason = subject.reason
    for result in results:
        if result is not subject and not result.proved:
            entry.observed, entry.detail = "unsupported", f"a supporting result is {result}"
        if result.verdict == "undecided":
            continue
        count = len(entry.certificates)
        name = f"{claim.id}{f'+{count + 1}' if count else ''}.cert.json"
        verification = None if result.certificate is None else _store(result.certificate, folder / name)
        if verification is None or not verification.accepted or verification.verdict != result.verdict:
            entry.observed = "rejected"
            entry.detail = "there is no certificate" if verification is None else verification.reason
            break
        entry.certificates.append(name)
        entry.verified.append(verification.statement or "")
    return entry


def _store(certificate: "Certificate", path: Path) -> "Verification":
    """Verify the certificate as a file. One already at `path` stays if it says the same and still verifies."""
    from gates.verifier import verify_file

    with suppress(InputError, ValueError):
        old, new = json.loads(read_text(path)), json.loads(json.dumps(certificate.to_json()))
        same = isinstance(old, dict) and all(old.get(key) == new[key] for key in ("kind", "verdict", "statement"))
        if same and (verification := verify_file(path)).accepted:
            return verification
    with tempfile.TemporaryDirectory() as scratch:
        draft = Path(scratch) / path.name
        certificate.save(draft)
        verification = verify_file(draft)
        if verification.accepted:
            write_atomically(path, draft.read_bytes())
    return verification
