"""The least masked-token loss that any model can reach on a chain."""

import numpy as np
from scipy.special import entr

from nets.config import Config

_NEGLIGIBLE = 1e-18


def bayes_loss(config: Config) -> float:
    """In nats, for a model that knows the chain and sees positions.

    Only the nearest visible symbol on each side matters. With those at distances a and b, the masked symbol has
    entropy H(pi) - I(a) - I(b) + I(a + b), where I(k) is the mutual information at lag k, and 0 for an empty side.
    """
    chain, length, rate = config.markov_chain, config.length, config.mask_rate
    loss, power = chain.entropy, np.eye(chain.symbols)
    for lag in range(1, length):
        power = power @ chain.matrix
        information = chain.entropy - float(chain.stationary @ entr(power).sum(1))
        one_side = rate ** (lag - 1) * (1 - rate)  # the chance that a is this lag, given room for it
        both_sides = (lag - 1) * rate ** max(lag - 2, 0) * (1 - rate) ** 2  # and that a + b is
        loss -= (length - lag) / length * (2 * one_side - both_sides) * information
        if one_side + both_sides < _NEGLIGIBLE:
            break
    return float(loss)
