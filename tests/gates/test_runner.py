import json
import shutil
from pathlib import Path

import pytest

import flows
import gates

HEAD = "import os, sys, certify\nfrom gates import Measurement, claim, confirm\n"
MIXED = """
@claim("true", "2 has a [b]square[/b] root | <i>really</i>")
def _(): print("noise"); return certify.prove_root("x^2 - 2", 1)
@claim("control", "", expect="refuted")
def _(): return certify.prove_residual("x - 1", 2)
@claim("refusal", "", expect="undecided", reason="singular-jacobian")
def _(): return certify.prove_root("x^2", 0)
@claim("measured", "", expect="holds")
def _(): return Measurement("x", 1.05, 1, 0.1, seed=3)
@claim("slow", "", full=True)
def _(): return certify.prove_residual("x", 0)

@claim("red-false", "")
def _(): return certify.prove_identity("(x + 1)^2", "x^2 + 1")
@claim("red-undecided", "")
def _(): return certify.prove_root("x^2", 0)
@claim("red-control-passes", "", expect="refuted")
def _(): return certify.prove_residual("x - 1", 1)
@claim("red-other-reason", "", expect="undecided", reason="singular-jacobian")
def _(): return certify.prove_root("abs(x)", 0)
@claim("red-typo", "", expect="undecided", reason="singular-jacobian")
def _(): return certify.prove_root("x^^2", 0)
@claim("red-unsupported", "", expect="refuted")
def _(): return [certify.prove_residual("x", 1), certify.prove_residual("x", 2)]
@claim("red-forged", "")
def _(): return certify.Result(verdict=certify.Verdict.PROVED)
@claim("red-tampered", "")
def _():
    result = certify.prove_residual("x", 0)
    result.certificate.statement.point[0] = "1"
    return result
@claim("red-float-as-proof", "")
def _(): return Measurement("x", 1, 1)
@claim("red-empty", "", expect="holds")
def _(): return []
@claim("red-nan", "", expect="fails")
def _(): return Measurement("x", float("nan"), 1)
@claim("red-off", "", expect="holds")
def _(): return [Measurement("x", 1, 1), Measurement("y", 1.2, 1, 0.1)]
@claim("red-mismatch", "")
def _(): confirm(1 > 2, "1 > 2")
@claim("red-exit", "")
def _(): sys.exit(0)
@claim("red-crash", "", cost=9)
def _(): os._exit(0)
"""


def write(tmp_path, body):
    (tmp_path / "claims.py").write_text(HEAD + body)
    return tmp_path / "claims.py"


def test_a_gate_is_green_only_when_it_observes_what_it_expects(command, tmp_path):
    done = command("gates", "run-all", "--claims", write(tmp_path, MIXED), "--json")
    found = {gate["id"]: gate for gate in done.json["gates"]}
    assert done.status == 1 and len(found) == 19 and "slow" not in found
    assert [id for id, gate in found.items() if gate["green"]] == ["true", "control", "refusal", "measured"]
    assert [found[id]["observed"] for id in ("red-false", "red-tampered", "red-crash")] == [
        "refuted",
        "rejected",
        "error",
    ]
    assert gates.verify_file(tmp_path / found["true"]["certificates"][0]).accepted
    assert not (tmp_path / "gates-out/red-tampered.cert.json").exists()
    assert r"\[b\]square\[/b\] root \| \<i\>" in (tmp_path / "gates-out/ledger.md").read_text()


def test_selection_and_the_table(command, tmp_path):
    done = command("gates", "run", "t*", "slow", "--claims", write(tmp_path, MIXED))
    assert done.status == 0 and "[b]square[/b]" in done.out and "2 green" in done.out
    assert command("gates", "run", "true", "ture", "--claims", "claims.py").status == 2


@pytest.mark.parametrize(
    ("body", "status"),
    [
        ("", 2),
        ("1/0", 2),
        ("claim('a', '')(int); claim('A', '')(int)", 2),
        ("claim('../a', '')(int)", 2),
        ("claim('a', '', expect='undecided')(int)", 2),
        ("claim('a', '', requires=['no_such_module'])(int)", 3),
    ],
)
def test_a_run_that_checks_nothing_is_never_green(command, tmp_path, body, status):
    done = command("gates", "run-all", "--claims", write(tmp_path, body))
    assert done.status == status and "Traceback" not in done.err


def test_the_built_in_flow_gates_are_green_and_match_the_committed_ones(tmp_path):
    run = gates.run("T[1-7]*", "swap*", out=tmp_path)
    committed = {
        entry.id: entry for entry in gates.read_ledger(Path(__file__).parents[2] / "artifacts/ledger.json").gates
    }
    assert run.green and {f"T{i}" for i in range(1, 8)} <= {entry.id for entry in run.gates}
    for entry in run.gates:
        assert entry.verified == committed[entry.id].verified
        assert bool(entry.certificates) == (entry.evidence == "proved")


def test_a_wrong_sign_in_the_field_turns_the_gates_red(command, tmp_path):
    shutil.copytree(Path(flows.__file__).parent, tmp_path / "flows", ignore=shutil.ignore_patterns("__pycache__"))
    field = tmp_path / "flows/field.py"
    assert field.read_text().count("append(tangent") == 1
    field.write_text(field.read_text().replace("append(tangent", "append(-tangent"))
    done = command("gates", "run", "T2", "T4", "T6", "T7", "swap-softmax", "--json")
    assert done.status == 1 and not any(gate["green"] for gate in done.json["gates"])


def test_a_refresh_keeps_a_sound_certificate_and_replaces_any_other(tmp_path):
    claims = write(tmp_path, "claim('a', '')(lambda: certify.prove_root('x^2 - 2', 1, arithmetic='arb'))")
    path = tmp_path / "out/a.cert.json"
    gates.run_all(claims=claims, out=path.parent)
    fresh = path.read_text()
    path.write_text(fresh + "\n")
    (path.parent / "a+2.cert.json").write_text("stale")
    assert gates.run_all(claims=claims, out=path.parent).green
    assert path.read_text() == fresh + "\n" and not (path.parent / "a+2.cert.json").exists()
    broken = json.loads(fresh)
    broken["witness"]["centre"] = ["1"]
    path.write_text(json.dumps(broken))
    assert gates.run_all(claims=claims, out=path.parent, full=True).green and path.read_text() == fresh
    assert {"ledger.json", "ledger-full.json"} <= {file.name for file in path.parent.iterdir()}
