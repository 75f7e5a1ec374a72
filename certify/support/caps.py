"""Calling a function under a cap on time and memory, in a child process, since nothing else can stop FLINT.

The child is a plain interpreter. Unlike a `Worker` it adds almost nothing to start-up, and a daemon process, such as
one of a multiprocessing pool, may have one. Each thread keeps its child for its next call.
"""

import ctypes
import faulthandler
import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
import time
import traceback
import weakref
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import psutil  # type: ignore[import-untyped]

from certify.support.errors import InputError

MAX_CHILDREN = 4
_CALLS_WORTH_A_CHILD = 8
_SECONDS_BETWEEN_LOOKS = 0.05
_PR_SET_PDEATHSIG = 1  # Linux then ends the child with its parent, whatever it is doing
_MOST_BYTES_KEPT = 2**29  # by an idle child

_this_thread = threading.local()


class Stopped(Exception):
    """A call was cut short, which says nothing about what it would have returned."""


@dataclass(frozen=True)
class Caps:
    timeout: float  # wall-clock seconds
    memory: float  # GiB

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if not isinstance(value, int | float) or not value > 0:
                raise InputError(f"the {name} must be a positive number, or inf for no limit, not {value!r}")

    def call[R](self, function: Callable[..., R], *arguments: Any) -> R:
        """The function's result or exception, or else Stopped. The child must be able to import the function."""
        child = getattr(_this_thread, "child", None)
        # After a fork the old child reads as ended. What earlier calls left behind should not count against this one.
        if child is None or child.process.poll() is not None or child.bytes_held() > self.memory * 2**30 / 2:
            child = _this_thread.child = _Child()
        return child.call(function, arguments, self, getattr(_this_thread, "abandoned", threading.Event()))


def side_by_side[T, R](function: Callable[[T], R], items: Sequence[T]) -> list[R]:
    """Map a function that makes capped calls, on several cores if there are enough items to repay starting them."""
    count = min(MAX_CHILDREN, os.cpu_count() or 1, len(items) // _CALLS_WORTH_A_CHILD)
    if count < 2:
        return list(map(function, items))
    abandoned = threading.Event()
    with ThreadPoolExecutor(count, initializer=setattr, initargs=(_this_thread, "abandoned", abandoned)) as threads:
        try:
            return list(threads.map(function, items))
        finally:
            abandoned.set()


class _Child:
    def __init__(self) -> None:
        environment = {"OPENBLAS_NUM_THREADS": "1", **os.environ, "PYTHONPATH": os.pathsep.join(map(str, sys.path))}
        command = [sys.executable, "-P", "-m", __name__]
        self.process: Any = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment)
        self.close = weakref.finalize(self, _end, self.process)
        self._usage = psutil.Process(self.process.pid)

    def call[R](self, function: Callable[..., R], arguments: Any, caps: Caps, abandoned: threading.Event) -> R:
        with ThreadPoolExecutor(1) as thread:
            try:
                reply = thread.submit(self._exchange, (caps.timeout, pickle.dumps((function, arguments))))
                deadline = time.monotonic() + caps.timeout
                while not wait([reply], _SECONDS_BETWEEN_LOOKS).done:
                    if abandoned.is_set() or time.monotonic() > deadline:
                        raise Stopped(f"stopped at the limit of {caps.timeout:g} s; raise it with --timeout")
                    if self.bytes_held() > caps.memory * 2**30:
                        raise Stopped(f"stopped at the limit of {caps.memory:g} GiB; raise it with --memory")
                result, error = reply.result()
            except BaseException:
                self.process.kill()
                self.process.wait()
                raise
        if self.bytes_held() > _MOST_BYTES_KEPT:
            self.close()
        if isinstance(error, MemoryError):
            raise Stopped("stopped, as it needs more memory than the system gives")
        if error is not None:
            raise error
        return result

    def _exchange(self, request: object) -> Any:
        try:
            pickle.dump(request, self.process.stdin)
            self.process.stdin.flush()
            return pickle.load(self.process.stdout)
        except (OSError, EOFError, pickle.UnpicklingError) as error:
            if (status := self.process.wait()) == 1:
                raise RuntimeError("the child process could not start") from error
            raise Stopped(f"stopped, as its process died (status {status}), most likely for want of memory") from error

    def bytes_held(self) -> int:
        with suppress(psutil.NoSuchProcess):
            return self._usage.memory_info().rss
        return 0


def _end(process: Any) -> None:
    with suppress(OSError), process:
        process.kill()


def _serve() -> None:
    """Answer calls until the parent goes. Ctrl-C is left to the parent."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # FLINT prints its errors on standard output
    requests: queue.Queue[Any] = queue.Queue()

    def listen() -> None:
        try:
            while True:
                requests.put(pickle.load(sys.stdin.buffer))
        finally:
            os._exit(0)

    threading.Thread(target=listen, daemon=True).start()
    while True:
        timeout, call = requests.get()
        # Elsewhere, if the parent is killed during one long FLINT call, `listen` cannot run, and this watchdog can.
        faulthandler.dump_traceback_later(min(timeout + 60, 1e8), exit=True)
        try:
            function, arguments = pickle.loads(call)
            reply = pickle.dumps((function(*arguments), None))
        except Exception as error:
            error.add_note(f"In the child process:\n{traceback.format_exc()}")
            reply = pickle.dumps((None, error))
        faulthandler.cancel_dump_traceback_later()
        replies.write(reply)
        replies.flush()


if __name__ == "__main__":
    _serve()
