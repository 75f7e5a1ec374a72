import json
from fractions import Fraction
from pathlib import Path

import mpmath
import numpy as np
import pytest

import certify
from certify import Enclosure, InputError, integrate
from certify.arithmetic.balls import batches
from certify.arithmetic.choice import intervals
from certify.arithmetic.exact import Exact, objects
from certify.arithmetic.floats import Floats
from certify.checks.stepping import Method
from certify.checks.stepping import Path as Steps
from certify.checks.trajectory import set_up
from certify.graph.tape import ELEMENTARY
from certify.graph.taylor import solution_series
from certify.numbers import exact, fraction
from certify.results import Refusal
from certify.search.trajectory import make_field

CASES = json.loads((Path(__file__).parent / "data/odes-and-spectra.json").read_text())
ODES = {case["id"]: case for case in CASES if case["kind"] == "ode"}


def holds(box, values):
    return all(str(value) in side for side, value in zip(box, values, strict=True))


def solve(case, initial):
    names = case["variables"]
    return integrate(dict(zip(names, case["rhs"], strict=True)), dict(zip(names, initial, strict=True)), case["t_end"])


@pytest.mark.parametrize("case", ODES.values(), ids=ODES)
def test_the_recorded_cases(recheck, case):
    result = solve(case, case["initial"])
    assert holds(result.state, case["final"]) and holds(result.range, case["initial"])
    assert max(side.hi - side.lo for side in result.state) < (2.3e-7 if case["id"] == "lorenz" else 1e-12)
    assert recheck(result) == "accepted"


@pytest.mark.slow
def test_the_brusselator_from_its_whole_box():
    case = ODES["brusselator"]
    radius = Fraction(case["initial_radius"])
    result = solve(case, [(Fraction(x) - radius, Fraction(x) + radius) for x in case["initial"]])
    assert holds(result.state, case["final"]) and max(side.hi - side.lo for side in result.state) < 0.05


def test_the_recorded_spectrum():
    (case,) = (case for case in CASES if case["kind"] == "eig")
    found = certify.prove_spectrum(case["matrix"]).eigenvalues
    assert [[str(item.real), item.multiplicity] for item in found] == case["eigenvalues"]


@pytest.mark.parametrize("formula", [f"{name}(x*t + x^3)" for name in ELEMENTARY] + ["x^t", "1/(x - t)^5", "2^x"])
def test_taylor_coefficients_are_those_of_the_solution(formula):
    series = solution_series(certify.Function(formula, "x t").graph, 6)
    functions = vars(mpmath) | {"abs": abs}

    def along(s):
        return eval(formula.replace("^", "**"), functions, {"x": mpmath.polyval(found[::-1], s), "t": 0.25 + s / 2})

    with mpmath.workdps(40):
        # x' = f(x, t) term by term, on the polynomial found so far.
        found = [mpmath.mpf("0.7")]
        for k in range(6):
            found.append(mpmath.taylor(along, 0, k, chop=True)[k] / 2 / (k + 1))
    computed = Floats().run(series, np.array([0.7, 0.25, 0.5])).values.ravel()
    assert computed == pytest.approx(np.array(found, float), rel=1e-11, abs=1e-14)


@pytest.mark.parametrize("arithmetic", ["fast", "arb"])
@pytest.mark.parametrize("scale", [1, 1e-120, 1e100])
@pytest.mark.parametrize("width", [0, 0.3])
def test_balls_contain_exact_values(arithmetic, scale, width):
    rng, chosen = np.random.default_rng(0), intervals(arithmetic)
    graph = certify.Function(
        lambda x: np.append(x.reshape(2, 3) @ x.reshape(3, 2) * x[0] - x[1] / 3, x @ x - x.sum()), 6
    ).graph
    lows = rng.standard_normal((20, 6)) * scale
    highs = lows + width * abs(lows)
    values = batches(graph, chosen).run(chosen.point([lows, highs])).values
    for k, corner in enumerate(np.where(rng.random(lows.shape) < 0.5, lows, highs)):
        true = Exact().run(graph, objects([exact(x) for x in corner])).values
        assert all(fraction(v) in side for v, side in zip(true, chosen.enclosures(values[:, k]), strict=True))


@pytest.mark.parametrize("seed", range(2, 6))
def test_random_fields_against_mpmath(recheck, seed):
    rng = np.random.default_rng(seed)
    terms = ["x*y", "sin(x)", "y", "exp(-y^2)", "cos(t)*x", "1/(2 + x^2)", "atan(y)", "1"]
    formulas = [" + ".join(f"{rng.integers(-9, 9)}/8*{term}" for term in rng.choice(terms, 3)) for _ in "xy"]
    code = compile(", ".join(formulas).replace("^", "**"), "", "eval")
    with mpmath.workdps(27):
        solution = mpmath.odefun(lambda t, v: eval(code, vars(mpmath), {"x": v[0], "y": v[1], "t": t}), 0, [0.5, -0.25])
        for options, width in (({}, 1e-13), ({"precision": 75}, 1e-19)):
            result = integrate(dict(zip("xy", formulas, strict=True)), {"x": 0.5, "y": -0.25}, 1, **options)
            assert holds(result.state, solution(1)) and all(side.hi - side.lo < width for side in result.state)
        for times, box in result.tubes()[:3]:
            assert all(
                holds(box, solution(mpmath.mpf(t.numerator) / t.denominator)) for t in (sum(times) / 2, times.hi)
            )
    assert (
        recheck(integrate(dict(zip("xy", formulas, strict=True)), {"x": 0.5, "y": -0.25}, 1), None, "arb") == "accepted"
    )


@pytest.mark.parametrize(
    ("derivatives", "initial", "until", "parameters", "true", "slack"),
    [
        ({"x": "y", "y": "-x"}, {"x": "0.9..1.1", "y": "-0.1..0.1"}, "40*pi", None, "0.9..1.1", 1.2),
        ({"x": "-a*x"}, {"x": 1}, "log(2)", {"a": "1..2"}, "1/4..1/2", 1.6),
        ({"x": "x*(1 - x)"}, {"x": "1/10..1/2"}, "log(9)", None, "1/2..9/10", 1.6),
        ({"x": "x^2"}, {"x": "1..1.01"}, -1, None, "1/2..101/201", 1.2),
    ],
)
def test_sets_of_starts_and_parameters(recheck, derivatives, initial, until, parameters, true, slack):
    result, true = integrate(derivatives, initial, until, parameters), Enclosure.read(true)
    assert result.state[0].covers(true) and result.state[0].hi - result.state[0].lo < slack * (true.hi - true.lo)
    assert recheck(result) == recheck(result, None, "arb") == "accepted"


@pytest.mark.parametrize("wrapping", ["ball", "frame"])
@pytest.mark.parametrize("order", [2, 5])
@pytest.mark.parametrize("start", ["1/2", "0.499..0.501"])
def test_every_error_term_counts_when_the_steps_are_crude(wrapping, order, start):
    """x' = a x^2 and y' = x y, whose solution is x0 / (1 - a x0 t) and y = (x / x0)^(1 / a)."""
    arithmetic = intervals()
    function, starts = make_field({"x": "a*x^2", "y": "x*y"}, {"x": start, "y": 1}, {"a": "1..1.001"})
    equation, box = set_up(function, starts, "1", arithmetic)
    path = Steps(Method(wrapping, order, 1 if wrapping == "ball" else 2), [[1 / 128] * 64] * 2)
    state, whole = map(arithmetic.enclosures, equation.enclose(box, [path]))
    for x0 in Enclosure.read(start):
        for a in (Fraction(1), Fraction("1.001")):
            x = x0 / (1 - a * x0)
            assert x in state[0] and x in whole[0] and np.float64(float(x / x0) ** float(1 / a)) in state[1]
    with pytest.raises(Refusal):
        equation.enclose(box, [Steps(path.method, [[1.0]])])


def test_many_variables():
    result = integrate(lambda t, x: np.roll(x, 1) - x, np.eye(30, dtype=int)[0], 1)
    with mpmath.workdps(30):
        assert holds(result.state[:9], [mpmath.exp(-1) / mpmath.factorial(k) for k in range(9)])


@pytest.mark.parametrize(
    ("derivative", "start", "reason", "limit"),
    [
        ("x^2", 1, "blow-up", 1),
        ("x^2", "0.9..1.25", "blow-up", 10 / 9),
        ("-1/x", 1, "not-smooth", 0.5),
        ("1/(1 - t)", 0, "not-smooth", 1),
        ("sqrt(x)", 0, "not-smooth", 0),
        ("1 + 0/(x - 1)", 0, "not-smooth", 1),
        ("-sign(x)", 1, "not-smooth", 1),
    ],
)
def test_it_says_how_far_it_got(derivative, start, reason, limit):
    result = integrate({"x": derivative}, {"x": start}, 2)
    assert (result.verdict, result.reason, result.state) == ("undecided", reason, None)
    assert limit - 1e-6 <= result.reached <= limit


def shrink(key):
    def change(content):
        lo, hi = map(Fraction, content["statement"][key][0])
        content["statement"][key][0] = [str(lo), str((lo + hi) / 2)]

    return change


@pytest.mark.parametrize(
    "change",
    [
        shrink("state"),
        shrink("range"),
        lambda c: c["statement"].update(until="3"),
        lambda c: c["statement"].update(until="-2"),
        lambda c: c["statement"].update(initial=[["0.1", "0.6"]]),
        lambda c: c["statement"]["field"].update(equations=["x*(1 - x) + 0/(t - 1)"]),
        lambda c: c["witness"]["pieces"].pop(),
        lambda c: c["witness"].update(pieces=[]),
        lambda c: c["witness"]["pieces"][-1]["steps"].pop(),
        lambda c: c["witness"]["pieces"][-1].update(steps=[]),
        lambda c: c["witness"]["pieces"][-1]["steps"].insert(0, [-0.1, 0.1]),
    ],
)
def test_a_false_statement_or_a_broken_witness_is_rejected(recheck, change):
    assert recheck(integrate({"x": "x*(1 - x)"}, {"x": "0.1..0.5"}, 2), change) == "rejected"


@pytest.mark.parametrize(
    ("derivatives", "initial", "message"),
    [({"x": "y"}, {"x": 1}, "unknown name 'y'"), ({"x": "1"}, {"y": 1}, "lacks"), ({"x": "1"}, {"x": (2, 1)}, "empty")],
)
def test_bad_input(derivatives, initial, message):
    with pytest.raises(InputError, match=message):
        integrate(derivatives, initial, 1)


def test_a_declared_e_is_never_read_as_eulers_number():
    for call in (
        lambda: integrate({"x": "e"}, {"x": "1 - e"}, 1, {"e": 0.5}),
        lambda: certify.prove_root("x - a", 0, {"e": 0.5, "a": "1 - e"}),
        lambda: certify.prove_roots("x - e", {"x": ("0", "e")}, {"e": 0.5}),
        lambda: certify.prove_residual("x - pi", "pi", {"pi": 3}),
    ):
        with pytest.raises(InputError, match="cannot use your"):
            call()


def test_a_set_past_the_range_of_the_error_bounds_is_never_cut_down_to_it():
    result = integrate({"x": "-x"}, {"x": "-1.05e150..1.05e150"}, 0.1, timeout=2)
    assert not result.proved or any("1.05e150" in box[0] for _, box in result.tubes())


def test_the_command(command, tmp_path):
    problem = 'until = {}\n[derivatives]\ny = 0.1\nx = "x^2"\n[initial]\nx = 1\ny = [0, 0.1]\n'
    (tmp_path / "p.toml").write_text(problem.format(0.5))
    done = command("certify", "integrate", "p.toml", "--json")
    assert done.status == 0 and holds(map(Enclosure.read, done.json["state"]), ["0.15", 2])
    (tmp_path / "p.toml").write_text(problem.format(2))
    done = command("certify", "integrate", "p.toml", "--json")
    assert (done.status, done.json["reason"]) == (3, "blow-up")


def test_remainders_bounded_in_doubles_still_hold_an_arb_solution(recheck):
    """Eleven variables take the ball, which at this precision is coarse. Each is 1 / (1 + t)."""
    result = integrate(lambda t, x: -x * np.roll(x, 1), [1] * 11, 2, precision=128)
    assert result.certificate.witness.pieces[0].method.coarse
    assert all("1/3" in side and side.hi - side.lo < 1e-30 for side in result.state)

    def just_miss(content):
        content["statement"]["state"][0][0] = str(Fraction(1, 3) + Fraction(1, 10**45))

    def too_crude(content):
        content["witness"]["pieces"][0]["method"]["order"] = 8

    assert [recheck(result, change) for change in (None, just_miss, too_crude)] == ["accepted"] + ["rejected"] * 2
