import json
import math
from fractions import Fraction
from functools import cache

import numpy as np
import pytest

import flows
from certify import Enclosure
from certify.arithmetic.choice import intervals
from certify.numbers import exact
from certify.results import Refusal
from flows.checks.trapping import check_one_cluster, check_separate_clusters
from flows.kernels import Kernel

START, SMALL = flows.start("12x3"), flows.start("8x2")


def on_circle(*angles):
    return np.array([[math.cos(angle), math.sin(angle)] for angle in angles])


def long_run(tokens, beta, **options):
    return flows.simulate(tokens, beta, 3000, **options).clusters


@pytest.mark.parametrize("seed", range(12))
def test_no_proved_fate_disagrees_with_a_long_float_run(seed):
    rng = np.random.default_rng(seed)
    tokens, beta = rng.standard_normal((rng.integers(3, 9), rng.integers(2, 5))), [1.5, 2.5, 6][seed % 3]
    options = {"power": [2, 4][seed % 2], "masses": rng.integers(1, 4, len(tokens)).tolist()}
    result = flows.fate(tokens, beta, horizon=100, **options)
    assert result.proved or beta == 6
    # A pair just above c* merges, by the reduced law, but later than any float run can wait.
    state = flows.simulate(tokens, beta, 3000, **options).state
    joined = {tuple(np.flatnonzero(row).tolist()) for row in state @ state.T > -1 / beta}
    assert result.clusters in (None, sorted(map(list, joined)))


@pytest.mark.parametrize(("beta", "count"), [(1.25, 1), (2, 2), (2.375, 1), (2.5, 2)])
def test_the_8_token_start_changes_fate_several_times(beta, count):
    assert len(flows.fate(SMALL, beta).clusters) == count


def test_three_clusters(recheck):
    tokens = [[9, -1, -1], [9, -2, -1], [-1, 9, -1], [-1, 9, -2], [-1, -1, 9], [-1, -2, 9]]
    result = flows.fate(tokens, 8)
    assert result.clusters == [[0, 1], [2, 3], [4, 5]] == long_run(tokens, 8) and recheck(result) == "accepted"


def passes(check, *arguments):
    try:
        check(*arguments)
    except Refusal:
        return False
    return True


def separate(points, masses, labels, beta, power=2):
    fast = intervals()
    kernel, masses = Kernel("polynomial", power), list(map(exact, masses))
    return passes(check_separate_clusters, fast.doubles(points), masses, labels, kernel, fast.doubles([beta]), fast)


def test_the_separate_clusters_test_weighs_masses():
    points = on_circle(0, -0.05, 2 * math.pi / 3 + 0.01)
    assert len(long_run(points, 2, masses=[1000, 100, 1])) == 1
    assert separate(points, [1, 1, 1], [0, 0, 1], 2) and not separate(points, [1000, 100, 1], [0, 0, 1], 2)


def test_an_even_kernel_that_vanishes_inside_the_cap_traps_nothing():
    fast, half = intervals(), math.acos(-0.82) / 2
    arguments = (fast.doubles(on_circle(half, -half)), [exact(1), exact(0)], Kernel("polynomial", 2))
    assert passes(check_one_cluster, *arguments, fast.doubles([1.2]), fast)
    assert not passes(check_one_cluster, *arguments, fast.doubles([2.0]), fast)


@pytest.mark.parametrize("groups", [2, 3])
def test_whatever_passes_the_test_keeps_its_gaps(groups):
    rng, passed = np.random.default_rng(groups), 0
    for _ in range(60):
        beta, gap = float(rng.choice([2.5, 4])), 10 ** rng.uniform(-3, -1.2)
        gram = np.eye(groups) * (1 + 1 / beta + gap) - 1 / beta - gap
        labels = np.repeat(np.arange(groups), 2)
        points = np.linalg.cholesky(gram)[labels] + gap * 10 ** rng.uniform(-2, 0) * rng.standard_normal(
            (2 * groups, groups)
        )
        points /= np.linalg.norm(points, axis=1, keepdims=True)
        masses = rng.integers(1, 6, len(points)).tolist()
        if separate(points, masses, labels, beta) and (passed := passed + 1) <= 8:
            states = flows.simulate(points, beta, 300, masses=masses).states
            assert ((states @ states.swapaxes(1, 2))[:, labels[:, None] != labels] < -1 / beta).all()
    assert 8 <= passed < 60


@pytest.mark.parametrize("offset", ["1e-30", "-1e-30"])
def test_which_side_of_c_star_decides(offset):
    overlap = Fraction(-1, 2) + Fraction(offset)
    result = flows.fate([[1, overlap], [overlap, 1]], 2, gram=True, precision=160)
    assert len(result.clusters) == (1 if overlap > -0.5 else 2)


def test_ranges_and_radii(recheck):
    tokens = on_circle(0, 0.5, 2.9)
    result = flows.fate(tokens, "2..2.1", radius="0.001")
    assert result.clusters == [[0, 1], [2]] and recheck(result) == "accepted"
    assert recheck(flows.fate(tokens, "2..2.002", radius="0.001"), None, "arb") == "accepted"
    assert flows.fate(tokens, "1..2").reason == "fate-changes"


@pytest.mark.parametrize(
    ("tokens", "options", "reason"),
    [
        (START, {"causal": True}, "not-covered"),
        (START, {"unnormalised": True}, "not-covered"),
        (START, {"kernel": "2 + c"}, "not-covered"),
        ([[1, 0], [-1, 0]], {"kernel": "softmax", "horizon": 5}, "not-trapped"),
        ([[1, 0], [-1, 0]], {"power": 3, "horizon": 5}, "not-trapped"),
    ],
)
def test_what_the_lemmas_do_not_cover_is_undecided(tokens, options, reason):
    result = flows.fate(tokens, 2, **options)
    assert (result.verdict, result.reason, result.clusters) == ("undecided", reason, None)


def test_an_enclosure_holds_the_float_run():
    result = flows.enclose(SMALL, 2, 5, kernel="softmax")
    bounds = np.array(result.state, float)
    assert np.ptp(bounds, axis=2).max() < 1e-9
    assert bounds[..., 0] == pytest.approx(flows.simulate(SMALL, 2, 5, kernel="softmax").state, abs=1e-8)


def test_passages():
    assert "1976.7964935461531898" in flows.passage((6, 6), "5/3", "-3/5 + 1/1000", 0).time
    assert flows.passage((6, 6), "5/3", 0, "-1/2").verdict == "refuted"
    assert flows.passage((6, 6), "5/3", "-0.7", 0).reason == "stalls"


def test_a_bracket_beyond_doubles():
    """Two tokens merge exactly when they start above c*, so here the threshold is 5/3."""
    result = flows.threshold([[1, 0], [-3, 4]], (1, 3), "1e-40")
    assert "5/3" in result.bracket and result.bracket.hi - result.bracket.lo <= Fraction(1, 10**40)
    assert result.certificate.arithmetic == "arb" and "need not be its only change" in str(result)


def test_equal_fates_give_no_bracket():
    assert flows.threshold(SMALL, (1.25, 2.375), "1e-3").reason == "same-fate"


@cache
def proof(name):
    tokens = on_circle(0, 0.8, 2.4, 2.9)
    return {
        "one": lambda: flows.fate(tokens, "3/2"),
        "two": lambda: flows.fate(tokens, 5),
        "state": lambda: flows.enclose(tokens, 2, 1),
        "bracket": lambda: flows.threshold(tokens, ("3/2", 5), "1e-6"),
        "passage": lambda: flows.passage((2, 3), 2, 0, "1/2"),
    }[name]()


def move_up(pair):
    lo, hi = map(Fraction, pair)
    return [str(hi), str(2 * hi - lo)]


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("one", lambda s: s.update(beta="5")),
        ("one", lambda s: s.update(beta=["3/2", "5"])),
        ("one", lambda s: s.update(radius="1")),
        ("one", lambda s: s.update(clusters=[[0, 1], [2, 3]])),
        ("one", lambda s: s.update(clusters=[[0, 1, 2]])),
        ("one", lambda s: s.update(variant={"causal": True})),
        ("two", lambda s: s.update(beta="3/2")),
        ("two", lambda s: s.update(clusters=[[0, 1, 2, 3]])),
        ("two", lambda s: s.update(clusters=[[0], [1, 2, 3]])),
        ("two", lambda s: s.update(clusters=[[0], [1], [2, 3]])),
        ("two", lambda s: s.update(clusters=[[0, 1], [2, 3], []])),
        ("two", lambda s: s.update(kernel={"name": "softmax"})),
        ("two", lambda s: s["kernel"].update(power=3)),
        ("two", lambda s: s["tokens"]["rows"].__setitem__(2, ["1", "0"])),
        ("state", lambda s: s.update(beta="2.000000001")),
        ("state", lambda s: s.update(until="1.000000001")),
        ("state", lambda s: s.update(radius="1e-9")),
        ("state", lambda s: s["state"][1].__setitem__(0, move_up(s["state"][1][0]))),
        ("bracket", lambda s: s.update(bracket=move_up(s["bracket"]))),
        ("bracket", lambda s: s["clusters"].reverse()),
        ("passage", lambda s: s.update(time=move_up(s["time"]))),
        ("passage", lambda s: s.update(sizes=[2, 4])),
    ],
)
def test_a_false_statement_is_rejected(recheck, name, change):
    assert recheck(proof(name), lambda content: change(content["statement"])) == "rejected"


@pytest.mark.parametrize("name", ["one", "two", "state", "bracket", "passage"])
def test_each_proof_passes_on_both_arithmetics(recheck, name):
    assert recheck(proof(name)) == recheck(proof(name), None, "arb") == "accepted"


def test_the_commands(command, tmp_path):
    done = command("flows", "fate", START, "--beta", 2, "--json", "--out", "f.cert.json")
    assert (done.status, done.json["clusters"][1]) == (0, [7, 9]) and (tmp_path / "f.cert.json").stat().st_size < 10**5
    done = command("flows", "threshold", START, "--between", "3/2", 2, "--width", "1e-9", "--json")
    lo, hi = bracket = Enclosure.read(done.json["bracket"])
    assert "1.80955697978" in bracket and hi - lo <= Fraction(1, 10**9)
    assert np.shape(
        json.loads(command("flows", "enclose", SMALL, "--beta", 1, "--until", 1, "--json").out)["state"]
    ) == (8, 2, 2)
