"""A user's function, from text, sympy or Python, as one graph with named variables and parameters."""

import inspect
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from certify.arithmetic.arb import DEFAULT_PRECISION
from certify.arithmetic.base import Evaluation, Regularity
from certify.arithmetic.choice import intervals
from certify.arithmetic.exact import Exact, objects
from certify.arithmetic.floats import Floats
from certify.arithmetic.intervals import Intervals
from certify.certificates import Pair, Record, listing
from certify.graph import parser, storage, tracing
from certify.graph.derivative import with_jacobian
from certify.graph.printing import formulas
from certify.graph.tape import Graph
from certify.numbers import Enclosure, exact, fraction, nearest_float, spell
from certify.results import Refusal
from certify.support.errors import InputError
lazy from certify.graph.from_sympy import convert

MAX_VARIABLES = 1_000_000
REAL_POWERS = "a real power a^b defined only for a > 0, or for a = 0 and b > 0"
_NOT_PLAIN_EXPONENT = re.compile(r"(\^|[*×·⋅∗]{2})(?!\s*[0-9]+(?![\w.]|\s*⁻))")


class StoredFunction(Record):
    variables: list[str]
    equations: list[str] | None = None
    graph: storage.StoredGraph | None = None
    parameters: dict[str, str | Pair] = {}  # noqa: RUF012 (msgspec copies it)


@dataclass(frozen=True)
class Enclosures:
    """Bounds that hold at each point of the box where the function is defined."""

    values: list[Enclosure]
    defined: bool  # proved defined on the whole box
    smooth: bool  # proved smooth on the whole box
    jacobian: list[list[Enclosure]] | None  # only if asked for, and smooth


class Function:
    """A function of named variables.

    `source` is a formula or a list of them (text or sympy), or a Python callable that takes one vector, or one
    argument for each variable, and its parameters by keyword. `variables` is a list of names, or a count.
    A parameter is a number, a constant formula, or a range: a pair, or "lo..hi".
    """

    def __init__(self, source: Any, variables: Any, parameters: Mapping[Any, Any] | None = None) -> None:
        self.variables = declared_names(variables)
        self.constants: dict[str, str] = {}
        self.ranges: dict[str, Enclosure] = {}
        for name, value in (parameters or {}).items():
            if isinstance(value, list | tuple) or (isinstance(value, str) and ".." in value):
                self.ranges[str(name)] = Enclosure.read(value)
            else:
                self.constants[str(name)] = constant_text(value)
        declared_names([*self.variables, *self.ranges, *self.constants])
        self.require_unambiguous(self.constants.values())
        self.equations: list[str] | None = None
        inputs = len(self.variables) + len(self.ranges)
        if isinstance(source, storage.StoredGraph):
            self.graph = storage.load(source, inputs)
        else:
            self.graph = tracing.trace(lambda x: self._record(source, x), inputs)
        if self.graph.outputs.size == 0:
            raise InputError("the function has no equations")

    def _record(self, source: Any, inputs: tracing.Array) -> Any:
        count = len(self.variables)
        parameters = {name: inputs[count + i] for i, name in enumerate(self.ranges)}
        for name, text in self.constants.items():
            parameters[name] = _parse(f"parameter {name}", text, {}, equation=False)
        if callable(source) and not hasattr(source, "free_symbols"):
            return _call(source, inputs[:count], parameters)
        names = dict(zip(self.variables, inputs, strict=False)) | parameters
        parts = formula_list(source)
        if all(isinstance(part, str) for part in parts):
            self.equations = parts
            return [_parse(f"equation {i + 1}", text, names, equation=True) for i, text in enumerate(parts)]
        return [convert(part, names) for part in parts]

    @cached_property
    def jacobian_graph(self) -> Graph:
        """Row i holds output i, then its derivative by each variable."""
        return with_jacobian(self.graph, len(self.variables))

    def __call__(self, x: Any, namespace: Any = np) -> Any:
        """On floats, whose leading axes are a batch, or inside another traced function."""
        if tracing.active_tape.get() is not None:
            self.require_no_ranges()
            return tracing.inline(self.graph, x)
        return self._on_floats(self.graph, x, namespace)

    def jacobian(self, x: Any, namespace: Any = np) -> Any:
        return self._on_floats(self.jacobian_graph, x, namespace)[..., 1:]

    def _on_floats(self, graph: Graph, x: Any, namespace: Any) -> Any:
        self.require_no_ranges()
        floats = Floats(namespace, getattr(x, "device", None))
        point = floats.doubles(x)
        self.require_length(point.shape[-1] if point.ndim else 0)
        return floats.run(graph, point).values

    def exact(self, point: Sequence[Any], *, jacobian: bool = False) -> list[Any]:
        """The values, or the rows of the Jacobian, as Fractions. They must exist and be rational."""
        self.require_no_ranges()
        self.require_length(len(point))
        graph = self.jacobian_graph if jacobian else self.graph
        try:
            values, regularity = Exact().run(graph, objects([exact(value) for value in point]))
            if regularity >= (Regularity.SMOOTH if jacobian else Regularity.DEFINED):
                return np.frompyfunc(fraction, 1, 1)(values[:, 1:] if jacobian else values.ravel()).tolist()
        except (Refusal, InputError) as error:
            raise InputError("the value is irrational, or too large to hold exactly; use enclose()") from error
        raise InputError(f"the function is not known to be {'smooth' if jacobian else 'defined'} at that point")

    def enclose(
        self,
        box: Sequence[Any],
        arithmetic: str = "fast",
        precision: int = DEFAULT_PRECISION,
        *,
        jacobian: bool = False,
    ) -> Enclosures:
        """Over `box`, which has a number or a pair of ends for each variable, and over the parameters' ranges."""
        self.require_length(len(box))
        chosen = intervals(arithmetic, precision)
        inputs = chosen.from_enclosures([Enclosure.read(side) for side in box])
        evaluation = self.on_intervals(chosen, inputs)
        rows = None
        if jacobian and evaluation.smooth:
            table = self.on_intervals(chosen, inputs, jacobian=True).values
            rows = [chosen.enclosures(table[:, i, 1:]) for i in range(table.shape[1])]
        return Enclosures(chosen.enclosures(evaluation.values), bool(evaluation.defined), bool(evaluation.smooth), rows)

    def on_intervals(self, arithmetic: Intervals, box: Any, *, jacobian: bool = False) -> Evaluation:
        if self.ranges:
            box = np.concatenate([box, arithmetic.from_enclosures(list(self.ranges.values()))], axis=1)
        return arithmetic.run(self.jacobian_graph if jacobian else self.graph, box)

    def range_middles(self) -> list[float]:
        return [nearest_float(lo) / 2 + nearest_float(hi) / 2 for lo, hi in self.ranges.values()]

    def require_length(self, length: int) -> None:
        if length != len(self.variables):
            raise InputError(f"expected {len(self.variables)} values, one for each variable, not {length}")

    def require_unambiguous(self, constant_formulas: Iterable[str]) -> None:
        """A constant formula sees no declared name, so there `e` would silently be Euler's number."""
        declared = {*self.variables, *self.ranges, *self.constants}
        for text in constant_formulas:
            if clashes := parser.constants_in(text) & declared:
                raise InputError(
                    f"{text!r} must be a constant, and cannot use your {min(clashes)}; write out its value"
                )

    def require_no_ranges(self) -> None:
        if self.ranges:
            raise InputError(f"the parameter {next(iter(self.ranges))} must be one number here, not a range")

    def stored(self) -> StoredFunction:
        parameters: dict[str, str | Pair] = {name: ends.spelled() for name, ends in self.ranges.items()}
        if self.equations is None:
            return StoredFunction(self.variables, graph=storage.store(self.graph), parameters=parameters)
        return StoredFunction(self.variables, self.equations, parameters=parameters | self.constants)

    @staticmethod
    def load(stored: StoredFunction) -> Function:
        if (stored.equations is None) == (stored.graph is None):
            raise InputError("a stored function has either equations or a graph")
        if stored.graph is not None and any(isinstance(value, str) for value in stored.parameters.values()):
            raise InputError("a stored graph holds its own constants")
        return Function(stored.graph or stored.equations, stored.variables, stored.parameters)


def describe_function(stored: StoredFunction, at: Sequence[str] = ()) -> str:
    """The definition of f, with the values of its parameters. `at` is a point that the sentence goes on to name."""
    texts, binary = stored.equations, False
    if texts is None:
        function = Function.load(stored)
        texts, binary = (formulas(function.graph, [*function.variables, *function.ranges]), function.graph.binary)
    if texts is None:
        body = "the expression graph in the file"
    else:
        sides = [" ".join(text.split()).partition("=") for text in texts]
        shown = [f"{left.strip()} - ({right.strip()})" if sign else left for left, sign, right in sides]
        body = listing([text if len(text) < 400 else f"{text[:200]} ... (as in the file)" for text in shown])
        body = f"({body})" if len(texts) > 1 else body
    names = stored.variables if len(stored.variables) <= 12 else [stored.variables[0], "...", stored.variables[-1]]
    notes = [
        f"{name} = {value}"
        if isinstance(value, str) and ".." not in value
        else f"each {name} in {Enclosure.read(value)}"
        for name, value in stored.parameters.items()
    ]
    notes += ["floats read as their binary values"] * binary
    notes += [REAL_POWERS] * (_uses_real_power(stored) or has_real_power(constants_graph(at)))
    return f"f({', '.join(names)}) = {body}" + (f", with {' and '.join(notes)}" if notes else "")


def has_real_power(graph: Graph) -> bool:
    """x^sqrt(4) or x^y has no value at x = -1 here, and a reader may think that it has."""
    return any(step.op == "pow" for step in graph.steps)


def _uses_real_power(stored: StoredFunction) -> bool:
    texts = [*(stored.equations or ()), *map(str, stored.parameters.values())]
    may_have = stored.equations is None or any(map(_NOT_PLAIN_EXPONENT.search, texts))  # to save parsing again
    return may_have and has_real_power(Function.load(stored).graph)


def formula_list(source: Any) -> list[Any]:
    return list(source) if isinstance(source, list | tuple | np.ndarray) or hasattr(source, "tolist") else [source]


def constant_text(value: Any) -> str:
    """A number, or a constant formula such as "sqrt(2)", as text."""
    return value if isinstance(value, str) else spell(exact(value))


def constants_graph(texts: Sequence[str]) -> Graph:
    return tracing.trace(lambda _: [_parse(f"the value {t[:40]!r}", t, {}, equation=False) for t in texts], 0)


def declared_names(variables: Any) -> list[str]:
    if isinstance(variables, int):
        if not 0 <= variables <= MAX_VARIABLES:
            raise InputError(f"a function has up to {MAX_VARIABLES} variables, not {variables}")
        return [f"x{i}" for i in range(variables)]
    names = variables.replace(",", " ").split() if isinstance(variables, str) else list(map(str, variables))
    seen = set()
    for name in names:
        if not parser.is_name(name):
            raise InputError(f"{name!r} is not a name: use letters, digits and _, starting with a letter")
        if name in seen:
            raise InputError(f"the name {name} is declared twice")
        seen.add(name)
    return names


def _parse(label: str, text: str, names: Mapping[str, Any], *, equation: bool) -> Any:
    try:
        return parser.parse(text, names, equation=equation)
    except InputError as error:
        raise InputError(f"{label}, {error}") from error


def _call(function: Callable[..., Any], x: tracing.Array, parameters: dict[str, Any]) -> Any:
    required = [
        argument
        for argument in inspect.signature(function).parameters.values()
        if argument.kind <= argument.POSITIONAL_OR_KEYWORD
        and argument.default is argument.empty
        and argument.name not in parameters
    ]
    # Constants are traced too: a Fraction that met a float array would be rounded without a word.
    keywords = {name: tracing.constant(value) for name, value in parameters.items()}
    if len(required) > 1 and len(required) != len(x):
        raise InputError(f"the function takes {len(required)} arguments, and there are {len(x)} variables")
    return function(*x, **keywords) if len(required) > 1 else function(x, **keywords)
