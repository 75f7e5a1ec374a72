import math
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from certify import Enclosure, InputError
from certify.numbers import Range, fraction, spell


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("0.1", Fraction(1, 10)),
        (" 5 / 3 ", Fraction(5, 3)),
        ("−1.5E-3", Fraction(-3, 2000)),
        (".5", Fraction(1, 2)),
        (0.1, Fraction(1, 10)),
        (1.23456789012e-30, Fraction(123456789012, 10**41)),
        (Decimal("1.10"), Fraction(11, 10)),
        (np.float64(0.1), Fraction(0.1)),
        (np.float32(0.1), Fraction(float(np.float32(0.1)))),
        ("9" * 5000, Fraction(10**5000 - 1)),
    ],
    ids=range(10),
)
def test_numbers_mean_what_was_typed(typed, meant):
    assert fraction(typed) == meant


@pytest.mark.parametrize("typed", [5 / 3, math.pi, math.nan, "nan", "", ".", "1/0", "1e999999999", "1,5", True, 1j])
def test_what_is_not_an_exact_number_is_refused(typed):
    with pytest.raises(InputError):
        fraction(typed)


@given(st.fractions() | st.floats(allow_nan=False, allow_infinity=False).map(Fraction))
def test_spelling_is_exact(value):
    assert Fraction(spell(value)) == value == fraction(spell(value))


@given(st.fractions(), st.fractions(min_value=0))
def test_rounding_is_outward_and_slight(lo, width):
    rounded = Enclosure(lo, lo + width).rounded()
    assert rounded.covers(Enclosure(lo, lo + width))
    assert rounded.hi - rounded.lo <= width * Fraction(11, 10)


def test_ranges_know_their_ends():
    assert [x in Range.read("(0..1]") for x in (0, "1/2", 1, 2)] == [False, True, True, False]
    assert Range.read("1..inf") == (1, math.inf, True, False)
    for empty in ("1..0", "1..1", "inf..inf", "1..2..3", "-1...1"):
        with pytest.raises(InputError):
            Range.read(empty)


@pytest.mark.parametrize("kind", [np.float64, np.float32, np.float16])
def test_subnormals_are_read_while_the_processor_flushes_them(kind):
    import torch

    values = np.finfo(kind).smallest_subnormal * np.array([1, -5, 0, -0.0], kind)
    meant = [Fraction(float(value)) for value in values]
    torch.set_flush_denormal(True)
    try:
        assert list(map(fraction, values)) == meant
    finally:
        torch.set_flush_denormal(False)


@pytest.mark.parametrize("read", [fraction, Range.read])
@pytest.mark.parametrize("text", ["1" * 10**6 + "x", "1" + " " * 10**6 + "x"], ids=["digits", "spaces"])
def test_long_junk_is_refused_without_backtracking(read, text):
    with pytest.raises(InputError):
        read(text)
