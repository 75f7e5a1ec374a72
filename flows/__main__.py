"""python -m flows"""

from typing import Any

import click

import flows
from certify.support.command import finish, json_option, main, note
from certify.support.errors import InputError
from certify.support.proving import arithmetic_option, proving_options, report
from flows import census_command
from flows.options import kernel_options, sizes_option


@click.group()
def commands() -> None:
    """Tokens on a sphere, moving under attention."""


@commands.command()
@click.argument("tokens", metavar="TOKENS.csv")
@click.option("--beta", required=True, help="An exact number, such as 1.805 or 5/3.")
@click.option("--until", required=True, help="The end time.")
@kernel_options
@sizes_option
@click.option("--plot", type=click.Path(dir_okay=False), help="Draw the paths to this .png, .svg or .pdf file.")
@json_option
def simulate(plot: str | None, as_json: bool, **options: Any) -> None:
    """Follow the tokens in floats. This is not a proof."""
    simulation = flows.simulate(**options)
    if plot is not None:
        simulation.plot(plot)
        note(f"Drew {plot}.")
    finish(as_json, simulation.to_json(), str(simulation))


@commands.command()
@click.option("--sizes", nargs=2, type=int, required=True, metavar="M K", help="The two clusters' sizes.")
@click.option("--beta", help="Fix beta; otherwise it stays a symbol.")
@kernel_options
@proving_options
def law(as_json: bool, out: str | None, **options: Any) -> None:
    """Derive, from the field, how the inner product of two perfect clusters moves."""
    result = flows.law(**options)
    report(result, as_json, out, f"LaTeX: \\dot c = {result.latex}" * result.proved)


@commands.command()
@click.argument("tokens", metavar="[TOKENS.csv]", required=False)
@click.option("--beta", required=True, help="An exact number; with --form, also ranges such as '(1..inf)'.")
@click.option(
    "--form",
    type=click.Choice(["one-cluster", "antipodal", "two-cluster", "simplex"]),
    help="A closed form, in place of a file.",
)
@click.option("--gram", is_flag=True, help="The file holds the tokens' inner products.")
@click.option("--nearby", is_flag=True, help="The tokens are approximate: prove an equilibrium near them.")
@click.option("--dimension", type=int, help="With --form or --gram.  [default: 3, or the rank if more]")
@kernel_options
@sizes_option
@arithmetic_option
@proving_options
def equilibrium(
    tokens: str | None,
    form: str | None,
    gram: bool,
    nearby: bool,
    dimension: int | None,
    as_json: bool,
    out: str | None,
    **options: Any,
) -> None:
    """Prove or refute an equilibrium, with its isolation and tangent spectrum."""
    if (tokens is None) == (form is None) or gram + nearby + (form is not None) > 1 or (nearby and dimension):
        raise InputError("give one of: TOKENS.csv; TOKENS.csv --nearby; GRAM.csv --gram; or --form")
    if form is not None:
        result = flows.closed_form(form, dimension=dimension, **options)
    elif nearby:
        result = flows.nearby_equilibrium(tokens, **options)
    else:
        result = flows.equilibrium(tokens, gram=gram, dimension=dimension, **options)
    hint = "If the tokens are only approximate, --nearby looks for an equilibrium near them."
    report(result, as_json, out, hint * (not result.proved and not (form or gram or nearby)))


for command in census_command.COMMANDS:
    commands.add_command(command)

if __name__ == "__main__":
    main(commands, "python -m flows")
