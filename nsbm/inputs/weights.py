"""Validation of the weights of an observed graph, and their combination for repeated edges."""

import numpy as np
import pandas as pd
from scipy import sparse

from beamcore._base.errors import Parameter, ParameterError
from beamcore._base.messages import join_names

WEIGHT_TYPES = ("real", "count", "auto")
# Above this, the log-gamma functions of sums of counts lose the precision that the search needs.
MAX_COUNT = 1e9
# Weights that differ by less than this fraction of the largest one differ by rounding error.
_RELATIVE_TOLERANCE = 1e-6


def check_weight_type(weight_type: str | None, binarize: bool) -> None:
    """Raise ParameterError unless `weight_type` is valid, and None if `binarize`."""
    if not (weight_type is None or (isinstance(weight_type, str) and weight_type in WEIGHT_TYPES)):
        raise ParameterError(
            Parameter("weight_type"),
            f" must be None or one of {', '.join(WEIGHT_TYPES)}; got {weight_type!r}",
        )
    if binarize and weight_type not in (None, "auto"):
        raise ParameterError(
            Parameter("binarize", True),
            " drops the weights that ",
            Parameter("weight_type", weight_type),
            " models; pass only one of them",
        )


def resolve_weight_type(
    entries: sparse.coo_array, names: pd.Index, weight_type: str | None, binarize: bool
) -> str | None:
    """Return "real", "count" or None for the non-zero `entries`; raise if they do not fit it."""
    weights = entries.data

    def describe_first(mask: np.ndarray) -> str:
        index = mask.argmax()
        return f"the pair {_format_pair(entries, index, names)} has {weights[index]:.12g}"

    if np.isnan(weights).any():
        pair = _format_pair(entries, np.isnan(weights).argmax(), names)
        raise ValueError(
            f"the weight of the pair {pair} is missing or text; set it to a number, or to 0 for "
            "no edge"
        )
    if binarize or (weight_type in (None, "auto") and (weights == 1).all()):
        return None
    is_count = (weights > 0) & (weights <= MAX_COUNT) & (weights == np.round(weights))
    detected_type = "count" if is_count.all() else "real"
    if weight_type is None:
        raise ParameterError(
            f"the graph is weighted: {describe_first(weights != 1)}; pass ",
            Parameter("weight_type", detected_type),
            " to model the weights, or ",
            Parameter("binarize", True),
            " to count every non-zero one as an edge",
        )
    if np.isinf(weights).any():
        raise ValueError(f"weights must be finite, but {describe_first(np.isinf(weights))}")
    if weight_type == "count" and detected_type != "count":
        raise ParameterError(
            Parameter("weight_type", "count"),
            f" takes integers from 0 to {MAX_COUNT:,.0f}, but {describe_first(~is_count)}; pass ",
            Parameter("weight_type", "real"),
        )
    return detected_type if weight_type == "auto" else weight_type


def combine_repeats(
    entries: sparse.coo_array, names: pd.Index, weight_type: str | None
) -> sparse.csr_array:
    """Return the matrix of `entries`. Repeated counts add up, and real weights must be equal."""
    matrix = entries.tocsr()
    if weight_type is None:
        return binarize_matrix(matrix)
    if weight_type == "count" or matrix.nnz == entries.nnz:
        return matrix
    keys = entries.row.astype(np.int64) * entries.shape[0] + entries.col
    _, first_indices, inverse = np.unique(keys, return_index=True, return_inverse=True)
    _check_equal_weights(entries, entries.data[first_indices[inverse]], names)
    endpoints = entries.row[first_indices], entries.col[first_indices]
    return sparse.csr_array((entries.data[first_indices], endpoints), shape=entries.shape)


def check_reversed_repeats(matrix: sparse.csr_array, names: pd.Index) -> None:
    """Raise ValueError if an edge of `matrix` also occurs reversed, with another weight."""
    reciprocal = matrix.multiply(binarize_matrix(matrix).T).tocoo()
    if reciprocal.nnz:
        _check_equal_weights(reciprocal, matrix[reciprocal.col, reciprocal.row], names)


def binarize_matrix(matrix: sparse.csr_array) -> sparse.csr_array:
    """Return a matrix with 1 at each stored entry of `matrix`."""
    structure = matrix.copy()
    structure.data[:] = 1
    return structure


def has_symmetric_values(matrix: sparse.csr_array) -> bool:
    """Return whether `matrix` equals its transpose, up to rounding error."""
    return bool(abs(matrix - matrix.T).max() <= _RELATIVE_TOLERANCE * abs(matrix).max())


def drop_direction(matrix: sparse.csr_array, is_additive: bool) -> sparse.csr_array:
    """Return the symmetric `matrix`. Opposite edges add up if `is_additive`, or are averaged."""
    total = matrix + matrix.T
    if is_additive:
        return total
    structure = binarize_matrix(matrix)
    return total.multiply((structure + structure.T).power(-1)).tocsr()


def _check_equal_weights(entries: sparse.coo_array, others: np.ndarray, names: pd.Index) -> None:
    """Raise ValueError if the weights of `entries` differ from `others`, those of their repeats."""
    weights = entries.data
    differs = np.abs(weights - others) > _RELATIVE_TOLERANCE * np.abs(weights).max()
    if differs.any():
        index = differs.argmax()
        raise ValueError(
            f"the pair {_format_pair(entries, index, names)} is repeated with the weights "
            f"{others[index]:g} and {weights[index]:g}; keep one row for each pair"
        )


def _format_pair(entries: sparse.coo_array, index: np.intp, names: pd.Index) -> str:
    return join_names(names[[entries.row[index], entries.col[index]]])
