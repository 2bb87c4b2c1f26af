"""The sufficient statistics of the samples."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from beamcore._base.tables import Table

MAX_DOUBLE_PRECISION_ENTRIES = 50_000_000
_BATCH_SIZE = 512


class Moments(NamedTuple):
    """Second moments of the variables that vary. Every array leads with the condition.

    Attributes:
        correlation: The sample correlation matrices.
        df: Their degrees of freedom.
        n_factors: The numbers of hidden factors.
        weights: By variable and factor, the variable's weight in the factor's score.
        loadings: Its covariance with that score.
        inverse: By variable, the inverse covariance matrix of it and the scores that exclude it,
            as a packed lower triangle.
        calibration: By condensed index, the scale and the offset that standardise a z-score of
            imputed data, then its standard error over that with complete data. They are NaN for a
            pair that is not tested. Without imputed data the array is empty.
    """

    correlation: np.ndarray
    df: np.ndarray
    n_factors: np.ndarray
    weights: np.ndarray
    loadings: np.ndarray
    inverse: np.ndarray
    calibration: np.ndarray

    @property
    def p(self) -> int:
        return self.correlation.shape[1]

    @classmethod
    def from_tables(
        cls,
        tables: Sequence[Table],
        correlation: np.ndarray,
        factor_weights: Sequence[np.ndarray],
        calibration: np.ndarray | None = None,
    ) -> Self:
        """Return the moments, with one p × k matrix of `factor_weights` for each table."""
        n_factors = np.array([own.shape[1] for own in factor_weights])
        shape = correlation.shape[:2]
        max_count = n_factors.max()
        weights, loadings = np.zeros((2, *shape, max_count))
        inverse = np.zeros((*shape, (max_count + 1) * (max_count + 2) // 2))
        for k, (table, count) in enumerate(zip(tables, n_factors, strict=True)):
            weights[k, :, :count] = factor_weights[k]
            loadings[k, :, :count] = table.values.T @ (table.values @ factor_weights[k])
            packed = _invert_covariances(factor_weights[k], loadings[k, :, :count])
            inverse[k, :, : packed.shape[1]] = packed
        df = np.array([table.df for table in tables], np.int64)
        if calibration is None:
            calibration = np.empty((0, 0, 0))
        calibration = np.ascontiguousarray(calibration, np.float32)
        return cls(correlation, df, n_factors, weights, loadings, inverse, calibration)


def compute_correlations(samples: Sequence[np.ndarray]) -> np.ndarray:
    """Return the stacked correlation matrices of `samples`, whose columns have unit length."""
    p = samples[0].shape[1]
    stacked = np.empty((len(samples), p, p), select_dtype(len(samples), p))
    for values, matrix in zip(samples, stacked, strict=True):
        for start in range(0, p, _BATCH_SIZE):
            matrix[start : start + _BATCH_SIZE] = values[:, start : start + _BATCH_SIZE].T @ values
    return stacked


def select_dtype(condition_count: int, p: int) -> np.dtype:
    """Return single precision where the correlations take most of the memory, or else double."""
    is_large = condition_count * p * p > MAX_DOUBLE_PRECISION_ENTRIES
    return np.dtype(np.float32 if is_large else np.float64)


def _invert_covariances(weights: np.ndarray, loadings: np.ndarray) -> np.ndarray:
    p, count = weights.shape
    cross = loadings - weights
    covariance = np.ones((p, count + 1, count + 1))
    covariance[:, 0, 1:] = covariance[:, 1:, 0] = cross
    covariance[:, 1:, 1:] = weights.T @ loadings - weights[:, :, None] * cross[:, None]
    covariance[:, 1:, 1:] -= loadings[:, :, None] * weights[:, None]
    return np.linalg.inv(covariance)[:, *np.tril_indices(count + 1)]
