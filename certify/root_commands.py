"""The commands about roots and inequalities."""

from collections.abc import Callable
from typing import Any

import click

import certify
from certify.support.errors import InputError
from certify.support.proving import arithmetic_option, formula_command, proving_options, read_bindings, report

timeout_option = click.option(
    "--timeout", type=click.FloatRange(0, min_open=True), default=20, help="CPU seconds (default 20)."
)
_digits_option = click.option("--digits", type=int, help="Enclose each root to at least this many digits.")


def _about(problem_file: str, prove: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
    try:
        return prove(*arguments, **options)
    except InputError as error:
        raise InputError(f"{problem_file}: {error}") from error


@click.command()
@click.argument("problem_file", metavar="PROBLEM.toml")
@arithmetic_option
@click.option("--precision", type=int, help="Start on Arb with this many bits, for a tighter box.")
@_digits_option
@timeout_option
@proving_options
def root(problem_file: str, as_json: bool, out: str | None, **options: Any) -> None:
    """Prove that a small box near the [guess] holds exactly one root; over a parameter's range, a branch of them."""
    problem = certify.read_problem(problem_file)
    if not problem.guess:
        raise InputError(f"{problem_file}: `root` needs a [guess] table; `roots` searches the box in [variables]")
    if problem.function.ranges and (options.pop("digits"), options.pop("precision")) != (None, None):
        raise InputError(f"{problem_file}: --digits and --precision need one number for each parameter, not a range")
    prove = certify.prove_branch if problem.function.ranges else certify.prove_root
    report(_about(problem_file, prove, problem.function, problem.guess, **options), as_json, out)


@click.command()
@click.argument("problem_file", metavar="PROBLEM.toml")
@arithmetic_option
@_digits_option
@timeout_option
@proving_options
def roots(problem_file: str, as_json: bool, out: str | None, **options: Any) -> None:
    """Enclose every root in the box of [variables], and prove that there is no other."""
    problem = certify.read_problem(problem_file)
    if not problem.box:
        raise InputError(f'{problem_file}: `roots` needs a [variables] table, with lines such as x = ["-2", "2"]')
    report(_about(problem_file, certify.prove_roots, problem.function, problem.box, **options), as_json, out)


@formula_command("INEQUALITY", "A variable's closed range, such as x=0..pi/2 or x=1..inf; a=5/3 fixes a parameter.")
@arithmetic_option
@timeout_option
@proving_options
def inequality(expression: str, bindings: tuple[str, ...], as_json: bool, out: str | None, **options: Any) -> None:
    """Prove an inequality such as "exp(x) >= 1 + x" on a box, or refute it with a point. A bare formula means > 0."""
    report(certify.prove_inequality(expression, *read_bindings(bindings), **options), as_json, out)


COMMANDS = [root, roots, inequality]
