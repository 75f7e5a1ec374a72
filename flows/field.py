"""The token flow. This is its only definition: it runs on floats, and traced on every other arithmetic."""

from collections.abc import Iterator
from typing import Any

from certify.certificates import Pair
from certify.graph.elementary import sqrt
from certify.numbers import Enclosure
from flows.kernels import Kernel as Kernel
from flows.variants import Mixing, Variant, describe_variant

_PLAIN = Mixing()


def attention(
    tokens: Any, masses: Any, kernel: Kernel, beta: Any, metric: Any = 1, mixing: Mixing = _PLAIN
) -> Iterator[tuple[Any, Any]]:
    """For each head: the weight that each row of `tokens` gives to each, before normalising, and the values.

    A row weighs as much as `masses` coincident tokens. `metric` holds the squared lengths of the coordinate axes,
    which lets unit vectors with rational inner products have rational coordinates; it needs identity matrices.
    Leading axes of float tokens are a batch.
    """
    for head in mixing.heads:
        queries, keys, values = (tokens if matrix is None else tokens @ matrix.T for matrix in head)
        scores = (queries * metric) @ keys.swapaxes(-1, -2)
        if mixing.visible is None:
            yield kernel.weights(scores, beta, normalised=mixing.normalised) * masses, values
        else:
            # The kernel never sees a hidden pair, where it might overflow or be undefined.
            scores = scores * mixing.visible + scores[..., :1] * (1 - mixing.visible)
            yield kernel.weights(scores, beta, normalised=mixing.normalised) * (mixing.visible * masses), values


def field(tokens: Any, masses: Any, kernel: Kernel, beta: Any, metric: Any = 1, mixing: Mixing = _PLAIN) -> Any:
    """dx_i/dt = m_i - <m_i, x_i> x_i, where m_i is the mean of the values under row i's weights, summed over heads."""
    velocities = []
    for weights, values in attention(tokens, masses, kernel, beta, metric, mixing):
        # Dividing last keeps intervals narrow, since by then the terms that cancel have cancelled.
        pull = weights @ values
        tangent = pull - (pull * tokens * metric).sum(axis=-1, keepdims=True) * tokens
        velocities.append(tangent / (weights.sum(axis=-1, keepdims=True) if mixing.normalised else masses.sum()))
    return sum(velocities[1:], velocities[0])


def on_sphere(rows: Any, metric: Any = 1) -> Any:
    return rows / sqrt((rows**2 * metric).sum(axis=-1, keepdims=True))


def describe_flow(kernel: Kernel, beta: str | Pair | None = None, variant: Variant | None = None) -> str:
    kind, matrices = describe_variant(variant)
    opening = f"Under the {kind} token flow with {kernel}{matrices}"
    if beta is None:
        return opening
    span = Enclosure.read(beta)
    return f"{opening} at beta = {span}" if span.lo == span.hi else f"{opening}, for every beta in {span}"
