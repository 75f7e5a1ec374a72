"""Many runs of the flow at once, each with its own step lengths. Floats: nothing here is a proof."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.integrate import DOP853

import certify
from flows.field import Kernel, field, on_sphere
from flows.kernels import namespace
from flows.simulation import SAME_CLUSTER
from flows.sweeping.devices import Device
from flows.sweeping.loops import shared
from flows.variants import Mixing

STOPPED = -1  # in place of a count, from where a run could not go on
MAX_STEPS, _STEPS_BETWEEN_PACE_CHECKS = 200_000, 1_000

_NUMBERS_AT_ONCE = 2**23  # when a step passes many sample times
_STEPS_BEFORE_SHORT_CUT = 100  # a long run ends once all its pairs are close for good
_TABLEAU: Any = DOP853
_FIRST_LENGTH, _CAUTION, _MOST_SHRINKING, _MOST_GROWTH = 0.2, 0.9, 0.2, 6


def _combine(weights: Any, slopes: Sequence[Any]) -> Any:
    first, *others = (float(weight) * slope for weight, slope in zip(weights, slopes, strict=False) if weight)
    return sum(others, first)


def _total(matrix: Any) -> Any:
    return matrix.sum(axis=-1, keepdims=True).sum(axis=-2, keepdims=True)


def _largest_square(rows: Any) -> Any:
    return namespace(rows).amax((rows**2).sum(axis=-1, keepdims=True), axis=-2, keepdims=True)


def _interpolate(fraction: Any, state: Any, *curve: Any) -> Any:
    change = 0
    for order, coefficient in reversed(list(enumerate(curve))):
        change = (change + coefficient) * (1 - fraction if order % 2 else fraction)
    return on_sphere(state + change)


class Integrator:
    """Dormand and Prince's method of order 8. States have the shape (runs, tokens, dimension)."""

    def __init__(self, masses: Any, kernel: Kernel, mixing: Mixing, device: Device) -> None:
        """`masses` and `mixing` hold arrays of the device."""
        self.device = device
        self._velocity = shared(lambda state, beta: field(on_sphere(state), masses, kernel, beta, 1, mixing))
        self._distinct = device.array(np.tri(len(masses), k=-1))
        # With no matrices and no negative weight, the least inner product cannot fall once it is positive.
        attracts = kernel.name == "softmax" or (kernel.power or 1) % 2 == 0
        self._stays_merged = attracts and all(matrix is None for head in mixing.heads for matrix in head)
        self._slope = device.compile(lambda state, beta: [self._velocity(state, beta)])
        self._attempt, self._count = device.compile(self._step), device.compile(self._close_pairs)

    def _step(self, state: Any, slope: Any, length: Any, beta: Any) -> list[Any]:
        """The estimated error, the new state and slope, and the coefficients of the curve from the old state."""
        slopes = [slope]
        for weights in [*_TABLEAU.A[1:], _TABLEAU.B, *_TABLEAU.A_EXTRA]:
            slopes.append(self._velocity(state + length * _combine(weights, slopes), beta))
        change, last = length * _combine(_TABLEAU.B, slopes), slopes[_TABLEAU.n_stages]
        fifth, third = (_largest_square(_combine(weights, slopes)) for weights in (_TABLEAU.E5, _TABLEAU.E3))
        error = length * fifth / certify.sqrt(fifth + 0.01 * third + 1e-300)
        # A maximum may skip NaN. A sum does not, and the final slope depends on all the others.
        error = error + 0 * _total(slopes[-1])
        curve = [change, length * slope - change, 2 * change - length * (last + slope)]
        return [error, on_sphere(state + change), last, *curve, *(length * _combine(row, slopes) for row in _TABLEAU.D)]

    def _close_pairs(self, fraction: Any, state: Any, *curve: Any) -> list[Any]:
        points = _interpolate(fraction, state, *curve)
        return [_total((points @ points.swapaxes(-1, -2) > SAME_CLUSTER) * self._distinct)]

    def follow(self, starts: Any, betas: Any, times: Any, tolerance: float) -> tuple[Any, Any]:
        """For each run: how many pairs are close at each of `times`, which ascend from 0, and its last state.

        No step's estimated error moves a token by more than `tolerance`. The states stay on the device; the clocks,
        the arguments and the results are NumPy arrays. The last state is NaN for a run that ends early.
        """
        device, end = self.device, times[-1]
        counts, lasts = np.full((len(starts), len(times)), STOPPED), np.full(starts.shape, np.nan)

        def each(values: Any) -> Any:
            return device.array(values.reshape(-1, 1, 1))

        runs, now, lengths = np.arange(len(starts)), np.zeros(len(starts)), np.full(len(starts), _FIRST_LENGTH)
        state, checked = device.array(starts), now.copy()
        (slope,) = self._slope(state, each(betas))
        counts[:, 0] = device.numpy(self._count(each(now), state)[0]).ravel()
        steps, at_once = 0, max(len(starts), _NUMBERS_AT_ONCE // (starts[0].size + starts.shape[1] ** 2))
        while len(runs):
            steps += 1
            later = np.minimum(now + lengths, end)
            lengths = later - now
            error, new_state, new_slope, *curve = self._attempt(state, slope, each(lengths), each(betas[runs]))
            excess = np.fmin(device.numpy(error).ravel(), 1e100) / tolerance
            rejected = np.flatnonzero(excess > 1)
            later[rejected] = now[rejected]

            passed = np.nonzero((now[:, None] < times) & (times <= later[:, None]))
            for first in range(0, len(passed[0]), at_once):
                rows, columns = (indices[first : first + at_once] for indices in passed)
                (close,) = self._count(each((times[columns] - now[rows]) / lengths[rows]), state, *curve, picks=rows)
                counts[runs[rows], columns] = device.numpy(close).ravel()

            new_state[rejected], new_slope[rejected] = state[rejected], slope[rejected]
            state, slope, now = new_state, new_slope, later
            # Square roots round alike wherever a run lies in the array; a vectorised power need not.
            growth = _CAUTION / np.sqrt(np.sqrt(np.sqrt(excess + 1e-300)))
            lengths = lengths * np.clip(growth, _MOST_SHRINKING, _MOST_GROWTH)
            going = (now < end) & (now + lengths > now)
            if steps % _STEPS_BETWEEN_PACE_CHECKS == 0:
                going &= (now - checked[runs]) / _STEPS_BETWEEN_PACE_CHECKS >= end / MAX_STEPS
                checked[runs] = now
            if self._stays_merged and steps > _STEPS_BEFORE_SHORT_CUT:
                latest = np.searchsorted(times, now, "right") - 1
                merged = counts[runs, latest] == math.comb(starts.shape[1], 2)
                for run, column in zip(runs[merged], latest[merged], strict=True):
                    counts[run, column:] = counts[run, column]
                going &= ~merged
            if not going.all():
                done, kept = np.flatnonzero(now == end), np.flatnonzero(going)
                lasts[runs[done]] = device.numpy(state[done])
                runs, now, lengths, state, slope = runs[kept], now[kept], lengths[kept], state[kept], slope[kept]
        return counts, lasts
