"""All roots in a box."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from certify.arithmetic.choice import intervals
from certify.certificates import Certificate, Pair
from certify.checks.box import describe_box, hull, read_named_side
from certify.checks.roots import KIND, Box, RootsStatement, Survey
from certify.checks.tiling import outward_doubles
from certify.function import Function, name_point
from certify.numbers import Enclosure
from certify.results import Refusal, Result, Verdict, conclude
from certify.search.budget import Budget
from certify.search.exploration import Exploration
from certify.search.merging import merge
from certify.search.root import DEFAULT_TIMEOUT, check_digits
from certify.support.errors import InputError

MAX_VARIABLES = 300
_MAX_PRINTED = 200


@dataclass(kw_only=True)
class RootsResult(Result):
    variables: list[str]
    undecided_boxes: list[Box]
    make_roots: Callable[[], list[Box]] = field(repr=False, compare=False)

    @cached_property
    def roots(self) -> list[Box]:
        """Whatever the verdict, each holds exactly one root. Every other root is in one of `undecided_boxes`."""
        return self.make_roots()

    def details(self) -> dict[str, Any]:
        return {"variables": self.variables, "roots": spelled(self.roots), "undecided": spelled(self.undecided_boxes)}

    def __str__(self) -> str:
        if self.proved and len(self.roots) <= 1:
            return super().__str__()
        if self.proved:
            head = super().__str__().rpartition(", one in each of")[0] + ", one in each of these boxes:"
            return "\n".join([head, *self._lines(self.roots)])
        lines = [super().__str__()]
        if self.roots:
            lines += ["Each of these boxes holds exactly one root, a simple one:", *self._lines(self.roots)]
        return "\n".join([*lines, f"Any {'other ' * bool(self.roots)}root is in one of these:", *self._lines(self.undecided_boxes)])

    def _lines(self, boxes: Sequence[Box]) -> list[str]:
        lines = [f"  {describe_box(self.variables, box)}" for box in spelled(boxes[:_MAX_PRINTED])]
        return lines + [f"  and {len(boxes) - _MAX_PRINTED} more, which --json lists"] * (len(boxes) > _MAX_PRINTED)


def spelled(boxes: Sequence[Box]) -> list[list[Pair]]:
    return [[side.spelled() for side in box] for box in boxes]


def name_box(source: Any, box: Any, parameters: Mapping[Any, Any] | None) -> tuple[Function, list[Pair]]:
    """The function, and `box` (a mapping, a list of sides, or one side) in its variables' order."""
    if not isinstance(box, Mapping):
        is_list = isinstance(box, list | tuple | np.ndarray)
        has_sides = is_list and all(isinstance(side, list | tuple | np.ndarray) or ".." in str(side) for side in box)
        box = list(box) if has_sides else [box]
    function, sides = name_point(source, box, parameters)
    if not 0 < len(sides) <= MAX_VARIABLES:
        raise InputError(f"a box has from 1 to {MAX_VARIABLES} variables, not {len(sides)}")
    return function, [read_named_side(name, side) for name, side in zip(function.variables, sides, strict=True)]


def prove_roots(
    function: Any,
    box: Any,
    parameters: Mapping[Any, Any] | None = None,
    *,
    arithmetic: str = "fast",
    digits: int | None = None,
    timeout: float = DEFAULT_TIMEOUT,
) -> RootsResult:
    """Enclose every root in `box`, prove each alone in its enclosure, and prove that there is no other.

    `box` maps each variable's name to its two ends, which may be infinite or constant formulas; for a Python
    function it may be a list of pairs. After `timeout` seconds of CPU time, or Ctrl-C, the result is undecided,
    and has the roots proved so far.
    """
    chosen, budget = intervals(arithmetic), Budget(timeout)
    check_digits(digits)
    system, sides = name_box(function, box, parameters)

    def search_and_check() -> RootsResult:
        survey = Survey(system, sides, chosen)
        with budget:
            exploration = Exploration(survey, budget, digits)
            stopped = exploration.run()
        roots, doubtful = exploration.distinct()
        ends = [survey.tiling.ends(survey.tiling.open_tiles()), *(outward_doubles(r.box())[:, None] for r in doubtful)]
        left = [_within(each, survey.hull) for each in merge(np.concatenate(ends, axis=1))]
        found: dict[str, Any] = {"variables": system.variables, "undecided_boxes": left}
        found["make_roots"] = lambda: [root.box() for root in roots]
        if left:
            return RootsResult.undecided(stopped or _why_left(left, exploration.unplaced), **found)

        def certificate() -> Certificate:
            statement = RootsStatement(system.stored(), sides, spelled(found["make_roots"]()))
            return KIND.certificate(Verdict.PROVED, statement, exploration.witness(roots), chosen)

        return RootsResult(verdict=Verdict.PROVED, make_certificate=certificate, **found)

    return conclude(RootsResult, search_and_check, variables=system.variables, undecided_boxes=[hull(sides)], make_roots=list)


def _within(box: Box, limits: Box) -> Box:
    """Rounding took the box past the limits, where no root is sought."""
    return [
        Enclosure(max(side.lo, limit.lo), min(side.hi, limit.hi)) if side.meets(limit) else side
        for side, limit in zip(box, limits, strict=True)
    ]


def _why_left(boxes: Sequence[Box], unplaced: bool) -> Refusal:
    if unplaced:
        return Refusal("root-on-edge", "a root is on the box's edge, or too near it to tell; widen the box")
    if not all(side.is_bounded() for box in boxes for side in box):
        return Refusal("unbounded", "a tail of the box could not be shown empty; give finite ends")
    return Refusal(
        "unresolved",
        "some boxes could not be decided; look there for a multiple root, a kink, a pole or the domain's edge",
    )
