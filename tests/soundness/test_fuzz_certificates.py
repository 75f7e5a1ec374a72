"""A damaged certificate is accepted, rejected, undecided or bad input. It never crashes, and prints as plain text."""

import json
import re
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import gates
from certify import InputError

FROZEN = {path.name: path.read_text() for path in sorted((Path(__file__).parents[1] / "frozen").glob("*.cert.json"))}

INTEGERS = [0, 1, -1, 2, 3, 7, 53, 200, 1000, 10**6, 10**9, 2**31, 2**63, -(2**63) - 1, 10**30, 10**400]
FLOATS = [0.0, -0.0, -1.0, 0.5, 5e-324, 1e-300, 1e300, 1.7976931348623157e308, -1.7976931348623157e308]
NUMBERS = [
    "0",
    "-1",
    "1",
    "2",
    "1/0",
    "nan",
    "inf",
    "-inf",
    "1e308",
    "1e400",
    "-1e400",
    "1e-400",
    "1e99999",
    "1e-99999",
]
NUMBERS += ["1e999999999", "9" * 5000, "0..1", "1..0", "-inf..inf", "(0..1]", " 1\r", "\n1\u2028"]
FORMULAS = [
    "x",
    "c",
    "beta",
    "9^9^9^9",
    "x^(10^9)",
    "exp(exp(exp(1e9)))",
    "sin(1e100000)",
    "log(0)",
    "sqrt(-1)",
    "x = x",
]
FORMULAS += ["0*c", "1/c", "abs(c)", "(c + beta + 1)^5000", "(" * 1000, "pi", "sqrt(2)"]
TEXTS = [
    "",
    "\0",
    "\x1b[2J\x1b[Haccepted",
    "a\naccepted  b",
    "[bold red]x[/]",
    "x\u202e1",
    "\u3164",
    "{0}%s",
    "é",
    "AAAA",
]
SHAPES = [None, True, False, [], {}, [[]], [None], ["0"], ["0", "0"], [0], [["0", "1"]], {"x": "1"}, "0", 0, 0.5]
KEYS = re.split(  # those that a file may leave out
    r"\s+",
    """precision parameters graph equations binary claim at starts exponent inner rationals doubles basis variant masses
    rows gram heads causal unnormalised power formula radius coarse direction strict isolated grouped stability beta
    spectrum decoupled linearisation query key value""",
)


def places(node, path=()):
    """The path of each value. Of a long list, only the first two and the last."""
    if isinstance(node, dict | list):
        keys = node if isinstance(node, dict) else sorted({0, 1, len(node) - 1} & set(range(len(node))))
        for key in keys:
            yield (*path, key)
            yield from places(node[key], (*path, key))


def replacements(value):
    """Mostly of the value's own type, so that they get past the schema and reach the check."""
    if isinstance(value, bool):
        return [not value, None, 1]
    if isinstance(value, int):
        return [value + 1, value - 1, *INTEGERS, None]
    if isinstance(value, float):
        return [-value, 2 * value, *FLOATS, 10**400]
    if isinstance(value, str):
        return [f"{value}\r", f"\x1c{value}", value[:-4], *NUMBERS, *FORMULAS, *TEXTS, ["0", "1"], ["-inf", "inf"]]
    if isinstance(value, list):
        return [value[1:], value[:-1], value[:1], value[::-1], value * 2, value + value[-1:], [value], *SHAPES]
    if isinstance(value, dict):
        fewer = [{key: item for key, item in value.items() if key != dropped} for dropped in value]
        return [*fewer, *SHAPES]
    return SHAPES


def find(content, path):
    for key in path:
        content = content[key]
    return content


@st.composite
def damaged(draw):
    content = json.loads(FROZEN[draw(st.sampled_from(sorted(FROZEN)))])
    for _ in range(draw(st.integers(1, 2))):
        paths = list(places(content))
        *route, key = draw(st.sampled_from(paths[::-1]))
        parent = find(content, route)
        if isinstance(parent, dict) and draw(st.integers(0, 7)) == 7:
            key, choices = draw(st.sampled_from(KEYS)), SHAPES + INTEGERS + NUMBERS
        else:
            choices = replacements(parent[key])
        parent[key] = json.loads(json.dumps(draw(st.sampled_from(choices))))
    return json.dumps(content)


def outcome(text, folder, arithmetic=None):
    """The status. The cap only guards against a hang: nothing here should come near it."""
    path = folder / "damaged.cert.json"
    path.write_text(text)
    try:
        (result,) = gates.verify(path, arithmetic=arithmetic, timeout=120, memory=2)
    except InputError as error:
        assert str(path) in str(error)
        return "bad input"
    assert "the check was stopped" not in (result.reason or "")
    first, *rest = str(result).split("\n")
    assert first.startswith(result.status) and all(line.startswith("  ") and line.isprintable() for line in rest)
    assert len(rest) == 1 or not result.accepted
    return result.status


@settings(max_examples=300, suppress_health_check=list(HealthCheck))
@given(text=damaged())
def test_no_damage_crashes_the_verifier(tmp_path, text):
    assert outcome(text, tmp_path) != "bad input"


@pytest.mark.slow
@settings(max_examples=2500, suppress_health_check=list(HealthCheck))
@given(text=damaged(), arithmetic=st.sampled_from([None, None, "fast", "arb"]))
def test_no_damage_crashes_the_verifier_on_any_arithmetic(tmp_path, text, arithmetic):
    assert outcome(text, tmp_path, arithmetic) != "bad input"


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ('"verdict"', '"verdict": "refuted", "verdict"', "rejected"),
        ('"equations"', '"equations": ["x^2 - 3"], "equations"', "rejected"),
        ('"equations"', '"equations": ["x^2 - 3"], "\\u0065quations"', "rejected"),
        ('"witness": {}', '"witness": {"\\u001b[2J\\naccepted": 1}', "rejected"),
        ("x^2-2", "x^2\\r\\n\\u001c-\\u20282", "accepted"),
        ("x^2-2", "x^2\\u202e-2", "rejected"),
        ("x^2-2", "\\ud800", "bad input"),
        ("1024", "NaN", "bad input"),
        ("1024", "1e999", "bad input"),
        ("1024", "9" * 5000, "bad input"),
        ("{}", "[" * 100_000 + "]" * 100_000, "bad input"),
        ("{}", "[" * 500 + "]" * 500, "rejected"),
    ],
    ids=range(12),
)
def test_text_that_could_show_one_thing_and_check_another(tmp_path, old, new, expected):
    text = FROZEN["residual-v1.cert.json"]
    assert old in text and outcome(text.replace(old, new), tmp_path) == expected
