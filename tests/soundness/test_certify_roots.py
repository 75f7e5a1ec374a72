"""Each hypothesis of the checks on roots and inequalities, with a case that only that hypothesis stops."""

import itertools
import math
from fractions import Fraction

import numpy as np
import pytest
from flint import arb, fmpq

from certify import Enclosure, Function, InputError
from certify.arithmetic.fast import Fast
from certify.checks import box, branch, inequality, root, roots, tiling
from certify.checks.cleared import cleared
from certify.checks.pinned import pinned
from certify.checks.root import RootWitness
from certify.checks.roots import Neighbourhood, Sharper
from certify.checks.tiling import Cuts, Tiling
from certify.function import StoredFunction
from certify.results import Refusal

FAST, INF = Fast(), math.inf
PI = Fraction("3.14159265358979323846264338327950288419716939937510582097494459230781640628620899862803482534211706798")


def refused(message):
    return pytest.raises((Refusal, InputError), match=message)


def stored(*equations, **parameters):
    return StoredFunction(["x", "y"][: len(equations)], list(equations), parameters=parameters)


def pairs(*sides):
    return [tuple(side.split("..")) for side in sides]


def enclosures(*sides):
    return list(map(Enclosure.read, sides))


def test_a_box_with_irrational_ends_lies_between_its_inner_ends_and_its_hull():
    _, (outer_lo, outer_hi) = box.hull(pairs("0..1", "-pi..pi"))
    inner_lo, inner_hi = box.inner_ends(("-pi", "pi"))
    assert outer_lo < -PI < inner_lo < -3 and 3 < inner_hi < PI < outer_hi
    assert box.enclose_constant("1/3 + 1") == (Fraction(4, 3), Fraction(4, 3))


@pytest.mark.parametrize(
    ("side", "message"),
    [
        ("0*log(-pi)..1", "not a finite real"),
        ("0..exp(1e30)", "not a finite real"),
        ("pi + 1e-60..pi", "not increasing"),
        (f"{PI + Fraction(1, 10**60)}..pi", "not increasing"),
        ("2..1", "not increasing"),
    ],
)
def test_a_box_that_may_be_empty_or_undefined_is_refused(side, message):
    with refused(message):
        box.hull(pairs(side))


def test_tiles_cover_the_box_through_any_number_of_cuts():
    tiles = Tiling(enclosures("0..4", "1/10..1/3"))
    (_, lo), (_, hi) = tiles.hull_ends
    assert lo < Fraction(1, 10) < math.nextafter(lo, 1) and math.nextafter(hi, 0) < Fraction(1, 3) < hi
    tiles.cut([0, 1, 0], [0, 0, 1], [1.0, 2.0, 0.25])
    tiles.close([1], lambda ends: np.array([True]), 1)
    for old, position in ((2, 3.0), (1, 1.5), (4, 3.5), (6, 3.75), (7, 3.875)):
        tiles.cut([old], [0], [position])
    (left, bottom), (right, top) = tiles.ends(np.arange(tiles.count)).transpose(0, 2, 1)
    assert left.tolist() == [0, 1, 2, 0, 3, 1.5, 3.5, 3.75, 3.875]
    assert right.tolist() == [1, 1.5, 3, 1, 3.5, 2, 3.75, 3.875, 4]
    assert bottom.tolist() == [lo] * 3 + [0.25] + [lo] * 5 and top.tolist() == [0.25] + [hi] * 8
    assert tiles.open_tiles().tolist() == [0, 2, 3, 4, 6, 7, 8]


@pytest.mark.parametrize(
    ("cuts", "message"),
    [
        *((([0], [0], [position]), "misses") for position in (-1.0, 0.0, 1.0, 2.0, math.nan)),
        (([0, 2], [0, 0], [0.5, 0.25]), "misses"),
        (([0, -1], [0, 0], [0.5, 0.75]), "out of range"),
        (([0], [1], [0.5]), "out of range"),
        (([0], [0, 0], [0.5, 0.25]), "do not fit"),
        (([0], [0], [0.5, 0.25]), "do not fit"),
        (([0] * 4, [0] * 4, [0.5, 0.4, 0.3, 0.2]), "do not fit"),
    ],
)
def test_a_cut_that_misses_its_tile_is_refused(cuts, message, monkeypatch):
    monkeypatch.setattr(tiling, "MEMORY_BUDGET", 16)
    with refused(message):
        Tiling(enclosures("0..1")).cut(*cuts)


@pytest.mark.parametrize(("old", "axis"), [(-1, 0), (1, 0), (2, 0), (0, -1), (0, 1)])
def test_the_kernel_cuts_no_tile_and_no_axis_that_does_not_exist(old, axis):
    boxes = np.array([[[0.0], [1.0]]] * 4)
    boxes[1:] += (axis == 1) * 2  # what lies past the axis in memory would pass for a side
    position = 1.5 if axis == 1 else 0.5
    assert not tiling._cut(boxes, np.ones(4, bool), 1, np.array([old]), np.array([axis]), np.array([position]))


@pytest.mark.parametrize(
    ("rows", "message"),
    [([[1.0]], "shape"), ([[1.0, 2.0], []], "shape"), ([[1.0], []], "shape"), ([[1.0], [math.nan]], "not finite")],
)
def test_a_ragged_or_infinite_table_is_refused(rows, message):
    with refused(message):
        tiling.finite_rows(rows, 2, 1)


def test_a_box_has_a_variable():
    with refused("at least one"):
        Tiling([])


def test_a_centre_is_a_finite_point_of_its_box():
    ends = np.array([(1, 5), (1, INF), (-INF, -2), (-INF, INF), (5e-324, 5e-324), (-5, -1)]).T
    assert tiling.centres(ends).tolist() == [3, 1, -2, 0, 5e-324, -3]


@pytest.mark.parametrize("matrix", [[[[1, 0], [0, 0]], [[1, 0], [0, 2]]], [np.ones((2, 2))] * 2])
def test_no_preconditioner_passes_a_singular_matrix(matrix):
    arithmetic = Fast()
    arithmetic.approximate_inverse = lambda _: np.eye(2)
    with refused("singular"):
        root.check_invertible(arithmetic.point(matrix), arithmetic)


def test_a_matrix_with_no_inverse_is_named():
    with refused("cannot be inverted"):
        root.check_invertible(FAST.doubles(np.ones((2, 2))), FAST)


@pytest.mark.parametrize(
    ("second", "radius", "holds"),
    [
        ("y - 0.5", (1, 1), True),
        ("y - 1", (1, 1), False),
        ("y + 2", (1, 1), False),
        ("y - 1", (0.5, 2), False),
        ("y + y^2", (2, 2), False),
        ("y + 0*sqrt(1 + y)", (0.5, 2), False),
        ("y + 0*sqrt(1 - y)", (0.5, 2), False),
        ("y + 0*sign(y)", (1, 1), False),
    ],
)
def test_krawczyks_test_holds_for_every_radius_in_its_interval(second, radius, holds):
    radii = FAST.point([[(1, end)] for end in radius])
    assert root.krawczyk_test(Function(["x", second], "x y"), 0 * radii, radii, FAST)[1].tolist() == [holds]


def test_a_radius_that_may_be_zero_is_refused():
    with refused("not positive"):
        root.krawczyk_test(Function(["x", "y"], "x y"), FAST.doubles([0, 0]), FAST.point([[1, 0], [1, 1]]), FAST)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({}, None),
        ({"box": pairs("1..1", "3.001..3.1")}, "does not cover"),
        ({"box": pairs("1..1", "2.9..2.999")}, "does not cover"),
        ({"box": pairs("1..1", "-3..3.1")}, "only one"),
        ({"box": pairs("1..1", "2.9..4")}, "only one"),
        ({"box": pairs("1..1")}, "expected 2"),
        ({"centre": ["1"]}, "expected 2"),
        ({"radius": ["1"]}, "expected 2"),
        ({"radius": ["1", "7"]}, "no-contraction"),
        ({"function": stored("x - 1", "y^2 - 9 + 0*sign(y - 3)")}, "not-smooth"),
        ({"function": StoredFunction(["x", "y"], ["x - 1"])}, "as many equations"),
    ],
)
def test_one_root(changes, message):
    parts = {"function": stored("x - 1", "y^2 - 9"), "box": pairs("1..1", "2.9..3.1")}
    parts |= {"centre": ["1", "3"], "radius": ["1", "1/2"]} | changes
    arguments = root.RootStatement(parts["function"], parts["box"]), RootWitness(parts["centre"], parts["radius"]), FAST
    if message is None:
        assert root.check(*arguments) == "proved"
    else:
        with refused(message):
            root.check(*arguments)


def test_a_root_is_enclosed_for_every_value_of_a_parameter():
    function = Function("x - p", "x", {"p": "2.5..3.25"})
    assert root.enclose_root(function, RootWitness(["3"], ["1"]), FAST) == enclosures("2.5..3.25")


def test_tiles_touch_exactly_when_they_share_a_point():
    lows = np.random.default_rng(0).integers(0, 9, (30, 2))
    ends = np.array([lows, lows + np.random.default_rng(1).integers(1, 4, (30, 2))], float)
    true = [(i, j) for i, j in itertools.combinations(range(30), 2) if (ends[0, [i, j]] <= ends[1, [j, i]]).all()]
    assert sorted(map(tuple, np.sort(branch.touching(ends), axis=0).T.tolist())) == true


def check_branch(second, centres, sides="-9..9", alone=False, length=2):
    """x = 0 and a root y, for p in three tiles of [0, 3/8]."""
    tube = branch.Tube(Cuts([0, 1], [0, 0], [0.125, 0.25]), [[0.0, y] for y in centres], [[1.0, 0.5]] * 3)
    statement = branch.BranchStatement(stored("x", second, p=("0", "3/8")), pairs("0..0", sides)[:length], tube, alone)
    return branch.check(statement, None, FAST)


def test_a_branch_is_proved_and_fills_its_box():
    assert check_branch("y - 3 - p", [3, 3.25, 3.25], "3..3.375", alone=True) == "proved"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("y - 3 - p", [3, 3.25, 3.25], "3.01..3.375"), "leaves its box"),
        (("y - 3 - p", [3, 3.25, 3.25], "3..3.37"), "leaves its box"),
        (("y - 3 - p", [3, 3, 5]), "piece 3"),
        (("y^2 - 9", [3, 3, -3]), "different roots"),
        (("(y - 1)*(y + 5)", [1, 1, -5]), "different roots"),
        (("y^2 - 9", [3, 3, 3], "-4..9", True), "singular"),
        (("y - 3*sign(y)", [3, 3, 3], "-4..9", True), "smooth"),
        (("y", [0, 0, 0], "-9..9", False, 1), "expected 2"),
    ],
)
def test_a_false_branch_is_refused(arguments, message):
    with refused(message):
        check_branch(*arguments)


def test_a_branch_of_too_many_pieces_is_refused(monkeypatch):
    monkeypatch.setattr(branch, "MAX_PIECES", 2)
    with refused("at most 2"):
        check_branch("y", [0, 0, 0])


def check_inequality(formula, sides, strict=True, point=None, **parameters):
    function = StoredFunction(["x", "y"][: len(sides)], [formula], parameters=parameters)
    statement = inequality.InequalityStatement(function, pairs(*sides), strict, point)
    return inequality.check(statement, inequality.InequalityWitness(), FAST)


@pytest.mark.parametrize(
    ("formula", "side", "strict"),
    [
        ("x", "0..1", False),
        ("x*x - x + 0.265", "0.4..0.6", True),
        ("x - x^3", "0..0.5", False),
        ("x^3 - x", "-0.5..0", False),
    ],
)
def test_each_lower_bound_proves_what_it_is_for(formula, side, strict):
    assert check_inequality(formula, [side], strict) == "proved"


@pytest.mark.parametrize(
    ("formula", "side"),
    [
        ("x", "0..1"),
        ("x + 0.5", "-1..3"),
        ("sign(x)", "-1..3"),
        ("sign(x) + x/9", "-3..9"),
        ("-sign(x)", "-3..1"),
        ("1 + 0/x", "-1..3"),
    ],
)
def test_no_lower_bound_proves_a_false_inequality(formula, side):
    with refused("not shown"):
        check_inequality(formula, [side])


@pytest.mark.parametrize(
    ("formula", "strict", "point", "refutes"),
    [
        ("y", True, "0", True),
        ("y - 1/3", True, "1/3", True),
        ("y - exp(1)", False, "1", True),
        ("y", False, "0", False),
        ("y - 1/3", False, "1/3", False),
        ("y", True, "-1", False),
        ("1 - y", True, "2", False),
        ("-1 + 0/y", True, "0", False),
    ],
)
def test_a_counterexample_lies_in_the_box_and_fails_for_certain(formula, strict, point, refutes):
    if refutes:
        assert check_inequality(formula, ["0..1", "0..1"], strict, ["0", point]) == "refuted"
    else:
        with refused("not known to be a counterexample"):
            check_inequality(formula, ["0..1", "0..1"], strict, ["0", point])


@pytest.mark.parametrize(
    "check", [lambda *both: inequality.Positivity(*both, True, FAST), lambda *both: roots.Survey(*both, FAST)]
)
@pytest.mark.parametrize(
    ("function", "sides", "message"),
    [
        (("x + p", "x", {"p": "0..1"}), ["0..1"], "not a range"),
        (("x", "x"), ["0..1", "0..1"], "expected 1"),
        (("x", "x", {"e": 1}), ["0..e"], "cannot use your"),
        ((["x", "-x"], "x"), ["0..1"], "one formula|as many"),
    ],
)
def test_a_box_that_does_not_fit_its_function_is_refused(check, function, sides, message):
    with refused(message):
        check(Function(*function), pairs(*sides))


def test_a_counterexample_has_a_value_for_each_variable():
    with refused("expected 1"):
        check_inequality("x", ["0..1"], True, ["0", "0"])


@pytest.mark.parametrize("how", ["range", "combination"])
@pytest.mark.parametrize(
    ("formula", "side", "closed"),
    [
        ("x", "1..2", True),
        ("x", "-2..-1", True),
        ("x", "0..1", False),
        ("x", "-1..0", False),
        ("x - 5", "4..9", False),
        ("sign(x)", "-1..3", False),
    ],
)
def test_a_tile_with_a_root_on_its_edge_stays_open(how, formula, side, closed):
    survey = roots.Survey(Function(formula, "x"), pairs(side), FAST)
    if how == "range":
        survey.close_by_range([0], survey.function.graph)
    else:
        survey.close_by_combination([0], [[1.0]])
    assert (len(survey.tiling.open_tiles()) == 0) == closed


@pytest.mark.parametrize(("side", "closed"), [("2..4", True), ("1..4", False), ("2..5", False), ("-1..1", False)])
def test_only_a_tile_within_a_neighbourhood_is_closed_by_it(side, closed):
    survey = roots.Survey(Function(["x", "y"], "x y"), pairs("0..1", side), FAST)
    survey.close_around([0], np.array([[0.0, 3.0]]), np.ones((1, 2)))
    assert (len(survey.tiling.open_tiles()) == 0) == closed


@pytest.mark.parametrize(
    ("side", "inside"), [("0..1", True), ("-1/2..1/2", None), ("1/2..2", None), ("2..3", False), ("-2..-1", False)]
)
def test_a_root_is_inside_only_if_its_whole_enclosure_is(side, inside):
    survey = roots.Survey(Function(["x", "y"], "x y"), pairs("0..1", "0..1"), FAST)
    assert survey.is_inside(enclosures("0..1", side)) is inside


def test_a_neighbourhood_passes_at_both_radii():
    survey, centre = (
        roots.Survey(Function(["x", "y^2 - 9"], "x y"), pairs("0..1", "0..1"), FAST),
        np.array([[0, 3.125]]),
    )
    ((_, side),) = survey.enclose(centre, np.array([[1, 1.0]]), np.array([[1, 0.25]]))
    assert side.lo < 3 < side.hi < side.lo + 0.05
    for outer, inner in ((7, 0.25), (1, 0.01)):
        assert survey.enclose(centre, np.array([[1.0, outer]]), np.array([[1, inner]])) == [None]
    with refused("inner radius"):
        survey.enclose(centre, np.array([[1, 0.25]]), np.array([[1, 1.0]]))


def test_boxes_overlap_exactly_when_they_share_a_point():
    assert roots.overlapping(
        [enclosures("0..1", "0..1/3"), enclosures("5..6", "0..1"), enclosures("1..2", "1/3..1")]
    ) == [2]
    apart = [Enclosure(Fraction(0), Fraction(1)), Enclosure(Fraction(1, 3) + Fraction(1, 10**30), Fraction(1))]
    assert roots.overlapping([enclosures("0..1", "0..1/3"), apart]) == []


@pytest.mark.parametrize("inner", [["0..1"], ["0..1", "0..2"], ["0..1", "0..1", "0..1"]])
def test_a_box_covers_another_on_every_side(inner):
    assert not roots.covers(enclosures("0..1", "0..1"), enclosures(*inner))


def around(x, *tiles, sharper=None):
    return Neighbourhood([x], [0.25], [0.01], list(tiles), sharper)


def check_roots(side, stated, found):
    """For x^2 = 1, with tiles 1 and 3 around the roots."""
    cuts = Cuts([0, 1, 2, 3], [0] * 4, [-1.2, -0.8, 0.8, 0.9])
    statement = roots.RootsStatement(stored("x^2 - 1"), pairs(side), [pairs(each) for each in stated])
    witness = roots.RootsWitness(cuts, found, [], [], [])
    return roots.check(statement, witness, FAST)


LEFT, RIGHT, NEAR_ONE = around(-1.0, 1), around(1.0, 4), "0.99..1.01"


def test_roots_inside_outside_and_on_the_edge():
    assert check_roots("-2..1.2", ["-1.1..-0.9", NEAR_ONE], [LEFT, RIGHT]) == "proved"
    assert check_roots("-2..0.95", ["-1.1..-0.9"], [LEFT, RIGHT]) == "proved"
    pin = Sharper(128, pins={"x": "1"})
    assert check_roots("-2..1", ["-1.1..-0.9", "1..1"], [LEFT, around(1.0, 4, sharper=pin)]) == "proved"


@pytest.mark.parametrize(
    ("side", "stated", "found", "message"),
    [
        ("-2..1.2", ["-1.1..-0.9"], [LEFT], "further root"),
        ("-2..1.2", ["-1.1..-0.9"], [LEFT, RIGHT], "across"),
        ("-2..0.95", ["-1.1..-0.9", NEAR_ONE], [LEFT, RIGHT], "across"),
        ("-2..1.2", ["-1.1..-0.9", NEAR_ONE, "0..0.1"], [LEFT, RIGHT], "no witness"),
        ("-2..1.2", ["-1.1..-0.9", "1.001..1.1"], [LEFT, RIGHT], "not where"),
        ("-2..1.2", ["-1.1..-0.9", "-1..1.1"], [LEFT, RIGHT], "alone"),
        ("-2..1.2", ["-1.1..-0.9", NEAR_ONE, NEAR_ONE], [LEFT, RIGHT, RIGHT], "the same"),
        ("-2..1.2", ["-1.1..-0.9", "0.8..0.9"], [LEFT, around(0.85, 4)], "fails on neighbourhood 2"),
        ("-2..1.2", ["-1.1..-0.9", NEAR_ONE], [LEFT, around(1.0, 4, sharper=Sharper(128))], "neither pinned"),
        ("-2..1.2", ["-1.1..-0.9"], [LEFT, around(1.0, 4, sharper=Sharper(128, pins={"x": "-1"}))], "outside its"),
    ],
)
def test_a_false_list_of_roots_is_refused(side, stated, found, message):
    with refused(message):
        check_roots(side, stated, found)


@pytest.mark.parametrize("formula", ["1/x + 2/(x + 1) - 7/6", "x/(x + 1) + 2/(x + 1) - 4/3", "x + 3 - 5"])
def test_clearing_denominators_keeps_each_root(formula):
    graph = cleared(Function(formula, "x").graph)
    lo, hi = FAST.run(graph, FAST.doubles([[2.0], [3.0]])).values[..., 0]
    assert lo[0] <= 0 <= hi[0] and not lo[1] <= 0 <= hi[1]


@pytest.mark.parametrize(
    ("first", "pins", "message"),
    [
        ("x", {"z": "0"}, "names no variable"),
        ("0/x", {"x": "0"}, "undefined"),
        ("x", {"x": "1"}, "as many"),
        ("sin(x) - 1/2", {"x": "pi/12"}, "as many"),
        ("sin(x) - 1/2", {"x": "pi/30"}, "as many"),
        ("sin(x)", {"x": "sqrt(2)"}, "as many"),
        ("sinh(x) + 1", {"x": "pi"}, "as many"),
        ("sin(x) - 2", {"x": "log(2)"}, "as many"),
        ("exp(x) - 2", {"x": "2*log(2)"}, "as many"),
        ("tan(x)", {"x": "pi/2"}, "as many"),
    ],
)
def test_a_pin_that_is_no_root_is_refused(first, pins, message):
    with refused(message):
        pinned(Function([first, "y - 1"], "x y"), pins)


def test_a_pinned_system_keeps_the_other_equations_and_fixes_the_pin():
    assert pinned(Function(["exp(x) - 2", "y - 5"], "x y"), {"x": "log(2)"})([0, 1]) == pytest.approx(
        [-4, -math.log(2)]
    )


@pytest.mark.parametrize("twelfths", [-3, 0, 2, 3, 4, 6, 8, 12, 14, 21])
def test_a_pin_knows_the_sine_and_cosine_of_special_angles(twelfths):
    values = arb.sin_cos_pi_fmpq(fmpq(twelfths, 12))
    sine, cosine = (f"{np.sign(float(value)):.0f}*sqrt({round(4 * float(value) ** 2)})/2" for value in values)
    function = Function([f"sin(x) - {sine}", f"cos(y) - {cosine}"], "x y")
    system = pinned(function, dict.fromkeys("xy", f"{twelfths}*pi/12"))
    assert system([0, 0]) == pytest.approx([-twelfths * math.pi / 12] * 2)
