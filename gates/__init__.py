"""The registry of claims: run them, keep the ledger, and verify certificates."""

from certify.support.lazy import lazy_names

__getattr__, __dir__, __all__ = lazy_names(
    __name__,
    {
        "registry": "claim confirm note Measurement CannotRun",
        "loading": "load_claims",
        "attachments": "picture quote",
        "runner": "run run_all",
        "verifier": "verify verify_file",
        "ledger": "read_ledger",
        "reporting": "report",
        "scaffold": "init",
    },
)
