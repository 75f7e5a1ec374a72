"""The Taylor coefficients of an ODE's solution, as a graph, so that every arithmetic gets them from one recurrence.

A product's coefficients are a convolution. Every other function y of x obeys y' = slope * x', with the slopes
that the Jacobian uses, and that is a convolution too.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from flint import fmpq

from certify.graph import tracing
from certify.graph.derivative import link
from certify.graph.tape import FIRST_INPUT, ONE, ZERO, Graph, Registers, Step, Tape, check_size


class _ClosingTape(Tape):
    """Powers become products, and a repeated call is shared, so that slopes of slopes come to an end."""

    def __init__(self, inputs: int) -> None:
        super().__init__(inputs)
        self.calls: dict[tuple[Any, ...], Registers] = {}
        self.unlinked: list[Step] = []

    def array(self, op: str, count: int, operands: Sequence[Registers] = (), data: Any = None) -> Registers:
        if op == "power":
            result = operands[0]
            for bit in bin(data)[3:]:
                result = self.array("dot", count, (result, result))
                result = self.array("dot", count, (result, operands[0])) if bit == "1" else result
            return result
        if op in ("dot", "matmul") or not operands:
            return super().array(op, count, operands, data)
        key = (op, *(operand.tobytes() for operand in operands))
        if key not in self.calls:
            self.calls[key] = super().array(op, count, operands)
            self.unlinked.append(Step(op, self.calls[key], tuple(operands)))
        return self.calls[key]


def _with_slopes(field: Graph) -> tuple[Graph, dict[int, list[Registers]]]:
    """The field again, and for each function call, by its first result, the slopes for each operand."""
    tape, slopes = _ClosingTape(field.inputs), {}
    with tracing.recording(tape):
        outputs = tracing.registers(tracing.inline(field, tracing.wrap(np.arange(field.inputs) + FIRST_INPUT)))
        while tape.unlinked:
            step = tape.unlinked.pop()
            slopes[int(step.out[0])] = [link(step, side)[2] for side in range(len(step.operands))]
    return tape.finish(outputs), slopes


def solution_series(field: Graph, order: int) -> Graph:
    """For x' = field(x, t): from inputs (x, t, h), the coefficients 0 to `order` of x(t + h s) in s, one a row."""
    graph, slopes = _with_slopes(field)
    states = slice(FIRST_INPUT, FIRST_INPUT + field.inputs - 1)
    time, length = states.stop, states.stop + 1
    check_size((order + 1) * graph.size)
    tape = Tape(field.inputs + 1)
    series = np.full((order + 1, graph.size), ZERO)  # the register of each coefficient of each register
    series[0, :length] = np.arange(length)
    series[1, time] = length
    counts = tape.array("double", order, data=np.arange(1.0, order + 1))
    inverses = tape.array("rational", order, data=[fmpq(1, k + 1) for k in range(order)])
    counts[0] = inverses[0] = ONE
    scales = tape.array("dot", order, (inverses, np.full(order, length)))
    rates: dict[tuple[int, int], list[Registers]] = {}  # j times coefficient j of a function's operand

    def scaled(values: Registers, factor: int) -> Registers:
        out, present = values.copy(), values != ZERO
        if factor != ONE:
            factors = np.full(np.count_nonzero(present), factor)
            out[present] = tape.array("dot", len(factors), (values[present], factors))
        return out

    for k in range(order):
        for step in graph.steps:
            if k == 0:
                operands = [series[0][operand] for operand in step.operands]
                series[0, step.out] = tape.array(step.op, len(step.out), operands, step.data)
            elif step.op == "dot":
                a, b = series[: k + 1, step.operands[0]].T, series[k::-1, step.operands[1]].T
                series[k, step.out] = _sum_products(tape, a, b, step.data)
            elif step.op == "matmul":
                a, b = series[: k + 1, step.operands[0]], series[k::-1, step.operands[1]]
                if (orders := a.any(axis=(1, 2)) & b.any(axis=(1, 2))).any():
                    joined = a[orders].swapaxes(0, 1).reshape(a.shape[1], -1), b[orders].reshape(-1, b.shape[2])
                    series[k, step.out] = tape.array("matmul", len(step.out), joined)
            elif step.operands and series[1 : k + 1, np.concatenate(step.operands)].any():
                lefts, rights = [], []
                for side, (operand, slope) in enumerate(zip(step.operands, slopes[int(step.out[0])], strict=True)):
                    known = rates.setdefault((int(step.out[0]), side), [])
                    known += [scaled(series[j + 1, operand], counts[j]) for j in range(len(known), k)]
                    lefts += known
                    rights += list(series[k - 1 :: -1, slope])
                total = _sum_products(tape, np.array(lefts).T, np.array(rights).T)
                series[k, step.out] = scaled(total, inverses[k - 1])
        series[k + 1, states] = scaled(series[k, graph.outputs.ravel()], scales[k])
    return tape.finish(series[:, states])


def _sum_products(tape: Tape, a: Registers, b: Registers, starts: Registers | None = None) -> Registers:
    """The sum of a * b over each row, or each run of rows, without the terms that are ZERO."""
    kept = (a != ZERO) & (b != ZERO)
    firsts = np.arange(0, kept.size, kept.shape[1]) if starts is None else starts * kept.shape[1]
    lengths = np.add.reduceat(kept.ravel(), firsts, dtype=np.intp)
    present = lengths > 0
    lengths = lengths[present]
    out = np.full(len(present), ZERO)
    out[present] = tape.array("dot", len(lengths), (a[kept], b[kept]), lengths.cumsum() - lengths)
    return out
