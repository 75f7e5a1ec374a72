"""All roots in a box."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from certify.arithmetic.choice import intervals
from certify.certificates import Certificate
from certify.checks.box import describe_box, hull
from certify.checks.roots import KIND, Box, RootsStatement, RootsWitness, Survey
from certify.checks.tiling import outward_doubles
from certify.numbers import Enclosure
from certify.results import Refusal, Result, Verdict, conclude
from certify.search.boxes import name_box, spelled
from certify.search.budget import Budget
from certify.search.exploration import Exploration, Root
from certify.search.merging import merge
from certify.search.root import DEFAULT_TIMEOUT, check_digits
from certify.search.second_look import look_again
from certify.support.errors import InputError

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
        return "\n".join(
            [*lines, f"Any {'other ' * bool(self.roots)}root is in one of these:", *self._lines(self.undecided_boxes)]
        )

    def _lines(self, boxes: Sequence[Box]) -> list[str]:
        lines = [f"  {describe_box(self.variables, box)}" for box in spelled(boxes[:_MAX_PRINTED])]
        return lines + [f"  and {len(boxes) - _MAX_PRINTED} more, which --json lists"] * (len(boxes) > _MAX_PRINTED)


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
    if system.ranges:
        raise InputError(f"parameter {next(iter(system.ranges))}, a range, is for `root`, which follows one branch")

    def search_and_check() -> RootsResult:
        survey = Survey(system, sides, chosen)
        found = find_roots(survey, budget, digits)
        details: dict[str, Any] = {
            "variables": system.variables,
            "undecided_boxes": found.left,
            "make_roots": found.boxes,
        }
        if found.refusal is not None:
            return RootsResult.undecided(found.refusal, **details)

        def certificate() -> Certificate:
            statement = RootsStatement(system.stored(), sides, spelled(found.boxes()))
            return KIND.certificate(Verdict.PROVED, statement, found.witness(), survey.arithmetic)

        return RootsResult(verdict=Verdict.PROVED, make_certificate=certificate, **details)

    return conclude(
        RootsResult, search_and_check, variables=system.variables, undecided_boxes=[hull(sides)], make_roots=list
    )


@dataclass
class FoundRoots:
    exploration: Exploration
    roots: list[Root]
    left: list[Box]  # these hold every other root
    refusal: Refusal | None  # why any are left

    def boxes(self) -> list[Box]:
        return [root.box() for root in self.roots]

    def witness(self) -> RootsWitness:
        return self.exploration.witness(self.roots)


def find_roots(survey: Survey, budget: Budget, digits: int | None = None, *, on_arb_too: bool = True) -> FoundRoots:
    with budget:
        exploration = Exploration(survey, budget, digits)
        stopped = exploration.run()
        if on_arb_too and stopped is None and not exploration.unplaced:
            look_again(exploration)
    roots, doubtful = exploration.distinct()
    ends = [survey.tiling.ends(survey.tiling.open_tiles()), *(outward_doubles(r.box())[:, None] for r in doubtful)]
    left = [_within(box, survey.hull) for box in merge(np.concatenate(ends, axis=1))]
    return FoundRoots(exploration, roots, left, (stopped or _why_left(left, exploration.unplaced)) if left else None)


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
