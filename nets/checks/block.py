"""A pre-norm block with exact weights, on states whose tokens are all equal.

There every key is the same, so each head's softmax is uniform whatever its queries and keys, and the heads
together act as one pair of matrices. Matrices multiply from the right. The states passed in must be traced,
so that every operation on a weight is recorded and none is rounded.
"""

import base64
import hashlib
from collections.abc import Mapping
from fractions import Fraction
from typing import Any, Literal

import numpy as np

from certify.certificates import Record
from certify.graph.elementary import erf, sqrt
from certify.results import require
from certify.support.errors import InputError

EPSILON = Fraction(1, 100_000)  # of LayerNorm
MIN_WIDTH, MAX_WIDTH = 3, 256  # below 3, centred tokens of one norm are isolated points

# Each weight's axes: d is the width, and m that of the MLP's hidden layer.
FEED_FORWARD = {"gain": "d", "shift": "d", "up": "dm", "up_bias": "m", "down": "md", "down_bias": "d"}
ATTENTION = {
    "attention_gain": "d",
    "attention_shift": "d",
    "value": "dd",
    "value_bias": "d",
    "output": "dd",
    "output_bias": "d",
}
_AXES = FEED_FORWARD | ATTENTION
_BYTES = {"float32": "<f4", "float64": "<f8"}


class StoredBlock(Record):
    width: int
    hidden: int
    dtype: Literal["float32", "float64"]
    weights: dict[str, str]  # base64 of the little-endian entries, row by row


def centred(x: Any) -> Any:
    return x - x.sum() / len(x)


def layer_norm(x: Any, gain: Any, shift: Any) -> Any:
    deviation = centred(x)
    return deviation / sqrt((deviation**2).sum() / len(x) + EPSILON) * gain + shift


def gelu(x: Any) -> Any:
    return x * (1 + erf(x / sqrt(2))) / 2


class ExactBlock:
    """Float arrays named as in FEED_FORWARD and, for a Transformer, ATTENTION. They mean their binary values."""

    def __init__(self, weights: Mapping[str, Any]) -> None:
        if set(weights) not in (set(FEED_FORWARD), set(_AXES)):
            raise InputError(f"a block has the weights {', '.join(FEED_FORWARD)}, and may add {', '.join(ATTENTION)}")
        arrays = {name: np.asarray(weights[name]) for name in _AXES if name in weights}
        self.width, self.hidden = arrays["gain"].size, arrays["up_bias"].size
        if not (MIN_WIDTH <= self.width <= MAX_WIDTH and 1 <= self.hidden <= 8 * MAX_WIDTH):
            raise InputError(f"a proof takes widths from {MIN_WIDTH} to {MAX_WIDTH}, and {8 * MAX_WIDTH} hidden units")
        for name, array in arrays.items():
            shape = _shape(name, self.width, self.hidden)
            if array.shape != shape or array.dtype.name not in _BYTES or not np.isfinite(array).all():
                raise InputError(f"the weight {name} must be finite float32 or float64, of shape {list(shape)}")
            if array.astype(np.float64).astype(array.dtype).tobytes() != array.tobytes():
                raise InputError(f"the processor flushes subnormals in {name}; call torch.set_flush_denormal(False)")
        self.weights = {name: array.astype(np.float64) for name, array in arrays.items()}
        self.has_attention = "value" in arrays
        self._single = all(array.dtype == np.float32 for array in arrays.values())

    def attention(self, x: Any) -> Any:
        """What the attention sublayer adds to each token, when every token is x."""
        if not self.has_attention:
            return 0
        w = self.weights
        values = layer_norm(x, w["attention_gain"], w["attention_shift"]) @ w["value"] + w["value_bias"]
        return values @ w["output"] + w["output_bias"]

    def feed_forward(self, x: Any) -> Any:
        """What the MLP sublayer adds to a token x."""
        w = self.weights
        return gelu(layer_norm(x, w["gain"], w["shift"]) @ w["up"] + w["up_bias"]) @ w["down"] + w["down_bias"]

    def update(self, x: Any, attended: Any) -> Any:
        """What the block adds to a token x, to which attention adds `attended`."""
        return attended + self.feed_forward(x + attended)

    def stored(self) -> StoredBlock:
        dtype: Literal["float32", "float64"] = "float32" if self._single else "float64"
        texts = {name: base64.b64encode(w.astype(_BYTES[dtype]).tobytes()).decode() for name, w in self.weights.items()}
        return StoredBlock(self.width, self.hidden, dtype, texts)

    @staticmethod
    def load(stored: StoredBlock) -> ExactBlock:
        require(stored.width > 0 and stored.hidden > 0, "a size of the block is not positive")
        try:
            arrays = {
                name: np.frombuffer(base64.b64decode(text, validate=True), _BYTES[stored.dtype]).reshape(
                    _shape(name, stored.width, stored.hidden)
                )
                for name, text in stored.weights.items()
            }
        except (KeyError, ValueError) as error:
            raise InputError(f"the block's weights cannot be read ({error})") from error
        return ExactBlock(arrays)


def _shape(name: str, width: int, hidden: int) -> tuple[int, ...]:
    return tuple(width if axis == "d" else hidden for axis in _AXES[name])


def describe_block(stored: StoredBlock) -> str:
    digest = hashlib.sha256("".join(stored.weights.get(name, "") for name in _AXES).encode()).hexdigest()
    attention = ", with any queries, keys and heads, each token attending to all"
    kind, rest = ("Transformer", attention) if "value" in stored.weights else ("MLP", "")
    return (
        f"the pre-norm {kind} block of width {stored.width} whose weights are in the file (SHA-256 {digest[:12]}..., "
        f"floats read as their binary values, LayerNorm's epsilon 1e-5, GELU by erf{rest})"
    )
