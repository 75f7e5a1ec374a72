"""Experiment 4: how a perturbation along a mode of the chain fades through depth."""

import math
from typing import NamedTuple

import numpy as np
import torch
from scipy.optimize import least_squares
from torch.nn import functional

from certify.support.errors import InputError
from nets.chain import Chain, Doubles
from nets.experiments.probe import SEQUENCES, Probe
from nets.model import Network

SIZE = 0.3  # the paper's epsilon
_SMALL = 0.002
LEAST_R_SQUARED = 0.75
# The paper drops "flat-then-collapse" profiles, and gives no numbers for them. These are ours.
_FLAT, _COLLAPSE = 0.9, 0.5


class Fit(NamedTuple):
    """d(l) = amplitude exp(-l / tau), by least squares on d itself."""

    amplitude: float
    tau: float  # negative if the profile grows
    r_squared: float
    excluded: str | None  # which of the paper's filters drops it


class Mode(NamedTuple):
    eigenvalue: complex  # the upper one of a complex pair, which counts once
    cosine: Doubles  # [L + 1]: the cosine distance at the perturbed position
    euclidean: Doubles  # [L + 1]
    fit: Fit  # to the cosine distance
    euclidean_fit: Fit


def chain_modes(chain: Chain) -> list[tuple[complex, Doubles]]:
    """Each eigenvalue but 1, slowest first, with the directions to push along: +-phi, or +-Re phi and +-Im phi.

    phi is a right eigenvector, scaled so that the directions have a mean squared norm of 1.
    """
    values, vectors = np.linalg.eig(chain.matrix)
    stationary, modes = np.argmin(abs(values - 1)), []
    for k in np.argsort(-abs(values), kind="stable"):
        if k != stationary and values[k].imag >= 0:
            phi = vectors[:, k]
            parts = np.array([phi.real, phi.imag]) * math.sqrt(2) if values[k].imag else phi.real[None]
            modes.append((complex(values[k]), np.vstack([parts, -parts])))
    return modes


@torch.no_grad()
def distances(network: Network, probe: Probe, directions: Doubles) -> tuple[Doubles, Doubles]:
    """The mean cosine and Euclidean distances, [L + 1], at position 0, when each direction is added to its input."""
    rows, first, sequences = probe.rows(network), probe.tokens[:, 0], torch.arange(SEQUENCES)
    # Position 0 gets a row of its own, and the other positions that hold its symbol keep theirs.
    counts = torch.column_stack([probe.counts - functional.one_hot(first, network.symbols), torch.ones(SEQUENCES)])
    if not network.heads:  # no other row can matter
        rows, counts = rows[:, :0], counts[:, -1:]

    def states(push: Doubles) -> torch.Tensor:
        own = network.encode(first) + torch.from_numpy(push).to(rows)
        hidden = network(torch.cat([rows, own[:, None]], 1), counts).hidden
        return torch.stack([state[sequences, -1] for state in hidden]).cpu().double()

    base, moved = states(np.zeros(network.symbols)), torch.stack([states(push) for push in directions])
    # Half the squared chord is 1 - cos, without its cancellation.
    cosine = (functional.normalize(moved, dim=-1) - functional.normalize(base, dim=-1)).square().sum(-1) / 2
    return cosine.mean((0, 2)).numpy(), (moved - base).norm(dim=-1).mean((0, 2)).numpy()


def fit_decay(profile: Doubles) -> Fit:
    layers = np.arange(len(profile))
    if len(profile) < 3 or not (profile > 0).all() or not np.isfinite(profile).all() or np.ptp(profile) == 0:
        return Fit(math.nan, math.nan, math.nan, "too little to fit")
    scaled = profile / profile.max()
    slope, intercept = np.polyfit(layers, np.log(scaled), 1)

    def misfit(amplitude_and_rate: Doubles) -> Doubles:
        return amplitude_and_rate[0] * np.exp(-amplitude_and_rate[1] * layers) - scaled

    with np.errstate(over="ignore"):
        found = least_squares(misfit, [math.exp(intercept), -slope])
    amplitude, rate = map(float, found.x)
    r_squared = float(1 - found.fun @ found.fun / (len(scaled) * scaled.var()))
    ratios = profile[1:] / profile[:-1]
    filters = {
        "no decay": rate <= 0,
        "above 1": profile.max() > 1,
        "poor fit": r_squared <= LEAST_R_SQUARED,
        "initial rise": ratios[0] > 1,
        "flat then collapse": ratios[0] > _FLAT and ratios[1:].min() < _COLLAPSE,
    }
    excluded = next((name for name, applies in filters.items() if applies), None)
    return Fit(amplitude * float(profile.max()), 1 / rate if rate else math.inf, r_squared, excluded)


def perturb(network: Network, probe: Probe, size: float = SIZE) -> list[Mode]:
    if not 0 < size < math.inf:
        raise InputError(f"a perturbation's size must be above 0, not {size}")
    modes = []
    for eigenvalue, directions in chain_modes(probe.chain):
        cosine, euclidean = distances(network, probe, size * directions)
        modes.append(Mode(eigenvalue, cosine, euclidean, fit_decay(cosine), fit_decay(euclidean)))
    return modes


def cosine_order(network: Network, probe: Probe) -> float:
    """The power of a small perturbation's size that the final cosine distance follows. The paper assumes 1."""
    directions = chain_modes(probe.chain)[0][1]
    whole, half = (distances(network, probe, size * directions)[0][-1] for size in (_SMALL, _SMALL / 2))
    return math.log2(whole / half) if min(whole, half) > 0 else math.nan
