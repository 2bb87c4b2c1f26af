"""Tests of the entries of a sparse precision matrix, from the lasso.

The public functions are the values of `SOURCES`, and have the names of its keys. Each statistic
has the sign of the partial correlation. The default penalties are those of R's SILGGM. The sample
size n is the table's degrees of freedom plus one, so covariates lower it.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy import sparse, special

from beamcore._base import memory, pairs
from beamcore._base.tables import Table
from nsbm.inputs.statistics import EdgeStatistics
from nsbm.sources.lasso import fit_graphical_lasso, fit_nodewise_lasso
from nsbm.sources.products import (
    compute_correlation_matrix,
    compute_inner_products,
    factor_correlation_matrix,
)

_PAIRS_PER_REFIT = 2_048


class _PenaltyFit(NamedTuple):
    """The nodewise lasso at one `penalty`, with the `tail_distance` of its scores from N(0, 1)."""

    tail_distance: float
    penalty: float
    coefficients: sparse.csr_array


def ren(table: Table, *, penalty: float | None = None, n_jobs: int = -1) -> EdgeStatistics:
    """Test the correlation of each pair's scaled-lasso residuals on the other columns of `table`.

    This is the statistic of Ren et al. (2015).
    """
    n, factor, correlation = _prepare_problem(table)
    p = len(factor)
    penalty = penalty or _compute_scaled_penalty(n, p)
    coefficients = fit_nodewise_lasso(correlation, penalty, scaled=True, n_jobs=n_jobs)
    r = compute_inner_products(_normalize_rows(factor - coefficients @ factor))

    # Excluding a variable changes a regression only if its coefficient is non-zero.
    rows, columns = sparse.triu(abs(coefficients) + abs(coefficients).T, 1).nonzero()
    for start in range(0, len(rows), _PAIRS_PER_REFIT):
        batch = slice(start, start + _PAIRS_PER_REFIT)
        targets = np.concatenate([rows[batch], columns[batch]])
        refitted = fit_nodewise_lasso(
            correlation,
            penalty,
            scaled=True,
            targets=targets,
            excluded=np.concatenate([columns[batch], rows[batch]]),
            warm_start=coefficients,
            n_jobs=n_jobs,
        )
        residuals = np.split(_normalize_rows(factor[targets] - refitted @ factor), 2)
        pair_indices = pairs.to_condensed_indices(rows[batch], columns[batch], p)
        r[pair_indices] = np.einsum("ij,ij->i", *residuals)
    del correlation
    return _build_statistics(table, r * np.sqrt(n / (1 + r * r)), r, penalty)


def jankova_nodewise(
    table: Table, *, penalty: float | None = None, n_jobs: int = -1
) -> EdgeStatistics:
    """Test the debiased nodewise scaled lasso of `table` (Janková and van de Geer, 2017)."""
    n, factor, correlation = _prepare_problem(table)
    penalty = penalty or _compute_scaled_penalty(n, len(factor))
    coefficients = fit_nodewise_lasso(correlation, penalty, scaled=True, n_jobs=n_jobs)
    del correlation
    residual_weights = sparse.eye_array(len(factor)) - coefficients
    variances = np.einsum("ij,ij->i", residual_weights @ factor, factor)
    precision = sparse.diags_array(1 / variances) @ residual_weights
    return _debias_precision(table, factor, precision, penalty)


def jankova_glasso(
    table: Table, *, penalty: float | None = None, n_jobs: int = -1
) -> EdgeStatistics:
    """Test the debiased graphical lasso of `table` (Janková and van de Geer, 2015).

    It uses one thread for any `n_jobs`.
    """
    n, factor, correlation = _prepare_problem(table)
    penalty = penalty or math.sqrt(math.log(len(factor)) / n)
    precision = fit_graphical_lasso(correlation, penalty)
    del correlation
    return _debias_precision(table, factor, precision, penalty)


def liu_scaled_lasso(
    table: Table, *, penalty: float | None = None, n_jobs: int = -1
) -> EdgeStatistics:
    """Test the debiased covariance of each pair's scaled-lasso residuals in `table` (Liu, 2013)."""
    n, factor, correlation = _prepare_problem(table)
    penalty = penalty or _compute_scaled_penalty(n, len(factor))
    coefficients = fit_nodewise_lasso(correlation, penalty, scaled=True, n_jobs=n_jobs)
    del correlation
    z = _compute_liu_scores(factor, coefficients, n)
    return _build_statistics(table, z, _convert_to_correlation(z, n), penalty)


def liu_lasso(table: Table, *, penalty: float | None = None, n_jobs: int = -1) -> EdgeStatistics:
    """Compute Liu's (2013) test of `table` at the lasso penalty that best fits N(0, 1) tails.

    Unless given, the penalty is δ √(ln p / n), for δ from 2 down to 0.05. The path stops once the
    mean number of non-zero coefficients exceeds n / 2, since the theory assumes sparse regressions.
    """
    n, factor, correlation = _prepare_problem(table)
    p = len(factor)
    coefficients = None
    fits = []
    path = (np.arange(40, 0, -1) / 20 * math.sqrt(math.log(p) / n)).tolist()
    for candidate in [penalty] if penalty else path:
        coefficients = fit_nodewise_lasso(
            correlation, candidate, scaled=False, warm_start=coefficients, n_jobs=n_jobs
        )
        tail_distance = _compute_tail_distance(_compute_liu_scores(factor, coefficients, n), p)
        fits.append(_PenaltyFit(tail_distance, candidate, coefficients))
        if coefficients.nnz > p * n / 2:
            break
    del correlation
    best = min(fits, key=lambda fit: (fit.tail_distance, fit.penalty))
    z = _compute_liu_scores(factor, best.coefficients, n)
    return _build_statistics(table, z, _convert_to_correlation(z, n), best.penalty)


def _prepare_problem(table: Table) -> tuple[int, np.ndarray, np.ndarray]:
    """Return the sample size of `table`, a factor F of its correlation matrix FFᵀ, and FFᵀ."""
    p = len(table.varying)
    memory.require_bytes(
        26 * p * p,
        f"A lasso statistic on {p:,} variables",
        "Keep fewer variables, or use the default statistic, which needs less.",
    )
    correlation = compute_correlation_matrix(table)
    return table.df + 1, factor_correlation_matrix(table, correlation), correlation


def _compute_scaled_penalty(n: int, p: int) -> float:
    """Return √(2 ln(p/√n) / n). For `n` ≥ `p`² it is 0, which gives least squares."""
    return math.sqrt(2 * max(math.log(p / math.sqrt(n)), 0) / n)


def _debias_precision(
    table: Table, factor: np.ndarray, precision: sparse.csr_array, penalty: float
) -> EdgeStatistics:
    """Return the scores of Θ + Θᵀ − ΘRΘᵀ, where Θ is `precision` and R is `factor @ factor.T`.

    Its entries have the variance (Θ_ii Θ_jj + Θ_ij²) / n.
    """
    scale = sparse.diags_array(precision.diagonal() ** -0.5)
    estimates = compute_inner_products(scale @ precision @ factor)
    upper = sparse.triu(scale @ (precision + precision.T) @ scale, 1, format="coo")
    pair_indices = pairs.to_condensed_indices(upper.row, upper.col, len(factor))
    estimates[pair_indices] -= upper.data
    z = estimates * math.sqrt(table.df + 1)
    z[pair_indices] /= np.sqrt(1 + (upper.data / 2) ** 2)
    return _build_statistics(table, z, np.clip(estimates, -1, 1, out=estimates), penalty)


def _compute_liu_scores(factor: np.ndarray, coefficients: sparse.csr_array, n: int) -> np.ndarray:
    """Return (r_ij + r_ii β_j,i + r_jj β_i,j) √(n / (r_ii r_jj)).

    β is `coefficients`, and r is the covariance of the residuals of the rows of `factor`.
    """
    p = len(factor)
    residuals = factor - coefficients @ factor
    norms = np.linalg.norm(residuals, axis=1)
    z = compute_inner_products(residuals / norms[:, None])
    targets = np.repeat(np.arange(p), np.diff(coefficients.indptr))
    corrections = coefficients.data * norms[coefficients.indices] / norms[targets]
    np.add.at(z, pairs.to_condensed_indices(targets, coefficients.indices, p), corrections)
    z *= math.sqrt(n)
    return z


def _compute_tail_distance(z: np.ndarray, p: int) -> float:
    """Return Σ (observed/expected − 1)² for `z`, over the N(0, 1) tails of mass 0.3 to 0.9."""
    masses = np.arange(3, 10) / 10
    magnitudes = np.abs(z)
    observed = [np.count_nonzero(magnitudes >= cutoff) for cutoff in -special.ndtri(masses / 2)]
    return float(np.sum((observed / (masses * pairs.count_pairs(p)) - 1) ** 2))


def _normalize_rows(rows: np.ndarray) -> np.ndarray:
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


def _convert_to_correlation(z: np.ndarray, n: int) -> np.ndarray:
    """Return the partial correlations of Liu's scores `z`, which estimate √`n` times those."""
    return np.clip(z / math.sqrt(n), -1, 1)


def _build_statistics(
    table: Table, z: np.ndarray, effect: np.ndarray, penalty: float
) -> EdgeStatistics:
    return EdgeStatistics(z, table.names[table.varying], effect, settings={"penalty": penalty})
