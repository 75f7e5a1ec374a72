import itertools
import math
import random
from fractions import Fraction

import pytest

from certify import Enclosure, Function, prove_sign


@pytest.mark.parametrize(
    ("formula", "span", "verdict", "sign", "zeros"),
    [
        ("x^2 + 1e-60", "-inf..inf", "proved", "positive", []),
        ("x", "0..1", "proved", "nonnegative", [(0, 1)]),
        ("x", "(0..1]", "proved", "positive", []),
        ("-(3*x - 1)^4", "0..1", "proved", "nonpositive", [("1/3", 4)]),
        ("(x^2 - 2)^3*(x - 5)", "0..2", "proved", "mixed", [("1.41421356237309504880168872420969807857", 3)]),
        ("x^2 - 2", "0..1.41421356237309504880168872420969807856967187537694", "proved", "negative", []),
        ("(x - 1)*(x - 1 - 1e-50)", "0..2", "proved", "mixed", [(1, 1), (1 + Fraction(1, 10**50), 1)]),
        ("x - x", "0..1", "proved", "zero", []),
        ("1/x^2", "-1..1", "refuted", "positive", []),
        ("x^2/x", "0..1", "refuted", "positive", []),
        ("1/(1 + 1/x)", "0..1", "refuted", "positive", []),
        ("1/x", "(0..inf)", "proved", "positive", []),
        ("exp(x) - 2", "0..1", "undecided", None, []),
        ("1 + 0*sqrt(x)", "-1..1", "undecided", None, []),
    ],
)
def test_one_variable(recheck, formula, span, verdict, sign, zeros):
    result = prove_sign(formula, {"x": span})
    assert (result.verdict, result.sign, len(result.zeros)) == (verdict, sign, len(zeros))
    for found, (at, order) in zip(result.zeros, zeros, strict=True):
        assert at in Enclosure.read(found.at) and found.order == order
    assert verdict == "undecided" or recheck(result) == "accepted"


@pytest.mark.parametrize(
    ("formula", "x", "y", "sign"),
    [
        ("x^2 + y^2", "-1..1", "-inf..inf", "nonnegative"),
        ("x + y", "0..1", "0..inf", "nonnegative"),
        ("x + y", "(0..1]", "0..inf", "positive"),
        ("x - y", "0..1", "1..2", "nonpositive"),
        ("x*y + 1", "(-1..1)", "(1..inf)", "mixed"),
        ("x^2 - x*y + y^2 + 1/100", "-3..3", "-3..3", "positive"),
        ("(x - 1/3)^2 + y^2 - 1e-6", "-1..1", "-1..1", "mixed"),
        ("(x - 1/3)^2 + y^2", "-1..1", "-1..1", None),
    ],
)
def test_with_a_parameter(formula, x, y, sign):
    assert prove_sign(formula, {"x": x, "y": y}).sign == sign


@pytest.mark.parametrize("seed", range(25))
def test_no_sample_contradicts_a_proved_sign(seed):
    draw = random.Random(seed)
    terms = [f"{draw.randint(-3, 3)}*x^{draw.randint(0, 3)}*y^{draw.randint(0, 3)}" for _ in range(3)]
    formula = " + ".join([*terms, str(draw.randint(0, 6))])
    result = prove_sign(formula, {"x": (-1, 1), "y": (0, math.inf)})
    allowed = {"positive": {1}, "nonnegative": {0, 1}, "negative": {-1}, "nonpositive": {0, -1}, "zero": {0}}
    grid = itertools.product([Fraction(k, 4) for k in range(-4, 5)], [0, "1/9", "1/2", 1, 2, 7, 1000])
    signs = {(value > 0) - (value < 0) for point in grid for value in Function(formula, "x y").exact(point)}
    assert signs <= allowed.get(result.sign, {-1, 0, 1})


def test_a_claim_is_proved_or_refuted():
    verdicts = [prove_sign("x^2", {"x": "-1..1"}, claim=claim).verdict for claim in ("nonnegative", "positive")]
    assert verdicts == ["proved", "refuted"]


@pytest.mark.parametrize(
    "change",
    [
        lambda s: s.update(sign="positive"),
        lambda s: s.update(claim="positive"),
        lambda s: s.update(ranges=["[0..3]"]),
        lambda s: s["zeros"].pop(),
        lambda s: s["zeros"][0].update(order=4),
        lambda s: s["zeros"][0].update(at=["1.4142135623730950489", "1.5"]),
        lambda s: s["zeros"].append({"factor": "x - 1", "order": 2, "at": ["1", "1"]}),
        lambda s: s["function"].update(equations=["((x^2 - 2)^2 - 1e-90)/(3 - x)"]),
    ],
)
def test_a_false_sign_table_is_rejected(recheck, change):
    result = prove_sign("(x^2 - 2)^2/(3 - x)", {"x": "[0..3)"})
    assert recheck(result, lambda content: change(content["statement"])) == "rejected"


def test_the_command(command):
    done = command(
        "certify", "sign", "-(1 + beta*c)^2/a", "--for", "c=-1..1", "--for=beta=1..inf", "--for=a=2", "--json"
    )
    assert (done.status, done.json["sign"]) == (0, "nonpositive")
    assert [zero["order"] for zero in done.json["zeros"]] == [2]
    assert command("certify", "sign", "1/x", "--for", "x=-1..1").status == 1
    assert command("certify", "sign", "x*y", "--for", "x=-1..1").status == 2
