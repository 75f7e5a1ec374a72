"""One figure for each experiment: a column for each chain, a line for the mean, and a band for the seeds' range."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, NullFormatter

from certify.support.figures import save_figure
from nets.config import MODELS
from nets.experiments.scaling import STATISTICS
from nets.paper.quantities import NAMES, SECTIONS
from nets.paper.study import Study

Seeds = Sequence[Study]
Panel = Callable[[Axes, Seeds], None]

_COLOURS = {"mlp": "tab:blue", "transformer": "tab:orange"}
_LOSS_POINTS = 50


def _band(axes: Axes, curves: Any, x: Any = None, marker: str = ".", **style: Any) -> None:
    values = np.array(curves)
    if x is None:
        x = np.arange(values.shape[1])
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    (line,) = axes.plot(x, values.mean(0), marker=marker, **style)
    axes.fill_between(x, values.min(0), values.max(0), color=line.get_color(), alpha=0.15, linewidth=0)


def _training(axes: Axes, seeds: Seeds) -> None:
    first = seeds[0]
    if first.config.steps:
        windows = np.array_split(np.arange(first.config.steps), min(_LOSS_POINTS, first.config.steps))
        for model in MODELS:
            curves = [[study.run(model).losses.numpy()[window].mean() for window in windows] for study in seeds]
            _band(
                axes,
                curves,
                [window[-1] + 1 for window in windows],
                color=_COLOURS[model],
                label=NAMES[model],
                marker="",
            )
    levels = {
        "H(pi)": first.chain.entropy,
        "H(X_t | X_(t-1))": first.chain.conditional_entropy,
        "Bayes optimum": first.bayes_loss,
    }
    for (label, level), dashes in zip(levels.items(), ("--", "-.", ":"), strict=True):
        axes.axhline(level, color="black", linestyle=dashes, linewidth=1, label=label)
    axes.set(xlabel="step", ylabel="training loss, nats")


def _through_depth(field: str, xlabel: str, ylabel: str) -> Panel:
    def draw(axes: Axes, seeds: Seeds) -> None:
        for name in seeds[0].geometry:
            model = name.split()[-1]
            style = {"color": _COLOURS[model], "linestyle": "-" if name == model else ":"}
            _band(
                axes,
                [getattr(s.geometry[name], field) for s in seeds],
                label=name.replace(model, NAMES[model]),
                **style,
            )
        axes.set(xlabel=xlabel, ylabel=ylabel)

    return draw


def _kernels(axes: Axes, seeds: Seeds) -> None:
    _band(axes, [study.comparison.cka for study in seeds], color="black")
    axes.set(xlabel="layer", ylabel="CKA of MLP and Transformer", ylim=(0, 1.05))


def _ablation(field: str, ylabel: str) -> Panel:
    def draw(axes: Axes, seeds: Seeds) -> None:
        shifts = np.array([getattr(study.ablation, field) for study in seeds])  # [seeds, L, H]
        depth, heads = shifts.shape[1:]
        places = (np.arange(depth)[:, None] + 0.8 * ((np.arange(heads) + 0.5) / heads - 0.5)).ravel()
        axes.bar(places, shifts.mean(0).ravel(), 0.75 / heads, color=_COLOURS["transformer"], label="mean")
        axes.plot(np.tile(places, len(seeds)), shifts.ravel(), "k.", label="each seed")
        axes.axhline(0, color="black", linewidth=0.5)
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        axes.set(xlabel="block of the silenced head", ylabel=ylabel)

    return draw


def _exponents(statistic: str) -> Panel:
    def draw(axes: Axes, seeds: Seeds) -> None:
        for reading, first in seeds[0].scalings.items():
            curves = [s.scalings[reading].exponents(statistic).mean(1) for s in seeds if reading in s.scalings]
            _band(axes, curves, label=f"{reading}, T from {first.lengths[0]} to {first.lengths[-1]}")
        axes.set(xlabel="block", ylabel=f"exponent of {statistic}")

    return draw


def _profiles(field: str, ylabel: str) -> Panel:
    def draw(axes: Axes, seeds: Seeds) -> None:
        for model in MODELS:
            curves = [getattr(mode, field) for study in seeds for mode in study.modes[model]]
            _band(
                axes, [curve / curve[0] for curve in curves], color=_COLOURS[model], label=f"{NAMES[model]}, all modes"
            )
        axes.set(xlabel="layer", ylabel=ylabel, yscale="log")
        axes.yaxis.set_minor_formatter(NullFormatter())

    return draw


def _taus(axes: Axes, seeds: Seeds) -> None:
    for model in MODELS:
        kept = [mode for study in seeds for mode in study.modes[model] if mode.fit.excluded is None]
        moduli, taus = [abs(mode.eigenvalue) for mode in kept], [mode.fit.tau for mode in kept]
        axes.plot(moduli, taus, ".", color=_COLOURS[model], label=NAMES[model])
    axes.set(xlabel="|lambda|", ylabel="tau of each kept fit")


def _moduli(axes: Axes, seeds: Seeds) -> None:
    for model, offset in zip(MODELS, (-0.1, 0.1), strict=True):
        points = [(k + offset, proof.largest_modulus) for study in seeds for k, proof in enumerate(study.proofs[model])]
        axes.plot(*zip(*points, strict=True), ".", color=_COLOURS[model], label=NAMES[model])
    axes.axhline(1, color="black", linewidth=0.5)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.set(xlabel="block", ylabel="largest |eigenvalue| of DG", yscale="log")


_PANELS: dict[str, list[Panel]] = {
    "losses": [_training],
    "geometry": [
        _through_depth("rank", "layer", "effective rank"),
        _through_depth("centred_rank", "layer", "centred effective rank"),
        _through_depth("drift", "block", "CKA drift"),
        _kernels,
    ],
    "ablation": [_ablation("cka_shift", "shift in CKA with the MLP"), _ablation("loss_shift", "shift in loss, nats")],
    "scaling": [_exponents(statistic) for statistic in STATISTICS],
    "decay": [
        _profiles("cosine", "cosine distance / its first"),
        _profiles("euclidean", "Euclidean distance / its first"),
        _taus,
    ],
    "theory": [_through_depth("movement", "block", "|update| / |state|"), _moduli],
}


def write_figures(folder: Path, chains: Sequence[Seeds]) -> None:
    for section, panels in _PANELS.items():
        figure = Figure(figsize=(2.5 + 3.6 * len(chains), 0.8 + 2.7 * len(panels)), layout="constrained")
        figure.suptitle(SECTIONS[section])
        grid = figure.subplots(len(panels), len(chains), squeeze=False, sharey="none" if section == "losses" else "row")
        for column, seeds in zip(grid.T, chains, strict=True):
            column[0].set_title(Path(seeds[0].chain.name).name[:40], parse_math=False)
            for axes, panel in zip(column, panels, strict=True):
                panel(axes, seeds)
        for row in grid:
            found = [zip(*axes.get_legend_handles_labels(), strict=True) for axes in row]
            if lines := {label: line for pairs in found for line, label in pairs}:
                row[-1].legend(lines.values(), lines, fontsize="small", loc="upper left", bbox_to_anchor=(1, 1))
        save_figure(figure, folder / f"{section}.png")
