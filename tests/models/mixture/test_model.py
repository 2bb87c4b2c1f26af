"""The kernels of the mixture block model, against reference implementations."""

import itertools
import math

import numpy as np
import pytest
from scipy import special, stats

from beamcore._base import pairs
from nsbm import simulate
from nsbm.models.bins import Bins
from nsbm.models.empirical_null import estimate_null
from nsbm.models.mixture import weights as weights_module
from nsbm.models.mixture.averaging import PosteriorAverage
from nsbm.models.mixture.binned import BinnedScores
from nsbm.models.mixture.block_pairs import get_pair_indices
from nsbm.models.mixture.chains import Chain, Draw
from nsbm.models.mixture.code_matrix import CodeMatrix
from nsbm.models.mixture.design_effect import compute_design_effects
from nsbm.models.mixture.grid import BETWEEN, WITHIN, Grid
from nsbm.models.mixture.misspecification import NullMisspecificationModel
from nsbm.models.mixture.model import MixtureModel
from nsbm.models.mixture.posterior import draw_cells
from nsbm.models.mixture.shared_neighbour_bias import estimate_bias
from nsbm.models.mixture.weights import build_weights
from nsbm.models.search.greedy import renumber_blocks

BINS = Bins(-8, 8, 1 / 3)


def simulate_scores(p=30, effect=2.5, seed=0):
    rng = np.random.default_rng(seed)
    simulation = simulate.noisy_blocks(p, [[0.7, 0.05], [0.05, 0.3]], effect, rng=rng)
    z = pairs.condense_matrix(simulation.data)
    return np.where(rng.random(len(z)) < 0.05, np.nan, z)


def bin_scores(z, independent=True):
    null = estimate_null(z, two_sided=True, independent=independent)
    return BinnedScores.from_scores(z, null, independent=independent)


def build_model(z):
    binned = bin_scores(z)
    grid = Grid(binned.bins, binned.two_group, weak_effects=False)
    return MixtureModel(binned.codes, grid, build_weights(binned, signed=False))


def compute_reference_counts(model, labels):
    indices = get_pair_indices(labels.max() + 1)
    counts = np.zeros((indices.max() + 1, BINS.count + 1))
    for i, j in itertools.combinations(range(len(labels)), 2):
        counts[indices[labels[i], labels[j]], model.codes.matrix[i, j]] += 1
    return counts[:, :-1]


def compute_reference_criterion(model, labels):
    grid = model.grid
    sizes = np.bincount(labels)
    counts = compute_reference_counts(model, labels)
    cells = itertools.product(grid.connectivity, grid.alternatives)
    distributions = np.array([(1 - w) * grid.null + w * alternative for w, alternative in cells])
    total = math.lgamma(len(sizes)) - math.lgamma(len(labels) + len(sizes))
    total += sum(math.lgamma(size + 1) for size in sizes)
    for block, other in itertools.combinations_with_replacement(range(len(sizes)), 2):
        histogram = counts[get_pair_indices(len(sizes))[block, other]]
        log_prior = model.log_prior[WITHIN if block == other else BETWEEN]
        total += special.logsumexp(np.log(distributions / grid.null) @ histogram + log_prior)
    return total


def test_counts_stay_exact_through_moves_merges_and_splits():
    model = build_model(simulate_scores())
    rng = np.random.default_rng(1)
    labels = rng.integers(4, size=30)
    for _ in range(10):
        moved = np.where(rng.random(30) < 0.15, rng.integers(6, size=30), labels)
        for labels in (moved, moved // 2, moved * 2 + rng.integers(2, size=30), moved % 5):
            renumbered = renumber_blocks(labels)
            expected = compute_reference_counts(model, renumbered)
            assert np.array_equal(model.compute_posterior(renumbered).counts, expected)


def test_criterion_matches_its_definition():
    model = build_model(simulate_scores())
    rng = np.random.default_rng(2)
    for block_count in (1, 3, 6):
        labels = renumber_blocks(rng.integers(block_count, size=30))
        model.update_prior(labels)
        assert np.exp(model.log_prior).sum(axis=1) == pytest.approx(1)
        expected = compute_reference_criterion(model, labels)
        assert model.compute_criterion(labels) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("effect", [1.5, 6])
def test_merge_deltas_are_differences_of_two_evaluations(effect):
    model = build_model(simulate_scores(40, effect))
    labels = renumber_blocks(np.arange(40) // 7)
    deltas = model.compute_merge_deltas(labels)
    initial_value = compute_reference_criterion(model, labels)
    exact_count = 0
    for a, b in itertools.combinations(range(6), 2):
        merged = renumber_blocks(np.where(labels == b, a, labels))
        change = compute_reference_criterion(model, merged) - initial_value
        if deltas[a, b] == pytest.approx(change, abs=1e-3):
            exact_count += 1
        else:
            assert change < deltas[a, b] < 0
    assert exact_count >= 4


def test_greedy_sweep_matches_reference():
    model = build_model(simulate_scores())
    rng = np.random.default_rng(3)
    labels = renumber_blocks(rng.integers(4, size=30))
    nodes = rng.permutation(30)
    probabilities = model.compute_posterior(labels).probabilities
    tables = (probabilities @ model.grid.log_ratios.T)[get_pair_indices(4)]
    expected = labels.copy()
    for node in nodes:
        others = np.flatnonzero(model.codes.matrix[node] < BINS.count)
        sizes = np.bincount(np.delete(expected, node), minlength=4)
        gains = tables[:, expected[others], model.codes.matrix[node, others]].sum(axis=1)
        is_allowed = (sizes > 0) | (np.arange(4) == expected[node])
        expected[node] = np.argmax(np.where(is_allowed, gains + np.log(sizes + 1), -np.inf))
    move_count = np.count_nonzero(expected != labels)
    assert model.sweep_nodes(labels, nodes, 0.0, rng) == move_count > 0
    assert np.array_equal(labels, expected)


@pytest.mark.parametrize("seed", range(3))
def test_no_greedy_move_decreases_the_criterion(seed):
    model = build_model(simulate_scores(seed=seed))
    rng = np.random.default_rng(seed)
    labels = renumber_blocks(rng.integers(6, size=30))
    values = [model.compute_criterion(labels)]
    for nodes in [*np.arange(30)[:, None], rng.permutation(30), rng.permutation(30)]:
        model.sweep_nodes(labels, nodes, 0.0, rng)
        labels = renumber_blocks(labels)
        values.append(model.compute_criterion(labels))
    assert np.diff(values).min() > -1e-4
    assert values[-1] > values[0] + 5


def test_draws_of_a_node_follow_the_criterion():
    model = build_model(simulate_scores(12, 1.0))
    rng = np.random.default_rng(4)
    labels = np.arange(12) % 3
    partitions = [np.r_[block, labels[1:]] for block in range(3)]
    expected = special.softmax([compute_reference_criterion(model, each) for each in partitions])
    frequencies = np.zeros(3)
    for _ in range(4000):
        model.sweep_nodes(labels, np.array([0]), 1.0, rng)
        frequencies[labels[0]] += 1 / 4000
    assert frequencies == pytest.approx(expected, abs=0.04)


def test_a_rectangle_equals_its_embedding_in_a_symmetric_matrix():
    rng = np.random.default_rng(6)
    matrix = rng.standard_normal((12, 20)) + 2.5 * (rng.random((12, 20)) < 0.3)
    embedded = np.full((32, 32), np.nan)
    embedded[:12, 12:] = matrix
    symmetric = build_model(pairs.condense_matrix(embedded))
    null = estimate_null(matrix.ravel(), two_sided=True, independent=True)
    binned = BinnedScores.from_scores(matrix.ravel(), null, independent=True, shape=(12, 20))
    model = MixtureModel(binned.codes, symmetric.grid, build_weights(binned, signed=False))
    np.testing.assert_array_equal(model.weights, symmetric.weights)
    labels = np.r_[np.arange(12) % 2, 2 + np.arange(20) % 3]
    deltas = model.compute_merge_deltas(labels)
    assert np.isneginf(deltas[:2, 2:]).all()
    for block in (0, 3):
        merged = renumber_blocks(np.where(labels == block + 1, block, labels))
        gain = model.compute_criterion(merged) - model.compute_criterion(labels)
        assert deltas[block, block + 1] == pytest.approx(gain, abs=1e-3)
    for _ in range(3):
        assert model.sweep_nodes(labels, rng.permutation(32), 1.0, rng)
        labels = renumber_blocks(labels)
        assert not set(labels[:12]) & set(labels[12:])
        expected = compute_reference_counts(symmetric, labels)
        np.testing.assert_array_equal(model.compute_posterior(labels).counts, expected)


def test_cell_with_probability_zero_is_never_drawn():
    probabilities = np.tile(np.float32([0, 0.5, 0.4999999, 0]), (2, 1))
    assert draw_cells(probabilities, np.array([0, 1 - 1e-12])).tolist() == [1, 2]


def test_averaged_lvalues_match_the_closed_form():
    z = simulate_scores(20)
    rng = np.random.default_rng(5)
    binned = bin_scores(z)
    rows, columns = np.triu_indices(20, 1)
    draws = []
    expected = []
    for count in (1, 2, 4):
        labels = rng.integers(count, size=20).astype(np.uint8)
        w, mean = rng.uniform(0.1, 0.9, (2, count * (count + 1) // 2, 1)) * [[[1]], [[4]]]
        log_odds = np.log((1 - w) / w) + mean**2 / 2 - mean * BINS.centres
        draws.append(Draw(labels, log_odds.astype(np.float32)))
        indices = get_pair_indices(count)[labels[rows], labels[columns]]
        null_mass = (1 - w[indices, 0]) * stats.norm.pdf(z)
        edge_mass = w[indices, 0] * stats.norm.pdf(binned.null.sign * z, mean[indices, 0])
        expected.append(null_mass / (null_mass + edge_mass))
    lvalues = PosteriorAverage(binned, [Chain(draws, 0.0)]).compute_all_lvalues(z, n_jobs=1)
    np.testing.assert_allclose(lvalues, np.mean(expected, axis=0), rtol=1e-5)


def test_sparse_weights_are_the_largest_dense_weights(monkeypatch):
    z = simulate_scores(150)
    binned = bin_scores(z)
    monkeypatch.setattr(weights_module, "MAX_DENSE_NODES", 100)
    matrix = build_weights(binned, signed=True).toarray()
    assert np.array_equal(matrix, matrix.T)
    weights = pairs.condense_matrix(matrix)
    is_stored = weights != 0
    assert 32 <= is_stored.sum() * 2 / 150 <= 128
    assert np.abs(z[is_stored]).min() > np.nanmax(np.abs(z[~is_stored])) - BINS.width - 1e-9
    expected = np.clip(binned.null.sign * z[is_stored], -4, 4)
    np.testing.assert_allclose(weights[is_stored], expected, atol=BINS.width / 2)


def test_design_effects_match_the_formula_for_a_random_effect():
    rng = np.random.default_rng(7)
    labels = np.repeat([0, 1], [380, 20])
    z = pairs.expand_vector(rng.standard_normal(pairs.count_pairs(400)))
    z[:380, 380:] = np.sqrt(0.7) * z[:380, 380:] + np.sqrt(0.3) * rng.standard_normal((380, 1))
    codes = BINS.expand_codes(BINS.encode_scores(pairs.condense_matrix(z)))
    effects = compute_design_effects(CodeMatrix.from_symmetric(codes), BINS.centres, labels)
    assert effects == pytest.approx([1, 1 + 19 * 0.3], rel=0.15)


@pytest.mark.parametrize(
    ("mean", "sd", "expected"), [(0, 1, 0), (2.7, 1, 0), (2.7, 0.5, 1), (0.7, 1, 1)]
)
def test_only_shifted_or_narrow_block_pairs_are_misspecified(mean, sd, expected):
    rng = np.random.default_rng(8)
    labels = np.repeat([0, 1], [70, 30])
    matrix = rng.standard_normal((100, 100))
    matrix[70:, 70:] = rng.normal(mean, sd, (30, 30))
    z = pairs.condense_matrix(matrix)
    model = build_model(z)
    null_model = NullMisspecificationModel(model.grid, bin_scores(z).two_group)
    probabilities = null_model.estimate_probabilities(model.compute_posterior(labels))
    assert probabilities == pytest.approx([0, 0, expected], abs=0.1)


@pytest.mark.parametrize("p", [200, 700])
@pytest.mark.parametrize("bias", [0, 0.9, -0.9])
def test_shared_neighbour_bias_is_recovered(p, bias):
    rng = np.random.default_rng(9)
    pair_count = pairs.count_pairs(p)
    signs = pairs.expand_vector(rng.choice([-1, 1], pair_count))
    edges = signs * simulate.hub_graph(p, 20).toarray()
    z = pairs.condense_matrix(5 * edges + bias * edges @ edges) + rng.standard_normal(pair_count)
    assert estimate_bias(bin_scores(z, independent=False)) == pytest.approx(abs(bias), abs=0.2)
