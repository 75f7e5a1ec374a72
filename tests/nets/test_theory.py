import numpy as np
import pytest
import torch

import nets
from certify.support.errors import InputError
from nets.theory import classify

STATE = np.random.default_rng(0).normal(size=(3, 8))


def test_m_star_is_the_blocks_jacobian_less_the_identity(scrambled):
    block, counts = scrambled(heads=2).model.blocks()[1], torch.tensor([1, 4, 2])
    jacobian = torch.func.jacrev(lambda x: block(x[None], counts[None])[0])(torch.tensor(STATE)).reshape(24, 24)
    found = nets.linearise(block, STATE, counts)
    np.testing.assert_allclose(found.m_star(), jacobian.numpy() - np.eye(24), atol=1e-12)
    np.testing.assert_allclose(STATE + found.a + found.b, block(torch.tensor(STATE)[None], counts[None])[0][0])


@pytest.mark.parametrize("model", ["mlp", "transformer"])
def test_layer_norm_makes_m_star_singular_and_the_reduced_form_solves_the_centred_equation(scrambled, model):
    found = nets.linearise(scrambled(model=model).model.blocks()[0], STATE / 100)
    with pytest.raises(nets.SingularError, match="reduced") as refusal:
        found.shift()
    assert refusal.value.cause == "layer-norm"
    assert [mode.kind for mode in found.modes()].count("bifurcation") == 3
    assert len(found.modes(reduced=True)) == 21
    delta = found.shift(reduced=True)
    left = (found.m_star() @ delta.ravel()).reshape(3, 8) + found.a + found.b
    np.testing.assert_allclose([delta.sum(1), np.ptp(left, axis=1)], 0, atol=1e-9)


def test_the_formula_is_exact_for_linear_sublayers_and_a_bifurcation_is_refused():
    def linearised(rate):
        rates = torch.tensor([-0.5, rate], dtype=torch.float64)
        return nets.linearise_sublayers(lambda x: 0 * x + 0.1, lambda x: rates * x, [[0, 0]])

    np.testing.assert_allclose(linearised(-2).shift(), [[0.1, -0.05]])
    assert [mode.kind for mode in linearised(-2).modes()] == ["marginal", "irrelevant"]
    with pytest.raises(nets.SingularError) as refusal:
        linearised(0).shift()
    assert refusal.value.cause == "bifurcation"
    with pytest.raises(InputError, match="no symmetry"):
        linearised(-2).shift(reduced=True)


def test_classes_follow_the_modulus_of_one_plus_nu():
    kinds = {0: "bifurcation", -1: "irrelevant", -2: "marginal", -1 + 1j: "marginal", 0.01: "relevant"}
    assert {nu: classify(nu) for nu in kinds} == kinds
    assert classify(-2.01) == classify(-0.1 + 0.9j) == "relevant"


def test_the_command_refuses_a_singular_m_star_and_offers_the_reduced_form(run, tiny, tmp_path):
    nets.save(nets.train(tiny()), "run.safetensors")
    status, _, errors = run("theory run.safetensors --block 1")
    assert status == 2
    assert "LayerNorm" in errors
    assert "--reduced" in errors
    np.savetxt(tmp_path / "state.csv", STATE, delimiter=",")
    status, output, _ = run("theory run.safetensors --block 1 --reduced --state state.csv")
    assert (status, output.count("i  ")) == (0, 21)
    assert "numbered from 0 to 1" in run("theory run.safetensors --block 2")[2]
    (tmp_path / "narrow.csv").write_text("1,2\n3,4\n")
    assert "width, 8" in run("theory run.safetensors --block 0 --state narrow.csv")[2]
