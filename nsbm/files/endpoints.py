"""Choose and parse the two columns of a sheet that hold the endpoints of its pairs."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from beamcore._base.errors import Parameter, ParameterError
from beamcore._base.messages import join_names
from nsbm.files import layout
from nsbm.files.cells import normalize_cell
from nsbm.files.labels import warn_if_similar
from nsbm.files.sheet import Sheet
from nsbm.inputs import edge_lists

_MAX_COMPARED_COLUMNS = 12


def select_node_columns(endpoints: Sequence[str] | None, names: list[str]) -> set[int]:
    """Return the indices of the columns that can hold nodes, given `endpoints` and all `names`."""
    if endpoints is None:
        return {0, *edge_lists.find_endpoint_columns(names)}
    return {0, *(_find_column(names, name) for name in _check_endpoints(endpoints))}


def extract_pairs(
    sheet: Sheet, endpoints: Sequence[str] | None, *, is_bipartite: bool
) -> tuple[pd.DataFrame, list[int]]:
    """Return the `endpoints` in each row of `sheet`, and the indices of its other data columns."""
    columns = sheet.find_used_columns()
    if len(columns) < 2:
        raise ParameterError(
            "the file needs a column for each endpoint of a pair: check it, or specify ",
            Parameter("separator"),
        )
    if endpoints is None:
        endpoint_columns = list(edge_lists.find_endpoint_columns(sheet.names[columns[0] :]))
        endpoint_columns = [index + columns[0] for index in endpoint_columns]
    else:
        endpoint_columns = [_find_column(sheet.names, name) for name in endpoints]
    other_columns = [index for index in columns if index not in endpoint_columns]
    if sheet.header_row:  # row labels
        other_columns = [
            index for index in other_columns if index != columns[0] or sheet.names[index]
        ]
    if endpoints is None and other_columns and not edge_lists.find_named_endpoints(sheet.names):
        _check_evident(sheet, endpoint_columns, other_columns, is_bipartite)
    for index in endpoint_columns:
        _check_nodes_named(sheet, index, ~sheet.get_filled_mask(index))
    source, target = parse_node_names(sheet, endpoint_columns)
    return pd.DataFrame({"source": source, "target": target}), other_columns


def parse_node_names(sheet: Sheet, columns: Sequence[int]) -> list[np.ndarray]:
    """Return the `columns` of `sheet` as integers if all their cells are, and otherwise as text.

    R writes node 100000 as 1e+05 and pandas writes node 1 as 1.0, so integers compare by value.
    """
    cells = [sheet.get_cells(index) for index in columns]
    distinct_names = pd.unique(np.concatenate(cells))
    if len(distinct_names) > 2 and not any(sheet.get_text_mask(index).any() for index in columns):
        for index in columns:
            _check_nodes_named(sheet, index, np.isnan(sheet.values[:, index]))
        numbers = sheet.values[:, columns]
        is_integer = (numbers == np.round(numbers)).all() and np.abs(numbers).max() < 1e15
        if is_integer and not any(map(layout.ZERO_PADDED_INTEGER.fullmatch, distinct_names)):
            return list(numbers.T.astype(np.int64))
    warn_if_similar(distinct_names, "nodes")
    return cells


def find_column(sheet: Sheet, name: str) -> int:
    """Return the index of the column of `sheet` that has `name`, or that number from 1."""
    return sheet.find_column(name) if name in sheet.names else _find_column(sheet.names, name)


def _check_endpoints(endpoints: Sequence[str]) -> Sequence[str]:
    """Return `endpoints` if it names two different columns."""
    if isinstance(endpoints, str) or len(endpoints) != 2 or endpoints[0] == endpoints[1]:
        raise ParameterError(
            Parameter("endpoints"), f" must name two different columns; got {endpoints!r}"
        )
    return endpoints


def _find_column(names: list[str], name: str | int) -> int:
    """Return the index of `name` among `names`, or else of the column with that number from 1."""
    name = normalize_cell(str(name))
    if name in names:
        return names.index(name)
    if name.isdecimal() and 1 <= int(name) <= len(names):
        return int(name) - 1
    choices = join_names(other or number for number, other in enumerate(names, 1))
    raise ValueError(f"no column is named {name!r}: choose among {choices}")


def _check_evident(
    sheet: Sheet, endpoint_columns: list[int], other_columns: list[int], is_bipartite: bool
) -> None:
    """Raise ParameterError unless the cells of `sheet` confirm the default `endpoint_columns`."""
    columns = [*endpoint_columns, *other_columns[:_MAX_COMPARED_COLUMNS]]
    cells = [
        sheet.text[index] if sheet.get_text_mask(index).any() else sheet.values[:, index]
        for index in columns
    ]
    is_evident, best_pair = edge_lists.assess_endpoints(cells, is_bipartite=is_bipartite)
    if is_evident:
        return
    suggestion = [sheet.names[columns[index]] or str(columns[index] + 1) for index in best_pair]
    raise ParameterError(
        f"the first two columns do not draw on one set of nodes: choose the endpoints among "
        f"{sheet.describe_columns(sorted([*endpoint_columns, *other_columns]))}, such as ",
        Parameter("endpoints", suggestion),
    )


def _check_nodes_named(sheet: Sheet, column: int, is_missing: np.ndarray) -> None:
    """Raise ValueError for the first cell of `column` in `sheet` where `is_missing` is true."""
    if is_missing.any():
        location = sheet.describe_cell(int(is_missing.argmax()), column)
        raise ValueError(f"{location} names no node: fill it in, or delete the row")
