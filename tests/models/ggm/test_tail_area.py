"""The expected number of false discoveries, against closed forms."""

import numpy as np
from scipy import special, stats

from nsbm.fdr.qvalues import compute_qvalues
from nsbm.models.ggm.effects import initialize_mixture
from nsbm.models.ggm.parameters import Parameters
from nsbm.models.ggm.tail_area import PriorSums, count_null_pairs, estimate_false_counts


def test_false_counts_are_the_normal_tails_beyond_each_prior_threshold():
    mixture = initialize_mixture(np.array([100]), 1, Parameters(), np.random.default_rng(0))
    weights = np.zeros(len(mixture.effect_weights))
    weights[0] = 1
    effect = mixture.effect_sizes[0]
    lvalues = np.array([0.1, 0.3, 0.6])
    log_odds = np.array([-5.0, -2.0])
    counts = np.array([1e5, 100])
    thresholds = (-special.logit(lvalues)[:, None] - log_odds) / effect + effect / 2
    actual = estimate_false_counts(
        lvalues, log_odds, counts, mixture._replace(effect_weights=weights)
    )
    np.testing.assert_allclose(actual, stats.norm.sf(thresholds) @ counts, rtol=0.06)


def test_active_pairs_replace_their_background_odds():
    scales = np.exp([-2.0, -2.0, -1.0, -1.0])
    means = PriorSums(np.array([0.5]), np.array([0.5]), scales, np.ones(1))
    log_odds, counts = count_null_pairs(np.array([0]), [(np.array([0]), means)])
    np.testing.assert_allclose(log_odds, [-3, -2, 0], atol=1e-9)
    np.testing.assert_allclose(counts, [4, 1, 0.5])


def test_equal_weights_give_benjamini_hochberg():
    pvalues = np.random.default_rng(0).random(50) ** 3
    actual = compute_qvalues(pvalues * 1e-6, false_counts=50 * pvalues)
    np.testing.assert_allclose(actual, stats.false_discovery_control(pvalues))
