"""A picture of a simulation."""

import tempfile
import textwrap
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.animation import PillowWriter
from matplotlib.figure import Figure

from certify.support.errors import InputError
from certify.support.files import write_atomically
lazy from flows.simulation import Simulation

_MAX_TOKENS_DRAWN = 40
_FRAMES = 60


def _chosen(simulation: Simulation) -> tuple[Any, list[str], str]:
    """The states of the tokens that are drawn, a colour for each from its last cluster, and the title."""
    labels = {token: index for index, group in enumerate(simulation.clusters) for token in group}
    drawn = np.unique(np.linspace(0, len(labels) - 1, _MAX_TOKENS_DRAWN).astype(int))
    some = f" {len(drawn)} of {len(labels)} tokens are drawn." * (len(drawn) < len(labels))
    title = f"{simulation.title}. Floats, not a proof.{some}"
    return simulation.states[:, drawn], [f"C{labels[token] % 10}" for token in drawn], title


def simulation_figure(simulation: Simulation) -> Figure:
    states, colours, title = _chosen(simulation)
    figure = Figure(figsize=(10, 4.8), layout="constrained")
    figure.suptitle(textwrap.fill(title, 120), fontsize=10, parse_math=False)
    axes, paths = _stage(figure, (1, 2, 1), states)
    if paths.shape[2] == 2:  # spiral in, so that paths on the circle do not overlap
        paths = paths * np.linspace(1.3, 1, len(paths))[:, None, None]
    for token, colour in enumerate(colours):
        axes.plot(*paths[:, token].T, color=colour, linewidth=1)
        axes.plot(*paths[:1, token].T, "o", color=colour, markerfacecolor="white", markersize=4)
        axes.plot(*paths[-1:, token].T, "o", color=colour, markersize=8)
    axes.set(title="paths, from ring to dot" + ", on three principal axes" * (states.shape[2] > 3), aspect="equal")

    axes = figure.add_subplot(1, 2, 2, xlabel="t", ylabel="inner product of each pair", ylim=(-1.05, 1.05))
    axes.set_xscale("symlog", linthresh=1)
    for i, j in zip(*np.triu_indices(len(colours), 1), strict=True):
        colour = colours[i] if colours[i] == colours[j] else "0.6"
        axes.plot(simulation.times, (states[:, i] * states[:, j]).sum(axis=1), color=colour, linewidth=0.7)
    axes.margins(x=0)
    return figure


def animate_simulation(simulation: Simulation, path: Path) -> None:
    if path.suffix.lower() != ".gif":
        raise InputError(f"{path}: an animation's name must end in .gif")
    states, colours, title = _chosen(simulation)
    figure = Figure(figsize=(5, 5.4))
    figure.suptitle(textwrap.fill(title, 70), fontsize=8, parse_math=False)
    axes, paths = _stage(figure, (1, 1, 1), states)
    axes.set_aspect("equal")
    dots = [axes.plot(*paths[:1, token].T, "o", color=colour)[0] for token, colour in enumerate(colours)]
    clock, writer = figure.text(0.5, 0.03, "", ha="center"), PillowWriter(fps=15)
    with tempfile.TemporaryDirectory() as scratch:
        draft = Path(scratch) / "draft.gif"
        with writer.saving(figure, draft, dpi=80):
            for frame in np.unique(np.linspace(0, len(paths) - 1, _FRAMES).astype(int)):
                for dot, point in zip(dots, paths[frame], strict=True):
                    (dot.set_data if len(point) == 2 else dot.set_data_3d)(*point[:, None])
                clock.set_text(f"t = {simulation.times[frame]:.3g}")
                writer.grab_frame()
        write_atomically(path, draft.read_bytes())


def _stage(figure: Figure, place: tuple[int, int, int], states: Any) -> tuple[Any, Any]:
    """Axes with the circle or the sphere drawn, and the states in their coordinates."""
    turn = np.linspace(0, 2 * np.pi, 121)
    axes: Any = figure.add_subplot(*place, projection=None if states.shape[2] == 2 else "3d")
    if states.shape[2] == 2:
        axes.plot(np.cos(turn), np.sin(turn), color="0.85")
    else:
        if states.shape[2] > 3:
            points = states.reshape(-1, states.shape[2])
            states = states @ np.linalg.eigh(points.T @ points)[1][:, -3:]
        around, down = np.meshgrid(turn, turn / 2)
        sphere = (np.cos(around) * np.sin(down), np.sin(around) * np.sin(down), np.cos(down))
        axes.plot_wireframe(*sphere, rcount=9, ccount=13, color="0.88", linewidth=0.5)
        axes.set_box_aspect((1, 1, 1), zoom=1.45)
    axes.set_axis_off()
    return axes, states
