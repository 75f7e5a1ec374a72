import runpy
import sys
from functools import partial
from pathlib import Path

import pytest
import torch

import nets
from certify.support.command import main
from nets.__main__ import commands
from nets.loss import HeldOut


@pytest.fixture(scope="session")
def plain_network():
    return runpy.run_path(str(Path(__file__).with_name("plain.py")))["PlainNetwork"]


@pytest.fixture
def tiny():
    """Makes the configuration of a run that takes a few milliseconds."""
    sizes = {"steps": 5, "length": 8, "batch": 4, "width": 8, "depth": 2}
    return partial(nets.Config, model="transformer", chain="long", **sizes)


@pytest.fixture
def run(monkeypatch, capsys, tmp_path):
    """Runs a command line in an empty folder, and returns its status, output and errors."""
    monkeypatch.chdir(tmp_path)

    def run(line):
        monkeypatch.setattr(sys, "argv", ["nets", *line.split()])
        with pytest.raises(SystemExit) as stop:
            main(commands, "python -m nets")
        return stop.value.code, *capsys.readouterr()

    return run


@pytest.fixture
def scrambled(tiny):
    """Makes an untrained float64 run whose gains, shifts and biases are all off their special first values."""

    def make(**settings):
        config = tiny(**settings)
        network, generator = nets.untrained(config).double(), torch.Generator().manual_seed(1)
        with torch.no_grad():
            for weight in network.parameters():
                weight += 0.2 * torch.randn(weight.shape, generator=generator)
        return nets.Run(config, network.requires_grad_(False), torch.empty(0), 0.0, partial(HeldOut, 0.0, 0.0))

    return make
