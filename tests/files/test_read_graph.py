import gzip

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy import io, sparse

from nsbm.files import read_edges, read_graph, read_matrix
from nsbm.files.writers import write_graphml
from nsbm.inputs.graphs import validate_graph

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

NUMBERED = nx.gnp_random_graph(12, 0.4, seed=1)
EDGES = pd.DataFrame(NUMBERED.edges, columns=["a", "b"])
NAMED = nx.relabel_nodes(NUMBERED, "P{}".format)
NAMED.add_node("isolated")


def get_edge_set(graph, **options):
    graph = validate_graph(graph, **options)
    rows, columns = graph.adjacency.nonzero()
    return set(graph.names), set(zip(graph.names[rows], graph.names[columns], strict=True))


@pytest.fixture
def read(tmp_path):
    def read(text, name, **options):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return read_graph(tmp_path / name, **options)

    return read


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("g.graphml", nx.write_graphml),
        ("g.graphml.gz", nx.write_graphml),
        ("g.GML", nx.write_gml),
        ("g.gexf", nx.write_gexf),
        ("g.net", nx.write_pajek),
        ("g.adjlist", nx.write_adjlist),
    ],
)
def test_graph_formats_keep_names_and_isolated_nodes(tmp_path, name, write):
    write(NAMED, str(tmp_path / name))
    assert get_edge_set(read_graph(tmp_path / name)) == get_edge_set(NAMED)
    (tmp_path / name).write_bytes(b"<graph [ *Vertices\n\xff")
    with pytest.raises(ValueError, match=name):
        read_graph(tmp_path / name)


def test_graphml_from_nsbm_and_igraph(tmp_path):
    path = tmp_path / "g.graphml"
    edges = nx.to_pandas_edgelist(NAMED).assign(effect=-0.3, qvalue=0.01)
    names = pd.Index(list(NAMED))
    write_graphml(pd.DataFrame({"node": names}), edges, names, path, is_directed=False)
    assert get_edge_set(read_graph(path)) == get_edge_set(NAMED)
    assert {data for *_, data in read_graph(path, weight="effect").edges(data="weight")} == {-0.3}
    igraph = pytest.importorskip("igraph")
    igraph.Graph.from_networkx(NAMED, vertex_attr_hashable="name").write_graphml(str(path))
    assert get_edge_set(read_graph(path)) == get_edge_set(NAMED)


def test_adjacency_matrices_stay_sparse(tmp_path):
    matrix = sparse.coo_array(nx.to_numpy_array(NUMBERED))
    io.mmwrite(tmp_path / "g.mtx", matrix, field="pattern", symmetry="symmetric")
    (tmp_path / "g.mtx.gz").write_bytes(gzip.compress((tmp_path / "g.mtx").read_bytes()))
    io.savemat(tmp_path / "g.mat", {"Problem": {"A": matrix, "id": 7, "name": "karate"}})
    sparse.save_npz(tmp_path / "g.npz", matrix)
    np.save(tmp_path / "g.npy", matrix.toarray().astype(np.int8))
    for name in ("g.mtx", "g.mtx.gz", "g.mat", "g.npz", "g.npy"):
        graph = read_graph(tmp_path / name)
        assert sparse.issparse(graph) == (name != "g.npy")
        assert get_edge_set(graph) == get_edge_set(NUMBERED)
    with pytest.raises(ValueError, match="zero or untested"):
        read_matrix(tmp_path / "g.mtx")


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("a a\tpp\tb\tc\nb\tpd\tc\n\nd\n", "g.sif"),
        (
            '% note\n*Vertices 4\n1 "a a"\n2 b\n3 c 0.1 0.2\n4 d\n*Arcs\n*Edges\n1 2\n1 3\n2 3',
            "g.net",
        ),
        ('*Network x\n*vertices 4\n1 "a a"\n2 b\n3 c\n4 d\n*Edgeslist\n1 2 3\n2 3\n', "g.net"),
        (
            '*Vertices 4\n1 "a a"\n2 b\n3 c\n4 d\n*Matrix\n0 1 1 0\n1 0 1 0\n1 1 0 0\n0 0 0 0',
            "g.net",
        ),
    ],
)
def test_sif_and_pajek_dialects(read, text, name):
    graph = read(text, name)
    assert list(graph) == ["a a", "b", "c", "d"] and not graph.is_directed()
    assert list(graph.edges()) == [("a a", "b"), ("a a", "c"), ("b", "c")]


def test_direction_and_repeats(read):
    assert list(read("a pp b\nc pp b\n", "g.sif", directed=True).edges()) == [
        ("a", "b"),
        ("c", "b"),
    ]
    mixed = read("*Vertices 3\n*Arcs\n1 2\n*Edges\n2 3\n", "g.net")
    assert sorted(mixed.edges()) == [("1", "2"), ("2", "3"), ("3", "2")]
    assert len(read("*Vertices 2\n1 x\n2 x\n*Edges\n1 2\n", "g.net")) == 2
    edge = "edge [ source 1 target 2 value 3 ]"
    graph = read(f"graph\n[ node [ id 1 ] node [ id 2 ] {edge} {edge} ]", "g.gml")
    assert list(graph.edges(data="weight")) == [(1, 2, 3)] * 2


@pytest.mark.parametrize(
    "text",
    [
        "% sym\n% 30 12\n" + EDGES.to_csv(sep=" ", header=False, index=False) + "% end\n",
        "# 30\n" + EDGES.to_csv(sep=" ", header=False, index=False).replace("\n", "\n# x\n", 3),
        "\n".join(nx.generate_edgelist(NUMBERED)),
        EDGES.set_axis(["node1", "node2"], axis=1)
        .assign(p=0.5, r=0.1)
        .iloc[:, [2, 0, 1, 3]]
        .to_csv(),
        EDGES.set_axis(["Gene A", "Gene B"], axis=1).to_csv(index_label="id"),
        EDGES.assign(timestamp=1e9 + EDGES.index).to_csv(index=False),
    ],
)
def test_comments_and_other_columns_are_not_nodes(read, text):
    assert get_edge_set(read(text, "g.txt")) == get_edge_set(NUMBERED)


def test_hashtags_and_numbered_names_are_nodes(read):
    assert len(read("#a #b\n#b #c\n#c #a\n", "g.txt")) == 3
    assert len(read("gene1 gene2\ngene2 gene3\n", "g.txt")) == 2


def test_weights_are_selected(read):
    assert read("1 2 {'weight': 2.5}\n2 3 {}\n3 1 {}\n", "g.txt").weight.tolist() == [2.5, 1, 1]
    text = "from,to,weight,n\na,b,2,7\nb,c,3,8\n"
    assert read(text, "g.csv", weight="n").weight.tolist() == [7, 8]
    assert "weight" not in read(text, "g.csv", weight="none")


@pytest.mark.parametrize(
    ("table", "has_header", "endpoints"),
    [
        (EDGES.reset_index(), True, ["a", "b"]),
        (EDGES.reset_index(), False, ["2", "3"]),
        (EDGES.assign(score=0.5)[["score", "a", "b"]], True, ["a", "b"]),
        (EDGES.assign(kind=1 + EDGES.index % 2)[["a", "kind", "b"]], True, ["a", "b"]),
        (EDGES.assign(kind="pp")[["a", "kind", "b"]], False, ["1", "3"]),
    ],
)
def test_unclear_endpoints_are_an_error_with_working_advice(tmp_path, table, has_header, endpoints):
    table.to_csv(tmp_path / "g.csv", index=False, header=has_header)
    with pytest.raises(ValueError, match="choose the endpoints") as error:
        read_edges(tmp_path / "g.csv")
    assert f"endpoints={endpoints}" in str(error.value)
    edges = read_edges(tmp_path / "g.csv", endpoints=endpoints)
    assert edges[["source", "target"]].values.tolist() == EDGES.values.tolist()


def test_two_sets_of_nodes(read):
    text = "bee,plant,visits\nb1,p1,3\nb1,p2,1\nb2,p1,4\n"
    with pytest.raises(ValueError, match=r"endpoints=\['bee', 'plant'\]"):
        read(text, "g.csv")
    assert read(text, "g.csv", bipartite=True).weight.tolist() == [3, 1, 4]
    matrix = read(",p1,p2\n1,1,0\n2,0,1\n3,1,1\n4,0,1\n", "g.csv", matrix=True, bipartite=True)
    assert matrix.index.tolist() == [*"1234"] and matrix.columns.tolist() == ["p1", "p2"]
