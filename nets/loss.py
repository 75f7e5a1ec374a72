"""The masked-token loss, for training and held out."""

import math
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from certify.support.errors import InputError
from nets.config import Config
from nets.model import Heads, Network
from nets.runtime import computing_on
from nets.sampling import Batch, Stream, batches

_HELD_OUT_BATCH = 32


def masked_loss(model: Network, batch: Batch) -> Tensor:
    """The mean cross-entropy over the batch's masked positions; 0 if there are none."""
    seen, hidden = batch.counted()
    log_probabilities = model.masked_logits(seen).log_softmax(-1)  # [B, V]
    return (log_probabilities * hidden.to(log_probabilities)).sum() / -max(int(hidden.sum()), 1)


class HeldOut(NamedTuple):
    loss_gap: float  # the loss minus H(pi), in nats
    standard_error: float


def held_out(model: Network, config: Config, sequences: int = 4096, silenced: Heads = (), threads: int = 1) -> HeldOut:
    """The loss minus H(pi) on sequences from a stream that training never draws from.

    -log pi(x), whose mean is H(pi), is subtracted token by token, which removes most of the noise.
    Tokens of one sequence are correlated, so the error is that of a ratio of two sums over sequences.
    """
    stationary = config.markov_chain.stationary
    if model.symbols != len(stationary):
        raise InputError(f"the model has {model.symbols} symbols, but the chain has {len(stationary)}")
    if sequences < 2:
        raise InputError(f"a standard error needs at least 2 sequences, not {sequences}")
    log_stationary = np.log(np.where(stationary > 0, stationary, 1))  # the other symbols never occur
    source = batches(replace(config, chain=config.markov_chain, batch=_HELD_OUT_BATCH), Stream.HELD_OUT)
    parts = []
    with computing_on(threads), torch.no_grad():
        for batch in islice(source, math.ceil(sequences / _HELD_OUT_BATCH)):
            seen, hidden = batch.counted()
            log_probabilities = model.masked_logits(seen, silenced).double().log_softmax(-1).cpu().numpy()
            excess = hidden.numpy() * (log_stationary - log_probabilities)  # [B, V]
            parts.append([excess.sum(1), hidden.numpy().sum(1)])
    excess, masked = np.hstack(parts)[:, :sequences]
    if np.count_nonzero(masked) < 2:
        raise InputError("too few held-out tokens were masked to measure a loss; raise the mask rate or length")
    gap = excess.sum() / masked.sum()
    error = np.std(excess - gap * masked, ddof=1) / (masked.mean() * math.sqrt(sequences))
    return HeldOut(float(gap), float(error))
