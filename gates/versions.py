"""The versions of what a gate ran on."""

import platform
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cache
from importlib import metadata

_ALWAYS = ("attncert", "python-flint", "numpy", "scipy", "numba", "sympy")
_IF_USED = ("torch", "transformers")


@cache
def _version(distribution: str) -> str:
    with suppress(metadata.PackageNotFoundError):
        return metadata.version(distribution)
    return "not installed as a package"


def versions() -> dict[str, str]:
    names = [*_ALWAYS, *(name for name in _IF_USED if name in sys.modules)]
    return {"python": platform.python_version()} | {name: _version(name) for name in names}


def merged_versions(workers: Sequence[Mapping[str, str]]) -> dict[str, str]:
    """Where workers differ, every version is listed."""
    names = sorted({name for worker in workers for name in worker})
    return {name: ", ".join(sorted({worker[name] for worker in workers if name in worker})) for name in names}
