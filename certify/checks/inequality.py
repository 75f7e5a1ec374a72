"""f > 0, or f >= 0, on a whole box; or a point at which that fails."""

from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from certify.arithmetic.base import Values
from certify.arithmetic.intervals import Intervals
from certify.certificates import Kind, Pair, Record
from certify.checks.box import describe_box, hull, inner_ends
from certify.checks.tiling import Cuts, Tiling, centred_form, centres
from certify.function import Function, StoredFunction, describe_function
from certify.graph.slopes import with_slopes
from certify.numbers import Enclosure, fraction, spell
from certify.results import Refusal, Verdict, require
from certify.support.errors import InputError


class InequalityStatement(Record):
    function: StoredFunction
    box: list[Pair]
    strict: bool
    counterexample: list[str] | None = None


class InequalityWitness(Record):
    cuts: Cuts | None = None


class Positivity:
    """Invariant: at each point of the box that is in no open tile, f is defined and the inequality holds."""

    def __init__(self, function: Function, box: list[Pair], strict: bool, arithmetic: Intervals) -> None:
        function.require_no_ranges()
        function.require_length(len(box))
        function.require_unambiguous(text for side in box for text in side)
        if function.graph.outputs.size != 1:
            raise InputError(f"an inequality has one formula, not {function.graph.outputs.size}")
        self.function, self.box, self.strict, self.arithmetic = function, box, strict, arithmetic
        self.tiling, self.slope_graph = Tiling(hull(box)), with_slopes(function.graph)

    def holds(self, value: Any) -> Any:
        return value > 0 if self.strict else value >= 0

    def close(self, tiles: Any) -> None:
        """A tile passes if any of three lower bounds does. A tighter arithmetic can only raise each."""
        for bound in (self._by_range, self._by_slopes, self._by_monotonicity):
            self.tiling.close(tiles[self.tiling.is_open[tiles]], partial(self._passes, bound), self.slope_graph.size)

    def _passes(self, bound: Any, ends: Any) -> Any:
        values, valid = bound(ends, self.arithmetic.point(ends))
        return valid & self.holds(values[0].ravel())

    def _by_range(self, ends: Any, box: Values) -> tuple[Values, Any]:
        evaluation = self.arithmetic.run(self.function.graph, box)
        return evaluation.values, evaluation.defined

    def _by_slopes(self, ends: Any, box: Values) -> tuple[Values, Any]:
        centre = self.arithmetic.doubles(centres(ends))
        table = self.arithmetic.run(self.slope_graph, np.concatenate([box, centre], axis=-1))
        return centred_form(table.values[..., 0, :], box, centre, self.arithmetic), table.smooth

    def _by_monotonicity(self, ends: Any, box: Values) -> tuple[Values, Any]:
        """The mean value theorem, about the end at which f is least along each side where it is monotone."""
        table = self.arithmetic.run(self.function.jacobian_graph, box)
        row = table.values[..., 0, :]
        least = np.where(row[0, :, 1:] >= 0, ends[0], np.where(row[1, :, 1:] <= 0, ends[1], np.inf))
        centre = self.arithmetic.doubles(np.where(np.isfinite(least), least, centres(ends)))
        row[..., 0] = self.arithmetic.run(self.function.graph, centre).values.reshape(2, -1)
        return centred_form(row, box, centre, self.arithmetic), table.smooth

    def fails_at(self, point: list[str]) -> bool:
        """Whether, for certain, the point is in the box, f is defined there, and the inequality is false."""
        self.function.require_length(len(point))
        if not all(lo <= fraction(x) <= hi for x, (lo, hi) in zip(point, map(inner_ends, self.box), strict=True)):
            return False
        inputs = self.arithmetic.from_enclosures([Enclosure(x, x) for x in map(fraction, point)])
        evaluation = self.arithmetic.run(self.function.graph, inputs)
        if evaluation.defined and not self.holds(evaluation.values[1].ravel()[0]):
            return True
        with suppress(InputError):
            return not self.holds(self.function.exact(point)[0])
        return False


def check(statement: InequalityStatement, witness: InequalityWitness, arithmetic: Intervals) -> Verdict:
    positivity = Positivity(Function.load(statement.function), statement.box, statement.strict, arithmetic)
    if statement.counterexample is not None:
        require(positivity.fails_at(statement.counterexample), "the point is not known to be a counterexample")
        return Verdict.REFUTED
    tiling = positivity.tiling
    if witness.cuts is not None:
        tiling.cut(witness.cuts.tiles, witness.cuts.axes, witness.cuts.positions)
    positivity.close(tiling.open_tiles())
    if left := len(tiling.open_tiles()):
        raise Refusal("not-as-stated", f"the inequality is not shown on {left} of the box's tiles")
    return Verdict.PROVED


def describe(statement: InequalityStatement, verdict: Verdict) -> str:
    names, start = statement.function.variables, f"Let {describe_function(statement.function)}."
    claim = f"f {'>' if statement.strict else '>='} 0 for all {describe_box(names, statement.box)}"
    if statement.counterexample is None:
        return f"{start} Then f is defined and {claim}."
    point = describe_box(names, [(spell(fraction(x)),) * 2 for x in statement.counterexample])
    return f"{start} It is false that {claim}: at {point}, f {'<=' if statement.strict else '<'} 0."


KIND = Kind("inequality", 1, InequalityStatement, InequalityWitness, check, describe)
