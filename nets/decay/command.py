"""`python -m nets profile`."""

import sys
from pathlib import Path
from typing import Any

import click

from certify.support.command import finish, json_option
from certify.support.errors import InputError, delivering
from certify.support.figures import figure_format
from certify.support.files import refuse_unwritable
lazy from nets.decay.profiling import compare_profiles


@click.command()
@click.argument("models", metavar="MODEL...", nargs=-1, required=True)
@click.option("--text", metavar="FILE", show_default="a built-in sample of prose", help="UTF-8 text to read.")
@click.option("--length", type=int, metavar="T", show_default="1024, or the context", help="Tokens in a window.")
@click.option("--windows", type=int, show_default="3 to 8, by length", help="The most windows to read.")
@click.option(
    "--protocol",
    type=click.Choice(["baseline", "chapter"]),
    default="baseline",
    help="The chapter's reads one key, on 24 windows of random tokens.",
)
@click.option("--keep-whitespace", is_flag=True, help="Keep line ends and indentation, as for source code.")
@click.option("--config-only", is_flag=True, help="Give gamma_Pade without loading any weights.")
@click.option("--seed", default=0, help="For the bootstrap and the random tokens.")
@click.option("--device", metavar="cpu|cuda[:N]", show_default="cuda if available")
@click.option("--threads", type=int, show_default="PyTorch's", help="CPU threads.")
@click.option("--out", type=click.Path(file_okay=False, path_type=Path), help="Write JSON, CSV and plots here.")
@click.option("--plot", type=click.Path(dir_okay=False, path_type=Path), help="Draw to a .png, .svg or .pdf file.")
@json_option
def profile(models: tuple[str, ...], out: Path | None, plot: Path | None, as_json: bool, **options: Any) -> None:
    """Measure how attention decays with distance in causal language models, each a hub id or a folder."""
    if plot is not None:
        figure_format(plot)
        if options["config_only"]:
            raise InputError("--config-only measures nothing, so there is nothing for --plot to draw")
    for target in (out and out / "profile.json", plot):
        if target is not None:
            refuse_unwritable(target)
    comparison = compare_profiles(models, progress=sys.stderr.isatty(), **options)
    report = comparison if len(models) > 1 else comparison.models[0]
    with delivering(report):
        if out is not None:
            report.save(out)
        if plot is not None:
            report.plot(plot)
    finish(as_json, report.to_json(), str(report))


COMMANDS = [profile]
