"""The simulators draw from the distributions that they report."""

import networkx
import numpy as np
import pytest
from scipy import linalg

from beamcore._base import pairs
from nsbm import simulate
from nsbm.simulate import precision as precision_module


@pytest.mark.parametrize("p", [1, 2, 7, 45])
@pytest.mark.parametrize("name", simulate.GRAPHS)
def test_precision_support_equals_the_graph(name, p):
    simulation = simulate.gaussian(name, n=5, p=p, mixed_signs=True)
    precision = simulation.precision.toarray()
    truth = simulation.truth.toarray()
    np.testing.assert_array_equal(precision != 0, truth + np.eye(p))
    np.testing.assert_array_equal(precision, precision.T)
    assert linalg.eigvalsh(precision)[0] > 0 and simulation.data.shape == (5, p)


def test_fixed_graphs_match_networkx():
    for actual, expected in (
        (simulate.lattice_graph(16), networkx.grid_2d_graph(4, 4)),
        (simulate.band_graph(9, 3), networkx.power(networkx.path_graph(9), 3)),
        (simulate.hub_graph(10, 5), networkx.disjoint_union_all([networkx.star_graph(4)] * 2)),
        (simulate.small_world_graph(12, 2, 0), networkx.watts_strogatz_graph(12, 4, 0)),
    ):
        np.testing.assert_array_equal(actual.toarray(), networkx.to_numpy_array(expected))


def test_random_graphs_have_the_expected_degrees():
    assert simulate.random_graph(5000, 4).sum(axis=0).mean() == pytest.approx(4, abs=0.15)
    degrees = simulate.scale_free_graph(3000, 2).sum(axis=0)
    assert degrees.sum() == 2 * (2 * 3000 - 3) and degrees.min() == 2 and degrees.max() > 50
    ring, rewired = (simulate.small_world_graph(2000, 2, fraction) for fraction in (0, 0.3))
    assert simulate.score(rewired, ring).fdr == pytest.approx(0.3, abs=0.03)


def test_sample_precision_matches_the_true_precision():
    simulation = simulate.gaussian(networkx.karate_club_graph(), n=40_000, mixed_signs=True)
    estimate = np.linalg.inv(np.cov(simulation.data.T))
    np.testing.assert_allclose(estimate, simulation.precision.toarray(), atol=0.03)
    assert simulation.truth.nnz == 2 * 78 and simulation.precision.min() < 0


def test_sparse_sampling_matches_dense_sampling(monkeypatch):
    expected = simulate.gaussian("scale-free", p=80, margin=0.02).precision.toarray()
    monkeypatch.setattr(precision_module, "_MAX_DENSE_VARIABLES", 10)
    precision = simulate.gaussian("scale-free", p=80, margin=0.02).precision
    np.testing.assert_allclose(precision.toarray(), expected, atol=1e-5)
    root = precision_module._multiply_by_inverse_root(precision, np.eye(80))
    np.testing.assert_allclose(root @ precision @ root, np.eye(80), atol=1e-8)


def test_noisy_blocks_follow_the_model():
    connectivity = np.array([[0.6, 0.1], [0.1, 0.3]])
    effect = np.array([[2, -4], [-4, 1]])
    simulation = simulate.noisy_blocks(400, connectivity, effect)
    z = pairs.condense_matrix(simulation.data)
    edges = pairs.condense_matrix(simulation.truth.toarray()) > 0
    row_blocks, column_blocks = simulation.labels[np.array(np.triu_indices(400, 1))]
    for blocks in (0, 0), (0, 1), (1, 1):
        in_block_pair = (row_blocks == blocks[0]) & (column_blocks == blocks[1])
        assert edges[in_block_pair].mean() == pytest.approx(connectivity[blocks], abs=0.015)
    noise = z - edges * effect[row_blocks, column_blocks]
    assert abs(noise[edges].mean()) < 0.03 and noise.std() == pytest.approx(1, abs=0.01)


def test_mixed_signs_are_equally_probable():
    simulation = simulate.noisy("band", 8, mixed_signs=True)
    assert np.mean(simulation.data[simulation.truth.nonzero()] > 0) == pytest.approx(0.5, abs=0.07)


def test_the_seed_determines_the_data():
    first, repeated, other = (
        simulate.gaussian("random", p=30, rng=seed).data for seed in (1, 1, 2)
    )
    assert np.array_equal(first, repeated) and not np.array_equal(first, other)


def test_fading_blocks_lose_one_block_each():
    simulation = simulate.block_conditions((50, 70, 90), fading=True)
    assert [truth.nnz // 2 for truth in simulation.truth.values()] == [950, 855, 760]
    assert [len(table) for table in simulation.data.values()] == [50, 70, 90]
    assert (simulation.common.nnz // 2, simulation.differing.nnz // 2) == (760, 190)
    assert simulate.block_conditions().differing.nnz == 0


def test_shuffled_bands_differ_only_among_the_first_variables():
    simulation = simulate.band_conditions({"a": 20, "b": 20}, shuffled=30)
    assert [truth.nnz // 2 for truth in simulation.truth.values()] == [985, 985]
    assert simulation.differing.nnz > 0 and simulation.differing[30:, 30:].nnz == 0


def test_score_counts_edges():
    found = simulate.band_graph(5, 1)
    truth = simulate.hub_graph(5, 3)
    accuracy = simulate.score(found.toarray(), networkx.from_scipy_sparse_array(truth))
    assert (accuracy.true, accuracy.false, accuracy.missed) == (2, 2, 1)
    assert (accuracy.fdr, accuracy.power) == (0.5, 2 / 3)
    assert simulate.score({"a": found, "b": truth}, {"b": truth, "a": truth}).true == 5
    assert simulate.score(0 * found, 0 * truth).fdr == 0


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: simulate.gaussian("ring"), "small-world"),
        (lambda: simulate.gaussian(n=0), "n must"),
        (lambda: simulate.gaussian(margin=0), "margin"),
        (lambda: simulate.gaussian(np.eye(3), p=4), "leave p out"),
        (lambda: simulate.noisy(np.ones((2, 3))), "square"),
        (lambda: simulate.noisy_blocks(20, [[0.1, 0.2], [0.3, 0.1]]), "symmetric"),
        (lambda: simulate.gaussian(weight=0), "weight must"),
        (lambda: simulate.block_conditions(100), "sizes"),
        (lambda: simulate.block_conditions(p=10), "2 × n_blocks"),
        (lambda: simulate.block_conditions(density=2), "density must"),
        (lambda: simulate.band_conditions(weights=(1, 0.5)), "weights must"),
        (lambda: simulate.band_conditions(margin=0), "margin must"),
        (lambda: simulate.score(np.eye(3), np.eye(4)), "3 nodes"),
        (lambda: simulate.score({"a": np.eye(3)}, np.eye(3)), "same conditions"),
    ],
)
def test_invalid_arguments_raise_value_error(call, message):
    with pytest.raises(ValueError, match=message):
        call()
