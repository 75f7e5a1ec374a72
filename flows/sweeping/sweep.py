"""The one call behind `python -m flows sweep`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Unpack

from certify.numbers import Number
from certify.support.errors import InputError, delivering
from certify.support.figures import figure_format
from certify.support.files import refuse_unwritable
from flows.model import Attention
from flows.sweeping.diagram import PhaseDiagram, phase_diagram
from flows.sweeping.fates import FateMap, fate_map
from flows.sweeping.settings import read_sampling, read_settings
from flows.sweeping.store import PLOT, open_store

DEFAULT_PARENT = "sweep-out"
DEFAULT_TIMEOUT = 60.0


def sweep(
    *,
    prove: bool = False,
    beta: Any = None,
    beta_count: int | None = None,
    tokens: int | None = None,
    dimension: int | None = None,
    starts: int | None = None,
    seed: int | None = None,
    start: Sequence[Any] | None = None,
    until: Number | None = None,
    times: int | None = None,
    tolerance: float | None = None,
    device: str | None = None,
    batch: int | None = None,
    timeout: float | None = None,
    out: str | Path | None = None,
    plot: bool | str | Path = True,
    jobs: int | None = None,
    scheduler: str | None = None,
    **attention: Unpack[Attention],
) -> PhaseDiagram | FateMap:
    """The phase diagram over time and beta, in floats; or with `prove`, a map of proved fates over starts and beta.

    `beta` is a list, or a range "lo..hi" of `beta_count` values. The starts are `starts` random ones, or the token
    files or arrays listed in `start`. Results are stored in the folder `out` as they come, and the same call resumes
    from there. `plot` is a file's name, True for plot.png in that folder, or False.
    """
    for_diagram = _given(times=times, tolerance=tolerance, device=device)
    if misplaced := for_diagram | _given(batch=batch) if prove else _given(timeout=timeout):
        raise InputError(f"{'a map of proved fates' if prove else 'a phase diagram'} takes no {' or '.join(misplaced)}")
    if timeout is not None and not 0 < timeout < 1e9:
        raise InputError("the timeout must be above 0 and below 1e9 seconds")
    if not isinstance(plot, bool):
        figure_format(plot)
        refuse_unwritable(plot)
    chosen = _given(
        beta=beta, beta_count=beta_count, tokens=tokens, dimension=dimension, starts=starts, seed=seed, until=until
    )
    settings = read_settings(chosen, None if prove else read_sampling(**for_diagram), start, attention)
    folder = Path(DEFAULT_PARENT, settings.digest) if out is None else Path(out)
    with open_store(folder, settings) as store:
        result = (
            fate_map(settings, store, timeout or DEFAULT_TIMEOUT, jobs, scheduler)
            if prove
            else phase_diagram(settings, store, batch, jobs, scheduler)
        )
        if plot:
            with delivering(result):
                result.plot(folder / PLOT if plot is True else plot)
    return result


def _given(**options: Any) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}
