"""Trained weights, kept for as long as their configuration and the code that made them stay the same."""

from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path

import torch
from filelock import FileLock

from certify.support.command import note
from certify.support.errors import InputError
from certify.support.files import cache_folder
from nets.checkpoint import load, save
from nets.config import Config
from nets.fingerprint import fingerprint
from nets.run import Run
from nets.runtime import choose_device
from nets.training import train


def cache_path(config: Config) -> Path:
    return cache_folder("weights") / f"{fingerprint(config)}.safetensors"


def cached_run(config: Config, device: str | torch.device | None = None, progress: bool = True) -> Run:
    """Like `train`, but with the weights from the cache if they are there. The loss is never cached.

    A process that asks for a run which another is training waits for it.
    """
    chosen, path = choose_device(device), cache_path(config)
    with ExitStack() as held:
        with suppress(OSError, NotImplementedError):  # with no lock, the worst is to train twice
            held.enter_context(FileLock(cache_folder("locks") / f"{path.stem}.lock"))
        return _loaded_or_trained(config, path, chosen, progress)


def _loaded_or_trained(config: Config, path: Path, chosen: torch.device, progress: bool) -> Run:
    try:
        if (run := load(path, chosen)).config == config:
            return replace(run, config=config)
        note(f"{path}: holds another configuration. Training again.")
    except InputError as error:
        if not isinstance(error.__cause__, FileNotFoundError):
            note(f"{error}. Training again.")
    run = train(config, chosen, progress)
    try:
        save(run, path)
    except InputError as error:
        note(f"The weights are not cached: {error}")
    return run
