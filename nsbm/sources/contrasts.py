"""A pair's partial correlation in every condition, given one conditioning set."""

import math
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from beamcore._base.jit import kernel

_MAX_CONDITIONING_SIZE = 120
# A regressor with a smaller residual variance is a combination of the earlier ones.
_MIN_PIVOT = 1e-6


class Conditioning(NamedTuple):
    """What every condition's partial correlations are conditional on.

    Attributes
    ----------
    indptr, indices : ndarray
        The CSR arrays of each variable's neighbours, in descending order of priority.
    capacity : int
        The maximum number of neighbours in a conditioning set.
    factor_weights : ndarray of shape (p, factor_count)
        The weights of the variables in the scores of the hidden factors.
    """

    indptr: np.ndarray
    indices: np.ndarray
    capacity: int
    factor_weights: np.ndarray

    @classmethod
    def from_graph(cls, neighbours: sparse.csr_array, factor_weights: np.ndarray, df: int) -> Self:
        """Limit `neighbours` to what the smallest condition's `df` leaves after the factors."""
        return cls(
            neighbours.indptr.astype(np.int64),
            neighbours.indices.astype(np.int64),
            compute_max_set_size(df) - factor_weights.shape[1],
            factor_weights,
        )

    def compute_residuals(self, values: np.ndarray) -> np.ndarray:
        """Return each column of `values` given its neighbours and the factors, with variance 1."""
        scores = values @ self.factor_weights
        residuals = values.copy(order="F")
        for node, column in enumerate(values.T):
            neighbours = self.indices[self.indptr[node] : self.indptr[node + 1]][: self.capacity]
            own_scores = scores - np.outer(column, self.factor_weights[node])
            regressors = np.hstack([values[:, neighbours], own_scores])
            if regressors.size:
                residuals[:, node] -= regressors @ np.linalg.lstsq(regressors, column, None)[0]
        return residuals / np.sqrt(np.mean(residuals**2, axis=0)).clip(1e-12)


class ConditionMoments(NamedTuple):
    """By condition, the covariances among the variables and the scores of the hidden factors."""

    covariance: np.ndarray
    loadings: np.ndarray
    factor_covariance: np.ndarray

    @classmethod
    def from_covariances(cls, covariance: np.ndarray, factor_weights: np.ndarray) -> Self:
        """Add the factors with `factor_weights` to the stacked `covariance` matrices."""
        loadings = (covariance @ factor_weights.astype(covariance.dtype)).astype(float)
        return cls(covariance, loadings, factor_weights.T @ loadings)


def compute_max_set_size(df: int) -> int:
    """Return the maximum number of neighbours and factors in a condition with `df`."""
    return max(min(df // 2, df - 4, _MAX_CONDITIONING_SIZE), 0)


@kernel
def compute_partial_correlations(
    moments: ConditionMoments, conditioning: Conditioning, rows: np.ndarray, columns: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the conditions × pairs partial correlations, and each conditioning set's size.

    The set of the pair (`rows`, `columns`) holds the neighbours of both endpoints, and the scores
    of the factors without the endpoints' own terms.
    """
    indptr, indices, capacity, weights = conditioning
    factor_count = weights.shape[1]
    partial = np.empty((len(moments.covariance), len(rows)))
    set_sizes = np.empty(len(rows), np.int64)
    members = np.empty(capacity + 2, np.int64)  # the neighbours, then the two endpoints
    last_pair = np.full(len(indptr), -1)  # by node, the last pair whose members included it
    matrix = np.empty((factor_count + capacity + 2, factor_count + capacity + 2))
    for pair in range(len(rows)):
        i = rows[pair]
        j = columns[pair]
        last_pair[i] = pair
        last_pair[j] = pair
        size = 0
        for rank in range(max(indptr[i + 1] - indptr[i], indptr[j + 1] - indptr[j])):
            for node in (i, j):
                entry = indptr[node] + rank
                is_available = size < capacity and entry < indptr[node + 1]
                if is_available and last_pair[indices[entry]] != pair:
                    members[size] = indices[entry]
                    last_pair[indices[entry]] = pair
                    size += 1
        members[size] = i
        members[size + 1] = j
        set_sizes[pair] = factor_count + size
        for k in range(len(partial)):
            _fill_covariance(moments, k, weights, members[: size + 2], matrix)
            partial[k, pair] = _correlate_last_two(matrix, factor_count + size + 2)
    return partial, set_sizes


@kernel
def _fill_covariance(
    moments: ConditionMoments, k: int, weights: np.ndarray, members: np.ndarray, out: np.ndarray
) -> None:
    """Write the lower triangle of the covariance of the factors and `members` in condition `k`."""
    covariance, loadings, factor_covariance = moments
    factor_count = weights.shape[1]
    i = members[-2]
    j = members[-1]
    for a, member in enumerate(members):
        for f in range(factor_count):
            own_terms = weights[i, f] * covariance[k, i, member]
            own_terms += weights[j, f] * covariance[k, j, member]
            out[factor_count + a, f] = loadings[k, member, f] - own_terms
        for b in range(a + 1):
            out[factor_count + a, factor_count + b] = covariance[k, member, members[b]]
    last = factor_count + len(members) - 1
    for f in range(factor_count):
        for g in range(f + 1):
            own_terms = weights[i, f] * loadings[k, i, g] + weights[j, f] * loadings[k, j, g]
            own_terms += weights[i, g] * out[last - 1, f] + weights[j, g] * out[last, f]
            out[f, g] = factor_covariance[k, f, g] - own_terms


@kernel
def _correlate_last_two(matrix: np.ndarray, size: int) -> float:
    """Return the partial correlation of the last two of `size` variables, given the others.

    The lower triangle of their covariance `matrix` is overwritten by its Cholesky factor.
    """
    for a in range(size):
        for b in range(a + 1):
            residual = matrix[a, b]
            for c in range(b):
                residual -= matrix[a, c] * matrix[b, c]
            if b < a:
                matrix[a, b] = residual / matrix[b, b]
            elif a < size - 2 and residual < _MIN_PIVOT:
                matrix[a, a] = math.inf
            else:
                matrix[a, a] = math.sqrt(max(residual, 1e-12))
    # The trailing 2 × 2 block is the factor of the endpoints' conditional covariance.
    return matrix[size - 1, size - 2] / math.hypot(
        matrix[size - 1, size - 2], matrix[size - 1, size - 1]
    )
