"""The census command."""

from typing import Any

import click

import flows
from certify.root_commands import timeout_option
from certify.support.proving import arithmetic_option, proving_options, report
from flows.options import kernel_options, sizes_option


@click.command()
@sizes_option
@click.option("--beta", required=True, help="An exact number, such as 0.5 or -2/3.")
@kernel_options
@arithmetic_option
@timeout_option
@proving_options
def census(sizes: list[int] | None, as_json: bool, out: str | None, **options: Any) -> None:
    """List every equilibrium of three clusters on a circle, with its stability. The sizes are 1,1,1 by default."""
    report(flows.census([1, 1, 1] if sizes is None else sizes, **options), as_json, out)


COMMANDS = [census]
