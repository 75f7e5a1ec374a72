"""Float suggestions for `certify.checks.wrapping`, which checks whatever it takes from here."""

import math
from typing import Any

import numpy as np

from certify.arithmetic.compiling import kernel, scalar


@scalar
def _multiply(a: Any, b: Any, out: Any) -> None:
    for i in range(len(a)):
        for j in range(len(a)):
            total = 0.0
            for k in range(len(a)):
                total += a[i, k] * b[k, j]
            out[i, j] = total if math.isfinite(total) else 0.0


@scalar
def _orthonormalise(columns: Any) -> None:
    """Gram-Schmidt, with each projection made twice."""
    for j in range(len(columns)):
        for earlier in range(2 * j):
            overlap = 0.0
            for i in range(len(columns)):
                overlap += columns[i, earlier % j] * columns[i, j]
            for i in range(len(columns)):
                columns[i, j] -= overlap * columns[i, earlier % j]
        square = 0.0
        for i in range(len(columns)):
            square += columns[i, j] ** 2
        for i in range(len(columns)):
            columns[i, j] = columns[i, j] / math.sqrt(square) if 0 < square < math.inf else 0.0


@kernel("void(f8[:, :, :], f8[:, :, ::1], f8[:, :, ::1])")
def _follow(flows: Any, linear: Any, axes: Any) -> None:
    for k in range(len(flows)):
        _multiply(flows[k], linear[k], linear[k + 1])
        _multiply(flows[k], axes[k], axes[k + 1])
        _orthonormalise(axes[k + 1])


def hint_frames(flows: Any, first_linear: Any, first_axes: Any, order: Any) -> tuple[Any, Any]:
    """Two finite matrices carried along by the flows. The axes are taken in `order`, and kept orthogonal."""
    linear, axes = np.empty((2, len(flows) + 1, *flows.shape[1:]))
    linear[0], axes[0] = first_linear, first_axes[:, order]
    _follow(flows, linear, axes)
    return linear, axes


@kernel("f8[:, ::1](f8[:, :, :], f8[:, :], f8[:])")
def hint_radii(growth: Any, forcing: Any, first: Any) -> Any:
    radii = np.empty((len(forcing) + 1, len(first)))
    for i in range(len(first)):
        radii[0, i] = first[i]
    for k in range(len(forcing)):
        for i in range(len(first)):
            radii[k + 1, i] = forcing[k, i]
            for j in range(len(first)):
                radii[k + 1, i] += growth[k, i, j] * radii[k, j]
    return radii
