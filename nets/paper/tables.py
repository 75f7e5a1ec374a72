"""Each experiment's measurements on one study, as rows."""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from nets.config import MODELS
from nets.experiments.scaling import STATISTICS
from nets.paper.study import Study
from nets.theory import CLASSES

Cell = str | int | float
Row = tuple[Cell, ...]


class Table(NamedTuple):
    section: str
    keys: tuple[str, ...]  # the leading columns, which say what a row is about
    values: tuple[str, ...]
    rows: Callable[[Study], Iterator[Row]]


def _losses(study: Study) -> Iterator[Row]:
    baselines = study.chain.entropy, study.chain.conditional_entropy, study.bayes_loss
    for model in MODELS:
        yield model, study.loss(model), study.run(model).loss_gap, study.run(model).standard_error, *baselines


def _geometry(study: Study) -> Iterator[Row]:
    for name, found in study.geometry.items():
        columns = found.rank, found.centred_rank, [math.nan, *found.drift], [math.nan, *found.movement]
        for layer, values in enumerate(zip(*columns, strict=True)):
            yield name, layer, *values


def _comparison(study: Study) -> Iterator[Row]:
    for layer, values in enumerate(zip(*study.comparison, strict=True)):
        yield layer, *values


def _ablation(study: Study) -> Iterator[Row]:
    for head in np.ndindex(study.ablation.loss_shift.shape):
        yield *head, *(float(shifts[head]) for shifts in study.ablation)


def _attention(study: Study) -> Iterator[Row]:
    for reading, found in study.scalings.items():
        for head in np.ndindex(found.values.shape[2:]):
            for length, values in zip(found.lengths, found.values, strict=True):
                yield reading, *head, length, *values[:, *head]


def _exponents(study: Study) -> Iterator[Row]:
    for reading, found in study.scalings.items():
        exponents = np.array([found.exponents(statistic) for statistic in STATISTICS])
        for head in np.ndindex(exponents.shape[1:]):
            yield reading, *head, *exponents[:, *head]


def _fits(study: Study) -> Iterator[Row]:
    for model, modes in study.modes.items():
        for k, (eigenvalue, _, euclidean, fit, euclidean_fit) in enumerate(modes, 1):
            tau, growth = math.nan if fit.excluded else fit.tau, euclidean[-1] / euclidean[0]
            kind = "complex pair" if eigenvalue.imag else "real"
            yield (
                model,
                k,
                kind,
                abs(eigenvalue),
                fit.excluded or "kept",
                tau,
                1 / fit.tau,
                fit.r_squared,
                growth,
                1 / euclidean_fit.tau,
            )


def _profiles(study: Study) -> Iterator[Row]:
    for model, modes in study.modes.items():
        for k, mode in enumerate(modes, 1):
            for layer, values in enumerate(zip(mode.cosine, mode.euclidean, strict=True)):
                yield model, k, layer, *values


def _theory(study: Study) -> Iterator[Row]:
    for model, blocks in study.theory.items():
        for index, block in enumerate(blocks):
            singular = "singular" if block.singular else "not singular"
            yield model, index, singular, *(block.classes[name] for name in CLASSES), block.residual, block.shift


def _directions(study: Study) -> Iterator[Row]:
    for model, proofs in study.proofs.items():
        for index, proof in enumerate(proofs):
            yield model, index, *proof


TABLES = {
    "losses": Table(
        "losses",
        ("model",),
        ("loss", "loss - H(pi)", "standard error", "H(pi)", "H(X_t | X_(t-1))", "Bayes optimum"),
        _losses,
    ),
    "ranks": Table("geometry", ("model", "layer"), ("rank", "centred rank", "drift", "movement"), _geometry),
    "kernels": Table("geometry", ("layer",), ("CKA", "relative Frobenius distance"), _comparison),
    "ablation": Table("ablation", ("block", "head"), ("CKA shift", "final CKA shift", "loss shift"), _ablation),
    "exponents": Table("scaling", ("reading", "block", "head"), STATISTICS, _exponents),
    "attention": Table("scaling", ("reading", "block", "head", "T"), STATISTICS, _attention),
    "fits": Table(
        "decay",
        ("model", "mode", "kind"),
        ("|lambda|", "fit", "tau", "1 / tau, unfiltered", "R^2", "Euclidean growth", "Euclidean 1 / tau"),
        _fits,
    ),
    "profiles": Table("decay", ("model", "mode", "layer"), ("cosine", "Euclidean"), _profiles),
    "theory": Table("theory", ("model", "block"), ("M*", *CLASSES, "|f(x)| / |x|", "|delta| / |x|"), _theory),
    "directions": Table(
        "theory", ("model", "block"), ("G", "r", "largest modulus", "relevant", "undecided"), _directions
    ),
}
RAW = ("attention", "profiles")  # too long for the report, and written only as CSV
