"""All roots in a box: each is alone in a neighbourhood, and every other tile of the box holds none."""

from collections.abc import Sequence
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np

from certify.arithmetic.arb import DEFAULT_PRECISION, Arb
from certify.arithmetic.base import Regularity
from certify.arithmetic.intervals import Intervals
from certify.certificates import Kind, Pair, Record, listing
from certify.checks.box import describe_box, enclose_constant, hull, inner_ends
from certify.checks.cleared import cleared
from certify.checks.pinned import pinned
from certify.checks.root import RootWitness, enclose_root, krawczyk_test, require_square
from certify.checks.tiling import Cuts, Tiling, centred_form, centres, finite_rows, indices, outward_doubles
from certify.function import Function, StoredFunction, describe_function
from certify.graph.slopes import with_slopes
from certify.graph.tape import Graph
from certify.numbers import Enclosure
from certify.results import Refusal, Verdict, require

Box = list[Enclosure]


class Sharper(Record):
    """A closer look at a root, on Arb."""

    precision: int
    root: RootWitness | None = None  # not needed if every variable is pinned
    pins: dict[str, str] = {}  # noqa: RUF012 (msgspec copies it)


class Neighbourhood(Record):
    centre: list[float]
    radius: list[float]  # the root is alone within this
    inner: list[float]  # a smaller radius, for a tighter enclosure
    tiles: list[int]  # that lie within `radius`
    sharper: Sharper | None = None


class RootsStatement(Record):
    function: StoredFunction
    box: list[Pair]
    roots: list[list[Pair]]


class RootsWitness(Record):
    cuts: Cuts
    neighbourhoods: list[Neighbourhood]  # those of the stated roots, in order, then those of roots outside the box
    combined: list[int]
    weights: list[list[float]]  # one row for each tile in `combined`
    cleared: list[int]


class Survey:
    """Invariant: each root in the box lies in an open tile, or in a neighbourhood given to `close_around`.

    A root is a point at which the function is defined as written, and is 0.
    """

    def __init__(self, function: Function, box: Sequence[Pair], arithmetic: Intervals) -> None:
        require_square(function)
        function.require_no_ranges()
        function.require_length(len(box))
        function.require_unambiguous(text for side in box for text in side)
        self.function, self.box, self.arithmetic = function, box, arithmetic
        self.hull = hull(box)
        self.tiling = Tiling(self.hull)
        self.slope_graph = with_slopes(function.graph)

    @cached_property
    def cleared_graph(self) -> Graph:
        return cleared(self.function.graph)

    def close_by_range(self, tiles: Any, graph: Graph) -> None:
        """`graph` is the function's or its cleared form. No root is where it is undefined, or an entry is not 0."""

        def holds_no_root(ends: Any) -> Any:
            values, regularity = self.arithmetic.run(graph, self.arithmetic.point(ends))
            lo, hi = values.reshape(ends.shape)
            return (regularity == Regularity.UNDEFINED) | ((lo > 0) | (hi < 0)).any(axis=-1)

        self.tiling.close(tiles, holds_no_root, graph.size)

    def close_by_combination(self, tiles: Any, weights: Any) -> None:
        """No root is where f is smooth and, for some y, the centred form of y . f is clear of 0."""
        arithmetic, graph = self.arithmetic, self.slope_graph

        def holds_no_root(ends: Any, rows: Any) -> Any:
            box, centre, y = arithmetic.point(ends), arithmetic.doubles(centres(ends)), arithmetic.doubles(rows)
            table = arithmetic.run(graph, np.concatenate([box, centre], axis=-1))
            sums = arithmetic.matmul(y[..., None, :], table.values)[..., 0, :]
            lo, hi = centred_form(sums, box, centre, arithmetic)
            return table.smooth & ((lo > 0) | (hi < 0))

        size = graph.size + len(self.box) ** 2
        self.tiling.close(tiles, holds_no_root, size, finite_rows(weights, len(tiles), len(self.box)))

    def close_around(self, tiles: Any, centre: Any, radius: Any) -> None:
        """Each tile has its own row of `centre` and `radius`: a neighbourhood that the caller has had enclosed."""
        arithmetic = self.arithmetic

        def is_within(ends: Any, c: Any, r: Any) -> Any:
            distance = arithmetic.magnitude(arithmetic.subtract(arithmetic.point(ends), arithmetic.doubles(c)))
            return (distance <= arithmetic.point(r)).all(axis=-1)

        self.tiling.close(tiles, is_within, len(self.box), centre, radius)

    def enclose(self, centre: Any, radius: Any, inner: Any) -> list[Box | None]:
        """For each row: if the function is smooth and has exactly one root within `radius`, a box around that root."""
        require((inner <= radius).all(), "an inner radius is larger than the outer")
        arithmetic, boxes = self.arithmetic, []
        for rows in np.array_split(np.arange(len(centre)), 1 + centre.size * len(self.box) // 2**14):
            if len(rows):
                points, radii = (arithmetic.doubles([a[rows], b[rows]]) for a, b in ((centre, centre), (radius, inner)))
                offsets, holds = krawczyk_test(self.function, points, radii, arithmetic)
                for k, row in enumerate(rows):
                    boxes.append(
                        _shifted(centre[row], arithmetic.enclosures(offsets[:, 1, k])) if holds[:, k].all() else None
                    )
        return boxes

    def sharpen(self, centre: Any, radius: Any, sharper: Sharper) -> Box:
        """Another box around the root of an enclosed neighbourhood, since it holds a root and lies in there."""
        system = pinned(self.function, sharper.pins) if sharper.pins else self.function
        arithmetic, names = Arb(sharper.precision), system.variables
        sides = dict(zip(names, enclose_root(system, sharper.root, arithmetic), strict=True)) if sharper.root else {}
        sides |= {name: enclose_constant(value, sharper.precision) for name, value in sharper.pins.items()}
        require(len(sides) == len(names), "a variable is neither pinned nor enclosed")
        box = [sides[name] for name in names]
        require(covers(neighbourhood_box(centre, radius), box), "a sharper root is outside its neighbourhood")
        return box

    def is_inside(self, root: Box, sharper: Sharper | None = None) -> bool | None:
        """Whether the root is in the box, or None if its enclosure does not tell."""
        if not all(map(Enclosure.meets, root, self.hull, strict=True)):
            return False
        pins, precision = (sharper.pins, sharper.precision) if sharper else ({}, DEFAULT_PRECISION)
        for name, side, found in zip(self.function.variables, self.box, root, strict=True):
            lo, hi = inner_ends(side, precision)
            if pins.get(name) not in side and not lo <= found.lo <= found.hi <= hi:
                return None
        return True


def _shifted(centre: Any, offsets: Box) -> Box:
    return [Enclosure(c + lo, c + hi) for c, (lo, hi) in zip(map(Fraction, centre), offsets, strict=True)]


def neighbourhood_box(centre: Any, radius: Any) -> Box:
    return _shifted(centre, [Enclosure(-r, r) for r in map(Fraction, radius)])


def covers(outer: Box, inner: Box) -> bool:
    return len(outer) == len(inner) and all(map(Enclosure.covers, outer, inner, strict=True))


def overlapping(boxes: Sequence[Box]) -> list[int]:
    """The boxes that meet an earlier one."""
    ends = np.array([outward_doubles(box) for box in boxes])
    found = []
    for k, box in enumerate(boxes):
        near = np.flatnonzero(((ends[:k, 0] <= ends[k, 1]) & (ends[k, 0] <= ends[:k, 1])).all(axis=-1))
        if any(all(map(Enclosure.meets, box, boxes[other], strict=True)) for other in near.tolist()):
            found.append(k)
    return found


def check_roots(survey: Survey, stated: Sequence[Box], witness: RootsWitness) -> None:
    """Each stated box holds exactly one root, which is simple and is in the survey's box; no two hold the same one.

    Every other root in the survey's box lies in a tile that this leaves open.
    """
    function, tiling, found = survey.function, survey.tiling, witness.neighbourhoods
    require(len(stated) <= len(found), "a stated root has no witness")
    centre, radius, inner = (
        finite_rows([getattr(each, part) for each in found], len(found), len(survey.box))
        for part in ("centre", "radius", "inner")
    )
    roots = []
    for k, root in enumerate(survey.enclose(centre, radius, inner)):
        if root is None:
            raise Refusal("no-contraction", f"Krawczyk's test fails on neighbourhood {k + 1}")
        sharper = found[k].sharper
        root = root if sharper is None else survey.sharpen(centre[k], radius[k], sharper)
        require(survey.is_inside(root, sharper) is (k < len(stated)), f"root {k + 1} may be across the box's edge")
        if k < len(stated):
            require(covers(stated[k], root), f"root {k + 1} is not where it is stated")
            require(covers(neighbourhood_box(centre[k], radius[k]), stated[k]), f"root {k + 1} may not be alone")
            roots.append(root)
    require(not overlapping(roots), "two stated roots may be the same")
    tiling.cut(witness.cuts.tiles, witness.cuts.axes, witness.cuts.positions)
    owners = indices([k for k, each in enumerate(found) for _ in each.tiles], len(found))
    survey.close_around([tile for each in found for tile in each.tiles], centre[owners], radius[owners])
    survey.close_by_combination(witness.combined, witness.weights)
    if witness.cleared:
        survey.close_by_range(witness.cleared, survey.cleared_graph)
    survey.close_by_range(tiling.open_tiles(), function.graph)


def check(statement: RootsStatement, witness: RootsWitness, arithmetic: Intervals) -> Verdict:
    survey = Survey(Function.load(statement.function), statement.box, arithmetic)
    check_roots(survey, [list(map(Enclosure.read, box)) for box in statement.roots], witness)
    left = len(survey.tiling.open_tiles())
    require(left == 0, f"{left} of the box's tiles may hold a further root")
    return Verdict.PROVED


def describe_roots(names: Sequence[str], roots: Sequence[Sequence[Pair]], most: int = 12) -> str:
    boxes = [f"({describe_box(names, box).replace(';', ',')})" for box in roots]
    return listing(boxes, most)


def describe(statement: RootsStatement, verdict: Verdict) -> str:
    names, count = statement.function.variables, len(statement.roots)
    start = f"Let {describe_function(statement.function)}. With {describe_box(names, statement.box)}, f has"
    if count == 0:
        return f"{start} no root."
    if count == 1:
        return f"{start} exactly one root, a simple one, in {describe_roots(names, statement.roots)}."
    return f"{start} exactly {count} roots, all simple, one in each of {describe_roots(names, statement.roots)}."


KIND = Kind("roots", 1, RootsStatement, RootsWitness, check, describe)
