"""The examples in the manual run as written."""

import re
import shlex
from pathlib import Path

import pytest

import gates

DOCS = Path(__file__).parents[1] / "docs"


@pytest.mark.parametrize("page", ["certify.md", "integration.md", "flows.md", "certificates.md"])
def test_the_examples_on_a_page(page, command, tmp_path):
    blocks = re.findall(r"^```(\w+)\n(.*?)^```", (DOCS / page).read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)
    assert blocks
    names = {}
    for language, code in blocks:
        if language == "python":
            exec(code, names)
        elif language == "console":
            for line in code.splitlines():
                done = command(*shlex.split(line.removeprefix("$ python -m ")))
                assert done.status == 0, (line, done.out, done.err)
        elif language == "json":
            (tmp_path / "example.cert.json").write_text(code)
            assert gates.verify_file(tmp_path / "example.cert.json").accepted
        else:
            (tmp_path / code.splitlines()[0].removeprefix("# ")).write_text(code)


@pytest.mark.parametrize("page", [DOCS.parent / "README.md", *sorted(DOCS.glob("*.md"))], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#\s]+\.\w+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
