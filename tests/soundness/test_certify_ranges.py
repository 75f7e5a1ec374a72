"""Ranges and domains on intervals, and values in exact arithmetic."""

import itertools
import math
from fractions import Fraction

import numpy as np
import pytest
from flint import fmpq

from certify import Enclosure, Function
from certify.arithmetic import symbolic
from certify.arithmetic.arb import Arb
from certify.arithmetic.base import Regularity
from certify.arithmetic.exact import Exact, objects
from certify.arithmetic.fast import Fast
from certify.results import Refusal

FAST, INF = Fast(), math.inf
UNDEFINED, UNKNOWN, DEFINED, SMOOTH = Regularity
SPANS = list(itertools.combinations_with_replacement([-3.0, -0.7, 0.0, 0.3, 3.0], 2))


def samples(span):
    return [x for x in (span[0], 0.0, span[1]) if span[0] <= x <= span[1]]


def regularity_of(each):
    """From the regularity at each sample."""
    return min(each) if len(set(each)) == 1 or min(each) >= DEFINED else UNKNOWN


@pytest.mark.parametrize(
    ("op", "by_sign"),
    [
        ("reciprocal", (SMOOTH, UNDEFINED, SMOOTH)),
        ("abs", (SMOOTH, DEFINED, SMOOTH)),
        ("sign", (SMOOTH, DEFINED, SMOOTH)),
        ("sqrt", (UNDEFINED, DEFINED, SMOOTH)),
        ("log", (UNDEFINED, UNDEFINED, SMOOTH)),
    ],
)
def test_the_regularity_on_an_interval_follows_from_that_at_its_points(op, by_sign):
    for span in SPANS:
        found = FAST.function(op, FAST.point([span, (1, 1)]).T).regularity
        assert found == regularity_of([by_sign[int(np.sign(x)) + 1] for x in samples(span)]), span


def test_the_regularity_of_a_real_power_follows_from_that_at_its_points():
    for base, exponent in itertools.product(SPANS, repeat=2):
        points = itertools.product(samples(base), samples(exponent))
        each = [SMOOTH if a > 0 else DEFINED if a == 0 and b > 0 else UNDEFINED for a, b in points]
        found = FAST.function("pow", FAST.point([base]).T, FAST.point([exponent]).T).regularity
        assert found == regularity_of(each), (base, exponent)


def test_a_graph_is_as_regular_as_its_worst_step():
    assert FAST.run(Function("exp(sqrt(x))", "x").graph, FAST.point([[-1], [1]])).regularity == UNKNOWN


@pytest.mark.parametrize("op", [2, 3, 6, 7, "abs", "sign", "cosh", "sqrt", "exp"])
def test_a_range_is_the_hull_of_the_values_at_the_ends_and_at_zero(op):
    for span in SPANS:
        x = FAST.point([span]).T
        found = FAST.power(x, op) if isinstance(op, int) else FAST.function(op, x).values
        points = np.array([max(0, point) if op == "sqrt" else point for point in samples(span)])
        values = points**op if isinstance(op, int) else getattr(np, op)(points)
        assert found[:, 0] == pytest.approx([values.min(), values.max()], rel=1e-14), span


def test_a_reciprocal_holds_every_value_and_is_bounded_away_from_its_pole():
    for span in SPANS:
        (found,) = FAST.enclosures(FAST.function("reciprocal", FAST.point([span]).T).values)
        points = [x for x in (*span, -1e-320, 1e-320) if span[0] <= x <= span[1] and x != 0]
        assert all(1 / Fraction(x) in found for x in points) and found.lo < INF and found.hi > -INF
        assert (found.lo > 0 or found.hi < 0) == (span[0] * span[1] >= 0 and span != (0, 0))


class Blurred(Fast):
    """It knows each function only to within `below` and `above`, so that the two ends of an enclosure differ."""

    def __init__(self, below, above):
        self.blur = np.array([-below, above])

    def at(self, op, ends):
        blur = self.blur if op != "reciprocal" else 0 * self.blur
        return super().at(op, ends) + blur.reshape(2, *[1] * ends.ndim)


WAVE_ENDS = np.array(list(itertools.combinations_with_replacement(np.arange(-13, 28) / 4, 2))).T


@pytest.mark.parametrize("op", ["sin", "cos", "tan", "atan"])
@pytest.mark.parametrize("blur", [(0, 0), (0.4, 0), (0, 0.4), (1.5, 0), (0, 1.5)])
def test_no_peak_trough_or_pole_is_missed(op, blur):
    lo, hi = WAVE_ENDS
    values, regularity = Blurred(*blur).function(op, WAVE_ENDS[..., None])
    at_ends = getattr(np, op)(WAVE_ENDS)
    true = np.array([at_ends.min(axis=0), at_ends.max(axis=0)])

    def passes(place, period):
        return np.ceil((lo - place) / period) <= np.floor((hi - place) / period)

    if op == "tan":
        poles = passes(math.pi / 2, math.pi)
        true[:, poles] = [[-INF], [INF]]
        assert (regularity[poles] == UNKNOWN).all()
    elif op != "atan":
        peak = math.pi / 2 * (op == "sin")
        true[0, passes(peak + math.pi, 2 * math.pi)], true[1, passes(peak, 2 * math.pi)] = -1, 1
    assert (values[0, :, 0] <= true[0] + 1e-12).all() and (true[1] - 1e-12 <= values[1, :, 0]).all()
    if blur == (0, 0):
        settled = ((lo != 0) & (hi != 0)) | (hi - lo < 1.5)  # the slope of cos at 0 has no sign
        assert values[:, settled, 0] == pytest.approx(true[:, settled], abs=1e-12)


def test_the_sign_of_the_values_rules_out_a_peak_where_the_slopes_do_not():
    values = Blurred(0.1, 0.1).function("cos", np.array([[3.1], [3.2]])).values
    assert values[1, 0] < -0.8


def test_a_width_is_bounded_from_above_and_not_by_the_ends():
    assert FAST.function("sin", FAST.point([[-7.5], [0.5]])).values.tolist() == [[-1], [1]]


def exact_value(formula, *point):
    values, regularity = Exact().run(Function(formula, ["x", "y"][: len(point)]).graph, objects(list(map(fmpq, point))))
    return values[0], regularity


@pytest.mark.parametrize(
    ("formula", "point", "value", "regularity"),
    [
        ("abs(x) + 10*sign(x)", [-2], -8, SMOOTH),
        ("abs(x) + 10*sign(x)", [0], 0, DEFINED),
        ("abs(x) + 10*sign(x)", [2], 12, SMOOTH),
        ("x^y", [0, 2], 0, DEFINED),
        ("x^y", [2, -3], fmpq(1, 8), SMOOTH),
        ("x^(y/3)", [8, 2], 4, SMOOTH),
        ("x^(y/2) * sqrt(x)", [12, -1], 1, SMOOTH),
        ("sqrt(x) - 6*sqrt(2)*sqrt(y)", [1080, 15], 0, SMOOTH),
        ("(1 + sqrt(x))*(1 - sqrt(x))", [3], -2, SMOOTH),
        ("1/sqrt(x) - sqrt(x)/x", [3], 0, UNKNOWN),
        ("(1/(1 + sqrt(x))) * (1/(1 - sqrt(x)))", [3], fmpq(-1, 2), UNKNOWN),
        ("exp(exp(x)) - exp(exp(x))", [1], 0, SMOOTH),
        ("0*tan(exp(x))", [1], 0, UNKNOWN),
        ("0*log(exp(x) - 9)", [1], 0, UNKNOWN),
    ],
)
def test_an_exact_value_and_its_regularity(formula, point, value, regularity):
    assert exact_value(formula, *point) == (value, regularity)


@pytest.mark.parametrize("point", [(0, 0), (0, -1), (-1, 1)])
def test_an_exact_power_outside_its_domain_is_undefined(point):
    assert exact_value("x^y", *point)[1] == UNDEFINED


@pytest.mark.parametrize(
    "formula", ["x^(1/3)", "x^exp(1)", "exp(x)^(1/3)", "1/exp(x)", "sqrt(x)", "x^(-2^30/3)", "x^(1/2^30)"]
)
def test_an_irrational_is_never_taken_for_a_rational(formula):
    assert isinstance(exact_value(formula, 9 + (formula == "sqrt(x)"))[0], symbolic.Ratio)


@pytest.mark.parametrize(
    "formula",
    [
        "x/y + y/x - (x^2 + y^2)/(x*y)",
        "x/(x + y) + y/(x + y) - 1",
        "(x/y)^3*y^3 - x*x*x",
        "(x + y)^2 - x^2 - y*(2*x + y)",
    ],
)
def test_rational_functions_follow_the_rules_of_fractions(formula):
    arithmetic = Exact(["x", "y"])
    assert arithmetic.run_on_variables(Function([formula, f"{formula} + x"], "x y").graph).values.tolist()[0] == 0
    assert all(op == "reciprocal" for op, _ in arithmetic.conditions) and bool(arithmetic.conditions) == (
        "/" in formula
    )


def test_a_reader_of_polynomials_takes_no_irrational():
    with pytest.raises(Refusal, match="irrational terms"):
        Exact(["x"], max_atoms=0).run_on_variables(Function("exp(x)", "x").graph)


def test_a_divisor_that_is_exactly_zero_is_refused():
    field = Exact(["x"]).field
    with pytest.raises(Refusal, match="exactly 0"):
        field.quotient(field.context.gen(0), field.context.constant(0))


def test_an_unbounded_end_stays_unbounded():
    for arithmetic in (FAST, Arb()):
        sides = [Enclosure(-INF, Fraction(1)), Enclosure(Fraction(2), INF)]
        assert arithmetic.enclosures(arithmetic.from_enclosures(sides)) == sides


def test_a_power_too_long_to_write_stays_a_symbol():
    assert isinstance(exact_value("x^(-2^25/3)", 8)[0], symbolic.Ratio)
