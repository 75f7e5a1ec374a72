"""The built-in gates' pictures. Each is drawn from what its gate has just computed."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
lazy from matplotlib.figure import Figure

import certify
import flows
from gates.attachments import picture, quote
from gates.registry import Claim
lazy from gates.claims.decay import GPT2, PYTHIA, SMOLLM, planted_estimates, profiled
lazy from gates.claims.rg_paper import study


def _figure(panels: int) -> tuple[Any, Any]:
    figure = Figure(figsize=(9, 3.6), layout="constrained")
    return figure, figure.subplots(1, panels)


def _tokens(_: Any) -> None:
    picture(
        "Tokens on the sphere. At beta = 1.805 they form two clusters that look settled, and merge much later.",
        flows.simulate(flows.start("12x3"), "1.805", 1000),
    )


def _phase_line(results: Any) -> None:
    beta, overlaps = 5 / 3, np.linspace(-1, 1, 401)
    rates = certify.Function(results[0].law, ["c", "beta"])(np.stack([overlaps, beta + 0 * overlaps], -1), np)[:, 0]
    figure, (whole, near) = _figure(2)
    for axes, shown, title in ((whole, overlaps <= 1, "beta = 5/3"), (near, overlaps <= -0.35, "near c* = -1/beta")):
        c, rate = overlaps[shown], rates[shown]
        axes.axhline(0, color="black", linewidth=1)
        axes.plot(c, rate)
        for at in np.linspace(20, len(c) - 25, 6).astype(int):
            axes.plot(c[at], 0, marker=">" if rate[at] > 0 else "<", color="black")
        axes.plot(-1 / beta, 0, "o", color="C3", fillstyle="left", markerfacecoloralt="white", markersize=10)
        axes.locator_params(nbins=5)
        axes.set(xlabel="inner product c of the two clusters", ylabel="dc/dt", title=title)
    picture("The reduced law's phase line. The double zero c* attracts from below, and repels from above.", figure)


def _threshold(result: Any) -> None:
    quote("BetaThreshold", result.bracket)
    first, second = (group[0] for group in max(result.clusters, key=len)[:2])
    centre = round(result.bracket.lo, 6)
    figure, axes = _figure(1)
    for gap, shade in (("0.1", 1), ("0.01", 0.65), ("0.001", 0.4)):
        for sign, colour in (("-", "C0"), ("+", "C1")):
            beta = centre + certify.Enclosure.read(sign + gap).lo
            run = flows.simulate(flows.start("12x3"), beta, 3000)
            inner = (run.states[:, first] * run.states[:, second]).sum(axis=1)
            axes.plot(run.times, inner, color=colour, alpha=shade, label=f"threshold {sign} {gap}")
    axes.set_xscale("symlog", linthresh=1)
    axes.set(xlabel="t", ylabel=f"inner product of tokens {first} and {second}", xlim=(0, run.times[-1]))
    axes.set_title(f"The fate changes for a beta in {result.bracket}")
    figure.legend(loc="outside right center", title="beta")
    picture("The threshold. Below it the two clusters merge, ever later; above it they stay apart.", figure)


def _rank_profiles(_: Any) -> None:
    figure, panels = _figure(2)
    for axes, chain in zip(panels, ("short", "long"), strict=True):
        for name, geometry in study(chain, 0, False).geometry.items():
            colour, dashes = "C0" if name.endswith("mlp") else "C1", ":" if name.startswith("untrained") else "-"
            axes.plot(geometry.rank, dashes, marker=".", color=colour, label=name)
        axes.set(xlabel="layer", ylabel="effective rank", title=f"{chain} chain")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside right center")
    picture("Rank profiles: the effective rank of the token states, layer by layer, with seed 0.", figure)


def _planted_fits(_: Any) -> None:
    figure, axes = _figure(1)
    for index, (planted, found) in enumerate(planted_estimates().items()):
        distance, measured, fitted = np.array([(p.distance, p.measured, p.power_law) for p in found.shape.points]).T
        axes.loglog(distance, measured, ".", color=f"C{index}")
        axes.loglog(distance, fitted, color=f"C{index}", linewidth=1, label=f"{planted:g}: {found.overall.gamma:.3f}")
    axes.set(xlabel="distance d, in tokens", ylabel="mean attention A(d)")
    figure.legend(loc="outside right center", title="gamma, planted: fitted")
    picture("Decay fits on planted power laws, under noise. Dots are the estimator's points.", figure)


def _model_fits(_: Any) -> None:
    for model in (PYTHIA, SMOLLM, GPT2):
        picture(f"The decay fit of {model}, and each head's exponent.", profiled(model))


_DRAWINGS: dict[str, Callable[[Any], None]] = {
    "T7": _phase_line,
    "T8": _tokens,
    "fate-threshold": _threshold,
    "control-centred": _rank_profiles,
    "decay-planted-exponents": _planted_fits,
    "decay-fit": _model_fits,
}


def _run_and_draw(function: Callable[[], Any], draw: Callable[[Any], None]) -> Any:
    returned = function()
    if all(getattr(outcome, "proved", True) for outcome in (returned if isinstance(returned, list) else [returned])):
        draw(returned)
    return returned


def illustrated(claim: Claim) -> Claim:
    draw = _DRAWINGS.get(claim.id)
    return claim if draw is None else replace(claim, function=partial(_run_and_draw, claim.function, draw))
