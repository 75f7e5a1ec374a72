"""Unmasked held-out sequences, and a network's states on them."""

from dataclasses import replace

import torch
from torch import Tensor

from nets.config import Config
from nets.model import Heads, Network, Trace
from nets.sampling import Stream, batches

SEQUENCES = 32  # the paper's batch


class Probe:
    """The same sequences for every network of one chain, seed and length. They run in counted form."""

    def __init__(self, config: Config, length: int | None = None) -> None:
        sized = replace(config, chain=config.markov_chain, batch=SEQUENCES, length=length or config.length)
        self.chain = config.markov_chain
        self.tokens = next(batches(sized, Stream.HELD_OUT)).truth  # [B, T]
        self.counts = torch.stack([row.bincount(minlength=self.chain.symbols) for row in self.tokens])  # [B, V]

    def rows(self, network: Network) -> Tensor:
        """The input of each symbol, for each sequence: [B, V, V]."""
        return network.encode(torch.arange(self.chain.symbols)).expand(SEQUENCES, -1, -1)

    @torch.no_grad()
    def trace(self, network: Network, silenced: Heads = ()) -> Trace:
        """With one row for each symbol, whether the sequence holds it or not."""
        return network(self.rows(network), self.counts, silenced)

    def states(self, network: Network, silenced: Heads = ()) -> list[Tensor]:
        """The projected input, then the output of each block, position by position: L + 1 of [B, T, d]."""
        sequences = torch.arange(SEQUENCES)[:, None]
        return [rows.cpu()[sequences, self.tokens] for rows in self.trace(network, silenced).hidden]
