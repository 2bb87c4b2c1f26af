"""The logistic model of prior knowledge, and its use by `nsbm.infer`."""

import numpy as np
import pytest
from scipy import special

import nsbm
from nsbm import simulate
from nsbm.models.prior_odds import PairEvidence, PriorOddsModel

DESIGN = np.array([[0.0], [1.0]])


def test_known_edges_give_the_log_odds_ratio_and_its_standard_error():
    counts = np.array([[9000, 1000], [600, 400]])
    evidence = PairEvidence(
        strata=np.arange(2),
        log_odds=np.full(2, special.logit(1400 / 11_000)),
        log_bayes_factors=np.tile([-np.inf, np.inf], (2, 1)),
        counts=counts,
        groups=np.zeros(2, int),
    )
    posterior = PriorOddsModel(DESIGN, evidence).fit_coefficients()
    assert posterior.mode.item() == pytest.approx(np.log(6), abs=0.025)
    assert posterior.covariance.item() == pytest.approx(np.sum(1 / counts), rel=0.02)


def test_latent_edges_recover_the_coefficient_within_confounded_groups():
    rng = np.random.default_rng(0)
    groups = rng.integers(2, size=40_000)
    strata = (rng.random(40_000) < 0.1 + 0.4 * groups).astype(int)
    probabilities = special.expit(-4 + 2 * groups + 1.5 * strata)
    z = rng.standard_normal(40_000) + 2.5 * (rng.random(40_000) < probabilities)
    densities = np.bincount(groups, probabilities) / np.bincount(groups)
    log_odds = special.logit(densities)[groups]
    evidence = PairEvidence(strata, log_odds, 2.5 * z - 2.5**2 / 2, np.ones(40_000), groups)
    model = PriorOddsModel(DESIGN, evidence)
    assert model.fit_coefficients().mode.item() == pytest.approx(1.5, abs=0.12)
    intercepts = special.logit(densities) + model.compute_intercepts(np.array([1.5]))
    assert intercepts == pytest.approx([-4, -2], abs=1e-4)


@pytest.fixture(scope="module")
def studies():
    """Pairs of a simulation and the power without a prior."""
    simulations = [simulate.noisy_blocks(100, [[0.06]], 2.8, rng=seed) for seed in range(6)]
    return [(each, simulate.score(nsbm.infer(each.data), each).power) for each in simulations]


@pytest.mark.parametrize(
    ("prior", "min_gain", "max_gain"),
    [("informative", 0.2, 1), ("random", -0.03, 0.03), ("misleading", -0.03, 0.03)],
)
def test_fdr_holds_with_any_prior(prior, min_gain, max_gain, studies, assert_fdr_controlled):
    proportions = []
    gains = []
    rng = np.random.default_rng(100)
    for simulation, base_power in studies:
        truth = simulation.truth.toarray() > 0
        replicate = simulate.noisy(simulation.truth, 2.8, rng=rng).data
        listed = {
            "informative": rng.random(truth.shape) < np.where(truth, 0.6, 0.02),
            "random": rng.random(truth.shape) < 0.05,
            "misleading": ~truth & (np.abs(replicate) > 2),
        }[prior]
        network = nsbm.infer(simulation.data, edge_prior=np.triu(listed), n_jobs=1)
        score = simulate.score(network, simulation)
        proportions.append(score.fdr)
        gains.append(score.power - base_power)
        weight = network.prior_weights.loc["edge_prior"]
        assert (weight.weight > 3 * weight.standard_error) == (prior == "informative")
    assert_fdr_controlled(proportions, 0.1, max_standard_error=0.02)
    assert min_gain < np.mean(gains) < max_gain


@pytest.mark.parametrize("value", [0, 1])
def test_a_constant_prior_has_no_weight(value):
    z = simulate.noisy_blocks(30, effect=4).data
    network = nsbm.infer(z, edge_prior=np.full(z.shape, value))
    assert network.prior_weights.weight.item() == 0
    np.testing.assert_allclose(network.lvalues, nsbm.infer(z).lvalues, atol=1e-5)
