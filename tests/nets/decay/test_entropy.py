import subprocess
import sys
from fractions import Fraction
from pathlib import Path

import mpmath
import pytest

from certify import InputError
from gates.verifier import verify_file
from nets.decay.entropy import prove_maximum_entropy

ROOT = Path(__file__).parents[3]


@pytest.fixture(scope="module")
def proved():
    return prove_maximum_entropy(64, 2)


@pytest.mark.parametrize(("mean", "known"), [(4, "0.8199456145228047539"), (2, "1.2790867025749041445")])
def test_known_exponents(mean, known):
    result = prove_maximum_entropy(1024, mean)
    assert result.proved and all(abs(end - Fraction(known)) < 1e-19 for end in result.exponent)


@pytest.mark.parametrize("count", [2, 3, 100])
@pytest.mark.parametrize("share", ["1e-400", "0.01", "0.5", "0.9", "0.9999999999"])
def test_the_enclosure_brackets_the_mean_up_to_either_end(count, share):
    with mpmath.workdps(80):
        mean = mpmath.nstr(mpmath.mpf(share) * mpmath.log(count), 15)
        means = []
        for end in prove_maximum_entropy(count, mean).exponent:
            weights = {d: mpmath.mpf(d) ** (-mpmath.mpf(end.numerator) / end.denominator) for d in range(1, count + 1)}
            means.append(sum(mpmath.log(d) * weight for d, weight in weights.items()) / sum(weights.values()))
        assert means[0] > mpmath.mpf(mean) > means[1]


@pytest.mark.parametrize("mean", [0, -1, "4.1588830833596719"])  # log 64 is 4.15888308335967185...
def test_a_mean_out_of_reach_is_refuted(mean, recheck):
    result = prove_maximum_entropy(64, mean)
    assert result.verdict == "refuted" and recheck(result) == "accepted"
    assert recheck(result, lambda file: file["statement"].update(mean_log="4.1588830833596718")) == "rejected"
    assert recheck(result, lambda file: file.update(verdict="proved")) == "rejected"


def test_a_mean_too_near_the_end_is_undecided():
    with mpmath.workdps(200):
        assert prove_maximum_entropy(2, mpmath.nstr(mpmath.log(2), 150)).verdict == "undecided"


def test_false_statements_beside_the_true_one_are_rejected(proved, recheck):
    lo, hi = proved.exponent
    assert recheck(proved) == "accepted"
    for change in (
        {"exponent": [str(hi), str(hi + 1)]},
        {"exponent": [str(lo - 1), str(lo)]},
        {"exponent": [str(hi), str(lo)]},
        {"exponent": ["-inf", "inf"]},
        {"exponent": None},
        {"mean_log": "2.0000000000000000000001"},
        {"distances": 65},
        {"distances": 1},
        {"distances": 10**12},
    ):
        assert recheck(proved, lambda file, change=change: file["statement"].update(change)) == "rejected", change
    assert recheck(proved, lambda file: file.update(verdict="refuted")) == "rejected"


def test_doubles_accept_a_wide_enclosure_and_cannot_tell_on_a_narrow_one(proved, recheck):
    assert recheck(proved, lambda file: file["statement"].update(exponent=["0", "2"]), "fast") == "accepted"
    assert recheck(proved, arithmetic="fast") == "undecided"


@pytest.mark.parametrize(("count", "mean"), [(1, 1), (10**9, 1), (2.5, 1), (8, "many"), (8, float("nan"))])
def test_bad_input(count, mean):
    with pytest.raises(InputError):
        prove_maximum_entropy(count, mean)


def test_the_frozen_certificate_verifies_without_torch():
    frozen = ROOT / "tests/frozen/maximum-entropy-v1.cert.json"
    assert "Exactly one real gamma gives E[log d] = 4" in verify_file(frozen).statement
    script = (
        "import sys, gates.claims.decay, nets.decay.command; from gates.verifier import verify_file;"
        "assert verify_file(sys.argv[1]).accepted and not {'torch', 'transformers'} & set(sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script, frozen], cwd=ROOT).returncode == 0
