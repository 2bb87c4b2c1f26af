"""Shrunk slopes, against least squares on a table with pseudo-observations."""

import numpy as np
import pytest

from beamcore._base import pairs
from beamcore._base.tables import prepare_table
from nsbm import simulate
from nsbm.models.ggm import statistic
from nsbm.models.ggm.parameters import Parameters
from nsbm.models.ggm.regressions import fit_regressions
from nsbm.models.ggm.shrinkage import fit_shrunk_regressions
from nsbm.models.ggm.state import Pairs


@pytest.fixture
def fit_true_graph(build_moments, build_mixture):
    """A function that returns shrunk regressions and all pairs, for effects of about ±2.4."""

    def fit(table, truth, positive_fraction):
        data = build_moments([table])
        mixture = build_mixture(data.df)
        sizes = np.eye(len(mixture.effect_sizes))[np.abs(mixture.effect_sizes - 2.4).argmin()]
        weights = np.r_[positive_fraction * sizes, (1 - positive_fraction) * sizes]
        mixture = mixture._replace(effect_weights=weights)
        is_edge = pairs.condense_matrix(truth)[:, None] > 0
        all_pairs = Pairs.from_endpoints(*np.triu_indices(data.p, 1), is_edge)
        return fit_shrunk_regressions(data, all_pairs, mixture, Parameters()), all_pairs

    return fit


@pytest.mark.parametrize("other", [2, 9], ids=["edge", "no edge"])
def test_one_endpoint_equals_least_squares_with_pseudo_observations(other, fit_true_graph):
    study = simulate.gaussian("band", n=60, p=12, rng=0)
    table = prepare_table(study.data)
    truth = study.truth.toarray()
    node = 4
    fits, _ = fit_true_graph(table, truth, 0.2)
    assert fits.prior_mean < 0 < fits.ridge.min()

    regressors = np.setdiff1d(np.flatnonzero(truth[node]), other)
    pseudo_observations = np.eye(12)[regressors] * fits.ridge[0]
    pseudo_observations[:, node] = fits.prior_mean * fits.ridge[0, node]
    values = np.vstack([table.values, pseudo_observations])
    residuals = values[:, [node, other]]
    residuals -= values[:, regressors] @ np.linalg.lstsq(values[:, regressors], residuals)[0]
    scatter = residuals.T @ residuals

    r, _, *variances = statistic._regress_pair.py_func(fits, 0, node, other, *np.empty((2, 20)))
    assert r == pytest.approx(scatter[0, 1] / np.sqrt(scatter.diagonal().prod()))
    assert variances == pytest.approx(scatter.diagonal())


@pytest.mark.parametrize("positive_fraction", [0, 0.5])
def test_shrinkage_raises_the_signal_without_widening_the_null(positive_fraction, fit_true_graph):
    study = simulate.gaussian("band", n=60, p=400, mixed_signs=positive_fraction > 0, rng=1)
    fits, all_pairs = fit_true_graph(
        prepare_table(study.data), study.truth.toarray(), positive_fraction
    )
    endpoints = all_pairs.rows, all_pairs.columns
    is_edge = all_pairs.is_edge[:, 0]
    z = statistic.compute_statistics(fits, *endpoints)[0][0]
    least_squares = fit_regressions(fits.data, *endpoints, all_pairs.is_edge)
    unshrunk_z = statistic.compute_statistics(least_squares, *endpoints)[0][0]
    assert 0.85 < z[~is_edge].var() < 1.02
    assert np.mean(z[is_edge] ** 2) / z[~is_edge].var() > np.mean(unshrunk_z[is_edge] ** 2)


def test_a_strong_edge_under_a_prior_of_weak_ones_still_blocks_its_path(fit_true_graph):
    values = np.random.default_rng(0).normal(size=(20_000, 3))
    values[:, 1:] += 1.5 * values[:, :1]
    fits, _ = fit_true_graph(prepare_table(values), simulate.hub_graph(3, size=3).toarray(), 0.5)
    assert abs(statistic.compute_statistics(fits, np.array([1]), np.array([2]))[0]) < 2.5
