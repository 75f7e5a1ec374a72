"""One child process that runs tasks in turn, so that a task which hangs or crashes harms nothing else."""

import copyreg
import operator
import os
import pickle
import signal
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import wait
from pathlib import Path
from types import LazyImportType
from typing import Any

import cloudpickle  # type: ignore[import-untyped]
import loky

# The workers are the parallelism; threads inside each would only compete with them.
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
# loky takes growth past 300 MB for a leak and restarts the worker, and importing torch alone is that much.
_ENVIRONMENT = _ONE_THREAD | {"LOKY_MAX_MEMORY_LEAK_SIZE": "4e9"}
_SECONDS_BETWEEN_LOOKS = 0.2

_guards: list[subprocess.Popen[bytes]] = []  # dropping one that still runs would raise a ResourceWarning

# cloudpickle sends a function's globals as they stand, and fails on a `lazy import` that nothing has used yet.
copyreg.pickle(LazyImportType, lambda lazy: (operator.getitem, ([lazy.resolve()], 0)))


def _serve(parent: int) -> None:
    """Leave Ctrl-C to the parent, and do not outlive a parent that is killed."""
    signal.signal(signal.SIGINT, lambda *_: None)
    guard = [sys.executable, "-P", str(Path(__file__).with_name("guard.py")), str(parent), str(os.getpid())]
    quiet = subprocess.DEVNULL
    _guards.append(subprocess.Popen(guard, stdin=quiet, stdout=quiet, stderr=quiet, start_new_session=True))


def call_pickled(call: bytes) -> bytes:
    """For a task that arrives from afar. It lives here so that the child need not import Dask."""
    function, task = pickle.loads(call)
    return cloudpickle.dumps(function(task))


class Worker:
    def __init__(self, idle_seconds: float | None = None) -> None:
        """After `idle_seconds` with no task the process ends, and the next task starts a new one."""
        self._idle_seconds = idle_seconds
        self._pool: Any = None

    def run[T, R](
        self, function: Callable[[T], R], task: T, limit: float | None, abandoned: Callable[[], bool]
    ) -> R | BaseException:
        """The task's result or exception. `limit` counts from when the process is up."""
        try:
            if self._pool is None:
                self._pool = loky.ProcessPoolExecutor(
                    1, timeout=self._idle_seconds, initializer=_serve, initargs=(os.getpid(),), env=_ENVIRONMENT
                )
                self._pool.submit(int).result()
            future, started = self._pool.submit(function, task), time.monotonic()
            while not wait([future], _SECONDS_BETWEEN_LOOKS).done:
                if abandoned():
                    raise InterruptedError("nobody is waiting for the result")
                if limit is not None and time.monotonic() - started > limit:
                    raise TimeoutError(f"stopped at its time limit of {limit:g} s")
            return future.result()
        except BaseException as error:
            self.close()
            return error

    def close(self) -> None:
        """Kill the process and its children. The next task starts a new one."""
        pool, self._pool = self._pool, None
        if pool is not None:
            pool.shutdown(kill_workers=True)
