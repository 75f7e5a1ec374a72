"""Experiment 2: silencing one head at a time."""

from typing import NamedTuple

import numpy as np

from certify.support.errors import InputError
from nets.chain import Doubles
from nets.experiments.geometry import reference_layer
from nets.experiments.probe import Probe
from nets.loss import held_out
from nets.measures import cka
from nets.model import Heads, Network
from nets.run import Run

_SEQUENCES = 1024  # the same ones for every head, so most of their noise cancels


class Ablation(NamedTuple):
    """Each is [L, H]: the value without that head, minus the value with all heads."""

    cka_shift: Doubles  # CKA with the MLP, at the reference layer; a block after it cannot matter
    final_cka_shift: Doubles  # the same after the last block
    loss_shift: Doubles  # held-out loss, in nats


def ablate(transformer: Run, mlp: Network, probe: Probe) -> Ablation:
    network = transformer.model
    if not network.heads or mlp.depth != network.depth:
        raise InputError("ablation takes a Transformer's run, and then an MLP of the same depth")
    baseline, layers = probe.states(mlp), (reference_layer(network), network.depth)

    def scores(silenced: Heads) -> list[float]:
        states = probe.states(network, silenced)
        loss = held_out(network, transformer.config, _SEQUENCES, silenced).loss_gap
        return [*(cka(baseline[layer], states[layer]) for layer in layers), loss]

    without = np.array([scores([head]) for head in np.ndindex(network.depth, network.heads)])
    return Ablation(*(without - scores(())).T.reshape(3, network.depth, network.heads))
