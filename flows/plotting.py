"""A picture of a simulation."""

import textwrap
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.figure import Figure

from certify.support.figures import save_figure
from flows.field import describe_flow

if TYPE_CHECKING:
    from flows.simulation import Simulation

_MAX_TOKENS_DRAWN = 40


def plot_simulation(simulation: "Simulation", path: Path) -> None:
    labels = {token: index for index, group in enumerate(simulation.clusters) for token in group}
    drawn = np.unique(np.linspace(0, len(labels) - 1, _MAX_TOKENS_DRAWN).astype(int))
    states, colours = simulation.states[:, drawn], [f"C{labels[token] % 10}" for token in drawn]
    figure = Figure(figsize=(10, 4.8), layout="constrained")
    title = f"{describe_flow(simulation.kernel, simulation.beta)}. Floats, not a proof."
    figure.suptitle(
        textwrap.fill(title + f" {len(drawn)} of {len(labels)} tokens are drawn." * (len(drawn) < len(labels)), 120),
        fontsize=10,
    )
    _draw_paths(figure, states, colours)

    axes = figure.add_subplot(1, 2, 2, xlabel="t", ylabel="inner product of each pair", ylim=(-1.05, 1.05))
    axes.set_xscale("symlog", linthresh=1)
    for i, j in zip(*np.triu_indices(len(drawn), 1), strict=True):
        colour = colours[i] if colours[i] == colours[j] else "0.6"
        axes.plot(simulation.times, (states[:, i] * states[:, j]).sum(axis=1), color=colour, linewidth=0.7)
    axes.margins(x=0)
    save_figure(figure, path)


def _draw_paths(figure: Figure, states: Any, colours: list[str]) -> None:
    turn = np.linspace(0, 2 * np.pi, 121)
    title = "paths, from ring to dot"
    axes: Any
    if states.shape[2] == 2:
        axes = figure.add_subplot(1, 2, 1)
        axes.plot(np.cos(turn), np.sin(turn), color="0.85")
        states = states * np.linspace(1.3, 1, len(states))[:, None, None]  # spiral in, so that paths do not overlap
    else:
        if states.shape[2] > 3:
            points = states.reshape(-1, states.shape[2])
            states, title = (
                states @ np.linalg.eigh(points.T @ points)[1][:, -3:],
                f"{title}, on three principal axes",
            )
        axes = figure.add_subplot(1, 2, 1, projection="3d")
        around, down = np.meshgrid(turn, turn / 2)
        sphere = (np.cos(around) * np.sin(down), np.sin(around) * np.sin(down), np.cos(down))
        axes.plot_wireframe(*sphere, rcount=9, ccount=13, color="0.88", linewidth=0.5)
        axes.set_box_aspect((1, 1, 1), zoom=1.45)
    for token, colour in enumerate(colours):
        axes.plot(*states[:, token].T, color=colour, linewidth=1)
        axes.plot(*states[:1, token].T, "o", color=colour, markerfacecolor="white", markersize=4)
        axes.plot(*states[-1:, token].T, "o", color=colour, markersize=8)
    axes.set(title=title, aspect="equal")
    axes.set_axis_off()
