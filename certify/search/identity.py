"""An identity, or a point that refutes it."""

import random
from collections.abc import Mapping
from typing import Any

from certify.arithmetic.choice import ladder
from certify.certificates import NoWitness
from certify.checks.identity import KIND, IdentityStatement, difference
from certify.checks.residual import at_point
from certify.function import Function
from certify.results import Refusal, Result, conclude
from certify.search.arguments import as_function, free_names
from certify.search.residual import find_residual
from certify.support.errors import InputError

_POINTS = 24


def prove_identity(left: Any, right: Any, variables: Any = None, parameters: Mapping[Any, Any] | None = None) -> Result:
    """Decide whether two functions agree wherever both are defined.

    Formulas need no `variables`. Terms such as sin(x) are opaque, so a true identity that needs their
    properties is undecided.
    """
    if variables is None:
        known = [side.variables for side in (left, right) if isinstance(side, Function)]
        if not known and any(callable(side) and not hasattr(side, "free_symbols") for side in (left, right)):
            raise InputError("a Python function needs `variables`: their names, or how many there are")
        names = free_names(left) + free_names(right)
        variables = known[0] if known else [n for n in dict.fromkeys(names) if n not in map(str, parameters or {})]
    sides = [as_function(side, variables, parameters) for side in (left, right)]
    gap, rungs = difference(*sides), ladder("arb")

    def search_and_check() -> Result:
        draw = random.Random(0)
        refusal = Refusal("not-defined", "no point was found at which both sides are defined")
        for attempt in range(_POINTS):
            reach = 10 ** (1 + attempt // 4)
            point = [f"{draw.randint(-reach * (attempt % 2), reach)}/{draw.randint(1, 11)}" for _ in gap.variables]
            stated, arithmetic = find_residual(at_point(gap, point), rungs)
            if stated is not None:
                statement = IdentityStatement(sides[0].stored(), sides[1].stored(), point, stated)
                try:
                    return Result.of(KIND.establish(statement, NoWitness(), arithmetic))
                except Refusal as failure:
                    if failure.reason == "too-large":
                        raise
                    refusal = Refusal(
                        "not-identical", "the sides agree at each point tried, but not as rational functions"
                    )
        raise refusal

    return conclude(Result, search_and_check)
