"""Exact numbers: reading them, writing them, and rounding them outward."""

import math
import re
import sys
from decimal import Decimal
from fractions import Fraction
from numbers import Rational
from typing import Any, NamedTuple

import numpy as np
from flint import fmpq, fmpz

from certify.support.errors import InputError

MAX_DIGITS = 100_000
MAX_TYPED_FLOAT_DIGITS = 12

Number = int | float | str | Fraction | Decimal | fmpq
End = Fraction | float  # a float only for -inf and inf

MINUS_SIGNS = str.maketrans("−–‐‑", "----")
_DECIMAL = re.compile(r"([+-]?)(?=\.?\d)(\d*+)\.?(\d*+)(?:[eE]([+-]?\d++))?", re.ASCII)  # no backtracking
_INFINITY = re.compile(r"([+-]?)(inf|infinity|∞)", re.IGNORECASE | re.ASCII)


def exact(value: Any) -> fmpq:
    """The rational that `value` means. NumPy floats mean their binary values; Python floats, what was typed."""
    if isinstance(value, fmpq):
        return value
    if isinstance(value, str | Decimal):
        text = str(value)
        top, slash, bottom = (text if text.isascii() else text.translate(MINUS_SIGNS)).partition("/")
        if not slash:
            return _decimal(top, text)
        if (divisor := _decimal(bottom, text)) == 0:
            raise InputError(f"{text[:40]!r} divides by zero")
        return _decimal(top, text) / divisor
    if isinstance(value, int | fmpz | np.integer) and not isinstance(value, bool):
        return fmpq(int(value))
    if isinstance(value, Fraction | Rational) and not isinstance(value, bool):
        return fmpq(int(value.numerator), int(value.denominator))
    if isinstance(value, float | np.floating):
        if not math.isfinite(value):
            raise InputError(f"{value} is not a finite number")
        if isinstance(value, np.floating):
            return binary_value(value)
        if float(f"{value:.{MAX_TYPED_FLOAT_DIGITS}g}") != value:
            raise InputError(
                f"the float {value!r} has more than {MAX_TYPED_FLOAT_DIGITS} significant digits, so it was "
                "probably rounded; write it exactly, as Fraction(5, 3), '5/3' or certify.pi, "
                "or as numpy.float64(x) to mean its binary value"
            )
        return _decimal(repr(value), repr(value))
    raise InputError(f"expected a real number (int, Fraction or str), not {type(value).__name__}")


def binary_value(value: np.floating[Any]) -> fmpq:
    """A processor that flushes subnormals takes them for 0, so they are read from their bits."""
    if value == 0 and value.itemsize <= 8:
        form = np.finfo(value.dtype)
        negative, units = divmod(int.from_bytes(value.tobytes(), sys.byteorder), 2 ** (form.bits - 1))
        return fmpq(-units if negative else units, 2 ** (form.nmant - form.minexp)) if units else fmpq(0)
    return fmpq(*value.as_integer_ratio())


def _decimal(part: str, whole_text: str) -> fmpq:
    match = _DECIMAL.fullmatch(part.strip())
    if match is None:
        raise InputError(f"{whole_text[:40]!r} is not a finite number such as 2, 0.1, 1e-3 or 5/3")
    sign, whole, fraction, exponent = match.groups("0")
    if len(whole + fraction) > MAX_DIGITS or len(exponent) > 10 or abs(int(exponent)) > MAX_DIGITS:
        raise InputError(f"{whole_text[:40]!r} is past the limit of {MAX_DIGITS} digits")
    magnitude = fmpz(whole + fraction) * fmpq(10) ** (int(exponent) - len(fraction))
    return -magnitude if sign == "-" else magnitude


def fraction(value: Any) -> Fraction:
    rational = exact(value)
    return Fraction(int(rational.p), int(rational.q))


def end(value: Any) -> End:
    """An exact number, or an infinity."""
    if isinstance(value, float) and math.isinf(value):
        return value
    match = isinstance(value, str | Decimal) and _INFINITY.fullmatch(str(value).translate(MINUS_SIGNS).strip())
    return float(match[1] + "inf") if match else fraction(value)


def nearest_float(value: fmpq | End) -> float:
    try:
        return float(value)
    except OverflowError:
        return math.inf if value > 0 else -math.inf


def spell(value: fmpq | End | int) -> str:
    """Exact text that `fractions.Fraction` reads: a decimal where there is one, or else p/q."""
    if isinstance(value, float) and math.isinf(value):
        return str(value)
    rational = exact(value)
    places = int(rational.q.bit_length())
    scaled = rational * fmpz(10) ** places
    if scaled.q != 1:
        return str(rational)
    digits = str(abs(scaled.p))
    kept = digits.rstrip("0")
    if not kept:
        return "0"
    number = Decimal(f"{'-' * (rational < 0)}{kept}e{len(digits) - len(kept) - places}")
    return format(number, "f" if -7 < number.adjusted() < 21 else "e")


def decimal_step(size: Fraction) -> Fraction:
    """A power of ten between `size` / 100 and `size`, which is positive."""
    bits = size.numerator.bit_length() - size.denominator.bit_length() - 1
    return Fraction(10) ** math.floor(bits * math.log10(2))


class Enclosure(NamedTuple):
    """The closed interval from `lo` to `hi`, with exact ends."""

    lo: End
    hi: End

    @staticmethod
    def read(value: Any) -> Enclosure:
        """From a pair of ends, the text "lo..hi", or one number."""
        if isinstance(value, str) and "..." in value:
            raise InputError(f"{value[:60]!r} can be read in two ways; write two dots, as in 0..5 or 0..0.5")
        ends = value.split("..") if isinstance(value, str) else value
        if not isinstance(ends, list | tuple) and not (isinstance(ends, np.ndarray) and ends.ndim):
            ends = [ends]
        if len(ends) not in (1, 2):
            raise InputError(f"expected a number, or a range with two ends, not {str(value)[:60]}")
        lo = end(ends[0])
        hi = end(ends[1]) if len(ends) == 2 else lo
        if lo > hi or lo == math.inf or hi == -math.inf:
            raise InputError(f"the range from {spell(lo)} to {spell(hi)} is empty; put the lower end first")
        return Enclosure(lo, hi)

    def __contains__(self, value: object) -> bool:
        return self.lo <= end(value) <= self.hi

    def covers(self, other: Enclosure) -> bool:
        return self.lo <= other.lo and other.hi <= self.hi

    def meets(self, other: Enclosure) -> bool:
        return self.lo <= other.hi and other.lo <= self.hi

    def is_bounded(self) -> bool:
        return self.lo != -math.inf and self.hi != math.inf

    def rounded(self, step: Fraction | None = None) -> Enclosure:
        """Rounded outward to multiples of `step`; by default to the digits that the width leaves meaningful."""
        if self.lo == self.hi or not self.is_bounded():
            return self
        step = step or decimal_step(Fraction(self.hi - self.lo) / 20)
        return Enclosure(math.floor(self.lo / step) * step, math.ceil(self.hi / step) * step)

    def spelled(self) -> tuple[str, str]:
        return spell(self.lo), spell(self.hi)

    def __str__(self) -> str:
        return spell(self.lo) if self.lo == self.hi else f"[{spell(self.lo)}, {spell(self.hi)}]"


class Range(NamedTuple):
    """An interval of positive length, each of whose ends is open or closed."""

    lo: End
    hi: End
    has_lo: bool
    has_hi: bool

    @staticmethod
    def read(value: Any) -> Range:
        """From a pair of ends or "lo..hi", both closed, or with brackets: "(lo..hi]"."""
        opening = closing = ""
        if isinstance(value, str):
            match = re.fullmatch(r"([(\[]?)(.*?)([)\]]?)", value.strip(), re.DOTALL)
            assert match is not None
            opening, value, closing = match.groups()
        lo, hi = Enclosure.read(value)
        if lo == hi:
            raise InputError(f"expected a range such as 0..1 or (1..inf), not the one number {spell(lo)}")
        return Range(lo, hi, opening != "(" and lo != -math.inf, closing != ")" and hi != math.inf)

    def __contains__(self, value: object) -> bool:
        point = fraction(value)
        return self.lo < point < self.hi or (self.has_lo and point == self.lo) or (self.has_hi and point == self.hi)

    def spelled(self, separator: str = "..") -> str:
        return f"{'(['[self.has_lo]}{spell(self.lo)}{separator}{spell(self.hi)}{')]'[self.has_hi]}"

    def __str__(self) -> str:
        return self.spelled(", ")
