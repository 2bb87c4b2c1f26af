"""The refinements of normal scores, for close correlations and for rows of unequal scale."""

import numpy as np

from beamcore._base.tables import prepare_table
from nsbm.models.ggm.parameters import Parameters
from nsbm.models.ggm.rescoring import normalize_row_scales, rescore_given_neighbours

SOURCE_COUNT = 200


def compute_scores(data):
    """Return the plain normal scores of `data`, and the scores given each column's neighbours."""
    table = prepare_table(data, transform="normal_scores")
    return table.values, rescore_given_neighbours(table, table.values[:, :0], Parameters())


def draw_triples(seed):
    """Return sources, each with two noisy copies that are independent given it."""
    rng = np.random.default_rng(seed)
    sources = rng.normal(size=(60, SOURCE_COUNT))
    return np.c_[sources, np.tile(sources, 2) + 0.2 * rng.normal(size=(60, 2 * SOURCE_COUNT))]


def compute_mean_partial_correlation(values):
    """Return the mean partial correlation of two copies given their source."""
    correlations = [np.corrcoef(values[:, k::SOURCE_COUNT].T) for k in range(SOURCE_COUNT)]
    precisions = np.linalg.inv(correlations)
    return np.mean(-precisions[:, 1, 2] / np.sqrt(precisions[:, 1, 1] * precisions[:, 2, 2]))


def test_rescoring_reduces_the_bias_between_copies_given_their_source():
    plain_bias, bias = map(compute_mean_partial_correlation, compute_scores(draw_triples(0)))
    assert plain_bias > 0.05
    assert abs(bias) < 0.8 * plain_bias


def test_rescoring_depends_only_on_the_ranks_and_preserves_them():
    data = draw_triples(1)
    _, scores = compute_scores(data)
    np.testing.assert_allclose(compute_scores(np.exp(data))[1], scores, atol=1e-9)
    np.testing.assert_array_equal(scores.argsort(axis=0), data.argsort(axis=0))


def test_tied_and_independent_variables_are_unchanged():
    for data in draw_triples(2).round(), np.random.default_rng(2).normal(size=(15, 600)):
        np.testing.assert_array_equal(*compute_scores(data))


def test_rows_are_rescaled_only_if_their_scales_differ():
    rng = np.random.default_rng(0)
    data = rng.normal(size=(100, 150))
    table = prepare_table(data)
    np.testing.assert_array_equal(normalize_row_scales(table, Parameters()).values, table.values)
    table = prepare_table(data * rng.lognormal(0, 0.5, (100, 1)))
    assert np.log(table.values.std(axis=1)).std() > 0.4
    assert np.log(normalize_row_scales(table, Parameters()).values.std(axis=1)).std() < 0.1
