"""Wall time of each CUDA path beside one CPU core of the same machine: `python benchmarks/cuda.py`."""

import time
from collections.abc import Callable, Iterator
from functools import partial

from common import show

# isort: split
import torch
import transformers

import nets
from flows.sweeping import diagram
from flows.sweeping.settings import read_sampling, read_settings
from nets.decay.capture import capture
from nets.runtime import computing_on
from nets.training import Trainer

STEPS = 100
# SmolLM2-135M's shape, with random weights: the time does not depend on them.
LANGUAGE_MODEL = {
    "hidden_size": 576,
    "intermediate_size": 1536,
    "num_hidden_layers": 30,
    "num_attention_heads": 9,
    "num_key_value_heads": 3,
    "max_position_embeddings": 8192,
}


def wall_time(function: Callable[[], object]) -> float:
    """After one call as a warm-up."""
    for _ in range(2):
        started = time.perf_counter()
        function()
        torch.cuda.synchronize()
    return time.perf_counter() - started


def training_step(config: nets.Config, device: str) -> float:
    trainer = Trainer(config, torch.device(device))
    return wall_time(lambda: [trainer.step() for _ in range(STEPS)]) / STEPS


def sweep_run(tokens: int, dimension: int, device: str) -> float:
    shape = {"tokens": tokens, "dimension": dimension}
    settings = read_settings(shape, read_sampling(device=device), None, {"kernel": "softmax"})
    runs = range(max(diagram._batch_size(settings, None), len(settings.betas)))
    diagram._integrators.clear()
    return wall_time(lambda: diagram.follow_runs(settings, runs)) / len(runs)


def profile_window(length: int, device: str) -> float:
    model = transformers.LlamaForCausalLM(transformers.LlamaConfig(**LANGUAGE_MODEL)).to(device).eval()
    return wall_time(lambda: capture(model, torch.randint(1000, (1, length))))


def cases() -> Iterator[tuple[str, Callable[[str], float]]]:
    for model, width in (("mlp", 64), ("transformer", 64), ("transformer", 256)):
        yield f"training step, {model}, width {width}", partial(training_step, nets.Config(model, "long", width=width))
    for tokens, dimension in ((32, 3), (32, 32), (128, 8)):
        yield f"sweep run, {tokens} tokens, d = {dimension}", partial(sweep_run, tokens, dimension)
    yield "profile window, T = 2048", partial(profile_window, 2048)


def compare(name: str, seconds_on: Callable[[str], float]) -> list[object]:
    with computing_on(1):
        cpu, cuda = seconds_on("cpu"), seconds_on("cuda")
    return [name, 1e3 * cpu, 1e3 * cuda, cpu / cuda]


if __name__ == "__main__":
    show(["task", "one core, ms", f"{torch.cuda.get_device_name()}, ms", "ratio"], (compare(*case) for case in cases()))
