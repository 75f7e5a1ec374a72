"""Residuals and identities."""

import pytest

from certify import prove_identity, prove_residual


@pytest.mark.parametrize(
    ("equation", "point", "verdict"),
    [
        ("3*x - 1", "1/3", "proved"),
        ("x^2 - 8", "2*sqrt(2)", "proved"),
        ("sqrt(6) - x*sqrt(3)", "sqrt(2)", "proved"),
        ("exp(x)*(x - 1) + log(x)", 1, "proved"),
        ("x^(2/3) - 4", 8, "proved"),
        ("sqrt(x - 1/3)", "1/3", "proved"),
        ("x^2 - 2", "1.4142135623730950488016887242097", "refuted"),
        ("exp(x) - 1", "1e-100", "refuted"),
        ("x + 0/x", 0, "refuted"),
        ("0*log(x)", -1, "refuted"),
        ("0/(x^2 - 2)", "sqrt(2)", "refuted"),
        ("0*sqrt(1 - x)", "sqrt(2)", "refuted"),
        ("0/sin(x)", "pi", "undecided"),
        ("sin(x)", "pi", "undecided"),
        ("exp(x) - 1", "1e-2000", "undecided"),
    ],
)
def test_residuals(recheck, equation, point, verdict):
    result = prove_residual(equation, point)
    assert result.verdict == verdict
    assert verdict == "undecided" or recheck(result) == recheck(result, None, "arb") == "accepted"


@pytest.mark.parametrize(
    "change",
    [
        lambda c: c["statement"].update(point=["sqrt(2) + 1e-500"]),
        lambda c: c["statement"].update(point=["sqrt(3)"]),
        lambda c: c["statement"].update(residual=[]),
        lambda c: (c["statement"].update(residual=None), c.update(verdict="refuted")),
        lambda c: (c["statement"].update(residual=[["1e-900", "1"]]), c.update(verdict="refuted")),
        lambda c: c["statement"]["function"].update(equations=["x^2 - 2 + 0/sin(pi)"]),
    ],
)
def test_a_false_residual_is_rejected(recheck, change):
    assert recheck(prove_residual("x^2 - 2", "sqrt(2)"), change) == "rejected"


@pytest.mark.parametrize(
    ("left", "right", "verdict"),
    [
        ("(x + y)^3", "x^3 + 3*x*y*(x + y) + y^3", "proved"),
        ("1/x - 1/(x + 1)", "1/(x^2 + x)", "proved"),
        ("(x + y)^2", "x^2 + 2*x*y + y^2 + 1e-300", "refuted"),
        ("sqrt(x^2)", "x", "refuted"),
        ("sin(x)^2 + cos(x)^2", "1", "undecided"),
        ("abs(x + 1e30)", "x + 1e30", "undecided"),
        ("0*sqrt(-1 - x^2)", "0", "undecided"),
        ("(a + b + c + d + x)^1500", "(a + b + c + d + x)^1500", "undecided"),
    ],
)
def test_identities(recheck, left, right, verdict):
    result = prove_identity(left, right)
    assert result.verdict == verdict
    assert verdict == "undecided" or recheck(result) == "accepted"


def test_agreement_at_the_stated_point_is_not_enough(recheck):
    def agree_only_there(content):
        content["statement"]["right"]["equations"] = [f"x^2 + (x - ({content['statement']['point'][0]}))"]

    assert recheck(prove_identity("x*x", "x^2"), agree_only_there) == "rejected"
