"""Pictures of sweeps."""

import textwrap
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.collections import PatchCollection
from matplotlib.figure import Figure
from matplotlib.patches import Patch, Rectangle
from matplotlib.ticker import MaxNLocator

from certify.numbers import exact, nearest_float
from certify.support.figures import save_figure
from flows.simulation import SAME_CLUSTER
lazy from flows.sweeping.diagram import PhaseDiagram
lazy from flows.sweeping.fates import FateMap

_MOST_TICKS = 12
_HATCHES = ("///", "xxx", "...", "\\\\\\", "+++", "ooo")
_PROVED_COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#f0e442", "#332288")


def _canvas(title: str, evidence: str) -> tuple[Figure, Any]:
    figure = Figure(figsize=(8, 5.4), layout="constrained")
    lines = textwrap.wrap(f"{title}.", 95, max_lines=4)
    figure.suptitle("\n".join([*lines, evidence]), fontsize=10, parse_math=False)
    return figure, figure.subplots()


def _edges(centres: Any) -> Any:
    """Halfway between neighbours, and as far again at the two ends."""
    halves = np.diff(centres) / 2 if len(centres) > 1 else np.array([max(0.5, abs(centres[0]) / 10)])
    return np.hstack([centres[0] - halves[0], centres[:-1] + halves[: len(centres) - 1], centres[-1] + halves[-1]])


def draw_diagram(diagram: PhaseDiagram, path: str | Path) -> None:
    stopped = " Hatched: some runs had stopped." * (diagram.stopped > 0)
    figure, axes = _canvas(diagram.settings.title, f"Floats, not a proof.{stopped}")
    betas = np.array([nearest_float(exact(beta)) for beta in diagram.betas])
    time_edges, beta_edges = _edges(diagram.times).clip(0, diagram.times[-1]), _edges(betas)
    colours = colormaps["viridis"].with_extremes(bad="lightgrey")
    mesh = axes.pcolormesh(time_edges, beta_edges, diagram.share, cmap=colours, vmin=0, vmax=1, rasterized=True)
    for row, incomplete in enumerate(diagram.runs < diagram.settings.starts):
        if incomplete.any():
            span = time_edges[incomplete.argmax()], time_edges[-1]
            axes.fill_between(span, *beta_edges[row : row + 2], fc="none", ec="crimson", hatch="//", lw=0)
    axes.set(xlabel="time", ylabel="beta")
    if len(betas) <= _MOST_TICKS:
        axes.set_yticks(betas, [f"{beta:.5g}" for beta in betas])
    figure.colorbar(mesh, label=f"share of pairs with inner product above {SAME_CLUSTER}")
    save_figure(figure, path)


def draw_fates(fates: FateMap, path: str | Path) -> None:
    figure, axes = _canvas(fates.settings.title, "Each coloured cell is proved for all time, at its own beta only.")
    squares: dict[tuple[bool, int, str], list[Rectangle]] = {}
    for start, row in enumerate(fates.cells):
        for column, cell in enumerate(row):
            kind = cell.clusters is None, len(cell.clusters or []), cell.label
            squares.setdefault(kind, []).append(Rectangle((column - 0.45, start - 0.45), 0.9, 0.9))
    legend = []
    for number, kind in enumerate(sorted(squares)):
        undecided, count, label = kind
        style: dict[str, Any] = {"facecolor": _PROVED_COLOURS[(count - 1) % len(_PROVED_COLOURS)], "linewidth": 0}
        if undecided:
            style = {"facecolor": "white", "edgecolor": "grey", "hatch": _HATCHES[number % len(_HATCHES)]}
        axes.add_collection(PatchCollection(squares[kind], **style))
        legend.append(Patch(label=label, **style))
    ticks = range(0, len(fates.betas), -(-len(fates.betas) // _MOST_TICKS))
    axes.set_xticks(ticks, [f"{nearest_float(exact(fates.betas[tick])):.5g}" for tick in ticks])
    axes.yaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    axes.set(xlabel="beta", ylabel="start", xlim=(-0.5, len(fates.betas) - 0.5), ylim=(len(fates.cells) - 0.5, -0.5))
    figure.legend(handles=legend, loc="outside lower center", ncols=3, frameon=False)
    save_figure(figure, path)
