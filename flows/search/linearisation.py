"""The result of an equilibrium search, and finding what its tangent matrix shows."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from certify.arithmetic.base import Values
from certify.arithmetic.intervals import Intervals
from certify.checks.spectrum import Basis, Eigenvalue, StoredEigenvalue
from certify.graph.tape import Graph
from certify.numbers import Enclosure
from certify.results import Refusal, Result
from certify.search.spectrum import eigenvalues_json, find_exact, find_grouped
from flows.checks.frame import Frame
from flows.checks.linearisation import Linearisation, check_isolated, tangent_matrix

# Stated bounds are no finer than this, so that they come out the same on every machine.
RESOLUTION = Fraction(1, 10**10)


@dataclass(kw_only=True)
class EquilibriumResult(Result):
    """The verdict is on being an equilibrium. What is not proved beside that is None, never False."""

    residual: list[list[Enclosure]] | None = None
    isolated: bool | None = None
    spectrum: list[Eigenvalue] | None = None
    positions: list[list[Enclosure]] | None = None
    decoupled: bool | None = None
    not_shown: Refusal | None = None  # why isolation, or the spectrum, is missing

    def details(self) -> dict[str, Any]:
        def spelled(rows: list[list[Enclosure]] | None) -> Any:
            return rows and [[entry.spelled() for entry in row] for row in rows]

        return {
            "residual": spelled(self.residual),
            "isolated": self.isolated,
            "spectrum": self.spectrum and eigenvalues_json(self.spectrum),
            "positions": spelled(self.positions),
            "decoupled": self.decoupled,
            "not_shown": self.not_shown and {"reason": self.not_shown.reason, "advice": self.not_shown.advice},
        }

    def __str__(self) -> str:
        missing = "Isolation is" if self.spectrum else "The spectrum and isolation are"
        return super().__str__() + (f"\n{missing} undecided ({self.not_shown})." if self.not_shown else "")


def loaded(spectrum: Sequence[StoredEigenvalue] | None) -> list[Eigenvalue] | None:
    return None if spectrum is None else [Eigenvalue.load(item) for item in spectrum]


def zero_residual(rows: int, dimension: int) -> list[list[Enclosure]]:
    return [[Enclosure.read(0)] * dimension for _ in range(rows)]


@dataclass(frozen=True)
class Findings:
    stated: Linearisation | None = None
    basis: Basis | None = None
    not_shown: Refusal | None = None

    def fields(self) -> dict[str, Any]:
        isolated, spectrum = (self.stated.isolated, self.stated.spectrum) if self.stated else (None, None)
        return {"isolated": isolated or None, "spectrum": loaded(spectrum), "not_shown": self.not_shown}


def find_linearisation(
    graph: Graph, inputs: Values, frame: Frame, arithmetic: Intervals, *, try_exact: bool
) -> Findings:
    matrix = basis = not_shown = None
    if try_exact:
        with suppress(Refusal):
            matrix = tangent_matrix(graph, inputs, arithmetic, exactly=True)
    if matrix is None:
        matrix = tangent_matrix(graph, inputs, arithmetic, exactly=False)
        eigenvalues, basis = find_grouped(matrix, arithmetic, RESOLUTION)
    else:
        eigenvalues = find_exact(matrix)
    try:
        check_isolated(matrix, frame, arithmetic)
    except Refusal as refusal:
        not_shown = refusal
    stated = Linearisation([item.stored() for item in eigenvalues], basis is not None, not_shown is None)
    return Findings(stated, basis, not_shown)
