"""Input past a stated limit is refused, and `verify` stops whatever the limits cannot foresee."""

import json
import os
import re
import subprocess
import sys
import time
from contextlib import suppress
from functools import partial
from importlib import import_module
from pathlib import Path

import psutil
import pytest

import certify
import flows
import gates
from certify import Function, InputError
from certify.support.caps import Caps, Stopped, side_by_side

ROOT = Path(__file__).parents[2]
SIGN = ROOT / "tests" / "frozen" / "sign-v1.cert.json"
ENDLESS = "x^200 - 2*(1e500*x - 1)^2"  # within each limit, and very long inside one call to FLINT
UNIT = dict.fromkeys("xyz", "0..1")


def squared(x, times):
    for _ in range(times):
        x = x * x
    return x


def nested(template, times):
    text = "x"
    for _ in range(times):
        text = template.replace("@", text)
    return text


@pytest.mark.parametrize(
    "formula",
    [
        "9^9^9^9",
        "x^(10^9)",
        "x + 1e999999999",
        "x + 1e" + "9" * 5000,
        "x" + "⁹" * 200_000,
        "((9^999)^999)^999",
        " + ".join(f"1/{k}^300000" for k in range(100, 400)),
        " + ".join(f"x*2^{1_000_000 + k}" for k in range(300)),
        nested("sin(@)", 150),
        "-" * 5000 + "x",
        "x" + " " * 2**25,
    ],
    ids=range(11),
)
def test_a_formula_past_a_limit_is_refused_at_its_column(formula):
    with pytest.raises(InputError, match=r"column \d+: .*past the limit"):
        Function(formula, "x")


def test_a_formula_at_the_limits_is_read():
    assert Function(nested("abs(@)", 149), "x").exact([-3]) == [3]
    assert Function("x^1000000 + 1e100000", "x").exact([1]) == [10**100_000 + 1]


@pytest.mark.parametrize(
    ("formula", "ranges"),
    [
        ("(x + y + z + 1)^5000", UNIT),
        ("(x + y + z + 1)^1000", UNIT),
        ("((x + 1)^100)^100", UNIT),
        ("(x + 1e2000)^2000", UNIT),
        ("x^1500*y^1500 - x + 1/3", UNIT),
        ("x^50*y^50 - x + 1/3", {"x": "1e-99999..1", "y": "0..1"}),
        ("x^2 - 2*10^400000", {"x": "0..inf"}),
        ("x^2 - 2/10^400000", {"x": "0..1"}),
    ],
)
def test_a_sign_past_a_limit_is_undecided(formula, ranges):
    assert certify.prove_sign(formula, ranges).reason == "too-large"


@pytest.mark.parametrize(
    "matrix",
    [[["1e99999", "1"], ["3", "7e99999"]], [[f"1/{10**300 + 40 * i + j}" for i in range(40)] for j in range(40)]],
)
def test_a_spectrum_past_a_limit_is_undecided(matrix):
    assert certify.prove_spectrum(matrix).reason == "too-large"


@pytest.mark.parametrize(
    ("span", "sign"), [("1..2", "positive"), ("1..inf", "positive"), ("-inf..-3", "positive"), ("-1.5..0", "negative")]
)
def test_a_factor_of_high_degree_with_no_root_in_the_range_needs_no_root_finding(span, sign):
    assert certify.prove_sign("(x + 1)^600 - 3", {"x": span}).sign == sign


def test_a_huge_matrix_is_refused_before_its_entries_are_read():
    with pytest.raises(InputError, match="past the limit of 1000 rows"):
        certify.prove_spectrum([["not a number"] * 1001] * 1001)


def test_a_tiny_matrix_of_ranges_keeps_exact_ends():
    assert certify.prove_spectrum([["1e-400..1.0001e-400", 0], [0, "3e-400"]], arithmetic="arb").proved


def test_a_certificate_cannot_ask_for_a_larger_exact_spectrum_than_a_search(recheck):
    def enlarge(content):
        content["statement"]["matrix"] = [["0"] * 301] * 301
        content["statement"]["eigenvalues"][0]["multiplicity"] = 301

    assert recheck(certify.prove_spectrum([[0]]), enlarge) == "rejected"


@pytest.mark.parametrize(
    ("function", "point", "verdict"),
    [
        ("x^1000000", 3, "refuted"),
        ("((x^1000000)^1000000)^1000000", 3, "refuted"),
        ("exp(exp(exp(x)))", "1e9", "refuted"),
        ("sin(x)", "1e100000", "undecided"),
        (lambda x: squared(x, 60) - squared(x, 60), 3, "undecided"),
        pytest.param(lambda x: squared(x, 60) - squared(x, 60), "1 + sqrt(2)", "undecided", marks=pytest.mark.slow),
    ],
)
def test_a_value_too_large_to_hold_exactly_is_enclosed(function, point, verdict):
    result = certify.prove_residual(function, point, arithmetic="arb")
    assert result.verdict == verdict and len(str(result)) < 300


def test_the_names_of_nested_opaque_terms_do_not_multiply():
    assert certify.prove_identity(nested("sin((@ + 1)^50)", 9), nested("sin((1 + @)^50)", 9)).proved


@pytest.mark.parametrize("arithmetic", ["fast", "arb", "exact"])
@pytest.mark.parametrize("precision", [10**9, 0, -1])
def test_an_absurd_precision_is_rejected_on_any_arithmetic(recheck, arithmetic, precision):
    result = certify.prove_residual("x", 0)
    assert recheck(result, lambda c: c.update(arithmetic=arithmetic, precision=precision)) == "rejected"


def sign_certificate(path, formula):
    content = json.loads(SIGN.read_text())
    content["statement"]["function"]["equations"] = [formula]
    path.write_text(json.dumps(content))
    return path


def test_the_sign_command_stops_inside_flint(command):
    done = command("certify", "sign", ENDLESS, "--for", "x=0..1", "--timeout", 1, "--json")
    assert (done.status, done.json["reason"], done.json["sign"]) == (3, "timeout", None)


def test_a_file_that_hits_the_time_cap_is_undecided_and_the_next_is_checked(command, tmp_path):
    done = command("gates", "verify", sign_certificate(tmp_path / "a.json", ENDLESS), SIGN, "--timeout", 3, "--json")
    stopped, checked = done.json["results"]
    assert done.status == 3 and stopped["status"] == "undecided" and checked["accepted"]
    assert "3 s" in stopped["reason"] and "--timeout" in stopped["reason"]


def test_a_file_that_hits_the_memory_cap_is_undecided_and_the_next_is_checked(tmp_path):
    greedy = sign_certificate(tmp_path / "greedy.cert.json", "+".join(f"(x + {k}*2^999)^999" for k in range(1, 30)))
    stopped, checked = gates.verify(greedy, SIGN, memory=0.25)
    assert stopped.status == "undecided" and "--memory" in stopped.reason and checked.accepted


@pytest.mark.parametrize("caps", [{"timeout": 0}, {"timeout": float("nan")}, {"memory": -1}, {"memory": "4G"}])
def test_a_cap_must_be_a_positive_number(caps):
    with pytest.raises(InputError, match="positive number"):
        gates.verify(SIGN, **caps)


def test_the_caps_can_be_lifted():
    assert gates.verify(SIGN, timeout=float("inf"), memory=float("inf"))[0].accepted


def test_an_exception_stays_an_exception_and_a_death_is_no_result():
    caps = Caps(60, 1)
    first = caps.call(os.getpid)
    with pytest.raises(ZeroDivisionError):
        caps.call(divmod, 1, 0)
    with pytest.raises(Stopped, match="memory"):
        caps.call(bytes, 2**60)
    assert caps.call(os.write, 1, b"\n") == 1 and caps.call(os.getpid) == first != os.getpid()
    with pytest.raises(Stopped, match="died"):
        caps.call(os.kill, first, 9)
    assert caps.call(os.getpid) != first


def test_many_calls_share_a_few_processes_and_keep_their_order():
    caps = Caps(60, 1)
    found = side_by_side(lambda k: (caps.call(abs, -k), caps.call(os.getpid)), range(40))
    assert [k for k, _ in found] == list(range(40)) and len({pid for _, pid in found}) <= 4


def test_an_error_in_one_call_ends_the_others():
    def call(k):
        return Caps(600, 1).call(time.sleep, 600 if k else -1)

    with pytest.raises(ValueError):
        side_by_side(call, range(40))


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere the child ends a minute after its time limit")
def test_a_check_does_not_outlive_a_verifier_that_is_killed(tmp_path):
    file = sign_certificate(tmp_path / "endless.cert.json", ENDLESS)
    verifier = psutil.Popen([sys.executable, "-m", "gates", "verify", file], cwd=ROOT)
    try:
        while not ((children := verifier.children()) and children[0].cpu_times().user > 0.6):
            assert verifier.poll() is None
            time.sleep(0.05)
    finally:
        verifier.kill()
        verifier.wait()
    with suppress(psutil.NoSuchProcess):
        deadline = time.monotonic() + 60
        while children[0].status() != psutil.STATUS_ZOMBIE:
            assert time.monotonic() < deadline
            time.sleep(0.05)


def test_a_script_needs_no_main_guard_and_may_verify_in_a_pool(tmp_path):
    (tmp_path / "script.py").write_text(
        f"import sys; sys.path.insert(0, {str(ROOT)!r}); import gates, multiprocessing\n"
        f"def status(file): return gates.verify(file)[0].status\n"
        f"print(status(sys.argv[1]), flush=True)\n"
        f"with multiprocessing.get_context('fork').Pool(1) as pool: print(*pool.map(status, sys.argv[1:]))\n"
        f"print(status('/dev/stdin'))\n"
    )
    arguments = [sys.executable, "-W", "error::ResourceWarning", tmp_path / "script.py", SIGN]
    done = subprocess.run(arguments, input=SIGN.read_text(), capture_output=True, text=True, timeout=300)
    assert (done.stdout.split(), done.stderr) == (["accepted"] * 3, "")


ROWS = {
    "time for a file": "gates.verifier TIMEOUT",
    "memory for a file": "gates.verifier MEMORY",
    "a file": "certify.support.files MAX_FILE_BYTES",
    "a matrix or token file": "certify.support.tables MAX_ENTRIES MAX_DIGITS_IN_ALL",
    "a number": "certify.numbers MAX_DIGITS",
    "a formula": "certify.graph.parser MAX_LENGTH MAX_NESTING",
    "a formula's constants": "certify.graph.parser MAX_CONSTANT_BITS MAX_TOTAL_BITS",
    "an integer exponent": "certify.graph.tape MAX_EXPONENT",
    "a graph": "certify.graph.tape MAX_REGISTERS",
    "a function": "certify.function MAX_VARIABLES",
    "precision": "certify.arithmetic.arb MAX_PRECISION",
    "precision that a search rises to by itself": "certify.arithmetic.choice MAX_RAISED_PRECISION",
    "exact arithmetic": "certify.arithmetic.symbolic MAX_DEGREE MAX_TERMS MAX_ATOMS MAX_BITS MAX_TOTAL_BITS",
    "a factor in `sign`": "certify.checks.polynomial_sign MAX_ROOT_PRECISION MAX_VALUE_BITS",
    "a spectrum": "certify.checks.spectrum MAX_SIZE MAX_EXACT_SIZE MAX_EXACT_BITS",
    "one root": "certify.search.root MAX_VARIABLES MAX_DIGITS",
    "all roots, a branch or an inequality": "certify.search.boxes MAX_VARIABLES",
    "operations times variables, in a search of a box": "certify.search.program MAX_WORK",
    "roots in a box": "certify.search.exploration MAX_ROOTS",
    "tiles times (variables + 3)": "certify.checks.tiling MEMORY_BUDGET",
    "pieces of a branch": "certify.checks.branch MAX_PIECES",
    "an integration": "certify.search.trajectory MAX_VARIABLES",
    "its precision": "certify.search.pieces MAX_PRECISION",
    "steps of an integration": "certify.search.stepping MAX_STEPS",
    "a path": "certify.checks.stepping MAX_ORDER MAX_STEPS_AT_ONCE",
    "tokens": "flows.checks.tokens MAX_TOKENS MAX_DIMENSION MAX_SIZE",
    "an entry of the tokens": "flows.model MAX_ENTRY_BITS",
    "a cluster in a census": "flows.checks.census MAX_SIZE",
    "the polynomial kernel's power": "flows.kernels MAX_POWER",
    "heads": "flows.variants MAX_HEADS",
    "the end time of `simulate`, or a horizon": "flows.tokens MAX_TIME",
    "`enclose`, `fate` and `threshold`": "flows.checks.motion MAX_ROWS MAX_UNKNOWNS",
    "a tangent space": "flows.checks.frame MAX_TANGENT_SIZE MAX_PIVOT_BITS",
    "a nearby equilibrium": "flows.checks.nearby MAX_COORDINATES",
    "ranges of beta in a family": "flows.checks.family MAX_RANGES",
    "a sweep": "flows.sweeping.settings MAX_TOKENS MAX_DIMENSION MAX_BETAS MAX_TIMES MAX_STARTS MAX_UNTIL",
    "a sweep's products": "flows.sweeping.settings MAX_COUNTS MAX_CELLS",
    "a chain in a proof": "nets.checks.chain MAX_SYMBOLS MAX_SYMBOLS_WITHOUT_BASIS",
    "an entry of that chain": "nets.search.chain MAX_ENTRY_BITS",
    "a block in a proof": "nets.checks.block MAX_WIDTH",
    "a block's shift": "nets.checks.shift MAX_WIDTH",
    "a profile": "nets.decay.settings MAX_WINDOWS MAX_TOKENS",
    "maximum entropy": "nets.decay.entropy_check MAX_DISTANCES",
}


def test_the_page_of_limits_agrees_with_the_source():
    """A row shows the values of its constants, in order."""
    page = (ROOT / "docs" / "limits.md").read_text(encoding="utf-8")
    rows = dict(re.findall(r"^\| (.*?) \| (.*) \|$", page, re.MULTILINE))
    for label, home in ROWS.items():
        module, *names = home.split()
        numbers = re.findall(r"(\d+)(?:\^(\d+))?", rows[label].replace(",", ""))
        shown = (int(base) ** int(exponent or 1) for base, exponent in numbers)
        assert all(getattr(import_module(module), name) in shown for name in names), label


TOKENS = [[1, 0], [1, 1], [-3, 1]]


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize(
    "search",
    [
        lambda: certify.integrate({"x": "-x"}, {"x": "1e400"}, 1),
        lambda: flows.enclose(TOKENS, 1, 1, radius="1e299"),
        lambda: flows.enclose(TOKENS, 1, "1e-400"),
        lambda: flows.threshold(TOKENS, (0, "1e-5000"), "0.1"),
        lambda: flows.law((1, 2), "1e5000"),
    ],
)
def test_a_number_far_beyond_doubles_ends_a_search_undecided(search):
    assert search().verdict == "undecided"


def test_a_beta_or_a_radius_beyond_doubles_is_refused():
    for search in (partial(flows.fate, TOKENS, "1e400"), partial(flows.fate, TOKENS, 1, radius="1e400")):
        with pytest.raises(InputError, match="bounded"):
            search()


def test_a_long_entry_is_refused_by_the_searches():
    import nets

    for prove in (partial(flows.equilibrium, beta=2), lambda rows: nets.prove_chain(nets.Chain(rows))):
        with pytest.raises(InputError, match=r"row 2: an entry is past the limit"):
            prove([[1, 1], [1, "1e-99999"]])
