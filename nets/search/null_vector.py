"""The null vector that LayerNorm gives M*."""

from certify.certificates import NoWitness
from certify.results import Result, conclude
from nets.checks.null_vector import KIND, NullStatement


def prove_singular() -> Result:
    """M* is singular for every pre-norm block: adding a constant to a token's coordinates changes no sublayer."""
    return conclude(Result, lambda: Result.of(KIND.establish(NullStatement(["1"]), NoWitness())))
