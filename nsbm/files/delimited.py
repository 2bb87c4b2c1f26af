"""Parse delimited text: detect its layout from the first rows, and read it in chunks."""

import csv
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from typing import IO

import pandas as pd

from beamcore._base import memory
from beamcore._base.errors import Parameter, ParameterError
from beamcore._base.messages import join_names, warn
from nsbm.files import layout, limits
from nsbm.files.cells import Notation, normalize_cell
from nsbm.files.options import Format
from nsbm.files.sheet import Sheet, concatenate_sheets

_MAX_LINE_LENGTH = 100 * limits.MAX_COLUMNS
_MAX_SAMPLED_LINES = 1_000_000  # including empty lines
_SAMPLED_ROW_COUNT = 60
_CHUNK_CELLS = 1_000_000
_MIN_CHUNK_ROWS = 500  # each chunk has a fixed cost for each column


@dataclass(frozen=True)
class TextLayout:
    """The layout of a text file. Rows are numbered from 1, and `header_row` is 0 if absent."""

    separator: str
    notation: Notation
    names: list[str]
    header_row: int
    first_data_row: int
    text_columns: set[int]
    skipped_rows: set[int]


def detect_layout(
    stream: IO[str],
    file_format: Format,
    find_header: Callable[[layout.Rows], int],
    separators: str,
) -> TextLayout:
    """Detect what `file_format` omits from the first rows of `stream`, and rewind it.

    `find_header` returns the header's row number, and `separators` lists the candidates.
    """
    lines = _read_first_lines(stream, _SAMPLED_ROW_COUNT + (file_format.header_row or 0))
    stream.seek(0)
    separator = file_format.separator or layout.find_separator(
        lines[-_SAMPLED_ROW_COUNT:], separators
    )
    rows = layout.split_rows(lines, separator)
    skipped_rows = {*file_format.skip_rows, *layout.find_question_rows(rows)}
    if question_rows := sorted(skipped_rows - set(file_format.skip_rows)):
        warn(f"skipped row {join_names(question_rows)}, which describes the survey's questions")
    rows = {number: row for number, row in rows.items() if number not in skipped_rows}
    if not rows:
        raise ValueError("the file is empty: check that the export is complete")
    header_row = find_header(rows) if file_format.header_row is None else file_format.header_row
    if header_row and header_row not in rows:
        raise ParameterError(
            f"row {header_row} is empty: specify the row of names with ", Parameter("header_row")
        )
    first_row = header_row or min(layout.drop_title_rows(rows))
    if first_row > min(rows) and not file_format.header_row:
        warn(f"skipped the text above row {first_row}")
    first_data_row = header_row + 1 if header_row else first_row
    body = [row for number, row in rows.items() if number >= first_data_row]
    names = _pad_header(rows.get(header_row, []), body)
    limits.check_shape(0, len(names))
    if file_format.decimal:
        notation = Notation(file_format.decimal, has_thousands_mark=True)
    else:
        cells = (cell for row in body for cell in row[: layout.SAMPLED_COLUMN_COUNT])
        notation = Notation.from_cells(cells, separator)
    text_columns = layout.find_text_columns(body)
    return TextLayout(
        separator, notation, names, header_row, first_data_row, text_columns, skipped_rows
    )


def read_delimited(
    stream: IO[str],
    text_layout: TextLayout,
    text_columns: Collection[int],
    missing_markers: frozenset[str],
    max_rows: int,
) -> Sheet:
    """Read up to `max_rows` data rows of `stream`, keeping `text_columns` as they are written."""
    names = text_layout.names
    notation = replace(text_layout.notation, missing_markers=missing_markers)
    text_columns = {*text_columns, *text_layout.text_columns} & set(range(len(names)))
    width = len(names) + 1  # an extra column detects rows that are too long
    chunks = pd.read_csv(
        stream,
        sep=text_layout.separator,
        decimal=notation.decimal,
        header=None,
        names=range(width),
        index_col=False,
        skiprows=text_layout.first_data_row - 1,
        skip_blank_lines=False,
        skipinitialspace=True,
        # The appended space stops pandas from converting a name such as "NA" to NaN.
        converters=dict.fromkeys(text_columns, "{} ".format),
        na_values=list(missing_markers),
        keep_default_na=False,
        # The default parser ignores every digit after the 17th, even if those were all zeros.
        float_precision="round_trip",
        low_memory=False,
        chunksize=min(max(_MIN_CHUNK_ROWS, _CHUNK_CELLS // width), max_rows + 1),
    )
    sheets = []
    row_count = 0
    for chunk in chunks:
        chunk.index += text_layout.first_data_row
        if text_layout.skipped_rows:
            chunk = chunk.drop(index=list(text_layout.skipped_rows), errors="ignore")
        if (extra_cells := chunk.pop(len(names)).dropna()).size:
            raise csv.Error(f"row {extra_cells.index[0]} has more cells than the rows above")
        sheets.append(
            Sheet.from_frame(chunk, names, text_layout.header_row, text_columns, notation)
        )
        row_count += len(chunk)
        limits.check_shape(row_count, len(names), max_rows)
        memory.require_bytes(8.0 * row_count * width, "Reading this file", "Read a subset of it.")
    return concatenate_sheets(sheets)


def _read_first_lines(stream: IO[str], row_count: int) -> list[str]:
    """Return the lines of `stream` up to and including `row_count` non-empty ones."""
    lines: list[str] = []
    while row_count and len(lines) < _MAX_SAMPLED_LINES:
        line = stream.readline(_MAX_LINE_LENGTH)
        if not line:
            break
        is_truncated = len(line) == _MAX_LINE_LENGTH
        # With decimal commas, a column contributes up to two commas.
        limits.check_shape(0, limits.MAX_COLUMNS + 1 if is_truncated else line.count(",") // 2)
        if "\0" in line:
            raise UnicodeError("the text contains NUL characters")
        lines.append(line)
        if not line.isspace():
            row_count -= 1
    return lines


def _pad_header(header: list[str], body: list[list[str]]) -> list[str]:
    """Return the normalized `header`, with "" for each column of `body` that it does not name."""
    names = list(map(normalize_cell, header))
    widths = {len(row) for row in body}
    if names and widths == {len(names) + 1} and any(row[-1] for row in body):
        names = ["", *names]  # R omits the header of its row names
    return names + [""] * (max(widths, default=0) - len(names))
