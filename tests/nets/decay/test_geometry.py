import pytest

from nets.decay.geometry import read_geometry

transformers = pytest.importorskip("transformers")

LINEAR = {"rope_type": "linear", "factor": 2.0, "rope_theta": 777.0}


@pytest.mark.parametrize(
    ("architecture", "settings", "theta", "caveat"),
    [
        ("llama", {"rope_theta": 123456.0}, 123456, ""),
        ("llama", {"rope_parameters": LINEAR}, 777, "scaled (linear)"),
        ("gpt_neox", {"rotary_emb_base": 5000, "rotary_pct": 0.25}, 5000, "only 25%"),
        ("gptj", {}, 10000, "only 25%"),
        ("deepseek_v3", {}, 10000, "only 33%"),
        ("gemma3", {}, 1_000_000, "differs by layer"),
        ("gemma3_text", {"num_hidden_layers": 2}, 10000, ""),  # both layers slide
        ("smollm3", {}, 2_000_000, "Some layers have no RoPE"),
        ("gpt2", {}, None, "no RoPE"),
        ("falcon", {"alibi": True}, None, "no RoPE"),
    ],
)
def test_the_rope_base_is_the_one_in_use(architecture, settings, theta, caveat):
    geometry = read_geometry(transformers.AutoConfig.for_model(architecture, **settings))
    assert geometry.theta == theta
    assert len(geometry.caveats) == bool(caveat) and caveat in "".join(geometry.caveats)


@pytest.mark.parametrize(
    ("architecture", "context", "grouped"),
    [
        ("gpt2", 1024, False),
        ("mpt", 2048, False),
        ("bloom", None, False),
        ("falcon", 2048, True),
        ("gemma2", 8192, True),
    ],
)
def test_context_and_grouping(architecture, context, grouped):
    geometry = read_geometry(transformers.AutoConfig.for_model(architecture))
    assert (geometry.context, geometry.grouped_queries) == (context, grouped)
