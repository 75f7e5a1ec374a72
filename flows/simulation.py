"""The flow in floats. Nothing here is a proof."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from scipy.integrate import solve_ivp
from scipy.optimize import least_squares
from scipy.sparse.csgraph import connected_components

from certify.numbers import Number, exact, nearest_float, spell
from certify.support.errors import InputError
from flows.field import Kernel, attention, describe_flow, field, on_sphere
from flows.tokens import cluster_sizes, merge_coincident, read_tokens, unit_floats

NOT_A_PROOF = "Not a proof: this is a float simulation, and clusters that look settled may still merge."
SAME_CLUSTER = 0.999
_FRAMES = 300
_MAX_STIFF_SIZE = 600  # unknowns; past this, the stiff solver's dense Jacobian costs more than it saves
_CANCELLED = 1e-6  # a row's total weight, as a share of the sum of its absolute weights


def clusters(state: Any) -> list[list[int]]:
    """The connected components of "inner product above 0.999"."""
    count, labels = connected_components(state @ state.T > SAME_CLUSTER, directed=False)
    return [np.flatnonzero(labels == label).tolist() for label in range(count)]


@dataclass(frozen=True)
class Simulation:
    kernel: Kernel
    beta: str
    masses: Any
    times: Any  # (frames,)
    states: Any  # (frames, tokens, dimension)

    @property
    def state(self) -> Any:
        return self.states[-1]

    @property
    def clusters(self) -> list[list[int]]:
        return clusters(self.state)

    def polish(self) -> tuple[Any, float]:
        """Where Gauss-Newton goes from the last state, and the field's size there. That need not be the limit."""
        beta = float(exact(self.beta))

        def residual(flat: Any) -> Any:
            return field(on_sphere(flat.reshape(self.state.shape)), self.masses, self.kernel, beta).ravel()

        found = least_squares(residual, self.state.ravel(), "3-point", xtol=1e-15, ftol=1e-15, gtol=None)
        return on_sphere(found.x.reshape(self.state.shape)), float(np.abs(found.fun).max())

    def plot(self, path: str | Path) -> None:
        from flows.plotting import plot_simulation

        plot_simulation(self, Path(path))

    def to_json(self) -> dict[str, Any]:
        head = {"proof": False, "note": NOT_A_PROOF, "kernel": str(self.kernel), "beta": self.beta}
        return head | {"until": self.times[-1], "state": self.state.tolist(), "clusters": self.clusters}

    def __str__(self) -> str:
        groups = self.clusters
        lines = [
            f"{describe_flow(self.kernel, self.beta)}, "
            f"{len(groups)} cluster{'s' * (len(groups) > 1)} at t = {self.times[-1]:g}:"
        ]
        for group in groups:
            centre = np.array2string(on_sphere(self.state[group].sum(axis=0)), precision=6, threshold=8)
            lines.append(f"  tokens {', '.join(map(str, group))} near {centre}")
        return "\n".join([*lines, NOT_A_PROOF])


def simulate(
    tokens: Any,
    beta: Number,
    until: Number,
    *,
    kernel: str = "polynomial",
    power: int | None = None,
    sizes: Sequence[int] | None = None,
) -> Simulation:
    """Integrate from t = 0 to `until`, to a relative tolerance of 1e-11 a step."""
    chosen, rows = Kernel.named(kernel, power), read_tokens(tokens).rows
    sharpness, end = nearest_float(exact(beta)), nearest_float(exact(until))
    if not (0 <= end < math.inf and math.isfinite(sharpness)):
        raise InputError("the end time must be 0 or more, and both it and beta must fit in a double")
    row_sizes = cluster_sizes(sizes, len(rows))
    # Coincident tokens move as one, so that rounding cannot split them.
    distinct, counts, owners = merge_coincident(rows, row_sizes)
    first, masses = unit_floats(distinct), np.array(counts, float)

    def velocity(_: float, flat: Any) -> Any:
        return field(on_sphere(flat.reshape(first.shape)), masses, chosen, sharpness).ravel()

    def total_weights(flat: Any) -> Any:
        weights = attention(on_sphere(flat.reshape(first.shape)), masses, chosen, sharpness)[1]
        return weights.sum(axis=1) / np.abs(weights).sum(axis=1)

    def distance_from_pole(_: float, flat: Any) -> float:
        return float((total_weights(flat) * orientation).min()) - _CANCELLED

    distance_from_pole.terminal = True  # type: ignore[attr-defined]
    with np.errstate(all="ignore"):
        orientation = np.sign(total_weights(first))
        if not distance_from_pole(0, first) > 0:
            raise _undefined(0)
        times, path = np.zeros(1), first.reshape(-1, 1)
        if end > 0:
            times = np.expm1(np.linspace(0, math.log1p(end), _FRAMES))
            times[-1] = end
            solution = solve_ivp(
                velocity,
                (0, end),
                first.ravel(),
                "LSODA" if first.size <= _MAX_STIFF_SIZE else "DOP853",
                times,
                events=distance_from_pole if (chosen.power or 0) % 2 else None,
                rtol=1e-11,
                atol=1e-13,
            )
            if solution.status != 0 or not np.isfinite(solution.y).all():
                raise _undefined(np.hstack([0, solution.t, *(solution.t_events or ())]).max())
            path = solution.y
    states = on_sphere(path.T.reshape(-1, *first.shape))[:, owners]
    return Simulation(chosen, spell(exact(beta)), np.array(row_sizes, float), times, states)


def _undefined(time: float) -> InputError:
    return InputError(f"the field is undefined near t = {time:.6g}: a token's weights sum to 0 there")
