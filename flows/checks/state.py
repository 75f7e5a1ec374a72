"""Where the tokens are at a given time."""

import math
from fractions import Fraction

from certify.arithmetic.intervals import Intervals
from certify.certificates import Kind, Pair
from certify.checks.trajectory import TrajectoryWitness, check_covered
from certify.numbers import Enclosure, exact, spell
from certify.results import Verdict, require
from flows.checks.motion import Motion, Starts, describe_starts
from flows.checks.tokens import describe_rows


class StateStatement(Starts, kw_only=True):
    until: str
    state: list[list[Pair]]


def check(statement: StateStatement, witness: TrajectoryWitness, arithmetic: Intervals) -> Verdict:
    motion = Motion(statement, arithmetic.rationals([exact(statement.until)]), arithmetic)
    require({len(row) for row in statement.state} == {motion.shape[1]}, "the state has the wrong shape")
    last = motion.tokens(motion.equation.enclose(motion.box, witness.pieces)[0])[:, motion.configuration.owners]
    check_covered([pair for row in statement.state for pair in row], last, arithmetic, "a coordinate")
    return Verdict.PROVED


def describe(statement: StateStatement, verdict: Verdict) -> str:
    rows = [[Enclosure.read(pair) for pair in row] for row in statement.state]
    sides = [side for row in rows for side in row]
    bounded = all(side.is_bounded() for side in sides)
    width = max(side.hi - side.lo for side in sides) if bounded else math.inf
    return (
        f"{describe_starts(statement)}, the flow exists until t = {Enclosure.read(statement.until)}, and the tokens "
        f"then have the coordinates {describe_rows([list(map(str, row)) for row in rows])}, each to a width of "
        f"{spell(Enclosure(Fraction(0), width).rounded().hi)} or less."
    )


KIND = Kind("flow-state", 1, StateStatement, TrajectoryWitness, check, describe)
