"""Normal scores: the values that Gaussian columns with the same ranks would have."""

import numpy as np
import pandas as pd
from scipy import special

from beamcore._base.tables import latent

_BATCH_SIZE = 1 << 18  # values that are ranked at once, so that they fit in the CPU cache
_GROUP_COUNT = 8  # in the test for residuals that depend on the fitted value
# The largest skewness² / √n and excess kurtosis² / n. By the Edgeworth series, the correlation of
# two independent columns within them has tails near the normal ones out to z = 4.
_SKEWNESS_LIMIT = 0.05
_KURTOSIS_LIMIT = 0.02
_MIN_TIE_FRACTION = 0.1


def compute_normal_scores(values: np.ndarray, basis: np.ndarray | None = None) -> np.ndarray:
    """Return Blom's scores of each column of `values`. Tied values get the mean of their scores.

    Given an orthonormal `basis` of covariates, the scores are those of the latent scale on which
    their effect is linear. In both cases they depend only on the ranks.
    """
    n, p = values.shape
    quantiles = special.ndtri((np.arange(n) + 0.625) / (n + 0.25))
    scores = np.empty((p, n))
    for columns in _split_columns(n, p):
        order, is_tie_start = _rank_rows(values.T[columns])
        ordered = np.tile(quantiles, len(order) // n)
        if not is_tie_start.all():
            tie_starts = np.flatnonzero(is_tie_start)
            lengths = np.diff(tie_starts, append=len(order))
            ordered = np.repeat(np.add.reduceat(ordered, tie_starts) / lengths, lengths)
        batch = scores[columns]
        batch.ravel()[order] = ordered
        if basis is not None:
            latent.fit_latent_scores(batch, _to_ranking(order, is_tie_start, n), basis)
    return scores.T


def compute_conditional_scores(values: np.ndarray, predictors: np.ndarray) -> np.ndarray:
    """Return the latent scores of each column j of `values`, given the matrix `predictors[j]`."""
    n, p = values.shape
    basis = np.linalg.qr(predictors)[0]
    scores = np.array(values.T, order="C")
    means = np.einsum("jik,jk->ji", basis, np.einsum("jik,ji->jk", basis, scores), order="C")
    variance = ((scores - means) ** 2).sum(axis=1) / (n - 1 - basis.shape[2])
    means /= np.sqrt(np.maximum(variance, latent.MIN_NOISE_FRACTION * scores.var(axis=1)))[:, None]
    order, is_tie_start = _rank_rows(scores)
    latent.update_scores(scores, np.arange(p), means, _to_ranking(order, is_tie_start, n))
    return scores.T


def compute_adjusted_scores(
    values: np.ndarray, residuals: np.ndarray, basis: np.ndarray
) -> np.ndarray:
    """Return normal scores of `values` from which a linear fit removes the covariates `basis`.

    Plain scores make a covariate's effect nonlinear, so the fit would leave the same curve in every
    column, which gives false edges. Scores of the latent scale avoid this. The exception is skewed
    noise added on the measured scale, so a column takes the scores of its `residuals` instead where
    they clearly depend less on the covariates.
    """
    n, p = values.shape
    scores = compute_normal_scores(values, basis)
    residual_scores = compute_normal_scores(residuals)
    gain = np.empty(p)
    for columns in _split_columns(n, p):
        batch = scores.T[columns]
        order = ((batch @ basis) @ basis.T).argsort(axis=1)
        latent_misfit = _compute_misfit(batch, order, basis)
        gain[columns] = latent_misfit - _compute_misfit(residual_scores.T[columns], order, basis)
    # A column needs strong evidence of its own, unless a sign test over all columns is significant.
    is_widespread = np.sum(np.sign(gain)) > 3 * np.sqrt(p)
    is_replaced = gain > (0 if is_widespread else 2 * _GROUP_COUNT)
    scores[:, is_replaced] = residual_scores[:, is_replaced]
    return scores


def compute_variance_inflation(columns: np.ndarray) -> np.ndarray:
    """Return the factor on each unit column's variance at which its tests have normal tails.

    Keeping a fraction w of the variance scales the skewness by w^1.5 and the kurtosis by w².
    """
    n = len(columns)
    skewness = np.sqrt(n) * np.einsum("ij,ij,ij->j", columns, columns, columns)
    kurtosis = n * np.einsum("ij,ij,ij,ij->j", columns, columns, columns, columns) - 3
    return np.maximum(
        np.cbrt(skewness**2 / (_SKEWNESS_LIMIT * np.sqrt(n))),
        (kurtosis.clip(0) ** 2 / (_KURTOSIS_LIMIT * n)) ** 0.25,
    ).clip(min=1)


def jitter_ties(scores: np.ndarray, values: np.ndarray, names: pd.Index) -> np.ndarray:
    """Add noise in place to the unit columns of `scores` that ties make non-normal; return a mask.

    Two mostly-zero columns coincide far more often than a Gaussian test allows for. Each gets the
    minimum noise that makes the test valid. The noise does not depend on the order of the rows or
    the columns. A column whose `values` have few ties is unchanged.
    """
    n, p = scores.shape
    excess = compute_variance_inflation(scores)
    is_jittered = excess > 1
    ordered = np.sort(values[:, is_jittered], axis=0)
    is_jittered[is_jittered] = (ordered[1:] == ordered[:-1]).mean(axis=0) > _MIN_TIE_FRACTION
    if is_jittered.any():
        hashes = _hash_columns(values)
        # Only their names can order columns that the ranks do not distinguish, such as duplicates.
        order = np.lexsort((np.array([str(name) for name in names]), hashes))
        # Seeded by the table, so that two conditions never get the same noise.
        rng = np.random.default_rng(hashes[order])
        direction = np.empty(p)
        direction[order] = rng.standard_normal(p)
        rows = np.argsort(scores @ direction)
        for column in order[is_jittered[order]]:
            scores[rows, column] += rng.normal(0, np.sqrt((excess[column] - 1) / n), n)
    return is_jittered


def _hash_columns(values: np.ndarray) -> np.ndarray:
    """Return a hash of each column's ranks that is invariant to the order of rows and columns.

    This is colour refinement: rows and columns are hashed in turn, each by the multiset of its
    ranks paired with the other side's hashes, until no further rows or columns are distinguished.
    """
    n, p = values.shape
    batches = _split_columns(n, p)
    ranks = np.empty((p, n), np.uint32)
    for batch in batches:
        order, is_tie_start = _rank_rows(values.T[batch])
        tie_starts = np.maximum.accumulate(is_tie_start * np.arange(len(order)))
        ranks[batch].ravel()[order] = tie_starts % n
    row_hashes = np.zeros(n, np.uint64)
    column_hashes = np.zeros(p, np.uint64)
    class_count = 0
    while True:
        next_row_hashes = row_hashes.copy()
        for batch in batches:
            column_hashes[batch] += _hash_integers(ranks[batch] + row_hashes).sum(axis=1)
            next_row_hashes += _hash_integers(ranks[batch] + column_hashes[batch, None]).sum(axis=0)
        row_hashes = next_row_hashes
        previous_count = class_count
        class_count = len(np.unique(row_hashes)) + len(np.unique(column_hashes))
        if class_count <= previous_count:
            return column_hashes


def _hash_integers(integers: np.ndarray) -> np.ndarray:
    """Return the 64-bit hash of each element."""
    return pd.util.hash_array(integers.ravel()).reshape(integers.shape)


def _compute_misfit(scores: np.ndarray, order: np.ndarray, basis: np.ndarray) -> np.ndarray:
    """Return each row's chi-square for residuals whose mean or variance changes along `order`."""
    n = scores.shape[1]
    residuals = scores - scores.mean(axis=1, keepdims=True) - (scores @ basis) @ basis.T
    residuals /= residuals.std(axis=1, keepdims=True) + 1e-300
    residuals = np.take_along_axis(residuals, order, axis=1)
    starts = np.unique(np.arange(_GROUP_COUNT) * n // _GROUP_COUNT)
    means = np.add.reduceat(residuals, starts, axis=1)
    variances = np.add.reduceat(residuals**2 - 1, starts, axis=1)
    return ((means**2 + variances**2 / 2) / np.diff(starts, append=n)).sum(axis=1)


def _rank_rows(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the flat indices that sort each of `rows`, and which start a group of tied values."""
    rows = np.ascontiguousarray(rows)
    order = (rows.argsort(axis=1) + np.arange(0, rows.size, rows.shape[1])[:, None]).ravel()
    ordered = rows.ravel()[order]
    is_tie_start = np.r_[True, ordered[1:] != ordered[:-1]]
    is_tie_start[:: rows.shape[1]] = True
    return order, is_tie_start


def _to_ranking(order: np.ndarray, is_tie_start: np.ndarray, n: int) -> latent.Ranking:
    """Reshape the flat output of `_rank_rows` to rows of length `n`."""
    return latent.Ranking(order.reshape(-1, n) % n, is_tie_start.reshape(-1, n))


def _split_columns(n: int, p: int) -> list[slice]:
    """Partition `p` columns of length `n` into batches of about `_BATCH_SIZE` values."""
    step = max(_BATCH_SIZE // n, 1)
    return [slice(start, start + step) for start in range(0, p, step)]
