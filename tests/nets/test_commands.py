import json
import subprocess
import sys

import pytest

import nets

TRAIN = "train --model transformer --chain long --steps 5 --length 8 --batch 4 --width 8 --depth 2"


def test_train_reports_and_saves_what_the_python_call_returns(run, tiny):
    status, output, _ = run(f"{TRAIN} --seed 3 --heads 2 --out new/run.safetensors --json")
    report, expected = json.loads(output), nets.train(tiny(seed=3, heads=2))
    assert status == 0
    assert report["loss_gap"] == pytest.approx(expected.loss_gap)
    assert report["standard_error"] == pytest.approx(expected.standard_error)
    saved = nets.load("new/run.safetensors")
    assert (saved.config, saved.seconds) == (expected.config, report["seconds"])
    assert f"{expected.loss_gap:+.5f} nats" in run(f"{TRAIN} --seed 3 --heads 2")[1]


def test_chain_prints_a_spectrum_and_an_infinite_length_as_null(run, tmp_path):
    assert "0.861956" in run("chain long")[1]
    (tmp_path / "swap.txt").write_text("0 1\n1 0\n")
    report = json.loads(run("chain swap.txt --json")[1])
    assert report["correlation_length"] is None
    assert [value["real"] for value in report["eigenvalues"]] == pytest.approx([1, -1])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--steps -1", "steps must be"),
        ("--model rnn", "'rnn' is not one of"),
        ("--chain middling", "middling: no such file"),
        ("--chain split.csv", "split.csv: no unique stationary law"),
        ("--device tpu", "device must be"),
        ("--device cuda:99", "not available"),
        ("--threads 0", "threads must be"),
        ("--out split.csv/run.safetensors", "not a writable folder"),
    ],
)
def test_bad_options_exit_2_before_any_training(run, tmp_path, options, message):
    (tmp_path / "split.csv").write_text("1,0\n0,1\n")
    status, output, errors = run(f"{TRAIN} {options}")
    assert (status, output) == (2, "")
    assert message in errors
    assert "Training" not in errors


@pytest.mark.parametrize(("arguments", "absent"), [("--help", {"torch", "numpy"}), ("chain short", {"torch", "numba"})])
def test_light_commands_import_nothing_heavy(arguments, absent):
    line = [sys.executable, "-X", "importtime", "-m", "nets", *arguments.split()]
    errors = subprocess.run(line, capture_output=True, text=True, check=True).stderr
    imported = {row.split("|")[-1].strip() for row in errors.splitlines()}
    assert "click" in imported
    assert not imported & absent
