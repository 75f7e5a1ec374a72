"""Enclosing the tokens at a given time, and the time of a passage."""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, Unpack

from certify.checks.trajectory import TrajectoryWitness
from certify.function import constant_text
from certify.numbers import Enclosure, Number, exact, fraction, spell
from certify.results import Refusal, Result, Verdict, conclude
from certify.search.pieces import DEFAULT_TIMEOUT, choose_arithmetic, find_pieces, gather, stated
from certify.support.errors import InputError
from flows.checks import passage as passage_check
from flows.checks.motion import Motion, Starts
from flows.checks.state import KIND, StateStatement
from flows.checks.tokens import cluster_sizes
from flows.kernels import Kernel
from flows.model import Model, read_subject
lazy from flows.search.law import law

MAX_MAGNITUDE = 1e300
_ROOM = Fraction(1, 8)


@dataclass(kw_only=True)
class StateResult(Result):
    state: list[list[Enclosure]] | None = None

    def details(self) -> dict[str, Any]:
        return {"state": self.state and [[side.spelled() for side in row] for row in self.state]}


@dataclass(kw_only=True)
class PassageResult(Result):
    time: Enclosure | None = None

    def details(self) -> dict[str, Any]:
        return {"time": self.time and self.time.spelled()}


def read_starts(tokens: Any, beta: Any, radius: Number, model: Model) -> Starts:
    span = Enclosure.read(beta)
    if max(-span.lo, span.hi, fraction(radius)) > MAX_MAGNITUDE:
        raise InputError(f"beta and the radius must be bounded, by {MAX_MAGNITUDE:g}")
    lo, hi = span.spelled()
    return Starts(
        **read_subject(tokens, **model).parts(), beta=lo if lo == hi else (lo, hi), radius=spell(exact(radius))
    )


def enclose(
    tokens: Any,
    beta: Any,
    until: Number,
    *,
    radius: Number = 0,
    arithmetic: str = "fast",
    precision: int | None = None,
    timeout: float = DEFAULT_TIMEOUT,
    resolution: Number | None = None,
    **model: Unpack[Model],
) -> StateResult:
    """Enclose each token's coordinates at time `until`, for a beta or a range, and for starts within `radius`.

    `resolution` rounds the stated bounds outward to its multiples, so that they are the same on every machine.
    """
    starts, end, chosen = (
        read_starts(tokens, beta, radius, model),
        exact(until),
        choose_arithmetic(arithmetic, precision),
    )

    def search_and_check() -> StateResult:
        motion = Motion(starts, chosen.rationals([end]), chosen)
        last, witness = gather(
            find_pieces(motion.equation, motion.box, timeout, resolution=resolution, ball_first=True)
        )
        rows = motion.tokens(last).swapaxes(0, 1)
        state = [stated(rows[owner], chosen, resolution, _ROOM) for owner in motion.configuration.owners]
        texts = [[side.spelled() for side in row] for row in state]
        statement = StateStatement(
            **starts.parts(), beta=starts.beta, radius=starts.radius, until=spell(end), state=texts
        )
        return StateResult.of(
            KIND.certificate(Verdict.PROVED, statement, TrajectoryWitness(witness), chosen), state=state
        )

    return conclude(StateResult, search_and_check)


def passage(
    sizes: Sequence[int],
    beta: Number,
    start: Any,
    end: Any,
    *,
    kernel: str = "polynomial",
    power: int | None = None,
    arithmetic: str = "fast",
    precision: int | None = None,
    timeout: float = DEFAULT_TIMEOUT,
    resolution: Number | None = None,
) -> PassageResult:
    """Enclose the time that two perfect clusters take between two inner products, such as "cos(2*pi/3)" and 0."""
    (m, k), chosen = cluster_sizes(sizes, 2), choose_arithmetic(arithmetic, precision)
    overlaps = (constant_text(start), constant_text(end))
    if overlaps[0] == overlaps[1]:
        raise InputError("give two different inner products")
    statement = passage_check.PassageStatement(
        Kernel.named(kernel, power), (m, k), spell(exact(beta)), overlaps, ("0", "0")
    )

    def search_and_check() -> PassageResult:
        formula = law((m, k), beta, kernel=kernel, power=power)
        if formula.law is None:
            raise Refusal(formula.reason or "", formula.advice or "")
        try:
            last, pieces = gather(find_pieces(*passage_check.set_up(statement, formula.law, chosen), timeout))
        except Refusal as refusal:
            if refusal.reason == "timeout":
                raise
            raise Refusal(
                "stalls", "dc/dt may be 0 or undefined on the way, and the clusters cannot pass there"
            ) from None
        (time,) = stated(last, chosen, resolution, _ROOM)
        statement.time = time.spelled()
        return PassageResult.of(
            passage_check.KIND.establish(statement, passage_check.PassageWitness(formula.law, pieces), chosen),
            time=time,
        )

    return conclude(PassageResult, search_and_check)
