"""Autocorrelation in the order of the rows: an autoregression for each column, and its filter."""

import numpy as np
from scipy import linalg

from nsbm.models.ggm.factors import compute_components
from nsbm.models.ggm.rescoring import standardise_columns

_MIN_Z = 4.0  # of the columns' mean autocorrelation, or of its dispersion
_MAX_ORDER = 10
_ROWS_PER_ORDER = 10


def fit_autoregressions(values: np.ndarray, component_count: int) -> np.ndarray:
    """Return the coefficients, by lag and column; there are no lags if the rows are exchangeable.

    Rows that are sorted by a column or by a hidden factor are still independent given it. So the
    fit excludes monotone columns, and `component_count` principal components of the innovations.
    """
    n, p = values.shape
    coefficients = np.zeros((0, p))
    max_order = min(_MAX_ORDER, n // _ROWS_PER_ORDER)
    if not max_order or not _is_autocorrelated(values, 1, variance=p):
        return coefficients
    steps = np.diff(values, axis=0)
    is_sorted = (steps >= 0).all(axis=0) | (steps <= 0).all(axis=0)
    if is_sorted.sum() > p - 2:
        return coefficients
    keys = linalg.orth(values[:, is_sorted]) if is_sorted.any() else values[:, :0]
    residuals = standardise_columns((values - keys @ (keys.T @ values))[:, ~is_sorted])
    innovations = filter_rows(residuals, _solve_yule_walker(residuals, 1).mean(axis=1)[:, None])
    components = compute_components(innovations, min(component_count, residuals.shape[1] // 4))[1]
    residuals = standardise_columns(residuals - residuals @ components @ components.T)
    innovations = residuals
    for order in range(1, max_order + 1):
        gram = innovations @ innovations.T if n < p else innovations.T @ innovations
        variance = np.vdot(gram, gram) - ((innovations**2).sum(axis=1) ** 2).sum()
        if not _is_autocorrelated(innovations, order, variance):
            break
        own = _solve_yule_walker(residuals, order)
        coefficients = np.tile(own.mean(axis=1)[:, None], p)
        coefficients[:, ~is_sorted] = own
        innovations = filter_rows(residuals, own)
    return coefficients


def filter_rows(values: np.ndarray, coefficients: np.ndarray) -> np.ndarray:
    """Return the standardised innovations of the rows that have all of their lags."""
    order = len(coefficients)
    innovations = values[order:].copy()
    for lag, own in enumerate(coefficients, 1):
        innovations -= own * values[order - lag : -lag]
    return standardise_columns(innovations)


def _compute_autocorrelations(values: np.ndarray, max_lag: int) -> np.ndarray:
    """Return the lagged products of each column, for the lags from 1 to `max_lag`."""
    return np.array(
        [np.einsum("ij,ij->j", values[lag:], values[:-lag]) for lag in range(1, max_lag + 1)]
    )


def _is_autocorrelated(values: np.ndarray, lag: int, variance: float) -> bool:
    """Test the unit columns at `lag`. `variance` is the sum of the distinct rows' squared products.

    That sum gives the variance of both statistics over the permutations of the rows.
    """
    n, p = values.shape
    z = np.sqrt(n) * (_compute_autocorrelations(values, lag)[-1] + 1 / n)
    return max(abs(z.sum()), (z @ z - p) / np.sqrt(2)) > _MIN_Z * np.sqrt(variance)


def _solve_yule_walker(values: np.ndarray, order: int) -> np.ndarray:
    """Return the coefficients, from autocorrelations that are shrunk to their mean."""
    n = len(values)
    autocorrelations = _compute_autocorrelations(values, order)
    mean = autocorrelations.mean(axis=1, keepdims=True)
    noise = np.mean(1 - autocorrelations[0] ** 2) / n
    weight = 1 - noise / max(autocorrelations[0].var(), noise)
    shrunk = np.vstack([np.ones(values.shape[1]), mean + weight * (autocorrelations - mean)]).T
    toeplitz = shrunk[:, linalg.toeplitz(np.arange(order))]
    return np.linalg.solve(toeplitz, shrunk[:, 1:, None])[..., 0].T
