"""Measured claims about where tokens go. Each is a float run, and none is a proof."""

from typing import Any

import flows
from gates.claims import CLUSTER_NOTE
from gates.registry import Measurement, claim


@claim(
    "T8-newton",
    "From the two clusters that T8's run has at t = 80, Newton's method converges to the 2-cluster equilibrium, "
    "which is not where the run ends.",
    source=CLUSTER_NOTE,
    expect="holds",
    cost=1,
)
def metastable_run() -> list[Measurement]:
    polished, residual = flows.simulate(flows.start("12x3"), "1.805", 80).polish()
    return [
        Measurement("residual after Newton's method", residual, 0, 1e-12),
        Measurement("least inner product there", (polished @ polished.T).min(), -1 / 1.805, 1e-5),
    ]


def _clusters_at_50(label: str, expected: int, beta: int, **kernel: Any) -> Measurement:
    return Measurement(
        f"clusters at {label}", len(flows.simulate(flows.start("12x3"), beta, 50, **kernel).clusters), expected
    )


@claim(
    "swap-polynomial",
    "Clustering survives the swap to the kernel (1 + c)^p: "
    "at t = 50 the 12-token start has 1 cluster at p = 2, and 2 at p = 8.",
    source=CLUSTER_NOTE,
    expect="holds",
)
def polynomial_kernel_clusters() -> list[Measurement]:
    return [_clusters_at_50("p = 2", 1, 1, power=2), _clusters_at_50("p = 8", 2, 1, power=8)]


@claim(
    "swap-softmax",
    "Control for the swap: under softmax, at t = 50 the same start has 1 cluster at beta = 1, and 3 at beta = 6.",
    source=CLUSTER_NOTE,
    expect="holds",
)
def softmax_clusters() -> list[Measurement]:
    return [_clusters_at_50("beta = 1", 1, 1, kernel="softmax"), _clusters_at_50("beta = 6", 3, 6, kernel="softmax")]
