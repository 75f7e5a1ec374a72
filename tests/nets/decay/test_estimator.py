import numpy as np
import pytest

from certify import InputError
from nets.decay import law
from nets.decay.decomposition import decompose
from nets.decay.estimator import estimate
from nets.decay.planted import DISTANCES, estimate_planted, plant
from nets.decay.protocols import Protocol, baseline, chapter
from nets.decay.results import Profile
from nets.decay.tally import Tally, uniform

USUAL = baseline(1024, 1023)


@pytest.mark.parametrize("protocol", [USUAL, chapter(1024, 1023)], ids=["baseline", "chapter"])
def test_each_head_and_layer_gets_its_own_exponent(protocol):
    exponents = [[0.4, 1.3], [2.0, 2.0]]
    tallies = []
    for layer, row in enumerate(exponents):
        heads = [plant(DISTANCES**-gamma, 0, heads=1, noise=0)[1:] for gamma in row]
        tallies.append(Tally(layer, *np.concatenate(heads, axis=2)))
    layers = estimate(tallies, protocol).layers
    np.testing.assert_allclose([[head.gamma for head in layer.heads] for layer in layers], exponents, atol=2e-3)
    assert layers[1].gamma == pytest.approx(2, abs=2e-3)
    assert layers[0].first_token_share == 0.5


@pytest.mark.parametrize("windows", [3, 8])
def test_the_interval_covers_the_truth_about_95_times_in_100(windows):
    tally = plant(DISTANCES[:128] ** -0.8, 1, windows, heads=600)
    heads = estimate([tally], baseline(128, 127)).layers[0].heads
    assert 0.92 < np.mean([head.interval[0] < 0.8 < head.interval[1] for head in heads]) < 0.98


def test_one_window_gives_no_interval():
    fit = estimate([plant(DISTANCES**-0.8, 0, windows=1)], USUAL).overall
    assert fit.gamma == pytest.approx(0.8, abs=0.03) and fit.interval is None


def test_an_exponential_is_named_with_its_length():
    shape = estimate_planted(np.exp(-DISTANCES / 200), 0).shape
    assert shape.verdict == "exponential" and shape.decay_length == pytest.approx(200, rel=0.03)


def test_uniform_attention_has_a_good_r_squared_and_is_no_power_law():
    found = estimate([uniform(plant(DISTANCES, 0))], USUAL)
    assert found.overall.gamma == pytest.approx(0.29, abs=0.005) and found.overall.r_squared > 0.98
    assert found.shape.verdict == "uniform" and found.shape.null_gamma == pytest.approx(found.overall.gamma)


def test_a_bump_has_none_of_the_shapes():
    assert estimate_planted(np.exp(-((np.log(DISTANCES) - 4) ** 2)), 0).shape.verdict == "none of them"


def test_the_protocol_moves_gamma():
    by_protocol = {each.protocol: each.gamma for each in estimate_planted(DISTANCES**-0.8, 0).alternatives}
    assert len(by_protocol) == 48
    assert by_protocol[Protocol(8, 512, per_pair=False)] > by_protocol[USUAL] + 0.1
    assert by_protocol[Protocol(8, 512, first_token=True)] < by_protocol[USUAL] - 0.01


def test_a_sliding_layer_is_fitted_within_its_window_and_a_silent_head_not_at_all():
    sliding = plant(DISTANCES**-0.8 * (DISTANCES < 100), 0, noise=0)
    sliding.first_key[..., 100:] = sliding.later_keys[:, 0] = 0
    layer = estimate([sliding, plant(DISTANCES**-0.8, 0)], USUAL).layers[0]
    assert layer.reach == 99 and layer.gamma == pytest.approx(0.8, abs=2e-3)
    assert (layer.heads[0].gamma, layer.heads[0].interval, layer.heads[0].r_squared) == (None, None, None)


def test_too_short_a_reach_is_refused():
    tally = plant(1.0 * (DISTANCES < 3), 0)
    tally.first_key[..., 3:] = 0
    with pytest.raises(InputError, match="too few distances"):
        estimate([tally], baseline(1024, tally.reach))


@pytest.mark.parametrize(
    ("interval", "regime"),
    [
        ((0.7, 0.94), "Phase A"),
        ((0.96, 1.04), "Hagedorn"),
        ((1.06, 2), "Phase B"),
        ((0.94, 0.96), "undecided"),
        ((0.9, 1.1), "undecided"),
        (None, "undecided"),
    ],
)
def test_regimes(interval, regime):
    assert law.regime(interval) == regime


def test_the_known_prediction_and_its_horizon():
    assert law.gamma_pade(10000, 2048) == pytest.approx(0.7470064429851827538, rel=1e-15)
    assert law.horizon(10000, 0.7470064429851827538) == pytest.approx(2048)


def model(name, gap, large=False, grouped=False):
    pade = None if gap is None else 0.8
    figures = {"gamma": 0.8 + (gap or 0), "gap": gap, "parameters": 10**9 if large else 10**8}
    return Profile(name, "llama", 1024, None, None, grouped, None, pade, None, [], **figures)


def test_planted_terms_are_recovered():
    cases = [(large, grouped) for large in (False, True) for grouped in (False, True)]
    parts = decompose([model(str(c), 0.1 * c[0] - 0.3 * c[1], *c) for c in cases])
    terms = [(p.geometry, p.training, p.architecture, p.residual) for p in parts]
    np.testing.assert_allclose(terms, [(0.8, 0.1 * a, -0.3 * b, 0) for a, b in cases], atol=1e-12)


def test_terms_that_the_models_do_not_identify_are_left_empty():
    plain, lone, ropeless = decompose([model("a", 0.05), model("b", -0.2, grouped=True), model("c", None)])
    assert (plain.training, plain.architecture, plain.residual, plain.unseparated) == (0, 0, 0.05, None)
    assert (lone.training, lone.architecture, lone.residual, lone.unseparated) == (0, None, None, -0.2)
    assert (ropeless.geometry, ropeless.unseparated) == (None, 0.8)
    confounded, _ = decompose([model("a", 0.1, True, True), model("b", 0.3, True, True)])
    assert (confounded.training, confounded.architecture) == (None, None)
    assert (confounded.residual, confounded.unseparated) == pytest.approx((-0.1, 0.2))
