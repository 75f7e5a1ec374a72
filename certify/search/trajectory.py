"""Enclosing the solutions of a user's ODE."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from certify.certificates import Certificate
from certify.checks.stepping import hull
from certify.checks.trajectory import KIND, TrajectoryStatement, TrajectoryWitness, set_up
from certify.function import Function, constant_text
from certify.numbers import Enclosure, Number, fraction
from certify.results import Refusal, Result, Verdict, conclude
from certify.search.pieces import DEFAULT_TIMEOUT, Piece, Stopped, choose_arithmetic, find_pieces, gather, stated
from certify.search.unused import ignoring_unused
from certify.support.errors import InputError

MAX_VARIABLES = 1_000


@dataclass(kw_only=True)
class TrajectoryResult(Result):
    variables: list[str]
    state: list[Enclosure] | None = None
    range: list[Enclosure] | None = None
    reached: float | None = None  # when undecided, about how far the proof got
    last_state: list[Enclosure] | None = None  # and where the solutions that it was following were then
    _tubes: Callable[[], list[tuple[Enclosure, list[Enclosure]]]] = field(default=list, repr=False)

    def tubes(self) -> list[tuple[Enclosure, list[Enclosure]]]:
        """For each step, its times and a box that holds the solutions then. Each piece of a cut set has its own."""
        return self._tubes()

    def details(self) -> dict[str, Any]:
        boxes: dict[str, Any] = {"state": self.state, "range": self.range, "last_state": self.last_state}
        spelled = {key: box and [side.spelled() for side in box] for key, box in boxes.items()}
        return {"variables": self.variables, "reached": self.reached} | spelled


def make_field(
    derivatives: Any, initial: Any, parameters: Mapping[Any, Any] | None
) -> tuple[Function, list[tuple[str, str]]]:
    """The field, with time as its last variable, and both ends of each variable's start."""
    starts = {str(k): v for k, v in initial.items()} if isinstance(initial, Mapping) else None
    if isinstance(derivatives, Mapping):
        names = list(map(str, derivatives))
        if starts is None or set(starts) != set(names) or not names:
            unmatched = sorted(set(starts or ()) ^ set(names))
            raise InputError(
                "each variable needs a derivative and an initial value"
                + "".join(f"; {n!r} lacks one" for n in unmatched[:1])
            )
        source: Any = [part if hasattr(part, "free_symbols") else constant_text(part) for part in derivatives.values()]
        if any(isinstance(part, str) and "=" in part for part in source):
            raise InputError("a derivative is a formula, with no '='")
    elif callable(derivatives):
        if starts is None:
            values = initial if isinstance(initial, list | tuple | np.ndarray) else [initial]
            starts = {f"x{i}": value for i, value in enumerate(values)}
        names = list(starts)

        def source(v: Any, **named: Any) -> Any:
            return derivatives(v[-1], v[:-1], **named)

    else:
        raise InputError("give the derivatives as a mapping from each variable to a formula, or as a function f(t, x)")
    if len(names) > MAX_VARIABLES:
        raise InputError(f"{len(names)} variables is past the limit of {MAX_VARIABLES}")
    taken = {*names, *map(str, parameters or {})}
    function = ignoring_unused(Function(source, [*names, "time" if "t" in taken else "t"], parameters))
    if function.graph.outputs.size != len(names):
        raise InputError(f"{function.graph.outputs.size} derivatives for {len(names)} variables")
    return function, [_ends(name, starts[name]) for name in names]


def _ends(name: str, value: Any) -> tuple[str, str]:
    ends = (
        value.split("..")
        if isinstance(value, str)
        else value
        if isinstance(value, list | tuple | np.ndarray)
        else [value]
    )
    if len(ends) not in (1, 2) or (isinstance(value, str) and "..." in value):
        raise InputError(f"the start of {name!r} must be a number, or a range with two ends, as in 0..0.5")
    return constant_text(ends[0]), constant_text(ends[-1])


def integrate(
    derivatives: Any,
    initial: Any,
    until: Any,
    parameters: Mapping[Any, Any] | None = None,
    *,
    arithmetic: str = "fast",
    precision: int | None = None,
    timeout: float = DEFAULT_TIMEOUT,
    resolution: Number | None = None,
) -> TrajectoryResult:
    """Enclose every solution from t = 0 to `until`, which may be negative.

    `derivatives` maps each variable to a formula, in which `t` may appear, or is a function f(t, x) of a vector.
    Each initial value, and each parameter, is a number, a constant formula or a range. `resolution` rounds the
    stated bounds outward to its multiples, so that they are the same on every machine.
    """
    chosen, end = choose_arithmetic(arithmetic, precision), constant_text(until)
    function, starts = make_field(derivatives, initial, parameters)
    names = function.variables[:-1]
    try:
        equation, box = set_up(function, starts, end, chosen)
    except Refusal as refusal:
        if refusal.reason != "floating-point-mode":
            raise InputError(refusal.advice) from None
        return TrajectoryResult.undecided(refusal, variables=names)

    def search_and_check() -> TrajectoryResult:
        try:
            pieces = find_pieces(equation, box, timeout)
        except Stopped as stop:
            last = stated(stop.state[:, : len(names)], chosen)
            return TrajectoryResult.undecided(stop, variables=names, reached=stop.reached, last_state=last)
        final, witness = gather(pieces)
        stretches = [stretch for piece in pieces if isinstance(piece, Piece) for stretch in piece.stretches]
        throughout = hull(np.concatenate([box[:, None], *(stretch.tubes for stretch in stretches)], axis=1))
        state, whole = (stated(x[:, : len(names)], chosen, resolution) for x in (final, throughout))

        def certificate() -> Certificate:
            boxes = ([side.spelled() for side in sides] for sides in (state, whole))
            statement = TrajectoryStatement(function.stored(), starts, end, *boxes)
            return KIND.certificate(Verdict.PROVED, statement, TrajectoryWitness(witness), chosen)

        def tubes() -> list[tuple[Enclosure, list[Enclosure]]]:
            (unit,) = chosen.enclosures(equation.unit)
            return [
                (Enclosure(min(times), max(times)), chosen.enclosures(stretch.tubes[:, k, : len(names)]))
                for stretch in stretches
                for k in range(len(stretch.times) - 1)
                for times in [sorted(fraction(s) * u for s in stretch.times[k : k + 2] for u in unit)[1:3]]
            ]

        return TrajectoryResult(
            verdict=Verdict.PROVED,
            make_certificate=certificate,
            variables=names,
            state=state,
            range=whole,
            _tubes=tubes,
        )

    return conclude(TrajectoryResult, search_and_check, variables=names)
