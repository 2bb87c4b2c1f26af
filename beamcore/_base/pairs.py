"""Pairs of nodes. A condensed vector lists them in the order of `numpy.triu_indices(p, 1)`."""

import math
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse


def count_pairs(p: int) -> int:
    """Return the number of pairs among `p` nodes."""
    return p * (p - 1) // 2


def count_nodes(n_pairs: int) -> int:
    """Return the largest number of nodes that have at most `n_pairs` pairs."""
    return (1 + math.isqrt(1 + 8 * n_pairs)) // 2


def compute_row_starts(p: int) -> np.ndarray:
    """Return the row offsets for `p` nodes: pair (i, j) has index `starts[i] + j - i - 1`."""
    nodes = np.arange(p + 1, dtype=np.int64)
    return nodes * (2 * p - nodes - 1) // 2


def to_condensed_indices(rows: ArrayLike, columns: ArrayLike, p: int) -> np.ndarray:
    """Return the condensed indices of the pairs (`rows`, `columns`), given in either order."""
    low = np.minimum(rows, columns)
    high = np.maximum(rows, columns)
    return compute_row_starts(p)[low] + high - low - 1


def to_endpoints(indices: np.ndarray, p: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the rows and the columns, in the upper triangle, of the condensed `indices`."""
    starts = compute_row_starts(p)
    rows = np.searchsorted(starts, indices, side="right") - 1
    return rows, indices - starts[rows] + rows + 1


def find_incident_pairs(nodes: np.ndarray, p: int) -> np.ndarray:
    """Return the condensed indices of the `p` − 1 pairs of each of `nodes` in turn."""
    rows, others = np.nonzero(nodes[:, None] != np.arange(p))
    return to_condensed_indices(nodes[rows], others, p)


def split_rows(p: int, size: int) -> list[range]:
    """Partition the rows of the upper triangle into ranges of about `size` pairs each."""
    boundaries = np.searchsorted(compute_row_starts(p), np.arange(0, count_pairs(p), size))
    return [range(start, stop) for start, stop in pairwise(np.unique(np.r_[boundaries, p - 1]))]


def list_row_pairs(nodes: range, p: int) -> tuple[slice, np.ndarray, np.ndarray]:
    """Return the condensed slice, the rows and the columns of the pairs in the rows `nodes`."""
    starts = compute_row_starts(p)
    rows = np.arange(nodes.start, nodes.stop)
    span = slice(starts[nodes.start], starts[nodes.stop])
    lengths = p - 1 - rows
    columns = np.arange(span.start, span.stop) - np.repeat(starts[rows] - rows - 1, lengths)
    return span, np.repeat(rows, lengths), columns


def condense_matrix(matrix: np.ndarray) -> np.ndarray:
    """Return the strict upper triangle of `matrix`, which is square or the top rows of a square."""
    # `squareform` rejects other shapes, and would first copy a view or another memory layout.
    if matrix.shape[0] == matrix.shape[1] and matrix.flags.c_contiguous and matrix.base is None:
        return _convert_form(matrix)
    return np.concatenate([row[node + 1 :] for node, row in enumerate(matrix)])


def expand_vector(vector: np.ndarray, *, diagonal: float = 0) -> np.ndarray:
    """Return the symmetric matrix of the condensed `vector`, with `diagonal` on its diagonal."""
    matrix = _convert_form(vector)
    np.fill_diagonal(matrix, diagonal)
    return matrix


def build_adjacency(rows: np.ndarray, columns: np.ndarray, p: int) -> sparse.csr_array:
    """Return the symmetric 0/1 matrix of the distinct pairs (`rows`, `columns`)."""
    coordinates = np.r_[rows, columns].astype(np.int32), np.r_[columns, rows].astype(np.int32)
    return sparse.csr_array((np.ones(2 * len(rows), np.int64), coordinates), shape=(p, p))


def _convert_form(array: np.ndarray) -> np.ndarray:
    """Apply `squareform`, whose module is imported late to keep start-up fast."""
    from scipy.spatial.distance import squareform

    return squareform(array, checks=False)
