"""The exceptions that mean "the input or the surroundings are at fault", and not the product."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


class InputError(ValueError):
    """Bad input or usage. The message names the cause and, where it can, the fix."""


class NoNetwork(InputError):
    """Something had to be fetched, and its server did not answer."""


class WriteError(InputError):
    """A file could not be written. `result` is what had been found by then, if anything."""

    result: Any = None


@contextmanager
def delivering(result: Any) -> Iterator[None]:
    """Around the writing of a result's files, so that a full disk does not cost the result."""
    try:
        yield
    except WriteError as error:
        error.result = result
        raise
