"""The shift formula delta = -M*^(-1) (a + b), on a block that has a fixed point. Its error is of second order.

Attention is scaled by a strength e, and all tokens are equal. H(x, e) = e A(x) + f(x + e A(x)) is what the
block adds. So a + b is H(x*, e), and M* is the derivative of H by x there.
"""

from typing import Any

import numpy as np

from certify.arithmetic.intervals import Intervals
from certify.certificates import Kind, Pair, Record
from certify.checks.root import RootWitness, enclose_root
from certify.function import Function
from certify.graph.derivative import with_jacobian
from certify.graph.tracing import trace
from certify.numbers import Enclosure, exact, fraction, spell
from certify.results import Refusal, Verdict, require
from certify.support.errors import InputError
from nets.checks.block import ExactBlock, StoredBlock, describe_block
from nets.checks.bounds import describe_vector, require_within
from nets.checks.linear import solve

MAX_WIDTH = 16  # second derivatives cost the cube of the width


class ShiftStatement(Record):
    block: StoredBlock
    strength: str
    fixed_point: list[Pair]  # at strength 0
    shifted_point: list[Pair]  # at the stated strength
    error: list[Pair]  # (x(e) - x(0) - delta(e)) / e^2, for every e up to the stated strength


class ShiftWitness(Record):
    """Each root is the first d - 1 coordinates of a centred point."""

    fixed: RootWitness
    shifted: RootWitness
    path: RootWitness  # for all strengths at once


def _lifted(u: Any) -> Any:
    """The centred vector whose other coordinates are u."""
    return np.hstack([u, -u.sum()])


class Shift:
    """For a block whose outputs are centred, so that H = 0 is d - 1 equations in d - 1 centred unknowns."""

    def __init__(self, block: ExactBlock, strength: str) -> None:
        self.block, self.strength, self.size = block, exact(strength), block.width - 1
        if not (block.has_attention and block.width <= MAX_WIDTH and self.strength > 0):
            raise InputError(
                f"the shift needs a block with attention, at most {MAX_WIDTH} wide, and a strength above 0"
            )
        for name in ("down", "down_bias", "output", "output_bias"):
            if any(sum(map(exact, row)) != 0 for row in np.atleast_2d(block.weights[name])):
                raise Refusal(
                    "overdetermined",
                    f"a row of the weight {name} does not sum to 0, so a fixed point must meet {block.width} equations "
                    f"in {self.size} unknowns; prove a fixed direction instead",
                )

    def _update(self, u: Any, e: Any) -> Any:
        x = _lifted(u)
        return self.block.update(x, e * self.block.attention(x))[:-1]

    def equations(self) -> list[Function]:
        """H = 0 at strength 0, at the full strength, and for each strength between."""
        strengths = (0, self.strength, (0, self.strength))
        return [Function(self._update, self.size, {"e": e}) for e in strengths]

    def enclose(self, witness: ShiftWitness, arithmetic: Intervals) -> list[list[Enclosure]]:
        """The fixed point, the shifted point, and the formula's error over e^2.

        Krawczyk's test gives one root x(e) in the path's box for each e, within a smaller box X. Let D = x(e) - x(0).
        The mean value theorem, row by row on the convex set X x [0, strength], gives 0 = J D + e h, with J and h
        within the enclosed derivatives of H by x and by e. So D = -e w, where w = J^(-1) h. Taylor's theorem in x,
        row by row, gives 0 = H(x(0), e) + M* D + H''[D, D] / 2, with H'' taken within X. M* too is within the
        enclosure of J, and so is invertible. Therefore D - delta = -e^2 M*^(-1) H''[w, w] / 2.
        """
        roots = (witness.fixed, witness.shifted, witness.path)
        fixed, shifted, path = (enclose_root(f, w, arithmetic) for f, w in zip(self.equations(), roots, strict=True))
        middles, radii = (list(map(fraction, part)) for part in (witness.path.centre, witness.path.radius))
        unique_in = [Enclosure(c - r, c + r) for c, r in zip(middles, radii, strict=True)]
        require(
            all(map(Enclosure.covers, unique_in * 2, fixed + shifted, strict=True)),
            "the two points are not on one path",
        )

        n = self.size
        graph = with_jacobian(with_jacobian(trace(lambda z: self._update(z[:n], z[n]), n + 1), n + 1), n)
        table = arithmetic.run(graph, arithmetic.from_enclosures([*path, Enclosure.read((0, self.strength))]))
        if not table.smooth:
            raise Refusal("not-smooth", "the block is not known to be smooth along the path")
        # Axes: the ends; H's row; H, then its derivatives by x and e; those, then their derivatives by x.
        derivatives = table.values.reshape(2, n, n + 2, n + 1)
        by_x, by_e, second = derivatives[:, :, 1:-1, 0], derivatives[:, :, -1, 0], derivatives[:, :, 1:-1, 1:]
        w = solve(by_x, by_e, arithmetic)
        curvature = arithmetic.matvec(arithmetic.matvec(second.reshape(2, n * n, n), w).reshape(2, n, n), w)
        error = arithmetic.multiply(solve(by_x, curvature, arithmetic), arithmetic.rationals([exact("-1/2")]))
        vectors = (arithmetic.from_enclosures(fixed), arithmetic.from_enclosures(shifted), error)
        return [arithmetic.enclosures(arithmetic.run(trace(_lifted, n), vector).values) for vector in vectors]


def check(statement: ShiftStatement, witness: ShiftWitness, arithmetic: Intervals) -> Verdict:
    """The theorem is that of `Shift.enclose`."""
    fixed, shifted, error = Shift(ExactBlock.load(statement.block), statement.strength).enclose(witness, arithmetic)
    require_within(fixed, statement.fixed_point, "the fixed point")
    require_within(shifted, statement.shifted_point, "the shifted point")
    require_within(error, statement.error, "the formula's error")
    return Verdict.PROVED


def is_second_order(error: list[Pair]) -> bool:
    """Whether the bounds on error / e^2 are finite, and keep it away from 0."""
    bounds = list(map(Enclosure.read, error))
    return all(side.is_bounded() for side in bounds) and any(0 not in side for side in bounds)


def describe(statement: ShiftStatement, verdict: Verdict) -> str:
    strength = spell(exact(statement.strength))
    return (
        f"Take {describe_block(statement.block)}. It is a constructed block, in that all its outputs are centred. "
        f"Scale its attention by e, and let all tokens be equal. For each e in [0, {strength}] it has a centred fixed "
        f"point x(e), isolated among such states, with x(0) in {describe_vector(statement.fixed_point)} and "
        f"x({strength}) in {describe_vector(statement.shifted_point)}. At x(0), M* delta = -(a + b) has one centred "
        f"solution that is equal on all tokens, and for each e in (0, {strength}], (x(e) - x(0) - delta) / e^2 is in "
        f"{describe_vector(statement.error, MAX_WIDTH)}."
        + " So the formula's error is of exactly second order in e."
        * is_second_order(statement.error)
    )


KIND = Kind("block-shift", 1, ShiftStatement, ShiftWitness, check, describe)
