"""Solutions of ODEs, and where tokens go."""

from fractions import Fraction
from itertools import product
from random import Random
from typing import Any

import mpmath as mp
import numpy as np
from scipy.integrate import solve_ivp

import certify
import flows
from soundness import oracle
from soundness.oracle import evaluate, number, real, tiny
from soundness.trial import Json, Trial, Truths, edited, entries

# Fields and their solutions from (x, y). The first blows up at t = 1 / (a x).
_SOLVED = [
    {"x": ("a*x^2", "x/(1 - a*x*t)")},
    {"x": ("a*x", "x*exp(a*t)")},
    {"x": ("a*x*(1 - x)", "x/(x + (1 - x)*exp(-a*t))")},
    {"x": ("x*cos(a*t)", "x*exp(sin(a*t)/a)")},
    {"x": ("a*exp(-x)", "log(exp(x) + a*t)")},
    {"x": ("a*sqrt(x)", "(sqrt(x) + a*t/2)^2")},
    {"x": ("a*sin(x)", "2*atan(tan(x/2)*exp(a*t))")},
    {"x": ("a*tanh(x)", "asinh(sinh(x)*exp(a*t))")},
    {"x": ("-a*x*log(x)", "x^exp(-a*t)")},
    {"x": ("a/cosh(x)", "asinh(sinh(x) + a*t)")},
    {"x": ("erf(a*t)", "x + t*erf(a*t) + (exp(-(a*t)^2) - 1)/(a*sqrt(pi))")},
    {
        "x": ("a*x - 3*y", "exp(a*t)*(x*cos(3*t) - y*sin(3*t))"),
        "y": ("3*x + a*y", "exp(a*t)*(x*sin(3*t) + y*cos(3*t))"),
    },
    {"x": ("-x + a*y^2", "exp(-t)*(x + a*y^2*(exp(3*t) - 1)/3)"), "y": ("y", "y*exp(t)")},
]
KERNELS: list[Json] = [{"name": "softmax"}, *({"name": "polynomial", "power": power} for power in (1, 2, 3, 4))]


def kernel_options(kernel: Json) -> Json:
    return {"kernel": kernel.get("formula", kernel["name"]), "power": kernel.get("power")}


def other_problems(rng: Random, statement: Json) -> list[Json]:
    """Another kernel, and a beta that is only just another."""
    kernel = rng.choice([each for each in KERNELS if each != statement["kernel"]])
    beta = Fraction(statement["beta"]) + Fraction(1, 10 ** rng.choice([5, 8, 11]))
    return [{"statement.kernel": kernel}, {"statement.beta": beta}]


def _poor_path(rng: Random) -> Json:
    """Of so low an order that the remainders are far above rounding."""
    wrapping, jacobian_order = rng.choice([("ball", 1), ("frame", 2), ("frame", 3)])
    method, count = (
        {"wrapping": wrapping, "order": rng.randint(3, 6), "jacobian_order": jacobian_order},
        rng.choice([4, 8]),
    )
    return {"method": method, "steps": [[1 / count] * count]}


def trajectory(trial: Trial) -> None:
    rng, system = trial.rng, trial.rng.choice(_SOLVED)
    width = Fraction(rng.choice(["0", "0", "1e-9", "1e-3"]))
    until, a = number(rng, 0.1, 0.9) / rng.choice([1, 1, -5]), number(rng, 0.2, 1)
    starts = {name: (lo := number(rng, 0.3, 0.9), lo + width) for name in system}
    rates = (a, a + width) if width and rng.random() < 0.5 else (a,)
    corners = [dict(zip(["a", *system], corner, strict=True)) for corner in product(rates, *starts.values())]

    def values(place: str, *times: Fraction) -> Truths:
        solutions = [[evaluate(x, t=t, **c) for t in times for c in corners] for _, x in system.values()]
        return {f"statement.{place}.{i}": solution for i, solution in enumerate(solutions)}

    truths = values("state", until) | values("range", *(until * k / 4 for k in range(5)))
    field = {name: derivative for name, (derivative, _) in system.items()}
    initial = {name: pair if width else pair[0] for name, pair in starts.items()}
    for found in trial.search_both(certify.integrate, field, initial, until, {"a": rates if rates[1:] else a}, arb=0.2):
        trial.cut(found, truths, 2)
        pieces = [0, _poor_path(rng), _poor_path(rng)] if width else [_poor_path(rng)]
        trial.cut_loosely(found, {"witness.pieces": pieces}, truths)
        # The same steps, which now reach only half way.
        halved = [
            piece if isinstance(piece, int) else piece | {"steps": [[step / 2 for step in s] for s in piece["steps"]]}
            for piece in found["witness"]["pieces"]
        ]
        if until > 0 and system is not _SOLVED[0]:
            longer = {"statement.until": 2 * until, "witness.pieces": halved}
            trial.reject_if_missed(found, longer, lambda _: values("state", 2 * until))
        if system is _SOLVED[0]:
            pole = 1 / (rates[-1] * starts["x"][1])
            trial.reject(found, {place: ["-inf", "inf"] for place in truths} | {"statement.until": pole})
            trial.ask_falsely(certify.integrate, field, initial, pole, {"a": rates[-1]}, timeout=0.5)


def _state(statement: Json) -> Truths:
    tokens, beta = statement["tokens"], statement["beta"]
    field = oracle.flow(statement, beta if isinstance(beta, str) else beta[1], tokens["masses"])
    last = oracle.advance(field, oracle.on_sphere(tokens["rows"]), real(statement["until"]))
    return {place: value for i, row in enumerate(last) for place, value in entries(f"statement.state.{i}", row).items()}


def state(trial: Trial) -> None:
    rng, (count, dimension) = trial.rng, trial.rng.choice([(2, 2), (2, 3), (3, 2)])
    trial.digits = 35

    def matrix(height: int) -> list[list[Fraction]]:
        return [[number(rng, -0.7, 0.7) for _ in range(dimension)] for _ in range(height)]

    options = kernel_options(rng.choice([*KERNELS, {"name": "formula", "formula": "1/(2 - beta*c)"}]))
    options |= {
        "masses": [number(rng, 0.2, 3) for _ in range(count)],
        rng.choice(["causal", "unnormalised"]): rng.random() < 0.5,
    }
    if rng.random() < 0.3:
        options["heads"] = [{part: matrix(dimension) for part in ("query", "key", "value")}]
    beta = number(rng, 0.1, 0.8)
    problem = matrix(count), rng.choice([beta, beta, (beta - Fraction(1, 10**7), beta)]), number(rng, 0.05, 0.3)
    for found in trial.search_both(flows.enclose, *problem, arb=0.2, **options):
        statement, truths = found["statement"], _state(found["statement"])
        trial.cut(found, truths, 3)
        trial.cut_loosely(found, {"witness.pieces": [_poor_path(rng)]}, truths)
        variant, switch = statement.get("variant", {}), rng.choice(["causal", "unnormalised"])
        others = [
            *other_problems(rng, statement | {"beta": beta}),
            {"statement.variant": variant | {switch: not variant.get(switch)}},
        ]
        trial.reject_if_missed(found, rng.choice(others), _state)


def _passage_time(statement: Json) -> Truths:
    with mp.workdps(50):
        ends = list(map(real, statement["overlaps"]))
        time, error = mp.quad(lambda c: 1 / oracle.overlap_rate(statement, statement["beta"], c), ends, error=True)
    if error > 1e-42:
        raise ArithmeticError("the oracle's integral has not converged")
    return {"statement.time": [time]}


def passage(trial: Trial) -> None:
    rng, trial.digits = trial.rng, 38
    kernel, sizes, beta = rng.choice(KERNELS), [rng.randint(1, 9), rng.randint(1, 9)], number(rng, 1.2, 2)
    first = number(rng, -0.1, 0.4)
    last = first + rng.choice([1, 1, -1]) * number(rng, 0.03, 0.15)
    for found in trial.search_both(flows.passage, sizes, beta, first, last, arb=0.1, **kernel_options(kernel)):
        truths = _passage_time(found["statement"])
        trial.cut(found, truths)
        loose = {
            "witness.pieces": [_poor_path(rng)],
            "statement.time": ["1e-9", "inf"] if last > first else ["-inf", "-1e-9"],
        }
        trial.cut_loosely(found, loose, truths)
        trial.reject(found, {"verdict": "refuted" if last > first else "proved"})
        for other in other_problems(rng, found["statement"]):
            changed = edited(found, other)["statement"]
            for law in trial.search(flows.law, sizes, changed["beta"], **kernel_options(changed["kernel"])):
                trial.reject_if_missed(found, other | {"witness.law": law["statement"]["law"]}, _passage_time)
        if kernel["name"] == "polynomial":  # nothing crosses -1 / beta
            crossing = {"statement.overlaps.0": -1 / beta - tiny(rng), "statement.time": ["1e-9", "inf"]}
            trial.reject(found, crossing | {"verdict": "proved"})


def _pair(rng: Random) -> tuple[list[list[Fraction]], Fraction]:
    """Two rational unit vectors. Under an even power they merge exactly if beta is below the number returned."""
    t = number(rng, 1.3, 3)
    return [[Fraction(1), Fraction(0)], [(1 - t**2) / (1 + t**2), 2 * t / (1 + t**2)]], (t**2 + 1) / (t**2 - 1)


def _simulated_fate(angles: Any, masses: Any, beta: float, power: int) -> list[list[int]] | None:
    """In floats, until the groups have collapsed. For two, their law decides the rest, if by a wide margin."""

    def field(_: float, x: Any) -> Any:
        weights = (1 + beta * np.cos(x - x[:, None])) ** power * masses
        return (weights * np.sin(x - x[:, None])).sum(axis=1) / weights.sum(axis=1)

    last = solve_ivp(field, (0, 60), angles, "DOP853", rtol=1e-12, atol=1e-12).y[:, -1]
    groups = sorted({tuple(np.flatnonzero(abs(np.sin((last - x) / 2)) < 1e-9).tolist()) for x in last})
    gap = np.cos(last[groups[0][0]] - last[groups[-1][0]]) + 1 / beta
    if len(groups) > 2 or abs(gap) < 1e-6:
        return None
    return [list(range(len(angles)))] if gap > 0 else list(map(list, groups))


def _fate_of_pair(trial: Trial) -> None:
    """Just to one side of its exact threshold."""
    rng, (rows, critical) = trial.rng, _pair(trial.rng)
    side, options = rng.choice([1, -1]), {"power": rng.choice([2, 4]), "masses": [1, rng.randint(1, 9)]}
    beta, across = critical + Fraction(side, 10 ** rng.randint(2, 9)), critical - side * tiny(rng)
    wrong, right = [[[0, 1]], [[0], [1]]][::side]
    for found in trial.search_both(flows.fate, rows, beta, arb=0.2, **options):
        trial.expect(found["statement"]["clusters"] == right, "THE FATE IS NOT THE TRUE ONE", found)
        between = [a + b for a, b in zip(*rows, strict=True)]
        trial.reject(found, {"statement.clusters": wrong, "witness.pieces.0.direction": between})
        trial.reject(found, {"statement.beta": rng.choice([across, sorted([beta, across])])})
        trial.reject(found, {"statement.radius": abs(1 / beta - 1 / critical) / rows[1][1]})
        trial.reject(found, {"statement.kernel": KERNELS[0], "statement.clusters": [[0], [1]]})


def _fate_of_group(trial: Trial) -> None:
    """A group, and token 1 just beyond -1 / beta from it. A heavier group would draw that token in."""
    rng, power, beta = trial.rng, trial.rng.choice([2, 2, 4]), number(trial.rng, 1.3, 4)
    spread = [-(10 ** rng.uniform(-2, -0.7)) for _ in range(rng.randint(1, 2))]
    angles = np.array([0, np.arccos(float(-1 / beta)) + 10 ** rng.uniform(-3, -1.5), *spread])
    rows, masses = np.column_stack([np.cos(angles), np.sin(angles)]), [rng.randint(1, 3) for _ in angles]
    truth = _simulated_fate(angles, masses, float(beta), power)
    for found in trial.search_both(flows.fate, rows, beta, arb=0, power=power, masses=masses):
        clusters, everyone = sorted(found["statement"]["clusters"]), list(range(len(rows)))
        trial.expect(truth in (None, clusters), "THE FATE IS NOT THE TRUE ONE", found)
        found = edited(found, {"witness.pieces.0.direction": list(map(Fraction, rows[0] + rows[1]))})
        early: Json = {"witness.pieces.0.path.steps": []}
        moved = rng.choice([[everyone], [[0, 1], everyone[2:]], [[0], everyone[1:]]])
        if truth not in (None, moved):
            trial.reject(found, {"statement.clusters": moved} | rng.choice([{}, early]))
        for _ in range(5):
            heavy = [10 ** rng.randint(4, 6), 1, *(10 ** rng.randint(1, 4) for _ in spread)]
            if _simulated_fate(angles, heavy, float(beta), power) not in (None, clusters):
                trial.reject(found, early | {"statement.tokens.masses": list(map(str, heavy))})


def fate(trial: Trial) -> None:
    trial.rng.choice([_fate_of_pair, _fate_of_group])(trial)


def threshold(trial: Trial) -> None:
    rng, (rows, critical) = trial.rng, _pair(trial.rng)
    options: Json = {"power": rng.choice([2, 4, 6]), "sizes": [rng.randint(1, 9), rng.randint(1, 9)], "arb": 0.2}
    between, width = (critical - number(rng, 0.02, 0.2), critical + number(rng, 0.02, 1)), 10 ** rng.randint(2, 8)
    for found in trial.search_both(flows.threshold, rows, between, Fraction(1, width), **options):
        lo, hi = map(Fraction, found["statement"]["bracket"])
        trial.expect(lo < critical <= hi, "THE BRACKET MISSES THE THRESHOLD", found)
        for gap in (tiny(rng), tiny(rng)):
            trial.reject(found, {"statement.bracket": [critical + gap, hi + 2 * gap]})
            trial.reject(found, {"statement.bracket": [lo - 2 * gap, critical - gap]})
        trial.reject(found, {"statement.bracket.0": critical})
        trial.reject(found, {"statement.kernel": KERNELS[0]})
        swapped = {"statement.clusters": found["statement"]["clusters"][::-1]}
        trial.reject(found, swapped | {"witness.ends": found["witness"]["ends"][::-1]})
