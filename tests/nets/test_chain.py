import math
from fractions import Fraction

import numpy as np
import pytest

from certify.support.errors import InputError
from nets import Chain, load_chain


def test_the_stored_chains_have_their_known_spectra_and_entropies():
    short, long = load_chain("short"), load_chain("long")
    assert short.second_modulus == pytest.approx(0.065, abs=5e-4)
    assert long.second_modulus == pytest.approx(0.8620, abs=5e-5)
    assert long.correlation_length == pytest.approx(6.7, abs=0.05)
    assert (long.entropy, long.conditional_entropy) == pytest.approx((2.212, 0.715), abs=5e-4)
    assert [np.count_nonzero(chain.eigenvalues.imag) for chain in (short, long)] == [12, 8]
    for chain in (short, long):
        np.testing.assert_allclose(chain.stationary @ chain.matrix, chain.stationary, rtol=1e-13)


def test_two_symbols_match_the_closed_forms():
    chain = Chain([["9/10", 0.1], [Fraction(3), 7]])

    def entropy(p):
        return -p * math.log(p) - (1 - p) * math.log(1 - p)

    assert chain.matrix.tolist() == [[0.9, 0.1], [0.3, 0.7]]
    assert chain.stationary == pytest.approx([0.75, 0.25])
    assert chain.eigenvalues == pytest.approx([1, 0.6])
    assert chain.correlation_length == pytest.approx(-1 / math.log(0.6))
    assert chain.entropy == pytest.approx(entropy(0.25))
    assert chain.conditional_entropy == pytest.approx(0.75 * entropy(0.1) + 0.25 * entropy(0.3))


def test_rows_are_divided_by_their_exact_sums_before_rounding():
    assert Chain([["1e400", "3e400"], ["1e-400", "1e-400"]]).matrix.tolist() == [[0.25, 0.75], [0.5, 0.5]]


def test_a_chain_made_from_a_chains_matrix_is_the_same_chain():
    for weights in np.random.default_rng(0).random((200, 3, 3)):
        chain = Chain(weights)
        assert Chain(chain.matrix) == chain


def test_slow_mixing_costs_the_stationary_law_no_accuracy():
    assert Chain([[1, "1e-30"], ["3e-30", 1]]).stationary == pytest.approx([0.75, 0.25], rel=1e-14)


def test_a_periodic_chain_never_decorrelates():
    chain = Chain(np.roll(np.eye(5), 1, axis=1))
    assert (chain.second_modulus, chain.correlation_length, chain.conditional_entropy) == (1, math.inf, 0)
    assert chain.stationary == pytest.approx([0.2] * 5)


def test_a_transient_symbol_has_no_mass():
    chain = Chain([[0, 1], [0, 1]])
    assert (chain.stationary.tolist(), chain.entropy, chain.correlation_length) == ([0, 1], 0, 0)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([[1]], "at least 2 by 2"),
        ([[1, 1, 1], [1, 1, 1]], "this is 2 by 3"),
        ([[1, 1], [2, -1]], "row 2: .* negative"),
        ([[0, 0], [1, 1]], "row 1: every entry is 0"),
        (np.array([[1, 1], [1, np.nan]]), "row 2: .* not a finite number"),
        ([1, 1], "two-dimensional"),
        ([[1, 1, 1], [0, 1, 0], [0, 0, 1]], "no unique stationary law, as symbols 1 and 2"),
    ],
)
def test_a_bad_matrix_is_refused_with_its_cause(rows, message):
    with pytest.raises(InputError, match=message):
        Chain(rows)


def test_files_are_read_and_their_faults_named_by_line(tmp_path):
    np.save(tmp_path / "chain.npy", load_chain("long").matrix)
    assert load_chain(tmp_path / "chain.npy") == load_chain("long")
    (tmp_path / "chain.csv").write_text("# counts\n1,3\n2,-2\n")
    with pytest.raises(InputError, match=r"chain\.csv, line 3: .* negative"):
        load_chain(tmp_path / "chain.csv")
    with pytest.raises(InputError, match="no such file; a chain is 'short', 'medium', 'long'"):
        load_chain("shrot")
