"""Turning enclosures into stated bounds."""

import math
from collections.abc import Iterable
from fractions import Fraction

from certify.certificates import Pair
from certify.numbers import Enclosure, spell


def outward(enclosure: Enclosure, step: Fraction) -> Pair:
    """Multiples of `step`. Unlike `Enclosure.rounded`, this also shortens a single number and a half-line's end."""
    lo, hi = enclosure
    return (
        spell(lo if isinstance(lo, float) else math.floor(lo / step) * step),
        spell(hi if isinstance(hi, float) else math.ceil(hi / step) * step),
    )


def coarsely(enclosures: Iterable[Enclosure], step: Fraction) -> list[Pair]:
    """With room to spare, so that every machine and arithmetic states and accepts the same bounds."""
    return [outward(Enclosure(lo - step / 100, hi + step / 100), step) for lo, hi in enclosures]
