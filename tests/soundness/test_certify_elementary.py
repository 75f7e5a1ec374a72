"""The fast elementary functions, one stage at a time, since in the whole each stage's slack hides the others' faults.

The stages run as plain Python here, above a stand-in for the stage below.
"""

import math
import sys
from fractions import Fraction

import numpy as np
import pytest
from flint import arb, ctx

from certify.arithmetic import elementary
from certify.arithmetic import taylor_tables as tables
from certify.arithmetic.fast import Fast

INF, HUGE = math.inf, sys.float_info.max
TABLES = ("exp", "log", "sin", "cos", "atan", "sinh", "tanh", "erf")
STAGES = ("_taylor", "_add_multiple", "_exp", "_log", "_sin", "_exp_halves", "_odd", "enclose_one")


@pytest.fixture(autouse=True)
def precise():
    with ctx.workprec(200):
        yield


@pytest.fixture
def interpreted(monkeypatch):
    for stage in STAGES:
        monkeypatch.setattr(elementary, stage, getattr(elementary, stage).py_func)
    monkeypatch.setattr(elementary, "fma", lambda a, b, c: float(Fraction(a) * Fraction(b) + Fraction(c)))
    return lambda stage, stand_in: monkeypatch.setattr(elementary, stage, stand_in)


def floor(value):
    nearest = float(value)
    return math.nextafter(nearest, -INF) if nearest > value else nearest


def one_cell(coefficients, radii=(), centre=0.0):
    table = np.zeros((1, tables.DEGREE + 2, 2))
    table[0, 0, 0], table[0, 1 : 1 + len(coefficients), 0], table[0, 1 : 1 + len(radii), 1] = (
        centre,
        coefficients,
        radii,
    )
    return table


def assert_holds_the_polynomial(table, lo, hi):
    found = elementary._taylor(table, lo, hi)
    (centre, _), *balls = (map(Fraction, row) for row in table[0].tolist())
    balls = [tuple(ball) for ball in balls]
    for offset in (Fraction(lo) - centre, Fraction(hi) - centre):
        value = sum(c * offset**k for k, (c, _) in enumerate(balls) if c)
        error = sum(r * abs(offset) ** k for k, (_, r) in enumerate(balls) if r)
        assert found[0] <= value - error and value + error <= found[1]


@pytest.mark.parametrize("case", ["rounding", "radii", "small radii", "wide", "underflow", "centre", "offset"])
def test_horners_rule_keeps_every_error_term(interpreted, case):
    rng = np.random.default_rng(0)
    for _ in range(40):
        (lo, hi), values = np.sort(rng.uniform(-1, 1, 2)) / 32, rng.standard_normal(tables.DEGREE + 1)
        slight = abs(lo) * 2.0**-54
        arguments = {
            "rounding": (one_cell([-values[1] * lo - values[2] * lo**2, *values[1:3]]), lo, lo),
            "radii": (one_cell([], abs(values)), lo, lo),
            "small radii": (one_cell(values[:1], abs(values[1:2]) / 1024), lo, lo),
            "wide": (
                one_cell(values * 30.0 ** np.arange(len(values)) * (rng.random(len(values)) < 0.3)),
                lo / 3,
                hi / 3,
            ),
            "underflow": (one_cell([0, values[0] * 1e-321]), lo, lo),
            "centre": (one_cell(values[:2], abs(values[2:4])), 0.0, 0.0),
            # The offset from the centre is not a double, and the polynomial magnifies its error.
            "offset": (one_cell([abs(hi) * 2.0**60, 2.0**60], centre=abs(hi)), *sorted(values[:2] * slight)),
        }
        assert_holds_the_polynomial(*arguments[case])


def test_horners_rule_covers_an_interval_whose_width_is_not_a_double(interpreted):
    for lo, hi in np.random.default_rng(1).random((40, 2)) * [-(2.0**-6), 2.0**-70]:
        assert_holds_the_polynomial(one_cell([0, 1]), lo, hi)
        assert_holds_the_polynomial(one_cell([0, 1]), -hi, -lo)


def test_horners_rule_allows_for_a_rounded_offset_on_top_of_its_own_roundings(interpreted):
    for slope, bend, x in (1 + np.random.default_rng(5).random((100, 3)) / 64).tolist():
        table = one_cell([slope * (2.0**-6 + x * 2.0**-40), slope, bend * 2.0**-20], centre=2.0**-6)
        table[0, 1, 0] -= bend * 2.0**-32
        assert_holds_the_polynomial(table, -x * 2.0**-40, -x * 2.0**-40)


@pytest.mark.parametrize("x", [0.7, 1.3])
def test_horners_rule_finds_its_cell(interpreted, x):
    lo, hi = elementary._taylor(tables.LOG, x, x)
    assert lo < arb(x).log() < hi


@pytest.mark.parametrize("span", [(-0.04, -0.04), (0.04, 0.04), (0.0, 0.04), (-0.03, 0.0), (-0.1, -0.1), (9.0, 9.0)])
def test_a_point_outside_the_remainders_cell_is_out_of_reach(interpreted, span):
    assert np.isnan(elementary._taylor(one_cell([1]), *span)).all()


def test_a_multiple_of_a_constant_is_added_outward(interpreted):
    rng = np.random.default_rng(2)
    for _ in range(40):
        (lo, hi), times, pieces = np.sort(rng.standard_normal(2)), rng.choice([-2.0, 4.0]), np.sort(rng.random((2, 2)))
        least, most = np.sort(np.frompyfunc(Fraction, 1, 1)(pieces * times)).sum(axis=0)
        found = elementary._add_multiple(lo, hi, times, pieces)
        assert 0 <= Fraction(lo) + least - Fraction(found[0]) < 1e-14
        assert 0 <= Fraction(found[1]) - Fraction(hi) - most < 1e-14


def tightest(slack):
    """In place of Horner's rule: the least interval of doubles, and then some slack."""

    def taylor(table, lo, hi):
        name = next(name for name in TABLES if getattr(tables, name.upper()) is table)
        assert table[0, 0, 0] - tables.REACH <= lo <= hi <= table[-1, 0, 0] + tables.REACH
        values = [getattr(arb(end), name)() for end in (lo, hi)]
        return min(map(floor, values)) - slack, max(-floor(-value) for value in values) + slack

    return taylor


@pytest.mark.parametrize("slack", [0, 1e-3])
@pytest.mark.parametrize("name", elementary.NAMES)
def test_the_reduction_of_an_argument_rounds_outward(interpreted, name, slack):
    interpreted("_taylor", tightest(slack))
    rng = np.random.default_rng(3)
    points = [*rng.uniform(0, 8, 40), *rng.uniform(709, 713, 5), *rng.uniform(735, 747, 12), 1e-5, 1.0, 6.0, 1e6]
    for x in points + [-x for x in points] * (name not in ("sqrt", "log")):
        lo, hi = elementary.enclose_one(elementary.NAMES.index(name), float(x))
        true = getattr(arb(x), name)() if name != "reciprocal" else 1 / arb(x)
        assert not true < lo and not true > hi, x
        assert not 1e-300 < abs(true) < 1e300 or hi - lo < (1e-14 + 4 * slack) * max(1, abs(float(true))), x


@pytest.mark.parametrize("name", ["atan", "sinh", "cosh", "tanh"])
def test_a_formula_in_other_functions_rounds_outward_at_each_operation(interpreted, name):
    for lo, other in np.random.default_rng(4).random((100, 2)).tolist():
        hi, x = 1.5 * lo, 1 + other
        interpreted("_exp", lambda y, _, ends=(lo, hi), small=(other, 1.5 * other): ends if y > 0 else small)
        interpreted("_taylor", lambda _, a, b: (a, b))
        interpreted("_add_multiple", lambda a, b, *_: (a, b))
        a, b, c, d = map(Fraction, (lo, hi, other, 1.5 * other))
        true = {
            "atan": (-1 / Fraction(x), -1 / Fraction(x)),
            "sinh": (a - d, b - c),
            "cosh": (a + c, b + d),
            "tanh": (1 - 2 / (a + 1), 1 - 2 / (b + 1)),
        }[name]
        found = elementary.enclose_one(elementary.NAMES.index(name), x)
        assert 0 <= true[0] - Fraction(found[0]) < 1e-14 and 0 <= Fraction(found[1]) - true[1] < 1e-14


@pytest.mark.parametrize("name", elementary.NAMES[2:])
@pytest.mark.parametrize("x", [-800.0, -2.0, 2.0, 720.0])
def test_a_value_out_of_reach_never_turns_into_a_bound(interpreted, name, x):
    """Past 712 one of the exponentials needs no table, so only the other is out of reach."""
    interpreted("_taylor", lambda *_: (math.nan, math.nan))
    if (name, x) not in [("log", -800), ("log", -2)] and (abs(x) == 2 or name in ("sinh", "cosh")):
        lo, hi = elementary.enclose_one(elementary.NAMES.index(name), x)
        assert math.isnan(lo) if abs(x) < 746 else INF in (-lo, hi)


def test_limits_and_arguments_past_the_reduction(interpreted):
    def at(name, x):
        return elementary.enclose_one(elementary.NAMES.index(name), x)

    assert (at("log", 0.0), at("log", INF), at("sin", INF)) == ((-INF, -HUGE), (HUGE, INF), (-1, 1))
    assert at("reciprocal", 0.0) == (-INF, INF)
    assert np.isnan([at("sin", 2.0**22), at("sin", -(2.0**22))]).all()


def test_the_compiled_kernel_and_its_fallback_enclose_every_point():
    points = np.array([0.3, 1e22, -2.5])
    for x, lo, hi in zip(points, *Fast().at("sin", points), strict=True):
        assert lo < arb(x).sin() < hi < lo + 1e-14


def test_a_stored_ball_covers_the_number():
    for number in [arb(k).sqrt() * sign for k in range(2, 30) for sign in (1, -1)] + [
        arb(1, 0.5),
        arb(0, arb(2) ** -1080),
    ]:
        middle, radius = tables._ball(number)
        assert abs(number - middle).upper() <= radius < 1e-15 + 2 * number.rad()


@pytest.mark.parametrize("name", TABLES)
def test_a_table_and_its_remainder_hold_the_function_to_the_edge_of_each_cell(name):
    for (centre, _), *balls in getattr(tables, name.upper()).tolist():
        for offset in (arb(-tables.REACH), arb(tables.REACH)):
            value = sum(arb(c, r) * offset**k for k, (c, r) in enumerate(balls))
            assert value.contains(getattr(centre + offset, name)()) and value.rad() < 1e-15


@pytest.mark.parametrize("count", [1, 2, 4])
@pytest.mark.parametrize("radius", [0, 2.0**-40])
def test_the_pieces_of_a_constant_add_up_to_an_enclosure(count, radius):
    for constant in (arb(k).log() + arb(0, radius) for k in range(2, 12)):
        pieces = tables._pieces(constant, count)
        lo, hi = (sum(map(arb, side)) for side in pieces.T)
        assert lo < constant < hi and len(pieces) == count
        assert hi - lo < 2.0 ** (-16 - 32 * count) + 3 * radius
