"""Eigenvalues: with exact multiplicities for a rational matrix, and in counted groups for an interval matrix."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from flint import fmpq, fmpq_mat, fmpz

from certify.arithmetic.base import Values
from certify.arithmetic.intervals import Intervals
from certify.certificates import Kind, Pair, Record, listing
from certify.checks.polynomial_sign import complex_roots, rising_precisions
from certify.checks.root import check_invertible
from certify.numbers import Enclosure, End, exact, fraction
from certify.results import Refusal, Verdict, require

MAX_SIZE = 1_000
MAX_EXACT_SIZE = 300
MAX_EXACT_BITS = 2**22  # the size times the bits of an entry, over a common denominator


class StoredEigenvalue(Record):
    real: Pair
    imag: Pair
    multiplicity: int


class Eigenvalue(NamedTuple):
    """A rectangle of the complex plane, and how many eigenvalues it holds, counted with multiplicity."""

    real: Enclosure
    imag: Enclosure
    multiplicity: int

    @staticmethod
    def load(stored: StoredEigenvalue) -> Eigenvalue:
        return Eigenvalue(Enclosure.read(stored.real), Enclosure.read(stored.imag), stored.multiplicity)

    def stored(self) -> StoredEigenvalue:
        return StoredEigenvalue(self.real.spelled(), self.imag.spelled(), self.multiplicity)

    def meets(self, other: Eigenvalue) -> bool:
        return self.real.meets(other.real) and self.imag.meets(other.imag)

    def covers(self, other: Eigenvalue) -> bool:
        return self.real.covers(other.real) and self.imag.covers(other.imag)

    def __str__(self) -> str:
        lo, hi = self.imag
        imag = f" - {Enclosure(-hi, -lo)} i" if hi < 0 else f" + {self.imag} i" * (self.imag != (0, 0))
        return f"{self.real}{imag} (x{self.multiplicity})"


class Basis(Record):
    """Approximate eigenvectors, as columns. A value (a, b) with b != 0 is a +- ib, and takes two: Re v, Im v."""

    values: list[tuple[float, float]]
    vectors: list[list[float]]


class SpectrumStatement(Record):
    matrix: list[list[str | Pair]]
    eigenvalues: list[StoredEigenvalue]
    grouped: bool  # whether a rectangle may hold several distinct eigenvalues
    binary: bool = False


class SpectrumWitness(Record):
    basis: Basis | None = None


def overlaps(rectangles: Sequence[Eigenvalue]) -> Iterator[tuple[int, int]]:
    order = sorted(range(len(rectangles)), key=lambda i: rectangles[i].real.lo)
    for position, i in enumerate(order):
        for j in order[position + 1 :]:
            if rectangles[j].real.lo > rectangles[i].real.hi:
                break
            if rectangles[i].meets(rectangles[j]):
                yield i, j


def exact_eigenvalues(matrix: fmpq_mat) -> Iterator[list[Eigenvalue]]:
    """The distinct roots of the characteristic polynomial, with their multiplicities, ever more tightly."""
    common = fmpz(1)
    for entry in matrix.entries():
        common = common.lcm(entry.q)
        if matrix.nrows() * (entry * common).height_bits() > MAX_EXACT_BITS:
            raise Refusal("too-large", "the entries have too many digits for exact eigenvalues; give them as ranges")
    factors = matrix.charpoly().factor()[1]
    for precision in rising_precisions(128):
        yield [Eigenvalue(*root, int(k)) for factor, k in factors for root in complex_roots(factor, precision)]


def gershgorin_squares(matrix: Values, basis: Basis, arithmetic: Intervals) -> list[Eigenvalue]:
    """Squares around Gershgorin discs, for every A in `matrix`.

    Let V be the basis, L the block-diagonal matrix of its values, and E = I - C V with row sums e < 1. Then
    V^-1 A V = L + F with F = R + E F and R = C (A V - V L), so the row sums of |F| are at most
    s = r + e max(r) / (1 - max(e)), where r bounds those of |R|. Diagonalising each 2 x 2 block of L by
    [[1, 1], [i, -i]] at most doubles a column's weight and averages the block's two rows. So the radius
    s_k + s_partner(k) is enough, a real value being its own partner.
    """
    size = matrix.shape[1]
    centres = [(a, sign * b) for a, b in basis.values for sign in ((1, -1) if b else (1,))]
    require(
        len(centres) == size and {len(row) for row in basis.vectors} | {len(basis.vectors)} == {size},
        "the basis has the wrong size",
    )
    require(np.isfinite(centres).all() and np.isfinite(basis.vectors).all(), "the basis is not finite")
    partners = np.arange(size) + np.array([step for _, b in basis.values for step in ((1, -1) if b else (0,))])
    blocks = np.zeros((size, size))
    blocks[np.arange(size), partners] = [b for _, b in centres]
    blocks[np.arange(size), np.arange(size)] = [a for a, _ in centres]

    vectors = arithmetic.doubles(np.array(basis.vectors))
    inverse, defects = check_invertible(vectors, arithmetic)
    residual = arithmetic.subtract(
        arithmetic.matmul(matrix, vectors), arithmetic.matmul(vectors, arithmetic.doubles(blocks))
    )
    residuals = arithmetic.row_sums(arithmetic.absolute(arithmetic.matmul(inverse, residual)))
    r = [bound.hi for bound in arithmetic.enclosures(residuals)]
    e = [arithmetic.end(defect, True) for defect in defects]
    require(not any(isinstance(bound, float) for bound in r), "the matrix overflows this arithmetic")
    spill = max(r) / (1 - max(e))
    sums = [r_k + e_k * spill for r_k, e_k in zip(r, e, strict=True)]

    def around(centre: float, radius: End) -> Enclosure:
        return Enclosure(fraction(np.float64(centre)) - radius, fraction(np.float64(centre)) + radius)

    radii = [sums[k] + sums[partner] for k, partner in enumerate(partners)]
    return [Eigenvalue(around(a, radius), around(b, radius), 1) for (a, b), radius in zip(centres, radii, strict=True)]


def reach(stated: Eigenvalue) -> Eigenvalue:
    """A real matrix's only eigenvalue in a square that is symmetric about the real axis is real."""
    if stated.imag != (0, 0) or stated.multiplicity != 1 or not stated.real.is_bounded():
        return stated
    half = (stated.real.hi - stated.real.lo) / 2
    return stated._replace(imag=Enclosure(-half, half))


def _assign(stated: Sequence[Eigenvalue], found: Sequence[Eigenvalue]) -> list[list[Eigenvalue]] | None:
    """What each of the disjoint stated rectangles holds, or None if something found is in none of them."""
    require(next(overlaps(stated), None) is None, "two of the stated eigenvalues overlap")
    held = [[item for item in found if rectangle.covers(item)] for rectangle in stated]
    if sum(map(len, held)) != len(found):
        return None
    for rectangle, items in zip(stated, held, strict=True):
        count = sum(item.multiplicity for item in items)
        require(count == rectangle.multiplicity > 0, f"{rectangle} holds {count} eigenvalues")
    return held


def check_exact(matrix: fmpq_mat, stated: Sequence[Eigenvalue]) -> None:
    """Each stated rectangle holds one distinct eigenvalue, of that algebraic multiplicity, and none is left out."""
    for found in exact_eigenvalues(matrix):
        require(all(any(map(item.meets, stated)) for item in found), "an eigenvalue is left out")
        if (held := _assign(stated, found)) is not None:
            require(all(len(items) == 1 for items in held), "distinct eigenvalues are stated as one")
            return
    require(False, "an eigenvalue is too near the edge of its stated bounds")


def check_grouped(matrix: Values, stated: Sequence[Eigenvalue], basis: Basis | None, arithmetic: Intervals) -> None:
    """By Gershgorin's theorem, k discs that meet no other disc hold exactly k eigenvalues between them."""
    require(basis is not None, "the basis is missing")
    assert basis is not None
    squares = gershgorin_squares(matrix, basis, arithmetic)
    require(_assign(list(map(reach, stated)), squares) is not None, "a Gershgorin disc leaves the stated bounds")


def read_entry(value: Any) -> fmpq | Enclosure:
    """A number stays one rational, which is several times quicker than two equal ends."""
    is_range = ".." in value if isinstance(value, str) else isinstance(value, list | tuple | np.ndarray)
    if not is_range:
        return exact(value)
    ends = Enclosure.read(value)
    return exact(ends.lo) if ends.lo == ends.hi else ends


def enclose_entries(entries: Sequence[fmpq | Enclosure], arithmetic: Intervals) -> Values:
    box = arithmetic.rationals([entry if isinstance(entry, fmpq) else fmpq() for entry in entries])
    if ranges := {k: entry for k, entry in enumerate(entries) if isinstance(entry, Enclosure)}:
        box[:, list(ranges)] = arithmetic.from_enclosures(list(ranges.values()))
    return box


def check(statement: SpectrumStatement, witness: SpectrumWitness, arithmetic: Intervals) -> Verdict:
    size = len(statement.matrix)
    require(size > 0 and all(len(row) == size for row in statement.matrix), "the matrix is not square")
    most = MAX_SIZE if statement.grouped else MAX_EXACT_SIZE
    require(size <= most, f"the matrix is past the limit of {most} rows")
    require(len(statement.eigenvalues) <= size, "there are more eigenvalues than rows")
    stated = [Eigenvalue.load(item) for item in statement.eigenvalues]
    if statement.grouped:
        entries = [read_entry(entry) for row in statement.matrix for entry in row]
        check_grouped(enclose_entries(entries, arithmetic).reshape(2, size, size), stated, witness.basis, arithmetic)
    else:
        check_exact(fmpq_mat([[exact(entry) for entry in row] for row in statement.matrix]), stated)
    return Verdict.PROVED


def describe_eigenvalues(eigenvalues: Sequence[StoredEigenvalue], grouped: bool) -> str:
    counted = "eigenvalues in these disjoint sets, counted with multiplicity" if grouped else "these eigenvalues"
    return f"{counted}: {listing([str(Eigenvalue.load(item)) for item in eigenvalues], 24)}"


def describe(statement: SpectrumStatement, verdict: Verdict) -> str:
    size = len(statement.matrix)
    shown = "; ".join(", ".join(str(Enclosure.read(x)) for x in row) for row in statement.matrix) if size <= 4 else ""
    name = f"{size} x {size} matrix " + (f"({shown})" if 0 < len(shown) < 300 else "in the file")
    ranged = any(not isinstance(entry, str) or ".." in entry for row in statement.matrix for entry in row)
    subject = f"Each real matrix within the {name}" if ranged else f"The {name}"
    binary = " (each number exactly as written, from floats read as their binary values)" * statement.binary
    return f"{subject}{binary} has {describe_eigenvalues(statement.eigenvalues, statement.grouped)}."


KIND = Kind("spectrum", 1, SpectrumStatement, SpectrumWitness, check, describe)
