import numpy as np
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from certify import InputError

pytest.importorskip("transformers")
from nets.decay.capture import capture
from nets.decay.tally import CHAPTER_KEY, uniform

GROUPED = {"num_key_value_heads": 2, "head_dim": 8}
SLIDING = GROUPED | {"sliding_window": 40}
EXPERTS = {"num_local_experts": 2, "num_experts_per_tok": 1}
LOCAL = {"attention_types": [[["global", "local"], 1]], "window_size": 40}
MODELS = {
    "grouped queries": ("llama", GROUPED, "blocks"),
    "sliding window": ("mistral", SLIDING, "blocks"),
    "soft-capping": ("gemma2", SLIDING | {"attn_logit_softcapping": 1.0, "query_pre_attn_scalar": 3}, "blocks"),
    "sinks": ("gpt_oss", SLIDING | EXPERTS, "blocks"),
    "chunks": ("llama4_text", GROUPED | EXPERTS | {"attention_chunk_size": 50, "intermediate_size_mlp": 8}, "blocks"),
    "partial rotary": ("gpt_neox", {}, "blocks"),
    "scaled by layer": ("gpt2", {"scale_attn_by_inverse_layer_idx": True}, "blocks"),
    "alibi": ("bloom", {}, "cache"),
    "alibi in the mask": ("falcon", {"alibi": True}, "cache"),
    "a window of its own": ("gpt_neo", LOCAL, "cache"),
}


def tokens(windows, length):
    return np.random.default_rng(0).integers(1, 256, (windows, length))


@pytest.mark.parametrize("length", [129, 150])  # the last block has one query, or several
@pytest.mark.parametrize(("architecture", "settings", "route"), MODELS.values(), ids=MODELS)
def test_sums_agree_with_eager_attention(tiny_model, architecture, settings, route, length):
    model, windows = tiny_model(architecture, **settings), tokens(2, length)
    found = capture(model, windows)
    with torch.no_grad():
        matrices = model(torch.tensor(windows), output_attentions=True).attentions
    assert found.route == route
    for tally, matrix in zip(found.tallies, map(torch.Tensor.numpy, matrices), strict=True):
        diagonals = [matrix.diagonal(-d, 2, 3)[..., 1:].sum(-1) for d in range(length)]
        np.testing.assert_allclose(tally.later_keys, np.stack(diagonals, -1), atol=1e-4)
        np.testing.assert_allclose(tally.first_key, matrix[..., 0], atol=1e-4)
        np.testing.assert_allclose(
            tally.chapter_key[..., :-CHAPTER_KEY], matrix[..., CHAPTER_KEY:, CHAPTER_KEY], atol=1e-4
        )


@pytest.mark.parametrize(("architecture", "settings"), [("mistral", SLIDING), ("llama", GROUPED), ("bloom", {})])
def test_the_largest_tensor_grows_linearly(tiny_model, architecture, settings):
    class Largest(TorchDispatchMode):
        size = 0

        def __torch_dispatch__(self, function, types, args=(), kwargs=None):
            result = function(*args, **kwargs or {})
            self.size = max(self.size, result.numel() if isinstance(result, torch.Tensor) else 0)
            return result

    model, sizes = tiny_model(architecture, **settings), []
    for length in (512, 1024):
        with Largest() as watcher:
            capture(model, tokens(1, length))
        sizes.append(watcher.size)
    assert 0 < sizes[1] <= 2 * sizes[0] < 1024**2


@pytest.mark.parametrize(("architecture", "settings", "reach"), [("llama", GROUPED, 99), ("mistral", SLIDING, 39)])
def test_a_model_without_queries_is_the_uniform_null(tiny_model, architecture, settings, reach):
    model = tiny_model(architecture, **settings)
    torch.nn.init.zeros_(model.model.layers[0].self_attn.q_proj.weight)
    tally = capture(model, tokens(1, 100)).tallies[0]
    assert tally.reach == reach
    np.testing.assert_allclose(tally[1:], uniform(tally)[1:], atol=1e-5)


def test_a_hybrid_keeps_its_layer_numbers(tiny_model):
    model = tiny_model("lfm2", **GROUPED, num_hidden_layers=4, layer_types=["conv", "full_attention"] * 2)
    assert [tally.layer for tally in capture(model, tokens(1, 40)).tallies] == [1, 3]


def test_the_model_is_left_as_it_was(tiny_model):
    model = tiny_model("llama")
    model.set_attn_implementation("sdpa")
    capture(model, tokens(1, 40))
    assert model.config._attn_implementation == "sdpa"


@pytest.mark.parametrize(
    ("architecture", "cause"), [("bert", "not causal"), ("mamba", "no attention"), ("openai-gpt", "does not agree")]
)
def test_what_cannot_be_measured_is_refused_by_name(tiny_model, architecture, cause):
    with pytest.raises(InputError, match=f"{architecture} model cannot be measured: .*{cause}"):
        capture(tiny_model(architecture), tokens(1, 40))


def test_a_change_that_the_blocks_cannot_see_is_caught_by_the_probe(tiny_model, monkeypatch):
    from transformers.models.llama import modeling_llama

    eager = modeling_llama.eager_attention_forward
    monkeypatch.setattr(modeling_llama, "eager_attention_forward", lambda m, q, *a, **k: eager(m, 1.05 * q, *a, **k))
    assert capture(tiny_model("llama"), tokens(1, 40)).route == "cache"


def test_half_precision_and_nan_are_refused(tiny_model):
    with pytest.raises(InputError, match="float32"):
        capture(tiny_model("llama").bfloat16(), tokens(1, 40))
    model = tiny_model("llama")
    torch.nn.init.constant_(model.model.layers[1].self_attn.q_proj.weight, torch.nan)
    with pytest.raises(InputError, match="not finite"):
        capture(model, tokens(1, 40))
