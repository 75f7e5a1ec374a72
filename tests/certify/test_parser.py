import math
from fractions import Fraction

import pytest
import sympy

from certify import Function, InputError
from certify.graph.storage import StoredGraph, StoredStep


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("x^2 + x**2 + x²", 27),
        ("-x^2", -9),
        ("2^x^2/2^x^2*x^-1", Fraction(1, 3)),
        ("2^3^2 + 0*x", 512),
        ("1e-3*x + .5 + 1.E1", Fraction("10.503")),
        ("5/3*x", 5),
        ("12/x/2 - 1 - 1", 0),
        ("−x – 1", -4),
        ("2×x·x ÷ 6", 3),
        ("x^2.0 = x + 1", 5),
        ("0.1*x - 0.3", 0),
    ],
)
def test_what_people_type_is_read_exactly(text, value):
    assert Function(text, "x").exact([3]) == [value]


@pytest.mark.parametrize(("text", "value"), [("ln(x)", math.log(3)), ("pi*x - π", 2 * math.pi), ("e^x", math.exp(3))])
def test_constants_and_aliases(text, value):
    assert Function(text, "x")([3.0]) == pytest.approx([value])


@pytest.mark.parametrize("name", ["lambda", "beta", "gamma", "E", "I", "S", "N", "e", "pi", "β", "θ_1", "λ2"])
def test_any_name_can_be_a_variable(name):
    assert Function(f"2*{name}^2 - {name}", [name]).exact([3]) == [15]


@pytest.mark.parametrize(
    ("text", "column", "advice"),
    [
        ("1 + 2x", 6, "write 2*x"),
        ("3(x + 1)", 2, "write 3*("),
        ("x + sine(x)", 5, "did you mean sin?"),
        ("x + lamda", 5, "did you mean lambda?"),
        ("sin x", 1, "write sin(...)"),
        ("(x + 1", 7, "')' is missing"),
        ("x +", 4, "the formula ends"),
        ("0,5*x", 2, "decimals take a point"),
        ("x/(1 - 1)", 3, "division by zero"),
        ("x = 1 = 2", 7, "unexpected '='"),
        ("x + 9^9^9", 6, "limit"),
        ("x + ½", 5, "unexpected '½'"),
    ],
)
def test_a_mistake_is_pointed_at(text, column, advice):
    with pytest.raises(InputError) as caught:
        Function(text, ["x", "lambda"])
    message, shown, caret = str(caught.value).split("\n")
    assert f"column {column}:" in message and advice in message
    assert (shown, caret.index("^")) == (f"  {text}", column + 1)


def test_no_code_is_run(tmp_path):
    target = tmp_path / "written"
    for text in (f"open({str(target)!r}, 'w')", "__import__('os')", "x.real", "[x for x in (1,)]", "(" * 5000 + "x"):
        with pytest.raises(InputError):
            Function(text, "x")
    assert not target.exists()


@pytest.mark.parametrize("name", ["½", "x\u3164", "x\u202e", "2x"])
def test_what_shows_as_something_else_is_no_name(name):
    with pytest.raises(InputError, match="not a name"):
        Function("1", [name])


def test_a_sympy_float_beyond_doubles_keeps_its_value():
    assert Function(sympy.Symbol("x") + sympy.Float("1e-400"), "x").exact([0]) == [Fraction(1, 10**400)]


def test_a_sympy_expression_past_the_recursion_limit_is_bad_input():
    expression = sympy.Symbol("x")
    for _ in range(2000):
        expression = sympy.Pow(expression, 2, evaluate=False)
        hash(expression)
    with pytest.raises(InputError, match="nested too deeply"):
        Function([expression], "x")


def test_a_stored_step_has_no_key_that_its_operation_ignores():
    with pytest.raises(InputError, match="does not read"):
        Function(StoredGraph([StoredStep("pow", [[3], [3]], exponent=2)], [4]), "x")
