"""One root near a guess: Newton, then Krawczyk's check, at rising precision."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np
from flint import fmpq, fmpq_mat

from certify.arithmetic.arb import DEFAULT_PRECISION, MAX_PRECISION, Arb
from certify.arithmetic.base import Regularity, Values
from certify.arithmetic.choice import ladder
from certify.arithmetic.exact import Exact, objects
from certify.arithmetic.floats import Floats
from certify.arithmetic.intervals import Intervals
from certify.certificates import Certificate
from certify.checks.root import KIND, NoContraction, RootStatement, RootWitness, krawczyk, require_square
from certify.function import Function, constants_graph
from certify.numbers import Enclosure, decimal_step, exact, nearest_float, spell
from certify.results import Refusal, Result, Verdict, conclude
from certify.search.arguments import name_point
from certify.search.newton import newton
from certify.support.errors import InputError

DEFAULT_TIMEOUT = 20.0
MAX_VARIABLES = 4_000
MAX_DIGITS = 10_000
_MAX_DIAGNOSED = 100
_RUNAWAY = 1e12


@dataclass(frozen=True)
class FoundRoot:
    """What passed Krawczyk's check, as exact ends of its arithmetic."""

    arithmetic: Intervals
    centre: Values
    radius: Values
    offsets: Values

    def __post_init__(self) -> None:
        if self.arithmetic.name == "arb":
            ends = [*self.centre, *self.radius]
            if any(self.arithmetic.end(end, False) != self.arithmetic.end(end, True) for end in ends):
                raise Refusal("too-large", "the root is too large or too small to write; rescale the variables")

    def _exactly(self, ends: Values) -> list[Fraction]:
        return [Fraction(self.arithmetic.end(end, True)) for end in ends]

    def is_tight(self) -> bool:
        """Whether the box gives at least eight digits of the root's largest entry, or of 1 if the root may be 0."""
        width = self.arithmetic.magnitude(self.offsets).max()
        size = self.arithmetic.magnitude(self.arithmetic.thin(self.centre)).max()
        return bool(width * 1e8 <= (size if size > width else 1))

    def has_digits(self, digits: int) -> bool:
        """Whether each side has so many decimal places and, unless the entry may be 0, significant digits."""
        centres, offsets = map(self._exactly, (self.centre, self.arithmetic.magnitude(self.offsets)))
        sizes = [min(1, abs(c) - offset) if abs(c) > offset else 1 for c, offset in zip(centres, offsets, strict=True)]
        return all((side.hi - side.lo) * 10**digits <= size for side, size in zip(self.box(), sizes, strict=True))

    def witness(self) -> RootWitness:
        return RootWitness(*([spell(q) for q in self._exactly(ends)] for ends in (self.centre, self.radius)))

    def box(self) -> list[Enclosure]:
        """Between c + D and the box of uniqueness, with room for another machine's rounding."""
        columns = (self.centre, self.radius, self.arithmetic.magnitude(self.offsets))
        sides = []
        for c, r, offset in zip(*map(self._exactly, columns), strict=True):
            half = min(offset * 5 / 4 + r / 2**20, (offset + r) / 2)
            sides.append(Enclosure(c - half, c + half).rounded(decimal_step(min(half / 8, r - half))))
        return sides


@dataclass(kw_only=True)
class RootResult(Result):
    variables: list[str]

    @property
    def box(self) -> list[Enclosure] | None:
        """One enclosure for each variable. The box holds exactly one root."""
        return None if self.certificate is None else list(map(Enclosure.read, self.certificate.statement.box))

    def details(self) -> dict[str, Any]:
        return {"variables": self.variables, "box": self.certificate and self.certificate.statement.box}


def prove_root(
    function: Any,
    guess: Any,
    parameters: Mapping[Any, Any] | None = None,
    *,
    arithmetic: str = "fast",
    precision: int | None = None,
    digits: int | None = None,
    timeout: float = DEFAULT_TIMEOUT,
) -> RootResult:
    """Prove that a small box, reached from `guess`, holds exactly one root.

    `guess` maps each variable's name to a value; for a Python function it may be a vector. Precision is raised
    as needed, up to 1024 bits and within `timeout` seconds of CPU time. With `digits`, each side
    of the box gives that many decimal places, and that many significant digits unless it may be 0.
    """
    check_digits(digits)
    rungs = ladder(arithmetic, precision)
    system, values = name_point(function, guess, parameters)
    require_square(system)
    if digits is not None:
        system.require_no_ranges()
    start = guess_floats(values)

    def search_and_check() -> RootResult:
        deadline = time.process_time() + timeout
        found = find_root(system, start, rungs, timeout)
        if digits is not None:
            bits = max(found.arithmetic.precision, DEFAULT_PRECISION)
            found = refine_root(system, found.centre, bits, digits, deadline - time.process_time())

        def certificate() -> Certificate:
            statement = RootStatement(system.stored(), [side.spelled() for side in found.box()])
            return KIND.certificate(Verdict.PROVED, statement, found.witness(), found.arithmetic)

        return RootResult(verdict=Verdict.PROVED, make_certificate=certificate, variables=system.variables)

    return conclude(RootResult, search_and_check, variables=system.variables)


def guess_floats(guess: Sequence[Any]) -> Any:
    """A guess is only a hint, so any float will do."""
    if len(guess) > MAX_VARIABLES:
        raise InputError(f"{len(guess)} variables is past the limit of {MAX_VARIABLES}")

    def number(value: Any) -> float:
        if isinstance(value, str):
            return Floats().run(constants_graph([value]), np.empty(0)).values[0]
        return value if isinstance(value, float) else nearest_float(exact(value))

    start = np.array([number(value) for value in guess], float)
    if not np.isfinite(start).all():
        raise InputError("each value of the guess must be a finite double")
    return start


def find_root(
    function: Function, start: Any, rungs: Sequence[Intervals], timeout: float = DEFAULT_TIMEOUT
) -> FoundRoot:
    deadline = time.process_time() + timeout
    x, refusal, loose = start, None, None
    for arithmetic in rungs:
        x, converged = newton(function, x if x.dtype == object else arithmetic.point(x), arithmetic, deadline)
        try:
            found = _inflate(function, x, arithmetic, deadline)
            if function.ranges or found.is_tight():
                return found
            loose = found
        except Refusal as failure:
            if refusal is None and loose is None:
                _diagnose(function, start, 1e-15)
            refusal = failure if converged or failure.reason != "no-contraction" else _no_convergence()
            if not converged and np.abs(x.astype(float)).max() > _RUNAWAY * (1 + np.abs(start.astype(float)).max()):
                refusal = _no_convergence()
                if arithmetic.name == "arb":  # more bits will not bring it back
                    break
        if time.process_time() > deadline:
            break
        if not converged and x.dtype != object:
            x = start  # rounding may have led the floats astray
    if loose is not None:
        return loose
    assert refusal is not None
    _diagnose(function, x, 1e-30)
    if time.process_time() > deadline:
        raise Refusal("timeout", f"stopped after {timeout:g} s at {arithmetic.precision} bits, with {refusal}")
    raise refusal


def check_digits(digits: int | None) -> None:
    if digits is not None and not (type(digits) is int and 1 <= digits <= MAX_DIGITS):
        raise InputError(f"digits must be a whole number from 1 to {MAX_DIGITS}, not {digits}")


def refine_root(function: Function, start: Any, precision: int, digits: int | None, timeout: float) -> FoundRoot:
    """The root next to `start`, on Arb at `precision` bits or as many more as `digits` needs."""
    deadline = time.process_time() + timeout
    precision = max(precision, 5 * (digits or 0) + 32)  # the box's radius has 0.7 of the precision
    while precision <= MAX_PRECISION:
        found = find_root(function, start, [Arb(precision)], deadline - time.process_time())
        if digits is None or found.has_digits(digits):
            return found
        start, precision = found.centre, precision + max(128, precision // 8)
    raise Refusal("too-many-digits", f"{digits} digits need more than the limit of {MAX_PRECISION} bits")


def _no_convergence() -> Refusal:
    return Refusal("no-convergence", "Newton's method did not settle from this guess; try another guess")


def _inflate(function: Function, centre: Values, arithmetic: Intervals, deadline: float) -> FoundRoot:
    """Start from a box that is generous for this precision, and widen it where the check asks for more."""

    def scaled(ends: Values, factor: fmpq) -> Values:
        return arithmetic.multiply(arithmetic.thin(ends), arithmetic.rationals([factor]))[1]

    sizes = arithmetic.magnitude(arithmetic.thin(centre))
    floor = scaled(sizes.max(keepdims=True) if (sizes > 0).any() else arithmetic.point([1.0]), fmpq(1, 1024))
    radius = scaled(np.maximum(sizes, floor), fmpq(1, 2) ** (arithmetic.precision * 7 // 10))
    tries, growth = (12, fmpq(5, 4)) if function.ranges else (2, fmpq(2))
    failure = None
    for _ in range(tries):
        try:
            offsets = krawczyk(function, arithmetic.thin(centre), arithmetic.thin(radius), arithmetic)
            return FoundRoot(arithmetic, centre, radius, offsets)
        except NoContraction as latest:
            failure = latest
        except Refusal as latest:
            raise failure or latest from None  # a box that grew into a singularity has failed to contract
        radius = np.maximum(radius, scaled(arithmetic.magnitude(failure.offsets), growth))
        if not (radius < np.inf).all() or time.process_time() > deadline:
            break
    assert failure is not None
    raise failure


def _diagnose(function: Function, near: Values, tolerance: float) -> None:
    """Refuse by name if the point is a simple fraction at which exact arithmetic shows why no box can pass."""
    floats = np.array([float(value) for value in near])
    if function.ranges or len(near) > _MAX_DIAGNOSED or not np.isfinite(floats).all():
        return
    point = [Fraction(value).limit_denominator(10**6) for value in floats]
    if np.abs(np.array(point, float) - floats).max() > tolerance:
        return
    inputs = objects([exact(value) for value in point])
    try:
        values, regularity = Exact(max_atoms=0).run(function.graph, inputs)
        if regularity < Regularity.DEFINED or any(value != 0 for value in values.flat):
            return
        rows = Exact(max_atoms=0).run(function.jacobian_graph, inputs).values[:, 1:].tolist()
    except Refusal:
        return
    if regularity != Regularity.SMOOTH:
        raise Refusal("not-smooth", "the function is exactly 0 at the point reached, and is not smooth there")
    if fmpq_mat(rows).det() == 0:
        raise Refusal(
            "singular-jacobian",
            "the point reached is an exact root whose Jacobian is exactly singular, so it is multiple or not "
            "isolated; remove any symmetry, or check the residual there instead",
        )
