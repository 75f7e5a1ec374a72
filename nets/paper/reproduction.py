"""Running every experiment over chains and seeds."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from certify.support.command import note
from certify.support.errors import InputError, delivering
from certify.support.executor import results_of
from certify.support.files import refuse_unwritable, remove_earlier
from nets.chain import STORED, Chain, load_chain
from nets.config import Config
from nets.paper.claims import Finding, findings
from nets.paper.figures import write_figures
from nets.paper.report import FINDING_COLUMNS, finding_cells, write_report
from nets.paper.study import Study
from nets.runtime import choose_device

SEEDS, FULL_SEEDS = 3, 5
_MOST_SEEDS = 1000


@dataclass(frozen=True)
class Reproduction:
    claims: list[Finding]
    studies: list[Study]
    report: Path

    def to_json(self) -> dict[str, Any]:
        return {"claims": [finding.to_json() for finding in self.claims], "report": str(self.report)}

    def __str__(self) -> str:
        rows = [FINDING_COLUMNS, *map(finding_cells, self.claims)]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        tally = ", ".join(f"{n} {verdict}" for verdict, n in Counter(c.verdict for c in self.claims).most_common())
        return "\n".join([*("  ".join(map(str.ljust, row, widths, strict=True)).rstrip() for row in rows), "", tally])


def reproduce(
    out: str | Path = "nets-out",
    chains: Sequence[Chain | str | Path] | Chain | str | Path = STORED,
    seeds: int | None = None,
    *,
    full: bool = False,
    jobs: int | None = None,
    scheduler: str | None = None,
    device: str | None = None,
    **settings: Any,
) -> Reproduction:
    """Write tables, figures and a report into `out`. `settings` are those of `Config`, from `steps` on, but `seed`.

    Each network is cached as its training ends, so a second call goes on where an interrupted one stopped.
    `full` takes five seeds, and trains seed 0 again at each length, for every chain but the control "medium".
    """
    count = (FULL_SEEDS if full else SEEDS) if seeds is None else seeds
    if not (isinstance(count, int) and 1 <= count <= _MOST_SEEDS) or (jobs is not None and jobs < 1):
        raise InputError(f"seeds must be a whole number from 1 to {_MOST_SEEDS}, and jobs at least 1")
    loaded = list(dict.fromkeys(map(load_chain, [chains] if isinstance(chains, Chain | str | Path) else chains)))
    if not loaded or len({chain.name for chain in loaded}) < len(loaded):
        raise InputError("give at least one chain, and each a name of its own: Chain(matrix, name)")
    choose_device(device)
    refuse_unwritable(report := Path(out) / "report.md")
    planned = [
        Study(Config("transformer", chain, seed=seed, **settings), device, full and not seed and chain.name != "medium")
        for chain in loaded
        for seed in range(count)
    ]
    done: dict[int, Study] = {}
    for index, study in _completed(planned, jobs, scheduler):
        done[index] = study
        note(f"[{len(done)}/{len(planned)}] measured {study.chain.name}, seed {study.config.seed}")
    studies = [done[index] for index in range(len(planned))]
    by_chain = [studies[start : start + count] for start in range(0, len(studies), count)]
    claims = [finding for group in by_chain for finding in findings(group)]
    reproduction = Reproduction(claims, studies, report)
    with delivering(reproduction):
        remove_earlier(report)  # it is written last, so it never shows another run's figures
        write_figures(Path(out), by_chain)
        write_report(Path(out), studies, claims)
    return reproduction


def _completed(studies: list[Study], jobs: int | None, scheduler: str | None) -> Iterator[tuple[int, Study]]:
    if scheduler is None and (jobs == 1 or len(studies) == 1):
        return enumerate(map(Study.complete, studies))
    return results_of(Study.complete, studies, jobs, scheduler=scheduler)
