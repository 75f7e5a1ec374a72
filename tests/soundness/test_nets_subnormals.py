"""A processor that flushes subnormals must not turn a stated weight into 0."""

import numpy as np
import pytest

from certify import InputError
from nets.checks.block import FEED_FORWARD, ExactBlock
from nets.checks.chain import ExactChain

torch = pytest.importorskip("torch")
TINY = {name: np.full([{"d": 3, "m": 1}[a] for a in axes], 1e-40, np.float32) for name, axes in FEED_FORWARD.items()}


@pytest.fixture
def flushing():
    if not torch.set_flush_denormal(True):
        pytest.skip("this processor cannot flush subnormals")
    yield
    torch.set_flush_denormal(False)


def test_a_block(flushing):
    with pytest.raises(InputError, match="flushes subnormals"):
        ExactBlock(TINY)


def test_a_chain(flushing):
    assert ExactChain([["1", "0"], ["1", "1"]], binary=True).stationary() == [1, 0]
    with pytest.raises(InputError, match="subnormal"):
        ExactChain([["1", "5e-324"], ["1", "1"]], binary=True)
