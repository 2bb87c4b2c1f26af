"""Estimation, from ranks, of the latent scale on which the effect of covariates is linear.

Each column is taken as a monotone function of a linear effect plus normal noise. Given the effects,
the latent values follow a mixture of normals, whose quantiles are the new scores. Given the scores,
least squares gives the effects. The two steps alternate.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy import special

from beamcore._base.jit import kernel

_GRID_STEP = 0.25  # in standard deviations of the noise
_NOISE_RADIUS = 24  # in grid steps
_MAX_ITERATIONS = 30
_TOLERANCE = 1e-2
MIN_NOISE_FRACTION = 1e-5  # of the variance, which bounds the size of the grid


class Ranking(NamedTuple):
    """The sort order of each row of a variables × samples array.

    Attributes:
        order: The sample indices that sort each row.
        is_tie_start: In that order, whether a value differs from the previous one.
    """

    order: np.ndarray
    is_tie_start: np.ndarray


class _Grid(NamedTuple):
    """The CDF of the noise in grid steps, and a buffer for the cumulative expected counts."""

    noise_cdf: np.ndarray
    counts: np.ndarray


def fit_latent_scores(scores: np.ndarray, ranking: Ranking, basis: np.ndarray) -> None:
    """Regress each row of `scores` on `basis` and update it in place, until convergence."""
    n, rank = basis.shape
    tie_variances = np.zeros(len(scores))
    active = np.flatnonzero(ranking.is_tie_start[:, 1:].any(axis=1))
    for _ in range(_MAX_ITERATIONS):
        current = scores[active]
        current -= current.mean(axis=1, keepdims=True)
        means = (current @ basis) @ basis.T
        variance = (((current - means) ** 2).sum(axis=1) + tie_variances[active]) / (n - 1 - rank)
        scale = np.sqrt(np.maximum(variance, MIN_NOISE_FRACTION * current.var(axis=1)))[:, None]
        tie_variances[active] = update_scores(scores, active, means / scale, ranking)
        active = active[(scores[active] - current / scale).std(axis=1) > _TOLERANCE]
        if not len(active):
            return


def update_scores(
    scores: np.ndarray, active: np.ndarray, means: np.ndarray, ranking: Ranking
) -> np.ndarray:
    """Set the `active` rows of `scores` to the values that their ranks have under N(`means`, 1).

    Return, for each active row, the sum of the conditional variances of its tied values.
    """
    noise_cdf = special.ndtr(_GRID_STEP * np.arange(-_NOISE_RADIUS, _NOISE_RADIUS + 1))
    radius = math.ceil(np.abs(means).max(initial=0) / _GRID_STEP) + _NOISE_RADIUS + 1
    tie_variances = np.zeros(len(scores))
    grid = _Grid(noise_cdf, np.empty(2 * radius + 1))
    _update_rows(scores, tie_variances, active, means, ranking, grid)
    return tie_variances[active]


@kernel
def _update_rows(
    scores: np.ndarray,
    tie_variances: np.ndarray,
    active: np.ndarray,
    means: np.ndarray,
    ranking: Ranking,
    grid: _Grid,
) -> None:
    """Score each rank by its quantile, and each tied value by its mean between two quantiles."""
    order, is_tie_start = ranking
    noise_cdf, counts = grid
    n = scores.shape[1]
    for index in range(len(active)):
        row = active[index]
        mean = means[index]
        _fill_expected_counts(mean, noise_cdf, counts)
        start = 0
        cell = 0
        for stop in range(1, n + 1):
            if stop < n and not is_tie_start[row, stop]:
                continue
            if stop == start + 1:
                scores[row, order[row, start]], cell = _find_quantile(counts, start + 0.5, cell)
            else:
                low, cell = _find_quantile(counts, start + 1e-3, cell)
                high, cell = _find_quantile(counts, stop - 1e-3, cell)
                for rank in range(start, stop):
                    sample = order[row, rank]
                    noise, variance = _compute_truncated_moments(
                        low - mean[sample], high - mean[sample]
                    )
                    scores[row, sample] = mean[sample] + noise
                    tie_variances[row] += variance
            start = stop


@kernel
def _fill_expected_counts(means: np.ndarray, noise_cdf: np.ndarray, counts: np.ndarray) -> None:
    """Set `counts` to the expected number of draws from N(`means`, 1) below each grid point.

    The grid is centred on 0.
    """
    mass = np.zeros(len(counts))
    for mean in means:
        coordinate = mean / _GRID_STEP + len(counts) // 2
        cell = int(coordinate)
        mass[cell] += cell + 1 - coordinate
        mass[cell + 1] += coordinate - cell
    cumulative_mass = 0.0
    for cell in range(len(counts)):
        counts[cell] = cumulative_mass
        if cell >= _NOISE_RADIUS:
            cumulative_mass += mass[cell - _NOISE_RADIUS]
    for cell in range(len(counts)):
        if mass[cell] > 0:
            window = counts[cell - _NOISE_RADIUS :]
            for k in range(len(noise_cdf)):
                window[k] += mass[cell] * noise_cdf[k]


@kernel
def _find_quantile(counts: np.ndarray, count: float, cell: int) -> tuple[float, int]:
    """Return the value at which `counts` reaches `count`, and its cell, searching from `cell`."""
    while counts[cell + 1] < count:
        cell += 1
    fraction = (count - counts[cell]) / (counts[cell + 1] - counts[cell])
    return _GRID_STEP * (cell + fraction - len(counts) // 2), cell


@kernel
def _compute_truncated_moments(low: float, high: float) -> tuple[float, float]:
    """Return the mean and the variance of a standard normal between `low` and `high`."""
    sign = 1.0 if low + high > 0 else -1.0
    mass = abs(math.erfc(sign * low / math.sqrt(2)) - math.erfc(sign * high / math.sqrt(2))) / 2
    if mass < 1e-12:
        return min(max(0.0, low), high), 0.0
    scale = mass * math.sqrt(2 * math.pi)
    low_density = math.exp(-low * low / 2) / scale
    high_density = math.exp(-high * high / 2) / scale
    mean = low_density - high_density
    return mean, max(1 + low * low_density - high * high_density - mean * mean, 0.0)
