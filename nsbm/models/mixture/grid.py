"""The distributions that the scores of a block pair may follow, and the prior over them.

A *cell* of the grid (θ) is a connectivity w and an *alternative*, the distribution of an edge's
score. A pair's score then has the distribution (1 − w) N(0, 1) + w × alternative.
"""

from typing import NamedTuple

import numpy as np
from scipy import special

from nsbm.models.bins import Bins, MidpointBins
from nsbm.models.two_group import EFFECTS, MIN_EFFECT, TwoGroupModel, discretize_effects

# The rows of a prior over the cells: for two distinct blocks, and for a block with itself.
BETWEEN = 0
WITHIN = 1

LOGIT_STEP = 0.6
EFFECT_RATIO = 1.25
# Every alternative gives this fraction to effects of any size and sign, for robustness to outliers.
OUTLIER_FRACTION = 0.003
# The prior fraction of the blocks that may be dense inside, however sparse the graph.
COMMUNITY_FRACTION = 0.1
# The base prior counts as this many block pairs when the prior is estimated.
PRIOR_STRENGTH = 2.0
EM_STEPS = 6


class GridOffsets(NamedTuple):
    """Shifts of the two axes of a grid, in steps.

    Chains with different offsets have different rounding errors, so their average is as accurate
    as a much finer grid.
    """

    connectivity: float = 0
    effect: float = 0


_NO_OFFSETS = GridOffsets()


class Grid:
    """All cells, in connectivity-major order. The last alternative is that of all edges pooled.

    Parameters
    ----------
    bins : Bins
        The bins of the standardized scores.
    two_group : TwoGroupModel
        The fit of all pairs together, on which the prior is centred.
    weak_effects : bool
        Whether effects go down to 0.5 sd, and not only to `MIN_EFFECT`.
    offsets : GridOffsets
        The shifts of the axes.
    resolution : int
        The number of parts into which each step is divided.

    Attributes
    ----------
    log_ratios : ndarray of shape (bin_count, cell_count)
        The log-likelihood ratio of each cell against the null.
    density_ratios : ndarray of shape (alternative_count, bin_count)
        The density of each alternative over that of the null, at the centre of each bin.
    lvalues : ndarray of shape (cell_count, bin_count)
        The probability of no edge at the centre of each bin.
    """

    def __init__(
        self,
        bins: Bins,
        two_group: TwoGroupModel,
        weak_effects: bool,
        offsets: GridOffsets = _NO_OFFSETS,
        resolution: int = 1,
    ) -> None:
        self.bins = bins
        self.resolution = resolution
        self.null = bins.discretize_normal(0, 1)
        self.connectivity, self.connectivity_prior = _build_connectivities(
            two_group.density, offsets.connectivity, resolution
        )
        powers = np.arange(-6 if weak_effects else 0, 6.1, 1 / resolution)
        effect_sizes = MIN_EFFECT * EFFECT_RATIO ** (powers + offsets.effect / resolution)
        self.alternatives = _build_alternatives(bins, two_group, effect_sizes)
        size_prior = np.r_[np.ones(len(effect_sizes)), 2 * resolution]
        prior = np.resize(size_prior, len(self.alternatives) - 1)
        self.alternative_prior = np.r_[0.7 * prior / prior.sum(), 0.3]

        w = self.connectivity[:, None, None]
        ratios = (1 - w) + w * (self.alternatives / self.null)
        self.log_ratios = np.log(ratios).reshape(-1, bins.count).T.copy()
        midpoints = bins if bins.is_censored else MidpointBins(bins.low, bins.high, bins.width)
        densities = _build_alternatives(midpoints, two_group, effect_sizes)
        self.density_ratios = densities / midpoints.discretize_normal(0, 1)
        lvalues = 1 / (1 + w / (1 - w) * self.density_ratios)
        self.lvalues = lvalues.reshape(-1, bins.count).astype(np.float32)

    @property
    def cell_connectivity(self) -> np.ndarray:
        """The connectivity of each cell."""
        return np.repeat(self.connectivity, len(self.alternatives))

    @property
    def base_log_prior(self) -> np.ndarray:
        """The log base prior of each cell, in the rows `BETWEEN` and `WITHIN`."""
        return _combine_priors(self.connectivity_prior, self.alternative_prior)

    def estimate_log_prior(
        self, log_prior: np.ndarray, probabilities: np.ndarray, weights: np.ndarray
    ) -> np.ndarray:
        """Update `log_prior` by EM, from the posterior `probabilities` of the block pairs under it.

        `weights` has the weight of each block pair, in its row `BETWEEN` or `WITHIN`.
        """
        connectivity_count = len(self.connectivity)
        alternative_count = len(self.alternatives)
        shape = (-1, connectivity_count, alternative_count)
        prior = np.exp(log_prior).reshape(shape)
        probabilities = probabilities.reshape(shape)
        by_connectivity = probabilities @ np.ones(alternative_count, np.float32)
        by_alternative = np.ones(connectivity_count, np.float32) @ probabilities
        connectivity_prior = [
            _estimate_prior(base, current, by_connectivity, row_weights)
            for base, current, row_weights in zip(
                self.connectivity_prior, prior.sum(axis=2), weights, strict=True
            )
        ]
        alternative_prior = _estimate_prior(
            self.alternative_prior, prior[BETWEEN].sum(axis=0), by_alternative, weights.sum(axis=0)
        )
        return _combine_priors(np.array(connectivity_prior), alternative_prior)


def _combine_priors(connectivity_prior: np.ndarray, alternative_prior: np.ndarray) -> np.ndarray:
    return (np.log(connectivity_prior)[:, :, None] + np.log(alternative_prior)).reshape(2, -1)


def _estimate_prior(
    base: np.ndarray, prior: np.ndarray, probabilities: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """Run EM with a Dirichlet hyperprior around `base`, from the `probabilities` under `prior`."""
    indices = np.flatnonzero(weights)
    likelihood = probabilities[indices] / prior
    weights = weights[indices]
    for _ in range(EM_STEPS):
        prior = PRIOR_STRENGTH * base + prior * (weights / (likelihood @ prior) @ likelihood)
        prior /= prior.sum()
    return prior


def _build_connectivities(
    density: float, offset: float, resolution: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return the values of w, and their prior between and within blocks.

    The prior mean is about `density`. Under a uniform prior a small block is expected to be half
    full, and the search would collect the largest null scores in such blocks.
    """
    step = LOGIT_STEP / resolution
    logits = np.arange(4.5, np.log(density / 30) - step, -step) + offset * step
    bounds = np.r_[1, special.expit(logits[1:] + step / 2), 0]

    def discretize_beta(a: float, b: float) -> np.ndarray:
        return 1e-7 - np.diff(special.betainc(a, b, bounds))

    odds = density / (1 - density)
    between = (discretize_beta(odds, 1) + discretize_beta(1, 1 / odds)) / 2
    within = (1 - COMMUNITY_FRACTION) * between + COMMUNITY_FRACTION * discretize_beta(0.5, 1)
    return special.expit(logits), np.array([between, within])


def _build_alternatives(bins: Bins, two_group: TwoGroupModel, sizes: np.ndarray) -> np.ndarray:
    """Return each of `sizes` and the graph's mixture of sizes, with either sign and with both.

    The last row is the alternative of `two_group` itself.
    """
    two_sided = two_group.two_sided
    components = discretize_effects(bins, EFFECTS, two_sided)
    mixed_sizes = two_group.effect_weights.sum(axis=0) @ components
    single_sizes = discretize_effects(bins, sizes, two_sided)
    by_sign = np.concatenate([single_sizes, mixed_sizes[:, None]], axis=1)
    alternatives = np.vstack([*by_sign, by_sign.mean(axis=0)]) if two_sided else by_sign[0]
    outliers = components.mean(axis=(0, 1))
    alternatives = (1 - OUTLIER_FRACTION) * alternatives + OUTLIER_FRACTION * outliers
    return np.vstack([alternatives, np.tensordot(two_group.effect_weights, components)])
