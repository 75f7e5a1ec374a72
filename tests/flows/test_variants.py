"""Each variant of the field, against a plain loop over its definition."""

import math

import numpy as np
import pytest
from scipy.integrate import solve_ivp

import flows
from certify import InputError

RNG = np.random.default_rng(0)
TOKENS = RNG.integers(-9, 9, (4, 3))
HEADS = [
    {"query": RNG.integers(-2, 3, (2, 3)) / 2, "key": RNG.integers(-2, 3, (2, 3)) / 2},
    {"value": np.diag([1, -1, 2]) + np.eye(3, k=1)},
]
KERNELS = {"softmax": lambda c: math.exp(-c / 2), "1/(4 + beta*c) + c^2": lambda c: 1 / (4 - c / 2) + c**2}
VARIANTS = [
    {"unnormalised": True},
    {"causal": True},
    {"masses": [1, 0.5, 3, 2]},
    {"heads": HEADS},
    {"unnormalised": True, "causal": True, "masses": [1, 0.5, 3, 2], "heads": HEADS},
]


def velocity(x, weight, unnormalised=False, causal=False, masses=None, heads=({},)):
    masses, out = masses or [1] * len(x), np.zeros_like(x)
    for head in heads:
        q, k, v = (np.asarray(head.get(part, np.eye(x.shape[1]))) for part in ("query", "key", "value"))
        for i, token in enumerate(x):
            weights = [masses[j] * weight((q @ token) @ (k @ x[j])) for j in range(i + 1 if causal else len(x))]
            mean = sum(w * (v @ other) for w, other in zip(weights, x, strict=False)) / sum(
                masses if unnormalised else weights
            )
            out[i] += mean - (mean @ token) * token
    return out


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("variant", VARIANTS)
def test_simulate_enclose_and_equilibrium_use_the_same_variant(recheck, kernel, variant):
    start = TOKENS / np.linalg.norm(TOKENS, axis=1, keepdims=True)
    rate = lambda _, flat: velocity(flat.reshape(4, 3), KERNELS[kernel], **variant).ravel()  # noqa: E731
    end = solve_ivp(rate, (0, 0.5), start.ravel(), "DOP853", rtol=1e-12, atol=1e-13).y[:, -1].reshape(4, 3)
    assert flows.simulate(TOKENS, "-1/2", 0.5, kernel=kernel, **variant).state == pytest.approx(end, abs=1e-9)
    enclosed = flows.enclose(TOKENS, "-1/2", 0.5, kernel=kernel, **variant)
    assert np.array(enclosed.state, float)[..., 0] == pytest.approx(end, abs=1e-10) and recheck(enclosed) == "accepted"
    residual = np.array(flows.equilibrium(TOKENS, "-1/2", kernel=kernel, **variant).residual, float)[..., 0]
    assert residual.ravel() == pytest.approx(rate(0, start), abs=1e-12)


@pytest.mark.parametrize(
    ("variant", "spectrum"),
    [
        ({"causal": True}, "0 (x2), -0.5 (x2), -2/3 (x2)"),
        ({"unnormalised": True}, "0 (x2), -4 (x4)"),
        ({"masses": [1, "1/3", 5]}, "0 (x2), -1 (x4)"),
        ({"heads": [{"value": np.diag([3, 2, 1])}]}, "-1 (x1), -2 (x1), -3 (x4)"),
    ],
)
def test_one_cluster_under_each_variant(recheck, variant, spectrum):
    result = flows.equilibrium([[1, 0, 0]] * 3, 1, **variant)
    assert (", ".join(map(str, result.spectrum)), result.isolated, recheck(result)) == (spectrum, True, "accepted")
    assert (
        recheck(result, lambda c: (c["statement"].pop("variant", 0), c["statement"]["tokens"].update(sizes=[1, 1, 2])))
        == "rejected"
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"kernel": "softmx"}, "polynomial, softmax, or a formula"),
        ({"kernel": "c = 1"}, "formula"),
        ({"kernel": "softmax", "power": 3}, "power"),
        ({"masses": [1, 1, 1, 0]}, "above 0"),
        ({"heads": [{"value": np.eye(2)}]}, "3 x 3"),
        ({"heads": [{"query": np.ones((2, 3))}]}, "k x 3"),
        ({"causal": True, "sizes": [1, 2, 1, 1]}, "causal"),
        ({"kernel": "log(c)"}, "undefined"),
    ],
)
def test_bad_input(options, message):
    with pytest.raises(InputError, match=message):
        flows.simulate(TOKENS, 1, 1, **options)


def test_the_command_takes_heads_and_writes_an_animation(command, tmp_path):
    np.savetxt(tmp_path / "t.csv", TOKENS, "%d")
    np.savetxt(tmp_path / "v.csv", HEADS[1]["value"], "%d")
    options = ("--value", "v.csv", "--value", "v.csv", "--causal", "--masses", "1,1/2,3,2", "--animate", "a.gif")
    done = command("flows", "simulate", "t.csv", "--beta", 1, "--until", 1, "--json", *options)
    expected = flows.simulate(TOKENS, 1, 2, heads=HEADS[1:], causal=True, masses=[1, 0.5, 3, 2]).state
    assert np.array(done.json["state"]) == pytest.approx(expected, abs=1e-8)
    assert (tmp_path / "a.gif").read_bytes().startswith(b"GIF")
