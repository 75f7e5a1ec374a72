"""The commands about roots."""

from typing import Any

import click

import certify
from certify.support.errors import InputError
from certify.support.proving import arithmetic_option, proving_options, report


@click.command()
@click.argument("problem_file", metavar="PROBLEM.toml")
@arithmetic_option
@click.option("--precision", type=int, help="Start on Arb with this many bits, for a tighter box.")
@click.option("--timeout", type=click.FloatRange(0, min_open=True), default=20, help="CPU seconds (default 20).")
@proving_options
def root(problem_file: str, as_json: bool, out: str | None, **options: Any) -> None:
    """Prove that a small box near the [guess] holds exactly one root."""
    problem = certify.read_problem(problem_file)
    try:
        result = certify.prove_root(problem.function, problem.guess, **options)
    except InputError as error:
        raise InputError(f"{problem_file}: {error}") from error
    report(result, as_json, out)


COMMANDS = [root]
