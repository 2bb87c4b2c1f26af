"""Matching of one `edge_prior` to the tested pairs, by the names of the nodes."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from pandas.api.types import is_list_like, is_numeric_dtype
from scipy import sparse

from beamcore._base.messages import join_names
from beamcore._base.square_matrix import check_distinct
from nsbm.inputs.condensed import to_float_array
from nsbm.inputs.edge_lists import (
    find_endpoint_columns,
    find_named_endpoints,
    is_edge_frame,
    normalize_headers,
)
from nsbm.inputs.pair_layout import PairLayout

_WEIGHT_HEADERS = ("weight", "combined_score", "score", "statistic")


class MatchedPrior(NamedTuple):
    """A prior on the tested pairs.

    Attributes
    ----------
    values : ndarray
        The absolute value of each pair in the layout, and 0 where it is not listed.
    unmatched_names : pandas.Index
        The names in the prior that are not nodes.
    uncovered_count : int
        The number of nodes that the prior does not name.
    """

    values: np.ndarray
    unmatched_names: pd.Index
    uncovered_count: int


class _LabelledMatrix(NamedTuple):
    """A dense or sparse `matrix`. `is_undirected` if one entry stands for both directions."""

    matrix: Any
    row_labels: pd.Index
    column_labels: pd.Index
    is_undirected: bool = False


def match_edge_prior(prior: Any, names: pd.Index, layout: PairLayout) -> MatchedPrior:
    """Match `prior`, which is a matrix, an edge list, a networkx graph or an nsbm result.

    A matrix without labels is matched by position. Zero and NaN mean that a pair is not listed.
    """
    if hasattr(prior, "is_multigraph"):  # This avoids importing networkx.
        edges = pd.DataFrame(prior.edges(data="weight", default=1), columns=range(3))
        source = _convert_edges(edges[0], edges[1], edges[2], to_text(prior))
        return _match_matrix(source._replace(is_undirected=not prior.is_directed()), names, layout)
    if isinstance(edges := getattr(prior, "edges", None), pd.DataFrame):
        source = _convert_edges(edges["source"], edges["target"], None, to_text(prior.names))
        is_undirected = getattr(prior, "layout", None) != "directed"
        return _match_matrix(source._replace(is_undirected=is_undirected), names, layout)
    if isinstance(prior, pd.Series) and prior.index.nlevels == 2:
        sources, targets = map(prior.index.get_level_values, (0, 1))
        return _match_matrix(_convert_edges(sources, targets, prior), names, layout)

    shape = len(layout.row_nodes), len(layout.column_nodes)
    if not sparse.issparse(prior):
        frame = _to_frame(prior)
        if _is_edge_list(frame, shape):
            return _match_matrix(_convert_edge_list(frame), names, layout)
        if not all(axis.equals(pd.RangeIndex(len(axis))) for axis in frame.axes):
            return _match_matrix(_convert_frame(frame), names, layout)
        prior = to_float_array(frame)
    if prior.shape != shape:
        raise ValueError(
            f"a matrix without labels must have the shape {shape}; got {prior.shape}. Pass a "
            "DataFrame to match the nodes by name"
        )
    rows, columns = map(np.arange, shape)
    values = gather_values(prior, rows, columns, layout)
    if layout.name == "symmetric":
        np.fmax(values, gather_values(prior.T, rows, columns, layout), out=values)
    return MatchedPrior(values, pd.Index([]), 0)


def _to_frame(prior: Any) -> pd.DataFrame:
    """Return `prior`, which is a DataFrame, an array or an iterable of rows, as a DataFrame."""
    if isinstance(prior, pd.DataFrame):
        return prior
    if not isinstance(prior, np.ndarray):
        prior = np.array(list(prior) if is_list_like(prior) else prior, object)
    if prior.ndim != 2:
        raise TypeError(
            "expected a matrix, an edge list or a graph, or a mapping of several; got a value of "
            f"shape {prior.shape}"
        )
    return pd.DataFrame(prior, copy=False).infer_objects()


def _is_edge_list(frame: pd.DataFrame, matrix_shape: tuple[int, int]) -> bool:
    """Return whether `frame` has a row for each pair, where a matrix would have `matrix_shape`."""
    if frame.shape[1] < 2:
        return False
    if find_named_endpoints(frame.columns) or not all(map(is_numeric_dtype, frame.dtypes)):
        return True
    if frame.shape == matrix_shape or not is_numeric_dtype(frame.index):
        return False
    return frame.shape[1] == 2 or is_edge_frame(frame)


def _convert_frame(frame: pd.DataFrame) -> _LabelledMatrix:
    """Return the labelled matrix `frame`. Without row labels, a square one takes its header's."""
    has_header_only = isinstance(frame.index, pd.RangeIndex) and len(frame) == frame.shape[1]
    row_labels = frame.columns if has_header_only else frame.index
    return _LabelledMatrix(to_float_array(frame), to_text(row_labels), to_text(frame.columns))


def _convert_edge_list(table: pd.DataFrame) -> _LabelledMatrix:
    """Return the edges of `table`, with the weights in its named or its only numeric column."""
    endpoints = find_endpoint_columns(table.columns.tolist())
    headers = normalize_headers(table.columns)
    numeric = [
        index
        for index, dtype in enumerate(table.dtypes)
        if index not in endpoints and is_numeric_dtype(dtype)
    ]
    named = [index for header in _WEIGHT_HEADERS for index in numeric if headers[index] == header]
    if len(numeric) > 1 and not named:
        raise ValueError(
            f"the edge list has several columns of values, {join_names(table.columns[numeric])}; "
            "keep one, or name the one to use 'weight'"
        )
    weights = table.iloc[:, (named or numeric)[0]] if numeric else None
    return _convert_edges(table.iloc[:, endpoints[0]], table.iloc[:, endpoints[1]], weights)


def _convert_edges(
    sources: Any, targets: Any, weights: Any, labels: pd.Index | None = None
) -> _LabelledMatrix:
    """Return the matrix of the edges among `labels`. A repeated edge has its largest weight."""
    codes, distinct = pd.factorize(pd.Index(sources).append(pd.Index(targets)))
    if (codes < 0).any():
        raise ValueError(f"row {np.argmax(codes < 0) % len(sources) + 1:,} lacks a node's name")
    labels = to_text(distinct).unique() if labels is None else labels.unique()
    rows, columns = labels.get_indexer(to_text(distinct))[codes].reshape(2, -1)
    values = np.ones(len(rows)) if weights is None else np.abs(to_float_array(weights))
    order = np.argsort(-values)
    _, first_indices = np.unique((rows * len(labels) + columns)[order], return_index=True)
    kept = order[first_indices]
    matrix = sparse.csr_array((values[kept], (rows[kept], columns[kept])), shape=(len(labels),) * 2)
    return _LabelledMatrix(matrix, labels, labels)


def _match_matrix(source: _LabelledMatrix, names: pd.Index, layout: PairLayout) -> MatchedPrior:
    """Look up each pair in `source`: in both orders, unless both it and `layout` are directed."""
    check_distinct(source.row_labels)
    check_distinct(source.column_labels)
    text = to_text(names)
    node_rows = source.row_labels.get_indexer(text)
    node_columns = source.column_labels.get_indexer(text)
    rows = layout.row_nodes
    columns = layout.column_nodes
    values = gather_values(source.matrix, node_rows[rows], node_columns[columns], layout)
    # Two sides with common names, such as knock-outs and genes, make an order meaningful.
    is_ordered = layout.name == "directed" or not text.is_unique
    if source.is_undirected or not is_ordered:
        transposed = gather_values(source.matrix.T, node_columns[rows], node_rows[columns], layout)
        np.fmax(values, transposed, out=values)
    return count_unmatched(values, source.row_labels.append(source.column_labels).unique(), names)


def gather_values(
    matrix: Any, rows: np.ndarray, columns: np.ndarray, layout: PairLayout
) -> np.ndarray:
    """Return the absolute value in `matrix` of each pair of `layout`, or 0.

    `rows` and `columns` are the indices in `matrix` of those of `layout`, and −1 where absent.
    """
    values = np.zeros(layout.pair_count, np.float32)
    if sparse.issparse(matrix):
        matrix = sparse.csr_array(matrix)
    is_absent = columns < 0
    stop = 0
    for index, row in enumerate(rows):
        first = index + 1 if layout.name == "symmetric" else 0
        start, stop = stop, stop + len(columns) - first
        if row < 0:
            continue
        if sparse.issparse(matrix):
            span = slice(matrix.indptr[row], matrix.indptr[row + 1])
            entries = np.bincount(matrix.indices[span], matrix.data[span], matrix.shape[1])
        else:
            entries = matrix[row]
        magnitudes = np.where(is_absent[first:], 0, np.abs(entries[columns[first:]]))
        # A listed value stays positive and finite in single precision.
        values[start:stop] = np.where(magnitudes > 0, magnitudes.clip(1e-37, 1e37), 0)
    return values


def count_unmatched(values: np.ndarray, labels: pd.Index, names: pd.Index) -> MatchedPrior:
    """Return `values` with the mismatch of a prior's `labels` and the nodes' `names`."""
    text = to_text(names)
    is_covered = text.isin(labels)
    if len(labels) and not is_covered.any():
        raise ValueError(
            f"none of its names, such as {join_names(labels[:3])}, is that of a node, such as "
            f"{join_names(text[:3])}; use the same identifiers in both"
        )
    return MatchedPrior(values, labels[~labels.isin(text)], int(np.count_nonzero(~is_covered)))


def to_index(labels: Any) -> pd.Index:
    return pd.Index(list(labels), dtype=object, tupleize_cols=False)


def to_text(labels: Any) -> pd.Index:
    """Return `labels` as text, because a file's names are text even where the nodes are numbers."""
    return to_index(
        str(int(label) if isinstance(label, float) and label.is_integer() else label)
        for label in labels
    )
