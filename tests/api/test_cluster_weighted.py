"""`nsbm.cluster` on weighted and on bipartite graphs."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.cluster import hierarchy

import nsbm

GROUPS = np.repeat([0, 1, 2], [40, 30, 20])
IS_WITHIN = GROUPS[:, None] == GROUPS
ROW_GROUPS = np.repeat([0, 1], [25, 15])
COLUMN_GROUPS = np.repeat([0, 1, 2], [30, 20, 10])
MEANS = np.array([[0.9, 0.05, 0.5], [0.05, 0.9, 0.95]])[ROW_GROUPS][:, COLUMN_GROUPS]
BIPARTITE_LABELS = np.r_[np.array([1, 3])[ROW_GROUPS], np.array([0, 2, 4])[COLUMN_GROUPS]]


def symmetrize_upper(matrix):
    return np.triu(matrix, 1) + np.triu(matrix, 1).T


def draw_weights(name, is_within):
    rng = np.random.default_rng(0)
    draws = {
        "normal": lambda: rng.normal(1.5 * is_within),
        "spread": lambda: rng.normal(0, 1 + 3 * is_within),
        "log-normal": lambda: rng.lognormal(3 * is_within, 2),
        "Poisson": lambda: rng.poisson(0.5 + 1.5 * is_within),
        "geometric": lambda: rng.geometric(1 / (20 + 100 * is_within)),
    }
    return symmetrize_upper(draws[name]())


@pytest.mark.parametrize(
    ("name", "weight_type", "expected_model"),
    [
        ("normal", "real", "normal"),
        ("spread", "real", "normal"),
        ("log-normal", "real", "normal after log"),
        ("Poisson", "count", ""),
        ("geometric", "count", "negative binomial of size 1"),
    ],
)
def test_planted_blocks_are_recovered_and_none_is_invented(name, weight_type, expected_model):
    matrix = draw_weights(name, IS_WITHIN)
    clustering = nsbm.cluster(matrix, weight_type="auto", n_runs=1)
    np.testing.assert_array_equal(clustering.labels, GROUPS)
    assert clustering.settings["weight_type"] == weight_type
    assert clustering.settings["weight_model"].endswith(expected_model)
    np.testing.assert_array_equal(clustering.weights.toarray(), matrix)
    np.testing.assert_array_equal(clustering.memberships().to_numpy().argmax(axis=1), GROUPS)
    within = matrix[:40, :40]
    assert clustering.mean_weights[0, 0] == pytest.approx(within[within != 0].mean())
    np.testing.assert_allclose(clustering.nodes.strength, np.abs(matrix).sum(axis=1))
    null_matrix = draw_weights(name, 0 * IS_WITHIN)
    assert nsbm.cluster(null_matrix, weight_type=weight_type, n_runs=1).n_blocks == 1


@pytest.mark.parametrize("scale", [1e-200, -1, 1e200])
def test_blocks_do_not_depend_on_the_unit_or_on_an_outlier(scale):
    matrix = draw_weights("normal", IS_WITHIN)
    matrix[0, 50] = matrix[50, 0] = 1e3
    clustering = nsbm.cluster(scale * matrix, weight_type="real", n_runs=1)
    assert len(set(zip(clustering.cut(3), GROUPS, strict=True))) == 3


def test_every_layout_and_order_gives_the_same_partition():
    rng = np.random.default_rng(0)
    matrix = symmetrize_upper(rng.normal(0.6 * IS_WITHIN))
    expected = nsbm.cluster(matrix, weight_type="real", n_runs=1)
    edges = expected.edges.sample(frac=1, random_state=0)
    rounded = matrix * (1 + 1e-14 * np.tri(90))
    for graph in (edges, expected.to_networkx(), sparse.tril(matrix), rounded):
        clustering = nsbm.cluster(graph, weight_type="real", n_runs=1)
        assert not clustering.directed
        np.testing.assert_array_equal(clustering.nodes.block.sort_index(), expected.labels)


def test_asymmetric_weights_are_directed():
    matrix = np.random.default_rng(0).normal(np.sign(GROUPS[:, None] - GROUPS)) * (1 - np.eye(90))
    clustering = nsbm.cluster(matrix, weight_type="real", n_runs=1)
    assert clustering.directed
    np.testing.assert_array_equal(clustering.labels, GROUPS)
    assert clustering.mean_weights[1, 0] > 0.8 > -0.8 > clustering.mean_weights[0, 1]
    undirected = nsbm.cluster(matrix, weight_type="real", directed=False, n_runs=1)
    np.testing.assert_allclose(undirected.weights.toarray(), (matrix + matrix.T) / 2)
    assert undirected.n_blocks == 1


def test_degree_correction_prevents_blocks_by_strength():
    rng = np.random.default_rng(0)
    propensities = 0.2 + rng.exponential(size=90)
    matrix = symmetrize_upper(
        rng.poisson(np.outer(propensities, propensities) * (1 + 4 * IS_WITHIN))
    )
    corrected = nsbm.cluster(matrix, weight_type="count", degree_corrected=True, n_runs=1)
    np.testing.assert_array_equal(corrected.cut(3), GROUPS)
    assert nsbm.cluster(matrix, weight_type="count", n_runs=1).n_blocks > 2 * corrected.n_blocks


def test_repeated_counts_add_up_and_repeated_real_weights_must_agree():
    rows = [("a", "b", 2), ("a", "b", 3), ("b", "a", 1), ("b", "c", 4)]
    edges = pd.DataFrame(rows, columns=["source", "target", "weight"])
    assert nsbm.cluster(edges, weight_type="count").edges.weight.tolist() == [6, 4]
    unweighted = edges.drop(columns="weight")
    assert nsbm.cluster(unweighted, weight_type="count").edges.weight.tolist() == [3, 1]
    for table in (edges, edges.iloc[1:]):
        with pytest.raises(ValueError, match="is repeated with the weights"):
            nsbm.cluster(table, weight_type="real")
    with pytest.warns(UserWarning, match="2 repeated edges"):
        clustering = nsbm.cluster(edges.assign(weight=[0.5, 0.5, 0.5, 2]), weight_type="real")
    assert clustering.edges.weight.tolist() == [0.5, 2]


def test_bipartite_layouts_give_the_planted_blocks():
    matrix = np.random.default_rng(0).random(MEANS.shape) < MEANS
    frame = pd.DataFrame(matrix).rename(index="drug {}".format, columns="gene {}".format)
    expected = nsbm.cluster(frame, bipartite=True, n_runs=1)
    np.testing.assert_array_equal(expected.labels, BIPARTITE_LABELS)
    assert expected.nodes.side.tolist() == ["row"] * 40 + ["column"] * 60
    assert expected.edges.source.str.startswith("drug").all()
    assert expected.n_edges == matrix.sum()
    assert expected.connectivity[1, 0] == pytest.approx(matrix[:25, :30].mean())
    assert np.isnan(expected.connectivity[0, 2])
    for graph in (expected.edges, expected.to_networkx()):
        blocks = nsbm.cluster(graph, bipartite=True, n_runs=1).nodes.block
        np.testing.assert_array_equal(blocks[expected.names], BIPARTITE_LABELS)
    unnamed = nsbm.cluster(sparse.csr_array(matrix), bipartite=True, n_runs=1)
    assert unnamed.names[[0, 40]].tolist() == ["row:0", "column:0"]
    np.testing.assert_array_equal(expected.cut(2), 1 - expected.sides)
    assert hierarchy.is_valid_linkage(expected.linkage) and np.isfinite(expected.linkage).all()
    with pytest.raises(ValueError, match="2 to 5 blocks"):
        expected.cut(1)


@pytest.mark.parametrize("seed", range(60))
def test_labels_are_valid_on_any_small_graph(seed):
    rng = np.random.default_rng(seed)
    bipartite = seed % 2 == 1
    shape = rng.choice([1, 2, 3, 12], 2) if bipartite else np.repeat(rng.choice([1, 2, 3, 12]), 2)
    weight_type = (None, "real", "count")[seed % 3]
    matrix = (rng.random(shape) < rng.choice([0, 0.15, 0.5, 1])) * 1.0
    if weight_type:
        matrix *= rng.integers(1, rng.choice([2, 3, 1000]), shape)
    if not bipartite:
        np.fill_diagonal(matrix, 0)
    counts = [int(rng.integers(size)) + 1 for size in shape[: 1 + bipartite]]
    n_blocks = (counts if bipartite else counts[0]) if seed % 5 < 2 else None
    clustering = nsbm.cluster(
        matrix,
        bipartite=bipartite,
        weight_type=weight_type,
        n_blocks=n_blocks,
        degree_corrected=seed % 4 > 1,
        n_runs=1,
    )
    sizes = np.bincount(clustering.labels)
    assert sizes.min() > 0 and (np.diff(sizes) <= 0).all()
    assert np.isfinite(clustering.icl) and np.isfinite(clustering.linkage).all()
    memberships = clustering.memberships().to_numpy()
    np.testing.assert_allclose(memberships.sum(axis=1), 1)
    sides = np.split(clustering.labels, shape[:1]) if bipartite else [clustering.labels]
    assert sum(len(set(labels)) for labels in sides) == clustering.n_blocks
    assert n_blocks is None or [len(set(labels)) for labels in sides] == counts
    assert not bipartite or not memberships[: shape[0], sides[1]].any()


@pytest.mark.parametrize(
    ("graph", "options", "message"),
    [
        ([[0, 2], [2, 0]], {}, "has 2; pass weight_type='count' to model"),
        ([[0, -2], [-2, 0]], {"weight_type": "count"}, "has -2; pass weight_type='real'"),
        ([[0, np.inf], [1, 0]], {"weight_type": "real"}, "must be finite"),
        ([[0, 1], [1, 0]], {"weight_type": "normal"}, "one of real, count, auto; got 'normal'"),
        ([[0, 1], [1, 0]], {"weight_type": "real", "binarize": True}, "only one of them"),
        (np.ones((4, 6)), {}, "pass bipartite=True"),
        (np.ones((4, 6)), {"bipartite": True, "n_blocks": 2}, "must be two numbers"),
        (np.ones((4, 6)), {"bipartite": True, "n_blocks": (5, 2)}, "from 1 to 4; got 5"),
        (np.ones((4, 6)), {"bipartite": True, "directed": True}, "has no direction"),
        (np.ones((4, 6)), {"bipartite": True, "nodes": [0]}, "does not give the sides"),
        (np.ones((0, 6)), {"bipartite": True}, "a node on each side"),
        (pd.DataFrame({"id": ["a"], "x": [1], "y": [0]}), {"bipartite": True}, "as its index"),
        (nx.path_graph(3), {"bipartite": True}, 'needs the attribute "bipartite"'),
        (
            nx.compose(nx.complete_bipartite_graph(2, 2), nx.path_graph(2)),
            {"bipartite": True},
            "an edge within one side",
        ),
    ],
)
def test_invalid_input_raises(graph, options, message):
    with pytest.raises(ValueError, match=message):
        nsbm.cluster(graph, **options)
