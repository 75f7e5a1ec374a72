"""From approximate tokens to a proved equilibrium near them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import scipy.linalg

from certify.arithmetic.choice import ladder
from certify.checks.root import enclose_root
from certify.numbers import Enclosure, Number, exact, spell
from certify.results import Refusal, conclude
from certify.search.residual import padded
from certify.search.root import find_root
from flows.checks.frame import Frame
from flows.checks.nearby import KIND, Clusters, NearbyStatement, NearbyWitness
from flows.checks.tokens import cluster_sizes
from flows.field import Kernel, on_sphere
from flows.search.equilibrium import equilibrium
from flows.search.linearisation import RESOLUTION, EquilibriumResult, Findings, find_linearisation, zero_residual
from flows.simulation import clusters as group_tokens
from flows.tokens import read_tokens, unit_floats

_INDEPENDENT = 0.02  # a cluster this far from the span of those before it is a pivot


def nearby_equilibrium(
    tokens: Any,
    beta: Number,
    *,
    kernel: str = "polynomial",
    power: int | None = None,
    sizes: Sequence[int] | None = None,
    arithmetic: str = "fast",
) -> EquilibriumResult:
    """Group the tokens into clusters, and prove the equilibrium that Newton's method reaches from them.

    The result is rotated: the first cluster lies on the first axis, the next in the first plane, and so on.
    """
    chosen, rows, rungs = Kernel.named(kernel, power), read_tokens(tokens).rows, ladder(arithmetic)
    state, counts = unit_floats(rows), np.array(cluster_sizes(sizes, len(rows)))
    groups = group_tokens(state)
    masses = [int(counts[group].sum()) for group in groups]
    pivots, points = _rotated(on_sphere(np.array([counts[group] @ state[group] for group in groups])))
    if len(pivots) == 1:  # one cluster, or an antipodal pair: these are exact
        line = [[int(np.sign(x))] + [0] * (state.shape[1] - 1) for x in points[:, 0]]
        return equilibrium(line, beta, kernel=kernel, power=power, sizes=masses, arithmetic=arithmetic)
    charts = np.abs(points).argmax(axis=1)
    charts[pivots] = np.arange(len(pivots))
    leading = points[np.arange(len(points)), charts]
    frame, negative = Frame(masses, state.shape[1], pivots, charts.tolist()), (leading < 0).tolist()

    def search_and_check() -> EquilibriumResult:
        clusters = Clusters(chosen, spell(exact(beta)), frame, negative)
        equations = clusters.equations()
        found = find_root(equations, (points / np.abs(leading)[:, None])[clusters.free], rungs)
        used = found.arithmetic
        root = used.from_enclosures(enclose_root(equations, found.witness(), used))
        flat = [padded(entry).rounded(RESOLUTION) for entry in used.enclosures(clusters.positions(root, used))]
        positions: list[list[Enclosure]] = [flat[i : i + len(pivots)] for i in range(0, len(flat), len(pivots))]
        try:
            findings = find_linearisation(clusters.linearised(), root, frame, used, try_exact=False)
        except Refusal as refusal:
            findings = Findings(not_shown=refusal)
        texts = [[entry.spelled() for entry in row] for row in positions]
        statement = NearbyStatement(chosen, spell(exact(beta)), masses, frame.dimension, texts, findings.stated)
        witness = NearbyWitness(pivots, frame.charts, negative, found.witness(), findings.basis)
        residual = zero_residual(len(masses), frame.dimension)
        return EquilibriumResult.of(
            KIND.establish(statement, witness, used), residual=residual, positions=positions, **findings.fields()
        )

    return conclude(EquilibriumResult, search_and_check)


def _rotated(centres: Any) -> tuple[list[int], Any]:
    """The pivots, and each centre's coordinates along the axes that they define."""
    pivots: list[int] = []
    axes = np.empty((centres.shape[1], 0))
    for i, centre in enumerate(centres):
        if np.linalg.norm(centre - axes @ (axes.T @ centre)) > _INDEPENDENT:
            pivots.append(i)
            axes, triangle = scipy.linalg.qr(centres[pivots].T, mode="economic")[:2]
            axes = axes * np.sign(np.diag(triangle))
    return pivots, centres @ axes
