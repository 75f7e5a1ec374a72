"""Running one claim, and deciding whether its gate is green. Files are returned, as the worker may be remote."""

import hashlib
import importlib.util
import json
import sys
import tempfile
import traceback
from collections.abc import Mapping
from contextlib import redirect_stdout, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from certify.results import Result
from certify.support.errors import InputError, WriteError
from certify.support.files import write_atomically
from gates.attachments import Attachments, collecting
from gates.inputs import Stamps, has_unseen_reader, inputs_so_far, watch_inputs
from gates.ledger import PICTURES, Entry, Measured, Picture
from gates.quoting import unsupported_quote
from gates.registry import CannotRun, Claim, Measurement, Mismatch
from gates.versions import versions
lazy from certify.certificates import Certificate
lazy from gates.verifier import Verification, verify_file


@dataclass
class Judgement:
    entry: Entry
    files: dict[str, bytes] = field(default_factory=dict)  # by their paths from the ledger's folder
    versions: dict[str, str] = field(default_factory=dict)
    inputs: Stamps | None = None
    may_have_other_inputs: bool = False


def fingerprint(certificate: Mapping[str, Any]) -> str:
    """Equal for two certificates that state the same thing, whatever their witnesses."""
    stated = json.dumps([certificate.get(key) for key in ("kind", "verdict", "statement")], sort_keys=True)
    return hashlib.sha256(stated.encode()).hexdigest()


def blank_entry(claim: Claim, observed: str, detail: str | None = None) -> Entry:
    return Entry(
        claim.id,
        claim.statement,
        claim.source,
        claim.evidence,
        claim.expected,
        observed,
        expected_reason=claim.reason,
        detail=detail and detail.encode(errors="backslashreplace").decode(),
    )


def judge(task: tuple[Claim, Mapping[str, bytes]]) -> Judgement:
    """The task is a claim, with the certificates that an earlier run left for it."""
    claim, earlier = task
    watch_inputs()
    files: dict[str, bytes] = {}
    with collecting() as attached:
        try:
            entry = _observe(claim, earlier, attached, files)
        except (CannotRun, WriteError) as obstacle:
            return Judgement(blank_entry(claim, "not-run", str(obstacle)))
        except Mismatch as mismatch:
            entry = blank_entry(claim, "mismatch", f"{mismatch}{_place(mismatch)}{_finding(mismatch)}")
        except (Exception, SystemExit) as error:
            traceback.print_exc()
            entry = blank_entry(claim, "error", f"{type(error).__name__}: {error}".removesuffix(": ") + _place(error))
    files = {name: files[name] for name in entry.certificates}
    for index, (caption, png) in enumerate(attached.pictures):
        name = _file_name(claim, index, ".png")
        files[f"{PICTURES}/{name}"] = png
        entry.pictures.append(Picture(caption, name, hashlib.sha256(png).hexdigest()))
    return Judgement(entry, files, versions(), inputs_so_far(), has_unseen_reader())


def _place(error: BaseException) -> str:
    """The last line of a claims file on the way to the error."""
    for frame, line in reversed(list(traceback.walk_tb(error.__traceback__))):
        if frame.f_globals.get("__name__") == "__claims__":
            return f" ({Path(frame.f_code.co_filename).name}, line {line})"
    return ""


def _finding(mismatch: Mismatch) -> str:
    """What the result nearest to the failed `confirm` says, so that the author sees what was found instead."""
    for frame, _ in reversed(list(traceback.walk_tb(mismatch.__traceback__))):
        if results := [value for value in frame.f_locals.values() if isinstance(value, Result)]:
            found = results[-1]
            return f". The search found: {found if found.certificate is None else found.certificate.sentence()}"
    return ""


def _file_name(claim: Claim, index: int, suffix: str) -> str:
    return f"{claim.id}{f'+{index + 1}' if index else ''}{suffix}"


def _installed(module: str) -> bool:
    try:
        return importlib.util.find_spec(module) is not None
    except ModuleNotFoundError:  # its parent package
        return False


def _observe(claim: Claim, earlier: Mapping[str, bytes], attached: Attachments, files: dict[str, bytes]) -> Entry:
    if missing := [module for module in claim.requires if not _installed(module)]:
        raise CannotRun(f"needs {', '.join(missing)}, which is not installed")
    with redirect_stdout(sys.stderr):
        returned = claim.function()
    outcomes = list(returned) if isinstance(returned, list | tuple) else [returned]
    wanted = Result if claim.evidence == "proved" else Measurement
    if not outcomes or not all(isinstance(outcome, wanted) for outcome in outcomes):
        raise TypeError(f"a claim that expects {claim.expected} must return a {wanted.__name__}, or a list of them")
    entry = _proved(claim, outcomes, earlier, files) if claim.evidence == "proved" else _measured(claim, outcomes)
    entry.green = (entry.observed, entry.reason) == (claim.expected, claim.reason)
    if entry.green:
        entry.quotes = attached.quotes
        if complaint := unsupported_quote(entry.quotes, map(json.loads, files.values())):
            entry.overrule("mismatch", complaint)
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


def _proved(claim: Claim, results: list[Any], earlier: Mapping[str, bytes], files: dict[str, bytes]) -> Entry:
    subject = results[0]
    entry = blank_entry(claim, str(subject.verdict), subject.advice)
    entry.reason = subject.reason
    for result in results:
        if result is not subject and not result.proved:
            entry.observed, entry.detail = "unsupported", f"a supporting result is {result}"
        if result.verdict == "undecided":
            continue
        if result.certificate is None:
            entry.overrule("rejected", "there is no certificate")
            break
        name = _file_name(claim, len(entry.certificates), ".cert.json")
        content, verification = _verified(result.certificate, earlier.get(name))
        if not verification.accepted or verification.verdict != result.verdict:
            entry.overrule("rejected", verification.reason)
            break
        files[name] = content
        entry.certificates.append(name)
        entry.verified.append(verification.statement or "")
        entry.fingerprints.append(fingerprint(json.loads(content)))
    return entry


def _verified(certificate: Certificate, earlier: bytes | None) -> tuple[bytes, Verification]:
    """Verify the certificate as a file. The earlier one stays if it says the same and still verifies."""
    with tempfile.TemporaryDirectory() as scratch:
        draft = Path(scratch) / "draft.cert.json"
        with suppress(InputError, ValueError):
            old = earlier and json.loads(earlier)
            if earlier and isinstance(old, dict) and fingerprint(old) == fingerprint(certificate.to_json()):
                write_atomically(draft, earlier)
                if (verification := verify_file(draft)).accepted:
                    return earlier, verification
        certificate.save(draft)
        return draft.read_bytes(), verify_file(draft)
