"""The maximum-entropy check on two distances, where the mean log(2) / (1 + 2^g) is known."""

import mpmath
import pytest

from certify import InputError
from certify.arithmetic.choice import intervals
from certify.certificates import NoWitness
from certify.results import Refusal
from nets.decay.entropy_check import EntropyStatement, check

FAST = intervals()

with mpmath.workdps(40):
    # Doubles cannot tell these from the means at g = 1 and at g = -inf.
    THIRD, ALMOST_ALL = str(mpmath.log(2) / 3), str(mpmath.log(2) - 1e-30)


@pytest.mark.parametrize("mean", ["0", "0.7"])
def test_a_mean_outside_the_range_is_refuted(mean):
    assert check(EntropyStatement(2, mean), NoWitness(), FAST) == "refuted"


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        (EntropyStatement(2, ALMOST_ALL), "not-outside"),
        (EntropyStatement(2, "1e-400"), "not-outside"),
        *[
            (EntropyStatement(2, THIRD, exponent), "no-sign-change")
            for exponent in [("0", "0.9"), ("1.1", "2"), ("0", "0." + "9" * 25), ("1." + "0" * 25 + "1", "2")]
        ],
        (EntropyStatement(2, THIRD, ("0", "inf")), "must be finite"),
        *[(EntropyStatement(count, "0"), "from 2 to 65536") for count in (1, 2.5, 65_537)],
    ],
)
def test_a_false_exponent_or_refutation(statement, message):
    assert check(EntropyStatement(2, THIRD, ("0.99", "1.01")), NoWitness(), FAST) == "proved"
    with pytest.raises((Refusal, InputError), match=message):
        check(statement, NoWitness(), FAST)


def test_many_distances_cannot_be_had_at_a_high_precision():
    with pytest.raises(InputError, match="times the precision"):
        check(EntropyStatement(2**13, "0"), NoWitness(), intervals("arb", 2**11 + 1))
