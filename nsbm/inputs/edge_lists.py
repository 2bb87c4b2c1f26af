"""Recognition of an edge list, which is a table with one row for each pair of nodes.

The functions on headers serve files and DataFrames alike, and ignore case.
"""

import re
from collections.abc import Callable, Hashable, Iterable, Sequence
from itertools import combinations
from typing import Literal

import numpy as np
import pandas as pd

ColumnType = Literal["text", "integer", "real"]

#: The headers of the two endpoint columns, in order of precedence.
ENDPOINT_HEADERS = (
    ("source", "target"),
    ("from", "to"),
    ("fromnodeid", "tonodeid"),
    ("src", "dst"),
    ("row", "column"),
    ("row", "col"),
    ("regulator", "target"),
    ("level_0", "level_1"),
    ("source_node", "target_node"),
    ("source_id", "target_id"),
    ("from_node", "to_node"),
    ("from_id", "to_id"),
    ("tf", "target"),
    ("regulatorygene", "targetgene"),
)
# Matches "node1", "Gene B" or "Official Symbol Interactor A", as its stem and its ordinal.
_NUMBERED_HEADER = re.compile(
    r"(.*?(?:node|vertex|gene|protein|interactor|region|roi|var|variable|feature|item|taxon|otu"
    r"|species|symbol|name|^id))[ _.]?(\d+|[a-z])"
)
# Two columns draw on one set of names if they share this fraction of the smaller set.
_MIN_SHARED_FRACTION = 0.1
# Another pair of columns is preferred if its Jaccard index is this many times as high.
_MIN_JACCARD_RATIO = 1.5
_MIN_COUNTER_LENGTH = 10


def normalize_headers(headers: Iterable[Hashable]) -> list[str]:
    """Return `headers` as lower-case text without surrounding spaces or a leading "#"."""
    return [str(header).lower().lstrip("# ").strip() for header in headers]


def find_named_endpoints(headers: Iterable[Hashable]) -> tuple[int, int] | None:
    """Return the indices of the source and target columns if `headers` names them, or None."""
    normalized = normalize_headers(headers)
    for source, target in ENDPOINT_HEADERS:
        if source in normalized and target in normalized:
            return normalized.index(source), normalized.index(target)
    columns_by_stem: dict[str, dict[str, int]] = {}
    for index, header in enumerate(normalized[:100]):
        if match := _NUMBERED_HEADER.fullmatch(header):
            columns_by_stem.setdefault(match[1], {})[match[2]] = index
    for columns in columns_by_stem.values():  # a third ordinal means that these are variables
        if (ordinals := "".join(sorted(columns))) in ("12", "ab", "ij", "xy") and len(columns) == 2:
            return columns[ordinals[0]], columns[ordinals[1]]
    return None


def assess_endpoints(
    columns: Sequence[np.ndarray], *, is_bipartite: bool = False
) -> tuple[bool, tuple[int, int]]:
    """Return whether the first two `columns` are evidently the endpoints, and the likeliest pair.

    They are if they draw on one set of names, and no other pair of columns shares clearly more. If
    `is_bipartite`, they need only be the sole columns of text, or else not be a row counter.
    """
    name_sets = {}
    for index, column in enumerate(columns):
        distinct = pd.unique(column[~pd.isna(column)])
        is_number = distinct.dtype.kind in "fiu"
        if len(distinct) and not (is_number and classify_numbers(distinct) == "real"):
            name_sets[index] = {f"{name:.0f}" if is_number else str(name) for name in distinct}
    jaccard_indices = {
        (first, second): len(name_sets[first] & name_sets[second])
        / len(name_sets[first] | name_sets[second])
        for first, second in combinations(name_sets, 2)
    }

    def get_rank(pair: tuple[int, int]) -> tuple[float, int, int]:
        text_count = sum(columns[index].dtype.kind not in "fiu" for index in pair)
        return jaccard_indices[pair], text_count, min(len(name_sets[index]) for index in pair)

    best_pair = max(jaccard_indices, key=get_rank, default=(0, 1))
    if (0, 1) not in jaccard_indices:
        return False, best_pair
    is_text = [column.dtype.kind not in "fiu" for column in columns]
    is_counter = len(name_sets[0]) == len(columns[0]) >= _MIN_COUNTER_LENGTH and any(
        len(name_sets[index]) > 2
        for index in name_sets
        if index > 1 and is_text[index] == is_text[1]
    )
    if is_bipartite:
        return not (is_counter or any(is_text[2:])), best_pair
    shared_count = len(name_sets[0] & name_sets[1])
    is_shared = shared_count >= _MIN_SHARED_FRACTION * min(len(name_sets[0]), len(name_sets[1]))
    ratio = 1 if is_counter else _MIN_JACCARD_RATIO
    return is_shared and jaccard_indices[best_pair] <= ratio * jaccard_indices[0, 1], best_pair


def find_endpoint_columns(headers: Sequence[Hashable]) -> tuple[int, int]:
    """Return the indices of the source and target columns of an edge list with these `headers`.

    Unless the headers name them, they are the first two columns after any column of row labels.
    """
    if named := find_named_endpoints(headers):
        return named
    has_row_labels = len(headers) > 2 and headers[0] == "" and "" not in headers[1:3]
    return (1, 2) if has_row_labels else (0, 1)


def is_edge_list(
    headers: Sequence[Hashable],
    row_count: int,
    get_column_type: Callable[[int], ColumnType],
    *,
    max_column_count: int | None = 3,
) -> bool:
    """Return whether a table has a row for each pair, and not for each node or each sample.

    It has if `headers` names the endpoints, if both endpoint columns hold text, or if both hold
    integers and the table is not square.

    Args:
        headers: The name of each column; "" where it has none.
        row_count: The number of rows below the header.
        get_column_type: Returns the type of the column with a given index.
        max_column_count: A table with more columns than this and unnamed integer endpoints is
            taken for a table of counts. None sets no limit, but requires more rows than columns.
    """
    if len(headers) < 2:
        return False
    if find_named_endpoints(headers):
        return True
    column_types = set(map(get_column_type, find_endpoint_columns(headers)))
    if column_types != {"integer"}:
        return column_types == {"text"}
    if max_column_count is None:
        return row_count > len(headers)
    return row_count != len(headers) <= max_column_count


def classify_numbers(values: np.ndarray) -> ColumnType:
    """Return "integer" if all of `values` are whole numbers or NaN, and otherwise "real"."""
    values = np.nan_to_num(values)
    return "integer" if (values == np.round(values)).all() else "real"


def is_edge_frame(frame: pd.DataFrame) -> bool:
    """Apply `is_edge_list` to `frame`, unless it has the same labels on both axes."""

    def get_column_type(index: int) -> ColumnType:
        column = frame.iloc[:, index]
        if column.dtype.kind == "f":
            return classify_numbers(column.to_numpy(float, na_value=np.nan))
        if column.dtype.kind in "iu":
            return "integer"
        return "text" if column.dtype.kind == "O" else "real"

    is_square = frame.shape[0] == frame.shape[1]
    if is_square and set(frame.index) == set(frame.columns):
        return False
    return is_edge_list(frame.columns.tolist(), len(frame), get_column_type)
