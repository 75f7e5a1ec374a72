"""Finding rectangles that hold a matrix's eigenvalues."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any

import msgspec
import numpy as np
from flint import fmpq, fmpq_mat

from certify.arithmetic.base import Values
from certify.arithmetic.choice import intervals
from certify.arithmetic.intervals import Intervals
from certify.checks.spectrum import (
    KIND,
    MAX_EXACT_SIZE,
    MAX_SIZE,
    Basis,
    Eigenvalue,
    SpectrumStatement,
    SpectrumWitness,
    enclose_entries,
    exact_eigenvalues,
    gershgorin_squares,
    overlaps,
    reach,
    read_entry,
)
from certify.numbers import Enclosure, decimal_step, spell
from certify.results import Refusal, Result, conclude
from certify.search.residual import padded
from certify.support.errors import InputError
from certify.support.tables import read_matrix

_ALWAYS_EXACT_SIZE = 40
_NUDGES = (0.0, 1e-15, 1e-13, 1e-10, 1e-7, 1e-4, 1e-2)


@dataclass(kw_only=True)
class SpectrumResult(Result):
    eigenvalues: list[Eigenvalue] = field(default_factory=list)
    grouped: bool = False  # whether a rectangle may hold several distinct eigenvalues

    def details(self) -> dict[str, Any]:
        return {"eigenvalues": eigenvalues_json(self.eigenvalues), "grouped": self.grouped}


def eigenvalues_json(eigenvalues: Sequence[Eigenvalue]) -> list[dict[str, Any]]:
    return msgspec.to_builtins([item.stored() for item in eigenvalues])


def find_exact(matrix: fmpq_mat) -> list[Eigenvalue]:
    """From the largest real part down."""
    for found in exact_eigenvalues(matrix):
        stated = [
            Eigenvalue(_shortened(item.real, item), _shortened(item.imag, item), item.multiplicity) for item in found
        ]
        for candidate in (stated, [Eigenvalue(padded(e.real), padded(e.imag), e.multiplicity) for e in found]):
            if next(overlaps(candidate), None) is None:
                return sorted(candidate, reverse=True)
    raise Refusal("too-large", "two eigenvalues are too close to separate")


def _shortened(part: Enclosure, whole: Eigenvalue) -> Enclosure:
    """To about 25 digits. Arb's own radii vary between its versions, and a statement should not."""
    if part.lo == part.hi:
        return part
    step = decimal_step(Fraction(max(-whole.real.lo, whole.real.hi, -whole.imag.lo, whole.imag.hi))) / 10**24
    return Enclosure(part.lo - step / 1000, part.hi + step / 1000).rounded(step)


def _basis(matrix: Any) -> Basis:
    values, vectors = np.linalg.eig(matrix)
    kept = [k for k, value in enumerate(values) if value.imag >= 0]
    columns = [part for k in kept for part in (vectors[:, k].real, vectors[:, k].imag)[: 1 + (values[k].imag > 0)]]
    return Basis([(float(values[k].real), float(values[k].imag)) for k in kept], np.array(columns).T.tolist())


def _merge(squares: list[Eigenvalue], resolution: Fraction | None) -> list[Eigenvalue]:
    def widened(part: Enclosure) -> Enclosure:
        room = (part.hi - part.lo) / 8 + (resolution or Fraction(0)) / 1000
        return Enclosure(part.lo - room, part.hi + room).rounded(resolution)

    def hull(a: Enclosure, b: Enclosure) -> Enclosure:
        return Enclosure(min(a.lo, b.lo), max(a.hi, b.hi))

    zero = Enclosure(Fraction(0), Fraction(0))
    groups = [Eigenvalue(widened(s.real), zero if s.imag.lo == -s.imag.hi else widened(s.imag), 1) for s in squares]
    while (pair := next(overlaps(reaches := list(map(reach, groups))), None)) is not None:
        a, b = (reaches[i] for i in pair)
        groups = [group for i, group in enumerate(groups) if i not in pair]
        imag = hull(a.imag, b.imag).rounded(resolution)
        groups.append(Eigenvalue(hull(a.real, b.real), imag, a.multiplicity + b.multiplicity))
    return sorted(groups, reverse=True)


def find_grouped(
    matrix: Values, arithmetic: Intervals, resolution: Fraction | None = None
) -> tuple[list[Eigenvalue], Basis]:
    """At a repeated eigenvalue the computed eigenvectors may be nearly parallel, and a nudge parts them."""
    with np.errstate(all="ignore"):
        middle = matrix[0].astype(float) / 2 + matrix[1].astype(float) / 2
    if not np.isfinite(middle).all():
        raise Refusal("too-large", "an entry is unbounded, or beyond the range of doubles")
    scale = np.abs(middle).max() or 1.0
    noise = scale * np.random.default_rng(0).standard_normal(middle.shape)
    best = None
    for nudge in _NUDGES:
        with suppress(Refusal, np.linalg.LinAlgError):
            basis = _basis(middle + nudge * noise)
            squares = gershgorin_squares(matrix, basis, arithmetic)
            width = max(square.real.hi - square.real.lo for square in squares)
            if best is None or width < best[0]:
                best = width, squares, basis
        if best is not None and best[0] < 1e-11 * scale * len(middle) + 1000 * nudge * scale:
            break
    if best is None:
        raise Refusal("no-basis", "no basis of approximate eigenvectors could be verified; try the arb arithmetic")
    return _merge(best[1], resolution), best[2]


def prove_spectrum(matrix: Any, *, arithmetic: str = "fast") -> SpectrumResult:
    """Enclose every eigenvalue of a real square matrix: a file's path, an array, or a list of rows.

    An entry may be a range, as a pair or "lo..hi". The result then holds for each matrix within the ranges.
    """
    table = read_matrix(matrix, read_entry, most_rows=MAX_SIZE)
    size = len(table.rows)
    if len(table.rows[0]) != size:
        raise InputError(f"{table.places[-1]}: the matrix is {size} x {len(table.rows[0])}; it must be square")
    entries: list[list[Any]] = table.rows
    may_be_exact = size <= MAX_EXACT_SIZE and all(isinstance(entry, fmpq) for row in entries for entry in row)
    chosen = None if may_be_exact and size <= _ALWAYS_EXACT_SIZE else intervals(arithmetic)

    def result(eigenvalues: list[Eigenvalue], basis: Basis | None) -> SpectrumResult:
        texts = [[spell(entry) if isinstance(entry, fmpq) else entry.spelled() for entry in row] for row in entries]
        grouped = basis is not None
        statement = SpectrumStatement(texts, [item.stored() for item in eigenvalues], grouped, table.binary)
        certificate = KIND.establish(statement, SpectrumWitness(basis), chosen if grouped else None)
        return SpectrumResult.of(certificate, eigenvalues=eigenvalues, grouped=grouped)

    def search_and_check() -> SpectrumResult:
        if chosen is not None:
            try:
                box = enclose_entries([entry for row in entries for entry in row], chosen).reshape(2, size, size)
                groups, basis = find_grouped(box, chosen)
                # Separated enclosures give the multiplicities too, far sooner than a large polynomial would.
                if not may_be_exact or len(groups) == size:
                    return result(groups, basis)
            except Refusal:
                if not may_be_exact:
                    raise
        return result(find_exact(fmpq_mat(entries)), None)

    return conclude(SpectrumResult, search_and_check)
