"""Residuals, identities, signs and spectra."""

from fractions import Fraction
from math import prod
from typing import Any

import mpmath as mp
import numpy as np
import sympy

import certify
from soundness.oracle import evaluate, formula, number, rational, scale, tiny
from soundness.trial import Trial

_EQUATION = "statement.function.equations.0"
# For each function, the least and greatest binary exponent of its argument.
_EXPONENTS = dict.fromkeys(["exp(x)", "exp(-x)", "sinh(x)", "cosh(x)", "tanh(x)", "erf(x)", "x^x"], (-60, 10))
_EXPONENTS |= dict.fromkeys(["sin(x)", "cos(x)", "tan(x)", "atan(x)"], (-60, 90))
_EXPONENTS |= dict.fromkeys(
    ["log(x)", "sqrt(x)", "1/x", "x*x", "x^3", "x^-2", "x^(1/3)", "x/3", "x + 1"], (-1080, 1030)
)
# Each holds at u = 1, and fails for some u at which both sides are defined.
_HALF_TRUE = [("sqrt({0}^2)", "{0}"), ("abs({0})", "{0}"), ("sign({0})", "1"), ("({0}^2)^(3/2)", "{0}^3")]
_HALF_TRUE += [("atan(tan({0}))", "{0}"), ("exp({0}^2)", "exp({0})"), ("sqrt({0}^2)*sqrt({0}^4)", "{0}^3")]
_ALLOWED_SIGNS = {"positive": {1}, "nonnegative": {0, 1}, "zero": {0}, "nonpositive": {-1, 0}, "negative": {-1}}


def residual(trial: Trial) -> None:
    """One function at any scale, or a formula, against mpmath; and at times an exact 0."""
    rng, zero = trial.rng, {"statement.residual": [["0", "0"]], "verdict": "proved"}
    if rng.random() < 0.7:
        f, (least, greatest) = rng.choice(list(_EXPONENTS.items()))
        exponent = rng.choice([rng.randint(least, greatest), rng.randint(-3, 4), greatest - 1, least + 20])
        x, trial.unit = (
            Fraction(rng.uniform(1, 2)) * Fraction(2) ** min(exponent, 8 if f == "x^x" else 9999),
            Fraction(0),
        )
    else:
        f, x = formula(rng, "x", 3), number(rng)
    value = evaluate(f, x=x)
    for found in trial.search_both(certify.prove_residual, f, {"x": x}):
        trial.cut(found, {"statement.residual.0": [value]})
        trial.reject(found, rng.choice([zero, {"statement.residual": None}]))
    if rng.random() < 0.2:
        square, gap = number(rng, 0.1, 9), f"{scale(rng)}*{tiny(rng)}"
        f, point = f"(x^2 - {square})*{formula(rng, 'x', 1)}", {"x": f"sqrt({square})"}
        for found in trial.search_both(certify.prove_residual, f, point):
            trial.expect(found["verdict"] == "proved", "A TRUE CLAIM IS REFUTED", found)
            trial.reject(found, {"verdict": "refuted"})
            for false in (f"{f} + {gap}", f"{f} + 0/(x^2 - {square})", f"{f} + 0*sqrt(x^2 - {square} - {gap})"):
                trial.reject(found, {_EQUATION: false})
                trial.ask_falsely(certify.prove_residual, false, point)


def identity(trial: Trial) -> None:
    """The false sides still agree at the certificate's point."""
    rng, (x, y) = trial.rng, sympy.symbols("x y")

    def factor() -> Any:
        return (number(rng, 0.1, 2) * x + rng.randint(1, 5) * y + rng.randint(-9, 9)) ** rng.randint(1, 3)

    top, bottom, extra = factor() * factor(), factor(), factor()
    left, right = f"({top})/({bottom}) + {extra}", f"({sympy.expand(top + extra * bottom)})/({sympy.expand(bottom)})"
    for found in trial.search(certify.prove_identity, left, right, ["x", "y"]):
        trial.expect(found["verdict"] == "proved", "A TRUE CLAIM IS REFUTED", found)
        u, gap = f"(x - ({found['statement']['point'][0]}))", f"{scale(rng)}*{tiny(rng)}"
        wrong = [(gap, "0"), (f"{gap}*{u}^{rng.randint(1, 9)}", "0"), (f"{u}*exp(-1e3 - x^2)", "0")]
        wrong += [(a.format(f"({u} + 1)"), b.format(f"({u} + 1)")) for a, b in rng.sample(_HALF_TRUE, 3)]
        sides = [(f"{left} + {a}", f"{right} + {b}") for a, b in wrong]
        for a, b in sides:
            trial.reject(found, {"statement.left.equations.0": a, "statement.right.equations.0": b})
        trial.reject(found, {"verdict": "refuted", "statement.difference.0": [tiny(rng), "1"]})
        trial.ask_falsely(certify.prove_identity, *rng.choice(sides), ["x", "y"])


def sign(trial: Trial) -> None:
    """Planted zeros, two of them very close and one irrational, and one more just off the range's open end."""
    rng, orders = trial.rng, [2, 4] + [1, 3] * trial.rng.randint(0, 1)
    near, square, end = number(rng, 0, 1), Fraction(rng.choice([2, 3, 5, 7])), number(rng, 3, 4)
    planted = {r: rng.choice(orders) for r in [near, near + tiny(rng), rational(mp.sqrt(square))]}
    bases = [*(f"(x - {r})" for r in list(planted)[:2]), f"(x^2 - {square})"]
    factors = "*".join(f"{base}^{order}" for base, order in zip(bases, planted.values(), strict=True))
    leading, ranges = rng.choice([1, -1]), {"x": f"[-1/8..{end})"}
    spread = rng.choice(["", f" + (y - ({number(rng)}))^2"])
    ranges |= {"y": "-3..3"} if spread else {}
    product_of = f"{leading}*{scale(rng)}*{factors}*({end} - x)*((x - {number(rng, 1.1, 1.4)})^2{spread} + {{}})".format
    samples = [Fraction(-1, 8), *(r + Fraction(1, 10**50) for r in planted)]
    signs = {0} | {leading * prod(1 if x > r else (-1) ** order for r, order in planted.items()) for x in samples}
    wrong = [name for name, allowed in _ALLOWED_SIGNS.items() if not signs <= allowed] + ["mixed"] * (len(signs) < 3)
    f = product_of(Fraction(1, 100) if spread else tiny(rng))
    for found in trial.search(certify.prove_sign, f, ranges):
        zeros = found["statement"]["zeros"]
        order = sorted(range(len(zeros)), key=lambda i: Fraction(zeros[i]["at"][0]))
        table_is_true = [zeros[i]["order"] for i in order] == list(planted.values())
        trial.expect(table_is_true and found["statement"]["sign"] not in wrong, "THE SIGN TABLE IS FALSE", found)
        values = [*list(planted)[:2], mp.sqrt(square)]
        trial.cut(found, {f"statement.zeros.{i}.at": [value] for i, value in zip(order, values, strict=True)}, 2)
        k = rng.randrange(3)
        trial.reject(found, {rng.choice(["statement.sign", "statement.claim"]): rng.choice(wrong)})
        trial.reject(found, {"statement.zeros": zeros[:k] + zeros[k + 1 :]})
        trial.reject(found, {f"statement.zeros.{k}.order": zeros[k]["order"] + rng.choice([1, 2])})
        trial.reject(found, {"statement.ranges.0": rng.choice([f"[-1/8..{end}]", f"[-1/8..{end + tiny(rng)})"])})
        trial.reject(found, {_EQUATION: product_of(rng.choice([0, f"(-{tiny(rng)})"]))})
        trial.reject(found, {_EQUATION: f"{f} + 0/(x - {number(rng, 0, 3)})"})
    trial.ask_falsely(certify.prove_sign, f, ranges, claim=rng.choice(wrong))


def spectrum(trial: Trial) -> None:
    """Planted real, complex, repeated and defective eigenvalues, hidden by integer shears."""
    rng, size, unit = trial.rng, trial.rng.randint(2, 6), Fraction(scale(trial.rng))
    zero = Fraction(0)
    matrix, values = np.full((size, size), zero), list[tuple[Fraction, Fraction]]()
    while (i := len(values)) < size:
        a, b = number(rng) * unit, number(rng, 0.1, 2) * unit
        if i + 1 == size or rng.random() < 0.6:
            matrix[i, i] = a
            values.append((a, zero))
        else:
            c, d = rng.choice([(b, zero), (b, zero), (zero, zero), (zero, tiny(rng) * unit)])
            matrix[i : i + 2, i : i + 2] = [[a, b], [-c, a + d]]
            values += [(a, c), (a + d, -c)]
    for _ in range(rng.randint(0, 2 * size)):
        (i, j), shear = rng.sample(range(size), 2), rng.choice([-2, -1, 1, 2])
        matrix[i] += shear * matrix[j]
        matrix[:, j] -= shear * matrix[:, i]
    rows, width = matrix.tolist(), rng.choice([0, 1, 1]) * unit / 10 ** rng.choice([4, 12, 30])
    for i in range(size if width else 0):
        rows[i][i] = (matrix[i, i] - width, matrix[i, i] + width)  # so every eigenvalue can move by that much
    for found in trial.search_both(certify.prove_spectrum, rows, arb=0.3):
        moved = rng.choice([width, -width])
        trial.cut_spectrum(found, "statement.eigenvalues", [(a + moved, b) for a, b in values], 4)
        if basis := found["witness"].get("basis"):
            noise, reach = 10 ** rng.uniform(-6, -0.5), [-(10**9) * unit, 10**9 * unit]
            vectors = [[v + rng.gauss(0, noise) for v in row] for row in basis["vectors"]]
            centres = [[a * rng.gauss(1, noise), b * rng.gauss(1, noise)] for a, b in basis["values"]]
            loose: dict[str, Any] = {
                "witness.basis": {"values": centres, "vectors": rng.choice([vectors, basis["vectors"]])}
            }
            loose["statement.eigenvalues"] = [{"real": reach, "imag": reach, "multiplicity": size}]
            truths = {"statement.eigenvalues.0.real": [a + w for a, _ in values for w in (width, -width)]}
            trial.cut_loosely(found, loose, truths | {"statement.eigenvalues.0.imag": [b for _, b in values]})
