import json
import sys
from dataclasses import replace
from xml.etree import ElementTree

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import nsbm
from nsbm.files import read_edges, save
from nsbm.files.cells import escape_formula, normalize_cell
from nsbm.report import render

pytestmark = pytest.mark.usefixtures("short_chains")
SPECIAL_NAMES = [
    "HLA-A",
    "p44/42",
    "NA",
    "a,b",
    "IL1β",
    "007",
    "=1+1",
    "<b>",
    "@x",
    "'-y",
    'R&"D',
    r"$\x$",
]
SPECIAL_NAMES += ["</td><script>document.title='run'</script>"]
FILES = ["edges.csv", "network.graphml", "nodes.csv", "report.html", "result.npz", "run.json"]


@pytest.fixture(scope="module")
def network():
    z = nsbm.simulate.noisy(nx.path_graph(len(SPECIAL_NAMES)), 9, mixed_signs=True).data
    z[0, 1] = z[1, 0] = np.inf
    return nsbm.infer(pd.DataFrame(z, SPECIAL_NAMES, SPECIAL_NAMES), 0.01)


@pytest.fixture(scope="module")
def saved_directory(network, tmp_path_factory):
    directory = tmp_path_factory.mktemp("saved_directory")
    assert [path.name for path in save(network, directory)] == FILES
    return directory


@pytest.fixture
def disable_plots(monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib.figure", None)


def read_files(directory):
    return {path.name: path.read_bytes() for path in directory.iterdir()}


def sort_endpoints(edges):
    return sorted(map(sorted, zip(edges.source, edges.target, strict=True)))


def test_the_record(network, saved_directory):
    record = json.loads((saved_directory / "run.json").read_text(), parse_constant=pytest.fail)
    assert (record["format_version"], record["p"], record["seed"]) == (2, len(SPECIAL_NAMES), 0)
    assert record["settings"] == network.settings and record["files"] == FILES
    assert record["versions"]["nsbm"] == nsbm.__version__


@pytest.mark.filterwarnings("ignore:left out column")
def test_tables_hold_no_formula_and_read_back(network, saved_directory):
    nodes = pd.read_csv(saved_directory / "nodes.csv", dtype=str, keep_default_na=False)
    assert not nodes.node.str.match("[=@+-]").any()
    assert list(map(normalize_cell, nodes.node)) == SPECIAL_NAMES
    assert sort_endpoints(read_edges(saved_directory / "edges.csv")) == sort_endpoints(
        network.edges
    )
    assert [escape_formula(name) for name in ("-1", "-1+1", " =1", "a=1")] == [
        "-1",
        "'-1+1",
        "' =1",
        "a=1",
    ]


def test_networkx_reads_the_graph(network, saved_directory):
    graph = nx.read_graphml(saved_directory / "network.graphml")
    expected = network.to_networkx()
    assert list(graph) == SPECIAL_NAMES and network.n_edges >= len(SPECIAL_NAMES) - 1
    assert dict(graph.nodes(data="block")) == dict(expected.nodes(data="block"))
    assert nx.utils.edges_equal(graph.edges(data=True), expected.edges(data=True))


def test_igraph_reads_the_graph_and_the_table(network, saved_directory):
    igraph = pytest.importorskip("igraph")
    graph = igraph.Graph.Read_GraphML(str(saved_directory / "network.graphml"))
    assert graph.vs["name"] == SPECIAL_NAMES and not graph.is_directed()
    np.testing.assert_array_equal(graph.get_adjacency().data, network.adjacency.toarray())
    np.testing.assert_allclose(graph.es["statistic"], network.edges.statistic)
    table = pd.read_csv(saved_directory / "edges.csv", keep_default_na=False)
    graph = igraph.Graph.DataFrame(table, directed=False, use_vids=False)
    assert sorted(map(normalize_cell, graph.vs["name"])) == sorted(SPECIAL_NAMES)
    np.testing.assert_allclose(graph.es["qvalue"], network.edges.qvalue)


@pytest.mark.usefixtures("disable_plots")
class TestWithoutPlots:
    def test_everything_else_is_written(self, network, tmp_path):
        save(network, tmp_path)
        assert sorted(read_files(tmp_path)) == FILES
        assert ".[plot]" in (tmp_path / "report.html").read_text(encoding="utf-8")

    def test_the_workbook_holds_names_as_text_and_is_removed_by_the_next_save(
        self, network, tmp_path
    ):
        openpyxl = pytest.importorskip("openpyxl")
        (tmp_path / "notes.txt").write_text("mine")
        save(network, tmp_path, excel=True)
        cells = openpyxl.load_workbook(tmp_path / "network.xlsx")["nodes"]["A"][1:]
        assert [(cell.value, cell.data_type) for cell in cells] == [
            (name, "s") for name in SPECIAL_NAMES
        ]
        save(network, tmp_path)
        assert sorted(read_files(tmp_path)) == sorted([*FILES, "notes.txt"])

    def test_a_failure_leaves_nothing(self, network, tmp_path, monkeypatch):
        monkeypatch.setattr(render, "render_report", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            save(network, tmp_path / "new")
        assert not read_files(tmp_path)

    def test_inputs_and_other_files_are_never_replaced(self, network, tmp_path):
        (tmp_path / "edges.csv").write_text("mine")
        with pytest.raises(FileExistsError, match="not from an earlier run"):
            save(network, tmp_path)
        assert read_files(tmp_path) == {"edges.csv": b"mine"}
        save(network, tmp_path / "out")
        (tmp_path / "link.csv").symlink_to(tmp_path / "out" / "edges.csv")
        with pytest.raises(FileExistsError, match="is an input"):
            save(network, tmp_path / "out", inputs=[tmp_path / "link.csv"])

    @pytest.mark.parametrize(
        "names",
        [range(13), [f"\x1b[{k}m\n" for k in range(13)], [("a", k) for k in range(13)]],
        ids=["numbers", "control characters", "tuples"],
    )
    def test_any_names_give_valid_files(self, network, tmp_path, names):
        save(replace(network, names=pd.Index(names)), tmp_path)
        graph = nx.read_graphml(tmp_path / "network.graphml")
        assert (len(graph), graph.size()) == (13, network.n_edges)
        assert len(pd.read_csv(tmp_path / "nodes.csv")) == 13

    def test_the_directory_is_a_keyword_and_other_types_are_rejected(self, network, tmp_path):
        with pytest.raises(TypeError, match="got a DataFrame"):
            save(network.edges, directory=tmp_path)

    def test_igraph_reads_a_graph_with_a_subnormal_number(self, network, tmp_path):
        igraph = pytest.importorskip("igraph")
        lvalues = np.maximum(network.scores.lvalues.astype(float), 5e-324)
        save(replace(network, scores=replace(network.scores, lvalues=lvalues)), tmp_path)
        assert "5e-324" in (tmp_path / "edges.csv").read_text(encoding="utf-8")
        assert min(igraph.Graph.Read_GraphML(str(tmp_path / "network.graphml")).es["lvalue"]) == 0

    def test_parallel_edges_have_their_condition_as_gephis_edge_type(self, tmp_path):
        joint = nsbm.infer_joint(nsbm.simulate.band_conditions((200, 200), p=6, width=1).data)
        save(joint, tmp_path)
        edges = ElementTree.parse(tmp_path / "network.graphml").findall(".//{*}edge")
        assert [edge.get("label") for edge in edges] == joint.edges.condition.tolist()
        assert nx.read_graphml(tmp_path / "network.graphml").size() == joint.n_edges > 5

    @pytest.mark.parametrize("layout", ["bipartite", "directed"])
    def test_rows_and_columns_with_the_same_names(self, layout, tmp_path):
        z = np.random.default_rng(0).normal(size=(12, 12)) + 9 * np.eye(12, k=1)
        network = nsbm.infer(z, layout=layout)
        save(network, tmp_path)
        graph = nx.read_graphml(tmp_path / "network.graphml")
        assert graph.is_directed() == (layout == "directed") and network.n_edges >= 11
        np.testing.assert_array_equal(nx.to_numpy_array(graph), network.adjacency.toarray())

    def test_a_directed_clustering(self, tmp_path):
        save(nsbm.cluster(nx.DiGraph([("a", "b"), ("b", "c")])), tmp_path)
        graph = nx.read_graphml(tmp_path / "network.graphml")
        assert graph.is_directed() and list(graph.edges) == [("a", "b"), ("b", "c")]
