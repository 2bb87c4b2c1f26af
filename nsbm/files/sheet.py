"""The content of a tabular file, as numbers and as text."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import pandas as pd

from beamcore._base.errors import Parameter, ParameterError, Part
from beamcore._base.messages import join_names
from nsbm.files.cells import (
    DECIMAL_CHOICES,
    MISSING_MARKERS,
    Notation,
    normalize_cell,
    parse_any_number,
)
from nsbm.files.preambles import Schema

MAX_QUOTED_LENGTH = 40
# A column with more text than numbers and more distinct texts than this holds no measurements.
_MAX_MARKER_COUNT = 3


@dataclass(frozen=True, eq=False)
class Sheet:
    """The non-empty rows below the header of a file.

    Attributes
    ----------
    names : list of str
        The cells of the header; all "" if there is none.
    header_row : int
        The number of the header in the file, from 1; 0 if there is none.
    row_numbers : ndarray of shape (row_count,)
        The number of each row in the file.
    values : ndarray of shape (row_count, column_count)
        The numbers, with NaN for text and for missing values.
    text : dict of int to ndarray
        The cells of each column that holds text or was requested as text, by column index.
    missing_markers : frozenset of str
        The cell values that denote a missing value.
    schema : Schema
        What the file declares about its table.
    """

    names: list[str]
    header_row: int
    row_numbers: np.ndarray
    values: np.ndarray
    text: dict[int, np.ndarray]
    missing_markers: frozenset[str] = MISSING_MARKERS
    schema: Schema = field(default_factory=Schema)

    @classmethod
    def from_frame(
        cls,
        frame: pd.DataFrame,
        names: list[str],
        header_row: int,
        text_columns: Collection[int],
        notation: Notation,
    ) -> Self:
        """Parse `frame`, indexed by row number, in `notation`; keep `text_columns` as text too."""
        values = np.empty(frame.shape, order="F")
        text = {}
        for index, (_, column) in enumerate(frame.items()):
            if column.dtype.kind in "fiu" and index not in text_columns:
                values[:, index] = column.to_numpy(float, na_value=np.nan)
                continue
            codes, distinct = pd.factorize(column)
            cells = [normalize_cell(str(cell)) for cell in distinct.tolist()]
            cells.append("")  # a missing value has the code -1
            values[:, index] = np.array(list(map(notation.parse_number, cells)), float)[codes]
            text[index] = np.array(cells, object)[codes]
        is_filled = np.logical_not(np.isnan(values).all(axis=1))
        for column_cells in text.values():
            is_filled |= column_cells != ""
        row_numbers = frame.index.to_numpy()
        sheet = cls(names, header_row, row_numbers, values, text, notation.missing_markers)
        return sheet if is_filled.all() else sheet.select_rows(is_filled)

    @classmethod
    def from_annotations(cls, frame: pd.DataFrame, notation: Notation) -> Self:
        """Parse every column of `frame` in `notation`, and keep its empty rows."""
        numbered = frame.astype(object).set_axis(range(frame.shape[1]), axis=1)
        numbered[frame.shape[1]] = "filled"
        numbered.index = pd.RangeIndex(1, len(frame) + 1)
        names = [*map(str, frame.columns), ""]
        return cls.from_frame(numbered, names, 1, range(len(names)), notation)

    @property
    def row_count(self) -> int:
        """The number of rows."""
        return len(self.row_numbers)

    def select_rows(self, rows: np.ndarray | slice) -> Self:
        """Return a sheet with only `rows`, which is a mask, an array of indices or a slice."""
        text = {index: cells[rows] for index, cells in self.text.items()}
        row_numbers = self.row_numbers[rows]
        return replace(self, row_numbers=row_numbers, values=self.values[rows], text=text)

    def mask_numbers(self, codes: Collection[float]) -> Self:
        """Return a sheet in which the numbers `codes` are missing, however they are written."""
        is_code = np.isin(self.values, list(codes))
        spellings = {
            cell for index, cells in self.text.items() for cell in cells[is_code[:, index]]
        }
        values = np.where(is_code, np.nan, self.values)
        return replace(self, values=values, missing_markers=self.missing_markers | spellings)

    def find_used_columns(self) -> list[int]:
        """Return the indices of the columns that have a name or a non-empty cell."""
        return [
            index
            for index, name in enumerate(self.names)
            if name or self.get_filled_mask(index).any()
        ]

    def find_column(self, name: str) -> int:
        """Return the index of the only column named `name`."""
        normalized = normalize_cell(name)
        indices = [index for index, other in enumerate(self.names) if other == normalized]
        if len(indices) > 1:
            raise ValueError(f"the column name {name!r} is repeated: give each its own name")
        if not indices:
            similar_names = [other for other in self.names if other.lower() == name.lower()]
            choices = join_names(similar_names or self.names)
            if "," in name:
                choices += ", with spaces between names"
            raise ValueError(f"no column is named {name!r}: choose among {choices}")
        return indices[0]

    def get_filled_mask(self, index: int) -> np.ndarray:
        """Return which cells of column `index` are not empty."""
        return self.text[index] != "" if index in self.text else ~np.isnan(self.values[:, index])

    def get_text_mask(self, index: int) -> np.ndarray:
        """Return which cells of column `index` are neither numbers nor missing."""
        if index not in self.text:
            return np.zeros(self.row_count, bool)
        is_missing = pd.Index(self.text[index], dtype=object).isin(self.missing_markers)
        return np.isnan(self.values[:, index]) & ~is_missing

    def is_text_column(self, index: int) -> bool:
        """Return whether column `index` holds text, and not numbers with some markers or typos."""
        if not (is_text := self.get_text_mask(index)).any():
            return False
        number_count = np.count_nonzero(~np.isnan(self.values[:, index]))
        if is_text.sum() <= number_count:
            return False
        texts = pd.unique(self.text[index][is_text])
        if all(parse_any_number(cell) is not None for cell in texts[:100]):  # another decimal mark
            return False
        return not number_count or len(texts) > _MAX_MARKER_COUNT

    def get_cell(self, row: int, column: int) -> str:
        """Return the cell with indices `row` and `column` as text, or as a number with a point."""
        if not np.isnan(value := self.values[row, column]):
            return f"{value:.15g}"
        return self.text[column][row] if column in self.text else ""

    def get_cells(self, index: int) -> np.ndarray:
        """Return column `index` as strings."""
        if index in self.text:
            return self.text[index]
        return np.array([f"{value:.15g}" for value in self.values[:, index]], object)

    def get_numbers(self, indices: list[int], advice: Sequence[Part] = ()) -> np.ndarray:
        """Return the values of columns `indices`. Text is an error that ends with `advice`."""
        for index in sorted(self.text.keys() & indices):
            if (is_text := self.get_text_mask(index)).any():
                raise self.build_text_error(int(is_text.argmax()), index, advice)
        return self.get_values(indices)

    def get_values(self, indices: list[int]) -> np.ndarray:
        """Return the values of columns `indices`, with NaN for text."""
        if indices and indices == list(range(indices[0], indices[-1] + 1)):
            return self.values[:, indices[0] : indices[-1] + 1]  # a view
        return self.values[:, indices]

    def describe_columns(self, indices: Sequence[int]) -> str:
        """Return the names of columns `indices`, or their numbers from 1 if they are unnamed."""
        return join_names(self.names[index] or index + 1 for index in indices)

    def describe_cell(self, row: int, column: int) -> str:
        """Return the location in the file of the cell with indices `row` and `column`."""
        return f"row {self.row_numbers[row]}, column {self.describe_columns([column])}"

    def build_text_error(self, row: int, column: int, advice: Sequence[Part]) -> ParameterError:
        """Return the error for text in the cell with indices `row` and `column`."""
        cell = self.text[column][row]
        excerpt = cell[:MAX_QUOTED_LENGTH]
        remedy: list[Part]
        if parse_any_number(cell) is not None:
            remedy = ["specify the decimal mark, ", *DECIMAL_CHOICES, ", and use only that one"]
        elif row < 5 and np.isnan(self.values[row]).all() and len(self.names) > 3:
            header_row = Parameter("header_row", int(self.row_numbers[row]))
            skip_rows = Parameter("skip_rows", [header_row.value])
            remedy = ["specify ", skip_rows, ", or ", header_row, " if it names the columns"]
        else:
            marker = Parameter("na", [excerpt])
            remedy = ["correct it, or specify ", marker, " if it marks a missing value", *advice]
        location = self.describe_cell(row, column)
        return ParameterError(f"{location} holds {excerpt!r}, not a number: ", *remedy)


def concatenate_sheets(sheets: Sequence[Sheet]) -> Sheet:
    """Return the rows of `sheets`, which are consecutive chunks of one file, as one sheet."""
    text = {
        index: np.concatenate(
            [sheet.text.get(index, np.full(sheet.row_count, "")) for sheet in sheets]
        )
        for index in {index for sheet in sheets for index in sheet.text}
    }
    row_numbers = np.concatenate([sheet.row_numbers for sheet in sheets])
    values = np.concatenate([sheet.values for sheet in sheets])
    return replace(sheets[0], row_numbers=row_numbers, values=values, text=text)
