"""The z-score of a pair, given the other neighbours of its endpoints."""

import math

import numpy as np

from beamcore._base.jit import inlined, kernel
from nsbm.models.ggm.moments import Moments
from nsbm.models.ggm.regressions import (
    MIN_VARIANCE,
    Regressions,
    Workspace,
    allocate_workspace,
    compute_factor_covariance,
    find_slot,
    gather_covariances,
    get_pseudo_observation,
    is_complete,
    pack_index,
)


@inlined
def _regress_pair(
    fits: Regressions, k: int, node: int, other: int, covariances: np.ndarray, weights: np.ndarray
) -> tuple[float, float, float, float]:
    """Condition `node` and `other` on the other regressors of `node`.

    Return their correlation, its degrees of freedom, and their two variances. `weights` receives
    the members' coefficients in the residual of `node`. `covariances` is scratch space.
    """
    slot = find_slot(fits, k, node, other)
    precision = fits.inverse[k, node, 0]
    size = fits.size[k, node]
    y, x = get_pseudo_observation(fits, k, node, other)
    neighbour_count = size - 1 - fits.data.n_factors[k] - (slot > 0)
    # A shrunk slope costs under one degree of freedom. Each is given the penalty of `other`.
    df = fits.data.df[k] - fits.data.n_factors[k] - neighbour_count / (1 + x * x)
    prior_squares = neighbour_count * y * y
    if slot:
        cross = fits.inverse[k, node, pack_index(slot, 0)]
        other_precision = fits.inverse[k, node, pack_index(slot, slot)]
        scale = 1 / (precision * other_precision - cross * cross)
        for a in range(size):
            indirect = cross * fits.inverse[k, node, pack_index(max(a, slot), min(a, slot))]
            weights[a] = (
                other_precision * fits.inverse[k, node, pack_index(a, 0)] - indirect
            ) * scale
        variance = other_precision * scale + prior_squares
        other_variance = max(precision * scale - x * x, MIN_VARIANCE)
        covariance = -(cross * scale + x * y)
    else:
        gather_covariances(fits, k, node, other, covariances)
        slope = 0.0  # of `other` on `node`
        explained = 0.0  # of the variance of `other`, by all the members
        for a in range(size):
            cross = 0.0
            for b in range(a):
                cross += fits.inverse[k, node, pack_index(a, b)] * covariances[b]
            diagonal = fits.inverse[k, node, pack_index(a, a)]
            explained += covariances[a] * (2 * cross + diagonal * covariances[a])
            slope += fits.inverse[k, node, pack_index(a, 0)] * covariances[a]
            weights[a] = fits.inverse[k, node, pack_index(a, 0)] / precision
        variance = 1 / precision + prior_squares
        other_variance = max(1 - explained, MIN_VARIANCE) + slope * slope / precision
        covariance = slope / precision
    return covariance / math.sqrt(variance * other_variance), df, variance, other_variance


@inlined
def _compute_fitted_covariance(
    fits: Regressions, k: int, i: int, j: int, work: Workspace
) -> tuple[float, int]:
    """Return the covariance of i's residual with j's fitted value, and their shared regressors."""
    data = fits.data
    start = 1 + data.n_factors[k]
    covariance = 0.0
    shared_count = start - 1
    for b in range(start, fits.size[k, j]):  # the residual is orthogonal to the factors
        other = np.uint32(fits.members[k, j, b])
        partial = marginal = data.correlation[k, i, other]
        for a in range(1, start):
            loading = compute_factor_covariance(data, k, i, other, a - 1, marginal)
            partial += work.row_weights[a] * loading
        for a in range(np.uint64(start), np.uint64(fits.size[k, i])):
            member = np.uint32(fits.members[k, i, a])
            partial += work.row_weights[a] * data.correlation[k, member, other]
            shared_count += member == other
        covariance -= work.column_weights[b] * partial
    return covariance, shared_count


@inlined
def _compute_retained_fraction(data: Moments, k: int, node: int, weights: np.ndarray) -> float:
    """Return 1 − h, where h is the leverage of `node` in the other endpoint's factor scores."""
    fraction = 1.0
    for factor in range(data.n_factors[k]):
        fraction += weights[1 + factor] * data.weights[k, node, factor]
    return fraction


@inlined
def _convert_to_z(r: float, df: float) -> float:
    """Return the normal score of a correlation, by Wallace's approximation to Student's t."""
    square = min(r * r, 1 - 1e-15)
    if square < 0.3:  # a Padé approximant, within 0.02% of the logarithm
        deviance = square * (6 - 3 * square) / (6 - 6 * square + square * square)
    else:
        deviance = -math.log(1 - square)
    return math.copysign(math.sqrt((df - 1.5) * deviance), r)


@inlined
def compute_statistic(
    fits: Regressions, k: int, i: int, j: int, work: Workspace
) -> tuple[float, float]:
    """Return the z-score and the partial correlation of the pair (i, j) in condition `k`.

    Each endpoint gives a test, whose mean is proportional to u or v. Their common part is the
    correlation of the two residuals, which the optimal combination counts once. An endpoint whose
    regression is incomplete gives no test.
    """
    r_i, df_i, variance_i, given_i = _regress_pair(
        fits, k, i, j, work.covariances, work.row_weights
    )
    r_j, df_j, variance_j, given_j = _regress_pair(
        fits, k, j, i, work.covariances, work.column_weights
    )
    fitted_covariance, shared_count = _compute_fitted_covariance(fits, k, i, j, work)
    retained_i = _compute_retained_fraction(fits.data, k, i, work.row_weights)
    retained_j = _compute_retained_fraction(fits.data, k, j, work.column_weights)
    covariance = (2 - retained_j) * r_i * math.sqrt(variance_i * given_i) - fitted_covariance
    r = covariance / math.sqrt(variance_i * variance_j)
    df = fits.data.df[k] - shared_count
    u = math.sqrt(given_i * df / (variance_j * df_i))
    v = math.sqrt(given_j * df / (variance_i * df_j))
    overlap = 1.0
    if is_complete(fits, k, i) != is_complete(fits, k, j):
        u *= is_complete(fits, k, i)
        v *= is_complete(fits, k, j)
        overlap = 0.0
    variance = max(u * u - overlap * retained_j**2, 0.0) + max(v * v - overlap * retained_i**2, 0.0)
    overlap *= (retained_i + retained_j) / 2
    z = u * _convert_to_z(r_i, df_i) + v * _convert_to_z(r_j, df_j) - overlap * _convert_to_z(r, df)
    u *= math.sqrt(df_i / df)
    v *= math.sqrt(df_j / df)
    ratio = u * r_i / math.sqrt(1 - r_i * r_i) + v * r_j / math.sqrt(1 - r_j * r_j)
    ratio /= u * u + v * v
    sd = math.sqrt(variance + overlap * overlap)
    z /= sd
    if len(fits.data.calibration):
        row = min(i, j)
        index = row * (2 * fits.size.shape[1] - row - 1) // 2 + abs(i - j) - 1
        scale = fits.data.calibration[k, index, 0]
        offset = fits.data.calibration[k, index, 1]
        z = scale * z + offset
        ratio = scale * ratio + offset / (sd * math.sqrt(df))
        ratio *= fits.data.calibration[k, index, 2]
    return z, ratio / math.sqrt(1 + ratio * ratio)


@kernel
def compute_statistics(
    fits: Regressions, rows: np.ndarray, columns: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the z-scores and the partial correlations, by condition and pair."""
    work = allocate_workspace(fits)
    z = np.empty((len(fits.data.df), len(rows)))
    effects = np.empty((len(fits.data.df), len(rows)))
    for k in range(len(fits.data.df)):
        for pair in range(len(rows)):
            z[k, pair], effects[k, pair] = compute_statistic(
                fits, k, rows[pair], columns[pair], work
            )
    return z, effects
