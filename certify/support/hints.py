"""What a slow search has found so far, kept so that it can go on after an interruption. No check may read it."""

import hashlib
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import msgspec

from certify.support.command import note
from certify.support.errors import WriteError
from certify.support.files import unfinished_work, write_atomically

_SECONDS_NOT_WORTH_KEEPING = 1.0


class Hints:
    def __init__(self, *problem: object) -> None:
        """`problem` is all that the search depends on, as values that JSON can hold."""
        self._path = unfinished_work(f"{hashlib.sha256(msgspec.json.encode(problem)).hexdigest()[:32]}.json")
        self._started = time.monotonic()
        self._found: dict[str, Any] = {}
        with suppress(OSError, ValueError, msgspec.DecodeError):
            self._found = msgspec.json.decode(self._path.read_bytes(), type=dict[str, Any])
            note("Going on from where an earlier search stopped. What it found will be proved afresh.")

    def recall[T](self, question: str, answer_type: Any, find: Callable[[], T]) -> T:
        with suppress(KeyError, msgspec.ValidationError):
            return msgspec.convert(self._found[question], answer_type)
        answer = self._found[question] = find()
        if time.monotonic() - self._started > _SECONDS_NOT_WORTH_KEEPING:
            with suppress(WriteError):
                write_atomically(self._path, msgspec.json.encode(self._found))
        return answer

    def forget(self) -> None:
        with suppress(OSError):
            self._path.unlink()
