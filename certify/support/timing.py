"""The time that a proof takes, apart from the heavy imports on its way."""

import time
from importlib import import_module
from typing import Any

_import_seconds = 0.0


def imported(module: str) -> Any:
    """For a heavy module that only some proofs need. Its import does not count in `working_time`."""
    global _import_seconds
    started = time.process_time()
    found = import_module(module)
    _import_seconds += time.process_time() - started
    return found


def working_time() -> float:
    return time.process_time() - _import_seconds
