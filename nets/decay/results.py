"""What profiling returns. The fields are the keys of the JSON."""

from pathlib import Path
from typing import Any

import msgspec

from nets.decay.estimator import Alternative, Layer, Shape
from nets.decay.protocols import Protocol
lazy from nets.decay.export import save
lazy from nets.decay.plotting import plot
lazy from nets.decay.text import describe


class Sample(msgspec.Struct):
    """What the model read, and how its attention was taken."""

    source: str
    windows: int
    seed: int
    device: str
    route: str
    disagreement: float  # with eager attention, on the probe
    seconds: float  # CPU time of the forward passes


class Report(msgspec.Struct):
    def to_json(self) -> dict[str, Any]:
        return msgspec.to_builtins(self)

    def save(self, folder: str | Path) -> None:
        """Write the JSON, the CSV tables and the plots."""
        save(self, Path(folder))

    def plot(self, path: str | Path) -> None:
        plot(self, path)

    def __str__(self) -> str:
        return describe(self)


class Profile(Report):
    """One model. From `gamma` on, the fields are empty if only its configuration was read."""

    model: str
    architecture: str
    length: int
    context: int | None
    window: int | None
    grouped_queries: bool
    theta: float | None
    gamma_pade: float | None
    predicted_regime: str | None
    caveats: list[str]
    gamma: float | None = None
    interval: tuple[float, float] | None = None
    r_squared: float | None = None
    regime: str | None = None
    spread: tuple[float, float] | None = None  # over this protocol and the alternatives that count
    alternatives_counted: int | None = None
    regime_over_protocols: str | None = None
    gap: float | None = None  # gamma - gamma_pade
    relative_error: float | None = None  # |gap| / |gamma|
    horizon: float | None = None
    horizon_interval: tuple[float, float] | None = None
    first_token_share: float | None = None
    parameters: int | None = None
    sliding_window: bool | None = None  # whether one cuts attention off within this length
    protocol: Protocol | None = None
    sample: Sample | None = None
    shape: Shape | None = None
    alternatives: list[Alternative] = msgspec.field(default_factory=list)
    layers: list[Layer] = msgspec.field(default_factory=list)
    curve: list[float] = msgspec.field(default_factory=list)  # A(d), from d = 0


class Parts(msgspec.Struct):
    """gamma as a sum. A term that the models do not identify is None, and is counted in `unseparated`."""

    model: str
    gamma: float
    geometry: float | None = None
    training: float | None = None
    architecture: float | None = None
    residual: float | None = None
    unseparated: float | None = None


class Comparison(Report):
    models: list[Profile]
    decomposition: list[Parts]
