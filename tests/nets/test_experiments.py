"""The experiments run in counted form. Each is compared here with the paper's formula on plain sequences."""

import numpy as np
import pytest
import torch
from torch.nn.functional import cosine_similarity

import nets
from certify.support.errors import InputError
from nets.experiments.perturbation import chain_modes, cosine_order, distances
from nets.experiments.scaling import Scaling, attention_statistics


def test_states_and_attention_statistics_are_those_of_plain_sequences(scrambled):
    run = scrambled(heads=2, length=12)
    probe = nets.Probe(run.config)
    plain = run.model(run.model.encode(probe.tokens))
    torch.testing.assert_close(probe.states(run.model), plain.hidden)
    matrices = torch.stack(plain.attention)  # [L, B, H, T, T]
    expected = [
        -(matrices * matrices.log()).sum(-1).mean((1, 3)),
        (1 / matrices.square().sum(-1)).mean((1, 3)),
        np.vectorize(nets.effective_rank, signature="(t,t)->()")(matrices).mean(1),
    ]
    np.testing.assert_allclose(attention_statistics(run.model, probe), np.array([*map(np.asarray, expected)]))


def test_uniform_attention_has_known_exponents(scrambled):
    run = scrambled()
    run.model.attention["key"].zero_()
    found = nets.scaling(run, (4, 16))
    for statistic, exponent in {"entropy": 0.5, "participation": 1, "rank": 0}.items():
        np.testing.assert_allclose(found.exponents(statistic), exponent, atol=1e-9)
    assert np.isnan(Scaling((4, 16), np.zeros((2, 3, 1, 1))).exponents("entropy")).all()
    with pytest.raises(InputError, match="different lengths"):
        nets.retrained_scaling([run, run])
    with pytest.raises(InputError, match="no attention"):
        nets.scaling(scrambled(model="mlp"))


def test_only_a_head_that_writes_has_an_effect_when_silenced(scrambled):
    run, mlp = scrambled(heads=2), scrambled(model="mlp").model
    run.model.attention["output"][0, 1] = 0
    probe = nets.Probe(run.config)
    found = nets.ablate(run, mlp, probe)
    assert (found.cka_shift != 0).tolist() == [[True, False], [False, False]]
    assert (found.final_cka_shift != 0).tolist() == (found.loss_shift != 0).tolist() == [[True, False], [True, True]]
    with_head = nets.compare(mlp, run.model, probe).cka[1]
    run.model.attention["output"][0, 0] = 0
    assert found.cka_shift[0, 0] == pytest.approx(nets.compare(mlp, run.model, probe).cka[1] - with_head)


def test_a_block_that_adds_nothing_has_no_drift(scrambled):
    run = scrambled(model="mlp")
    run.model.feed_forward["down"][1] = run.model.feed_forward["down_bias"][1] = 0
    found = nets.geometry(run.model, nets.Probe(run.config))
    assert min(found.drift[0], found.movement[0]) > 1e-3
    assert (found.drift[1], found.movement[1], found.rank[2]) == pytest.approx((0, 0, found.rank[1]))


@pytest.mark.parametrize(("name", "complex_modes"), [("long", 8), ("short", 12)])
def test_each_mode_spans_an_invariant_space_and_a_pair_counts_once(name, complex_modes):
    chain = nets.load_chain(name)
    modes = chain_modes(chain)
    assert sum(2 for value, _ in modes if value.imag) == complex_modes == 2 * (15 - len(modes))
    assert abs(modes[0][0]) == pytest.approx(chain.second_modulus)
    for value, directions in modes:
        phi = directions[0] + 1j * directions[1] * bool(value.imag)
        np.testing.assert_allclose(chain.matrix @ phi, value * phi, atol=1e-12)
        assert np.square(directions).sum(1).mean() == pytest.approx(1)


@pytest.mark.parametrize("model", ["mlp", "transformer"])
def test_distances_are_those_of_a_plain_sequence_pushed_at_its_start(scrambled, model):
    run = scrambled(model=model)
    probe, push = nets.Probe(run.config), np.linspace(-0.2, 0.1, 16)
    inputs = run.model.encode(probe.tokens)
    pushed = inputs.clone()
    pushed[:, 0] += torch.tensor(push)
    base, moved = (torch.stack(run.model(x).hidden)[:, :, 0] for x in (inputs, pushed))
    cosine, euclidean = distances(run.model, probe, push[None])
    np.testing.assert_allclose(cosine, 1 - cosine_similarity(base, moved, -1).mean(1))
    np.testing.assert_allclose(euclidean, (moved - base).norm(dim=-1).mean(1))
    assert cosine_order(run.model, probe) == pytest.approx(2, abs=0.01)


def test_a_fit_recovers_tau_and_weighs_d_rather_than_its_logarithm():
    profile = 0.04 * np.exp(-np.arange(7) / 2.5)
    assert nets.fit_decay(profile) == pytest.approx((0.04, 2.5, 1, None))
    profile[-1] *= 1e-6
    assert nets.fit_decay(profile).tau == pytest.approx(2.5, rel=0.1)


@pytest.mark.parametrize(
    ("profile", "reason"),
    [
        ([0.1, 0.2, 0.4, 0.8], "no decay"),
        ([1.6, 0.8, 0.4, 0.2], "above 1"),
        ([0.9, 0.1, 0.8, 0.1], "poor fit"),
        ([0.8, 0.81, 0.5, 0.3, 0.2], "initial rise"),
        ([0.8, 0.78, 0.3, 0.1, 0.05], "flat then collapse"),
        ([0.5, 0.2], "too little to fit"),
    ],
)
def test_each_filter_drops_its_kind_of_profile(profile, reason):
    assert nets.fit_decay(np.array(profile)).excluded == reason
