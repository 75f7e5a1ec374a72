"""Every command and the main calls, on a usual input and a large one: python benchmarks/survey.py [PATTERN...]

Each row runs in a process of its own, so that its peak memory is its own.
"""

import contextlib
import multiprocessing
import os
import resource
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from fnmatch import fnmatch

from common import best_time, show

# isort: split
from survey_cases import CALLS, COMMANDS

_LONG = 0.5  # seconds; a slower call is timed once


def run_command(name: str, size: int) -> list[object]:
    """CPU seconds, workers included, and the peak memory of the largest process."""
    arguments = [sys.executable, "-m", *name.split(), *map(str, COMMANDS[name].prepare(size))]
    child = subprocess.Popen(arguments, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    seconds, code = usage.ru_utime + usage.ru_stime, os.waitstatus_to_exitcode(status)
    return [f"{seconds:.3g} (exit {code})" if code else seconds, usage.ru_maxrss >> 10]


def command_row(name: str) -> list[object]:
    case = COMMANDS[name]
    run_command(name, case.usual)  # fills the caches
    return [f"`{name}`", case.sizes(), *run_command(name, case.usual), *run_command(name, case.large)]


def time_call(name: str, size: int) -> object:
    call = CALLS[name].prepare(size)
    started = time.process_time()
    reason = getattr(call(), "reason", None)
    seconds = time.process_time() - started
    seconds = seconds if seconds > _LONG else best_time(call, 3)
    return f"{seconds:.3g} ({reason})" if reason else seconds


def call_row(name: str) -> list[object]:
    case = CALLS[name]
    time_call(name, case.usual)  # imports
    times = [time_call(name, size) for size in (case.usual, case.large)]
    return [f"`{name}`", case.sizes(), *times, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10]


def main(patterns: list[str]) -> None:
    def chosen(names: list[str]) -> list[str]:
        return [name for name in names if any(fnmatch(name, pattern) for pattern in patterns)]

    with (
        tempfile.TemporaryDirectory() as folder,
        contextlib.chdir(folder),
        ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as fresh,
    ):
        headers = ["command", "size", "usual: CPU s", "MiB", "large: CPU s", "MiB"]
        show(headers, fresh.map(command_row, chosen(list(COMMANDS))))
        print()
        show(["call", "size", "usual: CPU s", "large: CPU s", "MiB"], fresh.map(call_row, chosen(list(CALLS))))


if __name__ == "__main__":
    main(sys.argv[1:] or ["*"])
