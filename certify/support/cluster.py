"""Tasks on a Dask cluster. Each runs in a child of a Dask worker, so limits and crashes act as they do locally."""

import asyncio
import logging
import multiprocessing
import pickle
import threading
import uuid
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from typing import Any

import cloudpickle  # type: ignore[import-untyped]
import distributed
from distributed.utils import thread_state  # type: ignore[attr-defined]

from certify.support.command import note
from certify.support.errors import InputError
from certify.support.worker import Worker, call_pickled

_SECONDS_TO_CONNECT = 3
_IDLE_SECONDS = 60

_this_thread = threading.local()

# Closing a client that has lost its scheduler logs a traceback, which would bury our one message.
logging.getLogger("distributed.client").addFilter(
    lambda record: not (record.exc_info and isinstance(record.exc_info[1], asyncio.CancelledError))
)


def _on_dask_worker(run: str, call: bytes, limit: float | None) -> bytes:
    """Calls and results travel as bytes, so that neither the scheduler nor a Dask worker imports a task's code."""
    multiprocessing.current_process().daemon = False  # a nanny's worker is a daemon, which may have no children
    if getattr(_this_thread, "run", None) != run:  # no run sees what an earlier one imported
        if hasattr(_this_thread, "worker"):
            _this_thread.worker.close()
        _this_thread.run, _this_thread.worker = run, Worker(_IDLE_SECONDS)
    host = distributed.get_worker()
    record = host.state.tasks[thread_state.key]

    def abandoned() -> bool:
        return record.state == "cancelled" or host.status.name in ("closing", "closed")

    outcome = _this_thread.worker.run(call_pickled, call, limit, abandoned)
    if abandoned():
        raise distributed.Reschedule
    return outcome if isinstance(outcome, bytes) else cloudpickle.dumps(outcome)


def _connect(scheduler: str) -> distributed.Client:
    try:
        client = distributed.Client(scheduler, timeout=_SECONDS_TO_CONNECT, set_as_default=False)
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        raise InputError(
            f"no Dask scheduler answers at {scheduler!r}; give the address that `dask scheduler` prints, "
            "such as tcp://127.0.0.1:8786"
        ) from error
    if not client.nthreads():
        note(f"The scheduler has no workers yet. Waiting for `dask worker {scheduler}`.")
    return client


def run_on_cluster(
    function: Callable[[Any], Any], tasks: Sequence[tuple[Any, float | None]], jobs: int | None, scheduler: str
) -> Iterator[tuple[int, Any]]:
    return _outcomes(_connect(scheduler), function, tasks, jobs)


def _outcomes(
    client: distributed.Client,
    function: Callable[[Any], Any],
    tasks: Sequence[tuple[Any, float | None]],
    jobs: int | None,
) -> Iterator[tuple[int, Any]]:
    run, waiting = uuid.uuid4().hex, deque(enumerate(tasks))
    indices: dict[distributed.Future[bytes], int] = {}
    with client:
        ending = distributed.as_completed(loop=client.loop)
        while waiting or indices:
            if waiting and len(indices) < (jobs or len(tasks)):
                index, (task, limit) = waiting.popleft()
                try:
                    call = cloudpickle.dumps((function, task))
                except Exception as error:
                    yield index, error
                    continue
                future = client.submit(
                    _on_dask_worker, run, call, limit, key=f"attncert-{run}-{index}", priority=-index
                )
                indices[future] = index
                ending.add(future)
                continue
            future = next(ending)
            try:
                outcome = pickle.loads(future.result())
            except CancelledError as error:
                raise InputError("lost the Dask scheduler before the tasks ended") from error
            except Exception as error:
                outcome = error
            future.release()
            yield indices.pop(future), outcome
