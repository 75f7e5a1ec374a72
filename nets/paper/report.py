"""Writing the findings and the tables, as CSV and as one Markdown report."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from certify.support.files import write_atomically
from certify.support.spreadsheets import csv_text
from nets.paper.claims import Finding
from nets.paper.expectations import spread
from nets.paper.quantities import SECTIONS
from nets.paper.study import Study
from nets.paper.tables import RAW, TABLES, Cell, Row, Table

FINDING_COLUMNS = ("chain", "claim", "paper", "ours", "spread", "seeds", "verdict")


def _number(value: float, digits: int) -> str:
    return "" if math.isnan(value) else f"{value:.{digits}g}"


def finding_cells(finding: Finding) -> tuple[str, ...]:
    expected = finding.paper or (f"(control) {finding.control}" if finding.control else "")
    numbers = _number(finding.ours, 4), _number(finding.spread, 2), str(len(finding.measured))
    return finding.chain, finding.claim, expected, *numbers, finding.verdict


def _write_csv(path: Path, header: Sequence[str], rows: Iterable[Row]) -> None:
    cells = ([cell if isinstance(cell, str) or not math.isnan(cell) else "" for cell in row] for row in rows)
    write_atomically(path, csv_text([header, *cells], "\n").encode(errors="replace"))


def _markdown(header: Sequence[str], rows: Iterable[Row]) -> str:
    def line(cells: Iterable[Cell]) -> str:
        escaped = (re.sub(r"([\\`*_\[\]<>|&$~])", r"\\\1", " ".join(str(cell).split())) for cell in cells)
        return f"| {' | '.join(escaped)} |"

    return "\n".join([line(header), "|---" * len(header) + "|", *map(line, rows)])


def _over_seeds(cells: Sequence[Cell]) -> str:
    if isinstance(cells[0], str):
        counts = Counter(cells)
        return str(cells[0]) if len(counts) == 1 else ", ".join(f"{cell} x{n}" for cell, n in counts.most_common())
    values = np.array([cell for cell in map(float, cells) if math.isfinite(cell)])
    if not len(values):
        return ""
    return _number(values.mean(), 4) + (f" ± {spread(values):.2g}" if np.ptp(values) else "")


def _summary(table: Table, rows: Iterable[Row]) -> str:
    """From rows that start with the chain and the seed."""
    groups: dict[Row, list[Row]] = defaultdict(list)
    for chain, _, *cells in rows:
        groups[chain, *cells[: len(table.keys)]].append(tuple(cells[len(table.keys) :]))
    summaries = ((*key, *map(_over_seeds, zip(*group, strict=True))) for key, group in groups.items())
    return _markdown(("chain", *table.keys, *table.values), summaries)


def write_report(folder: Path, studies: Sequence[Study], findings: Sequence[Finding]) -> Path:
    _write_csv(folder / "claims.csv", FINDING_COLUMNS, map(finding_cells, findings))
    settings = {name: value for name, value in studies[0].config.settings().items() if name not in ("model", "seed")}
    seeds = ", ".join(map(str, sorted({study.config.seed for study in studies})))
    parts = [
        "# The RG paper, reproduced",
        "Figures are means over seeds, with the standard deviation as their spread. They are measured in floats, but "
        "for the table of fixed directions, which records proofs. Each CSV file has every seed's own rows.",
        _markdown((*settings, "seeds"), [(*settings.values(), seeds)]),
    ]
    for section, title in SECTIONS.items():
        claims = [finding_cells(finding) for finding in findings if finding.section == section]
        parts += [f"## {title}", _markdown(FINDING_COLUMNS, claims), f"![{title}]({section}.png)"]
        for name, table in TABLES.items():
            if table.section == section:
                rows = [(study.chain.name, study.config.seed, *row) for study in studies for row in table.rows(study)]
                _write_csv(folder / f"{name}.csv", ("chain", "seed", *table.keys, *table.values), rows)
                parts += [f"[{name}.csv]({name}.csv)", *([] if name in RAW else [_summary(table, rows)])]
    write_atomically(folder / "report.md", ("\n\n".join(parts) + "\n").encode(errors="replace"))
    return folder / "report.md"
