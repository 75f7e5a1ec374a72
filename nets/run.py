"""A trained network, with how it was trained and how well it predicts."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

from torch import Tensor

from nets.config import Config
from nets.loss import HeldOut
from nets.model import Network


@dataclass(frozen=True, eq=False)
class Run:
    config: Config
    model: Network
    losses: Tensor  # [steps]: the training loss of each step
    seconds: float  # CPU time of the training loop, sampling included
    measure: Callable[[], HeldOut] = field(repr=False)  # deferred, since it costs far more than loading the weights

    @cached_property
    def _held_out(self) -> HeldOut:
        return self.measure()

    @property
    def loss_gap(self) -> float:
        """The held-out loss minus H(pi), in nats, for the weights as they were trained."""
        return self._held_out.loss_gap

    @property
    def standard_error(self) -> float:
        return self._held_out.standard_error
