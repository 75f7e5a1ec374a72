import math
from fractions import Fraction

import msgspec
import numpy as np
import pytest
import sympy

import certify
from certify import Function, InputError
from certify.function import StoredFunction, describe_function
from certify.graph.tape import ELEMENTARY

MATRIX = np.arange(24).reshape(4, 6) % 5 - 2
POINT = np.array([0.3, 0.7, 1.1, 0.2, 0.9, 1.3])


def with_views(x):
    f = np.zeros_like(x)
    tail = f[1:]
    tail += x[:-1]
    tail *= x[1:]
    f[0] = x[5] ** 3
    return f


def with_a_later_write(x):
    y = x.copy()
    squares = y * y
    y[:] = 0
    return squares + y


def attention(x):
    tokens = np.outer(x, x[:5]) + np.arange(5)
    weights = np.exp(tokens @ tokens.T / 40)
    return ((weights / weights.sum(axis=1, keepdims=True)) @ tokens).ravel()


FUNCTIONS = [
    lambda x: MATRIX @ np.tanh(x) - x[:4] ** 2,
    lambda x: (x.reshape(2, 3) @ x.reshape(3, 2)).T.ravel(),
    lambda x: np.concatenate([np.diff(np.pad(x, 1, constant_values=2), 2), np.roll(x, 2) / x]),
    lambda x: [x.mean(), np.prod(x), np.linalg.norm(x), x @ x, np.trace(np.diag(x)), sum(x), x.dot(x[::-1])],
    lambda x: np.sin(np.array([x[0] * x[1], x[2] - 1])),
    lambda x: x ** x[::-1] + 2**x + x**-2 + x**0.5 + x ** np.arange(6),
    lambda x: np.hstack([getattr(certify, name)(x - 0.15) for name in ELEMENTARY]),
    lambda x: np.stack([x, -x]).sum(axis=0) + np.append(x[1:], 3),
    with_views,
    with_a_later_write,
    attention,
]


@pytest.mark.parametrize("function", FUNCTIONS)
def test_a_traced_function_means_what_numpy_computes(function):
    traced, expected = Function(function, 6), np.asarray(function(POINT.copy()), float)
    steps = np.eye(6) * 1e-6
    slopes = np.array([(np.asarray(function(POINT + h)) - function(POINT - h)) / 2e-6 for h in steps]).T
    assert traced(POINT) == pytest.approx(expected, rel=1e-13)
    assert traced.jacobian(POINT) == pytest.approx(slopes, rel=1e-6, abs=1e-7)
    for arithmetic in ("fast", "arb"):
        found = traced.enclose(POINT, arithmetic, jacobian=True)
        assert np.array(found.values, float) == pytest.approx(np.stack([expected] * 2, -1), rel=1e-12, abs=1e-13)
        assert np.array(found.jacobian, float) == pytest.approx(np.stack([slopes] * 2, -1), rel=1e-6, abs=1e-7)
    stored = msgspec.json.decode(msgspec.json.encode(traced.stored()), type=StoredFunction)
    assert (Function.load(stored)(POINT) == traced(POINT)).all()


@pytest.mark.parametrize("function", [FUNCTIONS[0], FUNCTIONS[6], attention])
def test_floats_take_a_batch_and_a_namespace(function):
    torch = pytest.importorskip("torch")
    traced, batch = Function(function, 6), np.array([POINT, POINT[::-1]])
    assert traced(torch.tensor(batch), torch).numpy() == pytest.approx(np.array([function(x) for x in batch]))


def test_text_sympy_and_python_give_one_function():
    x, y = sympy.symbols("x y")
    sources = [
        ["x^2/3 - 0.1*y", "1/(x + y) = x"],
        [x**2 / 3 - 0.1 * y, sympy.Eq(1 / (x + y), x)],
        lambda x, y: [x**2 / 3 - 0.1 * y, 1 / (x + y) - x],
    ]
    for source in sources:
        function = Function(source, "x y")
        assert function.exact([1, "1/2"]) == [Fraction(17, 60), Fraction(-1, 3)]
        slopes = [[Fraction(2, 3), Fraction(-1, 10)], [Fraction(-13, 9), Fraction(-4, 9)]]
        assert function.exact([1, "1/2"], jacobian=True) == slopes


def test_many_rational_constants_stay_exact():
    weights = np.array([Fraction(i, i + 7) for i in range(300)])
    text = " + ".join(f"{weight}*x" for weight in weights)
    for source in (lambda x: (weights * x).sum(), text):
        assert Function(source, "x").exact([1]) == [weights.sum()]


def test_constants_inside_a_function_are_not_rounded():
    function = Function(lambda x: x - certify.sqrt(2) * certify.pi, 1)
    (value,) = function.enclose([0], "arb", 200).values
    assert abs(value.lo + Fraction("4.44288293815836624701588099006069369861462168937569")) < 1e-49


def test_a_printed_graph_parses_back_to_the_same_function():
    function = Function(lambda x, y: -((x - y) ** 2) / (1 - x * (y - 2)) - certify.sin(-x) ** (y / 3), "x y")
    formula = describe_function(function.stored()).partition(", with")[0].partition(" = ")[2]
    assert Function(formula, "x y")([-0.3, 0.4]) == pytest.approx(function([-0.3, 0.4]))


def test_float_arrays_are_declared():
    assert "binary values" in describe_function(Function(lambda x: x * POINT, 6).stored())
    assert "binary values" not in describe_function(Function(lambda x: x * 0.1 * np.ones(6), 6).stored())


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda x: x[0] if x[0] > 0 else -x[0], "branched"),
        (lambda x: x[0] if x[0] == 0 else 1, "branched"),
        (lambda x: max(x[0], 1), "branched"),
        (lambda x: math.sin(x[0]), "numpy.sin"),
        (lambda x: x * (5 / 3), "significant digits"),
        (lambda x: np.arcsin(x), "arcsin"),
        (lambda x: np.sort(x), "sort"),
        (lambda x: x + np.array([math.nan, 1]), "NaN"),
        (lambda x: x + np.ones(3), "broadcast"),
        (lambda x, y, z: x, "3 arguments"),
    ],
)
def test_what_cannot_be_traced_is_refused(function, message):
    with pytest.raises(InputError, match=message):
        Function(function, 2)


@pytest.mark.parametrize(
    "step",
    [
        {"op": "exp", "operands": [[4]]},
        {"op": "exp", "operands": [[-1]]},
        {"op": "system", "operands": [[3]]},
        {"op": "dot", "operands": [[3, 3], [3]]},
        {"op": "dot", "operands": [[3, 3], [3, 3]], "starts": [0, 2]},
        {"op": "dot", "operands": [[3, 3], [3, 3]], "starts": [1]},
        {"op": "power", "operands": [[3]], "exponent": -1},
        {"op": "matmul", "operands": [[3, 3, 3], [3, 3]], "inner": 2},
    ],
)
def test_a_malformed_stored_graph_is_refused(step):
    stored = msgspec.convert({"variables": ["x"], "graph": {"steps": [step], "outputs": [4]}}, StoredFunction)
    with pytest.raises(InputError, match="malformed"):
        Function.load(stored)
