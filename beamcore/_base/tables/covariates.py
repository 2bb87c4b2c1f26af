"""Selection and alignment of covariates, and an orthonormal basis of their span."""

from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types
from scipy import interpolate

from beamcore._base.messages import join_names, quote_name
from beamcore._base.tables.scores import compute_normal_scores
from beamcore._base.tables.table import Samples, check_sample_size

_SPLINE_SCALE = 3
_ROWS_PER_SPLINE_TERM = 15


def separate_covariates(
    frame: pd.DataFrame,
    covariates: Any,
    annotations: pd.DataFrame | None,
    *,
    has_labels: bool = False,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return `frame` without its `covariates`, and the covariates in the order of its rows.

    A name is looked up in the table, then in `annotations`, which is an AnnData's `obs`. Rows with
    a RangeIndex are matched by position, unless `has_labels` is set.
    """
    if covariates is None:
        return frame, pd.DataFrame(index=frame.index)
    if np.isscalar(covariates):
        covariates = [covariates]
    if isinstance(covariates, dict):
        covariates = pd.DataFrame(covariates)
    available = (
        frame.columns.append(annotations.columns) if annotations is not None else frame.columns
    )
    if not _are_column_names(covariates, available, len(frame)):
        has_labels |= not isinstance(frame.index, pd.RangeIndex)
        return frame, _align_rows(covariates, frame.index, has_labels)
    if unknown := [name for name in covariates if name not in available]:
        raise ValueError(
            f"no column is named {join_names(unknown)}; choose from {join_names(available)}"
        )
    own_columns = [name for name in dict.fromkeys(covariates) if name in frame.columns]
    selected = frame[own_columns].copy()
    if annotations is not None:
        for name in covariates:
            if name not in own_columns:
                selected[name] = annotations[name].array
    return frame.drop(columns=own_columns), selected


def compute_sample_basis(samples: Samples) -> np.ndarray:
    """Return the basis of the covariates. An observation model adds splines, and the exposure."""
    covariates = samples.covariates
    if samples.exposure is not None:
        log_exposure = pd.Series(np.log(samples.exposure), covariates.index, name="exposure")
        covariates = pd.concat([covariates, log_exposure], axis=1)
    return compute_basis(covariates, with_splines=samples.family is not None)


def compute_basis(covariates: pd.DataFrame, *, with_splines: bool = False) -> np.ndarray:
    """Return an orthonormal basis of the centred `covariates`, with dummies for categories.

    `with_splines` adds a natural cubic spline of each numeric covariate.
    """
    n = len(covariates)
    parts = [np.empty((n, 0))]
    numeric = []
    for name, column in covariates.infer_objects().items():
        if column.dtype.kind in "mM":
            column = (column - column.min()).dt.total_seconds()
        if types.is_numeric_dtype(column):
            numbers = column.to_numpy(dtype=float)
            if np.isinf(numbers).any():
                raise ValueError(
                    f"covariate {quote_name(name)} holds infinity; correct those cells"
                )
            parts.append((numbers - numbers[0])[:, None])
            numeric.append(numbers)
        else:
            codes, levels = pd.factorize(column)
            check_sample_size(n, used_df=len(levels))
            parts.append(codes[:, None] == np.arange(1, len(levels)))
    curved = [numbers for numbers in numeric if with_splines and len(np.unique(numbers)) > 2]
    for numbers in curved:
        # The optimal number of knots grows as n^(1/5) (Stone, 1982).
        dimension = min(round(_SPLINE_SCALE * n**0.2), n // (_ROWS_PER_SPLINE_TERM * len(curved)))
        parts.append(_compute_spline_terms(numbers, dimension))
    design = np.hstack(parts)
    design = design[:, design.any(axis=0)]
    if not design.size:
        return design
    design /= np.abs(design).max(axis=0)
    vectors, singular_values, _ = np.linalg.svd(design - design.mean(axis=0), full_matrices=False)
    return vectors[:, singular_values > 1e-7 * singular_values[0]]


def _compute_spline_terms(numbers: np.ndarray, dimension: int) -> np.ndarray:
    """Return up to `dimension` terms of a natural cubic spline in the scores of `numbers`."""
    scores = compute_normal_scores(numbers[:, None])[:, 0]
    levels = np.unique(scores)
    knots = np.linspace(levels[0], levels[-1], dimension + 1)
    if len(levels) <= len(knots):
        knots = levels
    else:  # halfway to the quantiles, so that the tails have knots and each interval has rows
        knots = (knots + np.quantile(scores, np.linspace(0, 1, dimension + 1))) / 2
    if len(knots) < 3:
        return np.empty((len(numbers), 0))
    return interpolate.CubicSpline(knots, np.eye(len(knots))[:, 1:], bc_type="natural")(scores)


def _are_column_names(covariates: Any, available: pd.Index, n: int) -> bool:
    """Return whether `covariates` names columns, and does not hold values of the `n` samples."""
    if isinstance(covariates, pd.Series) or np.ndim(covariates) != 1:
        return False
    is_text = all(isinstance(name, str) for name in covariates)
    if len(covariates) == n:
        return (
            is_text and len(set(covariates)) == n and all(name in available for name in covariates)
        )
    return isinstance(covariates, list | tuple | pd.Index) or is_text


def _align_rows(covariates: Any, samples: pd.Index, has_labels: bool) -> pd.DataFrame:
    """Order `covariates` as `samples`: by label if both have labels, and otherwise by position."""
    table = pd.DataFrame(covariates)
    has_labels &= isinstance(covariates, pd.DataFrame | pd.Series)
    if has_labels and not table.index.equals(samples):
        if table.index.is_unique and samples.isin(table.index).all():
            return table.loc[samples]
        if not isinstance(samples, pd.RangeIndex) and not isinstance(table.index, pd.RangeIndex):
            raise ValueError(
                "the covariates' row labels do not match the table's; "
                "give both the same index, or pass the covariates as an array"
            )
    if len(table) != len(samples):
        raise ValueError(
            f"the covariates have {len(table):,} rows and the table has {len(samples):,}; "
            "give one row for each sample"
        )
    return table
