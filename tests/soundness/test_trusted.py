"""docs/trusted.md names all that a check can import."""

import re
from pathlib import Path

from gates.kinds import CHECKS
from soundness.trusted import ROOT, imported_by, trusted_files


def test_the_page_lists_exactly_the_trusted_files():
    section = (ROOT / "docs/trusted.md").read_text(encoding="utf-8").split("\n## ")[1]
    listed = set()
    for folder, names in re.findall(r"^\| [^|]+ \| `([\w/]+)` \| ([^|]+) \|$", section, re.MULTILINE):
        every = [path.stem for path in (ROOT / folder).glob("[a-z]*.py")]
        listed |= {Path(folder, f"{name}.py") for name in (every if names == "all" else names.split(", "))}
    assert listed == set().union(*map(trusted_files, CHECKS))


def test_a_check_imports_no_search_but_the_two_that_give_hints():
    searches = {name for kind in CHECKS for name in imported_by(kind) if ".search." in name}
    assert searches == {"certify.search.frames", "certify.search.marching"}
