"""The `sign` command. Its work is done in a child process, since FLINT cannot be interrupted."""

import math
from typing import Any

import click

import certify
from certify.support.proving import Ending, end, formula_command, proving_options, read_bindings
lazy from certify.results import Refusal
lazy from certify.search.sign import SignResult
lazy from certify.support.caps import Caps, Stopped


def _prove(expression: str, bindings: tuple[str, ...], claim: Any, saving: bool) -> Ending:
    return Ending.of(certify.prove_sign(expression, *read_bindings(bindings), claim=claim), saving)


@formula_command("EXPR", "A variable's range, with its finite ends; 'x=(0..1]' leaves 0 out; a=5/3 fixes a parameter.")
@click.option(
    "--claim",
    type=click.Choice(["positive", "nonnegative", "zero", "nonpositive", "negative"]),
    help="Refute unless the function has this sign throughout.",
)
@click.option("--timeout", type=float, default=300, show_default=True, help="Wall-clock seconds.")
@proving_options
def sign(
    expression: str, bindings: tuple[str, ...], claim: Any, timeout: float, as_json: bool, out: str | None
) -> None:
    """Find the sign of a rational function over whole ranges, and the orders of its zeros."""
    try:
        ending = Caps(timeout, math.inf).call(_prove, expression, bindings, claim, out is not None)
    except Stopped as stop:
        ending = Ending.of(SignResult.undecided(Refusal("timeout", str(stop)), seconds=timeout), saving=False)
    end(ending, as_json, out)
