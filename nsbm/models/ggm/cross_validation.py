"""Held-out conditional likelihood: each variable is predicted from the others, fold by fold.

It decides the scale of the variables and the number of hidden factors. Nothing here is random.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import linalg

from nsbm.runtime.tasks import check_cancelled

_MAX_RESPONSES = 256  # a wider table is scored on an evenly spaced subset of its variables
_MAX_REGRESSORS = 64
_MIN_VARIANCE = 1e-9


class Fold(NamedTuple):
    """A split of the rows. A part with more rows than columns is reduced to its QR factor.

    Attributes:
        training: Rows with the scatter matrix of the training rows.
        held_out: Rows that `held_out_basis` maps to the held-out rows.
        held_out_basis: The orthonormal factor of the held-out rows.
        df: The number of training rows.
    """

    training: np.ndarray
    held_out: np.ndarray
    held_out_basis: np.ndarray
    df: int


def split_rows(values: np.ndarray, fold_count: int) -> list[Fold]:
    """Assign row i of `values` to fold i mod `fold_count`."""
    folds = []
    for index in range(min(fold_count, len(values))):
        is_held_out = np.arange(len(values)) % fold_count == index
        training = values[~is_held_out]
        df = len(training)
        if df > values.shape[1]:
            training = np.linalg.qr(training, mode="r")
        basis, held_out = linalg.qr(values[is_held_out], mode="economic")
        folds.append(Fold(training, held_out, basis, df))
    return folds


def select_responses(p: int) -> np.ndarray:
    """Return the indices of the variables to predict."""
    return np.arange(0, p, -(-p // _MAX_RESPONSES))


def get_held_out_values(folds: Sequence[Fold], responses: np.ndarray) -> np.ndarray:
    """Return the responses themselves, in the layout of the residuals."""
    return np.vstack([fold.held_out_basis @ fold.held_out[:, responses] for fold in folds]).T


def compute_sparse_residuals(
    folds: Sequence[Fold], responses: np.ndarray, weights: Sequence[np.ndarray] | None = None
) -> np.ndarray:
    """Return the held-out residuals of forward selection, as responses × rows.

    A regressor enters if it lowers the deviance by 2 log p, the risk inflation criterion of Foster
    and George (1994). `weights[fold]` is a p × k matrix of linear combinations that every
    regression holds, each computed without the response.
    """
    if weights is None:
        weights = [np.empty((fold.training.shape[1], 0)) for fold in folds]
    return np.hstack(
        [_select_forward(fold, responses, own) for fold, own in zip(folds, weights, strict=True)]
    )


def compute_ridge_residuals(
    folds: Sequence[Fold], responses: np.ndarray, penalty: float
) -> np.ndarray:
    """Return the held-out residuals of each response's ridge regression on all other variables."""
    residuals = []
    for fold in folds:
        gram = fold.training @ fold.training.T + penalty * np.eye(len(fold.training))
        # By the Woodbury identity, these are columns of the regularised precision, times `penalty`.
        precision = -fold.training.T @ np.linalg.solve(gram, fold.training[:, responses])
        diagonal = responses, np.arange(len(responses))
        precision[diagonal] += 1
        residuals.append(
            (fold.held_out_basis @ (fold.held_out @ precision) / precision[diagonal]).T
        )
    return np.hstack(residuals)


def stack_residuals(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Return the residuals of the best convex combination of two predictions (Breiman, 1996)."""
    difference = first - second
    weighted = difference / _compute_variances(first)
    weight = np.vdot(weighted, first) / max(np.vdot(weighted, difference), _MIN_VARIANCE)
    return first - np.clip(weight, 0, 1) * difference


def compute_gain(residuals: np.ndarray, baseline_residuals: np.ndarray) -> float:
    """Return the gain in held-out log likelihood over the baseline, in paired standard errors."""
    gains = _compute_log_likelihoods(residuals) - _compute_log_likelihoods(baseline_residuals)
    return _standardise_mean(gains)


def compute_nonparametric_gain(
    residuals: Sequence[np.ndarray], marginals: Sequence[np.ndarray]
) -> float:
    """Return the gain of the first of two scales over the second, for any distribution of noise.

    On each scale, a row scores the log density of its `residuals` less that of its `marginals`,
    the variables themselves. The gain is in paired standard errors, and −inf if ties leave a
    density undefined.
    """
    with np.errstate(divide="ignore", invalid="ignore"):
        first, second = (
            (_estimate_log_densities(noise) - _estimate_log_densities(values)).sum(axis=0)
            for noise, values in zip(residuals, marginals, strict=True)
        )
        gains = first - second
    return _standardise_mean(gains) if np.isfinite(gains).all() else -np.inf


def _estimate_log_densities(samples: np.ndarray) -> np.ndarray:
    """Return each row's log density at its own values, by √n-spacings (Vasicek, 1976)."""
    order = samples.argsort(axis=1)
    ranks = np.arange(samples.shape[1])
    window = round(np.sqrt(len(ranks)))
    lower = (ranks - window).clip(min=0)
    upper = (ranks + window).clip(max=ranks[-1])
    ordered = np.take_along_axis(samples, order, axis=1)
    spacings = (ordered[:, upper] - ordered[:, lower]).round(12)
    return np.take_along_axis(np.log((upper - lower) / spacings), order.argsort(axis=1), axis=1)


def _standardise_mean(gains: np.ndarray) -> float:
    return float(gains.mean() * np.sqrt(len(gains)) / max(gains.std(), _MIN_VARIANCE))


def _compute_variances(residuals: np.ndarray) -> np.ndarray:
    return (residuals**2).mean(axis=1, keepdims=True).clip(np.finfo(float).tiny)


def _compute_log_likelihoods(residuals: np.ndarray) -> np.ndarray:
    """Return each row's Gaussian log likelihood, with the residual variances profiled out."""
    variances = _compute_variances(residuals)
    return -(np.log(variances) + residuals**2 / variances).sum(axis=0) / 2


def _select_forward(fold: Fold, responses: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Run every response's forward selection in step, by Gram–Schmidt orthogonalisation.

    A vector holds a variable's training rows, then its held-out rows. Inner products use the
    training rows alone, so the held-out rows receive the fitted coefficients.
    """
    check_cancelled()
    row_count, p = fold.training.shape
    columns = np.vstack([fold.training, fold.held_out]).T
    scores = weights.T @ columns
    residuals = columns[responses]
    covariances = residuals[:, :row_count] @ fold.training
    variances = np.tile((fold.training**2).sum(axis=0), (len(responses), 1))
    variances[np.arange(len(responses)), responses] = 0
    active = np.arange(len(responses))
    basis: list[np.ndarray] = []
    for step in range(min(fold.df // 2, _MAX_REGRESSORS)):
        if step < len(scores):
            regressors = scores[step] - weights[responses, step, None] * columns[responses]
        else:
            reductions = covariances**2 / np.where(variances > _MIN_VARIANCE, variances, np.inf)
            min_fraction = -np.expm1(-2 * np.log(p) / (fold.df - step))
            squares = (residuals[active, :row_count] ** 2).sum(axis=1)
            enters = reductions.max(axis=1) > min_fraction * squares
            if not enters.any():
                break
            regressors = columns[reductions.argmax(axis=1)[enters]]
            active = active[enters]
            covariances = covariances[enters]
            variances = variances[enters]
            basis = [vectors[enters] for vectors in basis]
        for vectors in basis:
            regressors -= _multiply_rows(regressors, vectors, row_count) * vectors
        regressors /= np.sqrt(_multiply_rows(regressors, regressors, row_count).clip(_MIN_VARIANCE))
        basis.append(regressors)
        slopes = _multiply_rows(residuals[active], regressors, row_count)
        residuals[active] -= slopes * regressors
        projections = regressors[:, :row_count] @ fold.training
        covariances -= slopes * projections
        variances -= projections**2
    return residuals[:, row_count:] @ fold.held_out_basis.T


def _multiply_rows(first: np.ndarray, second: np.ndarray, length: int) -> np.ndarray:
    """Return, as a column, the inner products of the rows' first `length` entries."""
    return np.einsum("ij,ij->i", first[:, :length], second[:, :length])[:, None]
