"""The elementary functions, for use in a Python function that runs both traced and on floats."""

from collections.abc import Callable
from typing import Any

import numpy as np

from certify.arithmetic.floats import float_function
from certify.graph.tracing import Traced, active_tape, apply


def _elementary(name: str) -> Callable[[Any], Any]:
    def function(x: Any) -> Any:
        # While tracing, even sqrt(2) goes on the tape: a float would be a different number.
        if isinstance(x, Traced) or active_tape.get() is not None:
            return apply(name, x)
        return getattr(x, name)() if hasattr(x, name) else float_function(np, name)(np.asarray(x, float))

    function.__name__ = function.__qualname__ = name
    return function


sqrt = _elementary("sqrt")
exp = _elementary("exp")
log = _elementary("log")
sin = _elementary("sin")
cos = _elementary("cos")
tan = _elementary("tan")
atan = _elementary("atan")
sinh = _elementary("sinh")
cosh = _elementary("cosh")
tanh = _elementary("tanh")
erf = _elementary("erf")
abs = _elementary("abs")
sign = _elementary("sign")
