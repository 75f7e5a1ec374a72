"""The three verdicts, and what a proving call returns."""

from collections.abc import Callable
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from pathlib import Path
from typing import Any, NoReturn, Self

from certify.support.errors import InputError
from certify.support.timing import working_time
lazy from certify.certificates import Certificate

type CertificateMaker = Callable[[], Certificate]  # a field's annotation would run the lazy import


class Verdict(StrEnum):
    PROVED = "proved"
    REFUTED = "refuted"
    UNDECIDED = "undecided"


class Refusal(Exception):
    """A check did not go through. That says nothing about whether the statement is true."""

    def __init__(self, reason: str, advice: str) -> None:
        super().__init__(reason, advice)
        self.reason, self.advice = reason, advice

    def __str__(self) -> str:
        return f"{self.reason}: {self.advice}"


def require(condition: object, advice: str) -> None:
    """For a check whose findings must agree with the statement."""
    if not condition:
        raise Refusal("not-as-stated", advice)


@dataclass(kw_only=True)
class Result:
    verdict: Verdict
    reason: str | None = None  # a code, when undecided
    advice: str | None = None
    seconds: float = 0.0
    # Deferred, since writing out a large function can cost more than proving something about it.
    make_certificate: CertificateMaker | None = field(default=None, repr=False, compare=False)

    def __bool__(self) -> NoReturn:
        raise TypeError("a result has three verdicts, so it is neither true nor false; test result.proved")

    @classmethod
    def undecided(cls, refusal: Refusal, **details: Any) -> Self:
        return cls(verdict=Verdict.UNDECIDED, reason=refusal.reason, advice=refusal.advice, **details)

    @classmethod
    def of(cls, certificate: Certificate, **details: Any) -> Self:
        return cls(verdict=certificate.verdict, make_certificate=lambda: certificate, **details)

    @property
    def proved(self) -> bool:
        return self.verdict == Verdict.PROVED

    @cached_property
    def certificate(self) -> Certificate | None:
        return None if self.make_certificate is None else self.make_certificate()

    def save(self, path: str | Path) -> None:
        if self.certificate is None:
            raise InputError(f"an undecided result has no certificate ({self.reason})")
        self.certificate.save(path)

    def details(self) -> dict[str, Any]:
        """The JSON keys particular to this kind of result."""
        return {}

    def to_json(self) -> dict[str, Any]:
        common: dict[str, Any] = {"verdict": self.verdict, "seconds": self.seconds}
        if self.certificate is None:
            common |= {"reason": self.reason, "advice": self.advice}
        else:
            common |= {"statement": self.certificate.sentence(), "arithmetic": self.certificate.arithmetic}
        return common | self.details()

    def __str__(self) -> str:
        if self.certificate is None:
            return f"undecided ({self.reason}): {self.advice}"
        return f"{self.verdict}: {self.certificate.sentence()}"


def conclude[R: Result](result_type: type[R], search_and_check: Callable[[], R], **when_undecided: Any) -> R:
    """Time a proof, and turn a refusal into the verdict undecided. Other exceptions are errors, and pass."""
    started = working_time()
    try:
        result = search_and_check()
    except Refusal as refusal:
        result = result_type.undecided(refusal, **when_undecided)
    result.seconds = working_time() - started
    return result
