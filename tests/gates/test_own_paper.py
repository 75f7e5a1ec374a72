import json
import subprocess
import sys
from pathlib import Path

import pytest

import gates
from certify import InputError

ROOT = Path(__file__).parents[2]


def test_the_example_paper_quotes_what_its_gates_prove(tmp_path):
    example = ROOT / "examples/heavy-tails"
    assert gates.run_all(claims=example / "claims.py", out=tmp_path, jobs=1, latex=tmp_path / "numbers.tex").green
    assert (tmp_path / "numbers.tex").read_text() == (example / "numbers.tex").read_text()


def test_pytest_runs_claims_and_leaves_other_files_alone(command, tmp_path):
    gates.init(tmp_path)
    with (tmp_path / "claims.py").open("a") as file:
        file.write("claim('false', '')(lambda: certify.prove_residual('x', 1))\nclaim('slow', '', full=True)(int)")
    (tmp_path / "insurance_claims.py").write_text("raise SystemExit('a claim about gates')")
    done = command("pytest", "-p", "gates.pytest_plugin", "-q", PYTEST_DISABLE_PLUGIN_AUTOLOAD="1")
    assert done.status == 1 and "1 failed, 4 passed, 1 skipped" in done.out and "refuted; expected proved" in done.out


def test_the_plugin_and_the_verifier_import_nothing_heavy():
    script = """
import sys, gates.pytest_plugin
assert not {"numpy", "msgspec", "click"} & set(sys.modules)
assert gates.verify_file(sys.argv[1]).accepted and not {"torch", "matplotlib", "jinja2"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script, ROOT / "tests/frozen/flow-law-v1.cert.json"], cwd=ROOT, check=True)


@pytest.mark.parametrize(
    ("source", "installed"),
    [
        ("attncert", "./attncert"),
        ("https://example.org/attncert.git@v1", "git+https://example.org/attncert.git@v1"),
        ("git@example.org:me/attncert.git", "git+ssh://git@example.org/me/attncert.git"),
        ("https://example.org/attncert.whl", "https://example.org/attncert.whl"),
    ],
)
def test_init_keeps_what_exists_and_never_installs_by_name(tmp_path, source, installed):
    (tmp_path / "claims.py").write_text("mine")
    (workflow,) = gates.init(tmp_path, source=source).written
    assert f"ATTNCERT_SOURCE: {json.dumps(installed)}\n" in workflow.read_text()
    assert (tmp_path / "claims.py").read_text() == "mine" and not gates.init(tmp_path).written


def test_claims_reach_a_cluster_without_their_file(tmp_path):
    distributed = pytest.importorskip("distributed")
    (file := tmp_path / "claims.py").write_text(
        "import certify, gates, pathlib\n"
        "pathlib.Path(__file__).unlink(missing_ok=True)\n"
        "gates.claim('a', '')(lambda: certify.prove_residual('x', 0))"
    )
    local = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": None, "processes": False}
    with distributed.LocalCluster(n_workers=1, threads_per_worker=1, **local) as cluster:
        run = gates.run_all(claims=file, out=tmp_path, scheduler=cluster.scheduler_address)
        assert cluster.workers[0].state.executed_count == 1
    assert run.green and gates.verify_file(tmp_path / "a.cert.json").accepted and not file.exists()


def test_a_report_needs_a_run(tmp_path):
    with pytest.raises(InputError, match="run-all"):
        gates.report(out=tmp_path)
