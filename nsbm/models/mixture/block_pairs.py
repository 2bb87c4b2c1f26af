"""The indices of the block pairs, and their histograms.

Block pair (q, l) with l ≤ q has the index q(q + 1)/2 + l, whatever the number of blocks.
"""

from functools import cache

import numpy as np

from beamcore._base.jit import inlined, kernel
from nsbm.models.mixture.code_matrix import CodeMatrix, locate_codes


@cache
def get_pair_indices(block_count: int) -> np.ndarray:
    """Return the symmetric matrix of the indices of the pairs of `block_count` blocks."""
    blocks = np.arange(block_count)
    high = np.maximum.outer(blocks, blocks)
    return high * (high + 1) // 2 + np.minimum.outer(blocks, blocks)


def build_pair_indicators(block_count: int) -> np.ndarray:
    """Return two 0/1 rows, which mark the pairs between and within `block_count` blocks."""
    within = np.zeros(block_count * (block_count + 1) // 2)
    within[get_pair_indices(block_count).diagonal()] = 1
    return np.array([1 - within, within])


@inlined
def to_pair_index(block: int, other: int) -> int:
    """Return the index of the pair of `block` and `other`."""
    high = max(block, other)
    return high * (high + 1) // 2 + min(block, other)


@kernel
def update_histograms(
    codes: CodeMatrix, old_labels: np.ndarray, old_counts: np.ndarray, labels: np.ndarray
) -> np.ndarray:
    """Return the histograms of `labels`, from the `old_counts` of `old_labels`.

    Each old block is mapped whole to the new block of the majority of its nodes, and only the rows
    of the other nodes are read again. `old_labels` is all −1 on the first call.
    """
    p = len(labels)
    code_count = old_counts.shape[1]
    old_block_count = 0
    block_count = 0
    for node in range(p):
        old_block_count = max(old_block_count, old_labels[node] + 1)
        block_count = max(block_count, labels[node] + 1)
    block_mapping, mapped_count = _map_blocks(old_labels, old_block_count, labels, block_count)
    from_scratch = mapped_count < p / 2

    counts = np.zeros((block_count * (block_count + 1) // 2, code_count))
    current = np.empty(p, np.int64)
    for node in range(p):
        current[node] = labels[node] if from_scratch else block_mapping[old_labels[node]]
    for block in range(0 if from_scratch else old_block_count):
        for other in range(block + 1):
            source = to_pair_index(block, other)
            target = to_pair_index(block_mapping[block], block_mapping[other])
            for code in range(code_count):
                counts[target, code] += old_counts[source, code]

    histogram = np.zeros(block_count * code_count, np.int32)
    for node in range(p):
        if not from_scratch and current[node] == labels[node]:
            continue
        start, first_neighbour, neighbour_count = locate_codes(codes, node)
        if from_scratch:
            neighbour_count = max(min(neighbour_count, node - first_neighbour), 0)
        row = codes.values[start : start + neighbour_count]
        neighbour_blocks = current[first_neighbour:]
        for other in range(neighbour_count):
            histogram[np.uint64(neighbour_blocks[other] * code_count + row[other])] += 1
        for block in range(block_count):
            source = to_pair_index(current[node], block)
            target = to_pair_index(labels[node], block)
            for code in range(code_count - 1):
                counts[target, code] += histogram[block * code_count + code]
                counts[source, code] -= 0 if from_scratch else histogram[block * code_count + code]
        histogram.fill(0)
        current[node] = labels[node]
    return counts


@kernel
def _map_blocks(
    old_labels: np.ndarray, old_block_count: int, labels: np.ndarray, block_count: int
) -> tuple[np.ndarray, float]:
    """Return the most frequent new label in each old block, and the number of nodes with it."""
    contingency = np.zeros((old_block_count, block_count))
    block_mapping = np.zeros(old_block_count, np.int64)
    for node in range(len(labels) if old_block_count else 0):
        old_block = old_labels[node]
        contingency[old_block, labels[node]] += 1
        if contingency[old_block, labels[node]] > contingency[old_block, block_mapping[old_block]]:
            block_mapping[old_block] = labels[node]
    mapped_count = 0.0
    for old_block in range(old_block_count):
        mapped_count += contingency[old_block, block_mapping[old_block]]
    return block_mapping, mapped_count
