"""Proved claims about where tokens go, for all time."""

from fractions import Fraction
from typing import Any

import numpy as np

import certify
import flows
from certify import Enclosure
from certify.results import Result
from gates.claims import CLUSTER_NOTE, OURS
from gates.ledger import Note
from gates.registry import claim, confirm

EVERYONE = [list(range(12))]
TWO_CLUSTERS = [[0, 1, 2, 3, 4, 5, 6, 8, 10, 11], [7, 9]]
SAME_CLUSTER = "0.999"

NOTES = [
    Note(
        "open",
        "That the fate of the 12-token start changes only once as beta grows.",
        "A bracket proves one change; the 8-token start has three.",
    ),
    Note(
        "open",
        "The fate of softmax runs whose clusters never come within one hemisphere.",
        "The one-cluster lemma needs a hemisphere.",
    ),
]


def ends_as(clusters: list[list[int]], tokens: Any, beta: Any, **options: Any) -> Result:
    result = flows.fate(tokens, beta, **options)
    confirm(result.clusters in (clusters, None), f"the clusters are {clusters}")
    return result


def inner_products(state: Any) -> Any:
    """Enclosures, as an array of shape (tokens, tokens, 2)."""
    count = len(state)
    gram = certify.Function(lambda x: x.reshape(count, -1) @ x.reshape(count, -1).T, count * len(state[0]))
    return np.array(gram.enclose([side for row in state for side in row]).values).reshape(count, count, 2)


def looks_like(count: int, beta: Any, until: int, **options: Any) -> Result:
    """The enclosure of the 12-token start, once it is confirmed to show this many clusters."""
    result = flows.enclose(flows.start("12x3"), beta, until, resolution="1e-4", **options)
    if result.proved:
        inner = inner_products(result.state)
        close, apart = inner[..., 0] > Fraction(SAME_CLUSTER), inner[..., 1] < Fraction(SAME_CLUSTER)
        groups = np.unique(close, axis=0)
        confirm(
            (close | apart).all() and len(groups) == count and (groups.sum(axis=0) == 1).all(),
            f"t = {until} has {count} clusters",
        )
    return result


@claim(
    "T8",
    "The 12-token start at beta = 1.805 has two clusters at t = 80 (inner product above 0.999), and yet ends in one.",
    source=CLUSTER_NOTE,
    cost=2,
)
def metastable_run() -> list[Result]:
    return [ends_as(EVERYONE, flows.start("12x3"), "1.805"), looks_like(2, "1.805", 80)]


@claim(
    "T9",
    "6 + 6 tokens at c* + 1/1000 merge at each of beta = 2.2, 2.5, 2.7 and 3. Their times to reach 0.999 fall on "
    'either side of the budgets 1300, 1120 and 1000 in turn: the "threshold" is the budget.',
    source=CLUSTER_NOTE,
    cost=2,
)
def threshold_is_the_budget() -> list[Result]:
    results = []
    for beta, after, before in (("2.2", 1300, 10**4), ("2.5", 1120, 1300), ("2.7", 1000, 1120), ("3", 0, 1000)):
        overlap = -1 / Fraction(beta) + Fraction(1, 1000)
        passage = flows.passage((6, 6), beta, overlap, SAME_CLUSTER, resolution="1e-4")
        confirm(
            passage.time is None or after < passage.time.lo < passage.time.hi < before,
            f"the time is in ({after}, {before})",
        )
        results += [ends_as([[0, 1]], [[1, overlap], [overlap, 1]], beta, gram=True, sizes=(6, 6)), passage]
    return results


@claim("fate-one", "At beta = 3/2, p = 2, the 12-token start ends in one cluster.", source=CLUSTER_NOTE, cost=1)
def one_cluster() -> Result:
    return ends_as(EVERYONE, flows.start("12x3"), "3/2")


@claim("fate-two", "At beta = 2, p = 2, it ends in two: tokens 7 and 9 against the rest.", source=CLUSTER_NOTE, cost=1)
def two_clusters() -> Result:
    return ends_as(TWO_CLUSTERS, flows.start("12x3"), 2)


@claim(
    "fate-three",
    "At beta = 8, p = 2, six tokens that start in pairs near the three axes end in three clusters.",
    source=OURS,
    cost=1,
)
def three_clusters() -> Result:
    tokens = [[9, -1, -1], [9, -2, -1], [-1, 9, -1], [-1, 9, -2], [-1, -1, 9], [-1, -2, 9]]
    return ends_as([[0, 1], [2, 3], [4, 5]], tokens, 8)


@claim(
    "fate-threshold",
    "The fate of the 12-token start changes from one cluster to two "
    "within a bracket of width 1e-9 at beta = 1.80955698.",
    source=CLUSTER_NOTE,
    cost=2,
)
def bracket() -> Result:
    result = flows.threshold(flows.start("12x3"), ("3/2", 2), "1e-9")
    if result.proved:
        assert result.bracket is not None
        confirm(Enclosure.read("1.809556979..1.809556981").covers(result.bracket), "the bracket is that one")
        confirm(result.bracket.hi - result.bracket.lo <= Fraction(1, 10**9), "the bracket is that narrow")
        confirm(result.clusters == (EVERYONE, TWO_CLUSTERS), "the fate goes from one cluster to two")
    return result


@claim(
    "fate-basins",
    "At beta = 5/3, p = 2, both outcomes have an open basin: "
    "12 tokens each within 0.3 of one point end in one cluster, "
    "and 6 + 6 each within 0.005 of two points at inner product -20/29 end in two.",
    source=CLUSTER_NOTE,
)
def open_basins() -> list[Result]:
    halves = [list(range(6)), list(range(6, 12))]
    return [
        ends_as(EVERYONE, [[1, 0, 0]] * 12, "5/3", radius="0.3"),
        ends_as(halves, [[1, 0, 0]] * 6 + [[-20, 21, 0]] * 6, "5/3", radius="0.005"),
    ]


@claim(
    "fate-not-stable",
    "The 2-cluster at beta = 5/3 is not Lyapunov stable: dc/dt > 0 all the way from c* to 1, so however near above "
    "c* two clusters start, they merge. From c* + 1/1000 they reach c = 0 at t = 1976.7964935.",
    source=CLUSTER_NOTE,
    cost=1,
)
def not_lyapunov_stable() -> list[Result]:
    law = flows.law((6, 6), "5/3")
    passage = flows.passage((6, 6), "5/3", "-599/1000", 0, resolution="1e-7")
    confirm(
        passage.time is None or Enclosure.read("1976.7964935..1976.7964936").covers(passage.time),
        "the time is that one",
    )
    return [certify.prove_sign(law.law, {"c": "(-3/5..1)"}, claim="positive"), law, passage]


@claim(
    "fate-softmax",
    "Under softmax at beta = 6, the 12-token start has 3 clusters at t = 12, and yet ends in one.",
    source=OURS,
    cost=4,
)
def softmax_merges() -> list[Result]:
    return [ends_as(EVERYONE, flows.start("12x3"), 6, kernel="softmax"), looks_like(3, 6, 12, kernel="softmax")]


@claim(
    "softmax-orthonormal",
    "Under softmax at beta = 1, 4 orthonormal tokens have inner product 0.479486782185 at t = 1, and "
    "0.832087876469 when attention is unnormalised: to the last digit by their equation, and to 1e-8 by the flow.",
    source="the published equation for tokens with equal inner products",
)
def orthonormal_tokens() -> list[Result]:
    results = []
    for unnormalised, value in ((False, "0.479486782185"), (True, "0.832087876469")):
        divisor = "4" if unnormalised else "exp(1) + 3*exp(rho)"
        scalar = certify.integrate(
            {"rho": f"2*exp(rho)*(1 - rho)*(3*rho + 1)/({divisor})"}, {"rho": 0}, 1, precision=128, resolution="1e-15"
        )
        options: dict[str, Any] = {"kernel": "softmax", "unnormalised": unnormalised, "resolution": "1e-9"}
        tokens = flows.enclose(np.eye(4, dtype=int), 1, 1, **options)
        if scalar.proved and tokens.proved:
            confirm(abs(np.array(scalar.state) - Fraction(value)).max() < 5e-13, f"the equation gives {value}")
            found = inner_products(tokens.state)[np.triu_indices(4, 1)]
            confirm(abs(found - Fraction(value)).max() < 1e-8, f"the tokens give {value}")
        results += [tokens, scalar]
    return results
