"""Validated integration: Taylor steps with proved remainders, along a chain of exact points.

From each point x_k, one true solution y_k is enclosed over its step. The solutions that matter start near x_k;
`certify.checks.wrapping` bounds how far from y_k they stray, and how far from x_(k+1) they end.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import Any, Literal

import numpy as np
from flint import fmpq

from certify.arithmetic.balls import batches, through_doubles
from certify.arithmetic.base import Values
from certify.arithmetic.intervals import Intervals
from certify.certificates import Record
from certify.checks.wrapping import Ball, Frame, Spread, floats, series_range, series_sum, widened
from certify.graph.derivative import with_jacobian
from certify.graph.tape import FIRST_INPUT, ZERO, Graph
from certify.graph.taylor import solution_series
from certify.results import Refusal, require

MAX_ORDER = 200
MAX_STEPS_AT_ONCE = 512
_ROUNDS = 4


class Method(Record):
    wrapping: Literal["ball", "frame"]
    order: int
    jacobian_order: int
    coarse: bool = False  # on Arb, whether remainders and derivatives may be bounded in doubles


class Path(Record):
    """The lengths of the steps, in the groups in which they are checked. The last may overshoot the end."""

    method: Method
    steps: list[list[float]]


class StepFailure(Refusal):
    """The steps before number `first` would pass."""

    def __init__(self, reason: str, advice: str, passed: Any) -> None:
        super().__init__(reason, advice)
        self.first = int(np.argmin(passed))


def _all_pass(passed: Any, reason: str, advice: str) -> None:
    if not passed.all():
        raise StepFailure(reason, advice, passed)


@dataclass(frozen=True)
class Position:
    """At `time`, in units, every solution is at `centre` plus an offset that `error` allows."""

    time: fmpq
    centre: Values
    error: Ball | Frame


@dataclass(frozen=True)
class Stretch:
    times: list[fmpq]  # the steps' starts, and the last one's end
    tubes: Values  # for each step, a box that holds every solution throughout it
    end: Position
    remainders: Any  # floats, to guide the choice of steps
    looseness: Any


class Stepper:
    """For x' = field(x, t), from t = 0. Times and steps count multiples of `unit`, an interval of any sign."""

    def __init__(self, field: Graph, method: Method, unit: Values, arithmetic: Intervals) -> None:
        require(2 <= method.order <= MAX_ORDER and 1 <= method.jacobian_order <= MAX_ORDER, "an order is out of range")
        require((method.wrapping == "ball") == (method.jacobian_order == 1), "a ball has order 1, and a frame more")
        require(field.outputs.size == field.inputs - 1, "each variable needs one derivative")
        self.method, self.unit, self.arithmetic, self.size = method, unit, arithmetic, field.inputs - 1
        self.series = batches(solution_series(field, method.order), arithmetic)
        variations = with_jacobian(solution_series(field, method.jacobian_order), self.size)
        variations = replace(variations, outputs=variations.outputs[self.size :, 1:].reshape(-1, self.size, self.size))
        if method.coarse and arithmetic.name == "arb":
            last_row = replace(self.series.graph, outputs=self.series.graph.outputs[-1:])
            self.remainders, self.variations = (through_doubles(graph, arithmetic) for graph in (last_row, variations))
        else:
            self.remainders, self.variations = self.series.run, batches(variations, arithmetic).run
        self.moves = field.outputs.ravel() != ZERO
        self.moves[0] = True  # a ball needs one such variable, and it is never wrong to count one
        read = [field.outputs, *(operand for step in field.steps for operand in step.operands)]
        self.autonomous = not any((registers == FIRST_INPUT + self.size).any() for registers in read)

    def start(self, box: Values) -> Position:
        arithmetic = self.arithmetic
        if not np.isfinite(floats(box)).all():
            raise Refusal("too-large", "a starting value is unbounded, or beyond the range of doubles")
        centre = middle(box, arithmetic)
        radii = arithmetic.magnitude(arithmetic.subtract(box, arithmetic.thin(centre)))
        if self.method.wrapping == "frame":
            return Position(fmpq(0), centre, Frame.around(radii, arithmetic))
        return Position(fmpq(0), centre, Ball.around(radii, self.moves, arithmetic))

    def enclosure(self, position: Position) -> Values:
        return widened(self.arithmetic.thin(position.centre), position.error.radii, self.arithmetic)

    def advance(self, position: Position, steps: Sequence[float], end: fmpq | None) -> Stretch:
        """Take all of these steps, or raise StepFailure.

        Let c_j(x) be coefficient j of the solution through x, in s = (t - t_k) / h. Let the field be smooth on a
        box B over the step, and let sum_(j<N) c_j(x_k) [0, 1] + c_N(B) [0, 1] lie inside B. By Taylor's theorem
        y_k can never be the first to reach B's boundary. So it exists over the step, within that sum, and it
        ends in sum_(j<N) c_j(x_k) + c_N(B).
        """
        arithmetic = self.arithmetic
        times, at_starts, throughout = self._clock(position.time, steps, end)
        points, series = self.series.follow(position.centre, at_starts)
        terms, starts = series.values[:, :, 1:-1], arithmetic.thin(points[:-1])
        moves = series_range(terms, arithmetic)
        room = (np.abs(floats(moves)).max(axis=(0, 2))[:, None] / 2**20 + np.abs(floats(moves)).max(axis=0) / 32) + (
            np.abs(floats(points[:-1])) * 2.0 ** (8 - arithmetic.precision) + 2.0**-480
        )
        _all_pass(series.smooth, "not-smooth", "the field is not known to be defined and smooth")
        _all_pass(np.isfinite(room).all(axis=1), "no-enclosure", "a Taylor coefficient overflows")
        boxes = widened(arithmetic.add(starts, moves), arithmetic.point(room), arithmetic)
        on_boxes = self.remainders(np.concatenate([boxes, throughout], axis=2))
        remainders = on_boxes.values[:, :, -1:]
        ranges = arithmetic.add(starts, arithmetic.add(moves, series_range(remainders, arithmetic)))
        inside = ((boxes[0] < ranges[0]) & (ranges[1] < boxes[1])).all(axis=1)
        if not (passed := inside & on_boxes.smooth).all():
            if on_boxes.smooth[np.argmin(passed)]:
                raise StepFailure("no-enclosure", "no box is shown to hold the solution over the next step", passed)
            raise StepFailure("not-smooth", "the field is not known to be defined and smooth", passed)
        change = series_sum(np.concatenate([terms, remainders], axis=2), arithmetic)
        defects = arithmetic.add(arithmetic.subtract(starts, arithmetic.thin(points[1:])), change)

        spread = self._spread(position.error, (starts, at_starts), (ranges, throughout), defects)
        tubes = widened(ranges, spread.during, arithmetic)
        last = Position(times[-1], points[-1], spread.last)
        return Stretch(times, tubes, last, np.abs(floats(remainders[:, :, 0])).max(axis=0), spread.looseness)

    def _clock(self, time: fmpq, steps: Sequence[float], end: fmpq | None) -> tuple[list[fmpq], Values, Values]:
        """The times; and each step's (time, length), at its start and over all of it."""
        arithmetic = self.arithmetic
        require(
            0 < len(steps) <= MAX_STEPS_AT_ONCE and all(0 < step < np.inf for step in steps), "a step is out of range"
        )
        times = list(accumulate((fmpq(*step.as_integer_ratio()) for step in steps), initial=time))
        lengths = arithmetic.doubles(np.array(steps))
        if end is not None and times[-1] > end:
            require(times[-2] < end, "the steps go on past the end")
            times[-1] = end
            lengths[:, -1:] = arithmetic.rationals([end - times[-2]])
        moments = arithmetic.doubles(np.zeros(len(times))) if self.autonomous else arithmetic.rationals(times)
        spans = np.array([moments[0, :-1], moments[1, 1:]])
        clocks = (np.stack([moment, lengths], axis=2) for moment in (moments[:, :-1], spans))
        at_starts, throughout = (arithmetic.multiply(clock, self.unit[:, None]) for clock in clocks)
        return times, at_starts, throughout

    def _spread(
        self, error: Ball | Frame, at_starts: tuple[Values, Values], throughout: tuple[Values, Values], defects: Values
    ) -> Spread:
        """Guess margins around the chain, enclose the derivatives within them, and see that the offsets keep inside.

        By induction over the steps, no solution can then be the first to leave its margin.
        """
        arithmetic = self.arithmetic

        def derivatives(where: tuple[Values, Values], margins: Any) -> tuple[Values, Any]:
            found = self.variations(
                np.concatenate([widened(where[0], arithmetic.point(margins), arithmetic), where[1]], axis=2)
            )
            return found.values, found.smooth

        least = np.abs(floats(throughout[0])).max(axis=(0, 1)) * 2.0**-26 + 2.0**-400
        before = np.tile(np.maximum(floats(error.radii) * 1.01, least), (defects.shape[1], 1))
        during = before
        best, first_smooth = None, False
        for _ in range(_ROUNDS):
            on_tubes, smooth = derivatives(throughout, during)
            if isinstance(error, Ball):
                spread = error.carry(on_tubes[:, :, 0], defects, arithmetic)
            else:
                on_starts = derivatives(at_starts, before)[0]
                spread = error.carry(on_starts[:, :, :-1], on_tubes[:, :, -1], defects, arithmetic)
            within = (spread.before <= arithmetic.point(before)) & (spread.during < arithmetic.point(during))
            passed = smooth & spread.valid & within.all(axis=1)
            first_smooth |= bool(smooth[0])
            used = before.sum()
            before, during = (np.clip(floats(x), least / 1.1, 1e300) * 1.1 for x in (spread.before, spread.during))
            during = np.maximum(before, during)
            best = spread if passed.all() else best
            if best is not None and (best is not spread or 1.5 * before.sum() >= used):
                break  # narrower margins would gain little
        if best is None and not first_smooth:
            raise StepFailure("not-smooth", "the field is not known to be defined and smooth", passed)
        if best is None:
            raise StepFailure("lost-enclosure", "the enclosure has grown too wide to go on", passed)
        return best


def middle(box: Values, arithmetic: Intervals) -> Values:
    """Exact numbers inside a bounded box, near its middle."""
    halves = arithmetic.multiply(arithmetic.thin(box), arithmetic.point([[[0.5]]]))
    return np.maximum(arithmetic.add(halves[:, 0], halves[:, 1])[0], box[0])


def hull(boxes: Values) -> Values:
    return np.array([boxes[0].min(axis=0), boxes[1].max(axis=0)])
