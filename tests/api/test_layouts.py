"""`nsbm.infer` on bipartite and directed matrices."""

import networkx
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import nsbm
from nsbm.sources import as_statistics


def simulate_screen(seed, shape=(30, 90), effect=2.5):
    """Return scores whose first third of rows and of columns form a dense block, and the truth."""
    rng = np.random.default_rng(seed)
    connectivity = np.full(shape, 0.005)
    connectivity[: shape[0] // 3, : shape[1] // 3] = 0.6
    truth = rng.random(shape) < connectivity
    scores = pd.DataFrame(rng.standard_normal(shape) + effect * truth)
    return scores.add_prefix("drug", axis=0).add_prefix("gene"), truth


SCREEN, _ = simulate_screen(0, effect=4)


@pytest.mark.parametrize(("layout", "shape"), [("bipartite", (24, 420)), ("directed", (60, 60))])
def test_fdr_holds_with_more_power_than_bh(layout, shape, assert_fdr_controlled):
    proportions = []
    for seed in range(6):
        scores, truth = simulate_screen(seed, shape)
        edges = nsbm.infer(scores.to_numpy(), layout=layout, n_jobs=1).edges
        baseline = nsbm.baselines.benjamini_hochberg(scores.to_numpy(), layout=layout).edges
        is_true = truth[edges.source, edges.target]
        assert is_true.sum() > 1.5 * truth[baseline.source, baseline.target].sum()
        proportions.append(1 - is_true.mean())
    assert_fdr_controlled(proportions, 0.1, max_standard_error=0.015)


def test_a_bipartite_result_has_blocks_for_each_side():
    network = nsbm.infer(SCREEN, layout="bipartite")
    assert np.mean(network.labels == np.repeat([3, 2, 1, 0], [10, 20, 30, 60])) > 0.97
    assert not set(network.labels[:30]) & set(network.labels[30:])
    assert network.nodes.side.tolist() == ["row"] * 30 + ["column"] * 90
    pd.testing.assert_frame_equal(network.statistics, SCREEN)
    edges = network.edges.set_index(["source", "target"])
    assert_array_equal(SCREEN.stack()[edges.index], edges.statistic)
    assert_array_equal(network.adjacency.toarray()[:30, 30:], network.qvalues <= 0.1)


def test_a_row_and_a_column_may_share_a_name():
    network = nsbm.infer(SCREEN.to_numpy(), layout="bipartite")
    graph = network.to_networkx()
    assert (len(graph), graph.number_of_edges()) == (120, network.n_edges)
    source, target = network.edges.loc[0, ["source", "target"]].astype(int)
    assert graph.has_edge(f"row:{source}", f"column:{target}")


def test_a_directed_result_keeps_the_direction_and_omits_loops():
    z = np.random.default_rng(1).standard_normal((30, 30)) + np.diag(np.full(30, 9))
    z[:10, 10:20] += 6
    network = nsbm.infer(z, 0.001, layout="directed")
    expected = np.zeros((30, 30))
    expected[:10, 10:20] = 1
    assert_array_equal(network.adjacency.toarray(), expected)
    assert np.isnan(np.diag(network.qvalues)).all()
    nodes = network.nodes
    assert_array_equal(nodes[["out_degree", "in_degree"]].T, [expected.sum(1), expected.sum(0)])
    assert_array_equal(nodes.source_block, np.repeat([1, 0, 0], 10))
    assert_array_equal(nodes.target_block, np.repeat([0, 1, 0], 10))
    assert network.n_blocks == 3
    assert isinstance(network.to_networkx(), networkx.DiGraph)


def test_directed_rows_may_be_some_of_the_columns():
    knockouts = SCREEN.set_axis([f"gene{index}" for index in range(89, 59, -1)])
    network = nsbm.infer(knockouts, layout="directed")
    assert sorted(network.names) == sorted(SCREEN.columns)
    is_loop = np.equal.outer(knockouts.index.to_numpy(), knockouts.columns.to_numpy())
    pd.testing.assert_frame_equal(network.statistics, knockouts.mask(is_loop))
    assert (network.nodes.source_block < 0).sum() == 60


@pytest.mark.parametrize("names", [["source", "target", "z"], ["Source", "Target", "Z"]])
@pytest.mark.parametrize("dtype", [object, "string", "string[pyarrow]", "category"])
@pytest.mark.parametrize("layout", ["bipartite", "symmetric"])
def test_a_table_of_pairs_equals_its_matrix(names, dtype, layout):
    table = SCREEN.stack().reset_index().set_axis(names, axis=1)
    table = table.astype(dict.fromkeys(names[:2], dtype)).iloc[:, ::-1]
    statistics = as_statistics(table, layout=layout)
    assert statistics.names.tolist() == [*SCREEN.index, *SCREEN.columns]
    assert_array_equal(statistics.z[~np.isnan(statistics.z)], SCREEN.to_numpy().ravel())


def test_signs_are_aligned_on_both_axes():
    pvalues = SCREEN.abs().apply(stats.norm.sf) * 2
    for signs in SCREEN.iloc[::-1, ::-1], SCREEN.to_numpy():
        z = as_statistics(pvalues, kind="p", signs=signs, layout="bipartite").z
        assert_allclose(z, SCREEN.to_numpy().ravel())


@pytest.mark.parametrize("shape", [(1, 1), (1, 50), (50, 1), (2, 2)])
def test_the_smallest_rectangles(shape):
    z = np.random.default_rng(2).standard_normal(shape)
    z[0, 0] = 8
    edges = nsbm.infer(z, 0.01, layout="bipartite").edges
    assert edges[["source", "target"]].to_numpy().tolist() == [[0, 0]]


@pytest.mark.parametrize(
    ("values", "options", "message"),
    [
        (SCREEN, {"layout": "directed"}, "No row has the name of a column"),
        (SCREEN.to_numpy(), {"layout": "directed"}, "needs the names"),
        (SCREEN.to_numpy().ravel(), {"layout": "bipartite"}, "takes a matrix"),
        (SCREEN.rename(index={"drug1": "drug0"}), {"layout": "bipartite"}, "repeated 'drug0'"),
        (SCREEN, {"layout": "bipartite", "kind": "p"}, r"\('drug\d+', 'gene\d+'\)"),
        (SCREEN, {"layout": "bipartite", "kind": "t", "df": SCREEN.T}, "same shape"),
    ],
)
def test_invalid_input_raises(values, options, message):
    with pytest.raises(ValueError, match=message):
        nsbm.infer(values, **options)
