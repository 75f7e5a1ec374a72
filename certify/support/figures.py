"""Saving a matplotlib figure."""

import io
from pathlib import Path

lazy from matplotlib.figure import Figure

from certify.support.errors import InputError
from certify.support.files import write_atomically

FORMATS = ("png", "svg", "pdf")


def figure_format(path: str | Path) -> str:
    suffix = Path(path).suffix.lower().lstrip(".")
    if suffix not in FORMATS:
        raise InputError(f"{path}: a plot's name must end in .{', .'.join(FORMATS)}")
    return suffix


def save_figure(figure: Figure, path: str | Path) -> None:
    buffer = io.BytesIO()
    figure.savefig(buffer, format=figure_format(path), dpi=130)
    write_atomically(path, buffer.getvalue())
