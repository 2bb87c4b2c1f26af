"""Conversion of a square matrix, a triangle, a vector or a table of pairs to a condensed vector."""

from typing import Any

import numpy as np
import pandas as pd

from beamcore._base import pairs, square_matrix
from beamcore._base.errors import EntryPoint, Parameter, ParameterError, Part
from nsbm.inputs.condensed import allocate_pairs, format_pair, to_float_array
from nsbm.inputs.pair_order import condense_vector
from nsbm.inputs.pair_tables import condense_pairs, extract_pair_list

# The values, besides NaN, that software writes in the unused triangle of a matrix.
_FILL_VALUES = (0, 1)
LAYOUT_ADVICE = (
    ". If the rows and the columns are two sets of nodes, pass ",
    Parameter("layout", "bipartite"),
    "; for effects of the rows on the columns within one set, pass ",
    Parameter("layout", "directed"),
    "; for samples by variables, use ",
    EntryPoint("infer_ggm"),
    ".",
)


def condense_input(
    values: Any, *, compact: bool = False, pair_order: str | None = "triu_indices"
) -> tuple[np.ndarray, pd.Index]:
    """Return a new vector with one of `values` for each pair, and the names of the nodes.

    The vector has single precision if `compact` is set and the node count is large. `pair_order`
    applies if `values` is a vector, for which None is an error.
    """
    if pair_list := extract_pair_list(values):
        return condense_pairs(pair_list, compact=compact)
    array = to_float_array(values)
    if array.ndim == 1:
        vector = condense_vector(array, pair_order, compact=compact)
        return vector, pd.RangeIndex(pairs.count_nodes(len(vector)))
    if array.ndim != 2 or array.shape[0] != array.shape[1]:
        raise ParameterError(
            "Statistics must be a square matrix, a condensed vector, or a table with the columns "
            f"source, target and statistic; got the shape {array.shape}",
            *LAYOUT_ADVICE,
        )
    names: pd.Index = pd.RangeIndex(len(array))
    vector = allocate_pairs(len(array), compact=compact)
    if isinstance(values, pd.DataFrame):
        try:
            array, names = square_matrix.align_square_matrix(array, values.index, values.columns)
        except square_matrix.LabelMismatchError as error:
            raise ParameterError(*error.args, *LAYOUT_ADVICE) from None
    with np.errstate(over="ignore", invalid="ignore"):
        matrix = _move_values_to_upper_triangle(array, names)
        starts = pairs.compute_row_starts(len(matrix))
        for node, row in enumerate(matrix):
            vector[starts[node] : starts[node + 1]] = row[node + 1 :]
    return vector, names


def reorder_pairs(
    vector: np.ndarray, vector_names: pd.Index, names: pd.Index, subject: Part
) -> np.ndarray:
    """Return the condensed `vector` over the nodes `vector_names`, in the order of `names`.

    If either is a RangeIndex, nodes are matched by position. An error starts with `subject`.
    """
    if len(vector_names) != len(names):
        raise ParameterError(
            subject, f" must cover the same {len(names):,} nodes; got {len(vector_names):,}."
        )
    is_positional = isinstance(vector_names, pd.RangeIndex) or isinstance(names, pd.RangeIndex)
    if is_positional or vector_names.equals(names):
        return vector
    order = vector_names.get_indexer(names)
    if (order < 0).any():
        raise ParameterError(
            subject, f" must name the same nodes, but lacks {names[order < 0][0]!r}."
        )
    return pairs.condense_matrix(pairs.expand_vector(vector)[np.ix_(order, order)])


def _move_values_to_upper_triangle(matrix: np.ndarray, names: pd.Index) -> np.ndarray:
    """Return a matrix whose upper triangle has the values from either triangle of `matrix`."""
    if square_matrix.is_symmetric(matrix):
        return matrix
    if square_matrix.is_upper_triangle_empty(matrix.T, _FILL_VALUES):
        return matrix
    if square_matrix.is_upper_triangle_empty(matrix, _FILL_VALUES):
        return matrix.T
    if cell := square_matrix.find_largest_asymmetry(matrix):
        row, column = cell
        pair = format_pair(int(pairs.to_condensed_indices(row, column, len(names))), names)
        raise ParameterError(
            f"The matrix is not symmetric: the worst pair, {pair}, has "
            f"{matrix[row, column]:.6g} above the diagonal and {matrix[column, row]:.6g} "
            "below it. Pass one statistic for each pair, in one triangle or in both",
            *LAYOUT_ADVICE,
        )
    return np.where(np.isnan(matrix), matrix.T, matrix)
