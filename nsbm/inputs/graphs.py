"""Validation of an observed graph: a networkx graph, an adjacency matrix or an edge list."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype
from scipy import sparse

from beamcore._base.errors import Parameter, ParameterError
from beamcore._base.messages import join_names, quote_name, warn
from beamcore._base.square_matrix import align_square_matrix, check_distinct
from nsbm.inputs import weights as edge_weights
from nsbm.inputs.edge_lists import (
    assess_endpoints,
    find_endpoint_columns,
    find_named_endpoints,
    is_edge_frame,
    normalize_headers,
)

MAX_NODES = 10_000_000
# An asymmetric edge list is directed if more than this fraction of its rows, and more than this
# count, also occur reversed.
_MIN_RECIPROCITY = 0.05
_MIN_RECIPROCAL_ROWS = 4
_BIPARTITE_ADVICE = (
    ". If the rows and the columns are two sets of nodes, pass ",
    Parameter("bipartite", True),
)


@dataclass(frozen=True, eq=False)
class Graph:
    """A 0/1 adjacency matrix without loops, from row to column if `directed`, and its nodes.

    `weights` has the structure of `adjacency`, unless `weight_type` is None. `sides` is 1 for the
    column nodes of a bipartite graph, and otherwise 0.
    """

    adjacency: sparse.csr_array
    names: pd.Index
    directed: bool
    dropped_loops: int
    dropped_repeats: int
    weights: sparse.csr_array | None
    weight_type: str | None
    sides: np.ndarray


class _RawEdges(NamedTuple):
    """The edges as given. "directed" and "undirected" are the layouts of networkx graphs."""

    sources: np.ndarray
    targets: np.ndarray
    weights: np.ndarray
    names: pd.Index
    layout: Literal["matrix", "table", "directed", "undirected"]
    sides: np.ndarray | None = None


def validate_graph(
    graph: Any,
    *,
    directed: bool | None = None,
    binarize: bool = False,
    nodes: Iterable[Hashable] | None = None,
    weight_type: str | None = None,
    bipartite: bool = False,
) -> Graph:
    """Validate `graph` and drop its loops and repeated edges. `nsbm.cluster` has the options."""
    edge_weights.check_weight_type(weight_type, binarize)
    edges = _extract_bipartite_edges(graph, directed, nodes) if bipartite else _extract_edges(graph)
    if nodes is not None:
        edges = _reindex_nodes(edges, _to_index(nodes))
    p = len(edges.names)
    if not 0 < p <= MAX_NODES:
        raise ValueError(f"a graph to cluster must have 1 to {MAX_NODES:,} nodes; got {p:,}")
    check_distinct(edges.names)
    is_loop = edges.sources == edges.targets
    loop_count = int(np.count_nonzero(np.nan_to_num(edges.weights[is_loop])))
    is_edge = ~is_loop & (edges.weights != 0)
    entries = sparse.coo_array(
        (edges.weights[is_edge], (edges.sources[is_edge], edges.targets[is_edge])), shape=(p, p)
    )
    weight_type = edge_weights.resolve_weight_type(entries, edges.names, weight_type, binarize)
    matrix = edge_weights.combine_repeats(entries, edges.names, weight_type)

    structure = edge_weights.binarize_matrix(matrix)
    reciprocal_count = structure.multiply(structure.T).nnz
    is_symmetric = reciprocal_count == matrix.nnz and edge_weights.has_symmetric_values(matrix)
    if edges.layout == "matrix":
        is_upper = entries.row < entries.col
        has_direction = not is_symmetric and is_upper.any() and not is_upper.all()
    elif edges.layout == "table":
        min_count = max(_MIN_RECIPROCITY * matrix.nnz, _MIN_RECIPROCAL_ROWS)
        has_direction = not is_symmetric and reciprocal_count > min_count
    else:
        has_direction = edges.layout == "directed"

    repeat_count = 0 if weight_type == "count" else entries.nnz - matrix.nnz
    is_directed = bool(has_direction if directed is None else directed)
    if edges.layout == "undirected" or not is_directed:
        has_reversed_repeats = edges.layout == "table" and not (is_symmetric or has_direction)
        if has_reversed_repeats and weight_type != "count":
            repeat_count += reciprocal_count // 2
            if directed is None:
                edge_weights.check_reversed_repeats(matrix, edges.names)
        is_additive = weight_type == "count" and (edges.layout == "directed" or not is_symmetric)
        matrix = edge_weights.drop_direction(matrix, is_additive)
    _warn_of_dropped_edges(loop_count, repeat_count)
    return Graph(
        adjacency=edge_weights.binarize_matrix(matrix),
        names=edges.names,
        directed=is_directed,
        dropped_loops=loop_count,
        dropped_repeats=repeat_count,
        weights=matrix if weight_type else None,
        weight_type=weight_type,
        sides=np.zeros(p, np.int64) if edges.sides is None else edges.sides,
    )


def _warn_of_dropped_edges(loop_count: int, repeat_count: int) -> None:
    phrases = [
        f"1 {noun}" if count == 1 else f"{count:,} {noun}s"
        for noun, count in (("loop", loop_count), ("repeated edge", repeat_count))
        if count
    ]
    if phrases:
        warn(f"dropped {' and '.join(phrases)}")


def _extract_edges(graph: Any) -> _RawEdges:
    if hasattr(graph, "is_multigraph"):  # This avoids importing networkx.
        return _convert_networkx(graph)
    if sparse.issparse(graph):
        return _convert_matrix(graph)
    graph = _convert_to_frame(graph)
    row_count, column_count = graph.shape
    is_numeric = all(map(is_numeric_dtype, graph.dtypes))
    if is_edge_frame(graph) or (column_count >= 2 and not is_numeric):
        return _convert_edge_list(graph)
    if not is_numeric or row_count != column_count:
        raise ParameterError(
            "an adjacency matrix must be square, and an edge table needs columns named source "
            f"and target; got {row_count:,} rows and {column_count:,} columns",
            *_BIPARTITE_ADVICE,
        )
    matrix, names = align_square_matrix(
        graph.to_numpy(float, na_value=np.nan),
        graph.index,
        graph.columns,
        reference="columns",
        match_default_labels=False,
    )
    return _convert_matrix(matrix)._replace(names=names)


def _extract_bipartite_edges(graph: Any, directed: bool | None, nodes: object) -> _RawEdges:
    """Return the undirected edges of `graph`, with the side of each node."""
    if directed:
        raise ParameterError(
            "a bipartite graph has no direction; omit ", Parameter("directed", True)
        )
    if nodes is not None:
        raise ParameterError(
            Parameter("nodes"),
            " does not give the sides of the nodes; with ",
            Parameter("bipartite", True),
            ", list an isolated node in a matrix, or in an edge of weight 0",
        )
    if hasattr(graph, "is_multigraph"):
        return _convert_bipartite_networkx(graph)
    if not sparse.issparse(graph):
        graph = _convert_to_frame(graph)
    if sparse.issparse(graph) or not _is_bipartite_edge_list(graph):
        is_frame = isinstance(graph, pd.DataFrame)
        row_names, column_names = graph.axes if is_frame else map(pd.RangeIndex, graph.shape)
        entries = _list_entries(graph.to_numpy(float, na_value=np.nan) if is_frame else graph)
        rows, columns, weights = entries.row, entries.col, entries.data.astype(float)
    else:
        edges = _convert_edge_list(graph, is_bipartite=True)
        rows, row_indices = pd.factorize(edges.sources)
        columns, column_indices = pd.factorize(edges.targets)
        row_names, column_names = edges.names[row_indices], edges.names[column_indices]
        weights = edges.weights
    side_sizes = [len(row_names), len(column_names)]
    if not min(side_sizes) or sum(side_sizes) > MAX_NODES:
        raise ValueError(
            f"a bipartite graph needs a node on each side, and at most {MAX_NODES:,} in all; got "
            f"{side_sizes[0]:,} and {side_sizes[1]:,}"
        )
    names = _join_side_names(row_names, column_names)
    sides = np.repeat(np.arange(2, dtype=np.int64), side_sizes)
    return _RawEdges(rows, columns + len(row_names), weights, names, "undirected", sides)


def _is_bipartite_edge_list(frame: pd.DataFrame) -> bool:
    """Return whether `frame` lists edges. Unnamed numeric columns are those of a matrix."""
    is_numeric = all(map(is_numeric_dtype, frame.dtypes))
    if not is_numeric and not is_edge_frame(frame):
        raise ValueError(
            "a bipartite matrix must be numeric, with the names of its rows as its index, and an "
            "edge table needs columns named source and target; got the columns "
            f"{join_names(frame.columns)}"
        )
    return not is_numeric or find_named_endpoints(frame.columns) is not None


def _join_side_names(row_names: pd.Index, column_names: pd.Index) -> pd.Index:
    """Return the names of both sides, with the side as a prefix if any name occurs on both."""
    if set(map(str, row_names)).isdisjoint(map(str, column_names)):
        return _to_index([*row_names, *column_names])
    prefixed_rows = [f"row:{name}" for name in row_names]
    return _to_index(prefixed_rows + [f"column:{name}" for name in column_names])


def _convert_bipartite_networkx(graph: Any) -> _RawEdges:
    """Return the edges of `graph`, whose node attribute "bipartite" is 0 or 1."""
    edges = _convert_networkx(graph)
    attributes = [side for _, side in graph.nodes(data="bipartite")]
    if set(attributes) != {0, 1}:
        raise ValueError(
            'each node of a bipartite networkx graph needs the attribute "bipartite", with 0 on '
            f"one side and 1 on the other; got {join_names(list(dict.fromkeys(attributes)))}"
        )
    sides = np.array(attributes, np.int64)
    is_within = sides[edges.sources] == sides[edges.targets]
    if is_within.any():
        index = is_within.argmax()
        pair = join_names(edges.names[[edges.sources[index], edges.targets[index]]])
        raise ValueError(f"the graph is not bipartite: the pair {pair} is an edge within one side")
    is_forward = sides[edges.sources] == 0
    return edges._replace(
        sources=np.where(is_forward, edges.sources, edges.targets),
        targets=np.where(is_forward, edges.targets, edges.sources),
        layout="undirected",
        sides=sides,
    )


def _convert_to_frame(graph: Any) -> pd.DataFrame:
    if isinstance(graph, list | tuple) and np.array(graph, object).ndim == 2:
        graph = pd.DataFrame(graph)
    if isinstance(graph, np.ndarray) and graph.ndim == 2:
        graph = pd.DataFrame(graph, copy=False)
    if not isinstance(graph, pd.DataFrame):
        raise TypeError(
            "the graph must be a networkx graph, a square matrix, or a table of source and "
            f"target; got {type(graph).__name__}"
        )
    return graph


def _list_entries(matrix: Any) -> sparse.coo_array:
    """Return the non-zero entries of the dense or sparse `matrix`, which must be real."""
    if matrix.dtype.kind == "c":
        raise ValueError(f"an adjacency matrix must be real; got dtype {matrix.dtype}")
    return sparse.coo_array(matrix)


def _convert_networkx(graph: Any) -> _RawEdges:
    node_indices = {node: index for index, node in enumerate(graph)}
    edges = graph.edges(data="weight", default=1)
    sources = np.array([node_indices[source] for source, _, _ in edges], np.int64)
    targets = np.array([node_indices[target] for _, target, _ in edges], np.int64)
    weights = _parse_weights(pd.Series([weight for _, _, weight in edges]))
    names = _to_index(graph)
    return _RawEdges(
        sources, targets, weights, names, "directed" if graph.is_directed() else "undirected"
    )


def _convert_matrix(matrix: Any) -> _RawEdges:
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]:
        raise ParameterError(
            f"an adjacency matrix must be square; got shape {matrix.shape}", *_BIPARTITE_ADVICE
        )
    entries = _list_entries(matrix)
    names = pd.RangeIndex(matrix.shape[0])
    return _RawEdges(entries.row, entries.col, entries.data.astype(float), names, "matrix")


def _find_evident_endpoints(table: pd.DataFrame, is_bipartite: bool) -> tuple[int, int]:
    """Return the endpoint columns of `table`; raise if neither names nor values identify them."""
    endpoint_columns = find_endpoint_columns(table.columns.tolist())
    candidates = table.iloc[:, endpoint_columns[0] :]
    if find_named_endpoints(table.columns) or candidates.shape[1] == 2 or table.empty:
        return endpoint_columns
    columns = [column.to_numpy() for _, column in candidates.items()]
    is_evident, best_pair = assess_endpoints(columns, is_bipartite=is_bipartite)
    if not is_evident and best_pair != (0, 1):
        raise ValueError(
            f"the endpoints are not evident among the columns {join_names(table.columns)} of the "
            "edge table; rename two of them to source and target, such as "
            f"{join_names(candidates.columns[list(best_pair)])}"
        )
    return endpoint_columns


def _convert_edge_list(table: pd.DataFrame, *, is_bipartite: bool = False) -> _RawEdges:
    endpoint_columns = _find_evident_endpoints(table, is_bipartite)
    endpoints = pd.concat([table.iloc[:, index] for index in endpoint_columns], ignore_index=True)
    if endpoints.isna().any():
        row = quote_name(table.index[endpoints.isna().argmax() % len(table)])
        raise ValueError(f"row {row} of the edge table lacks a source or a target; fill or drop it")
    if endpoints.dtype == object and len(endpoints.astype(str).unique()) < len(endpoints.unique()):
        endpoints = endpoints.astype(str)  # 7 in one column and "7" in the other are one node.
    row_major_order = np.arange(len(endpoints)).reshape(2, -1).T.ravel()
    codes, names = pd.factorize(endpoints.iloc[row_major_order])

    headers = normalize_headers(table.columns)
    others = [index for index in range(len(headers)) if index not in endpoint_columns]
    weights = np.ones(len(table))
    if "weight" in headers:
        weights = _parse_weights(table.iloc[:, headers.index("weight")])
    elif len(others) == 1 and is_numeric_dtype(table.dtypes.iloc[others[0]]):
        weights = _parse_weights(table.iloc[:, others[0]])
    return _RawEdges(codes[::2], codes[1::2], weights, _to_index(names), "table")


def _reindex_nodes(edges: _RawEdges, names: pd.Index) -> _RawEdges:
    """Return `edges` with the nodes `names`, which must include all of their own."""
    check_distinct(names)
    indices = names.get_indexer(edges.names)
    if (indices < 0).any():
        raise ParameterError(
            Parameter("nodes"), f" must list every node; add {join_names(edges.names[indices < 0])}"
        )
    return edges._replace(
        sources=indices[edges.sources], targets=indices[edges.targets], names=names
    )


def _parse_weights(weights: pd.Series) -> np.ndarray:
    return pd.to_numeric(weights, errors="coerce").to_numpy(float, na_value=np.nan)


def _to_index(names: Iterable[Hashable]) -> pd.Index:
    return pd.Index(list(names), tupleize_cols=False)
