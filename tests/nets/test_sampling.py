import numpy as np
import pytest
import torch
from scipy.stats import binom

import nets
from nets import kernels
from nets.sampling import Batch, Stream


def assert_drawn_from(counts, probabilities):
    """Each cell lies in its exact binomial range; a sound sampler fails once in a million seeds."""
    low, high = binom.interval(1 - 1e-9, counts.sum(-1, keepdims=True), probabilities)
    assert np.all((low <= counts) & (counts <= high))


@pytest.mark.parametrize("name", ["short", "long"])
def test_sequences_have_the_chains_law_and_masks_are_independent_of_them(name):
    config = nets.Config("mlp", name, batch=50_000, length=8)
    chain, batch = config.markov_chain, next(nets.batches(config))
    truth, masked = batch.truth.numpy(), batch.masked.numpy().astype(int)

    def tally(*columns, shape):
        counts = np.zeros(shape, int)
        np.add.at(counts, columns, 1)
        return counts

    for time in (0, -1):
        assert_drawn_from(tally(truth[:, time], shape=16), chain.stationary)
    assert_drawn_from(tally(truth[:, :-1], truth[:, 1:], shape=(16, 16)), chain.matrix)
    assert_drawn_from(tally(truth[:, :-2], truth[:, 1:-1], truth[:, 2:], shape=(16, 16, 16)), chain.matrix)
    assert_drawn_from(tally(truth, masked, shape=(16, 2)), [0.85, 0.15])
    assert_drawn_from(tally(masked[:, :-1], masked[:, 1:], shape=(2, 2)), [0.85, 0.15])


def test_extreme_draws_never_pick_a_symbol_of_probability_zero():
    cumulative = np.tile([0, 0.5, 1, 1], (5, 1))
    assert kernels.walk(cumulative, np.array([[0, np.nextafter(1, 0)]])).tolist() == [[1, 2]]


def test_batches_repeat_for_a_seed_and_differ_by_step_seed_and_stream(tiny):
    training = nets.batches(tiny())
    first = next(training).truth
    assert torch.equal(first, next(nets.batches(tiny())).truth)
    for other in (training, nets.batches(tiny(seed=1)), nets.batches(tiny(), Stream.HELD_OUT)):
        assert not torch.equal(first, next(other).truth)


def test_counting_separates_seen_from_hidden_symbols():
    batch = Batch(torch.tensor([[0, 2, 2, 0], [1, 1, 1, 1]]), torch.tensor([[0, 1, 0, 0], [0] * 4]).bool(), 3)
    assert batch.tokens().tolist() == [[0, 3, 2, 0], [1, 1, 1, 1]]
    assert [part.tolist() for part in batch.counted()] == [
        [[2, 0, 1, 1], [0, 4, 0, 0]],
        [[0, 0, 1], [0, 0, 0]],
    ]
