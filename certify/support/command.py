"""What every command shares: exit statuses, `--json`, notes and progress."""

import errno
import functools
import gc
import io
import json
import os
import sys
import traceback
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import BrokenExecutor
from contextlib import suppress
from enum import IntEnum
from typing import Any, NamedTuple, NoReturn

import click
lazy from rich.console import Console
lazy from rich.markup import escape
lazy from rich.progress import Progress

from certify.support.errors import InputError, WriteError


class Exit(IntEnum):
    OK = 0
    FAILED = 1
    BAD_INPUT = 2
    UNDECIDED = 3
    INTERNAL_ERROR = 4
    INTERRUPTED = 130
    CLOSED_PIPE = 141


_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS)


class Output(NamedTuple):
    """What a command prints, where that is more than its result says of itself."""

    payload: Mapping[str, object]
    text: str

    def to_json(self) -> Mapping[str, object]:
        return self.payload

    def __str__(self) -> str:
        return self.text


def json_option(command: Callable[..., Any]) -> Callable[..., Any]:
    """Adds --json. In either form, a result is printed even if its files could not be written."""

    @functools.wraps(command)
    def printing_anyway(**options: Any) -> Any:
        try:
            return command(**options)
        except WriteError as error:
            if error.result is not None:
                _show(options["as_json"], {**error.result.to_json(), "error": str(error)}, str(error.result))
            raise

    option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object instead of text.")
    return option(printing_anyway)


def executor_options(command: Callable[..., Any]) -> Callable[..., Any]:
    jobs = click.option(
        "--jobs",
        type=click.IntRange(1),
        help="How many tasks run at once.  [default: one a core, or the whole cluster]",
    )
    scheduler = click.option("--scheduler", metavar="ADDRESS", help="Run on the Dask cluster with this scheduler.")
    return jobs(scheduler(command))


def note(message: str) -> None:
    with suppress(OSError):  # a log on a full disk is no reason to stop the work
        click.echo(message, err=True)


def _show(as_json: bool, payload: Mapping[str, object], text: str) -> None:
    click.echo(json.dumps(payload, allow_nan=False) if as_json else text)


def finish(as_json: bool, payload: Mapping[str, object], text: str, status: Exit = Exit.OK) -> NoReturn:
    _show(as_json, payload, text)
    sys.exit(status)


def progress[T](items: Iterable[T], description: str, total: int) -> Iterator[T]:
    """Yield `items` under a progress bar on standard error."""
    bar = Progress(console=Console(stderr=True))
    bar.start()
    try:
        yield from bar.track(items, total, description=escape(description))
    finally:
        with suppress(OSError):  # as in `note`
            bar.stop()


def main(group: click.Group, program: str) -> NoReturn:
    """Run a command line. No exception may end in a status that reads as a verdict."""
    # At these sizes a second BLAS thread only spins, and its time would count in `seconds`.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # After a kill, the workers' library removes its semaphores in a child process, and would warn that it does.
    sys.warnoptions.append("ignore:resource_tracker:UserWarning")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # not every console has a β
    status = _status_of(group, program)
    for stream in filter(None, (sys.stdout, sys.stderr)):
        try:
            stream.flush()
        except OSError:  # Python would try again as it exits, and put its own status in place of ours
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
    gc.freeze()  # collecting the libraries' objects on the way out would take a tenth of a second
    sys.exit(status)


def _status_of(group: click.Group, program: str) -> Any:
    # click's own `main`, and rich, answer a closed pipe with the status 1, which here means refuted.
    try:
        with group.make_context(program, sys.argv[1:], help_option_names=["-h", "--help"]) as context:
            return group.invoke(context) or Exit.OK
    except click.exceptions.Exit as stop:
        return stop.exit_code
    except BrokenPipeError:
        return Exit.CLOSED_PIPE
    except SystemExit as stop:
        return Exit.CLOSED_PIPE if isinstance(stop.__context__, BrokenPipeError) else stop.code
    except click.ClickException as error:
        with suppress(OSError):
            error.show()
        return Exit.BAD_INPUT
    except InputError as error:
        note(f"Error: {error}")
        return Exit.BAD_INPUT
    except KeyboardInterrupt:
        note("\nInterrupted.")
        return Exit.INTERRUPTED
    except BrokenExecutor:
        note("Error: a worker process was killed, perhaps for lack of memory. Run this again, with fewer --jobs.")
        return Exit.INTERNAL_ERROR
    except Exception as error:
        if isinstance(error, OSError) and error.errno in _NO_ROOM:
            note(f"Error: cannot write {error.filename or 'the output'}: {error.strerror}")
            return Exit.BAD_INPUT
        note(f"{traceback.format_exc()}Internal error: this is a bug in attncert, and says nothing about the claim.")
        return Exit.INTERNAL_ERROR
