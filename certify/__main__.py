"""python -m certify"""

from typing import Any

import click

import certify
from certify import root_commands
from certify.sign_command import sign
from certify.support.command import main
from certify.support.proving import (
    arithmetic_option,
    integration_options,
    proving_options,
    report,
)


@click.group()
def commands() -> None:
    """Prove things about roots, signs, spectra and trajectories."""


@commands.command()
@click.argument("matrix_file", metavar="MATRIX.csv")
@arithmetic_option
@proving_options
def spectrum(matrix_file: str, arithmetic: str, as_json: bool, out: str | None) -> None:
    """Enclose the eigenvalues of a matrix, with multiplicities. An entry may be a range, LO..HI."""
    report(certify.prove_spectrum(matrix_file, arithmetic=arithmetic), as_json, out)


@commands.command()
@click.argument("problem_file", metavar="PROBLEM.toml")
@integration_options
@proving_options
def integrate(problem_file: str, as_json: bool, out: str | None, **options: Any) -> None:
    """Enclose the solutions of an ODE, at the end time and throughout."""
    report(certify.integrate_file(problem_file, **options), as_json, out)


for command in (sign, *root_commands.COMMANDS):
    commands.add_command(command)

if __name__ == "__main__":
    main(commands, "python -m certify")
