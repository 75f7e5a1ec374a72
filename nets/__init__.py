"""Markov chains, and the networks that learn them. Results are measured, but for those of the `prove_` calls."""

from typing import TYPE_CHECKING

from certify.support.lazy import lazy_names

if TYPE_CHECKING:
    from nets.bayes import bayes_loss as bayes_loss
    from nets.blocks import exact_block as exact_block
    from nets.blocks import linearise_block as linearise_block
    from nets.blocks import prove_block as prove_block
    from nets.cache import cached_run as cached_run
    from nets.chain import Chain as Chain
    from nets.chain import load_chain as load_chain
    from nets.checkpoint import load as load
    from nets.checkpoint import save as save
    from nets.checks.block import ExactBlock as ExactBlock
    from nets.config import Config as Config
    from nets.decay.entropy import prove_maximum_entropy as prove_maximum_entropy
    from nets.decay.profiling import compare_profiles as compare_profiles
    from nets.decay.profiling import profile as profile
    from nets.experiments.ablation import ablate as ablate
    from nets.experiments.geometry import compare as compare
    from nets.experiments.geometry import geometry as geometry
    from nets.experiments.perturbation import fit_decay as fit_decay
    from nets.experiments.perturbation import perturb as perturb
    from nets.experiments.probe import Probe as Probe
    from nets.experiments.scaling import retrained_scaling as retrained_scaling
    from nets.experiments.scaling import scaling as scaling
    from nets.loss import held_out as held_out
    from nets.measures import cka as cka
    from nets.measures import effective_rank as effective_rank
    from nets.measures import relative_frobenius as relative_frobenius
    from nets.model import Network as Network
    from nets.paper.reproduction import reproduce as reproduce
    from nets.paper.study import Study as Study
    from nets.run import Run as Run
    from nets.sampling import batches as batches
    from nets.search.chain import prove_chain as prove_chain
    from nets.search.fixed_direction import prove_fixed_direction as prove_fixed_direction
    from nets.search.null_vector import prove_singular as prove_singular
    from nets.search.shift import constructed_block as constructed_block
    from nets.search.shift import prove_shift as prove_shift
    from nets.theory import SingularError as SingularError
    from nets.theory import linearise as linearise
    from nets.theory import linearise_sublayers as linearise_sublayers
    from nets.training import train as train
    from nets.training import untrained as untrained

__getattr__, __dir__, __all__ = lazy_names(
    __name__,
    {
        "bayes": "bayes_loss",
        "blocks": "exact_block linearise_block prove_block",
        "cache": "cached_run",
        "chain": "Chain load_chain",
        "checkpoint": "load save",
        "checks.block": "ExactBlock",
        "config": "Config",
        "decay.entropy": "prove_maximum_entropy",
        "decay.profiling": "compare_profiles profile",
        "experiments.ablation": "ablate",
        "experiments.geometry": "compare geometry",
        "experiments.perturbation": "fit_decay perturb",
        "experiments.probe": "Probe",
        "experiments.scaling": "retrained_scaling scaling",
        "loss": "held_out",
        "measures": "cka effective_rank relative_frobenius",
        "model": "Network",
        "paper.reproduction": "reproduce",
        "paper.study": "Study",
        "sampling": "batches",
        "search.chain": "prove_chain",
        "search.fixed_direction": "prove_fixed_direction",
        "search.null_vector": "prove_singular",
        "search.shift": "constructed_block prove_shift",
        "theory": "SingularError linearise linearise_sublayers",
        "run": "Run",
        "training": "train untrained",
    },
)
