"""Stated bounds: comparing them, printing them, and the moduli of the eigenvalues that they hold."""

import math
from collections.abc import Iterable
from fractions import Fraction

from certify.certificates import Pair
from certify.checks.spectrum import Eigenvalue
from certify.numbers import Enclosure
from certify.results import require


def require_within(found: Iterable[Enclosure], stated: list[Pair], what: str) -> None:
    found = list(found)
    inside = len(found) == len(stated) and all(map(Enclosure.covers, map(Enclosure.read, stated), found, strict=True))
    require(inside, f"{what} is not shown to be within the stated bounds")


def describe_vector(bounds: list[Pair], most: int = 4) -> str:
    shown = [str(Enclosure.read(pair)) for pair in bounds[:most]]
    return f"({', '.join(shown + ['... as in the file'] * (len(bounds) > most))})"


def squared_modulus(rectangle: Eigenvalue) -> tuple[Fraction, Fraction]:
    """The least and the greatest |z|^2 on the rectangle."""
    require(rectangle.real.is_bounded() and rectangle.imag.is_bounded(), "an eigenvalue's bounds are not finite")
    sides = [(Fraction(lo), Fraction(hi)) for lo, hi in (rectangle.real, rectangle.imag)]
    least = sum((max(lo, -hi, Fraction(0)) ** 2 for lo, hi in sides), Fraction(0))
    return least, sum((max(-lo, hi) ** 2 for lo, hi in sides), Fraction(0))


def modulus_bounds(rectangles: Iterable[Eigenvalue], step: Fraction) -> Enclosure:
    """The largest modulus of an eigenvalue, between multiples of `step`. Each rectangle must hold at least one."""
    least, greatest = (max(ends) / step**2 for ends in zip(*map(squared_modulus, rectangles), strict=True))
    above = math.isqrt(math.ceil(greatest))
    return Enclosure(math.isqrt(math.floor(least)) * step, (above + (above**2 < greatest)) * step)
