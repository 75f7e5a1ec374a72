import json
from pathlib import Path

import pytest

import certify
import gates
from gates.kinds import CHECKS

FROZEN = Path(__file__).parents[1] / "frozen"


@pytest.mark.parametrize("kind", CHECKS)
@pytest.mark.parametrize("arithmetic", [None, "arb"])
def test_each_released_certificate_still_verifies(kind, arithmetic):
    files = sorted(FROZEN.glob(f"{kind}-v[0-9]*.cert.json"))
    assert files and all(json.loads(file.read_text())["kind"] == kind for file in files)
    assert [result.reason for result in gates.verify(*files, arithmetic=arithmetic)] == [None] * len(files)


def test_a_released_ledger_still_opens():
    ledger = gates.read_ledger(FROZEN / "ledger-v1.json")
    assert ledger.gates[0].green and ledger.gates[-1].measurements and ledger.notes


@pytest.mark.parametrize(
    "change",
    [
        lambda c: c.update(kind="os.system"),
        lambda c: c.update(version=2),
        lambda c: c.update(verdict="undecided"),
        lambda c: c.update(precision=10**9),
        lambda c: c.update(sentence="Transformers cluster"),
        lambda c: c.pop("witness"),
        lambda c: c["statement"].update(point=[0]),
        lambda c: c["statement"].update(point=["9^9^9^9"]),
        lambda c: c["statement"]["function"].update(equations=["__import__('os').getpid()"]),
    ],
)
def test_a_malformed_certificate_is_rejected(recheck, change):
    assert recheck(certify.prove_residual("x", 0), change) == "rejected"


def test_exit_statuses(command, tmp_path):
    assert command("gates", "verify", ".").status == 2
    certify.prove_residual("x - 1", 2).save(tmp_path / "refutation.cert.json")
    certify.prove_root("x^2 - 2", 1, precision=200).save(tmp_path / "root.cert.json")
    done = command("gates", "verify", ".", "--json")
    assert done.status == 0 and [r["verdict"] for r in done.json["results"]] == ["refuted", "proved"]
    assert "exactly one root" in done.json["results"][1]["statement"]
    assert command("gates", "verify", ".", "--arithmetic", "fast").status == 3
    path = tmp_path / "root.cert.json"
    path.write_text(path.read_text().replace("x^2 - 2", "x^2 - 3"))
    done = command("gates", "verify", ".", "--json")
    assert done.status == 1 and [r["accepted"] for r in done.json["results"]] == [True, False]
    assert done.json["results"][1]["statement"] is None
    path.write_text(path.read_text()[:50])
    assert command("gates", "verify", path).status == 2
