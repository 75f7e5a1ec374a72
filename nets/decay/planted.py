"""Tallies with a known decay, for testing the estimator without a model."""

import numpy as np

from nets.decay.estimator import Estimate, estimate
from nets.decay.protocols import baseline
from nets.decay.tally import Floats, Tally

DISTANCES = np.arange(1024.0).clip(min=1)  # d = 0 is in no fit


def plant(law: Floats, seed: int, windows: int = 8, heads: int = 4, noise: float = 0.2) -> Tally:
    """Each pair's mean weight is `law` at its distance, under log-normal noise, beside a heavy first token."""
    shape = windows, heads, len(law)
    weights = law * np.random.default_rng(seed).lognormal(-(noise**2) / 2, noise, shape)
    return Tally(0, weights * np.arange(len(law))[::-1], np.full(shape, 0.5), weights)


def estimate_planted(law: Floats, seed: int) -> Estimate:
    tally = plant(law, seed)
    return estimate([tally], baseline(tally.length, tally.reach), seed)
