"""Running tests on a mutant, in a fork of one process that has collected them."""

import importlib
import os
import pickle
import resource
import signal
import sys
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import coverage
import psutil  # type: ignore[import-untyped]
import pytest
from _pytest.runner import runtestprotocol

from soundness.mutation.mutants import Mutant
from soundness.mutation.patching import Line, Program

_EXTRA_MEMORY = 2**31
_COMPILING_SECONDS = 60


def _in_fork[T](work: Callable[[], T]) -> T | None:
    """None if the fork dies."""
    reader, writer = os.pipe()
    if (child := os.fork()) == 0:
        try:
            with open(writer, "wb") as pipe:
                pickle.dump(work(), pipe)
        except BaseException:
            sys.excepthook(*sys.exc_info())
            os.kill(os.getppid(), signal.SIGINT)  # a fault of this tool must not count as a kill
        finally:
            os._exit(0)
    os.close(writer)
    with open(reader, "rb") as pipe:
        answer = pipe.read()
    os.waitpid(child, 0)
    return pickle.loads(answer) if answer else None


class Runner:
    def __init__(self, items: list[pytest.Item], mutants: list[Mutant]) -> None:
        Program().warm_up(mutants)
        self.items = {item.nodeid: item for item in items}
        traced = _in_fork(self._trace)
        assert traced is not None
        self.costs, self.covering, failing, modules = traced
        if failing:
            pytest.exit(f"these tests fail with no mutant: {', '.join(failing)}", 2)
        for name in modules:  # or each fork would import them again
            with suppress(ImportError):
                importlib.import_module(name)
        self.program = Program()

    def _passes(self, test: str, following: str | None) -> bool:
        reports = runtestprotocol(self.items[test], log=False, nextitem=self.items.get(following or ""))
        return not any(report.failed for report in reports)

    def _trace(self) -> tuple[dict[str, float], dict[Line, set[str]], list[str], list[str]]:
        tracer = coverage.Coverage(data_file=None, config_file=False, include="./*", omit="*/site-packages/*")
        tracer.set_option("run:core", "ctrace")  # the default sees each line once, and so in one test only
        tests, costs, failing, covering = list(self.items), {}, [], defaultdict(set)
        with tracer.collect():
            for test, following in zip(tests, [*tests[1:], None], strict=True):
                tracer.switch_context(test)
                started = sum(os.times()[2:4]) + time.process_time()
                failing += [] if self._passes(test, following) else [test]
                costs[test] = sum(os.times()[2:4]) + time.process_time() - started
        data = tracer.get_data()
        for file in data.measured_files():
            for line, contexts in data.contexts_by_lineno(file).items():
                covering[file, line] = set(contexts) - {""}
        return costs, covering, failing, list(sys.modules)

    def _cheapest_first(self, tests: set[str]) -> list[str]:
        """A case of a parametrised test also pays for its cheaper cases, so that one table cannot take the budget."""
        totals: dict[str, float] = defaultdict(float)
        ranks = {}
        for test in sorted(tests, key=self.costs.__getitem__):
            totals[test.partition("[")[0]] += self.costs[test]
            ranks[test] = totals[test.partition("[")[0]]
        return sorted(tests, key=ranks.__getitem__)

    def killer(self, mutant: Mutant, likely: list[str], budget: float) -> str | None:
        """A test that fails, among the `likely` ones and then the cheapest that reach the mutant, within the budget."""
        file, node = str(mutant.path.absolute()), mutant.node
        lines = {(file, line) for line in range(node.lineno, node.end_lineno + 1)}
        unseen = not any(self.covering[line] for line in lines) or not hasattr(mutant.top, "name")
        if unseen:
            lines = self.program.dependants(mutant)[1]
        reaching = set().union(*(self.covering[line] for line in lines))
        tests: list[str] = []
        spent = 0.0
        for test in dict.fromkeys([*likely, *self._cheapest_first(reaching)]):
            if test in reaching and (spent + self.costs[test] <= budget or not tests):
                tests.append(test)
                spent += self.costs[test]

        def run() -> Any:
            room = psutil.Process().memory_info().vms + _EXTRA_MEMORY
            with suppress(ValueError):  # a lower limit is already set
                resource.setrlimit(resource.RLIMIT_AS, (room, room))
            signal.setitimer(signal.ITIMER_PROF, 2 + 4 * spent + _COMPILING_SECONDS * unseen)
            if not self.program.apply(mutant, unseen):
                return "(an error on import)"
            pairs = zip(tests, [*tests[1:], None], strict=True)
            return next((test for test, following in pairs if not self._passes(test, following)), "")

        outcome = _in_fork(run) if tests else ""
        return "(a crash or a time-out)" if outcome is None else outcome or None
