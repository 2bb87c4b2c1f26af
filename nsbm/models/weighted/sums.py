"""The sufficient statistics of a partition of a weighted graph.

The kernels see a graph in each of its *directions*, as in `nsbm.models.bernoulli.counts`. The nodes
have one *side*, or two in a bipartite graph. A block lies within one side.
"""

from typing import NamedTuple

import numpy as np

from beamcore._base.jit import inlined, kernel

# The fields of the sums over edges, each with the value x.
EDGE_COUNT = 0  # Σ 1, or Σ x in a multigraph
VALUE_SUM = 1  # Σ x
SQUARE_SUM = 2  # Σ x²
FIELD_COUNT = 3


class ValuedRows(NamedTuple):
    """The CSR arrays of a graph. If `is_multigraph`, an entry's value is its number of edges."""

    starts: np.ndarray
    columns: np.ndarray
    values: np.ndarray
    direction_count: int
    is_multigraph: bool


class BlockSums(NamedTuple):
    """The sums of a partition.

    Attributes
    ----------
    sizes, sides : ndarray of shape (K,)
        The number of nodes in each block, and their side.
    pairs : ndarray of shape (direction_count, K, K, FIELD_COUNT)
        `pairs[direction, block, other]` sums the edges of the nodes of `block` with `other`.
    degrees : ndarray of shape (direction_count, K)
        The total degree of each block.
    """

    sizes: np.ndarray
    sides: np.ndarray
    pairs: np.ndarray
    degrees: np.ndarray


def sum_blocks(rows: ValuedRows, node_sides: np.ndarray, labels: np.ndarray) -> BlockSums:
    """Return the sums of the partition `labels` of the graph `rows`."""
    sizes = np.bincount(labels).astype(float)
    block_count = len(sizes)
    sides = np.zeros(block_count, np.int64)
    sides[labels] = node_sides
    pairs = np.zeros((block_count, rows.direction_count, block_count, FIELD_COUNT))
    _add_all_rows(rows, labels, pairs)
    pairs = np.ascontiguousarray(pairs.swapaxes(0, 1))
    degrees = pairs[..., EDGE_COUNT].sum(axis=2)
    if rows.direction_count == 1:
        pairs[0, np.arange(block_count), np.arange(block_count)] /= 2
    return BlockSums(sizes, sides, pairs, degrees)


@inlined
def add_row(rows: ValuedRows, labels: np.ndarray, node: int, node_sums: np.ndarray) -> None:
    """Add the edges of `node` to `node_sums[direction, block, field]`."""
    for entry in range(rows.starts[node], rows.starts[node + 1]):
        column = rows.columns[entry]
        direction = int(column >= len(labels))
        block = labels[column - direction * len(labels)]
        value = rows.values[entry]
        node_sums[direction, block, EDGE_COUNT] += value if rows.is_multigraph else 1.0
        node_sums[direction, block, VALUE_SUM] += value
        node_sums[direction, block, SQUARE_SUM] += value * value


@kernel
def add_node(sums: BlockSums, block: int, sign: float, node_sums: np.ndarray) -> None:
    """Add a node with `node_sums` to `block` if `sign` is 1, or remove it if `sign` is −1."""
    sizes, _, pairs, degrees = sums
    direction_count = len(node_sums)
    sizes[block] += sign
    for direction in range(direction_count):
        for other in range(len(sizes)):
            if node_sums[direction, other, EDGE_COUNT] == 0:
                continue
            degrees[direction, block] += sign * node_sums[direction, other, EDGE_COUNT]
            for field in range(FIELD_COUNT):
                change = sign * node_sums[direction, other, field]
                pairs[direction, block, other, field] += change
                if other != block or direction_count == 2:
                    pairs[direction_count - 1 - direction, other, block, field] += change


@kernel
def _add_all_rows(rows: ValuedRows, labels: np.ndarray, block_sums: np.ndarray) -> None:
    for node in range(len(labels)):
        add_row(rows, labels, node, block_sums[labels[node]])
