"""A sweep's folder: its settings, and a file for each finished batch of runs."""

import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import msgspec
from filelock import FileLock, Timeout

from certify.certificates import Record
from certify.support.command import note
from certify.support.errors import InputError
from certify.support.files import read_text, write_atomically
from certify.support.spreadsheets import csv_text
from flows.sweeping.settings import Settings

SETTINGS, PARTS, CERTIFICATES, TABLE, PLOT = "sweep.json", "parts", "certificates", "table.csv", "plot.png"


class Part(Record):
    sweep: str  # the settings' digest
    first: int
    crc32: int  # of the text of `results`
    results: msgspec.Raw  # a list, with an entry for each of the runs first, first + 1, ...


class Store:
    def __init__(self, folder: Path, settings: Settings) -> None:
        self.folder, self._settings, self._digest = folder, settings, settings.digest

    def write(self, name: str, content: bytes) -> None:
        # The first result claims the folder, so a sweep that could not start leaves it free for other settings.
        if not (self.folder / SETTINGS).exists():
            write_atomically(self.folder / SETTINGS, msgspec.json.format(msgspec.json.encode(self._settings)) + b"\n")
        write_atomically(self.folder / name, content)

    def save(self, first: int, results: Sequence[Any]) -> None:
        text = msgspec.json.encode(results)
        part = Part(self._digest, first, zlib.crc32(text, first), msgspec.Raw(text))
        self.write(f"{PARTS}/{first:08}-{len(results)}.json", msgspec.json.encode(part))

    def load(self, result_type: Any) -> Iterator[tuple[int, Any]]:
        """Each stored run's number and result. A run may be stored more than once."""
        for path in sorted((self.folder / PARTS).glob("[0-9]*.json")):
            try:
                part = msgspec.json.decode(path.read_bytes(), type=Part)
                if part.sweep != self._digest:
                    raise InputError(f"{path}: this belongs to a sweep with other settings; move it away")
                if zlib.crc32(part.results, part.first) != part.crc32:
                    raise msgspec.DecodeError("its checksum is wrong")
                results = msgspec.json.decode(part.results, type=list[result_type])
            except (msgspec.DecodeError, UnicodeDecodeError, OSError) as error:
                note(f"{path} is damaged, and is left out: {error}")
                continue
            yield from enumerate(results, part.first)

    def write_table(self, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
        self.write(TABLE, csv_text([header, *rows], "\n").encode())


@contextmanager
def open_store(folder: Path, settings: Settings) -> Iterator[Store]:
    """For one sweep at a time. The folder must be new to sweeps, or hold one with the same settings."""
    lock = FileLock(folder / ".lock")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock.acquire(timeout=0)
    except Timeout as error:
        raise InputError(f"another sweep is running in {folder}") from error
    except OSError as error:
        raise InputError(f"cannot write in {folder}: {error.strerror}") from error
    try:
        _require_free_or_same(folder, settings)
        yield Store(folder, settings)
    finally:
        lock.release()


def _require_free_or_same(folder: Path, settings: Settings) -> None:
    path = folder / SETTINGS
    if not path.exists():
        if taken := [name for name in (PARTS, CERTIFICATES, TABLE, PLOT) if (folder / name).exists()]:
            raise InputError(f"{folder} holds {taken[0]} but no {SETTINGS}; choose another folder")
        return
    try:
        stored = msgspec.json.decode(read_text(path), type=Settings)
    except msgspec.DecodeError as error:
        raise InputError(f"{path}: not a sweep of format version 1 ({error}); choose another folder") from error
    if stored == settings:
        return
    if (stored.sampling is None) != (settings.sampling is None):
        differences = ["a map of fates" if stored.sampling is None else "a phase diagram"]
    else:
        old, new = (_flat(each) for each in (stored, settings))
        differences = [name for name in old if old[name] != new[name]]
    raise InputError(
        f"{folder} holds a sweep with other settings ({', '.join(differences)}); "
        f"repeat those in {path} to resume it, or choose another folder"
    )


def _flat(settings: Settings) -> dict[str, Any]:
    fields = msgspec.structs.asdict(settings)
    sampling = fields.pop("sampling")
    return fields | (msgspec.structs.asdict(sampling) if sampling else {})
