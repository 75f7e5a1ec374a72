"""False censuses, and the two local tests that a census rests on."""

from contextlib import nullcontext
from copy import copy
from functools import cache
from pathlib import Path

import msgspec
import numpy as np
import pytest
from msgspec.structs import replace

from certify import Enclosure, Function, InputError
from certify.arithmetic.choice import intervals
from certify.certificates import Envelope
from certify.checks.box import inner_ends
from certify.results import Refusal
from flows.checks.census import KIND, TURN, Circle, Stability
from flows.field import field
from flows.kernels import Kernel

FAST, SQUARE = intervals(), Kernel("polynomial", 2)


@cache
def frozen():
    text = (Path(__file__).parents[1] / "frozen/flow-census-v1.cert.json").read_text()
    return KIND.open(msgspec.json.decode(text, type=Envelope))


@cache
def circle(kernel="polynomial", beta="3", sizes=(3, 4, 5)):
    return Circle(Kernel.named(kernel), beta, sizes, FAST)


def box(*sides):
    return list(map(Enclosure.read, sides))


@pytest.mark.parametrize("sizes", [(1, 1), (1, 0, 1), (1, 1.5, 1), (1, 1, 10**9 + 1)])
def test_sizes_are_three_whole_numbers_within_the_limit(sizes):
    with pytest.raises(InputError, match="three sizes"):
        Circle(SQUARE, "1", sizes, FAST)


def rates(angles, sizes, beta):
    """The Jacobian of the angular velocities, by differences."""

    def velocities(t):
        tokens = np.column_stack([np.cos(t), np.sin(t)])
        return (field(tokens, np.array(sizes), SQUARE, beta) * tokens[:, ::-1] * [-1, 1]).sum(axis=1)

    return np.transpose([velocities(angles + h) - velocities(angles - h) for h in 1e-6 * np.eye(len(angles))]) / 2e-6


def test_the_relative_velocities_and_the_probe_are_those_of_the_field():
    jacobian, probed = rates(np.array([0, 2, 4.5]), [3, 4, 5], 3), rates(np.array([1, 0, 2, 4.5]), [0, 3, 4, 5], 3)
    assert circle().relative.jacobian([2, 4.5]) == pytest.approx((jacobian - jacobian[0])[1:, 1:], abs=1e-7)
    assert circle().probe.jacobian([1, 2, 4.5])[0, 0] == pytest.approx(probed[0, 0], abs=1e-7)


@pytest.mark.parametrize(
    ("relative", "probe", "expected"),
    [
        (["a", "-b"], "t", Stability(1, 5)),
        (["a + 3*b", "-a - 2*b"], "-t", Stability(0, 0)),
        (["-2*a + 3*b", "-a + b"], "(t - 3)^2", Stability(0, 3)),
        (["a", "b"], "t^2", Stability(2, 5)),  # V' is 0 only at the cluster of one token
        (["a", "b"], "(t - 2)^2", Stability(2, None)),
        (["b", "-a"], "t", None),
        (["a", "0"], "t", None),
    ],
)
def test_the_counts_follow_the_eigenvalues(relative, probe, expected):
    made = copy(circle(sizes=(1, 3, 4)))
    made.relative, made.probe = Function(relative, "a b"), Function(probe, "t a b")
    with nullcontext() if expected else pytest.raises(Refusal, match="real part 0"):
        assert made.stability(box("2", "4")) == expected


@pytest.mark.parametrize("direction", ["", "-"])
def test_a_slope_that_reaches_0_shows_no_collision(direction):
    made = copy(circle())
    made.probe = Function(f"{direction}t^2", "t a b")
    assert not made.has_only_collisions(box("0..1", "3"))


@pytest.mark.parametrize(
    ("options", "sides", "message"),
    [
        ({}, ("3", "3"), "may coincide"),
        ({"kernel": "softmax", "beta": "-2/3", "sizes": (1, 1, 1)}, ("2.094..2.095", "4.188..4.189"), "real part 0"),
        ({"kernel": "2 + abs(c)"}, ("1.5..1.6", "4"), "not-smooth"),
    ],
)
def test_no_stability_is_given_at_a_collision_a_bifurcation_or_a_corner(options, sides, message):
    with pytest.raises(Refusal, match=message):
        circle(**options).stability(box(*sides))


@pytest.mark.parametrize(
    "sides", [("-2..0", "3"), ("0..2", "3"), ("3..5", "3"), ("1..3", "3"), ("3", "3..5"), ("3", "1..3")]
)
def test_a_collision_needs_the_whole_arc(sides):
    """Here V(t) is nearly -sin(t), which turns at pi / 2 and 3 pi / 2."""
    flat = circle("1", "1", (1000, 1, 1))
    assert flat.has_only_collisions(box("0", "3")) and flat.has_only_collisions(box("3", "3"))
    assert not flat.has_only_collisions(box(*sides))


def edited(index, **change):
    true = frozen()
    equilibria = list(true.statement.equilibria)
    equilibria[index] = replace(equilibria[index], **change)
    return replace(true.statement, equilibria=equilibria), true.witness


def without_the_last(*collisions):
    true = frozen()
    roots = replace(true.witness.roots, neighbourhoods=true.witness.roots.neighbourhoods[:-1])
    statement = replace(true.statement, equilibria=true.statement.equilibria[:-1])
    return statement, replace(true.witness, roots=roots, collisions=list(collisions))


@pytest.mark.parametrize(
    ("false", "message"),
    [
        (lambda: edited(-1, stability=None), "not known to be a collision"),
        (lambda: edited(-1, stability=Stability(1, 2)), "not as stated"),
        (lambda: edited(-1, stability=Stability(2, 0)), "not as stated"),
        (lambda: edited(-1, angles=[("1", "2"), ("-1/8", "0")]), "seam"),
        (lambda: edited(-1, angles=[("1", "2"), ("6", str(inner_ends(TURN)[1]))]), "seam"),
        (without_the_last, "further equilibrium"),
        (lambda: without_the_last([("0", "7"), ("0", "7")]), "not a collision|not-smooth"),
        (lambda: without_the_last([("0", "0"), ("0", "0")]), "further equilibrium"),
        (lambda: without_the_last([("1", "1.1"), ("3", "3.1")]), "not a collision"),
        (lambda: without_the_last([("0", "0")]), "2 values"),
    ],
)
def test_a_false_census(false, message):
    with pytest.raises((Refusal, InputError), match=message):
        KIND.check(*false(), FAST)


@pytest.mark.parametrize("side", [("-1/8", "1e-3"), ("-1e-3", "0.4")])
def test_a_box_of_collisions_closes_only_the_tiles_that_lie_in_it(side):
    true, whole = frozen(), ("-1/8", "0.4")
    statement = replace(true.statement, equilibria=true.statement.equilibria[1:])
    roots = replace(true.witness.roots, neighbourhoods=true.witness.roots.neighbourhoods[1:])
    assert KIND.check(statement, replace(true.witness, roots=roots, collisions=[[whole, whole]]), FAST) == "proved"
    with pytest.raises(Refusal, match="further equilibrium"):
        KIND.check(statement, replace(true.witness, roots=roots, collisions=[[whole, side]]), FAST)


def test_the_sentence_holds_the_numbers_and_not_their_spelling():
    statement, witness = edited(-1, angles=[(f"\r{lo}\n", hi) for lo, hi in frozen().statement.equilibria[-1].angles])
    assert KIND.describe(statement, KIND.check(statement, witness, FAST)) == frozen().sentence()
