"""Existence and uniqueness of a root, by Krawczyk's test."""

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
    """Some exact matrix C near the inverse, and an enclosure of I - C A for every A in `matrix`."""
    inverse = arithmetic.approximate_inverse(matrix)
    if inverse is None:
        raise Refusal("singular-jacobian", "the matrix cannot be inverted; a root may be multiple or not isolated")
    preconditioner = arithmetic.thin(inverse)
    defect = arithmetic.negate(arithmetic.matmul(preconditioner, matrix))
    diagonal = np.arange(len(inverse))
    defect[:, diagonal, diagonal] = arithmetic.add(
        defect[:, diagonal, diagonal], arithmetic.doubles(np.ones(len(inverse)))
    )
    return preconditioner, defect


def check_invertible(matrix: Values, arithmetic: Intervals) -> tuple[Values, Values]:
    """If each row of |I - C A| sums to less than 1, then A is invertible. Returns C and bounds on those sums."""
    preconditioner, defect = precondition(matrix, arithmetic)
    sums = arithmetic.row_sums(arithmetic.absolute(defect))[1]
    if not (sums < 1).all():
        raise Refusal("singular-jacobian", "the matrix is singular, or too near it for this precision")
    return preconditioner, sums


def krawczyk(function: Function, centre: Values, radius: Values, arithmetic: Intervals) -> Values:
    """Krawczyk's theorem, for X = c + [-r, r] with c in `centre` and r in `radius`.

    Let f: R^n -> R^n be smooth on X, let J enclose its Jacobian there, and let C be any matrix. If

        D = -C f(c) + (I - C J) [-r, r]    has |D| < r in each component,

    then f has exactly one root in X, the root is simple, and it lies in c + D. Since f(c) and J are enclosed
    over the parameters' ranges, this holds for each value of the parameters. Returns D.
    """
    require_square(function)
    around = np.array([arithmetic.opposite(radius[1]), radius[1]])
    require((radius[0] > 0).all(), "a radius is not positive")
    on_box = function.on_intervals(arithmetic, arithmetic.add(centre, around), jacobian=True)
    if not on_box.smooth:
        raise Refusal("not-smooth", "the function is not known to be defined and smooth around the point")
    at_centre = function.on_intervals(arithmetic, centre).values.reshape(2, -1)
    preconditioner, defect = precondition(on_box.values[:, :, 1:], arithmetic)
    offsets = arithmetic.subtract(arithmetic.matvec(defect, around), arithmetic.matvec(preconditioner, at_centre))
    if not (arithmetic.magnitude(offsets) < radius[0]).all():
        raise NoContraction(offsets)
    return offsets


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
