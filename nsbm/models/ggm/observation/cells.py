"""What each cell says about its latent Gaussian value."""

from typing import NamedTuple, Self

import numpy as np
from scipy import special

from beamcore._base.tables.scores import compute_normal_scores

# Ties are modelled from this bias of a z-score: the fraction of variance that they lose, times √n.
_MIN_TIE_BIAS = 0.1
_LOG_VARIANCE_LIMITS = (0.05, 4.0)  # of the initial log rates
_INITIAL_DROPOUT_FRACTION = 0.05  # of the zeros


class Cells(NamedTuple):
    """The likelihood of a table: either intervals or counts, as columns × rows; the other is empty.

    An interval is the whole line for a missing value, and a tie's range of ranks (Hoff, 2007). A
    count is Poisson with mean exposure × exp(latent value) (Aitchison and Ho, 1989), or else a
    dropout zero.

    Attributes:
        lower: The lower bounds; NaN where the value is known exactly.
        upper: The upper bounds.
        counts: The counts; NaN where missing.
        log_exposure: By row, the logarithm of the exposure.
        dropout: By column, the probability of a dropout.
    """

    lower: np.ndarray
    upper: np.ndarray
    counts: np.ndarray
    log_exposure: np.ndarray
    dropout: np.ndarray

    @classmethod
    def from_intervals(cls, values: np.ndarray, is_tied: np.ndarray) -> Self:
        """Return the intervals of the missing `values`, and of the ties where `is_tied`."""
        is_missing = np.ascontiguousarray(np.isnan(values).T)
        lower = np.where(is_missing, -np.inf, np.nan)
        upper = -lower
        for column in np.flatnonzero(is_tied):
            rows = np.flatnonzero(~is_missing[column])
            _, levels, counts = np.unique(
                values[rows, column], return_inverse=True, return_counts=True
            )
            thresholds = special.ndtri(np.r_[0, counts.cumsum()] / counts.sum())
            lower[column, rows] = np.where(counts[levels] > 1, thresholds[levels], np.nan)
            upper[column, rows] = thresholds[levels + 1]
        return cls(lower, upper, np.empty((0, 0)), np.empty(0), np.empty(0))

    @classmethod
    def from_counts(cls, counts: np.ndarray, log_exposure: np.ndarray) -> Self:
        zero_fractions = (counts == 0).sum(axis=0) / np.isfinite(counts).sum(axis=0)
        dropout = _INITIAL_DROPOUT_FRACTION * zero_fractions
        empty = np.empty((0, 0))
        return cls(empty, empty, np.ascontiguousarray(counts.T), log_exposure, dropout)

    def transform_bounds(self, column: int, old: np.ndarray, new: np.ndarray) -> None:
        """Apply to the bounds of `column` the increasing function that takes `old` to `new`."""
        for bounds in self.lower[column], self.upper[column]:
            is_finite = np.isfinite(bounds)
            if is_finite.any():
                bounds[is_finite] = np.interp(bounds[is_finite], np.sort(old), np.sort(new))


def estimate_log_rates(counts: np.ndarray, exposure: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the mean and the standard deviation of each column's log rate, by its moments."""
    is_observed = np.isfinite(counts)
    rates = np.nansum(counts, axis=0) / (exposure @ is_observed)
    ratios = np.nansum(counts * (counts - 1), axis=0) / (rates**2 * (exposure**2 @ is_observed))
    variances = np.log(ratios.clip(min=1)).clip(*_LOG_VARIANCE_LIMITS)
    return np.log(rates) - variances / 2, np.sqrt(variances)


def score_observed_values(values: np.ndarray) -> np.ndarray:
    """Return each column's normal scores among its observed values, and 0 for the missing ones."""
    is_missing = np.isnan(values)
    scores = np.zeros(values.shape, order="F")
    is_complete = ~is_missing.any(axis=0)
    scores[:, is_complete] = compute_normal_scores(values[:, is_complete])
    for column in np.flatnonzero(~is_complete):
        rows = ~is_missing[:, column]
        scores[rows, column] = compute_normal_scores(values[rows, column, None])[:, 0]
    return scores


def find_tied_columns(values: np.ndarray) -> np.ndarray:
    """Return a mask of the columns whose ties lose enough variance to bias a test."""
    ordered = np.sort(values, axis=0)
    is_tied = (ordered[1:] == ordered[:-1]).any(axis=0)
    for column in np.flatnonzero(is_tied):
        observed = ordered[~np.isnan(ordered[:, column]), column]
        tied, untied = compute_normal_scores(np.c_[observed, np.arange(len(observed))]).var(axis=0)
        is_tied[column] = (1 - tied / untied) * np.sqrt(len(observed)) > _MIN_TIE_BIAS
    return is_tied
