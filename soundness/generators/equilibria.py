"""Tokens at rest, and the law of two clusters."""

from fractions import Fraction
from itertools import product
from typing import Any

import mpmath as mp
import numpy as np

import flows
from soundness import oracle
from soundness.generators.motion import KERNELS, kernel_options, other_problems
from soundness.oracle import evaluate, number, rational, real, tiny
from soundness.trial import Json, Trial, Truths, edited, entries, middle

_SPECTRUM = "statement.linearisation.spectrum"
_REACH = Fraction(1, 1000)
_SYMMETRIC = [[[1, 2, 2]], [[1, 2], [-1, -2]], [[2, 3, 6], [-2, -3, -6]], [[3, 4], [-4, 3], [-3, -4], [4, -3]]]


def _residual(statement: Json) -> Truths:
    tokens = statement["tokens"]
    rows = oracle.flow(statement, statement["beta"], tokens["sizes"])(oracle.on_sphere(tokens["rows"]))
    return {place: v for i, row in enumerate(rows) for place, v in entries(f"statement.residual.{i}", row).items()}


def equilibrium(trial: Trial) -> None:
    """Symmetric tokens, and the same with one of them moved by a hair."""
    rng, rows, trial.digits = trial.rng, trial.rng.choice(_SYMMETRIC), 30
    sizes, beta = [rng.randint(1, 2) if len(rows) < 3 else 1 for _ in rows], number(rng, 0.1, 0.9)
    options = kernel_options(rng.choice(KERNELS)) | {"sizes": sizes, "unnormalised": rng.random() < 0.3}
    moved = [list(map(Fraction, row)) for row in rows]
    moved[0][0] += Fraction(1, 10 ** rng.randint(1, 24))

    def spectrum(statement: Json) -> Any:
        return oracle.eigenvalues(oracle.tangent_matrix(statement, statement["beta"], oracle.on_sphere(rows), sizes))

    for found in trial.search_both(flows.equilibrium, rows, beta, arb=0.2, **options):
        trial.expect(found["verdict"] == "proved", "A TRUE CLAIM IS REFUTED", found)
        trial.reject(found, {"verdict": "refuted", "statement.linearisation": None})
        trial.reject_if_missed(found, {"statement.tokens.rows": moved}, _residual)
        trial.cut_spectrum(found, _SPECTRUM, spectrum(found["statement"]))
        other = rng.choice(other_problems(rng, found["statement"]))
        if not trial.counts(
            found["statement"]["linearisation"]["spectrum"], spectrum(edited(found, other)["statement"])
        ):
            trial.reject(found, other)
    for found in trial.search_both(flows.equilibrium, moved, beta, arb=0.2, **options):
        trial.cut(found, _residual(found["statement"]), 3)
    if len(rows) == 2:  # at beta = 0, all tokens whose mean is 0 are at rest
        for found in trial.search(flows.equilibrium, rows, 0, sizes=[rng.randint(2, 5)] * 2, power=rng.randint(1, 9)):
            trial.reject(found, {"statement.linearisation.isolated": True})


def _on_circle(angles: Any) -> Any:
    return np.array([[mp.cos(angle), mp.sin(angle)] for angle in [0, *angles]])


def _turning(statement: Json) -> oracle.Map:
    """How fast the second and third cluster turn away from the first."""
    field = oracle.flow(statement, statement["beta"], statement["sizes"])

    def rates(angles: Any) -> Any:
        x = _on_circle(angles)
        first, *others = (x[:, ::-1] * [-1, 1] * field(x)).sum(axis=1)
        return np.array(others) - first

    return rates


def nearby(trial: Trial) -> None:
    """Three clusters on a circle. The first is stated exactly, so the others cannot turn to fit a false bound."""
    rng, trial.digits = trial.rng, 30
    sizes, beta = rng.choice([[1, 1, 1], [2, 2, 1], [2, 1, 2], [2, 2, 3]]), number(rng, 0.3, 0.9)
    options = kernel_options(rng.choice(KERNELS)) | {"sizes": sizes}

    def points(statement: Json) -> Any:
        near = [mp.atan2(*(real(middle(pair)) for pair in row[::-1])) for row in statement["positions"][1:]]
        return _on_circle(oracle.newton(_turning(statement), near))

    def positions(statement: Json) -> Truths:
        _, second, third = points(statement)
        return entries("statement.positions.1", second) | entries("statement.positions.2", third)

    for found in trial.search_both(flows.nearby_equilibrium, [[2, 0], [-1, 2], [-1, -2]], beta, arb=0.2, **options):
        statement = found["statement"]
        trial.expect(statement["positions"][0] == [["1", "1"], ["0", "0"]], "the first cluster is not fixed", found)
        trial.cut(found, truths := positions(statement), 3)
        trial.reject_if_missed(found, other_problems(rng, statement)[1], positions)
        centre = [Fraction(c) + number(rng) / 10**5 for c in found["witness"]["root"]["centre"]]
        poor = {"witness.root": {"centre": centre, "radius": ["1e-4"] * len(centre)}, "statement.linearisation": None}
        # Wider bounds would take in other equilibria, and a cut would leave them true.
        near = {place: [(x := round(rational(value), 4)) - _REACH, x + _REACH] for place, (value,) in truths.items()}
        trial.cut_loosely(found, poor | near, truths, 3)
        if "linearisation" in statement:
            matrix = oracle.tangent_matrix(statement, beta, points(statement), sizes)
            trial.cut_spectrum(found, _SPECTRUM, oracle.eigenvalues(matrix))


def family(trial: Trial) -> None:
    rng, form, trial.digits = trial.rng, trial.rng.choice(["one-cluster", "antipodal", "two-cluster"]), 30
    kernel, dimension = KERNELS[rng.randint(1 + (form == "two-cluster"), 4)], rng.randint(2, 3)
    sizes = [rng.randint(1, 2) for _ in range(1 + (form != "one-cluster"))]
    lo, hi = (
        (number(rng, 1, 2), number(rng, 3, 9)) if form == "two-cluster" else (number(rng, -1, 0), number(rng, 0, 1))
    )
    c = real(-1 / hi) if form == "two-cluster" else mp.mpf(-1)
    points = oracle.reals([[1, 0, 0], [c, mp.sqrt(1 - c**2), 0]])[: len(sizes), :dimension]
    options = kernel_options(kernel) | {"sizes": sizes, "dimension": dimension}
    for found in trial.search(flows.closed_form, form, f"{lo}..{hi}", **options):
        statement = found["statement"]
        if "spectrum" in statement:
            matrix = oracle.tangent_matrix(statement, hi, points, sizes)
            trial.cut_spectrum(found, "statement.spectrum", oracle.eigenvalues(matrix))
        wrong: list[Json]
        if form == "one-cluster":  # at beta = -1, every weight is 0
            wrong = [{"statement.betas": [f"{end}..{hi}"]} for end in (-1, -1 - tiny(rng))]
        elif form == "antipodal":  # with power 1, the first cluster's weights sum to 0 at beta = -(m + k) / (m - k)
            wrong = [{"statement.kernel": KERNELS[1], "statement.sizes": [3, 1], "statement.betas": [f"-2..{hi}"]}]
            wrong.append({"statement.decoupled": True})  # each is pulled by the other, as K(-1) > 0
            jump = {"kernel": f"{number(rng, 2, 9)} + sign(c + 1)", "power": None, "sizes": [2, 2]}
            for each in trial.search(flows.closed_form, form, f"{lo}..{hi}", **options | jump):
                trial.expect("spectrum" not in each["statement"], "A FIELD THAT JUMPS IS GIVEN A SPECTRUM", each)
        else:  # no two unit vectors have an inner product below -1, and these kernels do not vanish at -1 / beta
            near_miss = {"name": "formula", "formula": f"(1 + beta*c)^2 + {tiny(rng)}"}
            wrong = [
                {"statement.betas": [f"{1 - tiny(rng)}..{hi}"]},
                {"statement.kernel": rng.choice([KERNELS[0], near_miss])},
            ]
        for changes in wrong:
            trial.reject(found, {"statement.spectrum": None} | changes)


def law(trial: Trial) -> None:
    rng, sizes = trial.rng, [trial.rng.randint(1, 40), trial.rng.randint(1, 40)]
    beta, c = number(rng, 0.1, 0.9), real(number(rng, -0.9, 0.9))

    def is_false(statement: Json) -> bool:
        rate = oracle.overlap_rate(statement, statement.get("beta", beta), c)
        return abs(evaluate(statement["law"], c=c, beta=statement.get("beta", beta)) - rate) > 1e-90

    for found in trial.search(flows.law, sizes, rng.choice([None, beta]), **kernel_options(rng.choice(KERNELS))):
        text = found["statement"]["law"]
        trial.expect(not is_false(found["statement"]), "THE LAW IS FALSE", found)
        others = other_problems(rng, {"beta": beta} | found["statement"])
        others += [{f"statement.sizes.{i}": size + 1} for i, size in enumerate(sizes)]
        others += [{"statement.law": f"({text})*(1 + {tiny(rng)}*{term})"} for term in ("1", "c^9", "exp(beta*c)")]
        for other in [*others, {"statement.law": f"({text})*sqrt((c - 0.95)^2)/(c - 0.95)"}]:
            if is_false(edited(found, other)["statement"]):
                trial.reject(found, other)


def census(trial: Trial) -> None:
    """Each stated equilibrium is found again by Newton's method, and classed by its eigenvalues."""
    rng, sizes = trial.rng, [trial.rng.randint(3, 4) for _ in range(3)]
    options = kernel_options(rng.choice(KERNELS[:3]))
    for found in trial.search_both(flows.census, sizes, number(rng, 0.2, 0.6), arb=0.1, **options):
        stated, around = found["statement"]["equilibria"], found["witness"]["roots"]["neighbourhoods"]
        rates = _turning(found["statement"])
        proper = [k for k, each in enumerate(stated) if "stability" in each]
        for k in rng.sample(proper, 1):
            place, stability = f"statement.equilibria.{k}", stated[k]["stability"]
            angles = oracle.newton(rates, list(map(middle, stated[k]["angles"])))
            trial.cut(found, entries(f"{place}.angles", angles), 4)
            whole = oracle.jacobian(rates, angles)
            split = oracle.tangent_matrix(found["statement"], found["statement"]["beta"], _on_circle(angles), sizes)
            unstable, growing = (int((np.linalg.eigvals(m.astype(float)).real > 1e-9).sum()) for m in (whole, split))
            true = {"unstable": unstable, "splitting": growing - unstable}
            trial.expect(stability.items() <= true.items(), "A STABILITY IS NOT THE TRUE ONE", found)
            for (key, count), step in product(true.items(), (1, 2)):
                trial.reject(
                    found, {f"{place}.stability.{key}": (count + step) % 3 if key == "unstable" else count + step}
                )
            trial.reject(found, {f"{place}.stability": None})
            for copies in (0, 2):
                listed, witnessed = (items[:k] + [items[k]] * copies + items[k + 1 :] for items in (stated, around))
                trial.reject(found, {"statement.equilibria": listed, "witness.roots.neighbourhoods": witnessed})
