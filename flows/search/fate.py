"""Following the tokens until a trapping test passes."""

import time
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Unpack

import numpy as np

from certify.arithmetic.base import Values
from certify.arithmetic.choice import intervals
from certify.arithmetic.intervals import Intervals
from certify.checks.stepping import Method, Path, middle
from certify.checks.wrapping import Frame, floats
from certify.numbers import Number, exact, nearest_float, spell
from certify.results import Refusal, Result, Verdict, conclude
from certify.search.pieces import DEFAULT_TIMEOUT, choose_arithmetic, cover, frame_slack, stopped
from certify.search.stepping import Effort, Journey, choose_method
from certify.support.errors import InputError
from certify.support.timing import imported
from flows.checks.fate import KIND, Clusters, FateStatement, FateWitness, Trapped, check_trapped, motion_of
from flows.checks.motion import Motion, Starts
from flows.model import Model
from flows.search.state import read_starts
from flows.tokens import MAX_TIME
lazy from flows.simulation import simulate_subject

DEFAULT_HORIZON = 2_000
_SCOUT_AFTER = (
    30  # a proof still open by this time, or ten times as many steps, asks a float run whether it is worth going on
)
_QUICK = Effort(1e-10, 0.1)
_FOR_SETS = Effort(1e-9, 0.004)
_HOPELESS_RADIUS = {"ball": 0.006, "frame": 0.2}
_MOST_SLACK = 0.01
_FRAME_SIZE_FOR_SETS = 10
_STEPS_BETWEEN_TESTS = 32
_MAX_FRAME_SIZE = 40


@dataclass(kw_only=True)
class FateResult(Result):
    clusters: Clusters | None = None

    def details(self) -> dict[str, Any]:
        return {"clusters": self.clusters}


def guess_clusters(motion: Motion, last: Values, beta: float) -> Clusters:
    """Tokens that pull on one another, directly or through others. Beyond c* they are taken not to."""
    points, kernel = floats(motion.tokens(last)).mean(axis=0), motion.configuration.kernel
    linked = points @ points.T > (-1 / beta if beta > 1 and (kernel.power or 1) % 2 == 0 else -2)
    for _ in range(len(linked).bit_length()):
        linked = linked @ linked
    labels = linked.argmax(axis=1)[motion.configuration.owners]
    return [np.flatnonzero(labels == label).tolist() for label in np.unique(labels)]


def _cap_centres(motion: Motion, last: Values) -> list[list[str]]:
    """The centre of the smallest cap; and midway between the farthest pair, which keeps every digit."""
    arithmetic, tokens = motion.arithmetic, motion.tokens(last)
    points = floats(tokens).mean(axis=0)
    inner = points @ points.T
    i, j = np.unravel_index(inner.argmin(), inner.shape)
    midway = [spell(side.rounded().lo) for side in arithmetic.enclosures(arithmetic.add(tokens[:, i], tokens[:, j]))]
    if (inner[i] + inner[j]).min() > inner[i, j] + 1 - 1e-3:
        return [midway, _nearest_to_origin(points)] if len(points) > 2 else [midway]
    return [_nearest_to_origin(points)]


def _nearest_to_origin(points: Any) -> list[str]:
    """The point of the tokens' convex hull; it lies along the axis of their smallest cap."""
    nnls = imported("scipy.optimize").nnls
    weights = nnls(np.vstack([points.T, np.ones(len(points))]), np.eye(points.shape[1] + 1)[-1])[0]
    return [repr(float(x)) for x in weights @ points]


def trap(motion: Motion, piece: Values, last: Values) -> tuple[Clusters, list[str] | None] | None:
    """The fate that a trapping test proves from `last`, with the direction that it used."""
    beta = float(floats(motion.betas(piece)).mean())
    clusters, points = guess_clusters(motion, last, beta), floats(motion.tokens(last)).mean(axis=0)
    candidates: list[Any] = [(clusters, None)] * (len(clusters) > 1)
    polynomial = motion.configuration.kernel.name == "polynomial"
    if not polynomial or 1 + beta * (points @ points.T).min() > -1e-9:
        everyone = [list(range(len(motion.configuration.owners)))]
        candidates += [(everyone, direction) for direction in _cap_centres(motion, last)]
        # Floats cannot tell on which side of c* a pair within 1e-16 of it lies.
        candidates += [(guess_clusters(motion, last, beta * (1 + 1e-9)), None)] * (polynomial and len(clusters) == 1)
    for candidate in candidates:
        with suppress(Refusal):
            check_trapped(motion, piece, last, *candidate)
            return candidate
    return None


def _scout(starts: Starts, beta: float, horizon: float) -> float:
    """The first time at which a float run would pass a test. If none does, the refusal says what it saw."""
    at_beta = Starts(**starts.parts(), beta=repr(beta))
    try:
        simulation = simulate_subject(at_beta, at_beta.beta, repr(horizon))  # type: ignore[arg-type]
    except InputError as error:
        raise Refusal("not-smooth", f"in floats, {error}") from None
    motion = motion_of(at_beta, intervals())
    firsts = np.unique(motion.configuration.owners, return_index=True)[1]
    for moment, state in list(zip(simulation.times, simulation.states, strict=True))[::-1][::6][::-1]:
        box = motion.arithmetic.doubles(state[firsts].ravel())
        if trap(motion, box, box) is not None:
            return float(moment)
    groups = simulation.clusters
    centres = simulation.state[[group[0] for group in groups]]
    nearest = (centres @ centres.T - 3 * np.eye(len(groups))).max()
    seen = (
        f"{len(groups)} clusters, {groups}, whose largest inner product is {nearest:.6g}" if groups[1:] else "1 cluster"
    )
    raise Refusal(
        "not-trapped", f"no trapping test passes. In floats, which prove nothing, t = {horizon:g} shows {seen}"
    )


def find_fate(
    starts: Starts,
    arithmetic: Intervals,
    timeout: float,
    horizon: float = DEFAULT_HORIZON,
    effort: Effort | None = None,
) -> tuple[Clusters, FateWitness]:
    """Quick steps first, then the tightest, then a frame, unless `effort` is given."""
    motion, deadline = motion_of(starts, arithmetic), time.process_time() + timeout
    tightest = effort or Effort.tightest(arithmetic)
    plans = [("ball", tightest), ("frame", tightest)][: 1 + (motion.size <= _MAX_FRAME_SIZE)]
    if effort is None and (motion.ranged or exact(starts.radius) > 0):
        plans = [("frame", _FOR_SETS)] * (motion.size <= _FRAME_SIZE_FOR_SETS) + [("ball", _FOR_SETS)]
    elif effort is None and arithmetic.name == "fast":
        plans.insert(0, ("ball", _QUICK))
    fates: list[Clusters] = []
    scouted: list[float] = []

    def follow(piece: Values, wrapping: str, effort: Effort) -> tuple[Clusters, Trapped]:
        method = choose_method(motion.equation.field, wrapping, effort)
        journey = Journey(motion.equation.stepper(method), piece, effort, deadline, most=_STEPS_BETWEEN_TESTS)
        stretches = journey.stretches(None)
        widest = _HOPELESS_RADIUS[wrapping] + 4 * nearest_float(exact(starts.radius)) * motion.size**0.5
        while True:
            try:
                next(stretches)
            except Refusal as refusal:
                raise stopped(refusal, journey) from None
            if found := trap(motion, piece, journey.stepper.enclosure(journey.position)):
                return found[0], Trapped(journey.path, found[1])
            now = float(journey.position.time)
            if (
                (now > min(_SCOUT_AFTER, horizon) or journey.taken > 10 * _SCOUT_AFTER)
                and not scouted
                and arithmetic.name == "fast"
            ):
                scouted.append(_scout(starts, float(floats(middle(motion.betas(piece), arithmetic))[0]), horizon))
            error = journey.position.error
            hopeless = floats(error.radii)[: motion.size].max() > widest
            if motion.ranged and isinstance(error, Frame):  # halving the range is quicker than struggling on
                hopeless |= frame_slack(error).max() > _MOST_SLACK + widest - _HOPELESS_RADIUS[wrapping]
            if hopeless or now > horizon or (scouted and now > 2 * scouted[0] + _SCOUT_AFTER):
                raise Refusal("lost-enclosure", f"by t = {now:.4g} the enclosure is still too wide for a trapping test")

    def solve(piece: Values, _: int) -> Trapped:
        if found := trap(motion, piece, piece):
            clusters, trapped = found[0], Trapped(Path(Method("ball", 2, 1), []), found[1])
        else:
            for number, plan in enumerate(plans, 1):
                try:
                    clusters, trapped = follow(piece, *plan)
                    break
                except Refusal as refusal:
                    if refusal.reason != "lost-enclosure" or number >= len(plans):
                        raise
        if fates and clusters != fates[0]:
            raise Refusal("fate-changes", f"one part of the range ends as {fates[0]}, and another as {clusters}")
        fates.append(clusters)
        return trapped

    if motion.ranged:
        _refuse_a_changing_fate(starts, motion, horizon, timeout)
    pieces = cover(motion.box, solve, [motion.size] * motion.ranged, arithmetic)
    return fates[0], FateWitness(pieces)


def _refuse_a_changing_fate(starts: Starts, motion: Motion, horizon: float, timeout: float) -> None:
    """Cutting a range across a threshold would go on until the time ran out."""
    fast = intervals()
    ends = [Starts(**starts.parts(), beta=spell(beta), radius=starts.radius) for beta in motion.beta]
    lower, upper = (find_fate(end, fast, timeout / 4, horizon)[0] for end in ends)
    if lower != upper:
        raise Refusal("fate-changes", f"the range starts with the fate {lower} and ends with {upper}; see `threshold`")


def fate(
    tokens: Any,
    beta: Any,
    *,
    radius: Number = 0,
    horizon: Number = DEFAULT_HORIZON,
    arithmetic: str = "fast",
    precision: int | None = None,
    timeout: float = DEFAULT_TIMEOUT,
    **model: Unpack[Model],
) -> FateResult:
    """Prove which clusters the tokens end in, for a beta or a range, and for every start within `radius`.

    The flow is followed until a trapping test passes, but not past the time `horizon`.
    """
    starts, chosen = read_starts(tokens, beta, radius, model), choose_arithmetic(arithmetic, precision)
    limit = nearest_float(exact(horizon))
    if not 0 < limit <= MAX_TIME:
        raise InputError(f"the horizon must be above 0, and at most {MAX_TIME:g}")

    def search_and_check() -> FateResult:
        clusters, witness = find_fate(starts, chosen, timeout, limit)
        statement = FateStatement(**starts.parts(), beta=starts.beta, radius=starts.radius, clusters=clusters)
        return FateResult.of(KIND.certificate(Verdict.PROVED, statement, witness, chosen), clusters=clusters)

    return conclude(FateResult, search_and_check)
