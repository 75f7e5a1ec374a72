"""Killed processes and full disks: nothing half-written or stale is read as a result, and a rerun goes on."""

import errno
import json
import os
import resource
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import numba
import numpy as np
import psutil
import pytest
from safetensors.numpy import save_file

import flows
import gates
from certify import InputError
from certify.support import hints, kernel_cache
from certify.support.errors import WriteError
from certify.support.files import write_atomically
from flows.search import threshold
from gates import loading

ENVIRONMENT = os.environ | {"PYTHONPATH": str(Path(__file__).parents[1])}
SIGN = ["certify", "sign", "x^2 + 1", "--for", "x=0..1"]


def eventually(condition):
    deadline = time.monotonic() + 300
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def is_gone(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


@contextmanager
def started(folder, *arguments, **options):
    """The command, in a process group of its own as a shell would start it."""
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "env": ENVIRONMENT} | options
    line = [sys.executable, "-m", *map(str, arguments)]
    with subprocess.Popen(line, cwd=folder, text=True, start_new_session=True, **options) as process:
        try:
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def stop(process, sign):
    """Ctrl-C reaches the whole group, and any other signal the parent alone. Returns the standard error."""
    family = psutil.Process(process.pid).children(recursive=True)
    (os.killpg if sign == signal.SIGINT else os.kill)(process.pid, sign)
    errors = process.communicate(timeout=300)[1]
    assert process.returncode == (130 if sign == signal.SIGINT else -sign) and "Traceback" not in errors
    eventually(lambda: all(map(is_gone, family)))
    return errors


@pytest.fixture
def fill_disk(monkeypatch):
    def no_room(*_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    return lambda: monkeypatch.setattr(os, "fsync", no_room)


def test_a_failed_write_leaves_the_earlier_file_and_nothing_else(tmp_path, fill_disk):
    write_atomically(path := tmp_path / "result", b"earlier")
    fill_disk()
    with pytest.raises(WriteError, match=r"No space left.*an earlier one"):
        write_atomically(path, b"later")
    assert [*tmp_path.iterdir()] == [path] and path.read_bytes() == b"earlier"


def test_what_a_killed_writer_left_is_removed_but_not_what_a_live_one_is_writing(tmp_path):
    killed, live, users = (tmp_path / f".{name}.partial" for name in ("0" * 16, "1" * 16, "notes"))
    for path in (killed, live, users):
        path.touch()
    os.utime(killed, (0, 0))
    os.utime(users, (0, 0))
    write_atomically(tmp_path / "result", b"")
    assert {*tmp_path.iterdir()} == {live, users, tmp_path / "result"}


def test_a_link_a_pipe_and_a_private_file_stay_what_they_are(tmp_path):
    (private := tmp_path / "private").touch(0o600)
    (link := tmp_path / "link").symlink_to(private)
    os.mkfifo(pipe := tmp_path / "pipe")
    with open(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        for path in (link, pipe):
            write_atomically(path, b"new")
        assert reader.read() == private.read_bytes() == b"new"
    assert link.is_symlink() and pipe.is_fifo() and private.stat().st_mode & 0o777 == 0o600


def test_a_proof_is_printed_though_its_file_cannot_be_written(tmp_path):
    def small_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (50, 50))

    no_bytecode = ENVIRONMENT | {"PYTHONDONTWRITEBYTECODE": "1"}  # which Python would leave cut short
    with started(tmp_path, *SIGN, "--json", "--out", "a.json", preexec_fn=small_disk, env=no_bytecode) as process:
        output, errors = process.communicate()
    assert (process.returncode, json.loads(output)["verdict"]) == (2, "proved") and not [*tmp_path.iterdir()]
    assert "Error: cannot write a.json" in errors and "Traceback" not in errors


@pytest.mark.parametrize("arguments", [SIGN, ["gates", "list", "--claims", "claims.py"]], ids=["click", "rich"])
def test_a_closed_pipe_does_not_read_as_a_verdict(tmp_path, arguments):
    (tmp_path / "claims.py").touch()
    with started(tmp_path, *arguments) as process:
        process.stdout.close()
        assert "Error" not in process.stderr.read() and process.wait() == 141


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_standard_output_on_a_full_disk_is_one_message(tmp_path):
    with open("/dev/full", "w") as full, started(tmp_path, "certify", "--help", stdout=full) as process:
        assert (process.communicate()[1], process.returncode) == (
            "Error: cannot write the output: No space left on device\n",
            2,
        )


def answer():
    return 42


def compiled_in(folder):
    """Whether a new kernel had to be compiled."""
    kernel = kernel_cache.cached(numba.njit(answer), folder, "Compiling.")
    assert kernel() == 42
    return bool(kernel.stats.cache_misses)


@pytest.mark.parametrize(
    ("suffix", "damage"),
    [
        ("nbi", lambda content: b""),
        ("nbc", lambda content: content[:-10]),
        ("nbc", lambda content: content[:500] + bytes(64) + content[564:]),
    ],
)
def test_a_torn_kernel_is_compiled_again_and_mended(tmp_path, suffix, damage):
    assert compiled_in(tmp_path)
    (path,) = tmp_path.glob(f"*.{suffix}")
    path.write_bytes(damage(path.read_bytes()))
    assert compiled_in(tmp_path) and not compiled_in(tmp_path)


def test_kernels_run_from_a_cache_that_cannot_be_written(tmp_path, monkeypatch, capsys):
    def read_only(*_, **__):
        raise OSError(errno.EROFS, os.strerror(errno.EROFS))

    assert compiled_in(tmp_path / "warm")
    monkeypatch.setattr(os, "makedirs", read_only)
    assert not compiled_in(tmp_path / "warm") and compiled_in(tmp_path / "cold")
    assert "Read-only file system" in capsys.readouterr().err


CLAIMS = """
import os, re, subprocess, certify, neighbour
from pathlib import Path
from gates import Measurement, claim

def ran(id):
    with open("ran", "a") as log:
        log.write(id)

@claim("a", "", cost=4, expect="holds")
def _():
    ran("a")
    return Measurement("x", int(Path("x.txt").read_text()), neighbour.X + int(os.environ.get("SHIFT", 0)))
@claim("b", "", cost=3, expect="holds")
def _(): ran("b"); return Measurement("x", 0, 1)
@claim("c", "", cost=2, expect="holds")
def _(): ran("c"); return Measurement("x", subprocess.call("true"), 0)
@claim("d", "", expect="holds")
def _():
    ran("d")
    if Path("hang").exists():
        re.match("(a*)*b", "a" * 99)  # compiled code, which lets no other thread run
    return Measurement("x", 0, 0)
"""


@pytest.fixture
def paper(tmp_path, monkeypatch):
    """Writes the claims. The fixture's value runs them, and gives the ids that ran with the run."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", ENVIRONMENT["PYTHONPATH"])
    for name, text in {"claims.py": CLAIMS, "neighbour.py": "X = 1", "x.txt": "1"}.items():
        Path(name).write_text(text)

    def run():
        Path("ran").write_text("")
        finished = gates.run_all(claims="claims.py", jobs=1)
        return Path("ran").read_text(), finished

    return run


@pytest.mark.parametrize(
    "sign", [signal.SIGKILL, *(pytest.param(each, marks=pytest.mark.slow) for each in (signal.SIGINT, signal.SIGTERM))]
)
def test_a_killed_run_is_not_reported_and_resumes(paper, tmp_path, sign):
    _, whole = paper()
    Path("hang").touch()
    Path("ran").write_text("")
    with started(tmp_path, "gates", "run-all", "--claims", "claims.py", "--jobs", 1, env=None) as process:
        eventually(lambda: Path("ran").read_text() == "abcd" and Path("gates-out/ledger.unfinished/a.json").exists())
        stop(process, sign)
    with pytest.raises(InputError, match="has not finished"):
        gates.report()
    assert gates.report("gates-out/ledger.json").gates == whole.gates
    Path("hang").unlink()
    ran, resumed = paper()
    # b was red, and c asked another program.
    assert (ran, resumed.ledger) == ("bcd", whole.ledger) and gates.report().gates == whole.gates


def left_unfinished(run, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("gates.runner.refuse_shared_names", lambda _: signal.raise_signal(signal.SIGINT))
        run()


@pytest.mark.parametrize(
    "change",
    [
        pytest.param(lambda _: Path("x.txt").write_text("2"), id="data"),
        pytest.param(lambda _: Path("neighbour.py").write_text("X = 22"), id="module"),
        pytest.param(lambda _: Path("claims.py").write_text(CLAIMS.replace(".X", ".X + 1")), id="claims"),
        pytest.param(lambda monkeypatch: monkeypatch.setenv("SHIFT", "1"), id="environment", marks=pytest.mark.slow),
    ],
)
def test_a_gate_is_not_kept_green_once_its_input_has_changed(paper, monkeypatch, change):
    left_unfinished(paper, monkeypatch)
    assert Path("gates-out/ledger.unfinished/a.json").exists()
    change(monkeypatch)
    assert paper()[1].gates[0].observed == "fails"


def test_a_gate_whose_library_reads_files_by_itself_is_not_kept(paper, monkeypatch):
    reader = "__import__('safetensors.numpy').numpy.load_file('x.safetensors')['x'].item()"
    Path("claims.py").write_text(CLAIMS.replace('int(Path("x.txt").read_text())', reader))
    save_file({"x": np.array([1])}, "x.safetensors")
    left_unfinished(paper, monkeypatch)
    save_file({"x": np.array([2])}, "x.safetensors")
    assert paper()[1].gates[0].observed == "fails"


@pytest.mark.slow
def test_a_kept_gate_has_its_certificate_verified_again(paper, monkeypatch):
    claim = "claim('{0}', '')(lambda: ran('{0}') or certify.prove_root('x^2 - 2', 1))\n"
    Path("claims.py").write_text(CLAIMS[: CLAIMS.index("@claim")] + claim.format("a") + claim.format("b"))
    left_unfinished(paper, monkeypatch)
    (spoilt := Path("gates-out/b.cert.json")).write_text(spoilt.read_text().replace("x^2 - 2", "x^2 - 3"))
    ran, resumed = paper()
    assert ran == "b" and resumed.green and gates.report().green


def test_a_run_that_cannot_start_leaves_the_ledger_readable(paper):
    _, whole = paper()
    with pytest.raises(InputError, match="jobs"):
        gates.run_all(claims="claims.py", jobs=0)
    assert gates.report().gates == whole.gates


def test_on_a_full_disk_the_gates_are_still_judged_and_no_ledger_passes_for_theirs(paper, fill_disk):
    fill_disk()
    with pytest.raises(WriteError) as failure:
        paper()
    assert str(failure.value.result).endswith("3 green, 1 red") and not Path("gates-out/ledger.json").exists()
    with pytest.raises(InputError, match="has not finished"):
        gates.report()


@pytest.mark.parametrize(
    ("text", "limit", "message"),
    [("import time; time.sleep(600)", 0.2, "still loading"), ("import os; os._exit(0)", 600, "process ended")],
)
def test_a_claims_file_can_neither_hang_nor_end_the_run(tmp_path, monkeypatch, text, limit, message):
    monkeypatch.setattr(loading, "_LEAST_SECONDS_TO_LOAD", 0)
    (tmp_path / "claims.py").write_text(text)
    with pytest.raises(InputError, match=message):
        gates.run_all(claims=tmp_path / "claims.py", out=tmp_path, timeout=limit)


@pytest.fixture
def interrupted_threshold(tmp_path, monkeypatch):
    """A search that is stopped as its proofs begin. Gives the file that it left, and the call that resumes it."""

    def search():
        return flows.threshold([[1, 0], [-3, 4]], ("1", "2"), "1/10")

    monkeypatch.setattr(hints, "unfinished_work", tmp_path.joinpath)
    monkeypatch.setattr(hints, "_SECONDS_NOT_WORTH_KEEPING", -1)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(threshold, "find_fate", lambda *_, **__: signal.raise_signal(signal.SIGINT))
        search()
    (left,) = tmp_path.iterdir()
    return left, search


def test_a_threshold_search_is_not_repeated(interrupted_threshold, monkeypatch):
    left, search = interrupted_threshold
    monkeypatch.delattr(threshold._Explorer, "float_fate")
    assert "5/3" in search().bracket and not left.exists()


def test_a_false_hint_proves_nothing_and_is_forgotten(interrupted_threshold):
    left, search = interrupted_threshold
    found = json.loads(left.read_text())
    left.write_text(json.dumps(found | {"fate at 1.5": found["fate at 2"]}))
    assert search().verdict == "undecided" and "5/3" in search().bracket


@pytest.mark.slow
@pytest.mark.parametrize("sign", [signal.SIGINT, signal.SIGTERM])
def test_a_stopped_sweep_leaves_no_worker_and_no_lock(tmp_path, sign):
    settings = {"tokens": 16, "starts": 8, "batch": 1, "jobs": 2, "times": 5}
    with started(tmp_path, "flows", "sweep", "--out=.", *(f"--{k}={v}" for k, v in settings.items())) as process:
        eventually(lambda: any(tmp_path.glob("parts/0*")))
        assert "Warning" not in stop(process, sign)
    assert 0 < flows.sweep(**settings, out=tmp_path, plot=False).resumed < 8 * 36


@pytest.mark.slow
def test_a_killed_training_goes_on_to_the_same_weights(tmp_path):
    import nets
    from certify.support.files import unfinished_work
    from nets.fingerprint import fingerprint

    sizes = {"steps": 1500, "width": 8, "depth": 1, "length": 8, "batch": 4}
    config = nets.Config("mlp", "long", **sizes)
    whole = nets.train(config, "cpu")
    line = ["nets", "train", "--model=mlp", "--chain=long", "--device=cpu", *(f"--{k}={v}" for k, v in sizes.items())]
    # The same command, with no wait before the first snapshot.
    (tmp_path / "eager.py").write_text(
        "import runpy, sys, nets.snapshots\nnets.snapshots._SECONDS_BETWEEN = 0\n"
        "runpy.run_module(sys.argv.pop(1), run_name='__main__')"
    )
    with started(tmp_path, "eager", *line) as process:
        eventually(lambda: any(unfinished_work("").glob(f"{fingerprint(config)}*")))
        stop(process, signal.SIGKILL)
    with started(tmp_path, *line, "--out=run.safetensors") as process:
        assert "Going on from step" in process.communicate()[1]
    resumed = nets.load(tmp_path / "run.safetensors", "cpu")
    assert all(a.equal(b) for a, b in zip(resumed.model.parameters(), whole.model.parameters(), strict=True))
