"""Importing on first use, so that `--help` and small problems stay quick."""

import sys
import time
from collections.abc import Callable, Mapping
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


def lazy_names(package: str, names_by_module: Mapping[str, str]) -> tuple[Callable[[str], Any], Any, list[str]]:
    """The `__getattr__`, `__dir__` and `__all__` of `package`, from each module's space-separated names."""
    homes = {name: module for module, names in names_by_module.items() for name in names.split()}

    def find(name: str) -> Any:
        if name not in homes:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        return getattr(import_module(f"{package}.{homes[name]}"), name)

    return find, lambda: [*homes, *vars(sys.modules[package])], sorted(homes)
