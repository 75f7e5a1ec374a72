"""The options and the ending that every proving command shares."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NoReturn

import click

from certify.support.command import Exit, finish, json_option, note

if TYPE_CHECKING:
    from certify.results import Result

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


def proving_options(command: Callable[..., Any]) -> Callable[..., Any]:
    out = click.option("--out", type=click.Path(dir_okay=False), help="Write the certificate to this file.")
    return out(json_option(command))


def report(result: "Result", as_json: bool, out: str | None, more: str = "") -> NoReturn:
    if out is not None and result.certificate is not None:
        result.save(out)
    elif out is not None:
        note(f"Undecided, so nothing was written to {out}.")
    finish(as_json, result.to_json(), f"{result}\n{more}".rstrip(), _STATUSES[result.verdict])
