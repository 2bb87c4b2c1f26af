"""Conversion of a table of pairs and their statistics to a vector."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from beamcore._base.errors import Parameter, ParameterError
from beamcore._base.messages import join_names
from beamcore._base.square_matrix import compute_discrepancies
from nsbm.inputs.condensed import allocate_pairs, format_pair, to_float_array
from nsbm.inputs.edge_lists import find_endpoint_columns, is_edge_frame, normalize_headers
from nsbm.inputs.pair_layout import PairLayout, SymmetricLayout


class PairList(NamedTuple):
    """The names of the endpoints, and the value, of each listed pair."""

    sources: pd.Index
    targets: pd.Index
    values: np.ndarray


def extract_pair_list(values: Any) -> PairList | None:
    """Return the pairs of `values` if it is a table of pairs or a stacked Series, or else None."""
    if sparse.issparse(values):
        raise TypeError(
            "A sparse matrix does not say whether its absent pairs are zero or untested; "
            "pass a dense matrix with the value of every tested pair, and NaN elsewhere."
        )
    if isinstance(values, pd.Series) and values.index.nlevels == 2:
        sources, targets = map(values.index.get_level_values, (0, 1))
        return PairList(sources, targets, to_float_array(values))
    if not (isinstance(values, pd.DataFrame) and values.shape[1] >= 3 and is_edge_frame(values)):
        return None
    endpoints = find_endpoint_columns(values.columns.tolist())
    headers = normalize_headers(values.columns)
    value_columns = [index for index in range(len(headers)) if index not in endpoints]
    if len(value_columns) > 1:
        named = [index for index in value_columns if headers[index] == "statistic"]
        if len(named) != 1:
            raise ValueError(
                "The table of pairs has several columns of values, "
                f"{join_names(values.columns[value_columns])}; "
                "keep one, or name the one to use 'statistic'."
            )
        value_columns = named
    sources, targets = (pd.Index(values.iloc[:, index]) for index in endpoints)
    return PairList(sources, targets, to_float_array(values.iloc[:, value_columns[0]]))


def condense_pairs(pair_list: PairList, *, compact: bool) -> tuple[np.ndarray, pd.Index]:
    """Return the condensed vector of `pair_list`, with NaN for unlisted pairs, and the node names.

    `compact` is passed to `allocate_pairs`.
    """
    sources, targets, values = pair_list
    codes, names = factorize_names(sources.append(targets), len(values))
    vector = allocate_pairs(len(names), compact=compact)
    layout = SymmetricLayout(len(names))
    fill_pairs(vector, layout.to_indices(*codes.reshape(2, -1)), values, names, layout)
    return vector, names


def factorize_names(endpoints: pd.Index, row_count: int) -> tuple[np.ndarray, pd.Index]:
    """Return the node of each of `endpoints`, from columns of `row_count` rows, and the names.

    Integer names are sorted. Other names are in their order of appearance.
    """
    codes, names = pd.factorize(endpoints, sort=endpoints.dtype.kind in "iu")
    if (codes < 0).any():
        row = np.argmax(codes < 0) % row_count + 1
        raise ValueError(f"Row {row:,} of the table of pairs lacks a node's name; fill or drop it.")
    return codes, pd.Index(names.tolist(), tupleize_cols=False)


def fill_pairs(
    vector: np.ndarray, indices: np.ndarray, values: np.ndarray, names: pd.Index, layout: PairLayout
) -> None:
    """Set `vector` to `values` at the non-negative `indices`, and to NaN elsewhere."""
    is_tested = (indices >= 0) & ~np.isnan(values)
    indices = indices[is_tested]
    values = values[is_tested]
    vector[:] = np.nan
    with np.errstate(over="ignore", invalid="ignore"):
        vector[indices] = values
        discrepancies = compute_discrepancies(vector[indices], values.astype(vector.dtype))
    if discrepancies.any():
        worst = discrepancies.argmax()
        advice = (", or pass ", Parameter("layout", "directed"), " if their order matters")
        raise ParameterError(
            f"The pair {format_pair(indices[worst], names, layout)} is listed with two values, "
            f"{values[worst]:.6g} and {vector[indices[worst]]:.6g}; keep one for each pair",
            *(advice if layout.name == "symmetric" else ()),
            ".",
        )
