"""A block built to have a fixed point, and the search for how attention shifts it."""

import random
from contextlib import suppress
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any

import numpy as np

from certify.arithmetic.choice import intervals
from certify.numbers import Enclosure, Number, decimal_step, exact, spell
from certify.results import Refusal, Result, conclude
from certify.search.root import find_root
from certify.support.errors import InputError
from nets.checks.block import ExactBlock
from nets.checks.shift import KIND, MAX_WIDTH, Shift, ShiftStatement, ShiftWitness, is_second_order
from nets.search.rounding import coarsely

_POINT_STEP = Fraction(1, 10**13)
_STRENGTHS = [spell(Fraction(1, 10**k)) for k in range(3, 10)]
_VECTORS = ("fixed_point", "shifted_point", "error")
# LayerNorm all but ignores the scale of a state much larger than sqrt(epsilon), where M* is nearly singular too.
_STATE_SCALE = 2.0**-8


@dataclass(kw_only=True)
class ShiftResult(Result):
    strength: str | None = None
    fixed_point: list[Enclosure] = field(default_factory=list)
    shifted_point: list[Enclosure] = field(default_factory=list)
    error: list[Enclosure] = field(default_factory=list)  # of the formula, over the squared strength
    second_order: bool = False  # whether the error is shown to be no smaller than second order, too

    def details(self) -> dict[str, Any]:
        vectors = {name: [side.spelled() for side in getattr(self, name)] for name in _VECTORS}
        return vectors | {"strength": self.strength, "second_order": self.second_order}


def constructed_block(width: int = 4, seed: int = 0) -> ExactBlock:
    """Not a trained block: its outputs are centred, and its MLP pulls small states towards a point near 0."""
    if not (isinstance(width, int) and 3 <= width <= MAX_WIDTH):
        raise InputError(f"the constructed block's width must be a whole number from 3 to {MAX_WIDTH}, not {width!r}")
    generator = random.Random(seed)  # Python promises that this stream never changes; NumPy does not

    def sixteenths(*shape: int) -> Any:
        return np.reshape([int(17 * generator.random()) - 8 for _ in range(int(np.prod(shape)))], shape) / 16

    def summing_to_zero(*shape: int) -> Any:
        entries = sixteenths(*shape)
        return entries - np.roll(entries, 1, axis=-1)

    # Each hidden unit reads along the direction that it writes against, so the MLP's Jacobian is negative.
    directions = np.vstack([np.eye(width) - np.roll(np.eye(width), 1, axis=1), summing_to_zero(width, width)])
    weights = {
        "gain": np.ones(width),
        "shift": np.zeros(width),
        "up": directions.T,
        "up_bias": np.zeros(2 * width),
        "down": -directions * _STATE_SCALE / 4,
        "down_bias": summing_to_zero(width) * _STATE_SCALE / 16,
        "attention_gain": np.ones(width),
        "attention_shift": np.zeros(width),
        "value": sixteenths(width, width),
        "value_bias": sixteenths(width),
        "output": summing_to_zero(width, width) * _STATE_SCALE,
        "output_bias": summing_to_zero(width) * _STATE_SCALE,
    }
    return ExactBlock({name: weight.astype(np.float32) for name, weight in weights.items()})


def prove_shift(block: ExactBlock, strength: Number | None = None, *, arithmetic: str = "fast") -> ShiftResult:
    """Enclose the fixed point near 0 without attention and with it, and the shift formula's error at each strength.

    The error's bounds widen with the strength. With none given, it is the largest power of ten that leaves them
    a digit.
    """
    chosen = intervals(arithmetic)

    def at(text: str) -> ShiftResult:
        shift = Shift(block, text)
        witness = ShiftWitness(*(find_root(f, np.zeros(shift.size), [chosen]).witness() for f in shift.equations()))
        fixed, shifted, error = shift.enclose(witness, chosen)
        step = decimal_step(Fraction(max(side.hi - side.lo for side in error)) + _POINT_STEP)
        points = coarsely(fixed, _POINT_STEP), coarsely(shifted, _POINT_STEP)
        statement = ShiftStatement(block.stored(), text, *points, coarsely(error, step))
        return ShiftResult.of(
            KIND.establish(statement, witness, chosen),
            strength=text,
            second_order=is_second_order(statement.error),
            **{name: list(map(Enclosure.read, getattr(statement, name))) for name in _VECTORS},
        )

    def search_and_check() -> ShiftResult:
        *hopeful, last = _STRENGTHS if strength is None else [spell(exact(strength))]
        for text in hopeful:
            with suppress(Refusal):
                result = at(text)
                if any(hi - lo < max(lo, -hi) / 4 for lo, hi in result.error):
                    return result
        return at(last)

    return conclude(ShiftResult, search_and_check)
