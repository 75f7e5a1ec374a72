"""The trapping tests draw their line exactly where the lemmas of docs/mathematics.md do."""

from functools import cache
from itertools import combinations, product

import numpy as np
import pytest

from certify.arithmetic.choice import intervals
from certify.numbers import exact
from certify.results import Refusal
from flows.checks.trapping import check_one_cluster, check_separate_clusters
from flows.kernels import Kernel

FAST, SQUARE = intervals(), Kernel("polynomial", 2)


def hull(*values):
    return np.array([np.min(values, axis=0), np.max(values, axis=0)], float)


def one(tokens, betas, kernel=SQUARE, direction=(2, 0)):
    check_one_cluster(hull(*tokens), list(map(exact, direction)), kernel, hull(*betas)[:, None], FAST)


def separate(tokens, betas, masses, labels, kernel=SQUARE):
    check_separate_clusters(hull(*tokens), list(map(exact, masses)), labels, kernel, hull(*betas)[:, None], FAST)


def cap(height):
    return [[1, 0], [height, (1 - height**2) ** 0.5]]


@pytest.mark.parametrize(("inside", "outside"), [(1.999, 2.001), (-0.999, -1.001), (-0.999, -1)])
def test_the_kernel_must_be_positive_at_both_ends_of_the_cap(inside, outside):
    """At height 1/2, inner products run from -1/2 to 1."""
    one([cap(0.5)], [inside])
    with pytest.raises(Refusal, match="may vanish"):
        one([cap(0.5)], [inside, outside])


@pytest.mark.parametrize("heights", [[0], [-0.01, 0.5]])
def test_the_hemisphere_is_open_and_holds_the_whole_enclosure(heights):
    one([cap(0.01)], [9], Kernel("softmax"))
    with pytest.raises(Refusal, match="hemisphere"):
        one(list(map(cap, heights)), [9], Kernel("softmax"), (1, 0))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"kernel": Kernel.named("-c")}, "lemma is for"),
        ({"direction": [1]}, "wrong length"),
        ({"direction": [0, 0]}, "not defined"),
    ],
)
def test_a_cap_needs_a_covered_kernel_and_a_centre(options, message):
    with pytest.raises(Refusal, match=message):
        one([cap(0.9)], [1], **options)


PAIR = {"tokens": [[[1, 0], [-1, 0]]], "betas": [2], "masses": [1, 1], "labels": [0, 1]}
THREE = {"masses": [1] * 3, "labels": [0, 0, 1]}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"kernel": Kernel("softmax")}, "even powers"),
        ({"kernel": Kernel("polynomial", 3)}, "even powers"),
        ({"betas": [1, 2]}, "beta > 1"),
        ({"betas": [-2]}, "beta > 1"),
        ({"labels": [0, 0]}, "two or more"),
        ({"masses": [1]}, "two or more"),
        ({"labels": [0, 1, 1]}, "two or more"),
        (
            {"tokens": [[[0.8, 0.6], [0.8, -0.6], [-1, 0], [-1, 0]]], "masses": [1] * 4, "labels": [0, 0, 1, 1]},
            "still wide",
        ),
        ({"tokens": [[[0.5, 0.5, 0.5, 0.5], [0.5, 0.5, 0.5, -0.5], [-0.5, -0.5, -0.7, 0.1]]], **THREE}, "still wide"),
        ({"tokens": [[[1, 0], [-1, 0], [0, 1]]]}, "two or more"),
        ({"tokens": [[[1, 0], [-1, 0]], [[1, 0], [0, 1]]]}, "beyond c"),
        ({"tokens": [[[1, 0], [-1, 0], [0, 1]]], "masses": [1] * 3, "labels": [0, 1, 2]}, "beyond c"),
        ({"tokens": [[[1, 0, 0, 0], [-0.5, 0.5, 0.5, 0.5]]]}, "beyond c"),
        (
            {
                "tokens": [[[0.8, 0.6], [0.8, 0.6], [-1, 0]], [[0.8, 0.6], [0.8, -0.6], [-1, 0]]],
                "betas": [999],
                **THREE,
            },
            "still wide",
        ),
    ],
)
def test_each_hypothesis_on_separate_clusters(change, message):
    separate(**PAIR)
    with pytest.raises(Refusal, match=message):
        separate(**PAIR | change)


def lemma_holds(box, beta, masses, labels, p):
    """The hypotheses in floats, as the docs write them, at the values of G that the check tries."""
    (lo, hi), m, same = box, np.array(masses), np.equal.outer(labels, labels)
    near = np.linalg.norm(np.maximum(np.maximum(lo[:, None] - hi, lo - hi[:, None]), 0), axis=-1)
    far = np.linalg.norm(np.maximum(hi[:, None] - lo, hi - lo[:, None]), axis=-1) * (1 - np.eye(len(m)))
    s0, c, totals = far[same].max(), 1 - far**2 / 2, np.bincount(labels, m)
    g0, G0 = (-1 / beta - 1 + near**2 / 2)[~same].min(), (-1 / beta - c)[~same].max()
    G, sigma = G0 * (1 + 2 ** np.arange(-8, 12, 0.5)), 1 - s0**2 / 2
    e, slope, K, K1 = (beta * G) ** p, p * beta * (beta * G) ** (p - 1), (1 + beta * sigma) ** p, (1 + beta) ** p
    rates = []
    for own in totals[np.bincount(labels) > 1]:
        k, Z = m.sum() - own, own * K
        L = slope / Z + e * (own * p * beta * (1 + beta) ** (p - 1) * s0 / 2 + k * slope) / Z**2
        rates.append(sigma * Z / (own * K1 + k * e) - k * (L + e / Z))
    rate, pairs = np.min(rates, axis=0), list(combinations(totals, 2))
    nu = (1 - beta**-2) * max(a / b + b / a for a, b in pairs) * beta**p * G ** (p - 1) / K
    shares = np.where(same, (1 + beta) ** (p + 1) - (1 + beta * c) ** (p + 1), (beta * (-1 / beta - c)) ** (p + 1))
    D = m @ shares @ m
    drift = (len(totals) == 2) & (G0 + s0**2 / (2 * rate) < G)
    energy = (2 * s0 < G) & np.all([2 * a * b * (beta * (G - 2 * s0)) ** (p + 1) > D for a, b in pairs], axis=0)
    return s0 < 1 and g0 > 0 and ((rate > nu) & (g0 * (rate - nu) > nu * s0) & (drift | energy)).any()


@cache
def edge(groups, power, seed):
    """Groups that widen with t, mostly out of their centres' span, and the last t at which the lemma holds."""
    rng = np.random.default_rng([groups, power, seed])
    beta, gap = groups + rng.uniform(0, 1), rng.uniform(0.01, 0.06) * power / groups**2
    labels = np.repeat(np.arange(groups), rng.permutation([3, 2, 1][:groups]) if seed else 2).tolist()
    centres = np.linalg.cholesky(np.eye(groups) * (1 + 1 / beta + gap) - 1 / beta - gap)[labels]
    moves = rng.standard_normal((len(labels), groups + 2)) * ([0.1**seed] * groups + [1, 1])
    masses = rng.integers(2, 5, len(labels)).tolist()

    def at(t):
        x = np.pad(centres, [(0, 0), (0, 2)]) + t * moves
        x /= np.linalg.norm(x, axis=1, keepdims=True)
        return [x - t * 1e-3, x + t * 1e-3]

    lo, hi = 0, 1
    for _ in range(40):
        t = (lo + hi) / 2
        lo, hi = (t, hi) if lemma_holds(at(t), beta, masses, labels, power) else (lo, t)
    return at, lo, beta, {"masses": masses, "labels": labels, "kernel": Kernel("polynomial", power)}


@pytest.mark.parametrize(("groups", "power", "seed"), list(product([2, 3], [2, 4], range(4))))
def test_separate_clusters_pass_up_to_the_edge_of_the_lemma_and_no_further(groups, power, seed):
    at, last, beta, rest = edge(groups, power, seed)
    separate(at(last * (1 - 1e-8)), [beta], **rest)
    with pytest.raises(Refusal):
        separate(at(last * (1 + 1e-8)), [beta], **rest)
