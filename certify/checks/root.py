"""Existence and uniqueness of a root, by Krawczyk's test."""

from typing import Any

import numpy as np

from certify.arithmetic.base import Values
from certify.arithmetic.intervals import Intervals
from certify.certificates import Kind, Pair, Record, listing
from certify.function import Function, StoredFunction, describe_function
from certify.numbers import Enclosure, exact, fraction
from certify.results import Refusal, Verdict, require
from certify.support.errors import InputError


class RootStatement(Record):
    function: StoredFunction
    box: list[Pair]


class RootWitness(Record):
    centre: list[str]
    radius: list[str]


class NoContraction(Refusal):
    def __init__(self, offsets: Values) -> None:
        super().__init__(
            "no-contraction",
            "Krawczyk's operator does not map the box into itself; the root may be multiple or not isolated, "
            "or a parameter's range too wide",
        )
        self.offsets = offsets


def precondition(matrix: Values, arithmetic: Intervals) -> tuple[Values, Values]:
    """Some exact matrix C near the inverse, and an enclosure of I - C A for every A in `matrix`.

    In a batch, a matrix that cannot be inverted gets C = 0, with which no test passes.
    """
    size = matrix.shape[-1]
    inverses = [arithmetic.approximate_inverse(matrix[:, *index]) for index in np.ndindex(matrix.shape[1:-2])]
    if matrix.ndim == 3 and inverses[0] is None:
        raise Refusal("singular-jacobian", "the matrix cannot be inverted; a root may be multiple or not isolated")
    inverse = np.array([arithmetic.point(np.zeros((size, size))) if each is None else each for each in inverses])
    preconditioner = arithmetic.thin(inverse.reshape(matrix.shape[1:]))
    defect = arithmetic.negate(arithmetic.matmul(preconditioner, matrix))
    diagonal = np.arange(size)
    ones = arithmetic.doubles(np.ones(matrix.shape[1:-1]))
    defect[..., diagonal, diagonal] = arithmetic.add(defect[..., diagonal, diagonal], ones)
    return preconditioner, defect


def check_invertible(matrix: Values, arithmetic: Intervals) -> tuple[Values, Values]:
    """If each row of |I - C A| sums to less than 1, then A is invertible. Returns C and bounds on those sums."""
    preconditioner, defect = precondition(matrix, arithmetic)
    sums = arithmetic.row_sums(arithmetic.absolute(defect))[1]
    if not (sums < 1).all():
        raise Refusal("singular-jacobian", "the matrix is singular, or too near it for this precision")
    return preconditioner, sums


def krawczyk_test(
    function: Function, centre: Values, radius: Values, arithmetic: Intervals, parameters: Values | None = None
) -> tuple[Values, Any]:
    """Krawczyk's theorem, for X = c + [-r, r] with c in `centre` and r in `radius`, or for a batch of them.

    Let f: R^n -> R^n be smooth on X, let J enclose its Jacobian there, and let C be any matrix. If

        D = -C f(c) + (I - C J) [-r, r]    has |D| < r in each component,

    then f has exactly one root in X, the root is simple, and it lies in c + D. Since f(c) and J are enclosed
    over `parameters` (by default, their whole ranges), this holds for each of their values.
    Returns D, and whether the hypotheses hold.
    """
    require_square(function)
    around = np.array([arithmetic.opposite(radius[1]), radius[1]])
    require((radius[0] > 0).all(), "a radius is not positive")
    box = arithmetic.add(centre, around)
    on_box = arithmetic.run(function.jacobian_graph, with_parameters(function, box, arithmetic, parameters))
    if centre.ndim == 2 and not on_box.smooth:
        raise Refusal("not-smooth", "the function is not known to be defined and smooth around the point")
    at_centre = arithmetic.run(function.graph, with_parameters(function, centre, arithmetic, parameters)).values
    preconditioner, defect = precondition(on_box.values[..., 1:], arithmetic)
    step = arithmetic.matvec(preconditioner, at_centre.reshape(centre.shape))
    offsets = arithmetic.subtract(arithmetic.matvec(defect, around), step)
    return offsets, on_box.smooth & (arithmetic.magnitude(offsets) < radius[0]).all(axis=-1)


def krawczyk(function: Function, centre: Values, radius: Values, arithmetic: Intervals) -> Values:
    """The D of `krawczyk_test` on one box, which must pass."""
    offsets, holds = krawczyk_test(function, centre, radius, arithmetic)
    if not holds:
        raise NoContraction(offsets)
    return offsets


def with_parameters(function: Function, x: Values, arithmetic: Intervals, parameters: Values | None = None) -> Values:
    """The inputs of the function's graph."""
    if not function.ranges:
        return x
    if parameters is None:
        parameters = arithmetic.from_enclosures(list(function.ranges.values()))
    return np.concatenate([x, parameters], axis=-1)


def require_square(function: Function) -> None:
    if function.graph.outputs.size != len(function.variables):
        raise InputError(
            f"{function.graph.outputs.size} equations in {len(function.variables)} variables: "
            "an isolated root needs as many equations as variables"
        )


def enclose_root(function: Function, witness: RootWitness, arithmetic: Intervals) -> list[Enclosure]:
    """An enclosure of the only root within the witness's radius of its centre."""
    function.require_length(len(witness.centre))
    function.require_length(len(witness.radius))
    centre, radius = (arithmetic.rationals(list(map(exact, part))) for part in (witness.centre, witness.radius))
    offsets = arithmetic.enclosures(krawczyk(function, centre, radius, arithmetic))
    return [Enclosure(c + lo, c + hi) for c, (lo, hi) in zip(map(fraction, witness.centre), offsets, strict=True)]


def check(statement: RootStatement, witness: RootWitness, arithmetic: Intervals) -> Verdict:
    """A box that contains c + D and lies in X holds that root and no other."""
    function = Function.load(statement.function)
    function.require_length(len(statement.box))
    roots = enclose_root(function, witness, arithmetic)
    for side, root, c, r in zip(statement.box, roots, witness.centre, witness.radius, strict=True):
        stated = Enclosure.read(side)
        require(stated.covers(root), f"the root is enclosed in {root.rounded()}, which {stated} does not cover")
        unique_in = Enclosure(fraction(c) - fraction(r), fraction(c) + fraction(r))
        require(unique_in.covers(stated), f"the witness does not show that the root is the only one in {stated}")
    return Verdict.PROVED


def describe(statement: RootStatement, verdict: Verdict) -> str:
    sides = zip(statement.function.variables, statement.box, strict=True)
    box = listing([f"{name} in {Enclosure.read(side)}" for name, side in sides])
    return f"Let {describe_function(statement.function)}. Then f has exactly one root, a simple one, with {box}."


KIND = Kind("root", 1, RootStatement, RootWitness, check, describe)
