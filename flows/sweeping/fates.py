"""A map of proved fates over starts and beta: one call of `fate`, and one certificate, for each cell."""

import hashlib
import json
import tempfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Literal

import msgspec

import flows
from certify.certificates import Record
from certify.numbers import exact, nearest_float
from certify.support.errors import delivering
from flows.sweeping.batches import run_missing
from flows.sweeping.settings import Settings
from flows.sweeping.store import CERTIFICATES, TABLE, Store
from flows.variants import Variant
lazy from flows.sweeping.plots import draw_fates


class Cell(Record):
    verdict: Literal["proved", "undecided"]
    clusters: list[list[int]] | None = None
    sha256: str | None = None  # of the certificate's file
    reason: str | None = None
    advice: str | None = None
    timeout: float | None = None  # that ran out

    @property
    def label(self) -> str:
        if self.clusters is None:
            return f"undecided ({self.reason})"
        return f"proved: {len(self.clusters)} cluster{'s' * (len(self.clusters) > 1)}"


def certificate_name(settings: Settings, run: int) -> str:
    start, column = divmod(run, len(settings.betas))
    return f"{CERTIFICATES}/start{start:03}-beta{column:03}.cert.json"


def prove_cell(settings: Settings, timeout: float, runs: range) -> tuple[Cell, bytes | None]:
    """The certificate comes back as bytes, since a worker may not share our files."""
    (run,), kernel, variant = runs, settings.kernel, settings.variant or Variant()
    start, column = divmod(run, len(settings.betas))
    result = flows.fate(
        settings.rows(start),
        settings.betas[column],
        horizon=settings.until,
        timeout=timeout,
        kernel=kernel.formula or kernel.name,
        power=kernel.power,
        masses=settings.masses,
        unnormalised=variant.unnormalised,
        causal=variant.causal,
        heads=msgspec.to_builtins(variant.heads),
    )
    if not result.proved:
        ran_out = timeout if result.reason == "timeout" else None
        return Cell("undecided", reason=result.reason, advice=result.advice, timeout=ran_out), None
    with tempfile.TemporaryDirectory() as folder:
        result.save(path := Path(folder) / "cell")
        content = path.read_bytes()
    return Cell("proved", result.clusters, hashlib.sha256(content).hexdigest()), content


@dataclass(frozen=True)
class FateMap:
    settings: Settings
    folder: Path
    cells: list[list[Cell]]  # by start, then by beta
    resumed: int  # cells that were already stored

    @property
    def betas(self) -> list[str]:
        return self.settings.betas

    @property
    def undecided(self) -> int:
        return sum(cell.verdict == "undecided" for row in self.cells for cell in row)

    def __bool__(self) -> bool:
        raise TypeError("a map holds a verdict for each cell; test map.undecided")

    def _records(self) -> Iterator[tuple[int, str, Cell, str | None]]:
        for start, row in enumerate(self.cells):
            for column, (beta, cell) in enumerate(zip(self.betas, row, strict=True)):
                name = certificate_name(self.settings, start * len(row) + column)
                yield start, beta, cell, name if cell.verdict == "proved" else None

    def rows(self) -> Iterator[tuple[Any, ...]]:
        for start, beta, cell, name in self._records():
            clusters = (len(cell.clusters), json.dumps(cell.clusters)) if cell.clusters else (None, None)
            yield start, nearest_float(exact(beta)), cell.verdict, *clusters, name, cell.reason, cell.advice

    def plot(self, path: str | Path) -> None:
        draw_fates(self, path)

    def to_json(self) -> dict[str, Any]:
        cells = [
            {"start": start, "beta": beta, "verdict": cell.verdict, "clusters": cell.clusters}
            | {"certificate": name and str(self.folder / name), "reason": cell.reason, "advice": cell.advice}
            for start, beta, cell, name in self._records()
        ]
        head = {"flow": self.settings.title, "betas": self.betas, "cells": cells, "undecided": self.undecided}
        return head | {"resumed": self.resumed, "table": str(self.folder / TABLE)}

    def __str__(self) -> str:
        lines = [f"{self.settings.title}: the number of clusters for all time, or ? where it is undecided."]
        widths = [max(3, len(beta)) for beta in self.betas]
        rows = {"beta": self.betas} | {
            f"start {start}": [str(len(cell.clusters)) if cell.clusters else "?" for cell in row]
            for start, row in enumerate(self.cells)
        }
        lines += [f"{name:<11}" + " ".join(map(str.rjust, row, widths, strict=True)) for name, row in rows.items()]
        cells = [cell for row in self.cells for cell in row]
        advice = {cell.label: f"; for example, {cell.advice}" for cell in cells if cell.advice}
        for label, count in sorted(Counter(cell.label for cell in cells).items()):
            lines.append(f"{count} of {len(cells)} {label}{advice.get(label, '')}")
        lines.append(f"The whole table is {self.folder / TABLE}.")
        if self.undecided < len(cells):
            lines.append(f"To check the certificates: python -m gates verify {self.folder / CERTIFICATES}")
        return "\n".join(lines)


def _stands(cell: Cell, certificate: Path, timeout: float) -> bool:
    """A proved cell needs its certificate, and a longer timeout earns another try."""
    if cell.verdict == "undecided":
        return cell.timeout is None or cell.timeout >= timeout
    return certificate.is_file() and hashlib.sha256(certificate.read_bytes()).hexdigest() == cell.sha256


def fate_map(settings: Settings, store: Store, timeout: float, jobs: int | None, scheduler: str | None) -> FateMap:
    def certificate(run: int) -> Path:
        return store.folder / certificate_name(settings, run)

    cells = {run: cell for run, cell in store.load(Cell) if _stands(cell, certificate(run), timeout)}
    resumed, missing = len(cells), [run for run in range(settings.runs) if run not in cells]
    for (run,), (cell, content) in run_missing(partial(prove_cell, settings, timeout), missing, 1, jobs, scheduler):
        if content is not None:
            store.write(certificate_name(settings, run), content)
        store.save(run, [cell])
        cells[run] = cell
    width = len(settings.betas)
    rows = [[cells[first + column] for column in range(width)] for first in range(0, settings.runs, width)]
    result = FateMap(settings, store.folder, rows, resumed)
    header = ("start", "beta", "verdict", "cluster_count", "clusters", "certificate", "reason", "advice")
    with delivering(result):
        store.write_table(header, result.rows())
    return result
