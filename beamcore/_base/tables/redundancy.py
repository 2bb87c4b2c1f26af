"""Detection of collinear columns, for which no Gaussian graphical model exists."""

import numpy as np
import pandas as pd
from scipy import linalg

from beamcore._base.errors import Parameter, ParameterError, Part
from beamcore._base.messages import join_names, join_phrases, quote_name

# Unit columns within this distance are equal up to rounding, such as that of a text file.
_MAX_DISTANCE = 3e-5
_MAX_PROJECTED_DISTANCE = 6 * _MAX_DISTANCE
# With fewer residual degrees of freedom, an unrelated column can be fitted that closely.
_MIN_RESIDUAL_DF = 5
# Up to this sample size, independent columns can have equal ranks.
_MAX_COINCIDENCE_SAMPLES = 15


def check_pairs(values: np.ndarray, names: pd.Index, *, is_ranked: bool = False) -> None:
    """Raise ValueError if two unit columns of `values` are equal up to sign, in near-linear time.

    `is_ranked` states that `values` are normal scores, which changes only the message.
    """
    # Equal columns stay equal under any projection, so sorting by one makes them adjacent.
    directions = np.random.default_rng(0).standard_normal((4, len(values)))
    keys = np.abs(directions @ values)
    order = np.argsort(keys[0])
    keys = keys[:, order]
    for offset in range(1, len(order)):
        candidates = np.flatnonzero(keys[0, offset:] - keys[0, :-offset] < _MAX_PROJECTED_DISTANCE)
        if not len(candidates):
            return
        distances = np.abs(keys[:, candidates + offset] - keys[:, candidates])
        candidates = candidates[(distances < _MAX_PROJECTED_DISTANCE).all(axis=0)]
        duplicates = sorted(
            (min(i, j), max(i, j))
            for i, j in zip(order[candidates], order[candidates + offset], strict=True)
            if 1 - abs(values[:, i] @ values[:, j]) < _MAX_DISTANCE**2 / 2
        )
        if not duplicates:
            continue
        listed = join_phrases(
            f"{quote_name(names[i])} and {quote_name(names[j])}" for i, j in duplicates
        )
        scale = " in their ranks" if is_ranked else ""
        parts: list[Part] = [
            f"columns {listed} are perfectly correlated{scale}; drop one of each pair"
        ]
        if is_ranked and len(values) <= _MAX_COINCIDENCE_SAMPLES:
            reason = f", because the ranks of {len(values)} samples can coincide"
            parts += [", or pass ", Parameter("transform", None), reason]
        raise ParameterError(*parts)


def check_totals(values: np.ndarray, names: pd.Index, basis: np.ndarray) -> None:
    """Raise ValueError if a unit column of `values` is a weighted sum of other columns.

    The check needs at least as many degrees of freedom, after the covariate `basis`, as columns.
    """
    df = len(values) - 1 - basis.shape[1]
    if not 2 < values.shape[1] <= df:
        return
    values = values[:, : max(df - _MIN_RESIDUAL_DF, 1)]
    correlation = values.T @ values
    factor, failed_pivot = linalg.lapack.dpotrf(correlation, lower=True)
    residual_norms = np.diag(factor).copy()
    if failed_pivot:
        residual_norms[failed_pivot - 1 :] = 0
    last = int(np.argmax(residual_norms < _MAX_DISTANCE))
    if not last or last >= len(np.unique(values.round(12), axis=0)) - _MIN_RESIDUAL_DF:
        return  # Repeated rows lower the rank too, without any redundant column.
    coefficients = linalg.solve(correlation[:last, :last], correlation[:last, last], assume_a="pos")
    if not _fits_typical_rows(values[:, last], values[:, :last] @ coefficients, basis):
        return
    weights = np.abs(np.r_[coefficients, 1])
    total = int(np.argmax(weights))
    terms = [index for index in np.flatnonzero(weights > 1e-3 * weights[total]) if index != total]
    if len(terms) == 1:
        return  # `check_pairs` reports this case.
    raise ValueError(
        f"column {quote_name(names[total])} is a weighted sum of {join_names(names[terms])}, "
        "as a total score is; drop it or one of its parts"
    )


def is_near_constant(values: np.ndarray) -> np.ndarray:
    """Return a mask of the columns with so few non-modal values that two of them can coincide."""
    min_counts = (values == values.min(axis=0)).sum(axis=0)
    max_counts = (values == values.max(axis=0)).sum(axis=0)
    return len(values) - np.maximum(min_counts, max_counts) < min(8, len(values) / 3)


def _fits_typical_rows(column: np.ndarray, fitted: np.ndarray, basis: np.ndarray) -> bool:
    """Return whether `fitted` matches `column` also without the largest tenth of its values."""
    is_typical = np.abs(column) <= np.quantile(np.abs(column), 0.9)
    design = np.c_[np.ones(len(column)), basis][is_typical]
    responses = np.c_[column, column - fitted][is_typical]
    residuals = responses - design @ np.linalg.lstsq(design, responses, None)[0]
    column_norm, error_norm = np.linalg.norm(residuals, axis=0)
    return error_norm < 1e-3 * column_norm + 1e-14
