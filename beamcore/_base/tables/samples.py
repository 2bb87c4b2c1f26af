"""Extraction of numeric samples and their covariates from a user's table."""

import zlib
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from beamcore._base.errors import EntryPoint, Parameter, ParameterError, add_error_context
from beamcore._base.messages import join_names, join_phrases, quote_name
from beamcore._base.tables.columns import extract_variables, to_frame
from beamcore._base.tables.counts import find_exposed_rows
from beamcore._base.tables.covariates import separate_covariates
from beamcore._base.tables.id_columns import has_resolved_ids
from beamcore._base.tables.table import MIN_DF, Samples, check_sample_size


def read_samples(
    data: Any,
    covariates: Any,
    missing: str | None,
    family: str | None = None,
    exposure: Any = None,
    subjects: Any = None,
) -> Samples:
    """Separate the variables of `data` from what describes its rows, and apply `missing`."""
    is_anndata = hasattr(type(data), "to_df") and hasattr(data, "obs")
    frame = to_frame(data)
    first_column = next(iter(frame.columns), None)
    separate = partial(
        separate_covariates,
        frame,
        annotations=data.obs if is_anndata else None,
        has_labels=isinstance(data, pd.DataFrame),
    )
    frame, covariates = separate(covariates)
    row_data = pd.DataFrame(index=covariates.index)
    for name, given in ("exposure", exposure), ("subjects", subjects):
        if given is not None:
            with add_error_context(f"{name}: "):
                rest, column = separate(given)
            if column.shape[1] != 1:
                raise ParameterError(
                    Parameter(name), f" must be one column; got {column.shape[1]} columns"
                )
            frame = frame.loc[:, frame.columns.isin(rest.columns)]
            row_data[name] = column.iloc[:, 0].array
    values, names = extract_variables(
        frame, first_column=first_column, detect_numeric_ids=not has_resolved_ids(data)
    )
    _check_not_symmetric(values)
    check_sample_size(len(values), used_df=1)
    if len(names) < 2:
        raise ValueError(f"at least 2 numeric variables are needed; got {len(names)}")
    rows, columns = _find_retained_cases(
        values, names, pd.concat([covariates, row_data], axis=1), missing
    )
    if family == "poisson":
        rows &= find_exposed_rows(values[:, columns], names[columns], row_data.get("exposure"))
    row_data = row_data[rows]
    return Samples(
        values[np.ix_(rows, columns)],  # a copy, since the caller may modify its array
        names[columns],
        covariates[rows],
        names[~columns],
        family,
        None if exposure is None else row_data["exposure"].to_numpy(dtype=float),
        None if subjects is None else pd.factorize(row_data["subjects"])[0],
        int((~rows).sum()),
    )


def fill_missing_values(values: np.ndarray) -> np.ndarray:
    """Return `values` with each NaN replaced by a random observed value of its column.

    This is a starting point for the observation model. The draws depend on the column alone. A
    column with at most `MIN_DF` observed values becomes constant.
    """
    is_missing = np.isnan(values)
    if not is_missing.any():
        return values
    filled = np.array(values, order="F")
    for index in np.flatnonzero(is_missing.any(axis=0)):
        observed = values[~is_missing[:, index], index]
        if len(observed) <= MIN_DF:
            filled[:, index] = 0
        else:
            rng = np.random.default_rng(zlib.crc32(observed.argsort(kind="stable").tobytes()))
            filled[is_missing[:, index], index] = rng.choice(observed, len(values) - len(observed))
    return filled


def _check_not_symmetric(values: np.ndarray) -> None:
    """Raise ParameterError if `values` is a matrix of correlations or of statistics."""
    if not 2 <= len(values) == values.shape[1]:
        return
    diagonal = np.diag(values)
    variances = diagonal[np.isfinite(diagonal) & (diagonal > 0)]
    tolerance = 1e-4 * min(variances, default=0)
    if all(
        np.allclose(row, column, rtol=1e-4, atol=tolerance, equal_nan=True)
        for row, column in zip(values, values.T, strict=True)
    ):
        raise ParameterError(
            "the table is symmetric, where samples are expected; "
            "pass z-scores or other statistics to ",
            EntryPoint("infer"),
            ", or a correlation matrix with its sample size to ",
            EntryPoint("infer_ggm_from_correlation"),
        )


def _find_retained_cases(
    values: np.ndarray, names: pd.Index, covariates: pd.DataFrame, missing: str | None
) -> tuple[np.ndarray, np.ndarray]:
    """Return masks of the rows and of the columns that the `missing` policy retains."""
    has_infinity = np.isinf(values).any(axis=0)
    if has_infinity.any():
        raise ValueError(
            f"infinite values in column {join_names(names[has_infinity])}; correct them, as after "
            "the logarithm of 0, or mark them as missing"
        )
    is_missing = np.isnan(values)
    is_covariate_missing = covariates.isna().to_numpy(dtype=bool)
    complete_rows = ~is_missing.any(axis=1) & ~is_covariate_missing.any(axis=1)
    complete_columns = ~is_missing.any(axis=0)
    if missing == "marginalize":
        is_usable = ~is_missing.all(axis=1) & ~is_covariate_missing.any(axis=1)
        if is_usable.sum() > MIN_DF:
            return is_usable, np.ones_like(complete_columns)
    if complete_rows.all():
        return complete_rows, complete_columns
    if missing == "drop_rows" and complete_rows.sum() > MIN_DF:
        return complete_rows, np.ones_like(complete_columns)
    if missing == "drop_columns" and complete_columns.sum() >= 2 and not is_covariate_missing.any():
        return np.ones_like(complete_rows), complete_columns

    counts = np.r_[is_missing.sum(axis=0), is_covariate_missing.sum(axis=0)]
    labels = [*names, *covariates]
    order = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
    summary = join_phrases(f"{quote_name(labels[index])} ({counts[index]:,})" for index in order)
    raise ParameterError(
        f"values are missing in {summary}; choose what to drop: ",
        Parameter("missing", "drop_rows"),
        f" keeps {complete_rows.sum():,} of {len(values):,} samples, and ",
        Parameter("missing", "drop_columns"),
        " cannot drop a covariate"
        if is_covariate_missing.any()
        else f" keeps {complete_columns.sum():,} of {len(names):,} variables",
    )
