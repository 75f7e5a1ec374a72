"""Files as people and their programs save them: each means what a clean one does, or is refused by its line."""

import io
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import certify
import gates
from certify import InputError
from certify.numbers import fraction
from certify.support import files, tables
from certify.support.tables import read_matrix
from flows.tokens import read_tokens
from nets.chain import Chain
from nets.decay.windows import read_prose

MEANT = [[Fraction(3, 2), -2], [4, Fraction(1, 4)], [7, 8]]


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("saved")

    def save(text, name="m.csv"):
        (folder / name).write_bytes(text.encode())
        return folder / name

    return save


def numbers(table):
    return [[fraction(entry) for entry in row] for row in table.rows]


def savetxt(rows, **options):
    np.savetxt(text := io.StringIO(), np.array(rows, float), **options)
    return text.getvalue()


SAME = {
    "pandas": ",x,y\n0,1.5,-2.0\n1,4.0,0.25\n2,7.0,8.0\n",
    "pandas, filtered": ",x,y\n7,1.5,-2.0\n2,4.0,0.25\n40,7.0,8.0\n",
    "pandas, filtered and unnamed": ",0,1\n7,1.5,-2.0\n2,4.0,0.25\n40,7.0,8.0\n",
    "pandas, saved twice": ",Unnamed: 0,x,y\n0,0,1.5,-2.0\n1,1,4.0,0.25\n2,2,7.0,8.0\n",
    "pandas, with tabs": "\tx\ty\n0\t1.5\t-2.0\n1\t4.0\t0.25\n2\t7.0\t8.0\n",
    "pandas, printed": "     x     y\n0  1.5 -2.00\n1  4.0  0.25\n2  7.0  8.00\n",
    "R's write.csv": '"","V1","V2"\n"1",1.5,-2\n"2",4,0.25\n"3",7,8\n',
    "R's write.csv2": '"";"V1";"V2"\n"1";1,5;-2\n"2";4;0,25\n"3";7;8\n',
    "R's write.table": '"V1" "V2"\n"1" 1.5 -2\n"2" 4 0.25\n"3" 7 8\n',
    "numpy.savetxt": savetxt(MEANT),
    "numpy.savetxt, with an index": savetxt([[i, *row] for i, row in enumerate(MEANT)], header="id x y"),
    "MATLAB's save -ascii": "   1.5000000e+00  -2.0000000e+00\n   4.0e+00   2.5e-01\n   7.0e+00   8.0e+00\n",
    "MATLAB's rows and comments": "% 3 2\n1.5,-2;\n4,0.25; % second\n7,8;\n",
    "Excel's sep line": "\ufeffsep=;\r\n1,5;-2\r\n4;0,25\r\n7;8\r\n",
    "another separator": "sep=|\n1.5|-2\n4|0.25\n7|8\n",
    "a sheet that starts at B2": ",,\n,x,y\n,1.5,-2\n,4,1/4\n,7,8\n",
    "ids that do not count": "token_id,x,y\n101,1.5,-2\n7,4,0.25\n7,7,8\n",
    "labels and remarks last": "x,y,cluster,remark\n1.5,-2,0,fine\n4,0.25,0,odd\n7,8,1,fine\n",
    "word vectors": "the 1.5 -2\nof 4 0.25\n##ing 7 8\n",
    "words that look like numbers": 'token,x,y\n1st,1.5,-2\n",",4,0.25\nthe,7,8\n',
    "a title that starts with a number": "3 tokens\nx,y\n1.5,-2\n4,0.25\n7,8\n",
    "more titles than rows": "Tokens\nRun 3\nSeed 4\nStep 5\nBeta 6\nid,x,y\n0,1.5,-2\n1,4,0.25\n2,7,8\n",
    "pasted from a page": "\u200b“1.5”,\u200b“−2”\n4,0.25,\n7,8\n",
}


@pytest.mark.parametrize("text", SAME.values(), ids=SAME)
def test_a_token_file_means_what_a_clean_one_does(saved, text):
    assert numbers(read_tokens(saved(text))) == MEANT


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        ("i,j,k\n0,1,0\n1,0,0\n", [[0, 1, 0], [1, 0, 0]]),
        ("x,y,z\n0,0.5,1\n1,0.5,2\n2,0.5,3\n", [[0, 0.5, 1], [1, 0.5, 2], [2, 0.5, 3]]),
        ("0.0,0.5,1\n1,0.5,2\n2,0.5,3\n", [[0, 0.5, 1], [1, 0.5, 2], [2, 0.5, 3]]),
        ("# cluster A B\n1 1 0\n-1 1 0\n", [[1, 1, 0], [-1, 1, 0]]),
        ("##2 tokens\n1,2\n##second group\n#NUMBER 2\n3,4\n", [[1, 2], [3, 4]]),
        ("x,y,z,w\n1,0,0,2\n0,1,0,3\n", [[1, 0, 0, 2], [0, 1, 0, 3]]),
        ("Token start positions\n5 1 0\n3 0 1\n", [[5, 1, 0], [3, 0, 1]]),
        ("Token start positions\n1 0.5 0\n0 0 1\n", [[1, 0.5, 0], [0, 0, 1]]),
        (",Title,\n5,1,0\n3,0,1\n", [[5, 1, 0], [3, 0, 1]]),
        ("0,1\n1,0\n0.5,0.25\n", [[0, 1], [1, 0], [0.5, 0.25]]),
    ],
)
def test_a_coordinate_is_not_taken_for_an_index(saved, text, meant):
    assert numbers(read_tokens(saved(text))) == meant


@pytest.mark.parametrize(
    "row",
    [
        *("NA,NA", "None,None", "TRUE,FALSE", "pi,e", "sqrt(2),-sqrt(2)", "½,½", "- 1,- 2", "—1,—2", "$1,$2", "-,-"),
        *(r"\frac{1}{2},\frac{1}{2}", "np.float64(1.0),np.float64(2.0)", "1,2,first", "#N/A,#N/A", "1", ",5"),
    ],
)
@pytest.mark.parametrize("header", ["", "x,y\n"])
def test_a_first_row_that_cannot_be_read_is_not_dropped_as_a_header(saved, row, header):
    with pytest.raises(InputError, match=f"line {1 + bool(header)}: "):
        read_tokens(saved(f"{header}{row}\n1,2\n3,4\n"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("0,1.5,2\n1,4,5\n2,7,8\n", "line 1: .* 0, 1, 2 may be row numbers .* write 0.0"),
        ('"X","V1","V2"\n1,1.5,2\n2,4,5\n3,7,8\n', "line 2: .* 1, 2, 3 may be row numbers"),
        ("i,x,y\n3,1.5,2\n9,4,5\n", "line 2: '3' is under the heading 'i'"),
        ("point,x,y\n1,0.6,0.8\n2,-0.6,-0.8\n", "line 2: '1' is under the heading 'point'"),
        ("x,y,group\n0.6,0.8,1\n-0.6,-0.8,1\n", "line 2: '1' is under the heading 'group'"),
        ("1,0;-1,0\n", "line 1: '1,0' may have a decimal comma, or be a row"),
        ("x,y,mass\n1,2,3\n4,5,6\n", "line 2: '3' is under the heading 'mass'"),
        (",y,z\n0.5,2,3\n1.5,5,6\n", "line 2: '0.5' is under the heading ''"),
        ("0,1\n1.5,3e-05\n4.0,5.0\n", "line 1: 0,1 may be column numbers"),
        ("3 2\n1.5 2.5\n3.5 4.5\n1.5 1.0\n", "line 1: 3,2 may be the size"),
        (",1,2\n3,4,5\n6,7,8\n", "line 1: entry 1 is empty"),
        ("x,y\n1,5,2,5\n3,5,4,5\n", "line 1: the header 'x,y' names 2 columns, and line 2 has 4"),
        ("x,y,z\n1,2,\n3,4,\n", "line 1: the header 'x,y,z' names 3 columns"),
        ("name,x,y\na,1,2\nb,3,4\nTotal,4,6\n", "line 4: 'Total,4,6' may sum up"),
        ("name,x,y\na,,\nb,3,4\nc,4,6\n", "line [23]: "),
        ("1.234;2.000\n3.000;4\n", "line 1: '1.234' may have a decimal point or a thousands separator"),
        ("1 1/2\t2 1/2\n3 1/2\t4 1/2\n", "line 1: '1 1/2'"),
        ("1\u202f234 2\n3\u202f000 4\n", "line 1: '1.*234'"),
        ("%%MatrixMarket matrix coordinate real general\n3 3 1\n1 1 1.5\n", "line 1: a Matrix Market"),
        ("beta 1.8\n1 2\n3 4\n", "line 1: 'beta' .* start it with #"),
        ("1,2\n1,2,3\n4,5,6\n", r"line 1: 2 entries \(1, 2\), where line 2 has 3"),
        ("name,x,y\na,1,2\nb,3\nc,4,6\n", "line 3: 2 entries"),
        ("x,y\n\n1,2\n# none\n0,0.0\n", "line 5: a zero row"),
        ("x;y\r\n1;2\r\n\r\n3;NaN\r\n", "line 4: 'NaN'"),
    ],
)
def test_where_two_readings_are_likely_the_message_names_the_line_and_the_value(saved, text, message):
    with pytest.raises(InputError, match=message):
        read_tokens(saved(text))


cells = st.one_of(st.integers(0, 3), st.integers(-2000, 2000), st.decimals(-2000, 2000, places=3)).map(str)


@given(
    rows=st.integers(2, 4).flatmap(lambda n: st.lists(st.lists(cells, min_size=n, max_size=n), min_size=2, max_size=5)),
    marks=st.sampled_from([",.", ";,", ";.", "\t.", "\t,", " ."]),
    title=st.sampled_from(["", "Tokens\n", "Run 3, with a fixed seed\n\n", "# 1 2 3\n"]),
    header=st.sampled_from([None, [], ["id"], ["row"]]),
    end=st.sampled_from(["\n", "\r\n", "\n\n"]),
)
def test_no_mix_of_habits_gives_another_matrix(saved, rows, marks, title, header, end):
    lines = [[str(i)] * len(header or []) + [cell.replace(".", marks[1]) for cell in row] for i, row in enumerate(rows)]
    names = [] if header is None else [[*header, *(f"x{j}" for j in range(len(rows[0])))]]
    try:
        table = read_matrix(saved(title + "".join(marks[0].join(line) + end for line in names + lines)), any_shape=True)
    except InputError as error:
        assert any(doubt in str(error) for doubt in ("may be", "may have", "the header")), error
    else:
        assert numbers(table) == [list(map(Fraction, row)) for row in rows]


@pytest.mark.parametrize("text", ["from/to,A,B\nA,5,2\nB,4,5\n", ",1,2\n1,5,2\n2,4,5\n", "A B\nA 5 2\nB 4 5\n"])
def test_a_table_of_counts_with_named_states_is_its_chain(saved, text):
    assert Chain(saved(text)) == Chain([[5, 2], [4, 5]])


def test_states_in_another_order_than_their_columns_are_refused(saved):
    with pytest.raises(InputError, match="line 2: the row 'B' is out of place"):
        Chain(saved(",A,B\nB,4,5\nA,5,2\n"))


def test_a_square_matrix_may_start_with_a_count_or_a_range(saved):
    assert numbers(read_matrix(saved("1,0.5,0.5\n2,0.5,0.5\n3,0.5,0.5\n"))) == [[k, 0.5, 0.5] for k in (1, 2, 3)]
    assert read_matrix(saved("0,5..1,5;0\n0;2\n"), certify.Enclosure.read).rows[0][0] == (0.5, 1.5)


def test_a_table_past_the_limit_is_refused_before_it_is_cut_up(saved, monkeypatch):
    monkeypatch.setattr(tables, "MAX_ENTRIES", 10)
    monkeypatch.delattr(tables, "Sheet")
    with pytest.raises(InputError, match="limit of 10 entries"):
        read_matrix(saved("1," * 30))


@pytest.mark.parametrize(
    ("rows", "message"), [([["1e99999"] * 1000] * 9, "row 6: the exponents"), ([["x"]] * 10, "row 10: .* 9 rows")]
)
def test_so_is_one_that_would_be_slow_to_convert(rows, message):
    with pytest.raises(InputError, match=message):
        read_matrix(rows, read_cell=None, most_rows=9)


def test_an_endless_file_is_refused(monkeypatch):
    monkeypatch.setattr(files, "MAX_FILE_BYTES", 2**20)
    with pytest.raises(InputError, match="limit of 1 MiB"):
        read_matrix("/dev/zero")


def test_a_problem_pasted_from_a_document_is_the_same_problem(saved):
    text = "\ufeffequations\xa0= [“x^2 − a”]\r\n[variables]\r\nx = [−2, ‘5/2’]\r\n[parameters]\r\na = 1e-1\r\n"
    pasted = certify.read_problem(saved(text, "p.toml"))
    assert pasted.box == {"x": ("-2", "5/2")} and fraction(pasted.function.exact([1])[0]) == Fraction(9, 10)


@pytest.mark.parametrize("line", ["x = 0,5", "x = 5/3", "x = .5", "x: 1", 'x = ["1"'])
def test_what_is_not_toml_is_shown_with_its_line(saved, line):
    with pytest.raises(InputError, match="line 3: ") as refusal:
        certify.read_problem(saved(f'equations = ["x"]\n[guess]\n{line}\n', "p.toml"))
    assert repr(line) in str(refusal.value)


def test_a_bad_value_is_placed_at_its_key_and_not_at_a_formula_that_uses_it(saved):
    text = 'equations = [\n "a = x - a"]\n[guess]\nx = 1\n[parameters]\na = "0,5"\n'
    with pytest.raises(InputError, match="line 6: parameter a"):
        certify.read_problem(saved(text, "p.toml"))


def test_prose_and_claims_from_windows_read_as_any_others(saved):
    assert read_prose(saved("\ufeffCafe\u0301 au\r\n\tlait\r\n", "text.txt"), False) == "Café au lait"
    file = saved("\ufeffimport gates\r\ngates.claim('a', 'β > 0')(int)\r\n", "claims.py")
    assert [claim.statement for claim in gates.load_claims(file)] == ["β > 0"]
