"""Enclosing the solutions of an ODE: choosing the method, and cutting a set of starts that is too wide."""

import math
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any, NamedTuple, TypeVar

import numpy as np
from flint import fmpq

from certify.arithmetic.base import Values
from certify.arithmetic.choice import intervals
from certify.arithmetic.intervals import Intervals
from certify.certificates import Certificate
from certify.checks.stepping import Path, Stretch, hull
from certify.checks.trajectory import KIND, Equation, TrajectoryStatement, TrajectoryWitness, halves, set_up
from certify.checks.wrapping import Frame, floats
from certify.function import Function, constant_text
from certify.numbers import Enclosure, Number, decimal_step, fraction
from certify.results import Refusal, Result, Verdict, conclude
from certify.search.stepping import Effort, Journey, choose_method
from certify.search.unused import ignoring_unused
from certify.support.errors import InputError

DEFAULT_TIMEOUT = 120.0
MAX_PRECISION = 450  # bits; step lengths and error radii are chosen in doubles
MAX_VARIABLES = 1_000
_MAX_DEPTH = 14
_DEPTH_FOR_TIGHTNESS = 5
_MAX_FRAME_SIZE = 60
_FRAME_FIRST_SIZE = 10

Leaf = TypeVar("Leaf")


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


def cover(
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


@dataclass(kw_only=True)
class TrajectoryResult(Result):
    variables: list[str]
    state: list[Enclosure] | None = None
    range: list[Enclosure] | None = None
    reached: float | None = None  # when undecided, about how far the proof got
    last_state: list[Enclosure] | None = None  # and where the solutions that it was following were then
    _tubes: Callable[[], list[tuple[Enclosure, list[Enclosure]]]] = field(default=list, repr=False)

    def tubes(self) -> list[tuple[Enclosure, list[Enclosure]]]:
        """For each step, its times and a box that holds the solutions then. Each piece of a cut set has its own."""
        return self._tubes()

    def details(self) -> dict[str, Any]:
        boxes: dict[str, Any] = {"state": self.state, "range": self.range, "last_state": self.last_state}
        spelled = {key: box and [side.spelled() for side in box] for key, box in boxes.items()}
        return {"variables": self.variables, "reached": self.reached} | spelled


def make_field(
    derivatives: Any, initial: Any, parameters: Mapping[Any, Any] | None
) -> tuple[Function, list[tuple[str, str]]]:
    """The field, with time as its last variable, and both ends of each variable's start."""
    starts = {str(k): v for k, v in initial.items()} if isinstance(initial, Mapping) else None
    if isinstance(derivatives, Mapping):
        names = list(map(str, derivatives))
        if starts is None or set(starts) != set(names) or not names:
            unmatched = sorted(set(starts or ()) ^ set(names))
            raise InputError(
                "each variable needs a derivative and an initial value"
                + "".join(f"; {n!r} lacks one" for n in unmatched[:1])
            )
        source: Any = [part if hasattr(part, "free_symbols") else constant_text(part) for part in derivatives.values()]
        if any(isinstance(part, str) and "=" in part for part in source):
            raise InputError("a derivative is a formula, with no '='")
    elif callable(derivatives):
        if starts is None:
            values = initial if isinstance(initial, list | tuple | np.ndarray) else [initial]
            starts = {f"x{i}": value for i, value in enumerate(values)}
        names = list(starts)

        def source(v: Any, **named: Any) -> Any:
            return derivatives(v[-1], v[:-1], **named)

    else:
        raise InputError("give the derivatives as a mapping from each variable to a formula, or as a function f(t, x)")
    if len(names) > MAX_VARIABLES:
        raise InputError(f"{len(names)} variables is past the limit of {MAX_VARIABLES}")
    taken = {*names, *map(str, parameters or {})}
    function = ignoring_unused(Function(source, [*names, "time" if "t" in taken else "t"], parameters))
    if function.graph.outputs.size != len(names):
        raise InputError(f"{function.graph.outputs.size} derivatives for {len(names)} variables")
    return function, [_ends(name, starts[name]) for name in names]


def _ends(name: str, value: Any) -> tuple[str, str]:
    ends = (
        value.split("..")
        if isinstance(value, str)
        else value
        if isinstance(value, list | tuple | np.ndarray)
        else [value]
    )
    if len(ends) not in (1, 2) or (isinstance(value, str) and "..." in value):
        raise InputError(f"the start of {name!r} must be a number, or a range with two ends, as in 0..0.5")
    return constant_text(ends[0]), constant_text(ends[-1])


def integrate(
    derivatives: Any,
    initial: Any,
    until: Any,
    parameters: Mapping[Any, Any] | None = None,
    *,
    arithmetic: str = "fast",
    precision: int | None = None,
    timeout: float = DEFAULT_TIMEOUT,
    resolution: Number | None = None,
) -> TrajectoryResult:
    """Enclose every solution from t = 0 to `until`, which may be negative.

    `derivatives` maps each variable to a formula, in which `t` may appear, or is a function f(t, x) of a vector.
    Each initial value, and each parameter, is a number, a constant formula or a range. `resolution` rounds the
    stated bounds outward to its multiples, so that they are the same on every machine.
    """
    chosen, end = choose_arithmetic(arithmetic, precision), constant_text(until)
    function, starts = make_field(derivatives, initial, parameters)
    names = function.variables[:-1]
    try:
        equation, box = set_up(function, starts, end, chosen)
    except Refusal as refusal:
        if refusal.reason != "floating-point-mode":
            raise InputError(refusal.advice) from None
        return TrajectoryResult.undecided(refusal, variables=names)

    def search_and_check() -> TrajectoryResult:
        try:
            pieces = find_pieces(equation, box, timeout)
        except Stopped as stop:
            last = stated(stop.state[:, : len(names)], chosen)
            return TrajectoryResult.undecided(stop, variables=names, reached=stop.reached, last_state=last)
        final, witness = gather(pieces)
        stretches = [stretch for piece in pieces if isinstance(piece, Piece) for stretch in piece.stretches]
        throughout = hull(np.concatenate([box[:, None], *(stretch.tubes for stretch in stretches)], axis=1))
        state, whole = (stated(x[:, : len(names)], chosen, resolution) for x in (final, throughout))

        def certificate() -> Certificate:
            boxes = ([side.spelled() for side in sides] for sides in (state, whole))
            statement = TrajectoryStatement(function.stored(), starts, end, *boxes)
            return KIND.certificate(Verdict.PROVED, statement, TrajectoryWitness(witness), chosen)

        def tubes() -> list[tuple[Enclosure, list[Enclosure]]]:
            (unit,) = chosen.enclosures(equation.unit)
            return [
                (Enclosure(min(times), max(times)), chosen.enclosures(stretch.tubes[:, k, : len(names)]))
                for stretch in stretches
                for k in range(len(stretch.times) - 1)
                for times in [sorted(fraction(s) * u for s in stretch.times[k : k + 2] for u in unit)[1:3]]
            ]

        return TrajectoryResult(
            verdict=Verdict.PROVED,
            make_certificate=certificate,
            variables=names,
            state=state,
            range=whole,
            _tubes=tubes,
        )

    return conclude(TrajectoryResult, search_and_check, variables=names)
