"""Formulas as people type them. The parser runs no code; it only records steps on the active tape."""

import difflib
import re
from collections.abc import Mapping
from typing import Any, NoReturn

from flint import fmpq

from certify.graph import tracing
from certify.graph.tape import ELEMENTARY
from certify.numbers import MINUS_SIGNS, exact
from certify.support.errors import InputError

MAX_LENGTH = 2**25  # characters
MAX_NESTING = 150
MAX_CONSTANT_BITS = 2**22
MAX_TOTAL_BITS = 2**28  # of all the constants that one formula computes

_FUNCTIONS = {name: name for name in ELEMENTARY} | {"ln": "log", "arctan": "atan", "Abs": "abs", "sgn": "sign"}
_CONSTANTS = {"pi": lambda: +tracing.pi, "π": lambda: +tracing.pi, "e": lambda: tracing.apply("exp", 1)}
_SUPERSCRIPTS = "⁰¹²³⁴⁵⁶⁷⁸⁹⁻"
_RAISED = str.maketrans(_SUPERSCRIPTS, "0123456789-")
_LOOK_ALIKES = MINUS_SIGNS | str.maketrans("×·⋅∗÷", "****/")
_NOT_IN_NAMES = rf"\W{_SUPERSCRIPTS}\u115f\u1160\u3164\uffa0"  # the last four are letters that show as blanks
_NAME = rf"[^\d¼-¾⅐-⅟{_NOT_IN_NAMES}][^{_NOT_IN_NAMES}]*"
_TOKEN = re.compile(rf"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?|{_NAME}|\*\*|⁻?[{_SUPERSCRIPTS[:-1]}]+|\S")


def is_name(text: str) -> bool:
    return re.fullmatch(_NAME, text) is not None


def free_names(text: str) -> list[str]:
    """The names in `text` that are neither functions nor constants, in order of first use."""
    names = dict.fromkeys(filter(is_name, _TOKEN.findall(text)))
    return [name for name in names if name not in _FUNCTIONS and name not in _CONSTANTS]


def constants_in(text: str) -> set[str]:
    return set(_TOKEN.findall(text)) & _CONSTANTS.keys()


def parse(text: str, names: Mapping[str, Any], *, equation: bool = False) -> Any:
    """The value of `text`: an fmpq if it is a rational constant, or else traced. `a = b` means a - b."""
    parser = _Parser(text, names)
    value = parser.sum()
    if equation and parser.accept("="):
        value = value - parser.sum()
    parser.expect("")
    return value


class _Parser:
    def __init__(self, text: str, names: Mapping[str, Any]) -> None:
        if len(text) > MAX_LENGTH:
            raise InputError(f"column {MAX_LENGTH + 1}: the formula is past the limit of {MAX_LENGTH} characters")
        self.text, self.names = text, names
        self.tokens = [*_TOKEN.findall(text.translate(_LOOK_ALIKES)), ""]
        self.position = self.depth = self.bits = 0
        self.numbers: dict[str, fmpq] = {}

    def fail(self, cause: str, position: int | None = None) -> NoReturn:
        starts = [match.start() for match in _TOKEN.finditer(self.text.translate(_LOOK_ALIKES))]
        column = [*starts, len(self.text)][self.position if position is None else position]
        first = max(0, column - 40)
        shown = "".join(c if c.isprintable() else " " for c in self.text[first : column + 40])
        raise InputError(f"column {column + 1}: {cause}\n  {shown}\n  {' ' * (column - first)}^")

    def accept(self, token: str) -> bool:
        found = self.tokens[self.position] == token
        self.position += found
        return found

    def expect(self, wanted: str) -> None:
        if self.accept(wanted):
            return
        token, before = self.tokens[self.position][:40], self.tokens[self.position - 1][-40:]
        if token == "(" or is_name(token) or (token[:1].isdigit() and not before[-1].isdigit()):
            self.fail(f"an operator is missing; for a product, write {before}*{token}")
        if token == ",":
            self.fail("unexpected ','; each function takes one argument, and decimals take a point")
        self.fail(f"unexpected {token!r}" if token else "a ')' is missing")

    def sum(self) -> Any:
        value = self.product()
        while (operator := self.tokens[self.position]) in ("+", "-"):
            start = self.position = self.position + 1
            value = value + self.product() if operator == "+" else value - self.product()
            if isinstance(value, fmpq):
                self.limit(value.height_bits(), start)
        return value

    def product(self) -> Any:
        value = self.factor()
        while (operator := self.tokens[self.position]) in ("*", "/"):
            self.position += 1
            start, other = self.position, self.factor()
            if operator == "/" and isinstance(other, fmpq) and other == 0:
                self.fail("division by zero", start)
            value = value * other if operator == "*" else value / other
            if isinstance(value, fmpq):
                self.limit(value.height_bits(), start)
        return value

    def limit(self, bits: Any, position: int) -> None:
        if bits > MAX_CONSTANT_BITS:
            self.fail(f"this constant is past the limit of {MAX_CONSTANT_BITS} bits", position)
        self.bits += bits
        if self.bits > MAX_TOTAL_BITS:
            self.fail(f"the formula's constants are together past the limit of {MAX_TOTAL_BITS} bits", position)

    def number(self, position: int) -> fmpq:
        token = self.tokens[position]
        if token not in self.numbers:
            try:
                self.numbers[token] = exact(token.translate(_RAISED))
            except InputError as error:
                self.fail(str(error), position)
            self.limit(self.numbers[token].height_bits(), position)
        return self.numbers[token]

    def factor(self) -> Any:
        """A signed power. The sign binds last, so -x^2 is -(x^2), and a^b^c is a^(b^c)."""
        self.depth += 1
        if self.depth > MAX_NESTING:
            self.fail(f"nested past the limit of {MAX_NESTING} levels")
        token = self.tokens[self.position]
        if token in ("+", "-"):
            self.position += 1
            value = self.factor() if token == "+" else -self.factor()
        else:
            value = self.atom()
            start, token = self.position, self.tokens[self.position]
            if token in ("^", "**"):
                self.position += 1
                value = self.power(value, self.factor(), start)
            elif token and token[-1] in _SUPERSCRIPTS[:-1]:
                self.position += 1
                value = self.power(value, self.number(start), start)
        self.depth -= 1
        return value

    def power(self, base: Any, exponent: Any, position: int) -> Any:
        if isinstance(base, fmpq) and isinstance(exponent, fmpq) and exponent.q == 1:
            if base == 0 and exponent < 0:
                self.fail("division by zero", position)
            self.limit(base.height_bits() * abs(exponent.p), position)
            return base ** int(exponent.p)
        try:
            return tracing.power(base, exponent)
        except InputError as error:
            self.fail(str(error), position)

    def atom(self) -> Any:
        start, token = self.position, self.tokens[self.position]
        if not token:
            self.fail("the formula ends where a number, a name or '(' should follow")
        self.position += 1
        called = self.tokens[self.position] == "("
        if token in self.names and not (called and token in _FUNCTIONS):
            return self.names[token]
        if token[0] in "0123456789." and token != ".":
            return self.number(start)
        if token == "(":
            value = self.sum()
            self.expect(")")
            return value
        if token in _FUNCTIONS:
            if not called:
                self.fail(f"{token} is a function; write {token}(...)", start)
            return tracing.apply(_FUNCTIONS[token], self.atom())
        if token in _CONSTANTS:
            return _CONSTANTS[token]()
        if not is_name(token):
            self.fail(f"unexpected {token!r}", start)
        known = [*_FUNCTIONS] if called else [*self.names, "pi"]
        close = difflib.get_close_matches(token[:40], known, 1)
        advice = f"did you mean {close[0]}?" if close else f"the known ones are {', '.join(known[:20])}"
        self.fail(f"unknown {'function' if called else 'name'} {token[:40]!r}; {advice}", start)
