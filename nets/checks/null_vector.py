"""M* is singular for every pre-norm block."""

from certify.arithmetic.intervals import Intervals
from certify.certificates import Kind, NoWitness, Record, listing
from certify.function import Function
from certify.numbers import exact, spell
from certify.results import Verdict, require
from nets.checks.block import MAX_WIDTH, centred


class NullStatement(Record):
    pattern: list[str]  # repeated to fill a token's coordinates


def check(statement: NullStatement, witness: NoWitness, arithmetic: Intervals) -> Verdict:
    """Let C subtract a token's mean coordinate, and let the pattern p have p != 0 and C p = 0, exactly.

    Let v be p repeated on one token, and 0 on the others. Repeating p keeps its mean, so C v = 0. LayerNorm
    reads a token only through the linear map C, so LN(x + t v) = LN(x) for all x and t. Each sublayer of a
    pre-norm block is some differentiable function of LN(x), so it is constant along v, and at every state
    D[a] v = D[b] v = 0. Hence M* v = (D[a] + D[b] + D[b] D[a]) v = 0.
    """
    require(len(statement.pattern) <= MAX_WIDTH, f"the pattern is past the limit of {MAX_WIDTH} entries")
    pattern = [exact(entry) for entry in statement.pattern]
    require(any(entry != 0 for entry in pattern), "the zero vector shows nothing")
    require(not any(Function(centred, len(pattern)).exact(pattern)), "LayerNorm does not ignore this vector")
    return Verdict.PROVED


def describe(statement: NullStatement, verdict: Verdict) -> str:
    length, pattern = len(statement.pattern), listing([spell(exact(entry)) for entry in statement.pattern])
    widths = "any width" if length == 1 else f"a width that {length} divides"
    return (
        f"Take a block of {widths}, whose sublayers read their input only through LayerNorm, with any weights and "
        f"any number of tokens. Let v repeat ({pattern}) along one token, and be 0 on the others. "
        "At every state, D[a] v = D[b] v = 0 exactly. So M = D[f] and M* = D[a] + D[b] + D[b] D[a] are singular, "
        "with a null vector for each token."
    )


KIND = Kind("block-null-vector", 1, NullStatement, NoWitness, check, describe)
