"""Everything that decides a sweep's results. Run r is start r // len(betas) at beta r % len(betas)."""

import hashlib
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

import msgspec
import numpy as np

from certify.certificates import Record
from certify.numbers import Number, exact, nearest_float, spell
from certify.support.errors import InputError
from flows.field import Kernel, describe_flow, on_sphere
from flows.model import Attention, read_attention
from flows.tokens import as_floats, read_tokens, unit_floats
from flows.variants import Matrix, Variant, mixing_of

MAX_TOKENS, MAX_DIMENSION, MAX_BETAS, MAX_TIMES, MAX_STARTS = 1_024, 4_096, 2_000, 5_000, 1_000_000
MAX_COUNTS, MAX_CELLS, MAX_SCORES = 30_000_000, 100_000, 2**22
MAX_UNTIL, TOLERANCES = 100_000, (1e-13, 1e-2)

DIAGRAM_DEFAULTS = {"tokens": 32, "starts": 128, "beta": "0.25..9", "beta_count": 36, "until": 30}
FATE_DEFAULTS = {"tokens": 8, "starts": 8, "beta": "0.5..4", "beta_count": 8, "until": 2_000}

_DECIMALS = 6  # of a random start's coordinates, so that a certificate can state them exactly


class Sampling(Record):
    times: int
    tolerance: float
    device: str


class Settings(Record, kw_only=True):
    format: Literal["attncert-sweep"]
    version: Literal[1]
    kernel: Kernel
    variant: Variant | None = None
    masses: list[str] | None = None
    tokens: int
    dimension: int
    starts: int
    seed: int
    given: list[Matrix] | None = None  # the starts, unless they are random
    betas: list[str]
    until: str
    sampling: Sampling | None = None  # None for a map of fates

    @property
    def runs(self) -> int:
        return self.starts * len(self.betas)

    @property
    def digest(self) -> str:
        return hashlib.sha256(msgspec.json.encode(self)).hexdigest()[:16]

    @property
    def title(self) -> str:
        origin = "given" if self.given else "random"
        starts = f"{self.starts} {origin} start{'s' * (self.starts > 1)}" + f" (seed {self.seed})" * (not self.given)
        tokens = f"{self.tokens} tokens{' with the masses given' * bool(self.masses)} in R^{self.dimension}"
        return f"{describe_flow(self.kernel, None, self.variant)}, {starts} of {tokens}"

    def _random(self, start: int) -> Any:
        normal = np.random.default_rng([self.seed, start]).standard_normal((self.tokens, self.dimension))
        return normal.round(_DECIMALS)

    def rows(self, start: int) -> Matrix:
        """The exact directions of a start's tokens."""
        return self.given[start] if self.given else [[f"{x:.{_DECIMALS}f}" for x in row] for row in self._random(start)]

    def points(self, start: int) -> Any:
        return unit_floats(read_tokens(self.given[start]).rows) if self.given else on_sphere(self._random(start))


def whole(name: str, value: Any, least: int, most: int) -> int:
    if isinstance(value, bool) or not isinstance(value, int | np.integer) or not least <= value <= most:
        raise InputError(f"{name} must be a whole number from {least} to {most}, not {value!r}")
    return int(value)


def read_sampling(times: int = 121, tolerance: float = 1e-7, device: str = "cpu") -> Sampling:
    if not TOLERANCES[0] <= tolerance <= TOLERANCES[1]:
        raise InputError(f"the tolerance must be from {TOLERANCES[0]} to {TOLERANCES[1]}, not {tolerance}")
    if not re.fullmatch(r"cpu|torch-cpu|cuda(:[1-9]?[0-9])?", device):
        raise InputError(f"the device must be cpu, cuda, cuda:N or torch-cpu, not {device!r}")
    return Sampling(whole("the number of times", times, 2, MAX_TIMES), float(tolerance), device)


def _betas(beta: Any, count: int | None, usual_count: int) -> list[str]:
    if isinstance(beta, str) and ".." in beta:
        lo, hi = map(exact, beta.split("..", 1))
        count = whole("the number of betas", usual_count if count is None else count, 2, MAX_BETAS)
        if lo >= hi:
            raise InputError(f"the range of beta {beta!r} must go from a lower number to a higher one")
        values = [lo + (hi - lo) * index / (count - 1) for index in range(count)]
    elif count is not None:
        raise InputError("the number of betas goes with a range, such as 0.5..4, and not with a list")
    else:
        listed = beta.split(",") if isinstance(beta, str) else beta if np.ndim(beta) else [beta]
        whole("the number of betas", len(listed), 1, MAX_BETAS)
        values = sorted(set(map(exact, listed)))
    if not all(abs(nearest_float(value)) < 1e300 for value in values):
        raise InputError("each beta must fit in a double")
    return list(map(spell, values))


def _given_starts(sources: Sequence[Any]) -> list[Matrix]:
    tables = [read_tokens(source) for source in sources]
    for table in tables:
        if (len(table.rows), len(table.rows[0])) != (len(tables[0].rows), len(tables[0].rows[0])):
            raise InputError(f"{table.places[0]}: each start must have as many tokens and coordinates as the first")
    return [[list(map(spell, row)) for row in table.rows] for table in tables]


def read_settings(
    chosen: Mapping[str, Any], sampling: Sampling | None, start: Sequence[Any] | None, attention: Attention
) -> Settings:
    """`chosen` holds those of tokens, dimension, starts, seed, beta, beta_count and until that the user gave."""
    if unknown := set(attention) - set(Attention.__annotations__):
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
    defaults: dict[str, Any] = FATE_DEFAULTS if sampling is None else DIAGRAM_DEFAULTS
    values = {"dimension": 3, "seed": 0} | defaults | dict(chosen)
    sources = [start] if isinstance(start, str | Path) else [] if start is None else list(start)
    given = _given_starts(sources) or None
    if given and (clash := {"tokens", "dimension", "starts", "seed"} & set(chosen)):
        raise InputError(f"the starts are given, so they leave no choice of {' or '.join(sorted(clash))}")
    if given:
        values |= {"starts": len(given), "tokens": len(given[0]), "dimension": len(given[0][0])}
    kernel, variant = read_attention(attention)
    masses: Sequence[Number] | None = attention.get("masses")
    settings = Settings(
        format="attncert-sweep",
        version=1,
        kernel=kernel,
        variant=variant,
        masses=None if masses is None else [spell(exact(mass)) for mass in masses],
        tokens=whole("the number of tokens", values["tokens"], 2, MAX_TOKENS),
        dimension=whole("the dimension", values["dimension"], 2, MAX_DIMENSION),
        starts=whole("the number of starts", values["starts"], 1, MAX_STARTS),
        seed=whole("the seed", values["seed"], 0, 2**63 - 1),
        given=given,
        betas=_betas(values["beta"], chosen.get("beta_count"), defaults["beta_count"]),
        until=spell(exact(values["until"])),
        sampling=sampling,
    )
    _check(settings)
    return settings


def _check(settings: Settings) -> None:
    masses, sampling = settings.masses, settings.sampling
    if masses is not None and not (
        len(masses) == settings.tokens and all(1e-100 < nearest_float(exact(mass)) < 1e100 for mass in masses)
    ):
        raise InputError(f"expected {settings.tokens} masses, one for each token, and all between 1e-100 and 1e100")
    if not 1e-100 < nearest_float(exact(settings.until)) <= MAX_UNTIL:
        raise InputError(f"the end time must be above 0 and at most {MAX_UNTIL}")
    heads = len(mixing_of(settings.variant, settings.tokens, settings.dimension, as_floats).heads)
    if heads * settings.tokens * max(settings.tokens, settings.dimension) > MAX_SCORES:
        raise InputError(f"heads x tokens x the larger of tokens and dimension is past the limit of {MAX_SCORES}")
    if sampling is None:
        whole("starts x betas", settings.runs, 1, MAX_CELLS)
    else:
        whole("starts x betas x times", settings.runs * sampling.times, 1, MAX_COUNTS)
