"""`python -m nets reproduce` and `theory`."""

from pathlib import Path
from typing import Any

import click
lazy import numpy as np

import nets
from certify.support.command import executor_options, finish, json_option
from nets.options import CHAIN, block_option, training_options
lazy from certify.numbers import nearest_float
lazy from certify.support.tables import read_matrix
lazy from nets.chain import STORED
lazy from nets.theory import CLASSES


@click.command()
@click.option(
    "--out", type=click.Path(file_okay=False, path_type=Path), default="nets-out", help="The report's folder."
)
@click.option("--chain", "chains", metavar=CHAIN, multiple=True, show_default="the three stored", help="May repeat.")
@click.option("--seeds", type=int, show_default="3, or 5 with --full", help="How many, from seed 0.")
@click.option("--full", is_flag=True, help="Five seeds, and train again at each length.")
@executor_options
@training_options
@json_option
def reproduce(out: Path, chains: tuple[str, ...], as_json: bool, **options: Any) -> None:
    """Run the RG paper's experiments and our controls, and set its figures beside ours.

    With nothing cached, each chain and seed takes about two minutes of CPU time. If it is interrupted, run it again:
    no finished training is repeated.
    """
    done = nets.reproduce(out, chains or STORED, **options)
    finish(as_json, done.to_json(), f"{done}\nTables and figures: {done.report}")


@click.command()
@click.argument("checkpoint")
@block_option
@click.option("--state", metavar="FILE", show_default="the mean state that enters the block", help="A token a row.")
@click.option("--reduced", is_flag=True, help="Divide out LayerNorm's symmetry, which makes M* singular.")
@json_option
def theory(checkpoint: str, index: int, state: str | None, reduced: bool, as_json: bool) -> None:
    """The paper's shift formula and classes of modes for one block, in floats."""
    rows = None if state is None else [list(map(nearest_float, row)) for row in read_matrix(state, any_shape=True).rows]
    found = nets.linearise_block(nets.load(checkpoint), index, rows)
    shift, modes = found.shift(reduced), found.modes(reduced)
    classes = {name: sum(mode.kind == name for mode in modes) for name in CLASSES}
    vectors = {"x": found.state, "f(x)": found.residual, "a": found.a, "b": found.b, "delta": shift}
    norms = {name: float(np.linalg.norm(vector)) for name, vector in vectors.items()}
    payload = {
        "shift": shift.tolist(),
        "norms": norms,
        "classes": classes,
        "modes": [{"real": mode.nu.real, "imag": mode.nu.imag, "class": mode.kind} for mode in modes],
    }
    lines = [
        f"block {index}, in floats, not proved. The formula assumes that f(x) = 0 and that delta is small.",
        ", ".join(f"|{name}| = {norm:.4g}" for name, norm in norms.items()),
        ", ".join(f"{count} {name}" for name, count in classes.items()),
        "\n|1 + nu|  nu",
        *(f"{abs(1 + nu):8.5f}  {nu.real: .5f} {nu.imag:+.5f}i  {kind}" for nu, kind in modes),
    ]
    finish(as_json, payload, "\n".join(lines))
