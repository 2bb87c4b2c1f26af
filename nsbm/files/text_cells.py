"""Explain the text in columns that must hold numbers."""

import numpy as np

from beamcore._base.errors import Parameter
from nsbm.files.cells import parse_any_number
from nsbm.files.selection import Problem
from nsbm.files.sheet import MAX_QUOTED_LENGTH, Sheet

_MAX_HEADER_ROWS = 5
_MAX_LISTED_MARKERS = 12


def find_text_problems(sheet: Sheet, columns: list[int]) -> list[Problem]:
    """Return the problems of text in `columns`: extra header rows, text columns and other cells."""
    masks = {index: sheet.get_text_mask(index) for index in sorted(sheet.text.keys() & columns)}
    masks = {index: mask for index, mask in masks.items() if mask.any()}
    if not masks:
        return []
    problems: list[Problem] = []
    text_columns = [index for index in masks if sheet.is_text_column(index)]
    if text_columns:
        problems.append(_describe_text_columns(sheet, text_columns))
    masks = {index: mask for index, mask in masks.items() if index not in text_columns}
    header_rows = [
        row
        for row in range(min(_MAX_HEADER_ROWS, sheet.row_count))
        if len(columns) > 2
        and np.isnan(sheet.values[row, columns]).all()
        and sum(
            mask[row] and parse_any_number(sheet.text[index][row]) is None
            for index, mask in masks.items()
        )
        > 1
    ]
    if header_rows:
        problems.append(_describe_header_rows(sheet, header_rows))
        for mask in masks.values():
            mask[header_rows] = False
    first_cells: dict[str, tuple[int, int]] = {}
    for index, mask in masks.items():
        cells, rows = np.unique(sheet.text[index][mask], return_index=True)
        for cell, row in zip(cells, np.flatnonzero(mask)[rows], strict=True):
            first_cells.setdefault(cell, (int(row), index))
    markers = [cell for cell in first_cells if parse_any_number(cell) is None]
    if numbers := [cell for cell in first_cells if parse_any_number(cell) is not None]:
        problems.append(sheet.build_text_error(*first_cells[numbers[0]], ()).args)
    if markers:
        problems.append(_describe_markers(sheet, markers, *first_cells[markers[0]]))
    return problems


def _describe_first_text(sheet: Sheet, row: int, column: int) -> str:
    """Return a clause with the location and the text of the cell at `row` and `column`."""
    excerpt = sheet.text[column][row][:MAX_QUOTED_LENGTH]
    return f"{sheet.describe_cell(row, column)} holds {excerpt!r}, not a number"


def _describe_text_columns(sheet: Sheet, columns: list[int]) -> Problem:
    """Return the problem that `columns` of `sheet` hold text throughout."""
    first, *others = columns
    message = _describe_first_text(sheet, int(sheet.get_text_mask(first).argmax()), first)
    if others:
        message += f", and column {sheet.describe_columns(others)} holds text too"
    names = [sheet.names[index] for index in columns]
    if not all(names):
        return (f"{message}: delete such columns, or name them in a header row",)
    return (
        f"{message}: list a column that is not a variable in ",
        Parameter("covariates"),
        " or ",
        Parameter("drop", names),
    )


def _describe_header_rows(sheet: Sheet, rows: list[int]) -> Problem:
    """Return the problem that the leading `rows` of `sheet` hold text, such as units."""
    numbers = sheet.row_numbers[rows].tolist()
    return (
        f"row {', '.join(map(str, numbers))} holds text and no number: specify ",
        Parameter("skip_rows", numbers),
        " to ignore it, or ",
        Parameter("header_row", numbers[-1]),
        " if it names the columns",
    )


def _describe_markers(sheet: Sheet, markers: list[str], row: int, column: int) -> Problem:
    """Return the problem of the texts `markers` among numbers, first at `row` and `column`."""
    message = _describe_first_text(sheet, row, column)
    if len(markers) > 1:
        message += f", and there are {len(markers):,} distinct texts among the numbers"
    if len(markers) > _MAX_LISTED_MARKERS or max(map(len, markers)) > MAX_QUOTED_LENGTH:
        return (
            f"{message}: correct them, list those that mark a missing value in ",
            Parameter("na"),
            ", or list their columns in ",
            Parameter("drop"),
        )
    return (
        f"{message}: correct it, or specify ",
        Parameter("na", markers),
        " if it marks a missing value",
    )
