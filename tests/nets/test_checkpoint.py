import shutil
import signal
from importlib import resources
from pathlib import Path

import pytest
import safetensors.torch
import torch

import nets
from certify.support.errors import InputError
from nets import cache, snapshots, training

FROZEN = Path(__file__).with_name("version-1.safetensors")


@pytest.fixture(autouse=True)
def trainings(tmp_path, monkeypatch):
    """Gives the test an empty cache, and lists the configurations that it trains."""
    monkeypatch.setenv("ATTNCERT_CACHE", str(tmp_path / "cache"))
    trained = []
    monkeypatch.setattr(cache, "train", lambda config, *rest: trained.append(config) or nets.train(config, *rest))
    return trained


def assert_same_run(found, expected):
    torch.testing.assert_close(found.model.state_dict(), expected.model.state_dict(), rtol=0, atol=0)
    assert torch.equal(found.losses, expected.losses)
    assert (found.config, found.loss_gap) == (expected.config, pytest.approx(expected.loss_gap))


@pytest.mark.parametrize("settings", [{"model": "mlp", "steps": 0}, {"heads": 2, "seed": 7}])
def test_a_saved_run_loads_again_without_its_chains_file(tiny, tmp_path, settings):
    (tmp_path / "chain.csv").write_text("1,2,4\n3,1,7\n5,5,3\n")
    run = nets.train(tiny(chain=tmp_path / "chain.csv", **settings))
    (tmp_path / "chain.csv").unlink()
    nets.save(run, tmp_path / "run.safetensors")
    assert_same_run(nets.load(tmp_path / "run.safetensors"), run)


def test_format_version_1_still_loads_as_the_same_function():
    run = nets.load(FROZEN, "cpu")
    sizes = {"steps": 200, "length": 16, "width": 4, "depth": 2, "heads": 2, "learning_rate": 0.01}
    assert run.config == nets.Config("transformer", nets.Chain([[8, 1, 1], [1, 8, 1], [2, 2, 6]]), **sizes)
    logits = run.model.masked_logits(torch.tensor([[9, 3, 1, 3]]))
    assert logits[0].tolist() == pytest.approx([0.587015, -0.074791, -0.461659], abs=1e-5)


@pytest.mark.parametrize(
    ("metadata", "message"),
    [(None, "not one that nets saved"), ({"format": "attncert-nets", "version": "2"}, "format version 2")],
)
def test_other_formats_are_refused(tmp_path, metadata, message):
    safetensors.torch.save_file({"weight": torch.ones(1)}, tmp_path / "other", metadata)
    with pytest.raises(InputError, match=message):
        nets.load(tmp_path / "other")


def test_the_cache_trains_once(tiny, trainings, capsys):
    first = nets.cached_run(tiny(), progress=False)
    assert "again" not in capsys.readouterr().err
    assert_same_run(nets.cached_run(tiny(), progress=False), first)
    assert (len(trainings), capsys.readouterr().err) == (1, "")


@pytest.mark.parametrize(
    "damage",
    [
        pytest.param(lambda content: b"", id="empty"),
        pytest.param(lambda content: content[:-10], id="cut short"),
        pytest.param(lambda content: content[:-4] + bytes([content[-4] ^ 1]) + content[-3:], id="one bit"),
        pytest.param(lambda content: content.replace(b"0.0003", b"0.0004"), id="edited settings"),
        pytest.param(lambda content: FROZEN.read_bytes(), id="another run"),
    ],
)
def test_a_damaged_cache_file_is_trained_again(tiny, trainings, capsys, damage):
    first, path = nets.cached_run(tiny(), "cpu"), cache.cache_path(tiny())
    path.write_bytes(damage(path.read_bytes()))
    assert_same_run(nets.cached_run(tiny(), "cpu"), first)
    assert len(trainings) == 2
    assert "Training again" in capsys.readouterr().err
    assert_same_run(nets.load(path, "cpu"), first)


def interrupt_training(config, monkeypatch):
    """In its fourth step, with a snapshot after each."""
    monkeypatch.setattr(snapshots, "_SECONDS_BETWEEN", 0)
    monkeypatch.setattr(snapshots, "_MOST_SHARE_OF_TIME", float("inf"))
    step, steps = training.Trainer.step, []

    def counted(trainer):
        steps.append(loss := step(trainer))
        if len(steps) == 4:
            signal.raise_signal(signal.SIGINT)
        return loss

    monkeypatch.setattr(training.Trainer, "step", counted)
    with pytest.raises(KeyboardInterrupt):
        nets.train(config, "cpu")
    return steps


@pytest.mark.parametrize("model", ["mlp", "transformer"])
@pytest.mark.parametrize(("damage", "steps_left"), [(b"", 2), (b"?", 5)])
def test_an_interrupted_training_ends_with_the_same_weights(tiny, tmp_path, monkeypatch, model, damage, steps_left):
    whole = nets.train(tiny(model=model), "cpu")
    steps = interrupt_training(tiny(model=model), monkeypatch)
    (snapshot,) = (tmp_path / "cache/unfinished").iterdir()
    snapshot.write_bytes(snapshot.read_bytes() + damage)
    assert_same_run(nets.train(tiny(model=model), "cpu"), whole)
    assert len(steps) == 4 + steps_left and not snapshot.exists()


def test_another_training_does_not_take_up_the_snapshot(tiny, monkeypatch):
    whole = nets.train(tiny(seed=1), "cpu")
    interrupt_training(tiny(), monkeypatch)
    assert_same_run(nets.train(tiny(seed=1), "cpu"), whole)


def test_a_cache_that_cannot_be_written_costs_only_a_note(tiny, tmp_path, capsys):
    (tmp_path / "cache").write_text("a file where the folder should be")
    assert nets.cached_run(tiny()).config == tiny()
    assert "not cached" in capsys.readouterr().err


def test_the_key_depends_on_every_setting_and_on_the_chains_matrix(tiny):
    changes = {"model": "mlp", "chain": "short", "mask_rate": 0.2, "learning_rate": 0.1, "heads": 2}
    changes |= dict.fromkeys(["steps", "seed", "length", "batch", "width", "depth"], 6)
    assert changes.keys() == {"chain", *tiny().settings()}
    paths = {cache.cache_path(tiny(**{name: value})) for name, value in changes.items()}
    assert len(paths | {cache.cache_path(tiny())}) == len(changes) + 1
    assert cache.cache_path(tiny(chain=nets.Chain(tiny().markov_chain.matrix))) == cache.cache_path(tiny())


def test_the_key_depends_on_the_code_that_makes_the_weights(tiny, tmp_path, monkeypatch):
    config, copy = tiny(), shutil.copytree(resources.files("nets"), tmp_path / "nets")
    monkeypatch.setattr(resources, "files", lambda package: copy)
    for module in ("adam", "kernels", "loss", "model", "packed", "sampling", "training"):
        before = cache.cache_path(config)
        for line, matters in (("# a comment", False), ("edited = True", True)):
            with (copy / f"{module}.py").open("a") as file:
                print(line, file=file)
            assert (cache.cache_path(config) != before) == matters
