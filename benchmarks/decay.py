"""Time and memory of reading attention in blocks, beside `output_attentions=True`: `python benchmarks/decay.py`.

Each row is a process of its own, on one thread, in float32. Both ways skip the output layer and end with the
same sums by distance. Extra memory is the peak resident size less the size with the model loaded (Linux only).
"""

import multiprocessing
import re
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import click
from common import best_time, show

SPEED_TARGET, MEMORY_TARGET, LONG_TARGET_MIB = 2, 1 / 4, 3e9 / 2**20


def mebibytes(field: str) -> float:
    return int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


def measure(name: str, length: int, eager: bool, repeats: int) -> tuple[float, float, float]:
    import torch

    from nets.decay import capture, loading, windows
    from nets.runtime import computing_on

    with loading.quietly(), computing_on(1):
        model = loading.load_model(name, loading.load_config(name), "cpu")
        tokens = torch.tensor(
            windows.cut_windows(windows.read_prose(None, False), loading.load_tokenizer(name), length, 1)
        )
        capture.capture(model, tokens[:, :32])  # so that weights mapped from disk are resident
        loaded, loading_peak = mebibytes("VmRSS"), mebibytes("VmHWM")
        Path("/proc/self/clear_refs").write_text("5")  # restarts this process's record of its peak
        seconds = best_time(
            lambda: capture.read_eagerly(model, tokens[0]) if eager else capture.capture(model, tokens), repeats
        )
    return seconds, mebibytes("VmHWM") - loaded, max(loading_peak, mebibytes("VmHWM"))


def apart(*arguments: object) -> tuple[float, float, float]:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(measure, *arguments).result()


@click.command(context_settings={"show_default": True})
@click.option("--model", default="HuggingFaceTB/SmolLM2-135M")
@click.option("--length", default=2048, help="For the two ways side by side.")
@click.option("--long", default=8192, help="For blocks alone; 0 skips it.")
@click.option("--repeats", type=click.IntRange(1), default=2)
def benchmark(model: str, length: int, long: int, repeats: int) -> None:
    eager, blocks = (apart(model, length, way, repeats) for way in (True, False))
    rows = [("output_attentions=True", length, *eager), ("blocks", length, *blocks)]
    speed, memory = eager[0] / blocks[0], blocks[1] / eager[1]
    targets = [
        ("times as fast", speed, f"at least {SPEED_TARGET}", speed >= SPEED_TARGET),
        ("share of the extra memory", memory, f"at most {MEMORY_TARGET}", memory <= MEMORY_TARGET),
    ]
    if long:
        rows.append(("blocks", long, *apart(model, long, False, 1)))
        targets.append((f"peak MiB at T = {long}", round(rows[-1][-1]), "under 3 GB", rows[-1][-1] < LONG_TARGET_MIB))
    show(["way", "T", "CPU s", "extra MiB", "peak MiB"], [(*row[:3], *map(round, row[3:])) for row in rows])
    print()
    show(["figure", "measured", "target", ""], [(*row, "met" if met else "MISSED") for *row, met in targets])


if __name__ == "__main__":
    benchmark()
