"""One root for every value of the parameters, followed as a continuous branch."""

from typing import Any

import numpy as np

from certify.arithmetic.base import Values
from certify.arithmetic.intervals import Intervals
from certify.certificates import Kind, NoWitness, Pair, Record
from certify.checks.box import describe_box
from certify.checks.root import check_invertible, krawczyk_test
from certify.checks.tiling import Cuts, Tiling, finite_rows
from certify.function import Function, StoredFunction, describe_function
from certify.numbers import Enclosure
from certify.results import Refusal, Verdict, require

MAX_PIECES = 20_000


class Tube(Record):
    """The parameters' box in tiles, and for each tile the box centre + [-radius, radius] of the variables."""

    cuts: Cuts
    centres: list[list[float]]
    radii: list[list[float]]


class BranchStatement(Record):
    function: StoredFunction
    box: list[Pair]
    tube: Tube
    alone_in_box: bool = False  # False states nothing


def touching(ends: Any) -> tuple[Any, Any]:
    """Each pair of tiles that share a point, once."""
    order = np.argsort(ends[0, :, 0], kind="stable")
    lo, hi = ends[:, order]
    firsts, seconds = [], []
    for k, stop in enumerate(np.searchsorted(lo[:, 0], hi[:, 0], side="right").tolist()):
        later = k + 1 + np.flatnonzero(((lo[k + 1 : stop] <= hi[k]) & (lo[k] <= hi[k + 1 : stop])).all(axis=-1))
        firsts += [k] * len(later)
        seconds += later.tolist()
    return order[firsts], order[seconds]


def enclose_pieces(
    function: Function, ends: Any, centres: Any, radii: Any, arithmetic: Intervals
) -> tuple[Values, Any]:
    """Krawczyk's test for each tile of the parameters, a batch at a time."""
    batches = np.array_split(np.arange(len(centres)), min(len(centres), 1 + centres.size * centres.shape[1] // 2**14))
    results = [
        krawczyk_test(
            function,
            arithmetic.doubles(centres[k]),
            arithmetic.doubles(radii[k]),
            arithmetic,
            arithmetic.point(ends[:, k]),
        )
        for k in batches
    ]
    return np.concatenate([offsets for offsets, _ in results], axis=1), np.concatenate([holds for _, holds in results])


def check_alone(function: Function, box: list[Pair], arithmetic: Intervals) -> None:
    """If every matrix in the Jacobian's enclosure on a box is invertible, f is one-to-one there."""
    table = function.on_intervals(arithmetic, arithmetic.from_enclosures(list(map(Enclosure.read, box))), jacobian=True)
    require(table.smooth, "the function is not known to be smooth on the whole box")
    check_invertible(table.values[..., 1:], arithmetic)


def check(statement: BranchStatement, witness: NoWitness, arithmetic: Intervals) -> Verdict:
    """For each parameter value in a tile, Krawczyk's test gives one root in that tile's box, continuous on the tile.

    Where two tiles touch, one's enclosure of its root lies in the other's box, so the two roots are the same.
    The tiles are closed and cover the ranges, so together they give one continuous function.
    """
    function, tube = Function.load(statement.function), statement.tube
    function.require_length(len(statement.box))
    require(len(tube.centres) <= MAX_PIECES, f"a branch has at most {MAX_PIECES} pieces")
    tiling = Tiling(list(function.ranges.values()))
    tiling.cut(tube.cuts.tiles, tube.cuts.axes, tube.cuts.positions)
    ends = tiling.ends(np.arange(tiling.count))
    centres, radii = (finite_rows(rows, tiling.count, len(statement.box)) for rows in (tube.centres, tube.radii))
    offsets, holds = enclose_pieces(function, ends, centres, radii, arithmetic)
    if not holds.all():
        raise Refusal("no-contraction", f"Krawczyk's test fails on piece {np.argmin(holds) + 1}")
    roots = arithmetic.add(arithmetic.doubles(centres), offsets)

    def lies_in(i: Any, j: Any) -> Any:
        distance = arithmetic.magnitude(arithmetic.subtract(roots[:, i], arithmetic.doubles(centres[j])))
        return (distance <= arithmetic.point(radii[j])).all(axis=-1)

    first, second = touching(ends)
    require((lies_in(first, second) | lies_in(second, first)).all(), "two pieces may follow different roots")
    reached = arithmetic.enclosures(np.array([roots[0].min(axis=0), roots[1].max(axis=0)]))
    require(
        all(map(Enclosure.covers, map(Enclosure.read, statement.box), reached, strict=True)),
        "the branch leaves its box",
    )
    if statement.alone_in_box:
        check_alone(function, statement.box, arithmetic)
    return Verdict.PROVED


def describe(statement: BranchStatement, verdict: Verdict) -> str:
    where = "that box" if statement.alone_in_box else f"the file's tube of {len(statement.tube.centres)} boxes"
    box = describe_box(statement.function.variables, [Enclosure.read(side).spelled() for side in statement.box])
    return (
        f"Let {describe_function(statement.function)}. For each value of the parameters, f has a simple root with "
        f"{box}. It is the only root in {where}, and it depends continuously on the parameters."
    )


KIND = Kind("branch", 1, BranchStatement, NoWitness, check, describe)
