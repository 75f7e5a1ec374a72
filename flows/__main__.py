"""python -m flows"""

from typing import Any

import click

import flows
from certify.support.command import finish, json_option, main, note
from certify.support.errors import InputError, delivering
from certify.support.proving import arithmetic_option, integration_options, proving_options, report
from flows import census_command, sweep_command
from flows.options import kernel_options, model_options, pair_option, radius_option, tokens_argument


@click.group()
def commands() -> None:
    """Tokens on a sphere, moving under attention."""


@commands.command()
@tokens_argument
@click.option("--beta", required=True, help="An exact number, such as 1.805 or 5/3.")
@click.option("--until", required=True, help="The end time.")
@model_options
@click.option("--plot", type=click.Path(dir_okay=False), help="Draw the paths to this .png, .svg or .pdf file.")
@click.option("--animate", type=click.Path(dir_okay=False), help="Write an animation to this .gif file.")
@json_option
def simulate(plot: str | None, animate: str | None, as_json: bool, **options: Any) -> None:
    """Follow the tokens in floats. This is not a proof."""
    simulation = flows.simulate(**options)
    for path, draw in ((plot, simulation.plot), (animate, simulation.animate)):
        if path is not None:
            with delivering(simulation):
                draw(path)
            note(f"Drew {path}.")
    finish(as_json, simulation.to_json(), str(simulation))


@commands.command()
@pair_option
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
@click.option("--nearby", is_flag=True, help="The tokens are approximate: prove an equilibrium near them.")
@model_options
@arithmetic_option
@proving_options
def equilibrium(
    tokens: str | None, form: str | None, nearby: bool, as_json: bool, out: str | None, **options: Any
) -> None:
    """Prove or refute an equilibrium, with its isolation and tangent spectrum."""
    if (tokens is None) == (form is None) or (nearby and form):
        raise InputError("give one of: TOKENS.csv; TOKENS.csv --nearby; GRAM.csv --gram; or --form")
    given = {name: value for name, value in options.items() if value is not None and value is not False}
    if form is None and not nearby:
        result = flows.equilibrium(tokens, **given)
        hint = "If the tokens are only approximate, --nearby looks for an equilibrium near them."
        report(result, as_json, out, hint * (not result.proved and not options["gram"]))
    if extra := set(given) - {"beta", "kernel", "power", "sizes", "arithmetic", *["dimension"] * (not nearby)}:
        raise InputError(f"--form and --nearby are for the plain flow, and do not take {', '.join(sorted(extra))}")
    report(
        flows.nearby_equilibrium(tokens, **given) if form is None else flows.closed_form(form, **given), as_json, out
    )


@commands.command()
@tokens_argument
@click.option("--beta", required=True, metavar="B|LO..HI")
@click.option("--until", required=True, help="The end time.")
@radius_option
@model_options
@integration_options
@proving_options
def enclose(as_json: bool, out: str | None, **options: Any) -> None:
    """Enclose every token's coordinates at a given time."""
    result = flows.enclose(**options)
    rows = (f"{i}: {', '.join(map(str, row))}" for i, row in enumerate(result.state or []))
    report(result, as_json, out, "\n".join(rows))


@commands.command()
@tokens_argument
@click.option("--beta", required=True, metavar="B|LO..HI")
@radius_option
@click.option("--horizon", default="2000", show_default=True, help="Give up if no test has passed by this time.")
@model_options
@integration_options
@proving_options
def fate(as_json: bool, out: str | None, **options: Any) -> None:
    """Prove which clusters the tokens end in, for all time."""
    report(flows.fate(**options), as_json, out)


@commands.command()
@tokens_argument
@click.option("--between", nargs=2, required=True, metavar="LO HI", help="Values of beta with different fates.")
@click.option("--width", required=True, help="The most that the bracket may span.")
@click.option("--timeout", type=click.FloatRange(0, min_open=True), default=900, show_default=True, help="CPU seconds.")
@model_options
@arithmetic_option
@proving_options
def threshold(as_json: bool, out: str | None, **options: Any) -> None:
    """Bracket a value of beta at which the fate changes, with a proved fate at each end."""
    report(flows.threshold(**options), as_json, out)


@commands.command()
@pair_option
@click.option("--beta", required=True)
@click.option("--from", "start", required=True, help="An inner product, such as -0.599 or 'cos(2*pi/3)'.")
@click.option("--to", "end", required=True)
@kernel_options
@integration_options
@proving_options
def passage(as_json: bool, out: str | None, **options: Any) -> None:
    """Enclose the time that two perfect clusters take between two inner products."""
    report(flows.passage(**options), as_json, out)


for command in (*census_command.COMMANDS, *sweep_command.COMMANDS):
    commands.add_command(command)

if __name__ == "__main__":
    main(commands, "python -m flows")
