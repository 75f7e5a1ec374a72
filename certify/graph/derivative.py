"""The Jacobian of a graph, as a longer graph, so that every arithmetic gets it from the same rules.

Forward mode, and sparse: each register carries only the derivatives that its formula can make non-zero.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from certify.graph import tracing
from certify.graph.tape import FIRST_INPUT, ONE, ZERO, Graph, Registers, Step, Tape, check_size
from certify.graph.tracing import apply, registers, wrap

# Each slope from the argument x and the value y. They hold wherever the evaluation reports "smooth".
_SLOPES: dict[str, Callable[[Any, Any], Any]] = {
    "reciprocal": lambda x, y: -(y**2),
    "sqrt": lambda x, y: apply("reciprocal", 2 * y),
    "exp": lambda x, y: y,
    "log": lambda x, y: apply("reciprocal", x),
    "sin": lambda x, y: apply("cos", x),
    "cos": lambda x, y: -apply("sin", x),
    "tan": lambda x, y: 1 + y**2,
    "atan": lambda x, y: apply("reciprocal", 1 + x**2),
    "sinh": lambda x, y: apply("cosh", x),
    "cosh": lambda x, y: apply("sinh", x),
    "tanh": lambda x, y: 1 - y**2,
    "erf": lambda x, y: apply("exp", -(x**2)) * (2 / apply("sqrt", tracing.pi)),
    "abs": lambda x, y: apply("sign", x),
    "sign": lambda x, y: np.zeros_like(x),
}
_DENSE_SPEEDUP = 4  # a sparse product pays once it has this many times more terms than dense has entries

# d out[rows[t]] gains slopes[t] * d operands[t]
_Link = tuple[Registers, Registers, Registers]
# d out[rows[t]] / d input[variables[t]] gains left[t] * right[t]
Terms = tuple[Registers, Registers, Registers, Registers]


def with_jacobian(graph: Graph, variables: int) -> Graph:
    """A graph whose row i holds output i, then its derivatives by the first `variables` inputs."""
    tape = Tape.continuing(graph)
    with tracing.recording(tape):
        gradients = Gradients(tape, graph.size, variables)
        for step in graph.steps:
            gradients.advance(step)
    outputs = graph.outputs.ravel()
    return tape.finish(np.column_stack([outputs, gradients.dense(outputs)]))


class Gradients:
    """Register r depends on count[r] variables, listed with their derivatives from pool[:, first[r]] on."""

    def __init__(self, tape: Tape, size: int, variables: int) -> None:
        self.tape, self.variables = tape, variables
        self.first, self.count = np.zeros((2, size), np.intp)
        self.first[FIRST_INPUT : FIRST_INPUT + variables] = np.arange(variables)
        self.count[FIRST_INPUT : FIRST_INPUT + variables] = 1
        self.pool = np.array([np.arange(variables), np.full(variables, ONE)])
        self.used = variables

    def entries(self, operands: Registers) -> tuple[Registers, Registers, Registers]:
        """For each derivative of each operand: the operand's position, the variable, and the register."""
        counts = self.count[operands]
        ends = counts.cumsum()
        total = int(counts.sum())
        check_size(total)
        positions = np.repeat(np.arange(len(operands)), counts)
        slots = (self.first[operands] + counts - ends)[positions]
        slots += np.arange(total)
        return positions, self.pool[0][slots], self.pool[1][slots]

    def dense(self, operands: Registers) -> Registers:
        check_size(len(operands) * self.variables)
        positions, variables, derivatives = self.entries(operands)
        table = np.full(len(operands) * self.variables, ZERO)
        table[positions * self.variables + variables] = derivatives
        return table.reshape(len(operands), self.variables)

    def advance(self, step: Step) -> None:
        terms = [self.terms(step, side) for side, operand in enumerate(step.operands) if self.count[operand].any()]
        if terms:
            self.store(step.out, *(terms[0] if len(terms) == 1 else map(np.concatenate, zip(*terms, strict=True))))

    def terms(self, step: Step, side: int) -> Terms:
        if step.op == "matmul":
            a, b = step.operands
            products = int(self.count[step.operands[side]].sum()) * (b.shape[1], len(a))[side]
            if products > _DENSE_SPEEDUP * self.variables * (step.operands[side].size + len(step.out)):
                return self.dense_product(a, b, side)
        rows, operands, slopes = link(step, side)
        positions, variables, derivatives = self.entries(operands)
        return rows[positions], variables, slopes[positions], derivatives

    def dense_product(self, a: Registers, b: Registers, side: int) -> Terms:
        """dA @ B or A @ dB for every variable, in one matrix product."""
        rows = np.arange(len(a) * b.shape[1]).reshape(len(a), -1)
        if side == 0:
            a, b, rows = b.T, a.T, rows.T
        tangent = self.dense(b.ravel()).reshape(len(b), -1)
        product = self.tape.array("matmul", len(a) * tangent.shape[1], (a, tangent))
        variables = np.tile(np.arange(self.variables), rows.size)
        return np.repeat(rows.ravel(), self.variables), variables, np.full(len(product), ONE), product

    def store(self, out: Registers, rows: Registers, variables: Registers, left: Registers, right: Registers) -> None:
        keys = rows * self.variables + variables
        starts = None
        if not (keys[1:] > keys[:-1]).all():
            order = keys.argsort(kind="stable")
            keys, left, right = keys[order], left[order], right[order]
            starts = np.flatnonzero(np.concatenate([[True], keys[1:] != keys[:-1]]))
            rows, variables = rows[order[starts]], variables[order[starts]]
        if starts is None and ((left == ONE) | (right == ONE)).all():
            derivatives = left + right - ONE  # whichever is not ONE
        else:
            derivatives = self.tape.array("dot", len(rows), (left, right), starts)
        bounds = np.searchsorted(rows, np.arange(len(out) + 1)) + self.used
        self.first[out], self.count[out] = bounds[:-1], np.diff(bounds)
        if bounds[-1] > self.pool.shape[1]:
            grown = np.empty((2, 4 * bounds[-1]), np.intp)
            grown[:, : self.used] = self.pool[:, : self.used]
            self.pool = grown
        self.pool[0, self.used : bounds[-1]], self.pool[1, self.used : bounds[-1]] = variables, derivatives
        self.used = int(bounds[-1])


def link(step: Step, side: int) -> _Link:
    """The chain rule through one operand of a step."""
    rows = np.arange(len(step.out))
    if step.op == "matmul":
        a, b = step.operands
        check_size(a.size * b.shape[1])
        spread = np.broadcast_arrays(rows.reshape(len(a), -1, 1), a[:, None, :], b.T[None, :, :])
        return spread[0].ravel(), spread[1 + side].ravel(), spread[2 - side].ravel()
    if step.op == "dot":
        if step.data is not None:
            rows = np.repeat(rows, np.diff(step.data, append=len(step.operands[0])))
        return rows, step.operands[side], step.operands[1 - side]
    x, y = wrap(step.operands[0]), wrap(step.out)
    if step.op == "power":
        slope = step.data * x ** (step.data - 1)
    elif step.op == "pow":
        slope = y * apply("log", x) if side else y * wrap(step.operands[1]) / x
    else:
        slope = _SLOPES[step.op](x, y)
    return rows, step.operands[side], registers(slope)
