"""The flow as an ODE for certify's integrator, from a set of starts and over a range of beta."""

from typing import Any

import numpy as np

from certify.arithmetic.base import Values
from certify.arithmetic.intervals import Intervals
from certify.certificates import Pair
from certify.checks.trajectory import Equation
from certify.checks.wrapping import widened
from certify.graph.tracing import trace
from certify.numbers import Enclosure, exact
from certify.results import require
from certify.support.errors import InputError
from flows.checks.subject import Configuration, Subject
from flows.checks.tokens import describe_tokens
from flows.field import describe_flow

MAX_UNKNOWNS = 1_000
MAX_ROWS = 128


class Starts(Subject, kw_only=True):
    """Each token starts anywhere on the sphere within the distance `radius` of its stated place."""

    beta: str | Pair
    radius: str = "0"


class Motion:
    """The state is the tokens' coordinates, and then beta if it has a range.

    The field is tangent to the spheres, so true solutions stay on them, though the boxes reach off them.
    """

    def __init__(self, starts: Starts, unit: Values, arithmetic: Intervals) -> None:
        self.beta, radius, self.arithmetic = Enclosure.read(starts.beta), exact(starts.radius), arithmetic
        if radius < 0 or not self.beta.is_bounded():
            raise InputError("the radius must be 0 or more, and beta's range must be bounded")
        if radius > 0 and any(size > 1 for size in starts.tokens.sizes):
            raise InputError("with a radius, coincident tokens may start apart; give each its own row")
        self.configuration = configuration = Configuration.of(starts, merge=radius == 0)
        self.shape = (len(configuration.rows), starts.tokens.dimension)
        self.size, self.ranged = self.shape[0] * self.shape[1], self.beta.lo != self.beta.hi
        if self.size > MAX_UNKNOWNS or self.shape[0] > MAX_ROWS:
            raise InputError(f"a proof takes at most {MAX_ROWS} distinct tokens, and {MAX_UNKNOWNS} coordinates in all")

        def field(v: Any) -> Any:
            beta = v[self.size] if self.ranged else exact(self.beta.lo)
            return np.append(configuration.velocities(v[: self.size].reshape(self.shape), beta), [0] * self.ranged)

        self.equation = Equation(trace(field, self.size + self.ranged + 1), unit, arithmetic)
        points = arithmetic.run(trace(lambda _: configuration.points().ravel(), 0), arithmetic.doubles(np.empty(0)))
        require(points.defined, "a token cannot be put on the sphere in this arithmetic")
        around = widened(points.values, arithmetic.rationals([radius])[1], arithmetic)
        self.box = np.hstack([around, arithmetic.from_enclosures([self.beta] * self.ranged)])

    def tokens(self, box: Values) -> Values:
        return box[:, : self.size].reshape(2, *self.shape)

    def betas(self, box: Values) -> Values:
        """Those of one piece of the starting box."""
        return box[:, -1:] if self.ranged else self.arithmetic.from_enclosures([self.beta])


def describe_starts(starts: Starts) -> str:
    near = f"from every start with each token within {Enclosure.read(starts.radius)} of" * (exact(starts.radius) > 0)
    flow = describe_flow(starts.kernel, starts.beta, starts.variant)
    return f"{flow}, {near or 'from'} the {describe_tokens(starts.tokens)}"
