"""Reading text, writing without half-finished files, and the cache folder."""

import os
import secrets
from pathlib import Path

import platformdirs

from certify.support.errors import InputError

MAX_FILE_BYTES = 256 * 2**20


def read_text(path: str | Path) -> str:
    try:
        if Path(path).stat().st_size > MAX_FILE_BYTES:
            raise InputError(f"{path}: larger than the limit of {MAX_FILE_BYTES >> 20} MiB")
        return Path(path).read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}, line {line}: not UTF-8 text; save the file as UTF-8") from error


def write_atomically(path: str | Path, content: bytes) -> None:
    """A reader sees the old file or the whole new one, even if this process is killed."""
    path = Path(path)
    partial = path.parent / f".{secrets.token_hex(8)}.partial"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with partial.open("xb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from error


def cache_folder(name: str) -> Path:
    """A folder for things that can be made again: under ATTNCERT_CACHE, or the user's cache."""
    return Path(os.environ.get("ATTNCERT_CACHE") or platformdirs.user_cache_dir("attncert")) / name
