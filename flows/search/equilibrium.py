"""Exact tokens as an equilibrium: the residual, then isolation and the tangent spectrum."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from certify.arithmetic.choice import ladder
from certify.checks.spectrum import SpectrumWitness
from certify.function import Function
from certify.numbers import Enclosure, Number, exact, spell
from certify.results import Refusal, conclude
from certify.search.residual import find_residual
from certify.search.root import RootResult, prove_root
from certify.support.errors import InputError
from certify.support.tables import read_matrix
from flows.checks.equilibrium import KIND, Configuration, EquilibriumStatement, Tokens, factor_gram
from flows.checks.frame import weighted_dot
from flows.field import Kernel
from flows.search.linearisation import EquilibriumResult, Findings, find_linearisation
from flows.tokens import cluster_sizes, read_tokens


def state_tokens(source: Any, sizes: Sequence[int] | None, gram: bool, dimension: int | None) -> Tokens:
    table = read_matrix(source) if gram else read_tokens(source)
    texts, counts = (
        [[spell(entry) for entry in row] for row in table.rows],
        cluster_sizes(sizes, len(table.rows)),
    )
    if not gram:
        if dimension not in (None, len(texts[0])):
            raise InputError(f"{table.places[0]}: the tokens have {len(texts[0])} coordinates, not {dimension}")
        return Tokens(counts, len(texts[0]), rows=texts, binary=table.binary)
    rank = len(factor_gram(table.rows, dimension).pivots)
    return Tokens(counts, max(rank, 3) if dimension is None else dimension, gram=texts, binary=table.binary)


def equilibrium(
    tokens: Any,
    beta: Number,
    *,
    kernel: str = "polynomial",
    power: int | None = None,
    sizes: Sequence[int] | None = None,
    gram: bool = False,
    dimension: int | None = None,
    arithmetic: str = "fast",
) -> EquilibriumResult:
    """Decide whether these exact tokens are an equilibrium. With `gram`, they are given by their inner products."""
    chosen, sharpness, rungs = Kernel.named(kernel, power), exact(beta), ladder(arithmetic)
    stated = state_tokens(tokens, sizes, gram, dimension)

    def search_and_check() -> EquilibriumResult:
        configuration = Configuration.of(stated)
        flat, used = find_residual(configuration.residual(chosen, sharpness), rungs)
        if flat is None:
            raise InputError("the field is undefined at these tokens: a token's weights sum to 0")
        residual = [flat[i : i + stated.dimension] for i in range(0, len(flat), stated.dimension)]
        findings = Findings()
        if set(flat) == {("0", "0")}:
            for used in rungs[:2]:
                try:
                    graph, frame = configuration.linearised(chosen, sharpness)
                    nothing = used.doubles(np.empty(0))
                    findings = find_linearisation(
                        graph, nothing, frame, used, try_exact=_is_rational(configuration, chosen)
                    )
                    break
                except Refusal as refusal:
                    findings = Findings(not_shown=refusal)
        statement = EquilibriumStatement(chosen, spell(sharpness), stated, residual, findings.stated)
        certificate = KIND.establish(statement, SpectrumWitness(findings.basis), used)
        return EquilibriumResult.of(
            certificate, residual=[list(map(Enclosure.read, row)) for row in residual], **findings.fields()
        )

    return conclude(EquilibriumResult, search_and_check)


def _is_rational(configuration: Configuration, kernel: Kernel) -> bool:
    """Whether the tangent matrix will be. Finding out by trying can take long."""
    rows, metric = configuration.rows, configuration.metric
    norms = [weighted_dot(row, row, metric) for row in rows]
    squares = (
        a * b
        for i, a in enumerate(norms)
        for j, b in enumerate(norms[:i])
        if weighted_dot(rows[i], rows[j], metric) != 0
    )
    return len(rows) == 1 or (kernel.name == "polynomial" and all((q.p * q.q).is_square() for q in squares))


def isolate(
    tokens: Any,
    beta: Number,
    *,
    kernel: str = "polynomial",
    power: int | None = None,
    sizes: Sequence[int] | None = None,
    fix_rotations: bool = True,
) -> RootResult:
    """Run Krawczyk's test on the tangent field, from these tokens. Without `fix_rotations` it can only refuse."""
    chosen, configuration = (
        Kernel.named(kernel, power),
        Configuration.of(state_tokens(tokens, sizes, False, None)),
    )
    frame = configuration.triangular.frame(configuration.masses, len(configuration.metric))
    mask = frame.unrotated_coordinates() if fix_rotations else frame.tangent_coordinates()

    def moved(z: Any) -> Any:
        return frame.tangent_field(z, mask, *configuration.triangular.unit_points(), chosen, exact(beta))

    return prove_root(Function(moved, int(mask.sum())), np.zeros(mask.sum()))
