"""How the fast arithmetic's kernels are compiled and cached."""

import hashlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import flint
import numba

from certify.support.command import note
from certify.support.files import cache_folder

_HERE = Path(__file__).parent


@cache
def _folder(home: Path) -> Path:
    """numba misses edits to callees in other files, so each version of the sources gets its own cache."""
    sources = sorted({*home.glob("*.py"), *_HERE.glob("*.py"), *(_HERE.parent / "graph").glob("*.py")})
    key = b"".join(map(Path.read_bytes, sources)) + f"{numba.__version__} {flint.__version__} {home}".encode()
    folder = cache_folder("kernels") / hashlib.sha256(key).hexdigest()[:20]
    if not folder.exists():
        _announce()
    return folder


@cache
def _announce() -> None:
    note("Compiling the fast arithmetic. This happens once, and takes a few seconds.")


# Without an explicit fastmath=False, a function inherits the setting of its first caller.
_OPTIONS: dict[str, Any] = {"fastmath": False, "error_model": "numpy"}


def scalar(function: Callable[..., Any]) -> Any:
    """A helper that is compiled into the kernels that call it."""
    return numba.njit(**_OPTIONS)(function)


def kernel(signature: str) -> Callable[[Callable[..., Any]], Any]:
    """A function that Python calls, compiled or loaded on import. It may call its own folder, and this one."""

    def compile_now(function: Callable[..., Any]) -> Any:
        config: Any = numba.config
        usual, config.CACHE_DIR = config.CACHE_DIR, str(_folder(Path(function.__code__.co_filename).parent))
        try:
            return numba.njit(signature, cache=True, **_OPTIONS)(function)
        finally:
            config.CACHE_DIR = usual

    # CPython maps and unmaps a block of frames each time that a call crosses its edge, which costs the deeply
    # recursive compiler seconds. One oversized frame makes it map a block that the whole compilation fits in.
    compile_now.__code__ = compile_now.__code__.replace(co_stacksize=70_000)
    return compile_now
