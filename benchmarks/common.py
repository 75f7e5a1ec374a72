"""Timing and printing for the benchmarks. Import this before NumPy, so that BLAS keeps to one thread."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from itertools import chain

from flint import arb

os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"

_YARDSTICK_ON_THE_PEERS_MACHINE = 0.10


def best_time(function: Callable[[], object], repeats: int = 5) -> float:
    """The least CPU time of several calls. The first is the warm-up."""
    times = []
    for _ in range(repeats):
        started = time.process_time()
        function()
        times.append(time.process_time() - started)
    return min(times)


def command_time(*arguments: object, repeats: int = 3) -> float:
    """The least wall time of `python -m ...`, start-up included."""
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        subprocess.run([sys.executable, "-m", *map(str, arguments)], check=True, capture_output=True)
        times.append(time.perf_counter() - started)
    return min(times)


def yardstick_scale() -> float:
    """How much slower this machine is than the one on which the peers' times were recorded."""

    def yardstick() -> None:
        a, b, s = arb(1) / 3, arb(2) / 7, arb(0)
        for _ in range(1_000_000):
            s = s + a * b

    return best_time(yardstick) / _YARDSTICK_ON_THE_PEERS_MACHINE


def show(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a Markdown table."""
    for row in chain([headers, ["---"] * len(headers)], rows):
        cells = (f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in row)
        print(f"| {' | '.join(cells)} |", flush=True)
