"""Checking where a result will go."""

from certify.support.files import refuse_unwritable

__all__ = ["refuse_unwritable"]
