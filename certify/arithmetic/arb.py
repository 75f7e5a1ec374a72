"""Intervals of any precision, on Arb.

Arb's balls are loose when wide, and NaN outside a domain. So each end is an exact Arb number, Arb is asked
only about points, and comparisons between ends are exact. Negation and abs() round, and are never used on ends.
"""

import math
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import Any

import numpy as np
from flint import arb, arb_mat, ctx, fmpq

from certify.arithmetic.base import Values
from certify.arithmetic.intervals import Intervals, flushes_subnormals
from certify.graph.tape import Registers
from certify.numbers import End
from certify.results import Refusal
from certify.support.errors import InputError

DEFAULT_PRECISION = 128
MAX_PRECISION = 65_536
_MAX_WRITTEN_BITS = 2**18

_ZERO, _INFINITY, _MINUS_INFINITY = arb(0), arb.pos_inf(), arb.neg_inf()
_HUGE = 2**60  # past this Arb gives up on exp, and the limit bounds the far side instead
_LIMITS = {
    "exp": (_ZERO, _INFINITY),
    "sinh": (_MINUS_INFINITY, _INFINITY),
    "cosh": (_INFINITY, _INFINITY),
    "tanh": (arb(-1), arb(1)),
    "erf": (arb(-1), arb(1)),
}


def _lower(ball: arb) -> arb:
    return ball.lower() if ball.is_finite() else _MINUS_INFINITY


def _upper(ball: arb) -> arb:
    return ball.upper() if ball.is_finite() else _INFINITY


def _times(a: arb, b: arb, rounded: Callable[[arb], arb]) -> arb:
    """0 times an infinite end is 0, since the end stands for large finite numbers."""
    return _ZERO if a.is_zero() or b.is_zero() else rounded(a * b)


def _product(a_lo: arb, a_hi: arb, b_lo: arb, b_hi: arb) -> tuple[arb, arb]:
    """The extremes are at ends, and unless both intervals straddle 0, signs tell which."""
    if b_lo >= _ZERO:
        lower = _times(a_lo, b_lo if a_lo >= _ZERO else b_hi, _lower)
        return lower, _times(a_hi, b_hi if a_hi >= _ZERO else b_lo, _upper)
    if b_hi <= _ZERO:
        lower = _times(a_hi, b_lo if a_hi >= _ZERO else b_hi, _lower)
        return lower, _times(a_lo, b_hi if a_lo >= _ZERO else b_lo, _upper)
    if a_lo >= _ZERO or a_hi <= _ZERO:
        return _product(b_lo, b_hi, a_lo, a_hi)
    lower = min(_times(a_lo, b_hi, _lower), _times(a_hi, b_lo, _lower))
    return lower, max(_times(a_lo, b_lo, _upper), _times(a_hi, b_hi, _upper))


def _at(op: str, x: arb) -> tuple[arb, arb]:
    if op in _LIMITS and not -_HUGE <= x <= _HUGE:
        near, limit = _at(op, arb(_HUGE if x > 0 else -_HUGE)), _LIMITS[op][x > 0]
        return min(near[0], limit), max(near[1], limit)
    if op in ("sqrt", "log") and not x.is_finite():
        return _ZERO, _INFINITY
    if op == "log" and x.is_zero():
        return _MINUS_INFINITY, arb(-_HUGE)
    ball = 1 / x if op == "reciprocal" else getattr(x, op)()
    return _lower(ball), _upper(ball)


def _objects(items: Sequence[Any], shape: tuple[int, ...]) -> Values:
    return np.fromiter(items, object, len(items)).reshape(shape)


def _from_pairs(pairs: Sequence[tuple[arb, arb]], shape: tuple[int, ...]) -> Values:
    return _objects([pair[side] for side in (0, 1) for pair in pairs], (2, *shape))


def _rounded_outward(x: Values) -> Values:
    """Intervals from a ball around each end."""
    return _objects([*map(_lower, x[:1].flat), *map(_upper, x[1:].flat)], x.shape)


def _balls(matrix: Values) -> arb_mat | None:
    balls = [lo if lo is hi else lo.union(hi) for lo, hi in zip(matrix[0].flat, matrix[1].flat, strict=True)]
    return arb_mat(matrix.shape[1], matrix.shape[2], balls) if all(ball.is_finite() for ball in balls) else None


class Arb(Intervals):
    name = "arb"

    def __init__(self, precision: int = DEFAULT_PRECISION) -> None:
        if not (isinstance(precision, int | np.integer) and 53 <= precision <= MAX_PRECISION):
            raise InputError(f"the precision must be from 53 to {MAX_PRECISION} bits, not {precision!r}")
        self.precision = int(precision)

    def point(self, values: Any) -> Values:
        floats = np.asarray(values, float)
        if flushes_subnormals() and (floats.view(np.uint64)[floats == 0] << 1).any():  # FLINT would misread it
            raise Refusal(
                "floating-point-mode",
                "a number is subnormal, and the processor flushes those; call torch.set_flush_denormal(False)",
            )
        return _objects([arb(value) for value in floats.ravel().tolist()], floats.shape)

    def rationals(self, values: Sequence[fmpq]) -> Values:
        with ctx.workprec(self.precision):
            return _from_pairs([(ball.lower(), ball.upper()) for ball in map(arb, values)], (len(values),))

    def end(self, value: Any, upper: bool) -> End:
        if not value.is_finite():
            return math.inf if upper else -math.inf
        mantissa, exponent = map(int, value.man_exp())
        size = exponent + mantissa.bit_length()
        if abs(size) <= _MAX_WRITTEN_BITS:
            return mantissa * Fraction(2) ** exponent
        limit = Fraction(2) ** _MAX_WRITTEN_BITS
        inner, outer = (limit, math.inf) if size > 0 else (Fraction(0), 1 / limit)
        magnitude = outer if upper == (mantissa > 0) else inner
        return magnitude if mantissa > 0 else -magnitude

    def opposite(self, ends: Values) -> Values:
        ends = np.asarray(ends, object)
        return _objects([end.neg(exact=True) for end in ends.flat], ends.shape)

    def add(self, a: Values, b: Values) -> Values:
        with ctx.workprec(self.precision):
            return _rounded_outward(a + b)

    def dot(self, a: Values, b: Values, starts: Registers | None = None) -> Values:
        with ctx.workprec(self.precision):
            pairs = list(map(_product, *a.reshape(2, -1).tolist(), *b.reshape(2, -1).tolist(), strict=True))
            terms = _from_pairs(pairs, a.shape[1:])
            return terms if starts is None else _rounded_outward(np.add.reduceat(terms, starts, axis=-1))

    def at(self, op: str, ends: Values) -> Values:
        with ctx.workprec(self.precision):
            return _from_pairs([_at(op, end) for end in ends.flat], ends.shape)

    def bounded_matmul(self, a: Values, b: Values) -> Values | None:
        pairs = []
        with ctx.workprec(self.precision):
            for index in np.ndindex(a.shape[1:-2]):
                left, right = _balls(a[:, *index]), _balls(b[:, *index])
                if left is None or right is None:
                    return None
                pairs += [(_lower(ball), _upper(ball)) for ball in (left * right).entries()]
        return _from_pairs(pairs, (*a.shape[1:-1], b.shape[-1]))

    def approximate_inverse(self, matrix: Values) -> Values | None:
        size = matrix.shape[1]
        with ctx.workprec(self.precision):
            balls = _balls(matrix)
            if balls is None:
                return None
            identity = arb_mat(np.eye(size, dtype=int).tolist())
            entries = balls.mid().solve(identity, nonstop=True, algorithm="approx").mid().entries()
        return _objects(entries, (size, size)) if all(entry.is_finite() for entry in entries) else None
