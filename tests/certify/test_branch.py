from fractions import Fraction

import numpy as np
import pytest
from scipy.special import lambertw

from certify import InputError, prove_branch


@pytest.mark.parametrize(
    ("equations", "guess", "ranges", "solution"),
    [
        ("x^2 = p", {"x": -1}, {"p": ("0.01", 100)}, lambda p: [-(p**0.5)]),
        ("x*exp(x) = p", {"x": 10}, {"p": ("-0.36", 10**6)}, lambda p: [lambertw(p).real]),
        ("x^3 + p*x", {"x": "0.1"}, {"p": "1..4"}, lambda p: [0]),
        ("x^2 = p", {"x": 1}, {"p": (4, 4)}, lambda p: [2]),
        (["x^2 + y^2 = 1", "y = p*x"], {"x": 1, "y": 0}, {"p": (-9, 9)}, lambda p: np.array([1, p]) / np.hypot(1, p)),
        ("a*x^2 = b", {"x": 1}, {"a": (1, 2), "b": (1, 3)}, lambda a, b: [(b / a) ** 0.5]),
    ],
)
def test_the_branch_holds_the_root_for_every_value(recheck, equations, guess, ranges, solution):
    result = prove_branch(equations, guess, ranges)
    assert recheck(result) == recheck(result, arithmetic="arb") == "accepted"
    roots = []
    for piece in result.pieces:
        for corner in zip(*piece.parameters, strict=True):
            roots.append([Fraction(float(x)) for x in solution(*map(float, corner))])
            assert all(
                x in side and x in whole for x, side, whole in zip(roots[-1], piece.box, result.box, strict=True)
            )
    for side, values in zip(result.box, zip(*roots, strict=True), strict=True):
        assert side.hi - side.lo <= 1.2 * (max(values) - min(values)) + 1e-9


@pytest.mark.parametrize(
    ("equation", "guess", "span", "reason"),
    [
        ("x^2 - p", 1, (-1, 4), "branch-lost"),
        ("x^3 - x - p", 2, (-1, 4), "branch-lost"),
        ("x^3 - p*x", 0, (-1, 4), "branch-lost"),
        ("x - sign(p - 1.1)", 1, (1, 3), "branch-lost"),
        ("x^2 + p", 1, (1, 2), "no-convergence"),
    ],
)
def test_a_fold_a_fork_or_a_jump_is_undecided(equation, guess, span, reason):
    result = prove_branch(equation, {"x": guess}, {"p": span})
    assert (result.reason, result.box, result.pieces) == (reason, None, [])


def jump_to_the_other_root(statement):
    statement["tube"]["centres"][3][0] *= -1
    statement["box"], statement["alone_in_box"] = [["-3", "3"]], False


@pytest.mark.parametrize("arithmetic", ["fast", "arb"])
@pytest.mark.parametrize(
    "change",
    [
        jump_to_the_other_root,
        lambda statement: statement["function"]["parameters"].update(p=["0", "4"]),
        lambda statement: statement["function"].update(equations=["x^2 - p - 1/2"]),
        lambda statement: statement.update(box=[["1.000001", "3"]]),
        lambda statement: statement.update(box=[["-3", "3"]]),
        lambda statement: statement["tube"]["radii"].pop(),
        lambda statement: statement["function"].update(parameters={"p": "2"}),
    ],
)
def test_a_false_statement_is_rejected(recheck, change, arithmetic):
    result = prove_branch("x^2 - p", {"x": 1}, {"p": (1, 4)})
    assert "the only root in that box" in str(result)
    assert recheck(result, lambda content: change(content["statement"]), arithmetic) == "rejected"


@pytest.mark.parametrize("value", [2, (1, "inf")])
def test_a_branch_needs_a_finite_range(value):
    with pytest.raises(InputError, match="range"):
        prove_branch("x - p", {"x": 1}, {"p": value})
