"""The Metropolis move of an edge's endpoint, against its stationary distribution."""

import numpy as np
import pytest

from beamcore._base.tables import prepare_table
from nsbm.models.ggm.regressions import fit_regressions
from nsbm.models.ggm.rewiring import rewire_edges
from nsbm.models.ggm.statistic import compute_statistics

P = 12
ROWS, COLUMNS = np.triu_indices(P, 1)


def test_an_endpoint_is_visited_in_proportion_to_likelihood_and_degree(build_moments):
    rng = np.random.default_rng(1)
    values = rng.normal(size=(40, 1)) + rng.normal(size=(40, 5)) * [0.1, 0.4, 0.4, 0.4, 4]
    data = build_moments([prepare_table(values)])
    star = fit_regressions(data, np.zeros(3, int), np.arange(1, 4), np.ones((3, 1), bool))
    z = compute_statistics(star, np.arange(4), np.full(4, 4))[0][0]
    expected = np.exp(z**2 / 2) * [3, 1, 1, 1]

    fits = fit_regressions(data, np.zeros(4, int), np.arange(1, 5), np.ones((4, 1), bool))
    endpoints = np.array([[0, 4]])
    visit_counts = np.zeros(4)
    for _ in range(40_000):
        rewire_edges(fits, endpoints, np.ones((1, 1), bool), 0.5, rng)
        visit_counts[endpoints[0, 0]] += 1
    assert endpoints[0, 1] == 4
    assert visit_counts.min() > 400
    np.testing.assert_allclose(visit_counts / 40_000, expected / expected.sum(), atol=0.02)


@pytest.mark.parametrize("seed", range(3))
def test_rewiring_leaves_the_regressions_of_the_new_graph(seed, draw_problem):
    _, data, is_edge = draw_problem(seed, P, condition_count=2, n_factors=1)
    rng = np.random.default_rng(seed)
    fits = fit_regressions(data, ROWS, COLUMNS, is_edge)
    initial_endpoints = np.c_[ROWS, COLUMNS][is_edge.any(axis=1)]
    is_edge = is_edge[is_edge.any(axis=1)]
    endpoints = initial_endpoints.copy()
    for _ in range(10):
        rewire_edges(fits, endpoints, is_edge, 0.0, rng)
    assert (endpoints != initial_endpoints).any()
    assert len(np.unique(np.sort(endpoints), axis=0)) == len(endpoints)
    expected = fit_regressions(data, *endpoints.T.copy(), is_edge)
    np.testing.assert_allclose(
        compute_statistics(fits, ROWS, COLUMNS),
        compute_statistics(expected, ROWS, COLUMNS),
        atol=1e-6,
    )
