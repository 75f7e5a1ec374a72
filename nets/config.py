"""Everything that a training run's result depends on. The defaults are the paper's."""

import numbers
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

from certify.support.errors import InputError
lazy from nets.chain import Chain, load_chain

type LoadedChain = Chain  # a field's annotation would run the lazy import, and slow down `--help`

MODELS = ("mlp", "transformer")

# The upper ends are there to turn a slip of the finger into a message, not into an exhausted memory.
_RANGES = {
    "steps": (0, 10**8),
    "seed": (0, 2**32 - 1),
    "length": (1, 2**20),
    "batch": (1, 2**16),
    "width": (1, 2**13),
    "depth": (1, 2**10),
    "heads": (1, 2**13),
}
_MOST_TOKENS_A_STEP = 2**26
_MOST_WEIGHTS = 2**30


@dataclass(frozen=True)
class Config:
    model: str
    chain: LoadedChain | str | Path = field(compare=False)
    steps: int = 10_000
    seed: int = 0
    length: int = 64
    batch: int = 32
    width: int = 64
    depth: int = 6
    heads: int = 1
    mask_rate: float = 0.15
    learning_rate: float = 3e-4
    markov_chain: LoadedChain = field(init=False, repr=False)  # `chain`, loaded

    def __post_init__(self) -> None:
        if self.model not in MODELS:
            raise InputError(f"model must be 'mlp' or 'transformer', not {self.model!r}")
        for name, (low, high) in _RANGES.items():
            value = getattr(self, name)
            if not isinstance(value, numbers.Integral) or not low <= int(value) <= high:
                raise InputError(f"{name} must be a whole number from {low} to {high}, not {value!r}")
            object.__setattr__(self, name, int(value))
        for name in ("mask_rate", "learning_rate"):
            value = getattr(self, name)
            if not isinstance(value, numbers.Real) or not 0 < float(value) <= 1:
                raise InputError(f"{name} must be above 0 and at most 1, not {value!r}")
            object.__setattr__(self, name, float(value))
        if self.model == "mlp" and self.heads != 1:
            raise InputError("the MLP has no attention; leave heads out, or train the transformer")
        if self.width % self.heads:
            raise InputError(f"heads must divide the width, and {self.heads} does not divide {self.width}")
        if self.batch * self.length > _MOST_TOKENS_A_STEP:
            raise InputError(f"batch times length must be at most {_MOST_TOKENS_A_STEP}")
        if self.depth * self.width**2 * (12 + 2 * self.heads) > _MOST_WEIGHTS:
            raise InputError(f"the network would hold over {_MOST_WEIGHTS} weights; lower width, depth or heads")
        object.__setattr__(self, "markov_chain", load_chain(self.chain))

    def settings(self) -> dict[str, Any]:
        """Every field but the chain, as JSON values."""
        return {item.name: getattr(self, item.name) for item in fields(self) if item.init and item.compare}
