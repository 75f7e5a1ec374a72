"""True values, in mpmath and Fractions. Nothing here imports the product."""

import re
from collections.abc import Callable, Sequence
from fractions import Fraction
from random import Random
from typing import Any

import mpmath as mp
import numpy as np

WORKING_DIGITS = 110
Map = Callable[[Any], Any]

_SMOOTH = ["sin({})", "cos({})", "atan({})", "tanh({})", "erf({})", "exp(sin({}))", "sinh(cos({}))", "cosh(atan({}))"]
_SMOOTH += ["sqrt(1 + ({})^2)", "log(2 + ({})^2)", "1/(1 + ({})^2)", "(2 + cos({}))^(2/3)", "tan(sin({}))", "({})^3"]
_RISING = [
    "exp({0})",
    "({0})^3 + {0}",
    "atan({0})",
    "sinh({0})",
    "{0} + tanh({0})",
    "{0} + erf({0})",
    "2*{0} + sin({0})",
]


def number(rng: Random, lo: float = -2, hi: float = 2) -> Fraction:
    """Some are doubles, which leave an enclosure no slack, and most are not."""
    denominator = rng.choice([64, 97, 1000, 2**30])
    return Fraction(rng.randint(int(lo * denominator) + 1, int(hi * denominator) - 1), denominator)


def tiny(rng: Random) -> Fraction:
    return Fraction(rng.randint(1, 9), 10 ** rng.choice([13, 16, 17, 30, 45]))


def scale(rng: Random) -> str:
    return rng.choice(["1", "1", "1", "1e-9", "1e9", "1e-150", "1e150", "1e-305", "1e305", "1e-320", "1e-400", "1e400"])


def formula(rng: Random, names: Sequence[str], depth: int = 2) -> str:
    """Defined and smooth everywhere."""
    if depth == 0:
        return f"(({number(rng, 0.2, 2)})*{rng.choice(names)} + ({number(rng)}))"
    first = rng.choice(_SMOOTH).format(formula(rng, names, depth - 1))
    return f"({first} {rng.choice('+-*')} {formula(rng, names, rng.randrange(depth))})"


def crossing(rng: Random, term: str, at: Any) -> str:
    """It has the sign of term - at, and a positive slope."""
    rising = rng.choice(_RISING)
    return f"({rising.format(f'({term})')} - ({rising.format(f'({at})')}))"


def real(x: Any) -> Any:
    return mp.mpf(x) if isinstance(x, mp.mpf | float) else mp.fdiv(*Fraction(x).as_integer_ratio())


def rational(x: Any) -> Fraction:
    return Fraction(*mp.libmp.to_rational(x._mpf_)) if isinstance(x, mp.mpf) else Fraction(x)


def reals(rows: Any) -> Any:
    return np.frompyfunc(real, 1, 1)(np.array(rows, object))


def evaluate(text: str, **values: Any) -> Any:
    """A formula made by the generators or the product, read by Python and not by the product's parser."""
    source = re.sub(r"(?<![\w.])\d+\.?\d*(e[+-]?\d+)?", r"mpf('\g<0>')", text).replace("^", "**")
    return eval(source, vars(mp) | {name: real(value) for name, value in values.items()})


def norm(x: Any) -> Any:
    return mp.sqrt((x * x).sum())


def jacobian(f: Map, x: Any, directions: Any = None) -> Any:
    """Central differences, good to about 70 digits. Each row of `directions` gives one column."""
    steps = (np.eye(len(x), dtype=int) if directions is None else directions) * mp.mpf("1e-36")
    return np.array([(f(x + step) - f(x - step)) / mp.mpf("2e-36") for step in steps]).T


def solve(matrix: Any, vector: Any) -> Any:
    return np.array(list(mp.lu_solve(mp.matrix(matrix.tolist()), vector.tolist())))


def newton(f: Map, near: Any) -> Any:
    """The simple root beside a point that is already good to a few digits."""
    x = reals(near)
    for _ in range(10):
        step = solve(jacobian(f, x), f(x))
        x = x - step
        if norm(step) < 1e-45:
            return x
    raise ArithmeticError("the oracle finds no simple root there")


def eigenvalues(matrix: Any) -> list[tuple[Any, Any]]:
    """mpmath may not converge on a repeated eigenvalue, so noise parts them first."""
    noisy = matrix + reals(np.random.default_rng(0).random(matrix.shape)) * mp.mpf("1e-70")
    return [(mp.re(z), mp.im(z)) for z in mp.eig(mp.matrix(noisy.tolist()))[0]]


def complement(*vectors: Any) -> Any:
    """Orthonormal rows that span what is orthogonal to these."""
    return np.array(mp.qr(mp.matrix([list(v) for v in vectors]).T)[0].T.tolist())[len(vectors) :]


def advance(field: Map, x: Any, time: Any) -> Any:
    """To about 40 digits, by Gragg's midpoint rule and extrapolation, on halves of the time if need be."""
    row: list[Any] = []
    for level in range(1, 21):
        step = time / (2 * level)
        before, now = x, x + field(x) * step
        for _ in range(2 * level - 1):
            before, now = now, before + field(now) * (2 * step)
        previous, row = row, [now]
        for k, earlier in enumerate(previous, 1):
            row.append(row[-1] + (row[-1] - earlier) / (mp.fdiv(level, level - k) ** 2 - 1))
        if previous and norm((row[-1] - previous[-1]).ravel()) < 1e-41:
            return row[-1]
    return advance(field, advance(field, x, time / 2), time / 2)


def kernel(stated: dict[str, Any], beta: Any) -> Map:
    if stated["name"] == "formula":
        return lambda c: evaluate(stated["formula"], c=c, beta=beta)
    return lambda c: mp.exp(beta * c) if stated["name"] == "softmax" else (1 + beta * c) ** stated["power"]


def flow(statement: dict[str, Any], beta: Any, masses: Any) -> Map:
    """The token flow, from its definition in the manual."""
    weigh, variant = np.frompyfunc(kernel(statement["kernel"], real(beta)), 1, 1), statement.get("variant") or {}
    heads = [{part: reals(matrix) for part, matrix in head.items()} for head in variant.get("heads", [{}])]
    masses = reals(masses)

    def field(x: Any) -> Any:
        mean: Any = 0
        for head in heads:
            queries, keys, values = (x @ head[part].T if part in head else x for part in ("query", "key", "value"))
            weights = weigh(queries @ keys.T) * masses
            weights = np.tril(weights) if variant.get("causal") else weights
            totals = masses.sum() if variant.get("unnormalised") else weights.sum(axis=1, keepdims=True)
            mean = mean + weights @ values / totals
        return mean - (mean * x).sum(axis=1, keepdims=True) * x

    return field


def on_sphere(rows: Any) -> Any:
    return np.array([row / norm(row) for row in reals(rows)])


def tangent_matrix(statement: dict[str, Any], beta: Any, points: Any, sizes: Sequence[int]) -> Any:
    """The linearised flow at an equilibrium, with each of a cluster's tokens free to move."""
    x = np.repeat(points, sizes, axis=0)
    field, slots = flow(statement, beta, [1] * len(x)), np.eye(len(x), dtype=int)
    basis = np.array([np.kron(slot, v) for slot, token in zip(slots, x, strict=True) for v in complement(token)])
    return basis @ jacobian(lambda y: field(y.reshape(x.shape)).ravel(), x.ravel(), basis)


def overlap_rate(statement: dict[str, Any], beta: Any, c: Any) -> Any:
    """dc/dt for two perfect clusters."""
    weigh, (m, k) = kernel(statement["kernel"], real(beta)), statement["sizes"]
    across, within = weigh(c), weigh(1)
    return (1 - c**2) * across * (k / (m * within + k * across) + m / (k * within + m * across))
