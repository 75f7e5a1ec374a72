"""Enclosing what `nets.Chain` computes in floats."""

from dataclasses import dataclass, field
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np
from flint import fmpq_mat

from certify.arithmetic.choice import intervals
from certify.numbers import Enclosure, exact, nearest_float, spell
from certify.results import Result, conclude
from certify.search.spectrum import find_exact, find_grouped
from certify.support.errors import InputError
from nets.chain import Chain, load_chain
from nets.checks.chain import (
    KIND,
    MAX_SYMBOLS,
    ChainStatement,
    ChainWitness,
    ExactChain,
    correlation_length,
    second_modulus,
)
from nets.search.rounding import coarsely, outward

MAX_ENTRY_BITS = 4_096  # a double has up to 1,075
_STEP = Fraction(1, 10**12)
_MOST_SYMBOLS_BY_POLYNOMIAL = 24
_SCALARS = ("second_modulus", "correlation_length", "entropy", "conditional_entropy")


@dataclass(kw_only=True)
class ChainResult(Result):
    stationary: list[Enclosure] = field(default_factory=list)
    second_modulus: Enclosure | None = None
    correlation_length: Enclosure | None = None
    entropy: Enclosure | None = None
    conditional_entropy: Enclosure | None = None

    def details(self) -> dict[str, Any]:
        return {
            name: self.certificate and getattr(self.certificate.statement, name) for name in (*_SCALARS, "stationary")
        }


def prove_chain(source: Chain | str | Path) -> ChainResult:
    """Enclose pi, H(pi), H(X_t | X_(t-1)), |lambda_2| and xi, for the entries exactly as they were read."""
    chain = load_chain(source)
    if chain.symbols > MAX_SYMBOLS:
        raise InputError(f"{chain.name}: a proof takes up to {MAX_SYMBOLS} symbols, and this has {chain.symbols}")
    chain.table.limit_bits(MAX_ENTRY_BITS)
    entries, arithmetic = chain.table.rows, intervals("arb")
    binary = chain.table.binary and all(exact(np.float64(nearest_float(w))) == w for row in entries for w in row)
    rows = [[repr(nearest_float(w)) if binary else spell(w) for w in row] for row in entries]

    def search_and_check() -> ChainResult:
        exactly = ExactChain(rows, binary)
        if chain.symbols <= _MOST_SYMBOLS_BY_POLYNOMIAL:
            eigenvalues, basis = find_exact(fmpq_mat(exactly.rows)), None
        else:
            eigenvalues, basis = find_grouped(exactly.matrix(arithmetic), arithmetic, _STEP)
        law = exactly.stationary()
        stationary = [outward(Enclosure.read(mass), _STEP) for mass in law]
        entropy, conditional_entropy = coarsely(exactly.entropies(law, arithmetic), _STEP)
        modulus = outward(second_modulus(eigenvalues), _STEP)
        (length,) = coarsely([correlation_length(Enclosure.read(modulus))], _STEP)
        statement = ChainStatement(rows, stationary, entropy, conditional_entropy, modulus, length, binary)
        return ChainResult.of(
            KIND.establish(statement, ChainWitness([item.stored() for item in eigenvalues], basis), arithmetic),
            stationary=list(map(Enclosure.read, stationary)),
            **{name: Enclosure.read(getattr(statement, name)) for name in _SCALARS},
        )

    return conclude(ChainResult, search_and_check)
