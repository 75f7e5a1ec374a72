"""python -m flows sweep"""

from typing import Any

import click

import flows
from certify.support.command import Exit, executor_options, finish, json_option, note
from flows.options import attention_options
lazy from flows.sweeping.fates import FateMap


@click.command()
@click.option("--prove", is_flag=True, help="Map proved fates over starts and beta, with a certificate for each cell.")
@click.option("--beta", metavar="LO..HI|A,B,...", help="[default: 0.25..9; with --prove, 0.5..4]")
@click.option("--beta-count", type=int, help="How many values in LO..HI.  [default: 36; with --prove, 8]")
@click.option("--tokens", type=int, help="How many in a start.  [default: 32; with --prove, 8]")
@click.option("--dimension", type=int, help="[default: 3]")
@click.option("--starts", type=int, help="How many random starts.  [default: 128; with --prove, 8]")
@click.option("--seed", type=int, help="[default: 0]")
@click.option("--start", multiple=True, metavar="TOKENS.csv", help="Once for each start, in place of random ones.")
@click.option("--until", help="The end time.  [default: 30; with --prove, give up at 2000]")
@click.option("--times", type=int, help="How many evenly spaced times, from 0.  [default: 121]")
@click.option("--tolerance", type=float, help="The most error in a token's position, each step.  [default: 1e-7]")
@attention_options
@click.option("--device", metavar="cpu|cuda[:N]|torch-cpu", help="[default: cpu]")
@click.option("--batch", type=int, help="How many runs make one task, and one stored file.")
@click.option("--timeout", type=float, help="With --prove, CPU seconds for each cell.  [default: 60]")
@executor_options
@click.option("--out", metavar="FOLDER", help="Store, and resume from, here.  [default: sweep-out/<settings' digest>]")
@click.option("--plot", metavar="FILE", help="A .png, .svg or .pdf file.  [default: plot.png in the folder]")
@json_option
def sweep(plot: str | None, as_json: bool, **options: Any) -> None:
    """Draw the phase diagram over time and beta (floats, not a proof), or a map of proved fates."""
    result = flows.sweep(plot=plot or True, **options)
    if result.resumed:
        note(f"{result.resumed} of {result.settings.runs} runs were already stored in {result.folder}.")
    drawn = plot or str(result.folder / "plot.png")
    status = Exit.UNDECIDED if isinstance(result, FateMap) and result.undecided else Exit.OK
    finish(as_json, result.to_json() | {"plot": drawn}, f"{result}\nThe plot is {drawn}.", status)


COMMANDS = [sweep]
