"""The search for all roots, in slices. The check takes up each slice, so the search can stop at any moment."""

import time
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np

from certify.checks.roots import Box, Neighbourhood, RootsWitness, Sharper, Survey, covers, neighbourhood_box, overlapping
from certify.checks.tiling import Cuts
from certify.numbers import Enclosure, decimal_step
from certify.results import Refusal
from certify.search import pruning
from certify.search.budget import Budget
from certify.search.program import compile_program
from certify.search.pruning import HEAD, ROOTS, SETTLED, TAIL, TILES
from certify.search.sharpening import sharpenings

MAX_ROOTS = 10_000
_MAX_CLEARED = 5_000  # registers
_SLICE_SECONDS = 0.1


@dataclass
class Root:
    number: int
    centre: Any
    radius: Any
    inner: Any
    enclosure: Box
    sharper: Sharper | None = None
    stated: Box | None = None
    inside: bool | None = None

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


class Exploration:
    def __init__(self, survey: Survey, budget: Budget, digits: int | None = None) -> None:
        self.survey, self.budget, self.digits = survey, budget, digits
        self.roots: dict[int, Root] = {}  # those that passed the check, and are on a known side of the box's edge
        self.unplaced = False
        graph, shape = survey.function.graph, survey.tiling.boxes.shape
        has_poles = graph.size <= _MAX_CLEARED and any(step.op in ("reciprocal", "tan") for step in graph.steps)
        self.program = compile_program(graph, survey.slope_graph, survey.cleared_graph if has_poles else None)
        self.boxes, self.weights = np.empty(shape), np.empty(shape[::2])
        self.boxes[0] = survey.tiling.boxes[0]
        self.units = np.maximum(self.boxes[0, 1] / 2 - self.boxes[0, 0] / 2, 1e-300)
        self.cuts, self.positions = np.empty((2, shape[0]), np.intp), np.empty(shape[0])
        self.reasons, self.settled = np.empty((2, shape[0]), np.intp)
        self.queue = np.empty(2 * shape[0] + 1, np.intp)
        self.reasons[0], self.queue[0] = pruning.OPEN, 0
        self.counts = np.zeros(6, np.intp)
        self.counts[[TILES, TAIL]] = 1
        self.found = np.empty((MAX_ROOTS, 3, shape[2]))
        self.accepted = np.zeros(MAX_ROOTS, bool)

    def run(self) -> Refusal | None:
        """Search until no tile is waiting, or say what stopped it."""
        counts, size = self.counts, len(self.units)
        most_tiles = len(self.boxes) - 10 * size - 1
        visits = 1 + 2**18 // (len(self.program.order) * size + size**3) // (1 if self.survey.arithmetic.name == "fast" else 100)
        while counts[HEAD] < counts[TAIL]:
            if counts[TILES] >= most_tiles:
                return Refusal("too-many-boxes", "the memory budget is spent; the roots may not be isolated")
            if counts[ROOTS] == MAX_ROOTS:
                return Refusal("too-many-roots", f"stopped at the limit of {MAX_ROOTS} roots; shrink the box")
            if refusal := self.budget.refusal():
                return refusal
            started, tiles, roots = time.process_time(), counts[TILES], counts[ROOTS]
            counts[SETTLED] = 0
            state = (self.boxes, self.cuts, self.positions, self.reasons, self.weights, self.settled, counts)
            pruning.advance(*self.program, self.units, *state, self.queue, self.found, visits, most_tiles)
            self.survey.tiling.cut(*self.cuts[:, tiles : counts[TILES]], self.positions[tiles : counts[TILES]])
            self._accept_roots(roots)
            self._close(self.settled[: counts[SETTLED]])
            visits = max(1, int(visits * min(8.0, _SLICE_SECONDS / (time.process_time() - started + 1e-6))))
            self.budget.show(f"{len(self.inside())} roots, {counts[TAIL] - counts[HEAD]} boxes waiting")
        return self.budget.refusal() if self.unplaced else None

    def _accept_roots(self, first: int) -> None:
        rows = self.found[first : self.counts[ROOTS]]
        for number, enclosure in enumerate(self.survey.enclose(*rows.swapaxes(0, 1)), first):
            if enclosure is not None:
                centre, radius, inner = self.found[number]
                root = Root(number, centre, radius, inner, enclosure)
                self._place(root)
                self.unplaced |= root.inside is None
                if root.inside is not None:
                    self.roots[number], self.accepted[number] = root, True

    def _place(self, root: Root) -> None:
        """Find which side of the box's edge the root is on, looking closer if that or the digits need it."""
        survey = self.survey
        lo, hi = survey.tiling.hull_ends
        clear = (lo < root.centre - 2 * root.inner).all() and (root.centre + 2 * root.inner < hi).all()
        root.inside = survey.is_inside(root.enclosure if clear else root.box())
        loose = max(side.hi - side.lo for side in root.enclosure) > 1e-8 * max(1.0, np.abs(root.centre).max())
        if root.inside is False or (root.inside and self.digits is None and not loose):
            return
        on_edge, root.inside = root.inside is None, root.inside if self.digits is None else None
        for sharper, stated in sharpenings(survey, root.centre, root.box(), on_edge, self.digits, self.budget):
            with suppress(Refusal):
                enclosure = survey.sharpen(root.centre, root.radius, sharper)
                alone = covers(neighbourhood_box(root.centre, root.radius), stated)
                if alone and (inside := survey.is_inside(stated, sharper)) is not None:
                    root.enclosure, root.sharper, root.stated, root.inside = enclosure, sharper, stated, inside
                    return

    def _close(self, tiles: Any) -> None:
        survey, reasons = self.survey, self.reasons[tiles]
        survey.close_by_range(tiles[reasons == pruning.BY_RANGE], survey.function.graph)
        combined = tiles[reasons == pruning.BY_COMBINATION]
        survey.close_by_combination(combined, self.weights[combined])
        if (reasons == pruning.BY_CLEARED).any():
            survey.close_by_range(tiles[reasons == pruning.BY_CLEARED], survey.cleared_graph)
        around = tiles[(reasons >= pruning.BY_ROOT) & self.accepted[np.maximum(reasons - pruning.BY_ROOT, 0)]]
        owners = self.found[self.reasons[around] - pruning.BY_ROOT]
        survey.close_around(around, owners[:, 0], owners[:, 1])

    def inside(self) -> list[Root]:
        return [root for root in self.roots.values() if root.inside]

    def distinct(self) -> tuple[list[Root], list[Root]]:
        """The roots in the box, in order; and apart from them, any that the check cannot tell from an earlier one."""
        roots = sorted(self.inside(), key=lambda root: [float(f"{c:.9e}") * (abs(c) > e) for c, e in zip(root.centre, root.inner, strict=True)])
        doubtful = set(overlapping([root.enclosure for root in roots]))
        return [root for k, root in enumerate(roots) if k not in doubtful], [roots[k] for k in doubtful]

    def witness(self, stated: list[Root]) -> RootsWitness:
        count = self.counts[TILES]
        reasons = self.reasons[:count]
        around = np.flatnonzero(reasons >= pruning.BY_ROOT)
        neighbourhoods = [
            Neighbourhood(
                root.centre.tolist(),
                root.radius.tolist(),
                root.inner.tolist(),
                around[reasons[around] == pruning.BY_ROOT + root.number].tolist(),
                root.sharper,
            )
            for root in [*stated, *(root for root in self.roots.values() if not root.inside)]
        ]
        combined = np.flatnonzero(reasons == pruning.BY_COMBINATION)
        return RootsWitness(
            Cuts(self.cuts[0, 1:count].tolist(), self.cuts[1, 1:count].tolist(), self.positions[1:count].tolist()),
            neighbourhoods,
            combined.tolist(),
            self.weights[combined].tolist(),
            np.flatnonzero(reasons == pruning.BY_CLEARED).tolist(),
        )
