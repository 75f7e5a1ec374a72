"""The parser and the number reader, against Python's own grammar, mpmath and Fraction."""

import re
from fractions import Fraction

import mpmath
import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import certify
from certify import Enclosure, Function, InputError
from certify.certificates import NoWitness
from certify.checks import residual
from certify.checks.residual import ResidualStatement
from certify.graph.printing import formulas
from certify.graph.storage import StoredGraph, StoredStep
from certify.graph.tape import ELEMENTARY
from certify.numbers import Range, fraction, spell

NUMBER = r"(?<![\w.])(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?"
SPELLINGS = {"**": ["^", "**"], "*": ["*", "·", "×"], "/": ["/", "÷"], "-": ["-", "−"], "log": ["log", "ln"]}


def _grown(inner):
    """Lists of tokens. Operands get no brackets of their own, so precedence decides what they mean."""
    return st.one_of(
        st.builds(lambda a, op, b: [*a, op, *b], inner, st.sampled_from(["+", "-", "*", "/", "**"]), inner),
        st.builds(lambda a, op, b: [*a, op, *b], inner, st.sampled_from(["-", "/", "**"]), inner),
        st.builds(lambda sign, a: [sign, *a], st.sampled_from("--+"), inner),
        st.builds(lambda name, a: [name, "(", *a, ")"], st.sampled_from([""] * 13 + list(ELEMENTARY)), inner),
    )


atoms = st.sampled_from(["x", "y", "x", "y", "2", "3", "1", "0", "0.5", ".25", "2.", "1e-1", "2E0", "pi"])
tokens = st.recursive(atoms.map(lambda atom: [atom]), _grown, max_leaves=7)
points = st.tuples(*[st.sampled_from(["3/2", "2", "1/3", "-1", "-5/4", "0"])] * 2)


class Real:
    """An mpmath number that refuses to turn complex, or so large that 60 digits say nothing."""

    def __init__(self, value):
        if not isinstance(value, mpmath.mpf) or not abs(value) < 1000:
            raise ArithmeticError
        self.value = value


for _name in ("add", "sub", "mul", "truediv", "pow", "neg", "pos"):
    setattr(Real, f"__{_name}__", lambda *a, op=f"__{_name}__": Real(getattr(mpmath.mpf, op)(*[x.value for x in a])))


def by_python(text, point):
    def number(digits):
        return Real(mpmath.mpf(Fraction(digits).numerator) / Fraction(digits).denominator)

    functions = {name: getattr(mpmath, "fabs" if name == "abs" else name) for name in ELEMENTARY}
    names = {name: lambda x, f=f: Real(f(x.value)) for name, f in functions.items()}
    names |= {"number": number, "pi": Real(+mpmath.pi), "x": number(point[0]), "y": number(point[1])}
    return eval(re.sub(NUMBER, r"number('\g<0>')", text), names).value


def check_formula(parts, point, random):
    typed = random.choice(["", " "]).join(random.choice(SPELLINGS.get(part, [part])) for part in parts)
    with mpmath.workdps(60):
        try:
            value = Fraction(mpmath.nstr(by_python(" ".join(parts), point), 50, min_fixed=0, max_fixed=0))
        except ArithmeticError:
            assume(False)
    function = Function(typed, "x y")
    found = function.enclose(point, "arb")
    assume(found.defined)
    slack = Fraction(1, 10**25)
    assert found.values[0].meets(Enclosure(value - slack, value + slack))
    printed = formulas(function.graph, function.variables)
    assert printed is None or Function(printed, "x y").enclose(point, "arb").values[0].meets(found.values[0])


@st.composite
def stored_graphs(draw):
    steps = [
        StoredStep(
            "rational", rationals=draw(st.lists(st.sampled_from(["2", "-3", "1/2", "-2/3"]), min_size=1, max_size=2))
        )
    ]
    size = 5 + len(steps[0].rationals)
    for op in draw(
        st.lists(st.sampled_from(["dot", "dot", "dot", "power", "pow", "reciprocal", "sqrt", "log", "abs"]), max_size=4)
    ):
        count = draw(st.integers(1, 2)) if op == "dot" else 1
        registers = st.lists(st.integers(0, size - 1) | st.just(size - 1), min_size=count, max_size=count)
        operands = [draw(registers) for _ in range(1 + (op in ("dot", "pow")))]
        steps.append(
            StoredStep(op, operands, starts=[0] if op == "dot" else None, exponent=3 if op == "power" else None)
        )
        size += 1
    return StoredGraph(steps, [size - 1])


def check_printing(graph, point):
    function = Function(graph, "x y")
    printed = formulas(function.graph, function.variables)
    assume(printed is not None)
    stored = function.enclose(point, "arb")
    try:
        read = Function(printed, "x y").enclose(point, "arb")
    except InputError as error:
        assert "division by zero" in str(error) and not stored.defined
        return
    # Rounding may hide that one of the two is defined, but not that it is undefined.
    if read.smooth:
        assert stored.defined and stored.values[0].meets(read.values[0])
    assert read.defined or not stored.smooth


pieces = st.sampled_from([*"x+-*/^()=,. 019eE²⁻−π½'_\n\x1b\u202e٣", "sin", "**", "1e9", "e99999", "ln(", "^9", "(x)"])
junk = st.lists(pieces | st.characters(), max_size=12).map("".join)


def check_junk(text):
    try:
        assert Function(text, "x").graph.outputs.size == 1
    except InputError as error:
        message, shown, caret = str(error).split("\n")
        assert 1 <= int(re.match(r"equation 1, column (\d+): ", message)[1]) <= len(text) + 1
        assert message.isprintable() and shown.isprintable() and caret.strip() == "^"


number_pieces = st.sampled_from([*"0123456789..--+e/ E(]_,", "..", "inf", "nan", "٣", "²", "0x", "ınf"])
number_texts = st.lists(number_pieces, max_size=7).map("".join)


def check_number(text):
    for read, write in ((fraction, spell), (Enclosure.read, Enclosure.spelled), (Range.read, Range.spelled)):
        try:
            value = read(text)
        except InputError:
            continue
        assert read(write(value)) == value
        if read is fraction:
            top, _, bottom = text.partition("/")
            assert value == Fraction(top) / Fraction(bottom or 1)


CHECKS = {
    "a formula means what it means in Python": (check_formula, tokens, points, st.randoms(use_true_random=True)),
    "a printed graph has the values and the domain of the graph": (check_printing, stored_graphs(), points),
    "junk gives one message with its column": (check_junk, junk),
    "a number reads as Fraction reads it": (check_number, number_texts),
}


@pytest.mark.parametrize("examples", [200, pytest.param(2500, marks=pytest.mark.slow)])
@pytest.mark.parametrize("name", CHECKS)
def test_fuzz(name, examples):
    check, *strategies = CHECKS[name]
    settings(max_examples=examples)(given(st.tuples(*strategies))(lambda drawn: check(*drawn)))()


@pytest.mark.parametrize(
    ("function", "point"),
    [
        (lambda x: [certify.log(x - 5), x][1], 0),
        (lambda x: x ** (certify.constant(10**99) / (5 * 10**98)), -1),
        (lambda x: (1 / x) ** 0, 0),
    ],
)
def test_no_sentence_calls_a_function_undefined_where_its_formula_is_defined(function, point):
    statement = ResidualStatement(certify.Function(function, 1).stored(), [str(point)], None)
    sentence = residual.KIND.establish(statement, NoWitness()).sentence()
    assert "f is undefined" in sentence and "the expression graph in the file" in sentence


def test_a_graph_with_every_step_in_use_is_printed():
    assert "f(x0) = (log(x0))*(x0^(0.5))," in str(certify.prove_residual(lambda x: np.log(x) * x**0.5, 1))
