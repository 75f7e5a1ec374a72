"""The mutation tester, on a small project of its own."""

SOURCE = """
import numba

SLACK = 2.0**-4


@numba.njit
def padded(x):
    return x + SLACK


def fits(x, limit):
    return x > 0 and padded(x) < limit
"""
TESTS = """
from bounds import fits


def test_fits():
    assert fits(1.0, 2.0) and not fits(1.0, 1.0625) and not fits(-1.0, 2.0)
"""


def test_a_mutant_dies_or_is_named_and_a_stale_entry_fails_the_run(command, tmp_path):
    (tmp_path / "bounds.py").write_text(SOURCE)
    (tmp_path / "test_bounds.py").write_text(TESTS)
    survivors = tmp_path / "soundness/survivors/bounds.toml"
    survivors.parent.mkdir(parents=True)
    survivors.write_text('["bounds.py::fits"]\n"x > 1 -> x >= 1" = "no longer there"\n')
    done = command("soundness.mutation", "bounds.py", "--tests", "test_bounds.py")
    assert done.status == 1
    assert done.out.splitlines()[:2] == [
        "stale  bounds.py::fits  x > 1 -> x >= 1",
        "survived  bounds.py::fits  x > 0 -> x >= 0  (line 13)",
    ]
    assert "7 killed, 1 stale, 1 survived" in done.out
    assert (tmp_path / "bounds.py").read_text() == SOURCE
