"""Detection of the columns that identify the rows of a table and are not variables.

File readers and `prepare_table` both decide with `is_id_column`. A reader calls
`mark_ids_resolved` on each DataFrame that it returns, after any `concat`, transpose or split,
because pandas does not always propagate `attrs`. `prepare_table` then keeps every numeric column,
so that the reader's decision, including `id_column="none"`, is final.
"""

import re

import numpy as np
import pandas as pd

#: The key in `DataFrame.attrs` which states that no numeric column holds IDs.
IDS_RESOLVED = "ids_resolved"

_ID_HEADER = re.compile(r"(?i:(.*[ _.-]|sample|subject|patient|gene|row)?id)|.*[a-z]I[Dd]")
# Headers that a variable can have too.
_AMBIGUOUS_ID_HEADER = re.compile(
    r"(sample|subject|patient|gene|row)s?|index|no\.?|nr|#|unnamed: 0|\.\.\.1", re.I
)
# A measurement with a unit, a sign or brackets.
_QUANTITY = re.compile(r"[-+(<>~$€£ ]*\d[\d., ]*([-)%]| \D+)?|[-+]?\d*[.,]\d+\D*")
_ZERO_PADDED = re.compile(r"0\d+")
_MAX_INSPECTED_CELLS = 100
_MIN_CONSECUTIVE_ROWS = 5
_MIN_INCREASING_ROWS = 22
_MIN_DISTINCT_FRACTION = 0.9


def mark_ids_resolved(frame: pd.DataFrame) -> pd.DataFrame:
    """Record in `frame.attrs` that its numeric columns are all variables, and return `frame`."""
    frame.attrs[IDS_RESOLVED] = True
    return frame


def has_resolved_ids(data: object) -> bool:
    """Return whether `data` is a DataFrame that `mark_ids_resolved` has marked."""
    return isinstance(data, pd.DataFrame) and bool(data.attrs.get(IDS_RESOLVED))


def is_id_column(
    header: str | None,
    values: np.ndarray,
    cells: np.ndarray | None = None,
    is_text: np.ndarray | None = None,
    *,
    is_first: bool,
    is_transposed: bool = False,
) -> bool:
    """Return whether a column holds row IDs.

    These are a first column with an empty header; distinct text; text or integers under a header
    such as `id`; zero-padded integers; row numbers; and a first column of increasing integers.

    Args:
        header: The column's name, or None if the table has no header.
        values: The cells as floats, with NaN for text and for missing values.
        cells: The cells as strings, or None if the column was read as numbers.
        is_text: Which `cells` are neither a number nor missing. Required with `cells`.
        is_first: Whether this is the first column of the table.
        is_transposed: Whether the rows are variables, whose IDs can repeat, as gene symbols do.
    """
    if is_first and header == "":
        return True
    has_id_header = header is not None and _is_id_header(header, values, is_first)
    if cells is not None and is_text is not None and is_text.any():
        text = cells[is_text]
        is_mostly_text = len(text) > len(values) / 2
        if has_id_header or (is_first and is_transposed and is_mostly_text):
            return True
        return is_mostly_text and _are_distinct_names(text)
    if _is_row_counter(values):
        return True
    if not (is_first or has_id_header or cells is not None) or not len(values):
        return False
    if not (values == np.round(values)).all():
        return False
    if has_id_header or (cells is not None and _is_zero_padded(cells, is_first)):
        return True
    if not is_first:
        return False
    if is_transposed and header is not None:
        return len(set(values)) > _MIN_DISTINCT_FRACTION * len(values) or _is_increasing(values)
    return _is_increasing(values)


def _is_id_header(header: str, values: np.ndarray, is_first: bool) -> bool:
    """Return whether `header` names IDs. An ambiguous one needs `is_first` or distinct `values`."""
    if _ID_HEADER.fullmatch(header):
        return True
    if not _AMBIGUOUS_ID_HEADER.fullmatch(header):
        return False
    return is_first or len(set(values)) == len(values)


def _are_distinct_names(text: np.ndarray) -> bool:
    """Return whether the strings in `text` are distinct and are not mostly quantities."""
    inspected = text[:_MAX_INSPECTED_CELLS]
    quantity_count = sum(_QUANTITY.fullmatch(cell) is not None for cell in inspected)
    return quantity_count < len(inspected) / 2 and len(set(text)) == len(text)


def _is_row_counter(values: np.ndarray) -> bool:
    """Return whether `values` count up from 0 or from 1."""
    if len(values) < _MIN_CONSECUTIVE_ROWS or values[0] not in (0, 1):
        return False
    return bool(values[-1] - values[0] == len(values) - 1 and (np.diff(values) == 1).all())


def _is_increasing(values: np.ndarray) -> bool:
    """Return whether `values` increase over too many rows to be a measurement."""
    steps = np.diff(values)
    if len(values) >= _MIN_INCREASING_ROWS:
        return bool((steps > 0).all())
    return len(values) >= _MIN_CONSECUTIVE_ROWS and bool((steps == 1).all())


def _is_zero_padded(cells: np.ndarray, is_first: bool) -> bool:
    """Return whether the integers in `cells` have leading zeros, as in "007"."""
    if is_first and _ZERO_PADDED.fullmatch(cells[0]):
        return True
    return any(map(_ZERO_PADDED.fullmatch, cells)) and len(set(cells)) == len(cells)
