"""numba's cache, made safe against a torn file, a full disk and a folder that is read-only.

As it comes, it raises on the first two, runs machine code that nothing has checked, and on the last moves to another
folder, where it would go on using a kernel after an edit to its callee.
"""

import hashlib
import pickle
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numpy.ma  # noqa: F401 (numba imports it in the first call of a kernel, which is timed)
from numba.core import caching, serialize
from numba.core.runtime.nrt import rtsys

from certify.support.command import note

_note_once = cache(note)


def cached(dispatcher: Any, folder: Path, announcement: str) -> Any:
    """In place of `cache=True`, for a function that has not been compiled yet. A compilation is announced."""

    class Locator(caching.UserProvidedCacheLocator):
        @classmethod
        def from_function(cls, function: Any, file: str) -> Any:
            return cls(function, file)

        def get_cache_path(self) -> str:
            return str(folder)

    class Checksummed(caching.CompileResultCacheImpl):
        _locator_classes = [Locator]  # noqa: RUF012

        def reduce(self, compiled: Any) -> tuple[bytes, bytes]:
            content = serialize.dumps(super().reduce(compiled))
            return hashlib.sha256(content).digest(), content

        def rebuild(self, context: Any, stored: tuple[bytes, bytes]) -> Any:
            if hashlib.sha256(stored[1]).digest() != stored[0]:
                raise pickle.UnpicklingError("the checksum is wrong")
            return super().rebuild(context, pickle.loads(stored[1]))

    class Cache(caching.FunctionCache):
        _impl_class: Any = Checksummed

        def load_overload(self, signature: Any, context: Any) -> Any:
            rtsys.initialize(context)  # numba would also import its whole compiler, a third of a command's start-up
            try:
                if (compiled := self._load_overload(signature, context)) is not None:
                    return compiled
            except Exception:  # unpickling a damaged file may raise anything
                with suppress(OSError):
                    self.flush()
            _note_once(announcement)
            return None

        def save_overload(self, signature: Any, compiled: Any) -> None:
            try:
                super().save_overload(signature, compiled)
            except Exception as error:  # it reads the index first, which may be damaged and read-only
                cause = getattr(error, "strerror", None) or "a file there is damaged"
                _note_once(f"Cannot cache compiled code in {folder.parent}: {cause}. ATTNCERT_CACHE moves the cache.")

    dispatcher._cache = Cache(dispatcher.py_func)
    return dispatcher
