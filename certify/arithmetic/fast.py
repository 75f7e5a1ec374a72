"""Intervals with double-precision ends: compiled kernels, and matrix products on BLAS."""

import math
from collections.abc import Sequence
from fractions import Fraction
from typing import Any

import numpy as np
from flint import fmpq

from certify.arithmetic import elementary, rounding
from certify.arithmetic.arb import Arb
from certify.arithmetic.base import Values
from certify.arithmetic.intervals import Intervals, broadcast, flushes_subnormals
from certify.graph.tape import Registers
from certify.numbers import End, nearest_float
from certify.results import Refusal

_NORMAL = 2.0**-1022


def check_processor(slight: float = 2.0**-60) -> None:
    """The kernels need rounding to nearest, with subnormals. Any library can change either, at any time."""
    if flushes_subnormals() or 1 + slight != 1 or 1 - slight != 1:
        raise Refusal(
            "floating-point-mode",
            "the processor flushes subnormals or does not round to nearest (as after "
            "torch.set_flush_denormal(True)); undo that, or use the arb arithmetic",
        )


def outward(value: fmpq) -> tuple[float, float]:
    nearest = nearest_float(value)
    gap = -nearest if math.isinf(nearest) else value - fmpq(*nearest.as_integer_ratio())
    return (
        nearest if gap >= 0 else math.nextafter(nearest, -math.inf),
        nearest if gap <= 0 else math.nextafter(nearest, math.inf),
    )


def _flat(x: Values) -> Values:
    check_processor()
    return (x if x.flags.carray else x.copy()).reshape(2, -1)


class Fast(Intervals):
    name = "fast"
    precision = 53

    def point(self, values: Any) -> Values:
        return np.asarray(values, np.float64)

    def rationals(self, values: Sequence[fmpq]) -> Values:
        check_processor()
        return np.array([outward(value) for value in values], np.float64).reshape(-1, 2).T

    def end(self, value: Any, upper: bool) -> End:
        return Fraction(value) if math.isfinite(value) else float(value)

    def opposite(self, ends: Values) -> Values:
        return -ends

    def add(self, a: Values, b: Values) -> Values:
        if a.shape != b.shape:
            a, b = broadcast(a, b)
        return rounding.add_arrays(_flat(a), _flat(b)).reshape(a.shape)

    def empty(self, like: Values, size: int) -> Values:
        """A register's values for a whole batch lie side by side, so that reading and summing them vectorises."""
        return np.empty((2, size, *like.swapaxes(1, -1).shape[2:])).swapaxes(1, -1)

    def take(self, memory: Values, registers: Registers) -> Values:
        rows = memory.swapaxes(1, -1).take(registers.ravel(), axis=1)
        return rows.swapaxes(1, -1).reshape(*memory.shape[:-1], *registers.shape)

    def dot(self, a: Values, b: Values, starts: Registers | None = None) -> Values:
        if starts is None and (a.flags.c_contiguous or a.ndim == 1):
            return rounding.multiply_arrays(_flat(a), _flat(b)).reshape(a.shape)
        a, b = a.swapaxes(1, -1), b.swapaxes(1, -1)
        products = rounding.multiply_arrays(_flat(a), _flat(b)).reshape(a.shape)
        if starts is not None:
            products = rounding.sum_runs(products.reshape(2, a.shape[1], -1), starts).reshape(
                2, len(starts), *a.shape[2:]
            )
        return products.swapaxes(1, -1)

    def at(self, op: str, ends: Values) -> Values:
        check_processor()
        points = ends.flatten()
        bounds = elementary.enclose(elementary.NAMES.index(op), points)
        missing = np.isnan(bounds[0])
        if missing.any():
            precise = Arb()
            enclosures = precise.enclosures(precise.at(op, precise.point(points[missing])))
            bounds[:, missing] = self.from_enclosures(enclosures)
        return bounds.reshape(2, *ends.shape)

    def bounded_matmul(self, a: Values, b: Values) -> Values | None:
        """Midpoint and radius. However BLAS orders its n-term sums, |error| <= gamma |A| |B| plus underflow."""
        if not (np.isfinite(a).all() and np.isfinite(b).all()):
            return None
        a_middle, a_radius = rounding.midpoints_and_radii(_flat(a)).reshape(a.shape)
        b_middle, b_radius = rounding.midpoints_and_radii(_flat(b)).reshape(b.shape)
        terms = a.shape[-1]
        gamma = 2 * (terms + 8) * rounding.UNIT_ROUNDOFF  # enough for any rounding mode in BLAS's threads
        with np.errstate(all="ignore"):
            middle = a_middle @ b_middle
            b_size = np.abs(b_middle)
            radius = np.abs(a_middle) @ (gamma * b_size + b_radius)
            if a_radius.any():
                radius += a_radius @ (b_size + b_radius)
            radius *= 1 + 2 * gamma  # the roundings in the radius itself
            radius += 8 * terms * _NORMAL  # each operation that underflows loses less than _NORMAL
        if not (np.isfinite(middle).all() and np.isfinite(radius).all()):
            return None
        return rounding.from_balls(middle.ravel(), radius.ravel()).reshape(2, *middle.shape)

    def approximate_inverse(self, matrix: Values) -> Values | None:
        with np.errstate(all="ignore"):
            try:
                inverse = np.linalg.inv(0.5 * matrix[0] + 0.5 * matrix[1])
            except np.linalg.LinAlgError:
                return None
        return inverse if np.isfinite(inverse).all() else None
