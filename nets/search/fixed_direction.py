"""Finding a block's fixed direction: the normalised iteration, then Newton's method."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any

import numpy as np

from certify.arithmetic.choice import intervals
from certify.arithmetic.intervals import Intervals
from certify.checks.root import RootWitness
from certify.checks.spectrum import Eigenvalue
from certify.function import Function
from certify.numbers import Enclosure, Number, decimal_step, exact, fraction, nearest_float, spell
from certify.results import Refusal, Result, conclude
from certify.search.root import find_root
from certify.search.spectrum import eigenvalues_json, find_grouped
from certify.support.errors import InputError
from nets.checks.block import ExactBlock
from nets.checks.fixed_direction import (
    KIND,
    DirectionStatement,
    DirectionWitness,
    Sphere,
    count_classes,
    mode_class,
    stability_of,
)
from nets.checks.linear import enclose_root_tightly
from nets.search.rounding import coarsely

_POINT_STEP = Fraction(1, 10**8)
# The coarse one gives the same rectangles on every machine; the fine one is for eigenvalues near the unit circle.
_RESOLUTIONS = (Fraction(1, 10**4), Fraction(1, 10**9))
_STARTS, _ITERATED_STARTS, _MOST_STEPS, _SETTLED = 12, 3, 1000, 1e-5
_MOTIONS = ("together", "apart")


@dataclass(kw_only=True)
class DirectionResult(Result):
    direction: list[Enclosure] = field(default_factory=list)
    growth: Enclosure | None = None
    spectra: dict[str, list[Eigenvalue]] = field(default_factory=dict)  # by how the tokens move
    stability: str | None = None

    @property
    def classes(self) -> dict[str, dict[str, int]]:
        """How many modes of each spectrum are irrelevant, relevant and undecided."""
        return {motion: count_classes(spectrum) for motion, spectrum in self.spectra.items()}

    def details(self) -> dict[str, Any]:
        return {
            "radius": self.certificate and self.certificate.statement.radius,
            "direction": [side.spelled() for side in self.direction],
            "growth": self.growth and self.growth.spelled(),
            "stability": self.stability,
            "classes": self.classes,
            "spectra": {
                motion: [row | {"class": mode_class(e)} for row, e in zip(eigenvalues_json(found), found, strict=True)]
                for motion, found in self.spectra.items()
            },
        }


def prove_fixed_direction(
    block: ExactBlock, radius: Number, start: Any = None, *, arithmetic: str = "fast"
) -> DirectionResult:
    """Prove a fixed point of G(x) = r C F(x) / |C F(x)| with all tokens equal, and class its modes.

    A block may have several. This is the first one reached from `start`, or from a few fixed starts after it.
    """
    if not 1e-100 < nearest_float(exact(radius)) < 1e100:
        raise InputError(f"the radius must be between 1e-100 and 1e100, not {radius}")
    if start is not None and (np.shape(start) != (block.width,) or not np.isfinite(np.asarray(start, float)).all()):
        raise InputError(f"the start must be {block.width} finite numbers")
    chosen, text = intervals(arithmetic), spell(exact(radius))

    def search_and_check() -> DirectionResult:
        sphere = Sphere(block, text)
        witness, root = _find(sphere, start, chosen)
        middles = [side.lo for side in root[:-1]]
        chart = middles.index(max(middles)), middles.index(min(middles))
        matrices = sphere.tangent_maps(chosen.from_enclosures(root[:-1]), chart, chosen)
        for resolution in _RESOLUTIONS:
            spectra, bases = zip(*(find_grouped(matrix, chosen, resolution) for matrix in matrices), strict=True)
            if not any(count_classes(spectrum)["undecided"] for spectrum in spectra):
                break
        statement = DirectionStatement(
            block.stored(),
            text,
            coarsely(root[:-1], _POINT_STEP * decimal_step(fraction(radius))),
            coarsely(root[-1:], _POINT_STEP)[0],
            [[item.stored() for item in spectrum] for spectrum in spectra],
            stability_of(spectra),
        )
        return DirectionResult.of(
            KIND.establish(statement, DirectionWitness(witness, chart, list(bases)), chosen),
            direction=list(map(Enclosure.read, statement.direction)),
            growth=Enclosure.read(statement.growth),
            spectra=dict(zip(_MOTIONS, spectra, strict=False)),
            stability=statement.stability,
        )

    return conclude(DirectionResult, search_and_check)


def _find(sphere: Sphere, start: Any, arithmetic: Intervals) -> tuple[RootWitness, list[Enclosure]]:
    equations = sphere.equations()
    failure = Refusal("no-convergence", "no direction that the block keeps was found; try another start or radius")
    for guess in _guesses(sphere, equations, start):
        try:
            witness = find_root(equations, guess, [arithmetic]).witness()
            root = enclose_root_tightly(equations, witness, arithmetic)
        except Refusal as refusal:
            failure = refusal
        else:
            if root[-1].lo > 0:
                return witness, root
    raise failure


def _guesses(sphere: Sphere, equations: Function, start: Any) -> Iterator[Any]:
    """Where G leads from each start, then the starts themselves: G never leads to a direction that repels."""
    width, radius = sphere.block.width, nearest_float(sphere.radius)

    def on_sphere(x: Any) -> Any:
        centred = x - x.mean()
        return centred * (radius / np.linalg.norm(centred))

    def image(x: Any) -> Any:
        return equations(np.append(x, 0))[:-1]

    def orbit_points(x: Any) -> list[Any]:
        """The limit; or else the last iterate and the late ones' mean, as an orbit often circles a fixed point."""
        orbit = [x]
        while len(orbit) < _MOST_STEPS:
            # Half steps have the same fixed points, and damp the oscillations that whole ones may keep up.
            orbit.append(on_sphere(orbit[-1] + on_sphere(image(orbit[-1]))))
            if not np.linalg.norm(orbit[-1] - orbit[-2]) > _SETTLED * radius:
                return orbit[-1:]
        return [orbit[-1], on_sphere(np.mean(orbit[_MOST_STEPS // 2 :], axis=0))]

    waves = [np.cos(k * np.arange(width) ** 2 + k) for k in range(1, _STARTS + 1)]  # the same on every machine
    starts = waves if start is None else [np.asarray(start, float), *waves]
    for iterate, chosen in ((True, starts[:_ITERATED_STARTS]), (False, starts)):
        for each in chosen:
            with np.errstate(all="ignore"):
                points = orbit_points(on_sphere(each)) if iterate else [on_sphere(each)]
                guesses = [np.append(x, image(x) @ x / radius**2) for x in points]
            yield from (guess for guess in guesses if np.isfinite(guess).all())
