"""The options that the flow commands share."""

from collections.abc import Callable
from typing import Any

import click


def _sizes(_: click.Context, __: click.Parameter, text: str | None) -> list[int] | None:
    try:
        return None if text is None else [int(part) for part in text.replace(",", " ").replace("+", " ").split()]
    except ValueError:
        raise click.BadParameter("expected whole numbers joined by commas, such as 3,4,5") from None


sizes_option = click.option(
    "--sizes",
    callback=_sizes,
    metavar="M,K,...",
    help="How many coincident tokens each row or cluster stands for.",
)


def kernel_options(command: Callable[..., Any]) -> Callable[..., Any]:
    kernel = click.option(
        "--kernel", type=click.Choice(["polynomial", "softmax"]), default="polynomial", show_default=True
    )
    power = click.option("--power", type=int, help="p in the polynomial kernel (1 + beta c)^p.  [default: 2]")
    return kernel(power(command))
