"""A run as one safetensors file. docs/nets.md describes the format."""

import hashlib
import json
from collections.abc import Mapping
from copy import deepcopy
from functools import partial
from pathlib import Path

import safetensors
import safetensors.torch
import torch
from torch import Tensor

from certify.support.errors import InputError
from certify.support.files import write_atomically
from nets.chain import Chain
from nets.config import Config
from nets.loss import held_out
from nets.run import Run
from nets.runtime import choose_device
from nets.training import untrained

FORMAT = "attncert-nets"
VERSION = "1"


def _checksum(description: str, tensors: Mapping[str, Tensor]) -> str:
    """safetensors checks a file's layout, but would not notice a changed weight."""
    digest = hashlib.sha256(description.encode())
    for name in sorted(tensors):
        digest.update(name.encode())
        digest.update(tensors[name].flatten().view(torch.uint8).numpy().data)
    return digest.hexdigest()


def save(run: Run, path: str | Path) -> None:
    chain = run.config.markov_chain
    tensors = {**run.model.state_dict(), "chain": torch.tensor(chain.matrix), "losses": run.losses}
    tensors = {name: tensor.cpu().contiguous() for name, tensor in tensors.items()}
    description = json.dumps({"config": run.config.settings(), "chain": chain.name, "seconds": run.seconds})
    metadata = {
        "format": FORMAT,
        "version": VERSION,
        "run": description,
        "sha256": _checksum(description, tensors),
    }
    write_atomically(path, safetensors.torch.save(tensors, metadata))


def load(path: str | Path, device: str | torch.device | None = None) -> Run:
    """The saved run, whose held-out loss is measured afresh when it is first read."""
    chosen = choose_device(device)
    description, tensors = _read(path)
    try:
        fields = json.loads(description)
        config = Config(chain=Chain(tensors.pop("chain").numpy(), fields["chain"]), **fields["config"])
        losses, seconds, model = tensors.pop("losses"), float(fields["seconds"]), untrained(config)
        model.load_state_dict(tensors)
    except (KeyError, RuntimeError, TypeError, ValueError) as error:
        raise InputError(f"{path}: not a valid checkpoint ({error})") from error
    model = model.to(chosen)
    return Run(config, model, losses, seconds, partial(held_out, deepcopy(model), config))


def _read(path: str | Path) -> tuple[str, dict[str, Tensor]]:
    try:
        # Python opens it too, so that a gate which loads it is known to depend on it.
        with open(path, "rb"), safetensors.safe_open(path, "pt") as file:
            metadata, names = file.metadata() or {}, file.keys()
            tensors = {name: file.get_tensor(name).clone() for name in names}  # free of the mapped file
    except (OSError, safetensors.SafetensorError) as error:
        raise InputError(f"{path}: cannot be read as safetensors ({error})") from error
    if metadata.get("format") != FORMAT:
        raise InputError(f"{path}: a safetensors file, but not one that nets saved")
    if metadata.get("version") != VERSION:
        raise InputError(f"{path}: format version {metadata.get('version')}, but this release reads {VERSION}")
    description = metadata.get("run", "")
    if metadata.get("sha256") != _checksum(description, tensors):
        raise InputError(f"{path}: damaged, as its contents do not match their checksum")
    return description, tensors
