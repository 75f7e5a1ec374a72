"""Hand the checks false statements that lie near true ones: `python -m soundness.falsify --help`."""

import math
import sys
import time
import traceback
from collections.abc import Callable

import click
import mpmath

from soundness.generators import algebra, boxes, equilibria, motion, networks
from soundness.oracle import WORKING_DIGITS
from soundness.trial import Tally, Trial

# Each kind's generator, and its share of the statements in thousandths. Costly kinds get less.
GENERATORS: dict[str, tuple[Callable[[Trial], None], int]] = {
    "root": (boxes.root, 100),
    "roots": (boxes.roots, 70),
    "branch": (boxes.branch, 40),
    "inequality": (boxes.inequality, 80),
    "residual": (algebra.residual, 150),
    "identity": (algebra.identity, 50),
    "sign": (algebra.sign, 50),
    "spectrum": (algebra.spectrum, 100),
    "trajectory": (motion.trajectory, 50),
    "flow-state": (motion.state, 12),
    "flow-passage": (motion.passage, 12),
    "flow-fate": (motion.fate, 21),
    "flow-threshold": (motion.threshold, 15),
    "flow-equilibrium": (equilibria.equilibrium, 30),
    "flow-nearby-equilibrium": (equilibria.nearby, 15),
    "flow-family": (equilibria.family, 20),
    "flow-law": (equilibria.law, 25),
    "flow-census": (equilibria.census, 10),
    "chain": (networks.chain, 50),
    "block-null-vector": (networks.null_vector, 20),
    "block-fixed-direction": (networks.fixed_direction, 15),
    "block-shift": (networks.shift, 15),
    "maximum-entropy": (networks.maximum_entropy, 50),
}
_MOST_IDLE_PROBLEMS = 30
_ROW = "{:<24}" + "{:>10}" * 8


def falsify(kind: str, count: int, seed: int) -> Tally:
    """Take random problems until they have given `count` distinct false statements."""
    tally, idle = Tally(), 0
    while len(tally.false) < count and idle < _MOST_IDLE_PROBLEMS:
        trial, before = Trial(f"{kind}, seed {seed}, problem {tally.problems}", tally), len(tally.false)
        try:
            with mpmath.workdps(WORKING_DIGITS):
                GENERATORS[kind][0](trial)
        except Exception:
            trial.expect(False, traceback.format_exc())
        tally.problems += 1
        idle = 0 if len(tally.false) > before else idle + 1
    if len(tally.false) < count:
        tally.faults.append(f"{kind}: {idle} problems in a row gave no new false statement")
    return tally


@click.command()
@click.option("--count", type=click.IntRange(1), default=10_000, show_default=True, help="False statements, at least.")
@click.option("--seed", default=0, show_default=True)
@click.option("--kind", "kinds", type=click.Choice(list(GENERATORS)), multiple=True, help="By default, every kind.")
@click.option("--reasons", is_flag=True, help="Count each kind's rejections by their reason.")
def main(count: int, seed: int, kinds: tuple[str, ...], reasons: bool) -> None:
    """Exit 1 if a false statement is accepted, a true certificate fails or misses the truth, or anything crashes."""
    shares = {kind: GENERATORS[kind][1] for kind in kinds or GENERATORS}
    click.echo(_ROW.format("kind", "problems", "searches", "undecided", "true", "false", "hostile", "faults", "CPU s"))
    rows = []
    for kind, share in shares.items():
        started = time.process_time()
        tally = falsify(kind, math.ceil(count * share / sum(shares.values())), seed)
        counts = [tally.problems, tally.searches, tally.undecided, tally.true, len(tally.false), tally.hostile]
        rows.append([*counts, len(tally.faults), round(time.process_time() - started)])
        click.echo(_ROW.format(kind, *rows[-1]))
        for reason, times in tally.reasons.most_common() if reasons else []:
            click.echo(f"{times:>8}  {reason}")
        for fault in tally.faults:
            click.echo(fault, err=True)
    *totals, faults, seconds = map(sum, zip(*rows, strict=True))
    click.echo(_ROW.format("all", *totals, faults, seconds))
    sys.exit(1 if faults else 0)


if __name__ == "__main__":
    main()
