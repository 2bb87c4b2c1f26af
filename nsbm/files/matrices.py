"""Extract a matrix from a sheet. A square one may hold only one triangle."""

import re

import numpy as np
import pandas as pd

from beamcore._base.errors import EntryPoint, Parameter, ParameterError
from beamcore._base.tables.id_columns import is_id_column
from nsbm.files.footers import drop_footnotes, drop_totals
from nsbm.files.sheet import Sheet

_INVALID_IN_R = re.compile(r"[^\w.]")
_VALID_START_IN_R = re.compile(r"[^\W\d_]|\.(?!\d)")
_RESERVED_IN_R = frozenset(
    {"if", "else", "repeat", "while", "function", "for", "in", "next", "break"}
    | {"TRUE", "FALSE", "NULL", "Inf", "NaN", "NA"}
)


def extract_square_matrix(sheet: Sheet) -> pd.DataFrame:
    """Return the matrix in `sheet` with its labels as written. `nsbm.inputs` aligns them."""
    columns = sheet.find_used_columns()
    row_labels: list[str] | None = None
    if _has_row_labels(sheet, columns):
        row_labels = sheet.get_cells(columns.pop(0)).tolist()
    if not sheet.header_row:  # a triangle can have an empty column
        min_column = 0 if row_labels is None else 1
        start = columns[0] - 1 if columns[0] > min_column else columns[0]
        columns = list(range(start, columns[-1] + 1))
    values = sheet.get_numbers(columns)
    if row_labels is None:
        values = _restore_empty_row(sheet, values)
    if not sheet.header_row and len(values) == len(columns) + 1:
        values = np.c_[values, np.full(len(values), np.nan)]
    if values.shape[0] != values.shape[1]:
        raise ParameterError(
            f"the file has {sheet.row_count:,} rows and {len(columns):,} columns of numbers, so it "
            "is neither a square matrix nor a list of pairs: "
            "name the endpoint columns of a list with ",
            Parameter("endpoints"),
            "; if the rows and the columns are two sets of nodes, specify ",
            Parameter("layout", "bipartite"),
            "; or for samples by variables, use ",
            EntryPoint("infer_ggm"),
        )
    column_labels = [sheet.names[index] for index in columns] if sheet.header_row else row_labels
    if row_labels and column_labels:
        row_labels, column_labels = _reverse_r_renaming(row_labels, column_labels)
    index = column_labels if row_labels is None else row_labels
    return pd.DataFrame(values, index=index, columns=column_labels, copy=False)


def extract_rectangular_matrix(sheet: Sheet) -> pd.DataFrame:
    """Return the matrix of any shape in `sheet`, with its labels as written."""
    sheet = drop_footnotes(sheet)
    first_column, *other_columns = columns = sheet.find_used_columns()
    header = sheet.names[first_column]
    has_row_labels = sheet.get_text_mask(first_column).mean() > 0.5 or (
        sheet.header_row and is_id_column(header, sheet.values[:, first_column], is_first=True)
    )
    columns = other_columns if has_row_labels else columns
    sheet = drop_totals(sheet, columns, is_transposed=False)
    row_labels = sheet.get_cells(first_column) if has_row_labels else None
    column_labels = [sheet.names[index] for index in columns] if sheet.header_row else None
    return pd.DataFrame(sheet.get_numbers(columns), row_labels, column_labels, copy=False)


def _reverse_r_renaming(rows: list[str], columns: list[str]) -> tuple[list[str], list[str]]:
    """Return the labels `rows` and `columns`, with those that R generated or altered replaced."""
    if set(rows) == set(columns):
        return rows, columns
    numbers = [str(number) for number in range(1, len(rows) + 1)]
    if any(columns == [prefix + number for number in numbers] for prefix in "VX"):
        return rows, rows
    originals = {_make_r_name(name): name for name in rows}
    if originals.keys() == set(columns) and len(originals) == len(rows):
        return rows, [originals[name] for name in columns]
    return (columns, columns) if rows == numbers else (rows, columns)


def _make_r_name(name: str) -> str:
    """Return `name` as R's `make.names` writes it, such as "HLA.A" for "HLA-A"."""
    name = _INVALID_IN_R.sub(".", name if _VALID_START_IN_R.match(name) else f"X{name}")
    return f"{name}." if name in _RESERVED_IN_R else name


def _has_row_labels(sheet: Sheet, columns: list[int]) -> bool:
    """Return whether the first of the used `columns` of `sheet` holds row labels."""
    label_column, value_column, *_ = columns
    if sheet.get_text_mask(label_column).mean() > 0.5:
        return True
    if not sheet.header_row:
        return False
    if not sheet.names[label_column]:
        return True
    cells = set(sheet.get_cells(label_column))
    names = set(sheet.names[value_column:])
    return cells <= names or set(map(_make_r_name, cells)) <= names


def _restore_empty_row(sheet: Sheet, values: np.ndarray) -> np.ndarray:
    """Add to `values` the empty first or last row of a strict triangle, if `sheet` lacks it."""
    row_count, column_count = values.shape
    empty_row = np.full((1, column_count), np.nan)
    is_row_absent = row_count == column_count - 1
    if is_row_absent and np.isnan(values[-1, :-1]).all():
        return np.r_[values, empty_row]
    is_lower = row_count > 1 and np.isnan(values[0, 1:]).all()
    is_first_line_empty = sheet.row_numbers[0] == 2 and not sheet.header_row
    if is_lower and (is_row_absent or is_first_line_empty):
        return np.r_[empty_row, values]
    return values
