"""False states, fates, thresholds and passages, each of which only one hypothesis stops."""

import math
from fractions import Fraction

import pytest
from msgspec.structs import replace

from certify import InputError
from certify.arithmetic.choice import intervals
from certify.checks.stepping import Method, Path
from certify.checks.trajectory import TrajectoryWitness
from certify.results import Refusal
from flows.checks import fate, passage, state, threshold
from flows.checks.motion import Motion, Starts
from flows.checks.tokens import Tokens
from flows.kernels import Kernel
from flows.variants import Variant

FAST, SQUARE, FLAT = intervals(), Kernel("polynomial", 2), Kernel.named("1")
METHOD = Method("ball", 8, 1)
STILL, EIGHTHS = Path(METHOD, []), Path(METHOD, [[1 / 8] * 8])


def refused(message):
    return pytest.raises((Refusal, InputError), match=message)


def tokens(*rows, sizes=None):
    return Tokens(sizes or [1] * len(rows), len(rows[0]), [list(map(str, row)) for row in rows])


def around(value, room=1e-5):
    return repr(value - room), repr(value + room)


# These two merge exactly when beta < 5/3.
PAIR = tokens([1, 0], [-3, 4])
MERGED, APART = [[0, 1]], [[0], [1]]
TRAPPED = fate.Trapped(STILL, ["1", "2"])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"radius": "-1e-9"}, "radius must be"),
        ({"beta": ("1", "inf")}, "must be bounded"),
        ({"radius": "1e-9", "tokens": tokens([1, 0], [0, 1], sizes=[1, 2])}, "may start apart"),
        ({"radius": "1e-9", "tokens": replace(PAIR, sizes=[])}, "2 cluster sizes"),
        ({"radius": "1e-9", "tokens": tokens(["1e-400", 0])}, "put on the sphere"),
        ({"tokens": tokens(*([1, k] for k in range(129)))}, "at most 128"),
        ({"tokens": tokens([1] * 1001)}, "1000 coordinates"),
    ],
)
def test_starts_that_mean_nothing_or_are_past_a_limit(change, message):
    with refused(message):
        Motion(replace(Starts(kernel=SQUARE, tokens=PAIR, beta="1"), **change), FAST.doubles([1.0]), FAST)


def test_the_starting_box_holds_the_whole_radius_and_each_token_apart():
    starts = Starts(kernel=SQUARE, tokens=tokens([1, 0], [1, 0]), beta="1", radius="1e30")
    box = Motion(starts, FAST.doubles([1.0]), FAST).box
    assert box.shape == (2, 4) and Fraction(box[1, 1]) >= 10**30 <= -Fraction(box[0, 1])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"beta": "1.7"}, "may vanish"),
        ({"beta": ("1.6", "1.7")}, "may vanish"),
        ({"radius": "0.05"}, "may vanish"),
        ({"clusters": APART}, "beyond c"),
        ({"clusters": [[0]]}, "in one cluster"),
        ({"clusters": [[0], [1], []], "beta": "2"}, "in one cluster"),
        ({"clusters": [[0], [1], [2]], "beta": "2", "tokens": tokens([1, 0], [-3, 4], [2, 0])}, "coincident"),
        ({"variant": Variant(causal=True)}, "not-covered"),
        ({"kernel": FLAT}, "not-covered"),
    ],
)
def test_a_false_fate(change, message):
    true, witness = (
        fate.FateStatement(kernel=SQUARE, tokens=PAIR, beta="1.6", clusters=MERGED),
        fate.FateWitness([TRAPPED]),
    )
    assert fate.check(true, witness, FAST) == "proved"
    with refused(message):
        fate.check(replace(true, **change), witness, FAST)


def test_the_trap_is_tested_where_the_path_ends():
    """Under a flat kernel the second token moves into the hemisphere around the first."""
    statement = fate.FateStatement(kernel=SQUARE, tokens=tokens([1, 0], [-1, 9]), beta="0", clusters=MERGED)
    assert fate.check(statement, fate.FateWitness([fate.Trapped(EIGHTHS, ["1", "0"])]), FAST) == "proved"


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"bracket": ("1.5", "1.6")}, "beyond c"),
        ({"bracket": ("1.7", "1.8")}, "may vanish"),
        ({"bracket": ("1.6", "1.6")}, "do not differ"),
        ({"bracket": ("1.5", "1.6"), "clusters": (MERGED, [[1, 0]])}, "do not differ"),
    ],
)
def test_a_false_threshold(change, message):
    true = threshold.ThresholdStatement(kernel=SQUARE, tokens=PAIR, bracket=("1.6", "1.7"), clusters=(MERGED, APART))
    witness = threshold.ThresholdWitness((fate.FateWitness([TRAPPED]),) * 2)
    assert threshold.check(true, witness, FAST) == "proved"
    with refused(message):
        threshold.check(replace(true, **change), witness, FAST)


@pytest.mark.parametrize("beta", ["1", ("1", "1.0000001")])
def test_a_state_is_held_to_the_closed_form(beta):
    """Under a constant kernel K, and unnormalised, two tokens have the inner product tanh(K t)."""
    turn = (math.pi / 2 - math.acos(math.tanh(0.25))) / 2
    x, y = around(math.cos(turn)), around(math.sin(turn))
    subject = {"kernel": Kernel.named("beta"), "variant": Variant(unnormalised=True), "tokens": tokens([1, 0], [0, 1])}
    true = state.StateStatement(**subject, beta=beta, until="1/4", state=[[x, y], [y, x]])
    witness = TrajectoryWitness([EIGHTHS])
    assert state.check(true, witness, FAST) == "proved"
    with refused("wrong shape"):
        state.check(replace(true, state=[[x, y, y], [x]]), witness, FAST)
    with refused("a coordinate"):
        state.check(replace(true, beta=("1", "1.001")), witness, FAST)


# Under a flat kernel dc/dt = 1 - c^2.
TIME = math.atanh(1 / 2) - math.atanh(1 / 4)
PASSAGE = passage.PassageStatement(FLAT, (1, 1), "1", ("1/4", "1/2"), around(TIME))
BY_LAW = passage.PassageWitness("1 - c^2", [EIGHTHS])


def test_a_passage_has_a_direction():
    assert passage.check(PASSAGE, BY_LAW, FAST) == "proved"
    assert passage.check(replace(PASSAGE, overlaps=("1/2", "1/4"), time=around(-TIME)), BY_LAW, FAST) == "refuted"


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"time": around(TIME + 1e-4)}, "the time is enclosed"),
        ({"time": ("0", "1")}, "positive or negative"),
        ({"kernel": SQUARE}, "same rational function"),
        ({"kernel": Kernel.named("1 + 0/(c - 1/3)")}, "not-smooth"),
        *[({"overlaps": (end, "0")}, "strictly between") for end in ("1", "-2")],
    ],
)
def test_a_false_passage(change, message):
    with refused(message):
        passage.check(replace(PASSAGE, **change), BY_LAW, FAST)
