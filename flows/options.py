"""The options that the flow commands share."""

import functools
from collections.abc import Callable
from typing import Any

import click

from certify.support.errors import InputError

Command = Callable[..., Any]


def _sizes(_: click.Context, __: click.Parameter, text: str | None) -> list[int] | None:
    try:
        return None if text is None else [int(part) for part in text.replace(",", " ").replace("+", " ").split()]
    except ValueError:
        raise click.BadParameter("expected whole numbers joined by commas, such as 3,4,5") from None


def stacked(*decorators: Callable[[Command], Command]) -> Callable[[Command], Command]:
    return lambda command: functools.reduce(lambda inner, outer: outer(inner), reversed(decorators), command)


tokens_argument = click.argument("tokens", metavar="TOKENS.csv")
sizes_option = click.option(
    "--sizes", callback=_sizes, metavar="M,K,...", help="How many coincident tokens each row or cluster stands for."
)
pair_option = click.option("--sizes", nargs=2, type=int, required=True, metavar="M K", help="The two clusters' sizes.")
radius_option = click.option("--radius", default="0", help="Cover every start with each token within this distance.")
kernel_options = stacked(
    click.option(
        "--kernel", default="polynomial", show_default=True, help="polynomial, softmax, or a formula in c and beta."
    ),
    click.option("--power", type=int, help="p in the polynomial kernel (1 + beta c)^p.  [default: 2]"),
)


def _gather_heads(command: Command) -> Command:
    @functools.wraps(command)
    def with_heads(masses: str | None, **options: Any) -> Any:
        files = {part: given for part in ("query", "key", "value") if (given := options.pop(part))}
        if len(set(map(len, files.values()))) > 1:
            raise InputError("give --query, --key and --value once for each head, or not at all")
        heads = [dict(zip(files, paths, strict=True)) for paths in zip(*files.values(), strict=True)]
        return command(heads=heads or None, masses=None if masses is None else masses.split(","), **options)

    return with_heads


attention_options = stacked(
    kernel_options,
    click.option("--unnormalised", is_flag=True, help="Divide by the total mass, not by each row's total weight."),
    click.option("--causal", is_flag=True, help="Token i attends only to tokens 0 to i."),
    *(
        click.option(f"--{part}", multiple=True, metavar="MATRIX.csv", help="Once for each head.")
        for part in ("query", "key", "value")
    ),
    click.option("--masses", metavar="A,B,...", help="Each token's mass."),
    _gather_heads,
)
model_options = stacked(
    attention_options,
    sizes_option,
    click.option("--gram", is_flag=True, help="The file holds the tokens' inner products."),
    click.option("--dimension", type=int, help="With --gram or --form.  [default: 3, or the rank if more]"),
)
