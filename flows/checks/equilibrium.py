"""Whether exact tokens are an equilibrium."""

from typing import Any

import numpy as np
from flint import fmpq

from certify.arithmetic.intervals import Intervals
from certify.certificates import Kind, Pair, listing
from certify.checks.residual import check_residual
from certify.checks.spectrum import SpectrumWitness
from certify.graph.tape import Graph
from certify.graph.tracing import constant, trace
from certify.numbers import Enclosure, exact
from certify.results import Verdict, require
from flows.checks.frame import Frame, Setting, Triangular, weighted_dot
from flows.checks.linearisation import Linearisation, check_linearisation, describe_linearisation
from flows.checks.subject import Configuration, Subject
from flows.checks.tokens import describe_tokens
from flows.field import describe_flow


class EquilibriumStatement(Subject, kw_only=True):
    beta: str
    residual: list[list[Pair]]
    linearisation: Linearisation | None = None


def residual_graph(subject: Subject, beta: fmpq) -> Graph:
    """The field at each stated row, in orthonormal coordinates."""
    configuration = Configuration.of(subject)
    return trace(lambda _: configuration.velocities(configuration.points(), beta)[configuration.owners], 0)


def has_matrices(subject: Subject) -> bool:
    return bool(subject.variant and subject.variant.heads)


def tangent_frame(subject: Subject, beta: fmpq) -> tuple[Frame, Any]:
    """The frame, and a function that traces its setting. Matrices break the symmetry, so then no rotation is fixed."""
    configuration, sizes = Configuration.of(subject, merge=False), subject.tokens.sizes
    rows, metric = configuration.rows, configuration.metric
    if has_matrices(subject):
        frame = Frame(sizes, len(metric), [], [max(range(len(row)), key=lambda k: abs(row[k])) for row in rows])
    else:
        triangular = Triangular.of(lambda i, j: weighted_dot(rows[i], rows[j], metric), len(rows))
        frame = triangular.frame(sizes, len(metric))

    def setting(_: Any = None) -> Setting:
        placed = triangular.unit_points() if frame.pivots else (configuration.points(), constant(metric))
        masses = constant([mass / size for mass, size in zip(configuration.masses, sizes, strict=True)])
        return Setting(*placed, beta, masses[frame.owners], configuration.mixing())

    return frame, setting


def check(statement: EquilibriumStatement, witness: SpectrumWitness, arithmetic: Intervals) -> Verdict:
    """The field is defined at the tokens, and is exactly 0 there or is not. Only an equilibrium is linearised."""
    beta, tokens = exact(statement.beta), statement.tokens
    shape = [len(row) for row in statement.residual]
    require(shape == [tokens.dimension] * len(tokens.sizes), "the residual has the wrong shape")
    residual = [pair for row in statement.residual for pair in row]
    verdict = check_residual(residual_graph(statement, beta), residual, arithmetic)
    if statement.linearisation is not None:
        require(verdict == Verdict.PROVED, "only an equilibrium has a tangent spectrum")
        frame, setting = tangent_frame(statement, beta)
        graph, nothing = frame.linearised(statement.kernel, setting), arithmetic.doubles(np.empty(0))
        check_linearisation(statement.linearisation, witness.basis, graph, nothing, frame, arithmetic)
    return verdict


def describe(statement: EquilibriumStatement, verdict: Verdict) -> str:
    flow = describe_flow(statement.kernel, statement.beta, statement.variant)
    subject = f"{flow}, the configuration of {describe_tokens(statement.tokens)}"
    if verdict == Verdict.PROVED:
        rest = describe_linearisation(statement.linearisation, symmetric=not has_matrices(statement))
        return f"{subject} is an equilibrium: its residual is exactly 0.{rest}"
    rows = [[Enclosure.read(pair) for pair in row] for row in statement.residual]
    moving = [
        f"row {i} has velocity ({', '.join(map(str, row[:6]))}{', ...' * (len(row) > 6)})"
        for i, row in enumerate(rows)
        if any(0 not in entry for entry in row)
    ]
    return f"{subject} is not an equilibrium: {listing(moving, 2)}."


KIND = Kind("flow-equilibrium", 1, EquilibriumStatement, SpectrumWitness, check, describe)
