"""What a flow statement is about: the field is the stated one, the sentence says so, and sizes have limits."""

from fractions import Fraction

import msgspec
import numpy as np
import pytest

import flows
from certify import InputError
from certify.arithmetic.exact import Exact, objects
from certify.numbers import exact
from certify.results import Refusal
from flows.checks.equilibrium import residual_graph
from flows.checks.subject import Configuration, Subject
from flows.checks.tokens import cluster_sizes, describe_tokens
from flows.field import describe_flow, field
from flows.kernels import Kernel
from flows.variants import Mixing, Variant

ROWS = [["1", "0"], ["3/5", "4/5"], ["-5/13", "12/13"], ["1", "0"]]
ONE_ROW, SQUARE = [["1", "0"]], [["1", "2"], ["-1", "3"]]


def subject(kernel=None, variant=None, **tokens):
    count = len(tokens.get("gram") or tokens.setdefault("rows", ROWS) or [])
    content = {
        "kernel": kernel or {"name": "polynomial", "power": 3},
        "variant": variant,
        "tokens": {"sizes": [1] * count, "dimension": 2} | tokens,
    }
    return msgspec.convert(content, Subject)


def fractions(rows):
    return np.array([list(map(Fraction, row)) for row in rows])


def plain_field(x, weight, masses, unnormalised=False, causal=False, heads=({},)):
    out = x * 0
    for head in heads:
        q, k, v = (fractions(head.get(part, np.eye(x.shape[1]))).astype(x.dtype) for part in ("query", "key", "value"))
        for i, token in enumerate(x):
            seen = x[: i + 1] if causal else x
            weights = np.array([m * weight((q @ token) @ (k @ y)) for m, y in zip(masses, seen, strict=False)])
            mean = v @ (weights @ seen) / sum(masses if unnormalised else weights)
            out[i] += mean - (mean @ token) * token
    return out


@pytest.mark.parametrize(
    ("formula", "weight"),
    [(None, lambda c: (1 + c / 3) ** 3), ("beta + 1/c", lambda c: Fraction(1, 3) + 1 / c), ("2", lambda c: 2)],
)
@pytest.mark.parametrize(
    ("variant", "tokens"),
    [
        (None, {}),
        (None, {"rows": ROWS[:3]}),
        (None, {"sizes": [2, 1, 3, 1], "masses": ["1/2", "3", "1", "5"]}),
        ({"unnormalised": True}, {"rows": ROWS[:3]}),
        ({"causal": True}, {}),
        ({"causal": True, "heads": [{"query": [["1", "2"]], "key": [["3", "1"]]}, {"value": SQUARE}]}, {}),
    ],
)
def test_the_traced_field_is_exactly_the_definition(formula, weight, variant, tokens):
    stated = subject(formula and {"name": "formula", "formula": formula}, variant, **tokens)
    each = stated.tokens.masses or ["1"] * 4
    masses = [size * Fraction(mass) for size, mass in zip(stated.tokens.sizes, each, strict=False)]
    expected = plain_field(fractions(stated.tokens.rows), weight, masses, **variant or {})
    values, _ = Exact().run(residual_graph(stated, exact("1/3")), objects([]))
    assert fractions(values.astype(str)).tolist() == expected.tolist()


@pytest.mark.parametrize(
    ("rows", "beta", "power", "options"),
    [
        ([[5, 0], [5, 0], [-4, 3]], "5/4", 1, {}),
        ([[1, 0, 0], [0, 2, 0], [-3, 0, 0], [0, -1, 0]], "1", 2, {}),
        ([[0, -1]], "1", 2, {"heads": [{"value": [[1, 0], [0, 3]]}]}),
        ([[1, 0], [1, 0]], "1", 2, {"causal": True}),
    ],
)
def test_the_spectrum_is_that_of_the_definition(rows, beta, power, options):
    x = rows / np.linalg.norm(rows, axis=1, keepdims=True)
    basis = [np.outer(e, v) for e, a in zip(np.eye(len(x)), x, strict=True) for v in np.linalg.svd([a])[2][1:]]

    def velocity(x):
        return plain_field(x, lambda c: (1 + Fraction(beta) * c) ** power, [1] * len(x), **options)

    columns = [(velocity(x + 1e-6 * v) - velocity(x - 1e-6 * v)) / 2e-6 for v in basis]
    expected = np.sort(np.linalg.eigvals([[(u * column).sum() for column in columns] for u in basis]).real)
    result = flows.equilibrium(rows, beta, power=power, **options)
    found = sorted(float(e.real.lo) for e in result.spectrum for _ in range(e.multiplicity))
    assert found == pytest.approx(expected, abs=1e-7) and result.isolated


@pytest.mark.parametrize("normalised", [True, False])
@pytest.mark.parametrize(
    ("name", "weight"),
    [("softmax", lambda c: np.exp(c / 2)), ("polynomial", lambda c: (1 + c / 2) ** 2), ("beta + c", lambda c: 0.5 + c)],
)
def test_floats_follow_the_same_definition(name, weight, normalised):
    x, masses = fractions(ROWS).astype(float), np.arange(1.0, 5)
    found = field(x, masses, Kernel.named(name), 0.5, mixing=Mixing(normalised))
    assert found == pytest.approx(plain_field(x, weight, masses, not normalised))


@pytest.mark.parametrize(("kernel", "beta"), [(Kernel("softmax"), 1e4), (Kernel.named("polynomial", 999), -1e4)])
def test_a_sharp_kernel_does_not_overflow_floats(kernel, beta):
    assert np.abs(kernel.weights(np.array([[1, 0.0]]), beta)).tolist() == [[1, 0]]


def test_a_gram_matrix_is_placed_with_its_own_inner_products():
    x = np.array([[3, 4, 0], [-3, -4, 0], [0, 3, 4], [4, 0, 3], [0, 0, 5]]) / Fraction(5)
    placed = Configuration.of(subject(gram=(x @ x.T).astype(str).tolist(), dimension=4), merge=False)
    rows, metric = fractions(np.array(placed.rows).astype(str)), fractions([map(str, placed.metric)])
    assert rows.shape == (5, 4) and metric.min() > 0 and ((rows * metric) @ rows.T == x @ x.T).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"kernel": {"name": "formula"}}, "kernel must be"),
        ({"kernel": {"name": "softmax", "formula": "c"}}, "kernel must be"),
        ({"kernel": {"name": "softmax", "power": 2}}, "only the polynomial"),
        *[({"kernel": {"name": "polynomial", "power": power}}, "1 to 1000") for power in (None, 0, 1001)],
        *[({"variant": {"heads": [{}] * count}}, "1 to 64 heads") for count in (0, 65)],
        ({"variant": {"heads": [{"query": [["1"]], "key": [["1"]]}]}}, "k x 2"),
        ({"variant": {"heads": [{"query": ONE_ROW}]}}, "k x 2"),
        ({"variant": {"heads": [{"query": [], "key": []}]}}, "k x 2"),
        ({"variant": {"heads": [{"value": ONE_ROW}]}}, "2 x 2"),
        ({"variant": {"heads": [{}]}, "gram": [["1"]]}, "no coordinates"),
        ({"variant": {"causal": True}, "sizes": [1, 1, 2, 1]}, "coincident tokens part"),
        ({"rows": None}, "rows or as a Gram"),
        ({"rows": ONE_ROW, "gram": [["1"]]}, "rows or as a Gram"),
        *[({"rows": ONE_ROW * count}, "1 to 5000 rows") for count in (0, 5001)],
        *[({"gram": [["1"]], "dimension": dimension}, "2 to 10000") for dimension in (1, 10_001)],
        ({"rows": [["1", "0"], ["0", "0"]]}, "a row is 0"),
        ({"rows": [["1", "0"], ["1"]]}, "stated dimension"),
        ({"gram": [["1", "0"], ["0", "2"]]}, "1 all along"),
        ({"gram": [["1", "0"]]}, "square"),
        ({"gram": [["1", "0"], ["0.5", "1"]]}, "symmetric"),
        ({"gram": [["1", "1.001"], ["1.001", "1"]]}, "semidefinite"),
        ({"gram": np.eye(3).astype(str).tolist()}, "need 3 dimensions"),
        (
            {
                "gram": [
                    [f"1e-{9000 * (abs(i - j) == 1)}" if abs(i - j) < 2 else "0" for j in range(12)] for i in range(12)
                ],
                "dimension": 12,
            },
            "too many digits",
        ),
        ({"sizes": [1]}, "4 cluster sizes"),
        *[({"sizes": [1, 1, 1, size]}, "whole number") for size in (0, 10**15 + 1)],
        ({"masses": ["1"]}, "4 masses"),
        ({"masses": ["1", "1", "0", "1"]}, "above 0"),
    ],
)
def test_a_subject_that_means_nothing_or_is_past_a_limit_is_refused(options, message):
    with pytest.raises((InputError, Refusal, msgspec.ValidationError), match=message):
        Configuration.of(subject(**options)).mixing(list)


@pytest.mark.parametrize("call", [lambda: Kernel("gauss"), lambda: cluster_sizes([1.5], 1)])
def test_python_callers_are_held_to_the_types_of_a_file(call):
    with pytest.raises(InputError):
        call()


def test_beta_cannot_carry_a_control_character_into_the_sentence():
    assert describe_flow(Kernel("softmax"), "\n1\r/\x1c2").endswith("exp(beta c) at beta = 0.5")


def test_the_note_on_floats_does_not_change_what_a_decimal_means():
    """As doubles, (0.1, 0.3) and (1, 3) would be two directions."""
    stated = subject(rows=[["0.1", "0.3"], ["1", "3"]], binary=True)
    assert Configuration.of(stated).owners == [0, 0]
    assert "exactly as written" in describe_tokens(stated.tokens)
    assert "exactly as written" in describe_flow(stated.kernel, None, Variant(causal=True, binary=True))
