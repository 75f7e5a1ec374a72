"""The options and the ending that every proving command shares."""

import os
from collections.abc import Callable
from typing import Any, NamedTuple, NoReturn

import click

from certify.support.command import Exit, Output, finish, json_option, note
from certify.support.errors import InputError, delivering
from certify.support.files import refuse_unwritable, write_atomically
lazy from certify.results import Result

_STATUSES = {"proved": Exit.OK, "refuted": Exit.FAILED, "undecided": Exit.UNDECIDED}

arithmetic_option = click.option(
    "--arithmetic", type=click.Choice(["fast", "arb"]), default="fast", help="Start on doubles (default) or on Arb."
)


def integration_options(command: Callable[..., Any]) -> Callable[..., Any]:
    precision = click.option("--precision", type=int, help="Use Arb, with this many bits.")
    timeout = click.option(
        "--timeout", type=click.FloatRange(0, min_open=True), default=120, show_default=True, help="CPU seconds."
    )
    return arithmetic_option(precision(timeout(command)))


def formula_command(metavar: str, ranges_help: str) -> Callable[[Callable[..., Any]], click.Command]:
    """A command on one formula and its --for options. Unknown options pass, so that it may start with a minus."""
    command = click.command(context_settings={"ignore_unknown_options": True, "help_option_names": ["--help"]})
    formula = click.argument("expression", metavar=metavar)
    bindings = click.option("--for", "bindings", multiple=True, required=True, metavar="NAME=LO..HI", help=ranges_help)
    return lambda function: command(formula(bindings(function)))


def read_bindings(bindings: tuple[str, ...]) -> tuple[dict[str, str], dict[str, str]]:
    """The ranges, and the fixed values, of the --for options."""
    values: dict[str, str] = {}
    for binding in bindings:
        name, equals, value = (part.strip() for part in binding.partition("="))
        if not equals or name in values:
            raise InputError(f"--for {binding}: expected NAME=LO..HI or NAME=VALUE, once for each name")
        values[name] = value
    ranges = {name: value for name, value in values.items() if ".." in value}
    return ranges, {name: value for name, value in values.items() if name not in ranges}


def _writable(_: click.Context, __: click.Parameter, path: str | None) -> str | None:
    if path is not None:
        refuse_unwritable(path)
    return path


def proving_options(command: Callable[..., Any]) -> Callable[..., Any]:
    out = click.option(
        "--out", type=click.Path(dir_okay=False), callback=_writable, help="Write the certificate to this file."
    )
    return out(json_option(command))


class Ending(NamedTuple):
    """All that a command needs of a result, as plain data that can leave the process that found it."""

    output: Output
    status: Exit
    certificate: bytes | None

    @staticmethod
    def of(result: Result, saving: bool, more: str = "") -> Ending:
        content = result.certificate.content() if saving and result.certificate is not None else None
        return Ending(Output(result.to_json(), f"{result}\n{more}".rstrip()), _STATUSES[result.verdict], content)


def report(result: Result, as_json: bool, out: str | None, more: str = "") -> NoReturn:
    end(Ending.of(result, out is not None, more), as_json, out)


def end(ending: Ending, as_json: bool, out: str | None) -> NoReturn:
    if out is not None and ending.certificate is not None:
        with delivering(ending.output):
            write_atomically(out, ending.certificate)
    elif out is not None:
        note(
            f"Undecided, so nothing was written to {out}." + " The file there is an earlier one." * os.path.isfile(out)
        )
    finish(as_json, *ending.output, ending.status)
