"""A Markov chain's stationary law, entropies, |lambda_2| and correlation length."""

import math
from collections.abc import Sequence
from fractions import Fraction

import numpy as np
from flint import fmpq, fmpq_mat

from certify.arithmetic.base import Values
from certify.arithmetic.choice import intervals
from certify.arithmetic.intervals import Intervals, flushes_subnormals
from certify.certificates import Kind, Pair, Record
from certify.checks.spectrum import Basis, Eigenvalue, StoredEigenvalue, check_exact, check_grouped
from certify.numbers import Enclosure, End, exact, fraction, nearest_float
from certify.results import Refusal, Verdict, require
from certify.support.errors import InputError
from nets.checks.bounds import describe_vector, modulus_bounds, require_within

MAX_SYMBOLS = 300
MAX_SYMBOLS_WITHOUT_BASIS = 64
_MODULUS_STEP = Fraction(1, 10**30)
_NEAR_ONE = Fraction(1, 10**12)


class ChainStatement(Record):
    rows: list[list[str]]  # each is divided by its exact sum
    stationary: list[Pair]
    entropy: Pair
    conditional_entropy: Pair
    second_modulus: Pair
    correlation_length: Pair
    binary: bool = False  # whether each entry stands for the double nearest to it


class ChainWitness(Record):
    eigenvalues: list[StoredEigenvalue]
    basis: Basis | None = None  # without one, the eigenvalues are checked on the characteristic polynomial


def _weight(text: str, binary: bool) -> fmpq:
    weight = exact(np.float64(nearest_float(fraction(text))) if binary else text)
    if flushes_subnormals() and weight == 0 != exact(text):
        raise InputError("an entry is subnormal, and the processor flushes those; call torch.set_flush_denormal(False)")
    return weight


class ExactChain:
    def __init__(self, rows: list[list[str]], binary: bool) -> None:
        self.size = len(rows)
        square = 2 <= self.size <= MAX_SYMBOLS and all(len(row) == self.size for row in rows)
        require(square, f"the matrix must be square, with from 2 to {MAX_SYMBOLS} rows")
        self._weights = [[_weight(text, binary) for text in row] for row in rows]
        self._totals = [sum(row, fmpq()) for row in self._weights]
        require(min(map(min, self._weights)) >= 0 and min(self._totals) > 0, "a weight is negative, or a row is all 0")
        self.rows = [[w / total for w in row] for row, total in zip(self._weights, self._totals, strict=True)]

    def matrix(self, arithmetic: Intervals) -> Values:
        return arithmetic.rationals([p for row in self.rows for p in row]).reshape(2, self.size, self.size)

    def stationary(self) -> list[fmpq]:
        """With weights W and row sums t, pi = y t solves pi P = pi exactly when y (W - diag t) = 0.

        Those equations sum to 0, so the last gives way to sum(pi) = 1. A regular system has one solution.
        """
        system = fmpq_mat(self._weights).transpose()
        for i, total in enumerate(self._totals):
            system[i, i] -= total
        for i, total in enumerate(self._totals):
            system[self.size - 1, i] = total
        try:
            solution = system.solve(fmpq_mat(self.size, 1, [0] * (self.size - 1) + [1]))
        except ZeroDivisionError:
            raise Refusal("not-as-stated", "the chain has more than one stationary law") from None
        return [y * total for y, total in zip(solution.entries(), self._totals, strict=True)]

    def entropies(self, law: list[fmpq], arithmetic: Intervals) -> list[Enclosure]:
        """H(pi) and H(X_t | X_(t-1)). A term of probability 0 is 0."""

        def expected_surprise(weights: Values, probabilities: Sequence[fmpq]) -> Enclosure:
            logs = arithmetic.function("log", arithmetic.rationals([p if p != 0 else fmpq(1) for p in probabilities]))
            total = arithmetic.dot(weights.reshape(2, -1), logs.values, np.zeros(1, np.intp))
            return arithmetic.enclosures(arithmetic.negate(total))[0]

        masses = arithmetic.rationals(law)
        pairs = arithmetic.multiply(masses[:, :, None], self.matrix(arithmetic))
        return [expected_surprise(masses, law), expected_surprise(pairs, [p for row in self.rows for p in row])]


def second_modulus(eigenvalues: Sequence[Eigenvalue]) -> Enclosure:
    """From disjoint rectangles that hold all eigenvalues. One of those is 1, and none has a modulus above 1."""
    others = [item for item in eigenvalues if item.multiplicity > (1 in item.real and 0 in item.imag)]
    lo, hi = modulus_bounds(others, _MODULUS_STEP)
    return Enclosure(lo, min(hi, Fraction(1)))


def correlation_length(modulus: Enclosure) -> Enclosure:
    """-1 / log m rises with m, from 0 at m = 0 to infinity at m = 1. Near 1, doubles would lose its digits."""
    arithmetic = intervals("arb")

    def log(m: End) -> Enclosure:
        return arithmetic.enclosures(arithmetic.function("log", arithmetic.rationals([exact(m)])).values)[0]

    if modulus.hi <= 0:
        return Enclosure.read(0)
    least = -1 / log(min(modulus.lo, 1 - _NEAR_ONE)).lo if modulus.lo > 0 else Fraction(0)
    highest = log(min(modulus.hi, 1)).hi
    return Enclosure(least, -1 / highest if highest < 0 else math.inf)


def check(statement: ChainStatement, witness: ChainWitness, arithmetic: Intervals) -> Verdict:
    """pi is solved for exactly, and the entropies are enclosed from it.

    Every eigenvalue is enclosed, by the characteristic polynomial or by Gershgorin's theorem. |lambda_2| is the
    largest modulus once one copy of the eigenvalue 1 is set aside, and xi is enclosed over its stated bounds.
    """
    chain = ExactChain(statement.rows, statement.binary)
    law = chain.stationary()
    require_within(map(Enclosure.read, law), statement.stationary, "the stationary law")
    require_within(chain.entropies(law, arithmetic), [statement.entropy, statement.conditional_entropy], "an entropy")
    eigenvalues = [Eigenvalue.load(item) for item in witness.eigenvalues]
    if witness.basis is None:
        require(chain.size <= MAX_SYMBOLS_WITHOUT_BASIS, f"past {MAX_SYMBOLS_WITHOUT_BASIS} symbols, a basis is needed")
        check_exact(fmpq_mat(chain.rows), eigenvalues)
    else:
        check_grouped(chain.matrix(arithmetic), eigenvalues, witness.basis, arithmetic)
    require_within([second_modulus(eigenvalues)], [statement.second_modulus], "|lambda_2|")
    xi = correlation_length(Enclosure.read(statement.second_modulus))
    require_within([xi], [statement.correlation_length], "the correlation length")
    return Verdict.PROVED


def describe(statement: ChainStatement, verdict: Verdict) -> str:
    binary = "floats read as their binary values, and " * statement.binary
    return (
        f"The Markov chain on {len(statement.rows)} symbols in the file ({binary}each row divided by its exact sum) "
        f"has one stationary law pi, in {describe_vector(statement.stationary, 2)}. "
        f"|lambda_2| is in {Enclosure.read(statement.second_modulus)}, "
        f"xi = -1 / log |lambda_2| in {Enclosure.read(statement.correlation_length)}, "
        f"H(pi) in {Enclosure.read(statement.entropy)} nats, "
        f"and H(X_t | X_(t-1)) in {Enclosure.read(statement.conditional_entropy)} nats."
    )


KIND = Kind("chain", 1, ChainStatement, ChainWitness, check, describe)
