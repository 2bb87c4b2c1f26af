"""The design effect: the factor by which dependent scores overstate the evidence for a block.

A node with a spurious correlation with one member of a module has one with all of its members.
"""

import numpy as np

from beamcore._base.jit import kernel
from nsbm.models.mixture.binned import BinnedScores
from nsbm.models.mixture.code_matrix import CodeMatrix, locate_codes


def compute_node_weights(binned: BinnedScores, labels: np.ndarray) -> np.ndarray:
    """Return for each node the reciprocal of the design effect of its block in `labels`."""
    scores = binned.clipped_centres
    score_effects = compute_design_effects(binned.codes, scores, labels)
    # In a module with both signs, only the squared scores show the dependence. Those are much less
    # correlated than the scores, so their design effect is squared.
    square_effects = compute_design_effects(binned.codes, scores**2, labels)
    return 1 / np.maximum(score_effects, square_effects**2)[labels]


def compute_design_effects(codes: CodeMatrix, values: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Return for each block the variance of a node's sum over it, relative to independence.

    `values` has the value of each of the `codes` but the last, which marks untested pairs.
    """
    block_count = int(labels.max()) + 1
    counts, sums, squares = _compute_row_moments(codes, values, labels, block_count)
    block_sums = np.zeros((block_count, block_count))
    block_counts = np.zeros((block_count, block_count))
    np.add.at(block_sums, labels, sums)
    np.add.at(block_counts, labels, counts)
    means = (block_sums / np.maximum(block_counts, 1))[labels]
    between_squares = ((sums - counts * means) ** 2 / np.maximum(counts, 1)).sum(axis=0)
    total_squares = (squares - 2 * means * sums + counts * means**2).sum(axis=0)
    mean_count = (block_counts > 0).sum(axis=0)
    between_df = (counts > 0).sum(axis=0) - mean_count
    total_df = counts.sum(axis=0) - mean_count
    return np.maximum(between_squares * total_df / np.maximum(total_squares * between_df, 1e-6), 1)


@kernel
def _compute_row_moments(
    codes: CodeMatrix, values: np.ndarray, labels: np.ndarray, block_count: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the number, the sum and the sum of squares of each node's `values` in each block."""
    counts = np.zeros((len(labels), block_count))
    sums = np.zeros((len(labels), block_count))
    squares = np.zeros((len(labels), block_count))
    for node in range(len(labels)):
        start, first_neighbour, neighbour_count = locate_codes(codes, node)
        row = codes.values[start : start + neighbour_count]
        neighbour_labels = labels[first_neighbour:]
        for other in range(len(row)):
            if row[other] < len(values):
                value = values[row[other]]
                block = neighbour_labels[other]
                counts[node, block] += 1
                sums[node, block] += value
                squares[node, block] += value * value
    return counts, sums, squares
