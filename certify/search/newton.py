"""Damped Newton iteration, in floats or on Arb's midpoints."""

import time
from contextlib import suppress
from typing import Any

import numpy as np
from flint import ctx

from certify.arithmetic.floats import Floats
from certify.arithmetic.intervals import Intervals
from certify.function import Function
from certify.support.timing import imported

_MOST_INVERTED = 64  # rows; so that small problems need not import scipy
_MAX_HALVINGS = 30
_KEEP_JACOBIAN_BELOW = 1 / 30  # while each step shrinks by this factor, a new Jacobian is not worth its cost


class _OnFloats:
    def __init__(self, function: Function) -> None:
        self.function, self.middles = function, function.range_middles()

    def exact(self, x: Any) -> Any:
        return x

    def values(self, x: Any) -> Any:
        return Floats().run(self.function.graph, np.append(x, self.middles)).values.ravel()

    def solver(self, x: Any) -> Any:
        jacobian = Floats().run(self.function.jacobian_graph, np.append(x, self.middles)).values[:, 1:]
        if len(x) <= _MOST_INVERTED:
            with suppress(np.linalg.LinAlgError):
                return np.linalg.inv(jacobian).dot
            return None
        lapack = imported("scipy.linalg.lapack")
        factors, pivots, singular = lapack.dgetrf(jacobian)
        return None if singular else lambda values: lapack.dgetrs(factors, pivots, values)[0]


class _OnArb:
    def __init__(self, function: Function, arithmetic: Intervals) -> None:
        self.function, self.arithmetic = function, arithmetic
        self.middles = arithmetic.point(function.range_middles())

    def exact(self, x: Any) -> Any:
        return np.frompyfunc(lambda ball: ball.mid(), 1, 1)(x)

    def _run(self, graph: Any, x: Any) -> Any:
        return self.arithmetic.run(graph, self.arithmetic.thin(np.append(x, self.middles)))

    def values(self, x: Any) -> Any:
        evaluation = self._run(self.function.graph, x)
        lo, hi = evaluation.values.reshape(2, -1)
        return self.exact((lo + hi) / 2) if evaluation.defined else None

    def solver(self, x: Any) -> Any:
        inverse = self.arithmetic.approximate_inverse(self._run(self.function.jacobian_graph, x).values[:, :, 1:])
        return None if inverse is None else lambda values: self.exact(inverse @ values)


def newton(function: Function, x: Any, arithmetic: Intervals, deadline: float) -> tuple[Any, bool]:
    """The last iterate, as exact ends of `arithmetic`, and whether the steps became negligible."""
    problem = _OnFloats(function) if arithmetic.name == "fast" else _OnArb(function, arithmetic)

    def size(vector: Any) -> Any:
        return None if vector is None or not (largest := np.abs(vector).max()) < np.inf else problem.exact(largest)

    with ctx.workprec(arithmetic.precision), np.errstate(all="ignore"):
        values = problem.values(x)
        solve: Any = None
        last: Any = None
        for _ in range(40 + arithmetic.precision // 2):
            if size(values) is None or size(values) == 0 or time.process_time() > deadline:
                return x, size(values) == 0
            step = solve and solve(values)
            if size(step) is None or not size(step) <= last * _KEEP_JACOBIAN_BELOW:
                solve = problem.solver(x)
                step = solve and solve(values)
            if size(step) is None:
                return x, False
            scale = size(x) / 2 ** (arithmetic.precision // 2)
            stalled = last is not None and size(step) <= scale and size(step) > last / 2
            if stalled or size(step) <= scale / 2 ** (arithmetic.precision // 2 - 3):
                return problem.exact(x - step), True
            last = size(step)
            for halvings in range(_MAX_HALVINGS):
                trial = problem.exact(x - step / 2**halvings)
                values = problem.values(trial)
                # Measured through the same inverse, so that the scaling of the equations does not matter.
                if size(values) is not None and (last <= scale or (size(solve(values)) or 0) < last):
                    break
            else:
                return x, False
            x = trial
    return x, False
