"""Each hypothesis of the checks on residuals, identities, signs and spectra."""

import itertools
import math
from fractions import Fraction

import numpy as np
import pytest
from flint import fmpq, fmpq_mat, fmpq_poly

from certify import Enclosure, Function, InputError
from certify.arithmetic.exact import Exact
from certify.arithmetic.fast import Fast
from certify.checks import identity, polynomial_sign, residual, sign, spectrum
from certify.checks.polynomial_sign import CHANGES
from certify.checks.sign import Place
from certify.checks.spectrum import Basis, Eigenvalue
from certify.function import StoredFunction
from certify.numbers import Range
from certify.results import Refusal

FAST = Fast()
ROOT_TWO = Fraction(math.isqrt(2 * 10**400), 10**200)  # too small by less than 1e-200
SLIGHT = Fraction(1, 10**100)
BELOW, ABOVE = str(ROOT_TWO - SLIGHT), str(ROOT_TWO + SLIGHT)


def refused(message):
    return pytest.raises((Refusal, InputError), match=message)


def outcome(check, *arguments):
    """The verdict, or the words of the refusal."""
    try:
        return str(check(*arguments))
    except (Refusal, InputError) as error:
        return str(error)


def pairs(sides):
    return [Enclosure.read(side).spelled() for side in sides]


@pytest.mark.parametrize(
    ("second", "stated", "expected"),
    [
        ("x - 1/3", ["0", "0"], "proved"),
        ("x - 1/3 + 0*log(exp(x))", ["0", "0"], "proved"),
        ("x", ["0", "1/3"], "refuted"),
        ("x", ["0", "0..1"], "residual-not-exact"),
        ("x", ["0", "0"], "entry 1 is not shown"),
        ("exp(x) - 1", ["0", "0"], "entry 1 is not shown"),
        ("x", ["0", "1/3..1"], "not within its stated bounds"),
        ("x", ["0"], "wrong number"),
        ("x", None, "not shown to be undefined"),
        ("1/(x - 1/3)", None, "refuted"),
        ("0/(x - 1/3)", ["-1..1", "0"], "not-defined"),
    ],
)
def test_a_residual(second, stated, expected):
    function = StoredFunction(["x"], ["3*x - 1", second])
    statement = residual.ResidualStatement(function, ["1/3"], stated and pairs(stated))
    assert expected in outcome(residual.check, statement, None, FAST)


@pytest.mark.parametrize(("point", "message"), [(["1", "1"], "expected 1"), (["e"], "cannot use your")])
def test_a_point_that_does_not_fit_its_function_is_refused(point, message):
    with refused(message):
        residual.at_point(Function("x", "x", {"e": 1}), point)


@pytest.mark.parametrize(
    ("right", "point", "difference", "expected"),
    [
        ((["x"], ["x", "x^2"]), "1", ["0", "0"], "proved"),
        ((["x"], ["x", "x^2 + 1"]), "1", ["0", "-1"], "refuted"),
        ((["x"], ["x", "x^3"]), "1", ["0", "0"], "not-identical"),
        ((["x"], ["x", "x^2"]), "1", [], "missing"),
        ((["y"], ["y", "y^2"]), "1", ["0", "0"], "same variables"),
        ((["x"], ["x"]), "1", ["0", "0"], "same number"),
        ((["x"], ["x", "x^2"], None, {"e": "1"}), "e", ["0", "0"], "cannot use your"),
    ],
)
def test_an_identity(right, point, difference, expected):
    left = StoredFunction(["x"], ["x", "x*x"])
    statement = identity.IdentityStatement(left, StoredFunction(*right), [point], pairs(difference))
    assert expected in outcome(identity.check, statement, None, FAST)


def test_a_constant_that_is_not_zero_is_no_identity():
    with refused("not-identical"):
        identity.check_zero(Function("x + 1 - x", "x").graph, Exact(["x"]))


def polynomial(formula):
    return Exact(["x", "y"]).run_on_variables(Function(formula, "x y").graph).values[0].top


def test_the_enclosure_of_an_algebraic_number_holds_it():
    for real, imag in polynomial_sign.complex_roots(fmpq_poly([3, -2, 1]), 64):
        assert 1 in real and (ROOT_TWO in imag or -ROOT_TWO in imag)


@pytest.mark.parametrize("constant", [2**31, -(2**31)])
def test_a_root_too_large_to_write_is_refused(constant, monkeypatch):
    monkeypatch.setattr("certify.arithmetic.arb._MAX_WRITTEN_BITS", 10)
    with refused("too-large"):
        polynomial_sign.complex_roots(fmpq_poly([constant, 0, 1]), 64)


@pytest.mark.parametrize(
    ("formula", "spans", "expected"),
    [
        ("x^2 - 2", [f"{BELOW}..2"], (CHANGES, True)),
        ("x^2 - 2", [f"{ABOVE}..2"], (1, False)),
        ("x^2 - 2", [f"0..{BELOW}"], (-1, False)),
        ("x^2 - 2", [f"0..{ABOVE}"], (CHANGES, True)),
        ("x^2 + 1", ["-inf..inf"], (1, False)),
        ("2*x - 6", ["3..4"], (1, True)),
        ("2*x - 6", ["(3..inf"], (1, False)),
        ("2*x + 6", ["-inf..-3"], (-1, True)),
        ("x", ["0..1"], (1, True)),
        ("x", ["-1..0)"], (-1, False)),
        ("y", ["0..1", "-2..-1"], (-1, False)),
        ("x + y", ["0..1", "0..1"], (1, True)),
        ("x + y", ["(0..1", "0..inf"], (1, False)),
        ("x + y", ["-1..0", "-inf..0"], (-1, True)),
        ("x + y", ["-1..0)", "-inf..0"], (-1, False)),
        ("x + y", ["0..1)", "0..1)"], (1, True)),
        ("x + y", ["(-1..0", "(-1..0"], (-1, True)),
        ("x + y", ["(0..1)", "(0..1)"], (1, False)),
        ("x + y - 1.9", ["0..1", "0..1"], (CHANGES, True)),
        ("x + y - 0.1", ["0..1", "0..1"], (CHANGES, True)),
        ("x^2 + y^2", ["-inf..inf", "-inf..inf"], (1, True)),
        ("x^2 + y^2 + 1", ["-inf..inf", "-1..2"], (1, False)),
        ("-x^2 - y^2", ["-1..2", "-1..2"], (-1, True)),
        ("x^2 - y^2 - 2", ["-1..1", "1..2"], (-1, False)),
        ("x^2 - y", ["2..3", "0..3"], (1, False)),
        ("x*y - 5", ["2..inf", "3..inf"], (1, False)),
        ("x*y - 5", ["-inf..-2", "-inf..-2"], (CHANGES, True)),
        ("x*y + 9", ["-inf..-2", "1..2"], (CHANGES, True)),
    ],
)
def test_the_sign_of_a_factor_and_whether_it_vanishes(formula, spans, expected):
    assert polynomial_sign.behaviour(polynomial(formula), list(map(Range.read, spans))) == expected


@pytest.mark.parametrize(
    ("span", "count"), [(f"0..{BELOW}", 0), (f"0..{ABOVE}", 1), (f"{BELOW}..2", 1), (f"{ABOVE}..2", 0)]
)
def test_a_root_is_parted_from_each_end_of_its_range(span, count):
    assert len(polynomial_sign.real_roots(polynomial("x^2 - 2"), Range.read(span))) == count


def test_a_sample_lies_inside_its_range():
    for lo, hi in itertools.combinations([-math.inf, *map(Fraction, (-9, -8, 0, 8, 9)), math.inf], 2):
        assert lo < polynomial_sign._inside(Range(lo, hi, False, False)) < hi


@pytest.mark.parametrize("value", [-1, 0, 1])
def test_a_sample_has_the_sign_of_its_value(value):
    table = np.array([[fmpq(value - 5), fmpq(1)], [fmpq(2), fmpq(0)]])
    assert polynomial_sign._sign_at(table, [Range.read("0..2"), Range.read("2..4")]) == value


@pytest.mark.parametrize(("formula", "message"), [("x^9*y^9 + 1", "too-large"), ("(3*x - 1)^2 + y^2", "not settled")])
def test_a_factor_past_the_work_limit_is_refused(formula, message, monkeypatch):
    monkeypatch.setattr(polynomial_sign, "_WORK_LIMIT", 50)
    with refused(message):
        polynomial_sign.behaviour(polynomial(formula), [Range.read("0..1")] * 2)


def check_sign(formula, stated, zeros=(), undefined=(), claim=None, spans=("-2..2", "0..1"), **parameters):
    function = StoredFunction(["x", "y"], formula.split(";"), parameters=parameters)
    statement = sign.SignStatement(function, list(spans), stated, list(zeros), list(undefined), claim)
    return outcome(sign.check, statement, None, FAST)


ORIGIN, TWO = ("0", "0"), [Place("x^2 - 2", 1, ("-1.5", "-1.4")), Place("x^2 - 2", 1, ("1.4", "1.5"))]


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (("exp(x)/(x + 3)", "positive", [], [], "nonnegative"), "proved"),
        (("x - 3", "negative", [], [], "positive"), "refuted"),
        (("-x^2", "nonpositive", [Place("2*x", 2, ORIGIN)]), "proved"),
        (("x/x", "positive", [], [Place("x", 0, ORIGIN)]), "refuted"),
        (("x^3/x", "positive", [], [Place("x", 0, ORIGIN)]), "refuted"),
        (("1/x^2", "positive", [], [Place("x", 2, ORIGIN)]), "refuted"),
        (("x^2 - 2", "mixed", TWO), "proved"),
        (("x^2 - 2", "mixed", [TWO[0], Place("x^2 - 2", 1, (BELOW, ABOVE))]), "proved"),
        (("x + y", "mixed", [Place("x + y", 1)]), "proved"),
        (("x - 3", "positive"), "the sign is negative"),
        (("x/x", "positive"), "x vanishes"),
        (("x^2", "nonnegative"), "x vanishes"),
        (("x^2", "nonnegative", [Place("x", 4, ORIGIN)]), "order 2"),
        (("x^2", "nonnegative", [Place("x", 2, ORIGIN), Place("x - 1", 2, ("1", "1"))]), "does not vanish"),
        (("x^2", "nonnegative", [Place("x/(x - 1)", 2, ORIGIN)]), "not a polynomial"),
        (("x^2", "nonnegative", [Place("x = 0", 2, ORIGIN)]), "not a polynomial"),
        (("x^2", "nonnegative", [Place("2", 2, ORIGIN)]), "is constant"),
        (("x + y", "mixed", [Place("x + y", 1, ORIGIN)]), "more than one variable"),
        (("x^2 - 2", "mixed", TWO[:1]), "misplaced"),
        (("x^2 - 2", "mixed", [TWO[0], Place("x^2 - 2", 1)]), "not located"),
        (("x^2 - 2", "mixed", [TWO[0], Place("x^2 - 2", 1, (ABOVE, "2"))]), "misplaced"),
        (("exp(x) - 1", "mixed"), "may vanish"),
        (("2 + sin(x)", "positive"), "has sin"),
        (("1 + 0/(x - x)", "positive"), "undefined everywhere"),
        (("1; -1", "positive"), "one formula"),
        (("1", "positive", [], [], None, ["0..1"]), "expected 2"),
    ],
)
def test_a_table_of_signs(arguments, expected):
    assert expected in check_sign(*arguments)


def test_a_sign_takes_no_range_of_a_parameter():
    assert "not a range" in check_sign("p", "positive", p=("-1", "1"))


def test_a_root_too_near_its_stated_bound_is_refused(monkeypatch):
    monkeypatch.setattr(polynomial_sign, "MAX_ROOT_PRECISION", 256)
    close = Place("x^2 - 2", 1, (str(ROOT_TWO), "2"))
    assert "too near" in check_sign("x^2 - 2", "mixed", [TWO[0], close])


def test_the_sentence_tells_a_rational_zero_from_an_enclosed_one():
    statement = sign.SignStatement(
        StoredFunction(["x"], ["x^3 - 2*x"]), ["-1..2"], "mixed", [Place("x", 1, ORIGIN), TWO[1]], []
    )
    assert "x = 0 (order 1); x in [1.4, 1.5], a root of x^2 - 2 (order 1)" in sign.describe(statement, "proved")


def eigenvalues(*rows):
    return [Eigenvalue(Enclosure.read(real), Enclosure.read(imag), count) for real, imag, count in rows]


def test_rectangles_overlap_exactly_when_they_share_a_point():
    for seed in range(12):
        lows, sizes = np.random.default_rng(seed).integers(0, 6, (2, 6, 2))
        rectangles = eigenvalues(*((*zip(lo, lo + size, strict=True), 1) for lo, size in zip(lows, sizes, strict=True)))
        true = [
            (i, j) for i, j in itertools.combinations(range(6), 2) if (lows[[i, j]] <= (lows + sizes)[[j, i]]).all()
        ]
        assert sorted(tuple(sorted(pair)) for pair in spectrum.overlaps(rectangles)) == true


@pytest.mark.parametrize("inner", [("0..2", "0..1", 1), ("0..1", "0..2", 1)])
def test_a_rectangle_covers_another_in_both_parts(inner):
    assert not Eigenvalue.covers(*eigenvalues(("0..1", "0..1", 1), inner))


MINUS, FIVE = ("-2..-1", "0", 1), ("5", "0", 1)


@pytest.mark.parametrize(
    ("stated", "expected"),
    [
        ([MINUS, (f"{BELOW}..{ABOVE}", "0", 1), FIVE], "None"),
        ([MINUS, (f"{ABOVE}..2", "0", 1), FIVE], "left out"),
        ([MINUS, (f"{ROOT_TWO}..2", "0", 1), FIVE], "too near"),
        ([MINUS, FIVE], "left out"),
        ([("-2..2", "0", 2), FIVE], "stated as one"),
        ([MINUS, ("1..2", "0", 1), ("5", "0", 2)], "holds 1"),
        ([MINUS, ("1..2", "0", 1), FIVE, ("7", "0", 0)], "holds 0"),
        ([MINUS, ("1..2", "0", 1), ("2..5", "0", 1)], "overlap"),
    ],
)
def test_an_exact_spectrum(stated, expected, monkeypatch):
    monkeypatch.setattr(polynomial_sign, "MAX_ROOT_PRECISION", 512)
    matrix = fmpq_mat([[0, 2, 0], [1, 0, 0], [0, 0, 5]])
    assert expected in outcome(spectrum.check_exact, matrix, eigenvalues(*stated))


def radii(matrix, basis, inverse):
    arithmetic = Fast()
    arithmetic.approximate_inverse = lambda _: np.array(inverse, float)
    squares = spectrum.gershgorin_squares(arithmetic.point(matrix), basis, arithmetic)
    assert all(real.hi - real.lo == imag.hi - imag.lo for real, imag, _ in squares)
    return [((real.lo + real.hi) / 2, (imag.lo + imag.hi) / 2, (real.hi - real.lo) / 2) for real, imag, _ in squares]


def test_a_poor_inverse_does_not_shrink_the_discs():
    """With V = I the matrix F is A - L, whatever C is. Its last two rows have sums up to 1, which must be doubled."""
    matrix = [np.diag([5, -1, 8]), np.diag([5, 0, 9])]
    basis = Basis([(5, 0), (0, 0), (9, 0)], np.eye(3).tolist())
    found = radii(matrix, basis, np.diag([1, 1 / 4, 1 / 4]))
    assert found == [(5, 0, 0), (0, 0, 2), (9, 0, 2)]


def test_a_complex_pair_shares_the_errors_of_its_two_rows():
    matrix = [[[7, 0, 0], [0, 3, 2], [0, -2, 4]]] * 2
    found = radii(matrix, Basis([(7, 0), (3, 2)], np.eye(3).tolist()), np.eye(3))
    assert found == [(7, 0, 0), (3, 2, 1), (3, -2, 1)]


@pytest.mark.parametrize(
    ("stated", "reach"),
    [(("1..3", "0", 1), "-1..1"), (("1..3", "0", 2), "0"), (("1..3", "2..3", 1), "2..3"), (("1..inf", "0", 1), "0")],
)
def test_only_a_lone_eigenvalue_is_real_by_symmetry(stated, reach):
    assert spectrum.reach(*eigenvalues(stated)).imag == Enclosure.read(reach)


VALUES, IDENTITY = [(1.0, 0.0), (5.0, 0.0)], [[1.0, 0.0], [0.0, 1.0]]


@pytest.mark.parametrize(
    ("matrix", "basis", "expected"),
    [
        ([["1", "0"], ["0", "4.9..5.1"]], Basis(VALUES, IDENTITY), "proved"),
        ([["1", "0"], ["0", "3..7"]], Basis(VALUES, IDENTITY), "leaves the stated bounds"),
        ([["1", "0"], ["0", "5..inf"]], Basis(VALUES, IDENTITY), "overflows"),
        ([["1", "0"], ["0", "5"]], None, "missing"),
        ([["1", "0"], ["0", "5"]], Basis(VALUES[:1], IDENTITY), "wrong size"),
        ([["1", "0"], ["0", "5"]], Basis(VALUES, IDENTITY[:1]), "wrong size"),
        ([["1", "0"], ["0", "5"]], Basis([(1.0, 0.0), (math.inf, 0.0)], IDENTITY), "not finite"),
        ([["1", "0"], ["0", "5"]], Basis(VALUES, [[1.0, 0.0], [0.0, math.nan]]), "not finite"),
        ([["1", "0"], ["5"]], Basis(VALUES, IDENTITY), "not square"),
        ([], Basis(VALUES, IDENTITY), "not square"),
    ],
)
def test_a_grouped_spectrum(matrix, basis, expected):
    stated = [item.stored() for item in eigenvalues(("0..2", "0", 1), ("4..6", "0", 1))]
    statement = spectrum.SpectrumStatement(matrix, stated, True)
    assert expected in outcome(spectrum.check, statement, spectrum.SpectrumWitness(basis), FAST)


def test_a_false_exact_spectrum_is_refused_by_the_whole_check():
    statement = spectrum.SpectrumStatement([["1"]], [item.stored() for item in eigenvalues(FIVE)], False)
    assert "left out" in outcome(spectrum.check, statement, spectrum.SpectrumWitness(), FAST)
