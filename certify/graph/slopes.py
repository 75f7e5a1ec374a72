"""The slopes of a graph about a centre, as a longer graph. For products they are half as wide as derivatives."""

from dataclasses import replace

import numpy as np

from certify.graph import tracing
from certify.graph.derivative import Gradients, Terms
from certify.graph.tape import Graph, Step, Tape


def with_slopes(graph: Graph) -> Graph:
    """A graph of a box X and then a centre c, whose row i holds f_i(c) and then a row S_i.

    If it is smooth on intervals, and c is in X, then each x in X has f_i(x) - f_i(c) = s . (x - c) for some s in
    S_i. The rules are the derivative's, by the mean value theorem, but for products and squares:

        a b - a' b' = b (a - a') + a' (b - b')        a^2 - a'^2 = (a + a') (a - a')

    The graph starts with the steps of `graph` on X, and then those on c.
    """
    count, half = graph.inputs, len(graph.steps)
    both = tracing.trace(lambda z: [tracing.inline(graph, z[:count]), tracing.inline(graph, z[count:])], 2 * count)
    tape = Tape.continuing(both)
    with tracing.recording(tape):
        slopes = _Slopes(tape, both.size, count)
        for step, slopes.at_centre in zip(both.steps[:half], both.steps[half:], strict=True):
            slopes.advance(step)
    on_box, at_centre = both.outputs.reshape(2, -1)
    return tape.finish(np.column_stack([at_centre, slopes.dense(on_box)]))


class _Slopes(Gradients):
    at_centre: Step  # the twin of the step in hand

    def terms(self, step: Step, side: int) -> Terms:
        x, centre = step.operands[0], self.at_centre.operands[0]
        if step.op in ("dot", "matmul") and side == 1:
            step = replace(step, operands=(centre, step.operands[1]))
        elif step.op == "power" and step.data == 2:
            step = Step("dot", step.out, (x, tracing.registers(tracing.wrap(x) + tracing.wrap(centre))))
        return super().terms(step, side)
