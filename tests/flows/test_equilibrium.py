import math
from fractions import Fraction

import mpmath
import numpy as np
import pytest

import flows
from certify import InputError

TETRAHEDRON = [[1, 1, 1], [1, -1, -1], [-1, 1, -1], [-1, -1, 1]]
OCTAGON = [[1, 0], [1, 1], [0, 1], [-1, 1], [-1, 0], [-1, -1], [0, -1], [1, -1]]
TRIANGLE = [[1, 0, 0], [-0.4, 0.9, 0], [-0.5, -0.9, 0]]


def float_spectrum(rows, weight):
    """From finite differences of a field written independently of the product's."""
    x = np.array(rows, float)
    x /= np.linalg.norm(x, axis=1, keepdims=True)

    def velocity(x):
        means = [sum(weight(a @ b) * b for b in x) / sum(weight(a @ b) for b in x) for a in x]
        return np.array([m - (m @ a) * a for m, a in zip(means, x, strict=True)])

    basis = [np.outer(e, v) for e, a in zip(np.eye(len(x)), x, strict=True) for v in np.linalg.svd([a])[2][1:]]
    columns = [(velocity(x + 1e-6 * v) - velocity(x - 1e-6 * v)) / 2e-6 for v in basis]
    return np.sort(np.linalg.eigvals([[(u * column).sum() for column in columns] for u in basis]).real)


@pytest.mark.parametrize(
    ("form", "beta", "options", "spectrum", "isolated"),
    [
        ("one-cluster", 7, {"power": 5}, "0 (x2), -1 (x22)", True),
        ("one-cluster", -3, {"kernel": "softmax"}, "0 (x2), -1 (x22)", True),
        ("two-cluster", "5/3", {}, "0 (x4), -1 (x20)", None),
        ("two-cluster", "5/3", {"power": 1}, "0.8 (x1), 0 (x3), -0.6 (x10), -1 (x10)", True),
        ("two-cluster", "7/2", {"sizes": (1, 2), "dimension": 2}, "0 (x2), -1 (x1)", None),
        ("antipodal", "1/2", {}, "0.2 (x2), 0 (x2), -0.8 (x20)", True),
        ("simplex", 3, {}, "0 (x6), -1 (x18)", None),
        ("two-cluster", "(1..inf)", {"power": 4, "sizes": (2, 3)}, "0 (x4), -1 (x6)", None),
    ],
)
def test_closed_forms(recheck, form, beta, options, spectrum, isolated):
    result = flows.closed_form(form, beta, **options)
    assert (result.verdict, ", ".join(map(str, result.spectrum)), result.isolated) == ("proved", spectrum, isolated)
    assert recheck(result) == recheck(result, None, "arb") == "accepted"


@pytest.mark.parametrize("rows", [TETRAHEDRON, OCTAGON, [[2, 0, 0], [0, 3, 3], [-5, 0, 0], [0, -1, -1]]])
@pytest.mark.parametrize(
    ("kernel", "weight"), [("polynomial", lambda c: (1 + c / 2) ** 2), ("softmax", lambda c: math.exp(c / 2))]
)
def test_irrational_tokens_are_decided_exactly(recheck, rows, kernel, weight):
    result = flows.equilibrium(rows, "1/2", kernel=kernel)
    found = sorted(float(e.real.lo) for e in result.spectrum for _ in range(e.multiplicity))
    assert result.proved and found == pytest.approx(float_spectrum(rows, weight), abs=1e-7)
    assert recheck(result, None, "arb") == "accepted"


def test_a_gram_matrix():
    gram = [[1, "-1/2", "-1/2"], ["-1/2", 1, "-1/2"], ["-1/2", "-1/2", 1]]
    for beta, stable in (("-0.67", True), ("-0.66", False)):
        result = flows.equilibrium(gram, beta, kernel="softmax", gram=True, dimension=2)
        assert sum(e.multiplicity for e in result.spectrum if e.real.hi < 0) == 2 * stable


@pytest.mark.parametrize("error", ["1e-3", "1e-40", "1e-200"])
def test_a_near_miss_is_refuted(recheck, error):
    result = flows.equilibrium([[1, 0], [-3, 4 + Fraction(error)]], "5/3")
    assert (result.verdict, result.spectrum, recheck(result, None, "arb")) == ("refuted", None, "accepted")


def test_a_residual_merely_enclosed_around_zero_is_undecided():
    result = flows.equilibrium([[1, 0], [-3, 4 + Fraction(1, 10**400)]], "5/3")
    assert (result.verdict, result.reason) == ("undecided", "residual-not-exact")


def test_the_3_4_5_equilibrium(recheck):
    result = flows.nearby_equilibrium(TRIANGLE, "1/2", sizes=(3, 4, 5))
    for (x, y), angle in zip(result.positions, (0, "1.950758622435582667", "4.195648764831105891"), strict=True):
        assert str(mpmath.cos(angle)) in x and str(mpmath.sin(angle)) in y
    assert result.isolated and float(result.spectrum[0].real.lo) == pytest.approx(0.855359, abs=1e-6)
    assert recheck(result, None, "arb") == "accepted"


def test_a_nearby_equilibrium_in_space_has_no_velocity():
    result = flows.nearby_equilibrium(TETRAHEDRON, 1, kernel="softmax", sizes=(3, 4, 4, 4))
    points = np.array(result.positions, float)[..., 0]
    assert flows.simulate(points, 1, 1, kernel="softmax", sizes=(3, 4, 4, 4)).state == pytest.approx(points, abs=1e-8)


def test_krawczyk_needs_rotations_fixed_and_a_simple_root():
    antipodal = {"tokens": [[1, 0, 0], [-1, 0, 0]], "beta": "1/2", "sizes": (2, 2)}
    assert flows.isolate(**antipodal).proved
    assert flows.isolate(**antipodal, fix_rotations=False).reason == "singular-jacobian"
    assert flows.nearby_equilibrium([[1, 0], [-0.61, 0.8]], "5/3").verdict == "undecided"


@pytest.mark.parametrize(
    ("form", "betas", "options"),
    [
        ("one-cluster", "-2..2", {}),
        ("two-cluster", "1/2..2", {}),
        ("two-cluster", "2..3", {"kernel": "softmax"}),
        ("antipodal", "0..inf", {"power": 1, "sizes": (1, 2)}),
    ],
)
def test_a_family_that_fails_somewhere_is_not_proved(form, betas, options):
    assert flows.closed_form(form, betas, **options).verdict == "undecided"


PROOFS = {
    "exact": lambda: flows.closed_form("two-cluster", "5/3", sizes=(2, 2)),
    "nearby": lambda: flows.nearby_equilibrium(TRIANGLE, "1/2", sizes=(3, 4, 5)),
    "family": lambda: flows.closed_form("two-cluster", "(1..inf)", sizes=(2, 2)),
}


@pytest.mark.parametrize(
    ("proof", "change"),
    [
        *[(proof, lambda s: s.update(kernel={"name": "softmax"})) for proof in PROOFS],
        *[(proof, lambda s: s["kernel"].update(power=1)) for proof in PROOFS],
        ("exact", lambda s: s.update(beta="1.6666666666666666666666666667")),
        ("exact", lambda s: s["linearisation"].update(isolated=True)),
        ("exact", lambda s: s["tokens"].update(sizes=[2, 3])),
        ("exact", lambda s: s["tokens"].update(dimension=4)),
        ("exact", lambda s: s.update(variant={"heads": []})),
        ("nearby", lambda s: s.update(beta="0.50000001")),
        ("nearby", lambda s: s.update(sizes=[3, 5, 4])),
        ("nearby", lambda s: s["positions"][1].__setitem__(0, ["-0.3708854544", "-0.37"])),
        ("nearby", lambda s: s["linearisation"]["spectrum"][0].update(real=["0.8553592376", "0.9"])),
        ("family", lambda s: s.update(betas=["(0.999..inf)"])),
        ("family", lambda s: s.update(betas=[])),
        ("family", lambda s: s.update(form="antipodal")),
        ("family", lambda s: s.update(sizes=[2, 0])),
        ("family", lambda s: s["spectrum"][0].update(multiplicity=3)),
    ],
)
def test_a_false_statement_is_rejected(recheck, proof, change):
    assert recheck(PROOFS[proof](), lambda content: change(content["statement"])) == "rejected"


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: flows.equilibrium([[1, 0], [0, 0]], 1), "row 2: a zero row"),
        (lambda: flows.equilibrium([[1, 0]], -1), "undefined"),
        (lambda: flows.equilibrium([[1, 0]], 5 / 3), "significant digits"),
        (lambda: flows.equilibrium([[1, 0]], 1, sizes=(0,)), "cluster size"),
        (lambda: flows.equilibrium([[1, 0]], 1, power=0), "power"),
        (lambda: flows.equilibrium([[1, 2], [2, 1]], 1, gram=True), "semidefinite"),
        (lambda: flows.equilibrium([[1, 1, 0], [1, 1, 1], [0, 1, 1]], 1, gram=True), "semidefinite"),
        (lambda: flows.equilibrium(np.eye(3), 1, gram=True, dimension=2), "3 dimensions"),
        (lambda: flows.closed_form("simplex", "3/2"), "beta >= 2"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(InputError, match=message):
        call()


def test_the_command(command, tmp_path):
    (tmp_path / "t.csv").write_text("1,0,0\n" * 6 + "-4/5,3/5,0\n" * 6)
    done = command("flows", "equilibrium", "t.csv", "--beta", "5/3", "--json")
    assert (done.status, done.json["residual"][0][1]) == (1, ["3/325", "3/325"])
    done = command("flows", "equilibrium", "t.csv", "--beta", "1.25", "--power", 1, "--json")
    assert (done.status, done.json["isolated"]) == (0, True)
    assert sum(item["multiplicity"] for item in done.json["spectrum"]) == 24
