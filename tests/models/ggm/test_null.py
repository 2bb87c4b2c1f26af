"""The empirical null, against simulation, and the null that a result reports."""

import numpy as np
import pytest
from scipy import stats

from beamcore._base.tables import prepare_table
from nsbm import simulate
from nsbm.api.posterior import build_networks
from nsbm.models.ggm.effects import tabulate_densities
from nsbm.models.ggm.method import fit_tables
from nsbm.models.ggm.null import compute_null_moments, fit_null, update_null_weights
from nsbm.models.ggm.parameters import Parameters
from nsbm.models.ggm.state import Z_LIMIT, Z_STEP, Counts, Null


def compute_weights(null):
    """Return the weights of the means 0, +shift and −shift at the mean prior."""
    shifted = null.shifted_fraction * np.array([null.upward_fraction, 1 - null.upward_fraction])
    return np.r_[1 - null.shifted_fraction, shifted]


def integrate_moments(null, k, df):
    """Return the mean and the variance of the null of condition `k`, by quadrature."""
    z = np.linspace(-15, 15, 3001)
    means = null.sd[k] * null.shift * np.sqrt(df[k] / df.max()) * np.array([0, 1, -1])
    density = stats.norm.pdf(z[:, None], means, null.sd[k]) @ compute_weights(null)
    mean = np.average(z, weights=density)
    return mean, np.average((z - mean) ** 2, weights=density)


def test_null_moments_equal_quadrature():
    null = Null(np.array([1.0, 1.08]), 1.7, shifted_fraction=0.3, upward_fraction=0.8)
    df = np.array([100, 50])
    expected = np.transpose([integrate_moments(null, k, df) for k in range(2)])
    np.testing.assert_allclose(compute_null_moments(null, df), expected)


def test_tabulated_densities_have_the_ratios_of_normal_densities():
    density = tabulate_densities(np.array([2.0, 3.0]), 0.8, np.array([100, 25]))
    z = np.linspace(-3, 3, 13)
    bins = np.rint((z + Z_LIMIT) / Z_STEP).astype(int)
    # The weakest class of each sign, then the shifted nulls. All means scale with √df.
    for k, means in enumerate([[2, -2, 0.8, -0.8], [1, -1, 0.4, -0.4]]):
        ratios = density[k, bins][:, [0, 2, 5, 6]] / density[k, bins][:, [4]]
        expected = stats.norm.pdf(z[:, None], means) / stats.norm.pdf(z[:, None])
        np.testing.assert_allclose(ratios, expected, rtol=0.01)


def test_null_weights_equal_the_fraction_of_pairs_with_an_unblocked_path(build_mixture):
    rng = np.random.default_rng(0)
    p = 800
    upper = np.triu(rng.random((p, p)) < 6 / p, 1)
    signs = upper * rng.choice([1.0, -1.0], (p, p), p=[0.8, 0.2])
    sampled = signs * (rng.random((p, p)) < 0.6)
    signs += signs.T
    sampled += sampled.T
    shifts = (signs @ signs - sampled @ sampled)[np.triu_indices(p, 1)]
    degree = np.count_nonzero(signs) / p
    missed_degree = degree - np.count_nonzero(sampled) / p

    mixture = build_mixture(np.array([100]))
    class_count = len(mixture.effect_sizes)
    mixture = mixture._replace(effect_weights=np.repeat([0.8, 0.2], class_count) / class_count)
    null = update_null_weights(mixture, degree, missed_degree, p).null
    expected = [np.mean(shifts == 0), np.mean(shifts > 0), np.mean(shifts < 0)]
    np.testing.assert_allclose(compute_weights(null), expected, rtol=0.1)
    assert null.path_rate * degree / p == pytest.approx(np.mean(shifts != 0), rel=0.1)


@pytest.mark.parametrize(("sd", "expected"), [(0.8, 1.0), (1.05, 1.05), (2.0, 1.2)])
def test_null_scale_is_the_root_mean_square_within_its_limits(sd, expected, build_mixture):
    df = np.array([100])
    mixture = build_mixture(df)
    counts = Counts.create_zeros(mixture)
    counts.null_count[:] = 1e14  # so that the standard error is negligible
    counts.null_squares[:] = 1e14 * sd**2
    edges = np.empty((0, 1), bool), np.empty((0, 1))
    null = fit_null(mixture, counts, df, *edges, Parameters(max_null_sd=1.2)).null
    assert null.sd == pytest.approx([expected])
    assert null.shift == 0


def test_pooling_lowers_the_shift_only_if_the_conditions_share_edges(build_mixture):
    def fit_shift(is_edge):
        df = np.full(is_edge.shape[1], 60)
        mixture = build_mixture(df)
        counts = Counts.create_zeros(mixture)
        correlations = np.full(is_edge.shape, 0.5)
        return fit_null(mixture, counts, df, is_edge, correlations, Parameters()).null.shift

    single_shift = fit_shift(np.ones((200, 1), bool))
    assert fit_shift(np.tile(np.eye(2, dtype=bool), (100, 1))) == pytest.approx(single_shift)
    assert 0 < fit_shift(np.ones((200, 2), bool)) < single_shift


@pytest.mark.parametrize("sizes", [(60,), (50, 90)])
def test_reported_null_is_the_mean_over_the_recorded_stages(sizes):
    rng = np.random.default_rng(0)
    parameters = Parameters()
    tables = [prepare_table(simulate.gaussian("band", n=n, p=30, rng=rng).data) for n in sizes]
    tables, posterior = fit_tables(tables, parameters, n_factors=0, n_chains=4, rng=rng, n_jobs=1)
    networks = build_networks(posterior, tables, parameters, 0.1, {}, rng, 1)
    nulls = [stage.null for trace in posterior.traces for stage in trace.stages]
    for k, network in enumerate(networks):
        mean, variance = np.mean(
            [integrate_moments(null, k, posterior.data.df) for null in nulls], axis=0
        )
        assert variance > 1.001
        assert network.diagnostics.null_mean == pytest.approx(mean)
        assert network.diagnostics.null_sd == pytest.approx(np.sqrt(variance))
