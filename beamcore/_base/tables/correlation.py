"""Construction of a `Table` from a correlation matrix and a sample size."""

from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
from scipy import linalg

from beamcore._base.errors import Parameter, ParameterError
from beamcore._base.messages import join_names, quote_name
from beamcore._base.square_matrix import align_square_matrix, is_upper_triangle_empty
from beamcore._base.tables import columns, redundancy
from beamcore._base.tables.table import Table, check_sample_size, find_varying_columns

_MAX_ROUNDING_ERROR = 1e-5  # in each correlation


def prepare_correlation(matrix: Any, n: int) -> Table:
    """Return a table with the correlations of `matrix`, which stands for `n` samples.

    `matrix` can be a covariance matrix, one triangle, or singular. It must not be indefinite.
    """
    if not isinstance(n, int | float | np.number) or not float(n).is_integer():
        raise ParameterError(
            Parameter("n"), f" is the number of samples and must be a whole number; got {n!r}"
        )
    check_sample_size(int(n), used_df=1)
    entries, names = _extract_entries(matrix)
    entries = _mirror_triangle(entries)
    # pandas and numpy give a constant column NaN correlations, and a covariance of zero.
    is_constant = (np.isnan(entries) | (entries == 0)).all(axis=0)
    is_constant |= np.isnan(entries).sum(axis=0) >= len(entries) - 1
    varying = find_varying_columns(is_constant, names)
    varying_names = names[varying]
    entries = entries[np.ix_(varying, varying)]
    is_incomplete = ~np.isfinite(entries).all(axis=0)
    if is_incomplete.any():
        raise ValueError(
            f"the correlations of {join_names(varying_names[is_incomplete])} are incomplete; "
            "fill them in"
        )
    variances = np.diag(entries)
    if (variances <= 0).any():
        raise ValueError(
            "the diagonal of a correlation matrix must be positive, but it has "
            f"{variances.min():g}; set it to 1"
        )
    scale = np.sqrt(variances)
    with np.errstate(over="ignore"):
        correlation = (entries / scale / scale[:, None]).clip(-1e6, 1e6)
    _check_symmetric(correlation, varying_names)
    values = _center_factor(_factorize_correlation((correlation + correlation.T) / 2))
    values /= np.linalg.norm(values, axis=0)
    redundancy.check_pairs(values, varying_names)
    return Table(np.asfortranarray(values), names, varying, int(n), int(n) - 1)


def _extract_entries(matrix: Any) -> tuple[np.ndarray, pd.Index]:
    """Return the entries of `matrix` with the rows in the order of the columns, and the names."""
    frame = columns.to_frame(matrix)
    if frame.shape[1] == len(frame) + 1 and frame.dtypes.iloc[0].kind == "O":
        frame = frame.set_index(frame.columns[0])  # The first column holds the row labels.
    if frame.shape[0] != frame.shape[1]:
        raise ValueError(f"a correlation matrix must be square; got shape {frame.shape}")
    entries, names = columns.extract_variables(frame, detect_numeric_ids=False)
    if len(names) < len(frame):
        text_columns = join_names(frame.columns[~frame.columns.isin(names)])
        raise ValueError(f"column {text_columns} holds no correlations; give numbers only")
    # Row labels that do not match, as when R rewrites a header, are ignored. The check for
    # symmetry then confirms the order of the rows.
    with suppress(ValueError):
        entries, _ = align_square_matrix(
            entries,
            frame.index,
            names,
            reference="columns",
            match_default_labels=names.dtype.kind in "iu",
        )
    return entries, names


def _mirror_triangle(entries: np.ndarray) -> np.ndarray:
    """Fill a triangle of `entries` that is all NaN or zero, and then an all-NaN diagonal."""
    has_upper = not is_upper_triangle_empty(entries, fill_values=(0,))
    has_lower = not is_upper_triangle_empty(entries.T, fill_values=(0,))
    if has_lower == has_upper:
        return entries
    is_lower = np.tri(len(entries), k=-1, dtype=bool)
    entries = np.where(is_lower if has_lower else is_lower.T, entries, entries.T)
    if np.isnan(np.diag(entries)).all():
        np.fill_diagonal(entries, 1)
    return entries


def _check_symmetric(correlation: np.ndarray, names: pd.Index) -> None:
    differences = np.abs(correlation - correlation.T)
    row, column = np.unravel_index(differences.argmax(), differences.shape)
    if differences[row, column] > _MAX_ROUNDING_ERROR:
        raise ValueError(
            f"the correlation of {quote_name(names[row])} and {quote_name(names[column])} is "
            f"given as both {correlation[row, column]:.6g} and {correlation[column, row]:.6g}; "
            "make the matrix symmetric"
        )


def _factorize_correlation(correlation: np.ndarray) -> np.ndarray:
    """Return R with R'R = `correlation`, and as many rows as its rank."""
    cholesky, pivots, rank, _ = linalg.lapack.dpstrf(correlation, tol=1e-12)
    factor = np.triu(cholesky[:rank])[:, np.argsort(pivots)]
    if np.abs(factor.T @ factor - correlation).max() < 1e-10:
        return factor
    eigenvalues, vectors = linalg.eigh(correlation)
    if eigenvalues[0] < -_MAX_ROUNDING_ERROR * np.sqrt(len(correlation)):
        raise ValueError(
            f"no data have these correlations: the smallest eigenvalue is {eigenvalues[0]:.3g}, "
            "below 0; compute them from complete rows, and do not round them"
        )
    is_positive = eigenvalues > max(-2 * eigenvalues[0], 1e-12)
    return (vectors[:, is_positive] * np.sqrt(eigenvalues[is_positive])).T


def _center_factor(factor: np.ndarray) -> np.ndarray:
    """Add a row to `factor`, and reflect it so that the columns sum to zero and keep R'R."""
    row_count = len(factor) + 1
    sums = factor.sum(axis=0)
    root = np.sqrt(row_count)
    return np.vstack([factor - sums / (row_count + root), -sums / root])
