import base64
import csv
import html
import json
import os
import re
import shutil
import subprocess
from fractions import Fraction
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st

import gates
from certify import Enclosure, InputError
from gates.ledger import Quote
from gates.quoting import macros

TEXT = '=1+1 <script>document.title="ran"</script> & \\input{x} 50% | {{ 7*7 }} ]]> \x1b ' + "long" * 40
CLAIMS = f"""
import time, certify
from gates import CannotRun, Measurement, claim, confirm, note, picture, quote
TEXT = {TEXT!r}

@claim("root", TEXT, source=TEXT)
def _():
    result = certify.prove_roots("x^2 - 2", dict(x=(1, 2)))
    quote("Root", result.roots[0][0], digits=8)
    return result
@claim("control", "", expect="refuted")
def _(): return certify.prove_residual("x - 1", 2)
@claim("measured", "", expect="holds")
def _():
    from matplotlib.figure import Figure
    picture(TEXT, Figure(figsize=(12, 1)))
    return Measurement(TEXT, 1.05, 1, 0.1, seed=41)
@claim("offline", "")
def _(): raise CannotRun("no network")
@claim("hangs", "", timeout=0.5)
def _(): time.sleep(600)
@claim("wrong", "")
def _():
    result = certify.prove_root("x^2 - 3", 2)
    quote("Wrong", result.box[0])
    confirm(result.box[0].lo > 2, TEXT)
@claim("quotes-an-input", "")
def _():
    quote("Input", certify.Enclosure.read("1..2"))
    return certify.prove_roots("x^2 - 2", dict(x=(1, 2)))
def shared(name):
    result = certify.prove_root("x^2 - 5", 2)
    quote(name, result.box[0])
    return result
claim("shared", "")(lambda: shared("Five"))
claim("shared-bound", "")(lambda: shared("FiveLo"))
note("open", TEXT, TEXT)
note("demoted", "", "")
"""
EXPORTS = {"junit": "junit.xml", "markdown": "summary.md", "latex": "numbers.tex", "csv": "gates.csv"}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("paper")
    (folder / "claims.py").write_text(CLAIMS)
    exports = {name: folder / file for name, file in EXPORTS.items()}
    return gates.run_all(claims=folder / "claims.py", out=folder, jobs=1, **exports)


@pytest.fixture
def copy(run, tmp_path):
    return shutil.copytree(run.folder, tmp_path / "copy")


def standings(report):
    return dict(re.findall(r'<section id="gate-(.*?)" data-standing="(.*?)"', report.page.read_text()))


def test_each_gate_ends_on_its_own(run):
    observed = "proved refuted holds not-run timeout mismatch mismatch error error"
    assert [entry.observed for entry in run.gates] == observed.split()
    assert "(claims.py, line 26). The search found: Let f(x) = x^2 - 3" in run.gates[5].detail


def test_exports_keep_text_as_text(run):
    suite = ElementTree.parse(run.folder / "junit.xml").find("testsuite")
    assert [suite.get(key) for key in ("tests", "failures", "errors")] == ["9", "5", "1"]
    assert [case[0].tag for case in suite][2:5] == ["system-out", "error", "failure"]
    assert suite[0][0].text.startswith(TEXT.replace("\x1b", "\ufffd"))
    with (run.folder / "gates.csv").open(newline="") as file:
        assert next(csv.DictReader(file))["statement"] == "'" + TEXT
    assert "<script>" not in (run.folder / "summary.md").read_text()


def test_only_a_green_gate_defines_macros(run):
    lines = [line for line in (run.folder / "numbers.tex").read_text().splitlines() if not line.startswith("%")]
    assert lines == [
        r"\newcommand{\Root}{\ensuremath{1.4142135\ldots}}",
        r"\newcommand{\RootLo}{\ensuremath{1.4142135}}",
        r"\newcommand{\RootHi}{\ensuremath{1.4142136}}",
    ]


@pytest.mark.parametrize(
    ("enclosure", "digits", "shown"),
    [
        ("1.41421..1.41429", None, r"1.4142\ldots"),
        ("1.5..1.5001", None, r"1.500\ldots"),
        ("-0.66669..-0.66666", 3, r"-0.666\ldots"),
        ("1234..1239", None, r"1.23\ldots\times10^{3}"),
        ("2.1e-9..2.2e-9", None, r"2.\ldots\times10^{-9}"),
        ("0.999..1.001", None, "[0.999, 1.001]"),
        ("-1e-3..1e-3", None, "[-0.001, 0.001]"),
        ("0", None, "0"),
        ("1200", 2, "1200"),
        ("1/3", None, "1/3"),
        ("2/3", 2, r"0.66\ldots"),
    ],
)
def test_digits_are_cut_where_the_proof_ends(enclosure, digits, shown):
    assert macros(Quote("X", Enclosure.read(enclosure).spelled(), digits))["X"] == shown


@given(st.fractions(-99, 99), st.fractions(0, 1), st.integers(0, 30), st.integers(-30, 30), st.integers(0, 20))
def test_every_number_in_the_enclosure_has_the_quoted_digits(start, width, narrowing, scale, digits):
    lo, hi = (end * Fraction(10) ** scale for end in (start, start + width / 10**narrowing))
    texts = macros(Quote("X", Enclosure(lo, hi).spelled(), digits or None)).values()
    number, lower, upper = (re.sub(r"\\times10\^\{(.*?)\}", r"e\1", text) for text in texts)
    assert Fraction(lower) <= lo and hi <= Fraction(upper)
    if r"\ldots" in number:
        mantissa, exponent = number.split(r"\ldots")
        cut, unit = Fraction(mantissa + exponent), Fraction("1" + exponent) / 10 ** len(mantissa.partition(".")[2])
        assert all(end * cut > 0 and abs(cut) <= abs(end) < abs(cut) + unit for end in (lo, hi))
    else:
        assert number == f"[{lower}, {upper}]" or Fraction(number) == lo == hi


@pytest.mark.parametrize("option", [*EXPORTS, "html"])
def test_a_file_of_the_users_is_never_replaced(copy, option):
    (paper := copy / "paper.tex").write_text("\\documentclass{article}")
    with pytest.raises(InputError, match="not an earlier output"):
        gates.report(copy, **{option: paper})
    assert paper.read_text() == "\\documentclass{article}"
    gates.report(copy, **{option: copy / EXPORTS.get(option, "report.html")})


@pytest.mark.parametrize("name", ["ledger.md", "ledger.json"])
def test_nor_is_one_that_has_the_ledgers_name(copy, name):
    (copy / name).write_text("accounts")
    with pytest.raises(InputError, match="not an earlier output"):
        gates.run_all(claims=copy / "claims.py", out=copy)


def test_the_page_holds_its_certificates_versions_and_seeds(copy):
    report = gates.report(copy, title=TEXT)
    page = report.page.read_text()
    assert [*standings(report).values()] == ["proved", "refuted", "measured", "not run"] + ["red"] * 5
    assert "<script" not in page and "{{ 7*7 }}" in page and str(copy) not in page
    assert all(address.startswith(("#", "data:")) for address in re.findall(r'(?:src|href)="(.*?)"', page))
    embedded = re.search(r'download="root.cert.json" href="data:application/json;base64,(.*?)"', page)[1]
    assert base64.b64decode(html.unescape(embedded)) == (copy / "root.cert.json").read_bytes()
    assert "gates verify root.cert.json" in page and "Seed 41" in page and "<dt>python-flint</dt>" in page
    (copy / "gate-pictures/measured.png").write_bytes(b"from another run")
    assert "<img" in page and "<img" not in gates.report(copy).page.read_text()


def edit_ledger(folder, **changes):
    ledger = json.loads((folder / "ledger.json").read_text())
    ledger["gates"][0] |= changes
    (folder / "ledger.json").write_text(json.dumps(ledger))


@pytest.mark.parametrize(
    "spoil",
    [
        lambda _, file: file.unlink(),
        lambda _, file: file.write_text("{"),
        lambda _, file: file.write_text(file.read_text().replace("x^2 - 2", "x^2 - 3")),
        lambda folder, file: shutil.copy(folder / "shared.cert.json", file),
        lambda folder, _: edit_ledger(folder, certificates=[], verified=[], fingerprints=[], quotes=[]),
        lambda folder, _: edit_ledger(folder, expected="proved ", observed="proved "),
        lambda folder, _: edit_ledger(folder, quotes=[{"name": "Root", "enclosure": ["1.5", "1.5"]}]),
    ],
)
def test_the_report_calls_nothing_proved_that_it_cannot_verify(copy, spoil):
    spoil(copy, copy / "root.cert.json")
    report = gates.report(copy, latex=copy / "numbers.tex")
    assert standings(report)["root"] == "red" and report.gates[0].observed == "rejected"
    assert "newcommand" not in (copy / "numbers.tex").read_text()


BROWSER = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
# The page may run no script, so a frame around it takes the measurements.
PROBE = """<body><iframe width=360></iframe><iframe width=1200></iframe><script>
for (const frame of document.querySelectorAll("iframe")) frame.srcdoc = PAGE;
onload = () => document.body.textContent = JSON.stringify([...document.querySelectorAll("iframe")].map(frame => {
  const page = frame.contentDocument, root = page.documentElement;
  const ink = name => frame.contentWindow.getComputedStyle(page.querySelector(`.badge[data-standing="${name}"]`));
  return {
    overflow: root.scrollWidth - root.clientWidth,
    pictures: [...page.images].map(image => image.naturalWidth > 0),
    statement: page.querySelector("#gate-root p").textContent,
    colours: new Set(["proved", "measured", "refuted", "open", "demoted", "red"].map(n => ink(n).borderColor)).size,
  };
}));
</script>"""


@pytest.mark.skipif(BROWSER is None, reason="needs Chromium on PATH")
def test_the_page_reads_in_a_browser_narrow_and_wide(copy):
    page = json.dumps(gates.report(copy).page.read_text()).replace("<", "\\u003c")
    (probe := copy / "probe.html").write_text(PROBE.replace("PAGE", page))
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking disable-component-update"
    flags += " disable-sync dump-dom" + " no-sandbox" * (hasattr(os, "geteuid") and os.geteuid() == 0)
    arguments = [BROWSER, *(f"--{flag}" for flag in flags.split()), f"--user-data-dir={copy / 'profile'}"]
    shown = subprocess.run([*arguments, probe.as_uri()], capture_output=True, text=True, timeout=120, check=True).stdout
    found = json.loads(html.unescape(re.search("<body>(.*)</body>", shown, re.DOTALL)[1]))
    assert found == [{"overflow": 0, "pictures": [True], "statement": TEXT, "colours": 6}] * 2
