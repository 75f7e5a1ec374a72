import pytest

SIZES = {
    "vocab_size": 260,
    "hidden_size": 32,
    "intermediate_size": 32,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "max_position_embeddings": 256,
    "initializer_range": 0.3,  # large, so that attention is far from uniform
    "pad_token_id": 0,
}


@pytest.fixture(scope="session")
def tiny_model():
    """Makes a random model of an architecture. A size given as None is left out."""
    import torch

    transformers = pytest.importorskip("transformers")

    def make(architecture, **settings):
        torch.manual_seed(0)
        chosen = {name: value for name, value in (SIZES | settings).items() if value is not None}
        config = transformers.AutoConfig.for_model(architecture, **chosen)
        return transformers.AutoModelForCausalLM.from_config(config, attn_implementation="eager").eval()

    return make


@pytest.fixture(scope="session")
def byte_tokenizer():
    """Makes a tokenizer with one token a byte, which may open each text with <s>."""
    transformers = pytest.importorskip("transformers")
    from tokenizers import Tokenizer, models, pre_tokenizers, processors

    def make(opens=False):
        vocabulary = {token: i for i, token in enumerate(["<s>", *sorted(pre_tokenizers.ByteLevel.alphabet())])}
        core = Tokenizer(models.BPE(vocabulary, []))
        core.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
        if opens:
            core.post_processor = processors.TemplateProcessing(single="<s> $A", special_tokens=[("<s>", 0)])
        return transformers.PreTrainedTokenizerFast(tokenizer_object=core, bos_token="<s>")

    return make


@pytest.fixture(scope="session")
def saved(tmp_path_factory, byte_tokenizer):
    """Saves a model with a tokenizer, and returns the folder."""

    def save(model, name="model"):
        folder = tmp_path_factory.mktemp("models") / name
        model.save_pretrained(folder)
        byte_tokenizer().save_pretrained(folder)
        return folder

    return save


@pytest.fixture(scope="session")
def llama(tiny_model, saved):
    return saved(tiny_model("llama", num_key_value_heads=2, rope_theta=500.0), "llama")
