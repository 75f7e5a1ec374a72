"""Two values of beta at which the same tokens have different fates."""

from certify.arithmetic.intervals import Intervals
from certify.certificates import Kind, Pair, Record
from certify.numbers import Enclosure
from certify.results import Verdict, require
from flows.checks import fate
from flows.checks.subject import Subject
from flows.checks.tokens import describe_tokens
from flows.field import describe_flow


class ThresholdStatement(Subject, kw_only=True):
    bracket: Pair
    clusters: tuple[fate.Clusters, fate.Clusters]


class ThresholdWitness(Record):
    ends: tuple[fate.FateWitness, fate.FateWitness]


def check(statement: ThresholdStatement, witness: ThresholdWitness, arithmetic: Intervals) -> Verdict:
    lower, upper = (sorted(map(sorted, clusters)) for clusters in statement.clusters)
    lo, hi = Enclosure.read(statement.bracket)
    require(lower != upper and lo < hi, "the two ends do not differ")
    for beta, clusters, end in zip(statement.bracket, statement.clusters, witness.ends, strict=True):
        fate.check(fate.FateStatement(**statement.parts(), beta=(beta, beta), clusters=clusters), end, arithmetic)
    return Verdict.PROVED


def describe(statement: ThresholdStatement, verdict: Verdict) -> str:
    lower, upper = (
        f"At beta = {Enclosure.read((beta, beta))}, {fate.describe_fate(clusters)}."
        for beta, clusters in zip(statement.bracket, statement.clusters, strict=True)
    )
    return (
        f"{describe_flow(statement.kernel)}, start from the {describe_tokens(statement.tokens)}. {lower} {upper} "
        "So the fate changes between the two. That need not be its only change."
    )


KIND = Kind("flow-threshold", 1, ThresholdStatement, ThresholdWitness, check, describe)
