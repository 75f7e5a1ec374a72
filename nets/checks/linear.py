"""Linear systems with interval entries, and the Newton step that they allow."""

from certify.arithmetic.base import Values
from certify.arithmetic.choice import intervals
from certify.arithmetic.intervals import Intervals
from certify.checks.root import RootWitness, check_invertible, enclose_root
from certify.function import Function
from certify.numbers import Enclosure, fraction
from certify.results import require


def solve(matrix: Values, vector: Values, arithmetic: Intervals) -> Values:
    """A^(-1) b, for each A and b within the bounds.

    The solution y is C b + (I - C A) y. If the rows of |I - C A| sum to at most s, with max s < 1, then
    max |y| <= max |C b| / (1 - max s), and y is within s max |y| of C b.
    """
    preconditioner, sums = check_invertible(matrix, arithmetic)
    guess = arithmetic.matvec(preconditioner, vector)
    slack = [arithmetic.end(end, True) for end in sums]
    largest = max(arithmetic.end(end, True) for end in arithmetic.magnitude(guess))
    require(not isinstance(largest, float), "a derivative overflows this arithmetic")
    spills = [each * largest / (1 - max(slack)) for each in slack]
    return arithmetic.add(guess, arithmetic.from_enclosures([Enclosure(-spill, spill) for spill in spills]))


def enclose_root_tightly(function: Function, witness: RootWitness, arithmetic: Intervals) -> list[Enclosure]:
    """Krawczyk's enclosure, narrowed by one interval Newton step whose residual is taken on Arb.

    Let J enclose the Jacobian on a box that holds the root x and the centre c. By the mean value theorem, row by
    row, 0 = f(c) + A (x - c) for some A within J. So x is within c - J^(-1) f(c).
    """
    centre = list(map(fraction, witness.centre))
    root = enclose_root(function, witness, arithmetic)
    box = [Enclosure(min(lo, c), max(hi, c)) for (lo, hi), c in zip(root, centre, strict=True)]
    on_box = function.on_intervals(arithmetic, arithmetic.from_enclosures(box), jacobian=True)
    require(on_box.smooth, "the function is not known to be smooth around the root")
    precise = intervals("arb")
    residual = function.on_intervals(precise, precise.from_enclosures([Enclosure(c, c) for c in centre])).values
    steps = solve(on_box.values[:, :, 1:], arithmetic.from_enclosures(precise.enclosures(residual)), arithmetic)
    return [Enclosure(c - hi, c - lo) for c, (lo, hi) in zip(centre, arithmetic.enclosures(steps), strict=True)]
