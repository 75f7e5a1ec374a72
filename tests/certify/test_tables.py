from fractions import Fraction

import numpy as np
import pytest

from certify import InputError
from certify.numbers import fraction
from certify.support.tables import read_matrix

MEANT = [[Fraction(3, 2), Fraction(-1, 4)], [Fraction(1, 1000), 2]]


def read(tmp_path, text):
    path = tmp_path / "m.csv"
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return [[fraction(entry) for entry in row] for row in read_matrix(path).rows]


@pytest.mark.parametrize(
    "text",
    [
        "1.5,-0.25\n0.001,2",
        "\ufeff1.5,-0.25\r\n0.001,2\r\n\r\n",
        "3/2, −1/4\n1e-3, 2\n",
        "1,5;-0,25\n0,001;2\n",
        "1,5 -0,25\n0,001 2\n",
        "1.5\t-0.25\n0.001\t2\n",
        "  1.5   -0.25\n  1E-03  2.0\n",
        '"1.5","-0.25"\n"0.001","2"\n',
        '"1,5","-0,25"\n"0,001","2"\n',
        "Tokens of run 3,\n,\nx,y\n1.5,-0.25\n,\n0.001,2\n",
        "# saved by numpy\n1.5 -0.25\n0.001 2 # the last\n",
        "1.5,-0.25,,\n0.001,2,,\n",
        ",0,1\n0,1.5,-0.25\n1,0.001,2\n",
        "#,x,y\n1,1.5,-0.25\n2,0.001,2\n",
        "token,x1,x2\na,1.5,-0.25\nb,0.001,2\n",
    ],
)
def test_files_as_people_save_them(tmp_path, text):
    assert read(tmp_path, text) == MEANT


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1,2\n\n3\n", "line 3: 1 entries"),
        ("1,2\n3,nan\n", "line 2: 'nan'"),
        ("nan,nan\n3,4\n", "line 1: 'nan'"),
        ("#DIV/0!,2\n3,4\n", "line 1: '#DIV/0!'"),
        ("1.o,2\n3,4\n", "line 1: '1.o'"),
        ("l.5,2\n3,4\n", "line 1: 'l.5'"),
        ("1,,2\n3,4,5\n", "line 1: entry 2 is empty"),
        ("1,234;2\n3;4\n", "thousands"),
        ("0,1,2\n1.5,2.5,3.5\n", "column numbers"),
        ("x,y\n", "no numbers"),
        ("", "no numbers"),
        ("1,2".encode("utf-16"), "UTF-8"),
    ],
)
def test_a_fault_is_named(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, text)


def test_npy_means_binary_values_and_runs_no_pickle(tmp_path):
    np.save(tmp_path / "m.npy", [[0.1, 2]])
    table = read_matrix(tmp_path / "m.npy")
    assert (table.binary, fraction(table.rows[0][0])) == (True, Fraction(0.1))
    np.save(tmp_path / "m.npy", np.array([[Fraction(1)]]), allow_pickle=True)
    with pytest.raises(InputError, match="npy"):
        read_matrix(tmp_path / "m.npy")


@pytest.mark.parametrize("rows", [[{0: 5, 1: 6}, {0: 7, 1: 8}], [{5, 6}, {7, 8}], np.ma.masked_equal(np.eye(2), 0)])
def test_rows_whose_numbers_would_be_lost_are_refused(rows):
    with pytest.raises(InputError, match=r"two-dimensional|masked"):
        read_matrix(rows)


def test_a_sympy_matrix_is_read_exactly():
    sympy = pytest.importorskip("sympy")
    assert read_matrix(sympy.Matrix([[1, sympy.Rational(1, 3)]])).rows == read_matrix([[1, "1/3"]]).rows
