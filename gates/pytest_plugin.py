"""pytest collects claims as tests. Every pytest run loads this file, so it imports the rest only on finding a claim."""

import ast
from pathlib import Path

import pytest

lazy from gates.pytest_items import ClaimsFile

_FILES = ["claims.py", "claims_*.py", "*_claims.py"]


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("gates", "attncert gates")
    group.addoption("--gates-full", action="store_true", help="Also run the claims marked full=True.")
    group.addoption("--gates-timeout", type=float, metavar="SECONDS", help="The limit for each gate that names none.")
    parser.addini("claim_files", "Globs for the files that hold claims.", type="args", default=_FILES)


def _imports_gates(path: Path) -> bool:
    """Decided without running the file, since another project's claims.py is none of our business."""
    source = path.read_bytes()
    if b"gates" not in source or b"claim" not in source:
        return False
    try:
        nodes = list(ast.walk(ast.parse(source)))
    except SyntaxError:  # loading it says where
        return b"from gates import" in source or b"import gates" in source
    aliases = {a.asname or a.name for n in nodes if isinstance(n, ast.Import) for a in n.names if a.name == "gates"}
    return any(
        (isinstance(n, ast.Attribute) and n.attr == "claim" and getattr(n.value, "id", None) in aliases)
        or (
            isinstance(n, ast.ImportFrom)
            and (n.level, n.module) in ((0, "gates"), (0, "gates.registry"))
            and any(alias.name in ("claim", "*") for alias in n.names)
        )
        for n in nodes
    )


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    if file_path.suffix != ".py":
        return None
    globs = [*parent.config.getini("claim_files"), *parent.config.getini("python_files")]
    if (parent.session.isinitpath(file_path) or any(map(file_path.match, globs))) and _imports_gates(file_path):
        return ClaimsFile.from_parent(parent, path=file_path)
    return None
