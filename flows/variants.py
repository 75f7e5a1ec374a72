"""The variants of attention that the field takes, beyond the choice of kernel."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from certify.certificates import Record
from certify.numbers import exact
from certify.support.errors import InputError

Matrix = list[list[str]]
MAX_HEADS = 64
FROM_FLOATS = " (each number exactly as written, from floats read as their binary values)"


class Head(Record):
    """Scores are <Q x_i, K x_j>, and values are V x_j. A matrix that is left out is the identity."""

    query: Matrix | None = None
    key: Matrix | None = None
    value: Matrix | None = None


class Mixing(NamedTuple):
    """A variant, with its matrices as arrays of the kind that the tokens are."""

    normalised: bool = True
    visible: Any = None  # 1 where token i attends to token j
    heads: Sequence[tuple[Any, Any, Any]] = ((None, None, None),)


class Variant(Record):
    unnormalised: bool = False  # divide by the total mass, and not by each row's total weight
    causal: bool = False  # token i attends to tokens 0 to i
    heads: list[Head] | None = None  # whose pulls are added
    binary: bool = False  # where the matrices came from; it changes none of their numbers

    def __post_init__(self) -> None:
        if self.heads is not None and not 1 <= len(self.heads) <= MAX_HEADS:
            raise InputError(f"there must be 1 to {MAX_HEADS} heads")

    def mixing(self, count: int, dimension: int, convert: Callable[[Any], Any]) -> Mixing:
        """`convert` takes rows of exact numbers to an array."""
        heads = []
        for number, head in enumerate(self.heads or [Head()], 1):
            parts = (head.query, head.key, head.value)
            heights = [dimension if part is None else len(part) for part in parts]
            widths = {len(row) for part in parts for row in part or []}
            if widths - {dimension} or not heights[0] == heights[1] > 0 or heights[2] != dimension:
                raise InputError(
                    f"head {number}: for tokens in R^{dimension}, V must be {dimension} x {dimension}, "
                    f"and Q and K must both be k x {dimension}"
                )
            query, key, value = (
                None if part is None else convert([list(map(exact, row)) for row in part]) for part in parts
            )
            heads.append((query, key, value))
        visible = convert(np.tri(count, dtype=int).tolist()) if self.causal else None
        return Mixing(not self.unnormalised, visible, heads)


def mixing_of(variant: Variant | None, count: int, dimension: int, convert: Callable[[Any], Any]) -> Mixing:
    return Mixing() if variant is None else variant.mixing(count, dimension, convert)


def describe_variant(variant: Variant | None) -> tuple[str, str]:
    """The words before "token flow", and those after the kernel."""
    variant = variant or Variant()
    count = len(variant.heads or [])
    matrices = f" and {count} head{'s' * (count > 1)} with the Q, K and V given" * (count > 0)
    return (
        f"{'un' * variant.unnormalised}normalised{', causal' * variant.causal}",
        matrices + FROM_FLOATS * variant.binary,
    )
