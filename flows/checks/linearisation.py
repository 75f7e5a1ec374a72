"""What the tangent matrix shows about an equilibrium: its spectrum, and whether it is isolated."""

from typing import Any

import numpy as np
from flint import fmpq, fmpq_mat

from certify.arithmetic.base import Values
from certify.arithmetic.exact import Exact, objects
from certify.arithmetic.intervals import Intervals
from certify.certificates import Record
from certify.checks.root import check_invertible
from certify.checks.spectrum import (
    Basis,
    Eigenvalue,
    StoredEigenvalue,
    check_exact,
    check_grouped,
    describe_eigenvalues,
)
from certify.graph.tape import Graph
from certify.results import Refusal, require
from flows.checks.frame import Frame


class Linearisation(Record):
    spectrum: list[StoredEigenvalue]
    grouped: bool
    isolated: bool  # False states nothing


def rational_matrix(entries: Values) -> fmpq_mat:
    if not all(isinstance(entry, fmpq) for entry in entries.flat):
        raise Refusal("not-rational", "the tangent matrix is not a constant rational matrix")
    return fmpq_mat(entries.tolist())


def tangent_matrix(graph: Graph, inputs: Values, arithmetic: Intervals, *, exactly: bool) -> Any:
    """An fmpq_mat, or else an interval matrix."""
    enclosed = arithmetic.run(graph, inputs)
    if not enclosed.smooth:
        raise Refusal("not-smooth", "the field is not known to be smooth there")
    require(not exactly or graph.inputs == 0, "an exact spectrum needs exact tokens")
    return rational_matrix(Exact().run(graph, objects([])).values) if exactly else enclosed.values


def check_isolated(matrix: Any, frame: Frame, arithmetic: Intervals) -> None:
    """With rotations fixed, each equilibrium is a root of a square system whose Jacobian here is this submatrix.

    If that is invertible, the root is isolated, by the inverse function theorem. For an interval matrix this
    is Krawczyk's contraction test.
    """
    kept = np.flatnonzero(frame.unrotated_coordinates()[frame.tangent_coordinates()]).tolist()
    if not kept:  # a single token
        return
    if not isinstance(matrix, fmpq_mat):
        check_invertible(matrix[:, kept][:, :, kept], arithmetic)
    elif fmpq_mat([[matrix[i, j] for j in kept] for i in kept]).det() == 0:
        raise Refusal("singular-jacobian", "with rotations fixed, the Jacobian is still exactly singular")


def check_linearisation(
    stated: Linearisation, basis: Basis | None, graph: Graph, inputs: Values, frame: Frame, arithmetic: Intervals
) -> None:
    matrix = tangent_matrix(graph, inputs, arithmetic, exactly=not stated.grouped)
    eigenvalues = [Eigenvalue.load(item) for item in stated.spectrum]
    if stated.grouped:
        check_grouped(matrix, eigenvalues, basis, arithmetic)
    else:
        check_exact(matrix, eigenvalues)
    if stated.isolated:
        check_isolated(matrix, frame, arithmetic)


def describe_linearisation(stated: Linearisation | None, *, symmetric: bool = True) -> str:
    if stated is None:
        return ""
    isolation = f" It is isolated{' once rotations are fixed' * symmetric}." * stated.isolated
    return f"{isolation} On the tangent space it has {describe_eigenvalues(stated.spectrum, stated.grouped)}."
