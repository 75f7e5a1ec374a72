"""Which clusters the tokens end in: an enclosure up to some time, and then a trapping test."""

from collections.abc import Sequence

from certify.arithmetic.base import Values
from certify.arithmetic.intervals import Intervals
from certify.certificates import Kind, Record, listing
from certify.checks.stepping import Path
from certify.checks.trajectory import cut
from certify.numbers import exact
from certify.results import Refusal, Verdict, require
from flows.checks.motion import Motion, Starts, describe_starts
from flows.checks.trapping import check_one_cluster, check_separate_clusters

Clusters = list[list[int]]


class FateStatement(Starts, kw_only=True):
    clusters: Clusters  # of the stated rows


class Trapped(Record):
    path: Path
    direction: list[str] | None = None  # the centre of the cap, for one cluster


class FateWitness(Record):
    pieces: list[int | Trapped]


def motion_of(starts: Starts, arithmetic: Intervals) -> Motion:
    if starts.variant is not None or starts.kernel.name == "formula":
        raise Refusal(
            "not-covered",
            "the trapping lemmas are for the normalised flow with the polynomial or softmax kernel, no mask and no "
            "matrices; `enclose` still proves the state at a finite time",
        )
    return Motion(starts, arithmetic.doubles([1.0]), arithmetic)


def check_trapped(
    motion: Motion, piece: Values, last: Values, clusters: Clusters, direction: Sequence[str] | None
) -> None:
    """For the solutions from `piece` of the starting box, which are in `last` at some time."""
    configuration, tokens, betas = motion.configuration, motion.tokens(last), motion.betas(piece)
    rows = sorted(row for cluster in clusters for row in cluster)
    require(all(clusters) and rows == list(range(len(configuration.owners))), "each token must be in one cluster")
    if len(clusters) == 1:
        check_one_cluster(tokens, list(map(exact, direction or [])), configuration.kernel, betas, motion.arithmetic)
        return
    labelled = sorted({(configuration.owners[row], label) for label, cluster in enumerate(clusters) for row in cluster})
    require(len(labelled) == len(configuration.rows), "coincident tokens are stated to be in different clusters")
    labels = [label for _, label in labelled]
    check_separate_clusters(tokens, configuration.masses, labels, configuration.kernel, betas, motion.arithmetic)


def check(statement: FateStatement, witness: FateWitness, arithmetic: Intervals) -> Verdict:
    motion = motion_of(statement, arithmetic)
    for piece, trapped in cut(motion.box, witness.pieces, arithmetic):
        last = motion.equation.replay(piece, trapped.path, None)[0]
        check_trapped(motion, piece, last, statement.clusters, trapped.direction)
    return Verdict.PROVED


def describe_fate(clusters: Clusters) -> str:
    if len(clusters) == 1:
        return "the tokens converge to one cluster"
    members = listing([f"{{{', '.join(map(str, cluster))}}}" for cluster in clusters])
    return f"the tokens form {len(clusters)} clusters, which each shrink to a point and never merge: rows {members}"


def describe(statement: FateStatement, verdict: Verdict) -> str:
    return f"{describe_starts(statement)}, {describe_fate(statement.clusters)}."


KIND = Kind("flow-fate", 1, FateStatement, FateWitness, check, describe)
