"""Refinements of a table's values: normal scores under strong dependence, and unequal rows."""

from dataclasses import replace

import numpy as np
from scipy import linalg, special

from beamcore._base import pairs
from beamcore._base.tables import Table
from beamcore._base.tables.scores import compute_conditional_scores, compute_normal_scores
from nsbm.models.ggm.factors import compute_components, compute_max_factor_count
from nsbm.models.ggm.parameters import Parameters

_BATCH_SIZE = 512


def refine_scores(table: Table, parameters: Parameters) -> Table:
    """Return a table of normal scores that is closer to the latent Gaussian sample."""
    values, factors = _rescore_given_factors(table, parameters)
    table = replace(table, values=values)
    if table.df == table.n_samples - 1:  # residuals on covariates are not in rank order
        table = replace(table, values=rescore_given_neighbours(table, factors, parameters))
    return table


def _rescore_given_factors(table: Table, parameters: Parameters) -> tuple[np.ndarray, np.ndarray]:
    """Return the scores given the components that hold most of the variance, and their basis.

    The errors of plain normal scores follow such components, and exceed the variance that is left.
    """
    values = table.values
    variances = compute_components(values, compute_max_factor_count(table) + 1)[0]
    has_gap = variances[:-1] >= parameters.clear_eigenvalue_ratio * variances[1:]
    count = np.flatnonzero(has_gap).max(initial=-1) + 1
    basis = values[:, :0]
    if variances[:count].sum() > values.shape[1] / 2:
        for _ in range(parameters.iteration_count):
            basis = linalg.orth(values @ compute_components(values, count)[1])
            values = standardise_columns(compute_normal_scores(table.values, basis))
    return values, basis


def rescore_given_neighbours(
    table: Table, factors: np.ndarray, parameters: Parameters
) -> np.ndarray:
    """Return the scores of closely correlated variables given their neighbours and `factors`.

    With the error of a plain score, such a variable does not separate its neighbours.
    """
    values = table.values
    residuals = standardise_columns(values - factors @ (factors.T @ values))
    batches = [
        _find_close_variables(table, residuals, start, parameters)
        for start in range(0, values.shape[1], _BATCH_SIZE)
    ]
    batches = [(columns, neighbours) for columns, neighbours in batches if neighbours.size]
    for _ in range(parameters.iteration_count if batches else 0):
        previous = values
        values = values.copy(order="F")
        for columns, neighbours in batches:
            shared = np.broadcast_to(factors, (len(columns), *factors.shape))
            guides = np.concatenate([previous[:, neighbours].transpose(1, 0, 2), shared], axis=2)
            values[:, columns] = standardise_columns(
                compute_conditional_scores(previous[:, columns], guides)
            )
    return values


def _find_close_variables(
    table: Table, residuals: np.ndarray, start: int, parameters: Parameters
) -> tuple[np.ndarray, np.ndarray]:
    """Return the columns of a batch that correlate closely with another, and their neighbours.

    A column that is mostly tied is excluded, since its neighbours would determine its values.
    """
    p = residuals.shape[1]
    max_null_r2 = 1 - pairs.count_pairs(p) ** (-2 / table.df)
    r2 = (residuals[:, start : start + _BATCH_SIZE].T @ residuals) ** 2
    np.fill_diagonal(r2[:, start:], 0)
    close = np.flatnonzero(r2.max(axis=1) > max(parameters.min_rescoring_r2, max_null_r2))
    is_distinct = np.diff(np.sort(table.values[:, start + close], axis=0), axis=0) > 0
    close = close[is_distinct.mean(axis=0) > 0.5]
    count = min(parameters.rescoring_neighbour_count, p - 1, table.df // 4)
    return start + close, np.argpartition(-r2[close], count)[:, :count].copy()


def normalize_row_scales(table: Table, parameters: Parameters) -> Table:
    """Return the table with each row divided by its estimated scale, where the scales differ."""
    scales = estimate_row_scales(table, parameters)
    if scales is None:
        return table
    scaled = standardise_columns(table.values / scales[:, None])
    return replace(table, values=scaled, has_scaled_rows=True)


def estimate_row_scales(table: Table, parameters: Parameters) -> np.ndarray | None:
    """Return the scale of each row, or None if they do not differ.

    Unequal scales inflate the variance of every statistic. They count as unequal if the variance
    of the rows' log sums of squares exceeds that of Gaussian rows by two standard errors.
    """
    values = table.values
    n, p = values.shape
    count = min(parameters.row_scale_component_count, compute_max_factor_count(table) // 2)
    components = compute_components(_normalize_rows(values), count)[1]
    residuals = values - values @ components @ components.T
    directions = _normalize_rows(residuals)
    gram = directions @ directions.T if n < p else directions.T @ directions
    dimension = n * (n - 1) / max(np.vdot(gram, gram) - n, 1e-12)
    if n < p:  # centring alone gives any two rows a cosine of −1/df
        dimension = 1 / max(1 / dimension - (1 + count) / table.df**2, 1 / p)
    leverages = (linalg.orth(values @ components) ** 2).sum(axis=1) if count else 0.0
    # A row's own weight in the components lowers its residuals, whatever its scale.
    squares = np.einsum("ij,ij->i", residuals, residuals) / np.maximum(1 - leverages, 1 / n)
    logs = np.log(squares + squares.mean() / n)
    null_variance = special.polygamma(1, dimension / 2)  # that of a log chi-square
    standard_error = np.std((logs - logs.mean()) ** 2) / np.sqrt(n)
    if logs.var() - null_variance < 2 * standard_error:
        return None
    shrinkage = 1 - null_variance / logs.var()
    return np.exp(shrinkage * logs / 2)


def standardise_columns(values: np.ndarray) -> np.ndarray:
    """Return centred, contiguous columns of unit length."""
    values = values - values.mean(axis=0)
    return np.asfortranarray(values / np.linalg.norm(values, axis=0))


def _normalize_rows(values: np.ndarray) -> np.ndarray:
    return values / np.linalg.norm(values, axis=1, keepdims=True).clip(1e-12)
