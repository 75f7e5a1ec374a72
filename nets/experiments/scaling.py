"""Experiment 3: how statistics of the attention matrices grow with the length T."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch

from certify.support.errors import InputError
from nets.chain import Doubles
from nets.experiments.probe import Probe
from nets.measures import spectral_rank
from nets.model import Network
from nets.run import Run

LENGTHS = (16, 32, 64, 128)
STATISTICS = ("entropy", "participation", "rank")


class Scaling(NamedTuple):
    lengths: tuple[int, ...]
    values: Doubles  # [lengths, statistics, L, H]

    def exponents(self, statistic: str) -> Doubles:
        """[L, H]: the least-squares slope of log(statistic) against log T. NaN where an entropy is 0."""
        with np.errstate(all="ignore"):
            logs = np.log(self.values[:, STATISTICS.index(statistic)])
            abscissas = np.log(self.lengths) - np.log(self.lengths).mean()
            slopes = np.tensordot(abscissas, logs, 1) / (abscissas @ abscissas)
        return np.where(np.isfinite(slopes), slopes, np.nan)


def attention_statistics(network: Network, probe: Probe) -> Doubles:
    """[statistics, L, H]: of the T by T attention matrices, averaged over queries and sequences.

    Those matrices are never formed. A counted weight w is shared equally by the n positions of its key, and
    repeating a row or a column n times does to the singular values what scaling it by sqrt(n) does.
    """
    if not network.heads:
        raise InputError("the MLP has no attention to measure")
    weights = torch.stack(probe.trace(network).attention).cpu().double()  # [L, B, H, V, V]
    counts = probe.counts.double()[:, None]  # [B, 1, V]
    entries = weights / counts.clamp(min=1)[..., None, :]
    entropy = (torch.special.entr(entries) * counts[..., None, :]).sum(-1)
    participation = 1 / (entries * weights).sum(-1)
    rank = spectral_rank(torch.linalg.svdvals(entries * (counts[..., :, None] * counts[..., None, :]).sqrt()))
    by_query = [(statistic * counts).sum(-1) / counts.sum(-1) for statistic in (entropy, participation)]
    return torch.stack([*by_query, rank]).mean(2).numpy()


def scaling(run: Run, lengths: Sequence[int] = LENGTHS) -> Scaling:
    """One network, read at each length."""
    return _scaling([(run, length) for length in lengths])


def retrained_scaling(runs: Sequence[Run]) -> Scaling:
    """Each network, read at the length that it was trained on."""
    return _scaling([(run, run.config.length) for run in runs])


def _scaling(readings: list[tuple[Run, int]]) -> Scaling:
    lengths = tuple(length for _, length in readings)
    if len(set(lengths)) < 2 or min(lengths) < 2:
        raise InputError("an exponent needs two or more different lengths, each at least 2")
    return Scaling(lengths, np.array([attention_statistics(run.model, Probe(run.config, n)) for run, n in readings]))
