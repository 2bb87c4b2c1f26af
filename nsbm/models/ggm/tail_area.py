"""The expected number of false discoveries, from the tails of the null and not from the posterior.

Where few edges can be found, the data determine the blocks, the propensities and the effects only
weakly, and the ℓ-values depend on their priors. A pair's prior odds given all other pairs are
independent of its own null z-score, so they are valid weights for the procedure of Benjamini and
Hochberg whether or not the model is right (Genovese, Roeder and Wasserman, 2006).
"""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from scipy import special

from beamcore._base import pairs
from nsbm.models.ggm.chain import Chain
from nsbm.models.ggm.effects import compute_bin_probabilities
from nsbm.models.ggm.state import Mixture

_LOG_ODDS_STEP = 0.1
_LOG_ODDS_LIMIT = 25.0


class PriorSums(NamedTuple):
    """Sums over the sweeps of a stage, from which the leave-one-out prior odds follow.

    Attributes:
        edge_weights: By active pair, its probability of an edge divided by its Bayes factor.
        null_weights: By active pair, its probability of no edge.
        node_scales: By node, a factor whose products are the prior odds of the inactive pairs.
        effect_weights: The weights of the effect classes, times the graph's density.
    """

    edge_weights: np.ndarray
    null_weights: np.ndarray
    node_scales: np.ndarray
    effect_weights: np.ndarray

    @classmethod
    def from_sweep(cls, chain: Chain, prior: np.ndarray) -> Self:
        """Return the terms of the sweep that `chain` has just made under the `prior`."""
        evidence = 1 - prior + prior * chain.pairs.bayes_factor
        density = chain.prior.compute_density()
        propensity = chain.prior.background.propensity
        inactive_prior = density * pairs.count_pairs(chain.data.p) - prior.sum()
        inactive_products = (propensity.sum() ** 2 - propensity @ propensity) / 2
        inactive_products -= propensity[chain.pairs.rows] @ propensity[chain.pairs.columns]
        rate = max(inactive_prior, 0) / max(inactive_products, 1)
        effect_weights = density * chain.mixture.effect_weights
        return cls(
            prior / evidence, (1 - prior) / evidence, np.sqrt(rate) * propensity, effect_weights
        )


def average_sweeps(sweeps: Sequence[PriorSums]) -> PriorSums:
    """Return the means over `sweeps`. A pair that became active later counts from then on."""
    means = []
    for terms in zip(*sweeps, strict=True):
        sums, counts = np.zeros((2, len(terms[-1])))
        for term in terms:
            sums[: len(term)] += term
            counts[: len(term)] += 1
        means.append(sums / counts)
    return PriorSums(*means)


def count_null_pairs(
    indices: np.ndarray, stages: Sequence[tuple[np.ndarray, PriorSums]]
) -> tuple[np.ndarray, np.ndarray]:
    """Return a grid of leave-one-out log prior odds, and the expected null pairs at each.

    `stages` holds each recorded stage's active pairs and means, and `indices` their sorted union.
    """
    scales = np.mean([means.node_scales for _, means in stages], axis=0)
    rows, columns = pairs.to_endpoints(indices, len(scales))
    inactive_odds = scales[rows] * scales[columns]
    edge_weights = np.zeros(len(indices))
    null_weights = np.zeros(len(indices))
    inactive_fractions = np.ones(len(indices))
    for active, means in stages:
        slots = np.searchsorted(indices, active)
        edge_weights[slots] += means.edge_weights / len(stages)
        null_weights[slots] += means.null_weights / len(stages)
        inactive_fractions[slots] -= 1 / len(stages)
    edge_weights += inactive_fractions.clip(0) * inactive_odds
    null_weights += inactive_fractions.clip(0)

    node_bins = _assign_bins(scales, _LOG_ODDS_LIMIT / 2)
    node_counts = np.bincount(node_bins)
    grid = np.arange(-_LOG_ODDS_LIMIT, _LOG_ODDS_LIMIT + _LOG_ODDS_STEP / 2, _LOG_ODDS_STEP)
    counts = np.zeros(len(grid))
    counts[: 2 * len(node_counts) - 1] = np.convolve(node_counts, node_counts) / 2
    counts -= np.bincount(2 * node_bins, minlength=len(grid)) / 2
    counts -= np.bincount(node_bins[rows] + node_bins[columns], minlength=len(grid))
    active_bins = _assign_bins(edge_weights / null_weights.clip(1e-300), _LOG_ODDS_LIMIT)
    counts += np.bincount(active_bins, null_weights, minlength=len(grid))
    return grid[counts > 0], counts[counts > 0]


def estimate_false_counts(
    lvalues: np.ndarray, log_odds: np.ndarray, null_counts: np.ndarray, mixture: Mixture
) -> np.ndarray:
    """Return the expected number of null pairs with an ℓ-value of at most each of `lvalues`.

    `log_odds` and `null_counts` are those of `count_null_pairs`, for one condition.
    """
    class_count = len(mixture.effect_weights)
    density = mixture.density[0] / mixture.density[0, :, class_count, None]
    null = mixture.null
    edge = density[:, :class_count] @ mixture.effect_weights
    with_path = density[:, class_count + 1 :] @ [null.upward_fraction, 1 - null.upward_fraction]
    central = compute_bin_probabilities(0.0, 1.0)[:, 0]
    thresholds = np.arange(-_LOG_ODDS_LIMIT, _LOG_ODDS_LIMIT, _LOG_ODDS_STEP)
    false_counts = np.zeros(len(thresholds))
    for prior_log_odds, count in zip(log_odds, null_counts, strict=True):
        shifted = -np.expm1(-null.path_rate * special.expit(prior_log_odds))
        posterior_log_odds = prior_log_odds + np.log(edge / (1 + shifted * (with_path - 1).clip(0)))
        order = np.argsort(posterior_log_odds)
        mass = (central * (1 + shifted * (with_path - 1)))[order]
        tails = np.cumsum(mass[::-1])[::-1] - mass / 2
        log_tails = np.interp(thresholds, posterior_log_odds[order], np.log(tails))
        false_counts += count * np.exp(log_tails)
    return np.interp(-special.logit(lvalues), thresholds, false_counts) * (lvalues > 0)


def _assign_bins(odds: np.ndarray, limit: float) -> np.ndarray:
    """Return the index of the nearest log odds on the grid from −`limit` to `limit`."""
    log_odds = np.log(odds.clip(np.exp(-limit), np.exp(limit)))
    return np.rint((log_odds + limit) / _LOG_ODDS_STEP).astype(np.int64)
