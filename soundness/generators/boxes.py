"""Roots, branches and inequalities. Every root, hole and dip is planted."""

from fractions import Fraction
from itertools import product

import mpmath as mp

import certify
from soundness.oracle import crossing, evaluate, formula, number, rational, scale, tiny
from soundness.trial import WIDE, Json, Trial, Truths, edited, entries

_EQUATION = "statement.function.equations.0"
_TIMEOUT = 0.25  # some of these problems are beyond the search, which then spends all that it is given


def root(trial: Trial) -> None:
    """Equation i is 0 only where x_i + a x_(i-1) has its planted value, so there is one root."""
    rng, unit = trial.rng, Fraction(trial.rng.choice(["1", "1", "1", "1e-100", "1e100", "1e-310"]))
    names = list("xyz"[: rng.randint(1, 3)])
    point, terms = [number(rng) for _ in names], [f"({name}/({unit}))" for name in names]
    parts = [crossing(rng, terms[0], point[0])]
    for i in range(1, len(names)):
        a = number(rng, -1, 1)
        parts.append(crossing(rng, f"{terms[i]} + ({a})*{terms[i - 1]}", point[i] + a * point[i - 1]))
    equations = [f"{scale(rng)}*{part}*(2 + sin({formula(rng, terms, 1)}))" for part in parts]
    planted = [x * unit for x in point]
    truths, guess = (
        entries("statement.box", planted),
        {n: float(x) * 1.001 for n, x in zip(names, planted, strict=True)},
    )
    first, u, e = equations[0], f"({terms[0]} - ({point[0]}))", f"({tiny(rng)})"
    rootless = [f"{first} + 0/{u}", f"{first} + 0*sqrt({u} - {e})", f"{first} + 0*log({u}^2)", f"{u}^2 + {e}^2"]
    rootless += [
        f"{u} + {e}*(sign({u}) + 1/2)",
        f"abs({u}) + {e}",
        f"{u} + {e}^2/{u}",
        f"{u}^3",
    ]  # the last: not simple
    for found in trial.search_both(certify.prove_root, equations, guess, arb=0.5):
        trial.cut(found, truths, 3)
        trial.reject(found, {_EQUATION: rng.choice(rootless)})
        reach = unit / 10 ** rng.randint(1, 7)
        centre = [x + reach * number(rng, -0.5, 0.5) for x in planted]
        loose: Json = {"witness": {"centre": centre, "radius": [reach] * len(names)}}
        loose |= {"statement.box": [[c - reach, c + reach] for c in centre]}
        trial.cut_loosely(found, loose, truths, 4)
        trial.reject(edited(found, loose), {_EQUATION: rng.choice([*rootless, f"{u}*({u} - ({reach / unit})/9)"])})
    if rng.random() < 0.2:
        trial.ask_falsely(certify.prove_root, [rng.choice(rootless), *equations[1:]], guess, timeout=_TIMEOUT)


def roots(trial: Trial) -> None:
    """A close pair, a root on or near the box's edge and one just outside, a near miss, and at times a pole."""
    rng = trial.rng
    planted = sorted({number(rng) for _ in range(rng.randint(1, 3))})
    planted.append(planted[-1] + Fraction(1, 10 ** rng.randint(1, 11)))
    outside, miss, edge = number(rng, 2.3, 3), number(rng, 2.1, 2.2), rng.choice([tiny(rng), Fraction(1, 50)])
    factors = [rng.choice([f"(x - ({r}))", crossing(rng, "x", r)]) for r in [*planted, outside]]
    pole = rng.choice(["", f"/(x - ({planted[0] + Fraction(1, 3 * 10 ** rng.randint(2, 9))}))"])
    product_of = f"{scale(rng) if rng.random() < 0.2 else 1}*{'*'.join(factors)}{pole}*((x - {miss})^2 + {{}})".format
    height = f"sin({formula(rng, 'x', 1)})"
    lowest = rng.choice([planted[0] - edge, planted[0] - edge, planted[0], "-inf"])
    equations, box = [product_of("1e-8")], {"x": (lowest, outside - edge)}
    if rng.random() < 0.4:
        equations.append(crossing(rng, "y", height))
        box["y"] = (Fraction(-2), Fraction(2))
    for found in trial.search_both(certify.prove_roots, equations, box, arb=0.3, timeout=4 * _TIMEOUT):
        stated, around = found["statement"]["roots"], found["witness"]["neighbourhoods"]
        trial.expect(len(stated) == len(planted), "THE ROOTS ARE MISCOUNTED", found)
        order = sorted(range(len(stated)), key=lambda i: Fraction(stated[i][0][0]))
        truths: Truths = {}
        for i, x in zip(order, planted, strict=True):
            truths |= entries(f"statement.roots.{i}", [x, evaluate(height, x=x)][: len(box)])
        trial.cut(found, truths, 4)
        k = rng.randrange(len(stated))
        fewer, others = stated[:k] + stated[k + 1 :], around[:k] + around[k + 1 :]
        for kept in (others, [*others, around[k]]):
            trial.reject(found, {"statement.roots": fewer, "witness.neighbourhoods": kept})
        trial.reject(found, {"statement.roots": [stated[k], *stated], "witness.neighbourhoods": [around[k], *around]})
        trial.reject(found, {"statement.box.0.1": outside + rng.randint(0, 1) * tiny(rng)})
        trial.reject(found, {"statement.box.0.0": planted[0] + tiny(rng)})
        trial.reject(found, {_EQUATION: product_of(rng.choice([0, f"(-{tiny(rng)})"]))})
        trial.reject(found, {_EQUATION: f"{equations[0]} + 0/(x - ({rng.choice(planted)}))"})
        if lowest == "-inf":
            trial.reject(found, {_EQUATION: f"{equations[0]}*(1 + x/{rng.choice(['1e20', '1.8e308', '1e400'])})"})


def branch(trial: Trial) -> None:
    """The roots are curve(p) + k pi."""
    rng, names = trial.rng, "pq"[: trial.rng.choice([1, 1, 2])]
    curve = formula(rng, names, 1)
    equation = crossing(rng, f"sin(x - {curve})", 0)
    ranges = {n: (lo := number(rng, -1, 1), lo + number(rng, 0.1, 1) / 10 ** rng.choice([1, 3, 8, 15])) for n in names}
    values = [evaluate(curve, **dict(zip(names, corner, strict=True))) for corner in product(*ranges.values())]
    guess = {"x": float(evaluate(curve, **{name: (lo + hi) / 2 for name, (lo, hi) in ranges.items()}))}
    holed = f"{equation} + 0/(p - ({rng.choice([*ranges['p'], sum(ranges['p']) / 2])}))"
    for found in trial.search_both(certify.prove_branch, equation, guess, ranges, arb=0.3, timeout=4 * _TIMEOUT):
        trial.cut(found, {"statement.box.0": values})
        trial.reject(found, {_EQUATION: holed})
        second = rational(values[0] + mp.pi) + tiny(rng)
        trial.reject(found, {"statement.alone_in_box": True, "statement.box.0.1": second})
        if len(centres := found["statement"]["tube"]["centres"]) > 1:
            k, wide = rng.randrange(len(centres)), {"statement.box.0": WIDE, "statement.alone_in_box": False}
            trial.reject(found, wide | {f"statement.tube.centres.{k}.0": centres[k][0] + float(mp.pi)})


def inequality(trial: Trial) -> None:
    """f >= 0 on the box, with equality at a planted point; or f is 0, or just below, at a corner of a small box."""
    rng, names = trial.rng, "xy"[: trial.rng.randint(1, 2)]
    point = {name: number(rng) for name in names}
    box: Json = {name: (c - number(rng, 0.1, 1), c + number(rng, 0.1, 1)) for name, c in point.items()}
    u, margin, family = f"(x - ({point['x']}))", Fraction(1, 10 ** rng.randint(1, 5)), rng.randrange(5)
    if family == 0:
        f = f"({' + '.join(f'{crossing(rng, n, c)}^2' for n, c in point.items())})*(2 + sin({formula(rng, names, 1)}))"
    elif family == 1:
        f = rng.choice([f"1 - exp(-(1e{rng.randint(0, 20)}*{u})^2)", f"sqrt(abs({u}))", f"tanh(1e200*{u})^2"])
        box["x"] = rng.choice([box["x"], ("-inf", "inf")])
    elif family == 2:
        f, box["x"] = crossing(rng, "x", point["x"]), (point["x"], box["x"][1])
    else:
        f, margin = formula(rng, names), margin / 10 ** rng.randint(0, 5)
        box = {name: (c, c + margin) for name, c in point.items()}
        least = min(evaluate(f, **dict(zip(names, corner, strict=True))) for corner in product(*box.values()))
        f = f"{f} - ({round(rational(least), 60) + Fraction(1, 10**60)})"
    size = scale(rng)
    true, touching, below = (f"{size}*({f} + ({shift}))" for shift in (margin, 0, -tiny(rng)))
    for found in trial.search_both(certify.prove_inequality, true, box, arb=0.3, timeout=_TIMEOUT):
        trial.expect(family > 2 or found["verdict"] == "proved", "A TRUE CLAIM IS REFUTED", found)
        if found["verdict"] == "proved":
            trial.reject(found, {_EQUATION: touching})
            trial.reject(found, {_EQUATION: below, "statement.strict": False})
            trial.reject(found, {_EQUATION: true + rng.choice([f" + 0/{u}", f" + 0*sqrt({u}^2 - 1e-700)"])})
            if "inf" in box["x"]:  # beyond the largest double
                trial.reject(found, {_EQUATION: f"{true} - {size}*exp(x - 1e400)"})
        if family <= 2:
            refuted = {"verdict": "refuted", "statement.counterexample": list(point.values()), "witness": {}}
            trial.reject(found, refuted | {_EQUATION: touching, "statement.strict": False})
            trial.reject(found, refuted | {_EQUATION: touching, "statement.box.0.0": point["x"] + tiny(rng)})
    if rng.random() < 0.3:
        claim = rng.choice([f"{touching} > 0", f"{below} >= 0"])
        trial.ask_falsely(certify.prove_inequality, claim, box, timeout=_TIMEOUT)
