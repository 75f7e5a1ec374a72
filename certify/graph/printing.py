"""A small graph as formulas, for the sentence that a certificate prints."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from flint import fmpq

from certify.arithmetic.base import Arithmetic, Evaluation, Regularity, Values
from certify.graph.parser import is_name
from certify.graph.tape import Graph, Registers
from certify.numbers import spell

_MAX_REGISTERS = 400
_MAX_LENGTH = 300


def formulas(graph: Graph, names: Sequence[str]) -> list[str] | None:
    """One formula for each output, or None if they would be too long to read, or defined where the graph is not."""
    if graph.size > _MAX_REGISTERS:
        return None
    printer = _Formulas()
    try:
        texts = list(printer.run(graph, _texts(names)).values.ravel())
    except _Unprintable:
        return None
    # A step that reaches no output still restricts the domain.
    shown = all(re.search(rf"(?<!\w){re.escape(part)}(?!\w)", " ".join(texts)) for part in printer.partial)
    return texts if shown else None


class _Unprintable(Exception):
    pass


def _texts(items: Sequence[str]) -> Values:
    if any(len(item) > _MAX_LENGTH for item in items):
        raise _Unprintable
    return np.array(items, object)


def _operand(text: str) -> str:
    return text if is_name(text) or text.isdigit() else f"({text})"


def _product(a: str, b: str) -> str:
    if "1" in (a, b):
        return b if a == "1" else a
    return f"-{_operand(a)}" if b == "-1" else f"{_operand(a)}*{_operand(b)}"


def _may_be_an_integer(text: str) -> bool:
    """Whether a formula is made of numbers alone, and is not plainly a fraction. `spell` writes 4/2 as 2."""
    return bool(re.fullmatch(r"[-+*/^() \d.e]+", text)) and not re.fullmatch(r"-?(\d+\.|(?!1/1$)\d+/)\d+", text)


class _Formulas(Arithmetic):
    def __init__(self) -> None:
        self.partial: list[str] = []  # each operation that is not defined everywhere

    def rationals(self, values: Sequence[fmpq]) -> Values:
        return _texts([spell(value) for value in values])

    def doubles(self, values: Any) -> Values:
        return _texts([spell(value) for value in values])

    def dot(self, a: Values, b: Values, starts: Registers | None = None) -> Values:
        terms = list(map(_product, a, b, strict=True))
        bounds = [*(range(len(terms)) if starts is None else starts), len(terms)]
        return _texts([" + ".join(terms[start:stop]).replace("+ -", "- ") for start, stop in pairwise(bounds)])

    def matmul(self, a: Values, b: Values) -> Values:
        return _texts([self.dot(row, column, np.array([0]))[0] for row in a for column in b.T])

    def power(self, x: Values, exponent: int) -> Values:
        return _texts([f"{_operand(text)}^{exponent}" for text in x])

    def function(self, op: str, *operands: Values) -> Evaluation:
        if op == "pow":
            if any(map(_may_be_an_integer, operands[1])):  # then a^b would read as defined for a < 0 too
                raise _Unprintable
            texts = [f"{_operand(a)}^{_operand(b)}" for a, b in zip(*operands, strict=True)]
        else:
            texts = [f"1/{_operand(x)}" if op == "reciprocal" else f"{op}({x})" for x in operands[0]]
        if op in ("pow", "reciprocal", "sqrt", "log", "tan"):
            self.partial += texts
        return Evaluation(_texts(texts), Regularity.UNKNOWN)
