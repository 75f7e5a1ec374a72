"""Running independent tasks in worker processes, here or on a Dask cluster."""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, ThreadPoolExecutor, as_completed
from contextlib import closing
from importlib.util import find_spec
from queue import LifoQueue
from typing import Any

import loky

from certify.support.command import note
from certify.support.errors import InputError
from certify.support.worker import Worker
lazy from certify.support.cluster import run_on_cluster

_ATTEMPTS = 3


def run_tasks[T, R](
    function: Callable[[T], R],
    tasks: Sequence[T],
    jobs: int | None = None,
    *,
    scheduler: str | None = None,
    limits: Sequence[float | None] | None = None,
) -> Iterator[tuple[int, R | BaseException]]:
    """Start the tasks in order, and yield each one's index with its result or its exception as it ends.

    At most `jobs` run at once; by default one a core, or as many as the Dask `scheduler` has threads. A task past its
    entry in `limits`, in wall-clock seconds, is killed with its children and yields a TimeoutError. A task that kills
    its process yields an exception, and takes no other task with it.
    """
    if jobs is not None and jobs < 1:
        raise InputError(f"the number of jobs must be 1 or more, not {jobs}")
    limited = list(zip(tasks, [None] * len(tasks) if limits is None else limits, strict=True))
    if scheduler is None:
        return _run_here(function, limited, jobs or loky.cpu_count())
    if find_spec("distributed") is None:
        raise InputError("a scheduler needs Dask: pip install '.[cluster]' in a clone of attncert")
    return run_on_cluster(function, limited, jobs, scheduler)


def results_of[T, R](
    function: Callable[[T], R], tasks: Sequence[T], jobs: int | None = None, *, scheduler: str | None = None
) -> Iterator[tuple[int, R]]:
    """Like `run_tasks`, but a task's exception is raised, and a task whose process was killed is run again."""
    pending, attempt = list(range(len(tasks))), 0
    while pending:
        indices, pending, attempt = pending, [], attempt + 1
        outcomes: Any = run_tasks(function, [tasks[index] for index in indices], jobs, scheduler=scheduler)
        with closing(outcomes):
            for place, outcome in outcomes:
                if isinstance(outcome, BrokenExecutor) and attempt < _ATTEMPTS:
                    note("A worker died; its task will be run again.")
                    pending.append(indices[place])
                elif isinstance(outcome, BaseException):
                    raise outcome
                else:
                    yield indices[place], outcome


def _run_here[T, R](
    function: Callable[[T], R], tasks: Sequence[tuple[T, float | None]], jobs: int
) -> Iterator[tuple[int, R | BaseException]]:
    workers = [Worker() for _ in range(min(jobs, len(tasks)))]
    idle: LifoQueue[Worker] = LifoQueue()
    for worker in workers:
        idle.put(worker)
    abandoned = threading.Event()

    def run(task: T, limit: float | None) -> R | BaseException:
        worker = idle.get()
        try:
            return worker.run(function, task, limit, abandoned.is_set)
        finally:
            idle.put(worker)

    threads = ThreadPoolExecutor(jobs)
    try:
        indices = {threads.submit(run, *task): index for index, task in enumerate(tasks)}
        for future in as_completed(indices):
            yield indices.pop(future), future.result()
    finally:
        abandoned.set()
        threads.shutdown(cancel_futures=True)
        for worker in workers:
            worker.close()
