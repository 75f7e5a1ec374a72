"""Taylor steps in plain floats, compiled. They suggest points and step lengths, and prove nothing."""

import math
from typing import Any

import numpy as np

from certify.arithmetic.compiling import kernel, scalar
from certify.arithmetic.elementary import NAMES, enclose_one
from certify.arithmetic.floats import Floats
from certify.graph.flat import OPS, Flat
from certify.graph.tape import FIRST_INPUT, Graph

_POW, _RECIPROCAL, _EXP, _LOG, _SIN, _COS, _TAN, _ABS, _SIGN = (
    np.intp(OPS.index(name)) for name in ("pow", "reciprocal", "exp", "log", "sin", "cos", "tan", "abs", "sign")
)
_KERNELS = np.array([NAMES.index(name) if name in NAMES else -1 for name in OPS])
_PROGRAM = "f8[::1], intp[::1], intp[::1], intp[::1], intp[::1], intp[::1]"
_STEP_BITS = 8  # short numbers keep a certificate small


@scalar
def _value(op: int, x: float) -> float:
    """Not from the system's library: a verifier must find the same points on every machine, or its bounds shift."""
    if not math.isfinite(x) or (op == _LOG and x <= 0):
        return math.nan
    if op in (_SIN, _COS) and abs(x) > 2.0**21:  # beyond the kernels' reach
        return math.sin(x) if op == _SIN else math.cos(x)
    lo, hi = enclose_one(_KERNELS[op], x)
    return lo + (hi - lo) / 2


@scalar
def _function(op: int, x: float, y: float) -> float:
    if op == _POW:
        return _value(_EXP, y * _value(_LOG, x))
    if op == _TAN:
        return _value(_SIN, x) / _value(_COS, x)
    if op in (_ABS, _SIGN):
        return abs(x) if op == _ABS else float(np.sign(x))
    return 1 / x if op == _RECIPROCAL else _value(op, x)


@kernel(f"void({_PROGRAM})")
def _run(memory: Any, op: Any, out: Any, bounds: Any, left: Any, right: Any) -> None:
    for i in range(len(op)):
        if op[i] == 0:
            total = 0.0
            for term in range(np.uintp(bounds[i]), np.uintp(bounds[i + 1])):
                total += memory[np.uintp(left[term])] * memory[np.uintp(right[term])]
            memory[out[i]] = total
        else:
            memory[out[i]] = _function(op[i], memory[left[bounds[i]]], memory[right[bounds[i]]])


@scalar
def _stretch(memory: Any, outputs: Any, relative: float, absolute: float) -> float:
    """By what factor the step may grow before the last two terms of some series pass its tolerance."""
    largest, stretch, order = 0.0, math.inf, len(outputs) - 1
    for register in outputs[0]:
        largest = max(largest, abs(memory[register]))
    for k in (order - 1, order):
        worst = 0.0
        for i in range(outputs.shape[1]):
            size = max(abs(memory[outputs[0, i]]), abs(memory[outputs[1, i]]), largest / 64)
            share = abs(memory[outputs[k, i]]) / (relative * size + absolute)
            worst = max(worst, share) if math.isfinite(share) else math.inf
        stretch = min(stretch, worst ** (-1 / k))
    return stretch


@kernel(f"intp({_PROGRAM}, intp[:, ::1], f8[:, ::1], f8[:, ::1], f8[::1])")
def _march(
    memory: Any,
    op: Any,
    out: Any,
    bounds: Any,
    left: Any,
    right: Any,
    outputs: Any,
    points: Any,
    clock: Any,
    control: Any,
) -> int:
    """Fill points[1:]. With a `control`, also choose each length in `clock`, and return how many were chosen."""
    size = points.shape[1]
    for k in range(len(clock)):
        for _ in range(8):
            for i in range(size):
                memory[FIRST_INPUT + i] = points[k, i]
            memory[FIRST_INPUT + size], memory[FIRST_INPUT + size + 1] = clock[k, 0], clock[k, 1]
            _run(memory, op, out, bounds, left, right)
            stretch = control[0] * _stretch(memory, outputs, control[1], control[2]) if len(control) else 1.0
            if stretch > 0:
                break
            clock[k, 1] /= 2.0**32  # the series overflowed
        else:
            return k
        if len(control):
            unit, longest = control[3], control[4]
            mantissa, exponent = math.frexp(min(min(stretch, 1000.0) * clock[k, 1] / unit, longest))
            length = math.ldexp(np.floor(mantissa * 2**_STEP_BITS), exponent - _STEP_BITS) * unit
            stretch, clock[k, 1] = length / clock[k, 1], length
            if k + 1 < len(clock):
                clock[k + 1, 0], clock[k + 1, 1] = clock[k, 0] + length, length
        for i in range(size):
            change = 0.0
            for j in range(len(outputs) - 2, 0, -1):
                change = (change + memory[outputs[j, i]]) * stretch
            points[k + 1, i] = points[k, i] + change if math.isfinite(points[k, i] + change) else 0.0
        if len(control) and (clock[k, 0] + clock[k, 1]) / control[3] >= control[5]:
            return k + 1
    return len(clock)


class Marcher:
    """For the graph of a solution's series."""

    def __init__(self, graph: Graph, flat: Flat) -> None:
        memory, floats = np.zeros(graph.size), Floats()
        memory[:FIRST_INPUT] = 0, 1, -1
        for step in flat.constants:
            memory[step.out] = floats.rationals(step.data) if step.op == "rational" else step.data
        outputs = np.ascontiguousarray(graph.outputs)
        self.program = (memory, flat.op, flat.out, flat.bounds, flat.left, flat.right, outputs)

    def follow(self, start: Any, clock: Any) -> Any:
        points = np.tile(start, (len(clock) + 1, 1))
        _march(*self.program, points, np.array(clock, order="C"), np.empty(0))
        return points

    def choose_steps(
        self,
        start: Any,
        time: float,
        count: int,
        *,
        unit: float,
        end: float,
        longest: float,
        caution: float,
        tolerance: tuple[float, float],
    ) -> tuple[list[float], Any]:
        """Up to `count` steps from `time` towards `end`. Steps and times count multiples of `unit`.

        Also returns where the last one ends.
        """
        clock = np.tile([time * unit, min(longest, 1.0) * unit], (count, 1))
        control = np.array([caution, *tolerance, unit, longest, end])
        points = np.tile(start, (count + 1, 1))
        chosen = _march(*self.program, points, clock, control)
        mantissas, exponents = np.frexp(clock[:chosen, 1] / unit)
        return np.ldexp(np.rint(mantissas * 2**_STEP_BITS), exponents - _STEP_BITS).tolist(), points[chosen]
