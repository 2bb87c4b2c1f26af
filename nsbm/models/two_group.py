"""The marginal two-group model: all pairs as one mixture of null scores and of edges' scores."""

from typing import NamedTuple

import numpy as np
from scipy import optimize

from nsbm.models.bins import Bins

# In units of the null's sd. A smaller effect is not identifiable from a misspecified null.
MIN_EFFECT = 2.0
# A mixture of two adjacent effects is wider than an effect between them, so the grid is fine.
EFFECTS = np.r_[np.arange(MIN_EFFECT, 6.1, 0.4), 7, 8.5, 11, 15, 40]
# The prior fraction of the edges at each of `EFFECTS`, and its weight in edges.
_EFFECT_PRIOR = EFFECTS**-2 / np.sum(EFFECTS**-2)
_PSEUDO_EDGE_COUNT = 2


class TwoGroupModel(NamedTuple):
    """A fit to the standardized scores.

    Attributes
    ----------
    density : float
        The fraction of the pairs that are edges.
    effect_weights : ndarray of shape (sign_count, len(EFFECTS))
        The fraction of the edges with each sign and size of effect.
    """

    density: float
    effect_weights: np.ndarray

    @property
    def two_sided(self) -> bool:
        return len(self.effect_weights) == 2

    def compute_edge_probabilities(self, bins: Bins) -> np.ndarray:
        """Return the posterior probability of an edge in each of `bins`."""
        distributions = discretize_effects(bins, EFFECTS, self.two_sided)
        edge_mass = self.density * np.tensordot(self.effect_weights, distributions)
        return edge_mass / (edge_mass + (1 - self.density) * bins.discretize_normal(0, 1))


def fit_two_group_model(bins: Bins, counts: np.ndarray, two_sided: bool) -> TwoGroupModel:
    """Fit the histogram `counts` by maximum likelihood, with a weak prior on the effects."""
    distributions = discretize_effects(bins, EFFECTS, two_sided)
    sign_count = len(distributions)
    weights = fit_mixing_weights(np.vstack([bins.discretize_normal(0, 1), *distributions]), counts)
    edge_counts = counts.sum() * weights[1:].reshape(sign_count, -1)
    edge_counts += _PSEUDO_EDGE_COUNT * _EFFECT_PRIOR / sign_count
    density = min(max(1 - weights[0], 0.5 / counts.sum()), 0.9)
    return TwoGroupModel(density, edge_counts / edge_counts.sum())


def discretize_effects(
    bins: Bins, sizes: np.ndarray, two_sided: bool, null_mean: float = 0.0, null_sd: float = 1.0
) -> np.ndarray:
    """Return the distribution of an edge's score, as an array of signs × `sizes` × `bins`.

    `sizes` are in units of `null_sd` from `null_mean`. Effects above 5 have a larger sd.
    """
    effects = np.outer([1, -1] if two_sided else [1], sizes)
    relative_sd = np.hypot(1, 0.15 * np.maximum(sizes - 5, 0))
    return bins.discretize_normal(null_mean + null_sd * effects, null_sd * relative_sd)


def fit_mixing_weights(distributions: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Return the maximum-likelihood weights of the rows of `distributions` in `counts`, by IRLS."""
    fitted = counts + 1
    for _ in range(3):
        weights = solve_weighted_nnls(distributions, counts, fitted)
        fitted = weights @ distributions
    return weights / weights.sum()


def solve_weighted_nnls(rows: np.ndarray, counts: np.ndarray, variances: np.ndarray) -> np.ndarray:
    """Regress `counts`, which have `variances`, on `rows` with non-negative coefficients."""
    sd = np.sqrt(variances + 0.05)
    return optimize.nnls((rows / sd).T, counts / sd, maxiter=1000)[0]
