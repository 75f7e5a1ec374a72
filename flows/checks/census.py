"""Every equilibrium of three clusters on a circle, with its stability.

The first cluster is at angle 0, which fixes rotations, and the others are at the angles a and b.
"""

from collections.abc import Sequence
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np

from certify.arithmetic.base import Values
from certify.arithmetic.intervals import Intervals
from certify.certificates import Kind, Pair, Record, listing
from certify.checks.box import inner_ends
from certify.checks.cleared import cleared
from certify.checks.roots import Box, RootsWitness, Survey, check_roots
from certify.checks.tiling import outward_doubles
from certify.function import Function
from certify.graph.elementary import cos, sin
from certify.graph.tape import Graph
from certify.graph.tracing import constant, trace
from certify.numbers import Enclosure, exact
from certify.results import Refusal, Verdict, require
from certify.support.errors import InputError
from flows.field import Kernel, describe_flow, field

TURN = ("-1/8", "2*pi - 1/8")  # it starts below 0, so that a collision with the first cluster is not on an edge
MAX_SIZE = 10**9


class Stability(Record):
    unstable: int  # growing directions while each cluster stays whole: 0, 1 or 2; the others decay
    splitting: int | None = None  # growing directions that split a cluster; the others decay. None states nothing


class Equilibrium(Record):
    angles: list[Pair]
    stability: Stability | None = None  # None for a collision


class CensusStatement(Record):
    kernel: Kernel
    beta: str
    sizes: list[int]
    equilibria: list[Equilibrium]


class CensusWitness(Record):
    roots: RootsWitness
    collisions: list[list[Pair]]  # boxes that cover what `roots` leaves open


class Circle:
    def __init__(self, kernel: Kernel, beta: str, sizes: Sequence[int], arithmetic: Intervals) -> None:
        if len(sizes) != 3 or not all(type(size) is int and 1 <= size <= MAX_SIZE for size in sizes):
            raise InputError(f"a census needs three sizes, each a whole number from 1 to {MAX_SIZE}")
        self.kernel, self.beta, self.sizes, self.arithmetic = kernel, exact(beta), list(sizes), arithmetic
        # The kernel is symmetric, so the velocities, each times its mass and its total weight, sum to 0. Where the
        # field is defined no total weight is 0, so the first cluster is at rest when the other two are.
        self.equations = Function(lambda x: [self.velocity(i, [0, *x]) for i in (1, 2)], ["a", "b"])
        self.relative = Function(lambda x: [self.velocity(i, [0, *x]) - self.velocity(0, [0, *x]) for i in (1, 2)], 2)
        self.probe = Function(lambda x: self._first_velocity([x[0], 0, x[1], x[2]], [0, *self.sizes]), 3)

    def velocity(self, cluster: int, angles: list[Any]) -> Any:
        return self._first_velocity(angles[cluster:] + angles[:cluster], self.sizes[cluster:] + self.sizes[:cluster])

    def _first_velocity(self, angles: list[Any], masses: list[int]) -> Any:
        """The circle is turned to put that token at (1, 0), where its pull on itself is exactly 0."""
        others = [[cos(angle - angles[0]), sin(angle - angles[0])] for angle in angles[1:]]
        return field(constant([[1, 0], *others]), masses, self.kernel, self.beta)[0, 1]

    def _jacobian(self, function: Function, box: Box) -> Values:
        table = function.on_intervals(self.arithmetic, self.arithmetic.from_enclosures(box), jacobian=True)
        if not table.smooth:
            raise Refusal("not-smooth", "the field is not known to be defined near an equilibrium")
        return table.values[..., 1:]

    def _spreading(self, arc: Enclosure, box: Box) -> int:
        """The sign of dV/dt for t in the arc, or 0 if unknown; V(t) is the velocity of a massless token at angle t."""
        return _sign(self._jacobian(self.probe, [arc, *box])[:, 0, 0])

    def has_only_collisions(self, box: Box) -> bool:
        """At an equilibrium V is 0 at each cluster. If V is strictly monotone from one to another, they coincide."""
        arcs = [Enclosure(min(u.lo, v.lo), max(u.hi, v.hi)) for u, v in combinations(_with_first(box), 2) if u.meets(v)]
        return any(self._spreading(arc, box) for arc in arcs)

    def stability(self, box: Box) -> Stability:
        """Of an equilibrium in the box, whose three clusters must be apart.

        A displacement is a sum of one that moves whole clusters and one that leaves each cluster's mean still. The
        first kind, rotation aside, has a 2 x 2 matrix. The second has eigenvalue dV/dt at each cluster, size - 1 times.
        """
        angles, arithmetic = _with_first(box), self.arithmetic
        require(not any(u.meets(v) for u, v in combinations(angles, 2)), "two clusters may coincide")
        (p, q), (r, s) = np.moveaxis(self._jacobian(self.relative, box), 0, -1)
        determinant = _sign(arithmetic.subtract(arithmetic.multiply(p, s), arithmetic.multiply(q, r)))
        total = _sign(arithmetic.add(p, s))
        require(determinant < 0 or (determinant > 0 and total != 0), "an eigenvalue may have real part 0")
        modes = [(size - 1, self._spreading(at, box)) for size, at in zip(self.sizes, angles, strict=True) if size > 1]
        splitting = sum(count for count, sign in modes if sign > 0) if all(sign for _, sign in modes) else None
        return Stability(1 if determinant < 0 else 1 + total, splitting)


class CircleSurvey(Survey):
    def __init__(self, circle: Circle) -> None:
        super().__init__(circle.equations, [TURN, TURN], circle.arithmetic)
        self.circle = circle

    @cached_property
    def cleared_graph(self) -> Graph:
        """With the first cluster's velocity, which is 0 at a root too: a sharp kernel hides it in the other two."""
        return cleared(trace(lambda x: [self.circle.velocity(i, [0, *x]) for i in (0, 1)], 2))


def _with_first(box: Box) -> Box:
    return [Enclosure.read(0), *box]


def _sign(interval: Values) -> int:
    return int(interval[0] > 0) - int(interval[1] < 0)


def check(statement: CensusStatement, witness: CensusWitness, arithmetic: Intervals) -> Verdict:
    """The stated boxes hold one simple root each. Any other root is in a box in which every root is a collision."""
    circle = Circle(statement.kernel, statement.beta, statement.sizes, arithmetic)
    survey = CircleSurvey(circle)
    boxes = [list(map(Enclosure.read, each.angles)) for each in statement.equilibria]
    start, stop = inner_ends(TURN)  # strictly between these, angles that differ are different points
    require(all(start < side.lo and side.hi < stop for box in boxes for side in box), "an angle is on the seam")
    check_roots(survey, boxes, witness.roots)
    for box, stated in zip(boxes, (each.stability for each in statement.equilibria), strict=True):
        if stated is None:
            require(circle.has_only_collisions(box), "an equilibrium is not known to be a collision")
        else:
            found = circle.stability(box)
            agrees = found.unstable == stated.unstable and stated.splitting in (None, found.splitting)
            require(agrees, "an equilibrium's stability is not as stated")
    left = survey.tiling.ends(survey.tiling.open_tiles())
    for pairs in witness.collisions:
        circle.equations.require_length(len(pairs))
        lo, hi = outward_doubles(list(map(Enclosure.read, pairs)))
        box = [Enclosure.read(side) for side in np.array([lo, hi]).T]
        require(circle.has_only_collisions(box), "a box may hold an equilibrium that is not a collision")
        covered = ((lo <= left[0]) & (left[1] <= hi)).all(axis=-1)
        left = left[:, ~covered]
    require(left.size == 0, "part of the torus may hold a further equilibrium")
    return Verdict.PROVED


def describe_stability(stability: Stability | None) -> str:
    if stability is None:
        return "a collision"
    whole = ("stable", "a saddle", "a source")[stability.unstable]
    if not stability.splitting:
        return f"{whole} while the clusters stay whole" if stability.splitting is None else whole
    return f"{whole} while the clusters stay whole, and unstable to splitting in {stability.splitting} directions"


def describe(statement: CensusStatement, verdict: Verdict) -> str:
    proper = [each for each in statement.equilibria if each.stability is not None]
    found = [
        "a in {}, b in {} ({})".format(*map(Enclosure.read, each.angles), describe_stability(each.stability))
        for each in proper
    ]
    collisions = len(statement.equilibria) - len(proper)
    return (
        f"{describe_flow(statement.kernel, statement.beta)}, put clusters of {', '.join(map(str, statement.sizes))} "
        f"tokens on a circle, at the angles 0, a and b. The number of equilibria with the three apart is exactly "
        f"{len(proper)}{': ' * bool(proper)}{listing(found)}. Stability is linear, within the circle, and rotation "
        f"aside. In every other equilibrium two clusters coincide; the file encloses {collisions} of those."
    )


KIND = Kind("flow-census", 1, CensusStatement, CensusWitness, check, describe)
