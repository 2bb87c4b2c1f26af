"""The Gibbs sweep, against enumeration and against regressions fitted from scratch."""

import itertools

import numpy as np
import pytest
from scipy import stats

from beamcore._base.tables import prepare_table
from nsbm.models.ggm.regressions import fit_regressions
from nsbm.models.ggm.state import Z_LIMIT, Z_STEP, Counts, EdgeState, Pairs
from nsbm.models.ggm.statistic import compute_statistics
from nsbm.models.ggm.sweep import sweep_pairs

P = 12
ROWS, COLUMNS = np.triu_indices(P, 1)


def run_sweep(fits, pairs, mixture, prior, min_bayes_factor, seed=0):
    """Sweep `pairs`, all of which take row 1 of the pattern weights."""
    count = len(pairs.rows)
    sweep_pairs(
        fits,
        pairs,
        np.full(count, prior),
        np.ones(count, np.int64),
        np.full(count, min_bayes_factor),
        mixture,
        Counts.create_zeros(mixture),
        Counts.create_zeros(mixture),
        np.random.default_rng(seed),
    )


def score_empty_graph(data, mixture):
    """Return all pairs after a sweep at a prior of 0.1 in which none is active."""
    pairs = Pairs.from_endpoints(ROWS, COLUMNS, np.zeros((len(ROWS), len(data.df)), bool))
    run_sweep(fit_regressions(data, ROWS, COLUMNS, pairs.is_edge), pairs, mixture, 0.1, np.inf)
    return pairs


@pytest.mark.parametrize("seed", range(3))
def test_updated_regressions_equal_refitted_ones(seed, draw_problem, build_mixture):
    _, data, is_edge = draw_problem(seed, P, condition_count=2, n_factors=1)
    fits = fit_regressions(data, ROWS, COLUMNS, is_edge)
    pairs = Pairs.from_endpoints(ROWS, COLUMNS, is_edge.copy())
    for sweep in range(20):
        run_sweep(fits, pairs, build_mixture(data.df), 0.6, 0.0, sweep)
    assert (pairs.is_edge != is_edge).any()
    expected = fit_regressions(data, ROWS, COLUMNS, pairs.is_edge)
    np.testing.assert_array_equal(fits.degree, expected.degree)
    np.testing.assert_allclose(
        compute_statistics(fits, ROWS, COLUMNS),
        compute_statistics(expected, ROWS, COLUMNS),
        atol=1e-6,
    )


def test_bayes_factor_sums_over_every_set_of_conditions(draw_problem, build_mixture):
    _, data, _ = draw_problem(2, P, condition_count=3)
    mixture = build_mixture(data.df)
    pairs = score_empty_graph(data, mixture)
    assert not pairs.is_edge.any()

    z = compute_statistics(fit_regressions(data, ROWS, COLUMNS, pairs.is_edge), ROWS, COLUMNS)[0]
    densities = mixture.density[np.arange(3)[:, None], np.rint((z + Z_LIMIT) / Z_STEP).astype(int)]
    ratios = densities[..., :-3] / densities[..., -3:-2]
    presence = mixture.patterns.presence
    expected = 0
    for is_present in map(np.array, itertools.product([False, True], repeat=3)):
        prior = mixture.patterns.weights[-1] @ np.where(is_present, presence, 1 - presence).prod(1)
        common = ratios[is_present].prod(0) @ mixture.effect_weights
        separate = (ratios[is_present] @ mixture.effect_weights).prod(0)
        expected += prior * (separate + mixture.common_weight * (common - separate))
    np.testing.assert_allclose(pairs.bayes_factor, expected)
    np.testing.assert_allclose(pairs.probability_sum, 0.1 * expected / (0.1 * expected + 0.9))


def test_edges_are_drawn_at_their_posterior_probability(build_moments, build_mixture):
    data = build_moments([prepare_table(np.random.default_rng(0).normal(size=(60, 2)))])
    mixture = build_mixture(data.df)
    draw_count = 4000
    endpoints = np.zeros(draw_count, int), np.ones(draw_count, int)
    pairs = Pairs.from_endpoints(*endpoints, np.zeros((draw_count, 1), bool))
    run_sweep(fit_regressions(data, *endpoints, pairs.is_edge), pairs, mixture, 0.7, np.inf)
    probability = pairs.probability_sum[0]
    assert 0.1 < probability < 0.9
    standard_error = np.sqrt(probability * (1 - probability) / draw_count)
    assert pairs.draw_count.mean() == pytest.approx(probability, abs=4 * standard_error)


def test_a_pair_in_a_block_takes_the_pattern_weights_of_that_block(draw_problem, build_mixture):
    _, data, _ = draw_problem(2, P, condition_count=2)
    mixture = build_mixture(data.df, block_count=2)

    def compute_bayes_factors(blocks):
        weights = mixture.patterns.weights.copy()
        weights[blocks] = [0, 1, 0]
        patterns = mixture.patterns._replace(weights=weights)
        return score_empty_graph(data, mixture._replace(patterns=patterns)).bayes_factor

    np.testing.assert_allclose(compute_bayes_factors([1]), compute_bayes_factors([0, 1, 2]))
    assert not np.allclose(compute_bayes_factors([1]), compute_bayes_factors([]))


def test_a_near_copy_does_not_mask_the_weak_edge_of_its_original(build_moments, build_mixture):
    n = 1500
    x, y, noise = np.linalg.qr(stats.zscore(np.random.default_rng(0).normal(size=(n, 3))))[0].T
    data = build_moments([prepare_table(np.c_[x, y + 3.3 / np.sqrt(n) * x, x + 0.1 * noise])])
    mixture = build_mixture(data.df)
    nearest_class = np.abs(mixture.effect_sizes - 3.3).argmin()
    mixture = mixture._replace(effect_weights=np.eye(len(mixture.effect_weights))[nearest_class])
    bayes_factors = []
    for has_copy_edge in False, True:
        fits = fit_regressions(data, np.array([0]), np.array([2]), np.array([[has_copy_edge]]))
        pairs = Pairs.from_endpoints(np.array([0]), np.array([1]), np.array([[False]]))
        run_sweep(fits, pairs, mixture, 0.1, np.inf)
        bayes_factors.append(pairs.bayes_factor[0])
    assert bayes_factors[0] > 100
    assert bayes_factors[1] > bayes_factors[0] / 3


def test_graph_union_and_lookup():
    first = EdgeState(np.array([7, 2]), np.array([[True, False], [False, True]]))
    second = EdgeState(np.array([7, 4]), np.array([[False, True], [False, False]]))
    union = EdgeState.from_union([first, second])
    assert union.indices.tolist() == [2, 4, 7]
    assert union.look_up_edges(np.array([0, 2, 7, 9])).tolist() == [[0, 0], [0, 1], [1, 1], [0, 0]]
    assert first.look_up_edges(np.array([3])).tolist() == [[0, 0]]
    assert first.look_up_edges(np.array([], int)).size == 0
