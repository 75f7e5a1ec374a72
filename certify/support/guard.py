"""Kills a worker and its children once their parent is gone.

It is a process, as a thread of the worker would never get a turn while a task is stuck in compiled code.
"""

import os
import sys
import time
from contextlib import suppress

import psutil  # type: ignore[import-untyped]

_SECONDS_BETWEEN_LOOKS = 0.2


def watch(parent: int, worker: psutil.Process) -> None:
    while worker.status() != psutil.STATUS_ZOMBIE:
        if worker.ppid() != parent:
            for process in [*worker.children(recursive=True), worker]:
                if process.pid != os.getpid():
                    with suppress(psutil.Error):
                        process.kill()
            return
        time.sleep(_SECONDS_BETWEEN_LOOKS)


if __name__ == "__main__":
    with suppress(psutil.NoSuchProcess):
        watch(int(sys.argv[1]), psutil.Process(int(sys.argv[2])))
