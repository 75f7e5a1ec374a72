"""One block of a trained network: its exact weights, its linearisation, and the proof of its fixed direction."""

from typing import Any

from torch import Tensor

from certify.numbers import Number
from certify.support.errors import InputError
from nets.checks.block import FEED_FORWARD, ExactBlock
from nets.experiments.probe import Probe
from nets.model import Network
from nets.run import Run
from nets.search.fixed_direction import DirectionResult, prove_fixed_direction
from nets.theory import Linearisation, linearise


def _require_block(network: Network, index: int) -> None:
    if not (isinstance(index, int) and 0 <= index < network.depth):
        raise InputError(f"no block {index!r}: the blocks are numbered from 0 to {network.depth - 1}")


def exact_block(network: Network, index: int) -> ExactBlock:
    """The stored weights themselves: the products that torch forms from them would be rounded."""
    _require_block(network, index)
    weights = {name: network.feed_forward[name][index] for name in FEED_FORWARD}
    if (attention := network.attention) is not None:
        weights |= {
            "attention_gain": attention["gain"][index],
            "attention_shift": attention["shift"][index],
            "value": attention["value"][index].transpose(0, 1).flatten(1),  # the heads side by side
            "value_bias": attention["value_bias"][index].flatten(),
            "output": attention["output"][index].flatten(0, 1),
            "output_bias": attention["output_bias"][index],
        }
    return ExactBlock({name: weight.detach().cpu().numpy() for name, weight in weights.items()})


def entering_states(run: Run, index: int) -> Tensor:
    """[N, d]: the tokens that enter a block, on held-out sequences."""
    _require_block(run.model, index)
    return Probe(run.config).states(run.model)[index].flatten(0, 1).double()


def linearise_block(run: Run, index: int, state: Any = None) -> Linearisation:
    """The paper's theory for a block; by default with every token at the mean state that enters it."""
    mean = entering_states(run, index).mean(0, keepdim=True)
    return linearise(run.model.blocks()[index], mean if state is None else state)


def prove_block(run: Run, index: int, radius: Number | None = None, *, arithmetic: str = "fast") -> DirectionResult:
    """The fixed direction of a block, sought from the mean state that enters it.

    By default the radius is the mean centred norm of those states, to four digits.
    """
    block = exact_block(run.model, index)
    entering = entering_states(run, index)
    centred = entering - entering.mean(1, keepdim=True)
    chosen = f"{centred.norm(dim=1).mean():.4g}" if radius is None else radius
    return prove_fixed_direction(block, chosen, centred.mean(0).numpy(), arithmetic=arithmetic)
