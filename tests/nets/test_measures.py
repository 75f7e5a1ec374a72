import itertools
import math

import numpy as np
import pytest
import torch

import nets
from certify.support.errors import InputError

GENERATOR = np.random.default_rng(0)


def test_rank_counts_equal_singular_values_and_centring_removes_a_mean():
    assert nets.effective_rank(np.diag([2, 2, 2, 0])) == pytest.approx(3)
    assert nets.effective_rank([[3, 0], [0, 1]]) == pytest.approx(0.75**-0.75 * 0.25**-0.25)
    offset = torch.cat([torch.eye(4), -torch.eye(4)]).reshape(2, 4, 4).requires_grad_() + 1000
    assert nets.effective_rank(offset) < 1.02
    assert nets.effective_rank(offset, centred=True) == pytest.approx(4)
    assert nets.effective_rank(torch.eye(5, dtype=torch.bfloat16)) == pytest.approx(5)


@pytest.mark.parametrize("examples", [4, 30])
def test_kernel_measures_match_their_definitions(examples):
    x, y = GENERATOR.normal(size=(examples, 6)), GENERATOR.normal(size=(examples, 9))
    centring = np.eye(examples) - 1 / examples
    k, m = (centring @ z @ z.T @ centring for z in (x, y))
    assert nets.cka(x, y) == pytest.approx((k * m).sum() / np.linalg.norm(k) / np.linalg.norm(m))
    assert nets.relative_frobenius(x, y) == pytest.approx(np.linalg.norm(m - k) / np.linalg.norm(k))
    rotation = np.linalg.qr(GENERATOR.normal(size=(6, 6)))[0]
    assert nets.cka(x[::-1], 3 * x[::-1] @ rotation + 7) == pytest.approx(1)
    assert nets.cka(1e200 * x, 1e-200 * y) == pytest.approx(nets.cka(x, y))


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ([1, 2, 3], "two or more axes"),
        ([[1, math.nan], [0, 1], [1, 1]], "NaN"),
        ([[0.1, 0.7]] * 3, "every example is the same"),
        ([["a"], ["b"], ["c"]], "real numbers"),
        (np.eye(4), "same examples"),
    ],
)
def test_what_has_no_alignment_is_refused(values, message):
    with pytest.raises(InputError, match=message):
        nets.cka(np.eye(3), values)


@pytest.mark.parametrize(("length", "rate"), [(1, 0.15), (5, 0.4), (4, 1)])
def test_the_bayes_loss_equals_that_found_by_enumeration(length, rate):
    chain = nets.Chain([[5, 1, 0], [1, 1, 2], [3, 0, 1]])
    joint = chain.stationary
    for _ in range(length - 1):
        joint = joint[..., None] * chain.matrix
    total = 0
    for mask in itertools.product((False, True), repeat=length):
        hidden = tuple(np.flatnonzero(mask))
        chance = rate ** len(hidden) * (1 - rate) ** (length - len(hidden))
        for position in hidden:
            with_symbol = joint.sum(tuple(t for t in hidden if t != position), keepdims=True)
            seen = np.broadcast_to(with_symbol.sum(position, keepdims=True), with_symbol.shape)
            possible = with_symbol > 0
            total -= chance * with_symbol[possible] @ np.log(with_symbol[possible] / seen[possible])
    config = nets.Config("mlp", chain, length=length, mask_rate=rate)
    assert nets.bayes_loss(config) == pytest.approx(total / (rate * length))
