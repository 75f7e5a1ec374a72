"""The look-up pages name everything that the product has, and nothing that it lacks."""

import dataclasses
import inspect
import json
import re
from importlib import import_module
from pathlib import Path

import click
import msgspec
import pytest

from certify import Result
from gates.kinds import CHECKS

ROOT = Path(__file__).parents[1]
PACKAGES = ["certify", "flows", "nets", "gates"]


def sections(page):
    """The text under each second-level heading, and under "" that before the first."""
    parts = re.split(r"^## (.*)\n", (ROOT / "docs" / page).read_text(encoding="utf-8"), flags=re.MULTILINE)
    return dict(zip(["", *parts[1::2]], parts[::2], strict=True))


def spans(text):
    return re.findall(r"`([^`\n]+)`", text)


def code_words(text):
    return set(re.findall(r"[\w-]+", " ".join(spans(text))))


def commands(group, *path):
    for name, command in group.commands.items():
        if isinstance(command, click.Group):
            yield from commands(command, *path, name)
        else:
            yield " ".join([*path, name]), command


@pytest.mark.parametrize("package", PACKAGES)
def test_the_commands_page_has_every_command_and_option(package):
    page, known = sections("commands.md"), dict(commands(import_module(f"{package}.__main__").commands))
    assert [name for name in known if not re.search(rf"^\| `{name}[ `]", page[package], re.MULTILINE)] == []
    options = {flag for each in known.values() for option in each.params for flag in option.opts if flag[:2] == "--"}
    named = {word for word in code_words(page[package]) if word.startswith("--")}
    assert named | {"--json", "--out"} == options


def bare(signature):
    return [(each.name, each.kind, each.default) for each in signature.parameters.values()]


@pytest.mark.parametrize("package", PACKAGES)
def test_the_api_page_has_every_name_with_its_signature_and_fields(package):
    text, module = sections("api.md")[package], import_module(package)
    assert set(module.__all__) - {span.partition("(")[0] for span in spans(text)} == set()
    for row, first_cell in re.findall(r"^(\| (`.*?) \|.*)", text, re.MULTILINE):
        for name, _, parameters in (span.removesuffix(")").partition("(") for span in spans(first_cell)):
            assert name in module.__all__
            if not parameters or name == "sweep":  # its keywords are the command's options
                continue
            actual = inspect.signature(getattr(module, name))
            assert bare(inspect.signature(eval(f"lambda {parameters}: 0"))) == bare(actual), name
            if inspect.isclass(result := actual.return_annotation) and issubclass(result, Result):
                own = {each.name for each in dataclasses.fields(result)} - set(Result.__annotations__)
                assert {field for field in own if not field.startswith(("_", "make_"))} <= code_words(row), name


def test_the_format_page_has_every_kind_with_its_keys():
    page = "".join(sections("certificates.md").values())
    for name, module in CHECKS.items():
        kind = import_module(module).KIND
        assert re.search(rf"^\| `{name}` \|.*\|.*\|.*\|$", page, re.MULTILINE), name
        records = msgspec.json.schema_components([kind.statement_type, kind.witness_type])[1].values()
        assert {key for record in records for key in record["properties"]} - code_words(page) == set(), name


def test_the_claims_page_has_every_gate_of_the_three_sources():
    full, quick = (json.loads((ROOT / "artifacts" / f"{name}.json").read_bytes()) for name in ("ledger-full", "ledger"))
    in_quick = {gate["id"] for gate in quick["gates"]}
    marked = {gate["id"]: f"`{gate['id']}`" + "*" * (gate["id"] not in in_quick) for gate in full["gates"]}
    page = "".join(sections("published-claims.md").values())
    last_cells = re.findall(r"([^|\n]*)\|$", page, re.MULTILINE)
    named = set(re.findall(r"`[^`]+`\*?", " ".join(last_cells)))
    sources = ("the cluster note", "the RG paper", "the decay chapter")
    assert {marked[gate["id"]] for gate in full["gates"] if gate["source"].startswith(sources)} - named == set()
    assert named - set(marked.values()) == set()


def test_the_readme_leads_to_every_page():
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    assert [page.name for page in (ROOT / "docs").glob("*.md") if f"(docs/{page.name})" not in readme] == []
