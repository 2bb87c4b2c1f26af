"""Conversion of a bipartite or a directed matrix, or of its table of pairs, to a vector."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from beamcore._base import square_matrix
from beamcore._base.errors import Parameter, ParameterError, Part
from beamcore._base.messages import quote_name
from beamcore._base.tables import MAX_VARIABLES
from nsbm.inputs.condensed import allocate_vector, to_float_array
from nsbm.inputs.pair_layout import RectangularLayout
from nsbm.inputs.pair_tables import extract_pair_list, factorize_names, fill_pairs


class Rectangle(NamedTuple):
    """One value for each pair of `layout`, whose nodes have `names`."""

    vector: np.ndarray
    names: pd.Index
    layout: RectangularLayout


def flatten_input(values: Any, layout_name: str, *, compact: bool = False) -> Rectangle:
    """Return a new vector of `values`, a matrix or a table of pairs, in the layout `layout_name`.

    The vector has single precision if `compact` is set and the pair count is large.
    """
    if pair_list := extract_pair_list(values):
        rows, row_names = factorize_names(pair_list.sources, len(pair_list.values))
        columns, column_names = factorize_names(pair_list.targets, len(pair_list.values))
        names, layout = build_layout(row_names, column_names, layout_name)
        vector = allocate_vector(layout.pair_count, compact=compact)
        indices = layout.to_indices(layout.row_nodes[rows], layout.column_nodes[columns])
        fill_pairs(vector, indices, pair_list.values, names, layout)
        return Rectangle(vector, names, layout)

    matrix = to_float_array(values)
    if matrix.ndim != 2:
        raise ParameterError(
            Parameter("layout", layout_name),
            " takes a matrix, or a table with the columns source, target and statistic; got the "
            f"shape {matrix.shape}.",
        )
    row_names, column_names = map(pd.RangeIndex, matrix.shape)
    if isinstance(values, pd.DataFrame):
        row_names, column_names = values.axes
    if layout_name == "directed" and any(map(_is_unlabelled, (row_names, column_names))):
        if matrix.shape[0] != matrix.shape[1]:
            raise ParameterError(
                f"A directed matrix of shape {matrix.shape} needs the names of its rows and its "
                "columns, to tell which are the same node. If none are, pass ",
                Parameter("layout", "bipartite"),
                ".",
            )
        matrix, row_names = square_matrix.align_square_matrix(matrix, row_names, column_names)
        column_names = row_names
    names, layout = build_layout(row_names, column_names, layout_name)
    vector = allocate_vector(layout.pair_count, compact=compact)
    with np.errstate(over="ignore"):
        vector.reshape(layout.shape)[:] = matrix
    _, rows, columns = np.intersect1d(layout.row_nodes, layout.column_nodes, return_indices=True)
    vector.reshape(layout.shape)[rows, columns] = np.nan
    return Rectangle(vector, names, layout)


def build_layout(
    row_names: pd.Index, column_names: pd.Index, layout_name: str
) -> tuple[pd.Index, RectangularLayout]:
    """Return the names of the nodes, the rows first, and the layout `layout_name` of a matrix."""
    shape = len(row_names), len(column_names)
    if min(shape) < 1 or max(shape) > 10 * MAX_VARIABLES:
        raise ValueError(
            f"A matrix needs from 1 to {10 * MAX_VARIABLES:,} rows and columns; got {shape}."
        )
    row_names = row_names.to_flat_index()
    column_names = column_names.to_flat_index()
    square_matrix.check_distinct(row_names)
    square_matrix.check_distinct(column_names)
    if layout_name == "bipartite":
        return _join_names(row_names, column_names), RectangularLayout.from_shape(*shape)
    column_nodes = square_matrix.match_labels(column_names, row_names)
    is_new = column_nodes < 0
    if is_new.all():
        raise ParameterError(
            "No row has the name of a column, so the matrix is not directed; correct the names, "
            "or pass ",
            Parameter("layout", "bipartite"),
            ".",
        )
    column_nodes[is_new] = shape[0] + np.arange(is_new.sum())
    layout = RectangularLayout(layout_name, np.arange(shape[0]), column_nodes)
    return _join_names(row_names, column_names[is_new]), layout


def align_rectangle(
    other: Rectangle, names: pd.Index, layout: RectangularLayout, subject: Part
) -> np.ndarray:
    """Return the vector of `other` in the order of `layout`, whose nodes have `names`.

    An axis without labels is matched by position. An error starts with `subject`.
    """
    if other.layout.shape != layout.shape:
        raise ParameterError(
            subject, f" must have the same shape, {layout.shape}; got {other.layout.shape}."
        )
    orders = []
    for nodes, other_nodes in (
        (layout.row_nodes, other.layout.row_nodes),
        (layout.column_nodes, other.layout.column_nodes),
    ):
        order = square_matrix.match_labels(names[nodes], other.names[other_nodes])
        if (order < 0).any():
            if not (_is_unlabelled(names[nodes]) or _is_unlabelled(other.names[other_nodes])):
                absent = quote_name(names[nodes][order < 0][0])
                raise ParameterError(subject, f" must name the same nodes, but lacks {absent}.")
            order = np.arange(len(nodes))
        orders.append(order)
    return other.vector.reshape(layout.shape)[np.ix_(*orders)].ravel()


def _is_unlabelled(labels: pd.Index) -> bool:
    return labels.equals(pd.RangeIndex(len(labels)))


def _join_names(names: pd.Index, other_names: pd.Index) -> pd.Index:
    return pd.Index([*names, *other_names], tupleize_cols=False)
