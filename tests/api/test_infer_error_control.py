"""Fast seeded checks of the FDR of `nsbm.infer`. The long study is in benchmarks/."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

import beamcore
import nsbm
from beamcore._base import pairs
from nsbm import baselines, simulate

COMMUNITIES = 0.005 + 0.2 * np.eye(3)
infer = partial(nsbm.infer, n_chains=2, n_jobs=1)


def compute_fdr_and_power(networks, truths):
    scores = [simulate.score(*pair) for pair in zip(networks, truths, strict=True)]
    return np.mean([(each.fdr, each.power) for each in scores], axis=0)


@pytest.mark.parametrize(
    ("connectivity", "effect", "mixed_signs", "independent", "scale"),
    [
        (COMMUNITIES, 3, False, False, 1),
        (COMMUNITIES, 3, True, False, 1),
        (COMMUNITIES, 3, False, False, 1.4),
        ([[0.5]], 2.2, False, False, 1),
        ([[0.7, 0.1], [0.1, 0.7]], 1.4, False, True, 1),
    ],
)
def test_fdr_holds_at_every_level(connectivity, effect, mixed_signs, independent, scale):
    simulations = [
        simulate.noisy_blocks(150, connectivity, effect, mixed_signs=mixed_signs, rng=seed)
        for seed in range(8)
    ]
    networks = [infer(scale * each.data, independent=independent) for each in simulations]
    for alpha in (0.01, 0.05, 0.1, 0.2):
        fdr, _ = compute_fdr_and_power([network.select(alpha) for network in networks], simulations)
        assert fdr == pytest.approx(alpha, rel=0.12, abs=0.007)
    bh_networks = [baselines.benjamini_hochberg(each.data) for each in simulations]
    assert (
        compute_fdr_and_power(networks, simulations)[1]
        > compute_fdr_and_power(bh_networks, simulations)[1] + 0.15
    )


def test_lvalues_are_calibrated():
    simulations = [simulate.noisy("block", 2.5, rng=seed) for seed in range(6)]
    lvalues = np.concatenate([infer(each.data).scores.lvalues for each in simulations])
    null = np.concatenate(
        [pairs.condense_matrix(each.truth.toarray()) == 0 for each in simulations]
    )
    for low, high in [(0, 0.1), (0.1, 0.3), (0.3, 0.6), (0.6, 0.9)]:
        band = (low <= lvalues) & (lvalues < high)
        assert null[band].mean() == pytest.approx(lvalues[band].mean(), abs=0.05)


def test_a_weak_star_is_found_if_the_model_holds(assert_fdr_controlled):
    simulations = [simulate.noisy(simulate.hub_graph(200, 200), 1.2, rng=seed) for seed in range(6)]
    scores = [simulate.score(infer(each.data, independent=True), each) for each in simulations]
    assert_fdr_controlled([score.fdr for score in scores], 0.1, max_standard_error=0.02)
    assert np.mean([score.power for score in scores]) > 0.9


def simulate_row_effects(rng):
    nodes = rng.normal(0, 0.5, 80)
    return pairs.condense_matrix(nodes[:, None] + nodes + rng.normal(0, 0.5**0.5, (80, 80))), {}


def simulate_null_correlations(rng):
    return np.corrcoef(rng.standard_normal((80, 15))), {"kind": "r", "n": 15}


def simulate_wide_noise(rng):
    return rng.normal(0, 1.5, pairs.count_pairs(120)), {}


def simulate_independent_noise(rng):
    return rng.standard_normal(pairs.count_pairs(40)), {"independent": True}


@pytest.mark.parametrize(
    "simulate_noise",
    [
        simulate_row_effects,
        simulate_null_correlations,
        simulate_wide_noise,
        simulate_independent_noise,
    ],
)
def test_noise_rarely_gives_an_edge(simulate_noise):
    inputs = [simulate_noise(np.random.default_rng(seed)) for seed in range(20)]
    assert (
        sum(
            infer(values, **options, pair_order="triu_indices").n_edges > 0
            for values, options in inputs
        )
        <= 2
    )


@pytest.mark.parametrize(("correlation", "n", "min_power"), [(0.8, 50, 0.99), (0.25, 80, 0.6)])
def test_spurious_correlations_between_modules_are_not_edges(
    correlation, n, min_power, assert_fdr_controlled
):
    labels = np.arange(120) // 15
    networks = []
    for rng in np.random.default_rng(0).spawn(8):
        table = np.sqrt(correlation) * rng.standard_normal((n, 8))[:, labels]
        table += np.sqrt(1 - correlation) * rng.standard_normal((n, 120))
        networks.append(infer(np.corrcoef(table.T), kind="r", n=n))
    scores = [simulate.score(network, labels[:, None] == labels) for network in networks]
    assert_fdr_controlled([score.fdr for score in scores], 0.1, max_standard_error=0.015)
    assert np.mean([score.power for score in scores]) > min_power


def test_scores_with_shared_neighbour_bias_have_no_higher_fdr_than_under_bh(
    assert_fdr_controlled,
):
    simulations = [simulate.gaussian("hub", p=120, rng=seed) for seed in range(6)]
    scores = [beamcore.beam(each.data).conditional.z for each in simulations]
    networks = [infer(z) for z in scores]
    accuracies = [simulate.score(*pair) for pair in zip(networks, simulations, strict=True)]
    bh_fdr, bh_power = compute_fdr_and_power(
        [baselines.benjamini_hochberg(z) for z in scores], simulations
    )
    # These scores are biased under the null, and both methods exceed alpha=0.1: the FDR is 0.14 for
    # `infer` and 0.18 for BH, with standard errors of 0.01.
    assert_fdr_controlled([each.fdr for each in accuracies], bh_fdr, max_standard_error=0.025)
    assert np.mean([each.power for each in accuracies]) > bh_power
    assert all("share a neighbour" in " ".join(each.diagnostics.notes) for each in networks)


def test_shuffled_brain_groups_rarely_give_an_edge(real_data):
    subjects = pd.read_csv(real_data / "brain" / "nbs_schizophrenia_edges.csv").to_numpy()
    nonempty_count = 0
    for rng in np.random.default_rng(0).spawn(20):
        t = stats.ttest_ind(*np.split(rng.permutation(subjects), [12])).statistic
        nonempty_count += infer(t, kind="t", df=25, pair_order="triu_indices").n_edges > 0
    assert nonempty_count <= 2


@pytest.mark.parametrize(("connectivity", "min_power"), [([[0]], 0), ([[0.6, 0], [0, 0.3]], 0.9)])
def test_fdr_holds_on_permutation_pvalues(connectivity, min_power, assert_fdr_controlled):
    scores = []
    for rng in np.random.default_rng(0).spawn(5):
        simulation = simulate.noisy_blocks(60, connectivity, 5, rng=rng)
        exceedances = np.triu(rng.binomial(100, 2 * special.ndtr(-np.abs(simulation.data))), 1)
        network = infer((exceedances + exceedances.T) / 100, kind="p")
        scores.append(simulate.score(network, simulation))
    assert_fdr_controlled([score.fdr for score in scores], 0.1, max_standard_error=0.02)
    assert not min_power or np.mean([score.power for score in scores]) > min_power
