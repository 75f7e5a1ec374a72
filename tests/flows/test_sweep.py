import csv
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from filelock import FileLock
from scipy.integrate import solve_ivp

import flows
from certify.support.errors import InputError
from flows.field import Kernel, field, on_sphere
from flows.sweeping import batches
from flows.sweeping.diagram import follow_runs
from flows.sweeping.loops import Compiled
from flows.sweeping.settings import read_sampling, read_settings
from gates.verifier import verify_file

FROZEN = Path(__file__).parent / "sweep-v1"
TINY = {"tokens": 5, "starts": 3, "beta": "1/3,2", "until": 8, "times": 5, "kernel": "softmax", "plot": False}
HEADS = [
    {"query": [[1, 0, "1/2"], [0, -1, 1]], "key": [[1, 1, 0], [0, 1, 2]]},
    {"value": [[1, "0.3", 0], [0, "-0.5", 0], ["0.2", 0, 1]]},
]
VARIANTS = [
    ({"kernel": "softmax"}, 9),
    ({"power": 4, "unnormalised": True, "masses": [1, 2, 3, "1/2", 1, 1, 4]}, 2),
    ({"kernel": "2 + tanh(beta*c) / (1 + c^2)", "causal": True, "heads": HEADS}, 3),
]


@pytest.fixture
def in_process(monkeypatch):
    """Starting workers would be most of these tests' time."""
    monkeypatch.setattr(batches, "results_of", lambda f, tasks, *_, **__: ((i, f(t)) for i, t in enumerate(tasks)))


def table(folder):
    with (folder / "table.csv").open(newline="") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize("device", ["cpu", "torch-cpu"])
@pytest.mark.parametrize(("attention", "dimension"), VARIANTS)
def test_every_variant_agrees_with_simulate(attention, dimension, device):
    chosen = {"tokens": 7, "dimension": dimension, "starts": 1, "beta": "-0.5,1.5", "until": 6}
    settings = read_settings(chosen, read_sampling(3, 1e-10, device), None, attention)
    for beta, counts, last in zip(settings.betas, *follow_runs(settings, range(2)), strict=True):
        expected = flows.simulate(settings.rows(0), beta, 6, **attention).state
        assert last @ last.T == pytest.approx(expected @ expected.T, abs=1e-7)
        assert counts[-1] == np.triu(expected @ expected.T > 0.999, 1).sum()


@pytest.mark.parametrize(
    "formula",
    [
        "exp(beta*c)",
        "beta",
        "sqrt(2) * log(3 + c) - sin(c)*cos(beta) + tan(c/2) + atan(c) + pi",
        "sinh(c) + cosh(c) + erf(c) + abs(c)*sign(beta) + (2 + c)^(c/3) + c^-3 + log(c)",
    ],
)
def test_compiled_kernels_equal_numpy_s(formula):
    inner = np.random.default_rng(0).uniform(-1, 1, (5, 3, 8))
    beta, kernel = np.array([-700, -3, 0, 40, 700.0]).reshape(-1, 1, 1), Kernel.named(formula)
    (found,) = Compiled(lambda *arguments: [kernel.weights(*arguments)])(inner, beta)
    np.testing.assert_allclose(found, kernel.weights(inner, beta), rtol=1e-12)


def test_compiled_exp_at_its_ends():
    (found,) = Compiled(lambda x: [x.exp()])(np.array([[[-np.inf, -1e9, 0, 1e9, np.inf, np.nan]]]))
    np.testing.assert_array_equal(found.ravel(), [0, 0, 1, np.inf, np.inf, np.nan])


def test_the_diagram_equals_a_loop_of_scipy_calls(in_process, tmp_path):
    diagram = flows.sweep(kernel="softmax", starts=2, beta=[1, 5], out=tmp_path)
    expected = np.zeros((2, 2, 121))
    for start, column in np.ndindex(2, 2):

        def velocity(_, flat, beta=(1, 5)[column]):
            return field(flat.reshape(32, 3), 1, Kernel("softmax"), beta).ravel()

        first = diagram.settings.points(start).ravel()
        path = solve_ivp(velocity, (0, 30), first, "DOP853", diagram.times, rtol=1e-11, atol=1e-11).y
        states = on_sphere(path.T.reshape(-1, 32, 3))
        expected[start, column] = np.triu(states @ states.swapaxes(1, 2) > 0.999, 1).sum(axis=(1, 2))
    assert (diagram.counts == expected).all()
    rows = table(tmp_path)
    assert [float(row["share"]) for row in rows] == pytest.approx(expected.mean(axis=0).ravel() / 496)
    spread = np.abs(expected[0] - expected[1]).ravel() / 496 / 2
    assert [float(row["standard_error"]) for row in rows] == pytest.approx(spread, abs=1e-9)
    assert {row["evidence"] for row in rows} == {"floats, not a proof"}
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")


def test_no_bit_depends_on_the_batch():
    settings = read_settings({"starts": 3, "beta": "0.5,3,7"}, read_sampling(), None, {"kernel": "softmax"})
    apart = [follow_runs(settings, runs) for runs in (range(1), range(1, 7), range(7, 9))]
    for together, pieces in zip(follow_runs(settings, range(9)), zip(*apart, strict=True), strict=True):
        assert together.tobytes() == np.concatenate(pieces).tobytes()


def test_a_run_with_no_field_stops_and_is_counted_apart(in_process, tmp_path):
    diagram = flows.sweep(**TINY | {"kernel": "sqrt(beta + c)", "beta": "-2,2", "plot": True}, out=tmp_path)
    assert diagram.stopped == 3
    assert diagram.runs[:, -1].tolist() == [0, 3]
    assert "3 of 6 runs stopped early" in str(diagram)
    assert json.loads(json.dumps(diagram.to_json(), allow_nan=False))["share"][0][-1] is None
    assert table(tmp_path)[4]["share"] == ""


def test_the_frozen_sweep_is_read_and_is_reproduced(in_process, tmp_path):
    shutil.copytree(FROZEN, tmp_path / "old")
    assert flows.sweep(**TINY, out=tmp_path / "old").resumed == 6
    assert flows.sweep(**TINY, out=tmp_path / "new").resumed == 0
    assert table(tmp_path / "old") == table(tmp_path / "new") == table(FROZEN)


@pytest.mark.parametrize("damage", [lambda text: text[:-9], lambda text: text.replace("[[0,", "[[1,"), lambda _: ""])
def test_a_damaged_part_is_run_again(in_process, tmp_path, damage):
    shutil.copytree(FROZEN, tmp_path, dirs_exist_ok=True)
    part = tmp_path / "parts/00000000-4.json"
    part.write_text(damage(part.read_text()))
    assert flows.sweep(**TINY, batch=3, out=tmp_path).resumed == 2
    assert table(tmp_path) == table(FROZEN)


def test_nothing_foreign_is_mixed_in_or_overwritten(in_process, tmp_path):
    shutil.copytree(FROZEN, tmp_path, dirs_exist_ok=True)
    with pytest.raises(InputError, match=r"other settings \(seed, tolerance\)"):
        flows.sweep(**TINY, seed=1, tolerance=1e-5, out=tmp_path)
    with FileLock(tmp_path / ".lock"), pytest.raises(InputError, match="another sweep is running"):
        flows.sweep(**TINY, out=tmp_path)
    settings = tmp_path / "sweep.json"
    settings.write_text(settings.read_text().replace('"seed": 0', '"seed": 1'))
    with pytest.raises(InputError, match="belongs to a sweep with other settings"):
        flows.sweep(**TINY, seed=1, out=tmp_path)
    settings.write_text(settings.read_text().replace('"version": 1', '"version": 2'))
    with pytest.raises(InputError, match="format version 1"):
        flows.sweep(**TINY, out=tmp_path)
    settings.unlink()
    with pytest.raises(InputError, match=r"but no sweep\.json"):
        flows.sweep(**TINY, out=tmp_path)
    assert table(tmp_path) == table(FROZEN)


def test_a_killed_sweep_resumes(in_process, tmp_path):
    settings = {"tokens": 5, "starts": 500, "beta": "1,2", "times": 5}
    options = [f"--{name}={value}" for name, value in (settings | {"batch": 1, "jobs": 2, "out": "killed"}).items()]
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[2])}
    with subprocess.Popen([sys.executable, "-m", "flows", "sweep", *options], cwd=tmp_path, env=environment) as process:
        while len(list(tmp_path.glob("killed/parts/0*"))) < 5:
            assert process.poll() is None
            time.sleep(0.01)
        process.kill()
    resumed = flows.sweep(**settings, out=tmp_path / "killed", plot=False)
    assert 5 <= resumed.resumed < 1000
    assert (resumed.counts == flows.sweep(**settings, out=tmp_path / "whole", plot=False).counts).all()


def test_a_batch_whose_process_is_killed_is_run_again(tmp_path):
    def die_once(runs):
        if 2 in runs and not (tmp_path / "died").exists():
            (tmp_path / "died").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return list(runs)

    found = dict(batches.run_missing(die_once, [0, 1, 2, 5], 2, 1, None))
    assert sorted(found.values()) == [[0, 1], [2], [5]]
    assert (tmp_path / "died").exists()


def test_a_map_of_fates_keeps_a_certificate_for_each_proved_cell(in_process, tmp_path):
    pairs = [[[1, 0], [0, 1]], [[1, 0], [-10, 1]], [[1, 0], [-1, 0]]]
    call = {"prove": True, "start": pairs, "beta": "1/2,2", "out": tmp_path}
    fates = flows.sweep(**call)
    rows = table(tmp_path)
    assert [row["cluster_count"] for row in rows] == ["1", "1", "1", "2", "", "2"]
    assert (fates.undecided, rows[4]["verdict"], rows[4]["certificate"]) == (1, "undecided", "")
    assert rows[4]["reason"] in str(fates) and rows[4]["reason"]
    for row in rows[:4]:
        assert verify_file(tmp_path / row["certificate"], None).status == "accepted"
        statement = json.loads((tmp_path / row["certificate"]).read_text())["statement"]
        assert (float(statement["beta"]), statement["clusters"]) == (float(row["beta"]), json.loads(row["clusters"]))

    shutil.copy(tmp_path / rows[0]["certificate"], tmp_path / rows[3]["certificate"])
    (tmp_path / rows[0]["certificate"]).unlink()
    assert flows.sweep(**call, plot=False).resumed == 4
    assert table(tmp_path) == rows


def test_a_longer_timeout_earns_a_cell_another_try(in_process, tmp_path):
    call = {"prove": True, "start": [[[1, 0], [-10, 1], [-1, -2]]], "beta": "0.9", "out": tmp_path, "plot": False}
    assert flows.sweep(**call, timeout=1e-9).cells[0][0].reason == "timeout"
    assert flows.sweep(**call, timeout=1e-9).resumed == 1
    assert flows.sweep(**call).cells[0][0].verdict == "proved"


def test_the_command_marks_what_no_lemma_covers(command, tmp_path):
    done = command("flows", "sweep", "--prove", "--causal", "--starts", 1, "--beta", "-1", "--json")
    assert done.status == 3
    assert [cell["reason"] for cell in done.json["cells"]] == ["not-covered"]
    assert (tmp_path / done.json["plot"]).is_file()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"beta": "3..1"}, "lower number to a higher"),
        ({"beta": "1..inf"}, "not a finite number"),
        ({"beta": []}, "number of betas"),
        ({"beta_count": 4}, "goes with a range"),
        ({"tokens": 1}, "number of tokens"),
        ({"until": 0}, "end time"),
        ({"tolerance": float("nan")}, "tolerance"),
        ({"masses": [1, 2]}, "expected 5 masses"),
        ({"heads": [{"value": [[1]]}]}, "V must be 3 x 3"),
        ({"starts": 10**6, "times": 5000}, "starts x betas x times"),
        ({"device": "gpu"}, "the device must be"),
        ({"device": "cuda:99"}, "no CUDA device"),
        ({"prove": True}, "takes no times"),
        ({"start": [[[1, 0], [0, 1]]]}, "no choice of starts or tokens"),
        ({"plot": "plot.txt"}, "must end in"),
    ],
)
def test_bad_input_is_named_and_leaves_the_folder_free(in_process, tmp_path, change, message):
    with pytest.raises(InputError, match=message):
        flows.sweep(**TINY | change, out=tmp_path)
    assert not (tmp_path / "sweep.json").exists()


def test_a_stiff_run_that_has_merged_is_not_followed_to_the_end():
    attention = {"kernel": "softmax", "unnormalised": True}
    settings = read_settings({"beta": 9, "until": 300}, read_sampling(3001), [[[1, 0], [4, 1], [1, 1]]], attention)
    counts, lasts = follow_runs(settings, range(1))
    assert counts[0].tolist() == [0] + [3] * 3000
    assert np.isnan(lasts).all()
