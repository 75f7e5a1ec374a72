"""What the paper says of each quantity, what each control asks, and how figures over seeds are judged."""

import math
from decimal import Decimal
from typing import NamedTuple

import numpy as np

from nets.chain import Doubles

_DEVIATIONS = 3
_ROUGHLY = 0.25
VARIES = "varies by seed"


def spread(values: Doubles) -> float:
    """The standard deviation over seeds; NaN for fewer than two."""
    return float(values.std(ddof=1)) if len(values) > 1 else math.nan


class Quoted(NamedTuple):
    """A figure in the paper's text."""

    text: str

    def verdict(self, values: Doubles) -> str:
        figure, found = float(self.text), values[np.isfinite(values)]
        rounding = 10.0 ** int(Decimal(self.text).as_tuple().exponent) / 2
        noise, distance = _DEVIATIONS * float(np.nan_to_num(spread(found))), abs(found.mean() - figure)
        if distance <= noise + rounding:
            # Agreement within a noise as large as the figure itself would say nothing.
            return "reproduced" if noise <= abs(figure) / 2 and len(found) == len(values) else VARIES
        return "roughly" if distance <= _ROUGHLY * abs(figure) else "not reproduced"


class Bounds(NamedTuple):
    """A claim that each seed meets or does not. If the paper has only words, `text` gives our reading of them."""

    text: str
    lo: float = -math.inf
    hi: float = math.inf
    control: bool = False  # ours, and not the paper's

    def verdict(self, values: Doubles) -> str:
        inside = (self.lo <= values) & (values <= self.hi)
        yes, no = ("holds", "fails") if self.control else ("reproduced", "not reproduced")
        return yes if inside.all() else VARIES if inside.any() else no


Expectation = Quoted | Bounds


def _quoted(figures: dict[str, str]) -> dict[str, Expectation]:
    return {name: Quoted(text) for name, text in figures.items()}


def _either_reading(expectations: dict[str, Expectation]) -> dict[str, Expectation]:
    """The paper does not say whether it trained again for each length."""
    return expectations | {f"retrained-{name}": each for name, each in expectations.items()}


_AT_ENTROPY = Bounds("within 0.004", -0.004, 0.004)
_GROWS = Bounds("grows: above 1", lo=1, control=True)

_BOTH: dict[str, Expectation] = {
    "mlp-rank-last": Quoted("1.8"),
    "untrained-expansion": Bounds("expands untrained: above 1.5", lo=1.5, control=True),
    **_either_reading(_quoted({"entropy-exponent": "0.27"})),
    **_either_reading(
        dict.fromkeys(("participation-least", "participation-greatest"), Bounds("0.86 to 1.00", 0.855, 1.005))
    ),
    "far-rank-fall": Bounds("fades: above 0", lo=0, control=True),
    "mlp-growth": _GROWS,
    "transformer-growth": _GROWS,
    "cosine-order": Bounds("quadratic: 1.9 to 2.1", 1.9, 2.1, control=True),
    "mlp-movement": Bounds("a fixed point (read as: below 0.05)", hi=0.05),
    "mlp-relevant": Bounds("none", hi=0),
    "invertible": Bounds("assumed (read as: at least one)", lo=1),
    "directions": Bounds("every block", lo=1, control=True),
    "stable-directions": Bounds("most blocks: above 0.5", lo=0.5, control=True),
}

_SHORT: dict[str, Expectation] = {
    **_BOTH,
    **_quoted({"second-modulus": "0.44", "correlation-length": "1.2", "mlp-compression": "8.1"}),
    "mlp-loss": _AT_ENTROPY,
    "transformer-loss": _AT_ENTROPY,
    **_quoted({"transformer-rank-input": "15.5", "transformer-rank-first": "20.2", "transformer-rank-last": "2.7"}),
    **_quoted({"mlp-drift-last": "0.002", "drift-fall": "36", "cka": "0.10", "frobenius": "0.99"}),
    "transformer-drift-last": Bounds("0.000", hi=0.0005),
    "transformer-centred-compression": Bounds("no collapse: below 1", hi=1, control=True),
    **_either_reading(
        {"rank-exponent-first": Quoted("0.199"), "rank-exponent-last": Bounds("near 0 (read as: below 0.05)", hi=0.05)}
    ),
    **_quoted(
        {"transformer-tau-least": "0.60", "transformer-tau-greatest": "1.39", "transformer-tau-correlation": "0.55"}
    ),
    "tau-ratio": Bounds("below 1", hi=1),
    "shift": Bounds("small (read as: below 1)", hi=1),
}

_LONG: dict[str, Expectation] = {
    **_BOTH,
    **_quoted({"second-modulus": "0.862", "correlation-length": "6.7"}),
    **_quoted({"mlp-loss": "0.017", "transformer-loss": "-0.195", "gain": "0.212"}),
    "conditional-share": Bounds("approaches it (read as: above 0.5)", lo=0.5),
    "transformer-over-bayes": Bounds("far above it: over 1 nat", lo=1, control=True),
    **_quoted({"transformer-rank-input": "12.9", "transformer-rank-first": "25.4", "transformer-rank-last": "25"}),
    "transformer-drift-last": Bounds("0.014 to 0.060", 0.0135, 0.0605),
    **_quoted({"cka": "0.34", "frobenius": "17.3", "first-head-cka": "0.119", "next-head-cka": "0.027"}),
    "head-lead-cka": Bounds("more than 4", lo=4),
    "head-lead-loss": Bounds("leads by loss: more than 4", lo=4, control=True),
    **_either_reading(_quoted({"rank-exponent-least": "0.306", "rank-exponent-greatest": "0.427"})),
    **_quoted(
        {"mlp-tau-least": "1.78", "mlp-tau-greatest": "2.32", "mlp-tau-range": "1.3", "mlp-tau-correlation": "0.553"}
    ),
    **_quoted({"transformer-tau-least": "1.27", "transformer-tau-greatest": "6.84", "transformer-tau-range": "5.4"}),
    **_quoted({"transformer-lenient-tau-range": "5.4", "transformer-tau-correlation": "0.435"}),
}

# The paper's short chain is "short" by its recipe and "medium" by its |lambda_2|, so both face the same claims.
EXPECTATIONS = {"short": _SHORT, "medium": _SHORT, "long": _LONG}
