"""Narrowing down a value of beta at which the fate changes."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, Unpack

import numpy as np

from certify.arithmetic.balls import batches
from certify.arithmetic.choice import intervals
from certify.arithmetic.intervals import Intervals
from certify.checks.stepping import middle
from certify.graph.flat import flatten
from certify.graph.taylor import solution_series
from certify.numbers import Enclosure, Number, decimal_step, fraction, spell
from certify.results import Refusal, Result, Verdict, conclude
from certify.search.marching import Marcher
from certify.search.stepping import Effort
from certify.support.errors import InputError
from certify.support.hints import Hints
from flows.checks.fate import Clusters, motion_of
from flows.checks.motion import Starts
from flows.checks.subject import Subject
from flows.checks.threshold import KIND, ThresholdStatement, ThresholdWitness
from flows.model import Model, read_subject
from flows.search.fate import DEFAULT_HORIZON, find_fate, trap
from flows.search.state import MAX_MAGNITUDE

MIN_WIDTH = Fraction(1, 10**100)
_FLOAT_LIMIT = Fraction(1, 10**11)  # floats place the change to about this
_FAST_LIMIT = Fraction(1, 10**10)  # and doubles prove nothing much narrower than this
_NUDGES = (Fraction(1, 2), Fraction(3, 8), Fraction(5, 8), Fraction(1, 8), Fraction(7, 8))


@dataclass(kw_only=True)
class ThresholdResult(Result):
    bracket: Enclosure | None = None
    clusters: tuple[Clusters, Clusters] | None = None  # the fate at each end

    def details(self) -> dict[str, Any]:
        return {"bracket": self.bracket and self.bracket.spelled(), "clusters": self.clusters}


class _Explorer:
    """Unproved runs at any beta, which is carried as one more variable so that one graph serves them all."""

    def __init__(self, subject: Subject, arithmetic: Intervals, tolerance: float) -> None:
        self.motion = motion_of(Starts(**subject.parts(), beta=("0", "1")), arithmetic)
        self.arithmetic, self.tolerance = arithmetic, tolerance
        self.graph = solution_series(self.motion.equation.field, round(-math.log(tolerance) / 3))
        self.marcher = Marcher(self.graph, flatten(self.graph))

    def _start(self, beta: Fraction) -> Any:
        box = np.hstack([self.motion.box[:, :-1], self.arithmetic.from_enclosures([Enclosure(beta, beta)])])
        return middle(box, self.arithmetic)

    def _march(self, point: Any, count: int) -> tuple[list[float], Any]:
        limits = {"unit": 1.0, "end": math.inf, "longest": 2.0, "caution": 0.9}
        return self.marcher.choose_steps(point, 0.0, count, tolerance=(self.tolerance, 0.0), **limits)

    def float_fate(self, beta: Fraction) -> Clusters | None:
        point, elapsed = self._start(beta), 0.0
        for _ in range(1_000):
            box = self.arithmetic.thin(point)
            if found := trap(self.motion, box, box):
                return found[0]
            steps, point = self._march(point, 16 + int(elapsed / 8))
            elapsed += sum(steps)
            if elapsed > DEFAULT_HORIZON or not steps:
                break
        return None

    def gap(self, beta: Fraction, groups: Clusters, until: float) -> Fraction:
        """How far the two nearest groups' centres are beyond c*, at that time. Near the change it is linear in beta."""
        arithmetic, configuration, point = self.arithmetic, self.motion.configuration, self._start(beta)
        series, elapsed = batches(self.graph, arithmetic), 0.0
        while elapsed < until:
            steps = self._march(np.array(point, float), 4)[0]
            clock = arithmetic.doubles(np.column_stack([np.zeros(len(steps)), steps]))
            point, elapsed = series.follow(point, clock)[0][-1], elapsed + (sum(steps) or until)
        rows = np.array([arithmetic.end(x, True) for x in point[:-1]]).reshape(self.motion.shape)
        masses = np.array(list(map(fraction, configuration.masses)))
        members = [sorted({configuration.owners[row] for row in group}) for group in groups]
        centres = [masses[each] @ rows[each] / masses[each].sum() for each in members]
        return -1 / beta - max(a @ b for i, a in enumerate(centres) for b in centres[:i])


def _bisect(
    fate_at: Callable[[Fraction], Clusters | None], lo: Fraction, hi: Fraction, width: Fraction
) -> tuple[Fraction, Fraction, Sequence[Clusters]]:
    lower, upper = fate_at(lo), fate_at(hi)
    if lower is None or upper is None:
        raise Refusal(
            "not-trapped", f"no trapping test passes at beta = {spell(hi if lower else lo)}; `fate` says more"
        )
    if lower == upper:
        raise Refusal("same-fate", f"in floats both ends have the fate {lower}; it may still change twice in between")
    while hi - lo > width:
        for share in _NUDGES:
            if (found := fate_at(beta := lo + share * (hi - lo))) is not None:
                break
        else:
            raise Refusal("not-trapped", f"no trapping test passes between {float(lo)!r} and {float(hi)!r}")
        lo, hi, upper = (beta, hi, upper) if found == lower else (lo, beta, found)
    return lo, hi, (lower, upper)


def _secant(
    explorer: _Explorer, lo: Fraction, hi: Fraction, groups: Clusters, width: Fraction, hints: Hints
) -> Fraction:
    # The groups' centres settle twice as fast as their members do.
    until = 10 - math.log(width) / 2

    def gap_at(beta: Fraction) -> Fraction:
        return fraction(hints.recall(f"gap at {spell(beta)}", str, lambda: str(explorer.gap(beta, groups, until))))

    (a, gap_a), (b, gap_b) = ((beta, gap_at(beta)) for beta in (lo, hi))
    for _ in range(12):
        if gap_a == gap_b:
            break
        step = decimal_step(width / 1000)
        root = round((b - gap_b * (b - a) / (gap_b - gap_a)) / step) * step
        if 1000 * abs(root - a) * abs(root - b) < width:  # the secant's error is about that product
            return root
        if abs(root - b) > 1000 * _FLOAT_LIMIT:
            break
        (a, gap_a), (b, gap_b) = (b, gap_b), (root, gap_at(root))
    raise Refusal(
        "no-convergence",
        f"the change near beta = {float(lo)!r} is not a simple crossing of c*; ask for a wider bracket",
    )


def threshold(
    tokens: Any, between: Any, width: Number, *, arithmetic: str = "fast", timeout: float = 900, **model: Unpack[Model]
) -> ThresholdResult:
    """Find a bracket no wider than `width`, within `between`, whose ends have different proved fates.

    It moves to Arb, at enough precision, when doubles are not enough. After an interruption or a timeout, the same
    call goes on with the search for the bracket; the two proofs are always made afresh.
    """
    subject, span, wanted = read_subject(tokens, **model), Enclosure.read(between), fraction(width)
    if span.lo == span.hi or max(-span.lo, span.hi) > MAX_MAGNITUDE or wanted < MIN_WIDTH:
        raise InputError(
            f"give two different values of beta up to {MAX_MAGNITUDE:g}, and a width of at least {float(MIN_WIDTH):g}"
        )
    fast, first = intervals(), intervals(arithmetic)
    tolerance = float(min(wanted, _FAST_LIMIT)) / 1e7
    precise = intervals("arb", 64 * math.ceil((4 - math.log2(tolerance)) / 64))
    hints = Hints("threshold", subject, span.spelled(), spell(wanted))

    def search_and_check() -> ThresholdResult:
        deadline = time.process_time() + timeout
        explorer = _Explorer(subject, fast, 2.0**-54)

        def fate_at(beta: Fraction) -> Clusters | None:
            return hints.recall(f"fate at {spell(beta)}", Clusters | None, lambda: explorer.float_fate(beta))

        lo, hi, fates = _bisect(fate_at, Fraction(span.lo), Fraction(span.hi), max(wanted / 8, _FLOAT_LIMIT))
        centre = (lo + hi) / 2
        if wanted / 8 < _FLOAT_LIMIT:
            centre = _secant(_Explorer(subject, precise, 100 * tolerance), lo, hi, max(fates, key=len), wanted, hints)
        step = decimal_step(wanted / 4)
        lower = max(round((centre - wanted / 2) / step) * step, span.lo)
        bracket = Enclosure(lower, min(lower + wanted, span.hi))
        if hi - lo > _FLOAT_LIMIT and tuple(fate_at(fraction(beta)) for beta in bracket) != fates:
            bracket = Enclosure(lo, hi)  # another change is nearby
        plans = [(first, None)] * (wanted >= _FAST_LIMIT) + [(precise, Effort(tolerance, 0.03))]
        for chosen, effort in plans:
            try:
                ends = [Starts(**subject.parts(), beta=beta) for beta in bracket.spelled()]
                near = Effort.tightest(chosen) if wanted < 1e-5 else None
                found = [find_fate(end, chosen, deadline - time.process_time(), effort=effort or near) for end in ends]
                break
            except Refusal as refusal:
                if refusal.reason not in ("lost-enclosure", "not-trapped") or chosen is precise:
                    raise
        (below, lower_witness), (above, upper_witness) = found
        if below == above:
            raise Refusal("same-fate", "both ends of the bracket that floats suggested have the same proved fate")
        statement = ThresholdStatement(**subject.parts(), bracket=bracket.spelled(), clusters=(below, above))
        certificate = KIND.certificate(
            Verdict.PROVED, statement, ThresholdWitness((lower_witness, upper_witness)), chosen
        )
        return ThresholdResult.of(certificate, bracket=bracket, clusters=(below, above))

    result = conclude(ThresholdResult, search_and_check)
    if result.reason != "timeout":
        hints.forget()
    return result
