"""The columns `module` and `strength`."""

import subprocess
import sys

import networkx as nx
import numpy as np
import pytest

from nsbm.results.modules import NO_MODULE, compute_node_columns


def draw_edges(node_count, edge_count):
    rng = np.random.default_rng(0)
    sources = rng.integers(node_count, size=edge_count)
    targets = (sources + rng.integers(1, node_count, edge_count)) % node_count
    return sources, targets, rng.standard_normal(edge_count)


@pytest.mark.parametrize("scale", [1e-12, 1, 1e12])
def test_weights_define_the_modules_of_a_complete_graph(scale):
    groups = np.repeat([1, 0], [4, 6])
    sources, targets = np.triu_indices(10, 1)
    effects = scale * np.where(groups[sources] == groups[targets], -1, 0.05)
    columns = compute_node_columns(sources, targets, effects, 11)
    assert columns["module"].tolist() == [*groups, NO_MODULE]
    np.testing.assert_allclose(columns["strength"] / scale, [3.3] * 4 + [5.2] * 6 + [0])


def test_network_without_edges_has_no_module():
    indices = np.zeros(0, int)
    columns = compute_node_columns(indices, indices, np.zeros(0), 3)
    assert columns["module"].tolist() == [NO_MODULE] * 3
    assert columns["strength"].tolist() == [0] * 3


@pytest.mark.parametrize(
    ("effects", "expected"),
    [
        ([-np.inf, 1, 3, np.nan], [3, 1, 3, 2]),
        ([np.inf] * 4, [1] * 4),
        ([0, 1, 1, 1], [0, 1, 1, 1]),
    ],
)
def test_strengths_are_finite(effects, expected):
    columns = compute_node_columns(np.arange(4), np.arange(4, 8), np.array(effects), 8)
    assert columns["strength"].tolist() == expected * 2
    assert ((columns["module"] == NO_MODULE) == (columns["strength"] == 0)).all()


def test_modularity_is_at_least_that_of_louvain():
    sources, targets, effects = draw_edges(300, 600)
    modules = compute_node_columns(sources, targets, effects, 300)["module"]
    graph = nx.MultiGraph()
    graph.add_weighted_edges_from(zip(sources, targets, np.abs(effects), strict=True))
    communities = [np.flatnonzero(modules == module) for module in range(modules.max() + 1)]
    expected = nx.community.modularity(graph, nx.community.louvain_communities(graph, seed=0))
    assert nx.community.modularity(graph, communities) >= expected


def test_modules_do_not_depend_on_node_order_or_direction():
    sources, targets, effects = draw_edges(300, 600)
    order = np.random.default_rng(1).permutation(300)
    expected = compute_node_columns(sources, targets, effects, 300)["module"]
    permuted = compute_node_columns(order[targets], order[sources], effects, 300)["module"]
    np.testing.assert_array_equal(permuted[order], expected)


def test_modules_are_equal_in_another_process():
    sources, targets = nx.adjacency_matrix(nx.grid_graph([12, 12])).nonzero()
    script = (
        "from numpy import array, ones; from nsbm.results.modules import compute_node_columns;"
        f"edges = array({sources.tolist()}), array({targets.tolist()}), ones({len(sources)});"
        "print(*compute_node_columns(*edges, 144)['module'])"
    )
    output = subprocess.run([sys.executable, "-c", script], capture_output=True, check=True).stdout
    expected = compute_node_columns(sources, targets, np.ones(len(sources)), 144)["module"]
    assert list(map(int, output.split())) == expected.tolist()
