"""Running the runs that a sweep still lacks, in batches."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from typing import Any

import numpy as np

from certify.support.command import progress
from certify.support.executor import results_of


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
    if batches:
        results: Any = results_of(function, batches, jobs, scheduler=scheduler)
        with closing(results):
            for index, result in progress(results, "Sweeping", len(batches)):
                yield batches[index], result
