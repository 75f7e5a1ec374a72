"""A certificate is a statement and a witness. Its kind supplies the check, and the sentence that is printed."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec

from certify.arithmetic.arb import DEFAULT_PRECISION, MAX_PRECISION
from certify.arithmetic.choice import intervals
from certify.arithmetic.intervals import Intervals
from certify.results import Verdict, require
from certify.support.files import write_atomically

FORMAT = "attncert-certificate"

Pair = tuple[str, str]


class Record(msgspec.Struct, forbid_unknown_fields=True, omit_defaults=True):
    """A part of a certificate. A key that no check reads could only mislead, so it is an error."""


class NoWitness(Record):
    """For a check that is a decision procedure."""


class Envelope(Record):
    format: Literal["attncert-certificate"]
    kind: str
    version: int
    verdict: Literal["proved", "refuted"]
    arithmetic: Literal["fast", "arb", "exact"]
    statement: Any
    witness: Any
    precision: Annotated[int, msgspec.Meta(ge=53, le=MAX_PRECISION)] | None = None


@dataclass(frozen=True)
class Kind[S, W]:
    name: str
    version: int
    statement_type: type[S]
    witness_type: type[W]
    check: Callable[[S, W, Intervals], Verdict]  # proved or refuted; it raises Refusal if it can show neither
    describe: Callable[[S, Verdict], str]

    def certificate(self, verdict: Verdict, statement: S, witness: W, arithmetic: Intervals | None) -> Certificate:
        """For a search that has run the check's theorem itself. None stands for exact arithmetic."""
        name = "exact" if arithmetic is None else arithmetic.name
        precision = arithmetic.precision if arithmetic is not None and name == "arb" else None
        return Certificate(self, verdict, statement, witness, name, precision)

    def establish(self, statement: S, witness: W, arithmetic: Intervals | None = None) -> Certificate:
        verdict = self.check(statement, witness, arithmetic or intervals("arb"))
        return self.certificate(verdict, statement, witness, arithmetic)

    def open(self, envelope: Envelope) -> Certificate:
        statement = msgspec.convert(envelope.statement, self.statement_type)
        witness = msgspec.convert(envelope.witness, self.witness_type)
        return Certificate(self, Verdict(envelope.verdict), statement, witness, envelope.arithmetic, envelope.precision)


@dataclass(frozen=True)
class Certificate:
    kind: Kind[Any, Any]
    verdict: Verdict
    statement: Any
    witness: Any
    arithmetic: str
    precision: int | None

    def sentence(self) -> str:
        """On one line, whatever white space the statement's formulas hold."""
        return " ".join(self.kind.describe(self.statement, self.verdict).split())

    def check(self, arithmetic: str | None = None) -> None:
        """Raise Refusal unless the check gives the recorded verdict, on the named or the recorded arithmetic."""
        name = arithmetic or self.arithmetic
        chosen = intervals("arb" if name == "exact" else name, self.precision or DEFAULT_PRECISION)
        found = self.kind.check(self.statement, self.witness, chosen)
        require(found == self.verdict, f"the file records {self.verdict}, and the check gives {found}")

    def to_json(self) -> dict[str, Any]:
        head = {"format": FORMAT, "kind": self.kind.name, "version": self.kind.version, "verdict": self.verdict}
        head |= {"arithmetic": self.arithmetic} | ({"precision": self.precision} if self.precision else {})
        return msgspec.to_builtins(head | {"statement": self.statement, "witness": self.witness})

    def content(self) -> bytes:
        return (_layout(self.to_json(), 0) + "\n").encode()

    def save(self, path: str | Path) -> None:
        write_atomically(path, self.content())


def _layout(value: Any, depth: int) -> str:
    """JSON with one key a line at the top two levels, so that a statement reads well and a witness stays small."""
    if depth == 2 or not isinstance(value, dict) or not value:
        return json.dumps(value, ensure_ascii=False, allow_nan=False)
    lines = [f"{'  ' * (depth + 1)}{json.dumps(key)}: {_layout(item, depth + 1)}" for key, item in value.items()]
    return "{\n" + ",\n".join(lines) + f"\n{'  ' * depth}}}"


def listing(items: list[str], most: int = 12) -> str:
    """A list for a sentence."""
    return "; ".join(items[:most]) + (f"; and {len(items) - most} more, as stated in the file" * (len(items) > most))
