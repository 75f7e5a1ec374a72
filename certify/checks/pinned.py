"""Roots some of whose coordinates are known exactly. No enclosure can place a root on a box's edge; this can."""

from collections.abc import Mapping
from typing import Any

from flint import fmpq

from certify.arithmetic.base import Regularity
from certify.arithmetic.exact import Exact
from certify.function import Function, constants_graph
from certify.graph import tracing
from certify.results import require


def pinned(function: Function, pins: Mapping[str, str]) -> Function:
    """A square system, each of whose roots takes the pinned values and is a root of `function` if that is defined.

    As many equations as there are pins must be identically 0 at those values. The pins replace them.
    """
    require(pins.keys() <= set(function.variables), "a pin names no variable")
    constants = constants_graph(list(pins.values()))
    places = [function.variables.index(name) for name in pins]

    def on_face(x: tracing.Array) -> Any:
        point = x.copy()
        point[places] = tracing.inline(constants, x[:0])
        return tracing.inline(function.graph, point)

    arithmetic = _ExactWithPi(function.variables)
    values, regularity = arithmetic.run_on_variables(tracing.trace(on_face, len(function.variables)))
    require(regularity != Regularity.UNDEFINED, "the function is undefined at the pinned values")
    kept = [i for i, value in enumerate(values.flat) if not (isinstance(value, fmpq) and value == 0)]
    require(len(kept) + len(pins) == len(function.variables), "the pins do not make as many equations vanish")

    def system(x: tracing.Array) -> list[Any]:
        values = on_face(x).ravel()
        return [*(values[i] for i in kept), *(x[places] - tracing.inline(constants, x[:0]))]

    return Function(system, function.variables)


class _ExactWithPi(Exact):
    """It also knows sin, cos and tan at multiples of pi/4 and pi/6, and that exp and log undo each other."""

    def _value(self, op: str, x: Any, exponent: Any = None) -> Any:
        if op in ("sin", "cos", "tan") and not isinstance(x, fmpq):
            twelfths = x * self.field.atom("atan", fmpq(1)) ** -1 * fmpq(3)
            if isinstance(twelfths, fmpq) and twelfths.q == 1 and twelfths.p % 6 not in (1, 5):
                sine, cosine = self._sine(int(twelfths.p)), self._sine(int(twelfths.p) + 6)
                if op != "tan":
                    return sine if op == "sin" else cosine
                if cosine != 0:
                    return sine * cosine**-1
        for index, (name, arguments) in self.field.atoms.items():
            if {op, name} == {"exp", "log"} and x * self.field.generator(index) ** -1 == 1:
                return arguments[0]
        return super()._value(op, x, exponent)

    def _sine(self, twelfths: int) -> Any:
        quarters = {0: 0, 2: 1, 3: 2, 4: 3, 6: 4}[min(twelfths % 12, -twelfths % 12)]
        return self.field.square_root(fmpq(quarters, 4)) * fmpq(1 if twelfths % 24 < 12 else -1)
