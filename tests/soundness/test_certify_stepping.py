"""Each hypothesis and each error term of validated integration."""

import itertools
import math
from fractions import Fraction

import numpy as np
import pytest
from flint import fmpq

from certify import Enclosure, Function, InputError
from certify.arithmetic.arb import Arb
from certify.arithmetic.base import Evaluation, Regularity
from certify.arithmetic.fast import Fast
from certify.checks import stepping, trajectory, wrapping
from certify.checks.stepping import Method, Path, Stepper
from certify.checks.wrapping import Ball, Frame, Spread
from certify.function import StoredFunction
from certify.results import Refusal

FAST, ARB, INF = Fast(), Arb(), math.inf
BALL, FRAME = Method("ball", 4, 1), Method("frame", 4, 2)
SIGNS = np.array(list(itertools.product((-1, 1), repeat=2)))


def refused(message):
    return pytest.raises((Refusal, InputError), match=message)


class Loose(Fast):
    """Sound, but one end of the result of operation number `when` is far out. No bound may gain from that."""

    def __init__(self, when=None, side=0):
        self.when, self.side, self.count = when, side, 0

    def loosened(self, x):
        self.count += 1
        if self.count - 1 == self.when:
            x = x.copy()
            x[self.side] += (2 * self.side - 1) * abs(x[self.side]) / 16
        return x

    def add(self, a, b):
        return self.loosened(super().add(a, b))

    def dot(self, a, b, starts=None):
        return self.loosened(super().dot(a, b, starts))


def assert_looser_is_never_better(bounds):
    """`bounds` maps an arithmetic to upper bounds, which are infinite if it cannot show them."""
    counter = Loose()
    best = bounds(counter)
    assert np.isfinite(best).all()
    for when, side in itertools.product(range(counter.count), (0, 1)):
        assert (bounds(Loose(when, side)) >= best * (1 - 1e-7)).all(), (when, side)


def test_the_range_of_a_series_starts_at_zero_and_takes_each_terms_far_end():
    terms = np.array([[1, -8, -32], [2, -4, 16]], float)[:, None, :, None]
    assert wrapping.series_range(terms, FAST).ravel().tolist() == [-40, 18]


@pytest.mark.parametrize(("last", "valid"), [(7.0, True), (6.5, False), (math.nan, True), (-1.0, False)])
def test_a_hinted_radius_is_checked_against_the_recurrence(last, valid, monkeypatch):
    monkeypatch.setattr(wrapping, "hint_radii", lambda *_: np.array([[0.0, 0.0], [99.0, last]]))
    growth, forcing = FAST.point([[[[1, 0], [0, -3]]], [[[1, 0], [0, 1]]]]), FAST.point([[[0, 0]], [[0, 4]]])
    radii, passed = wrapping._recur(growth, forcing, np.ones(2), FAST)
    assert passed.tolist() == [valid] and radii[0].tolist() == [1, 1] and np.isfinite(radii).all()


def top_eigenvalue(matrix):
    return np.linalg.eigvalsh((matrix + matrix.T) / 2)[-1]


@pytest.mark.parametrize("width", [0, 0.5])
@pytest.mark.parametrize("hint", ["true", "low"])
def test_the_bound_on_an_eigenvalue_holds_at_every_corner_whatever_the_floats_say(width, hint, monkeypatch):
    rng = np.random.default_rng(0)
    lows = rng.standard_normal((8, 2, 2))
    highs = lows + width * rng.random((8, 2, 2)) ** 4
    if hint == "low":
        monkeypatch.setattr(wrapping, "_middle", lambda x: x.mean(axis=0) - [[0, 1], [1, 0]])
    bounds = wrapping._largest_eigenvalue(np.array([lows, highs]), FAST)[0][1]
    for lo, hi, bound in zip(lows, highs, bounds, strict=True):
        true = max(top_eigenvalue(np.where(np.reshape(k, (2, 2)), lo, hi)) for k in np.ndindex(2, 2, 2, 2))
        assert true <= bound < true + 1e-6 + width + 3 * (hint == "low")


def test_the_bound_on_an_eigenvalue_rounds_up(monkeypatch):
    monkeypatch.setattr(wrapping, "_middle", lambda _: np.zeros((1, 1, 1)))
    assert_looser_is_never_better(lambda chosen: wrapping._largest_eigenvalue(FAST.doubles([[[3.0]]]), chosen)[0][1])


def test_the_weights_of_the_bound_on_an_eigenvalue_are_positive(monkeypatch):
    matrices = np.random.default_rng(1).standard_normal((30, 2, 2))
    true = list(map(top_eigenvalue, matrices))
    monkeypatch.setattr(np.linalg, "eigvalsh", lambda _: np.array([[-(2.0**-200)]]))
    monkeypatch.setattr(np.linalg, "cholesky", np.zeros_like)
    assert wrapping._largest_eigenvalue(FAST.point([[[[-1e-170]]], [[[1e-170]]]]), FAST)[0][1] >= 1e-170
    assert (wrapping._largest_eigenvalue(FAST.doubles(matrices), FAST)[0][1] >= true).all()


@pytest.mark.parametrize("rate", [-1, 1])
def test_a_ball_follows_growth_coupling_and_defects(rate):
    """x' = rate x + p, with p constant; the second step has no defect, so that a ball may shrink over it."""
    moves, matrix = np.array([True, False]), np.array([[rate, -1.0], [0, 0]])
    defects = FAST.point([[[-0.5, -0.25], [0, 0]], [[0.1, 0], [0, 0]]])
    spread = Ball.around(np.array([8.0, 1.0]), moves, FAST).carry(FAST.doubles([matrix] * 2), defects, FAST)
    growth, coupling = math.exp(rate), max(1, math.exp(rate))
    first = 8 * growth + coupling + 0.5
    second = first * growth + coupling * 1.25
    assert spread.valid.all() and spread.last.radii == pytest.approx([second, 1.25])
    assert spread.during == pytest.approx(np.array([[max(8, first), 1.25], [max(first, second), 1.25]]))
    assert spread.before == pytest.approx(np.array([[8, 1], [first, 1.25]]))


def test_a_ball_around_a_box_reaches_its_corner():
    assert Fraction(Ball.around(np.ones(2), np.ones(2, bool), FAST).lengths[0]) ** 2 >= 2


def carry_frame(monkeypatch, arithmetic=FAST, **changes):
    """One step of order 2, from a frame and with hints that the caller chooses."""
    nothing, identity = np.zeros((2, 2)), np.eye(2)
    parts = {"term": (nothing, nothing), "last": (nothing, nothing), "defect": (nothing[0], nothing[0])}
    parts |= {"initial": np.ones(2), "extents": np.ones(2), "linear": [identity] * 2, "axes": [identity] * 2} | changes
    parts = {name: np.array(part, float) for name, part in parts.items()}
    monkeypatch.setattr(wrapping, "hint_frames", lambda *_: (parts["linear"].copy(), parts["axes"].copy()))
    radii = abs(parts["linear"][0]) @ parts["initial"] + abs(np.linalg.pinv(parts["axes"][0].T)) @ parts["extents"]
    frame = Frame(parts["initial"], parts["linear"][0], parts["axes"][0], parts["extents"], radii)
    return parts, frame.carry(
        parts["term"][:, None, None], parts["last"][:, None], parts["defect"][:, None], arithmetic
    )


TURN, SKEW = np.array([[0.6, -0.8], [0.8, 0.6]]), np.array([[0.0, 3.0], [0.0, 0.0]])
LAST = np.array([[0.49, 0], [0.49, 0]])
FRAMES = {
    "turn": {"term": [TURN - np.eye(2)] * 2, "linear": [np.eye(2), TURN], "axes": [np.eye(2), TURN]},
    "wrong hints": {"term": [SKEW] * 2, "linear": [TURN, -TURN], "axes": [TURN.T, TURN]},
    "wide term": {"term": [-SKEW, 0 * SKEW]},
    "tail": {"last": [LAST] * 2},
    "negative tail": {"term": [-SKEW] * 2, "last": [-LAST, 0 * LAST]},
    "tail of a negative flow": {"term": [-SKEW] * 2, "last": [LAST] * 2},
    "defect": {"defect": [[-5, -5], [-4, -4]]},
    "short axis": {"axes": [np.diag([1, 0.8])] * 2},
    "leaning axes": {"axes": [[[1, 0.2], [0.2, 1]]] * 2, "initial": [0, 0]},
}


@pytest.mark.parametrize("case", FRAMES)
def test_a_frame_holds_the_image_of_each_corner(case, monkeypatch):
    parts, spread = carry_frame(monkeypatch, **FRAMES[case])
    (linear, next_linear), (axes, next_axes) = parts["linear"], parts["axes"]
    assert spread.valid.all()
    for term, last, defect in itertools.product(parts["term"], parts["last"], parts["defect"]):
        flow = np.linalg.solve(np.eye(2) - last, np.eye(2) + term)  # F = I + Dc_1 + Dc_2 F
        for a, w in itertools.product(SIGNS * parts["initial"], SIGNS * parts["extents"]):
            offset = linear @ a + np.linalg.solve(axes.T, w)
            image = flow @ offset + defect
            assert (np.maximum(abs(offset), abs(flow @ offset)) <= spread.during[0] + 1e-9).all()
            assert (abs(next_axes.T @ (image - next_linear @ a)) <= spread.last.extents + 1e-9).all()
            assert (abs(image) <= spread.last.radii + 1e-9).all()


def test_a_frame_that_turns_with_the_flow_does_not_grow(monkeypatch):
    assert carry_frame(monkeypatch, **FRAMES["turn"])[1].last.extents == pytest.approx([1, 1])


def test_a_frames_bounds_round_up(monkeypatch):
    case = FRAMES["wrong hints"] | {"last": [LAST / 2] * 2, "axes": [0.95 * TURN] * 2, "defect": [[1, 1]] * 2}

    def bounds(arithmetic):
        spread = carry_frame(monkeypatch, arithmetic, **case)[1]
        return np.where(spread.valid, [*spread.during[0], *spread.last.extents, *spread.last.radii], INF)

    assert_looser_is_never_better(bounds)


@pytest.mark.parametrize(
    "changes",
    [
        {"last": [np.diag([0, -0.5]), np.zeros((2, 2))]},
        {"term": [np.diag([0, -1e150]), np.zeros((2, 2))], "initial": [0, 0], "extents": [0, 0]},
        {"axes": [np.eye(2), np.diag([1, 0.7])]},
        {"axes": [np.diag([1, 0.7]), np.eye(2)]},
        {"axes": [np.eye(2), [[0.5, 0.5], [0, 1]]]},
        {"axes": [np.eye(2), [[0.5, 0.5], [0.5, -0.5]]]},
        {"axes": [np.eye(2), np.diag([1, 1.3])]},
        {"initial": [1, 1e150], "extents": [0, 0]},
        {"initial": [1, 2e150], "term": [np.diag([0, -0.75])] * 2, "linear": [np.eye(2), np.diag([1, 0.25])]},
        {"initial": [1, 6e149], "term": [np.eye(2)] * 2, "linear": [np.eye(2), 2 * np.eye(2)]},
    ],
)
def test_a_frame_outside_its_theorem_is_not_valid(changes, monkeypatch):
    assert carry_frame(monkeypatch, **changes)[1].valid.tolist() == [False]


def stepper(*formulas, method=BALL, unit=(1, 1), arithmetic=FAST):
    field = Function(list(formulas), [*"xy"[: len(formulas)], "t"]).graph
    return Stepper(field, method, arithmetic.point(unit)[:, None], arithmetic)


def advance(chosen, start, steps, end=None):
    return chosen.advance(chosen.start(chosen.arithmetic.point(np.transpose(start))), steps, end)


@pytest.mark.parametrize(
    ("method", "message"),
    [
        *((Method("frame", *orders), "out of range") for orders in ((1, 2), (201, 2), (4, 0), (4, 201))),
        (Method("frame", 4, 1), "a ball has order 1"),
        (Method("ball", 4, 2), "a ball has order 1"),
    ],
)
def test_a_method_outside_the_theorem_is_refused(method, message):
    with refused(message):
        stepper("x", method=method)


def test_a_field_has_one_derivative_for_each_variable():
    with refused("one derivative"):
        Stepper(Function("x", "x y t").graph, BALL, FAST.doubles([1]), FAST)


@pytest.mark.parametrize("method", [BALL, FRAME])
def test_a_start_covers_its_box_and_is_bounded(method):
    chosen, box = stepper("x", "y", method=method), np.array([[-1e-30, 5e-324], [3.0, 1.5e-323]])
    for side in (box, -box[::-1], box + 8):
        position = chosen.start(side)
        found = chosen.enclosure(position)
        assert (found[0] <= side[0]).all() and (side[1] <= found[1]).all() and found[1, 0] - found[0, 0] < 3.001
    with refused("unbounded"):
        chosen.start(np.array([[0, 0], [1, INF]]))


def test_the_middle_of_a_box_is_in_it():
    boxes = np.array([[5e-324, 1, -5e-324], [5e-324, 5, -5e-324]])
    assert stepping.middle(boxes, FAST).tolist() == [5e-324, 3, -5e-324]


def test_the_clock_encloses_each_time_and_stops_at_the_end():
    chosen = stepper("1", "y + t", unit=(-2, -2))
    times, at_starts, throughout = chosen._clock(fmpq(1, 3), [0.25, 1.0], fmpq(4, 5))
    assert times == [fmpq(1, 3), fmpq(7, 12), fmpq(4, 5)]
    true_starts = enclosures("-2/3", "-1/2", "-7/6", "-13/30")
    true_spans = enclosures("-7/6..-2/3", "-1/2", "-8/5..-7/6", "-13/30")
    for found, true in zip(
        FAST.enclosures(np.stack([at_starts, throughout], 1)), true_starts + true_spans, strict=True
    ):
        assert found.covers(true) and found.hi - found.lo < true.hi - true.lo + 1e-15
    assert chosen._clock(fmpq(0), [0.25], fmpq(1))[0] == chosen._clock(fmpq(0), [0.25], None)[0] == [0, fmpq(1, 4)]


def enclosures(*sides):
    return list(map(Enclosure.read, sides))


@pytest.mark.parametrize(("formula", "autonomous"), [("x*y", True), ("t", False), ("x*y + t*x", False)])
def test_a_field_that_reads_the_time_is_never_taken_for_autonomous(formula, autonomous):
    assert stepper("x", formula).autonomous == autonomous


@pytest.mark.parametrize("steps", [[], [0.5, 0.0], [0.5, -0.25], [INF], [math.nan], [2.0**-20] * 513, [1.0, 1.0]])
def test_steps_go_forward_and_stop_at_the_end(steps):
    with refused("out of range|past the end"):
        stepper("x")._clock(fmpq(0), steps, fmpq(1))


@pytest.mark.parametrize("method", [BALL, FRAME])
@pytest.mark.parametrize("arithmetic", [FAST, ARB, "coarse"], ids=["fast", "arb", "coarse"])
@pytest.mark.parametrize("start", [(1, 1), (0.99, 1.01), (-1, -1)])
def test_a_crude_step_holds_the_solution_at_its_end_and_throughout(method, arithmetic, start):
    """x' = x^2, to order 3, where the remainder is a part in a thousand."""
    method = Method(method.wrapping, 3, method.jacobian_order, coarse=arithmetic == "coarse")
    arithmetic = ARB if arithmetic == "coarse" else arithmetic
    chosen = stepper("x^2", method=method, arithmetic=arithmetic)
    stretch = advance(chosen, [start], [1 / 16] * 2)
    (last,), tubes = map(arithmetic.enclosures, (chosen.enclosure(stretch.end), stretch.tubes))
    for x in map(Fraction, start):
        path = [x / (1 - x * Fraction(k, 16)) for k in range(3)]
        assert path[2] in last and all(path[k] in tube and path[k + 1] in tube for k, tube in enumerate(tubes))
    assert last.hi - last.lo < 2e-3 + 2 * (start[1] - start[0])


@pytest.mark.parametrize(
    ("formula", "start", "steps", "message", "first"),
    [
        ("y^2", (1, 1), [1 / 64, 2.0], "no box", 1),
        ("-y^2", (-1, -1), [1 / 64, 2.0], "no box", 1),
        ("1/y", (0, 0), [0.1], "not-smooth", 0),
        ("-1 + 0/y", (0.25, 0.25), [0.125, 0.125, 0.125], "not-smooth", 2),
        ("y^2", (1e100, 1e100), [1.0], "overflows", 0),
        ("-1 + 0*sign(y)", (0.2, 0.2), [0.125, 0.125], "not-smooth", 1),
        ("0*sign(y)", (-1, 3), [0.125], "not-smooth", 0),
        ("y^2", (-9, 9), [0.125] * 2, "lost-enclosure", 0),
    ],
)
def test_a_step_that_cannot_be_shown_is_named(formula, start, steps, message, first):
    with refused(message) as failure:
        advance(stepper("1", formula), [(0, 0), start], steps)
    assert failure.value.first == first


@pytest.mark.parametrize("side", [0, 1, "not smooth"])
def test_the_solution_stays_strictly_inside_a_box_on_which_the_field_is_smooth(side):
    """The field is 0, and the stand-in's remainder reaches one face of the box exactly."""
    chosen = stepper("0", arithmetic=ARB)

    def remainders(boxes):
        values = ARB.doubles(np.zeros((1, 1, 1)))
        if side == "not smooth":
            return Evaluation(values, np.array([Regularity.DEFINED]))
        values[side] = boxes[side, 0, 0]
        return Evaluation(values, np.array([Regularity.SMOOTH]))

    chosen.remainders = remainders
    with refused("not-smooth" if side == "not smooth" else "no box"):
        advance(chosen, [(0, 0)], [1.0])


@pytest.mark.parametrize("fault", [None, "before", "during", "valid"])
def test_offsets_must_keep_within_the_margins_that_their_derivatives_assumed(fault):
    """The stand-ins pass each margin on as the derivative, and overstep it in the last entry alone."""
    chosen = stepper("x", "y", method=FRAME)
    chosen.variations = lambda boxes: Evaluation(np.stack([boxes] * 2, 2), np.full(2, Regularity.SMOOTH))

    class Offsets:
        radii = np.ones(2)

        def carry(self, on_starts, on_tubes, *_):
            before, during = on_starts[1, :, 0, :2], on_tubes[1, :, :2]
            spread = Spread(0.9 * before, 0.9 * during, np.array([True, fault != "valid"]), self, None)
            spread.before[-1, -1] *= 2 if fault == "before" else 1
            spread.during[-1, -1] = during[-1, -1] if fault == "during" else spread.during[-1, -1]
            return spread

    zeros = FAST.doubles(np.zeros((2, 2)))
    arguments = Offsets(), (zeros, zeros + 7), (zeros, zeros + 7), zeros
    if fault is None:
        assert (chosen._spread(*arguments).during > 0.5).all()
    else:
        with refused("lost-enclosure"):
            chosen._spread(*arguments)


def test_pieces_cover_the_box():
    pieces = trajectory.cut(FAST.point([[0, 0], [4, 2]]), [0, "a", 1, "b", "c"], FAST)
    assert [(piece.tolist(), leaf) for piece, leaf in pieces] == [
        ([[0, 0], [2, 2]], "a"),
        ([[2, 0], [4, 1]], "b"),
        ([[2, 1], [4, 2]], "c"),
    ]


STEPS = Path(Method("frame", 6, 3), [[0.25] * 2] * 2)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({}, None),
        ({"pieces": [1, STEPS, STEPS]}, None),
        ({"pieces": [Path(BALL, [])], "until": "0", "state": ["0", "0..1"]}, None),
        ({"state": ["0.9..1.1", "2.1..4.1"]}, "the last state is enclosed"),
        ({"state": ["0.9..1.1", "1.9..3.9"], "pieces": [1, STEPS, STEPS]}, "the last state is enclosed"),
        ({"range": ["-0.1..1.1", "0.1..4.3"]}, "the range is enclosed"),
        ({"range": ["-0.1..1.1", "-0.9..3.9"]}, "the range is enclosed"),
        ({"state": ["0.9..1.1"]}, "wrong number"),
        ({"pieces": [Path(BALL, [])]}, "no steps"),
        ({"pieces": [Path(BALL, [])], "until": "1e-400"}, "no steps"),
        ({"pieces": [Path(STEPS.method, STEPS.steps[:1])]}, "stop short"),
        ({"pieces": [STEPS, STEPS]}, "more pieces"),
        ({"pieces": [1, STEPS]}, "left out"),
        ({"pieces": [-1, STEPS, STEPS]}, "no axis"),
        ({"pieces": [3, STEPS, STEPS]}, "no axis"),
        ({"initial": [("0", "0"), ("1", "0")]}, "is empty"),
        ({"initial": [("0", "0"), ("0", "log(-1)")]}, "not known to be defined"),
        ({"initial": [("0", "0")]}, "needs a start"),
        ({"field": StoredFunction(["x", "y", "t"], ["1"])}, "needs a start"),
        ({"until": "e"}, "cannot use your"),
    ],
)
def test_a_trajectory(changes, message):
    parts = {"field": StoredFunction(["x", "y", "t"], ["1", "e"], parameters={"e": ("2", "3")}), "until": "1"}
    parts |= {"initial": [("0", "0"), ("0", "1")], "pieces": [STEPS]}
    parts |= {"state": ["0.9..1.1", "1.9..4.1"], "range": ["-0.1..1.1", "-0.9..4.3"]} | changes
    witness = trajectory.TrajectoryWitness(parts.pop("pieces"))
    parts |= {key: [side.spelled() for side in enclosures(*parts[key])] for key in ("state", "range")}
    if message is None:
        assert trajectory.check(trajectory.TrajectoryStatement(**parts), witness, FAST) == "proved"
    else:
        with refused(message):
            trajectory.check(trajectory.TrajectoryStatement(**parts), witness, FAST)


def test_a_start_that_is_no_double_is_enclosed():
    _, box = trajectory.set_up(Function("x", "x t"), [("1/3", "1/3")], "1", FAST)
    assert box[0, 0] < Fraction(1, 3) < box[1, 0]


def test_the_chain_of_points_starts_where_it_must_whatever_the_search_says(monkeypatch):
    chosen = stepper("0")
    monkeypatch.setattr(chosen.series.marcher, "follow", lambda *_: np.array([[2.0], [math.nan]]))
    lo, hi = chosen.enclosure(advance(chosen, [(1, 1)], [0.5]).end)[:, 0]
    assert lo <= 1 <= hi < 2


def test_a_frame_starts_where_it_must_whatever_the_search_says(monkeypatch):
    hints = np.array([np.zeros((2, 2)), [[math.nan, 0], [0, 0]]]), np.array([TURN, np.eye(2)])
    monkeypatch.setattr(wrapping, "hint_frames", lambda *_: hints)
    frame = Frame(np.ones(2), np.eye(2), np.eye(2), np.array([0, 5.0]), np.array([1, 6.0]))
    nothing = FAST.doubles(np.zeros((1, 1, 2, 2)))
    spread = frame.carry(nothing, nothing[:, 0], nothing[:, 0, :, 0], FAST)
    assert spread.valid.all() and spread.last.radii == pytest.approx([1, 6])
