"""All roots in a box, against the recorded times of kv 0.4.61 and Ibex 2.9.1. Run: python benchmarks/all_roots.py"""

from pathlib import Path

from common import best_time, command_time, show, yardstick_scale

import certify

SYSTEMS = Path(__file__).parent / "systems"

# roots, then CPU seconds on the peers' machine: kv, Ibex, and our target
RECORDED = {
    "katsura4": (12, 0.048, 0.081, 0.024),
    "katsura5": (16, 0.63, 0.97, 0.3),
    "kin1": (16, 0.24, 0.17, 0.085),
    "broyden10": (2, 0.028, 0.0038, 0.01),
    "troesch10": (1, 0.0053, 0.0004, 0.01),
}
OTHERS = ("eco7", "noon4", "kuramoto5", "reactors")
NOT_TUNED_ON = ("reimer4", "brown7", "neurons5")


def measure(name: str) -> tuple[int, float, float]:
    """The number of roots; the time of search and check, derivatives included; and the whole command's time."""
    path = SYSTEMS / f"{name}.toml"
    problems = [certify.read_problem(path) for _ in range(5)]
    results = []

    def prove() -> None:
        problem = problems.pop()
        results.append(certify.prove_roots(problem.function, problem.box))

    seconds = best_time(prove, len(problems))
    if not results[-1].proved:
        raise SystemExit(f"{name}: {results[-1]}")
    return len(results[-1].roots), seconds, command_time("certify", "roots", path)


def main() -> None:
    scale = yardstick_scale()
    print(f"The peers' times and the targets are scaled by the yardstick, {scale:.2f}.\n")
    rows: list[list[object]] = []
    for name, (expected, *times) in RECORDED.items():
        count, seconds, whole = measure(name)
        if count != expected:
            raise SystemExit(f"{name}: {count} roots, where there are {expected}")
        kv, ibex, target = (scale * each for each in times)
        rows.append([name, count, seconds, kv, ibex, target, "met" if seconds <= target else "missed", whole])
    for name in OTHERS + NOT_TUNED_ON:
        count, seconds, whole = measure(name)
        rows.append([name + " (not tuned on)" * (name in NOT_TUNED_ON), count, seconds, "", "", "", "", whole])
    show(["system", "roots", "seconds", "kv", "Ibex", "target", "", "whole command"], rows)


if __name__ == "__main__":
    main()
