"""Square matrices with one row and one column for each node: labels, triangles and symmetry."""

from collections.abc import Collection, Iterable, Iterator
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from beamcore._base.errors import ParameterError
from beamcore._base.messages import join_names

_TILE_SIZE = 256  # A tile and its transpose fit in the CPU cache together.
_ABSOLUTE_TOLERANCE = 1e-6
_RELATIVE_TOLERANCE = 1e-3


class LabelMismatchError(ParameterError):
    """The row labels and the column labels of a square matrix name different nodes."""


class LabelledMatrix(NamedTuple):
    """A square matrix whose rows and columns are both in the order of `names`."""

    values: np.ndarray
    names: pd.Index


def align_square_matrix(
    matrix: np.ndarray,
    row_labels: Iterable | None,
    column_labels: Iterable | None,
    *,
    reference: Literal["rows", "columns"] = "rows",
    match_default_labels: bool = True,
) -> LabelledMatrix:
    """Put the rows and the columns of `matrix` in one order, and return it with the node names.

    Labels are compared as text, because a file's header is text even where its row labels are
    numbers. An axis without labels takes those of the other axis.

    Args:
        matrix: A square array. It is not copied unless an axis has to be permuted.
        row_labels: One label for each row, or None.
        column_labels: One label for each column, or None.
        reference: The axis that keeps its order and supplies the names.
        match_default_labels: Whether the labels 0, 1, ..., p − 1 are matched with a permutation of
            them on the other axis. Otherwise they always count as no labels.

    Raises:
        LabelMismatchError: If the two axes name different nodes.
        ValueError: If a label is repeated.
    """
    default = pd.RangeIndex(len(matrix))
    rows = default if row_labels is None else _to_index(row_labels)
    columns = default if column_labels is None else _to_index(column_labels)
    check_distinct(rows)
    check_distinct(columns)
    names, other_labels = (rows, columns) if reference == "rows" else (columns, rows)
    if names.equals(other_labels):
        return LabelledMatrix(matrix, names)

    is_one_axis_default = rows.equals(default) or columns.equals(default)
    is_one_axis_absent = row_labels is None or column_labels is None
    order = match_labels(names, other_labels)
    is_unmatched = order < 0
    if is_one_axis_default and (
        is_one_axis_absent or not match_default_labels or is_unmatched.any()
    ):
        return LabelledMatrix(matrix, columns if rows.equals(default) else rows)
    if is_unmatched.any():
        other_axis = "column" if reference == "rows" else "row"
        raise LabelMismatchError(
            f"rows and columns must name the same nodes, but no {other_axis} is named "
            f"{join_names(names[is_unmatched])}"
        )
    if not np.array_equal(order, default):
        matrix = matrix[:, order] if reference == "rows" else matrix[order]
    return LabelledMatrix(matrix, names)


def match_labels(labels: pd.Index, reference: pd.Index) -> np.ndarray:
    """Return the index in `reference` of each of `labels`, compared as text; −1 where absent."""
    return _to_text(reference).get_indexer(labels.to_flat_index().map(str))


def check_distinct(names: pd.Index) -> None:
    """Raise ValueError if `names` has duplicates."""
    if names.has_duplicates:
        repeated = join_names(names[names.duplicated()].unique())
        raise ValueError(
            f"each variable needs its own name; rename or drop the repeated {repeated}"
        )


def is_symmetric(matrix: np.ndarray) -> bool:
    """Return whether the triangles of `matrix` agree up to rounding, with NaN at the same pairs."""
    for _, _, upper, lower in _iterate_tiles(matrix):
        if (differs := upper != lower).any():
            upper_values = upper[differs]
            lower_values = lower[differs]
            if compute_discrepancies(upper_values, lower_values).any():
                return False
            if (np.isnan(upper_values) != np.isnan(lower_values)).any():
                return False
    return True


def is_upper_triangle_empty(matrix: np.ndarray, fill_values: Collection[float]) -> bool:
    """Return whether the strict upper triangle holds only NaN and one of `fill_values`."""
    seen: set[float] = set()
    for node, row in enumerate(matrix):
        values = row[node + 1 :]
        if len(values := values[~np.isnan(values)]):
            seen |= {values.min(), values.max()}
            if len(seen) > 1 or not seen.issubset(fill_values):
                return False
    # If the lower triangle is entirely NaN, even a fill value is data.
    return not seen or any((~np.isnan(row[:node])).any() for node, row in enumerate(matrix))


def find_largest_asymmetry(matrix: np.ndarray) -> tuple[int, int] | None:
    """Return the row and column that differ most from the transpose, or None within rounding."""
    max_discrepancy = 0.0
    cell = None
    for row_offset, column_offset, upper, lower in _iterate_tiles(matrix):
        discrepancies = compute_discrepancies(upper, lower)
        row, column = divmod(int(discrepancies.argmax()), discrepancies.shape[1])
        if discrepancies[row, column] > max_discrepancy:
            max_discrepancy = discrepancies[row, column]
            cell = row_offset + row, column_offset + column
    return cell


def compute_discrepancies(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Return `abs(left - right)` where it exceeds rounding error, and 0 elsewhere and at NaN."""
    differences = np.abs(left - right)
    tolerance = _ABSOLUTE_TOLERANCE + _RELATIVE_TOLERANCE * np.minimum(np.abs(left), np.abs(right))
    return np.where(differences > tolerance, differences, 0)


def _iterate_tiles(matrix: np.ndarray) -> Iterator[tuple[int, int, np.ndarray, np.ndarray]]:
    """Yield the two offsets of each upper tile, the tile, and the same tile of the transpose."""
    for row in range(0, len(matrix), _TILE_SIZE):
        for column in range(row, len(matrix), _TILE_SIZE):
            rows = slice(row, row + _TILE_SIZE)
            columns = slice(column, column + _TILE_SIZE)
            yield row, column, matrix[rows, columns], matrix[columns, rows].T


def _to_index(labels: Iterable) -> pd.Index:
    return labels if isinstance(labels, pd.Index) else pd.Index(list(labels), tupleize_cols=False)


def _to_text(labels: pd.Index) -> pd.Index:
    text = labels.to_flat_index().map(str)
    check_distinct(text)
    return text
