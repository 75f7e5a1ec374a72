"""The sign of one irreducible polynomial over a product of ranges."""

import itertools
import math
from collections import deque
from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np
from flint import acb, ctx, fmpq, fmpq_mpoly, fmpq_poly

from certify.arithmetic.arb import Arb
from certify.arithmetic.exact import objects
from certify.numbers import Enclosure, Range, exact, fraction
from certify.results import Refusal

MAX_ROOT_PRECISION = 2**14
MAX_VALUE_BITS = 2**22  # a factor's degree times the size of its range's ends
_WORK_LIMIT = 3_000_000  # multiplications of coefficients, over all cells
_MAX_FIRST_CELL = 30 * _WORK_LIMIT  # one cell is tried even past that limit
CHANGES = 0


class Behaviour(NamedTuple):
    sign: int  # 1 or -1 away from its zeros, or CHANGES
    vanishes: bool


def rising_precisions(first: int) -> Iterator[int]:
    while first <= MAX_ROOT_PRECISION:
        yield first
        first *= 2


def complex_roots(polynomial: fmpq_poly, precision: int) -> list[tuple[Enclosure, Enclosure]]:
    """The real and imaginary parts of each root of an irreducible polynomial. A real root has imag exactly 0."""
    if polynomial.degree() == 1:
        root = fraction(-polynomial[0] / polynomial[1])
        return [(Enclosure(root, root), Enclosure(Fraction(0), Fraction(0)))]
    ends = Arb()

    def parts(root: acb) -> tuple[Enclosure, Enclosure]:
        real, imag = (Enclosure(ends.end(x.lower(), False), ends.end(x.upper(), True)) for x in (root.real, root.imag))
        if not (real.is_bounded() and imag.is_bounded()):
            raise Refusal("too-large", "a root is too large to write down; rescale the problem")
        return real, imag

    with ctx.workprec(precision):
        roots: Any = polynomial.complex_roots()
        return [parts(root) for root, _ in roots]


def used_variables(polynomial: fmpq_mpoly) -> list[int]:
    return [i for i, degree in enumerate(polynomial.degrees()) if degree > 0]


def real_roots(polynomial: fmpq_mpoly, span: Range, precision: int = 128) -> list[Enclosure]:
    """The roots in `span`, in order, of an irreducible polynomial that uses one variable."""
    coefficients = _coefficients(polynomial, used_variables(polynomial))
    for bits in rising_precisions(precision):
        roots = [real for real, imag in complex_roots(fmpq_poly(list(coefficients)), bits) if imag == (0, 0)]
        # Above degree 1 no root is rational, so enough precision parts each from the ends.
        if all(root.lo == root.hi or not (span.lo in root or span.hi in root) for root in roots):
            return sorted(root for root in roots if root.lo in span)
    raise Refusal("too-large", f"{MAX_ROOT_PRECISION} bits do not part a root from an end of the range; move that end")


def behaviour(polynomial: fmpq_mpoly, spans: Sequence[Range]) -> Behaviour:
    """Complete in one variable, where each root is simple. In more, it may refuse."""
    used = used_variables(polynomial)
    sizes = [max(1 if isinstance(end, float) else exact(end).height_bits() for end in span[:2]) for span in spans]
    if sum(polynomial.degrees()[i] * sizes[i] for i in used) > MAX_VALUE_BITS:
        raise Refusal("too-large", "the ends of a range have too many digits for this degree; round them")
    if len(used) > 1:
        return _subdivide(_coefficients(polynomial, used), [spans[i] for i in used])
    span, table = spans[used[0]], _coefficients(polynomial, used)
    if span[:2] != (-math.inf, math.inf):  # this is far quicker than finding every complex root
        moved = _substituted(table, span)
        if (moved > 0).all() or (moved < 0).all():
            return Behaviour(1 if moved[0] > 0 else -1, False)
    roots = real_roots(polynomial, span)
    if any(root.lo not in (span.lo, span.hi) for root in roots):
        return Behaviour(CHANGES, True)
    return Behaviour(_sign_at(table, [span]), bool(roots))


def _coefficients(polynomial: fmpq_mpoly, used: list[int]) -> Any:
    shape = [int(polynomial.degrees()[i]) + 1 for i in used]
    if math.prod(shape) > _WORK_LIMIT or math.prod(shape) * sum(shape) > _MAX_FIRST_CELL:
        raise Refusal("too-large", "a factor has too many variables for its degree; fix some of them")
    table = np.full(shape, fmpq(0), object)
    for powers, coefficient in zip(polynomial.monoms(), polynomial.coeffs(), strict=True):
        table[tuple(int(powers[i]) for i in used)] = coefficient
    return table


def _inside(span: Range) -> Fraction:
    if span.lo < 0 < span.hi:
        return Fraction(0)
    if span.hi == math.inf:
        return 2 * Fraction(span.lo) + 1
    return 2 * Fraction(span.hi) - 1 if span.lo == -math.inf else (Fraction(span.lo) + Fraction(span.hi)) / 2


def _sign_at(table: Any, cell: Sequence[Range]) -> int:
    """The sign at one point inside the cell."""
    for span in cell:
        point = exact(_inside(span))
        table = sum(table[k] * point**k for k in range(len(table)))
    return (table > 0) - (table < 0)


def _on_half_line(table: Any, cell: Sequence[Range]) -> Any:
    """Substitute for each x what takes t from 0 to infinity over its range, and clear the positive denominators."""
    for axis, span in enumerate(cell):
        table = np.apply_along_axis(_substituted, axis, table, span)
    return table


def _substituted(coefficients: Any, span: Range) -> Any:
    """x = lo + t, or x = hi - 1/t, or x = hi - (hi - lo)/(1 + t). Reversing the coefficients puts 1/t for t."""

    def composed(outer: Any, shift: Any, scale: Any) -> Any:
        result = fmpq_poly(list(outer))(fmpq_poly([exact(shift), exact(scale)]))
        return objects([result[k] for k in range(len(outer))])

    if span.hi == math.inf:
        return composed(coefficients, span.lo, 1)
    if span.lo == -math.inf:
        return composed(coefficients, span.hi, -1)[::-1]
    return composed(composed(coefficients, span.hi, span.lo - span.hi)[::-1], 1, 1)


def _subdivide(table: Any, spans: Sequence[Range]) -> Behaviour:
    """Where the coefficients in t have one sign, so has the polynomial inside the cell.

    On the inside of a face it then vanishes everywhere if that face's coefficients are all 0, and else nowhere.
    So it is enough to look at the smallest faces that belong to the range.
    """
    cells = deque([(tuple(spans), 0)])
    signs, vanishes = set(), False
    for _ in range(max(1, _WORK_LIMIT // (1_000 + table.size * sum(table.shape)))):
        cell, depth = cells.popleft()
        whole_lines = [i for i, span in enumerate(cell) if (span.lo, span.hi) == (-math.inf, math.inf)]
        moved = None if whole_lines else _on_half_line(table, cell)
        if moved is not None and ((moved >= 0).all() or (moved <= 0).all()):
            signs.add(1 if (moved > 0).any() else -1)
            ends: Any = [([0] * span.has_lo + [-1] * span.has_hi) or (slice(None),) for span in cell]
            vanishes |= any(np.all(moved[face] == 0) for face in itertools.product(*ends))
        else:
            signs.add(_sign_at(table, cell))
            axis = whole_lines[0] if whole_lines else depth % len(cell)
            cut = _inside(cell[axis])
            for half in (cell[axis]._replace(hi=cut, has_hi=True), cell[axis]._replace(lo=cut, has_lo=True)):
                cells.append(((*cell[:axis], half, *cell[axis + 1 :]), depth + 1))
        if {1, -1} <= signs:
            return Behaviour(CHANGES, True)
        if not cells:
            return Behaviour(1 if 1 in signs else -1, vanishes)
    raise Refusal(
        "factor-sign", "the sign of a factor in several variables is not settled; narrow the ranges, or fix a parameter"
    )
