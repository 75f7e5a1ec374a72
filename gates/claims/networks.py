"""Measured claims about the RG paper's networks, each trained for its full 10,000 steps."""

from collections.abc import Callable
from typing import Any

import nets
from gates.claims import RG_PAPER
from gates.registry import Claim, Measurement, claim

AT_ENTROPY = 0.004  # the paper's own figure for "reaches H(pi)", in nats
# The paper gives the gain as 0.195 against H(pi), and as 0.212 against its MLP.
GAIN, GAIN_TOLERANCE = 0.2, 0.03


def trained(id: str, statement: str, cost: float) -> Callable[[Callable[[], Any]], Claim]:
    return claim(id, statement, source=RG_PAPER, expect="holds", cost=cost, requires=["torch"])


def loss_gap(model: str, chain: str, target: float, tolerance: float) -> Measurement:
    run = nets.cached_run(nets.Config(model=model, chain=chain), progress=False)
    return Measurement(
        "held-out loss minus H(pi)", run.loss_gap, target, tolerance, run.standard_error, run.config.seed
    )


@trained("short-mlp", "On the short chain, the MLP reaches H(pi).", cost=20)
def short_mlp() -> Measurement:
    return loss_gap("mlp", "short", 0, AT_ENTROPY)


@trained("short-transformer", "On the short chain, the Transformer reaches H(pi), and does no better.", cost=150)
def short_transformer() -> Measurement:
    return loss_gap("transformer", "short", 0, AT_ENTROPY)


@trained("long-mlp", "On the long chain, the MLP reaches H(pi), and does not go below it.", cost=20)
def long_mlp() -> Measurement:
    return loss_gap("mlp", "long", 0, AT_ENTROPY)


@trained("long-transformer", "On the long chain, the Transformer goes below H(pi), by about 0.2 nats.", cost=120)
def long_transformer() -> Measurement:
    return loss_gap("transformer", "long", -GAIN, GAIN_TOLERANCE)
