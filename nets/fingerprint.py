"""A name for all that determines a run's weights: its configuration, and the code that makes them."""

import ast
import hashlib
import json
from importlib import resources

from nets.config import Config

SOURCES = ("adam", "chain", "kernels", "loss", "model", "packed", "sampling", "training")


def fingerprint(config: Config) -> str:
    digest = hashlib.sha256(json.dumps(config.settings(), sort_keys=True).encode())
    digest.update(config.markov_chain.matrix.tobytes())
    for module in SOURCES:
        source = (resources.files("nets") / f"{module}.py").read_bytes()
        digest.update(ast.dump(ast.parse(source)).encode())  # layout and comments change no weight
    return f"{config.model}-{digest.hexdigest()[:32]}"
