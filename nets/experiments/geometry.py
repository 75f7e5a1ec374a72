"""Experiment 1: rank and drift through depth, and one network's kernels against another's."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from nets.chain import Doubles
from nets.experiments.probe import Probe
from nets.measures import cka, effective_rank, relative_frobenius
from nets.model import Network


class Geometry(NamedTuple):
    rank: Doubles  # [L + 1]
    centred_rank: Doubles  # [L + 1]
    drift: Doubles  # [L]: 1 - CKA across each block
    movement: Doubles  # [L]: the norm of what each block adds, over that of what enters; 0 at a fixed point


class Comparison(NamedTuple):
    cka: Doubles  # [L + 1]
    relative_frobenius: Doubles  # [L + 1]


def geometry(network: Network, probe: Probe) -> Geometry:
    states = probe.states(network)
    return Geometry(
        np.array([effective_rank(state) for state in states]),
        np.array([effective_rank(state, centred=True) for state in states]),
        np.array([1 - cka(before, after) for before, after in pairwise(states)]),
        np.array([float((after - before).norm() / before.norm()) for before, after in pairwise(states)]),
    )


def compare(reference: Network, other: Network, probe: Probe) -> Comparison:
    pairs = list(zip(probe.states(reference), probe.states(other), strict=True))
    return Comparison(*(np.array([measure(*pair) for pair in pairs]) for measure in (cka, relative_frobenius)))


def reference_layer(network: Network) -> int:
    """Where the paper compares networks: its L5, the state that enters the last of six blocks."""
    return max(network.depth - 1, 1)
