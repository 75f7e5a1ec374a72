"""Proved claims about the equilibria of 12 tokens in R^3, under the polynomial kernel unless they say otherwise."""

from fractions import Fraction
from typing import Any

import certify
import flows
from certify.results import Result
from gates.claims import CLUSTER_NOTE, OURS
from gates.registry import claim, confirm

EVERY_BETA = "-inf..inf"
BETA_NOT_MINUS_ONE = "(-inf..-1),(-1..inf)"


def with_spectrum(result: Any, multiplicities: dict[Any, int]) -> Result:
    """The result, once its exact tangent spectrum is confirmed. One that is not proved speaks for itself."""
    if result.proved:
        found = {(e.real, e.imag): e.multiplicity for e in result.spectrum or []}
        stated = {((Fraction(value),) * 2, (0, 0)): count for value, count in multiplicities.items()}
        confirm(found == stated, f"the spectrum is {multiplicities}")
    return result


@claim("T1", "At beta = 5/3, p = 2, 6 + 6 tokens at inner product -3/5 have residual exactly 0.", source=CLUSTER_NOTE)
def two_clusters() -> Result:
    return flows.equilibrium([[1, 0, 0], ["-3/5", "4/5", 0]], "5/3", sizes=(6, 6))


@claim(
    "T1-family", "For every beta > 1, 6 + 6 tokens at inner product -1/beta are an equilibrium.", source=CLUSTER_NOTE
)
def two_clusters_for_every_beta() -> Result:
    return flows.closed_form("two-cluster", "(1..inf)")


@claim(
    "T2", "At beta = 1/2, p = 2, 6 + 6 antipodal tokens have residual exactly 0, and are unstable.", source=CLUSTER_NOTE
)
def antipodal_pair() -> Result:
    return with_spectrum(flows.closed_form("antipodal", "1/2"), {"1/5": 2, 0: 2, "-4/5": 20})


@claim("T2-family", "For every real beta, 6 + 6 antipodal tokens are an equilibrium.", source=CLUSTER_NOTE)
def antipodal_pair_for_every_beta() -> Result:
    return flows.closed_form("antipodal", EVERY_BETA)


@claim("T3", "At beta = 5/3, p = 2, one cluster has residual exactly 0.", source=CLUSTER_NOTE)
def one_cluster() -> Result:
    return flows.closed_form("one-cluster", "5/3")


@claim(
    "T4",
    "Control: at beta = 5/3, 6 + 6 tokens at the wrong inner product, -4/5, are an equilibrium.",
    source=CLUSTER_NOTE,
    expect="refuted",
)
def wrong_angle() -> Result:
    result = flows.equilibrium([[1, 0, 0], ["-4/5", "3/5", 0]], "5/3", sizes=(6, 6))
    velocities = [[str(entry) for entry in row] for row in result.residual or []]
    confirm(
        velocities == [["0", "3/325", "0"], ["9/1625", "12/1625", "0"]],
        "the clusters move apart from -4/5 at the known rate",
    )
    return result


@claim(
    "T5",
    "Control: Krawczyk's test isolates the coincident root, with rotations left free. "
    "Its Jacobian is exactly singular.",
    source=CLUSTER_NOTE,
    expect="undecided",
    reason="singular-jacobian",
)
def coincident_root() -> list[Result]:
    refusal = flows.isolate([[1, 0, 0]], "5/3", sizes=(12,), fix_rotations=False)
    return [refusal, with_spectrum(flows.closed_form("one-cluster", "5/3"), {0: 2, -1: 22})]


@claim(
    "T5-double-root",
    "Control: Krawczyk's test isolates the 6 + 6 equilibrium at -3/5, with rotations fixed. It is a multiple root.",
    source=OURS,
    expect="undecided",
    reason="singular-jacobian",
)
def double_root() -> list[Result]:
    refusal = flows.isolate([[1, 0, 0], ["-3/5", "4/5", 0]], "5/3", sizes=(6, 6))
    return [refusal, with_spectrum(flows.closed_form("two-cluster", "5/3"), {0: 4, -1: 20})]


@claim(
    "T5-isolated",
    "At beta = 1/2, p = 2, Krawczyk's test proves an equilibrium of 3 + 4 + 5 tokens on a great circle. "
    "It is isolated once rotations are fixed, and has 5 unstable directions.",
    source=OURS,
)
def three_clusters() -> Result:
    result = flows.nearby_equilibrium([[1, 0, 0], ["-0.4", "0.9", 0], ["-0.5", "-0.9", 0]], "1/2", sizes=(3, 4, 5))
    if result.proved:
        confirm(result.isolated, "it is isolated")
        confirm(sum(e.multiplicity for e in result.spectrum or [] if e.real.lo > 0) == 5, "5 eigenvalues are positive")
    return result


@claim(
    "T6",
    "The tangent spectrum of one cluster is 0 (twice) and -1 for every beta, as a symbol: at p = 2 except for "
    "beta = -1, where the field is undefined, and under softmax.",
    source=CLUSTER_NOTE,
)
def one_cluster_spectrum() -> list[Result]:
    polynomial = flows.closed_form("one-cluster", BETA_NOT_MINUS_ONE)
    softmax = flows.closed_form("one-cluster", EVERY_BETA, kernel="softmax")
    return [with_spectrum(result, {0: 2, -1: 22}) for result in (polynomial, softmax)]


@claim(
    "T6-decoupling",
    "At p = 2, for every beta > 1, the linearisation at -1/beta "
    "does not couple the clusters, and has the spectrum {0, -1}.",
    source=CLUSTER_NOTE,
)
def decoupling() -> Result:
    result = with_spectrum(flows.closed_form("two-cluster", "(1..inf)"), {0: 4, -1: 20})
    confirm(result.verdict != "proved" or result.details()["decoupled"], "the clusters decouple")
    return result


@claim(
    "T7",
    "For 6 + 6 tokens at p = 2, the reduced law follows from the field. For all beta > 1 at once, c* = -1/beta is "
    "a double zero of it, and dc/dt > 0 elsewhere in (-1, 1).",
    source=CLUSTER_NOTE,
)
def reduced_law() -> list[Result]:
    law = flows.law((6, 6))
    if not law.proved:
        return [law]
    published = certify.prove_identity(law.law, "2*(1 + beta*c)^2*(1 - c^2)/((1 + beta)^2 + (1 + beta*c)^2)")
    sign = certify.prove_sign(law.law, {"c": "(-1..1)", "beta": "(1..inf)"}, claim="nonnegative")
    confirm(
        [(zero.factor, zero.order) for zero in sign.zeros] == [("c*beta + 1", 2)], "c* is the only zero, and double"
    )
    return [law, published, sign]
