"""A branch of roots over the parameters' ranges: follow it in floats, and halve each piece that fails the test."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from certify.arithmetic.choice import intervals
from certify.arithmetic.fast import Fast
from certify.arithmetic.floats import Floats
from certify.certificates import NoWitness
from certify.checks.branch import KIND, MAX_PIECES, BranchStatement, Tube, check_alone, enclose_pieces, touching
from certify.checks.root import require_square
from certify.checks.tiling import Cuts, Tiling, centres
from certify.function import Function
from certify.numbers import Enclosure
from certify.results import Refusal, conclude
from certify.search.arguments import name_point
from certify.search.bisection import bisect
from certify.search.boxes import MAX_VARIABLES, spelled
from certify.search.budget import Budget
from certify.search.newton import newton
from certify.search.root import DEFAULT_TIMEOUT, RootResult, guess_floats
from certify.support.errors import InputError

_TIGHTENING_PIECES = 500  # up to so many, pieces are also halved to tighten the box around the branch
_MARGIN = 1.05  # room for another arithmetic's rounding
_NARROWEST = 1e-12  # relative to the parameter's value, or squared, to its range


class Piece(NamedTuple):
    parameters: list[Enclosure]
    box: list[Enclosure]  # for each of those values, it holds exactly one root


@dataclass(kw_only=True)
class BranchResult(RootResult):
    parameters: list[str]

    @property
    def box(self) -> list[Enclosure] | None:
        """It contains the whole branch."""
        return super().box

    @property
    def pieces(self) -> list[Piece]:
        if self.certificate is None:
            return []
        statement = self.certificate.statement
        tube, tiling = statement.tube, Tiling(list(Function.load(statement.function).ranges.values()))
        tiling.cut(tube.cuts.tiles, tube.cuts.axes, tube.cuts.positions)
        return sorted(
            Piece(
                [Enclosure(Fraction(lo), Fraction(hi)) for lo, hi in ends.T],
                [Enclosure(c - r, c + r) for c, r in zip(map(Fraction, centre), map(Fraction, radius), strict=True)],
            )
            for ends, centre, radius in zip(tiling.boxes, tube.centres, tube.radii, strict=False)
        )

    def details(self) -> dict[str, Any]:
        pieces = [dict(zip(Piece._fields, spelled(piece), strict=True)) for piece in self.pieces]
        return super().details() | {"parameters": self.parameters, "pieces": pieces}


def prove_branch(
    function: Any,
    guess: Any,
    parameters: Mapping[Any, Any] | None = None,
    *,
    arithmetic: str = "fast",
    timeout: float = DEFAULT_TIMEOUT,
) -> BranchResult:
    """Prove one root for every value of the parameters that are ranges, continuous in them.

    `guess` is a point near the root for the middle of the ranges.
    """
    chosen, budget = intervals(arithmetic), Budget(timeout)
    system, values = name_point(function, guess, parameters)
    require_square(system)
    if not (system.ranges and all(side.is_bounded() for side in system.ranges.values())):
        raise InputError("a branch needs a parameter that is a range, and finite ends for each range")
    if len(values) > MAX_VARIABLES:
        raise InputError(f"{len(values)} variables is past the limit of {MAX_VARIABLES} for a branch")
    start = guess_floats(values)
    names: dict[str, Any] = {"variables": system.variables, "parameters": list(system.ranges)}

    def search_and_check() -> BranchResult:
        with budget:
            tube, box = _follow(system, start, budget)
        statement = BranchStatement(system.stored(), [side.spelled() for side in box], tube)
        with suppress(Refusal):
            check_alone(system, statement.box, chosen)
            statement.alone_in_box = True
        return BranchResult.of(KIND.establish(statement, NoWitness(), chosen), **names)

    return conclude(BranchResult, search_and_check, **names)


def _follow(function: Function, start: Any, budget: Budget) -> tuple[Tube, list[Enclosure]]:
    tiling, cuts = Tiling(list(function.ranges.values())), Cuts([], [], [])
    first, converged = newton(function, start, Fast(), budget.started + budget.timeout)
    if not (converged or np.abs(first).max() < 1e-30 * np.abs(start).max()):  # at 0, no step is relatively small
        raise Refusal("no-convergence", "Newton's method did not settle from this guess, at the middle of the ranges")
    points, spans = first[None], np.diff(tiling.hull_ends, axis=0)[0]
    while True:
        ends = tiling.ends(np.arange(tiling.count))
        radii, offsets, passed = _fit_tube(function, ends, points)
        least, most = points.min(axis=0), points.max(axis=0)
        excess = np.maximum(points + offsets - most, least - points + offsets)
        loose = (excess > 0.01 * (most - least) + 1e-12 * np.abs(points) + 1e-50).any(axis=-1)
        tiles = np.flatnonzero(~passed | (loose & (tiling.count < _TIGHTENING_PIECES)))
        before, widths = centres(ends[:, tiles]), ends[1, tiles] - ends[0, tiles]
        wide = widths > _NARROWEST * np.maximum(np.abs(before), _NARROWEST * spans)
        possible = bisect(tiling, cuts, tiles, np.where(wide, widths / (spans + 1e-300), -1.0))
        if passed.all() and not possible.any():
            reach = np.array([(points - offsets).min(axis=0), (points + offsets).max(axis=0)])
            box = [
                Enclosure(Fraction(lo), Fraction(hi)).rounded() for lo, hi in np.nextafter(reach.T, [-np.inf, np.inf])
            ]
            return Tube(cuts, points.tolist(), radii.tolist()), box
        if (stuck := ~possible & ~passed[tiles]).any():
            raise _ends_near(function, before[stuck][0])
        if tiling.count > MAX_PIECES:
            where = _place(function, centres(ends[:, ((ends[1] - ends[0]) / (spans + 1e-300)).max(axis=-1).argmin()]))
            raise Refusal(
                "too-many-boxes", f"past the limit of {MAX_PIECES} pieces, the finest near {where}; narrow the ranges"
            )
        if refusal := budget.refusal():
            raise refusal
        budget.show(f"{tiling.count} pieces")
        parents = np.tile(tiles[possible], 2)
        halves = np.concatenate([tiles[possible], np.arange(len(points), tiling.count)])
        moved = _continue(function, points[parents], centres(ends[:, parents]), centres(tiling.ends(halves)))
        points = np.concatenate([points, points[tiles[possible]]])
        points[halves] = moved


def _fit_tube(function: Function, ends: Any, points: Any) -> tuple[Any, Any, Any]:
    """Radii that take in each piece's smaller neighbours; the radii of the enclosures; and which pieces pass."""
    first, second = touching(ends)
    with np.errstate(all="ignore"):
        sizes = np.log(ends[1] - ends[0] + 1e-300).sum(axis=-1)
        swap, own = sizes[first] > sizes[second], np.arange(len(points))
        small, large = (np.concatenate([np.where(swap, a, b), own]) for a, b in ((second, first), (first, second)))
        wanted = 1e-13 * np.abs(points) + 1e-100
        for _ in range(4):
            radii = wanted
            offsets, holds = enclose_pieces(function, ends, points, radii, Fast())
            offsets = _MARGIN * np.abs(offsets).max(axis=0) + 1e-15 * np.abs(points)
            needed = np.abs(points[small] - points[large]) + offsets[small]
            wanted = radii.copy()
            np.maximum.at(wanted, large, np.where(needed < 1e300, 1.25 * needed, 0.0))
    passed = holds & (offsets < radii).all(axis=-1)
    apart = ~(needed < radii[large]).all(axis=-1) & passed[small]
    passed[large[apart]] = False
    return radii, offsets, passed


def _continue(function: Function, points: Any, source: Any, target: Any) -> Any:
    """Carry each root from one value of the parameters to another, in steps that grow with their size."""
    moved, lost = points.copy(), np.arange(len(points))
    for steps in (4, 32, 512):
        x, settled = points[lost], np.ones(len(lost), bool)
        with np.errstate(all="ignore"):
            for share in np.arange(1, steps + 1) / steps:
                parameters = np.sinh((1 - share) * np.arcsinh(source[lost]) + share * np.arcsinh(target[lost]))
                sizes = []
                for _ in range(2 if share < 1 else 6):
                    table = Floats().run(function.jacobian_graph, np.concatenate([x, parameters], axis=-1)).values
                    step = _solve(table[..., 1:], table[..., 0])
                    x = x - step
                    sizes.append(np.abs(step).max(axis=-1))
                # A Newton step that does not shrink may be a jump to another branch.
                settled &= sizes[1] <= sizes[0] / 2 + 1e-9 * np.abs(x).max(axis=-1) + 1e-15
        moved[lost], lost = x, lost[~settled]
        if len(lost) == 0:
            return moved
    raise _ends_near(function, target[lost[0]], "between {} and " + _place(function, source[lost[0]]))


def _solve(matrices: Any, vectors: Any) -> Any:
    """NaN where a matrix is singular."""
    regular = np.isfinite(np.linalg.slogdet(matrices)[1])
    solutions = np.full(vectors.shape, np.nan)
    solutions[regular] = np.linalg.solve(matrices[regular], vectors[regular, :, None])[..., 0]
    return solutions


def _place(function: Function, parameters: Any) -> str:
    return ", ".join(f"{name} = {value:.9g}" for name, value in zip(function.ranges, parameters, strict=True))


def _ends_near(function: Function, parameters: Any, where: str = "near {}") -> Refusal:
    place = where.format(_place(function, parameters))
    return Refusal("branch-lost", f"the branch may turn back, fork or leave the domain {place}; narrow the range")
