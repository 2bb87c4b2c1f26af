"""The mean of an exponential null, for the models "Exp" and "ExpGamma" of R's noisySBM.

The statistics are a mixture of that null and of Gamma distributions with larger means. A smaller
null mean always fits about as well, with more edges, so the estimate is the largest that fits.
"""

import numpy as np
from scipy import optimize, special

# The statistics of edges: their means as multiples of the null's, and their shapes.
_MEAN_RATIOS = 3 * 2 ** np.arange(0, 10, 0.5)
_SHAPES = (1, 2, 4, 16, 64)
# The candidate null means, as multiples of the mean that the lower quartile implies.
_CANDIDATES = 2 ** np.arange(-4, 1.5, 1 / 32)
_BIN_COUNT = 40
# A candidate fits if its χ² exceeds the minimum by less than this. The margin covers the gain of
# small candidates, whose many components fit the histogram's noise.
_MAX_CHI2_EXCESS = 25.0
# From the largest such candidate, the estimate decreases while one of the next `_STEP_COUNT`
# candidates lowers χ² by `_MIN_CHI2_GAIN`.
_MIN_CHI2_GAIN = 1.0
_STEP_COUNT = 4
_MAX_SAMPLE_SIZE = 1 << 20
_MIN_NULL_FRACTION = 0.2


def estimate_null_mean(values: np.ndarray) -> float:
    """Return the null mean of the non-negative `values`, in which NaN marks an untested pair."""
    sample = values[:: max(len(values) // _MAX_SAMPLE_SIZE, 1)].astype(float)
    sample = np.sort(sample[np.isfinite(sample)])
    if not len(sample) or sample[len(sample) // 4] == 0:
        raise ValueError(
            "Exponential statistics are positive and finite, but a quarter of the values are 0 or "
            "none is finite; mark untested pairs with NaN."
        )
    sample /= (unit := sample[len(sample) // 4] / np.log(4 / 3))
    bin_count = int(np.clip(len(sample) // 10, 2, _BIN_COUNT))
    # Bounds lie between distinct values, so that rounding moves no mass across them.
    upper_indices = sample.searchsorted(sample[len(sample) * np.arange(1, bin_count) // bin_count])
    upper_indices = np.unique(upper_indices[upper_indices > 0])
    bounds = np.r_[0, (sample[upper_indices - 1] + sample[upper_indices]) / 2, np.inf]
    counts = np.diff(np.r_[0, upper_indices, len(sample)])

    chi2 = np.array([_compute_chi2(bounds / mean, counts) for mean in _CANDIDATES])
    index = np.flatnonzero(chi2 <= chi2.min() + _MAX_CHI2_EXCESS)[-1]
    while index and chi2[index] - chi2[max(index - _STEP_COUNT, 0) : index].min() > _MIN_CHI2_GAIN:
        index -= 1
    return float(unit * _CANDIDATES[index])


def _compute_chi2(bounds: np.ndarray, counts: np.ndarray) -> float:
    """Return the minimum χ² of the histogram `counts` over mixtures with a null of mean 1."""
    cumulative = [
        special.gammainc(shape, shape * bounds / _MEAN_RATIOS[:, None]) for shape in _SHAPES
    ]
    masses = np.diff(np.vstack([-np.expm1(-bounds), *cumulative]))
    residuals = counts - _MIN_NULL_FRACTION * counts.sum() * masses[0]
    sds = np.sqrt(counts)
    return optimize.nnls((masses / sds).T, residuals / sds, maxiter=100 * len(masses))[1] ** 2
