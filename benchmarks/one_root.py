"""One root, search and check together, against the peers' recorded times: python benchmarks/one_root.py"""

import tempfile
from collections.abc import Callable
from fractions import Fraction
from pathlib import Path
from typing import Any

from common import best_time, command_time, show, yardstick_scale

# isort: split
import numpy as np

import certify

# CPU seconds of the best peer, and our target, on the peers' machine.
RECORDED = {"Broyden 100": (0.0072, 0.0036), "Broyden 400": (0.26, 0.05), "H-equation 200": (0.038, 0.019)}


def broyden(x: Any) -> Any:
    padded = np.pad(x, 1)
    return (3 - 2 * x) * x - padded[:-2] - 2 * padded[2:] + 1


def broyden_text(n: int) -> list[str]:
    return [f"(3 - 2*x{i})*x{i}{f' - x{i - 1}' * (i > 0)}{f' - 2*x{i + 1}' * (i < n - 1)} + 1" for i in range(n)]


def h_equation(x: Any) -> Any:
    """mu_i / (mu_i + mu_j) is a ratio of integers, so the coefficients are exact."""
    odd = np.arange(1, 2 * len(x), 2)
    weights = certify.constant(odd[:, None]) / (odd[:, None] + odd)
    return x - 1 / (1 - Fraction(9, 20 * len(x)) * (weights @ x))


def h_equation_text(n: int) -> list[str]:
    sums = [" + ".join(f"{2 * i + 1}/{2 * (i + j + 1)}*x{j}" for j in range(n)) for i in range(n)]
    return [f"x{i} - 1/(1 - 9/{20 * n}*({total}))" for i, total in enumerate(sums)]


def bratu(x: Any) -> Any:
    return np.diff(np.pad(x, 1), 2) + certify.exp(x) / (len(x) + 1) ** 2


def bratu_text(n: int) -> list[str]:
    return [
        f"exp(x{i})/{(n + 1) ** 2} - 2*x{i}{f' + x{i - 1}' * (i > 0)}{f' + x{i + 1}' * (i < n - 1)}" for i in range(n)
    ]


def proved(function: Any, guess: Any) -> Any:
    result = certify.prove_root(function, guess)
    assert result.proved, result
    return result


def measure(function: Callable[[Any], Any], texts: list[str], start: int) -> list[float]:
    n = len(texts)
    rough = np.full(n, float(start))
    converged = np.array([float(side.lo) for side in proved(function, rough).box])
    parsed = [certify.Function(texts, n) for _ in range(5)]  # fresh ones, so that no Jacobian is reused
    with tempfile.TemporaryDirectory() as folder:
        problem = Path(folder) / "problem.toml"
        problem.write_text(f"equations = {texts}\n[guess]\n" + "".join(f"x{i} = {start}\n" for i in range(n)))
        whole = command_time("certify", "root", problem)
    return [
        best_time(lambda: proved(function, converged), 15),
        best_time(lambda: proved(function, rough), 15),
        best_time(lambda: proved(parsed.pop(), rough)),
        whole,
    ]


def main() -> None:
    scale = yardstick_scale()
    cases = {
        "Broyden 100": (broyden, broyden_text(100), -1),
        "Broyden 400": (broyden, broyden_text(400), -1),
        "H-equation 200": (h_equation, h_equation_text(200), 1),
        "Bratu 10": (bratu, bratu_text(10), 0),
        "Bratu 1000": (bratu, bratu_text(1000), 0),
    }
    rows = []
    for name, case in cases.items():
        times = measure(*case)
        peer, target = (scale * recorded for recorded in RECORDED[name]) if name in RECORDED else ("", "")
        rows.append([name, peer, target, *times, peer and peer / times[0]])
    print(f"Seconds. The peers' times and the targets are scaled by the yardstick, {scale:.2f}.\n")
    show(
        ["case", "best peer", "target", "from floats", "from a constant", "as text", "whole command", "peer / ours"],
        rows,
    )


if __name__ == "__main__":
    main()
