"""The code that each kind of certificate rests on, and its size: python -m soundness.trusted"""

import ast
from collections.abc import Iterable
from functools import cache
from pathlib import Path

import grimp

from gates.kinds import CHECKS

ROOT = Path(__file__).parents[1]

# A check imports these, but a fault in one cannot make it accept a false statement. docs/trusted.md says why.
UNTRUSTED = ("certify.search.", "certify.support.", "certify.arithmetic.floats", "certify.graph.from_sympy")


@cache
def _imports() -> grimp.ImportGraph:
    return grimp.build_graph("certify", "flows", "nets", "gates", cache_dir=None)


def imported_by(kind: str) -> set[str]:
    """Every module that verifying this kind can import, on either arithmetic."""
    entries = (CHECKS[kind], "gates.verifier")
    return {*entries}.union(*map(_imports().find_upstream_modules, entries))


def trusted_files(kind: str) -> set[Path]:
    modules = (name for name in imported_by(kind) if "." in name and not name.startswith(UNTRUSTED))
    return {Path(*name.split(".")).with_suffix(".py") for name in modules}


def code_lines(files: Iterable[Path]) -> int:
    """Without blank lines, comments, docstrings and imports."""
    total = 0
    for file in files:
        text = (ROOT / file).read_text(encoding="utf-8")
        kept = {n for n, line in enumerate(text.splitlines(), 1) if line.strip()[:1] not in ("", "#")}
        for node in ast.walk(ast.parse(text)):
            is_docstring = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
            if isinstance(node, ast.stmt) and (is_docstring or isinstance(node, ast.Import | ast.ImportFrom)):
                kept -= {*range(node.lineno, (node.end_lineno or 0) + 1)}
        total += len(kept)
    return total


def main() -> None:
    files = {kind: trusted_files(kind) for kind in CHECKS}
    shared = set.intersection(*files.values())
    for name, chosen in {"shared by all": shared, **files, "all kinds": set.union(*files.values())}.items():
        print(f"{name:24}{code_lines(chosen):6} lines in {len(chosen)} files")


if __name__ == "__main__":
    main()
