"""Finding the maximum-entropy exponent, for the check to confirm."""

from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from flint import arb, ctx, fmpq

from certify.arithmetic.arb import Arb
from certify.certificates import NoWitness
from certify.numbers import Enclosure, Number, exact, spell
from certify.results import Refusal, Result, conclude
from nets.decay.entropy_check import KIND, EntropyStatement, require_distances

_PRECISION = 256
_PLACES = 24
_MOST_STEPS = 200


@dataclass(kw_only=True)
class EntropyResult(Result):
    exponent: Enclosure | None = None

    def details(self) -> dict[str, Any]:
        return {"exponent": self.exponent and self.exponent.spelled()}


def _solve(logs: list[arb], mean: arb) -> arb:
    """Newton's method on the log of the ratio of the terms above the mean to those below, which is nearly linear."""
    sides = [[x for x in logs if x > mean], [x for x in logs if x < mean]]
    exponent, below, above = arb(1), arb.neg_inf(), arb.pos_inf()
    for _ in range(_MOST_STEPS):
        value = slope = arb(0)
        for sign, side in zip((1, -1), sides, strict=True):
            terms = [abs(x - mean) * (-exponent * x).exp() for x in side]
            total = sum(terms, arb(0))
            value += sign * total.log()
            slope -= sign * sum((term * x for term, x in zip(terms, side, strict=True)), arb(0)) / total
        step = (value / slope).mid()
        if not step.is_finite():
            break
        if abs(step) < fmpq(1, 10 ** (_PLACES + 2)):
            return (exponent - step).mid()
        below, above = (exponent, above) if value > 0 else (below, exponent)
        exponent = (exponent - step if below < exponent - step < above else (below + above) / 2).mid()
    raise Refusal("no-convergence", "the mean is too near 0 or log N for the exponent to be found; use fewer digits")


def prove_maximum_entropy(distances: int, mean_log: Number) -> EntropyResult:
    """Enclose the exponent of the law of greatest entropy on d = 1..`distances` with E[log d] = `mean_log`.

    The verdict is refuted if no power law has that mean.
    """
    require_distances(distances)
    mean = exact(mean_log)

    def search_and_check() -> EntropyResult:
        exponent = None
        with ctx.workprec(_PRECISION):
            if mean > 0 and not arb(distances).log() < mean:
                found = _solve([arb(d).log() for d in range(1, distances + 1)], arb(mean))
                mantissa, shift = map(int, found.man_exp())
                centre, unit = round(mantissa * Fraction(2) ** shift, _PLACES), Fraction(1, 10**_PLACES)
                exponent = Enclosure(centre - unit, centre + unit)
        statement = EntropyStatement(distances, spell(mean), None if exponent is None else exponent.spelled())
        return EntropyResult.of(KIND.establish(statement, NoWitness(), Arb(_PRECISION)), exponent=exponent)

    return conclude(EntropyResult, search_and_check)
