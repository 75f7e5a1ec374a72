"""Pictures of a profile or a comparison."""

from pathlib import Path

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import CenteredNorm
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator

from certify.support.errors import InputError
from certify.support.figures import save_figure
from nets.decay.law import HAGEDORN_BAND
from nets.decay.results import Comparison, Profile, Report

_LONGEST_NAME = 40


def _name(profile: Profile) -> str:
    return profile.model if len(profile.model) <= _LONGEST_NAME else f"...{profile.model[-_LONGEST_NAME:]}"


def _draw_curve(axes: Axes, profile: Profile, colour: str) -> None:
    assert profile.shape is not None
    curve, points = np.array(profile.curve[1:]), profile.shape.points
    axes.set(xscale="log", yscale="log", xlabel="distance d, in tokens", ylabel="mean attention A(d)")
    axes.plot(np.arange(1, len(curve) + 1), np.where(curve > 0, curve, np.nan), color=colour, alpha=0.3, linewidth=1)
    axes.plot([p.distance for p in points], [p.measured or np.nan for p in points], "o", color=colour, markersize=4)


def _draw_rivals(axes: Axes, profile: Profile) -> None:
    assert profile.shape is not None
    styles = {"power law": ("-", "k"), "exponential": ("--", "C1"), "uniform": (":", "C2")}
    points = profile.shape.points
    for name, (style, colour) in styles.items():
        fitted = [getattr(point, name.replace(" ", "_")) for point in points]
        label = f"{name}, R² {profile.shape.r_squared[name]:.3f}"
        axes.plot([point.distance for point in points], fitted, style, color=colour, linewidth=1.2, label=label)
    axes.legend(loc="lower left")
    interval = " ({:.3f} to {:.3f})".format(*profile.interval) if profile.interval else ""
    axes.set_title(f"gamma = {profile.gamma:.3f}{interval}")


def _draw_heads(axes: Axes, profile: Profile) -> None:
    gammas = np.full((len(profile.layers), max(len(layer.heads) for layer in profile.layers)), np.nan)
    for row, layer in zip(gammas, profile.layers, strict=True):
        row[: len(layer.heads)] = np.array([head.gamma for head in layer.heads], float)
    colours = matplotlib.colormaps["RdBu_r"].with_extremes(bad="0.6")
    image = axes.imshow(gammas, cmap=colours, norm=CenteredNorm(1, 1.5), aspect="auto", origin="lower")
    axes.figure.colorbar(image, ax=axes, extend="both", label="gamma (white is 1; grey has no fit)")
    axes.set(xlabel="head", ylabel="layer", title="each head")
    labels = {row: str(layer.layer) for row, layer in enumerate(profile.layers)}
    axes.yaxis.set_major_formatter(FuncFormatter(lambda row, _: labels.get(row, "")))
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))


def _draw_exponents(axes: Axes, profiles: list[Profile]) -> None:
    axes.axvspan(*HAGEDORN_BAND, color="0.92")
    for row, profile in enumerate(profiles):
        for ends, width in ((profile.spread, 1), (profile.interval, 5)):
            axes.plot(ends or [], [row] * len(ends or []), color=f"C{row}", linewidth=width, solid_capstyle="butt")
        axes.plot(np.array([profile.gamma], float), row, "k|", markersize=12)
        axes.plot(np.array([profile.gamma_pade], float), row, "x", color=f"C{row}", markersize=8)
    axes.set_yticks(range(len(profiles)), list(map(_name, profiles)), parse_math=False)
    axes.set(ylim=(len(profiles) - 0.5, -0.5), xlabel="gamma (grey: the Hagedorn band)")
    axes.set_title("thick: interval; thin: spread; x: gamma_Pade", fontsize=10)


def plot(report: Report, path: str | Path) -> None:
    assert isinstance(report, Profile | Comparison)
    profiles = [report] if isinstance(report, Profile) else report.models
    first = profiles[0]
    if first.gamma is None:
        raise InputError("a prediction from the configuration alone has nothing to plot")
    figure = Figure(figsize=(11, 4.8), layout="constrained")
    left, right = figure.subplots(1, 2)
    for index, profile in enumerate(profiles):
        _draw_curve(left, profile, f"C{index}")
    if isinstance(report, Profile):
        _draw_rivals(left, report)
        _draw_heads(right, report)
    else:
        _draw_exponents(right, profiles)
    subject = _name(first) if len(profiles) == 1 else f"{len(profiles)} models"
    protocols = "\n".join(dict.fromkeys(f"Dots: {profile.protocol}" for profile in profiles))
    figure.suptitle(
        f"{subject} at T = {first.length}. Floats, not a proof.\n{protocols}", fontsize=10, parse_math=False
    )
    save_figure(figure, path)
