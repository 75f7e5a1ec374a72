"""Markov chains, and the networks that learn them. Results are measured, not proved."""

from typing import TYPE_CHECKING

from certify.support.lazy import lazy_names

if TYPE_CHECKING:
    from nets.cache import cached_run as cached_run
    from nets.chain import Chain as Chain
    from nets.chain import load_chain as load_chain
    from nets.checkpoint import load as load
    from nets.checkpoint import save as save
    from nets.config import Config as Config
    from nets.loss import held_out as held_out
    from nets.model import Network as Network
    from nets.sampling import batches as batches
    from nets.training import Run as Run
    from nets.training import train as train
    from nets.training import untrained as untrained

__getattr__, __all__ = lazy_names(
    __name__,
    {
        "cache": "cached_run",
        "chain": "Chain load_chain",
        "checkpoint": "load save",
        "config": "Config",
        "loss": "held_out",
        "model": "Network",
        "sampling": "batches",
        "training": "Run train untrained",
    },
)
