import os
import signal
import socket
import subprocess
import sys
import time
from concurrent.futures import BrokenExecutor
from pathlib import Path

import psutil
import pytest

from certify.support import executor
from certify.support.errors import InputError
from certify.support.executor import run_tasks

ENVIRONMENT = os.environ | {"PYTHONPATH": str(Path(__file__).parents[2])}


def eventually(condition):
    deadline = time.monotonic() + 120
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return found


def gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def number_in(path):
    return int(eventually(lambda: path.exists() and path.read_text()))


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """A scheduler and two workers, started as a user would, in a folder of their own."""
    distributed = pytest.importorskip("distributed")
    folder = tmp_path_factory.mktemp("cluster")

    def start(*arguments):
        shared = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        command = [sys.executable, "-m", "dask", *arguments, *shared, "--scheduler-file", "scheduler.json"]
        return subprocess.Popen(command, cwd=folder, env=ENVIRONMENT, stderr=subprocess.DEVNULL)

    processes = [start("scheduler", "--port", "0"), start("worker", "--nworkers", "2", "--nthreads", "1")]
    try:
        eventually((folder / "scheduler.json").exists)
        with distributed.Client(scheduler_file=folder / "scheduler.json", set_as_default=False) as client:
            client.wait_for_workers(2, timeout=120)
            address = client.scheduler.address
        yield address
    finally:
        for process in processes:
            for member in [*psutil.Process(process.pid).children(recursive=True), process]:
                member.kill()
            process.wait()


@pytest.fixture(params=["local", "dask"])
def scheduler(request):
    return request.getfixturevalue("cluster") if request.param == "dask" else None


def test_a_task_that_hangs_crashes_or_raises_takes_no_other_with_it(scheduler, tmp_path):
    def hang():
        child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)"])
        (tmp_path / "child").write_text(str(child.pid))
        child.wait()

    unpicklable = (item for item in ())
    tasks = [hang, lambda: os._exit(3), lambda: 1 / 0, lambda: sys.exit(5), unpicklable, lambda: b"bytes", lambda: 7]
    limits = [2, None, None, 600, None, 600, None]
    outcomes = dict(run_tasks(lambda task: task(), tasks, 2, scheduler=scheduler, limits=limits))
    for index, kind in enumerate([TimeoutError, BrokenExecutor, ZeroDivisionError, SystemExit, Exception]):
        assert isinstance(outcomes[index], kind)
    assert (outcomes[5], outcomes[6]) == (b"bytes", 7)
    assert eventually(lambda: gone(number_in(tmp_path / "child")))


def test_leaving_early_stops_the_running_tasks(scheduler, tmp_path):
    record = tmp_path / "pid"

    def hang_or_wait(hang):
        if hang:
            record.write_text(str(os.getpid()))
        while hang or not record.exists():
            time.sleep(0.05)

    outcomes = run_tasks(hang_or_wait, [True, False], 2, scheduler=scheduler)
    assert next(outcomes) == (1, None)
    outcomes.close()
    assert eventually(lambda: gone(number_in(record)))


def test_a_sweep_on_the_cluster_equals_a_local_one(cluster, tmp_path):
    import flows

    settings = {"tokens": 6, "starts": 4, "beta": [1, 3], "until": 8, "times": 9, "batch": 3}
    flows.sweep(**settings, out=tmp_path / "there", scheduler=cluster, plot=False)
    flows.sweep(**settings, out=tmp_path / "here", jobs=1, plot=False)
    assert (tmp_path / "there/table.csv").read_bytes() == (tmp_path / "here/table.csv").read_bytes()


def test_a_killed_dask_worker_loses_nothing(cluster, tmp_path):
    record = tmp_path / "pid"

    def square(number):
        if number == 3 and not record.exists():
            record.write_text(str(os.getpid()))
            os.kill(os.getppid(), signal.SIGKILL)
            time.sleep(600)
        return number**2

    assert sorted(run_tasks(square, range(8), scheduler=cluster)) == [(number, number**2) for number in range(8)]
    assert eventually(lambda: gone(number_in(record)))


def test_an_address_with_no_scheduler_is_bad_input(monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr("certify.support.cluster._SECONDS_TO_CONNECT", 0.2)
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        for address in (f"127.0.0.1:{reserved.getsockname()[1]}", "nonsense://127.0.0.1", "127.0.0.1:port"):
            with pytest.raises(InputError, match="no Dask scheduler answers"):
                list(run_tasks(abs, [1], scheduler=address))


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setattr(executor, "find_spec", lambda _: None)
    with pytest.raises(InputError, match=r"\[cluster\]"):
        run_tasks(abs, [1], scheduler="127.0.0.1:0")


def test_a_lost_scheduler_is_one_message():
    distributed = pytest.importorskip("distributed")
    with distributed.LocalCluster(
        0, host="127.0.0.1", dashboard_address="127.0.0.1:0", scheduler_kwargs={"dashboard": False}
    ) as empty:
        outcomes = run_tasks(abs, [1], scheduler=empty.scheduler_address)
    with pytest.raises(InputError, match="lost the Dask scheduler"):
        list(outcomes)


def test_a_script_may_import_lazily(tmp_path):
    script = """
lazy import statistics
lazy from fractions import Fraction
from certify.support.executor import run_tasks
print(*run_tasks(lambda n: statistics.mean([Fraction(1, n), 1]), [2], 1))
"""
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env=ENVIRONMENT, capture_output=True, text=True)
    assert done.stdout == "(0, Fraction(3, 4))\n", done.stderr
