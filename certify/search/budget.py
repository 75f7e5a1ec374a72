"""When a long search stops: on time, or on Ctrl-C. It shows its progress meanwhile."""

import signal
import sys
import threading
import time
from contextlib import ExitStack
from typing import Any, Self

lazy from rich.console import Console
lazy from rich.progress import BarColumn, Progress, TimeElapsedColumn

from certify.results import Refusal
from certify.support.errors import InputError

_QUIET_SECONDS = 0.5


class Budget(ExitStack):
    """Inside it, a first Ctrl-C only ends the search, so that what was found is still reported."""

    def __init__(self, timeout: float) -> None:
        super().__init__()
        if not timeout > 0:
            raise InputError(f"the timeout must be a positive number of seconds, not {timeout}")
        self.timeout, self.started, self.interrupted = timeout, time.process_time(), False
        self._bar: Any = None

    def __enter__(self) -> Self:
        self.started = time.process_time()
        in_main = threading.current_thread() is threading.main_thread()
        if in_main and signal.getsignal(signal.SIGINT) is signal.default_int_handler:
            self.callback(signal.signal, signal.SIGINT, signal.signal(signal.SIGINT, self._interrupt))
        return self

    def _interrupt(self, *_: object) -> None:
        if self.interrupted:
            raise KeyboardInterrupt
        self.interrupted = True

    def left(self) -> float:
        return 0.0 if self.interrupted else self.started + self.timeout - time.process_time()

    def refusal(self) -> Refusal | None:
        if self.interrupted:
            return Refusal("interrupted", "stopped by Ctrl-C; this is what was found so far")
        if self.left() <= 0:
            return Refusal("timeout", f"stopped after {self.timeout:g} s; raise the timeout, or shrink the box")
        return None

    def show(self, text: str) -> None:
        """The bar is the share of the time that is spent. It appears only on a terminal, once the search is slow."""
        spent = time.process_time() - self.started
        if self._bar is None and spent > _QUIET_SECONDS and sys.stderr.isatty():
            columns = (BarColumn(), TimeElapsedColumn(), "{task.description}")
            self._bar = self.enter_context(Progress(*columns, console=Console(stderr=True), transient=True))
            self._bar.add_task(text, total=self.timeout)
        if self._bar is not None:
            self._bar.update(self._bar.task_ids[0], description=text, completed=spent)
