"""Measured claims about where tokens go. Each is a float run, and none is a proof."""

import math
from fractions import Fraction

import flows
from gates.claims import CLUSTER_NOTE
from gates.registry import Measurement, claim


@claim(
    "T8",
    "The 12-token start at beta = 1.805 shows two clusters at t = 80, and Newton's method converges there to the "
    "2-cluster equilibrium; yet by t = 1000 there is one cluster.",
    source=CLUSTER_NOTE,
    expect="holds",
    cost=1,
)
def metastable_run() -> list[Measurement]:
    early, late = (flows.simulate(flows.start("12x3"), "1.805", until) for until in (80, 1000))
    polished, residual = early.polish()
    return [
        Measurement("clusters at t = 80", len(early.clusters), 2),
        Measurement("residual after Newton's method", residual, 0, 1e-12),
        Measurement("least inner product there", (polished @ polished.T).min(), -1 / 1.805, 1e-5),
        Measurement("clusters at t = 1000", len(late.clusters), 1),
    ]


@claim(
    "T9",
    "6 + 6 tokens at c* + 1/1000 seem to lose stability for beta in (2.7, 3) with a time budget of 1000, in "
    '(2.5, 2.7) with 1120, and in (2.2, 2.5) with 1300: the "threshold" is the budget.',
    source=CLUSTER_NOTE,
    expect="holds",
    cost=1,
)
def threshold_is_the_budget() -> list[Measurement]:
    def count(beta: str, budget: int, expected: int) -> Measurement:
        overlap = -1 / Fraction(beta) + Fraction(1, 1000)
        tokens = [[1, 0, 0], [overlap, Fraction(math.sqrt(1 - overlap**2)), 0]]
        found = flows.simulate(tokens, beta, budget, sizes=(6, 6)).clusters
        return Measurement(f"clusters at beta = {beta}, t = {budget}", len(found), expected)

    brackets = {1000: ("2.7", "3"), 1120: ("2.5", "2.7"), 1300: ("2.2", "2.5")}
    return [m for budget, (lo, hi) in brackets.items() for m in (count(lo, budget, 2), count(hi, budget, 1))]


def _clusters_at_50(label: str, expected: int, beta: int, **kernel: object) -> Measurement:
    return Measurement(
        f"clusters at {label}",
        len(flows.simulate(flows.start("12x3"), beta, 50, **kernel).clusters),
        expected,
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
    return [
        _clusters_at_50("beta = 1", 1, 1, kernel="softmax"),
        _clusters_at_50("beta = 6", 3, 6, kernel="softmax"),
    ]
