"""The entry point `nsbm.cluster` and its result."""

import json
import subprocess
import sys

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy.cluster import hierarchy

import nsbm
from beamcore._base.edge_set import EdgeSet
from nsbm import simulate
from nsbm.models.bernoulli.model import BernoulliModel

MODULES = np.arange(240) // 40
NESTED = simulate.block_graph(
    MODULES, 0.005 + 0.1 * np.kron(np.eye(2), np.ones((3, 3))) + 0.5 * np.eye(6)
)


def compute_purity(labels, groups):
    """Return the fraction of the nodes in the majority group of their block."""
    return pd.crosstab(np.asarray(labels), np.asarray(groups)).max(axis=1).sum() / len(labels)


def test_two_cliques():
    clustering = nsbm.cluster(nx.disjoint_union(nx.complete_graph(5), nx.complete_graph(5)))
    np.testing.assert_array_equal(clustering.connectivity, np.eye(2))
    assert repr(clustering).startswith("Clustering(10 nodes, 20 edges, 2 blocks, ICL -")
    assert json.loads(json.dumps(clustering.settings))["p"] == 10
    assert isinstance(clustering, EdgeSet)


def test_cuts_match_scipy_fcluster():
    clustering = nsbm.cluster(NESTED)
    assert (clustering.n_blocks, compute_purity(clustering.labels, MODULES)) == (6, 1)
    assert clustering.icl == pytest.approx(
        BernoulliModel(NESTED).compute_criterion(clustering.labels)
    )
    assert compute_purity(clustering.cut(2), MODULES // 3) == 1
    assert len(hierarchy.dendrogram(clustering.linkage, no_plot=True)["leaves"]) == 6
    for count in range(1, 7):
        scipy_labels = hierarchy.fcluster(clustering.linkage, count, "maxclust")[clustering.labels]
        assert (
            compute_purity(clustering.cut(count), scipy_labels)
            == compute_purity(scipy_labels, clustering.cut(count))
            == 1
        )
    loss = clustering.icl - BernoulliModel(NESTED).compute_criterion(clustering.cut(2))
    assert clustering.linkage[-2, 2] == pytest.approx(loss)
    with pytest.raises(ValueError, match="1 to 6 blocks"):
        clustering.cut(7)


@pytest.mark.parametrize("count", [1, 2, 6, 9])
def test_a_fixed_number_of_blocks(count):
    clustering = nsbm.cluster(NESTED, n_blocks=count)
    assert clustering.n_blocks == count
    assert (
        compute_purity(clustering.labels, MODULES // 3 if count == 2 else MODULES) == 1
        or count == 1
    )


def test_direction_alone_can_define_blocks():
    labels = np.arange(90) % 3
    probabilities = (0.05 * np.eye(3) + 0.1 * np.roll(np.eye(3), 1, axis=1))[labels][:, labels]
    graph = (np.random.default_rng(0).random((90, 90)) < 3 * probabilities) & ~np.eye(
        90, dtype=bool
    )
    clustering = nsbm.cluster(graph)
    assert (clustering.n_blocks, compute_purity(clustering.labels, labels)) == (3, 1)
    source, target = clustering.labels[:2]
    assert clustering.connectivity[source, target] == pytest.approx(0.3, abs=0.05)
    assert clustering.connectivity[target, source] == 0
    assert clustering.to_networkx().size() == clustering.n_edges == graph.sum()


def test_degree_correction_prevents_blocks_by_degree():
    rng = np.random.default_rng(0)
    labels = np.arange(400) % 2
    propensities = rng.exponential(size=400)
    probabilities = np.outer(propensities, propensities) * np.where(
        labels[:, None] == labels, 0.08, 0.01
    )
    graph = np.triu(rng.random((400, 400)) < probabilities, 1)
    clustering = nsbm.cluster(graph, degree_corrected=True)
    has_edges = clustering.nodes.degree.to_numpy() > 0
    assert clustering.n_blocks == 2
    assert compute_purity(clustering.labels[has_edges], labels[has_edges]) > 0.93
    assert nsbm.cluster(graph).n_blocks > 4


def test_isolated_node_has_the_block_proportions_as_memberships():
    graph = nx.disjoint_union(nx.complete_graph(30), nx.complete_graph(30))
    graph.add_node("isolated")
    memberships = nsbm.cluster(graph, degree_corrected=True).memberships()
    np.testing.assert_allclose(memberships.loc["isolated"], 0.5)
    assert memberships.iloc[:60].max(axis=1).min() > 0.999


def test_memberships_are_calibrated():
    labels = np.arange(1500) % 2
    clustering = nsbm.cluster(
        simulate.block_graph(labels, [[0.014, 0.002], [0.002, 0.014]]), n_blocks=2
    )
    memberships = clustering.memberships().to_numpy()
    accuracy = compute_purity(memberships.argmax(axis=1), labels)
    assert 0.9 < accuracy < 1
    assert memberships.max(axis=1).mean() == pytest.approx(accuracy, abs=0.01)


@pytest.mark.parametrize("seed", range(40))
def test_labels_are_sorted_by_size_on_any_small_graph(seed):
    rng = np.random.default_rng(seed)
    p = int(rng.choice([1, 2, 3, 8, 25]))
    graph = nx.gnp_random_graph(p, rng.choice([0, 0.1, 0.5, 1]), seed, directed=seed % 2)
    count = int(rng.integers(p)) + 1 if seed % 3 else None
    clustering = nsbm.cluster(graph, n_blocks=count, degree_corrected=seed % 4 > 1, n_runs=1)
    sizes = np.bincount(clustering.labels)
    assert sizes.min() > 0
    assert (np.diff(sizes) <= 0).all()
    assert count in (None, len(sizes))
    assert np.isfinite(clustering.icl)
    assert not clustering.cut(1).any()
    np.testing.assert_allclose(clustering.memberships().sum(axis=1), 1)


def test_result_is_equal_in_another_process_and_on_two_threads():
    call = "nsbm.cluster(nsbm.simulate.small_world_graph(600, 5), n_runs=4, n_jobs={}).labels"
    script = f"import nsbm; print(*{call.format(2)})"
    printed = subprocess.run([sys.executable, "-c", script], capture_output=True, check=True).stdout
    clustering = nsbm.cluster(simulate.small_world_graph(600, 5), n_runs=4, n_jobs=1)
    assert list(map(int, printed.split())) == clustering.labels.tolist()


@pytest.mark.parametrize("option", [{"n_blocks": 0}, {"n_blocks": 241}, {"n_runs": 1.5}])
def test_invalid_options_raise(option):
    with pytest.raises(ValueError, match=f"{next(iter(option))} must be"):
        nsbm.cluster(NESTED, **option)


@pytest.mark.parametrize("directed", [None, False])
def test_the_parties_of_polblogs(real_data, directed):
    edges = pd.read_csv(real_data / "graphs/polblogs_edges.csv")
    nodes = pd.read_csv(real_data / "graphs/polblogs_labels.csv")
    with pytest.warns(UserWarning, match="3 loops"):
        clustering = nsbm.cluster(edges, nodes=nodes.node, degree_corrected=True, directed=directed)
    has_edges = clustering.nodes.degree.to_numpy() > 0
    assert clustering.directed == (directed is None)
    assert (~has_edges).sum() == 266
    assert compute_purity(clustering.cut(2)[has_edges], nodes.label[has_edges]) > 0.93


def test_the_loops_of_email_eu_core(real_data):
    with pytest.warns(UserWarning, match="642 loops"):
        clustering = nsbm.cluster(pd.read_csv(real_data / "graphs/email_eu_core_edges.csv"))
    assert len(clustering.labels) == 1005
    assert clustering.icl > -45197.8  # the better of graph-tool's and greed's partitions


def test_two_weak_blocks_in_a_large_graph():
    labels = np.arange(5000) % 2
    graph = simulate.block_graph(labels, (3.5 + 13 * np.eye(2)) / 5000)
    assert nsbm.cluster(graph).icl > BernoulliModel(graph).compute_criterion(labels)
