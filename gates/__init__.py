"""The registry of claims: run them, keep the ledger, and verify certificates."""

lazy from gates.attachments import picture, quote
lazy from gates.ledger import read_ledger
lazy from gates.loading import load_claims
lazy from gates.registry import CannotRun, Measurement, claim, confirm, note
lazy from gates.reporting import report
lazy from gates.runner import run, run_all
lazy from gates.scaffold import init
lazy from gates.verifier import verify, verify_file

__all__ = [
    "CannotRun",
    "Measurement",
    "claim",
    "confirm",
    "init",
    "load_claims",
    "note",
    "picture",
    "quote",
    "read_ledger",
    "report",
    "run",
    "run_all",
    "verify",
    "verify_file",
]
