"""Two ways to carry a set of offsets through a run of steps without wrapping it in a box each time.

In both, the offset e from x_k becomes, over step k, that of a solution from y_k; and then the step's defect,
y_k(end) - x_(k+1), is added. Floats supply matrices and radii as hints, and each inequality is then checked.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from certify.arithmetic.base import Values
from certify.arithmetic.intervals import Intervals
from certify.search.frames import hint_frames, hint_radii

_TOO_LARGE = 1e150


def floats(ends: Values) -> Any:
    return np.asarray(ends, float)


def _middle(x: Values) -> Any:
    return np.clip(floats(x), -_TOO_LARGE, _TOO_LARGE).mean(axis=0)


def widened(x: Values, radii: Values, arithmetic: Intervals) -> Values:
    return arithmetic.add(x, np.array([arithmetic.opposite(radii), radii]))


def series_sum(terms: Values, arithmetic: Intervals) -> Values:
    """Over axis 2, from the last term, which is the smallest."""
    ordered = np.moveaxis(terms[:, :, ::-1], 2, -1)
    ones = np.broadcast_to(arithmetic.point(1.0), ordered.shape)
    return arithmetic.dot(ordered, ones, np.zeros(1, np.intp))[..., 0]


def series_range(terms: Values, arithmetic: Intervals) -> Values:
    """The sum of each term times [0, 1]."""
    zero = arithmetic.point(0.0)
    return series_sum(np.array([np.minimum(terms[0], zero), np.maximum(terms[1], zero)]), arithmetic)


def _times(matrices: Values, radii: Values, arithmetic: Intervals) -> Values:
    """Encloses |M| r."""
    vectors = np.broadcast_to(radii, matrices.shape[1:-2] + radii.shape[-1:])
    return arithmetic.matvec(arithmetic.absolute(matrices), arithmetic.thin(vectors))


def _recur(growth: Values, forcing: Values, first: Values, arithmetic: Intervals) -> tuple[Values, Any]:
    """Radii r_0 = first, r_1, ..., and for each step whether r_(k+1) >= |growth_k| r_k + forcing_k."""
    slack = 1 + 2.0**-32
    matrices = np.minimum(floats(arithmetic.magnitude(growth)), _TOO_LARGE) * slack
    hints = hint_radii(matrices, floats(forcing[1]) * slack + 2.0**-500, floats(first))
    radii = arithmetic.point(np.fmin(hints, _TOO_LARGE))
    radii[0] = first
    return radii, (arithmetic.add(_times(growth, radii[:-1], arithmetic), forcing)[1] <= radii[1:]).all(axis=1)


@dataclass(frozen=True)
class Spread:
    """Bounds on each component of the offset, for each step, provided that the derivatives given were true."""

    before: Values
    during: Values
    valid: Any
    last: Ball | Frame
    looseness: Any  # floats, to guide the search: the growth that each step adds by overestimating, term by term


@dataclass(frozen=True)
class Ball:
    """Offsets bounded in Euclidean length: by lengths[0] in the variables that move, and lengths[1] in the rest."""

    moves: Any  # False where the derivative is identically 0, as a parameter's is
    lengths: Values
    radii: Values

    @staticmethod
    def around(radii: Values, moves: Any, arithmetic: Intervals) -> Ball:
        return Ball(moves, _lengths(arithmetic.thin(radii), moves, arithmetic)[1], radii)

    def carry(self, jacobians: Values, defects: Values, arithmetic: Intervals) -> Spread:
        """`jacobians` encloses h J over each step's tube, which is convex.

        Let mu bound the eigenvalues of the symmetric part of J's moving block, and c the norm of the block that
        couples it to the rest. Then the lengths obey r' <= mu r + c p and p' = 0. That bound is monotone in s,
        and at s = 1 is at most exp(mu) r + max(1, exp(mu)) c p.
        """
        rows = jacobians[:, :, self.moves]
        rates, excess = _largest_eigenvalue(rows[..., self.moves], arithmetic)
        factors = arithmetic.function("exp", rates).values
        growth = arithmetic.doubles(np.broadcast_to(np.eye(2), (len(excess), 2, 2)))
        growth[..., 0, 0] = factors
        if not self.moves.all():
            coupling = _length(rows[..., ~self.moves].reshape(2, len(excess), -1), arithmetic)[..., 0]
            growth[..., 0, 1] = arithmetic.multiply(np.maximum(factors, arithmetic.point(1.0)), coupling)
        lengths, valid = _recur(growth, _lengths(defects, self.moves, arithmetic), self.lengths, arithmetic)
        radii = lengths[:, np.where(self.moves, 0, 1)]
        during = np.maximum(radii[:-1], radii[1:])
        radii[0] = self.radii
        return Spread(radii[:-1], during, valid, Ball(self.moves, lengths[-1], radii[-1]), floats(excess)[:, None])


def _largest_eigenvalue(matrices: Values, arithmetic: Intervals) -> tuple[Values, Values]:
    """An interval that reaches above every eigenvalue of each matrix's symmetric part S, and its width.

    For any m and L, S = m I - L L^T + E gives the bound m + rho(|E|). For any positive vector v, that spectral
    radius is at most the largest (|E| v)_i / v_i.
    """
    size = matrices.shape[-1]
    half = np.broadcast_to(arithmetic.point(0.5), matrices.shape)
    symmetric = arithmetic.dot(arithmetic.add(matrices, matrices.swapaxes(-1, -2)), half)
    middle = _middle(symmetric)
    tops = np.linalg.eigvalsh(middle)[:, -1] + 2.0**-30 * size * np.abs(middle).max(axis=(1, 2)) + 2.0**-200
    shifts = tops[:, None, None] * np.eye(size)
    factors = arithmetic.doubles(np.linalg.cholesky(shifts - middle))
    squares = arithmetic.matmul(factors, factors.swapaxes(-1, -2))
    rest = arithmetic.add(arithmetic.subtract(symmetric, arithmetic.doubles(shifts)), squares)
    sizes = np.minimum(floats(arithmetic.magnitude(rest)), _TOO_LARGE) + 2.0**-200
    weights = arithmetic.point(np.einsum("kij,kj->ki", sizes, sizes.sum(axis=2)))
    inverses = arithmetic.function("reciprocal", arithmetic.thin(weights)).values
    excess = arithmetic.multiply(_times(rest, weights, arithmetic), inverses)[1].max(axis=1)
    return arithmetic.add(arithmetic.doubles(tops), np.array([arithmetic.point(0 * tops), excess])), excess


def _lengths(vectors: Values, moves: Any, arithmetic: Intervals) -> Values:
    parts = (np.where(mask, vectors, arithmetic.point(0.0)) for mask in (moves, ~moves))
    return np.concatenate([_length(part, arithmetic) for part in parts], axis=-1)


def _length(vectors: Values, arithmetic: Intervals) -> Values:
    sizes = arithmetic.absolute(vectors)
    return arithmetic.function("sqrt", arithmetic.dot(sizes, sizes, np.zeros(1, np.intp))).values


@dataclass(frozen=True)
class Frame:
    """The offsets C a + w, with |a| <= `initial` and |Q^T w| <= `extents`: Lohner's method."""

    initial: Values
    linear: Any  # C, in floats
    axes: Any  # Q, in floats, and nearly orthogonal
    extents: Values
    radii: Values

    @staticmethod
    def around(radii: Values, arithmetic: Intervals) -> Frame:
        return Frame(radii, np.eye(len(radii)), np.eye(len(radii)), arithmetic.point(np.zeros(len(radii))), radii)

    def carry(self, terms: Values, last_terms: Values, defects: Values, arithmetic: Intervals) -> Spread:
        """`terms` encloses Dc_1 to Dc_(q-1) over each step's starts, and `last_terms` Dc_q over its tube.

        The derivative F(s) of the flow is I + sum Dc_j s^j + Dc_q F(s') s^q. Let P bound the polynomial part and
        R = |Dc_q| have row sums below 1/2. Then each column of |F| is at most twice the largest in P's, which
        bounds the last term. By the mean value theorem the new offset is F e + defect, so with A = Q^T,

            A' w' = (A' F A^-1) A w + A' (F C - C') a + A' defect.
        """
        count, size = defects.shape[1:]
        identity = arithmetic.doubles(np.broadcast_to(np.eye(size), (count + 1, size, size)))
        reach = arithmetic.add(identity[:, 1:], series_range(terms, arithmetic))
        row_sums = arithmetic.row_sums(arithmetic.absolute(last_terms))[1]
        bounded = (row_sums < 0.5).all(axis=1) & (arithmetic.magnitude(reach) < _TOO_LARGE).all(axis=(1, 2))
        columns = np.minimum(arithmetic.magnitude(reach).max(axis=1), arithmetic.point(_TOO_LARGE))
        columns = arithmetic.add(arithmetic.thin(columns), arithmetic.thin(columns))
        rows = arithmetic.thin(np.minimum(row_sums, arithmetic.point(0.5)))
        tails = arithmetic.multiply(rows[..., None], columns[:, :, None])[1]
        flows = widened(arithmetic.add(identity[:, 1:], series_sum(terms, arithmetic)), tails, arithmetic)

        longest_first = np.argsort(-floats(self.extents), kind="stable")
        linear, axes = np.nan_to_num(hint_frames(_middle(flows), self.linear, self.axes, longest_first))
        linear[0], axes[0] = self.linear, self.axes
        c, q = arithmetic.doubles(linear), arithmetic.doubles(axes)
        a = q.swapaxes(-1, -2)
        # If the rows of |I - Q A| sum to at most e < 1/2, then A^-1 is within 2 e max|Q| <= 4 e of Q.
        gaps = arithmetic.row_sums(arithmetic.absolute(arithmetic.subtract(identity, arithmetic.matmul(q, a))))[1].max(
            axis=1
        )
        orthogonal = (gaps < 0.5) & (np.abs(axes) <= 2).all(axis=(1, 2))
        fourfold = arithmetic.multiply(arithmetic.thin(gaps), arithmetic.doubles([4.0]))[1]
        inverses = widened(q, fourfold[:, None, None], arithmetic)

        growth = arithmetic.matmul(a[:, 1:], arithmetic.matmul(flows, inverses[:, :-1]))
        missed = arithmetic.matmul(a[:, 1:], arithmetic.subtract(arithmetic.matmul(flows, c[:, :-1]), c[:, 1:]))
        forcing = arithmetic.add(
            _times(missed, self.initial, arithmetic), arithmetic.absolute(arithmetic.matvec(a[:, 1:], defects))
        )
        extents, valid = _recur(growth, forcing, self.extents, arithmetic)
        radii = arithmetic.add(_times(c, self.initial, arithmetic), _times(inverses, extents, arithmetic))[1]
        radii[0] = self.radii
        in_range = orthogonal & (radii < _TOO_LARGE).all(axis=1)
        valid &= bounded & in_range[:-1] & in_range[1:]
        before = np.minimum(radii[:-1], arithmetic.point(_TOO_LARGE))
        during = _times(widened(reach, tails, arithmetic), before, arithmetic)[1]
        last = Frame(self.initial, linear[-1], axes[-1], extents[-1], radii[-1])
        widths = (
            np.ptp(np.clip(floats(terms), -_TOO_LARGE, _TOO_LARGE), axis=0).reshape(*terms.shape[1:3], -1).max(axis=2)
        )
        return Spread(before, during, valid, last, np.column_stack([widths, floats(row_sums).max(axis=1)]))
