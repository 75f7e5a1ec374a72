"""A block's graph against a plain copy in floats, and false statements that only one hypothesis stops."""

from fractions import Fraction
from functools import cache
from itertools import product

import numpy as np
import pytest
from msgspec.structs import replace
from scipy.special import erf

from certify import Enclosure, Function, InputError
from certify.arithmetic.choice import intervals
from certify.certificates import NoWitness
from certify.checks.root import RootWitness
from certify.checks.spectrum import Eigenvalue
from certify.results import Refusal
from nets.checks import null_vector, shift
from nets.checks.block import ATTENTION, FEED_FORWARD, ExactBlock
from nets.checks.fixed_direction import Sphere, mode_class
from nets.checks.linear import enclose_root_tightly, solve
from nets.search.fixed_direction import prove_fixed_direction
from nets.search.shift import constructed_block, prove_shift

FAST, ANY = intervals(), ("-inf", "inf")


def refused(message):
    return pytest.raises((Refusal, InputError), match=message)


def weights(width=4, hidden=2, axes=FEED_FORWARD | ATTENTION):
    rng = np.random.default_rng(0)
    return {name: rng.normal(size=[{"d": width, "m": hidden}[a] for a in shape]) / 2 for name, shape in axes.items()}


W = weights()


def plain_step(x, others, radius=2):
    def normed(x, gain, offset):
        return (x - x.mean()) / np.sqrt(x.var() + 1e-5) * W[gain] + W[offset]

    x = x + (normed(others, "attention_gain", "attention_shift") @ W["value"] + W["value_bias"]) @ W["output"]
    x = x + W["output_bias"]
    hidden = normed(x, "gain", "shift") @ W["up"] + W["up_bias"]
    x = x + hidden * (1 + erf(hidden / np.sqrt(2))) / 2 @ W["down"] + W["down_bias"]
    return radius * (x - x.mean()) / np.linalg.norm(x - x.mean())


@cache
def direction():
    return prove_fixed_direction(ExactBlock(W), 2, [1, 2, 3, 4]).certificate


def test_the_direction_and_both_tangent_maps_are_those_of_the_plain_block():
    x = np.array(direction().statement.direction, float).mean(axis=1)
    assert plain_step(x, x) == pytest.approx(x, abs=1e-8)
    basis = np.linalg.svd([x, np.ones(4)])[2][2:]
    matrices = Sphere(ExactBlock(W), "2").tangent_maps(FAST.doubles(x), (0, 1), FAST)
    for matrix, share in zip(matrices, (1, 0), strict=True):
        columns = [plain_step(x + v, x + share * v) - plain_step(x - v, x - share * v) for v in 1e-6 * basis]
        assert np.poly(matrix[0]) == pytest.approx(np.poly(columns @ basis.T / 2e-6), abs=1e-6)


@pytest.mark.parametrize(
    ("stated", "witnessed", "message"),
    [
        *[({"radius": radius}, {}, "radius is not positive") for radius in ("0", "-2")],
        ({"direction": [ANY] * 3 + [("9", "10")]}, {}, "the direction"),
        ({"growth": ("-1", "0")}, {}, "the growth"),
        ({"stability": "undecided"}, {}, "the eigenvalues give"),
        ({"spectra": lambda true: [true[0], true[0]]}, {}, "Gershgorin"),
        ({"spectra": lambda true: true[:1]}, {"bases": lambda true: true[:1]}, "spectrum is missing"),
        ({}, {"bases": lambda true: true[:1]}, "spectrum is missing"),
        *[({}, {"chart": chart}, "two different") for chart in [(1, 1), (-1, 0), (0, -1), (4, 0), (0, 4)]],
        *[
            ({"block": lambda true, size=size: replace(true, **size)}, {}, "not positive")
            for size in [{"width": 0}, {"hidden": 0}]
        ],
        ({"block": lambda true: replace(true, hidden=10**30)}, {}, "cannot be read"),
    ],
)
def test_a_false_direction(stated, witnessed, message):
    def changed(true, changes):
        return replace(true, **{key: new(getattr(true, key)) if callable(new) else new for key, new in changes.items()})

    true = direction()
    with refused(message):
        true.kind.check(changed(true.statement, stated), changed(true.witness, witnessed), FAST)


def test_a_chart_needs_two_entries_that_differ():
    with refused("not-smooth"):
        Sphere(ExactBlock(W), "2").tangent_maps(FAST.doubles([1.0, 1, -1, -1]), (0, 1), FAST)


def test_a_direction_that_the_block_reverses_is_not_fixed():
    """This block adds a unit vector u to every token, so it takes -u/2 to u/2."""
    u = np.array([0.5, -0.5, 0.5, -0.5])
    block = ExactBlock({name: 0 * w for name, w in weights(axes=FEED_FORWARD).items()} | {"down_bias": u})
    true = direction()
    root = RootWitness([*map(str, -u / 2), "-1"], ["1e-3"] * 5)
    with refused("reverse it"):
        true.kind.check(
            replace(true.statement, block=block.stored(), radius="0.5"), replace(true.witness, root=root), FAST
        )


def test_the_unit_circle_belongs_to_neither_class():
    assert mode_class(Eigenvalue(Enclosure.read(1), Enclosure.read(0), 1)) == "undecided"


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        (W | {"query": W["value"]}, "a block has the weights"),
        *[(weights(*sizes, FEED_FORWARD), "a proof takes") for sizes in [(2, 1), (257, 1), (3, 0), (3, 2049)]],
        (W | {"output_bias": np.zeros(1)}, "of shape"),
        (W | {"output_bias": np.full(4, 2**53 + 1)}, "float32 or float64"),
        (W | {"output_bias": np.array([0, 0, 0, np.inf])}, "finite"),
    ],
)
def test_weights_that_are_no_block_or_are_past_a_limit(arrays, message):
    assert ExactBlock(weights(3, 2048)).hidden == 2048
    with refused(message):
        ExactBlock(arrays)


def test_one_single_precision_weight_does_not_round_the_others():
    stored = ExactBlock(W | {"gain": W["gain"].astype(np.float32)}).stored()
    assert (ExactBlock.load(stored).weights["up"] == W["up"]).all()


@pytest.mark.parametrize("b", [(-1, 0), (0, -1), (1, 1)])
def test_solve_holds_the_solution_for_every_matrix(b):
    radii = np.array([[0.25, 0.5], [0.125, 0]])
    lo, hi = solve(np.array([np.eye(2) - radii, np.eye(2) + radii]), FAST.doubles(np.array(b, float)), FAST)
    for signs in product([-1, 1], repeat=4):
        solution = np.linalg.solve(np.eye(2) + radii * np.reshape(signs, (2, 2)), b)
        assert (lo <= solution).all() and (solution <= hi).all()


def test_solve_refuses_an_overflow():
    with refused("overflows"):
        solve(FAST.doubles([[1e-200]]), FAST.doubles([1e200]), FAST)


@pytest.mark.parametrize("centre", ["1.3", "1.41", "1.42", "1.5"])
def test_the_newton_step_keeps_the_root_from_a_poor_centre(centre):
    ((lo, hi),) = enclose_root_tightly(Function("x^2 - 2", "x"), RootWitness([centre], ["0.3"]), FAST)
    assert lo**2 < 2 < hi**2


@pytest.mark.parametrize(
    ("pattern", "message"), [(["1", "2", "3"], "does not ignore"), (["0"], "zero"), ([], "zero"), (["1"] * 257, "256")]
)
def test_a_false_null_vector(pattern, message):
    with refused(message):
        null_vector.check(null_vector.NullStatement(pattern), NoWitness(), FAST)


def test_a_pattern_cannot_carry_a_control_character_into_the_sentence():
    assert "repeat (0.5)" in null_vector.describe(null_vector.NullStatement(["1\r/2\n"]), "proved")


@cache
def shifted():
    return prove_shift(constructed_block(3), "1e-5").certificate


def uncentred(name):
    block = constructed_block(3)
    block.weights[name].flat[-1] += 2.0**-40
    return ExactBlock(block.weights).stored()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"fixed_point": [ANY, ANY, ("1", "2")]}, "the fixed point"),
        ({"shifted_point": [ANY, ANY, ("1", "2")]}, "the shifted point"),
        ({"error": [("0", "0")] * 3}, "formula's error"),
        ({"strength": "0"}, "strength above 0"),
        ({"block": ExactBlock(weights(axes=FEED_FORWARD)).stored()}, "with attention"),
        ({"block": ExactBlock(weights(17)).stored()}, "16 wide"),
        *[({"block": uncentred(name)}, "overdetermined") for name in ("down", "down_bias", "output", "output_bias")],
    ],
)
def test_a_false_shift(change, message):
    with refused(message):
        shift.check(replace(shifted().statement, **change), shifted().witness, FAST)


@pytest.mark.parametrize("end", [0, 1])
@pytest.mark.parametrize("side", [-1, 1])
def test_both_ends_must_lie_wholly_where_the_path_is_unique(monkeypatch, end, side):
    """A root beyond the path's box may be on another branch."""
    path = shifted().witness.path
    inside = [Enclosure.read(centre) for centre in path.centre]
    edge = Fraction(path.centre[0]) + side * Fraction(path.radius[0])
    roots = [inside] * 3
    roots[end] = [Enclosure(edge - Fraction(1, 10**30), edge + Fraction(1, 10**30)), inside[1]]
    monkeypatch.setattr(shift, "enclose_root", lambda *_: roots.pop(0))
    with refused("one path"):
        shift.check(shifted().statement, shifted().witness, FAST)


@pytest.mark.parametrize(
    ("error", "expected"), [([("1", "2"), ("-1", "1")], True), ([("1", "2"), ANY], False), ([("0", "1")], False)]
)
def test_second_order_needs_finite_bounds_that_leave_0_out(error, expected):
    assert shift.is_second_order(error) is expected
