"""Run IEEE 1788 test vectors, in ITF1788's .itl format, against both interval arithmetics.

    python scripts/check_itl.py FILE.itl

Rounded outward to doubles, each result must contain the expected interval. On bounded input inside the domain
it must also lie within the stated number of ulps of it, counted over the normal doubles. Where a decoration says
that the operation is not defined on the whole input, the arithmetic must not claim that it is.
"""

import math
import re
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

import certify
from certify.arithmetic.choice import intervals
from certify.arithmetic.intervals import Intervals
from certify.graph.tape import ELEMENTARY, Graph
from certify.graph.tracing import trace

OPERATIONS: dict[str, Callable[..., Any]] = {
    "pos": lambda x: +x,
    "neg": lambda x: -x,
    "add": lambda x, y: x + y,
    "sub": lambda x, y: x - y,
    "mul": lambda x, y: x * y,
    "div": lambda x, y: x / y,
    "recip": lambda x: 1 / x,
    "sqr": lambda x: x**2,
    "fma": lambda x, y, z: x * y + z,
    "pown": lambda x, k: x**k,
    "pow": lambda x, y: x**y,
} | {name: getattr(certify, name) for name in ELEMENTARY}

# pow is exp(y log x), so its error grows with |y log x|.
ULPS = {
    "fast": dict.fromkeys(OPERATIONS, 8)
    | dict.fromkeys(("pos", "neg", "add", "sub", "mul", "recip", "sqr", "sqrt", "abs", "sign"), 0)
    | {"div": 1, "fma": 2, "tan": 16, "pow": 32},
    "arb": dict.fromkeys(OPERATIONS, 1),
}
_INTERVAL = re.compile(r"\[([^\]]*)\](?:_(\w+))?")

Interval = tuple[float, float] | None  # None: empty, or not an interval


def read_interval(text: str) -> Interval:
    """ITF1788's libieeep1788 vectors mean the nearest double by a decimal."""
    if text.strip() in ("empty", "nai"):
        return None
    ends = ["-inf", "inf"] if text.strip() == "entire" else text.split(",")
    lo, hi = (float.fromhex(end) if "x" in end.lower() else float(end) for end in (ends[0], ends[-1]))
    return lo, hi


def cases(path: Path) -> Iterator[tuple[str, str, str]]:
    """Each case's operation, arguments and expected result."""
    text = re.sub(r"/\*.*?\*/|//[^\n]*", "", path.read_text(encoding="utf-8"), flags=re.DOTALL)
    yield from re.findall(r"^\s*(\w+)\s+([^=;{}]+)=([^;]+);", text, re.MULTILINE)


@cache
def graph(operation: str, arity: int, integers: tuple[int, ...]) -> Graph:
    return trace(lambda x: OPERATIONS[operation](*x, *integers), arity)


def ulps(a: float, b: float) -> int:
    def rank(x: float) -> int:
        return int(math.copysign(1, x)) * max(0, int(np.float64(abs(x)).view(np.int64)) - 2**52)

    return abs(rank(a) - rank(b))


def run_case(arithmetic: Intervals, operation: str, arguments: str, result: str) -> tuple[str | None, int] | None:
    """What is wrong, if anything, and the distance in ulps. None if the case is skipped."""
    inputs = _INTERVAL.findall(arguments)
    box = [read_interval(text) for text, _ in inputs] if operation in OPERATIONS else [None]
    if None in box:
        return None
    (expected_text, decoration), integers = _INTERVAL.findall(result)[0], _INTERVAL.sub("", arguments).split()
    expected = read_interval(expected_text)
    evaluation = arithmetic.run(graph(operation, len(box), tuple(map(int, integers))), arithmetic.point(box).T)
    leaves_domain = decoration == "trv" and all(given != "trv" for _, given in inputs)
    if (expected is None or leaves_domain) and evaluation.defined:
        return "claimed to be defined", 0
    if expected is None:
        return None, 0
    lo, hi = intervals("fast").from_enclosures(arithmetic.enclosures(evaluation.values))[:, 0]
    if not (lo <= expected[0] and expected[1] <= hi):
        return f"[{lo.hex()}, {hi.hex()}] does not contain the expected interval", 0
    distance = max(ulps(lo, expected[0]), ulps(hi, expected[1])) * bool(evaluation.defined and np.isfinite(box).all())
    too_far = distance > ULPS[arithmetic.name][operation]
    return f"[{lo.hex()}, {hi.hex()}] is {distance} ulps out" if too_far else None, distance


def main(path: Path) -> int:
    failures = total = 0
    for arithmetic in map(intervals, ULPS):
        run, skipped, worst = Counter[str](), Counter[str](), Counter[str]()
        for operation, arguments, result in cases(path):
            outcome = run_case(arithmetic, operation, arguments, result)
            (skipped if outcome is None else run)[operation] += 1
            if outcome is not None:
                worst[operation] = max(worst[operation], outcome[1])
                if outcome[0] is not None:
                    failures += 1
                    print(f"FAILED on {arithmetic.name}: {operation} {arguments}={result}: {outcome[0]}")
        print(f"\n{arithmetic.name:16}    run  skipped  worst ulps  allowed")
        for operation in sorted(run | skipped, key=lambda name: (name not in run, name)):
            accuracy = f"{worst[operation]:12}{ULPS[arithmetic.name][operation]:9}" if operation in run else ""
            print(f"{operation:18}{run[operation]:5}{skipped[operation]:9}{accuracy}")
        total += run.total()
    print(f"\n{total} cases run, of which {failures} went wrong. Skipped: empty inputs, and operations not offered.")
    return 1 if failures or not total else 0


if __name__ == "__main__":
    if len(sys.argv) != 2 or not Path(sys.argv[1]).is_file():
        sys.exit(__doc__)
    sys.exit(main(Path(sys.argv[1])))
