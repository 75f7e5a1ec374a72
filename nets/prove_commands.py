"""`python -m nets prove`."""

import click

import nets
from certify.support.proving import arithmetic_option, proving_options, report
from nets.options import CHAIN, block_option


@click.group()
def prove() -> None:
    """Proofs about chains and blocks, with certificates that verify without torch."""


@prove.command()
@click.argument("source", metavar=CHAIN)
@proving_options
def chain(source: str, out: str | None, as_json: bool) -> None:
    """Enclose a chain's |lambda_2|, xi, stationary law and entropies."""
    result = nets.prove_chain(source)
    report(result, as_json, out, "\n".join(f"pi[{symbol}] in {mass}" for symbol, mass in enumerate(result.stationary)))


@prove.command()
@proving_options
def singular(out: str | None, as_json: bool) -> None:
    """M* is singular for every pre-norm block."""
    report(nets.prove_singular(), as_json, out)


@prove.command()
@click.argument("checkpoint")
@block_option
@click.option("--radius", metavar="R", show_default="the mean centred norm that enters the block")
@arithmetic_option
@proving_options
def direction(checkpoint: str, index: int, radius: str | None, arithmetic: str, out: str | None, as_json: bool) -> None:
    """A trained block's fixed direction, its stability, and the class of each mode."""
    report(nets.prove_block(nets.load(checkpoint), index, radius, arithmetic=arithmetic), as_json, out)


@prove.command()
@click.option("--width", default=4, help="Of the constructed block.")
@click.option("--seed", default=0, help="For its weights.")
@click.option("--strength", metavar="E", show_default="the largest that shows the order", help="Attention's scale.")
@arithmetic_option
@proving_options
def shift(width: int, seed: int, strength: str | None, arithmetic: str, out: str | None, as_json: bool) -> None:
    """On a constructed block with a fixed point, the shift formula's error is of second order."""
    report(nets.prove_shift(nets.constructed_block(width, seed), strength, arithmetic=arithmetic), as_json, out)
