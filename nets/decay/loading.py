"""Loading from the hub or a folder. No code that comes with a model is run, and each failure gets one message."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

lazy import torch

from certify.support.errors import InputError, NoNetwork

try:
    import httpx2
    import transformers
    from huggingface_hub import errors as hub
    from huggingface_hub import get_hf_file_metadata, hf_hub_url
except ImportError as missing:
    raise InputError("profiling a model needs transformers: pip install '.[hub]' in a clone of attncert") from missing


@contextmanager
def quietly() -> Iterator[None]:
    """Keep the libraries' advice and retry notices from burying our own message."""
    loggers = [logging.getLogger(name) for name in ("transformers", "huggingface_hub")]
    levels = [logger.level for logger in loggers]
    for logger in loggers:
        logger.setLevel(logging.CRITICAL)
    hook = transformers.logging.set_tqdm_hook(lambda _, args, options: transformers.logging.EmptyTqdm(*args, **options))
    try:
        yield
    finally:
        transformers.logging.set_tqdm_hook(hook)
        for logger, level in zip(loggers, levels, strict=True):
            logger.setLevel(level)


def _explained(error: BaseException, part: str) -> InputError:
    causes = [error]
    while (cause := causes[-1].__cause__ or causes[-1].__context__) is not None and cause not in causes:
        causes.append(cause)
    statuses = {cause.response.status_code for cause in causes if isinstance(cause, hub.HfHubHTTPError)}
    if any(isinstance(cause, hub.GatedRepoError) for cause in causes):
        return InputError("the model is gated; accept its licence on the hub, then run `hf auth login`")
    if any(isinstance(cause, hub.HFValidationError) for cause in causes):
        return InputError("no such folder, and not a hub id such as EleutherAI/pythia-70m")
    if statuses & {401, 403, 404} and part == "configuration":
        return InputError("no such folder, and the hub has no such model or refuses access to it; check the name")
    if any(isinstance(cause, hub.LocalEntryNotFoundError | hub.OfflineModeIsEnabled) for cause in causes):
        return NoNetwork(
            f"the hub cannot be reached, and the cache does not hold the {part}; connect, or give a local folder"
        )
    if "trust_remote_code" in str(error):
        return InputError("the model needs code of its own, and attncert never runs a model's code")
    summary = " ".join(str(error).split()).split(". ")[0][:300]
    return InputError(f"cannot load the {part}: {summary or type(error).__name__}")


def _out_of_reach(name: str) -> bool:
    """Asked once, since the loaders would try for half a minute before they gave up."""
    if os.path.isdir(name):
        return False
    try:
        get_hf_file_metadata(hf_hub_url(name, "config.json"))
    except Exception as error:  # any other failure is the loader's to meet, and to name
        return isinstance(error, httpx2.TransportError | hub.OfflineModeIsEnabled)
    return False


def _load(auto_class: Any, name: str, part: str, **options: Any) -> Any:
    try:
        return auto_class.from_pretrained(
            name, trust_remote_code=False, local_files_only=_out_of_reach(name), **options
        )
    except Exception as error:  # the loaders raise a dozen types, all about the files or the connection
        raise _explained(error, part) from error


def load_config(name: str) -> Any:
    if os.path.exists(name) and not os.path.isfile(os.path.join(name, "config.json")):
        raise InputError("not a model's folder, which would hold a config.json")
    config = _load(transformers.AutoConfig, name, "configuration")
    if config.is_encoder_decoder or type(config) not in transformers.MODEL_FOR_CAUSAL_LM_MAPPING:
        raise InputError(f"{config.model_type} is not a causal language model")
    return config


def load_tokenizer(name: str) -> Any:
    tokenizer = _load(transformers.AutoTokenizer, name, "tokenizer")
    # Without its files, a tokenizer loads with nothing but its special tokens.
    if len(tokenizer) <= len(tokenizer.all_special_ids) + 1:
        raise InputError("cannot load the tokenizer: its files are missing")
    return tokenizer


def load_model(name: str, config: Any, device: Any) -> Any:
    """In float32, whatever the checkpoint holds: half precision moves gamma, or gives NaN."""
    if any(getattr(each, "quantization_config", None) for each in (config, config.get_text_config(decoder=True))):
        raise InputError("the checkpoint is quantised, and attention is measured in float32; use the original model")
    # Both implementations are named, since a configuration may otherwise choose a kernel from the hub.
    options = {"dtype": torch.float32, "attn_implementation": "eager", "experts_implementation": "eager"}
    model, report = _load(transformers.AutoModelForCausalLM, name, "weights", output_loading_info=True, **options)
    head = model.get_output_embeddings()
    unused = tuple(f"{path}." for path, module in model.named_modules() if module is head)
    if lacking := sorted(key for key in report["missing_keys"] if not key.startswith(unused)):
        raise InputError(f"the checkpoint is not a whole causal {config.model_type} model: it lacks {lacking[0]}")
    try:
        return model.to(device).eval()
    except torch.OutOfMemoryError as error:
        raise InputError(f"the model does not fit on {device} in float32; use the device cpu") from error
