"""The entry point `nsbm.fit` and its result."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import nsbm
from nsbm import simulate

CONNECTIVITY = np.array([[0.7, 0.1], [0.1, 0.4]])
EFFECT = np.array([[2, -3], [-3, -2.5]])
SIMULATION = simulate.noisy_blocks(120, CONNECTIVITY, EFFECT)
Z = SIMULATION.data
parametrize_variance = pytest.mark.parametrize("variance", ["known", "unknown"])
parametrize_independent = pytest.mark.parametrize("independent", [False, True])


@parametrize_variance
@parametrize_independent
def test_blocks_and_parameters_are_recovered(variance, independent):
    fit = nsbm.fit(Z, variance=variance, independent=independent)
    order = fit.labels[[0, -1]]
    np.testing.assert_array_equal(fit.labels, order[SIMULATION.labels])
    grid = np.ix_(order, order)
    np.testing.assert_allclose(fit.parameters.connectivity[grid], CONNECTIVITY, atol=0.06)
    np.testing.assert_allclose(fit.parameters.mean[grid], EFFECT, atol=0.25)
    np.testing.assert_allclose(fit.parameters.sd, 1, atol=0.15)
    np.testing.assert_array_equal(fit.memberships().to_numpy().argmax(axis=1), fit.labels)
    assert repr(fit).startswith("BlockFit(120 nodes, 2 blocks, ICL -")


def test_a_wide_effect_is_estimated():
    z = Z + SIMULATION.truth.toarray() * np.random.default_rng(1).normal(0, 1.5, Z.shape)
    fit = nsbm.fit(np.triu(z, 1) + np.triu(z, 1).T, variance="unknown", independent=True)
    np.testing.assert_allclose(fit.parameters.sd, np.hypot(1, 1.5), atol=0.35)


@parametrize_variance
@parametrize_independent
def test_fdr_is_near_the_level_with_more_power_than_bh(
    variance, independent, assert_fdr_controlled
):
    # With independent=True and variance="unknown", the FDR slightly exceeds the level: it is 0.0518
    # (standard error 0.0007, 200 replicates) at alpha=0.05.
    max_inflation = 1.05 if independent and variance == "unknown" else 1
    simulations = [
        simulate.noisy_blocks(80, [[0.7, 0.05], [0.05, 0.7]], 2, rng=seed) for seed in range(30)
    ]
    fits = [
        nsbm.fit(each.data, variance=variance, independent=independent, n_chains=2, n_jobs=1)
        for each in simulations
    ]
    for alpha in (0.05, 0.2):
        rows = []
        for fit, simulation in zip(fits, simulations, strict=True):
            score = simulate.score(fit.select(alpha), simulation)
            baseline = nsbm.baselines.benjamini_hochberg(simulation.data, alpha)
            rows.append((score.fdr, score.power - simulate.score(baseline, simulation).power))
        proportions, power_gains = np.transpose(rows)
        assert_fdr_controlled(proportions, max_inflation * alpha, max_standard_error=alpha / 20)
        assert proportions.mean() > 0.8 * alpha
        assert power_gains.mean() > 0.2


@parametrize_variance
@parametrize_independent
def test_noise_gives_one_block_and_rarely_an_edge(variance, independent):
    noise = (simulate.noisy_blocks(60, [[0]], rng=seed).data for seed in range(30))
    fits = [nsbm.fit(z, variance=variance, independent=independent, n_chains=2) for z in noise]
    assert sum(fit.select(0.1).n_edges > 0 for fit in fits) <= 3
    assert max(fit.n_blocks for fit in fits) == 1


@parametrize_variance
@parametrize_independent
def test_a_slightly_shifted_null_is_not_a_complete_graph(variance, independent):
    z = simulate.noisy_blocks(200, [[0]]).data + 0.15
    assert nsbm.fit(z, variance=variance, independent=independent).select(0.1).n_edges < 5


@pytest.mark.parametrize(
    ("graph", "variance", "replicate_count", "max_standard_error", "min_power"),
    [
        ("band", "unknown", 10, 0.015, 0.2),
        ("scale-free", "known", 20, 0.025, 0.05),
        ("hub", "unknown", 16, 0.01, 0.8),
    ],
)
def test_fdr_holds_on_lasso_statistics(
    variance, graph, replicate_count, max_standard_error, min_power, assert_fdr_controlled
):
    scores = []
    for seed in range(replicate_count):
        study = simulate.gaussian(graph, n=100, p=200, rng=seed)
        statistics = nsbm.sources.compute("ren", study.data, n_jobs=1)
        network = nsbm.fit(statistics, variance=variance, n_chains=2, n_jobs=1).select(0.1)
        scores.append(simulate.score(network, study))
    proportions = [score.fdr for score in scores]
    assert_fdr_controlled(proportions, 0.1, max_standard_error=max_standard_error)
    assert np.mean([score.power for score in scores]) > min_power


def simulate_shifted_block(seed):
    """Return a simulation in which the scores among 30 of 150 nodes are shifted by 1."""
    simulation = simulate.noisy_blocks(150, [[0.02]], 3, rng=seed)
    simulation.data[:30, :30] += 1
    return simulation


@pytest.fixture(scope="module", params=["known", "unknown"])
def shifted_block_fits(request):
    """Return pairs of (network, simulation)."""
    simulations = [simulate_shifted_block(seed) for seed in range(12)]
    return [
        (nsbm.fit(each.data, variance=request.param, n_chains=2, n_jobs=1).select(0.1), each)
        for each in simulations
    ]


def test_fdr_holds_with_a_shifted_null_in_one_block(shifted_block_fits, assert_fdr_controlled):
    scores = [simulate.score(*pair) for pair in shifted_block_fits]
    assert_fdr_controlled([score.fdr for score in scores], 0.1, max_standard_error=0.015)
    assert np.mean([score.power for score in scores]) > 0.35
    network, simulation = shifted_block_fits[0]
    assert "shifted noise" in network.diagnostics.notes[0]
    uncorrected = nsbm.fit(simulation.data, independent=True, n_jobs=1).select(0.1)
    assert simulate.score(uncorrected, simulation).fdr > 0.5


@parametrize_variance
def test_fdr_holds_when_whole_rows_shift_together(variance, assert_fdr_controlled):
    scores = []
    for rng in np.random.default_rng(0).spawn(8):
        simulation = simulate.noisy_blocks(80, 0.005 + 0.2 * np.eye(4), 4 * np.sqrt(2), rng=rng)
        shifts = rng.normal(0, 0.5, 80)
        z = simulation.data / np.sqrt(2) + (shifts[:, None] + shifts)
        network = nsbm.fit(z, variance=variance, n_chains=2, n_jobs=1).select(0.1)
        scores.append(simulate.score(network, simulation))
    assert_fdr_controlled([score.fdr for score in scores], 0.1, max_standard_error=0.03)
    assert np.mean([score.power for score in scores]) > 0.8


@pytest.mark.parametrize(("mean", "sd"), [(0, 1.4), (1, 0.7)])
def test_the_null_is_fitted(mean, sd):
    network = nsbm.fit(mean + sd * simulate.noisy_blocks(150, [[0]]).data).select(0.1)
    assert network.n_edges == 0
    null = network.diagnostics.null_mean, network.diagnostics.null_sd
    assert null == pytest.approx((mean, sd), abs=0.05)


@parametrize_variance
@pytest.mark.parametrize("flip_probability", [0.5, 0.15])
def test_mirrored_fraction_is_estimated(variance, flip_probability):
    simulation = simulate.noisy_blocks(120, [[0.4]], -3)
    flips = np.triu(np.random.default_rng(1).random((120, 120)) < flip_probability, 1)
    fit = nsbm.fit(np.where(flips | flips.T, -1, 1) * simulation.data, variance=variance)
    assert fit.n_blocks == 1
    assert fit.parameters.mirrored.item() == pytest.approx(flip_probability, abs=0.03)
    assert flip_probability == 0.5 or fit.parameters.mean.item() == pytest.approx(-3, abs=0.1)


@parametrize_variance
@pytest.mark.parametrize("flip_probability", [0.5, 0.15])
def test_fdr_holds_with_both_signs_in_a_block(variance, flip_probability, assert_fdr_controlled):
    proportions = []
    for rng in np.random.default_rng(0).spawn(10):
        simulation = simulate.noisy_blocks(120, [[0.4]], -3, rng=rng)
        flips = np.triu(rng.random((120, 120)) < flip_probability, 1)
        z = np.where(flips | flips.T, -1, 1) * simulation.data
        network = nsbm.fit(z, variance=variance, n_chains=2, n_jobs=1).select(0.1)
        proportions.append(simulate.score(network, simulation).fdr)
    assert_fdr_controlled(proportions, 0.1, max_standard_error=0.005)
    assert np.mean(proportions) > 0.08


@parametrize_variance
def test_uncorrected_model_reports_lack_of_fit_for_both_signs(variance):
    z = simulate.noisy_blocks(100, [[0.4]], 4, mixed_signs=True).data
    with pytest.warns(UserWarning, match="does not fit"):
        assert nsbm.fit(z, variance=variance, independent=True).select().diagnostics.notes
    assert not nsbm.fit(Z, variance=variance, independent=True).select().diagnostics.notes


def test_uncorrected_model_finds_a_weak_hub():
    simulation = simulate.noisy(simulate.hub_graph(150, 150), 1.2)
    network = nsbm.fit(simulation.data, independent=True).select(0.1)
    assert simulate.score(network, simulation).power > 0.8


def test_both_models_report_the_log_density_of_the_same_scores():
    z = simulate.noisy_blocks(80, [[0.5, 0.1], [0.1, 0.5]], 3).data
    assert nsbm.fit(z).icl == pytest.approx(nsbm.fit(z, independent=True).icl, rel=0.005)


@parametrize_variance
@parametrize_independent
def test_flipping_every_sign_changes_only_the_means(variance, independent):
    fit, flipped = (nsbm.fit(z, variance=variance, independent=independent) for z in (Z, -Z))
    pd.testing.assert_frame_equal(fit.select().qvalues, flipped.select().qvalues, check_exact=True)
    np.testing.assert_array_equal(fit.labels, flipped.labels)
    np.testing.assert_array_equal(fit.parameters.mean, -flipped.parameters.mean)


def test_threads_do_not_change_the_result():
    z = simulate.noisy_blocks(320, effect=2).data
    serial, parallel = (nsbm.fit(z, n_jobs=n_jobs, rng=3) for n_jobs in (1, 2))
    assert serial.icl == parallel.icl
    pd.testing.assert_frame_equal(serial.select().edges, parallel.select().edges)


def test_outliers_and_untested_pairs_do_not_affect_other_pairs():
    z = Z.copy()
    for other, value in enumerate([40, -40, np.inf, -np.inf, np.nan], 1):
        z[0, other] = z[other, 0] = value
    original = z.copy()
    network = nsbm.fit(z).select(0.1)
    np.testing.assert_array_equal(z, original)
    np.testing.assert_allclose(network.qvalues.iloc[0, 1:6], [0, 0, 0, 0, np.nan], atol=1e-12)
    others = np.s_[1:, 1:]
    before = nsbm.fit(Z).select(0.1).lvalues
    np.testing.assert_allclose(network.lvalues.iloc[others], before.iloc[others], atol=0.02)


def test_very_strong_effects_keep_their_blocks():
    fit = nsbm.fit(simulate.noisy_blocks(80, effect=15).data)
    assert fit.n_blocks == 2
    np.testing.assert_allclose(fit.parameters.mean, 15, atol=0.5)


def test_one_sided_test_ignores_blocks_of_the_opposite_sign():
    simulation = simulate.noisy_blocks(80, [[0.6, 0], [0, 1]], [[3, 0], [0, -1]])
    pvalues = stats.norm.sf(simulation.data)
    edges = nsbm.fit(pvalues, kind="p", alternative="greater").select(0.1).edges
    assert len(edges) > 400
    assert (edges.source >= 40).sum() < 10


def test_names_and_settings_reach_the_network():
    names = [f"gene {number}" for number in range(120)]
    network = nsbm.fit(pd.DataFrame(Z, names, names), rng=5).select(0.05)
    assert isinstance(network, nsbm.Network)
    assert network.nodes.index.tolist() == names
    assert network.edges.qvalue.max() <= 0.05
    assert json.loads(json.dumps(network.settings))["seed"] == 5


@pytest.mark.parametrize("p", [2, 3, 5])
def test_the_smallest_matrices(p):
    fit = nsbm.fit(np.full((p, p), 7.0))
    assert fit.select().n_edges == p * (p - 1) // 2
    assert fit.memberships().shape == (p, 1)


def test_invalid_options_raise():
    with pytest.raises(ValueError, match="'known' or 'unknown'"):
        nsbm.fit(Z, variance="estimated")
    with pytest.raises(TypeError, match="True or False"):
        nsbm.fit(Z, independent="no")
    with pytest.raises(ValueError, match="alpha"):
        nsbm.fit(Z).select(10)
