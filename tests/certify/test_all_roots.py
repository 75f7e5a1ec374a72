import json
import os
import signal
from fractions import Fraction
from itertools import product
from pathlib import Path

import mpmath
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import certify
from certify import InputError, prove_roots
from certify.arithmetic.choice import intervals
from certify.checks import tiling
from certify.graph.slopes import with_slopes
from certify.search import exploration
from certify.search.merging import MAX_BOXES, merge

CASES = json.loads((Path(__file__).parent / "data" / "roots.json").read_text())
MAY_END_UNDECIDED = {"zero_over_x", "cancelled_pole", "log_midpoint_outside", "rate_of_return", "numerator_only"}


def holds(box, point, digits=24):
    """Whether the box holds a point that is given to so many digits."""
    slack = [abs(Fraction(x)) / 10**digits for x in point]
    return all(s.lo - e <= Fraction(x) <= s.hi + e for s, x, e in zip(box, point, slack, strict=True))


def assert_exactly(result, points):
    assert len(result.roots) == len(points)
    assert all(sum(holds(box, point) for box in result.roots) == 1 for point in points)


@pytest.mark.parametrize("case", [case for case in CASES if case.get("roots_listed", True)], ids=lambda c: c["id"])
def test_no_root_is_lost_or_invented(case, recheck):
    result = prove_roots(case["equations"], dict(zip(case["variables"], case["box"], strict=True)))
    assert_exactly(result, case["simple_roots"])
    assert all(any(holds(box, point) for box in result.undecided_boxes) for point in case["singular_roots"])
    assert result.proved == (not case["singular_roots"] and case["id"] not in MAY_END_UNDECIDED)
    assert result.proved == (not result.undecided_boxes)
    assert len(result.undecided_boxes) <= 3
    assert all(side.hi - side.lo < 0.01 for box in result.undecided_boxes for side in box)
    if result.proved:
        assert recheck(result) == "accepted"
        assert case.get("benchmark") or recheck(result, arithmetic="arb") == "accepted"


def test_infinitely_many_roots_stop_at_the_limit(monkeypatch):
    monkeypatch.setattr(exploration, "MAX_ROOTS", 50)
    result = prove_roots("sin(x)", ("-inf", "inf"))
    assert (result.reason, len(result.roots)) == ("too-many-roots", 50)
    for k in [*range(-200, 200), 10**40]:
        root = Fraction(str(mpmath.mpf(k) * mpmath.pi))
        assert any(holds(box, [root], 14) for box in result.roots + result.undecided_boxes)


def test_a_system_must_be_square():
    with pytest.raises(InputError, match="1 equations in 2 variables"):
        prove_roots("x*y", {"x": (-1, 1), "y": (-1, 1)})


@pytest.mark.parametrize("seed", range(24))
def test_planted_roots_are_all_found(seed, recheck):
    """A grid of roots, sheared by a unimodular matrix. Eighths put many on cutting planes and on the edge."""
    random = np.random.default_rng(seed)
    size = 1 + seed % 3
    lower, upper = (np.eye(size, dtype=int) + np.tril(random.integers(-1, 2, (size, size)), -1) for _ in range(2))
    matrix = lower @ upper.T
    planted = [[Fraction(int(k), 8) for k in random.choice(33, 3, replace=False) - 16] for _ in range(size)]
    warp = [lambda t: t, certify.sinh, certify.atan, lambda t: t / (2 + certify.cos(t))][seed % 4]

    def system(x):
        return [warp(y - a) * (y - b) * (y - c) for y, (a, b, c) in zip(matrix @ x, planted, strict=True)]

    inverse = np.rint(np.linalg.inv(matrix)).astype(int).astype(object)
    points = [inverse @ np.array(values, object) for values in product(*planted)]
    result = prove_roots(system, [(-2, 2)] * size)
    assert result.proved
    assert_exactly(result, [point for point in points if max(map(abs, point)) <= 2])
    assert recheck(result, arithmetic="arb" if size < 3 else None) == "accepted"


@settings(max_examples=60)
@given(st.dictionaries(st.fractions(-3, 3, max_denominator=12), st.sampled_from([-2, -1, 1, 1, 1, 2, 3]), max_size=5))
def test_simple_roots_are_proved_among_poles_and_multiple_roots(orders):
    result = prove_roots("*".join(["1", *(f"(x - ({r}))^({k})" for r, k in orders.items())]), {"x": (-3, 3)})
    assert_exactly(result, [[r] for r, k in orders.items() if k == 1])
    assert all(any(holds(box, [r]) for box in result.undecided_boxes) for r, k in orders.items() if k > 1)
    assert result.proved == all(k <= 1 for k in orders.values())


@pytest.mark.parametrize(
    ("equations", "box", "count"),
    [
        ("sin(x)", (0, "2*pi"), 3),
        ("cos(x) = 1/2", ("-pi/3", "pi/3"), 2),
        ("tan(x) = sqrt(3)", (0, "pi/3"), 1),
        ("x^2 - 2", (0, "sqrt(2)"), 1),
        ("exp(x) - 2", (0, "log(2)"), 1),
        ("x - 1/3", ("1/3", "1/3"), 1),
        ("x - 1/3 - 1e-60", (0, "1/3"), 0),
        ("sin(x + 1e-30)", (1, "pi"), 1),
        ("sin(x - 1e-30)", (1, "pi"), 0),
        (["x*(2 - x^2 - y)", "y*(3 - y^2 - x/2)"], {"x": (0, 10), "y": (0, 10)}, 4),
        ("x^2 - 2*x + 1 - 1e-20", (0, 3), 2),
        ("x^2 - 2*x + 1 + 1e-20", (0, 3), 0),
        ("exp(-x^2)*(x - 1)", (-100, 100), 1),
        ("tan(x) = x", (1, 20), 5),
        (["1/(x - y) = 1", "x^2 + y^2 = 4"], {"x": (-3, 3), "y": (-3, 3)}, 2),
        (["x*y = 1", "x = y"], {"x": "-inf..inf", "y": "-inf..inf"}, 2),
        ("x^x = 2", (0, 3), 1),
        ("erf(x) - tanh(x) = 0.01", (-5, 5), 2),
        ("abs(x) + cosh(x) = 3", (-5, 5), 2),
    ],
)
def test_edges_poles_and_close_roots_are_settled(recheck, equations, box, count):
    result = prove_roots(equations, box)
    assert (result.verdict, len(result.roots)) == ("proved", count)
    assert recheck(result) == recheck(result, arithmetic="arb") == "accepted"


@pytest.mark.parametrize(
    ("equation", "box", "reason", "point"),
    [
        ("atan(x) + atan(1/x) - pi/2 + x - 2", (1, 2), "root-on-edge", 2),
        ("x - 1e400", (0, "inf"), "unbounded", 10**400),
        ("abs(x - 1) + 2*x - 2", (0, 3), "unresolved", 1),
        ("sign(x) - 1", (-1, 1), "unresolved", "0.5"),
    ],
)
def test_what_is_not_decided_is_returned(equation, box, reason, point):
    result = prove_roots(equation, box)
    assert (result.reason, result.roots, result.certificate) == (reason, [], None)
    assert any(point in box[0] for box in result.undecided_boxes)


LINE_AND_POINT = (["(x - y)*(x - 1)", "(x - y)*(y + 1)"], {"x": (-2, 2), "y": (-2, 2)})


def assert_line_is_kept(result):
    assert all(any(holds(box, [t, t]) for box in result.undecided_boxes) for t in np.linspace(-2, 2, 41))
    assert len(result.undecided_boxes) <= MAX_BOXES
    assert any(holds(box, [1, -1]) for box in result.roots + result.undecided_boxes)


def test_the_time_budget_keeps_everything():
    result = prove_roots(*LINE_AND_POINT, timeout=0.05)
    assert result.reason == "timeout"
    assert_line_is_kept(result)


def test_the_memory_budget_keeps_everything(monkeypatch):
    monkeypatch.setattr(tiling, "MEMORY_BUDGET", 50_000)
    result = prove_roots(*LINE_AND_POINT)
    assert (result.reason, len(result.roots)) == ("too-many-boxes", 1)
    assert_line_is_kept(result)


def test_ctrl_c_keeps_everything(monkeypatch):
    monkeypatch.setattr(exploration.Budget, "show", lambda *_: os.kill(os.getpid(), signal.SIGINT))
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        result = prove_roots(*LINE_AND_POINT)
        assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    finally:
        signal.signal(signal.SIGINT, before)
    assert (result.reason, len(result.roots)) == ("interrupted", 1)
    assert_line_is_kept(result)


def test_a_wrong_search_proves_nothing(monkeypatch):
    compile_program = exploration.compile_program
    other = certify.Function("x^2 - 5", "x").graph
    monkeypatch.setattr(exploration, "compile_program", lambda *_: compile_program(other, with_slopes(other), None))
    monkeypatch.setattr("certify.search.roots.look_again", lambda _: None)
    result = prove_roots("x^2 - 2", (0, 3))
    assert not result.proved
    assert any(holds(box, ["1.41421356237309504880168872"]) for box in result.roots + result.undecided_boxes)


@pytest.mark.parametrize("digits", [30, 2000])
def test_any_number_of_digits(recheck, digits):
    everything = prove_roots("exp(x) = 3*x", (-5, 1), digits=digits)
    one = certify.prove_root("exp(x) = 3*x", "0.5", digits=digits)
    with mpmath.workdps(digits + 700):
        mantissa, exponent = (-mpmath.lambertw(mpmath.mpf(-1) / 3)).man_exp
    for (side,) in (*everything.roots, one.box):
        assert int(mantissa) * Fraction(2) ** int(exponent) in side
        assert side.hi - side.lo < Fraction(1, 2 * 10**digits)
    assert recheck(everything) == recheck(one) == "accepted"


def test_digits_are_significant_for_a_small_coordinate():
    ((_, y),) = prove_roots(["x^3 = 2", "1e40*y = x"], {"x": (0, 2), "y": (-1, 1)}, digits=20).roots
    assert 0 < y.hi - y.lo < y.lo / 10**20


def leave_out_a_root(content):
    del content["statement"]["roots"][0]


def leave_out_a_root_and_its_witness(content):
    del content["statement"]["roots"][0], content["witness"]["neighbourhoods"][0]


def call_its_tiles_empty(content):
    tiles = content["witness"]["neighbourhoods"][0]["tiles"]
    leave_out_a_root_and_its_witness(content)
    content["witness"]["combined"] += tiles
    content["witness"]["weights"] += [[1.0, 0.5]] * len(tiles)
    content["witness"]["cleared"] += tiles


def give_its_tiles_to_another(content):
    first, second = content["witness"]["neighbourhoods"][:2]
    second["tiles"] += first["tiles"]
    leave_out_a_root_and_its_witness(content)


def count_a_root_twice(content):
    for rows in (content["statement"]["roots"], content["witness"]["neighbourhoods"]):
        rows.insert(0, rows[0])


def move_a_root(content):
    content["statement"]["roots"][0][0] = [
        str(Fraction(end) + Fraction(1, 10**9)) for end in content["statement"]["roots"][0][0]
    ]


def claim_one_root_in_a_box_with_two(content):
    content["statement"]["roots"][0] = [["-2", "2"], ["-2", "2"]]


def widen_a_neighbourhood(content):
    content["witness"]["neighbourhoods"][0]["radius"] = [10.0, 10.0]


def shrink_the_box_past_a_root(content):
    content["statement"]["box"][0][1] = "0.99999999999999999999999999"


def widen_the_box_over_a_root(content):
    content["statement"]["box"][0][0] = "-5"


def change_an_equation(content):
    content["statement"]["function"]["equations"][1] += " + 1e-9"


def pin_a_wrong_value(content):
    content["witness"]["neighbourhoods"][1]["sharper"]["pins"]["x"] = "1 - 1e-30"


def drop_a_pin(content):
    del content["witness"]["neighbourhoods"][1]["sharper"]["pins"]["y"]


def cut_a_tile_that_is_not_there(content):
    content["witness"]["cuts"]["tiles"][0] = 5


def name_a_negative_tile(content):
    content["witness"]["cleared"] = [-1]


def shorten_a_centre(content):
    content["witness"]["neighbourhoods"][0]["centre"].pop()


@pytest.mark.parametrize("arithmetic", ["fast", "arb"])
@pytest.mark.parametrize(
    "change",
    [
        leave_out_a_root,
        leave_out_a_root_and_its_witness,
        call_its_tiles_empty,
        give_its_tiles_to_another,
        count_a_root_twice,
        move_a_root,
        claim_one_root_in_a_box_with_two,
        widen_a_neighbourhood,
        shrink_the_box_past_a_root,
        widen_the_box_over_a_root,
        change_an_equation,
        pin_a_wrong_value,
        drop_a_pin,
        cut_a_tile_that_is_not_there,
        name_a_negative_tile,
        shorten_a_centre,
    ],
)
def test_a_false_statement_is_rejected(recheck, change, arithmetic):
    result = prove_roots(["(x - 1)*(x^2 - 2)*(x + 4)", "y = x/2"], {"x": (-3, 1), "y": (-3, 3)})
    assert (len(result.roots), recheck(result, arithmetic=arithmetic)) == (2, "accepted")
    assert recheck(result, change, arithmetic) == "rejected"


@pytest.mark.parametrize("undefined", ["x - 1 + 0/(x - 1)", "x - 1 + 0*log(x - 1)", "x - 1 + 0*sqrt(x - 1.5)"])
def test_a_root_where_the_function_is_undefined_is_rejected(recheck, undefined):
    def change(content):
        content["statement"]["function"]["equations"] = [undefined]

    assert recheck(prove_roots("x - 1", (0, 1)), change) == "rejected"


@pytest.mark.parametrize("seed", range(20))
def test_slopes_enclose_every_difference(seed):
    random = np.random.default_rng(seed)
    matrix = random.integers(-3, 4, (3, 3))

    def system(x):
        square = np.outer(x, x) @ (np.outer(x, x**2) + matrix)
        return [(square @ x)[0], x[0] ** 2 * x[1] ** 3 / (5 + x[2]), certify.sin(x[0] * x[1]) + (3 + x[1]) ** x[2]]

    function, fast = certify.Function(system, 3), intervals()
    lo, centre, hi = np.sort(random.uniform(-1, 1, (3, 3)), axis=0)
    box = np.array([lo, hi])
    table = fast.run(with_slopes(function.graph), np.hstack([box, fast.doubles(centre)]))
    assert table.smooth
    for x in [*map(np.array, product(*box.T)), *random.uniform(lo, hi, (20, 3))]:
        points, centres = (fast.doubles(np.tile(each, (3, 1))) for each in (x, centre))
        least, most = tiling.centred_form(table.values, points, centres, fast)
        assert (least - 1e-12 <= function(x)).all() and (function(x) <= most + 1e-12).all()


@pytest.mark.parametrize("count", [1, 300, 20_000])
def test_merging_drops_no_tile(count):
    random = np.random.default_rng(count)
    lo = random.standard_normal((count, 3)) * 10.0 ** random.integers(-3, 9, (count, 1))
    ends = np.array([lo, lo + random.uniform(0, 1e-3, lo.shape)])
    ends[1, 0, 0] = np.inf
    boxes = np.array([tiling.outward_doubles(box) for box in merge(ends)])
    assert len(boxes) <= MAX_BOXES
    assert ((boxes[:, None, 0] <= ends[0]) & (ends[1] <= boxes[:, None, 1])).all(axis=-1).any(axis=0).all()


@pytest.mark.parametrize(
    ("box", "options", "message"),
    [
        ((2, 1), {}, "lower end first"),
        (("pi", 3), {}, "lower end first"),
        ((0, "log(-1)"), {}, "not a finite real number"),
        ((0, 1, 2), {}, "two ends"),
        (("inf", "inf"), {}, "empty"),
        ({}, {}, "from 1 to 300 variables"),
        ((0, 1), {"digits": 0}, "digits"),
        ((0, 1), {"timeout": 0}, "timeout"),
        ({"x": (0, 1)}, {"parameters": {"p": (1, 2)}}, "follows one branch"),
    ],
)
def test_bad_input_is_named(box, options, message):
    with pytest.raises(InputError, match=message):
        prove_roots("x - 1/2", box, **options)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("", r"expected a \[variables\] table"),
        ("[variables]\nx = 1", r"line 3: the range of 'x': expected two ends"),
        ("[variables]\nx = [1, 0]", r"line 3: .*lower end first"),
        ("[variables]\nx = [0, true]", r"line 3: .*expected a real number"),
        ("[variables]\nx = [0, nan]", r"line 3: .*not a finite number"),
        ('[variables]\nx = [0, "2pi"]', r"line 3: .*write 2\*pi"),
        ("[variables]\nx = [0, 1]\n[guess]\ny = 1", r"needs a starting value for 'x'"),
    ],
)
def test_a_bad_problem_file_names_its_line(tmp_path, table, message):
    (tmp_path / "p.toml").write_text(f'equations = ["x - 1"]\n{table}\n')
    with pytest.raises(InputError, match=message):
        certify.read_problem(tmp_path / "p.toml")


def test_the_command(command, tmp_path):
    (tmp_path / "p.toml").write_text('equations = ["(x - 0.1)*(x - 2)^2"]\n[variables]\nx = [0.1, inf]\n')
    done = command("certify", "roots", "p.toml", "--json", "--timeout", 10)
    assert (done.status, done.json["reason"], done.json["roots"]) == (3, "unresolved", [[["0.1", "0.1"]]])
    ((side,),) = done.json["undecided"]
    assert Fraction(side[0]) <= 2 <= Fraction(side[1])
    done = command("certify", "root", "p.toml")
    assert done.status == 2 and "needs a [guess] table" in done.err


@pytest.mark.parametrize(
    "function", [lambda x, p: x**p - 4, lambda x, p: x ** (2 * p - 2) - 4, lambda x, p: x ** (p**3 / (p + 2)) - 4]
)
def test_an_integer_parameter_as_exponent_keeps_the_negative_roots(function):
    assert len(certify.prove_roots(function, {"x": "-3..3"}, {"p": 2}).roots) == 2


@pytest.mark.parametrize(("text", "count"), [("x^sqrt(4) - 4", 1), ("x^p - 4", 2), ("x^2 - 4", 2), ("x∗∗2.5 - 4", 1)])
def test_the_sentence_says_when_a_power_leaves_out_negative_bases(text, count):
    result = certify.prove_roots(text, {"x": "-3..3"}, {"p": 2})
    assert len(result.roots) == count
    assert ("real power" in str(result)) == (count == 1)


def test_a_box_with_an_open_end_is_refused_by_name():
    with pytest.raises(certify.InputError, match="a box is closed"):
        certify.prove_roots("x", {"x": "(0..1]"})


@pytest.mark.parametrize(
    "function",
    [
        lambda x: [x[0] ** 2 - 1, np.sqrt(x)[1] - 1],
        lambda x: [x[0] ** 2 - 1, (np.eye(2)[::-1] @ np.array([np.log(x)[1] * np.ones(2), np.log(x)]).T)[0, 0]],
        lambda x: [x[0] ** 2 - 1, np.triu(1 / (x[:, None] - x + np.eye(2)[::-1] * 9), 1)[0, 1] * (x[1] - 1)],
        certify.Function(lambda x: [x[0] ** 2 - 1, (x**2.5)[1] - 1], 2),
    ],
)
def test_an_entry_that_python_discards_hides_no_root(function, recheck):
    result = certify.prove_roots(function, [(-3, 3), ("1/2", 3)])
    assert result.proved and len(result.roots) == 2 and recheck(result) == "accepted"


def test_an_entry_that_is_used_still_narrows_the_domain():
    result = certify.prove_roots(lambda x: [x[0] ** 2 - 1 + 0 * np.sqrt(x)[0], x[1] - 1], [(-3, 3), ("1/2", 3)])
    assert result.proved and len(result.roots) == 1


def test_three_dots_in_a_box_are_refused():
    with pytest.raises(certify.InputError, match="three dots"):
        certify.prove_roots("x - 1", {"x": "0...5"})
