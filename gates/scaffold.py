"""The first files of a paper under gates."""

import json
import shlex
from dataclasses import dataclass
from importlib import resources
from pathlib import Path
from typing import Any

from certify.support.errors import InputError
from certify.support.files import write_atomically

_VARIABLE = "${{ vars.ATTNCERT_SOURCE }}"
_CLAIMS, _WORKFLOW = "claims.py", ".github/workflows/gates.yml"


@dataclass(frozen=True)
class Scaffold:
    folder: Path
    written: list[Path]
    kept: list[Path]
    source: str | None

    def to_json(self) -> dict[str, Any]:
        return {"written": list(map(str, self.written)), "kept": list(map(str, self.kept)), "source": self.source}

    def __str__(self) -> str:
        lines = [f"Wrote {path}" for path in self.written] + [f"Kept {path}, which exists" for path in self.kept]
        if self.source is None and self.folder / _WORKFLOW in self.written:
            lines.append(
                "attncert is not on PyPI. Tell the workflow where it is: set the repository variable "
                "ATTNCERT_SOURCE to a git URL or to the path of a wheel, or edit that line of the workflow."
            )
        claims = shlex.quote(str(self.folder / _CLAIMS))
        return "\n".join([*lines, f"Next: python -m gates run-all --claims {claims} && python -m gates report"])


def _requirement(source: str) -> str:
    """pip would look a bare name up on PyPI, where it is someone else's to take."""
    if not source.strip() or "${{" in source or not source.isprintable():
        raise InputError(f"the source must be a path or a URL, not {source!r}")
    if source.startswith("git@"):
        return "git+ssh://" + source.replace(":", "/", 1)
    if "://" in source:
        direct = "git+" in source or source.partition("#")[0].endswith((".whl", ".zip", ".tar.gz"))
        return source if direct else f"git+{source}"
    return source if source.startswith(("/", "./", "../")) else f"./{source}"


def init(folder: str | Path = ".", *, source: str | None = None) -> Scaffold:
    """Write example claims, and a workflow that installs attncert from `source`. No file is overwritten."""
    data, requirement = resources.files("gates") / "data", None if source is None else _requirement(source)
    workflow = (data / "workflow.yml").read_text("utf-8")
    if requirement is not None:
        workflow = workflow.replace(_VARIABLE, json.dumps(requirement, ensure_ascii=False))
    scaffold = Scaffold(Path(folder), [], [], requirement)
    for name, text in ((_CLAIMS, (data / "claims.py.txt").read_text("utf-8")), (_WORKFLOW, workflow)):
        path = scaffold.folder / name
        if path.exists() or path.is_symlink():
            scaffold.kept.append(path)
        else:
            write_atomically(path, text.encode())
            scaffold.written.append(path)
    return scaffold
