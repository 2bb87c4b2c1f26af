"""The sufficient statistics of a partition of an observed graph.

The kernels see a graph in each of its *directions*: one if it is undirected, or else out and in.
Column `direction × p + j` of a node's row then holds its edge with node j in that direction.
"""

from typing import NamedTuple

import numpy as np

from beamcore._base.jit import inlined, kernel
from nsbm.models.search.initialization import CompressedRows


class BlockCounts(NamedTuple):
    """The counts of a partition, as floats.

    Attributes
    ----------
    sizes : ndarray of shape (K,)
        The number of nodes in each block.
    edges : ndarray of shape (direction_count, K, K)
        `edges[direction, other, block]` counts the edges of the nodes of `block` with `other`.
    degrees : ndarray of shape (direction_count, K)
        The total degree of each block.
    """

    sizes: np.ndarray
    edges: np.ndarray
    degrees: np.ndarray

    @property
    def out_edges(self) -> np.ndarray:
        """The K × K numbers of edges from the block of the row to that of the column."""
        return self.edges[0].T


def count_blocks(graph: CompressedRows, labels: np.ndarray, direction_count: int) -> BlockCounts:
    """Return the counts of the partition `labels` of `graph`."""
    sizes = np.bincount(labels).astype(float)
    edges = np.zeros((direction_count, len(sizes), len(sizes)))
    _count_endpoints(graph, labels, edges)
    degrees = edges.sum(axis=1)
    if direction_count == 1:
        edges.flat[:: len(sizes) + 1] /= 2
    return BlockCounts(sizes, edges, degrees)


@inlined
def count_node_edges(
    graph: CompressedRows, labels: np.ndarray, node: int, node_edges: np.ndarray
) -> None:
    """Set `node_edges[direction, block]` to the number of edges of `node` with each block."""
    node_edges.fill(0.0)
    for entry in range(graph.starts[node], graph.starts[node + 1]):
        column = graph.columns[entry]
        direction = int(column >= len(labels))
        node_edges[direction, labels[column - direction * len(labels)]] += 1


@inlined
def add_node(counts: BlockCounts, block: int, sign: float, node_edges: np.ndarray) -> None:
    """Add a node with `node_edges` to `block` if `sign` is 1, or remove it if `sign` is −1."""
    sizes, edges, degrees = counts
    direction_count = len(node_edges)
    sizes[block] += sign
    for direction in range(direction_count):
        for other in range(len(sizes)):
            if node_edges[direction, other]:
                change = sign * node_edges[direction, other]
                degrees[direction, block] += change
                edges[direction, other, block] += change
                if other != block or direction_count == 2:
                    edges[direction_count - 1 - direction, block, other] += change


@kernel
def _count_endpoints(graph: CompressedRows, labels: np.ndarray, edges: np.ndarray) -> None:
    starts, columns = graph
    for node in range(len(labels)):
        for entry in range(starts[node], starts[node + 1]):
            direction = int(columns[entry] >= len(labels))
            edges[direction, labels[columns[entry] - direction * len(labels)], labels[node]] += 1
