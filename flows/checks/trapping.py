"""Tests on an enclosure of the tokens that settle their fate for all time. docs/mathematics.md has both proofs.

Both are for the normalised flow with no mask and no matrices, and for every beta in `beta`. `tokens` encloses
unit vectors, and each mass is positive.
"""

from collections.abc import Callable, Sequence
from itertools import combinations
from typing import Any

import numpy as np
from flint import fmpq

from certify.arithmetic.base import Values
from certify.arithmetic.intervals import Intervals
from certify.graph.elementary import sqrt
from certify.graph.tracing import constant, trace
from certify.results import Refusal, require
from flows.field import Kernel, on_sphere

_WIDENINGS = 1 + 2 ** np.arange(-8, 12, 0.5)  # the candidates for G / G0; any one that passes will do


def _enclose(function: Callable[[Any], Any], arithmetic: Intervals, *inputs: Values) -> Values:
    """`function` of the inputs' entries, laid end to end."""
    flat = np.hstack([x.reshape(2, -1) for x in inputs])
    evaluation = arithmetic.run(trace(function, flat.shape[1]), flat)
    _trapped(evaluation.defined, "a quantity in the test is not defined")
    return evaluation.values


def _trapped(condition: object, advice: str) -> None:
    if not condition:
        raise Refusal("not-trapped", advice)


def check_one_cluster(
    tokens: Values, direction: Sequence[fmpq], kernel: Kernel, beta: Values, arithmetic: Intervals
) -> None:
    """The one-cluster lemma. Let w be a unit vector with <x_i, w> >= h > 0 for all i, and let the kernel be
    positive on [2 h^2 - 1, 1]. Then the tokens converge to one point.

    Softmax is positive everywhere. The polynomial kernel is if 1 + beta c > 0 at both ends.
    """
    require(kernel.name in ("polynomial", "softmax"), "the lemma is for the polynomial and softmax kernels")
    require(len(direction) == tokens.shape[2], "the direction has the wrong length")
    heights = _enclose(lambda x: x.reshape(tokens.shape[1:]) @ on_sphere(constant(direction)), arithmetic, tokens)
    least = heights[0].min(keepdims=True)
    _trapped((least > 0).all(), "the tokens are not within one open hemisphere")
    if kernel.name == "polynomial":
        ends = _enclose(lambda v: [1 + v[1] * (2 * v[0] ** 2 - 1), 1 + v[1]], arithmetic, arithmetic.thin(least), beta)
        _trapped((ends[0] > 0).all(), "the kernel may vanish within the cap that holds the tokens")


def check_separate_clusters(
    tokens: Values, masses: Sequence[fmpq], labels: Sequence[int], kernel: Kernel, beta: Values, arithmetic: Intervals
) -> None:
    """The separate-clusters lemma, for even p, beta > 1 and c* = -1/beta, and two or more groups.

    Let s0 < 1 bound the distances inside each group, and let each gap c* - <x_i, x_j> between groups lie in
    [g0, G0], with g0 > 0. Take G > G0. For a group of mass m, with k the mass of all the others, put

        sigma = 1 - s0^2 / 2      Z = m K(sigma)      e = (beta G)^p      e' = p beta (beta G)^(p - 1)
        L = e' / Z + e (m K'(1) s0 / 2 + k e') / Z^2
        lambda = sigma Z / (m K(1) + k e) - k (L + e / Z)
        nu = (1 - c*^2) max(m_a / m_b + m_b / m_a) beta^p G^(p - 1) / K(sigma)

    Suppose that each group of two or more points has g0 (lambda - nu) > nu s0, and so lambda > nu, and that no gap
    can reach G. For two groups that follows from G0 + s0^2 / (2 lambda) < G. For any number, it follows from
    D < 2 min(m_a m_b) (beta (G - 2 s0))^(p + 1), where D >= 0 is the energy still to be gained, and so G > 2 s0.
    Then each group shrinks to a point, and every gap stays positive for ever. If each group is one point,
    g0 > 0 is enough.
    """
    p, label = kernel.power or 0, np.array(labels)
    require(kernel.name == "polynomial" and p % 2 == 0, "separate clusters are proved for even powers only")
    _trapped(beta[0, 0] > 1, "separate clusters need beta > 1")
    groups = [np.flatnonzero(label == each) for each in np.unique(label)]
    require(len(groups) >= 2 and len(label) == len(masses) == tokens.shape[1], "there must be two or more groups")
    i, j = np.triu_indices(len(label), 1)
    together = label[i] == label[j]

    def pairs(v: Any) -> Any:
        """Each pair's squared distance, its gap, and its share of D."""
        x, b = v[:-1].reshape(tokens.shape[1:]), v[-1]
        squares = ((x[i] - x[j]) ** 2).sum(axis=1)
        inner, weights = 1 - squares / 2, constant(masses)
        shares = 2 * weights[i] * weights[j] * (together * (1 + b) ** (p + 1) - (1 + b * inner) ** (p + 1))
        return np.stack([squares, -1 / b - inner, shares])

    squares, gaps, shares = _enclose(pairs, arithmetic, tokens, beta).swapaxes(0, 1)
    _trapped((gaps[0, ~together] > 0).all(), "two tokens of different groups are not known to be beyond c* = -1/beta")
    if not together.any():
        return
    _trapped((squares[1, together] < 1).all(), "a group is still wide")
    bounds = arithmetic.thin(np.array([squares[1, together].max(), gaps[0, ~together].min(), gaps[1, ~together].max()]))
    totals = [sum((masses[member] for member in group.tolist()), fmpq(0)) for group in groups]
    imbalance = max(a / b + b / a for a, b in combinations(totals, 2))
    lightest = min(a * b for a, b in combinations(totals, 2))

    def margins(v: Any) -> Any:
        """One column for each G: a row for the energy bound, then two for each group of several points."""
        s0, g0, G0, b, D = sqrt(v[0]), v[1], v[2], v[3], v[4:].sum()
        G, sigma = G0 * _WIDENINGS, 1 - v[0] / 2
        inside, e, slope = (1 + b * sigma) ** p, (b * G) ** p, p * b * (b * G) ** (p - 1)
        nu = (1 - 1 / b**2) * imbalance * b**p * G ** (p - 1) / inside
        rows = [2 * lightest * (b * (G - 2 * s0)) ** (p + 1) - D]
        for m in (total for total, group in zip(totals, groups, strict=True) if len(group) > 1):
            k, Z = sum(totals, fmpq(0)) - m, m * inside
            L = slope / Z + e * (m * p * b * (1 + b) ** (p - 1) * s0 / 2 + k * slope) / Z**2
            rate = sigma * Z / (m * (1 + b) ** p + k * e) - k * (L + e / Z)
            rows += [g0 * (rate - nu) - nu * s0, 2 * rate * (G - G0) - v[0]]
        return np.stack(rows)

    positive = _enclose(margins, arithmetic, bounds, beta, shares)[0] > 0
    by_energy, stays_apart, by_drift = positive[0], positive[1::2].all(axis=0), positive[2::2].all(axis=0)
    gaps_are_bounded = by_energy | (by_drift & (len(groups) == 2))
    _trapped((stays_apart & gaps_are_bounded).any(), "the groups are not yet tight enough for their gaps")
