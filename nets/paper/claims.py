"""Each quantity over the seeds of one chain, beside what is expected of it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from nets.chain import Doubles, load_chain
from nets.config import Config
from nets.paper.expectations import EXPECTATIONS, Bounds, Expectation, spread
from nets.paper.quantities import QUANTITIES, SECTIONS
from nets.paper.study import Study


@dataclass(frozen=True, eq=False)
class Finding:
    chain: str
    quantity: str  # a key of QUANTITIES
    values: Doubles  # one for each seed; NaN where a seed has no such number
    expectation: Expectation | None
    comparable: bool  # whether the networks were trained as the paper's were

    @property
    def section(self) -> str:
        return QUANTITIES[self.quantity].section

    @property
    def claim(self) -> str:
        return QUANTITIES[self.quantity].text

    @property
    def measured(self) -> Doubles:
        return self.values[np.isfinite(self.values)]

    @property
    def ours(self) -> float:
        return float(self.measured.mean()) if len(self.measured) else math.nan

    @property
    def spread(self) -> float:
        return spread(self.measured)

    @property
    def control(self) -> str | None:
        return self.expectation.text if isinstance(self.expectation, Bounds) and self.expectation.control else None

    @property
    def paper(self) -> str | None:
        return None if self.expectation is None or self.control else self.expectation.text

    @property
    def verdict(self) -> str:
        if not len(self.measured):
            return "not measured"
        if self.expectation is None:
            return "no claim"
        return self.expectation.verdict(self.values) if self.comparable else "other settings"

    def to_json(self) -> dict[str, Any]:
        ours, deviation, *values = (
            None if math.isnan(x) else x for x in (self.ours, self.spread, *self.values.tolist())
        )
        return {
            "claim": f"{self.chain} chain, {self.claim}",
            "paper": self.paper,
            "ours": ours,
            "verdict": self.verdict,
            "spread": deviation,
            "values": values,
            "control": self.control,
            "chain": self.chain,
            "quantity": self.quantity,
            "section": self.section,
        }


def findings(studies: Sequence[Study]) -> list[Finding]:
    """For studies that differ only in their seeds. A chain that is not a stored one gets every quantity, unjudged."""
    chain, config = studies[0].chain, studies[0].config
    expectations = next((each for name, each in EXPECTATIONS.items() if load_chain(name) == chain), {})
    comparable = config == Config("transformer", chain, seed=config.seed)
    found = []
    for name, quantity in QUANTITIES.items():
        able = [study for study in studies if study.retrain or not name.startswith("retrained-")]
        if able and (name in expectations or not expectations):
            values = np.array([quantity(study) for study in able])
            found.append(Finding(chain.name, name, values, expectations.get(name), comparable))
    return sorted(found, key=lambda finding: list(SECTIONS).index(finding.section))
