"""The FDR, the power and the calibration of `infer_ggm`, over independent replicates.

Most fits start with 2 chains, which halves their cost and adds Monte Carlo error to the ℓ-values.
"""

from collections.abc import Callable
from functools import cache, partial
from typing import NamedTuple

import networkx
import numpy as np
import pytest
from scipy import stats

import beamcore
import nsbm
from beamcore._base import pairs
from nsbm import simulate

LEVELS = (0.02, 0.05, 0.1)
infer_ggm = partial(nsbm.infer_ggm, n_chains=2, n_jobs=1)


class Design(NamedTuple):
    """A simulated study and its requirements.

    Attributes:
        draw_study: A function of `rng` that returns a simulation.
        replicate_count: The number of independent replicates.
        min_power: The mean power required at α = 0.1.
        max_standard_errors: For each of `LEVELS`, the largest accepted standard error of the FDR.
        chain_count: The value of `n_chains`.
    """

    draw_study: Callable
    replicate_count: int
    min_power: float
    max_standard_errors: tuple[float, ...] = (0.01, 0.015, 0.02)
    chain_count: int = 2


def draw_with_factors(rng, p, count, loading_sd):
    study = simulate.gaussian("hub", p=p, mixed_signs=True, rng=rng)
    hidden = rng.normal(size=(100, count)) @ rng.normal(0, loading_sd, (count, p))
    return simulate.Simulation(stats.zscore(study.data) + hidden, study.truth)


def draw_multivariate_t(rng):
    study = simulate.gaussian("hub", p=100, rng=rng)
    return simulate.Simulation(study.data / np.sqrt(rng.chisquare(4, (100, 1))), study.truth)


def draw_autoregression(rng, correlation):
    data = rng.normal(size=(100, 100))
    for column in range(1, 100):
        data[:, column] *= np.sqrt(1 - correlation**2)
        data[:, column] += correlation * data[:, column - 1]
    return simulate.Simulation(data, simulate.band_graph(100, width=1))


def draw_karate_club(rng):
    graph = networkx.to_numpy_array(networkx.karate_club_graph(), weight=None)
    return simulate.gaussian(graph, mixed_signs=True, rng=rng)


GAUSSIAN_DESIGNS = {
    "band": Design(partial(simulate.gaussian, "band", p=80), 12, 0.8),
    "hubs": Design(partial(simulate.gaussian, "hub", p=80), 12, 0.9),
    "random": Design(partial(simulate.gaussian, "random", p=80, mixed_signs=True), 12, 0.3),
    "random, large n": Design(partial(simulate.gaussian, "random", n=2000, p=60), 8, 0.99),
    "karate club": Design(draw_karate_club, 20, 0.2, (0.02, 0.02, 0.025)),
}
DESIGNS = GAUSSIAN_DESIGNS | {
    "hub of degree above n": Design(
        partial(simulate.gaussian, simulate.hub_graph(120, size=120)), 4, 0.9
    ),
    "screened band": Design(partial(simulate.gaussian, "band", p=700), 3, 0.6, chain_count=4),
    "two factors": Design(partial(draw_with_factors, p=100, count=2, loading_sd=0.7), 6, 0.8),
    "dominant factors": Design(partial(draw_with_factors, p=200, count=3, loading_sd=3), 4, 0.65),
    "multivariate t": Design(draw_multivariate_t, 6, 0.85),
    "autoregression at 0.999": Design(partial(draw_autoregression, correlation=0.999), 5, 0.9),
}


@cache
def fit_replicates(name):
    """Return the network and the simulation of each replicate of a design."""
    design = DESIGNS[name]
    generators = np.random.default_rng(list(name.encode())).spawn(design.replicate_count)
    studies = [design.draw_study(rng=rng) for rng in generators]
    return [(infer_ggm(study.data, n_chains=design.chain_count), study) for study in studies]


@pytest.mark.parametrize("alpha", LEVELS)
@pytest.mark.parametrize("name", DESIGNS)
def test_fdr_is_controlled(name, alpha, assert_fdr_controlled):
    max_standard_error = DESIGNS[name].max_standard_errors[LEVELS.index(alpha)]
    proportions = [
        simulate.score(network.select(alpha), study).fdr for network, study in fit_replicates(name)
    ]
    assert_fdr_controlled(proportions, alpha, max_standard_error=max_standard_error)


@pytest.mark.parametrize("name", DESIGNS)
def test_power_reaches_its_minimum(name):
    powers = [simulate.score(network, study).power for network, study in fit_replicates(name)]
    assert np.mean(powers) > DESIGNS[name].min_power


@pytest.mark.parametrize(
    ("lower", "upper", "max_standard_error"),
    [(0, 0.02, 0.002), (0.02, 0.1, 0.015), (0.1, 0.3, 0.025), (0.3, 0.5, 0.035), (0.5, 0.9, 0.02)],
)
def test_null_fraction_in_a_bin_is_at_most_its_mean_lvalue(lower, upper, max_standard_error):
    """Allow two standard errors of a ratio estimator whose units are the replicates."""
    totals = []
    for name in GAUSSIAN_DESIGNS:
        for network, study in fit_replicates(name):
            lvalues = network.scores.lvalues
            is_in_bin = (lower <= lvalues) & (lvalues < upper)
            is_null = pairs.condense_matrix(study.truth.toarray()) == 0
            totals.append([is_in_bin.sum(), is_null[is_in_bin].sum(), lvalues[is_in_bin].sum()])
    pair_counts, null_counts, lvalue_sums = np.transpose(totals)
    excesses = null_counts - lvalue_sums
    excess = excesses.sum() / pair_counts.sum()
    standard_error = stats.sem(excesses - excess * pair_counts) / pair_counts.mean()
    summary = (
        f"null fraction {null_counts.sum() / pair_counts.sum():.4f}, "
        f"mean ℓ {lvalue_sums.sum() / pair_counts.sum():.4f}, standard error {standard_error:.4f}"
    )
    assert excess <= 2 * standard_error, summary
    assert standard_error <= max_standard_error, summary


def test_fdr_of_a_beam_fit_on_independent_lognormal_columns(assert_fdr_controlled):
    tables = np.random.default_rng(0).lognormal(size=(40, 40, 25))
    networks = [nsbm.infer(beamcore.beam(table), n_chains=2) for table in tables]
    assert {network.settings["transform"] for network in networks} == {"normal_scores"}
    has_edges = [network.n_edges > 0 for network in networks]
    assert_fdr_controlled(has_edges, 0.1, max_standard_error=0.06)


def test_a_near_duplicate_column_is_joined_to_its_original(assert_fdr_controlled):
    proportions = []
    for rng in np.random.default_rng(0).spawn(8):
        study = simulate.gaussian("hub", p=40, mixed_signs=True, rng=rng)
        duplicate = study.data[:, 0] + 1e-4 * rng.normal(size=100)
        adjacency = infer_ggm(np.c_[study.data, duplicate], transform=None).adjacency.toarray()
        assert adjacency[0, 40]
        proportions.append(simulate.score(adjacency[:40, :40], study).fdr)
    assert_fdr_controlled(proportions, 0.1, max_standard_error=0.025)


def test_fdr_and_power_beside_an_observed_common_cause(assert_fdr_controlled):
    scores = []
    for rng in np.random.default_rng(0).spawn(5):
        study = simulate.gaussian("hub", p=100, mixed_signs=True, rng=rng)
        cause = rng.normal(size=(100, 1))
        data = np.c_[stats.zscore(study.data) + cause * rng.normal(0, 0.7, 100), cause]
        adjacency = infer_ggm(data).adjacency.toarray()
        assert adjacency[100].sum() > 50
        truth = np.pad(study.truth.toarray(), (0, 1), constant_values=1)
        truth[100, 100] = 0
        scores.append(
            (simulate.score(adjacency, truth), simulate.score(adjacency[:-1, :-1], study))
        )
    assert_fdr_controlled([full.fdr for full, _ in scores], 0.1, max_standard_error=0.02)
    assert np.mean([subgraph.power for _, subgraph in scores]) > 0.85


def test_expected_edge_count_is_not_inflated_by_weak_edges_of_one_sign():
    graph = simulate.block_graph(np.arange(150) % 4, 0.005 + 0.115 * np.eye(4), rng=0)
    network = infer_ggm(simulate.gaussian(graph, rng=0).data)
    assert (1 - network.scores.lvalues).sum() < 1.4 * graph.sum() / 2


def test_expected_degree_in_a_wide_table_of_noise_is_below_one():
    network = infer_ggm(np.random.default_rng(0).standard_normal((30, 1000)))
    assert 2 * (1 - network.scores.lvalues).sum(dtype=float) / 1000 < 1
