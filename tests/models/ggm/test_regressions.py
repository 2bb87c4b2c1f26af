"""The sufficient statistics and the node-wise regressions, against direct linear algebra."""

import numpy as np
import pytest

from beamcore._base import pairs
from beamcore._base.tables import prepare_table
from nsbm.models.ggm import moments
from nsbm.models.ggm.regressions import fit_regressions

P = 12
ROWS, COLUMNS = np.triu_indices(P, 1)


@pytest.mark.parametrize("n_factors", [0, 2])
def test_regressions_hold_the_inverse_covariance_of_their_members(n_factors, draw_problem):
    tables, data, is_edge = draw_problem(0, P, condition_count=2, n_factors=n_factors)
    fits = fit_regressions(data, ROWS, COLUMNS, is_edge)
    for k, node in np.ndindex(2, P):
        values = tables[k].values
        size = fits.size[k, node]
        neighbours = fits.members[k, node, 1 + n_factors : size]
        assert set(neighbours) == set(np.flatnonzero(pairs.expand_vector(is_edge[:, k])[node]))
        scores = np.delete(values, node, 1) @ np.delete(data.weights[k], node, 0)
        members = np.c_[values[:, node], scores, values[:, neighbours]]
        expected = np.linalg.inv(members.T @ members)[np.tril_indices(size)]
        np.testing.assert_allclose(fits.inverse[k, node, : len(expected)], expected, atol=1e-9)


def test_a_hub_keeps_its_degree_and_half_of_the_degrees_of_freedom(build_moments):
    data = build_moments([prepare_table(np.random.default_rng(0).normal(size=(21, 40)))])
    fits = fit_regressions(data, np.zeros(39, int), np.arange(1, 40), np.ones((39, 1), bool))
    assert fits.degree[0].tolist() == [39] + [1] * 39
    assert fits.size[0].tolist() == [11] + [2] * 39


def test_large_correlation_matrices_are_rounded_to_single_precision(monkeypatch):
    values = prepare_table(np.random.default_rng(0).normal(size=(20, 600))).values
    assert moments.compute_correlations([values]).dtype == np.float64
    monkeypatch.setattr(moments, "MAX_DOUBLE_PRECISION_ENTRIES", 1000)
    (correlation,) = moments.compute_correlations([values])
    assert correlation.dtype == np.float32
    assert (correlation.diagonal() == 1).all()
    np.testing.assert_allclose(correlation, np.corrcoef(values.T), atol=1e-7)
