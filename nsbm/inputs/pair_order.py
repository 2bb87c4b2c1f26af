"""The orders in which programs list the entries of a symmetric matrix in a vector."""

import numpy as np

from beamcore._base import pairs
from beamcore._base.errors import Parameter, ParameterError
from nsbm.inputs.condensed import allocate_pairs

# Each is named after the function that made the vector: "upper" would be ambiguous, because numpy
# reads a triangle by rows and R by columns.
PAIR_ORDERS = ("triu_indices", "tril_indices", "lower.tri", "upper.tri", "nilearn")
_CONDENSED_ORDERS = ("triu_indices", "lower.tri")
# Up to this length, all orders without a diagonal are the same.
_MAX_UNAMBIGUOUS_LENGTH = 3


def check_pair_order(pair_order: str | None) -> None:
    """Raise ParameterError unless `pair_order` is None or one of `PAIR_ORDERS`."""
    if pair_order not in (None, *PAIR_ORDERS):
        raise ParameterError(
            Parameter("pair_order"),
            f" must be one of {', '.join(PAIR_ORDERS)}; got {pair_order!r}.",
        )


def condense_vector(values: np.ndarray, pair_order: str | None, *, compact: bool) -> np.ndarray:
    """Return a new condensed vector of `values`, which are in `pair_order`.

    `compact` is passed to `allocate_pairs`.
    """
    check_pair_order(pair_order)
    diagonal_length = int(pair_order == "nilearn")
    row_count = pairs.count_nodes(len(values))
    if pairs.count_pairs(row_count) != len(values):
        raise ValueError(
            "A vector must hold one triangle of a matrix, such as "
            f"{pairs.count_pairs(row_count):,} or {pairs.count_pairs(row_count + 1):,} values; "
            f"got {len(values):,}."
        )
    if pair_order is None and len(values) > _MAX_UNAMBIGUOUS_LENGTH:
        raise ParameterError(
            "A vector does not say which pair each value belongs to. Pass ",
            Parameter("pair_order", "triu_indices"),
            " for (1,2), (1,3), (1,4), as from scipy's squareform or R's lower.tri; ",
            Parameter("pair_order", "tril_indices"),
            " for (1,2), (1,3), (2,3), as from R's upper.tri or nilearn without the diagonal; or ",
            Parameter("pair_order", "nilearn"),
            " for (1,1), (1,2), (2,2), with the diagonal.",
        )
    p = row_count - diagonal_length
    vector = allocate_pairs(p, compact=compact)
    with np.errstate(over="ignore"):
        if pair_order in _CONDENSED_ORDERS:
            vector[:] = values
            return vector
        starts = pairs.compute_row_starts(p)
        lower_starts = np.cumsum(np.r_[0, np.arange(p - 1) + diagonal_length])
        for node in range(p - 1):
            vector[starts[node] : starts[node + 1]] = values[lower_starts[node + 1 :] + node]
    return vector
