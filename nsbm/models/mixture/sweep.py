"""The sweep of the mixture block model, with fixed parameters for the block pairs."""

import math

import numpy as np

from beamcore._base.jit import kernel
from nsbm.models.mixture.code_matrix import CodeMatrix, locate_codes

# A move must gain more than the rounding error of single precision.
MIN_GAIN = 1e-3


@kernel
def sweep_nodes(
    codes: CodeMatrix,
    labels: np.ndarray,
    nodes: np.ndarray,
    table: np.ndarray,
    node_weights: np.ndarray,
    noise: np.ndarray,
) -> int:
    """Move each of `nodes` to the block with the best score plus `noise`, and count the moves.

    `table[l × code_count + code, q]` is the score of a node in block q for one pair with a node in
    block l, which is multiplied by that node's entry of `node_weights`.
    """
    p = len(labels)
    block_count = table.shape[1]
    code_count = len(table) // block_count
    sizes = np.zeros(block_count, np.int64)
    offsets = np.empty(p, np.uint32)
    log_prior_by_size = np.empty(p + 1)
    log_prior_by_size[0] = -np.inf  # an empty block stays empty
    for node in range(p):
        sizes[labels[node]] += 1
        log_prior_by_size[node + 1] = math.log(node + 2)
        offsets[node] = labels[node] * code_count
    histogram = np.zeros(len(table), np.float32)
    scores = np.empty(block_count, np.float32)
    nonzero_entries = np.empty(len(table), np.uint32)
    move_count = 0
    for index, node in enumerate(nodes):
        start, first_neighbour, neighbour_count = locate_codes(codes, node)
        row = codes.values[start : start + neighbour_count]
        neighbour_offsets = offsets[first_neighbour:]
        neighbour_weights = node_weights[first_neighbour:]
        for other in range(len(row)):
            histogram[neighbour_offsets[other] + row[other]] += neighbour_weights[other]
        nonzero_count = 0
        for entry in range(len(table)):  # without a branch, which would often be mispredicted
            nonzero_entries[nonzero_count] = entry
            nonzero_count += histogram[entry] > 0
        scores.fill(0)
        for entry in nonzero_entries[:nonzero_count]:
            weight = histogram[entry]
            histogram[entry] = 0
            for block in range(block_count):
                scores[block] += weight * table[entry, block]

        old_block = labels[node]
        new_block = old_block
        sizes[old_block] -= 1
        log_prior = max(log_prior_by_size[sizes[old_block]], 0.0)
        best_score = scores[old_block] + log_prior + noise[index, old_block] + MIN_GAIN
        for block in range(block_count):
            score = scores[block] + log_prior_by_size[sizes[block]] + noise[index, block]
            if score > best_score:
                new_block = block
                best_score = score
        sizes[new_block] += 1
        labels[node] = new_block
        offsets[node] = new_block * code_count
        move_count += new_block != old_block
    return move_count
