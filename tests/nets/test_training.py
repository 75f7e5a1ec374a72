import numpy as np
import pytest
import torch
from threadpoolctl import threadpool_info

import nets
from certify.support.errors import InputError
from nets.runtime import choose_device
from nets.sampling import Stream


def test_only_attention_gets_below_the_entropy_of_a_sticky_chain(tiny):
    settings = {"chain": nets.Chain([[49, 1], [2, 48]]), "steps": 150, "batch": 32, "learning_rate": 0.003}
    mlp, transformer = (nets.train(tiny(model=model, **settings)) for model in ("mlp", "transformer"))
    assert -4 * mlp.standard_error < mlp.loss_gap < 0.02
    assert transformer.loss_gap < -0.3
    assert transformer.losses[-20:].mean() < transformer.losses[:20].mean()


def test_a_seed_determines_the_run(tiny):
    first, again, other = (nets.train(tiny(seed=seed), "cpu") for seed in (0, 0, 1))
    torch.testing.assert_close(first.model.state_dict(), again.model.state_dict(), rtol=0, atol=0)
    assert first.loss_gap == again.loss_gap != other.loss_gap


def test_training_leaves_the_callers_settings_alone(tiny):
    def settings():
        pools = [pool["num_threads"] for pool in threadpool_info()]
        return torch.get_rng_state().tolist(), torch.get_num_threads(), pools, np.float32(1e-38) / 100 > 0

    config = tiny()
    nets.train(config)  # loads every thread pool
    before = settings()
    with torch.no_grad():
        nets.train(tiny(seed=3), threads=torch.get_num_threads() + 1)
    assert settings() == before


def test_without_a_bar_each_fifth_of_the_steps_is_noted(tiny, capsys):
    nets.train(tiny(steps=20), progress=False)
    printed = capsys.readouterr()
    assert printed.out == ""
    assert [line.split(": ")[1] for line in printed.err.splitlines() if line.startswith("Training")] == [
        f"step {step} of 20" for step in range(0, 20, 4)
    ]


def test_the_gap_is_the_paired_mean_over_masked_tokens(tiny):
    config = tiny(batch=32)
    model, batch = nets.untrained(config).double(), next(nets.batches(config, Stream.HELD_OUT))
    logits = model(model.encode(batch.tokens())).logits[batch.masked]
    truth = batch.truth[batch.masked]
    expected = torch.nn.functional.cross_entropy(logits, truth).item()
    expected += np.log(config.markov_chain.stationary[truth]).mean()
    assert nets.held_out(model, config, sequences=32).loss_gap == pytest.approx(expected, rel=1e-12)


def test_the_standard_error_matches_the_spread_when_tokens_are_correlated(tiny):
    settings = {"model": "mlp", "chain": nets.Chain([[999, 1], [9, 991]]), "length": 128}
    model = nets.untrained(tiny(**settings))
    gaps, errors = np.transpose([nets.held_out(model, tiny(seed=s, **settings), 256) for s in range(100)])
    # Counting tokens as independent would give an error about four times too small here.
    assert errors.mean() == pytest.approx(gaps.std(ddof=1), rel=0.25)


def test_a_transient_symbol_leaves_the_gap_finite(tiny):
    assert np.isfinite(nets.train(tiny(chain=nets.Chain([[1, 1, 1], [0, 1, 2], [0, 2, 1]]))).loss_gap)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"model": "rnn"}, "model must be"),
        ({"steps": -1}, "steps must be a whole number"),
        ({"length": 2.5}, "length must be a whole number"),
        ({"mask_rate": float("nan")}, "mask_rate must be above 0"),
        ({"mask_rate": 1e-12}, "too few held-out tokens"),
        ({"heads": 3}, "3 does not divide 8"),
        ({"model": "mlp", "heads": 2}, "no attention"),
        ({"batch": 2**16, "length": 2**16}, "batch times length"),
        ({"width": 2**13, "depth": 100}, "lower width"),
        ({"chain": np.eye(2)}, r"nets\.Chain\(matrix\)"),
    ],
)
def test_bad_settings_are_refused_with_their_cause(tiny, settings, message):
    with pytest.raises(InputError, match=message):
        nets.train(tiny(**settings))


def test_cuda_is_chosen_only_where_there_is_one(monkeypatch):
    for count, default in ((0, "cpu"), (2, "cuda")):
        monkeypatch.setattr(torch.cuda, "is_available", lambda count=count: count > 0)
        monkeypatch.setattr(torch.cuda, "device_count", lambda count=count: count)
        assert choose_device(None) == torch.device(default)
        with pytest.raises(InputError, match=f"sees {count} CUDA devices"):
            choose_device(f"cuda:{count}")
    assert choose_device("cuda:1") == torch.device("cuda", 1)
