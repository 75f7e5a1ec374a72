"""The RG paper's networks: their losses after the full 10,000 steps, and what is proved of chains and blocks."""

from collections.abc import Callable
from importlib import resources
from typing import Any

lazy from safetensors.numpy import load

import nets
from certify.numbers import Enclosure
from certify.results import Result
from gates.claims import OURS, RG_PAPER
from gates.registry import Claim, Measurement, claim, confirm

AT_ENTROPY = 0.004  # the paper's own figure for "reaches H(pi)", in nats
# The paper gives the gain as 0.195 against H(pi), and as 0.212 against its MLP.
GAIN, GAIN_TOLERANCE = 0.2, 0.03
FROZEN_RADIUS = "26.17"  # the mean centred norm that entered the frozen block in its network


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


def chain_within(name: str, second_modulus: str, correlation_length: str) -> Result:
    result = nets.prove_chain(name)
    if result.second_modulus and result.correlation_length:
        confirm(Enclosure.read(second_modulus).covers(result.second_modulus), f"|lambda_2| is in {second_modulus}")
        confirm(Enclosure.read(correlation_length).covers(result.correlation_length), f"xi is in {correlation_length}")
    return result


@claim("chain-long", "The long chain has the paper's |lambda_2| = 0.862 and xi = 6.7.", source=RG_PAPER)
def long_chain() -> Result:
    return chain_within("long", "0.8615..0.8625", "6.65..6.75")


@claim("chain-short", "The chain drawn with alpha = 10 has |lambda_2| = 0.065, not the paper's 0.44.", source=OURS)
def short_chain() -> Result:
    return chain_within("short", "0.0645..0.0655", "0.365..0.375")


@claim("chain-medium", "The chain drawn with alpha = 0.3 has the paper's |lambda_2| = 0.44 and xi = 1.2.", source=OURS)
def medium_chain() -> Result:
    return chain_within("medium", "0.435..0.445", "1.15..1.25")


@claim("m-star-singular", "M* is singular for every pre-norm block, though the shift formula inverts it.", source=OURS)
def m_star_is_singular() -> Result:
    return nets.prove_singular()


def frozen_block() -> nets.ExactBlock:
    """The last block of one training of the long chain's Transformer, seed 0. Trainings differ between machines."""
    return nets.ExactBlock(load((resources.files("gates.claims") / "data" / "block.safetensors").read_bytes()))


@claim(
    "block-fixed-direction",
    "A trained 64-wide Transformer block has a stable fixed direction with all tokens equal; every mode is irrelevant.",
    source=OURS,
    cost=2,
)
def fixed_direction() -> Result:
    result = nets.prove_fixed_direction(frozen_block(), FROZEN_RADIUS)
    confirm(not result.proved or result.stability == "stable", "the direction is stable")
    return result


@claim(
    "shift-second-order",
    "On a constructed block that has a fixed point, the shift formula's error is of second order.",
    source=RG_PAPER,
    cost=1,
)
def shift_error() -> Result:
    result = nets.prove_shift(nets.constructed_block(), "0.00001")
    confirm(not result.proved or result.second_order, "the error is of exactly second order")
    return result
