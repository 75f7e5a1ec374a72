"""Choosing the order and the steps of a validated integration."""

import math
import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from flint import fmpq

from certify.arithmetic.base import Values
from certify.arithmetic.fast_balls import FastBatches
from certify.arithmetic.intervals import Intervals
from certify.checks.stepping import MAX_ORDER, MAX_STEPS_AT_ONCE, Method, Path, Position, StepFailure, Stepper, Stretch
from certify.checks.wrapping import floats
from certify.graph.flat import flatten
from certify.graph.tape import Graph
from certify.results import Refusal
from certify.search.marching import Marcher

MAX_STEPS = 1_000_000
_WORK_AT_ONCE = 2_000_000  # products; enough to outweigh the cost of calling the check


@dataclass(frozen=True)
class Effort:
    """What each step may add to the enclosure: by truncation, as a share of the state, and by overestimated growth."""

    tolerance: float
    looseness: float  # for a ball

    @staticmethod
    def tightest(arithmetic: Intervals) -> Effort:
        return Effort(max(2.0 ** -(arithmetic.precision + 3), 1e-140), 0.1)

    @staticmethod
    def for_box(box: Values, arithmetic: Intervals, enough: float) -> Effort:
        """A set of starts gains nothing from steps far more exact than it is wide, and can afford little growth."""
        lo, hi = np.clip(floats(box), -1e300, 1e300)
        share = float((hi - lo).max() / (np.abs(hi).max() + np.abs(lo).max() + 1e-300))
        if share < 1e-9:
            tightest = Effort.tightest(arithmetic)
            return Effort(max(tightest.tolerance, enough), tightest.looseness)
        return Effort(10.0 ** round(math.log10(share) - 6), 0.004)


def choose_method(field: Graph, wrapping: Any, effort: Effort) -> Method:
    digits = -math.log(effort.tolerance)
    if wrapping == "ball":  # its steps are short anyway, to keep the bound on the growth tight
        return Method(
            wrapping, min(MAX_ORDER, max(6, round(min(digits / 4 + 7, digits / 2 - 3)))), 1, coarse=digits > 60
        )
    order = min(MAX_ORDER, round(digits * 0.77 if field.size < 200 and digits < 40 else digits / 2 + 4))
    return Method(wrapping, order, min(12 if field.size < 200 else 7, order // 2))


def _factor(excess: Any, order: int) -> Any:
    """How to scale a step so that an error which grows with this power of it loses its excess."""
    return np.clip(excess, 1e-30, 1e30) ** (-1 / order)


class Journey:
    """One set of solutions, followed as far as it is asked to go. `path` is the witness of `position`."""

    def __init__(
        self, stepper: Stepper, box: Values, effort: Effort, deadline: float, most: int = MAX_STEPS_AT_ONCE
    ) -> None:
        self.stepper, self.effort, self.deadline = stepper, effort, deadline
        self.position: Position = stepper.start(box)
        self.path = Path(stepper.method, [])
        series = stepper.series
        flat = series.flat if isinstance(series, FastBatches) else flatten(series.graph)
        self.marcher = series.marcher if isinstance(series, FastBatches) else Marcher(series.graph, flat)
        self.unit = float(floats(stepper.unit).mean())
        self.first_size = max(1.0, float(np.abs(floats(self.position.centre)).max()))
        self.wide = 1e-3 if effort.tolerance > 1e-16 else 0.1  # where a set's own width explains a failure
        self.most = int(np.clip(_WORK_AT_ONCE // len(flat.left) // 16 * 16, 16, most))
        self.count, self.caution, self.taken = min(self.most, 32), 0.75, 0
        self.longest = 0.05 / max(abs(self.unit), 1e-300) if stepper.method.wrapping == "ball" else math.inf

    def stretches(self, end: fmpq | None) -> Iterator[Stretch]:
        """Go on to `end`, or for as long as the caller keeps asking. Raises Refusal where no step passes."""
        failures = 0
        while self.position.time != end:
            if time.process_time() > self.deadline or self.taken > MAX_STEPS:
                raise Refusal("timeout", "the time or the number of steps ran out; the equation may be stiff")
            steps = self._propose(end)
            try:
                stretch = self._attempt(steps, end)
            except StepFailure as failure:
                failures += 1
                self.count, self.longest = 4, steps[0] / 2 ** min(failures, 8)
                if failures > (3 if failure.reason == "lost-enclosure" else 16) or self._too_short(self.longest):
                    raise self._explained(failure) from None
                continue
            failures = 0
            if stretch is not None:
                self.position, self.taken = stretch.end, self.taken + len(stretch.times) - 1
                yield stretch

    def _too_short(self, step: float) -> bool:
        return step < float(self.position.time) * 2.0**-46 or step < 2.0**-400

    def _tolerances(self) -> tuple[float, float]:
        """Relative and absolute. There is little point in being much more exact than the enclosure already is."""
        return self.effort.tolerance, 1e-6 * float(floats(self.position.error.radii).min()) + 1e-145

    def _propose(self, end: fmpq | None) -> list[float]:
        steps, _ = self.marcher.choose_steps(
            floats(self.position.centre),
            float(self.position.time),
            self.count,
            unit=self.unit,
            end=math.inf if end is None else float(end),
            longest=min(self.longest, math.inf if end is None else 1.01 * float(end - self.position.time)),
            caution=self.caution,
            tolerance=self._tolerances(),
        )
        left = math.inf if end is None else float(end - self.position.time)
        if not steps or (self._too_short(steps[0]) and steps[0] < left):
            raise self._explained(
                Refusal("not-smooth", "the steps shrink to nothing, as they do at a pole or on overflow")
            )
        return steps[: 1 + int(np.searchsorted(np.cumsum(steps), left * (1 - 1e-9)))]

    def _attempt(self, steps: list[float], end: fmpq | None) -> Stretch | None:
        """The longest good start of these steps; None if even the first is too loose."""
        try:
            stretch = self.stepper.advance(self.position, steps, end)
        except StepFailure as failure:
            if failure.first == 0:
                raise
            stretch_or_none = self._attempt(steps[: failure.first], end)
            self.count = max(4, failure.first)
            if failure.reason != "lost-enclosure":
                self.longest = min(self.longest, steps[failure.first] * 0.7)
            return stretch_or_none
        for_remainder, for_growth = self._room(stretch)
        order, lengths = self.stepper.method.order, np.array(steps)
        poor = (np.cumsum(for_remainder**-order) > 12 * len(steps)) | (for_growth < 0.5)
        kept = int(np.argmax(poor)) if poor.any() and not self._too_short(min(steps) / 16) else len(steps)
        judged = slice(kept, kept + 1) if kept < len(steps) else slice(len(steps) // 2, None)
        factor = np.mean(for_remainder[judged] ** -order) ** (-1 / order)
        self.caution = float(np.clip(self.caution * np.clip(factor, 0.7, 1.3), 0.1, 1))
        # The float series cannot foresee all that the intervals lose, so there is a plain limit too.
        limits = lengths * np.minimum(np.minimum(for_growth, 4), for_remainder * (1 if kept < len(steps) else 1.05))
        self.longest = float(np.median(limits[judged]))
        if kept == 0:
            return None
        if kept < len(steps):
            steps, stretch = steps[:kept], self.stepper.advance(self.position, steps[:kept], end)
        else:
            self.count = min(self.most, 8 * self.count)
        self.path.steps.append(steps)
        return stretch

    def _room(self, stretch: Stretch) -> tuple[Any, Any]:
        """For each step, the factors by which it could grow and just meet the aims for truncation and for growth."""
        method, (relative, absolute) = self.stepper.method, self._tolerances()
        sizes = np.abs(floats(stretch.tubes)).max(axis=0)
        allowed = (
            relative * np.maximum(sizes, sizes.max(axis=1, keepdims=True) / (1 if method.wrapping == "ball" else 64))
            + absolute
        )
        for_remainder = _factor((stretch.remainders / allowed).max(axis=1), method.order)
        loose = stretch.looseness
        if method.wrapping == "ball":
            # Once a step moves less than the set is wide, a shorter one is no tighter.
            radius = float(floats(stretch.end.error.radii)[self.stepper.moves].max())
            motion = np.maximum(
                np.ptp(floats(stretch.tubes), axis=0)[:, self.stepper.moves].max(axis=1) / 2 - radius,
                radius / 4 + 1e-300,
            )
            return for_remainder, np.maximum(_factor(loose[:, 0] / self.effort.looseness, 2), radius / motion / 2)
        # A frame passes its looseness through several matrix products. The first term's width is what the set's
        # own size costs, whatever the step; the others should not add much more.
        aim = 1e-4
        for_width = _factor(loose[:, 1:-1].sum(axis=1) / (aim + loose[:, 0] / 2), 2)
        return for_remainder, np.minimum(for_width, _factor(loose[:, -1] / (aim / 20), method.jacobian_order))

    def _explained(self, refusal: Refusal) -> Refusal:
        size = float(np.abs(floats(self.position.centre)).max())
        if size > 1e5 * self.first_size:
            return Refusal("blow-up", f"the solution has grown to {size:.3g}, and seems to blow up")
        if refusal.reason != "lost-enclosure" and floats(self.position.error.radii).max() > self.wide * (size + 1):
            return Refusal("lost-enclosure", f"the enclosure has grown wide, and {refusal.advice}")
        return Refusal(refusal.reason, refusal.advice)
