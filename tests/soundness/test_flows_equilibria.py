"""False equilibria, spectra and laws, each of which only one hypothesis stops."""

from functools import cache

import numpy as np
import pytest
from flint import fmpq_mat
from msgspec.structs import replace

import flows
from certify import InputError
from certify.arithmetic.choice import intervals
from certify.certificates import NoWitness
from certify.checks.spectrum import Basis, SpectrumWitness, StoredEigenvalue
from certify.results import Refusal
from flows.checks import equilibrium, family, law
from flows.checks.frame import Frame
from flows.checks.linearisation import Linearisation
from flows.checks.tokens import Tokens
from flows.kernels import Kernel

FAST, SQUARE, ZERO = intervals(), Kernel("polynomial", 2), ("0", "0")


def spectrum(*values):
    return [StoredEigenvalue((value, value), ZERO, values.count(value)) for value in dict.fromkeys(values)]


def refused(message):
    return pytest.raises((Refusal, InputError), match=message)


def at_rest(kernel, rows, beta="1", **changes):
    tokens, residual = Tokens([1] * len(rows), 2, rows), [[ZERO, ZERO]] * len(rows)
    return replace(
        equilibrium.EquilibriumStatement(kernel=kernel, tokens=tokens, beta=beta, residual=residual), **changes
    )


OPPOSITE, AT_ZERO = [["1", "0"], ["-1", "0"]], [["1", "0"], ["-3", "4"]]


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        (at_rest(SQUARE, OPPOSITE, residual=[[ZERO] * 3, [ZERO]]), "wrong shape"),
        (at_rest(SQUARE, AT_ZERO, "5/3", linearisation=Linearisation(spectrum("0", "-1"), False, False)), "eigenvalue"),
        (at_rest(SQUARE, AT_ZERO, "5/3", linearisation=Linearisation(spectrum("0", "0"), False, True)), "singular"),
        (
            at_rest(
                SQUARE,
                AT_ZERO,
                residual=[[("-9", "9"), ("1e-9", "9")], [("-9", "9")] * 2],
                linearisation=Linearisation([], False, False),
            ),
            "only an equilibrium",
        ),
        (at_rest(Kernel.named("2 + sign(c + 1)"), OPPOSITE, linearisation=Linearisation([], False, False)), "smooth"),
        (
            at_rest(Kernel("softmax"), [*OPPOSITE, OPPOSITE[0]], linearisation=Linearisation([], False, False)),
            "rational",
        ),
        (
            at_rest(
                SQUARE, OPPOSITE, tokens=Tokens([400, 1], 2, OPPOSITE), linearisation=Linearisation([], True, False)
            ),
            "limit of 400",
        ),
    ],
)
def test_a_false_equilibrium(statement, message):
    with refused(message):
        equilibrium.check(statement, SpectrumWitness(), FAST)


def test_a_double_root_is_not_isolated_by_intervals():
    wide = [StoredEigenvalue(("-9", "9"), ("-9", "9"), 2)]
    witness = SpectrumWitness(Basis([(0.0, 0.0)] * 2, np.eye(2).tolist()))
    true, false = (at_rest(SQUARE, AT_ZERO, "5/3", linearisation=Linearisation(wide, True, b)) for b in (False, True))
    assert equilibrium.check(true, witness, FAST) == "proved"
    with refused("singular"):
        equilibrium.check(false, witness, FAST)


@pytest.mark.parametrize(
    ("sizes", "dimension", "pivots", "charts"),
    [
        ([1, 0], 2, [0, 1], [0, 1]),
        ([1], 1, [0], [0]),
        ([1, 1, 1], 2, [0, 1], [0, 1]),
        ([1, 1, 1], 3, [0, 1], [0, 1, 2]),
        ([1, 1, 1], 3, [0, 1], [0, 1, -1]),
        ([1, 1], 2, [0, -1], [0, 1]),
        ([1, 1, 1], 2, [0, 1, 2], [0, 1, 2]),
        ([1, 1], 2, [0, 0], [0, 1]),
    ],
)
def test_a_frame_that_fixes_no_rotation_or_has_no_chart(sizes, dimension, pivots, charts):
    with pytest.raises(Refusal):
        Frame(sizes, dimension, pivots, charts)


@cache
def triangle():
    return flows.nearby_equilibrium([[1, 0], [-0.4, 0.9], [-0.5, -0.9]], "1/2", sizes=(2, 2, 3)).certificate


ANYWHERE = ("-1", "1")


@pytest.mark.parametrize(
    ("stated", "witnessed", "message"),
    [
        ({"positions": [[ANYWHERE] * 3] * 2}, {}, "wrong shape"),
        ({"positions": [[ANYWHERE] * 2] * 2 + [[ANYWHERE, ("0", "1")]]}, {}, "coordinate is enclosed"),
        ({"linearisation": Linearisation(spectrum(*"0123456"), True, False)}, {}, "Gershgorin"),
        ({"linearisation": Linearisation([], False, False)}, {}, "exact tokens"),
        ({}, {"negative": [True]}, "a sign each"),
        ({}, {"pivots": [0], "charts": [0, 0, 0]}, "two pivots"),
        ({"sizes": [1] * 1001}, {"charts": [0] + [1] * 1000, "negative": [False] * 1001}, "limit of 2000"),
    ],
)
def test_a_false_nearby_equilibrium(stated, witnessed, message):
    true = triangle()
    with refused(message):
        true.kind.check(replace(true.statement, **stated), replace(true.witness, **witnessed), FAST)


def test_the_nearby_spectrum_has_the_zero_of_a_rotation():
    assert sum(float(e.real[0]) < 0 < float(e.real[1]) for e in triangle().statement.linearisation.spectrum) == 1


TWO = family.FamilyStatement(SQUARE, "two-cluster", [1, 2], 2, ["(1..inf)"], spectrum("0", "0", "-1"), decoupled=True)
ANTIPODAL = {"form": "antipodal", "spectrum": None, "decoupled": False}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        *[({"betas": ["2..3"] * count}, "1 to 100 ranges") for count in (0, 101)],
        ({"betas": ["2..3", "0.5..0.9"]}, "beta. > 1"),
        ({"betas": ["2..3", "-2..0"], **ANTIPODAL, "kernel": Kernel.named("beta + 1")}, "undefined for some"),
        ({**ANTIPODAL, "kernel": Kernel.named("1/(c + 1)")}, "undefined for some"),
        ({"kernel": Kernel("softmax")}, "not identically 0"),
        ({**ANTIPODAL, "dimension": 3, "spectrum": []}, "not a constant rational"),
        ({"kernel": Kernel.named("1"), "spectrum": None, "decoupled": False}, "not identically 0"),
        ({"spectrum": spectrum("0", "-1", "-1"), "decoupled": False}, "holds 2 eigenvalues"),
        ({**ANTIPODAL, "kernel": Kernel.named("1"), "decoupled": True}, "coupled"),
        ({"form": "one-cluster", "sizes": [2], "spectrum": None}, "coupled"),
    ],
)
def test_a_false_family(change, message):
    assert family.check(TWO, NoWitness(), FAST) == "proved"
    with refused(message):
        family.check(replace(TWO, **change), NoWitness(), FAST)


@pytest.mark.parametrize("place", [(0, 2), (2, 0)])
def test_one_entry_either_way_couples_two_clusters(place):
    matrix = fmpq_mat(3, 3)
    matrix[place] = 1
    assert not family.is_decoupled(matrix, TWO)


def test_a_kernel_that_jumps_at_a_family_gives_it_no_spectrum():
    """Differentiating sign(0) as if it were smooth gives the eigenvalue 4/5, where tokens really part at the rate 1."""
    jumping = flows.closed_form("antipodal", "0..1", kernel="2 + sign(c + 1)", sizes=(2, 2), dimension=2)
    assert (jumping.proved, jumping.spectrum, jumping.not_shown.reason) == (True, None, "not-smooth")
    with refused("not-smooth"):
        false = replace(jumping.certificate.statement, spectrum=spectrum("0.8", "0", "-0.2", "-0.2"))
        family.check(false, NoWitness(), FAST)
    assert flows.closed_form("antipodal", "0..1", kernel="abs(c)", sizes=(2, 2), dimension=2).spectrum


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("1 - c^2 + 1e-99", "same rational function"),
        ("1 = c^2", "not an equation"),
        ("1 - c^2 + 0/(c - c)", "defined nowhere"),
        ("1 - c^2 + 0*sqrt(-1 - c^2)", "only divisions"),
    ],
)
def test_a_false_or_empty_law(formula, message):
    true = law.LawStatement(Kernel.named("1"), (2, 3), "1 - c^2")
    assert law.check(true, NoWitness(), FAST) == "proved"
    with refused(message):
        law.check(replace(true, law=formula), NoWitness(), FAST)
