"""What every command shares: exit statuses, `--json`, notes and progress."""

import json
import os
import sys
import traceback
from collections.abc import Callable, Iterable, Iterator, Mapping
from enum import IntEnum
from typing import Any, NoReturn, TypeVar

import click

from certify.support.errors import InputError

T = TypeVar("T")


class Exit(IntEnum):
    OK = 0
    FAILED = 1
    BAD_INPUT = 2
    UNDECIDED = 3
    INTERNAL_ERROR = 4
    INTERRUPTED = 130


json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object instead of text.")


def executor_options(command: Callable[..., Any]) -> Callable[..., Any]:
    jobs = click.option(
        "--jobs",
        type=click.IntRange(1),
        help="How many tasks run at once.  [default: one a core, or the whole cluster]",
    )
    scheduler = click.option("--scheduler", metavar="ADDRESS", help="Run on the Dask cluster with this scheduler.")
    return jobs(scheduler(command))


def note(message: str) -> None:
    click.echo(message, err=True)


def finish(as_json: bool, payload: Mapping[str, object], text: str, status: Exit = Exit.OK) -> NoReturn:
    click.echo(json.dumps(payload, allow_nan=False) if as_json else text)
    sys.exit(status)


def progress(items: Iterable[T], description: str, total: int) -> Iterator[T]:
    """Yield `items` under a progress bar on standard error."""
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import track

    yield from track(items, escape(description), total, console=Console(stderr=True))


def main(group: click.Group, program: str) -> NoReturn:
    """Run a command line. No exception may end in a status that reads as a verdict."""
    # At these sizes a second BLAS thread only spins, and its time would count in `seconds`.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    try:
        sys.exit(group.main(prog_name=program, standalone_mode=False, help_option_names=["-h", "--help"]))
    except click.ClickException as error:
        error.show()
        sys.exit(Exit.BAD_INPUT)
    except InputError as error:
        note(f"Error: {error}")
        sys.exit(Exit.BAD_INPUT)
    except click.Abort:
        note("Interrupted.")
        sys.exit(Exit.INTERRUPTED)
    except Exception:
        traceback.print_exc()
        note("Internal error: this is a bug in attncert, and says nothing about the claim.")
        sys.exit(Exit.INTERNAL_ERROR)
