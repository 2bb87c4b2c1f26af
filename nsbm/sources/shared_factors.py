"""The hidden factors of several conditions, as one set that applies to all of them.

A factor's score is estimated with error, so some of the factor remains in the partial correlations
of its own condition. The same factor, added to every condition, leaves nearly the same remainder
in all of them, which cancels in a contrast: the remainder hardly depends on the factor's variance.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

# Two conditions' factors are distinct if one minus the cosine of their loadings exceeds this.
_MIN_DISTINCTNESS = 0.1
_ITERATION_COUNT = 3
_MIN_SCALE = 1e-3


class SharedFactors(NamedTuple):
    """Factors on a scale on which each variable has the same factor-free variance everywhere.

    Attributes
    ----------
    samples : list of ndarray
        The values of each condition on that scale.
    weights, loadings : ndarray of shape (p, factor_count)
        Each variable's weight in the factors' scores, and its slopes on the factors.
    """

    samples: list[np.ndarray]
    weights: np.ndarray
    loadings: np.ndarray

    def add_factors(self, covariances: np.ndarray) -> None:
        """Add the factors in place to the stacked `covariances` of `samples`."""
        if self.loadings.size:
            covariances += self.loadings @ self.loadings.T


def share_factors(
    samples: Sequence[np.ndarray], weights: Sequence[np.ndarray], max_count: int
) -> SharedFactors:
    """Merge the factors with `weights` in each of the standardized `samples`, up to `max_count`.

    A factor that several conditions have is counted once.
    """
    p = samples[0].shape[1]
    if not max_count or not any(own.size for own in weights):
        return SharedFactors(list(samples), np.empty((p, 0)), np.empty((p, 0)))
    # With these weights, the scores of a condition's own factors are orthonormal.
    weights = [
        own @ np.linalg.inv(np.linalg.qr(values @ own)[1])
        for values, own in zip(samples, weights, strict=True)
    ]
    loadings = [values.T @ (values @ own) for values, own in zip(samples, weights, strict=True)]
    scales = list(map(_compute_residual_scales, samples, weights))
    for _ in range(_ITERATION_COUNT):
        scaled = list(map(np.divide, loadings, scales))
        bases = np.hstack([np.linalg.qr(own)[0] for own in scaled])
        directions, lengths, _ = np.linalg.svd(bases, full_matrices=False)
        directions = directions[:, lengths**2 > _MIN_DISTINCTNESS][:, :max_count]
        coordinates = np.hstack(scaled).T @ directions
        shared_weights = np.hstack(list(map(np.multiply, weights, scales))) @ coordinates
        scales = [
            _compute_residual_scales(values, shared_weights / scale)
            for values, scale in zip(samples, scales, strict=True)
        ]
    return SharedFactors(
        [values / scale.T for values, scale in zip(samples, scales, strict=True)],
        np.ascontiguousarray(shared_weights),
        directions @ np.linalg.qr(coordinates)[1].T,
    )


def _compute_residual_scales(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return as a column the norm of each unit column of `values` given the scores of `weights`."""
    explained = ((values.T @ np.linalg.qr(values @ weights)[0]) ** 2).sum(axis=1, keepdims=True)
    return np.sqrt(np.maximum(1 - explained, _MIN_SCALE**2))
