"""The RG paper's predictions, and the controls that it lacks. All are measured, on freshly trained networks.

Every tolerance but the paper's own follows from SEEN by one rule, which docs/rg-paper.md derives.
"""

import math
import statistics
from collections.abc import Callable
from functools import cache
from typing import Any

import nets
from gates.claims import OURS, RG_PAPER
from gates.ledger import Note
from gates.registry import Claim, Measurement, claim, confirm
lazy from nets.paper.quantities import QUANTITIES

SEEDS = 5
# Standard deviations in a 99% prediction interval from five seeds: for one new run, and for a mean of five.
ONE_RUN, FIVE_RUNS = 5, 3

# Each quantity's mean and standard deviation over seeds 0 to 4, from `python -m nets reproduce --full`.
# Only seed 0 is retrained for each T. Its figure stands for the mean, with the deviation on the T = 64 weights.
SEEN: dict[str, dict[str, tuple[float, float]]] = {
    "short": {
        "gain": (0.0007004, 0.00018),
        "mlp-rank-last": (1.932, 0.14),
        "transformer-rank-last": (2.948, 0.14),
        "transformer-centred-last": (23.84, 0.98),
        "transformer-tau-least": (0.6835, 0.063),
        "transformer-tau-greatest": (1.282, 0.22),
        "rank-exponent-last": (0.007095, 0.002),
        "retrained-rank-exponent-greatest": (0.154, 0.046),
    },
    "medium": {"gain": (0.02905, 0.0013)},
    "long": {
        "gain": (0.2145, 0.0056),
        "mlp-loss": (0.001255, 0.00073),
        "conditional-share": (0.1424, 0.0033),
        "transformer-over-bayes": (1.769, 0.005),
        "mlp-rank-last": (1.825, 0.094),
        "transformer-rank-first": (24.51, 1.5),
        "transformer-rank-last": (22.8, 0.97),
        "transformer-centred-last": (24.86, 0.7),
        "untrained-expansion": (1.832, 0.1),
        "head-lead-cka": (1.676, 0.73),
        "first-head-loss": (0.2147, 0.052),
        "next-head-loss": (0.02159, 0.0091),
        "rank-exponent-last": (0.2506, 0.065),
        "retrained-rank-exponent-greatest": (0.185, 0.043),
        "far-rank-fall": (0.1913, 0.047),
        "transformer-tau-range": (1.713, 0.65),
        "transformer-growth": (7.911, 0.68),
        "cosine-order": (2, 8e-05),
        "mlp-movement": (0.4204, 0.068),
        "directions": (1, 0),
        "stable-directions": (0.8333, 0.12),
    },
}


@cache
def study(chain: str, seed: int, retrain: bool) -> nets.Study:
    return nets.Study(nets.Config("transformer", chain, seed=seed), retrain=retrain)


def quantity(chain: str, name: str, seed: int) -> float:
    return QUANTITIES[name](study(chain, seed, name.startswith("retrained-")))


def wording(chain: str, name: str) -> str:
    return f"{chain} chain, {QUANTITIES[name].text}"


def measure(chain: str, name: str, seeds: int = 1, target: float | None = None) -> Measurement:
    """Seed 0, or the mean of all five, against our own figure or against `target`."""
    values = [quantity(chain, name, seed) for seed in range(seeds)]
    mean, deviation = SEEN[chain][name]
    return Measurement(
        wording(chain, name) + f" (mean of seeds 0 to {seeds - 1})" * (seeds > 1),
        statistics.fmean(values),
        mean if target is None else target,
        round(deviation * (ONE_RUN if seeds == 1 else FIVE_RUNS), 10),
        statistics.stdev(values) / seeds**0.5 if seeds > 1 else None,
        None if seeds > 1 else 0,
    )


def pinned(chain: str, *names: str, seeds: int = 1) -> list[Measurement]:
    return [measure(chain, name, seeds) for name in names]


def contradicted(chain: str, name: str, paper: float, seeds: int = 1) -> list[Measurement]:
    """The paper's figure, which is to fail, and ours. Failing in any other way than ours turns the gate red."""
    ours = measure(chain, name, seeds)
    confirm(ours.holds, f"{ours.label} is within {ours.tolerance:g} of {ours.target:g}; it is {ours.value:g}")
    return [measure(chain, name, seeds, paper), ours]


def measured(
    id: str, statement: str, source: str = OURS, expect: str = "holds", cost: float = 0, full: bool = False
) -> Callable[[Callable[[], Any]], Claim]:
    """Only the first gate to need a set of trainings states their cost. The rest start late, and find them cached."""
    return claim(id, statement, source=source, expect=expect, cost=cost, full=full, requires=["torch"])


@measured(
    "short-attention-irrelevant",
    "Prediction: on the short chain attention gains under 0.002 nats, and the rank of both models collapses.",
    RG_PAPER,
)
def short_attention_is_irrelevant() -> list[Measurement]:
    return pinned("short", "gain", "mlp-rank-last", "transformer-rank-last")


@measured(
    "long-attention-relevant",
    "Prediction: on the long chain attention gains 0.21 nats and keeps a high rank, while the MLP's collapses.",
    RG_PAPER,
    cost=3,
)
def long_attention_is_relevant() -> list[Measurement]:
    return pinned("long", "gain", "transformer-rank-first", "transformer-rank-last", "mlp-rank-last")


@measured(
    "first-head-dominates",
    "Prediction: silencing the first head shifts CKA over 4 times as much as any other. We find 1.7 times.",
    RG_PAPER,
    "fails",
    cost=500,
    full=True,
)
def first_head_dominates() -> list[Measurement]:
    return contradicted("long", "head-lead-cka", 4, SEEDS)


@measured(
    "mode-selectivity",
    "Prediction: on the long chain the Transformer's tau spans 5.4 times across modes. We find 1.7 times.",
    RG_PAPER,
    "fails",
    full=True,
)
def mode_selectivity() -> list[Measurement]:
    return contradicted("long", "transformer-tau-range", 5.4, SEEDS)


@measured(
    "short-faster-decay",
    "On the short chain the Transformer's tau is below the MLP's, for every mode that both fit.",
    RG_PAPER,
    cost=600,
    full=True,
)
def short_faster_decay() -> list[Measurement]:
    # With some seeds the filters keep none of the MLP's fits, so the seeds are pooled. The bounds are the paper's.
    ratios = [quantity("short", "tau-ratio", seed) for seed in range(SEEDS)]
    greatest = max(ratio for ratio in ratios if not math.isnan(ratio))
    pooled = Measurement(wording("short", "tau-ratio") + " (all of seeds 0 to 4)", greatest, 0.5, 0.5)
    return [pooled, *pinned("short", "transformer-tau-least", "transformer-tau-greatest", seeds=SEEDS)]


@measured(
    "rank-exponent",
    "The rank of the last block's attention grows with T on the long chain, and hardly at all on the short one.",
    RG_PAPER,
    full=True,
)
def rank_exponent() -> list[Measurement]:
    return [measure(chain, "rank-exponent-last", SEEDS) for chain in ("long", "short")]


@measured("long-mlp-gap", "The long chain's MLP stays 0.017 nats above H(pi). We find 0.001.", RG_PAPER, "fails")
def long_mlp_gap() -> list[Measurement]:
    return contradicted("long", "mlp-loss", 0.017)


@measured(
    "conditional-entropy",
    "The long chain's Transformer approaches H(X_t | X_(t-1)). We find that it goes 14% of the way.",
    RG_PAPER,
    "fails",
)
def conditional_entropy() -> list[Measurement]:
    return contradicted("long", "conditional-share", 1)


@measured(
    "mlp-fixed-point",
    "The MLP's late blocks sit at a fixed point. We find that the last still adds 0.4 of its input's norm.",
    RG_PAPER,
    "fails",
)
def mlp_fixed_point() -> list[Measurement]:
    return contradicted("long", "mlp-movement", 0)


@measured(
    "medium-attention-irrelevant",
    "Attention gains nothing at xi = 1.2. On the chain that has that xi, we find 0.03 nats.",
    RG_PAPER,
    "fails",
    cost=650,
    full=True,
)
def medium_attention_is_irrelevant() -> list[Measurement]:
    return contradicted("medium", "gain", 0, SEEDS)


@measured("control-untrained", "An untrained Transformer already expands the rank.")
def untrained_expansion() -> list[Measurement]:
    return pinned("long", "untrained-expansion")


@measured("control-centred", "Centred, the Transformer's rank ends near 24 on both chains: nothing collapses.")
def centred_rank() -> list[Measurement]:
    return [measure(chain, "transformer-centred-last") for chain in ("long", "short")]


@measured("control-euclidean", "In Euclidean norm the Transformer enlarges every perturbation.", cost=2)
def euclidean_growth() -> list[Measurement]:
    return pinned("long", "transformer-growth")


@measured("control-cosine", "Cosine distance is quadratic in a small perturbation, so tau is half the amplitude's.")
def cosine_is_quadratic() -> list[Measurement]:
    return [measure("long", "cosine-order", target=2)]


@measured("control-bayes", "Without positions, the long chain's Transformer stays 1.8 nats above the Bayes optimum.")
def far_from_bayes() -> list[Measurement]:
    return pinned("long", "transformer-over-bayes")


@measured("control-head-loss", "By loss, the first head does dominate the later ones.", full=True)
def first_head_by_loss() -> list[Measurement]:
    return pinned("long", "first-head-loss", "next-head-loss", seeds=SEEDS)


@measured(
    "control-retrained",
    "Trained anew for each T, the greatest rank exponent is alike on the two chains (one seed).",
    cost=1200,
    full=True,
)
def retrained_exponents() -> list[Measurement]:
    return [measure(chain, "retrained-rank-exponent-greatest") for chain in ("long", "short")]


@measured("control-far-lengths", "The rank exponent of attention fades beyond the paper's lengths.", full=True)
def exponent_fades() -> list[Measurement]:
    return pinned("long", "far-rank-fall", seeds=SEEDS)


@measured(
    "control-fixed-directions",
    "Over the 60 blocks of five MLPs and five Transformers trained on the long chain, the search proves a fixed "
    "direction in every one, and a stable one in about five of six. No certificate is kept. This counts the search's "
    "successes: a miss would not show that a block has none.",
    cost=40,
    full=True,
)
def fixed_directions() -> list[Measurement]:
    return pinned("long", "directions", "stable-directions", seeds=SEEDS)


NOTES = [
    Note(
        "demoted",
        "The RG paper's shift formula and its classes of modes, as statements about its networks.",
        "They need a fixed point (mlp-fixed-point) and an invertible M*, which no such block has (m-star-singular).",
    ),
    Note(
        "open",
        "No trained block has a fixed point.",
        "f(x) = 0 is d equations in d - 1 unknowns, so none is expected, but their absence is not proved.",
    ),
    Note(
        "untested",
        "The RG paper's correlations of tau with |lambda|, and its CKA and Frobenius distances on the long chain.",
        "Their spread over seeds is about as large as the figures, so any tolerance would pass anything.",
    ),
    Note(
        "never claimed",
        "A trained network's states approach its blocks' fixed directions.",
        "Each block acts once, and the proofs are local, at states whose tokens are all equal.",
    ),
]
