"""From tallies to gamma: the fits, their bootstrap, and the rivals of the power law."""

import math
from typing import NamedTuple

import msgspec
import numpy as np
from scipy.special import stdtrit

from certify.support.errors import InputError
from nets.decay.law import GOOD_FIT
from nets.decay.protocols import FEWEST_POINTS, Protocol, reasonable
from nets.decay.tally import Floats, Tally, pooled, uniform

CONFIDENCE = 0.95
RESAMPLES = 1000


class Fit(msgspec.Struct):
    """Each figure is None if too few distances have weight, and the interval is None with a single window."""

    gamma: float | None
    interval: tuple[float, float] | None
    r_squared: float | None
    first_token_share: float


class Layer(Fit):
    layer: int
    reach: int
    heads: list[Fit]


class Point(msgspec.Struct):
    """One point of the overall fit, with what each rival makes of it."""

    distance: float
    measured: float
    power_law: float
    exponential: float
    uniform: float


class Shape(msgspec.Struct):
    verdict: str  # power law, exponential, uniform, undecided, or none of them
    r_squared: dict[str, float]  # for each rival, in log A
    wins: dict[str, float]  # the share of resamples in which it fits best
    decay_length: float | None  # of the exponential, in tokens
    null_gamma: float  # what this protocol reports for uniform attention
    null_r_squared: float
    points: list[Point]


class Alternative(msgspec.Struct):
    protocol: Protocol
    gamma: float
    r_squared: float


class Estimate(NamedTuple):
    overall: Fit
    layers: list[Layer]
    shape: Shape
    alternatives: list[Alternative]
    curve: Floats  # A(d), from d = 0 to the last distance that has weight


class _Line(NamedTuple):
    slope: Floats
    fitted: Floats
    r_squared: Floats


def _log(values: Floats) -> Floats:
    return np.log(values, out=np.full(values.shape, np.nan), where=values > 0)


def _mean(values: Floats, present: Floats) -> Floats:
    return np.where(present, values, 0).sum(-1, keepdims=True) / np.maximum(present.sum(-1, keepdims=True), 1)


def _line(x: Floats, y: Floats, slope: Floats | None = None) -> _Line:
    """Least squares along the last axis, for every head and resample at once, skipping each NaN in `y`."""
    present = np.isfinite(y).astype(float)
    dx, dy = x - _mean(x, present), y - _mean(y, present)
    enough = np.where(present.sum(-1, keepdims=True) >= FEWEST_POINTS, 1.0, np.nan)
    tiny = 1e-24  # a flat curve is a perfect fit, not 0 / 0
    if slope is None:
        slope = enough * _mean(dx * dy, present) / np.maximum(_mean(dx * dx, present), tiny)
    unexplained = _mean((dy - slope * dx) ** 2, present) / np.maximum(_mean(dy * dy, present), tiny)
    return _Line(slope[..., 0], _mean(y, present) + slope * dx, enough[..., 0] - unexplained[..., 0])


def _points(tally: Tally, protocol: Protocol, reach: int) -> tuple[Floats, Floats, Floats]:
    """Each point's mean log d and mean d, and its mean weight as [windows, heads, points]."""
    spans, curve = protocol.spans(reach), protocol.curve(tally)
    weights = np.zeros((*curve.shape[:2], len(spans)))
    for i, span in enumerate(spans):
        weights[..., i] = curve[..., span.start : span.stop].mean(-1)
    return np.array([np.log(span).mean() for span in spans]), np.array([np.mean(span) for span in spans]), weights


def _number(value: Floats) -> float | None:
    return float(value) if np.isfinite(value) else None


def _fits(tally: Tally, protocol: Protocol, resamples: Floats) -> list[Fit]:
    """One for each head. With few windows a percentile interval is too short, so this is Student's."""
    log_distance, _, weights = _points(tally, protocol, tally.reach)
    windows = len(weights)
    line = _line(log_distance, _log(weights.mean(0)))
    margins = np.full(tally.heads, np.nan)
    if windows > 1:
        slopes = _line(log_distance, _log(np.tensordot(resamples, weights, 1))).slope
        margins = stdtrit(windows - 1, (1 + CONFIDENCE) / 2) * slopes.std(0) * math.sqrt(windows / (windows - 1))
    shares = tally.first_key[:, :, 1:].mean(axis=(0, 2))  # the first query has no other key to choose
    return [
        Fit(_number(g), (float(g - m), float(g + m)) if np.isfinite(g + m) else None, _number(r), float(share))
        for g, m, r, share in zip(-line.slope, margins, line.r_squared, shares, strict=True)
    ]


def _shape(overall: Tally, null: Tally, protocol: Protocol, resamples: Floats) -> Shape:
    log_distance, distance, weights = _points(overall, protocol, overall.reach)
    log_null = _log(_points(null, protocol, overall.reach)[2][0, 0])
    measured = weights[:, 0].mean(0)
    observed = _log(np.vstack([measured, resamples @ weights[:, 0]]))  # row 0 is the sample itself
    rivals = {
        "power law": _line(log_distance, observed),
        "exponential": _line(distance, observed),
        "uniform": _line(log_null, observed, slope=np.ones((len(observed), 1))),  # only its scale is free
    }
    r_squared = {name: float(line.r_squared[0]) for name, line in rivals.items()}
    winners = np.argmax([line.r_squared[1:] for line in rivals.values()], axis=0)
    wins = {name: float(np.mean(winners == i)) for i, name in enumerate(rivals)}
    best = max(r_squared, key=r_squared.__getitem__)
    verdict = "none of them" if r_squared[best] <= GOOD_FIT else best if wins[best] >= CONFIDENCE else "undecided"
    rate, null_line = -float(rivals["exponential"].slope[0]), _line(log_distance, log_null)
    columns = np.exp([log_distance, *(line.fitted[0] for line in rivals.values())]).tolist()
    points = [Point(d, weight, *fits) for weight, d, *fits in zip(measured.tolist(), *columns, strict=True)]
    null_figures = -float(null_line.slope), float(null_line.r_squared)
    return Shape(verdict, r_squared, wins, 1 / rate if rate > 0 else None, *null_figures, points)


def _alternatives(overall: Tally) -> list[Alternative]:
    found = []
    for protocol in reasonable(overall.length, overall.reach):
        log_distance, _, weights = _points(overall, protocol, overall.reach)
        line = _line(log_distance, _log(weights[:, 0].mean(0)))
        if np.isfinite(line.slope):
            found.append(Alternative(protocol, -float(line.slope), float(line.r_squared)))
    return found


def estimate(tallies: list[Tally], protocol: Protocol, seed: int = 0) -> Estimate:
    """Fit the mean over all heads, over each layer's heads, and each head. The bootstrap resamples whole windows."""
    overall = pooled(tallies)
    windows = len(overall.later_keys)
    resamples = np.random.default_rng(seed).multinomial(windows, np.full(windows, 1 / windows), RESAMPLES) / windows
    (fit,) = _fits(overall, protocol, resamples)
    if fit.gamma is None:
        raise InputError(f"attention reaches {overall.reach} tokens back, which leaves too few distances for a fit")
    layers = [
        Layer(
            **msgspec.structs.asdict(_fits(pooled([tally]), protocol, resamples)[0]),
            layer=tally.layer,
            reach=tally.reach,
            heads=_fits(tally, protocol, resamples),
        )
        for tally in tallies
    ]
    shape = _shape(overall, pooled([uniform(tally) for tally in tallies]), protocol, resamples)
    curve = np.trim_zeros(protocol.curve(overall)[:, 0].mean(0), "b")
    return Estimate(fit, layers, shape, _alternatives(overall), curve)
