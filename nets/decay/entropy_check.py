"""The law of greatest entropy on d = 1..N with a given mean of log d."""

import numpy as np

from certify.arithmetic.intervals import Intervals
from certify.certificates import Kind, NoWitness, Pair, Record
from certify.numbers import Enclosure, End, exact, spell
from certify.results import Refusal, Verdict, require
from certify.support.errors import InputError

MAX_DISTANCES = 2**16
_MAX_BITS = 2**24  # the distances times the precision


class EntropyStatement(Record):
    distances: int
    mean_log: str
    exponent: Pair | None = None  # absent from a refutation


def require_distances(distances: int) -> None:
    if not isinstance(distances, int) or not 2 <= distances <= MAX_DISTANCES:
        raise InputError(f"the number of distances must be a whole number from 2 to {MAX_DISTANCES}")


def check(statement: EntropyStatement, witness: NoWitness, arithmetic: Intervals) -> Verdict:
    """Let N >= 2, let p_g(d) = d^-g / Z(g) on d = 1..N, and let S(g) be the sum of (log d - m) d^-g. If

        S(lo) > 0 > S(hi),

    then exactly one real g gives p_g the mean m of log d, it lies between lo and hi, and p_g has more entropy
    than every other law on 1..N with that mean.

    Proof. S / Z is the mean of log d under p_g, less m. Its derivative is minus the variance of log d, which is
    negative as N >= 2. So it has one zero at most, and its change of sign puts one between lo and hi. A law q
    with the mean m has H(q) = g m + log Z - KL(q, p_g) = H(p_g) - KL(q, p_g), and KL is positive unless q = p_g.

    If m <= 0 or m >= log N, there is no such g, since each p_g has its mean strictly between 0 and log N.
    """
    count = statement.distances
    require_distances(count)
    if count * arithmetic.precision > _MAX_BITS:
        raise InputError(f"the distances times the precision are past the limit of {_MAX_BITS} bits")
    mean = exact(statement.mean_log)
    logs = arithmetic.function("log", arithmetic.doubles(np.arange(1.0, count + 1))).values
    excess = arithmetic.subtract(logs, arithmetic.rationals([mean]))
    if statement.exponent is None:
        if mean <= 0 or arithmetic.enclosures(excess[:, -1:])[0].hi <= 0:
            return Verdict.REFUTED
        raise Refusal("not-outside", f"the mean is not known to lie outside (0, log {count})")

    def balance(exponent: End) -> Enclosure:
        weights = arithmetic.function("exp", arithmetic.multiply(logs, arithmetic.rationals([-exact(exponent)])))
        return arithmetic.enclosures(arithmetic.dot(excess, weights.values, np.zeros(1, np.intp)))[0]

    stated = Enclosure.read(statement.exponent)
    require(stated.is_bounded(), "the exponent's bounds must be finite")
    if not balance(stated.lo).lo > 0 > balance(stated.hi).hi:
        raise Refusal("no-sign-change", f"the mean of log d is not known to pass {spell(mean)} within {stated}")
    return Verdict.PROVED


def describe(statement: EntropyStatement, verdict: Verdict) -> str:
    opening = f"Let p(d) be proportional to d^-gamma on d = 1..{statement.distances}."
    constraint = f"E[log d] = {spell(exact(statement.mean_log))}"
    if verdict == Verdict.REFUTED:
        return f"{opening} No real gamma gives {constraint}."
    return (
        f"{opening} Exactly one real gamma gives {constraint}, and it lies in {Enclosure.read(statement.exponent)}. "
        f"That p has greater entropy than every other law on 1..{statement.distances} with {constraint}."
    )


KIND = Kind("maximum-entropy", 1, EntropyStatement, NoWitness, check, describe)
