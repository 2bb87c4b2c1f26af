"""Correlations between the variables of two tables of the same samples."""

from typing import Any

import numpy as np
import pandas as pd

from beamcore._base.errors import Parameter, ParameterError, add_error_context
from beamcore._base.messages import join_names
from beamcore._base.tables import Table, prepare_table
from beamcore._base.tables.columns import to_frame
from beamcore._base.tables.covariates import separate_covariates
from beamcore._base.tables.table import CovariatesLike, TableLike
from nsbm.inputs.condensed import allocate_vector
from nsbm.inputs.matrices import convert_to_z
from nsbm.inputs.rectangles import build_layout
from nsbm.inputs.statistics import EdgeStatistics

_ROWS_PER_PRODUCT = 256


def cross_correlations(
    row_data: TableLike,
    column_data: TableLike,
    *,
    covariates: CovariatesLike | None = None,
    transform: str | None = "normal_scores",
    missing: str | None = None,
) -> EdgeStatistics:
    """Test the correlation of each variable of one table with each variable of another.

    Parameters
    ----------
    row_data, column_data : array_like, DataFrame or AnnData
        Samples by variables, which become the rows and the columns of a bipartite matrix. Samples
        are matched by name if both tables name them, and otherwise by position.
    covariates : list of str, array_like or DataFrame, optional
        Columns of ``row_data``, or a table with one row for each sample. Their linear effects are
        removed from both tables.
    transform : {"normal_scores", None}, default "normal_scores"
        Normal scores keep the test valid for skewed variables and outliers. None gives Pearson's
        correlation.
    missing : {"drop_rows", "drop_columns"}, optional
        What to drop if values are missing. By default they are an error.

    Returns
    -------
    EdgeStatistics
        The z-scores for `nsbm.infer`, with the correlations as effects, and NaN for the pairs of a
        constant variable.

    Raises
    ------
    ValueError
        If a table or an option is invalid, or the tables have different samples.
    MemoryError
        If the statistics need more memory than is available.

    Examples
    --------
    >>> import numpy as np, nsbm
    >>> microbes, noise = np.random.default_rng(0).standard_normal((2, 60, 12))
    >>> statistics = nsbm.sources.cross_correlations(microbes, microbes + noise)
    >>> nsbm.infer(statistics).qvalues.shape
    (12, 12)
    """
    if transform not in ("normal_scores", None):
        raise ParameterError(
            Parameter("transform"), f" must be 'normal_scores' or None; got {transform!r}"
        )
    rows, columns = _prepare_tables(row_data, column_data, covariates, transform, missing)
    names, layout = build_layout(rows.names, columns.names, "bipartite")
    correlations = allocate_vector(layout.pair_count, compact=True)
    correlations[:] = np.nan
    matrix = correlations.reshape(layout.shape)
    for start in range(0, len(rows.varying), _ROWS_PER_PRODUCT):
        span = slice(start, start + _ROWS_PER_PRODUCT)
        products = rows.values[:, span].T @ columns.values
        matrix[np.ix_(rows.varying[span], columns.varying)] = products.clip(-1, 1)
    settings = {
        "statistic": "cross_correlations",
        "marginal": True,
        "n": rows.n_samples,
        "transform": transform,
        "covariates": list(map(str, rows.samples.covariates.columns)) if rows.samples else [],
        "missing": missing,
    }
    z = convert_to_z(correlations, "r", rows.df - 1)
    return EdgeStatistics(z, names, correlations, settings=settings, rectangle=layout)


def _prepare_tables(
    row_data: Any, column_data: Any, covariates: Any, transform: str | None, missing: str | None
) -> list[Table]:
    """Return both tables on the same samples, in the order of `row_data`."""
    row_frame, covariates = separate_covariates(
        to_frame(row_data), covariates, getattr(row_data, "obs", None)
    )
    frames = {
        "row_data": row_frame,
        "column_data": _align_samples(to_frame(column_data), row_frame.index),
    }
    if missing == "drop_rows":
        is_complete = np.all([frame.notna().all(axis=1) for frame in frames.values()], axis=0)
        frames = {name: frame[is_complete] for name, frame in frames.items()}
        covariates = covariates[is_complete]
    tables = []
    for name, frame in frames.items():
        with add_error_context(f"{name}: "):
            given = covariates if covariates.shape[1] else None
            tables.append(
                prepare_table(frame, transform=transform, covariates=given, missing=missing)
            )
    return tables


def _align_samples(frame: pd.DataFrame, samples: pd.Index) -> pd.DataFrame:
    """Return the rows of `frame` for `samples`: by position if either has the default index."""
    is_positional = any(
        index.equals(pd.RangeIndex(len(index))) for index in (frame.index, samples)
    ) and set(frame.index) != set(samples)
    if is_positional or frame.index.equals(samples):
        if len(frame) != len(samples):
            raise ValueError(
                f"the tables must have the same samples, one in each row; got {len(samples):,} "
                f"and {len(frame):,} rows"
            )
        return frame.set_axis(samples)
    if not (frame.index.is_unique and samples.is_unique):
        raise ValueError("the samples are in different orders, and their names are not unique")
    if len(unmatched := samples.symmetric_difference(frame.index, sort=False)):
        raise ValueError(
            f"the tables must have the same samples, but only one has {join_names(unmatched)}"
        )
    return frame.loc[samples]
