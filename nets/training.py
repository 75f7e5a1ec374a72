"""Masked-token training."""

from collections.abc import Iterator
from functools import partial

import torch
from torch import Tensor

from certify.support import command
from certify.support.errors import InputError
from nets.adam import Adam
from nets.config import Config
from nets.loss import HeldOut, held_out, masked_loss
from nets.model import Network
from nets.run import Run
from nets.runtime import choose_device, computing_on
from nets.sampling import batches
from nets.snapshots import Snapshots


def untrained(config: Config) -> Network:
    """The network that training starts from."""
    heads = config.heads if config.model == "transformer" else 0
    return Network(config.markov_chain.symbols, config.width, config.depth, heads, config.seed)


class Trainer:
    def __init__(self, config: Config, device: torch.device) -> None:
        self.model = untrained(config).to(device)
        self.optimiser = Adam(self.model.parameters(), config.learning_rate)
        self._batches = batches(config)
        # Compile or load the kernels now, so that no step pays for them.
        masked_loss(self.model, next(batches(config))).backward()
        self.model.zero_grad()

    def skip(self, steps: int) -> None:
        """Pass over the batches of steps that an earlier process took."""
        for _ in range(steps):
            next(self._batches)

    def step(self) -> Tensor:
        """One step of Adam on a fresh batch. Returns the loss before it."""
        loss = masked_loss(self.model, next(self._batches))
        self.optimiser.descend(loss)
        return loss.detach()


def train(config: Config, device: str | torch.device | None = None, progress: bool = True, threads: int = 1) -> Run:
    """Train, then measure the held-out loss. With no `progress` bar, print a few notes.

    If the same training was interrupted, it goes on from its last snapshot.
    """
    chosen = choose_device(device)
    with computing_on(threads), torch.enable_grad():
        trainer = Trainer(config, chosen)
        losses = torch.empty(config.steps, device=chosen)
        snapshots = Snapshots(config, threads, trainer.optimiser.state(), losses)
        done = snapshots.restore(trainer.skip)
        for step in _reported_steps(config, done, progress):
            losses[step] = trainer.step()
            snapshots.save_if_due(step + 1)
        losses = losses.cpu()  # waits for a GPU to finish
        seconds = snapshots.seconds
    snapshots.discard()
    model = trainer.model
    if not all(weight.isfinite().all() for weight in model.parameters()):
        raise InputError(f"training diverged; use a learning rate below {config.learning_rate}")
    measured = held_out(model, config, threads=threads)
    return Run(config, model, losses, seconds, partial(HeldOut, *measured))


def _reported_steps(config: Config, done: int, bar: bool) -> Iterator[int]:
    title = f"Training {config.model} on {config.markov_chain.name}"
    if bar:
        yield from command.progress(range(done, config.steps), title, config.steps - done)
        return
    reported = {config.steps * fifth // 5 for fifth in range(5)}
    for step in range(done, config.steps):
        if step in reported:
            command.note(f"{title}, seed {config.seed}: step {step} of {config.steps}")
        yield step
