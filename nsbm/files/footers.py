"""Remove footnotes and totals from the end of a table."""

import re

import numpy as np

from beamcore._base.messages import warn
from nsbm.files.sheet import Sheet

_SUMMARY_LABEL = re.compile(r"(grand )?(totals?|sum|mean|average):?", re.I)
_MAX_SUMMED_COLUMNS = 20


def drop_footnotes(sheet: Sheet) -> Sheet:
    """Return `sheet` without the rows after its last number, if they have text in one column."""
    numeric_rows = np.flatnonzero(~np.isnan(sheet.values).all(axis=1))
    stop = numeric_rows[-1] + 1 if len(numeric_rows) else sheet.row_count
    footer_columns = [cells[stop:] for cells in sheet.text.values() if any(cells[stop:])]
    if len(footer_columns) != 1 or set(footer_columns[0]) <= sheet.missing_markers:
        return sheet
    warn(f"skipped the text below row {sheet.row_numbers[stop - 1]}")
    return sheet.select_rows(slice(stop))


def drop_totals(sheet: Sheet, variable_columns: list[int], *, is_transposed: bool) -> Sheet:
    """Return `sheet` without a last row that summarizes `variable_columns`."""
    if not _is_last_row_summary(sheet, variable_columns, is_transposed):
        return sheet
    warn(f"left out row {sheet.row_numbers[-1]}, which sums up the rows above")
    return sheet.select_rows(slice(-1))


def _is_last_row_summary(sheet: Sheet, variable_columns: list[int], is_transposed: bool) -> bool:
    """Return whether the last row of `sheet` is labelled as a summary or holds the column sums."""
    if sheet.row_count < 4:
        return False
    text_columns = sheet.text.values()
    if not is_transposed and any(_SUMMARY_LABEL.fullmatch(cells[-1]) for cells in text_columns):
        return not any(_SUMMARY_LABEL.fullmatch(cells[-2]) for cells in text_columns)
    values = sheet.values[:, variable_columns[:_MAX_SUMMED_COLUMNS]]
    with np.errstate(all="ignore"):
        # In sparse counts, a sum of few terms can equal the last row by coincidence.
        if np.count_nonzero(np.nan_to_num(values[:-1])) < 3 * max(values.shape[1], 3):
            return False
        return np.allclose(np.nansum(values[:-1], axis=0), values[-1], rtol=1e-4, atol=0)
