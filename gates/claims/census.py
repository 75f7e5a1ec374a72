"""Proved claims about all the equilibria of three clusters on a circle."""

import math
from typing import Any

import flows
from certify.results import Result
from gates.claims import OURS
from gates.registry import claim, confirm


def is_triangle(box: Any) -> bool:
    """Whether the box is at the equilateral triangle. By symmetry that is an equilibrium of equal clusters."""
    return all(abs(end - k * math.tau / 3) < 1e-5 for k, side in enumerate(box, 1) for end in side)


def triangle_census(beta: str, unstable: int) -> Result:
    result = flows.census((1, 1, 1), beta, kernel="softmax")
    if result.proved:
        found = [each.stability.unstable for each in result.equilibria if is_triangle(each.angles)]
        confirm(found == [unstable], f"the triangle has {unstable} unstable directions at beta = {beta}")
    return result


@claim(
    "census",
    "At beta = 1/2, p = 2, clusters of 3, 4 and 5 tokens on a circle have exactly two equilibria with the three "
    "apart, mirror images and both unstable. Every other equilibrium is a collision.",
    source=OURS,
)
def three_four_five() -> Result:
    result = flows.census((3, 4, 5), "1/2")
    if result.proved:
        confirm([each.stability.unstable for each in result.equilibria] == [2, 2], "there are two, both sources")
        confirm("1.9507586224" in result.equilibria[0].angles[0], "the first is at the known angle")
    return result


@claim(
    "census-triangle",
    "Under softmax, the equilateral triangle on a circle changes stability near beta = -2/3: rotation aside, it is "
    "stable at beta = -0.667, and has two unstable directions at beta = -0.666.",
    source=OURS,
    cost=1,
)
def triangle_changes_stability() -> list[Result]:
    return [triangle_census("-0.667", 0), triangle_census("-0.666", 2)]


@claim(
    "census-degenerate",
    "Control: the census under softmax at beta = -2/3, where the triangle's two eigenvalues are within 1e-10 of 0.",
    source=OURS,
    expect="undecided",
    reason="degenerate",
)
def triangle_at_the_change() -> list[Result]:
    result = flows.census((1, 1, 1), "-2/3", kernel="softmax")
    confirm(any(map(is_triangle, result.undecided_boxes)), "the triangle is left undecided")
    gram = [[1 if i == j else "-1/2" for j in range(3)] for i in range(3)]
    exactly = flows.equilibrium(gram, "-2/3", gram=True, kernel="softmax", dimension=2)
    spectrum = exactly.spectrum or []
    confirm([(0 in e.real, e.multiplicity) for e in spectrum] == [(True, 3)], "no eigenvalue is clear of 0")
    return [result, exactly]
