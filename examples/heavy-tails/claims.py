"""The claims of a short paper on the heavy-tailed kernel K(c) = 1 / (1 + beta (1 - c))^3."""

from fractions import Fraction

import numpy as np
from matplotlib.figure import Figure

import certify
import flows
from gates import Measurement, claim, confirm, note, picture, quote

KERNEL = "1/(1 + beta*(1 - c))^3"
START = [[1, 0, 0], [0, 1, 0], [-1, 1, 1], [-2, -1, 2]]
TRIANGLE = [["1", "-1/2", "-1/2"], ["-1/2", "1", "-1/2"], ["-1/2", "-1/2", "1"]]  # inner products
SEED = 7


def escaping_triangle(beta, macro):
    result = flows.equilibrium(TRIANGLE, beta, kernel=KERNEL, gram=True, dimension=2)
    if result.proved:
        rate = max(eigenvalue.real for eigenvalue in result.spectrum)
        confirm(rate.lo > 0, "an eigenvalue is positive")
        quote(macro, rate, digits=4)
    return result


@claim("triangle", "On the circle, the equilateral triangle is an unstable equilibrium at beta = 1/4 and at beta = 20.")
def triangle():
    return [escaping_triangle("1/4", "FastEscape"), escaping_triangle(20, "SlowEscape")]


@claim("tenth", "For exactly one beta in [0, 100], an orthogonal token gets a tenth of a token's own weight.")
def tenth():
    result = certify.prove_roots("1/(1 + beta)^3 = 1/10", {"beta": (0, 100)})
    if result.proved:
        confirm(len(result.roots) == 1, "there is one root")
        quote("TenthBeta", result.roots[0][0], digits=8)
    return result


@claim("causal-overlap", "Under a causal mask at beta = 1, tokens 0 and 3 have overlap above 0.8 at t = 8.")
def causal_overlap():
    result = flows.enclose(START, 1, 8, kernel=KERNEL, causal=True)
    if result.proved:
        overlap = result.state[3][0]  # the first token never leaves (1, 0, 0)
        confirm(overlap.lo > Fraction("0.8"), "the overlap is above 0.8")
        quote("CausalOverlap", overlap, digits=6)
    return result


@claim("lopsided", "Control: the triangle is still an equilibrium if one token has twice the mass.", expect="refuted")
def lopsided():
    return flows.equilibrium(TRIANGLE, 2, kernel=KERNEL, gram=True, masses=[2, 1, 1])


@claim("random-starts", "At beta = 8, 12 random tokens on the circle leave about 3 clusters at t = 30.", expect="holds")
def random_starts():
    starts = np.random.default_rng(SEED).normal(size=(10, 12, 2))
    runs = [flows.simulate(start, 8, 30, kernel=KERNEL) for start in starts]
    counts = np.array([len(run.clusters) for run in runs])
    figure = Figure(figsize=(5, 3), layout="constrained")
    figure.add_subplot(xlabel="clusters at t = 30", ylabel="starts").bar(*np.unique(counts, return_counts=True))
    picture("One of the ten starts.", runs[0])
    picture("How many clusters the ten starts leave.", figure)
    error = counts.std(ddof=1) / len(counts) ** 0.5
    return Measurement("mean number of clusters", counts.mean(), 3, tolerance=0.5, standard_error=error, seed=SEED)


note("open", "Almost every start on the sphere ends in one cluster.", "No trapping lemma covers this kernel.")
note("demoted", "The triangle is stable at beta = 20.", "It is only slow to break up: see the gate triangle.")
