"""Which numbers a paper may quote from a certificate, and which of their digits are proved."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from decimal import MAX_EMAX, MIN_EMIN, ROUND_CEILING, ROUND_DOWN, ROUND_FLOOR, Context, Decimal
from fractions import Fraction
from itertools import takewhile
from typing import Any

from certify.numbers import Enclosure, End
from certify.support.errors import InputError
from gates.ledger import Entry, Quote

# The keys of each kind's statement that hold conclusions. The rest, such as the box that was searched, are inputs.
_CONCLUSIONS = {
    "root": ["box"],
    "branch": ["box"],
    "roots": ["roots"],
    "residual": ["residual"],
    "sign": ["zeros", "undefined"],
    "spectrum": ["eigenvalues"],
    "trajectory": ["state", "range"],
    "flow-state": ["state"],
    "flow-threshold": ["bracket"],
    "flow-passage": ["time"],
    "flow-census": ["equilibria"],
    "flow-equilibrium": ["residual", "linearisation"],
    "flow-nearby-equilibrium": ["positions", "linearisation"],
    "flow-family": ["spectrum"],
    "chain": ["stationary", "entropy", "conditional_entropy", "second_modulus", "correlation_length"],
    "block-fixed-direction": ["direction", "growth", "spectra"],
    "block-shift": ["fixed_point", "shifted_point", "error"],
    "maximum-entropy": ["exponent"],
}
_MOST_DIGITS = 1000
_BOUND_DIGITS = 17


def _enclosures(part: Any) -> Iterator[Enclosure]:
    if isinstance(part, list) and len(part) == 2 and all(isinstance(end, str) for end in part):
        with suppress(InputError):
            yield Enclosure.read(part)
    elif isinstance(part, list | dict):
        for inner in part.values() if isinstance(part, dict) else part:
            yield from _enclosures(inner)


def unsupported_quote(quotes: Sequence[Quote], verified: Iterable[Mapping[str, Any]]) -> str | None:
    """A complaint about the first quote that none of these certificates proves."""
    if not quotes:
        return None
    conclusions = [
        certificate["statement"].get(key)
        for certificate in verified
        if certificate["verdict"] == "proved"
        for key in _CONCLUSIONS.get(certificate["kind"], [])
    ]
    proved = {enclosure.spelled() for enclosure in _enclosures(conclusions) if enclosure.is_bounded()}
    for quote in quotes:
        if quote.enclosure not in proved:
            return f"{quote.name} quotes [{', '.join(quote.enclosure)}], which no proved result of this claim concludes"
    return None


def macro_names(quote: Quote) -> tuple[str, str, str]:
    return quote.name, f"{quote.name}Lo", f"{quote.name}Hi"


def refuse_shared_names(entries: Sequence[Entry]) -> None:
    """Turn red every gate that would define a macro which is defined twice."""
    uses = Counter(name for entry in entries for quote in entry.quotes for name in macro_names(quote))
    for entry in entries:
        if shared := [name for quote in entry.quotes for name in macro_names(quote) if uses[name] > 1]:
            entry.overrule("error", f"the macro {shared[0]} is defined more than once")


def _decimal(value: End, digits: int, rounding: str) -> Decimal:
    context = Context(digits, rounding, MIN_EMIN, MAX_EMAX)
    return context.normalize(context.divide(*map(Decimal, Fraction(value).as_integer_ratio())))


def _typeset(number: Decimal, dots: str = "") -> str:
    # Zeros that only pad a cut number out to the decimal point would read as its digits.
    if -6 < number.adjusted() < 21 and not (dots and int(number.as_tuple().exponent) >= 0):
        return f"{number:f}{dots}"
    mantissa, exponent = f"{number:e}".split("e")
    return mantissa + "." * (bool(dots) and "." not in mantissa) + dots + rf"\times10^{{{int(exponent)}}}"


def _shared_digits(enclosure: Enclosure, most: int) -> Decimal | None:
    """The leading digits that every number in the enclosure has."""
    lo, hi = (_decimal(end, most, ROUND_DOWN) for end in enclosure)
    if 0 in enclosure or lo.adjusted() != hi.adjusted():
        return None
    pairs = zip(*((end.as_tuple().digits + (0,) * most)[:most] for end in (lo, hi)), strict=True)
    shared = tuple(digit for digit, _ in takewhile(lambda pair: pair[0] == pair[1], pairs))
    return Decimal((lo.is_signed(), shared, lo.adjusted() + 1 - len(shared))) if shared else None


def macros(quote: Quote) -> dict[str, str]:
    """The number, its lower bound and its upper bound, in LaTeX. Digits are cut, and never rounded up."""
    enclosure, most = Enclosure.read(quote.enclosure), min(quote.digits or _MOST_DIGITS, _MOST_DIGITS)
    shared = _shared_digits(enclosure, most)
    exact = enclosure.lo == enclosure.hi
    kept = quote.digits or (_BOUND_DIGITS if shared is None or exact else len(shared.as_tuple().digits) + 3)
    lower = _typeset(_decimal(enclosure.lo, kept, ROUND_FLOOR))
    upper = _typeset(_decimal(enclosure.hi, kept, ROUND_CEILING))
    if lower == upper:
        number = lower
    elif exact and quote.digits is None:
        number = "{}/{}".format(*Fraction(enclosure.lo).as_integer_ratio())
    else:
        number = f"[{lower}, {upper}]" if shared is None else _typeset(shared, r"\ldots")
    return dict(zip(macro_names(quote), (number, lower, upper), strict=True))
