from fractions import Fraction

import numpy as np
import pytest

import certify
from certify import InputError, prove_inequality

SQUARE = {"x": (-2, 2), "y": (-2, 2)}


@pytest.mark.parametrize(
    ("text", "box"),
    [
        ("exp(x) >= 1 + x", "-inf..inf"),
        ("sin(x) < x", ("0.001", "pi")),
        ("sin(x) ≤ x", (0, "inf")),
        ("x^2 - x + 1", "-inf..inf"),
        ("sqrt(x) + 1", (0, 2)),
        ("sign(x) + 1.5", (-1, 1)),
        ("x^4*y^2 + x^2*y^4 - 3*x^2*y^2 + 1.1", SQUARE),
    ],
)
def test_a_true_inequality_is_proved(recheck, text, box):
    result = prove_inequality(text, box)
    assert result.proved and recheck(result) == recheck(result, arithmetic="arb") == "accepted"


@pytest.mark.parametrize(
    ("text", "box", "fails"),
    [
        ("exp(x) > 1 + x", (-5, 5), lambda x: x == 0),
        ("(x - 1/3)^2", (0, 1), lambda x: x == Fraction(1, 3)),
        ("x > 0.1", ("0.1", 1), lambda x: x == Fraction(1, 10)),
        ("log(x) + 5", (-1, 2), lambda x: 0 < x < np.exp(-5)),
        ("1/x", (-1, 1), lambda x: x < 0),
        ("x < 1e30", (0, "inf"), lambda x: x >= 10**30),
        ("1 - 2*exp(-1e6*((x - 0.31)^2 + (y - 0.77)^2))", SQUARE, lambda x, y: np.hypot(x - 0.31, y - 0.77) < 1e-3),
    ],
)
def test_a_false_one_is_refuted_with_a_point(recheck, text, box, fails):
    result = prove_inequality(text, box)
    assert result.verdict == "refuted" and fails(*result.counterexample)
    assert recheck(result) == recheck(result, arithmetic="arb") == "accepted"


@pytest.mark.parametrize(
    ("text", "box", "reason", "point"),
    [
        ("(x^2 - 2)^2", (0, 2), "unresolved", Fraction(2**0.5)),
        ("1/x^2", (-1, 1), "unresolved", 0),
        ("sqrt(x) + 1", (-1, 1), "not-defined", "-0.5"),
    ],
)
def test_a_touching_point_or_a_hole_is_undecided(text, box, reason, point):
    result = prove_inequality(text, box)
    assert result.reason == reason and any(point in side for (side,) in result.undecided_boxes)


@pytest.mark.parametrize("seed", range(10))
def test_a_planted_minimum_decides_the_verdict(seed):
    a, b, c = (Fraction(int(k), 37) for k in np.random.default_rng(seed).integers(-60, 60, 3))

    def bowl(x, y, height):
        return certify.cosh(x - a + c * (y - b)) - certify.cos(y - b) + height

    assert prove_inequality(bowl, SQUARE, {"height": "1e-7"}).verdict == "proved"
    assert prove_inequality(bowl, SQUARE, {"height": "-1e-7"}, strict=False).verdict == "refuted"


def test_a_range_of_a_parameter_is_part_of_the_box():
    assert prove_inequality("x^2 + p*x + 1", {"x": (-3, 3)}, {"p": ("-1.9", "1.9")}).verdict == "proved"
    assert prove_inequality("x^2 + p*x + 1", {"x": (-3, 3)}, {"p": ("-1.9", "2.1")}).verdict == "refuted"


@pytest.mark.parametrize("arithmetic", ["fast", "arb"])
@pytest.mark.parametrize(
    ("text", "change"),
    [
        ("exp(x) >= 1 + x", {"strict": True}),
        ("x^2 - x + 0.26", {"function": {"variables": ["x"], "equations": ["x^2 - x + 0.25"]}}),
        ("x^2 + 1", {"function": {"variables": ["x"], "equations": ["x^2 + 1 + 0/x"]}}),
        ("x + 1.5", {"box": [["-1.5", "1"]]}),
        ("x^2", {"strict": False}),
        ("x^2", {"box": [["1e-30", "1"]]}),
        ("x^2", {"counterexample": ["1e-400"]}),
        ("x^2", {"function": {"variables": ["x"], "equations": ["x^2 + 0/x"]}}),
    ],
)
def test_a_false_statement_is_rejected(recheck, text, change, arithmetic):
    result = prove_inequality(text, (-1, 1))
    assert recheck(result, lambda content: content["statement"].update(change), arithmetic) == "rejected"


@pytest.mark.parametrize("source", ["0 < x < 1", "x = 1", "x => 1", ["x", "x + 1"]])
def test_one_inequality_at_a_time(source):
    with pytest.raises(InputError):
        prove_inequality(source, (0, 1))


def test_the_command(command):
    done = command("certify", "inequality", "-x^2 + a > 0", "--for", "x=0..pi/2", "--for", "a=2", "--json")
    assert done.status == 1 and 2 <= Fraction(done.json["counterexample"][0]) ** 2 < 2.47
