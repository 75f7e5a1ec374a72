"""Whether exact tokens are an equilibrium."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from flint import fmpq

import certify
from certify.arithmetic.intervals import Intervals
from certify.certificates import Kind, Pair, Record, listing
from certify.checks.residual import check_residual
from certify.checks.spectrum import SpectrumWitness
from certify.graph.tape import Graph
from certify.graph.tracing import trace
from certify.numbers import Enclosure, exact
from certify.results import Verdict, require
from certify.support.errors import InputError
from flows.checks.frame import Frame, Triangular, weighted_dot
from flows.checks.linearisation import (
    Linearisation,
    check_linearisation,
    describe_linearisation,
    describe_sizes,
)
from flows.field import Kernel, describe_flow, field, on_sphere
from flows.tokens import cluster_sizes, merge_coincident, read_tokens

MAX_DIMENSION = 10_000


class Tokens(Record):
    """`sizes[i]` tokens in the direction of row i, or at the i-th unit vector of a Gram matrix."""

    sizes: list[int]
    dimension: int
    rows: list[list[str]] | None = None
    gram: list[list[str]] | None = None
    binary: bool = False


class EquilibriumStatement(Record):
    kernel: Kernel
    beta: str
    tokens: Tokens
    residual: list[list[Pair]]
    linearisation: Linearisation | None = None


def factor_gram(gram: list[list[fmpq]], dimension: int | None) -> Triangular:
    count = len(gram)
    if any(len(row) != count or row[i] != 1 for i, row in enumerate(gram)):
        raise InputError("a Gram matrix of unit vectors is square, with 1 all along its diagonal")
    factored = Triangular.of(lambda i, j: gram[i][j], count)
    if [[weighted_dot(a, b, factored.metric) for b in factored.rows] for a in factored.rows] != gram:
        raise InputError("no vectors have these inner products: the matrix is not symmetric positive semidefinite")
    if dimension is not None and len(factored.pivots) > dimension:
        raise InputError(f"vectors with these inner products need {len(factored.pivots)} dimensions, not {dimension}")
    return factored


@dataclass
class Configuration:
    """Distinct directions with their masses, under a diagonal metric. `owners` maps the stated rows to them."""

    rows: list[list[fmpq]]
    masses: list[int]
    owners: list[int]
    metric: list[fmpq]

    @staticmethod
    def of(tokens: Tokens) -> "Configuration":
        require((tokens.rows is None) != (tokens.gram is None), "tokens are given as rows or as a Gram matrix")
        if not 2 <= tokens.dimension <= MAX_DIMENSION:
            raise InputError(f"the dimension must be from 2 to {MAX_DIMENSION}")
        if tokens.gram is None:
            rows, metric = read_tokens(tokens.rows).rows, [fmpq(1)] * tokens.dimension
            require(len(rows[0]) == tokens.dimension, "the rows do not have the stated dimension")
        else:
            require(tokens.gram, "the Gram matrix is empty")
            factored = factor_gram([list(map(exact, row)) for row in tokens.gram], tokens.dimension)
            spare = tokens.dimension - len(factored.pivots)
            rows, metric = (
                [row + [fmpq(0)] * spare for row in factored.rows],
                factored.metric + [fmpq(1)] * spare,
            )
        return Configuration(*merge_coincident(rows, cluster_sizes(tokens.sizes, len(rows))), metric)

    def residual(self, kernel: Kernel, beta: fmpq) -> Graph:
        """The field at each stated row, in orthonormal coordinates."""

        def velocities(_: Any) -> Any:
            metric = certify.constant(self.metric)
            moving = field(on_sphere(certify.constant(self.rows), metric), self.masses, kernel, beta, metric)
            return (moving * certify.sqrt(metric))[self.owners]

        return trace(velocities, 0)

    @cached_property
    def triangular(self) -> Triangular:
        return Triangular.of(lambda i, j: weighted_dot(self.rows[i], self.rows[j], self.metric), len(self.rows))

    def linearised(self, kernel: Kernel, beta: fmpq) -> tuple[Graph, Frame]:
        frame = self.triangular.frame(self.masses, len(self.metric))
        return frame.linearised(kernel, lambda _: (*self.triangular.unit_points(), beta)), frame


def check(statement: EquilibriumStatement, witness: SpectrumWitness, arithmetic: Intervals) -> Verdict:
    """The field is defined at the tokens, and is exactly 0 there or is not. Only an equilibrium is linearised."""
    configuration, beta = Configuration.of(statement.tokens), exact(statement.beta)
    require(
        {len(row) for row in statement.residual} == {statement.tokens.dimension},
        "the residual has the wrong shape",
    )
    residual = [pair for row in statement.residual for pair in row]
    verdict = check_residual(configuration.residual(statement.kernel, beta), residual, arithmetic)
    if statement.linearisation is not None:
        require(verdict == Verdict.PROVED, "only an equilibrium has a tangent spectrum")
        graph, frame = configuration.linearised(statement.kernel, beta)
        nothing = arithmetic.doubles(np.empty(0))
        check_linearisation(statement.linearisation, witness.basis, graph, nothing, frame, arithmetic)
    return verdict


def describe_rows(rows: list[list[str]], most: int = 4) -> str:
    text = "; ".join(f"({', '.join(row)})" for row in rows)
    return text if len(rows) <= most and len(text) < 400 else "given in the file"


def describe_tokens(tokens: Tokens) -> str:
    place = "in the directions" if tokens.gram is None else "with Gram matrix"
    binary = " (floats read as their binary values)" * tokens.binary
    rows = describe_rows(tokens.rows or tokens.gram or [])
    return f"{describe_sizes(tokens.sizes)} in R^{tokens.dimension} {place} {rows}{binary}"


def describe(statement: EquilibriumStatement, verdict: Verdict) -> str:
    flow, tokens = describe_flow(statement.kernel, statement.beta), describe_tokens(statement.tokens)
    subject = f"{flow}, the configuration of {tokens}"
    if verdict == Verdict.PROVED:
        return (
            f"{subject} is an equilibrium: its residual is exactly 0.{describe_linearisation(statement.linearisation)}"
        )
    rows = [[Enclosure.read(pair) for pair in row] for row in statement.residual]
    moving = [
        f"row {i} has velocity ({', '.join(map(str, row[:6]))}{', ...' * (len(row) > 6)})"
        for i, row in enumerate(rows)
        if any(0 not in entry for entry in row)
    ]
    return f"{subject} is not an equilibrium: {listing(moving, 2)}."


KIND = Kind("flow-equilibrium", 1, EquilibriumStatement, SpectrumWitness, check, describe)
