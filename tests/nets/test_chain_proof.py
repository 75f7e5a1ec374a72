import json
import math
from fractions import Fraction

import numpy as np
import pytest

import nets
from nets.checks.chain import ExactChain

SCALARS = ("second_modulus", "correlation_length", "entropy", "conditional_entropy")


def near(value, enclosure):
    return enclosure.lo - 1e-11 <= value <= enclosure.hi + 1e-11 and enclosure.hi - enclosure.lo < 1e-9


@pytest.mark.parametrize("source", ["short", "medium", "long", nets.Chain(np.random.default_rng(0).random((26, 26)))])
def test_enclosures_agree_with_the_floats_and_are_about_the_very_entries(source, recheck):
    chain, result = nets.load_chain(source), nets.prove_chain(source)
    assert all(near(getattr(chain, name), getattr(result, name)) for name in SCALARS)
    assert all(map(near, chain.stationary, result.stationary, strict=True))
    statement = result.certificate.statement
    assert ExactChain(statement.rows, statement.binary).rows[3] == [
        w / sum(chain.table.rows[3]) for w in chain.table.rows[3]
    ]
    assert recheck(result) == "accepted"


def test_a_file_of_decimals_is_read_exactly(run, tmp_path):
    (tmp_path / "two.csv").write_text("0.9,0.1\n3,7\n")
    status, output, _ = run("prove chain two.csv --json")
    report = json.loads(output)
    assert (status, report["second_modulus"]) == (0, ["0.6", "0.6"])
    assert report["stationary"] == [["0.75", "0.75"], ["0.25", "0.25"]]
    assert Fraction(report["correlation_length"][0]) < -1 / math.log(0.6) < Fraction(report["correlation_length"][1])


def test_periodic_memoryless_and_transient_chains():
    for size in (3, 25):
        cycle = nets.prove_chain(nets.Chain(np.roll(np.eye(size), 1, axis=1)))
        assert 1 in cycle.second_modulus
        assert cycle.correlation_length.lo > 1e6
        assert cycle.correlation_length.hi == math.inf
    memoryless = nets.prove_chain(nets.Chain([[1, 2], [1, 2]]))
    assert memoryless.second_modulus == (0, 0)
    assert near(0, memoryless.correlation_length)
    transient = nets.prove_chain(nets.Chain([[1, 1, 0], [0, 1, 1], [0, 1, 1]]))
    assert transient.stationary[0] == (0, 0)
    assert near(math.log(2), transient.entropy)


@pytest.mark.parametrize("field", [*SCALARS, "stationary"])
@pytest.mark.parametrize("side", [-1, 1])
def test_bounds_just_beside_the_truth_are_rejected(recheck, field, side):
    def move(content):
        pair = content["statement"][field][0] if field == "stationary" else content["statement"][field]
        pair[:] = [str(Fraction(end) + side * Fraction(1, 10**10)) for end in pair]

    assert recheck(nets.prove_chain(nets.Chain([[5, 1, 0], [1, 1, 2], [3, 0, 1]])), move) == "rejected"


@pytest.mark.parametrize(
    "change",
    [
        lambda c: c["statement"].update(rows=[["1", "0"], ["0", "1"]]),
        lambda c: c["statement"].update(rows=[["-9", "-1"], ["3", "7"]]),
        lambda c: c["statement"].update(rows=[["9", "1"], ["3"]]),
        lambda c: c["statement"]["stationary"].pop(),
        lambda c: c["witness"]["eigenvalues"].pop(),
        lambda c: c["witness"]["eigenvalues"][1].update(real=["-inf", "0.7"]),
        lambda c: c.update(verdict="refuted"),
    ],
)
def test_another_chain_or_a_partial_witness_is_rejected(recheck, change):
    assert recheck(nets.prove_chain(nets.Chain([[9, 1], [3, 7]])), change) == "rejected"
