"""The z-score of a pair, against least squares."""

import numpy as np
import pytest
from scipy import special, stats

from beamcore._base import pairs
from beamcore._base.tables import prepare_table
from nsbm import simulate
from nsbm.models.ggm.regressions import fit_regressions
from nsbm.models.ggm.statistic import compute_statistics
from nsbm.sources import contrasts

P = 12
ROWS, COLUMNS = np.triu_indices(P, 1)


def compute_residual(values, column, regressors):
    return values[:, column] - regressors @ np.linalg.lstsq(regressors, values[:, column])[0]


def convert_to_z(r, df):
    return -special.ndtri(stats.t.sf(r * np.sqrt((df - 1) / (1 - r * r)), df - 1))


def regress_endpoint(table, weights, graph, node, other):
    """Return the test from `node`, its residual, the variance of `other`, and the leverages."""
    values = table.values
    scores = np.delete(values, node, 1) @ np.delete(weights, node, 0)
    regressors = np.c_[scores, values[:, graph[node] & (np.arange(P) != other)]]
    residual = compute_residual(values, node, regressors)
    other_residual = compute_residual(values, other, regressors)
    df = table.df - regressors.shape[1]
    slopes = np.linalg.lstsq(regressors, values[:, node])[0][: weights.shape[1]]
    z = convert_to_z(np.corrcoef(residual, other_residual)[0, 1], df)
    return z, residual, other_residual @ other_residual / df, slopes @ weights.T


def compute_reference_z(table, weights, graph, i, j):
    z_i, residual_i, variance_j, leverages_i = regress_endpoint(table, weights, graph, i, j)
    z_j, residual_j, variance_i, leverages_j = regress_endpoint(table, weights, graph, j, i)
    squares = np.array([residual_j @ residual_j, residual_i @ residual_i])
    df = table.df - weights.shape[1] - (graph[i] & graph[j]).sum()
    r = residual_i @ (residual_j + leverages_j[i] * table.values[:, i]) / np.sqrt(squares.prod())
    coefficients = np.sqrt(df * np.array([variance_j, variance_i]) / squares)
    retained = 1 - np.array([leverages_j[j], leverages_i[i]])
    variance = (coefficients**2 - retained**2).clip(0).sum() + retained.mean() ** 2
    return (coefficients @ [z_i, z_j] - retained.mean() * convert_to_z(r, df)) / np.sqrt(variance)


@pytest.mark.parametrize("n_factors", [0, 2])
def test_statistics_equal_least_squares(n_factors, draw_problem):
    (table,), data, is_edge = draw_problem(0, P, n_factors=n_factors)
    graph = pairs.expand_vector(is_edge[:, 0])
    expected = [
        compute_reference_z(table, data.weights[0], graph, i, j)
        for i, j in zip(ROWS, COLUMNS, strict=True)
    ]
    z = compute_statistics(fit_regressions(data, ROWS, COLUMNS, is_edge), ROWS, COLUMNS)[0]
    np.testing.assert_allclose(z[0], expected, atol=2e-3)


def test_statistic_in_the_empty_graph_is_the_t_test(draw_problem):
    (table,), data, is_edge = draw_problem(1, P)
    fits = fit_regressions(data, ROWS, COLUMNS, np.zeros_like(is_edge))
    expected = convert_to_z(pairs.condense_matrix(np.corrcoef(table.values.T)), table.df)
    np.testing.assert_allclose(compute_statistics(fits, ROWS, COLUMNS)[0][0], expected, atol=2e-3)


def test_effect_in_the_complete_graph_is_the_partial_correlation(draw_problem):
    _, data, is_edge = draw_problem(1, P)
    fits = fit_regressions(data, ROWS, COLUMNS, np.ones_like(is_edge))
    precision = np.linalg.inv(data.correlation[0])
    partial = -precision / np.sqrt(np.outer(np.diag(precision), np.diag(precision)))
    effects = compute_statistics(fits, ROWS, COLUMNS)[1][0]
    np.testing.assert_allclose(effects, pairs.condense_matrix(partial))


def test_null_statistics_are_standard_normal_given_the_true_graph(build_moments):
    study = simulate.gaussian("band", n=100, p=150, mixed_signs=True, rng=3)
    is_edge = pairs.condense_matrix(study.truth.toarray()) > 0
    endpoints = np.triu_indices(150, 1)
    fits = fit_regressions(
        build_moments([prepare_table(study.data)]), *endpoints, is_edge[:, None].copy()
    )
    z = compute_statistics(fits, *endpoints)[0][0, ~is_edge]
    assert z.mean() == pytest.approx(0, abs=0.03)
    assert z.std() == pytest.approx(1, abs=0.03)


def test_statistic_is_more_powerful_than_the_test_from_one_endpoint(build_moments):
    study = simulate.gaussian("band", n=400, p=60, rng=0)
    table = prepare_table(study.data)
    truth = study.truth.toarray() > 0
    rows, columns = map(np.ascontiguousarray, np.nonzero(np.triu(truth)))
    fits = fit_regressions(build_moments([table]), rows, columns, np.ones((len(rows), 1), bool))
    single_z = []
    for i, j in np.argwhere(truth):
        regressors = table.values[:, truth[i] & (np.arange(60) != j)]
        r = np.corrcoef([compute_residual(table.values, node, regressors) for node in (i, j)])[0, 1]
        single_z.append(convert_to_z(abs(r), table.df - regressors.shape[1]))
    assert np.abs(compute_statistics(fits, rows, columns)[0]).mean() > 1.05 * np.mean(single_z)


def test_contrasts_condition_on_both_neighbourhoods(draw_problem):
    tables, data, is_edge = draw_problem(4, P, condition_count=2)
    graph = pairs.build_adjacency(ROWS[is_edge[:, 0]], COLUMNS[is_edge[:, 0]], P)
    weights = np.empty((P, 0))
    conditioning = contrasts.Conditioning.from_graph(graph, weights, df=data.df.min())
    moments = contrasts.ConditionMoments.from_covariances(data.correlation, weights)
    partial, _ = contrasts.compute_partial_correlations(moments, conditioning, ROWS, COLUMNS)
    effects = partial[0] - partial[1]
    for effect, endpoints in zip(effects, np.c_[ROWS, COLUMNS], strict=True):
        is_regressor = graph.toarray()[endpoints].any(axis=0) & ~np.isin(np.arange(P), endpoints)
        first, second = (
            [compute_residual(values, node, values[:, is_regressor]) for node in endpoints]
            for values in (table.values for table in tables)
        )
        assert effect == pytest.approx(np.corrcoef(first)[0, 1] - np.corrcoef(second)[0, 1])
