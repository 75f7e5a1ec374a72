"""What a claim attaches to its gate while it runs: pictures for the report, and numbers for the paper."""

import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from certify.numbers import Enclosure
from certify.support.errors import InputError
from certify.support.figures import save_figure
from gates.ledger import MACRO_NAME, Quote


@dataclass
class Attachments:
    pictures: list[tuple[str, bytes]] = field(default_factory=list)  # captions, with PNG files
    quotes: list[Quote] = field(default_factory=list)


_current: ContextVar[Attachments | None] = ContextVar("attachments", default=None)


@contextmanager
def collecting() -> Iterator[Attachments]:
    token = _current.set(attached := Attachments())
    try:
        yield attached
    finally:
        _current.reset(token)


def _attached() -> Attachments:
    if (attached := _current.get()) is None:
        raise InputError("call picture() and quote() inside a claim's function, and run it as a gate")
    return attached


def picture(caption: str, subject: Any) -> None:
    """Show a matplotlib figure in the report, or anything with a `plot(path)` method, such as a simulation."""
    attached, figure = _attached(), getattr(subject, "figure", subject)
    with tempfile.TemporaryDirectory() as scratch:
        draft = Path(scratch) / "draft.png"
        if hasattr(figure, "savefig"):
            save_figure(figure, draft)
        elif hasattr(subject, "plot"):
            subject.plot(draft)
        else:
            raise InputError(f"a picture is a matplotlib figure or has plot(path), unlike {type(subject).__name__}")
        attached.pictures.append((str(caption), draft.read_bytes()))


def quote(name: str, enclosure: Enclosure, *, digits: int | None = None) -> None:
    """Give a proved number, such as `result.box[0]`, the LaTeX macro `name`, with at most `digits` significant digits.

    The gate is red unless a certificate that the claim returns concludes exactly this enclosure.
    """
    if not (isinstance(name, str) and re.match(MACRO_NAME, name)) or name.startswith("end"):
        raise InputError(f"the name of a LaTeX macro has only letters and does not start with 'end', unlike {name!r}")
    if not isinstance(enclosure, Enclosure) or not enclosure.is_bounded():
        raise InputError(
            f"{name}: quote one bounded enclosure from a proved result, such as result.box[0], "
            f"result.state[0][1] or result.bracket, and not {str(enclosure)[:60]}"
        )
    if digits is not None and not (type(digits) is int and digits > 0):
        raise InputError(f"{name}: digits must be a whole number above 0, not {digits!r}")
    _attached().quotes.append(Quote(name, enclosure.spelled(), digits))
