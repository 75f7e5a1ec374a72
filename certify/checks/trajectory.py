"""Where the solutions of an ODE are at a given time, and throughout."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from flint import fmpq

from certify.arithmetic.base import Values
from certify.arithmetic.intervals import Intervals
from certify.certificates import Kind, Pair, Record, listing
from certify.checks.stepping import Method, Path, Stepper, hull, middle
from certify.function import Function, StoredFunction, constants_graph, describe_function
from certify.graph.tape import Graph
from certify.graph.tracing import inline, trace
from certify.numbers import Enclosure
from certify.results import Refusal, Verdict, require


class TrajectoryStatement(Record):
    field: StoredFunction  # its last variable is time
    initial: list[Pair]  # constant formulas
    until: str
    state: list[Pair]
    range: list[Pair]


class TrajectoryWitness(Record):
    pieces: list[int | Path]


class Equation:
    """x' = field(x, t), with time counted in multiples of `unit`."""

    def __init__(self, field: Graph, unit: Values, arithmetic: Intervals) -> None:
        self.field, self.unit, self.arithmetic = field, unit, arithmetic
        self._steppers: dict[str, Stepper] = {}

    def stepper(self, method: Method) -> Stepper:
        if str(method) not in self._steppers:
            self._steppers[str(method)] = Stepper(self.field, method, self.unit, self.arithmetic)
        return self._steppers[str(method)]

    def replay(self, box: Values, path: Path, end: fmpq | None) -> tuple[Values, Values]:
        """Boxes for the solutions from `box`: after the path, which must reach any `end`, and all along it."""
        if not path.steps:
            require(end is None or (self.unit == 0).all(), "there are no steps")
            return box, box
        stepper = self.stepper(path.method)
        position, whole = stepper.start(box), box
        for steps in path.steps:
            stretch = stepper.advance(position, steps, end)
            position, whole = stretch.end, hull(np.concatenate([whole[:, None], stretch.tubes], axis=1))
        require(end is None or position.time == end, "the steps stop short of the end")
        return stepper.enclosure(position), whole

    def enclose(self, box: Values, pieces: Sequence[int | Path]) -> tuple[Values, Values]:
        """As `replay`, over one unit of time, for a box that is cut into pieces."""
        found = [self.replay(piece, path, fmpq(1)) for piece, path in cut(box, pieces, self.arithmetic)]
        ends, wholes = (hull(np.stack(boxes, axis=1)) for boxes in zip(*found, strict=True))
        return ends, wholes


def halves(box: Values, axis: int, arithmetic: Intervals) -> tuple[Values, Values]:
    lower, upper = box.copy(), box.copy()
    lower[1, axis] = upper[0, axis] = middle(box, arithmetic)[axis]
    return lower, upper


def cut[Leaf](box: Values, tree: Sequence[int | Leaf], arithmetic: Intervals) -> Iterator[tuple[Values, Leaf]]:
    """Pieces that cover the box. In the list, a number halves that axis, and the lower half's list comes first."""
    waiting = [box]
    for node in tree:
        require(waiting, "there are more pieces than the cuts make")
        if isinstance(node, int):
            require(0 <= node < box.shape[1], "a cut is along no axis")
            waiting += halves(waiting.pop(), node, arithmetic)[::-1]
        else:
            yield waiting.pop(), node
    require(not waiting, "a piece of the starting set is left out")


def enclose_constants(texts: Sequence[str], arithmetic: Intervals) -> Values:
    evaluation = arithmetic.run(constants_graph(texts), arithmetic.doubles(np.empty(0)))
    if not evaluation.defined:
        raise Refusal("not-defined", f"one of {listing(list(texts), 6)} is not known to be defined")
    return evaluation.values


def check_covered(stated: Sequence[Pair], box: Values, arithmetic: Intervals, what: str) -> None:
    found = arithmetic.enclosures(box)
    require(len(stated) == len(found), f"{what} has the wrong number of entries")
    for pair, enclosure in zip(stated, found, strict=True):
        require(Enclosure.read(pair).covers(enclosure), f"{what} is enclosed in {enclosure.rounded()}, not as stated")


def set_up(function: Function, initial: Sequence[Pair], until: str, arithmetic: Intervals) -> tuple[Equation, Values]:
    """The equation and its starting box. A parameter with a range is one more variable, which stays constant."""
    count, extra = len(function.variables) - 1, len(function.ranges)
    require(len(initial) == count == function.graph.outputs.size > 0, "each variable needs a start and a derivative")

    function.require_unambiguous([until, *(text for pair in initial for text in pair)])

    def field(v: Any) -> Any:
        return np.append(inline(function.graph, np.hstack([v[:count], v[-1:], v[count:-1]])), [0] * extra)

    ends = enclose_constants([text for pair in initial for text in pair], arithmetic).reshape(2, count, 2)
    require((ends[0, :, 0] <= ends[1, :, 1]).all(), "a range of starts is empty")
    ranges = arithmetic.from_enclosures(list(function.ranges.values()))
    box = np.hstack([np.array([ends[0, :, 0], ends[1, :, 1]]), ranges])
    return Equation(trace(field, count + extra + 1), enclose_constants([until], arithmetic), arithmetic), box


def check(statement: TrajectoryStatement, witness: TrajectoryWitness, arithmetic: Intervals) -> Verdict:
    equation, box = set_up(Function.load(statement.field), statement.initial, statement.until, arithmetic)
    state, whole = equation.enclose(box, witness.pieces)
    check_covered(statement.state, state[:, : len(statement.initial)], arithmetic, "the last state")
    check_covered(statement.range, whole[:, : len(statement.initial)], arithmetic, "the range")
    return Verdict.PROVED


def describe(statement: TrajectoryStatement, verdict: Verdict) -> str:
    *names, time = statement.field.variables

    def within(pairs: list[Pair]) -> str:
        return listing([f"{name} in {Enclosure.read(pair)}" for name, pair in zip(names, pairs, strict=True)])

    state = (
        names[0] if len(names) == 1 else f"({', '.join(names if len(names) < 12 else [names[0], '...', names[-1]])})"
    )
    starts = [
        f"{name} = {lo}" if lo == hi else f"{name} in [{lo}, {hi}]"
        for name, (lo, hi) in zip(names, statement.initial, strict=True)
    ]
    return (
        f"Let {describe_function(statement.field)}. Each solution of {state}' = f that starts at {time} = 0 with "
        f"{listing(starts)} exists until {time} = {statement.until}, and then has "
        f"{within(statement.state)}. Throughout, it has {within(statement.range)}."
    )


KIND = Kind("trajectory", 1, TrajectoryStatement, TrajectoryWitness, check, describe)
