"""Decorrelation of the scores of pairs, by the dependence that the subjects' residuals show.

Subjects differ in their overall connectivity, in that of single nodes, and in that of whole
systems. That noise forms blocks in a matrix of scores, which a block model would take for signal.
"""

from collections.abc import Callable, Iterator

import numpy as np
from scipy import special

from beamcore._base import pairs
from nsbm.sources.linear_model import LinearModel, normalize_chi_squares, normalize_statistics

# The dependence is estimated from at most this many subjects, since each costs O(p³).
_MAX_RESIDUAL_COUNT = 64
# The variance of each coordinate is shrunk to the Kronecker model, which counts as this many df.
_KRONECKER_WEIGHT = 10
_MIN_PAIRS_PER_REGRESSOR = 8
_MIN_VARIANCE = 1e-6


def compute_whitened_scores(
    model: LinearModel, residuals: np.ndarray, pair_indices: np.ndarray, node_count: int
) -> np.ndarray:
    """Return scores of the contrasts of `model` that are about independent under the null.

    `residuals` are those of `LinearModel.remove_covariates`, for the condensed `pair_indices`.
    """
    contrasts = model.contrasts.astype(np.float32)
    projections = contrasts.T @ residuals
    noise = residuals - contrasts @ projections
    df = model.df.sum(keepdims=True).astype(np.float32)
    norms = np.linalg.norm(noise, axis=0).clip(_MIN_VARIANCE)
    scores = normalize_statistics(projections * np.sqrt(df) / norms, df, 1)
    noise = _sample_rows(noise) * (len(noise) ** 0.5 / norms)

    whiten_rows = _fit_whitening(noise, pair_indices, node_count)
    scores = _remove_subject_patterns(whiten_rows(scores), whiten_rows(noise))
    scales = np.median(np.abs(scores), axis=1, keepdims=True) / special.ndtri(0.75)
    scores = scores / scales.clip(_MIN_VARIANCE)
    if len(scores) == 1:
        return scores[0]
    return normalize_chi_squares((scores**2).sum(axis=0), len(scores))


def whiten_residuals(
    residuals: np.ndarray, pair_indices: np.ndarray, node_count: int
) -> np.ndarray:
    """Return `residuals` with about independent columns. No label is used, so tests stay exact."""
    noise = _sample_rows(residuals) * len(residuals) ** 0.5
    whitened = _fit_whitening(noise, pair_indices, node_count)(residuals)
    return whitened / np.linalg.norm(whitened, axis=0).clip(_MIN_VARIANCE)


def _sample_rows(values: np.ndarray) -> np.ndarray:
    count = min(len(values), _MAX_RESIDUAL_COUNT)
    return values[np.linspace(0, len(values) - 1, count).astype(int)]


def _fit_whitening(
    noise: np.ndarray, pair_indices: np.ndarray, node_count: int
) -> Callable[[np.ndarray], np.ndarray]:
    """Return the map of rows by the inverse square root of the covariance of the rows of `noise`.

    The covariance of a correlation matrix is about C ⊗ C, for a node covariance C. So the entries
    of a matrix in the eigenbasis of C are about independent, and only their variances are needed.
    """
    rows, columns = pairs.to_endpoints(pair_indices, node_count)

    def expand_rows(values: np.ndarray) -> Iterator[np.ndarray]:
        for vector in values:
            matrix = np.zeros((node_count, node_count), np.float32)
            matrix[rows, columns] = vector
            yield matrix + matrix.T

    node_covariance = sum(matrix.T @ matrix for matrix in expand_rows(noise)) / len(noise)
    eigenvalues, basis = np.linalg.eigh(node_covariance)
    squares = sum((basis.T @ matrix @ basis) ** 2 for matrix in expand_rows(noise))
    kronecker = np.outer(eigenvalues, eigenvalues) / max(eigenvalues.sum(), _MIN_VARIANCE)
    variances = (squares + _KRONECKER_WEIGHT * kronecker) / (len(noise) + _KRONECKER_WEIGHT)
    scales = np.sqrt(variances.clip(_MIN_VARIANCE))

    def whiten_rows(values: np.ndarray) -> np.ndarray:
        rotated = (basis.T @ matrix @ basis / scales for matrix in expand_rows(values))
        return np.array([(basis @ matrix @ basis.T)[rows, columns] for matrix in rotated])

    return whiten_rows


def _remove_subject_patterns(scores: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """Return the rows of `scores` less their projection on the leading components of `noise`.

    A subject who is unlike the others leaves the same pattern in the residuals and in the scores.
    """
    variances, vectors = np.linalg.eigh(noise @ noise.T)
    is_kept = variances > 1e-4 * variances[-1]
    is_kept[: max(len(noise) - noise.shape[1] // _MIN_PAIRS_PER_REGRESSOR, 0)] = False
    patterns = (vectors[:, is_kept] / np.sqrt(variances[is_kept])).T @ noise
    return scores - scores @ patterns.T @ patterns
