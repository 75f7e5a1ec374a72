"""The options that several commands share."""

from collections.abc import Callable
from typing import Any

import click

from nets.config import Config

CHAIN = "short|medium|long|FILE"

_TRAINING = (
    click.option("--steps", default=Config.steps, help="Steps of Adam."),
    click.option("--length", default=Config.length, help="Tokens in a sequence."),
    click.option("--batch", default=Config.batch, help="Sequences in a step."),
    click.option("--width", default=Config.width, help="Size of a hidden state."),
    click.option("--depth", default=Config.depth, help="Residual blocks."),
    click.option("--heads", default=Config.heads, help="Attention heads; must divide the width."),
    click.option("--mask-rate", default=Config.mask_rate, help="Chance that a position is masked."),
    click.option("--learning-rate", default=Config.learning_rate),
    click.option("--device", metavar="cpu|cuda[:N]", show_default="cuda if available"),
)

block_option = click.option("--block", "index", type=int, required=True, help="Which block, counted from 0.")


def training_options(command: Callable[..., Any]) -> Callable[..., Any]:
    for option in reversed(_TRAINING):
        command = option(command)
    return command
