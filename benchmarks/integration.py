"""Validated integration and fates, against the peers' recorded times: python benchmarks/integration.py [STARTS]"""

import statistics
import sys
from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import Any

from common import best_time, command_time, show, yardstick_scale

# isort: split
import numpy as np

import certify
import flows

LORENZ = {"x": "10*(y - x)", "y": "x*(28 - z) - y", "z": "x*y - 8/3*z"}


def tokens(count: int, until: int, **options: Any) -> Any:
    start = np.random.default_rng(0).standard_normal((count, 3))
    return [side for row in flows.enclose(start, 2, until, **options).state for side in row]


def ode(derivatives: dict[str, str], start: list[Any], until: int) -> Any:
    return certify.integrate(derivatives, dict(zip(derivatives, start, strict=True)), until).state


# Each case: the call, the best peer's CPU seconds, our target, and the width to reach.
CASES: dict[str, tuple[Callable[[], Any], float | None, float | None, float | None]] = {
    "4 tokens, t = 10": (partial(tokens, 4, 10), 0.42, 0.04, 1e-9),
    "12 tokens, t = 10": (partial(tokens, 12, 10), 8.3, 0.4, 1e-9),
    "12 tokens, t = 40": (partial(tokens, 12, 40), 39, 1.5, 1e-9),
    "24 tokens, t = 10": (partial(tokens, 24, 10), 84, 2, 1e-9),
    "64 tokens, t = 10": (partial(tokens, 64, 10), None, 30, 1e-8),
    "Lorenz, t = 10": (partial(ode, LORENZ, [15, 15, 36], 10), 0.04, 0.02, 2.3e-7),
    "Lorenz, t = 20": (partial(ode, LORENZ, [15, 15, 36], 20), 0.13, 0.065, 5.9e-4),
    "12 tokens, softmax, t = 10": (partial(tokens, 12, 10, kernel="softmax"), None, None, None),
    "Rössler, t = 100": (
        partial(ode, {"x": "-y - z", "y": "x + y/5", "z": "1/5 + z*(x - 5.7)"}, [1, 1, 1], 100),
        None,
        None,
        None,
    ),
}


def integrations() -> None:
    scale, rows = yardstick_scale(), []
    for name, (call, peer, target, allowed) in CASES.items():
        width = float(max(side.hi - side.lo for side in call()))
        ours = best_time(call, 1 if (target or 0) > 1 else 7)
        recorded = ["" if seconds is None else scale * seconds for seconds in (peer, target)]
        rows.append([name, *recorded, ours, recorded[0] and recorded[0] / ours, width, allowed or ""])
    print(f"CPU seconds. The peers' times and the targets are scaled by the yardstick, {scale:.2f}.\n")
    show(["case", "best peer", "target", "ours", "peer / ours", "width", "target width"], rows)


def fates(starts: int) -> None:
    rows = []
    for betas, count in ((("3/2", 2, "5/2"), starts), ((4, 6, 8), starts // 5)):
        rng, outcomes, times = np.random.default_rng(1), Counter[str](), []
        for number in range(count):
            start, beta = rng.standard_normal((12, 3)), betas[number % 3]
            result = flows.fate(start, beta, timeout=20)
            found = len(result.clusters or flows.simulate(start, beta, 2000).clusters)
            outcomes[f"{found} {result.verdict}"] += 1
            times.append(result.seconds)
        counts = ", ".join(f"{outcome}: {n}" for outcome, n in sorted(outcomes.items()))
        rows.append([", ".join(map(str, betas)), count, counts, statistics.median(times), max(times)])
    print("\nRandom 12-token starts. An undecided start's number of clusters is a float run's, at t = 2000.\n")
    show(["beta", "starts", "clusters and verdict", "median s", "longest s"], rows)


if __name__ == "__main__":
    integrations()
    fates(int(sys.argv[1]) if sys.argv[1:] else 200)
    arguments = ("flows", "threshold", flows.start("12x3"), "--between", "3/2", 2, "--width", "1e-9")
    print(f"\nA bracket of width 1e-9, as a whole command: {command_time(*arguments):.2f} s")
