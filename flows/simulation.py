"""The flow in floats. Nothing here is a proof."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Unpack

import numpy as np
from scipy.integrate import solve_ivp
from scipy.optimize import least_squares
from scipy.sparse.csgraph import connected_components

from certify.numbers import Number, exact, nearest_float, spell
from certify.support.errors import InputError
from certify.support.figures import save_figure
from flows.checks.subject import Configuration, Subject
from flows.field import attention, describe_flow, field, on_sphere
from flows.model import Model, read_subject
from flows.tokens import MAX_TIME, as_floats, unit_floats
lazy from flows.plotting import animate_simulation, simulation_figure

NOT_A_PROOF = "Not a proof: this is a float simulation, and clusters that look settled may still merge."
SAME_CLUSTER = 0.999
_FRAMES = 300
_MAX_STIFF_SIZE = 600  # unknowns; past this, the stiff solver's dense Jacobian costs more than it saves
_CANCELLED = 1e-6  # a row's total weight, as a share of the sum of its absolute weights


def clusters(state: Any) -> list[list[int]]:
    """The connected components of "inner product above 0.999"."""
    count, labels = connected_components(state @ state.T > SAME_CLUSTER, directed=False)
    return [np.flatnonzero(labels == label).tolist() for label in range(count)]


class FloatFlow:
    def __init__(self, configuration: Configuration, beta: float) -> None:
        self.start = unit_floats(configuration.rows, configuration.metric)
        self.arguments = (
            as_floats(configuration.masses),
            configuration.kernel,
            beta,
            1,
            configuration.mixing(as_floats),
        )

    def velocities(self, state: Any) -> Any:
        return field(on_sphere(state), *self.arguments)

    def total_weights(self, state: Any) -> Any:
        """As shares of the sums of the absolute weights, so 0 is a pole."""
        heads = attention(on_sphere(state), *self.arguments)
        return np.array([weights.sum(axis=1) / np.abs(weights).sum(axis=1) for weights, _ in heads])


@dataclass(frozen=True)
class Simulation:
    subject: Subject
    beta: str
    times: Any  # (frames,)
    states: Any  # (frames, tokens, dimension)

    @property
    def title(self) -> str:
        return describe_flow(self.subject.kernel, self.beta, self.subject.variant)

    @property
    def state(self) -> Any:
        return self.states[-1]

    @property
    def clusters(self) -> list[list[int]]:
        return clusters(self.state)

    def polish(self) -> tuple[Any, float]:
        """Where Gauss-Newton goes from the last state, and the field's size there. That need not be the limit."""
        velocities = FloatFlow(Configuration.of(self.subject, merge=False), float(exact(self.beta))).velocities

        def residual(flat: Any) -> Any:
            return velocities(flat.reshape(self.state.shape)).ravel()

        found = least_squares(residual, self.state.ravel(), "3-point", xtol=1e-15, ftol=1e-15, gtol=None)
        return on_sphere(found.x.reshape(self.state.shape)), float(np.abs(found.fun).max())

    def plot(self, path: str | Path) -> None:
        save_figure(simulation_figure(self), path)

    def animate(self, path: str | Path) -> None:
        animate_simulation(self, Path(path))

    def to_json(self) -> dict[str, Any]:
        head = {"proof": False, "note": NOT_A_PROOF, "flow": self.title, "beta": self.beta}
        return head | {"until": self.times[-1], "state": self.state.tolist(), "clusters": self.clusters}

    def __str__(self) -> str:
        groups = self.clusters
        lines = [f"{self.title}, {len(groups)} cluster{'s' * (len(groups) > 1)} at t = {self.times[-1]:g}:"]
        for group in groups:
            centre = np.array2string(on_sphere(self.state[group].sum(axis=0)), precision=6, threshold=8)
            lines.append(f"  tokens {', '.join(map(str, group))} near {centre}")
        return "\n".join([*lines, NOT_A_PROOF])


def simulate(tokens: Any, beta: Number, until: Number, **model: Unpack[Model]) -> Simulation:
    """Integrate from t = 0 to `until`, to a relative tolerance of 1e-11 a step."""
    return simulate_subject(read_subject(tokens, **model), beta, until)


def simulate_subject(subject: Subject, beta: Number, until: Number) -> Simulation:
    sharpness, end = nearest_float(exact(beta)), nearest_float(exact(until))
    if not 0 <= end <= MAX_TIME:
        raise InputError(f"the end time must be from 0 to {MAX_TIME:g}; `fate` proves what happens for all time")
    if not math.isfinite(sharpness):
        raise InputError("beta must fit in a double")
    configuration = Configuration.of(subject)  # coincident tokens move as one, so that rounding cannot split them
    flow = FloatFlow(configuration, sharpness)
    first, kernel = flow.start, subject.kernel
    may_cancel = flow.arguments[-1].normalised and (kernel.formula is not None or (kernel.power or 0) % 2 == 1)

    def velocity(time: float, flat: Any) -> Any:
        velocities = flow.velocities(flat.reshape(first.shape)).ravel()
        if not np.isfinite(velocities).all():
            raise _undefined(time)
        return velocities

    def distance_from_pole(_: float, flat: Any) -> float:
        return float((flow.total_weights(flat.reshape(first.shape)) * orientation).min()) - _CANCELLED

    distance_from_pole.terminal = True  # type: ignore[attr-defined]
    with np.errstate(all="ignore"):
        orientation = np.sign(flow.total_weights(first))
        velocity(0, first)
        if may_cancel and not distance_from_pole(0, first) > 0:
            raise _undefined(0)
        times, path = np.zeros(1), first.reshape(-1, 1)
        if end > 0:
            times = np.expm1(np.linspace(0, math.log1p(end), _FRAMES))
            times[-1] = end
            method: Any = "LSODA" if first.size <= _MAX_STIFF_SIZE else "DOP853"
            events = distance_from_pole if may_cancel else None
            solution = solve_ivp(
                velocity, (0, end), first.ravel(), method, times, events=events, rtol=1e-11, atol=1e-13
            )
            if solution.status != 0:
                raise _undefined(np.hstack([0, solution.t, *(solution.t_events or ())]).max())
            path = solution.y
    states = on_sphere(path.T.reshape(-1, *first.shape))[:, configuration.owners]
    return Simulation(subject, spell(exact(beta)), times, states)


def _undefined(time: float) -> InputError:
    return InputError(
        f"the field is undefined near t = {time:.6g}: a token's weights sum to 0, or the kernel has no finite value"
    )
