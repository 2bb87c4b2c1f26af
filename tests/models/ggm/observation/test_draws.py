"""The draws of latent values, against the exact conditional distributions."""

import numpy as np
import pytest
from scipy import stats

from nsbm.models.ggm.observation.cells import Cells, find_tied_columns
from nsbm.models.ggm.observation.draws import draw_column

SIZE = 4000


@pytest.mark.parametrize(
    "bounds", [(-np.inf, np.inf), (-np.inf, 0.2), (0.4, 1.1), (2, np.inf), (-9, -6), (30, 30.01)]
)
def test_interval_draws_follow_the_truncated_normal(bounds):
    cells = Cells.from_intervals(np.full((SIZE, 1), np.nan), [False])
    cells.lower[:], cells.upper[:] = bounds
    values = np.zeros(SIZE)
    draw_column(cells, 0, values, np.full(SIZE, 0.5), np.full(SIZE, 2.0), np.random.default_rng(0))
    expected = stats.truncnorm(*(np.array(bounds) - 0.5) / 2, loc=0.5, scale=2)
    assert stats.kstest(values, expected.cdf).pvalue > 0.001


@pytest.mark.parametrize(("count", "dropout"), [(0, 0), (0, 0.2), (1, 0), (7, 0.2), (300, 0)])
def test_count_draws_reach_the_posterior_from_the_prior_mean(count, dropout):
    cells = Cells.from_counts(np.full((SIZE, 1), float(count)), np.full(SIZE, 0.7))
    values = np.zeros(SIZE)
    rng = np.random.default_rng(0)
    for _ in range(40):
        cells.dropout[:] = dropout
        draw_column(cells, 0, values, np.zeros(SIZE), np.full(SIZE, 1.2), rng)
    grid = np.linspace(-8, 8, 20_001)
    likelihood = (1 - dropout) * stats.poisson.pmf(count, np.exp(grid + 0.7))
    cdf = np.cumsum((likelihood + dropout * (count == 0)) * stats.norm.pdf(grid, scale=1.2))
    assert stats.kstest(values, lambda x: np.interp(x, grid, cdf / cdf[-1])).pvalue > 0.001


def test_ties_get_the_quantiles_of_their_ranks():
    column = np.array([1, 1, 1, np.nan, 2, 5, 5, 5, 5.0])[:, None]
    cells = Cells.from_intervals(column, [True])
    np.testing.assert_allclose(stats.norm.cdf(cells.lower[0]), [0] * 4 + [np.nan] + [0.5] * 4)
    np.testing.assert_allclose(stats.norm.cdf(cells.upper[0, [0, 3, 5]]), [3 / 8, 1, 1])


def test_fine_rounding_is_not_modelled_as_ties():
    latent = np.random.default_rng(0).standard_normal(1000)
    table = np.c_[latent, latent.round(2), latent.round(), latent > 0, latent.clip(0)]
    assert find_tied_columns(table).tolist() == [False, False, True, True, True]
