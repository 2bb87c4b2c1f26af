"""Load a file as a `Sheet`, in the format that its extension indicates."""

from collections.abc import Callable, Collection
from contextlib import AbstractContextManager
from dataclasses import replace
from pathlib import Path
from typing import IO, cast

import numpy as np
import pandas as pd

from nsbm.files import layout, limits
from nsbm.files.arrays import load_matrix, to_dense
from nsbm.files.cells import MISSING_MARKERS, Notation, normalize_cell, parse_numeric_markers
from nsbm.files.delimited import detect_layout, read_delimited
from nsbm.files.opening import check_tabular_extension, open_text, open_workbook
from nsbm.files.options import FilePath, Format
from nsbm.files.preambles import FilteredText, Schema, build_edge_comment_filter, read_preamble
from nsbm.files.sheet import Sheet
from nsbm.runtime import extras

#: Maps the column names to the indices of the columns whose cells are kept as they are written.
TextColumnSelector = Callable[[list[str]], Collection[int]]


def load_sheet(
    source: FilePath,
    file_format: Format,
    select_text_columns: TextColumnSelector,
    *,
    find_header: Callable[[layout.Rows], int] = layout.find_table_header,
    separators: str = "\t;,| ",
    max_rows: int = limits.MAX_CELLS,
    is_edge_list: bool = False,
) -> Sheet:
    """Load a text, Excel or Parquet file `source`, or standard input for "-".

    `find_header` and `separators` apply where `file_format` has no `header_row` or `separator`.
    More than `max_rows` rows are an error. If `is_edge_list`, any line can be a comment.
    """
    check_tabular_extension(source)
    suffix = Path(source).suffix.lower()
    missing_markers = MISSING_MARKERS | {normalize_cell(str(cell)) for cell in file_format.na}
    if suffix in (".parquet", ".pq"):
        sheet = _load_parquet(source, select_text_columns, missing_markers, max_rows)
    else:
        text: AbstractContextManager[IO[str]]
        if suffix in (".xlsx", ".xlsm"):
            text = open_workbook(source, file_format.sheet, file_format.decimal or ".")
            file_format = replace(file_format, separator=",")
        else:
            text = open_text(source, file_format.encoding)
        with text as stream:
            schema, is_ignored = read_preamble(stream, file_format.header_row)
            if is_edge_list:
                is_ignored = build_edge_comment_filter(stream, file_format.header_row)
            if is_ignored:
                stream = cast(IO[str], FilteredText(stream, is_ignored))
            if schema.has_variables_in_rows:
                find_header = min
            text_layout = detect_layout(stream, file_format, find_header, separators)
            text_columns = select_text_columns(text_layout.names)
            sheet = read_delimited(stream, text_layout, text_columns, missing_markers, max_rows)
        sheet = replace(sheet, schema=schema)
    if not sheet.row_count:
        raise ValueError("the file has no rows of data: check that the export is complete")
    if sheet.schema.shape and not file_format.skip_rows:
        _check_declared_shape(sheet)
    codes = parse_numeric_markers(file_format.na)
    return sheet.mask_numbers(codes) if codes else sheet


def _check_declared_shape(sheet: Sheet) -> None:
    """Raise ValueError unless `sheet` has the shape that its schema declares."""
    shape = (sheet.row_count, len(sheet.find_used_columns()))
    if shape != sheet.schema.shape:
        raise ValueError(
            f"row 2 implies {sheet.schema.shape} rows and columns below the header, but the file "
            f"has {shape}: check that it is complete, or correct row 2"
        )


def load_array_sheet(source: FilePath, file_format: Format) -> Sheet:
    """Load the array file `source` as a sheet without a header."""
    values = np.atleast_2d(to_dense(load_matrix(source, file_format.array)))
    row_count, column_count = values.shape
    limits.check_shape(row_count, column_count)
    sheet = Sheet([""] * column_count, 0, np.arange(row_count) + 1, values.astype(float), {})
    codes = parse_numeric_markers(file_format.na)
    return sheet.mask_numbers(codes) if codes else sheet


def _load_parquet(
    source: FilePath,
    select_text_columns: TextColumnSelector,
    missing_markers: frozenset[str],
    max_rows: int,
) -> Sheet:
    """Load the Parquet file `source`. A stored index becomes the leading columns."""
    parquet = extras.require_extra(
        "pyarrow.parquet", extra="parquet", purpose="reading Parquet files"
    )
    with open(source, "rb") as stream:
        metadata = parquet.read_metadata(stream)
        limits.check_shape(metadata.num_rows, metadata.num_columns, max_rows)
        frame = pd.read_parquet(stream)
    index_count = 0
    is_default_index = frame.index.name is None and frame.index.equals(pd.RangeIndex(len(frame)))
    if not is_default_index:
        index_count = frame.index.nlevels
        index_names = [name or "" for name in frame.index.names]
        frame = frame.reset_index(names=index_names, allow_duplicates=True)
    names = [normalize_cell(str(name)) for name in frame.columns]
    frame.index = pd.RangeIndex(2, len(frame) + 2)  # the header is row 1
    text_columns = {*select_text_columns(names), *range(index_count)}
    notation = Notation(missing_markers=missing_markers)
    sheet = Sheet.from_frame(frame, names, 1, text_columns, notation)
    for index, (_, column) in enumerate(frame.items()):
        if pd.api.types.infer_dtype(column) == "boolean":
            flags = column.loc[sheet.row_numbers].astype("boolean")
            sheet.values[:, index] = flags.to_numpy(float, na_value=np.nan)
    return replace(sheet, schema=Schema(index_columns=range(index_count)))
