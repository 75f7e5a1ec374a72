"""The gates that an unfinished run has passed. While its folder is there, the ledger beside it is an earlier run's."""

import hashlib
import json
import os
import shutil
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import msgspec

from certify.support.errors import WriteError
from certify.support.files import write_atomically
from gates.audit import audit, read_picture
from gates.inputs import Stamps, stamp
from gates.judging import Judgement
from gates.ledger import Entry
from gates.registry import Claim

UNFINISHED = ".unfinished"
_SHELLS_OWN = ("_", "OLDPWD", "SHLVL", "LINES", "COLUMNS")


class _Passed(msgspec.Struct):
    key: str
    inputs: Stamps
    entry: Entry
    versions: dict[str, str]


class Journal:
    def __init__(self, ledger: Path, text: str | None) -> None:
        """`ledger` has no suffix. `text` is that of the claims; without it, nothing shows that they are the same."""
        self._folder, self._text = ledger.with_suffix(UNFINISHED), text
        self._is_new = not self._folder.exists()
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            os.utime(self._folder)
        except OSError as error:
            raise WriteError(f"cannot write in {ledger.parent}: {error.strerror}") from error

    def __str__(self) -> str:
        return str(self._folder)

    def _key(self, claim: Claim) -> str:
        environment = sorted(item for item in os.environ.items() if self._text and item[0] not in _SHELLS_OWN)
        return hashlib.sha256(
            json.dumps([repr(replace(claim, function=int)), self._text, os.getcwd(), environment]).encode()
        ).hexdigest()

    def record(self, claim: Claim, judgement: Judgement) -> None:
        in_sight = self._text == "" or not judgement.may_have_other_inputs  # the built-in claims read no user's file
        if judgement.entry.green and judgement.inputs is not None and self._text is not None and in_sight:
            passed = _Passed(self._key(claim), judgement.inputs, judgement.entry, judgement.versions)
            with suppress(WriteError):  # the worst is to run it again
                write_atomically(self._folder / f"{claim.id}.json", json.dumps(msgspec.to_builtins(passed)).encode())

    def passed(self, claim: Claim) -> Judgement | None:
        """Its green judgement, if nothing that it read has changed and its certificates pass the verifier again."""
        try:
            passed = msgspec.convert(json.loads((self._folder / f"{claim.id}.json").read_bytes()), _Passed)
        except OSError, ValueError, msgspec.ValidationError:
            return None
        if passed.key != self._key(claim) or any(stamp(path) != then for path, then in passed.inputs.items()):
            return None
        entry, beside = passed.entry, self._folder.parent
        audit(entry, beside)
        whole = entry.green and all(read_picture(picture, beside) for picture in entry.pictures)
        return Judgement(entry, versions=passed.versions) if whole else None

    def withdraw(self) -> None:
        """For a run that could not start, which leaves the earlier ledger as good as it was."""
        if self._is_new:
            self.close()

    def close(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)
