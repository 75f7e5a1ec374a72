from fractions import Fraction

import mpmath
import numpy as np
import pytest

import certify
from certify import InputError, prove_root


def circle():
    return prove_root(["x^2 + y^2 - 1", "y = exp(-x)"], {"x": "0.9", "y": "0.4"})


def test_the_box_holds_the_root_and_is_tight(recheck):
    result = circle()
    with mpmath.workdps(50):
        x = mpmath.findroot(lambda x: x**2 + mpmath.exp(-2 * x) - 1, 0.9)
        assert all(str(value) in side for value, side in zip((x, mpmath.exp(-x)), result.box, strict=True))
    assert all(side.hi - side.lo < 1e-14 for side in result.box)
    assert (result.certificate.arithmetic, recheck(result), recheck(result, None, "arb")) == ("fast", *["accepted"] * 2)


@pytest.mark.parametrize("seed", range(12))
def test_planted_roots_are_enclosed_and_pass_on_arb(recheck, seed):
    rng = np.random.default_rng(seed)
    size = int(rng.integers(1, 14))
    root = np.array([Fraction(int(k), 7) for k in rng.integers(-20, 20, size)])
    linear = rng.standard_normal((size, size)) * 10.0 ** rng.integers(-6, 6, (size, 1))
    result = prove_root(lambda x: linear @ (np.sinh(x - root) + (x - root)[::-1] ** 2), root.astype(float) + 0.01)
    assert all(value in side for value, side in zip(root, result.box, strict=True))
    assert recheck(result, None, "arb") == "accepted"


@pytest.mark.parametrize(
    ("equation", "guess", "root"),
    [
        ("x^2 - 2*x + 1 - 1e-40", 2, 1 + Fraction(1, 10**20)),
        ("(x + 1e60) - 1e60 - 1/3", 0, Fraction(1, 3)),
        ("x*1e-400 - 1e-399", 1, 10),
    ],
)
def test_precision_rises_by_itself(recheck, equation, guess, root):
    result = prove_root(equation, guess)
    assert root in result.box[0] and result.box[0].hi - result.box[0].lo < 1e-15
    assert (result.certificate.arithmetic, recheck(result)) == ("arb", "accepted")
    assert recheck(result, None, "fast") == "undecided"


@pytest.mark.parametrize(
    ("equations", "guess", "reason"),
    [
        ("x^2", 0.1, "singular-jacobian"),
        (["x - y", "2*x - 2*y"], {"x": 1, "y": 1}, "singular-jacobian"),
        ("abs(x)", 0.2, "not-smooth"),
        ("log(x)", -1, "not-smooth"),
        ("x + 0/x", 0.1, None),
        ("x + sign(x) - 1/2", 0.1, None),
        ("x^2 + 1", 0.3, "no-convergence"),
        ("(x - 3)^2 + 1e-28", 3.1, None),
        ("(x^2 - 2)^2", 1.4, None),
    ],
)
def test_no_simple_root_means_undecided(equations, guess, reason):
    result = prove_root(equations, guess)
    assert (result.verdict, result.box, result.certificate) == ("undecided", None, None)
    assert result.reason == (reason or result.reason) and result.advice


def test_a_range_of_parameters_has_its_roots_enclosed():
    (side,) = prove_root("x^2 - a", 1, {"a": ("4", "4.41")}).box
    assert 2 in side and "2.1" in side


def nudge(content):
    lo, hi = map(Fraction, content["statement"]["box"][0])
    content["statement"]["box"][0] = [str(hi), str(2 * hi - lo)]


@pytest.mark.parametrize(
    "change",
    [
        nudge,
        lambda c: c["statement"].update(box=[["-2", "2"]] * 2),  # it holds two roots
        lambda c: c["statement"]["box"].pop(),
        lambda c: c["statement"]["function"].update(equations=["x^2 + y^2 - 1 - 1e-14", "y = exp(-x)"]),
        lambda c: c["statement"]["function"].update(variables=["y", "x"]),
        lambda c: (c["witness"].update(radius=["2", "2"]), c["statement"].update(box=[["-1", "1"]] * 2)),
        lambda c: c["witness"].update(radius=["-1e-11", "0"]),
        lambda c: c.update(verdict="refuted"),
    ],
)
@pytest.mark.parametrize("arithmetic", [None, "arb"])
def test_a_false_statement_is_rejected(recheck, change, arithmetic):
    assert recheck(circle(), change, arithmetic) == "rejected"


def test_a_result_is_not_a_bool():
    with pytest.raises(TypeError, match="three verdicts"):
        bool(circle())


def test_a_system_must_be_square():
    with pytest.raises(InputError, match="1 equations in 2 variables"):
        prove_root("x*y", {"x": 1, "y": 1})


def test_the_command(command, tmp_path):
    problem = 'equations = ["y = a*x", "x^2 - {}"]\n[guess]\ny = 0.1\nx = "1"\n[parameters]\na = 0.1\n'
    (tmp_path / "p.toml").write_text(problem.format(9))
    done = command("certify", "root", "p.toml", "--json", "--out", "p.cert.json")
    assert (done.status, done.json["verdict"]) == (0, "proved") and done.json["seconds"] > 0
    assert all(v in certify.Enclosure.read(side) for v, side in zip(("0.3", 3), done.json["box"], strict=True))
    assert command("gates", "verify", "p.cert.json").status == 0
    (tmp_path / "p.toml").write_text(problem.format(0))
    done = command("certify", "root", "p.toml", "--json")
    assert (done.status, done.json["reason"]) == (3, "singular-jacobian")
    (tmp_path / "p.toml").write_text(problem.format("2x"))
    done = command("certify", "root", "p.toml")
    assert done.status == 2 and "p.toml, line 1" in done.err and "2*x" in done.err and "Traceback" not in done.err


def test_a_root_too_large_to_write_is_undecided():
    assert certify.prove_root("x - 1e99999", 1).reason == "too-large"
