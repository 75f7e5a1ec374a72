"""The few tiles that doubles cannot decide, bisected further on Arb. This parts close roots from multiple ones."""

from typing import Any

import numpy as np

from certify.arithmetic.arb import Arb
from certify.checks.tiling import centres
from certify.search.bisection import bisect
from certify.search.exploration import Exploration

PRECISION = 256
_WORK = 30_000  # tiles times registers
_MAX_ROUNDS = 64


def look_again(exploration: Exploration) -> None:
    """If it tries anything, the survey's arithmetic, and so the certificate's, becomes Arb."""
    survey, record = exploration.survey, exploration.extra
    tiling, graph = survey.tiling, survey.function.graph
    tiles, allowance = tiling.open_tiles(), _WORK // survey.slope_graph.size
    if not 0 < len(tiles) <= allowance // 4 or not np.isfinite(tiling.ends(tiles)).all():
        return
    arithmetic = survey.arithmetic = Arb(PRECISION)
    for _ in range(_MAX_ROUNDS):
        allowance -= len(tiles)
        if len(tiles) == 0 or allowance < 0 or exploration.budget.left() <= 0:
            break
        survey.close_by_range(tiles, graph)
        tiles = tiles[tiling.is_open[tiles]]
        if len(tiles):
            table = arithmetic.run(survey.function.jacobian_graph, arithmetic.point(tiling.ends(tiles)))
            tiles, jacobians = tiles[table.smooth], table.values[:, table.smooth, :, 1:]
            _try_combinations(exploration, tiles, jacobians)
        tiles = tiles[tiling.is_open[tiles]]
        _try_roots(exploration, tiles)
        tiles, count = tiles[tiling.is_open[tiles]], tiling.count
        halved = bisect(tiling, record.cuts, tiles, np.diff(tiling.ends(tiles), axis=0)[0])
        tiles = np.append(tiles[halved], np.arange(count, tiling.count))


def _try_combinations(exploration: Exploration, tiles: Any, jacobians: Any) -> None:
    """The weights are the rows of the Jacobian's inverse, as in Newton's method."""
    survey, size = exploration.survey, jacobians.shape[-1]
    inverses = [survey.arithmetic.approximate_inverse(jacobians[:, k]) for k in range(len(tiles))]
    weights = np.array([np.eye(size) if each is None else each for each in inverses], float).reshape(-1, size, size)
    for rows in np.nan_to_num(weights).swapaxes(0, 1):
        tried = survey.tiling.is_open[tiles]
        survey.close_by_combination(tiles[tried], rows[tried])
        closed = tried & ~survey.tiling.is_open[tiles]
        exploration.extra.combined += tiles[closed].tolist()
        exploration.extra.weights += rows[closed].tolist()


def _try_roots(exploration: Exploration, tiles: Any) -> None:
    tiling = exploration.survey.tiling
    ends = tiling.ends(tiles)
    centre = centres(ends)
    radius = np.broadcast_to(2 * (ends[1] - ends[0]).max(axis=-1, keepdims=True) + 1e-300, centre.shape)
    exploration.accept_roots(np.stack([centre, radius, radius], axis=1), may_be_known=True)
    for root in exploration.roots:
        near = tiles[tiling.is_open[tiles] & (np.abs(centre - root.centre) <= root.radius).all(axis=-1)]
        exploration.survey.close_around(near, *(np.tile(row, (len(near), 1)) for row in (root.centre, root.radius)))
        root.tiles += near[~tiling.is_open[near]].tolist()
