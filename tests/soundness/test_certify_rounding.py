"""Each rounding and each error term of the two interval arithmetics, against exact fractions."""

import itertools
import math
import sys
from fractions import Fraction

import numpy as np
import pytest
from flint import arb, ctx, fmpq

from certify import Enclosure, Function, InputError
from certify.arithmetic import fast, fast_balls, rounding
from certify.arithmetic.arb import MAX_PRECISION, Arb
from certify.arithmetic.ball_kernel import LANES, run_dots
from certify.arithmetic.balls import batches, through_doubles
from certify.arithmetic.base import Regularity
from certify.arithmetic.intervals import flushes_subnormals
from certify.numbers import nearest_float
from certify.results import Refusal

FAST, ARB, INF = fast.Fast(), Arb(53), math.inf
both = pytest.mark.parametrize("arithmetic", [FAST, ARB], ids=["fast", "arb"])
TINY, HUGE, U = 5e-324, sys.float_info.max, Fraction(1, 2**53)
SIZES = [TINY, 3 * TINY, 1e-310, 1.1e-160, 2.0**-500, 3e-20, 0.1, 1 / 3, 1.0, 1.7, 4.0, 3e20, 1.1e160, 1e308, HUGE]
DOUBLES = [0.0, *SIZES, *(-x for x in SIZES)]
ENDS = [-INF, -3.1, -1.3, -0.7, 0.0, 0.3, 1.9, 2.3, INF]
SPANS = [span for span in itertools.combinations_with_replacement(ENDS, 2) if span[0] < INF and span[1] > -INF]
exactly = np.frompyfunc(Fraction, 1, 1)


def floor(value):
    nearest = nearest_float(value)
    return nearest if nearest <= value else math.nextafter(nearest, -INF)


def outward(lo, hi):
    return floor(lo), -floor(-hi)


def times(a, b):
    return 0 if a == 0 or b == 0 else a * b if math.isinf(a) or math.isinf(b) else Fraction(a) * Fraction(b)


def hull_of_products(a, b):
    corners = [times(x, y) for x in a for y in b]
    return min(corners), max(corners)


def test_a_sum_of_doubles_is_rounded_to_its_two_neighbours():
    pairs = np.array(list(itertools.product(DOUBLES, repeat=2)))
    for (a, b), found in zip(pairs, FAST.add(*map(FAST.doubles, pairs.T)).T.tolist(), strict=True):
        total = Fraction(a) + Fraction(b)
        assert found[0] <= total <= found[1]
        assert tuple(found) == outward(total, total) or abs(b) == HUGE


def test_a_product_of_doubles_is_rounded_to_its_two_neighbours_and_keeps_its_sign():
    pairs = np.array(list(itertools.product(DOUBLES, repeat=2)))
    for (a, b), (lo, hi) in zip(pairs, FAST.multiply(*map(FAST.doubles, pairs.T)).T.tolist(), strict=True):
        product = times(a, b)
        assert lo <= product <= hi and (lo >= 0 or hi <= 0)
        assert (lo, hi) == outward(product, product) or 0 < abs(product) < 2.0**-959


def test_a_product_near_underflow_is_not_taken_for_exact():
    a = np.ldexp(1 + 2.0**-52, np.arange(-1022, -940))
    lo, hi = FAST.multiply(FAST.doubles(a), FAST.doubles(np.full(len(a), 1 + 2.0**-52)))
    assert (lo < hi).all()


def test_the_step_below_a_double():
    assert all(rounding.below(x) == math.nextafter(x, -INF) for x in [*DOUBLES, INF, -INF])


def test_a_reciprocal_is_rounded_to_its_two_neighbours():
    for x in DOUBLES[1:]:
        assert (rounding.reciprocal_down(x), rounding.reciprocal_up(x)) == outward(1 / Fraction(x), 1 / Fraction(x))
    assert rounding.reciprocal_down(INF) == rounding.reciprocal_up(INF) == 0


def test_a_square_root_is_rounded_to_its_two_neighbours():
    for x in [0.0, 2.0, 3.0, 5.0, 2 * TINY, *SIZES]:
        lo, hi = rounding.square_root(x)
        assert Fraction(lo) ** 2 <= x <= Fraction(hi) ** 2
        assert hi == (lo if Fraction(lo) ** 2 == x else math.nextafter(lo, INF)) or 0 < x < 2.0**-959


def test_the_scalar_product_of_intervals_is_the_hull_of_its_corners():
    for a, b in itertools.product(SPANS, repeat=2):
        if not math.isinf(sum(map(abs, a + b))):
            assert rounding.multiply(*a, *b) == outward(*hull_of_products(a, b))


PAIRS = list(itertools.product(SPANS, repeat=2))
PRODUCTS = np.transpose([outward(*hull_of_products(a, b)) for a, b in PAIRS])


def test_a_product_of_intervals_in_doubles_is_the_hull_of_its_corners():
    assert (FAST.multiply(*np.transpose(PAIRS, (1, 2, 0))) == PRODUCTS).all()


def test_a_product_of_intervals_on_arb_holds_its_corners_and_little_more():
    found = ARB.multiply(*ARB.point(np.transpose(PAIRS, (1, 2, 0)))).astype(float)
    assert (found[0] <= PRODUCTS[0]).all() and (PRODUCTS[1] <= found[1]).all()
    assert np.allclose(found, PRODUCTS, rtol=1e-14, atol=0)


@both
def test_a_sum_of_intervals_is_rounded_outward(arithmetic):
    a, b = np.transpose(PAIRS[::7], (1, 2, 0))
    found = arithmetic.add(arithmetic.point(a), arithmetic.point(b)).astype(float)
    assert np.allclose(found, a + b, rtol=1e-14, atol=0)
    bounded = np.isfinite(a + b).all(axis=0)
    lo, hi = exactly(a[:, bounded]) + exactly(b[:, bounded])
    assert (found[0, bounded] <= lo).all() and (hi <= found[1, bounded]).all()


@both
@pytest.mark.parametrize("width", [0, 1])
def test_runs_are_summed_outward_in_each_member_of_a_batch(arithmetic, width):
    lows = np.random.default_rng(0).standard_normal((40, 6))
    terms, starts = np.array([lows, lows + width]), np.array([0, 2, 3])
    found = arithmetic.enclosures(arithmetic.dot(arithmetic.point(terms), arithmetic.point(terms * 0 + 1), starts))
    true = np.add.reduceat(exactly(terms), starts, axis=2).reshape(2, -1).T
    assert all(0 <= lo - a < 1e-13 and 0 <= b - hi < 1e-13 for (a, b), (lo, hi) in zip(found, true, strict=True))


@both
def test_a_rational_is_enclosed_closely(arithmetic):
    for value in [Fraction(k, 7) * Fraction(10) ** power for k in range(-7, 8) for power in (-330, 0, 330)]:
        (found,) = arithmetic.enclosures(arithmetic.from_enclosures([Enclosure(value, value)]))
        assert value in found and (found.hi - found.lo < 1e-15 or abs(value) > 1)


def test_an_interval_becomes_the_least_ball_without_subnormals():
    spans = np.array(list(itertools.combinations_with_replacement(sorted(DOUBLES), 2)))
    for (lo, hi), (middle, radius) in zip(spans, rounding.midpoints_and_radii(spans.T.copy()).T.tolist(), strict=True):
        needed = max(Fraction(hi) - Fraction(middle), Fraction(middle) - Fraction(lo))
        assert needed <= radius and all(x == 0 or abs(x) >= 2.0**-970 for x in (middle, radius))
        assert radius <= max((hi / 2 - lo / 2) * 1.001, 2.0**-950) if max(-lo, hi) < 1e308 and lo < hi else True
        assert radius == 0 or not 1e-200 < lo == hi


def test_a_ball_becomes_the_least_interval():
    middles, radii = np.array(list(itertools.product(DOUBLES[:14], SIZES[:13]))).T.copy()
    true = [list(outward(m - r, m + r)) for m, r in zip(exactly(middles), exactly(radii), strict=True)]
    assert rounding.from_balls(middles, radii).T.tolist() == true


def dot_operands(case, rng, shape):
    """Midpoints and radii, on the second axis, chosen so that one error term is all that covers the truth."""
    x, nothing = rng.standard_normal(shape), np.zeros(shape)
    first = np.arange(shape[-1]) == 0
    # Each later product of radii is under half an ulp of the first, and is lost when added to it.
    lost = np.where(first, 1.0, 0.99 * 2.0**-26.5) + nothing
    cases = {"thin": (x, nothing), "wide": (x, rng.random(shape)), "underflow": (x * 1e-170, nothing)}
    return np.stack((cases | {"radii": (nothing, abs(x)), "lost radii": (nothing, lost)})[case], axis=1)


@pytest.mark.parametrize(
    ("case", "terms"), [("thin", 1), ("thin", 3), ("wide", 3), ("underflow", 2), ("lost radii", 40)]
)
def test_a_sum_of_products_of_balls_keeps_every_error_term(case, terms):
    balls = dot_operands(case, np.random.default_rng(1), (2, LANES, 2 * terms))
    memory = np.full((2, 5 + 2 * terms, 2, LANES), np.nan)
    memory[:, :3, 0], memory[:, :3, 1], memory[:, 5:] = [[0], [1], [-1]], 0, balls.transpose(0, 3, 1, 2)
    own = 5 + np.arange(terms)
    left, right = np.concatenate([own, [1, 1]]), np.concatenate([own + terms * (case != "lost radii"), [5, 6]])
    bounds = np.array([0, terms, terms + 2])
    run_dots(memory, np.array([3, 4]), bounds, left, right)
    (x, r), (y, s) = (exactly(memory[:, side]).transpose(2, 1, 0, 3) for side in (left, right))
    middle, radius = exactly(memory[:, 3:5]).transpose(2, 1, 0, 3)
    error = abs(np.add.reduceat(x * y, bounds[:-1]) - middle)
    needed = error + np.add.reduceat(abs(x) * s + r * abs(y) + r * s, bounds[:-1])
    assert (needed <= radius).all() and (radius <= needed + 1e-12).all()


def test_a_product_of_radii_is_rounded_up_even_in_a_sum_of_one_term():
    memory = np.zeros((4, 6, 2, LANES))
    memory[:, 3:5, 1] = np.random.default_rng(2).random((4, 2, LANES))
    run_dots(memory, np.array([5]), np.array([0, 1]), np.array([3]), np.array([4]))
    r, s, radius = exactly(memory[:, 3:, 1]).swapaxes(0, 1)
    assert (r * s <= radius).all()


@pytest.mark.parametrize("case", ["thin", "wide", "underflow", "radii", "lost radii"])
@pytest.mark.parametrize(("rows", "terms"), [(2, 40), (9, 1)])
def test_a_blas_product_allows_for_any_order_and_direction_of_its_roundings(case, rows, terms):
    (x, r), (y, s) = dot_operands(case, np.random.default_rng(3), (2, rows, terms))
    ends = [np.array([x - r, x + r]), np.array([y - s, y + s]).swapaxes(1, 2)]
    lo, hi = exactly(FAST.bounded_matmul(*ends))
    (x, r), (y, s) = (((b + a) / 2, (b - a) / 2) for a, b in map(exactly, ends))
    spread = abs(x) @ s + r @ abs(y) + r @ s
    assert (lo <= x @ y - spread).all() and (x @ y + spread <= hi).all()
    # Each of the roundings may be a whole ulp, and each operation may flush its result to 0.
    allowance = 2 * U * (terms * abs(x) @ abs(y) + (terms + 3) * spread) + 6 * terms * Fraction(2) ** -1022
    assert (spread + allowance <= (hi - lo) / 2).all() and ((hi - lo) / 2 < spread + 1e-10).all()


@both
@pytest.mark.parametrize("unbounded", [None, 0, 1])
def test_a_large_product_holds_its_corners_in_each_member_of_a_batch(arithmetic, unbounded):
    lows = np.random.default_rng(4).random((2, 2, 9, 9))
    boxes = np.stack([lows, 2 * lows], axis=1)
    true = np.matmul(*boxes).reshape(2, -1)
    if unbounded is not None:
        boxes[unbounded, 1, 0, 0, 0] = INF
        assert arithmetic.bounded_matmul(*arithmetic.point(boxes)) is None
    lo, hi = arithmetic.matmul(*arithmetic.point(boxes)).astype(float).reshape(2, -1)
    assert (lo <= true[0] + 1e-13).all() and (true[1] - 1e-13 <= hi).all() and (hi[-1] < 2 * true[1, -1])
    assert (hi[0] == INF) == (unbounded is not None)


@pytest.mark.parametrize("ends", [(1e160, 1e160), (-1e160, 1e160), (1.4e154, 1.4e154)])
def test_a_blas_product_that_overflows_in_one_entry_is_declined(ends):
    matrix = FAST.doubles(np.eye(2))
    matrix[:, 0, 0] = ends
    assert FAST.bounded_matmul(matrix, matrix) is None


@both
def test_an_approximate_inverse_is_finite_and_of_the_midpoint(arithmetic):
    inverse = arithmetic.approximate_inverse(arithmetic.point([[[1]], [[3]]]))
    assert inverse.astype(float) == pytest.approx(0.5)
    assert arithmetic.approximate_inverse(arithmetic.doubles(np.ones((2, 2)))) is None
    assert FAST.approximate_inverse(FAST.doubles(np.diag([1e-310, 1]))) is None
    assert ARB.approximate_inverse(ARB.point([[[1]], [[INF]]])) is None


@pytest.mark.parametrize("slight", [0.6 * 2.0**-53, -0.6 * 2.0**-53])
def test_rounding_in_either_direction_is_refused(slight):
    """The argument stands in for the mode: one of the probe's sums moves, and the other does not."""
    with pytest.raises(Refusal, match="floating-point-mode"):
        fast.check_processor(slight)


def test_a_processor_that_reads_subnormals_but_flushes_them_as_results_is_noticed():
    class Flushing(float):
        def __add__(self, _):
            return 0.0

    assert flushes_subnormals(Flushing(TINY)) and not flushes_subnormals()


def test_every_way_into_the_kernels_probes_the_processor(monkeypatch):
    x, quick = FAST.doubles([1.0]), batches(Function("x*x", "x").graph, FAST)
    monkeypatch.setattr(fast, "flushes_subnormals", lambda: True)
    calls = [(FAST.add, x, x), (FAST.rationals, [fmpq(1)]), (FAST.at, "exp", x), (quick.run, x[:, None])]
    for function, *arguments in calls:
        with pytest.raises(Refusal, match="floating-point-mode"):
            function(*arguments)


def test_arb_refuses_a_subnormal_that_the_processor_would_misread():
    torch, values = pytest.importorskip("torch"), np.array([0.0, -0.0, 1.0, TINY])
    assert ARB.point(values)[-1] == arb((1, -1074))
    if not torch.set_flush_denormal(True):
        pytest.skip("this processor cannot flush subnormals")
    try:
        assert ARB.point(values[:-1]).tolist() == [0, 0, 1]
        with pytest.raises(Refusal, match="subnormal"):
            ARB.point(values)
    finally:
        torch.set_flush_denormal(False)


@pytest.mark.parametrize("precision", [52, MAX_PRECISION + 1, 64.5])
def test_arb_holds_every_double_and_has_a_limit(precision):
    with pytest.raises(InputError, match="precision"):
        Arb(precision)


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("exponent", [2**18 - 9, 2**19, -(2**18) - 19, -(2**19)])
def test_an_end_too_long_to_write_moves_outward(sign, exponent):
    value = sign * 1023 * Fraction(2) ** exponent
    lo, hi = (ARB.end(arb((sign * 1023, exponent)), upper) for upper in (False, True))
    assert lo < value < hi and (lo >= 0 or hi <= 0)


@pytest.mark.parametrize("name", ["exp", "sinh", "cosh", "tanh", "erf", "atan"])
@pytest.mark.parametrize("x", [-(2.0**61), -0.3, 0.0, 0.3, 2.0**61])
def test_arb_encloses_a_function_where_it_would_give_up(name, x):
    lo, hi = ARB.at(name, ARB.point([x]))[:, 0]
    with ctx.workprec(300):
        true = getattr(arb(x), name)()
        assert not true < lo and not true > hi
    assert (lo.is_finite() and lo >= 0) or (hi.is_finite() and hi <= 0)
    assert abs(x) > 1 or hi - lo < 1e-14


@pytest.mark.parametrize("name", ["exp", "sinh", "tanh"])
def test_arbs_bounds_do_not_fall_as_the_argument_passes_its_reach(name):
    for sign, side in ((1, 0), (-1, 1)):
        at_edge, beyond = ARB.at(name, ARB.point([sign * 2.0**60, sign * 2.0**200]))[side]
        assert at_edge == beyond or name == "tanh"


def test_arb_at_the_ends_of_a_domain():
    (root_lo, root_hi), (log_lo, log_hi) = (ARB.at(name, ARB.point([0, 4, INF])) for name in ("sqrt", "log"))
    assert root_hi.astype(float).tolist() == [0, 2, INF] and root_lo[1] == 2
    assert float(log_lo[0]) == -INF and float(log_hi[2]) == INF and 1.38 < log_lo[1] < log_hi[1] < 1.39
    assert ARB.at("atan", ARB.point([-INF]))[0, 0] < -1.5


@pytest.mark.parametrize("power", [-400, -320, 0, 400])
def test_arbs_boxes_are_rounded_outward_on_their_way_through_doubles(power):
    arithmetic, values = Arb(), [fmpq(k, 7) * fmpq(10) ** power for k in range(-6, 7)]
    thin = arithmetic.rationals(values)
    for boxes in (thin, np.array([thin[0, :-1], thin[1, 1:]])):
        found = through_doubles(Function("x", "x").graph, arithmetic)(boxes[..., None]).values[..., 0]
        assert (found[0] <= boxes[0]).all() and (boxes[1] <= found[1]).all()


def mixed(x):
    square = x.reshape(2, 2) @ x.reshape(2, 2)
    return np.append(1 / (square[0] + 9) * x[0] - x[1] ** 3 / 3, [np.abs(x[3]) + 1 / (x[2] + 5), x @ x])


@both
@pytest.mark.parametrize("width", [0, 0.01])
def test_a_batch_of_balls_holds_exact_values_and_reports_its_worst_step(arithmetic, width, monkeypatch):
    monkeypatch.setattr(fast_balls, "_MEMORY", 1)
    function, lows = Function(mixed, 4), np.random.default_rng(5).uniform(-1, 1, (LANES + 2, 4))
    lows[-1, 3] = 0
    values, regularity = batches(function.graph, arithmetic).run(arithmetic.point([lows, lows + width]))
    for corners in (lows, lows + width):
        true = np.ravel([function.exact(corner) for corner in corners])
        assert all(
            v in side and side.hi - side.lo < 0.2 for v, side in zip(true, arithmetic.enclosures(values), strict=True)
        )
    assert (regularity[0], regularity[-1]) == (Regularity.SMOOTH, Regularity.DEFINED)


@both
def test_a_ball_that_overflows_bounds_nothing(arithmetic):
    values = batches(Function("x*x - x", "x").graph, arithmetic).run(arithmetic.point([[[1.0]], [[INF]]])).values
    assert arithmetic.enclosures(values) == [(-INF, INF)]
