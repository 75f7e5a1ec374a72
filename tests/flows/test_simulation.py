import numpy as np
import pytest

import flows
from certify import InputError


def test_orthonormal_tokens_under_softmax():
    state = flows.simulate(np.eye(4), 1, 1, kernel="softmax").state
    assert state[0] @ state[1] == pytest.approx(0.479486782185, abs=1e-9)


def test_a_mass_is_that_many_tokens():
    apart = flows.simulate([[1, 0], [1, "1e-12"], [1, "-1e-12"], [0, 1]], 2, 3).state
    assert flows.simulate([[1, 0], [0, 1]], 2, 3, sizes=(3, 1)).state == pytest.approx(apart[2:], abs=1e-9)


@pytest.mark.parametrize(("beta", "count"), [(1.25, 1), (2, 2), (2.375, 1), (2.5, 2)])
def test_the_8_token_start_changes_fate_several_times(beta, count):
    assert len(flows.simulate(flows.start("8x2"), beta, 2000).clusters) == count


@pytest.mark.parametrize("kernel", [{"kernel": "softmax"}, {"power": 1000}])
def test_a_sharp_kernel_does_not_overflow(kernel):
    assert len(flows.simulate(np.eye(3), 5000, 10**6, **kernel).clusters) == 3


@pytest.mark.parametrize(
    ("tokens", "beta", "options"),
    [
        ([[1, 0]], -1, {}),
        ([[1, 0], [-1, 0]], 3, {"power": 1, "sizes": (1, 2)}),
        ([[1, 0], [-1, 1]], 9, {"power": 1, "sizes": (2, 3)}),
    ],
)
def test_an_undefined_field_is_refused(tokens, beta, options):
    with pytest.raises(InputError, match="undefined"):
        flows.simulate(tokens, beta, 50, **options)


@pytest.mark.parametrize("dimension", [2, 3, 5])
def test_the_plot_says_that_it_is_no_proof(tmp_path, dimension):
    flows.simulate(np.random.default_rng(0).standard_normal((4, dimension)), 2, 5).plot(tmp_path / "p.svg")
    assert "not a proof" in (tmp_path / "p.svg").read_text()


def test_the_command(command):
    arguments = ("flows", "simulate", flows.start("12x3"), "--beta", 2, "--until", 100)
    assert "Not a proof" in command(*arguments).out
    result = command(*arguments, "--json").json
    assert (result["clusters"][1], np.shape(result["state"]), result["proof"]) == ([7, 9], (12, 3), False)
