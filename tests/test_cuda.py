"""Each CUDA path gives what the CPU gives. Without a GPU all of these are skipped."""

import numpy as np
import pytest
import torch

import flows
import nets
from nets import snapshots
from nets.training import Trainer

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")

SMALL = {"chain": "long", "steps": 30, "length": 16, "batch": 8, "width": 16, "depth": 2}


@pytest.fixture(autouse=True)
def own_cache(monkeypatch, tmp_path):
    monkeypatch.setenv("ATTNCERT_CACHE", str(tmp_path / "cache"))


@pytest.mark.parametrize(("model", "heads"), [("mlp", 1), ("transformer", 1), ("transformer", 4)])
def test_training_follows_the_cpu(model, heads):
    config = nets.Config(model, heads=heads, **SMALL)
    found, expected = (nets.train(config, device, progress=False) for device in ("cuda", "cpu"))
    assert found.model.head.weight.is_cuda
    torch.testing.assert_close(found.losses, expected.losses, rtol=0, atol=1e-4)
    assert found.loss_gap == pytest.approx(expected.loss_gap, abs=1e-4)


def test_an_interrupted_training_reaches_the_same_weights(monkeypatch, capsys):
    config, step, taken = nets.Config("transformer", **SMALL), Trainer.step, iter(range(12))
    expected = nets.train(config, "cuda", progress=False)

    def stop_midway(trainer):
        if next(taken, None) is None:
            raise KeyboardInterrupt
        return step(trainer)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(snapshots, "_SECONDS_BETWEEN", 0)
        patch.setattr(Trainer, "step", stop_midway)
        nets.train(config, "cuda", progress=False)
    found = nets.train(config, "cuda", progress=False)
    assert "Going on from step" in capsys.readouterr().err
    torch.testing.assert_close(found.model.state_dict(), expected.model.state_dict(), rtol=0, atol=0)


def test_a_checkpoint_moves_between_devices(tmp_path):
    run = nets.train(nets.Config("transformer", **SMALL), "cuda", progress=False)
    nets.save(run, tmp_path / "run.safetensors")
    for device in ("cpu", "cuda"):
        loaded = nets.load(tmp_path / "run.safetensors", device).model
        assert loaded.head.weight.device.type == device
        torch.testing.assert_close(loaded.state_dict(), run.model.state_dict(), rtol=0, atol=0, check_device=False)


@pytest.mark.parametrize(
    "attention",
    [
        {"kernel": "softmax", "dimension": 9},
        {"power": 4, "unnormalised": True, "masses": [1, 2, 3, "1/2", 1, 1, 4], "dimension": 2},
        {"kernel": "2 + tanh(beta*c)", "causal": True, "heads": [{"value": [[1, "0.3", 0], [0, 2, 0], [0, 0, 1]]}]},
    ],
)
def test_a_sweep_counts_the_same_pairs(attention, tmp_path):
    chosen = {"tokens": 7, "starts": 6, "beta": "1/3,2", "until": 8, "times": 9, "plot": False} | attention
    found, expected = (flows.sweep(device=device, out=tmp_path / device, **chosen) for device in ("cuda", "cpu"))
    assert expected.counts.max() > 0
    np.testing.assert_array_equal(found.counts, expected.counts)


@pytest.mark.parametrize(("architecture", "route"), [("llama", "blocks"), ("mistral", "blocks"), ("bloom", "cache")])
def test_attention_sums_agree(architecture, route):
    transformers = pytest.importorskip("transformers")
    from nets.decay.capture import capture

    torch.manual_seed(0)
    sizes = {"vocab_size": 64, "hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 4}
    others = {"intermediate_size": 32, "num_key_value_heads": 2, "sliding_window": 600, "initializer_range": 0.3}
    config = transformers.AutoConfig.for_model(architecture, **sizes, **others)
    model = transformers.AutoModelForCausalLM.from_config(config, attn_implementation="eager").eval()
    windows = np.random.default_rng(0).integers(1, 64, (2, 1100))  # three blocks of queries on CUDA
    expected, found = capture(model, windows), capture(model.cuda(), windows)
    assert found.route == route
    for ours, theirs in zip(found.tallies, expected.tallies, strict=True):
        np.testing.assert_allclose(ours.later_keys, theirs.later_keys, rtol=1e-3, atol=1e-3)
        np.testing.assert_allclose(ours.first_key, theirs.first_key, atol=1e-3)
