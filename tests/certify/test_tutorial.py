import re
import shlex
from pathlib import Path

TUTORIAL = (Path(__file__).parents[2] / "docs" / "tutorial.md").read_text(encoding="utf-8")


def blocks(language):
    found = re.findall(rf"```{language}\n(.*?)```", TUTORIAL, re.DOTALL)
    assert found
    return found


def test_the_commands_print_what_is_shown(command, tmp_path):
    (tmp_path / "circle.toml").write_text(*blocks("toml"))
    for session in "".join(blocks("console")).split("$ python -m ")[1:]:
        typed, *shown = session.splitlines()
        printed = command(*shlex.split(typed)).out
        for line in shown:
            assert re.search(".*".join(map(re.escape, line.split("..."))), printed), (line, printed)


def test_the_python_runs(tmp_path, monkeypatch):
    from gates.verifier import verify_file

    monkeypatch.chdir(tmp_path)
    exec("".join(blocks("python")), {})
    assert verify_file("pendulum.cert.json").accepted
