"""An inequality on a box: halve the tiles that fail the test, lowest first, and watch for a counterexample."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any

import numpy as np

from certify.arithmetic.base import Regularity
from certify.arithmetic.choice import intervals
from certify.arithmetic.floats import Floats
from certify.checks.box import describe_box, inner_ends
from certify.checks.inequality import KIND, InequalityStatement, InequalityWitness, Positivity
from certify.checks.tiling import Cuts, centres
from certify.numbers import Enclosure, fraction, spell
from certify.results import Refusal, Result, Verdict, conclude
from certify.search.bisection import bisect
from certify.search.boxes import is_range, name_box, spelled
from certify.search.budget import Budget
from certify.search.merging import merge
from certify.search.root import DEFAULT_TIMEOUT
from certify.support.errors import InputError

_RELATION = re.compile(r"(>=|<=|>|<|≥|≤)")
_BATCH_REGISTERS = 2**19
_ROUNDS_ONCE_STUCK = 20  # no proof is possible then, and the search goes on only for a counterexample


@dataclass(kw_only=True)
class InequalityResult(Result):
    variables: list[str]
    counterexample: list[Fraction] | None = None
    undecided_boxes: list[list[Enclosure]] = field(default_factory=list)  # the inequality holds outside these

    def details(self) -> dict[str, Any]:
        point = None if self.counterexample is None else [spell(x) for x in self.counterexample]
        return {"variables": self.variables, "counterexample": point, "undecided": spelled(self.undecided_boxes)}

    def __str__(self) -> str:
        boxes = [f"  {describe_box(self.variables, box)}" for box in spelled(self.undecided_boxes)]
        return "\n".join([super().__str__(), *["It holds outside these boxes:"] * bool(boxes), *boxes])


def prove_inequality(
    function: Any,
    box: Any,
    parameters: Mapping[Any, Any] | None = None,
    *,
    strict: bool = True,
    arithmetic: str = "fast",
    timeout: float = DEFAULT_TIMEOUT,
) -> InequalityResult:
    """Prove that f is defined and f > 0 on all of `box` (f >= 0 unless `strict`), or refute that with a point.

    Text may also be a whole inequality, such as "exp(x) >= 1 + x". `box` is as for `prove_roots`.
    """
    chosen, budget = intervals(arithmetic), Budget(timeout)
    if isinstance(function, str):
        function, strict = _read_relation(function, strict)
        if isinstance(box, Mapping) and parameters:  # a parameter's range is one more side of the box
            ranges = {name: value for name, value in parameters.items() if is_range(value) and name not in box}
            box, parameters = {**box, **ranges}, {k: v for k, v in parameters.items() if k not in ranges}
    system, sides = name_box(function, box, parameters)
    positivity = Positivity(system, sides, strict, chosen)

    def search_and_check() -> InequalityResult:
        cuts, tiling = Cuts([], [], []), positivity.tiling
        with budget:
            outcome = _search(positivity, cuts, budget)
        if isinstance(outcome, Refusal):
            left = merge(tiling.ends(tiling.open_tiles()))
            return InequalityResult.undecided(outcome, variables=system.variables, undecided_boxes=left)
        statement = InequalityStatement(system.stored(), sides, strict, outcome)
        verdict, witness = (Verdict.REFUTED, None) if outcome else (Verdict.PROVED, cuts)
        certificate = KIND.certificate(verdict, statement, InequalityWitness(witness), chosen)
        point = None if outcome is None else [fraction(x) for x in outcome]
        return InequalityResult.of(certificate, variables=system.variables, counterexample=point)

    return conclude(InequalityResult, search_and_check, variables=system.variables)


def _read_relation(text: str, strict: bool) -> tuple[str, bool]:
    """As an equation, "larger = smaller", which means their difference."""
    parts = _RELATION.split(text)
    if len(parts) > 3 or any("=" in side for side in parts[::2]):
        raise InputError(f"expected a formula, or two joined by one of >, >=, < and <=, not {text[:60]!r}")
    if len(parts) == 1:
        return text, strict
    larger, smaller = parts[::2] if parts[1][0] in ">≥" else parts[::-2]
    return larger.strip() if smaller.strip() == "0" else f"{larger.strip()} = {smaller.strip()}", parts[1] in "<>"


def _search(positivity: Positivity, cuts: Cuts, budget: Budget) -> list[str] | Refusal | None:
    """A counterexample, the reason to give up, or None once no tile is open."""
    tiling, graph = positivity.tiling, positivity.function.graph
    batch = 16 + _BATCH_REGISTERS // positivity.slope_graph.size // (
        16 if positivity.arithmetic.name == "fast" else 256
    )
    spans = np.clip(tiling.hull_ends[1] / 2 - tiling.hull_ends[0] / 2, 1e-300, 1e300)
    waiting, heights, fresh = np.empty(0, np.intp), np.empty(0), tiling.open_tiles()
    stuck, rounds_left = None, _ROUNDS_ONCE_STUCK
    while True:
        positivity.close(fresh)
        fresh = fresh[tiling.is_open[fresh]]
        ends = tiling.ends(fresh)
        points = np.array([centres(ends), *np.where(np.isfinite(ends), ends, centres(ends))])
        values = Floats().run(graph, points).values.reshape(3, len(fresh))
        if len(fresh) and (point := _counterexample(positivity, points, values)):
            return point
        suspect = positivity.arithmetic.point(ends[:, np.isnan(values).all(axis=0)][:, :16])
        if suspect.size and (positivity.arithmetic.run(graph, suspect).regularity == Regularity.UNDEFINED).any():
            stuck = Refusal("not-defined", "the function is undefined on part of the box; shrink the box")
        waiting, heights = np.append(waiting, fresh), np.append(heights, np.nan_to_num(values[0], nan=np.inf))
        rounds_left -= stuck is not None
        if len(waiting) == 0 or rounds_left == 0:
            return stuck
        if refusal := budget.refusal():
            return refusal
        if tiling.count + batch > tiling.most:
            return Refusal("too-many-boxes", "the memory budget is spent; f may come very near 0 along a curve")
        budget.show(f"{len(waiting)} boxes waiting")
        taken = min(len(waiting), max(batch, len(waiting) // 16), tiling.most - tiling.count)
        order = np.argpartition(heights, taken - 1)
        tiles, waiting, heights, count = (
            waiting[order[:taken]],
            waiting[order[taken:]],
            heights[order[taken:]],
            tiling.count,
        )
        possible = bisect(tiling, cuts, tiles, _scores(positivity, tiling.ends(tiles), spans))
        fresh = np.append(tiles[possible], np.arange(count, tiling.count))
        if stuck is None and not possible.all():
            stuck = Refusal(
                "unresolved",
                "f comes too near 0, or is not known to be defined, in the boxes that are left; "
                "for a rational function, `sign` decides exactly",
            )


def _scores(positivity: Positivity, ends: Any, spans: Any) -> Any:
    """Each side's share in the change of f, plus its share in the tile's size; -1 if it is too narrow to cut."""
    middle = centres(ends)
    with np.errstate(all="ignore"):
        widths = ends[1] - ends[0]
        corners = np.array([middle, *ends])
        slopes = np.abs(Floats().run(positivity.function.jacobian_graph, corners).values[..., 0, 1:]).max(axis=0)
        sizes = np.minimum(widths / np.minimum(spans, np.maximum(1, np.abs(middle))), 1e6 + 1e6 / (1 + np.abs(middle)))
        changes = np.nan_to_num(slopes * widths / (slopes * widths).max(axis=-1, keepdims=True))
        scores = (changes + 0.1) * np.sqrt(sizes / sizes.max(axis=-1, keepdims=True))
        wide = widths > np.maximum(1e-14 * np.abs(middle), 1e-40 * np.minimum(spans, 1))
        return np.where(wide & (sizes > 1e-6 * sizes.max(axis=-1, keepdims=True)), scores, -1.0)


def _counterexample(positivity: Positivity, points: Any, values: Any) -> list[str] | None:
    """Try the lowest point seen, and simple fractions near it, moved into the box."""
    values = np.where(np.isfinite(values), values, np.inf)
    lowest = np.unravel_index(values.argmin(), values.shape)
    if values[lowest] > 1e-9:
        return None
    point, limits = [Fraction(x) for x in points[lowest]], [inner_ends(side) for side in positivity.box]
    for near in ([x.limit_denominator(10) for x in point], [x.limit_denominator(10**4) for x in point], point):
        moved = [spell(min(max(x, lo), hi)) for x, (lo, hi) in zip(near, limits, strict=True)]
        if positivity.fails_at(moved):
            return moved
    return None
