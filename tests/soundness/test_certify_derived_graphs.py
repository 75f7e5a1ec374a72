"""Jacobians, slopes and Taylor coefficients, against identities that hold exactly."""

from fractions import Fraction

import numpy as np
import pytest
from flint import arb, arb_series, fmpq, fmpq_poly

import certify
from certify import Function, InputError
from certify.arithmetic.arb import Arb
from certify.arithmetic.exact import Exact, objects
from certify.graph import tape
from certify.graph.slopes import with_slopes
from certify.graph.taylor import solution_series

POINT, OTHER = (objects([fmpq(k * k + shift, 7) for k in range(4)]) for shift in (1, -5))
WIDE = np.arange(48).reshape(4, 12) % 5 - 2


def products(x):
    square = x.reshape(2, 2) @ x.reshape(2, 2).T
    return np.append(square.ravel()[:2] * x[2:] + x[:2] ** 2, (x[2:] + x[1:3]) * x[:2] * 3 - x[:2] * x[:2])


def dense(x):
    matrix = np.outer(x, x @ WIDE) + x[:, None] + x[::-1, None]
    return (matrix.T @ matrix)[::3, 5]


def powers(x):
    return np.append(x[:2] ** 5 + x[2:] ** 3, (WIDE[:2, :4] @ x) * (x[::2] + x[1::2]))


def exactly(graph, *inputs):
    return Exact().run(graph, np.concatenate(inputs)).values


def polynomials(function, x):
    return np.ravel(function(objects(x)))


@pytest.mark.parametrize("function", [products, dense, powers])
def test_a_jacobian_is_exact(function):
    table = exactly(Function(function, 4).jacobian_graph, POINT)
    for k in range(4):
        along = polynomials(function, [fmpq_poly([x, int(i == k)]) for i, x in enumerate(POINT)])
        assert table[:, [0, 1 + k]].tolist() == [[p[0], p[1]] for p in along]


@pytest.mark.parametrize("function", [products, dense])
def test_slopes_of_products_give_the_difference_exactly(function):
    graph = Function(function, 4).graph
    table = exactly(with_slopes(graph), POINT, OTHER)
    assert (table[:, 0] + table[:, 1:] @ (POINT - OTHER) == exactly(graph, POINT)).all()


def test_the_slope_of_a_higher_power_is_its_derivative_on_the_box():
    assert exactly(with_slopes(Function("x^3", "x").graph), [fmpq(2), fmpq(1)]).tolist() == [[1, 12]]


@pytest.mark.parametrize("function", [products, powers])
def test_a_series_solves_its_equation_to_its_order(function):
    order, time, step = 4, fmpq(1, 3), fmpq(2, 5)
    field = Function(lambda v: function(v[:4]) * v[4] + 2, 5).graph
    series = [fmpq_poly(list(column)) for column in exactly(solution_series(field, order), POINT, [time, step]).T]
    for x, value in zip(series, polynomials(function, series), strict=True):
        gap = x.derivative() - step * (value * fmpq_poly([time, step]) + 2)
        assert [gap[k] for k in range(order)] == [0] * order


SERIES = {name: lambda x, name=name: getattr(x, name)() for name in ("sqrt", "exp", "log", "sin", "cos", "tan", "atan")}
SERIES |= {
    "erf": lambda x: x.erf(),
    "tanh": lambda x: 1 - 2 / ((2 * x).exp() + 1),
    "power": lambda x: (x.log() * x).exp(),
}


@pytest.mark.parametrize("name", SERIES)
def test_the_series_of_a_function_is_arbs(name):
    """x' = f(t^2 + 1/2), so coefficient k + 1 of x is that of f over k + 1."""
    function = (lambda x: x**x) if name == "power" else getattr(certify, name)
    graph = solution_series(Function(lambda v: function(v[1] * v[1] + 0.5), 2).graph, 5)
    lo, hi = Arb().run(graph, Arb().doubles([0, 0.5, 1])).values[:, 1:, 0]
    true = SERIES[name](arb_series([0.75, 1, 1], prec=5)).coeffs()
    assert all(lo[k].union(hi[k]).overlaps(true[k] / (k + 1)) and hi[k] - lo[k] < arb(1e-30) for k in range(5))


@pytest.mark.parametrize("last", [Fraction(1, 3), Fraction(2**53 + 1, 7), Fraction(7, 2**53 + 1)])
def test_many_constants_keep_their_exact_values(last):
    constants = [*(Fraction(k, 1009) for k in range(2, 2 + tape.MANY_CONSTANTS)), last]
    function = Function(lambda x: [x[0] * constant + x[0] for constant in constants], 1)
    assert function.exact([1]) == [constant + 1 for constant in constants]


def test_scalar_operations_run_after_their_operands():
    formulas = ["(x*y + 1)^2*x + y", "1/(x + y^3) + x*(x*(x + 3/7))"]
    assert Function(formulas, "x y").exact([2, 3]) == [101, Fraction(1, 29) + Fraction(68, 7)]


def test_a_graph_past_the_limit_is_refused():
    with pytest.raises(InputError, match="limit"):
        tape.check_size(tape.MAX_REGISTERS + 1)


def test_a_derivative_is_copied_only_where_its_factor_is_one():
    function = Function(lambda x: np.append(x[:1], x[1:] ** 2) * np.array([5, 7]), 2)
    assert function.exact([2, 3], jacobian=True) == [[5, 0], [0, 42]]


def test_a_constant_exponent_has_its_exact_value():
    found = Function(lambda x, p: x[0] ** (p**3 / (p + 2)), 1, {"p": 2}).enclose([-3])
    assert found.defined and 9 in found.values[0]


@pytest.mark.parametrize(
    ("exponent", "defined"), [(lambda p: 1 / (p - 2), False), (lambda p: certify.sqrt(2 * p), True)]
)
def test_an_exponent_that_is_not_rational_as_written_is_left_to_the_arithmetic(exponent, defined):
    found = Function(lambda x, p: x[0] ** exponent(p), 1, {"p": 2}).enclose([3])
    assert found.defined == defined and 9 in found.values[0]


def test_an_exponent_with_a_variable_in_it_is_no_constant():
    assert Function(lambda x, p: x[0] ** (p * x[0]), 1, {"p": 2}).exact([2]) == [16]
