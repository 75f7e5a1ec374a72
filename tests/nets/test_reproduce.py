import csv
import json
import math
import threading
from pathlib import Path

import numpy as np
import pytest

import nets
from nets import cache
from nets.paper.claims import Finding
from nets.paper.expectations import EXPECTATIONS, Bounds, Quoted
from nets.paper.quantities import QUANTITIES, SECTIONS
from nets.paper.tables import TABLES

TINY = "--steps 3 --length 6 --batch 2 --width 4 --depth 2 --jobs 1"


@pytest.fixture(autouse=True)
def trainings(monkeypatch, tmp_path):
    """An empty cache, and the list of what is trained into it."""
    monkeypatch.setenv("ATTNCERT_CACHE", str(tmp_path / "cache"))
    started = []

    def train(config, *options):
        started.append(config)
        return nets.train(config, *options)

    monkeypatch.setattr(cache, "train", train)
    return started


def test_an_interrupted_run_on_a_users_chain_resumes_and_keeps_its_name_as_text(run, trainings, monkeypatch):
    name = "=a|$_$<b>.csv"
    Path(name).write_text("5,1,0\n1,1,2\n3,0,1\n")
    line = f"reproduce --chain {name} --seeds 2 --heads 2 {TINY} --json"

    def interrupt(study):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(nets.Study, "proofs", property(interrupt))
        patch.setattr(nets.Study, "complete", lambda study: (study.comparison, study.proofs))
        assert run(line)[0] == 130
    assert len(trainings) == 2
    status, output, _ = run(line)
    assert (status, len(trainings), len(set(trainings))) == (0, 4, 4)

    claims = {claim["quantity"]: claim for claim in json.loads(output)["claims"]}
    gaps = [nets.cached_run(config).loss_gap for config in trainings if config.model == "transformer"]
    loss = claims["transformer-loss"]
    assert (loss["ours"], loss["spread"]) == pytest.approx((np.mean(gaps), np.std(gaps, ddof=1)))
    assert {claim["verdict"] for claim in claims.values()} <= {"no claim", "not measured"}
    written = {path.name for path in Path("nets-out").iterdir()}
    assert written == {"report.md", "claims.csv", *(f"{t}.csv" for t in TABLES), *(f"{s}.png" for s in SECTIONS)}
    for table in TABLES:
        header, *rows = csv.reader(Path(f"nets-out/{table}.csv").read_text().splitlines())
        assert {(row[0], len(row)) for row in rows} == {(f"'{name}", len(header))}
    assert r"| =a\|\$\_\$\<b\>.csv |" in Path("nets-out/report.md").read_text()


def test_a_full_run_trains_each_length_and_does_not_judge_the_paper_on_other_settings(run, trainings, monkeypatch):
    monkeypatch.setattr("nets.paper.reproduction.write_figures", lambda *_: None)
    status, output, _ = run(f"reproduce --chain long --seeds 1 --full {TINY} --depth 1 --json")
    claims = {claim["quantity"]: claim for claim in json.loads(output)["claims"]}
    assert (status, sorted(config.length for config in trainings)) == (0, [6, 6, 16, 32, 64, 128])
    assert set(claims) == set(EXPECTATIONS["long"])
    assert (claims["gain"]["paper"], claims["gain"]["verdict"]) == ("0.212", "other settings")
    assert (claims["head-lead-cka"]["ours"], claims["head-lead-cka"]["verdict"]) == (None, "not measured")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--seeds 0", "seeds must"),
        ("--chain stuck.csv", "stays on one symbol"),
        ("--out stuck.csv/out", "not a writable folder"),
        ("--width 2", "at least 3"),
        ("--heads 3", "must divide"),
    ],
)
def test_bad_input_is_refused_before_any_training(run, trainings, options, message):
    Path("stuck.csv").write_text("1,1\n0,1\n")
    status, _, errors = run(f"reproduce {TINY} {options}")
    assert (status, trainings) == (2, [])
    assert message in errors


@pytest.mark.parametrize(
    ("expectation", "values", "verdict"),
    [
        (Quoted("1.8"), [1.84], "reproduced"),
        (Quoted("1.80"), [1.84], "roughly"),
        (Quoted("1.8"), [1.9, 2.0, 2.1], "reproduced"),
        (Quoted("1.8"), [2.9, 3.0, 3.1], "not reproduced"),
        (Quoted("0.4"), [-0.5, 0.4, 0.9], "varies by seed"),
        (Quoted("1.8"), [1.8, math.nan], "varies by seed"),
        (Quoted("1.8"), [math.nan], "not measured"),
        (Bounds("", lo=4), [5, 3], "varies by seed"),
        (Bounds("", lo=4), [3.9, math.nan], "not reproduced"),
        (Bounds("", lo=4, control=True), [5, 6], "holds"),
    ],
)
def test_verdicts(expectation, values, verdict):
    assert Finding("long", "gain", np.array(values), expectation, True).verdict == verdict


def test_every_expectation_is_of_a_known_quantity():
    assert all(set(expectations) <= set(QUANTITIES) for expectations in EXPECTATIONS.values())


def test_a_run_that_is_being_trained_is_waited_for(trainings, tiny):
    config = tiny(model="mlp")
    callers = [threading.Thread(target=nets.cached_run, args=(config, "cpu", False)) for _ in range(2)]
    for caller in callers:
        caller.start()
    for caller in callers:
        caller.join()
    assert trainings == [config]
