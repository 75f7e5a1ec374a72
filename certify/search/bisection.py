"""Halving many tiles at once."""

from typing import Any

import numpy as np

from certify.checks.tiling import Cuts, Tiling


def cut_points(ends: Any) -> Any:
    """A round number near the middle of each side; by orders of magnitude, where the ends are many apart."""
    lo, hi = ends
    with np.errstate(all="ignore"):
        near, far = np.maximum(np.maximum(lo, -hi), 1.0), np.maximum(-lo, hi)
        step = np.exp2(np.floor(np.log2(hi / 2 - lo / 2)))
        middle = np.rint((lo / 2 + hi / 2) / step) * step
        size = np.rint(np.sqrt(near) * np.sqrt(np.where(np.isinf(far), 16 * near**2, far)))
        return np.where(far <= 1e4 * near, middle, np.where((lo < 0) & (hi > 0), 0.0, np.copysign(size, lo + hi)))


def bisect(tiling: Tiling, cuts: Cuts, tiles: Any, scores: Any) -> Any:
    """Cut each tile across its side of highest score, and record that. Returns which could be cut."""
    ends = tiling.ends(tiles)
    points = cut_points(ends)
    scores = np.where((ends[0] < points) & (points < ends[1]), scores, -1.0)
    possible = scores.max(axis=-1) >= 0
    axes = scores[possible].argmax(axis=-1)
    positions = points[possible][np.arange(len(axes)), axes]
    tiling.cut(tiles[possible], axes, positions)
    cuts.tiles += tiles[possible].tolist()
    cuts.axes += axes.tolist()
    cuts.positions += positions.tolist()
    return possible
