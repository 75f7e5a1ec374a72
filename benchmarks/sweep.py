"""The sweep against a loop of solve_ivp calls at equal accuracy, and two workers against one.

python benchmarks/sweep.py [speed] [workers]
"""

import sys
import tempfile
from typing import Any

from common import best_time, command_time, show

# isort: split
import numpy as np
from scipy.integrate import solve_ivp

from certify.numbers import exact
from flows.field import field, on_sphere
from flows.simulation import SAME_CLUSTER
from flows.sweeping.diagram import follow_runs, sample_times
from flows.sweeping.settings import Settings, read_sampling, read_settings

CASES = [("polynomial", 3), ("softmax", 2), ("softmax", 3), ("softmax", 8), ("softmax", 32), ("softmax", 128)]
BATCH = range(256)
SAMPLE = range(0, 256, 23)  # the runs that scipy repeats; they are spread over the starts and the betas
WORKERS_SWEEP = ("flows", "sweep", "--kernel", "softmax", "--starts", 1024)


def scipy_loop(settings: Settings, method: Any, tolerance: float) -> tuple[Any, Any]:
    """The same field, sample times and counts as the sweep."""
    counts, lasts, times = [], [], sample_times(settings)
    for run in SAMPLE:
        number, column = divmod(run, len(settings.betas))
        start, beta = settings.points(number), float(exact(settings.betas[column]))

        def velocity(_: float, flat: Any, beta: float = beta) -> Any:
            return field(on_sphere(flat.reshape(settings.tokens, -1)), 1, settings.kernel, beta).ravel()

        path = solve_ivp(velocity, (0, times[-1]), start.ravel(), method, times, rtol=tolerance, atol=tolerance).y
        states = on_sphere(np.ascontiguousarray(path.T).reshape(-1, *start.shape))
        counts.append(((states @ states.swapaxes(1, 2) > SAME_CLUSTER).sum(axis=(1, 2)) - len(start)) // 2)
        lasts.append(states[-1])
    return np.array(counts), np.array(lasts)


def compare(kernel: str, dimension: int) -> list[object]:
    settings = read_settings({"dimension": dimension}, read_sampling(), None, {"kernel": kernel})
    true_counts, true_lasts = scipy_loop(settings, "DOP853", 1e-13)

    def error(lasts: Any) -> float:
        """In the last inner products: the mean over the runs of each one's largest."""
        gram, true_gram = (states @ states.swapaxes(1, 2) for states in (lasts, true_lasts))
        return float(np.abs(gram - true_gram).max(axis=(1, 2)).mean())

    def rival(method: str) -> tuple[float, str, float]:
        """At the loosest tolerance that is as accurate as the sweep."""
        for tolerance in np.logspace(-6, -12, 13):
            if (reached := error(scipy_loop(settings, method, tolerance)[1])) <= error(lasts):
                break
        seconds = best_time(lambda: scipy_loop(settings, method, tolerance), 2) / len(SAMPLE)
        return seconds, f"{method} at {tolerance:.0e}", reached

    counts, lasts = (array[SAMPLE] for array in follow_runs(settings, BATCH))
    ours = best_time(lambda: follow_runs(settings, BATCH), 2) / len(BATCH)
    # LSODA's dense Jacobian rules it out in high dimensions.
    theirs, method, reached = min(map(rival, ["RK45", "DOP853", *["LSODA"] * (dimension <= 8)]))
    wrong = f"{(counts != true_counts).sum()} of {counts.size}"
    return [kernel, dimension, 1e3 * ours, error(lasts), wrong, method, 1e3 * theirs, reached, theirs / ours]


def speed() -> None:
    headers = ["kernel", "d", "sweep, ms a run", "error", "wrong counts", "best of scipy", "ms a run", "error", "ratio"]
    show(headers, [compare(*case) for case in CASES])


def workers() -> None:
    """Wall time of the whole command, so it needs two idle cores."""
    seconds = []
    for jobs in (1, 2):
        with tempfile.TemporaryDirectory() as folder:
            seconds.append(command_time(*WORKERS_SWEEP, "--jobs", jobs, "--out", folder, repeats=1))
    show(["one worker, s", "two workers, s", "speed-up"], [[*seconds, seconds[0] / seconds[1]]])


if __name__ == "__main__":
    for part in (speed, workers):
        if part.__name__ in sys.argv or len(sys.argv) == 1:
            part()
