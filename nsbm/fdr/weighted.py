"""q-values and local false discovery rates from weighted p-values.

References
----------
Genovese, C. R., Roeder, K. and Wasserman, L. (2006). False discovery control with p-value
weighting. Biometrika 93(3), 509–524.

Ramdas, A. K., Barber, R. F., Wainwright, M. J. and Jordan, M. I. (2019). A unified treatment of
multiple testing with prior knowledge using the p-filter. Annals of Statistics 47(5), 2790–2821.
"""

from typing import NamedTuple

import numpy as np
from scipy import optimize

from nsbm.fdr.qvalues import compute_step_up_qvalues

# Storey's λ: the p-values above it estimate the fraction of nulls, and are not rejected.
_STOREY_THRESHOLD = 0.5


class ErrorRates(NamedTuple):
    """The local false discovery rate and the q-value of each hypothesis."""

    lvalues: np.ndarray
    qvalues: np.ndarray


def compute_weighted_rates(pvalues: np.ndarray, weights: np.ndarray, adaptive: bool) -> ErrorRates:
    """Apply Benjamini and Hochberg's procedure to `pvalues` / `weights`, whose mean is 1.

    An ℓ-value is the expected number of false discoveries that its hypothesis adds, made monotone
    by isotonic regression (Grenander's estimator). `adaptive` scales both rates by Storey's
    weighted fraction of nulls, which is valid only if the tests are nearly independent.
    """
    null_count = float(len(pvalues))
    ratios = pvalues / weights
    if adaptive:
        is_large = pvalues > _STOREY_THRESHOLD
        null_count = (weights.max() + weights[is_large].sum()) / (1 - _STOREY_THRESHOLD)
        null_count = min(null_count, len(pvalues))
    order = np.argsort(ratios, kind="stable")
    false_counts = null_count * ratios[order]
    lvalues, qvalues = np.empty((2, len(order)))
    qvalues[order] = compute_step_up_qvalues(false_counts)
    lvalues[order] = optimize.isotonic_regression(np.diff(false_counts, prepend=0)).x
    if adaptive:
        qvalues[is_large] = 1
    return ErrorRates(np.maximum(lvalues, qvalues).clip(max=1), qvalues)
