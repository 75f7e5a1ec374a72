"""Following a set of starts: choosing the method, and cutting a set that is too wide."""

import math
import time
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np
from flint import fmpq

from certify.arithmetic.base import Values
from certify.arithmetic.choice import intervals
from certify.arithmetic.intervals import Intervals
from certify.checks.stepping import Path, Stretch, hull
from certify.checks.trajectory import Equation, halves
from certify.checks.wrapping import Frame, floats
from certify.numbers import Enclosure, Number, decimal_step, fraction
from certify.results import Refusal
from certify.search.stepping import Effort, Journey, choose_method
from certify.support.errors import InputError

DEFAULT_TIMEOUT = 120.0
MAX_PRECISION = 450  # bits; step lengths and error radii are chosen in doubles
_MAX_DEPTH = 14
_DEPTH_FOR_TIGHTNESS = 5
_MAX_FRAME_SIZE = 60
_FRAME_FIRST_SIZE = 10


class Stopped(Refusal):
    """No step passes beyond `reached`, where the solutions are in `state`."""

    def __init__(self, refusal: Refusal, reached: float, state: Values) -> None:
        super().__init__(refusal.reason, f"stopped at t = {reached!r}: {refusal.advice}")
        self.reached, self.state = reached, state


class Piece(NamedTuple):
    path: Path
    state: Values
    stretches: list[Stretch]


def choose_arithmetic(name: str, precision: int | None) -> Intervals:
    if precision is not None and precision > MAX_PRECISION:
        raise InputError(f"an integration's precision is limited to {MAX_PRECISION} bits")
    return intervals(name) if precision is None else intervals("arb", precision)


def stopped(refusal: Refusal, journey: Journey) -> Stopped:
    return Stopped(
        refusal,
        math.nextafter(float(journey.position.time) * journey.unit, 0),
        journey.stepper.enclosure(journey.position),
    )


def cover[Leaf](
    box: Values, solve: Callable[[Values, int], Leaf], axes: Sequence[int], arithmetic: Intervals
) -> list[int | Leaf]:
    """The tree that `cut` reads. A piece whose enclosure is lost is halved along each of `axes` in turn."""
    easy_depth = passes = 0  # neighbours are alike, so a piece larger than the last that passed is seldom tried

    def visit(piece: Values, depth: int) -> list[int | Leaf]:
        nonlocal easy_depth, passes
        if depth >= easy_depth - (passes >= 8):
            try:
                leaf, easy_depth, passes = solve(piece, depth), depth, passes + 1
                return [leaf]
            except Refusal as refusal:
                passes = 0
                if refusal.reason != "lost-enclosure" or not axes or depth >= _MAX_DEPTH:
                    raise
        axis = axes[depth % len(axes)]
        return [axis, *(node for half in halves(piece, axis, arithmetic) for node in visit(half, depth + 1))]

    return visit(box, 0)


def wide_axes(box: Values) -> list[int]:
    """Those along which the box is a set, and not a rounded point; the widest first."""
    lo, hi = floats(box)
    return [int(axis) for axis in np.argsort(lo - hi, kind="stable") if hi[axis] - lo[axis] > 1e-12 * abs(hi[axis])]


def find_pieces(
    equation: Equation, box: Values, timeout: float, *, resolution: Number | None = None, ball_first: bool = False
) -> list[int | Piece]:
    """Cover one unit of time. A frame suits few variables and fast growth; a ball, many variables."""
    deadline, size = time.process_time() + timeout, box.shape[1]
    # A ball adds up the rounding of all its variables, which hides a little more truncation.
    enough = 2.0 ** (1 - equation.arithmetic.precision) if ball_first else 0.0
    if resolution is not None:
        enough = max(enough, min(abs(float(fraction(resolution))), 1e-3) / 1e8)
    tolerance = max(enough, Effort.tightest(equation.arithmetic).tolerance)
    axes = wide_axes(box)
    wrappings = ["ball", "frame"][: 1 + (size <= _MAX_FRAME_SIZE)]
    if size <= _FRAME_FIRST_SIZE and not ball_first:
        wrappings = ["frame"]

    axes = axes if len(axes) <= _MAX_DEPTH // 2 else []

    def attempt(piece: Values, wrapping: str, depth: int = _MAX_DEPTH) -> Piece:
        effort = Effort.for_box(piece, equation.arithmetic, enough)
        method = choose_method(equation.field, wrapping, effort)
        if (equation.unit == 0).all():
            return Piece(Path(method, []), piece, [])
        journey, stretches = Journey(equation.stepper(method), piece, effort, deadline), []
        try:
            for stretch in journey.stretches(fmpq(1)):
                stretches.append(stretch)
                if axes and depth < _MAX_DEPTH and _is_mostly_slack(stretch, axes, depth):
                    raise Refusal("lost-enclosure", "the set is too wide to follow in one piece")
        except Refusal as refusal:
            raise stopped(refusal, journey) from None
        return Piece(journey.path, journey.stepper.enclosure(journey.position), stretches)

    def solve(piece: Values, depth: int) -> Piece:
        if depth == 1:  # if a corner's own solution cannot be followed, no cutting will help
            for corner in box:
                attempt(equation.arithmetic.thin(corner), wrappings[0])
        found, failures = [], []
        for wrapping in wrappings:
            try:
                found.append(attempt(piece, wrapping, depth))
            except Stopped as failure:
                failures.append(failure)
                if failure.reason != "lost-enclosure":
                    break
            else:
                allowed = 1e8 * tolerance * np.abs(floats(found[-1].state)).max() + 100 * _width(piece, equation)
                if _width(found[-1].state, equation) <= allowed:
                    break
        if not found:
            raise max(failures, key=lambda failure: abs(failure.reached))
        return min(found, key=lambda each: _width(each.state, equation))

    return cover(box, solve, axes, equation.arithmetic)


def frame_slack(frame: Frame) -> Any:
    """The part of each radius that bounds what is not linear in the start."""
    return floats(frame.radii) - np.abs(frame.linear) @ floats(frame.initial)


def _is_mostly_slack(stretch: Stretch, axes: Sequence[int], depth: int) -> bool:
    error = stretch.end.error
    if not isinstance(error, Frame):
        return False
    radii, initial = floats(error.radii), floats(error.initial)
    slack = frame_slack(error)
    moving = np.abs(error.linear - np.eye(len(radii))).max(axis=1) > 0  # a parameter's own range hides nothing
    if depth < _DEPTH_FOR_TIGHTNESS:
        return bool(slack.max() > radii[moving].max(initial=0) / 4 + 1e-6 * initial[axes].min())
    return bool(slack.max() > 0.9 * radii[moving].max(initial=0) + initial.max() / 2)


def _width(box: Values, equation: Equation) -> float:
    return float(floats(equation.arithmetic.subtract(box, box)[1]).max())


def gather(pieces: Sequence[int | Piece]) -> tuple[Values, list[int | Path]]:
    """The last state, and the witness."""
    states = [piece.state for piece in pieces if isinstance(piece, Piece)]
    return hull(np.stack(states, axis=1)), [piece.path if isinstance(piece, Piece) else piece for piece in pieces]


def stated(
    box: Values, arithmetic: Intervals, resolution: Number | None = None, share: Fraction = Fraction(1, 50)
) -> list[Enclosure]:
    """With room for another machine's rounding, and short decimal ends; multiples of `resolution`, if given."""
    step = None if resolution is None else abs(fraction(resolution))

    def padded(side: Enclosure) -> Enclosure:
        if side.lo == side.hi or not side.is_bounded():
            return side
        room = Fraction(side.hi - side.lo) * share
        return Enclosure(side.lo - room, side.hi + room).rounded(step or decimal_step(room / 2))

    return list(map(padded, arithmetic.enclosures(box)))
