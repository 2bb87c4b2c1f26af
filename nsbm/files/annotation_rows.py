"""Separate the rows that annotate the samples, in a table with one row for each variable."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from beamcore._base.errors import Parameter
from beamcore._base.messages import join_names
from nsbm.files import vocabulary
from nsbm.files.cells import Notation, parse_any_number
from nsbm.files.selection import Problem
from nsbm.files.sheet import Sheet

_MAX_LEADING_ROWS = 20
_MAX_CLASS_COUNT = 10
_MAX_INSPECTED_ROWS = 200


def find_annotation_rows(sheet: Sheet, row_names: np.ndarray, columns: list[int]) -> np.ndarray:
    """Return which rows of `sheet` annotate the sample `columns`.

    These are the rows that the format declares, rows of text, class rows, and the leading rows with
    names such as "Sex" or "Age".
    """
    is_annotation = np.arange(sheet.row_count) < sheet.schema.annotation_row_count
    text_counts = np.zeros(sheet.row_count, int)
    text_columns = sorted(sheet.text.keys() & columns)
    for index in text_columns:
        text_counts += sheet.get_text_mask(index)
    for row in np.flatnonzero(text_counts > len(columns) / 2).tolist():
        cells = [sheet.text[index][row] for index in text_columns]
        has_numbers = any(parse_any_number(cell) is not None for cell in set(cells) - {"", "NA"})
        is_annotation[row] |= not has_numbers and np.isnan(sheet.values[row, columns]).all()
    for row, name in enumerate(row_names):
        if vocabulary.is_class_name(name) and is_class_vector(sheet.values[row, columns]):
            is_annotation[row] = True
    for row, name in enumerate(row_names[:_MAX_LEADING_ROWS]):
        # AGE and TYPE could be gene symbols, so a row after the first variable does not count.
        if not (is_annotation[row] or vocabulary.is_sample_annotation(name)):
            break
        is_annotation[row] = True
    return is_annotation


def is_class_vector(values: np.ndarray) -> bool:
    """Return whether the numbers among `values` are a few distinct integers that repeat."""
    distinct = np.unique(values[~np.isnan(values)])
    max_count = min(_MAX_CLASS_COUNT, len(values) / 2)
    return len(distinct) <= max_count and bool((distinct == np.round(distinct)).all())


def find_suspect_row(
    values: np.ndarray, row_names: pd.Index, confirmed_names: Collection[str]
) -> list[Problem]:
    """Return the problem that the first row of `values` looks like classes and no other row does.

    A row in `confirmed_names` is a variable.
    """
    if len(values) < 3 or row_names[0] in confirmed_names or not is_class_vector(values[0]):
        return []
    first_row = values[0]
    if np.isnan(first_row).any() or len(set(first_row)) < 2 or first_row.max() > _MAX_CLASS_COUNT:
        return []
    # Sparse counts have few distinct values too, but classes are rarely single samples.
    has_singleton = np.unique(first_row, return_counts=True)[1].min() < 2
    if has_singleton or any(map(is_class_vector, values[1:_MAX_INSPECTED_ROWS])):
        return []
    name = str(row_names[0])
    return [
        (
            f"row {join_names([name])} may hold the samples' classes: specify ",
            Parameter("categorical", [name]),
            " to adjust for it, ",
            Parameter("drop", [name]),
            " to leave it out, or ",
            Parameter("keep", ["*", name]),
            " if it is a variable",
        )
    ]


def build_annotation_sheet(
    sheet: Sheet, row_names: np.ndarray, columns: list[int], names: Collection[str]
) -> Sheet:
    """Return the rows or the declared annotations `names` of `sheet`, with `columns` as rows."""
    notation = Notation(missing_markers=sheet.missing_markers)
    cells_by_name = {}
    for name in names:
        rows = np.flatnonzero(row_names == name)
        if len(rows) > 1:
            raise ValueError(f"the row name {name!r} is repeated: give each its own name")
        if len(rows):
            cells_by_name[name] = [sheet.get_cell(int(rows[0]), index) for index in columns]
        else:
            cells = sheet.schema.sample_annotations[name]
            cells_by_name[name] = [cells.get(index, "") for index in columns]
    return Sheet.from_annotations(pd.DataFrame(cells_by_name, range(len(columns))), notation)
