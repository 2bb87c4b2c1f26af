"""The null misspecification model, which tells blocks of dependent noise from blocks of edges."""

import numpy as np
from scipy import special

from nsbm.models.mixture.grid import BETWEEN, PRIOR_STRENGTH, Grid
from nsbm.models.mixture.posterior import CellPosterior, normalize_rows
from nsbm.models.two_group import MIN_EFFECT, TwoGroupModel

# The alternative nulls: each sd with each mean. The scores of strongly correlated pairs have a
# small sd, around a mean that may be far from 0.
NULL_SDS = np.array([0.4, 0.7, 1.0, 1.35])
NULL_MEANS = np.linspace(-4.4, 4.4, 23)
IS_STANDARD = (NULL_SDS[:, None] == 1) & (np.abs(NULL_MEANS) < 0.1)
# A large mean with an sd of at least 1 is a block of edges, unless other blocks are as shifted.
IS_EDGE_LIKE = (NULL_SDS[:, None] >= 1) & (np.abs(NULL_MEANS) > 0.9 * MIN_EFFECT)
# The prior probability that a block pair has an alternative null, and its connectivity limit then.
MISSPECIFICATION_PRIOR = 0.3
MAX_CONNECTIVITY = 0.3
# The prior odds of a block of edges against an alternative null with the same large mean.
EDGE_ODDS = 0.15


class NullMisspecificationModel:
    """Compares each block pair's evidence with that of alternative nulls with few edges.

    The pairs of a block pair with a misspecified null borrow no strength from their blocks: their
    ℓ-values are those of the two-group model of all such block pairs pooled.

    Attributes
    ----------
    means : ndarray
        The posterior mean of each block pair's alternative null, from the latest estimate.
    """

    def __init__(self, grid: Grid, two_group: TwoGroupModel) -> None:
        self.grid = grid
        self.means = np.empty(0)
        indices = np.flatnonzero(grid.connectivity < MAX_CONNECTIVITY)[:: 2 * grid.resolution]
        w = grid.connectivity[indices, None, None, None]
        prior = np.add.reduceat(grid.connectivity_prior[BETWEEN], indices)
        self._connectivity_prior = prior / prior.sum()
        nulls = grid.bins.discretize_normal(NULL_MEANS, NULL_SDS[:, None])
        pooled_index = len(grid.alternatives) - 1
        ratios = ((1 - w) * nulls + w * grid.alternatives[pooled_index]) / grid.null
        self._log_ratios = np.log(ratios).reshape(-1, grid.bins.count).T.copy()
        self._pooled_cells = slice(pooled_index, None, len(grid.alternatives))
        edge_odds = two_group.density / (1 - two_group.density)
        self._marginal_lvalues = 1 / (1 + edge_odds * grid.density_ratios[pooled_index])
        base = np.exp(-np.abs(NULL_MEANS) - 2 * np.abs(NULL_SDS[:, None] - 1)) * ~IS_STANDARD
        self._base_prior = MISSPECIFICATION_PRIOR * base / base.sum()
        self._update_prior(np.zeros(base.shape), 0)

    def estimate_probabilities(self, posterior: CellPosterior) -> np.ndarray:
        """Return the probability of a misspecified null in each block pair of `posterior`.

        Each call also updates the prior of the alternative nulls.
        """
        # Blocks of edges are evaluated at `NULL_MEANS` too, so that a narrow null is never
        # preferred merely because the grid of effects is coarser.
        edge_prior = EDGE_ODDS * self._standard_prior * self._base_prior * IS_EDGE_LIKE
        prior = self._null_prior + edge_prior + 1e-30
        log_joint = posterior.counts @ self._log_ratios
        log_joint += np.log(np.outer(self._connectivity_prior, prior).ravel())
        probabilities, log_evidence = normalize_rows(log_joint)
        log_odds = log_evidence - posterior.log_evidence - np.log(self._standard_prior)
        by_null = probabilities.reshape(len(probabilities), -1, prior.size).sum(axis=1)
        weights = by_null * (self._null_prior / prior).ravel() + 1e-300
        self.means = weights @ np.tile(NULL_MEANS, len(NULL_SDS)) / weights.sum(axis=1)
        by_null = by_null * special.expit(log_odds)[:, None]
        by_null *= (self._null_prior / prior).ravel()
        is_tested = posterior.counts.any(axis=1)
        self._update_prior((is_tested @ by_null).reshape(prior.shape), int(is_tested.sum()))
        return np.minimum(by_null.sum(axis=1), 1)

    def compute_pooled_lvalues(self, counts: np.ndarray) -> np.ndarray:
        """Return the ℓ-value in each bin, for misspecified pairs with the histogram `counts`.

        It is never below that of the marginal two-group model.
        """
        grid = self.grid
        log_likelihood = counts @ grid.log_ratios[:, self._pooled_cells]
        log_joint = log_likelihood + np.log(grid.connectivity_prior[BETWEEN])
        (probabilities,), _ = normalize_rows(log_joint[None])
        return np.maximum(probabilities @ grid.lvalues[self._pooled_cells], self._marginal_lvalues)

    def _update_prior(self, null_counts: np.ndarray, block_pair_count: int) -> None:
        """Set the prior from the expected `null_counts` among `block_pair_count` block pairs.

        The means are smoothed by a normal density, so that larger shifts stay probable.
        """
        variance = null_counts.sum(axis=0) @ NULL_MEANS**2 / (null_counts.sum() + PRIOR_STRENGTH)
        density = np.exp(-0.5 * NULL_MEANS**2 / np.clip(variance, 0.02, 1)) * ~IS_STANDARD
        smoothed = density * (null_counts.sum(axis=1) / density.sum(axis=1))[:, None]
        weights = PRIOR_STRENGTH * self._base_prior * ~IS_EDGE_LIKE + smoothed
        self._null_prior = weights / (PRIOR_STRENGTH + block_pair_count)
        self._standard_prior = 1 - self._null_prior.sum()
