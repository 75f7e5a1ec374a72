"""A training's state, saved now and then, so that after an interruption it goes on to the same weights."""

import hashlib
import math
import time
from collections.abc import Callable, Sequence
from contextlib import suppress

import safetensors.torch
import torch
from torch import Tensor

from certify.support.command import note
from certify.support.errors import WriteError
from certify.support.files import unfinished_work, write_atomically
from nets.config import Config
from nets.fingerprint import fingerprint

_SECONDS_BETWEEN = 5.0
_MOST_SHARE_OF_TIME = 0.02  # a large network, or a slow disk, is saved less often


class Snapshots:
    def __init__(self, config: Config, threads: int, state: Sequence[Tensor], losses: Tensor) -> None:
        """`state` and `losses` are the tensors that training changes in place."""
        # These change the rounding, so a snapshot made with others would lead to other weights.
        setting = hashlib.sha256(f"{losses.device} {threads} {torch.__version__}".encode()).hexdigest()[:8]
        self._path = unfinished_work(f"{fingerprint(config)}-{setting}.snapshot")
        self._state, self._losses = state, losses
        self._due, self._zero = time.monotonic() + _SECONDS_BETWEEN, time.process_time()

    @property
    def seconds(self) -> float:
        """The CPU time of all the steps so far, without that of saving and restoring."""
        return time.process_time() - self._zero

    def restore(self, skip_batches: Callable[[int], None]) -> int:
        """How many steps are done."""
        try:
            checksum, _, content = self._path.read_bytes().partition(b"\n")
        except OSError:
            return 0
        if checksum != hashlib.sha256(content).hexdigest().encode():
            note(f"{self._path} is damaged. Training from the start.")
            return 0
        saved = safetensors.torch.load(content)
        done = len(saved["losses"])
        for index, tensor in enumerate(self._state):
            tensor.detach().copy_(saved[str(index)])
        self._losses[:done] = saved["losses"]
        skip_batches(done)
        self._zero = time.process_time() - float(saved["seconds"])
        note(f"Going on from step {done} of {len(self._losses)}, where an earlier training stopped.")
        return done

    def save_if_due(self, done: int) -> None:
        if (started := time.monotonic()) < self._due:
            return
        seconds = self.seconds
        tensors = {str(index): tensor for index, tensor in enumerate(self._state)}
        tensors |= {"losses": self._losses[:done], "seconds": torch.tensor(seconds, dtype=torch.float64)}
        content = safetensors.torch.save({name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()})
        try:
            write_atomically(self._path, hashlib.sha256(content).hexdigest().encode() + b"\n" + content)
            self._due = started + max(_SECONDS_BETWEEN, (time.monotonic() - started) / _MOST_SHARE_OF_TIME)
        except WriteError as error:
            note(f"An interruption would lose this training: {error}")
            self._due = math.inf
        self._zero = time.process_time() - seconds

    def discard(self) -> None:
        with suppress(OSError):
            self._path.unlink()
