"""`python -m nets`."""

import math
from pathlib import Path
from typing import Any

import click

import nets
from certify.support.command import Output, finish, json_option, main
from certify.support.errors import delivering
from certify.support.files import refuse_unwritable
from nets.config import MODELS, Config
from nets.decay.command import COMMANDS as DECAY_COMMANDS
from nets.options import CHAIN, training_options
from nets.paper.commands import reproduce, theory
from nets.prove_commands import prove


@click.group(context_settings={"show_default": True})
def commands() -> None:
    """Markov chains, and the networks that learn them. Results are measured, but for those of `prove`."""


@commands.command()
@click.argument("source", metavar=CHAIN)
@json_option
def chain(source: str, as_json: bool) -> None:
    """Print a chain's spectrum, stationary law and entropies."""
    loaded = nets.load_chain(source)
    xi = loaded.correlation_length
    payload = {
        "chain": loaded.name,
        "symbols": loaded.symbols,
        "second_modulus": loaded.second_modulus,
        "correlation_length": xi if math.isfinite(xi) else None,
        "entropy": loaded.entropy,
        "conditional_entropy": loaded.conditional_entropy,
        "stationary": loaded.stationary.tolist(),
        "eigenvalues": [{"real": value.real, "imag": value.imag} for value in loaded.eigenvalues.tolist()],
    }
    lines = [
        f"{loaded.name}: {loaded.symbols} symbols (in floats, not proved)",
        f"|lambda_2|          {loaded.second_modulus:.6g}",
        f"xi                  {xi:.6g}",
        f"H(pi)               {loaded.entropy:.6g} nats",
        f"H(X_t | X_(t-1))    {loaded.conditional_entropy:.6g} nats",
        "\nsymbol  pi",
        *(f"{symbol:6}  {mass:.6g}" for symbol, mass in enumerate(loaded.stationary)),
        "\n modulus  eigenvalue",
        *(f"{abs(z):.6f}  {z.real: .6f}" + (f" {z.imag:+.6f}i" if z.imag else "") for z in loaded.eigenvalues),
    ]
    finish(as_json, payload, "\n".join(lines))


@commands.command()
@click.option("--model", type=click.Choice(MODELS), required=True)
@click.option("--chain", metavar=CHAIN, required=True, help="A stored chain, or a transition matrix.")
@click.option("--seed", default=Config.seed, help="For the first weights and the sequences.")
@training_options
@click.option("--threads", default=1, help="CPU threads.")
@click.option("--out", type=click.Path(dir_okay=False, path_type=Path), help="Save the weights, as safetensors.")
@json_option
def train(device: str | None, threads: int, out: Path | None, as_json: bool, **settings: Any) -> None:
    """Train a network, and compare its held-out loss with H(pi). If it is interrupted, run it again to go on."""
    config = Config(**settings)
    if out is not None:
        refuse_unwritable(out)
    run = nets.train(config, device, threads=threads)
    entropy, used = config.markov_chain.entropy, str(run.model.head.weight.device)
    payload = {
        "loss_gap": run.loss_gap,
        "standard_error": run.standard_error,
        "seconds": run.seconds,
        "entropy": entropy,
        "device": used,
        "config": {**config.settings(), "chain": config.markov_chain.name},
    }
    lines = [
        f"{config.model} on {config.markov_chain.name}, seed {config.seed}: "
        f"{config.steps} steps on {used} in {run.seconds:.1f} s of CPU time",
        f"held-out loss - H(pi) = {run.loss_gap:+.5f} nats (standard error {run.standard_error:.5f}), "
        f"where H(pi) = {entropy:.5f}",
    ]
    if out is not None:
        with delivering(Output(payload, "\n".join(lines))):
            nets.save(run, out)
        lines.append(f"weights saved to {out}")
    finish(as_json, payload, "\n".join(lines))


for command in (reproduce, theory, prove, *DECAY_COMMANDS):
    commands.add_command(command)

if __name__ == "__main__":
    main(commands, "python -m nets")
