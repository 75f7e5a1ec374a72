"""One graph on many narrow boxes at once, in double-precision midpoints and radii."""

from collections.abc import Iterator
from functools import cached_property
from itertools import groupby

import numpy as np

from certify.arithmetic import rounding
from certify.arithmetic.ball_kernel import LANES, run_dots
from certify.arithmetic.balls import Batches
from certify.arithmetic.base import Evaluation, Regularity, Values
from certify.arithmetic.fast import check_processor
from certify.arithmetic.intervals import Intervals
from certify.graph.flat import flatten
from certify.graph.tape import FIRST_INPUT, Graph, Registers, Step
from certify.search.marching import Marcher

_MEMORY = 2**22  # bytes at a time, unless one group of lanes needs more


def _to_balls(x: Values) -> Values:
    return rounding.midpoints_and_radii(np.array(x, order="C").reshape(2, -1)).reshape(x.shape)


def _to_intervals(balls: Values) -> Values:
    x = rounding.from_balls(balls[0].flatten(), balls[1].flatten())
    lost = ~np.isfinite(balls).all(axis=0).ravel()
    x[0, lost], x[1, lost] = -np.inf, np.inf
    return x.reshape(balls.shape)


class FastBatches(Batches):
    def __init__(self, graph: Graph, arithmetic: Intervals) -> None:
        super().__init__(graph, arithmetic)
        self.flat = flatten(graph)
        self.stretches = list(self._stretches())
        self.constant_registers = np.concatenate([np.arange(FIRST_INPUT), *(s.out for s in self.flat.constants)])
        values = [getattr(arithmetic, f"{step.op}s")(step.data) for step in self.flat.constants]
        self.constants = _to_balls(np.hstack([arithmetic.doubles([0.0, 1.0, -1.0]), *values]))
        self.memory = np.empty((0, graph.size, 2, LANES))

    def _stretches(self) -> Iterator[Step | slice]:
        """Runs of dot instructions, and the other steps between them."""
        for are_dots, members in groupby(self.flat.steps, lambda member: member[0].op in ("dot", "matmul")):
            steps, firsts = zip(*members, strict=True)
            yield from [slice(firsts[0], firsts[-1] + len(steps[-1].out))] if are_dots else steps

    def run(self, boxes: Values) -> Evaluation:
        check_processor()
        count, at_once = boxes.shape[1], max(1, _MEMORY // (self.graph.size * 16 * LANES)) * LANES
        padded = boxes[:, np.minimum(np.arange(count + -count % LANES), count - 1)]
        parts = [self._run_groups(padded[:, first : first + at_once]) for first in range(0, count, at_once)]
        values, regularities = zip(*parts, strict=True)
        return Evaluation(np.concatenate(values, axis=1)[:, :count], np.concatenate(regularities)[:count])

    def _run_groups(self, boxes: Values) -> Evaluation:
        count, flat = boxes.shape[1], self.flat
        if len(self.memory) < count // LANES:
            self.memory = np.empty((count // LANES, *self.memory.shape[1:]))
            self.memory[:, self.constant_registers] = self.constants.T[:, :, None]
        memory = self.memory[: count // LANES]

        def read(registers: Registers) -> Values:
            balls = memory.take(registers.ravel(), axis=1).transpose(2, 0, 3, 1)
            return _to_intervals(np.ascontiguousarray(balls)).reshape(2, count, *registers.shape)

        def write(registers: Registers, x: Values) -> None:
            memory[:, registers] = _to_balls(x).reshape(2, len(memory), LANES, -1).transpose(1, 3, 0, 2)

        write(np.arange(self.graph.inputs) + FIRST_INPUT, boxes)
        regularity = np.full(count, Regularity.SMOOTH)
        for part in self.stretches:
            if isinstance(part, slice):
                run_dots(memory, flat.out[part], flat.bounds[part.start : part.stop + 1], flat.left, flat.right)
            elif part.op == "power":
                write(part.out, self.arithmetic.power(read(part.operands[0]), part.data))
            else:
                values, own = self.arithmetic.function(part.op, *map(read, part.operands))
                write(part.out, values)
                regularity = np.minimum(regularity, own)
        return Evaluation(read(self.graph.outputs), regularity)

    @cached_property
    def marcher(self) -> Marcher:
        return Marcher(self.graph, self.flat)

    def follow(self, start: Values, clock: Values) -> tuple[Values, Evaluation]:
        points = np.nan_to_num(self.marcher.follow(start, clock[0]))
        points[0] = start
        return points, self.run(np.concatenate([self.arithmetic.thin(points[:-1]), clock], axis=2))
