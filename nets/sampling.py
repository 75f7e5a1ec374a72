"""Fresh masked sequences from a chain, and their counted form."""

from collections.abc import Iterator
from enum import IntEnum
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from nets import kernels
from nets.config import Config


class Stream(IntEnum):
    """Independent random streams of one seed."""

    TRAINING = 0
    HELD_OUT = 1


class Batch(NamedTuple):
    truth: Tensor  # [B, T] symbols, from 0 to V - 1
    masked: Tensor  # [B, T] booleans
    symbols: int  # V

    def tokens(self) -> Tensor:
        """What the network sees, [B, T]: the symbols, with V in each masked position."""
        return self.truth.masked_fill(self.masked, self.symbols)

    def counted(self) -> tuple[Tensor, Tensor]:
        """How often each token is seen, [B, V + 1], and how often each symbol lies under a mask, [B, V]."""
        sequences = len(self.truth)
        cells = self.truth.numpy() + self.symbols * (self.masked.numpy() + 2 * np.arange(sequences)[:, None])
        tally = np.bincount(cells.ravel(), minlength=2 * sequences * self.symbols).reshape(sequences, 2, -1)
        seen, hidden = tally[:, 0], tally[:, 1]
        return torch.from_numpy(np.column_stack([seen, hidden.sum(1)])), torch.from_numpy(hidden)


def batches(config: Config, stream: int = Stream.TRAINING) -> Iterator[Batch]:
    """Endless batches on the CPU. Sequences start in the stationary law; masks are independent."""
    chain = config.markov_chain
    generator = np.random.default_rng(np.random.SeedSequence(config.seed, spawn_key=(stream,)))
    cumulative = np.vstack([chain.matrix, chain.stationary]).cumsum(1)
    cumulative /= cumulative[:, -1:]  # ends at exactly 1, so a symbol of probability 0 is never drawn
    while True:
        for_symbols, for_masks = generator.random((2, config.batch, config.length))
        truth = kernels.walk(cumulative, for_symbols)
        yield Batch(torch.from_numpy(truth), torch.from_numpy(for_masks < config.mask_rate), chain.symbols)
