"""Where the work runs: the device, the threads and the allocator."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch
from threadpoolctl import threadpool_limits

from certify.support.errors import InputError

_MOST_THREADS = 1024


def choose_device(name: str | torch.device | None) -> torch.device:
    """The device of that name, or with None CUDA if there is one."""
    if name is None:
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    kind, colon, index = str(name).partition(":")
    if kind not in ("cpu", "cuda") or (colon and not (index.isascii() and index.isdigit())):
        raise InputError(f"device must be cpu, cuda or cuda:N, not {name!r}")
    if kind == "cpu":
        return torch.device("cpu")
    if int(index or 0) >= (count := torch.cuda.device_count()):
        raise InputError(f"device {name} is not available: PyTorch sees {count} CUDA devices; use cpu")
    return torch.device("cuda", int(index)) if colon else torch.device("cuda")


@contextmanager
def computing_on(threads: int) -> Iterator[None]:
    """Run torch and NumPy on this many threads, and give the caller its own settings back."""
    if not isinstance(threads, int) or not 1 <= threads <= _MOST_THREADS:
        raise InputError(f"threads must be a whole number from 1 to {_MOST_THREADS}, not {threads!r}")
    # Once glibc has seen a block this large freed, it keeps a step's memory for the next step,
    # instead of handing it to the system and faulting it back in. The block is never touched.
    np.empty(30 << 20, np.uint8)
    before = torch.get_num_threads()
    torch.set_num_threads(threads)
    try:
        with threadpool_limits(threads, "blas"):
            yield
    finally:
        torch.set_num_threads(before)
