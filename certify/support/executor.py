"""Running independent tasks in worker processes."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from typing import Any, TypeVar

import loky

T = TypeVar("T")
R = TypeVar("R")

# The workers are the parallelism; threads inside each would only compete with them.
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


def run_tasks(
    function: Callable[[T], R],
    tasks: Sequence[T],
    jobs: int | None = None,
    *,
    scheduler: str | None = None,
    limits: Sequence[float | None] | None = None,
) -> Iterator[tuple[int, R | BaseException]]:
    """Start the tasks in order, and yield each one's index with its result or its exception as it ends.

    Each worker is a pool of its own, so a task that kills its process takes no other task with it.
    """
    waiting = deque(enumerate(tasks))
    running: dict[Future[R], tuple[int, Any]] = {}
    idle: list[Any] = []
    try:
        while waiting or running:
            while waiting and len(running) < (jobs or loky.cpu_count()):
                index, task = waiting.popleft()
                worker = idle.pop() if idle else loky.ProcessPoolExecutor(1, env=_ONE_THREAD)
                running[worker.submit(function, task)] = index, worker
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                index, worker = running.pop(future)
                error = future.exception()
                if error is None:
                    idle.append(worker)
                else:
                    worker.shutdown(kill_workers=True)
                yield index, future.result() if error is None else error
    finally:
        for worker in [*idle, *(worker for _, worker in running.values())]:
            worker.shutdown(kill_workers=True)
