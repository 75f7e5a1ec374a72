"""False statements about a chain, and exact oracles for the bounds that it shares with the blocks."""

import math
from fractions import Fraction

import mpmath
import pytest
from msgspec.structs import replace

from certify import Enclosure, InputError
from certify.arithmetic.choice import intervals
from certify.checks.spectrum import Basis, Eigenvalue
from certify.results import Refusal
from nets.checks.bounds import modulus_bounds, squared_modulus
from nets.checks.chain import ChainStatement, ChainWitness, ExactChain, check, correlation_length, second_modulus

FAST, ANY = intervals(), ("-inf", "inf")


def rectangle(real, imag=0, multiplicity=1):
    return Eigenvalue(Enclosure.read(real), Enclosure.read(imag), multiplicity)


def witness(*reals, basis=None):
    return ChainWitness([rectangle(real).stored() for real in reals], basis)


TRUE = ChainStatement(
    [["9", "1"], ["0.3", "0.7"]],
    stationary=[("0.75", "0.75"), ("0.25", "0.25")],
    entropy=("0.5623", "0.5624"),
    conditional_entropy=("0.3965", "0.3966"),
    second_modulus=("0.6", "0.6"),
    correlation_length=("1.9576", "1.9577"),
)
EXACTLY, BASIS = witness(1, "0.6"), Basis([(1.0, 0.0), (0.6, 0.0)], [[1.0, 1.0], [1.0, -3.0]])


def identity(size):
    return [[str(int(i == j)) for j in range(size)] for i in range(size)]


@pytest.mark.parametrize(
    ("change", "witnessed", "message"),
    [
        ({"stationary": [ANY, ("0.26", "1")]}, EXACTLY, "the stationary law"),
        ({"stationary": [ANY]}, EXACTLY, "the stationary law"),
        ({"entropy": ("0.5624", "1")}, EXACTLY, "an entropy"),
        ({"binary": True}, EXACTLY, "the stationary law"),
        ({}, witness(1, "0.5"), "left out"),
        ({}, witness("0.99..1.01", "0.4..0.5", basis=BASIS), "Gershgorin"),
        ({}, witness(1, "0.5..0.6"), "lambda_2"),
        ({}, witness(1, "-inf..0.6"), "not finite"),
        ({"correlation_length": ("1.9577", "2")}, EXACTLY, "correlation length"),
        ({"rows": identity(2)}, EXACTLY, "more than one"),
        ({"rows": [["1", "1"], ["-1", "3"]]}, EXACTLY, "negative"),
        ({"rows": [["1", "1"], ["0", "0"]]}, EXACTLY, "all 0"),
        ({"rows": [["1", "1"], ["1"]]}, EXACTLY, "square"),
        ({"rows": [["1"]]}, EXACTLY, "square"),
        ({"rows": identity(301)}, EXACTLY, "2 to 300"),
        (
            {"rows": [["1"] * 65] * 65, "stationary": [ANY] * 65, "entropy": ANY, "conditional_entropy": ANY},
            EXACTLY,
            "a basis is needed",
        ),
    ],
)
def test_a_false_chain(change, witnessed, message):
    assert check(TRUE, EXACTLY, FAST) == "proved"
    with pytest.raises((Refusal, InputError), match=message):
        check(replace(TRUE, **change), witnessed, FAST)


def test_every_double_is_within_the_limit_on_entries():
    assert ExactChain([["5e-324", "1.7e308"], ["1e-400", "1"]], binary=True).size == 2


def test_only_one_copy_of_the_eigenvalue_1_is_set_aside():
    one = rectangle(1)
    assert second_modulus([one, rectangle("-0.5..-0.25"), rectangle(0)]) == (0.25, 0.5)
    assert second_modulus([one, rectangle("0.75..1", "0.125..1"), rectangle(0)]).hi == 1
    assert second_modulus([rectangle("0.5..2", "-1..1", 2), rectangle(0)]) == (0.5, 1)


@pytest.mark.parametrize(
    ("real", "imag", "expected"), [("1..2", "-4..-3", (10, 20)), ("-1..2", "-4..3", (0, 20)), ("-3..-2", "5", (29, 34))]
)
def test_the_squared_modulus_of_a_rectangle(real, imag, expected):
    assert squared_modulus(rectangle(real, imag)) == expected


def test_an_unbounded_rectangle_has_no_modulus():
    with pytest.raises(Refusal, match="not finite"):
        squared_modulus(rectangle(0, "0..inf"))


@pytest.mark.parametrize(("modulus", "expected"), [("1.99", (1, 2)), ("2", (2, 2)), ("2.01", (2, 3))])
def test_a_modulus_is_rounded_outward(modulus, expected):
    assert modulus_bounds([rectangle(modulus), rectangle(0)], Fraction(1)) == expected


def test_the_correlation_length_is_enclosed_past_the_last_bit():
    lo, hi = correlation_length(Enclosure.read("1/4..3/4"))
    with mpmath.workdps(100):
        least, greatest = (Fraction(str(-1 / mpmath.log(m))) for m in (0.25, 0.75))
    assert 0 < least - lo < 1e-30 and 0 < hi - greatest < 1e-30


def test_the_correlation_length_at_both_ends():
    assert correlation_length(Enclosure.read("-1..0")) == (0, 0)
    assert correlation_length(Enclosure.read("0..inf")) == (0, math.inf)
    for modulus in ("1", "1..2"):
        lo, hi = correlation_length(Enclosure.read(modulus))
        assert lo > 1e11 and hi == math.inf
