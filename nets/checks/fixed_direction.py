"""A block's fixed direction, and the class of each mode there.

F is the block, C centres a token, and G(x) = r C F(x) / |C F(x)|, token by token. G acts on S, the centred
tokens of norm r: a sphere of dimension d - 2.
"""

from collections import Counter
from collections.abc import Iterable
from fractions import Fraction
from typing import Any, Literal

import numpy as np

from certify.arithmetic.base import Values
from certify.arithmetic.intervals import Intervals
from certify.certificates import Kind, Pair, Record
from certify.checks.root import RootWitness
from certify.checks.spectrum import Basis, Eigenvalue, StoredEigenvalue, check_grouped
from certify.function import Function
from certify.graph.derivative import with_jacobian
from certify.graph.elementary import sqrt
from certify.graph.tracing import trace
from certify.numbers import Enclosure, exact, spell
from certify.results import Refusal, Verdict, require
from nets.checks.block import ExactBlock, StoredBlock, centred, describe_block
from nets.checks.bounds import describe_vector, modulus_bounds, require_within, squared_modulus
from nets.checks.linear import enclose_root_tightly

Stability = Literal["stable", "unstable", "undecided"]
MODE_CLASSES = ("irrelevant", "relevant", "undecided")


class DirectionStatement(Record):
    block: StoredBlock
    radius: str
    direction: list[Pair]
    growth: Pair  # s, where C F(x) = s x
    spectra: list[list[StoredEigenvalue]]  # tokens moved together; then, with attention, moved apart
    stability: Stability


class DirectionWitness(Record):
    root: RootWitness  # x, then s
    chart: tuple[int, int]
    bases: list[Basis]


class Sphere:
    def __init__(self, block: ExactBlock, radius: str) -> None:
        self.block, self.radius = block, exact(radius)
        require(self.radius > 0, "the radius is not positive")

    def _image(self, x: Any, others: Any) -> Any:
        """C F at a token x, whose attention reads tokens that are all equal to `others`."""
        return centred(x + self.block.update(x, self.block.attention(others)))

    def step(self, x: Any, others: Any) -> Any:
        image = self._image(x, others)
        return image * (self.radius / sqrt((image**2).sum()))

    def equations(self) -> Function:
        """C F(x) = s x and |x| = r. With s > 0, x is centred as C F(x) is, and G(x) = x."""

        def residual(unknowns: Any) -> Any:
            x, s = unknowns[:-1], unknowns[-1]
            return np.hstack([self._image(x, x) - s * x, (x**2).sum() - self.radius**2])

        return Function(residual, self.block.width + 1)

    def tangent_maps(self, point: Values, chart: tuple[int, int], arithmetic: Intervals) -> list[Values]:
        """DG on the tangent space at a fixed direction x within `point`, as matrices of size d - 2.

        A tangent vector v has sum(v) = 0 and x . v = 0. If x[p] != x[q], these settle v[p] and v[q], so the other
        entries are coordinates. G maps into S, so DG maps the tangent space at x into itself.

        Let T tokens all be x, and move token j by v_j. A head's weights sum to 1 and multiply equal values, so
        their change has no effect to first order: each token's attention changes as if all had moved by the mean
        of the v_j. The first matrix is DG where all v_j are equal. The second is DG where they sum to 0, which
        leaves attention as it was. DG on T tokens is the direct sum of the first and T - 1 copies of the second.
        """
        width, (p, q) = self.block.width, chart
        require(p != q and 0 <= p < width and 0 <= q < width, "the chart needs two different coordinates")
        kept = np.delete(np.arange(width), chart)

        def linearised(together: bool) -> Values:
            def moved(inputs: Any) -> Any:
                t, x = inputs[: len(kept)], inputs[len(kept) :]
                v = np.zeros_like(x)
                v[kept] = t
                v[p] = ((x[q] - x[kept]) * t).sum() / (x[p] - x[q])
                v[q] = -t.sum() - v[p]
                return self.step(x + v, x + v if together else x)[kept]

            graph = with_jacobian(trace(moved, len(kept) + width), len(kept))
            table = arithmetic.run(graph, np.concatenate([arithmetic.doubles(np.zeros(len(kept))), point], axis=1))
            if not table.smooth:
                raise Refusal("not-smooth", "the chart, or G itself, is not known to be smooth at the fixed direction")
            return table.values[:, :, 1:]

        return [linearised(together) for together in (True, False)[: 1 + self.block.has_attention]]


def mode_class(eigenvalue: Eigenvalue) -> str:
    """Irrelevant inside the unit circle, relevant outside it, and undecided if the rectangle meets it."""
    least, greatest = squared_modulus(eigenvalue)
    return "irrelevant" if greatest < 1 else "relevant" if least > 1 else "undecided"


def count_classes(spectrum: Iterable[Eigenvalue]) -> dict[str, int]:
    counts = Counter(mode_class(item) for item in spectrum for _ in range(item.multiplicity))
    return {name: counts[name] for name in MODE_CLASSES}


def stability_of(spectra: Iterable[Iterable[Eigenvalue]]) -> Stability:
    classes = {mode_class(item) for spectrum in spectra for item in spectrum}
    return "unstable" if "relevant" in classes else "undecided" if "undecided" in classes else "stable"


def check(statement: DirectionStatement, witness: DirectionWitness, arithmetic: Intervals) -> Verdict:
    """Krawczyk's test encloses a root (x, s) with s > 0, and Gershgorin's theorem the eigenvalues of DG there.

    A fixed point of a smooth map attracts its neighbourhood if all eigenvalues are inside the unit circle, and
    is unstable if one is outside.
    """
    sphere = Sphere(ExactBlock.load(statement.block), statement.radius)
    root = enclose_root_tightly(sphere.equations(), witness.root, arithmetic)
    require(root[-1].lo > 0, "the block is not shown to keep the direction, rather than reverse it")
    require_within(root[:-1], statement.direction, "the direction")
    require_within(root[-1:], [statement.growth], "the growth")
    matrices = sphere.tangent_maps(arithmetic.from_enclosures(root[:-1]), witness.chart, arithmetic)
    require(len(matrices) == len(statement.spectra) == len(witness.bases), "a spectrum is missing, or is one too many")
    spectra = _spectra(statement)
    for matrix, spectrum, basis in zip(matrices, spectra, witness.bases, strict=True):
        check_grouped(matrix, spectrum, basis, arithmetic)
    require(statement.stability == stability_of(spectra), f"the eigenvalues give {stability_of(spectra)}")
    return Verdict.PROVED


def _spectra(statement: DirectionStatement) -> list[list[Eigenvalue]]:
    return [[Eigenvalue.load(item) for item in spectrum] for spectrum in statement.spectra]


def _describe_spectrum(spectrum: list[Eigenvalue]) -> str:
    counts = count_classes(spectrum)
    return (
        f"{counts['irrelevant']} inside the unit circle (irrelevant), {counts['relevant']} outside (relevant) and "
        f"{counts['undecided']} undecided, the largest modulus in {modulus_bounds(spectrum, Fraction(1, 10**4))}"
    )


def describe(statement: DirectionStatement, verdict: Verdict) -> str:
    together, *apart = map(_describe_spectrum, _spectra(statement))
    if apart:
        where = "For every T, G fixes the state of T tokens that all equal x; nothing is said of other fixed states."
        modes = f"moving the tokens together, {together}; moving them apart, T - 1 times over, {apart[0]}"
    else:
        where, modes = "So G(x) = x.", together
    ending = {
        "stable": "So that state is asymptotically stable under G",
        "unstable": "So that state is unstable under G" + " when T > 1" * bool(apart),
        "undecided": "Its stability is not decided",
    }[statement.stability]
    return (
        f"Let F be {describe_block(statement.block)}. Let C centre a token, and G(x) = r C F(x) / |C F(x)| token by "
        f"token, with r = {spell(exact(statement.radius))}. There is a centred x of norm r in "
        f"{describe_vector(statement.direction, 2)} with C F(x) = s x, s > 0 and s in "
        f"{Enclosure.read(statement.growth)}. {where} The eigenvalues of DG on the tangent space, which are not those "
        f"of M*, lie in the file's rectangles: {modes}. {ending}."
    )


KIND = Kind("block-fixed-direction", 1, DirectionStatement, DirectionWitness, check, describe)
