"""q-values in closed form, from the parameters of the Gaussian model."""

from typing import NamedTuple

import numpy as np
from scipy import special

from nsbm.models.gaussian.parameters import BlockParameters
from nsbm.runtime.tasks import check_cancelled

# For more ℓ-values than this, MFDR is computed at as many thresholds and interpolated.
MAX_THRESHOLDS = 4096


class _RejectionRegion(NamedTuple):
    """The intervals from `low` to `high`, or their complements."""

    low: np.ndarray
    high: np.ndarray
    is_complement: bool

    def compute_probability(self, mean: float, sd: float) -> np.ndarray:
        """Return the probability of each region under N(`mean`, `sd`²)."""
        low = (self.low - mean) / sd
        high = (self.high - mean) / sd
        if self.is_complement:
            return special.ndtr(low) + special.ndtr(-high)
        sign = np.where(low > 0, -1, 1)  # subtract in the nearer tail, to avoid cancellation
        return np.abs(special.ndtr(sign * high) - special.ndtr(sign * low))


def compute_model_qvalues(lvalues: np.ndarray, parameters: BlockParameters) -> np.ndarray:
    """Return MFDR(ℓ) for each of `lvalues`, under `parameters` without mirrored edges."""
    if len(lvalues) <= MAX_THRESHOLDS:
        return compute_mfdr(lvalues, parameters)
    # Thresholds are uniform in rank, and uniform in log odds so that the tails are covered too.
    ranks = np.linspace(0, len(lvalues) - 1, MAX_THRESHOLDS // 2).astype(int)
    grid = special.expit(np.linspace(-40, 10, MAX_THRESHOLDS // 2))
    thresholds = np.union1d(np.sort(lvalues)[ranks], grid)
    return np.interp(lvalues, thresholds, compute_mfdr(thresholds, parameters))


def compute_mfdr(thresholds: np.ndarray, parameters: BlockParameters) -> np.ndarray:
    """Return E[false discoveries] / E[discoveries] for selecting ℓ ≤ each of `thresholds`."""
    min_log_odds = -special.logit(np.clip(thresholds, 1e-300, 1 - 1e-16))
    false_mass = np.zeros(len(thresholds))
    true_mass = np.zeros(len(thresholds))
    proportions = parameters.proportions
    for block, other in np.argwhere(np.triu(parameters.connectivity)):
        check_cancelled()
        pair = block, other
        weight = proportions[block] * proportions[other] * (1 if block == other else 2)
        constant, linear, quadratic = (table[pair] for table in parameters.coefficients)
        region = _solve_quadratic_inequality(constant - min_log_odds, linear, quadratic)
        density = parameters.connectivity[pair]
        power = region.compute_probability(parameters.mean[pair], parameters.sd[pair])
        false_mass += weight * (1 - density) * region.compute_probability(0.0, 1.0)
        true_mass += weight * density * power
    # Where the probability of the region underflows, ℓ itself bounds the ratio.
    bounds = np.array(thresholds, float)
    return np.divide(false_mass, false_mass + true_mass, out=bounds, where=true_mass > 1e-290)


def _solve_quadratic_inequality(
    constant: np.ndarray, linear: float, quadratic: float
) -> _RejectionRegion:
    """Return the region in which `constant` + `linear` x + `quadratic` x² is not negative."""
    if quadratic == 0 and linear == 0:
        radius = np.where(constant >= 0, np.inf, 0)
        return _RejectionRegion(-radius, radius, False)
    if quadratic:
        discriminant = linear**2 - 4 * quadratic * constant
    else:
        discriminant = np.full_like(constant, linear**2)
    # This form has no cancellation as `quadratic` tends to 0 and one root to infinity.
    scaled_root = -(linear + np.copysign(np.sqrt(np.maximum(discriminant, 0)), linear)) / 2
    with np.errstate(divide="ignore", invalid="ignore"):
        roots = [scaled_root / (quadratic + 0.0), constant / scaled_root]
    real_roots = np.where(discriminant > 0, roots, 0)
    return _RejectionRegion(real_roots.min(axis=0), real_roots.max(axis=0), quadratic >= 0)
