"""The pooled imputations, against maximum likelihood estimates and the null distribution."""

import numpy as np
import pytest
from scipy import optimize, stats

from beamcore._base.tables import prepare_table
from nsbm.models.ggm.moments import Moments, compute_correlations
from nsbm.models.ggm.parameters import Parameters
from nsbm.models.ggm.preprocessing import preprocess_tables
from nsbm.models.ggm.regressions import fit_regressions
from nsbm.models.ggm.statistic import compute_statistics


def draw_chain(rng, n, p, correlation):
    covariance = correlation ** np.abs(np.subtract.outer(range(p), range(p)))
    return rng.multivariate_normal(np.zeros(p), covariance, n)


def observe_table(data, transform="auto", family="gaussian", **options):
    """Return the pooled correlations, and the z-scores given a chain, in the order of `data`."""
    table = prepare_table(
        data, transform=transform, missing="marginalize", family=family, **options
    )
    (observed,) = preprocess_tables([table], 0, Parameters())
    tables = [observed.table]
    correlation = compute_correlations([observed.table.values])
    weights = [observed.factors.weights]
    moments = Moments.from_tables(tables, correlation, weights, observed.calibration[None])
    order = np.argsort(observed.table.varying)
    rows, columns = (order[indices] for indices in np.triu_indices(len(order), 1))
    is_edge = np.diff(np.triu_indices(len(order), 1), axis=0).T == 1
    z = compute_statistics(fit_regressions(moments, rows, columns, is_edge), rows, columns)[0][0]
    return correlation[0][np.ix_(order, order)], z[~is_edge[:, 0]]


def estimate_by_em(data):
    """Return the maximum likelihood correlations of normal rows with missing values."""
    mean, covariance = np.nanmean(data, axis=0), np.eye(data.shape[1])
    patterns, labels = np.unique(np.isnan(data), axis=0, return_inverse=True)
    for _ in range(100):
        completed, extra = data.copy(), np.zeros_like(covariance)
        for label, missing in enumerate(patterns):
            rows, seen = labels.ravel() == label, ~missing
            slopes = np.linalg.solve(covariance[seen][:, seen], covariance[seen][:, missing])
            fitted = mean[missing] + (data[rows][:, seen] - mean[seen]) @ slopes
            completed[np.ix_(rows, missing)] = fitted
            conditional = covariance[missing][:, missing] - covariance[missing][:, seen] @ slopes
            extra[np.ix_(missing, missing)] += rows.sum() * conditional
        mean = completed.mean(axis=0)
        covariance = np.cov(completed.T, bias=True) + extra / len(data)
    return covariance / np.sqrt(np.outer(covariance.diagonal(), covariance.diagonal()))


@pytest.mark.parametrize("transform", [None, "normal_scores"])
def test_values_missing_at_random_give_the_em_estimate(transform):
    data = draw_chain(np.random.default_rng(0), 3000, 4, 0.7)
    data[data[:, 0] > 0.2, 1] = np.nan
    data[data[:, 2] < -0.5, 3] = np.nan
    expected = estimate_by_em(data)
    assert np.corrcoef(data[~np.isnan(data).any(axis=1)].T)[0, 1] < expected[0, 1] - 0.1
    np.testing.assert_allclose(observe_table(data, transform)[0], expected, atol=0.025)


def test_binary_columns_give_the_tetrachoric_correlation():
    data = draw_chain(np.random.default_rng(0), 3000, 3, 0.6) > [0.5, -0.3, 0]
    thresholds = stats.norm.ppf(1 - data.mean(axis=0))[:2]
    expected = optimize.brentq(
        lambda r: (
            stats.multivariate_normal.cdf(thresholds, cov=[[1, r], [r, 1]])
            - (~data[:, :2]).all(axis=1).mean()
        ),
        0,
        0.95,
    )
    assert observe_table(data)[0][0, 1] == pytest.approx(expected, abs=0.025)


@pytest.mark.parametrize("dropout", [0, 0.2])
def test_counts_give_the_correlations_of_their_log_rates(dropout):
    rng = np.random.default_rng(0)
    latent = draw_chain(rng, 2000, 4, 0.6)
    exposure = rng.lognormal(0, 0.6, 2000)
    counts = rng.poisson(exposure[:, None] * np.exp(2 + 0.7 * latent))
    counts *= rng.random(counts.shape) >= dropout
    correlation = observe_table(counts, family="poisson", exposure=exposure)[0]
    np.testing.assert_allclose(correlation, np.corrcoef(latent.T), atol=0.06)


@pytest.mark.parametrize("kind", ["binary", "missing in the same rows"])
def test_null_scores_are_not_wider_than_standard_normal(kind):
    rng = np.random.default_rng(0)
    data = draw_chain(rng, 600, 24, 0.5)
    if kind == "binary":
        data = data > 0
    else:
        data[:400, 4:] = np.nan
    z = observe_table(data)[1]
    assert 0.75 < np.sqrt(np.mean(z**2)) < 1 + 3 / np.sqrt(2 * len(z))
