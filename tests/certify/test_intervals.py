"""Both interval arithmetics, against exact rationals and against Arb's own functions at high precision."""

import math
import shutil
import subprocess
import sys
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from flint import arb, ctx
from hypothesis import given
from hypothesis import strategies as st

import certify
from certify import Enclosure, Function
from certify.arithmetic.base import Regularity
from certify.arithmetic.choice import intervals
from certify.graph.tape import ELEMENTARY

ARITHMETICS = [intervals("fast"), intervals("arb")]
both = pytest.mark.parametrize("arithmetic", ARITHMETICS, ids=["fast", "arb"])
TINY, HUGE = 5e-324, sys.float_info.max
EDGES = [0.0, TINY, 3 * TINY, 2.0**-1022, 2.0**-960, 2.0**-537, 1 - 2.0**-53, 1.0, 2.0**512, 2.0**1023, HUGE]

finite = st.floats(allow_nan=False, allow_infinity=False) | st.floats(-10, 10) | st.sampled_from(EDGES)


@st.composite
def spans(draw):
    """An interval, perhaps unbounded, and some points in it."""
    points = sorted(draw(st.lists(finite, min_size=1, max_size=3)))
    lo = draw(st.sampled_from([points[0], points[0], -math.inf]))
    return (lo, draw(st.sampled_from([points[-1], points[-1], math.inf]))), list(map(Fraction, points))


def scattered(seed, count):
    """Doubles of every size, those near the edges, and many of ordinary size."""
    rng = np.random.default_rng(seed)
    sizes = [np.ldexp(rng.uniform(1, 2, count), rng.integers(-1074, 1023, count)), EDGES]
    sizes += [rng.uniform(0, reach, count) for reach in (1, 7, 750, 3e6)]
    sizes += [np.arange(1, 60) * math.pi / 2, np.arange(200) / 32, 1 + np.arange(-20, 20) * 2.0**-52, [709.79, 710.4]]
    return np.concatenate([sign * np.asarray(part) for part in sizes for sign in (1, -1)])


def one(arithmetic, x):
    assert x[0, 0] <= x[1, 0] and x[0, 0] < math.inf and x[1, 0] > -math.inf
    assert arithmetic.name == "fast" or all(end.is_exact() for end in x.flat)
    return arithmetic.enclosures(x)[0]


@both
@given(spans(), spans(), st.integers(2, 7))
def test_rational_operations_contain_the_exact_result(arithmetic, first, second, exponent):
    a, b = (arithmetic.point([ends]).T for ends, _ in (first, second))
    total, product = one(arithmetic, arithmetic.add(a, b)), one(arithmetic, arithmetic.multiply(a, b))
    inverse, regularity = arithmetic.function("reciprocal", a)
    assert (regularity == Regularity.SMOOTH) == (not first[0][0] <= 0 <= first[0][1])
    for x in first[1]:
        assert x**exponent in one(arithmetic, arithmetic.power(a, exponent))
        assert x == 0 or 1 / x in one(arithmetic, inverse)
        assert all(x + y in total and x * y in product for y in second[1])


def test_directed_rounding_is_sound_and_tight_across_the_whole_range():
    fast, x = ARITHMETICS[0], scattered(0, 300)
    y = np.random.default_rng(1).permutation(x)
    for operation, exactly in ((fast.add, Fraction.__add__), (fast.multiply, Fraction.__mul__)):
        result = operation(fast.doubles(x), fast.doubles(y))
        for a, b, enclosure, (lo, hi) in zip(x, y, fast.enclosures(result), result.T, strict=True):
            assert exactly(Fraction(a), Fraction(b)) in enclosure
            assert hi <= math.nextafter(lo, math.inf) or abs(hi) < 2.0**-959


@both
@pytest.mark.parametrize("name", [name for name in ELEMENTARY if name not in ("abs", "sign")])
def test_elementary_functions_contain_the_true_value_within_a_few_ulps(arithmetic, name):
    points = scattered(2, 250 if arithmetic.name == "fast" else 20)
    if name in ("sqrt", "log"):
        points = points[points > 0]
    if name in ("exp", "sinh", "cosh", "tanh", "erf"):
        points = points[abs(points) < 2000]
    values = arithmetic.function(name, arithmetic.doubles(points)).values
    with ctx.workprec(2400):
        for x, lo, hi in zip(points, *values, strict=True):
            true = getattr(arb(x), name)()
            assert not true < lo and not true > hi, x
            assert not 1e-300 < abs(true) < 1e300 or arb(hi) - arb(lo) < abs(true) * 2.0**-47, x


@both
@pytest.mark.parametrize("name", ELEMENTARY)
def test_ranges_hold_every_sample_and_little_more(arithmetic, name):
    rng = np.random.default_rng(3)
    lows = rng.uniform(0.01 if name in ("sqrt", "log") else -8, 8, 60)
    highs = lows + rng.choice([0.01, 1, 3, 3.2, 6, 6.3], 60) * rng.uniform(0.9, 1, 60)
    values, regularity = arithmetic.function(name, arithmetic.point([lows, highs])[..., None])
    samples = getattr(certify, name)(np.linspace(lows, highs, 4001))
    lo, hi = values[..., 0].astype(float)
    slack = 1e-12 * (1 + abs(samples).max(axis=0))
    assert (lo <= samples.min(axis=0) + slack).all() and (samples.max(axis=0) - slack <= hi).all()
    smooth = np.broadcast_to(regularity == Regularity.SMOOTH, 60)
    assert ((hi - lo <= np.ptp(samples, axis=0) + 1e-5) | ~smooth).all()
    if name == "tan":
        assert (smooth == (np.floor(lows / math.pi + 0.5) == np.floor(highs / math.pi + 0.5))).all()


@pytest.mark.parametrize("arithmetic", ["fast", "arb"])
@pytest.mark.parametrize(
    ("formula", "box", "defined", "smooth"),
    [
        ("x + 0/x", "-1..1", False, False),
        ("x + 0/x", "1..inf", True, True),
        ("sqrt(x)", "0..1", True, False),
        ("sqrt(x)^2", "-1..1", False, False),
        ("log(x)^0", "0..1", False, False),
        ("abs(x)", "0..1", True, False),
        ("sign(x)", "-1..1", True, False),
        ("sign(x)", "1..2", True, True),
        ("x^1.5", "0..1", True, False),
        ("x^-0.5", "0..1", False, False),
        ("x^2.0", "-1..1", True, True),
        ("tan(x)", "1..2", False, False),
        ("exp(x) + atan(x) + erf(x) + sin(x)", "-inf..inf", True, True),
    ],
)
def test_an_evaluation_knows_its_regularity(arithmetic, formula, box, defined, smooth):
    found = Function(formula, "x").enclose([box], arithmetic)
    assert (found.defined, found.smooth) == (defined, smooth)


@both
@pytest.mark.parametrize("scale", [1, 1e-160, 1e-310, 1e154, math.inf])
@pytest.mark.parametrize("size", [3, 11])
@pytest.mark.parametrize("width", [0, 0.5])
def test_matrix_products_contain_the_exact_product(arithmetic, scale, size, width):
    rng = np.random.default_rng(4)
    a, b = rng.standard_normal((2, 2, size, size)) * (1 if scale == math.inf else scale)
    boxes = [np.array([m, m + width * abs(m)]) for m in (a, b)]
    corners = [np.where(rng.random(m.shape) < 0.9, box[1], box[0]) for m, box in zip((a, b), boxes, strict=True)]
    if scale == math.inf:
        boxes[0][1, 0, 0, 0] = math.inf
    product = arithmetic.enclosures(arithmetic.matmul(*map(arithmetic.point, boxes)))
    exactly = np.matmul(*(np.frompyfunc(Fraction, 1, 1)(corner) for corner in corners))
    assert all(value in enclosure for value, enclosure in zip(exactly.flat, product, strict=True))


@both
@given(st.fractions() | st.integers(-1100, 1100).map(lambda k: Fraction(2) ** k / 3))
def test_rationals_round_outward(arithmetic, value):
    assert value in one(arithmetic, arithmetic.from_enclosures([Enclosure(value, value)]))


def test_arb_writes_enormous_ends_quickly_and_outward():
    large, small = Function(["exp(x)", "exp(-x)"], "x").enclose(["1e30"], "arb").values
    assert large.lo > 10**1000 and large.hi == math.inf
    assert small.lo == 0 < small.hi < Fraction(1, 10**1000)


def test_flushed_subnormals_move_the_proof_to_arb():
    torch = pytest.importorskip("torch")
    tiny = np.array([5e-324])
    if not torch.set_flush_denormal(True):
        pytest.skip("this processor cannot flush subnormals")
    try:
        result = certify.prove_root("x^2 - 2", 1)
        assert result.certificate.arithmetic == "arb"
        # FLINT would read the smallest double as 2^-1023.
        assert certify.prove_root(lambda x: x - tiny, [0]).reason == "floating-point-mode"
        assert certify.prove_roots("x", "-1e-400..1", arithmetic="arb").reason == "floating-point-mode"
    finally:
        torch.set_flush_denormal(False)


def test_an_edit_to_a_callee_reaches_a_cached_kernel(tmp_path):
    source = Path(certify.__file__).parent
    shutil.copytree(source, tmp_path / "certify", ignore=shutil.ignore_patterns("__pycache__"))
    callee = tmp_path / "certify/arithmetic/rounding.py"
    template = "from certify.arithmetic.compiling import scalar\n@scalar\ndef callee(): return {}\n"
    (tmp_path / "caller.py").write_text(
        "from certify.arithmetic.compiling import kernel\nfrom certify.arithmetic.rounding import callee\n"
        "@kernel('intp()')\ndef caller(): return callee()\n"
    )
    for answer in (1, 22):
        callee.write_text(template.format(answer))
        program = [sys.executable, "-c", "import caller; print(caller.caller())"]
        done = subprocess.run(program, cwd=tmp_path, env={"ATTNCERT_CACHE": "cache"}, capture_output=True, text=True)
        assert (done.stdout, "Compiling" in done.stderr) == (f"{answer}\n", True)


@pytest.mark.parametrize("precision", ["200", 200.5, 52, 10**9])
def test_a_precision_is_a_whole_number_in_range(precision):
    with pytest.raises(certify.InputError, match="precision"):
        intervals("arb", precision)
