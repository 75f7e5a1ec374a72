"""Boxes as users give them, and as results write them."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from certify.certificates import Pair
from certify.checks.box import hull
from certify.function import Function
from certify.numbers import Enclosure, end, spell
from certify.search.arguments import name_point
from certify.support.errors import InputError

MAX_VARIABLES = 300


def is_range(value: Any) -> bool:
    return isinstance(value, list | tuple | np.ndarray) or (isinstance(value, str) and ".." in value)


def read_side(name: str, side: Any) -> Pair:
    """From a pair of ends or the text "lo..hi"."""
    ends = side.split("..") if isinstance(side, str) else side
    try:
        if not is_range(side) or len(ends) != 2:
            raise InputError('expected two ends, such as ["-1", "2*pi"] or "-1..2*pi"')
        if isinstance(side, str) and "..." in side:
            raise InputError("three dots can be read in two ways; write two, as in 0..5 or 0..0.5")
        if isinstance(side, str) and (side.strip()[0] == "[" or ends[0].count("(") != ends[0].count(")")):
            raise InputError("a box is closed, so write LO..HI with no brackets; `sign` takes open ends")
        lo, hi = (" ".join(each.split()) if isinstance(each, str) else spell(end(each)) for each in ends)
        hull([(lo, hi)])
    except InputError as error:
        raise InputError(f"the range of {name!r}: {error}") from error
    return lo, hi


def name_box(source: Any, box: Any, parameters: Mapping[Any, Any] | None) -> tuple[Function, list[Pair]]:
    """The function, and `box` (a mapping, a list of sides, or one side) in its variables' order."""
    if not isinstance(box, Mapping):
        box = list(box) if is_range(box) and all(map(is_range, box)) else [box]
    if not 0 < len(box) <= MAX_VARIABLES:
        raise InputError(f"a box has from 1 to {MAX_VARIABLES} variables, not {len(box)}")
    function, sides = name_point(source, box, parameters)
    return function, [read_side(name, side) for name, side in zip(function.variables, sides, strict=True)]


def spelled(boxes: Sequence[Sequence[Enclosure]]) -> list[list[Pair]]:
    return [[side.spelled() for side in box] for box in boxes]
