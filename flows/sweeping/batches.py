"""Running the runs that a sweep still lacks, in batches."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import closing
from typing import Any

import numpy as np

from certify.support.command import note, progress
from certify.support.executor import run_tasks

_ATTEMPTS = 3


def run_missing(
    function: Callable[[range], Any], missing: Sequence[int], size: int, jobs: int | None, scheduler: str | None
) -> Iterator[tuple[range, Any]]:
    """Each batch of consecutive runs, with its result. A batch whose process was killed is run again."""
    stretches = np.split(np.asarray(missing), np.flatnonzero(np.diff(missing) > 1) + 1) if missing else []
    batches = [
        range(first, min(first + size, int(stretch[-1]) + 1))
        for stretch in stretches
        for first in range(stretch[0], stretch[-1] + 1, size)
    ]
    for attempt in range(1, _ATTEMPTS + 1):
        if not batches:
            return
        lost = []
        outcomes: Any = run_tasks(function, batches, jobs, scheduler=scheduler)
        with closing(outcomes):
            for index, outcome in progress(outcomes, "Sweeping", len(batches)):
                if isinstance(outcome, BrokenExecutor) and attempt < _ATTEMPTS:
                    note(f"A worker died; runs {batches[index][0]} to {batches[index][-1]} will be run again.")
                    lost.append(batches[index])
                elif isinstance(outcome, BaseException):
                    raise outcome
                else:
                    yield batches[index], outcome
        batches = lost
