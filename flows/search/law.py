"""Deriving the two-cluster law from the field, and writing it as a person would."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import sympy

from certify.arithmetic.exact import Exact
from certify.certificates import NoWitness
from certify.function import Function
from certify.numbers import Number, exact, spell
from certify.results import Refusal, Result, conclude
from certify.support.errors import InputError
from flows.checks.law import KIND, VARIABLES, LawStatement, overlap_rate
from flows.checks.tokens import cluster_sizes
from flows.field import Kernel

_MOST_DIGITS = 4_300  # sympy prints through Python's str


@dataclass(kw_only=True)
class LawResult(Result):
    law: str | None = None
    latex: str | None = None

    def details(self) -> dict[str, Any]:
        return {"law": self.law, "latex": self.latex}


def _derive(kernel: Kernel, sizes: tuple[int, int], beta: Any) -> Any:
    """Exact arithmetic leaves exponentials opaque, so a run under softmax gives the law in K(c) and K(1).

    Putting the real kernel in afterwards keeps its powers unexpanded. The check uses the real kernel throughout.
    """
    arithmetic = Exact(VARIABLES)
    rate = Function(lambda c, _: overlap_rate(Kernel("softmax"), sizes, c, 1), VARIABLES)
    value = arithmetic.run_on_variables(rate.graph).values.item()
    c = sympy.Symbol("c")
    generators = [c, beta]
    for _, (argument,) in arithmetic.field.atoms.values():
        score = beta if argument == 1 else beta * c
        generators.append(sympy.exp(score) if kernel.power is None else sympy.Pow(1 + score, kernel.power))

    def factored(polynomial: Any) -> tuple[Any, list[Any]]:
        content, factors = polynomial.factor()
        terms = [
            sympy.Add(
                *[int(k) * sympy.prod(map(sympy.Pow, generators, map(int, m), strict=True)) for m, k in factor.terms()]
            )
            ** int(times)
            for factor, times in factors
        ]
        return sympy.Rational(int(content.p), int(content.q)), terms

    (top, above), (bottom, below) = map(factored, arithmetic.field.parts(value))
    if sympy.prod(below) == 0:
        raise InputError("the field is undefined for every c at this beta")
    if top / bottom < 0 and c - 1 in above:
        top, above[above.index(c - 1)] = -top, 1 - c
    return sympy.Mul(top / bottom, *above, *[1 / factor for factor in below])


def law(
    sizes: Sequence[int], beta: Number | None = None, *, kernel: str = "polynomial", power: int | None = None
) -> LawResult:
    """Derive dc/dt for two perfect clusters of these sizes, in c and beta, and prove that it follows from the field."""
    chosen, (m, k) = Kernel.named(kernel, power), cluster_sizes(sizes, 2)
    if chosen.formula is not None:
        raise InputError("the law is derived for the polynomial and softmax kernels")
    fixed = None if beta is None else exact(beta)

    def search_and_check() -> LawResult:
        formula = _derive(
            chosen, (m, k), sympy.Symbol("beta") if fixed is None else sympy.Rational(int(fixed.p), int(fixed.q))
        )
        if any(max(abs(number.p), number.q) >= 10**_MOST_DIGITS for number in formula.atoms(sympy.Rational)):
            raise Refusal("too-large", f"the law has a number past {_MOST_DIGITS} digits; leave beta as a symbol")
        statement = LawStatement(
            chosen, (m, k), str(formula).replace("E", "exp(1)"), None if fixed is None else spell(fixed)
        )
        return LawResult.of(KIND.establish(statement, NoWitness()), law=statement.law, latex=sympy.latex(formula))

    return conclude(LawResult, search_and_check)
