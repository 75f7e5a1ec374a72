"""Reading text, writing without half-finished files, and the cache folder."""

import io
import os
import secrets
import shutil
import time
from contextlib import suppress
from functools import cache
from pathlib import Path

import platformdirs

from certify.support.errors import InputError, WriteError

MAX_FILE_BYTES = 256 * 2**20
_SECONDS_FOR_A_WRITE = 600
_SECONDS_TO_COME_BACK = 30 * 86_400


def read_text(path: str | Path) -> str:
    try:
        with open(path, "rb") as file:
            content = file.read(MAX_FILE_BYTES + 1)  # a pipe or a device has no size to ask for
    except (OSError, ValueError) as error:
        raise InputError(f"{path}: {getattr(error, 'strerror', error)}") from error
    if len(content) > MAX_FILE_BYTES:
        raise InputError(f"{path}: larger than the limit of {MAX_FILE_BYTES >> 20} MiB")
    try:
        return io.TextIOWrapper(io.BytesIO(content), encoding="utf-8-sig").read()
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}, line {line}: not UTF-8 text; save the file as UTF-8") from error


def write_atomically(path: str | Path, content: bytes) -> None:
    """A reader sees the old file or the whole new one, even if this process is killed."""
    try:
        if os.path.exists(path) and not os.path.isfile(path):  # a pipe or a device must not be replaced
            Path(path).write_bytes(content)
        else:
            _replace(Path(os.path.realpath(path)), content)
    except OSError as error:
        earlier = "; the file that is there is an earlier one" * os.path.isfile(path)
        raise WriteError(f"cannot write {path}: {error.strerror}{earlier}") from error


def _replace(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    remove_abandoned(path.parent, f".{'[0-9a-f]' * 16}.partial", _SECONDS_FOR_A_WRITE)
    partial = path.parent / f".{secrets.token_hex(8)}.partial"
    try:
        with partial.open("xb") as file:
            with suppress(OSError):
                shutil.copymode(path, partial)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


@cache
def remove_abandoned(folder: Path, pattern: str, seconds: float) -> None:
    """What killed processes left, once it is this old. Each process looks once, as a folder may be large."""
    for path in folder.glob(pattern):
        with suppress(OSError):
            if time.time() - path.stat().st_mtime > seconds:
                path.unlink()


def remove_earlier(*paths: Path) -> None:
    """Outputs of an earlier run, which would pass for this one's."""
    for path in paths:
        try:
            path.unlink(missing_ok=True)
        except OSError as error:
            raise WriteError(f"cannot replace {path}: {error.strerror}") from error


def refuse_unwritable(path: str | Path) -> None:
    """Say so before the work, and not after it."""
    if os.path.exists(path) and not os.path.isfile(path):
        return
    folder = next(parent for parent in Path(os.path.realpath(path)).parents if os.path.exists(parent))
    if not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise WriteError(f"cannot write {path}: {folder} is not a writable folder")


def cache_folder(name: str) -> Path:
    """A folder for things that can be made again: under ATTNCERT_CACHE, or the user's cache."""
    return Path(os.environ.get("ATTNCERT_CACHE") or platformdirs.user_cache_dir("attncert")) / name


def unfinished_work(name: str) -> Path:
    """Where a long computation keeps what it needs to go on after an interruption."""
    remove_abandoned(folder := cache_folder("unfinished"), "*", _SECONDS_TO_COME_BACK)
    return folder / name
