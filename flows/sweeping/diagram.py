"""The phase diagram: the share of pairs of tokens that have met, over time and beta. Floats, not a proof."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np

from certify.numbers import exact, nearest_float
from certify.support.errors import delivering
from flows.simulation import SAME_CLUSTER
from flows.sweeping.batches import run_missing
from flows.sweeping.settings import Settings, whole
from flows.sweeping.store import TABLE, Store
from flows.tokens import as_floats
from flows.variants import mixing_of
lazy from flows.sweeping.devices import open_device
lazy from flows.sweeping.integrator import Integrator
lazy from flows.sweeping.plots import draw_diagram

EVIDENCE = "floats, not a proof"

_RUNS_A_BATCH, _NUMBERS_A_BATCH, _MOST_NUMBERS_A_BATCH = 256, 2**20, 2**26
_CUDA_FACTOR = 16
_SHOWN_BETAS, _SHOWN_TIMES = 12, 7

_integrators: dict[str, Integrator] = {}  # a worker compiles once for each sweep


def sample_times(settings: Settings) -> Any:
    assert settings.sampling is not None
    until, last = exact(settings.until), settings.sampling.times - 1
    return np.array([nearest_float(until * index / last) for index in range(last + 1)])


def _integrator(settings: Settings, device_name: str) -> Integrator:
    if settings.digest not in _integrators:
        device = open_device(device_name)
        masses = as_floats([exact(mass) for mass in settings.masses or ["1"] * settings.tokens])
        mixing = mixing_of(
            settings.variant, settings.tokens, settings.dimension, lambda rows: device.array(as_floats(rows))
        )
        _integrators.clear()
        _integrators[settings.digest] = Integrator(device.array(masses), settings.kernel, mixing, device)
    return _integrators[settings.digest]


def _start(settings: Settings, number: int) -> Any:
    points = settings.points(number)
    if settings.dimension <= settings.tokens or settings.given or (settings.variant and settings.variant.heads):
        return points
    # Without matrices the tokens never leave their span, so its coordinates are enough.
    return np.transpose(np.linalg.qr(points.T, mode="r"))


def follow_runs(settings: Settings, runs: range) -> tuple[Any, Any]:
    """The counts of close pairs, with shape (runs, times), and the last states."""
    assert settings.sampling is not None
    numbers, columns = np.divmod(runs, len(settings.betas))
    starts = np.array([_start(settings, number) for number in range(numbers[0], numbers[-1] + 1)])
    betas = as_floats([exact(beta) for beta in settings.betas])[columns]
    integrator = _integrator(settings, settings.sampling.device)
    return integrator.follow(starts[numbers - numbers[0]], betas, sample_times(settings), settings.sampling.tolerance)


def _count_close_pairs(settings: Settings, runs: range) -> Any:
    return follow_runs(settings, runs)[0]


@dataclass(frozen=True)
class PhaseDiagram:
    settings: Settings
    folder: Path
    counts: Any  # (starts, betas, times): how many pairs are close; negative once a run has stopped
    resumed: int  # runs that were already stored

    @property
    def betas(self) -> list[str]:
        return self.settings.betas

    @cached_property
    def times(self) -> Any:
        return sample_times(self.settings)

    @cached_property
    def runs(self) -> Any:
        """How many starts reached each beta and time."""
        return (self.counts >= 0).sum(axis=0)

    @property
    def stopped(self) -> int:
        return int((self.counts[..., -1] < 0).sum())

    @cached_property
    def _shares(self) -> Any:
        return np.ma.masked_less(self.counts, 0) / (self.settings.tokens * (self.settings.tokens - 1) // 2)

    @cached_property
    def share(self) -> Any:
        """Shape (betas, times): the mean over the starts that got so far, or NaN if none did."""
        return self._shares.mean(axis=0).filled(np.nan)

    @cached_property
    def standard_error(self) -> Any:
        return np.ma.sqrt(self._shares.var(axis=0) / (self.runs - 1)).filled(np.nan)

    def rows(self) -> Iterator[tuple[Any, ...]]:
        for row, beta in enumerate(self.betas):
            value = nearest_float(exact(beta))
            for column, time in enumerate(self.times.tolist()):
                numbers = (self.share[row, column], self.standard_error[row, column])
                texts = ("" if np.isnan(number) else f"{number:.12g}" for number in numbers)
                yield value, time, *texts, self.runs[row, column], EVIDENCE

    def plot(self, path: str | Path) -> None:
        draw_diagram(self, path)

    def to_json(self) -> dict[str, Any]:
        return {
            "proof": False,
            "note": self._caveats(),
            "flow": self.settings.title,
            "betas": self.betas,
            "times": self.times.tolist(),
            "share": np.ma.masked_invalid(self.share).tolist(),
            "runs": self.settings.runs,
            "resumed": self.resumed,
            "stopped": self.stopped,
            "table": str(self.folder / TABLE),
        }

    def _caveats(self) -> str:
        return "Not a proof: these are float simulations." + (
            f" {self.stopped} of {self.settings.runs} runs stopped early, where the field is undefined or too stiff;"
            " each counts only up to there."
        ) * (self.stopped > 0)

    def __str__(self) -> str:
        rows, columns = (
            np.unique(np.linspace(0, length - 1, most).round().astype(int))
            for length, most in zip(self.share.shape, (_SHOWN_BETAS, _SHOWN_TIMES), strict=True)
        )
        lines = [f"{self.settings.title}: the share of pairs with inner product above {SAME_CLUSTER}."]
        lines.append(f"{'beta':>10}" + "".join(f"{f't={self.times[column]:.4g}':>10}" for column in columns))
        for row in rows:
            shares = "".join(f"{share:10.3f}" for share in self.share[row, columns]).replace("nan", "  -")
            lines.append(f"{nearest_float(exact(self.betas[row])):10.5g}{shares}")
        return "\n".join([*lines, self._caveats(), f"The whole table is {self.folder / TABLE}."])


def _batch_size(settings: Settings, asked: int | None) -> int:
    assert settings.sampling is not None
    numbers = settings.tokens * max(settings.tokens, settings.dimension)
    if asked is not None:
        return whole("at this size of start, the batch", asked, 1, _MOST_NUMBERS_A_BATCH // numbers)
    factor = _CUDA_FACTOR if settings.sampling.device.startswith("cuda") else 1
    return factor * min(_RUNS_A_BATCH, max(4, _NUMBERS_A_BATCH // numbers))


def phase_diagram(
    settings: Settings, store: Store, batch: int | None, jobs: int | None, scheduler: str | None
) -> PhaseDiagram:
    assert settings.sampling is not None
    counts, known = np.zeros((settings.runs, settings.sampling.times), np.int32), np.zeros(settings.runs, bool)
    for run, stored in store.load(list[int]):
        counts[run], known[run] = stored, True
    if jobs is None and scheduler is None and settings.sampling.device.startswith("cuda"):
        jobs = 1  # they would all share the one card
    task, missing = partial(_count_close_pairs, settings), np.flatnonzero(~known).tolist()
    for runs, found in run_missing(task, missing, _batch_size(settings, batch), jobs, scheduler):
        store.save(runs.start, found.tolist())
        counts[runs] = found
    diagram = PhaseDiagram(
        settings, store.folder, counts.reshape(settings.starts, len(settings.betas), -1), int(known.sum())
    )
    with delivering(diagram):
        store.write_table(("beta", "time", "share", "standard_error", "runs", "evidence"), diagram.rows())
    return diagram
