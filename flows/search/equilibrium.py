"""Exact tokens as an equilibrium: the residual, then isolation and the tangent spectrum."""

from typing import Any, Unpack

import numpy as np

from certify.arithmetic.choice import ladder
from certify.checks.spectrum import SpectrumWitness
from certify.function import Function
from certify.numbers import Enclosure, Number, exact, spell
from certify.results import Refusal, conclude
from certify.search.residual import find_residual
from certify.search.root import RootResult, prove_root
from certify.support.errors import InputError
from flows.checks.equilibrium import KIND, EquilibriumStatement, has_matrices, residual_graph, tangent_frame
from flows.checks.frame import weighted_dot
from flows.checks.subject import Configuration, Subject
from flows.model import Model, read_subject
from flows.search.linearisation import EquilibriumResult, Findings, find_linearisation


def equilibrium(tokens: Any, beta: Number, *, arithmetic: str = "fast", **model: Unpack[Model]) -> EquilibriumResult:
    """Decide whether these exact tokens are an equilibrium; if so, find its isolation and its tangent spectrum."""
    subject, sharpness, rungs = read_subject(tokens, **model), exact(beta), ladder(arithmetic)
    dimension = subject.tokens.dimension

    def search_and_check() -> EquilibriumResult:
        flat, used = find_residual(residual_graph(subject, sharpness), rungs)
        if flat is None:
            raise InputError(
                "the field is undefined at these tokens: a token's weights sum to 0, or the kernel has no value"
            )
        residual, findings = [flat[i : i + dimension] for i in range(0, len(flat), dimension)], Findings()
        if set(flat) == {("0", "0")}:
            frame, setting = tangent_frame(subject, sharpness)
            for used in rungs[:2]:
                try:
                    graph, nothing = frame.linearised(subject.kernel, setting), used.doubles(np.empty(0))
                    findings = find_linearisation(graph, nothing, frame, used, try_exact=_seems_rational(subject))
                    break
                except Refusal as refusal:
                    findings = Findings(not_shown=refusal)
        statement = EquilibriumStatement(
            **subject.parts(), beta=spell(sharpness), residual=residual, linearisation=findings.stated
        )
        certificate = KIND.establish(statement, SpectrumWitness(findings.basis), used)
        enclosures = [list(map(Enclosure.read, row)) for row in residual]
        return EquilibriumResult.of(certificate, residual=enclosures, **findings.fields())

    return conclude(EquilibriumResult, search_and_check)


def _seems_rational(subject: Subject) -> bool:
    """Whether the tangent matrix may well be. Finding out by trying can take long."""
    configuration = Configuration.of(subject)
    rows, metric = configuration.rows, configuration.metric
    norms = [weighted_dot(row, row, metric) for row in rows]
    pairs = ((i, j) for i in range(len(rows)) for j in range(i) if weighted_dot(rows[i], rows[j], metric) != 0)
    squares = norms if has_matrices(subject) else [norms[i] * norms[j] for i, j in pairs]
    small = len(rows) == 1 or (subject.kernel.name == "formula" and len(rows) <= 4)
    return (small or subject.kernel.name == "polynomial") and all((q.p * q.q).is_square() for q in squares)


def isolate(tokens: Any, beta: Number, *, fix_rotations: bool = True, **model: Unpack[Model]) -> RootResult:
    """Run Krawczyk's test on the tangent field, from these tokens. Where rotations are free, it can only refuse."""
    subject = read_subject(tokens, **model)
    frame, setting = tangent_frame(subject, exact(beta))
    mask = frame.unrotated_coordinates() if fix_rotations else frame.tangent_coordinates()
    moved = Function(lambda z: frame.tangent_field(z, mask, subject.kernel, setting()), int(mask.sum()))
    return prove_root(moved, np.zeros(mask.sum()))
