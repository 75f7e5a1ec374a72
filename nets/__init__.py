"""Markov chains, and the networks that learn them. Results are measured, but for those of the `prove_` calls."""

lazy from nets.bayes import bayes_loss
lazy from nets.blocks import exact_block, linearise_block, prove_block
lazy from nets.cache import cached_run
lazy from nets.chain import Chain, load_chain
lazy from nets.checkpoint import load, save
lazy from nets.checks.block import ExactBlock
lazy from nets.config import Config
lazy from nets.decay.entropy import prove_maximum_entropy
lazy from nets.decay.profiling import compare_profiles, profile
lazy from nets.experiments.ablation import ablate
lazy from nets.experiments.geometry import compare, geometry
lazy from nets.experiments.perturbation import fit_decay, perturb
lazy from nets.experiments.probe import Probe
lazy from nets.experiments.scaling import retrained_scaling, scaling
lazy from nets.loss import held_out
lazy from nets.measures import cka, effective_rank, relative_frobenius
lazy from nets.model import Network
lazy from nets.paper.reproduction import reproduce
lazy from nets.paper.study import Study
lazy from nets.run import Run
lazy from nets.sampling import batches
lazy from nets.search.chain import prove_chain
lazy from nets.search.fixed_direction import prove_fixed_direction
lazy from nets.search.null_vector import prove_singular
lazy from nets.search.shift import constructed_block, prove_shift
lazy from nets.theory import SingularError, linearise, linearise_sublayers
lazy from nets.training import train, untrained

__all__ = [
    "Chain",
    "Config",
    "ExactBlock",
    "Network",
    "Probe",
    "Run",
    "SingularError",
    "Study",
    "ablate",
    "batches",
    "bayes_loss",
    "cached_run",
    "cka",
    "compare",
    "compare_profiles",
    "constructed_block",
    "effective_rank",
    "exact_block",
    "fit_decay",
    "geometry",
    "held_out",
    "linearise",
    "linearise_block",
    "linearise_sublayers",
    "load",
    "load_chain",
    "perturb",
    "profile",
    "prove_block",
    "prove_chain",
    "prove_fixed_direction",
    "prove_maximum_entropy",
    "prove_shift",
    "prove_singular",
    "relative_frobenius",
    "reproduce",
    "retrained_scaling",
    "save",
    "scaling",
    "train",
    "untrained",
]
