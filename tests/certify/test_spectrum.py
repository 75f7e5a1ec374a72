from fractions import Fraction

import mpmath
import numpy as np
import pytest

from certify import InputError, prove_spectrum


def count_inside(eigenvalue, values, slack=0):
    (a, b), (c, d) = eigenvalue.real, eigenvalue.imag
    return sum(a - slack <= z.real <= b + slack and c - slack <= z.imag <= d + slack for z in values)


@pytest.mark.parametrize(
    ("matrix", "spectrum"),
    [
        ([[3, 1], [-1, 1]], ["2 (x2)"]),
        ([[0]], ["0 (x1)"]),
        ([[0, -1, 0], [1, 0, 0], [0, 1, "1/3"]], ["1/3 (x1)", "0 + 1 i (x1)", "0 - 1 i (x1)"]),
        (np.ones((60, 60), int), ["60 (x1)", "0 (x59)"]),
    ],
)
def test_exact_multiplicities(recheck, matrix, spectrum):
    result = prove_spectrum(matrix)
    assert (list(map(str, result.eigenvalues)), result.grouped, recheck(result)) == (spectrum, False, "accepted")


def test_close_eigenvalues_are_told_apart(recheck):
    result = prove_spectrum([[1, "2e-200"], ["1e-200", 1]])
    assert [item.multiplicity for item in result.eigenvalues] == [1, 1] and recheck(result) == "accepted"
    assert result.eigenvalues[1].real.hi < 1 < result.eigenvalues[0].real.lo


def test_irrational_eigenvalues_are_enclosed():
    matrix = np.random.default_rng(0).integers(-5, 5, (6, 6))
    with mpmath.workdps(60):
        values = mpmath.eig(mpmath.matrix(matrix.tolist()), right=False)
        points = [(Fraction(str(z.real)), Fraction(str(mpmath.chop(z.imag)))) for z in values]
    assert all(sum(a in e.real and b in e.imag for a, b in points) == 1 for e in prove_spectrum(matrix).eigenvalues)


@pytest.mark.parametrize("seed", range(10))
def test_each_matrix_within_the_ranges_has_the_stated_counts(recheck, seed):
    rng = np.random.default_rng(seed)
    size, radius = int(rng.integers(2, 9)), 10.0 ** -rng.integers(1, 9)
    centre = rng.standard_normal((size, size)) if seed % 3 else np.eye(size) + np.eye(size, k=1) * (seed % 2)
    result = prove_spectrum(np.stack([centre - radius, centre + radius], axis=-1))
    assert result.grouped and recheck(result) == recheck(result, None, "arb") == "accepted"
    for _ in range(50):
        values = np.linalg.eigvals(centre + 0.999 * radius * rng.choice([-1, 1], centre.shape))
        assert [count_inside(e, values) for e in result.eigenvalues] == [e.multiplicity for e in result.eigenvalues]


def test_a_large_float_matrix():
    matrix = np.random.default_rng(1).standard_normal((50, 50))
    result = prove_spectrum(matrix)
    assert [count_inside(e, np.linalg.eigvals(matrix), 1e-12) for e in result.eigenvalues] == [1] * 50
    assert "binary values" in str(result)


@pytest.mark.parametrize("corner", ["2", "1.999..2.001"])
@pytest.mark.parametrize(
    "change",
    [
        lambda s: s["eigenvalues"].pop(),
        lambda s: s["eigenvalues"].append(s["eigenvalues"][0]),
        lambda s: s["eigenvalues"].append({"real": ["9", "9"], "imag": ["0", "0"], "multiplicity": 0}),
        lambda s: s["eigenvalues"][0].update(multiplicity=2),
        lambda s: s["eigenvalues"][0].update(real=["2.0000001", "2.1"]),
        lambda s: s["eigenvalues"][1].update(imag=["0", "0"]),
        lambda s: s["matrix"][1].__setitem__(2, "-1.1"),
    ],
)
def test_a_false_spectrum_is_rejected(recheck, corner, change):
    result = prove_spectrum([[corner, 0, 0], [1, 0, -1], [0, 1, 0]])
    assert recheck(result, lambda content: change(content["statement"])) == "rejected"


def test_distinct_eigenvalues_cannot_be_stated_as_a_double_one(recheck):
    merged = [{"real": ["0", "3"], "imag": ["0", "0"], "multiplicity": 2}]
    assert recheck(prove_spectrum([[1, 0], [0, 2]]), lambda c: c["statement"].update(eigenvalues=merged)) == "rejected"


def test_the_command(command, tmp_path):
    (tmp_path / "m.csv").write_text("3,1\n-1,1\n")
    done = command("certify", "spectrum", "m.csv", "--json")
    assert done.json["eigenvalues"] == [{"real": ["2", "2"], "imag": ["0", "0"], "multiplicity": 2}]
    with pytest.raises(InputError, match="square"):
        prove_spectrum([[1, 2]])
