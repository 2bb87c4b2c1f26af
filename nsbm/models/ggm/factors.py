"""Hidden factors, such as batches, chosen by held-out likelihood.

A factor that the model lacks is imitated by false edges. A factor that is really a module or a hub
of the graph hides true ones. The choice depends on the correlation matrix and the degrees of
freedom alone, and never on the seed.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import linalg

from beamcore import beam
from beamcore._base.errors import Parameter, ParameterError
from beamcore._base.tables import Table
from nsbm.models.ggm import cross_validation
from nsbm.models.ggm.parameters import Parameters

MAX_FACTORS = 20
_BULK_SIZE = 5  # the eigenvalues after a gap that measure the spacing of the bulk


class Factors(NamedTuple):
    """The sources of the leading principal components.

    Attributes:
        weights: By variable and hidden factor, the variable's weight in the factor's score.
        hubs: The indices of the observed variables that explain a component in place of a factor.
    """

    weights: np.ndarray
    hubs: np.ndarray


def compute_max_factor_count(table: Table) -> int:
    """Return the maximum number of factors, which leaves a regression capacity for neighbours."""
    return min(MAX_FACTORS, table.df // 5, len(table.varying) // 4)


def check_factor_count(n_factors: int | None, tables: Sequence[Table]) -> None:
    """Raise ValueError unless `n_factors` is None or a number that every table supports."""
    max_count = min(map(compute_max_factor_count, tables))
    is_integer = isinstance(n_factors, int | np.integer) and not isinstance(n_factors, bool)
    if n_factors is not None and not (is_integer and 0 <= n_factors <= max_count):
        raise ParameterError(
            Parameter("n_factors"),
            f" must be an integer from 0 to {max_count} for a table of this size; "
            f"got {n_factors!r}",
        )


def select_factors(table: Table, n_factors: int | None, parameters: Parameters) -> Factors:
    """Return `n_factors` principal components or, for None, those that the evidence supports."""
    no_hubs = np.empty(0, np.int64)
    if n_factors is not None:
        return Factors(compute_components(table.values, n_factors)[1], no_hubs)
    max_count = compute_max_factor_count(table)
    rank = min(table.df, *table.values.shape)
    variances, components = compute_components(table.values, min(max_count + _BULK_SIZE, rank))
    is_separated = _compute_separations(variances)[:max_count] > parameters.min_bulk_separation
    variances = variances[: max_count + 1]
    # A candidate exceeds the Marchenko–Pastur edge of the variance that the larger ones leave.
    p = len(table.varying)
    noise = (p - np.cumsum(variances)) / (p - np.arange(1, max_count + 2))
    is_candidate = np.logical_and.accumulate(variances > noise * (1 + np.sqrt(p / table.df)) ** 2)
    if not is_candidate[:max_count].any():
        return Factors(components[:, :0], no_hubs)
    folds = cross_validation.split_rows(_rotate_rows(table), parameters.fold_count)
    gaps = (variances[:-1] / variances[1:])[is_candidate[:-1]]
    count = _select_count(table, folds, gaps, is_separated[: len(gaps)], parameters)
    hubs = _select_hubs(table, folds, components[:, :count], parameters)
    return refit_factors(table, Factors(components[:, len(hubs) : count], hubs))


def refit_factors(table: Table, factors: Factors) -> Factors:
    """Return the same number of factors, as the components of `table` given the same hubs."""
    hubs = factors.hubs
    weights = _compute_weights(table.values, hubs, len(hubs) + factors.weights.shape[1])
    return Factors(weights[:, len(hubs) :], hubs)


def compute_components(values: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the `count` largest eigenvalues of `values.T @ values`, and their eigenvectors."""
    if not count:
        return np.empty(0), np.empty((values.shape[1], 0))
    is_wide = len(values) < values.shape[1]
    gram = values @ values.T if is_wide else values.T @ values
    variances, vectors = linalg.eigh(gram, subset_by_index=(len(gram) - count, len(gram) - 1))
    variances = variances[::-1].clip(1e-12)
    vectors = vectors[:, ::-1]
    return variances, values.T @ vectors / np.sqrt(variances) if is_wide else vectors


def _rotate_rows(table: Table) -> np.ndarray:
    """Return `table.df` rows with the table's scatter matrix, in a fixed random orientation.

    Gaussian rows are uniformly rotated given their scatter matrix, so these are as good a sample.
    They are the same for any order of the rows, and for a table given as correlations.
    """
    rank = min(table.df, *table.values.shape)
    variances, vectors = compute_components(table.values, rank)
    vectors = vectors * np.sign(vectors[np.abs(vectors).argmax(axis=0), np.arange(rank)])
    rotation = np.linalg.qr(np.random.default_rng(0).standard_normal((table.df, rank)))[0]
    return rotation @ (vectors * np.sqrt(variances)).T


def _select_count(
    table: Table,
    folds: list[cross_validation.Fold],
    gaps: np.ndarray,
    is_separated: np.ndarray,
    parameters: Parameters,
) -> int:
    """Return the largest number of factors that held-out likelihood supports.

    Many weak dependences also give large components, but no gap after them. beam's ridge regression
    represents those. Unless component k `is_separated` from the bulk, its prediction is stacked
    with the ridge's, and needs a gain that falls with `gaps[k - 1]`, the ratio of eigenvalues k and
    k + 1. Where the ridge alone predicts better than every sparse model, the gap must be clear.
    """
    responses = cross_validation.select_responses(len(table.varying))
    shrinkage = beam(table).shrinkage
    ridge = cross_validation.compute_ridge_residuals(folds, responses, shrinkage / (1 - shrinkage))
    components = [compute_components(fold.training, len(gaps))[1] for fold in folds]
    sparse = [cross_validation.compute_sparse_residuals(folds, responses)]
    stacked = [cross_validation.stack_residuals(sparse[0], ridge)]
    clear_ratio = parameters.clear_eigenvalue_ratio
    required_gains = parameters.min_factor_gain * (clear_ratio - gaps) / (clear_ratio - 1)
    is_clear = is_separated | (gaps >= clear_ratio)
    supported_count = clear_count = failure_count = 0
    for count in range(1, len(gaps) + 1):
        weights = [own[:, :count] for own in components]
        sparse.append(cross_validation.compute_sparse_residuals(folds, responses, weights))
        stacked.append(cross_validation.stack_residuals(sparse[-1], ridge))
        is_improved = _compute_min_gain(sparse) > 1
        if (is_improved and _compute_min_gain(stacked) > required_gains[count - 1]) or (
            is_separated[count - 1]
            and cross_validation.compute_gain(sparse[-1], sparse[clear_count])
            > parameters.min_factor_gain
        ):
            supported_count = count
            clear_count = count if is_clear[count - 1] else clear_count
        failure_count = 0 if is_improved else failure_count + 1
        if failure_count >= 2 and not is_clear[count:].any():
            break
    is_sparse = any(cross_validation.compute_gain(own, ridge) > 0 for own in sparse)
    return supported_count if is_sparse else clear_count


def _compute_separations(variances: np.ndarray) -> np.ndarray:
    """Return each eigenvalue's gap to the next, over the range of the `_BULK_SIZE` after it.

    After the last factor, the eigenvalues are those of noise and lie close together. Both distances
    are logarithmic. The result is 0 where too few eigenvalues follow.
    """
    logs = np.log(variances)
    following = logs[1 : 1 - _BULK_SIZE]
    bulk_ranges = (following - logs[_BULK_SIZE:]).clip(1e-12)
    separations = (logs[:-_BULK_SIZE] - following) / bulk_ranges
    return np.pad(separations, (0, len(logs) - len(separations)))


def _compute_min_gain(residuals: list[np.ndarray]) -> float:
    """Return the smallest gain of the last model over an earlier one, in standard errors."""
    return min(cross_validation.compute_gain(residuals[-1], other) for other in residuals[:-1])


def _select_hubs(
    table: Table, folds: list[cross_validation.Fold], components: np.ndarray, parameters: Parameters
) -> np.ndarray:
    """Return the variables that replace a component at a loss below `min_factor_gain`.

    A factor has several proxies of similar quality, whereas no variable can replace a hub. So a
    hub must also predict its score with much higher odds R² / (1 − R²) than the second best proxy.
    """
    p, count = components.shape
    hubs = np.empty(0, np.int64)
    if not count:
        return hubs
    proxies = linalg.qr(components.T, mode="r", pivoting=True)[1][:count]
    odds = np.sort(_compute_proxy_odds(table.values, components, proxies), axis=0)
    proxies = proxies[odds[-2] < parameters.max_proxy_odds_ratio * odds[-1]]
    if not len(proxies):
        return hubs
    responses = np.setdiff1d(cross_validation.select_responses(p), proxies)

    def compute_residuals(hubs: np.ndarray) -> np.ndarray:
        weights = [_compute_weights(fold.training, hubs, count) for fold in folds]
        return cross_validation.compute_sparse_residuals(folds, responses, weights)

    baseline = compute_residuals(hubs)
    for proxy in proxies:
        residuals = compute_residuals(np.append(hubs, proxy))
        if cross_validation.compute_gain(baseline, residuals) < parameters.min_factor_gain:
            hubs = np.append(hubs, proxy)
            baseline = residuals
    return hubs


def _compute_proxy_odds(
    values: np.ndarray, components: np.ndarray, proxies: np.ndarray
) -> np.ndarray:
    """Return R² / (1 − R²) of each variable with each proxy's score, computed without it."""
    weights = components @ np.linalg.lstsq(values @ components, values[:, proxies], rcond=None)[0]
    scores = values @ weights
    covariances = values.T @ scores
    variances = (scores**2).sum(axis=0) - 2 * weights * covariances + weights**2
    explained = (covariances - weights) ** 2
    return explained / (variances - explained).clip(1e-12)


def _compute_weights(values: np.ndarray, hubs: np.ndarray, count: int) -> np.ndarray:
    """Return `count` linear combinations: the `hubs`, then the components of their residuals."""
    basis = np.linalg.qr(values[:, hubs])[0]
    components = compute_components(values - basis @ (basis.T @ values), count - len(hubs))[1]
    return np.hstack([np.arange(values.shape[1])[:, None] == hubs, components])
