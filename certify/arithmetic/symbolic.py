"""Rational functions over the rationals, in named variables and in opaque atoms such as exp(beta).

Soundness rests on one invariant: at each point where no divisor was 0, a `Ratio`'s denominator is not 0, and
the quotient is the true value. So a numerator that is identically 0 proves that the value is 0. The converse
needs independent atoms, and is used only where there are none.
"""

import math
import re
from collections.abc import Callable, Sequence
from typing import Any

from flint import fmpq, fmpq_mpoly, fmpq_mpoly_ctx, fmpz

from certify.results import Refusal

MAX_ATOMS = 256
MAX_DEGREE = 2_000
MAX_TERMS = 1_000_000
MAX_BITS = 2**24  # of one number
MAX_TOTAL_BITS = 2**32  # of one polynomial
_MAX_NAME = 2_000  # characters; an atom's name holds those of its arguments, so nesting multiplies their length


def too_large(what: str) -> Refusal:
    return Refusal("too-large", f"exact arithmetic is past its limit of {what}; simplify the function")


class Field:
    """The variables come first among the generators, and the atoms follow."""

    def __init__(self, variables: Sequence[str], max_atoms: int) -> None:
        self.names, self.max_atoms = list(variables), max_atoms
        self.atoms: dict[int, tuple[str, tuple[Any, ...]]] = {}
        self._square_roots: dict[int, fmpz] = {}  # the atoms whose squares are known integers
        self._indices: dict[str, int] = {}
        self.context = fmpq_mpoly_ctx.get(("g", len(self.names)), "lex")

    def generator(self, index: int) -> Ratio:
        return Ratio(self, self.context.gen(index), self.context.constant(1))

    def atom(self, op: str, *arguments: fmpq | Ratio) -> Ratio:
        key = f"{op}{[(str(a.top), str(a.bottom)) if isinstance(a, Ratio) else a for a in arguments]}"
        if key not in self._indices:
            if len(self.atoms) == self.max_atoms:
                raise too_large(f"{self.max_atoms} irrational terms")
            index = self._indices[key] = len(self.names)
            self.atoms[index] = (op, arguments)
            inside = ", ".join(map(str, arguments)) if len(key) <= _MAX_NAME else key
            self.names.append(f"{op}({inside if len(inside) <= _MAX_NAME else '...'})")
            self.context = fmpq_mpoly_ctx.get(("g", len(self.names)), "lex")
        return self.generator(self._indices[key])

    def square_root(self, value: fmpq) -> Any:
        """Of a rational >= 0, as a product of the roots of its factors, so that sqrt(8) cancels 2 sqrt(2)."""
        whole = value.p * value.q
        if whole.is_square():
            return fmpq(whole.isqrt(), value.q)
        result: Any = fmpq(1, value.q)
        for factor, times in whole.factor_smooth(16) if whole.bit_length() < 2_000 else [(whole, 1)]:
            result *= factor ** (times // 2)
            if times % 2:
                root = self.atom("sqrt", fmpq(factor))
                self._square_roots[root.top.degrees().index(1)] = factor
                result *= root
        return result

    def parts(self, value: fmpq | Ratio) -> tuple[fmpq_mpoly, fmpq_mpoly]:
        """Numerator and denominator, as polynomials in all of today's generators."""
        if not isinstance(value, Ratio):
            return self.context.constant(value), self.context.constant(1)
        if value.top.context() is self.context:
            return value.top, value.bottom
        return value.top.project_to_context(self.context), value.bottom.project_to_context(self.context)

    def quotient(self, top: fmpq_mpoly, bottom: fmpq_mpoly) -> fmpq | Ratio:
        """In lowest terms; a plain fmpq if it is constant."""
        for index, square in self._square_roots.items():
            root = self.context.gen(index)
            relation = root * root - square
            bottom %= relation
            if (bottom % root).is_zero():
                top, bottom = top * root, (bottom * root) % relation
            top %= relation
        if bottom.is_zero():
            raise Refusal("undefined", "a divisor is exactly 0")
        common = top.gcd(bottom) * bottom.leading_coefficient()
        top, bottom = top / common, bottom / common
        if top.is_constant() and bottom.is_constant():
            return fmpq(0) if top.is_zero() else top.leading_coefficient()
        return Ratio(self, top, bottom)

    def text(self, polynomial: fmpq_mpoly) -> str:
        return re.sub(r"g(\d+)", lambda match: self.names[int(match[1])], str(polynomial))


def _times(a: fmpq_mpoly, b: fmpq_mpoly) -> fmpq_mpoly:
    degrees = [int(i + j) for i, j in zip(a.degrees(), b.degrees(), strict=True)]
    _limit(degrees, lambda: len(a) * len(b), _bits(a) + _bits(b))
    return a * b


def _raised(a: fmpq_mpoly, exponent: int) -> fmpq_mpoly:
    degrees = [int(degree) * exponent for degree in a.degrees()]
    _limit(degrees, lambda: math.comb(len(a) + exponent - 1, exponent), exponent * _bits(a))
    return a**exponent


def _bits(a: fmpq_mpoly) -> int:
    """About the size of the sum of the coefficients."""
    return max(map(fmpq.height_bits, a.coeffs()), default=0) + (len(a) - 1).bit_length()


def _limit(degrees: list[int], count_terms: Callable[[], int], bits: int) -> None:
    """Refuse a product before it is made. Even counting its terms is slow if the degree is absurd."""
    if max(degrees) > MAX_DEGREE:
        raise too_large(f"degree {MAX_DEGREE}")
    terms = min(count_terms(), math.prod(degree + 1 for degree in degrees))
    if terms > MAX_TERMS:
        raise too_large(f"{MAX_TERMS} terms")
    if bits > MAX_BITS or terms * bits > MAX_TOTAL_BITS:
        raise too_large(f"{MAX_BITS} bits in a number, or {MAX_TOTAL_BITS} in a polynomial")


class Ratio:
    """A rational function that is not constant."""

    __slots__ = ("bottom", "field", "top")

    def __init__(self, field: Field, top: fmpq_mpoly, bottom: fmpq_mpoly) -> None:
        self.field, self.top, self.bottom = field, top, bottom

    def __add__(self, other: fmpq | Ratio) -> fmpq | Ratio:
        if other == 0:
            return self
        (a, b), (c, d) = self.field.parts(self), self.field.parts(other)
        if b == d:
            return self.field.quotient(a + c, b)
        return self.field.quotient(_times(a, d) + _times(c, b), _times(b, d))

    def __mul__(self, other: fmpq | Ratio) -> fmpq | Ratio:
        if not isinstance(other, Ratio):
            return fmpq(0) if other == 0 else Ratio(self.field, self.top * other, self.bottom)
        (a, b), (c, d) = self.field.parts(self), self.field.parts(other)
        return self.field.quotient(_times(a, c), _times(b, d))

    __radd__, __rmul__ = __add__, __mul__

    def __pow__(self, exponent: int) -> fmpq | Ratio:
        top, bottom = self.field.parts(self)
        if exponent < 0:
            top, bottom = bottom, top
        return self.field.quotient(_raised(top, abs(exponent)), _raised(bottom, abs(exponent)))

    def __str__(self) -> str:
        top = self.field.text(self.top)
        return top if self.bottom.is_one() else f"({top})/({self.field.text(self.bottom)})"
