"""The options of a profile, and their limits."""

from dataclasses import dataclass
from pathlib import Path

from certify.support.errors import InputError
from nets.decay.protocols import CHAPTER_LENGTHS, MIN_LENGTH, PROTOCOLS

USUAL_LENGTH = 1024
MAX_LENGTH = 2**24
MAX_WINDOWS = 1024
MAX_TOKENS = 2**19  # read in one run, over all windows


@dataclass(frozen=True, kw_only=True)
class Settings:
    text: str | Path | None = None  # a file
    length: int | None = None
    windows: int | None = None
    protocol: str = "baseline"
    keep_whitespace: bool = False
    config_only: bool = False
    seed: int = 0
    device: str | None = None
    threads: int | None = None
    progress: bool = False

    def __post_init__(self) -> None:
        if self.protocol not in PROTOCOLS:
            raise InputError(f"the protocol must be {' or '.join(PROTOCOLS)}, not {self.protocol!r}")
        if self.random_tokens and self.text is not None:
            raise InputError("the chapter's protocol reads random tokens, so it takes no text")
        limits = {"length": (self.shortest, MAX_LENGTH), "windows": (1, MAX_WINDOWS), "seed": (0, 2**63 - 1)}
        for name, (least, most) in limits.items():
            value = getattr(self, name)
            if value is not None and (type(value) is not int or not least <= value <= most):
                raise InputError(f"{name} must be a whole number from {least} to {most}, not {value!r}")

    @property
    def random_tokens(self) -> bool:
        return self.protocol == "chapter"

    @property
    def shortest(self) -> int:
        return CHAPTER_LENGTHS[0] if self.random_tokens else MIN_LENGTH

    def length_within(self, context: int | None) -> int:
        """The length that was asked for, or else the usual one that fits the context."""
        limit = context or MAX_LENGTH
        usual = [n for n in CHAPTER_LENGTHS if n <= limit] if self.random_tokens else [min(USUAL_LENGTH, limit)]
        length = self.length or max(self.shortest, *usual, 0)
        if length > limit:
            raise InputError(f"a length of {length} is past the model's context of {context} tokens")
        return length

    def windows_of(self, length: int) -> int:
        # The chapter's protocol takes one pair from a window at each distance, so it needs more windows.
        count = self.windows or (24 if self.random_tokens else max(3, min(8, 8192 // length)))
        if count * length > MAX_TOKENS:
            raise InputError(f"{count} windows of {length} tokens are past the limit of {MAX_TOKENS} tokens in all")
        return count
