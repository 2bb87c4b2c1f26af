"""The input layouts of a graph."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import nsbm
from nsbm import simulate
from nsbm.inputs.graphs import validate_graph

NAMES = np.array([f"node {number}" for number in range(120)])
# Its partition has many local optima, so the search's path shows in the result.
MATRIX = simulate.small_world_graph(120, 4, 0.15)


def make_edge_list(*rows, columns=("source", "target")):
    return pd.DataFrame(rows, columns=list(columns))


def make_layouts():
    rng = np.random.default_rng(0)
    edges = rng.permutation(NAMES[np.transpose(sparse.triu(MATRIX).nonzero())])
    frame = pd.DataFrame(MATRIX.toarray(), NAMES, NAMES)
    return {
        "networkx": nx.Graph(edges.tolist()),
        "dense": MATRIX.toarray(),
        "boolean": MATRIX.toarray() > 0,
        "lists": MATRIX.toarray().tolist(),
        "legacy sparse": sparse.coo_matrix(MATRIX),
        "one triangle": sparse.tril(MATRIX),
        "labelled, rows shuffled": frame.iloc[rng.permutation(120)],
        "edge table": pd.DataFrame(edges[:, ::-1], columns=["Target", "Source"]),
        "both directions": pd.DataFrame(np.r_[edges, edges[:, ::-1]], columns=["from", "to"]),
        "categories": pd.DataFrame(edges).astype("category"),
        "pairs": [tuple(edge) for edge in edges],
    }


@pytest.mark.parametrize("layout", make_layouts())
@pytest.mark.filterwarnings("error")
def test_every_layout_gives_the_same_partition(layout):
    clustering = nsbm.cluster(make_layouts()[layout], n_runs=1)
    labels = (
        clustering.labels
        if isinstance(clustering.names, pd.RangeIndex)
        else clustering.nodes.block[NAMES]
    )
    np.testing.assert_array_equal(labels, nsbm.cluster(MATRIX, n_runs=1).labels)


def test_loops_and_repeats_are_dropped_with_a_count():
    rows = [("a", "a"), ("a", "b"), ("a", "b"), ("b", "a"), ("b", "c"), ("d", "d")]
    for graph in (make_edge_list(*rows), nx.MultiGraph(rows)):
        with pytest.warns(UserWarning, match="2 loops and 2 repeated"):
            clustering = nsbm.cluster(graph)
        assert clustering.nodes.degree.to_dict() == {"a": 1, "b": 2, "c": 1, "d": 0}
        assert clustering.settings["dropped_loops"] == clustering.settings["dropped_repeats"] == 2


def test_direction_is_modelled_or_dropped_on_request():
    graph = nx.gnp_random_graph(30, 0.2, seed=0, directed=True)
    for layout in (graph, nx.to_numpy_array(graph), nx.to_pandas_edgelist(graph)):
        assert validate_graph(layout).directed
        assert validate_graph(layout).adjacency.nnz == graph.size()
        assert (
            validate_graph(layout, directed=False).adjacency.nnz == 2 * graph.to_undirected().size()
        )
    path = make_edge_list((1, 2), (2, 3))
    assert not validate_graph(path).directed
    assert validate_graph(path, directed=True).adjacency.nnz == 2


@pytest.mark.parametrize(
    "graph",
    [
        np.array([[0, 0.5, 1], [0.5, 0, 0], [1, 0, 0]]),
        sparse.csr_array([[0, -2, 1], [-2, 0, 0], [1, 0, 0]]),
        nx.Graph([(0, 1, {"weight": 3}), (0, 2)]),
        make_edge_list((0, 1, 2), (0, 2, 1), (1, 2, 0), columns=("source", "target", "weight")),
        make_edge_list(("x", "y", 0.3), ("x", "z", 1), columns=("a", "b", "score")),
    ],
)
def test_weights_are_never_binarised_silently(graph):
    with pytest.raises(ValueError, match="binarize=True"):
        nsbm.cluster(graph)
    assert nsbm.cluster(graph, binarize=True).nodes.degree.tolist() == [2, 1, 1]


def test_nodes_adds_the_isolated_ones_in_order():
    clustering = nsbm.cluster(make_edge_list(("b", "c")), nodes=["a", "c", "b"])
    assert list(clustering.nodes.degree.items()) == [("a", 0), ("c", 1), ("b", 1)]
    with pytest.raises(ValueError, match="add 'b'"):
        nsbm.cluster(make_edge_list(("b", "c")), nodes=["a", "c"])


def test_special_node_names_are_preserved():
    assert validate_graph(make_edge_list(("007", "7"), ("NA", "=1+1"))).names.tolist() == [
        "007",
        "7",
        "NA",
        "=1+1",
    ]
    assert validate_graph(make_edge_list((1, "2"), (2, "x"))).names.tolist() == ["1", "2", "x"]
    grid = nx.grid_2d_graph(3, 3)
    assert nx.utils.edges_equal(nsbm.cluster(grid).to_networkx().edges, grid.edges)


def test_input_is_not_modified():
    matrix = sparse.csr_array(np.array([[5.0, 2], [2, 0]]))
    with pytest.warns(UserWarning, match="dropped 1 loop$"):
        nsbm.cluster(matrix, binarize=True)
    assert matrix.data.tolist() == [5, 2, 2]


@pytest.mark.parametrize(
    ("graph", "message"),
    [
        ("edges.csv", "must be a networkx graph"),
        ([[0, 1], [1]], "must be a networkx graph"),
        (np.zeros((5, 7)), "must be square"),
        (sparse.csr_array((5, 7)), "must be square"),
        (nx.Graph(), "1 to 10,000,000 nodes"),
        (sparse.coo_array((10**9, 10**9)), "1 to 10,000,000 nodes"),
        (np.array([[0, np.nan], [np.nan, 0]]), "missing"),
        (make_edge_list(("a", "b"), ("c", None)), "row 1 .* lacks"),
        (pd.DataFrame(np.eye(2), ["a", "b"], ["a", "c"]), "no row is named 'c'"),
        (pd.DataFrame(np.eye(2), ["a", "a"], ["a", "a"]), "repeated 'a'"),
    ],
)
def test_invalid_graphs_raise(graph, message):
    with pytest.raises((ValueError, TypeError), match=message):
        nsbm.cluster(graph, binarize=True)


def test_unnamed_endpoints_must_be_evident():
    edges = make_edge_list(
        *(("n0", "binds", f"n{index}") for index in range(1, 6)),
        ("n1", "binds", "n2"),
        columns="abc",
    )
    with pytest.raises(ValueError, match=r"source and target, such as 'a'.*'c'"):
        nsbm.cluster(edges)
