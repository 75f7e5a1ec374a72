"""The search for all roots, in slices. The check takes up each slice, so the search can stop at any moment."""

import time
from contextlib import suppress
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from certify.checks.roots import (
    Box,
    Neighbourhood,
    RootsWitness,
    Sharper,
    Survey,
    covers,
    neighbourhood_box,
    overlapping,
)
from certify.checks.tiling import Cuts, lengthened
from certify.numbers import Enclosure, decimal_step
from certify.results import Refusal
from certify.search.budget import Budget
from certify.search.program import compile_program
from certify.search.pruning import layout
from certify.search.pruning.layout import HEAD, ROOTS, SETTLED, TAIL, TILES
from certify.search.pruning.search import advance
from certify.search.sharpening import sharpenings

MAX_ROOTS = 10_000
_MAX_CLEARED = 5_000  # registers
_SLICE_SECONDS = 0.1


@dataclass
class Root:
    centre: Any
    radius: Any
    inner: Any
    enclosure: Box
    sharper: Sharper | None = None
    stated: Box | None = None
    inside: bool | None = None
    tiles: list[int] = field(default_factory=list)  # within its neighbourhood

    def box(self) -> Box:
        """Around the enclosure, with room for another arithmetic's rounding, and within the neighbourhood."""
        if self.stated is None:
            self.stated = []
            for c, r, inner, side in zip(self.centre, self.radius, self.inner, self.enclosure, strict=True):
                c, r = Fraction(c), Fraction(r)
                offset = Fraction(max(side.hi - c, c - side.lo))
                half = min(offset * 5 / 4 + Fraction(inner) / 2**20, (offset + r) / 2)
                self.stated.append(Enclosure(c - half, c + half).rounded(decimal_step(min(half / 8, r - half))))
        return self.stated


class _Store(NamedTuple):
    """Each array has a row for each tile."""

    boxes: Any
    cuts: Any  # the tile that it was cut from, and the axis
    positions: Any
    reasons: Any
    weights: Any
    settled: Any  # the tiles that got a reason in this slice
    queue: Any  # the tiles that wait


class Exploration:
    def __init__(self, survey: Survey, budget: Budget, digits: int | None = None) -> None:
        self.survey, self.budget, self.digits = survey, budget, digits
        self.roots: list[Root] = []  # those that passed the check, and are on a known side of the box's edge
        self.unplaced = False
        graph, size = survey.function.graph, len(survey.box)
        has_poles = graph.size <= _MAX_CLEARED and any(step.op in ("reciprocal", "tan") for step in graph.steps)
        self.program = compile_program(graph, survey.slope_graph, survey.cleared_graph if has_poles else None)
        lo, hi = survey.tiling.hull_ends
        self.units = np.maximum(hi / 2 - lo / 2, 1e-300)
        self.store = _Store(
            np.array([[lo, hi]]),
            np.zeros((1, 2), np.intp),
            np.zeros(1),
            np.full(1, layout.OPEN),
            np.zeros((1, size)),
            np.zeros(1, np.intp),
            np.zeros(1, np.intp),
        )
        self.counts = np.zeros(6, np.intp)
        self.counts[[TILES, TAIL]] = 1
        self.found = np.empty((MAX_ROOTS, 3, size))
        self.numbered: list[Root | None] = []  # for each row of `found`
        self.extra = RootsWitness(Cuts([], [], []), [], [], [], [])  # what a later search adds

    def run(self) -> Refusal | None:
        """Search until no tile is waiting, or say what stopped it."""
        counts, size = self.counts, len(self.units)
        tiling, spare = self.survey.tiling, 10 * size + 1
        first_work = 2**21 if self.survey.arithmetic.name == "fast" else 2**11  # about half a slice
        visits = 1 + first_work // (len(self.program.order) * size + size**3)
        while counts[HEAD] < counts[TAIL]:
            if counts[TILES] >= tiling.most - spare:
                return Refusal("too-many-boxes", "the memory budget is spent; the roots may not be isolated")
            if counts[ROOTS] == MAX_ROOTS:
                return Refusal("too-many-roots", f"stopped at the limit of {MAX_ROOTS} roots; shrink the box")
            if refusal := self.budget.refusal():
                return refusal
            waiting = self.store.queue[counts[HEAD] : counts[TAIL]]
            self.store.queue[: len(waiting)], counts[HEAD], counts[TAIL] = waiting, 0, len(waiting)
            started, tiles, roots = time.process_time(), counts[TILES], counts[ROOTS]
            counts[SETTLED] = 0
            if (room := min(tiling.most, 2 * tiles + 10_000 + spare)) > len(self.store.boxes):
                self.store = _Store(*(lengthened(array, min(tiling.most, room + tiles)) for array in self.store))
            store, most_tiles = self.store, len(self.store.boxes) - spare
            advance(*self.program, self.units, *store, counts, self.found, visits, most_tiles)
            new = slice(tiles, counts[TILES])
            tiling.cut(store.cuts[new, 0], store.cuts[new, 1], store.positions[new])
            self.numbered += self.accept_roots(self.found[roots : counts[ROOTS]])
            self._close(store.settled[: counts[SETTLED]])
            visits = max(1, int(counts[HEAD] * min(16.0, _SLICE_SECONDS / (time.process_time() - started + 1e-6))))
            self.budget.show(f"{len(self.inside())} roots, {counts[TAIL] - counts[HEAD]} boxes waiting")
        return self.budget.refusal() if self.unplaced else None

    def accept_roots(self, rows: Any, *, may_be_known: bool = False) -> list[Root | None]:
        """Each row holds a centre and two radii. None for one that fails the check, or is a root already known."""
        accepted: list[Root | None] = []
        for (centre, radius, inner), enclosure in zip(rows, self.survey.enclose(*rows.swapaxes(0, 1)), strict=True):
            accepted.append(None)
            if enclosure is not None:
                root = Root(centre, radius, inner, enclosure)
                self._place(root, sharpen=may_be_known)
                self.unplaced |= root.inside is None
                others = self.roots if may_be_known else []
                known = any(all(map(Enclosure.meets, root.enclosure, other.enclosure, strict=True)) for other in others)
                if root.inside is not None and not known:
                    self.roots.append(root)
                    accepted[-1] = root
        return accepted

    def _place(self, root: Root, sharpen: bool) -> None:
        """Find which side of the box's edge the root is on, looking closer if that or the digits need it."""
        survey = self.survey
        lo, hi = survey.tiling.hull_ends
        clear = (lo < root.centre - 2 * root.inner).all() and (root.centre + 2 * root.inner < hi).all()
        root.inside = survey.is_inside(root.enclosure if clear else root.box())
        loose = max(side.hi - side.lo for side in root.enclosure) > 1e-8 * max(1.0, np.abs(root.centre).max())
        if not sharpen and (root.inside is False or (root.inside and self.digits is None and not loose)):
            return
        on_edge, root.inside = root.inside is None, root.inside if self.digits is None else None
        for sharper, stated in sharpenings(survey, root.centre, root.box(), on_edge, self.digits, self.budget):
            with suppress(Refusal):
                enclosure = survey.sharpen(root.centre, root.radius, sharper)
                alone = covers(stated, enclosure) and covers(neighbourhood_box(root.centre, root.radius), stated)
                if alone and (inside := survey.is_inside(stated, sharper)) is not None:
                    root.enclosure, root.sharper, root.stated, root.inside = enclosure, sharper, stated, inside
                    return

    def _close(self, tiles: Any) -> None:
        survey, reasons = self.survey, self.store.reasons[tiles]
        survey.close_by_range(tiles[reasons == layout.BY_RANGE], survey.function.graph)
        combined = tiles[reasons == layout.BY_COMBINATION]
        survey.close_by_combination(combined, self.store.weights[combined])
        if (reasons == layout.BY_CLEARED).any():
            survey.close_by_range(tiles[reasons == layout.BY_CLEARED], survey.cleared_graph)
        around = [
            (tile, root)
            for tile in tiles[reasons >= layout.BY_ROOT].tolist()
            if (root := self.numbered[self.store.reasons[tile] - layout.BY_ROOT]) is not None
        ]
        for tile, root in around:
            root.tiles.append(tile)
        centres, radii = np.array([root.centre for _, root in around]), np.array([root.radius for _, root in around])
        survey.close_around([tile for tile, _ in around], centres, radii)

    def inside(self) -> list[Root]:
        return [root for root in self.roots if root.inside]

    def distinct(self) -> tuple[list[Root], list[Root]]:
        """The roots in the box, in order; and apart from them, any that the check cannot tell from an earlier one."""
        roots = sorted(
            self.inside(),
            key=lambda root: [float(f"{c:.9e}") * (abs(c) > e) for c, e in zip(root.centre, root.inner, strict=True)],
        )
        doubtful = set(overlapping([root.enclosure for root in roots]))
        return [root for k, root in enumerate(roots) if k not in doubtful], [roots[k] for k in doubtful]

    def witness(self, stated: list[Root]) -> RootsWitness:
        count = self.counts[TILES]
        reasons = self.store.reasons[:count]
        neighbourhoods = [
            Neighbourhood(root.centre.tolist(), root.radius.tolist(), root.inner.tolist(), root.tiles, root.sharper)
            for root in [*stated, *(root for root in self.roots if not root.inside)]
        ]
        combined = np.flatnonzero(reasons == layout.BY_COMBINATION)
        tiles, axes = self.store.cuts[1:count].T.tolist()
        more = self.extra.cuts
        return RootsWitness(
            Cuts(tiles + more.tiles, axes + more.axes, self.store.positions[1:count].tolist() + more.positions),
            neighbourhoods,
            combined.tolist() + self.extra.combined,
            self.store.weights[combined].tolist() + self.extra.weights,
            np.flatnonzero(reasons == layout.BY_CLEARED).tolist(),
        )
