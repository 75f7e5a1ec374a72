"""CPU time of a training step, in plain PyTorch and in counted form: `python benchmarks/training.py`.

Both run in this process on one thread, draw from the same sampler, and take a step of fused Adam.
They take turns, so that a busy machine slows both, and the figures are medians over the turns.
"""

import runpy
import statistics
import time
from collections.abc import Callable
from pathlib import Path

import click
import torch

import nets
from nets.runtime import computing_on
from nets.training import Trainer

PlainNetwork = runpy.run_path(str(Path(__file__).parents[1] / "tests/nets/plain.py"))["PlainNetwork"]

# (model, length): how many times as fast as plain PyTorch the counted form should be
TARGETS = {("mlp", 64): 25, ("transformer", 64): 6, ("mlp", 1024): 200, ("transformer", 1024): 200}
SECONDS_A_TURN = 0.4


def plain_step(config: nets.Config, like: nets.Network) -> Callable[[], None]:
    model = PlainNetwork(like.symbols, like.width, like.depth, like.heads)
    optimiser = torch.optim.Adam(model.parameters(), config.learning_rate, fused=True)
    batches = nets.batches(config)

    def step() -> None:
        batch = next(batches)
        optimiser.zero_grad()
        model.loss(batch.truth, batch.masked).backward()
        optimiser.step()

    return step


def milliseconds(step: Callable[[], object]) -> float:
    start, steps = time.process_time(), 0
    while (elapsed := time.process_time() - start) < SECONDS_A_TURN:
        step()
        steps += 1
    return 1000 * elapsed / steps


@click.command()
@click.option("--turns", type=click.IntRange(1), default=5, show_default=True)
@click.option("--length", "only", type=click.Choice([64, 1024]), help="Time this length alone.")
def benchmark(turns: int, only: int | None) -> None:
    click.echo("model        chain      T   plain ms  counted ms    ratio  target")
    for (model, length), target in TARGETS.items():
        for chain in ("short", "long") if only in (None, length) else ():
            config = nets.Config(model, chain, length=length)
            with computing_on(1):
                trainer = Trainer(config, torch.device("cpu"))
                steps = (plain_step(config, trainer.model), trainer.step)
                _warm_up, *times = ([milliseconds(step) for step in steps] for _ in range(turns + 1))
            plain, counted = map(statistics.median, zip(*times, strict=True))
            ratio = plain / counted
            click.echo(
                f"{model:12} {chain:6} {length:5} {plain:10.1f} {counted:11.2f} {ratio:8.1f} {target:7}"
                f"  {'met' if ratio >= target else 'MISSED'}"
            )


if __name__ == "__main__":
    benchmark()
