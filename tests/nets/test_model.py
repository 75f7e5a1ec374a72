"""The counted form against plain PyTorch. With 0 heads the network is the MLP."""

from functools import partial

import numpy as np
import pytest
import torch
from torch.nn import functional

import nets
from certify.support.errors import InputError
from nets import kernels, packed
from nets.adam import Adam
from nets.loss import masked_loss
from nets.sampling import Batch

assert_same = partial(torch.testing.assert_close, rtol=1e-10, atol=1e-12)


@pytest.fixture
def twins(plain_network):
    """Makes both forms with the same float64 weights, none of them left at its initial 0 or 1."""

    def make(heads, depth=3, width=12):
        with torch.random.fork_rng(devices=[]), torch.no_grad():
            torch.default_generator.manual_seed(1)
            plain = plain_network(16, width, depth, heads).double()
            for weight in plain.parameters():
                weight += torch.randn_like(weight) / width
        counted = nets.Network(16, width, depth, heads).double()
        counted.load_state_dict(plain.as_counted())
        return plain, counted

    return make


@pytest.fixture(params=["packed", "as on a GPU"])
def either_path(request, monkeypatch):
    if request.param != "packed":
        monkeypatch.setattr(packed, "handles", lambda weight: False)


def sample(chain="long", **sizes):
    return next(nets.batches(nets.Config("mlp", chain, **{"batch": 5, "length": 24} | sizes)))


def assert_same_loss_and_gradients(plain, counted, batch, assert_close=assert_same):
    expected, found = plain.loss(batch.truth, batch.masked), masked_loss(counted, batch)
    expected.backward()
    found.backward()
    assert_close(found.double(), expected)
    gradients = {name: weight.grad.double() for name, weight in counted.named_parameters()}
    assert_close(gradients, plain.as_counted(lambda weight: weight.grad))


@pytest.mark.parametrize("depth", [1, 2, 3])
@pytest.mark.parametrize("heads", [0, 1, 3, 12])
def test_loss_and_gradients_match(twins, either_path, heads, depth):
    assert_same_loss_and_gradients(*twins(heads, depth), sample())


@pytest.mark.parametrize("chain", ["short", "long"])
@pytest.mark.parametrize("heads", [0, 1])
def test_they_match_at_the_papers_size_in_both_precisions(twins, heads, chain):
    batch = sample(chain, batch=8, length=64)
    assert_same_loss_and_gradients(*twins(heads, 6, 64), batch)
    plain, counted = twins(heads, 6, 64)
    assert_same_loss_and_gradients(plain, counted.float(), batch, partial(assert_same, rtol=1e-4, atol=2e-6))


@pytest.mark.parametrize("heads", [0, 2])
@pytest.mark.parametrize(
    ("truth", "masked"),
    [
        pytest.param([[1, 2, 2], [3, 4, 5]], [[0, 0, 0], [0, 1, 0]], id="a sequence with no mask"),
        pytest.param([[1, 2, 2], [3, 4, 5]], [[0, 0, 0], [0, 0, 0]], id="a batch with no mask"),
        pytest.param([[1, 2, 2], [3, 4, 5]], [[1, 1, 1], [0, 1, 0]], id="a sequence of masks"),
        pytest.param([[15, 15, 15]], [[0, 1, 0]], id="one sequence of one symbol"),
        pytest.param([[0]], [[1]], id="one token"),
    ],
)
def test_they_match_on_degenerate_batches(twins, either_path, heads, truth, masked):
    assert_same_loss_and_gradients(*twins(heads), Batch(torch.tensor(truth), torch.tensor(masked).bool(), 16))


@pytest.mark.parametrize("heads", [0, 1, 3])
def test_training_follows_torchs_adam_on_the_plain_form(twins, heads):
    plain, counted = twins(heads)
    reference, optimiser = torch.optim.Adam(plain.parameters(), 3e-4), Adam(counted.parameters(), 3e-4)
    for seed in range(6):
        batch = sample(seed=seed)
        reference.zero_grad()
        plain.loss(batch.truth, batch.masked).backward()
        reference.step()
        optimiser.descend(masked_loss(counted, batch))
    assert_same(dict(counted.state_dict()), plain.as_counted())


def test_a_trace_has_the_plain_forms_states_and_attention_for_real_inputs(twins):
    plain, counted = twins(3)
    inputs = torch.from_numpy(np.random.default_rng(0).normal(size=(2, 7, 16)))
    trace, x = counted(inputs), plain.embedding(inputs)
    for block, state, attention in zip(plain.blocks, trace.hidden[:-1], trace.attention, strict=True):
        normed = block.attention_norm(x)
        assert_same((state, attention), (x, block.attention(*[normed] * 3, average_attn_weights=False)[1]))
        x = block(x)
    assert_same((trace.hidden[-1], trace.logits), (x, plain.head(plain.final_norm(x))))


def test_a_silenced_head_is_one_whose_output_projection_is_zero(twins, either_path):
    (plain, counted), batch = twins(3), sample()
    before = counted.masked_logits(batch.counted()[0])
    logits = counted(counted.encode(batch.tokens()), silenced=[(1, 2)]).logits[batch.masked]
    assert_same(counted.masked_logits(batch.counted()[0], [(1, 2)])[batch.masked.nonzero()[:, 0]], logits)
    with torch.no_grad():
        plain.blocks[1].attention.out_proj.weight[:, 8:] = 0
    assert_same(functional.cross_entropy(logits, batch.truth[batch.masked]), plain.loss(*batch[:2]))
    assert_same(counted.masked_logits(batch.counted()[0]), before)
    with pytest.raises(InputError, match="no head 3 in block 1"):
        counted.blocks([(1, 3)])


def test_initial_weights_have_the_laws_of_torchs_defaults(plain_network):
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(1)
        expected = plain_network(256, 64, 6, 2).as_counted()
    for name, weight in nets.Network(256, 64, 6, 2).state_dict().items():
        assert float(weight.abs().max()) == pytest.approx(float(expected[name].abs().max()), rel=0.05), name
        assert float(weight.std()) == pytest.approx(float(expected[name].std()), rel=0.15), name


@pytest.mark.parametrize("heads", [0, 2])
def test_every_tensor_follows_the_weights_to_another_device(heads):
    network = nets.Network(16, 8, 2, heads).to("meta")
    masked_loss(network, sample()).backward()
    assert {weight.grad.device.type for weight in network.parameters()} == {"meta"}


def test_counts_without_the_masks_column_are_refused():
    with pytest.raises(InputError, match="17 columns"):
        nets.Network(16, 8, 1, 1).masked_logits(torch.ones(2, 16))


def test_the_compiled_gelu_has_float32s_accuracy():
    x = np.append(np.linspace(-12, 12, 100_001), [-1e4, 1e-30, 1e4, np.nan]).astype(np.float32)[None]
    exact = torch.tensor(x, dtype=torch.float64, requires_grad=True)
    functional.gelu(exact).sum().backward()
    slope = np.empty_like(x)
    kernels.gelu(x, np.zeros_like(x[0]), slope)
    np.testing.assert_allclose(x, functional.gelu(exact).detach(), rtol=2e-7, atol=3e-7)
    np.testing.assert_allclose(slope, exact.grad, rtol=0, atol=4e-7)
