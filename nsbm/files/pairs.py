"""Read data on pairs of nodes: a matrix of statistics, or an edge list."""

import re
from collections.abc import Sequence
from functools import partial
from typing import Any, Unpack

import numpy as np
import pandas as pd
from scipy import sparse

from beamcore._base.errors import EntryPoint, Parameter, ParameterError
from beamcore._base.messages import warn
from beamcore._base.tables.id_columns import is_id_column
from nsbm.files import layout
from nsbm.files.arrays import is_array_file, load_matrix
from nsbm.files.cells import parse_numeric_markers
from nsbm.files.endpoints import extract_pairs, find_column, parse_node_names, select_node_columns
from nsbm.files.labels import load_labels
from nsbm.files.loading import load_sheet
from nsbm.files.matrices import extract_rectangular_matrix, extract_square_matrix
from nsbm.files.opening import add_path_context
from nsbm.files.options import FilePath, Format, FormatOptions
from nsbm.files.sheet import Sheet
from nsbm.inputs import edge_lists
from nsbm.inputs.pair_names import parse_pair_names

WEIGHT_HEADERS = ("weight", "weights", "value", "count")
_NON_WEIGHT_HEADER = re.compile(r"(.*[ _.])?(time(stamp)?|date|year|type|relation|layer|key)", re.I)


def read_matrix(
    source: FilePath,
    *,
    value: str | None = None,
    endpoints: Sequence[str] | None = None,
    rectangular: bool = False,
    **format_options: Unpack[FormatOptions],
) -> pd.DataFrame | np.ndarray:
    """Read one statistic for each pair of nodes, in a layout that ``nsbm.infer`` accepts.

    Parameters
    ----------
    source : str or path-like
        A square matrix or one triangle, with or without labels; a list of pairs with their
        statistics; or a condensed vector. The file formats are those of ``read_table``.
    value : str, optional
        The column of statistics, if a list of pairs has several.
    endpoints : sequence of two str, optional
        The columns that name the two nodes in a list of pairs, by name or by number from 1. By
        default they have headers such as ``node1`` and ``node2``, or are the first two.
    rectangular : bool, default False
        Whether the rows and the columns can name different nodes, as in a bipartite screen.
    **format_options
        As for ``read_table``.

    Returns
    -------
    DataFrame or ndarray
        A labelled matrix; a DataFrame with the columns ``source``, ``target`` and ``statistic``;
        or an array, for a vector or a .npy, .npz, .mat or dense .mtx file.

    Raises
    ------
    ValueError
        If the file has none of these layouts, or is malformed, ambiguous or too large.
    OSError
        If the file cannot be opened.

    Examples
    --------
    >>> import pathlib, tempfile, nsbm
    >>> with tempfile.TemporaryDirectory() as directory:
    ...     path = pathlib.Path(directory, "pairs.csv")
    ...     _ = path.write_text("from,to,z\\na,b,4.5\\na,c,0.2\\nb,c,-1.1\\n")
    ...     pairs = nsbm.files.read_matrix(path)
    >>> pairs.statistic.tolist()
    [4.5, 0.2, -1.1]
    """
    with add_path_context(source):
        file_format = Format(**format_options)
        is_pair_list = value is not None or endpoints is not None
        if is_array_file(source):
            if is_pair_list:
                raise ValueError(
                    "an array has no named columns: name none, or give a list of pairs"
                )
            return _load_dense_statistics(source, file_format)
        sheet = _load_pair_sheet(source, file_format, endpoints, is_edge_list=False)
        if endpoints is None and (named_vector := _extract_named_vector(sheet)) is not None:
            return named_vector
        columns = sheet.find_used_columns()
        if len(columns) == 2 and sheet.header_row and not sheet.names[columns[0]]:
            columns = columns[1:]  # a vector with row numbers
        is_row_vector = sheet.row_count == 1 and not sheet.get_text_mask(columns[0]).any()
        if (len(columns) == 1 or is_row_vector) and not (rectangular or is_pair_list):
            return sheet.get_numbers(columns).ravel()
        if not is_pair_list:
            is_square = len(columns) - sheet.row_count in (0, 1, 2)
            if not (rectangular or is_square) and parse_pair_names(sheet.names):
                raise ParameterError(
                    "the headers name pairs, so each row is the matrix of one subject: use ",
                    EntryPoint("infer_groups"),
                )
            if rectangular and not _is_bipartite_edge_list(sheet):
                return extract_rectangular_matrix(sheet)
            if not _is_edge_list(sheet):
                return extract_square_matrix(sheet)
        pairs, other_columns = extract_pairs(sheet, endpoints, is_bipartite=rectangular)
        statistic_column = _find_statistic_column(sheet, other_columns, value)
        pairs = pairs.assign(statistic=sheet.get_numbers([statistic_column]).ravel())
        pairs.attrs["value_name"] = sheet.names[statistic_column]
        return pairs


def _load_dense_statistics(source: FilePath, file_format: Format) -> np.ndarray:
    """Return the array in `source`, with NaN for the numbers in `file_format.na`."""
    array = load_matrix(source, file_format.array)
    if sparse.issparse(array):
        raise ParameterError(
            "a sparse matrix does not say whether its absent pairs are zero or untested: save a "
            "dense one with NaN for untested pairs, or for a graph use ",
            EntryPoint("cluster"),
        )
    codes = parse_numeric_markers(file_format.na)
    return np.where(np.isin(array, codes), np.nan, array) if codes else array


def read_edges(
    source: FilePath,
    *,
    endpoints: Sequence[str] | None = None,
    weight: str | None = None,
    bipartite: bool = False,
    **format_options: Unpack[FormatOptions],
) -> pd.DataFrame:
    """Read an edge list, for ``nsbm.cluster``.

    Parameters
    ----------
    source : str or path-like
        A file with one edge in each row. It is delimited text, in which "#" and "%" start a
        comment, or an Excel or Parquet file.
    endpoints : sequence of two str, optional
        The endpoint columns, by name or by number from 1. By default they have headers such as
        ``source`` and ``target``, or are the first two if those draw on one set of names.
    weight : str, optional
        The column of weights, or "none". By default it is ``weight``, or the only other column.
    bipartite : bool, default False
        Whether the two endpoints come from different sets of names.
    **format_options
        As for ``read_table``.

    Returns
    -------
    DataFrame
        The columns ``source`` and ``target``, and ``weight`` if the file has weights. Node names
        are text, unless all are integers without leading zeros.

    Raises
    ------
    ValueError
        If the file is not an edge list, or is malformed, ambiguous or too large.
    OSError
        If the file cannot be opened.

    Examples
    --------
    >>> import pathlib, tempfile, nsbm
    >>> with tempfile.TemporaryDirectory() as directory:
    ...     path = pathlib.Path(directory, "edges.txt")
    ...     _ = path.write_text("a b\\nb c\\n")
    ...     edges = nsbm.files.read_edges(path)
    >>> edges.to_numpy().tolist()
    [['a', 'b'], ['b', 'c']]
    """
    with add_path_context(source):
        sheet = _load_pair_sheet(source, Format(**format_options), endpoints, is_edge_list=True)
        if endpoints is None and not edge_lists.find_named_endpoints(sheet.names):
            _check_edge_list_shape(sheet)
        edges, other_columns = extract_pairs(sheet, endpoints, is_bipartite=bipartite)
        if weight == "none":
            return edges
        weights = _parse_attribute_weights(sheet, other_columns, weight or "weight")
        if weights is not None:
            return edges.assign(weight=weights)
        weight_column = (
            find_column(sheet, weight) if weight else _find_weight_column(sheet, other_columns)
        )
        if unused_columns := [index for index in other_columns if index != weight_column]:
            names = sheet.describe_columns(unused_columns)
            warn(f"left out column {names}: each row counts as one edge")
        if weight_column is None:
            return edges
        return edges.assign(weight=sheet.get_numbers([weight_column]).ravel())


def _check_edge_list_shape(sheet: Sheet) -> None:
    """Raise ParameterError if `sheet` looks like an adjacency matrix or like measurements."""
    columns = sheet.find_used_columns()
    text_count = sum(sheet.is_text_column(index) for index in columns)
    if text_count > 1:
        return
    if sheet.row_count > 3 and len(columns) - sheet.row_count in (0, 1):
        raise ParameterError(
            "the table is square: list the edges, or read an adjacency matrix with ",
            EntryPoint("files.read_matrix"),
        )
    if len(columns) > 3 and not _is_edge_list(sheet):
        raise ParameterError(
            f"the table looks like measurements: choose two of {sheet.describe_columns(columns)} "
            "with ",
            Parameter("endpoints"),
            ", read an adjacency matrix with ",
            EntryPoint("files.read_matrix"),
            ", or for samples by variables use ",
            EntryPoint("infer_ggm"),
        )


def read_nodes(source: FilePath, graph: Any, **format_options: Unpack[FormatOptions]) -> pd.Index:
    """Read the first column of `source`, under a header, as node names of the type in `graph`."""
    with add_path_context(source):
        is_table = isinstance(graph, pd.DataFrame)
        nodes = pd.Index([*graph.source, *graph.target] if is_table else list(graph))
        sheet = load_labels(source, Format(**format_options))
        column = 1 if not sheet.names[0] and len(sheet.names) > 1 else 0
        if sheet.names[column] in set(map(str, nodes.unique())):
            raise ValueError(
                "the file starts with a node: put a header such as 'node' above the names"
            )
        if nodes.dtype.kind == "i":
            (names,) = parse_node_names(sheet, [column])
            return pd.Index(names)
        return pd.Index(sheet.get_cells(column))


def is_pair_list_file(source: FilePath, **format_options: Unpack[FormatOptions]) -> bool:
    """Return whether the table `source` has a row for each pair, and is not a matrix."""
    with add_path_context(source):
        sheet = _load_pair_sheet(source, Format(**format_options), None, is_edge_list=False)
        return len(sheet.find_used_columns()) == 2 or _is_bipartite_edge_list(sheet)


def _load_pair_sheet(
    source: FilePath, file_format: Format, endpoints: Sequence[str] | None, *, is_edge_list: bool
) -> Sheet:
    """Load `source`, keeping as text the columns that can hold nodes, such as `endpoints`."""
    find_header = layout.find_edge_list_header if is_edge_list else layout.find_matrix_header
    return load_sheet(
        source,
        file_format,
        partial(select_node_columns, endpoints),
        find_header=partial(layout.find_pair_header, endpoints, find_header),
        is_edge_list=is_edge_list,
    )


def _extract_named_vector(sheet: Sheet) -> pd.DataFrame | None:
    """Return the pairs of a row or a column whose labels are such as "A|B", or None."""
    columns = sheet.find_used_columns()
    if sheet.row_count == 1 and sheet.header_row:
        named_pairs = parse_pair_names(sheet.names[index] for index in columns)
        if named_pairs is None:
            return None
        values = sheet.get_numbers([columns[index] for index in named_pairs.columns]).ravel()
    elif len(columns) == 2 and sheet.get_text_mask(columns[0]).all():
        named_pairs = parse_pair_names(sheet.get_cells(columns[0]))
        if named_pairs is None or len(named_pairs.columns) < sheet.row_count:
            return None
        values = sheet.get_numbers(columns[1:]).ravel()
    else:
        return None
    _, sources, targets, names = named_pairs
    table = pd.DataFrame({"source": names[sources], "target": names[targets], "statistic": values})
    table.attrs["value_name"] = sheet.names[columns[1]] if len(columns) == 2 else ""
    return table


def _parse_attribute_weights(sheet: Sheet, columns: list[int], name: str) -> np.ndarray | None:
    """Return the attribute `name` if `columns` hold the "{'weight': 2}" that networkx writes."""
    if not columns or not all(cell.startswith("{") for cell in sheet.get_cells(columns[0])):
        return None
    pattern = re.compile(rf"'{re.escape(name)}': ?(?:np\.\w+\()?([-+.\de]+)")
    rows = zip(*(sheet.get_cells(index) for index in columns), strict=True)
    matches = (pattern.search(" ".join(row)) for row in rows)
    return np.array([float(match[1]) if match else 1.0 for match in matches])


def _is_bipartite_edge_list(sheet: Sheet) -> bool:
    """Return whether `sheet` lists pairs, given that a matrix of integers can have any shape."""
    columns = sheet.find_used_columns()
    if edge_lists.find_named_endpoints(sheet.names):
        return True
    if any(sheet.get_text_mask(index).mean() > 0.5 for index in columns[1:]):
        return True
    return len(columns) == 3 and not sheet.header_row and _is_edge_list(sheet)


def _is_edge_list(sheet: Sheet) -> bool:
    """Return whether `sheet` has a row for each pair of nodes."""
    headers = sheet.names[: sheet.find_used_columns()[-1] + 1]
    endpoint_columns = edge_lists.find_endpoint_columns(headers)
    is_text = all(sheet.get_text_mask(index).mean() > 0.5 for index in endpoint_columns)

    def get_column_type(index: int) -> edge_lists.ColumnType:
        # Both endpoints get one type, because names such as "007" can dominate one column only.
        return "text" if is_text else edge_lists.classify_numbers(sheet.values[:, index])

    return edge_lists.is_edge_list(headers, sheet.row_count, get_column_type, max_column_count=None)


def _find_statistic_column(sheet: Sheet, candidates: list[int], name: str | None) -> int:
    """Return the index of column `name` of `sheet`, or by default of one of `candidates`."""
    if name is not None:
        return find_column(sheet, name)
    if not candidates:
        raise ParameterError(
            "the file lists pairs without statistics: add a third column, or use ",
            EntryPoint("cluster"),
        )
    if len(candidates) == 1:
        return candidates[0]
    if "statistic" in sheet.names:
        return sheet.find_column("statistic")
    raise ParameterError(
        f"choose the column of statistics among {sheet.describe_columns(candidates)} with ",
        Parameter("value"),
    )


def _find_weight_column(sheet: Sheet, candidates: list[int]) -> int | None:
    """Return the first of `candidates` with a weight's header, or a single numeric one, or None."""
    for index in candidates:
        if sheet.names[index].lower() in WEIGHT_HEADERS:
            return index
    if len(candidates) != 1 or sheet.get_text_mask(index := candidates[0]).any():
        return None
    name = sheet.names[index]
    is_id = is_id_column(name or None, sheet.values[:, index], is_first=False)
    if is_id or _NON_WEIGHT_HEADER.fullmatch(name):
        return None
    warn(
        f"took column {sheet.describe_columns([index])} for the weights: to ignore it, specify ",
        Parameter("weight", "none"),
    )
    return index
