"""The census of three clusters on a circle: all roots on the torus, each sorted into its kind."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any, NamedTuple

import msgspec

from certify.arithmetic.choice import intervals
from certify.checks.box import describe_box
from certify.checks.roots import Box, covers, neighbourhood_box
from certify.numbers import exact, spell
from certify.results import Refusal, Result, conclude
from certify.search.boxes import spelled
from certify.search.budget import Budget
from certify.search.exploration import Root
from certify.search.root import DEFAULT_TIMEOUT
from certify.search.roots import find_roots
from flows.checks.census import (
    KIND,
    CensusStatement,
    CensusWitness,
    Circle,
    CircleSurvey,
    Equilibrium,
    Stability,
    describe_stability,
)
from flows.field import Kernel

_STATED_STEP = Fraction(1, 10**9)  # coarse enough to come out the same on any machine


class ThreeClusters(NamedTuple):
    angles: Box  # of the second and third clusters; the first is at 0
    stability: Stability


@dataclass(kw_only=True)
class CensusResult(Result):
    equilibria: list[ThreeClusters] = field(default_factory=list)
    collisions: list[Box] = field(default_factory=list)  # each holds one simple equilibrium, a collision
    degenerate_collisions: list[Box] = field(default_factory=list)  # any equilibrium in these is a collision
    undecided_boxes: list[Box] = field(default_factory=list)

    def details(self) -> dict[str, Any]:
        return {
            "equilibria": [
                {"angles": spelled([box])[0]} | msgspec.structs.asdict(kind) for box, kind in self.equilibria
            ],
            "collisions": spelled(self.collisions),
            "degenerate_collisions": spelled(self.degenerate_collisions),
            "undecided": spelled(self.undecided_boxes),
        }

    def __str__(self) -> str:
        rows = [(box, describe_stability(kind)) for box, kind in self.equilibria]
        rows += [(box, "a collision") for box in self.collisions]
        rows += [(box, "degenerate; any equilibrium here is a collision") for box in self.degenerate_collisions]
        rows += [(box, "undecided") for box in self.undecided_boxes]
        return "\n".join(
            [super().__str__(), *(f"  {describe_box('ab', spelled([box])[0])}: {kind}" for box, kind in rows)]
        )


def census(
    sizes: Sequence[int],
    beta: Any,
    *,
    kernel: str = "polynomial",
    power: int | None = None,
    arithmetic: str = "fast",
    timeout: float = DEFAULT_TIMEOUT,
) -> CensusResult:
    """Prove the complete list of equilibria of three clusters of these sizes on a circle, each with its stability."""
    chosen, budget = intervals(arithmetic), Budget(timeout)
    circle = Circle(Kernel.named(kernel, power), spell(exact(beta)), sizes, chosen)

    def search_and_check() -> CensusResult:
        found = find_roots(CircleSurvey(circle), budget, on_arb_too=False)
        lists: dict[str, Any] = {
            key: [] for key in ("equilibria", "collisions", "degenerate_collisions", "undecided_boxes")
        }
        stated = []
        for box in map(_coarse_box, found.roots):
            stability = None
            with suppress(Refusal):
                stability = circle.stability(box)
            if stability is not None:
                lists["equilibria"].append(ThreeClusters(box, stability))
            else:
                lists["collisions" if _is_collision(circle, box) else "undecided_boxes"].append(box)
            stated.append(Equilibrium(spelled([box])[0], stability))
        for box in found.left:
            lists["degenerate_collisions" if _is_collision(circle, box) else "undecided_boxes"].append(box)
        if lists["undecided_boxes"]:
            stopped = found.refusal if found.refusal and found.refusal.reason != "unresolved" else None
            advice = (
                "an equilibrium may be degenerate, or the field undefined, in the undecided boxes; try a nearby beta"
            )
            return CensusResult.undecided(stopped or Refusal("degenerate", advice), **lists)
        statement = CensusStatement(circle.kernel, spell(circle.beta), circle.sizes, stated)
        witness = CensusWitness(found.witness(), spelled(found.left))
        return CensusResult.of(KIND.establish(statement, witness, chosen), **lists)

    return conclude(CensusResult, search_and_check)


def _coarse_box(root: Root) -> Box:
    box = [side.rounded(_STATED_STEP) for side in root.box()]
    return box if covers(neighbourhood_box(root.centre, root.radius), box) else root.box()


def _is_collision(circle: Circle, box: Box) -> bool:
    with suppress(Refusal):
        return circle.has_only_collisions(box)
    return False
