"""Problem files for `integrate`, in TOML."""

from pathlib import Path
from typing import Any

from certify.search.trajectory import TrajectoryResult, integrate
from certify.support.errors import InputError
from certify.support.toml import read_toml


def integrate_file(path: str | Path, **options: Any) -> TrajectoryResult:
    """`integrate` on a problem file. The variables are in the order of its [derivatives]."""

    def solve(content: dict[str, Any]) -> TrajectoryResult:
        if "until" not in content:
            raise InputError('expected until = "..." at the top, before any [table]')
        tables = [content.get(key, {}) for key in ("derivatives", "initial")]
        return integrate(tables[0], tables[1], content["until"], content.get("parameters"), **options)

    return read_toml(path, solve, values=["until"], tables=["derivatives", "initial", "parameters"])
