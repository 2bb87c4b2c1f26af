"""Read a table with one row for each node."""

from typing import Unpack

import pandas as pd

from nsbm.files.labels import load_labels
from nsbm.files.opening import add_path_context
from nsbm.files.options import FilePath, Format, FormatOptions


def read_node_table(
    source: FilePath, column_count: int, **format_options: Unpack[FormatOptions]
) -> pd.DataFrame:
    """Read the first `column_count` named columns of `source` as text. An empty cell is missing."""
    with add_path_context(source):
        sheet = load_labels(source, Format(**format_options))
        columns = sheet.find_used_columns()
        if len(columns) > column_count and not sheet.names[columns[0]]:
            columns = columns[1:]  # the row numbers that R and pandas write
        if len(columns) < column_count:
            raise ValueError(f"the table needs {column_count} columns; got {len(columns)}")
        cells = [[cell or None for cell in sheet.get_cells(index)] for index in columns]
        return pd.DataFrame(dict(enumerate(cells[:column_count])))
