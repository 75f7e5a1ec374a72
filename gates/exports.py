"""A ledger as JUnit XML, Markdown, LaTeX macros and CSV."""

import re
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, TypedDict
from xml.etree import ElementTree

from certify.support.errors import InputError
from certify.support.files import refuse_unwritable, write_atomically
from certify.support.spreadsheets import csv_text
from gates.ledger import Entry, Ledger
from gates.quoting import macros


class Exports(TypedDict, total=False):
    junit: str | Path | None
    markdown: str | Path | None
    latex: str | Path | None
    csv: str | Path | None


_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_JUNIT_HEAD = '<?xml version="1.0" encoding="utf-8"?>\n<testsuites name="attncert"'
_LATEX_HEAD = "% Written by attncert."
_CSV_HEAD = "id,colour,evidence,expected,observed,"


def explanation(entry: Entry) -> str:
    lines = [entry.statement, f"Observed: {entry.outcome}", entry.detail]
    lines += [f"Verified: {sentence}" for sentence in entry.verified]
    lines += [f"Measured, not proved: {measured}" for measured in entry.measurements]
    return "\n".join(filter(None, lines))


def _junit(ledger: Ledger) -> str:
    """A gate that did not run is an error, since CI shows a skipped test as a pass."""
    colours = [entry.colour for entry in ledger.gates]
    counts = {
        "tests": str(len(colours)),
        "failures": str(colours.count("red")),
        "errors": str(colours.count("not run")),
    }
    root = ElementTree.Element("testsuites", {"name": "attncert"} | counts)
    suite = ElementTree.SubElement(root, "testsuite", {"name": "gates"} | counts)
    for entry in ledger.gates:
        case = ElementTree.SubElement(suite, "testcase", classname="gates", name=entry.id)
        tag = {"green": "system-out", "red": "failure", "not run": "error"}[entry.colour]
        attributes = {} if entry.green else {"type": entry.observed, "message": entry.outcome}
        ElementTree.SubElement(case, tag, attributes).text = explanation(entry)
    ElementTree.indent(root)
    body = _NOT_IN_XML.sub("\ufffd", ElementTree.tostring(root, "unicode"))
    return f"{_JUNIT_HEAD.splitlines()[0]}\n{body}\n"


def _latex(ledger: Ledger) -> str:
    """A gate that is not green defines nothing, so a paper that quotes it stops compiling."""
    lines = [f"{_LATEX_HEAD} Every digit is proved; Lo and Hi are rounded outward."]
    for entry in ledger.gates:
        if not entry.green:
            lines.append(f"% {entry.id} is {entry.colour}, so it defines no macro.")
        elif entry.quotes:
            lines.append(f"% {entry.id}: {', '.join(entry.certificates)}")
            for quote in entry.quotes:
                lines += [rf"\newcommand{{\{name}}}{{\ensuremath{{{text}}}}}" for name, text in macros(quote).items()]
    return "\n".join(lines) + "\n"


def _csv(ledger: Ledger) -> str:
    rows = []
    for e in ledger.gates:
        cells = [e.id, e.colour, e.evidence, e.expected, e.observed, e.statement, e.source, e.detail]
        rows.append([*cells, " ".join(e.certificates), "; ".join(map(str, e.measurements))])
    return f"{_CSV_HEAD}statement,source,detail,certificates,measurements\r\n{csv_text(rows)}"


_FORMATS: dict[str, tuple[str, Callable[[Ledger], str]]] = {
    "junit": (_JUNIT_HEAD, _junit),
    "markdown": ("# Ledger\n", Ledger.markdown),
    "latex": (_LATEX_HEAD, _latex),
    "csv": (_CSV_HEAD, _csv),
}


def check_replaceable(path: Path, head: str) -> None:
    """Refuse a file that has content and does not start as ours do: it may be the paper itself."""
    refuse_unwritable(path)
    try:
        if not (path.is_file() or path.is_dir()):  # nothing there, or a pipe, which cannot be read back
            return
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            start = file.read(len(head))
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from error
    if start not in ("", head):
        raise InputError(f"{path} exists and is not an earlier output of this kind; remove it, or choose another name")


def _wanted(exports: Mapping[str, Any]) -> Iterator[tuple[Path, str, Callable[[Ledger], str]]]:
    return ((Path(exports[name]), *format) for name, format in _FORMATS.items() if exports.get(name) is not None)


def check_exports(exports: Exports) -> None:
    for path, head, _ in _wanted(exports):
        check_replaceable(path, head)


def write_exports(ledger: Ledger, exports: Exports) -> None:
    for path, head, render in _wanted(exports):
        check_replaceable(path, head)
        write_atomically(path, render(ledger).encode())
