"""How the fast arithmetic's kernels are compiled and cached."""

import hashlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import flint
import numba

from certify.support.files import cache_folder
from certify.support.kernel_cache import cached

_HERE = Path(__file__).parent
_ANNOUNCEMENT = "Compiling the fast arithmetic. This happens once, and takes a few seconds."


@cache
def _folder(home: Path) -> Path:
    """numba misses edits to callees in other files, so each version of the sources gets its own cache."""
    sources = sorted({*home.glob("*.py"), *_HERE.glob("*.py"), *(_HERE.parent / "graph").glob("*.py")})
    key = b"".join(map(Path.read_bytes, sources)) + f"{numba.__version__} {flint.__version__} {home}".encode()
    return cache_folder("kernels") / hashlib.sha256(key).hexdigest()[:20]


# Without an explicit fastmath=False, a function inherits the setting of its first caller.
_OPTIONS: dict[str, Any] = {"fastmath": False, "error_model": "numpy"}


def scalar(function: Callable[..., Any]) -> Any:
    """A helper that is compiled into the kernels that call it."""
    return numba.njit(**_OPTIONS)(function)


def kernel(signature: str) -> Callable[[Callable[..., Any]], Any]:
    """A function that Python calls, compiled or loaded on import. It may call its own folder, and this one."""

    def compile_now(function: Callable[..., Any]) -> Any:
        compiled = cached(scalar(function), _folder(Path(function.__code__.co_filename).parent), _ANNOUNCEMENT)
        compiled.compile(signature)
        compiled.disable_compile()
        return compiled

    # CPython maps and unmaps a block of frames each time that a call crosses its edge, which costs the deeply
    # recursive compiler seconds. One oversized frame makes it map a block that the whole compilation fits in.
    compile_now.__code__ = compile_now.__code__.replace(co_stacksize=70_000)
    return compile_now
