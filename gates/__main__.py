"""python -m gates"""

import sys
from collections.abc import Callable
from typing import Any, NoReturn

import click
lazy import msgspec

import gates
from certify.support.command import Exit, executor_options, finish, json_option, main
lazy from gates.console import show_claims, show_run
lazy from gates.loading import load_registry

claims_option = click.option(
    "--claims", metavar="FILE.py", help="Use this file's claims in place of the built-in ones."
)


def export_options(command: Callable[..., Any]) -> Callable[..., Any]:
    for name, content in (
        ("csv", "a table of the gates"),
        ("latex", "macros that hold the proved digits of each quoted number"),
        ("markdown", "a summary"),
        ("junit", "JUnit XML"),
    ):
        command = click.option(f"--{name}", metavar="FILE", help=f"Also write {content}.")(command)
    return command


out_option = click.option(
    "--out", metavar="DIR", default="gates-out", show_default=True, help="The folder of the ledger and certificates."
)


def run_options(command: Callable[..., Any]) -> Callable[..., Any]:
    timeout = click.option(
        "--timeout",
        type=float,
        metavar="SECONDS",
        help="The limit for each gate that names none.  [default: 600 with --claims]",
    )
    return out_option(claims_option(executor_options(timeout(export_options(json_option(command))))))


def _report(run: Any, as_json: bool) -> NoReturn:
    if as_json:
        finish(True, run.to_json(), "", run.status)
    show_run(run)
    sys.exit(run.status)


@click.group()
def commands() -> None:
    """Keep numerical claims green or red."""


@commands.command("run-all")
@click.option("--full", is_flag=True, help="Also run the slow gates, into a ledger of its own.")
@run_options
def run_all(as_json: bool, **options: Any) -> None:
    """Run every gate. Exits 0 only if all are green."""
    _report(gates.run_all(**options), as_json)


@commands.command()
@click.argument("ids", metavar="ID...", nargs=-1, required=True)
@run_options
def run(ids: tuple[str, ...], as_json: bool, **options: Any) -> None:
    """Run the gates with these ids. Globs such as 'T*' work."""
    _report(gates.run(*ids, **options), as_json)


@commands.command("list")
@claims_option
@json_option
def list_claims(claims: str | None, as_json: bool) -> None:
    """List the claims, without running them."""
    found, notes, _ = load_registry(claims)
    if as_json:
        keys = ("id", "statement", "source", "evidence", "expected", "reason", "full", "timeout")
        rows = [{key: getattr(each, key) for key in keys} for each in found]
        finish(True, {"gates": rows, "notes": msgspec.to_builtins(notes)}, "")
    show_claims(found, notes)


@commands.command()
@click.argument("paths", metavar="FILE...", nargs=-1, required=True)
@click.option("--arithmetic", type=click.Choice(["fast", "arb"]), help="[default: the one that each file records]")
@click.option("--timeout", type=float, metavar="SECONDS", help="The limit for each file.  [default: 1800]")
@click.option("--memory", type=float, metavar="GIB", help="The limit for each file.  [default: 4]")
@json_option
def verify(paths: tuple[str, ...], as_json: bool, **options: Any) -> None:
    """Check certificates again, from the files alone. A folder means its *.cert.json files."""
    results = gates.verify(*paths, **{name: value for name, value in options.items() if value is not None})
    statuses = {result.status for result in results}
    status = Exit.FAILED if "rejected" in statuses else Exit.UNDECIDED if "undecided" in statuses else Exit.OK
    summary = f"{sum(result.accepted for result in results)} of {len(results)} accepted."
    finish(
        as_json, {"results": [result.to_json() for result in results]}, "\n".join([*map(str, results), summary]), status
    )


@commands.command()
@click.argument("ledger", required=False)
@out_option
@click.option("--html", metavar="FILE", help="The page.  [default: report.html, beside the ledger]")
@click.option("--title", default="Ledger of claims", show_default=True)
@export_options
@json_option
def report(ledger: str | None, as_json: bool, **options: Any) -> None:
    """Verify a run's certificates again, and write one HTML page. No claim is run.

    LEDGER is a ledger's JSON file or its folder; by default, the latest whole run in --out.
    """
    written = gates.report(ledger, **options)
    text = f"{written}, from {written.ledger_file}. The report is {written.page}."
    finish(as_json, written.to_json(), text, written.status)


@commands.command()
@click.argument("folder", default=".")
@click.option("--source", metavar="PATH|URL", help="Where CI installs attncert from: a wheel, a folder or a git URL.")
@json_option
def init(folder: str, source: str | None, as_json: bool) -> None:
    """Write an example claims.py and a GitHub Actions workflow. Files that exist are kept."""
    scaffold = gates.init(folder, source=source)
    finish(as_json, scaffold.to_json(), str(scaffold))


if __name__ == "__main__":
    main(commands, "python -m gates")
