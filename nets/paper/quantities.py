"""The numbers that the claims are about, each read from one study. NaN means that the study has no such number."""

import math
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from nets.chain import Doubles
from nets.config import MODELS
from nets.experiments.perturbation import LEAST_R_SQUARED
from nets.paper.study import Study

SECTIONS = {
    "losses": "Experiment 1: losses",
    "geometry": "Experiment 1: rank and kernels",
    "ablation": "Experiment 2: head ablation",
    "scaling": "Experiment 3: attention against length",
    "decay": "Experiment 4: perturbation decay",
    "theory": "The fixed-point theory",
}
NAMES = {"mlp": "MLP", "transformer": "Transformer"}
_FEWEST_TO_CORRELATE = 3


class Quantity(NamedTuple):
    section: str
    text: str
    read: Callable[[Study], Any]

    def __call__(self, study: Study) -> float:
        with np.errstate(all="ignore"):
            value = float(self.read(study))
        return value if math.isfinite(value) else math.nan


def _extreme(choose: Callable[..., float], values: Iterable[float]) -> np.float64:
    return np.float64(choose(values, default=math.nan))


def _lead(shifts: Doubles) -> float:
    """The first block's greatest shift, over the greatest size of a later head's."""
    return float(shifts[0].max() / _extreme(max, abs(shifts[1:]).flat))


def _exponents(study: Study, statistic: str, reading: str = "same weights") -> Doubles:
    """For each block, the mean over its heads."""
    scaling = study.scalings.get(reading)
    return np.array([math.nan]) if scaling is None else scaling.exponents(statistic).mean(1)


def _taus(study: Study, model: str) -> dict[int, float]:
    """By mode, where the paper's filters keep the fit."""
    return {k: mode.fit.tau for k, mode in enumerate(study.modes[model]) if mode.fit.excluded is None}


def _tau(choose: Callable[..., float], model: str, study: Study) -> np.float64:
    return _extreme(choose, _taus(study, model).values())


def _tau_range(model: str, study: Study) -> float:
    return _tau(max, model, study) / _tau(min, model, study) if len(_taus(study, model)) > 1 else math.nan


def _lenient_tau_range(model: str, study: Study) -> float:
    taus = [m.fit.tau for m in study.modes[model] if m.fit.tau > 0 and m.fit.r_squared > LEAST_R_SQUARED]
    return max(taus) / min(taus) if len(taus) > 1 else math.nan


def _tau_correlation(model: str, study: Study) -> float:
    taus = _taus(study, model)
    moduli = [abs(study.modes[model][k].eigenvalue) for k in taus]
    return np.corrcoef(moduli, list(taus.values()))[0, 1] if len(taus) >= _FEWEST_TO_CORRELATE else math.nan


def _tau_ratio(study: Study) -> float:
    mlp, transformer = (_taus(study, model) for model in MODELS)
    return _extreme(max, (transformer[k] / mlp[k] for k in mlp.keys() & transformer.keys()))


def _share(outcomes: tuple[str, ...], study: Study) -> float:
    return float(np.mean([proof.outcome in outcomes for proofs in study.proofs.values() for proof in proofs]))


def _expansion(rank: Doubles) -> float:
    return rank[1] / rank[0]


def _of_each_model(model: str) -> dict[str, tuple[str, str, Callable[[Study], Any]]]:
    def rank(study: Study) -> Doubles:
        return study.geometry[model].rank

    def centred(study: Study) -> Doubles:
        return study.geometry[model].centred_rank

    def growths(study: Study) -> list[float]:
        return [mode.euclidean[-1] / mode.euclidean[0] for mode in study.modes[model]]

    return {
        "loss": ("losses", "loss - H(pi)", lambda s: s.run(model).loss_gap),
        "over-bayes": ("losses", "loss - the Bayes optimum", lambda s: s.loss(model) - s.bayes_loss),
        "rank-input": ("geometry", "rank of the input", lambda s: rank(s)[0]),
        "rank-first": ("geometry", "rank after the first block", lambda s: rank(s)[1]),
        "rank-last": ("geometry", "final rank", lambda s: rank(s)[-1]),
        "compression": ("geometry", "input rank / final rank", lambda s: rank(s)[0] / rank(s)[-1]),
        "centred-last": ("geometry", "final centred rank", lambda s: centred(s)[-1]),
        "centred-compression": (
            "geometry",
            "input rank / final rank, centred",
            lambda s: centred(s)[0] / centred(s)[-1],
        ),
        "drift-last": ("geometry", "CKA drift across the last block", lambda s: s.geometry[model].drift[-1]),
        "fits": ("decay", "modes whose fit is kept", lambda s: len(_taus(s, model))),
        "tau-least": ("decay", "least tau", partial(_tau, min, model)),
        "tau-greatest": ("decay", "greatest tau", partial(_tau, max, model)),
        "tau-range": ("decay", "greatest tau / least tau", partial(_tau_range, model)),
        "lenient-tau-range": (
            "decay",
            "greatest tau / least, filtered by R^2 alone",
            partial(_lenient_tau_range, model),
        ),
        "tau-correlation": ("decay", "correlation of tau with |lambda|", partial(_tau_correlation, model)),
        "growth": ("decay", "least Euclidean growth of a perturbation", lambda s: min(growths(s))),
        "movement": ("theory", "|what the last block adds| / |its input|", lambda s: s.geometry[model].movement[-1]),
        "relevant": ("theory", "relevant modes of the last block", lambda s: s.theory[model][-1].classes["relevant"]),
    }


_OTHERS: dict[str, tuple[str, str, Callable[[Study], Any]]] = {
    "second-modulus": ("losses", "|lambda_2|", lambda s: s.chain.second_modulus),
    "correlation-length": ("losses", "xi", lambda s: s.chain.correlation_length),
    "gain": ("losses", "MLP's loss - Transformer's", lambda s: s.loss("mlp") - s.loss("transformer")),
    "conditional-share": (
        "losses",
        "Transformer: share of the way from H(pi) to H(X_t | X_(t-1))",
        lambda s: np.divide(s.run("transformer").loss_gap, s.chain.conditional_entropy - s.chain.entropy),
    ),
    "expansion": (
        "geometry",
        "Transformer: rank's growth in the first block",
        lambda s: _expansion(s.geometry["transformer"].rank),
    ),
    "untrained-expansion": (
        "geometry",
        "untrained Transformer: greatest rank / input rank",
        lambda s: s.geometry["untrained transformer"].rank.max() / s.geometry["untrained transformer"].rank[0],
    ),
    "drift-fall": (
        "geometry",
        "Transformer: first block's drift / the second's",
        lambda s: s.geometry["transformer"].drift[0] / _extreme(max, s.geometry["transformer"].drift[1:2]),
    ),
    "cka": ("geometry", "CKA of the two models, entering the last block", lambda s: s.comparison.cka[s.layer]),
    "frobenius": ("geometry", "relative Frobenius distance there", lambda s: s.comparison.relative_frobenius[s.layer]),
    "first-head-cka": ("ablation", "first block's head: CKA shift", lambda s: s.ablation.cka_shift[0].max()),
    "next-head-cka": ("ablation", "greatest later CKA shift", lambda s: _extreme(max, s.ablation.cka_shift[1:].flat)),
    "head-lead-cka": ("ablation", "first head's CKA shift / largest later one", lambda s: _lead(s.ablation.cka_shift)),
    "first-head-loss": ("ablation", "first block's head: loss shift", lambda s: s.ablation.loss_shift[0].max()),
    "next-head-loss": (
        "ablation",
        "greatest later loss shift",
        lambda s: _extreme(max, s.ablation.loss_shift[1:].flat),
    ),
    "head-lead-loss": (
        "ablation",
        "first head's loss shift / largest later one",
        lambda s: _lead(s.ablation.loss_shift),
    ),
    "tau-ratio": ("decay", "greatest ratio of the Transformer's tau to the MLP's", _tau_ratio),
    "cosine-order": ("decay", "Transformer: power of the push in the cosine distance", lambda s: s.cosine_order),
    "invertible": (
        "theory",
        "blocks whose M* is invertible",
        lambda s: sum(not block.singular for blocks in s.theory.values() for block in blocks),
    ),
    "shift": (
        "theory",
        "Transformer: |delta| / |x| in the last block, reduced",
        lambda s: s.theory["transformer"][-1].shift,
    ),
    "directions": (
        "theory",
        "share of blocks with a proved fixed direction",
        partial(_share, ("stable", "unstable", "undecided")),
    ),
    "stable-directions": ("theory", "share of blocks with one proved stable", partial(_share, ("stable",))),
    "far-rank-fall": (
        "scaling",
        "mean rank exponent for T from 16 to 128, less that from 128 to 512",
        lambda s: (_exponents(s, "rank") - _exponents(s, "rank", "far")).mean(),
    ),
    "far-rank-exponent": (
        "scaling",
        "greatest rank exponent for T from 128 to 512",
        lambda s: _exponents(s, "rank", "far").max(),
    ),
}


def _of_each_reading(reading: str) -> dict[str, tuple[str, Callable[[Study], Any]]]:
    return {
        "entropy-exponent": ("mean entropy exponent", lambda s: _exponents(s, "entropy", reading).mean()),
        "participation-least": (
            "least participation exponent",
            lambda s: _exponents(s, "participation", reading).min(),
        ),
        "participation-greatest": (
            "greatest participation exponent",
            lambda s: _exponents(s, "participation", reading).max(),
        ),
        "rank-exponent-first": ("first block's rank exponent", lambda s: _exponents(s, "rank", reading)[0]),
        "rank-exponent-last": ("last block's rank exponent", lambda s: _exponents(s, "rank", reading)[-1]),
        "rank-exponent-least": ("least rank exponent", lambda s: _exponents(s, "rank", reading).min()),
        "rank-exponent-greatest": ("greatest rank exponent", lambda s: _exponents(s, "rank", reading).max()),
    }


QUANTITIES = {
    **{
        f"{model}-{name}": Quantity(section, f"{NAMES[model]}: {text}", read)
        for model in MODELS
        for name, (section, text, read) in _of_each_model(model).items()
    },
    **{
        prefix + name: Quantity("scaling", text + suffix, read)
        for reading, prefix, suffix in (("same weights", "", ""), ("retrained", "retrained-", ", retrained for each T"))
        for name, (text, read) in _of_each_reading(reading).items()
    },
    **{name: Quantity(*fields) for name, fields in _OTHERS.items()},
}
