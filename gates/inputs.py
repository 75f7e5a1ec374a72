"""The files that a worker's gates have read, so that a finished gate is reused only while they stay the same."""

import os
import sys
import sysconfig
from contextlib import suppress
from functools import cache
from importlib.machinery import EXTENSION_SUFFIXES
from importlib.util import source_from_cache
from types import FrameType
from typing import Any

from certify.support.files import cache_folder

Stamps = dict[str, str]

_PACKAGES = tuple({sysconfig.get_path(name) + os.sep for name in ("purelib", "platlib")})
_PYTHON = (sysconfig.get_path("stdlib") + os.sep, "<frozen ")
_BEYOND_SIGHT = {"subprocess.Popen", "os.system", "os.posix_spawn", "os.fork", "ctypes.dlopen"}
_BEYOND_SIGHT |= {"socket.connect", "sqlite3.connect"}
_EVENTS = _BEYOND_SIGHT | {"open", "os.listdir", "os.scandir", "tempfile.mkdtemp", "tempfile.mkstemp"}
# Compiled libraries that leave the opening of a user's files to Python. h5py, torch and scipy.io do not.
_IN_SIGHT = {"PIL", "contourpy", "coverage", "flint", "kiwisolver", "markupsafe", "matplotlib", "msgspec", "numba"}
_IN_SIGHT |= {"numpy", "psutil", "scipy", "yaml"}


def stamp(path: str) -> str:
    try:
        status = os.stat(path)
    except OSError, ValueError:
        return "absent"
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


class _Watch:
    """For the whole life of the process, since one gate may use what an earlier one has read."""

    def __init__(self) -> None:
        # Installing or removing a package changes its folder, which so stands for all the files in it.
        self.stamps = {folder: stamp(folder) for folder in _PACKAGES}
        self.complete = True
        self._ignored = (*_PACKAGES, *_PYTHON, f"{cache_folder('').absolute()}{os.sep}", "/proc/", "/sys/", "/dev/")
        for module in list(sys.modules.values()):
            self._add(getattr(module, "__file__", None))
        sys.addaudithook(self._hook)

    def _hook(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event in _EVENTS:
            try:
                self._notice(event, arguments, sys._getframe(1))
            except OSError, TypeError, ValueError:  # it would otherwise be raised in the claim
                self.complete = False

    def _add(self, file: Any) -> None:
        if isinstance(file, str | bytes | os.PathLike):
            path = os.path.abspath(os.fsdecode(file))
            with suppress(ValueError):
                path = source_from_cache(path)
            if path not in self.stamps and not path.startswith(self._ignored):
                self.stamps[path] = stamp(path)

    def _notice(self, event: str, arguments: tuple[Any, ...], caller: FrameType) -> None:
        if event == "open":
            if not arguments[2] & os.O_WRONLY and not os.path.isdir(arguments[0]):
                self._add(arguments[0])
        elif event.startswith("tempfile."):
            self._ignored += (os.path.abspath(os.fsdecode(arguments[0])),)
        elif event in _BEYOND_SIGHT:
            while caller.f_back is not None and _is_pythons(caller.f_code.co_filename):
                caller = caller.f_back
            self.complete &= caller.f_code.co_filename.startswith(_PACKAGES)  # a library that looks at the machine
        elif "importlib" not in caller.f_code.co_filename:
            self._add(arguments[0] or ".")


def _is_pythons(file: str) -> bool:
    return file.startswith(_PYTHON) and not file.startswith(_PACKAGES)


def has_unseen_reader() -> bool:
    """Whether a compiled library is loaded that may have read files without Python's knowing."""
    files = (str(getattr(module, "__dict__", {}).get("__file__")) for module in list(sys.modules.values()))
    compiled = (file for file in files if file.endswith(tuple(EXTENSION_SUFFIXES)) and not _is_pythons(file))
    known = tuple(f"{folder}{name}{os.sep}" for folder in _PACKAGES for name in _IN_SIGHT)
    return "scipy.io" in sys.modules or any(not file.startswith(known) for file in compiled)


watch_inputs = cache(_Watch)


def inputs_so_far() -> Stamps | None:
    """Each file as it was when it was first read. None if a claim has asked another program for something."""
    watch = watch_inputs()
    return dict(watch.stamps) if watch.complete else None
