"""The parameters of the published Noisy Stochastic Block Model."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import special

from beamcore._base import pairs
from nsbm.models.gaussian.em import BlockPairFit
from nsbm.models.gaussian.evidence import (
    EDGE_COUNT,
    MIRRORED_COUNT,
    SIGN_CONCENTRATION,
    GaussianPrior,
    compute_posterior,
)


class LogOddsCoefficients(NamedTuple):
    """The K × K coefficients of 1, x and x² in the log odds of an unmirrored edge."""

    constant: np.ndarray
    linear: np.ndarray
    quadratic: np.ndarray


@dataclass(frozen=True, eq=False)
class BlockParameters:
    """The parameters θ. A statistic is N(0, 1) without an edge, and N(mean, sd²) with one.

    Attributes
    ----------
    proportions : ndarray of shape (K,)
        The fraction of the nodes in each block (π).
    connectivity : ndarray of shape (K, K)
        The probability of an edge (w).
    mean : ndarray of shape (K, K)
        The mean of the statistics of edges (μ).
    sd : ndarray of shape (K, K)
        Their standard deviation (σ).
    mirrored : ndarray of shape (K, K) or float
        The fraction of the edges whose mean is −μ: at most ½, and 0 in the published model.
    """

    proportions: np.ndarray
    connectivity: np.ndarray
    mean: np.ndarray
    sd: np.ndarray
    mirrored: np.ndarray | float = 0.0

    @cached_property
    def coefficients(self) -> LogOddsCoefficients:
        """The polynomial in the statistic that gives the log odds of an unmirrored edge."""
        precision = self.sd**-2.0
        constant = special.logit(self.connectivity) - np.log(self.sd) - precision * self.mean**2 / 2
        return LogOddsCoefficients(constant, precision * self.mean, (1 - precision) / 2)

    @cached_property
    def _log_sign_fractions(self) -> tuple[np.ndarray, np.ndarray]:
        """The log fractions of the unmirrored and of the mirrored edges."""
        fraction = np.broadcast_to(self.mirrored, self.mean.shape)
        with np.errstate(divide="ignore"):
            return np.log1p(-fraction), np.log(fraction)

    def compute_log_odds(self, z: np.ndarray, index: tuple = np.s_[..., None]) -> np.ndarray:
        """Return the log odds of an edge given `z`, in the block pairs at `index` or in all."""
        constant, linear, quadratic = (table[index] for table in self.coefficients)
        unmirrored, mirrored = (table[index] for table in self._log_sign_fractions)
        linear_term = linear * z
        with np.errstate(invalid="ignore"):  # NaN is an untested pair
            sign_term = np.logaddexp(unmirrored + linear_term, mirrored - linear_term)
            return constant + quadratic * z**2 + sign_term

    def compute_lvalues(self, z: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """Return P(no edge | X, Z) for the condensed vector `z` and the partition `labels`."""
        starts = pairs.compute_row_starts(len(labels))
        log_odds = np.empty(len(z))
        for node, block in enumerate(labels):
            row = slice(starts[node], starts[node + 1])
            log_odds[row] = self.compute_log_odds(z[row], (block, labels[node + 1 :]))
        return special.expit(-log_odds, out=log_odds)


def estimate_parameters(
    fit: BlockPairFit, prior: GaussianPrior, sizes: np.ndarray
) -> BlockParameters:
    """Return the posterior estimates from `fit` under `prior`, for blocks of `sizes`."""
    posteriors = [[compute_posterior(sums, prior) for sums in row] for row in fit.sums]
    a, b, mean, _, shape, scale = np.moveaxis(np.array(posteriors), -1, 0)
    sd = np.sqrt(np.full_like(mean, prior.variance) if prior.known_variance else scale / shape)
    mirrored_counts = fit.sums[..., MIRRORED_COUNT] + (SIGN_CONCENTRATION if prior.mirrored else 0)
    fraction = mirrored_counts / (fit.sums[..., EDGE_COUNT] + 2 * SIGN_CONCENTRATION)
    return BlockParameters(
        proportions=sizes / sizes.sum(),
        connectivity=a / (a + b),
        mean=np.where(fraction > 0.5, -mean, mean),
        sd=sd,
        mirrored=np.minimum(fraction, 1 - fraction),
    )
