import base64
import json
import subprocess
import sys
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
import torch
from scipy.optimize import linear_sum_assignment

import certify
import nets
from certify.checks.spectrum import Eigenvalue
from certify.numbers import Enclosure
from certify.support.errors import InputError
from nets.checks.block import FEED_FORWARD
from nets.checks.bounds import modulus_bounds
from nets.checks.fixed_direction import mode_class
from nets.model import Attention, Block, FeedForward


def middles(enclosures):
    return np.array([float(lo + hi) / 2 for lo, hi in enclosures])


def moved(*path, by):
    """Moves the bounds at this place in a statement."""

    def change(content):
        pair = content["statement"]
        for key in path:
            pair = pair[key]
        pair[:] = [str(Fraction(end) + Fraction(by)) for end in pair]

    return change


def nudged(name, by):
    """Changes the first entry of one weight."""

    def change(content):
        block = content["statement"]["block"]
        entries = np.frombuffer(base64.b64decode(block["weights"][name]), block["dtype"]).copy()
        entries[0] += by
        block["weights"][name] = base64.b64encode(entries.tobytes()).decode()

    return change


@pytest.mark.parametrize("settings", [{"model": "mlp"}, {"heads": 1}, {"heads": 4}])
def test_the_graph_is_the_torch_block_and_its_spectra_are_those_of_g_on_several_tokens(scrambled, settings, recheck):
    run = scrambled(**settings)
    block, exact = run.model.blocks()[1], nets.exact_block(run.model, 1)
    token = np.random.default_rng(0).normal(size=8)
    graph = certify.Function(lambda x: x + exact.update(x, exact.attention(x)), 8)
    np.testing.assert_allclose(block(torch.tensor(token).expand(1, 3, 8))[0][0], [graph(token)] * 3, atol=1e-12)

    result = nets.prove_block(run, 1, "2.5")
    assert recheck(result) == recheck(result, arithmetic="arb") == "accepted"

    def g(state):
        image = block(state[None])[0][0]
        return 2.5 * torch.nn.functional.normalize(image - image.mean(-1, keepdim=True), dim=-1)

    fixed = torch.tensor(middles(result.direction)).expand(3, 8)
    np.testing.assert_allclose(g(fixed), fixed, atol=1e-7)
    found = np.linalg.eigvals(torch.func.jacrev(g)(fixed).reshape(24, 24))
    together, apart = result.spectra["together"], result.spectra.get("apart", result.spectra["together"])
    stated = [complex(*middles(e[:2])) for e in together + 2 * apart for _ in range(e.multiplicity)]
    gaps = abs(found[:, None] - np.array(stated + [0] * 6))  # G flattens the two normal directions of each token
    assert gaps[linear_sum_assignment(gaps)].max() < 3e-4
    assert (result.stability == "stable") == (abs(found).max() < 1)


@pytest.mark.parametrize(
    "change",
    [
        moved("direction", 3, by="1e-7"),
        moved("growth", by="-1e-7"),
        moved("spectra", 0, 0, "real", by="-0.0005"),
        moved("spectra", 1, 0, "real", by="0.0005"),
        nudged("up", 1e-5),
        nudged("value", 1e-5),
        lambda c: c["statement"].update(radius="2.500001"),
        lambda c: c["statement"].update(radius="-2.5"),
        lambda c: c["statement"].update(stability="undecided"),
        lambda c: c["statement"]["spectra"].reverse(),
        lambda c: (c["statement"]["spectra"].pop(), c["witness"]["bases"].pop()),
        lambda c: c["statement"]["spectra"][0].pop(),
        lambda c: c["statement"]["direction"].pop(),
        lambda c: c["statement"]["block"].update(width=7),
        lambda c: c["statement"]["block"]["weights"].pop("output"),
        lambda c: c["statement"]["block"]["weights"].update(gain="not base64"),
        lambda c: c["witness"].update(chart=[2, 2]),
        lambda c: c["witness"].update(chart=[-1, 7]),
    ],
)
def test_a_false_direction_near_a_true_one_is_rejected(scrambled, recheck, change):
    assert recheck(nets.prove_block(scrambled(), 1, "2.5"), change) == "rejected"


def pushing(bias):
    """An MLP block that adds `bias` to every state, so that G has the direction of `bias` and its opposite."""
    shapes = {name: [{"d": 4, "m": 1}[axis] for axis in axes] for name, axes in FEED_FORWARD.items()}
    return nets.ExactBlock({name: np.zeros(shape) for name, shape in shapes.items()} | {"down_bias": np.array(bias)})


def test_known_stable_and_unstable_directions_and_one_that_is_reversed(recheck):
    block, opposite = pushing([0.5, -0.5, 0.5, -0.5]), [-1, 1, -1, 1]
    towards, against = nets.prove_fixed_direction(block, 2), nets.prove_fixed_direction(block, 2, opposite)
    assert (towards.stability, against.stability) == ("stable", "unstable")
    assert Fraction(2, 3) in towards.spectra["together"][0].real
    assert 2 in against.spectra["together"][0].real
    assert against.classes == {"together": {"irrelevant": 0, "relevant": 2, "undecided": 0}}
    assert recheck(against, lambda c: c["statement"].update(stability="stable")) == "rejected"

    def reversed_root(content):
        """At r = 1/2, C F(x) = -x for the opposite direction: a root of the equations, but G(x) = -x."""
        root = [str(Fraction(entry, 4)) for entry in opposite] + ["-1"]
        content["witness"]["root"]["centre"] = root
        content["statement"].update(radius="0.5", growth=["-2", "0"], direction=[["-1", "1"]] * 4)

    assert recheck(against, reversed_root) == "rejected"
    assert nets.prove_fixed_direction(block, "0.5", opposite).growth.lo > 2


def test_a_block_that_fixes_every_direction_is_undecided():
    result = nets.prove_fixed_direction(pushing([0.0] * 4), 1)
    assert (result.verdict, result.certificate) == ("undecided", None)
    assert json.dumps(result.to_json())


def test_a_rectangle_that_touches_the_unit_circle_has_no_class():
    def rectangle(real, imag):
        return Eigenvalue(Enclosure.read(real), Enclosure.read(imag), 1)

    assert mode_class(rectangle("0.5..0.6", "0.7..0.8")) == mode_class(rectangle("-2..-1", "-1..1")) == "undecided"
    assert mode_class(rectangle("0.5..0.6", "-0.7999..0")) == "irrelevant"
    assert mode_class(rectangle("-2..-1.0001", "-1..1")) == "relevant"
    assert modulus_bounds([rectangle(1, 1), rectangle(0, "-1..1")], Fraction(1, 100)) == Enclosure.read("1.41..1.42")


def test_bad_blocks_and_radii_are_refused():
    with pytest.raises(InputError, match="down_bias must be finite"):
        pushing([np.nan] * 4)
    with pytest.raises(InputError, match="radius"):
        nets.prove_fixed_direction(pushing([1.0, 0, 0, 0]), 0)
    with pytest.raises(InputError, match="4 finite numbers"):
        nets.prove_fixed_direction(pushing([1.0, 0, 0, 0]), 1, [1, 2])


@pytest.mark.parametrize(
    ("pattern", "status"),
    [(["-2/3"] * 5, "accepted"), (["1", "1.000000000000000000001"], "rejected"), (["0"], "rejected"), ([], "rejected")],
)
def test_only_a_constant_vector_is_ignored_by_layer_norm(recheck, pattern, status):
    assert recheck(nets.prove_singular(), lambda c: c["statement"].update(pattern=pattern)) == status


@pytest.fixture(scope="module")
def shifted():
    return nets.prove_shift(nets.constructed_block())


def test_the_enclosed_error_is_that_of_the_float_formula_on_real_attention(shifted, recheck):
    assert shifted.second_order
    assert recheck(shifted, arithmetic="arb") == "accepted"
    weights = {name: torch.tensor(weight) for name, weight in nets.constructed_block().weights.items()}

    def linearised(strength, state):
        any_logits = torch.ones(1, 4, 4).double().triu(), torch.ones(1, 1, 4).double()
        bias = weights["value_bias"] @ weights["output"] + weights["output_bias"]
        values = strength * (weights["value"] @ weights["output"])[None], strength * bias
        attention = Attention(weights["attention_gain"], weights["attention_shift"], *any_logits, *values)
        return nets.linearise(Block(attention, FeedForward(*(weights[name] for name in FEED_FORWARD))), state)

    def fixed_point(strength):
        state = np.zeros((2, 4))
        for _ in range(6):
            state = state + linearised(strength, state).shift(reduced=True)
        return state

    full, start = float(shifted.strength), fixed_point(0)
    assert all(map(Enclosure.__contains__, shifted.fixed_point, start[0], strict=True))
    assert all(map(Enclosure.__contains__, shifted.shifted_point, fixed_point(full)[0], strict=True))
    for strength in (full, full / 4):
        error = fixed_point(strength) - start - linearised(strength, start).shift(reduced=True)
        assert all(map(Enclosure.__contains__, shifted.error, error[0] / strength**2, strict=True))


@pytest.mark.parametrize(
    "change",
    [
        moved("error", 0, by="0.0003"),
        moved("fixed_point", 3, by="1e-12"),
        moved("shifted_point", 0, by="-1e-12"),
        nudged("down", 2.0**-30),
        lambda c: c["statement"].update(strength="0.0000101"),
        lambda c: c["statement"].update(error=[["0", "0"]] * 4),
        lambda c: c["witness"].update(path=c["witness"]["fixed"]),
    ],
)
def test_a_false_shift_near_a_true_one_is_rejected(shifted, recheck, change):
    assert recheck(shifted, change) == "rejected"


def test_an_ordinary_block_has_too_many_equations_for_a_shift(scrambled):
    assert nets.prove_shift(nets.exact_block(scrambled().model, 0)).reason == "overdetermined"


def test_the_commands_write_certificates_that_verify_without_torch(run, tiny, tmp_path):
    nets.save(nets.train(tiny(heads=2)), "run.safetensors")
    lines = ["direction run.safetensors --block 0", "singular", "shift --width 3 --seed 2", "chain medium"]
    for number, line in enumerate(lines):
        status, output, _ = run(f"prove {line} --json --out {number}.cert.json")
        assert (status, json.loads(output)["verdict"]) == (0, "proved")
    assert run("prove shift --strength 1000")[0] == 3
    assert run("prove shift --width 2")[0] == 2
    script = (
        "import sys; sys.modules['torch'] = None; from gates.verifier import verify_file;"
        "print(*(verify_file(file).status for file in sys.argv[1:]))"
    )
    done = subprocess.run(
        [sys.executable, "-c", script, *tmp_path.glob("*.cert.json")],
        capture_output=True,
        cwd=Path(nets.__file__).parents[1],
    )
    assert done.stdout.split() == [b"accepted"] * 4
