"""Conversion of the supported table types to named numeric columns."""

from collections.abc import Hashable
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types
from scipy import sparse

from beamcore._base import memory
from beamcore._base.errors import Parameter, ParameterError
from beamcore._base.messages import join_names, quote_name, warn
from beamcore._base.square_matrix import check_distinct
from beamcore._base.tables.id_columns import IDS_RESOLVED, is_id_column

MAX_VARIABLES = 100_000
_BYTES_PER_CELL = 32.0
_NUMBER_WITH_COMMA = r"[-+]?\d+(,\d+)?([eE][-+]?\d+)?"


def to_frame(data: Any) -> pd.DataFrame:
    """Return an array, a sparse matrix, an AnnData or an Arrow table as a DataFrame."""
    if isinstance(data, str | bytes | dict | PathLike):
        raise TypeError(
            f"the table must be an array or a DataFrame, not a {type(data).__name__}; "
            "read or build it with pandas first"
        )
    if hasattr(data, "to_df") and not hasattr(data, "shape"):
        data = data.to_df()
    shape = np.shape(data)
    if len(shape) != 2:
        raise ValueError(
            f"the table must have samples in rows and variables in columns; got shape {shape}"
        )
    n, p = shape
    if p > MAX_VARIABLES:
        raise ValueError(
            f"the table has {p:,} variables and the limit is {MAX_VARIABLES:,}; "
            "keep the most variable ones, or transpose it if its rows are the variables"
        )
    job = f"A table of {n:,} samples × {p:,} variables"
    memory.require_bytes(_BYTES_PER_CELL * n * p, job, "Keep fewer variables or samples.")
    if hasattr(data, "var_names"):
        data = _convert_anndata(data)
    elif hasattr(data, "to_df"):
        data = data.to_df()
    elif hasattr(data, "column_names") and hasattr(data, "to_pandas"):  # pyarrow
        data = data.to_pandas()
    elif sparse.issparse(data):
        data = data.toarray()
    elif not isinstance(data, np.ndarray | pd.DataFrame) and hasattr(data, "columns"):
        data = pd.DataFrame(np.asarray(data), columns=list(data.columns))
    frame = pd.DataFrame(data, copy=False)
    check_distinct(frame.columns)
    return frame


def _convert_anndata(data: Any) -> pd.DataFrame:
    """Return the matrix `X` of an AnnData, which can be backed by a file, or of its `raw`."""
    matrix = data.X
    if matrix is None:
        raise ValueError(
            "the AnnData has no matrix X; pass one of its layers, as adata.to_df(layer)"
        )
    if hasattr(matrix, "to_memory"):
        matrix = matrix.to_memory()
    values = matrix.toarray() if sparse.issparse(matrix) else np.asarray(matrix)
    return pd.DataFrame(values, data.obs_names, data.var_names, copy=False)


def extract_variables(
    frame: pd.DataFrame, *, first_column: Hashable = None, detect_numeric_ids: bool = True
) -> tuple[np.ndarray, pd.Index]:
    """Return the values and the names of the columns of `frame` that are not ID columns.

    The values can be a view of the caller's array.

    Args:
        frame: Samples in rows.
        first_column: The name of the table's first column before covariates were removed.
        detect_numeric_ids: Whether a column of a numeric dtype can be an ID column.
    """
    kinds = np.array([dtype.kind for dtype in frame.dtypes], dtype="U1")
    if (kinds == "c").any():
        raise TypeError("the table holds complex numbers; pass real ones")
    names = frame.columns
    is_first = names.isin([first_column])
    is_numeric = np.isin(kinds, [*"fiub"])
    is_id = np.zeros(len(names), bool)
    is_reported = is_numeric.copy()
    if not is_numeric.all():
        frame = frame.copy(deep=False)
    for index in np.flatnonzero(~is_numeric):
        column = frame.iloc[:, index]
        numbers, is_id[index] = _parse_column(column, is_first[index])
        # Distinct text is evidently not a variable, so omitting it needs no warning.
        is_reported[index] = is_id[index] and not (np.isnan(numbers).any() and column.is_unique)
        frame.isetitem(int(index), numbers)
    values = frame.to_numpy(dtype=float, na_value=np.nan)

    if detect_numeric_ids and not isinstance(names, pd.RangeIndex):
        head = values[:3]
        is_candidate = is_numeric & ((head == np.round(head)).all(axis=0) | is_first)
        headers = names.tolist()
        for index in np.flatnonzero(is_candidate):
            header = str(headers[index]).strip()
            is_id[index] = is_id_column(header, values[:, index], is_first=is_first[index])
    if (is_id & is_reported).any():
        advice = f"; to keep numeric columns, set the DataFrame's attrs[{IDS_RESOLVED!r}] = True"
        warn(
            f"left out {join_names(names[is_id & is_reported])}, which only identifies the rows",
            advice if (is_id & is_numeric).any() else "",
        )
    return (values[:, ~is_id], names[~is_id]) if is_id.any() else (values, names)


def _parse_column(column: pd.Series, is_first: bool) -> tuple[np.ndarray, bool]:
    """Return a `column` of a non-numeric dtype as floats, and whether it is an ID column."""
    dtype = column.dtype
    is_ordinal = isinstance(dtype, pd.CategoricalDtype) and dtype.ordered
    if is_ordinal and not types.is_numeric_dtype(dtype.categories):
        return np.where(column.isna(), np.nan, column.cat.codes), False
    is_present = column.notna().to_numpy()
    objects = column.astype(str if dtype.kind in "mM" else object)
    numbers = pd.to_numeric(objects, errors="coerce").to_numpy(dtype=float, na_value=np.nan)
    is_text = is_present & np.isnan(numbers)
    cells = np.array([str(cell) for cell in objects], object)
    if is_id_column(str(column.name).strip(), numbers, cells, is_text, is_first=is_first):
        return numbers, True
    if not is_text.any():
        return numbers, False

    text = pd.Series(cells[is_text])
    name = quote_name(column.name)
    example = quote_name(text.iloc[0])
    if len(text) < is_present.sum() / 2:
        raise ValueError(
            f"column {name} mixes numbers with text such as {example}; "
            "correct those cells, or mark them as missing"
        )
    if text.str.fullmatch(_NUMBER_WITH_COMMA).all():
        raise ParameterError(
            f"column {name} holds numbers with commas, such as {example}; read the file with ",
            Parameter("decimal", ","),
            ", or remove the thousands separators",
        )
    raise ParameterError(
        f"column {name} holds {'text' if text.is_unique else 'repeated text'} such as {example}; "
        "name it in ",
        Parameter("covariates"),
        ", or drop it",
    )
