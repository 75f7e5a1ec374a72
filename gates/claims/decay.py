"""The decay chapter's claims: its algebra is proved, and what it says of real models is measured."""

import statistics
from collections.abc import Callable
from functools import cache
from typing import Any

lazy import numpy as np

import certify
from certify.results import Result
from certify.support.errors import NoNetwork
from gates.claims import OURS
from gates.ledger import Note
from gates.registry import CannotRun, Claim, Measurement, claim, confirm
from nets.decay.law import GOOD_FIT, gamma_pade, horizon
lazy from nets.decay.entropy import prove_maximum_entropy
lazy from nets.decay.estimator import Estimate
lazy from nets.decay.law import HAGEDORN_BAND
lazy from nets.decay.planted import DISTANCES, estimate_planted
lazy from nets.decay.profiling import profile
lazy from nets.decay.results import Profile

CHAPTER = "the decay chapter (the law A(d) ~ d^-gamma, and gamma_Pade)"
PYTHIA, SMOLLM, GPT2 = "EleutherAI/pythia-70m", "HuggingFaceTB/SmolLM2-135M", "openai-community/gpt2"
PADE_ERROR, PADE_ERROR_TOLERANCE = 0.21, 0.05  # the chapter's median is "about 20 to 22%"
SEED = 0


def maximum_entropy(mean_log: int) -> Result:
    return prove_maximum_entropy(1024, mean_log)


def positive(*names: str) -> dict[str, str]:
    return dict.fromkeys(names, "(0..inf)")


def exact_pade(theta: Any, length: Any) -> Any:
    return gamma_pade(theta, length, certify.sqrt(2))


@claim(
    "decay-maximum-entropy",
    "On d = 1..1024, for E[log d] = 4 and for E[log d] = 2, exactly one exponent gives that mean. It is enclosed, "
    "and its power law is the only law of greatest entropy with that mean.",
    source=CHAPTER,
)
def maximum_entropy_laws() -> list[Result]:
    return [maximum_entropy(4), maximum_entropy(2)]


@claim(
    "decay-maximum-entropy-control",
    "Control: some power law on d = 1..1024 has E[log d] = 7, which is just past log 1024.",
    source=OURS,
    expect="refuted",
)
def unreachable_mean() -> Result:
    return maximum_entropy(7)


@claim(
    "decay-pade",
    "gamma_Pade is (2 - z)/(2 + z) at z = sqrt(2) T / theta. That quotient of two linear functions is "
    "1 - z + z^2/2 + O(z^3), as exp(-z) is, so it is the [1/1] Pade approximant of exp(-z).",
    source=CHAPTER,
)
def pade_approximant() -> list[Result]:
    return [
        certify.prove_identity(exact_pade, "(2 - sqrt(2)*T/theta)/(2 + sqrt(2)*T/theta)", ["theta", "T"]),
        certify.prove_identity("(2 - z)/(2 + z)", "1 - z + z^2/2 - z^3/(2*(2 + z))"),
    ]


@claim(
    "decay-pade-control",
    "Control: gamma_Pade is that approximant at z = T / theta, without the factor sqrt(2).",
    source=OURS,
    expect="refuted",
)
def pade_without_its_constant() -> Result:
    return certify.prove_identity(exact_pade, "(2 - T/theta)/(2 + T/theta)", ["theta", "T"])


@claim(
    "decay-pade-monotone",
    "gamma_Pade rises strictly with theta and falls strictly with T: for every step h > 0, and with any s > 0 in "
    "place of sqrt(2).",
    source=CHAPTER,
)
def pade_is_monotone() -> list[Result]:
    ranges = positive("theta", "T", "s", "h")
    return [
        certify.prove_sign(lambda b, t, s, h: gamma_pade(b + h, t, s) - gamma_pade(b, t, s), ranges, claim="positive"),
        certify.prove_sign(lambda b, t, s, h: gamma_pade(b, t + h, s) - gamma_pade(b, t, s), ranges, claim="negative"),
    ]


@claim(
    "decay-pade-below-one",
    "gamma_Pade < 1 for all theta, T > 0, with any s > 0 in place of sqrt(2). So it never predicts Phase B.",
    source=OURS,
)
def pade_is_below_one() -> Result:
    return certify.prove_sign(lambda b, t, s: gamma_pade(b, t, s) - 1, positive("theta", "T", "s"), claim="negative")


@claim(
    "decay-horizon",
    "The horizon sqrt(2) theta (1 - gamma)/(1 + gamma) at gamma = gamma_Pade is T itself, whatever the model. "
    "It is defined for all theta, T > 0, since 1 + gamma_Pade > 0 with any s > 0 in place of sqrt(2).",
    source=OURS,
)
def horizon_is_the_length() -> list[Result]:
    return [
        certify.prove_identity(lambda b, t: horizon(b, exact_pade(b, t), certify.sqrt(2)), "T", ["theta", "T"]),
        certify.prove_sign(lambda b, t, s: 1 + gamma_pade(b, t, s), positive("theta", "T", "s"), claim="positive"),
    ]


@cache
def planted_estimates() -> dict[float, Estimate]:
    return {g: estimate_planted(DISTANCES**-g, SEED) for g in (0.3, 0.7, 1.0, 1.5, 2.5)}


@claim(
    "decay-planted-exponents",
    "The estimator recovers exponents planted under noise and a heavy first token, and calls each a power law.",
    source=OURS,
    expect="holds",
)
def planted_exponents() -> list[Measurement]:
    found = planted_estimates()
    called = sum(each.shape.verdict == "power law" for each in found.values())
    return [
        *(Measurement(f"gamma, with {g} planted", e.overall.gamma or 0, g, 0.01, seed=SEED) for g, e in found.items()),
        Measurement("curves called a power law", called, len(found), seed=SEED),
    ]


@claim(
    "decay-planted-exponential",
    "Control: the estimator calls a planted exponential a power law, with a decay length of 20, 100 or 1000 tokens.",
    source=OURS,
    expect="fails",
)
def planted_exponentials() -> Measurement:
    verdicts = [estimate_planted(np.exp(-DISTANCES / n), SEED).shape.verdict for n in (20, 100, 1000)]
    confirm(set(verdicts) <= {"exponential", "power law"}, "each curve is given a shape")
    return Measurement("any is called a power law", "power law" in verdicts, True, seed=SEED)


@cache
def profiled(model: str) -> Profile:
    try:
        return profile(model, seed=SEED, threads=1)
    except certify.InputError as error:
        if isinstance(error.__cause__, NoNetwork):
            raise CannotRun(str(error)) from error
        raise


def on_real_models(id: str, statement: str, expect: str, cost: float) -> Callable[[Callable[[], Any]], Claim]:
    requires = ["torch", "transformers"]
    return claim(id, statement, source=CHAPTER, expect=expect, cost=cost, full=True, requires=requires)


@on_real_models(
    "decay-fit",
    "On pythia-70m, SmolLM2-135M and gpt2, a power law fits A(d) with R^2 > 0.95 (prose, T = 1024, baseline protocol).",
    expect="holds",
    cost=70,
)
def power_law_fits() -> list[Measurement]:
    return [
        Measurement(
            f"R^2 on {p.model}, with gamma {p.gamma:.3f}", p.r_squared or 0, 1, round(1 - GOOD_FIT, 9), seed=SEED
        )
        for p in map(profiled, (PYTHIA, SMOLLM, GPT2))
    ]


@on_real_models(
    "decay-prediction-error",
    "In Phase A, the median error of gamma_Pade is near 20% of the measured gamma: here over pythia-70m and "
    "SmolLM2-135M alone, as gpt2 has no RoPE (prose, T = 1024, baseline protocol).",
    expect="holds",
    cost=45,
)
def prediction_error() -> Measurement:
    profiles = [profiled(PYTHIA), profiled(SMOLLM)]
    in_phase_a = [p for p in profiles if 0 < (p.gamma or 0) < HAGEDORN_BAND[0]]
    errors = {p.model: p.relative_error for p in in_phase_a if p.relative_error is not None}
    confirm(len(errors) == len(profiles), "both models are in Phase A")
    label = "median of " + " and ".join(f"{error:.1%} on {model}" for model, error in errors.items())
    return Measurement(label, statistics.median(errors.values()), PADE_ERROR, PADE_ERROR_TOLERANCE, seed=SEED)


NOTES = [
    Note(
        "untested",
        "RoPE fixes E[log d].",
        "The chapter gives no derivation. decay-maximum-entropy proves only what follows once the mean is given.",
    ),
    Note(
        "untested",
        "The constant sqrt(2) in gamma_Pade, and the formula itself, follow from RoPE's geometry.",
        "The gates prove facts about the formula, and none of them says that a model obeys it.",
    ),
    Note(
        "untested",
        "The training imprint on gamma has the slope -1/(2 pi).",
        "The chapter calls it provisional, and does not say what it is a slope against.",
    ),
    Note(
        "untested",
        "A training term appears from about 400M parameters, and with an architecture term explains most of the gap.",
        "The three gated models are all smaller, and too few to identify either term.",
    ),
    Note(
        "untested",
        "R^2 > 0.95 and a median error near 20% across 30 models and more.",
        "Three are gated. R^2 is weak evidence in any case: uniform causal attention passes 0.95 as well.",
    ),
    Note(
        "demoted",
        "As T grows gamma_Pade drops, so attention falls off faster.",
        "It does drop (decay-pade-monotone), but in d^-gamma a lower gamma falls off more slowly.",
    ),
]
