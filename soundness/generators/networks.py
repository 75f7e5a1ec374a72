"""Markov chains, pre-norm blocks and the law of greatest entropy."""

from fractions import Fraction
from functools import partial
from typing import Any

import mpmath as mp
import numpy as np

from nets.chain import Chain
from nets.checks.block import ATTENTION, FEED_FORWARD, ExactBlock
from nets.decay.entropy import prove_maximum_entropy
from nets.search.chain import prove_chain
from nets.search.fixed_direction import prove_fixed_direction
from nets.search.null_vector import prove_singular
from nets.search.shift import constructed_block, prove_shift
from soundness import oracle
from soundness.oracle import number, rational, real, reals, tiny
from soundness.trial import Json, Trial, Truths, entries, middle


def _chain_values(statement: Json) -> Truths:
    matrix = np.array([row / row.sum() for row in reals(statement["rows"])])
    identity = np.eye(len(matrix), dtype=int)
    law = oracle.solve(np.vstack([(matrix.T - identity)[1:], np.ones(len(matrix), int)]), identity[-1])
    entropies = np.array([-sum(p * mp.log(p) for p in row if p > 0) for row in [law, *matrix]])
    modulus = sorted(mp.hypot(*value) for value in oracle.eigenvalues(matrix))[-2]
    values = {"entropy": entropies[0], "conditional_entropy": law @ entropies[1:], "second_modulus": modulus}
    values |= {"correlation_length": -1 / mp.log(modulus)} if modulus > 1e-9 else {}
    return entries("statement.stationary", law) | {f"statement.{key}": [value] for key, value in values.items()}


def chain(trial: Trial) -> None:
    """Some are nearly frozen or nearly periodic. The diagonal and a cycle keep each one ergodic."""
    rng, size, trial.digits = trial.rng, trial.rng.randint(2, 5), 30
    rows = [[rng.choice([0, 1, 1]) * rng.randint(1, 99) for _ in range(size)] for _ in range(size)]
    weights = rng.choice([(1, 1), (1, 1), (10**9, 1), (1, 10**9)])
    for i, row in enumerate(rows):
        row[i] += weights[0]
        row[(i + 1) % size] += weights[1]
    for found in trial.search(prove_chain, Chain(rows)):
        trial.cut(found, _chain_values(found["statement"]), 8)
        i, j = rng.randrange(size), rng.randrange(size)
        changed = {f"statement.rows.{i}.{j}": rows[i][j] + Fraction(1, 10 ** rng.randint(1, 8))}
        trial.reject_if_missed(found, changed, _chain_values)


def null_vector(trial: Trial) -> None:
    """LayerNorm ignores only a constant pattern."""
    rng = trial.rng
    pattern = [number(rng, 0.1, 9) * Fraction(oracle.scale(rng))] * rng.randint(2, 12)
    for found in trial.search(prove_singular):
        trial.cut_loosely(found, {"statement.pattern": pattern}, {})
        for factor in (1 + tiny(rng), 1 - tiny(rng), -1, 0):
            k = rng.randrange(len(pattern))
            trial.reject(found, {"statement.pattern": [*pattern[:k], pattern[k] * factor, *pattern[k + 1 :]]})


def _update(weights: dict[str, Any], x: Any, others: Any, strength: Any = 1) -> Any:
    """What a block adds to the token x, when its attention reads tokens that all equal `others`."""

    def normed(y: Any, prefix: str = "") -> Any:
        y = y - y.mean()
        return y / mp.sqrt((y * y).mean() + mp.mpf("1e-5")) * weights[f"{prefix}gain"] + weights[f"{prefix}shift"]

    attended: Any = 0
    if "value" in weights:
        values = normed(others, "attention_") @ weights["value"] + weights["value_bias"]
        attended = (values @ weights["output"] + weights["output_bias"]) * strength
    hidden = normed(x + attended) @ weights["up"] + weights["up_bias"]
    return attended + np.array([h * mp.ncdf(h) for h in hidden]) @ weights["down"] + weights["down_bias"]


def fixed_direction(trial: Trial) -> None:
    rng, trial.digits = trial.rng, 30
    sizes, radius = {"d": rng.randint(3, 5), "m": rng.randint(2, 4)}, number(rng, 0.5, 4)
    draw, axes = np.random.default_rng(rng.getrandbits(32)), FEED_FORWARD | rng.choice([{}, ATTENTION])
    arrays = {name: draw.normal("gain" in name, 0.4, [sizes[axis] for axis in axes[name]]) for name in axes}
    weights = {name: reals(array) for name, array in arrays.items()}

    def image(x: Any, others: Any) -> Any:
        y = x + _update(weights, x, others)
        return y - y.mean()

    def step(x: Any, others: Any) -> Any:
        return (y := image(x, others)) * real(radius) / oracle.norm(y)

    for found in trial.search_both(prove_fixed_direction, ExactBlock(arrays), radius, arb=0.2):
        statement = found["statement"]
        x = oracle.newton(lambda x: step(x, x) - x, list(map(middle, statement["direction"])))
        growth = oracle.norm(image(x, x)) / real(radius)
        trial.cut(found, entries("statement.direction", x) | {"statement.growth": [growth]}, 5)
        tangent, largest = oracle.complement(x, x * 0 + 1), 0
        motions: list[oracle.Map] = [lambda y: step(y, y), partial(step, others=x)]  # together, and apart
        for k, moved in enumerate(motions[: len(statement["spectra"])]):
            values = oracle.eigenvalues(tangent @ oracle.jacobian(moved, x, tangent))
            trial.cut_spectrum(found, f"statement.spectra.{k}", values, 2)
            largest = max(largest, *(mp.hypot(*value) for value in values))
        wrong = "unstable" if largest < 1 else "stable"
        trial.expect(statement["stability"] != wrong, "THE STABILITY IS NOT THE TRUE ONE", found)
        trial.reject(found, {"statement.stability": wrong})
        trial.reject(found, {"statement.radius": radius * Fraction("1.000001")})  # the stated box is 100 times narrower


def shift(trial: Trial) -> None:
    rng, trial.digits = trial.rng, 35
    block, strength = constructed_block(rng.randint(3, 4), rng.getrandbits(32)), Fraction(1, 10 ** rng.randint(4, 8))
    weights = {name: reals(array) for name, array in block.weights.items()}

    def lifted(u: Any) -> Any:
        return np.append(u, -u.sum())

    def update(e: Fraction) -> oracle.Map:
        return lambda u: _update(weights, lifted(u), lifted(u), real(e))[:-1]

    for found in trial.search_both(prove_shift, block, strength, arb=0.2):
        fixed = oracle.newton(update(Fraction(0)), list(map(middle, found["statement"]["fixed_point"][:-1])))
        truths = entries("statement.fixed_point", lifted(fixed))
        for e in (strength / 1000, strength):
            shifted = oracle.newton(update(e), fixed)
            delta = -oracle.solve(oracle.jacobian(update(e), fixed), update(e)(fixed))
            for place, error in entries("statement.error", lifted(shifted - fixed - delta) / real(e) ** 2).items():
                truths[place] = truths.get(place, []) + error
        trial.cut(found, truths | entries("statement.shifted_point", lifted(shifted)), 12)


def maximum_entropy(trial: Trial) -> None:
    rng, count = trial.rng, trial.rng.choice([2, 3, trial.rng.randint(4, 60)])
    logs, planted = np.array([mp.log(d) for d in range(1, count + 1)]), number(rng, -6, 12)

    def mean_log(exponent: Any) -> Any:
        weights = np.array([mp.exp(-exponent * log) for log in logs])
        return weights @ logs / weights.sum()

    mean, edge = round(rational(mean_log(real(planted))), 80), round(rational(logs[-1]), 80)
    for found in trial.search(prove_maximum_entropy, count, mean):
        trial.cut(found, {"statement.exponent": [real(planted)]})
        trial.cut_loosely(
            found, {"statement.exponent": [planted - 1, planted + 1]}, {"statement.exponent": [real(planted)]}
        )
        refuted = {"verdict": "refuted", "statement.exponent": None}
        trial.reject(found, refuted | {"statement.mean_log": rng.choice([mean, edge - tiny(rng), tiny(rng) ** 30])})
        beyond = rng.choice([edge + tiny(rng), -tiny(rng)])
        trial.reject(found, {"statement.mean_log": beyond, "statement.exponent": ["-150", "150"]})
        trial.ask_falsely(prove_maximum_entropy, count, beyond)
