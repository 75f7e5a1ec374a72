import pytest

from certify.arithmetic.fast import Fast
from gates.kinds import CHECKS
from soundness.falsify import GENERATORS, falsify


def test_no_kind_lacks_a_generator():
    assert GENERATORS.keys() == CHECKS.keys()


@pytest.mark.parametrize("kind", GENERATORS)
def test_no_false_statement_is_accepted(kind):
    tally = falsify(kind, GENERATORS[kind][1] // 4, seed=0)
    assert tally.faults == []
    assert tally.true > 0


def test_an_enclosure_that_loses_its_width_is_noticed(monkeypatch):
    add = Fast.add
    monkeypatch.setattr(Fast, "add", lambda self, a, b: add(self, a, b)[[1, 1]])
    assert any("A FALSE STATEMENT IS ACCEPTED" in fault for fault in falsify("inequality", 10, seed=0).faults)
