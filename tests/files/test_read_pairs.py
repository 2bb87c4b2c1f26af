import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat

from nsbm.files import read_edges, read_matrix
from nsbm.sources import as_statistics

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

NAMES = ["NA", "007", "a,b", "p44/42", "x"]
UPPER = np.triu_indices(5, 1)
Z = np.random.default_rng(1).normal(0, 3, 10).round(4)
UPPER_TRIANGLE = np.zeros((5, 5))
UPPER_TRIANGLE[UPPER] = Z
FULL = pd.DataFrame(UPPER_TRIANGLE + UPPER_TRIANGLE.T + np.eye(5) / 2, NAMES, NAMES)
LONG = pd.DataFrame({"source": FULL.index[UPPER[0]], "target": FULL.index[UPPER[1]], "z": Z})


@pytest.fixture
def write_file(tmp_path):
    def write(text):
        (tmp_path / "pairs.csv").write_text(text, encoding="utf-8")
        return tmp_path / "pairs.csv"

    return write


@pytest.mark.parametrize("header", [True, False])
@pytest.mark.parametrize("index", [True, False])
@pytest.mark.parametrize("na_marker", ["", "NA"])
@pytest.mark.parametrize("part", ["full", "upper", "lower", "strict upper", "strict lower"])
def test_square_matrices(write_file, header, index, na_marker, part):
    is_stored = np.triu(np.ones((5, 5), bool), {"full": -5, "upper": 0, "lower": 0}.get(part, 1))
    matrix = FULL.where(is_stored.T if "lower" in part else is_stored)
    text = matrix.to_csv(header=header, index=index, na_rep=na_marker)
    statistics = as_statistics(read_matrix(write_file(text)))
    np.testing.assert_allclose(statistics.z, Z)
    assert list(statistics.names) == (NAMES if header or index else list(range(5)))


@pytest.mark.parametrize(
    "text",
    [
        FULL.iloc[:, ::-1].to_csv(index_label="gene"),
        FULL.to_csv(sep=";", decimal=","),
        FULL.to_csv(sep="\t", index_label=False),
        LONG.to_csv(index=False),
        LONG.to_csv(),
        LONG.to_csv(index=False, header=False),
        LONG.to_csv(index=False, header=["protein A", "protein B", "score"]),
        LONG[["z", "source", "target"]].to_csv(index=False),
    ],
)
def test_named_layouts(write_file, text):
    statistics = as_statistics(read_matrix(write_file(text)))
    np.testing.assert_allclose(statistics.z, Z)
    assert list(statistics.names) == NAMES


@pytest.mark.parametrize(
    "text",
    [
        "\n".join(map(str, Z)),
        "z\n" + "\n".join(map(str, Z)),
        pd.Series(Z, name="x").to_csv(),
        ",".join(map(str, Z)),
        pd.DataFrame(FULL.values).to_csv(),
        pd.DataFrame(FULL.values).to_csv(index=False),
        FULL.to_csv(index=False, header=False).replace("\n", ",\n"),
        "\n".join(",".join(map(str, row[: index + 1])) for index, row in enumerate(FULL.values)),
        "\n".join(f"{i} {j} {z}" for i, j, z in zip(*UPPER, Z, strict=True)),
    ],
)
def test_unnamed_layouts(write_file, text):
    statistics = as_statistics(read_matrix(write_file(text)), pair_order="triu_indices")
    np.testing.assert_allclose(statistics.z, Z)


def test_tiny_pvalues_do_not_underflow(write_file):
    text = "source,target,p\na,b,1e-300\na,c,1.23E-21\nb,c,0.5\n"
    np.testing.assert_allclose(read_matrix(write_file(text)).statistic, [1e-300, 1.23e-21, 0.5])


def test_several_value_columns_require_the_value_parameter(write_file):
    path = write_file(LONG.assign(t=2 * Z).to_csv(index=False))
    with pytest.raises(ValueError, match=r"'z', 't' with value$"):
        read_matrix(path)
    np.testing.assert_allclose(read_matrix(path, value="t").statistic, 2 * Z)


@pytest.mark.parametrize(
    "text",
    [
        "source,target\nNA,007\n007,b\nb,NA\n",
        "Target;Source\n007;NA\nb;007\nNA;b\n",
        "NA 007\n007 b\nb NA\n",
        "My graph\nExported,today\n\nfrom,to\nNA,007\n007,b\nb,NA\n",
        '"","gene1","gene2"\n"1","NA","007"\n"2","007","b"\n"3","b","NA"\n',
        "# A graph\n# FromNodeId\tToNodeId\nNA\t007\n007\tb\nb\tNA\n",
    ],
)
def test_edge_lists(write_file, text):
    assert read_edges(write_file(text)).values.tolist() == [
        ["NA", "007"],
        ["007", "b"],
        ["b", "NA"],
    ]


def test_integer_node_names_are_compared_by_value(write_file):
    edges = read_edges(write_file("i,j\n1,1e+05\n100000,2.0\n2,1\n"))
    assert edges.values.tolist() == [[1, 100000], [100000, 2], [2, 1]]


def test_a_third_numeric_column_is_the_weight(write_file):
    assert read_edges(write_file("1 2 0.5\n2 3 2\n3 1 1\n")).weight.tolist() == [0.5, 2, 1]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("bait,prey\na,b\nc,d\n", "header_row=1"),
        ("source,target\na,b\nc,\n", "row 3, column 'target' names no node"),
        ("source,target\n1,2\n2,3\nNA,1\n", "row 4, column 'source' names no node"),
        ("0,1,0,1\n1,0,1,0\n0,1,0,0\n1,0,0,0\n", "nsbm.files.read_matrix"),
        ("a,b,c,d\n" + "1.5,2.5,3,4\n" * 9, "looks like measurements"),
    ],
)
def test_invalid_edge_lists_are_rejected(write_file, text, message):
    with pytest.raises(ValueError, match=message):
        read_edges(write_file(text))


@pytest.mark.parametrize(
    ("rows", "columns", "expected"),
    [
        ([*"12345"], [f"V{number}" for number in range(1, 6)], [*"12345"]),
        (NAMES, [f"V{number}" for number in range(1, 6)], NAMES),
        (NAMES, ["NA.", "X007", "a.b", "p44.42", "x"], NAMES),
        ([*"12345"], NAMES, NAMES),
    ],
)
def test_columns_that_r_has_renamed(write_file, rows, columns, expected):
    text = pd.DataFrame(FULL.values, rows, columns).to_csv(quoting=2)
    statistics = as_statistics(read_matrix(write_file(text)))
    np.testing.assert_allclose(statistics.z, Z)
    assert list(statistics.names) == expected


@pytest.mark.parametrize("is_row", [True, False])
def test_pair_names_decide_the_order_of_a_vector(write_file, is_row):
    vector = pd.DataFrame({"z": Z}, LONG.source + "|" + LONG.target)[::-1]
    pairs = read_matrix(write_file(vector.T.to_csv(index=False) if is_row else vector.to_csv()))
    assert pairs.values.tolist() == LONG[::-1].values.tolist()


def test_rectangular_matrices_and_lists(write_file):
    matrix = FULL.iloc[:, :2].set_axis(["drug", "dose"], axis=1)
    pd.testing.assert_frame_equal(
        read_matrix(write_file(matrix.to_csv()), rectangular=True), matrix
    )
    text = matrix.stack().rename_axis(["gene", "trait"]).rename("z").to_csv()
    assert read_matrix(write_file(text), rectangular=True).shape == (10, 3)


def test_pvalues_with_many_leading_zeros_are_not_zero(write_file):
    text = "source,target,p\na,b,0.000000000000000003\na,c,0.2\nb,c,0.5\n"
    assert read_matrix(write_file(text)).statistic[0] == 3e-18


def test_a_matlab_file_with_several_matrices_requires_array(tmp_path):
    savemat(tmp_path / "t.mat", {"t": FULL.values, "df": 20})
    np.testing.assert_array_equal(read_matrix(tmp_path / "t.mat"), FULL)
    savemat(tmp_path / "t.mat", {"t": FULL.values, "p": FULL.values**2})
    with pytest.raises(ValueError, match=r"'t' \(5, 5\), 'p' \(5, 5\), with array"):
        read_matrix(tmp_path / "t.mat")
    np.testing.assert_array_equal(read_matrix(tmp_path / "t.mat", array="p"), FULL**2)
