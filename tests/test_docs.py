"""Every example in the manual runs as written. A page's blocks run in order, in an empty folder:

- `console`: each `$` line must exit 0, unless `$ echo $?` follows and shows its status. The lines below it must occur
  in its output in that order, with `...` for any text within a line. A line that ends in `&` is a server.
- `python`: the blocks of a page share their names.
- a language and a file's name, such as `toml circle.toml`: the block is that file, or with `continued` its next part.

A block that also has the word `slow` runs only under that mark. The only commands that are not run are SET_UP.
"""

import os
import re
import runpy
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md")), *sorted(ROOT.glob("examples/*/*.md"))]
SET_UP = {"make gates", "make test"}  # .ci/run runs these itself
FENCED = re.compile(r"^```(.*)\n((?:.*\n)*?)```$", re.MULTILINE)
PORT = re.compile(r"(?<=127\.0\.0\.1:)[1-9]\d*")


class Block(NamedTuple):
    words: list[str]
    code: str


def read(page):
    return page.read_text(encoding="utf-8")


def blocks(text):
    return [Block(words.split(), code) for words, code in FENCED.findall(text)]


def with_free_ports(text):
    """So that an example talks only to the servers that it has started."""
    with ExitStack() as held:
        free = {port: held.enter_context(socket.create_server(("127.0.0.1", 0))) for port in PORT.findall(text)}
        return PORT.sub(lambda port: str(free[port[0]].getsockname()[1]), text)


def wait_for(port):
    for _ in range(600):
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)) == 0:
                return
        time.sleep(0.1)
    pytest.fail(f"nothing listens on port {port}")


class Reader:
    """Does what a page says."""

    def __init__(self, monkeypatch, capfd):
        self.monkeypatch, self.capfd, self.names, self.servers = monkeypatch, capfd, {}, []

    def follow(self, block):
        match [word for word in block.words if word != "slow"]:
            case ["console"]:
                self.session(block.code)
            case ["python"]:
                exec(block.code, self.names)
            case [_, name]:
                Path(name).write_text(block.code, encoding="utf-8")
            case [_, name, "continued"]:
                Path(name).write_text(f"{read(Path(name))}\n\n{block.code}", encoding="utf-8")
            case _:
                pytest.fail(f"a block marked {block.words} would not be run:\n{block.code}")

    def session(self, text):
        before, *entries = re.split(r"^\$ (?!echo \$\?)", text, flags=re.MULTILINE)
        assert not before, f"a console block starts with '$ ':\n{text}"
        for entry in entries:
            entry, _, status = entry.partition("$ echo $?\n")
            typed, *shown = entry.splitlines()
            if typed.partition("#")[0].strip() in SET_UP:
                continue
            self.capfd.readouterr()
            found = self.serve(typed) if typed.endswith("&") else self.run(typed)
            out, err = self.capfd.readouterr()
            assert found == int(status or 0), f"{typed} exits {found}:\n{out}{err}"
            lines = [".*".join(re.escape(part.strip()) for part in line.split("...")) for line in shown]
            assert re.search(r"(?s:.*)".join(lines), out), f"{typed} prints something else:\n{out}"

    def run(self, typed):
        if not re.match(r"python -m (certify|flows|nets|gates) ", typed):
            return subprocess.run(["bash", "-c", typed], timeout=600).returncode
        # In this process, to save its start-up. The shell still reads the words, so a missing quote is found.
        words = subprocess.run(["bash", "-c", rf"printf '%s\0' {typed}"], stdout=subprocess.PIPE, text=True, check=True)
        self.monkeypatch.setattr(sys, "argv", words.stdout.split("\0")[2:-1])
        with pytest.raises(SystemExit) as stop:
            runpy.run_path(str(ROOT / sys.argv[0] / "__main__.py"), run_name="__main__")
        return stop.value.code or 0

    def serve(self, typed):
        self.servers.append(subprocess.Popen(["bash", "-c", f"exec {typed[:-1]}"], start_new_session=True))
        for port in PORT.findall(typed):
            wait_for(int(port))
        return self.servers[-1].poll() or 0


@pytest.fixture
def reader(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    monkeypatch.setenv("COLUMNS", "200")
    reader = Reader(monkeypatch, capfd)
    yield reader
    for server in reader.servers:
        if server.poll() is None:
            os.killpg(server.pid, signal.SIGKILL)
        server.wait()


def name(page):
    return str(page.relative_to(ROOT))


def runs():
    for page in PAGES:
        for slow in sorted({"slow" in block.words for block in blocks(read(page))}):
            yield pytest.param(page, slow, id=name(page) + "-slow" * slow, marks=[pytest.mark.slow] * slow)


@pytest.mark.parametrize(("page", "slow"), list(runs()))
def test_the_examples_do_what_the_page_shows(page, slow, reader, tmp_path):
    if page.is_relative_to(ROOT / "examples"):
        shutil.copytree(page.parent, tmp_path, dirs_exist_ok=True)
    for block in blocks(with_free_ports(read(page))):
        if slow or "slow" not in block.words:
            reader.follow(block)


@pytest.mark.parametrize(
    ("words", "code"),
    [
        ("console", '$ python -m certify sign "x^2" --for x=1..2\nproved: ... negative\n'),
        ("console", '$ python -m certify sign "x^2" --for x=1..2 --claim negative\n'),
        ("console", '$ python -m certify sign "x^2" --for x=1..2\n$ echo $?\n1\n'),
        ("console", "$ python -m certify sign x --for x=(1..2)\n"),
        ("console", "$ seq 2\n2\n1\n"),
        ("console", "python -m certify\n"),
        ("sh", "true\n"),
        ("toml", "x = 1\n"),
    ],
)
def test_a_wrong_or_unrun_example_fails(words, code, reader):
    with pytest.raises((AssertionError, subprocess.CalledProcessError, pytest.fail.Exception)):
        reader.follow(Block(words.split(), code))


def test_ci_runs_the_commands_that_are_exempt():
    assert set(read(ROOT / ".ci/run").splitlines()) >= SET_UP


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_no_example_hides_outside_a_fenced_block(page):
    hidden = r"^(?: *(?:```|~~~)| {4,}(?:\$|python|make|pip|dask|import|from \w+ import) ).*"
    assert re.findall(hidden, FENCED.sub("", read(page)), re.MULTILINE) == []


def anchors(page):
    headings = re.findall(r"^#+ (.*)", FENCED.sub("", read(page)), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"`[^`\n]*`|^    .*", "", FENCED.sub("", read(page)), flags=re.MULTILINE)
    for file, anchor in re.findall(r"\]\((?!https?:)([\w./-]*)(?:#([\w-]+))?\)", prose):
        target = page.parent / file if file else page
        assert target.exists() and (not anchor or anchor in anchors(target)), f"{file}#{anchor}"
