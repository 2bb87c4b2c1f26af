"""The matrices of weights from which the search proposes starts and splits."""

import numpy as np
from scipy import sparse

from beamcore._base.jit import kernel
from nsbm.models.mixture.binned import BinnedScores
from nsbm.models.mixture.code_matrix import CodeMatrix
from nsbm.models.search.initialization import Weights, build_default_starts

# Above this number of nodes, the weights are sparse, with about `SPARSE_DEGREE` entries in a row.
MAX_DENSE_NODES = 400
SPARSE_DEGREE = 64


def build_weights(binned: BinnedScores, signed: bool) -> Weights:
    """Return each pair's probability of an edge, with the sign of its score if `signed`.

    Signed weights also separate blocks that differ only in sign. For independent scores they are
    the scores themselves, which reveal dense blocks of weak edges but would reveal dependence too.
    """
    values = binned.edge_probabilities
    if signed and binned.independent:
        values = binned.clipped_centres
    elif signed:
        values = values * np.sign(binned.bins.centres)
    if binned.node_count > MAX_DENSE_NODES:
        return build_sparse_weights(binned, values, SPARSE_DEGREE)
    values = values - values @ binned.counts / binned.counts.sum()
    codes = binned.codes
    matrix = np.r_[values, 0].astype(np.float32).take(codes.matrix)
    if codes.is_symmetric:
        return matrix
    upper = np.pad(matrix, [(0, codes.column_count), (codes.row_count, 0)])
    return upper + upper.T


def build_starts(
    codes: CodeMatrix, weights: Weights, rng: np.random.Generator, max_blocks: int
) -> list[np.ndarray]:
    """Return the initial partitions from `weights`. No block has both rows and columns."""
    if codes.is_symmetric:
        return build_default_starts(weights, rng, max_blocks)
    rows = slice(codes.row_count)
    columns = slice(codes.row_count, None)
    by_side = [
        build_default_starts(matrix, rng, max_blocks // 2)
        for matrix in (weights[rows, columns], weights[columns, rows])
    ]
    # The starts go from fine to coarse, and the side with fewer repeats its finest.
    start_count = max(map(len, by_side))
    row_starts, column_starts = (
        starts[:1] * (start_count - len(starts)) + starts for starts in by_side
    )
    return [
        np.r_[row_labels, max_blocks + column_labels]
        for row_labels, column_labels in zip(row_starts, column_starts, strict=True)
    ]


def build_sparse_weights(binned: BinnedScores, values: np.ndarray, degree: int) -> sparse.csr_array:
    """Return about `degree` entries in a row, from the bins with the largest absolute `values`."""
    p = binned.node_count
    order = np.argsort(-np.abs(values), kind="stable")
    entry_counts = 2 * binned.counts[order].cumsum()
    last_rank = min(entry_counts.searchsorted(degree * p / 2), len(order) - 1)
    selected_codes = order[: last_rank + 1]
    code_weights = np.zeros(binned.bins.count + 1, np.float32)
    code_weights[selected_codes] = values[selected_codes]
    stride = max(int(entry_counts[last_rank] / (degree * p)), 1)
    capacity = int(entry_counts[last_rank]) // 2 // stride + 1
    codes = binned.codes
    rows, columns = _find_weighted_pairs(
        codes.matrix, codes.is_symmetric, code_weights, stride, capacity
    )
    entries = code_weights[codes.matrix[rows, columns]]
    upper = sparse.csr_array((entries, (rows, codes.first_column + columns)), shape=(p, p))
    return upper + upper.T


@kernel
def _find_weighted_pairs(
    codes: np.ndarray, is_symmetric: bool, code_weights: np.ndarray, stride: int, capacity: int
) -> np.ndarray:
    """Return the endpoints of every `stride`-th pair whose entry of `code_weights` is not 0."""
    endpoints = np.empty((2, capacity), np.int32)
    pair_count = 0
    for row in range(len(codes)):
        for column in range(row + 1 if is_symmetric else 0, codes.shape[1]):
            if code_weights[codes[row, column]]:
                endpoints[0, pair_count // stride] = row
                endpoints[1, pair_count // stride] = column
                pair_count += 1
    return endpoints[:, : pair_count // stride]
