"""Everything that is measured on one chain with one seed. Each part is computed when it is first read."""

import math
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from certify.support.errors import InputError
from nets.bayes import bayes_loss
from nets.blocks import linearise_block, prove_block
from nets.cache import cached_run
from nets.checks.block import MAX_WIDTH, MIN_WIDTH
from nets.checks.bounds import squared_modulus
from nets.config import MODELS, Config
from nets.experiments.ablation import Ablation, ablate
from nets.experiments.geometry import Comparison, Geometry, compare, geometry, reference_layer
from nets.experiments.perturbation import Mode, cosine_order, perturb
from nets.experiments.probe import Probe
from nets.experiments.scaling import LENGTHS, Scaling, retrained_scaling, scaling
from nets.run import Run
from nets.runtime import computing_on
from nets.theory import SingularError
from nets.training import untrained

FAR_LENGTHS = (128, 256, 512)


class BlockTheory(NamedTuple):
    """The paper's theory, with every token at the mean state that enters a block."""

    singular: bool  # whether M* is, by LayerNorm's symmetry
    classes: Counter[str]  # of the reduced M*
    residual: float  # |f(x)| / |x|
    shift: float  # |delta| / |x|, in the reduced form; NaN if that too is singular


class BlockProof(NamedTuple):
    """What was proved of G for a block. The numbers are NaN if no fixed direction was."""

    outcome: str  # stable, unstable, undecided, or why there is no proof
    radius: float = math.nan
    largest_modulus: float = math.nan  # an upper bound, but for its rounding to a float
    relevant: float = math.nan
    undecided: float = math.nan


class Study:
    """`config` is the Transformer's; the MLP matches it. With `retrain`, there is one more for each length."""

    def __init__(self, config: Config, device: str | None = None, retrain: bool = False) -> None:
        self.config, self.device, self.retrain = config, device, retrain
        self.chain = config.markov_chain
        if self.chain.entropy == 0:
            raise InputError(f"{self.chain.name}: the chain stays on one symbol, so there is nothing to compare")
        if config.width < MIN_WIDTH:
            raise InputError(f"the experiments need a width of at least {MIN_WIDTH}, not {config.width}")
        self._runs: dict[tuple[str, int], Run] = {}

    def run(self, model: str, length: int | None = None) -> Run:
        key = model, length or self.config.length
        if key not in self._runs:
            heads = self.config.heads if model == "transformer" else 1
            config = replace(self.config, chain=self.chain, model=model, heads=heads, length=key[1])
            self._runs[key] = cached_run(config, self.device, progress=False)
        return self._runs[key]

    def complete(self) -> Study:
        """Compute every part now."""
        with computing_on(1):
            for name, member in vars(Study).items():
                if isinstance(member, cached_property):
                    getattr(self, name)
        return self

    def loss(self, model: str) -> float:
        return self.chain.entropy + self.run(model).loss_gap

    @cached_property
    def probe(self) -> Probe:
        return Probe(self.config)

    @cached_property
    def bayes_loss(self) -> float:
        return bayes_loss(self.config)

    @cached_property
    def layer(self) -> int:
        return reference_layer(self.run("transformer").model)

    @cached_property
    def geometry(self) -> dict[str, Geometry]:
        """By model, and by "untrained mlp" and "untrained transformer"."""
        networks = {model: self.run(model).model for model in MODELS}
        networks |= {f"untrained {model}": untrained(self.run(model).config) for model in MODELS}
        return {name: geometry(network, self.probe) for name, network in networks.items()}

    @cached_property
    def comparison(self) -> Comparison:
        return compare(self.run("mlp").model, self.run("transformer").model, self.probe)

    @cached_property
    def ablation(self) -> Ablation:
        return ablate(self.run("transformer"), self.run("mlp").model, self.probe)

    @cached_property
    def scalings(self) -> dict[str, Scaling]:
        """By reading: "same weights", "far" at lengths beyond the paper's, and perhaps "retrained"."""
        run = self.run("transformer")
        found = {"same weights": scaling(run), "far": scaling(run, FAR_LENGTHS)}
        if self.retrain:
            found["retrained"] = retrained_scaling([self.run("transformer", length) for length in LENGTHS])
        return found

    @cached_property
    def modes(self) -> dict[str, list[Mode]]:
        return {model: perturb(self.run(model).model, self.probe) for model in MODELS}

    @cached_property
    def cosine_order(self) -> float:
        return cosine_order(self.run("transformer").model, self.probe)

    @cached_property
    def theory(self) -> dict[str, list[BlockTheory]]:
        return {model: [_theory(self.run(model), index) for index in range(self.config.depth)] for model in MODELS}

    @cached_property
    def proofs(self) -> dict[str, list[BlockProof]]:
        return {model: [_proof(self.run(model), index) for index in range(self.config.depth)] for model in MODELS}


def _theory(run: Run, index: int) -> BlockTheory:
    found, shift = linearise_block(run, index), math.nan
    size = float(np.linalg.norm(found.state))
    with suppress(SingularError):
        shift = float(np.linalg.norm(found.shift(reduced=True))) / size
    classes = Counter(mode.kind for mode in found.modes(reduced=True))
    return BlockTheory(found.ignores_means(), classes, float(np.linalg.norm(found.residual)) / size, shift)


def _proof(run: Run, index: int) -> BlockProof:
    if run.config.width > MAX_WIDTH:
        return BlockProof("too-large")
    result = prove_block(run, index)
    if not result.proved:
        return BlockProof(str(result.reason))
    largest = max(squared_modulus(item)[1] for spectrum in result.spectra.values() for item in spectrum)
    counts = (sum(classes[name] for classes in result.classes.values()) for name in ("relevant", "undecided"))
    return BlockProof(str(result.stability), float(result.details()["radius"]), math.sqrt(largest), *counts)
