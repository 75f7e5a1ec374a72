"""Checking where a result will go."""

import os
from pathlib import Path

from certify.support.errors import InputError


def refuse_unwritable(path: Path) -> None:
    """Say so now, not after the training."""
    folder = next(parent for parent in path.absolute().parents if os.path.exists(parent))
    if not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise InputError(f"cannot write {path}: {folder} is not a writable folder")
