from functools import cache

import numpy as np
import pytest
from scipy.optimize import root

import flows
from certify import InputError
from flows.field import Kernel, field

census = cache(flows.census)


def velocities(angles, sizes, kernel, beta):
    tokens = np.column_stack([np.cos(angles), np.sin(angles)])
    return (field(tokens, np.array(sizes), kernel, beta) * (tokens[:, ::-1] * [-1, 1])).sum(axis=1)


def growing(angles, sizes, kernel, beta):
    """How many eigenvalues are positive, by differences."""
    steps = 1e-6 * np.eye(len(angles))
    columns = [velocities(angles + h, sizes, kernel, beta) - velocities(angles - h, sizes, kernel, beta) for h in steps]
    return (np.linalg.eigvals(np.array(columns) / 2e-6).real > 1e-7).sum()


def middle(box):
    return np.array([0, *(float(side.lo + side.hi) / 2 for side in box)])


def test_the_known_equilibrium(recheck):
    result = census((3, 4, 5), "1/2")
    a, b = result.equilibria[0].angles
    assert "1.95075862243558266738355160193" in a and "4.1956487648311058918959397584" in b
    assert (len(result.equilibria), len(result.collisions)) == (2, 4)
    assert recheck(result) == recheck(result, arithmetic="arb") == "accepted"


@pytest.mark.parametrize(
    ("sizes", "beta", "name"),
    [((3, 4, 5), 0.5, "polynomial"), ((3, 4, 5), 3, "polynomial"), ((1, 2, 3), -4, "softmax")],
)
def test_floats_find_the_same_list_and_stability(sizes, beta, name):
    result, kernel = census(sizes, beta, kernel=name), Kernel.named(name)
    assert result.proved
    listed = np.array([middle(each.angles) for each in result.equilibria])
    for angles, (_, stability) in zip(listed, result.equilibria, strict=True):
        assert np.abs(velocities(angles, sizes, kernel, beta)).max() < 1e-8
        assert growing(angles, sizes, kernel, beta) == stability.unstable
        tokens = np.repeat(angles, sizes)
        assert growing(tokens, [1] * len(tokens), kernel, beta) == stability.unstable + stability.splitting
    for start in np.random.default_rng(0).uniform(0, 2 * np.pi, (100, 2)):
        found = root(lambda x: velocities(np.append(0, x), sizes, kernel, beta)[1:], start, tol=1e-13)
        a, b = found.x
        if np.abs(found.fun).max() < 1e-13 and np.abs(np.sin([a / 2, b / 2, (a - b) / 2])).min() > 1e-3:
            assert np.abs(np.sin((listed[:, 1:] - found.x) / 2)).max(axis=1).min() < 1e-6


def test_collisions_at_the_double_zero_are_reported_as_degenerate(recheck):
    result = census((3, 4, 5), 3, kernel="polynomial")
    assert len(result.degenerate_collisions) == 6
    assert all(np.isclose(np.cos(middle(box)), -1 / 3, atol=1e-3).any() for box in result.degenerate_collisions)
    assert recheck(result, lambda content: content["witness"]["collisions"].pop()) == "rejected"


def test_a_degenerate_triangle_is_left_undecided():
    result = census((1, 1, 1), "-2/3", kernel="softmax")
    assert (result.reason, len(result.undecided_boxes)) == ("degenerate", 2)
    assert all(np.allclose(np.cos(middle(box)[1:]), -1 / 2, atol=1e-5) for box in result.undecided_boxes)


def test_a_sharp_kernel():
    assert len(census((1, 2, 3), 20, kernel="softmax").equilibria) == 2


def proper(content):
    return next(each for each in content["statement"]["equilibria"] if "stability" in each)


def hide_as_a_collision(content):
    k = content["statement"]["equilibria"].index(proper(content))
    del content["statement"]["equilibria"][k], content["witness"]["roots"]["neighbourhoods"][k]
    content["witness"]["collisions"].append([["-1", "7"], ["-1", "7"]])


@pytest.mark.parametrize(
    "change",
    [
        hide_as_a_collision,
        lambda content: content["statement"]["equilibria"].remove(proper(content)),
        lambda content: proper(content).pop("stability"),
        lambda content: proper(content)["stability"].update(unstable=0),
        lambda content: proper(content)["stability"].update(splitting=0),
        lambda content: content["statement"]["equilibria"][0].update(stability={"unstable": 0}),
        lambda content: content["statement"].update(beta="0.5001"),
        lambda content: content["statement"].update(sizes=[3, 5, 4]),
        lambda content: content["statement"].update(kernel={"name": "softmax"}),
    ],
)
def test_a_false_census_is_rejected(recheck, change):
    assert recheck(census((3, 4, 5), "1/2"), change) == "rejected"


@pytest.mark.parametrize("sizes", [(1, 1), (1, 0, 1), (1, 1.5, 1)])
def test_three_whole_sizes_are_needed(sizes):
    with pytest.raises(InputError, match="three sizes"):
        flows.census(sizes, 1)


def test_the_command(command):
    done = command("flows", "census", "--sizes", "3,4,5", "--beta", "1/2", "--json")
    assert (done.status, done.json["undecided"]) == (0, [])
    assert [(each["unstable"], each["splitting"]) for each in done.json["equilibria"]] == [(2, 2)] * 2


def test_a_kernel_with_a_real_power_says_where_it_is_defined():
    assert "real power" in str(flows.census((1, 1, 1), 1, kernel="1 + c^sqrt(4)"))
    assert "real power" not in str(flows.census((1, 1, 1), 1, kernel="2 + c^2"))
