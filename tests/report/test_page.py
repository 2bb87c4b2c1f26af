"""The static parts of the report."""

import re
from dataclasses import replace

import networkx as nx
import pytest

import nsbm
from nsbm.plots.diagram import Diagram
from nsbm.report import explorer, figures


@pytest.fixture(autouse=True)
def skip_drawing(monkeypatch):
    """Replace each image by the name of its plot."""
    monkeypatch.setattr(
        figures, "_render_figure", lambda draw, caption: figures.Figure(draw.func.__name__, caption)
    )


@pytest.fixture(scope="module")
def network():
    return nsbm.infer(nsbm.simulate.noisy_blocks(40, [[0.6, 0.02], [0.02, 0.6]], 5).data)


def render_page(result, directory):
    nsbm.save(result, directory)
    return (directory / "report.html").read_text(encoding="utf-8").partition("<script")[0]


def list_panels(page):
    return set(re.findall(r"<h2>(\w+)", page) + re.findall(r"base64,(\w+)", page))


def test_panels_with_nothing_to_show_are_omitted(network, tmp_path):
    common = {"Diagnostics", "Methods", "Settings", "mixture"}
    edges = {"Edges", "Nodes", "Modules", "discoveries"}
    blocks = {"Blocks", "connectivity", "statistics"}
    assert list_panels(render_page(network, tmp_path)) == common | edges | blocks
    one_block = replace(network, labels=0 * network.labels)
    assert list_panels(render_page(one_block, tmp_path)) == common | edges
    empty = nsbm.infer(nsbm.simulate.noisy("empty", p=12).data / 3, kind="z")
    assert list_panels(render_page(empty, tmp_path)) == common
    assert (tmp_path / "report.html").stat().st_size < 20_000


@pytest.mark.parametrize(
    ("change", "advice"), [({"converged": False}, "--chains"), ({"null_sd": 1.4}, "confounders")]
)
def test_a_doubtful_diagnostic_comes_first_with_advice(network, change, advice, tmp_path):
    assert advice not in render_page(network, tmp_path)
    doubtful = replace(network, diagnostics=replace(network.diagnostics, **change))
    page = render_page(doubtful, tmp_path)
    assert page.index("<h1>") < page.index(advice) < page.index('id="summary"')


def test_a_page_that_cannot_hold_all_edges_keeps_the_smallest_qvalues(network, monkeypatch):
    monkeypatch.setattr(explorer, "MAX_EDGE_ROWS", 50)
    nodes = network.nodes.reset_index()
    data = explorer.build_explorer_data(network, Diagram.from_result(network), nodes)
    (view,) = data["views"]
    assert (data["maxAlpha"], view["omittedCount"]) == (0.1, network.n_edges - 50)
    assert view["minOmittedQvalue"] == sorted(network.edges.qvalue)[50]


def test_control_characters_in_names_are_escaped(tmp_path):
    graph = nx.relabel_nodes(nx.barbell_graph(5, 0), lambda node: f"\x1b{node}")
    assert "\\x1b4" in render_page(nsbm.cluster(graph), tmp_path)
