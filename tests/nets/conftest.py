import runpy
from functools import partial
from pathlib import Path

import pytest

import nets


@pytest.fixture(scope="session")
def plain_network():
    return runpy.run_path(str(Path(__file__).with_name("plain.py")))["PlainNetwork"]


@pytest.fixture
def tiny():
    """Makes the configuration of a run that takes a few milliseconds."""
    sizes = {"steps": 5, "length": 8, "batch": 4, "width": 8, "depth": 2}
    return partial(nets.Config, model="transformer", chain="long", **sizes)
