"""A force-directed layout of one connected component. Points are complex numbers.

The cost is linear in the nodes and edges, because in a large graph each step computes the
repulsion from a sample of the nodes and the attraction from a sample of the edges.
"""

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

_MAX_STEPS = 150
_PAIRS_PER_STEP = 250_000
_EDGES_PER_STEP = 100_000
_PIVOT_COUNT = 24


def compute_force_layout(
    graph: sparse.csr_array, labels: np.ndarray, node_fraction: float, rng: np.random.Generator
) -> np.ndarray:
    """Return Fruchterman–Reingold positions for `graph`, with weaker springs between blocks.

    `labels` gives each node's block. `node_fraction` is the fraction of all nodes that are in
    this component, and scales its computational budget.
    """
    node_count = len(labels)
    _, labels, block_sizes = np.unique(labels, return_inverse=True, return_counts=True)
    points = _compute_pivot_mds(graph, rng)
    edges = graph.tocoo()
    stiffness = _compute_stiffness(edges, np.diff(graph.indptr), labels)
    sample_size = min(node_count, max(int(node_fraction * _PAIRS_PER_STEP / node_count), 4))
    sample_weight = node_count / sample_size
    # A sampled node represents `sample_weight` nodes, so its repulsion is spread over their area.
    regularizer = 1e-4 + sample_weight - 1
    stride = 1 + edges.nnz // max(_EDGES_PER_STEP, 4 * node_count)
    max_steps = _MAX_STEPS * min(1, 20_000 / node_count)
    step_count = int(np.clip(_MAX_STEPS * 20 * node_fraction, 8, max_steps))
    for step, temperature in enumerate(np.geomspace(0.1 * np.sqrt(node_count), 0.02, step_count)):
        offsets = points[:, None] - points[rng.permutation(node_count)[:sample_size]]
        repulsion = offsets / (offsets.real**2 + offsets.imag**2 + regularizer)
        force = repulsion.sum(axis=1) * sample_weight
        batch = slice(step % stride, None, stride)
        springs = points[edges.col[batch]] - points[edges.row[batch]]
        attraction = springs * np.abs(springs) * stiffness[batch]
        force += stride * _sum_by_group(edges.row[batch], attraction, node_count)
        centres = _sum_by_group(labels, points, len(block_sizes)) / block_sizes
        force += 0.7 * (centres[labels] - points) + 0.5 * (points.mean() - points)
        step_size = temperature / np.maximum(np.abs(force), 20 * temperature**0.5)
        points += (force * step_size).astype(points.dtype)
    return points


def _compute_stiffness(
    edges: sparse.coo_array, degrees: np.ndarray, labels: np.ndarray
) -> np.ndarray:
    """Return the spring constant of each of `edges`, given node `degrees` and block `labels`.

    An edge between blocks is weakened only if both endpoints have edges within their blocks.
    """
    is_internal = labels[edges.row] == labels[edges.col]
    internal_fractions = np.bincount(edges.row, is_internal, len(labels)) / degrees
    min_fractions = np.minimum(internal_fractions[edges.row], internal_fractions[edges.col])
    stiffness = np.where(is_internal, 1, np.maximum(1 - 3 * min_fractions, 0.2))
    return stiffness / (degrees[edges.row] * degrees[edges.col]) ** 0.35


def _compute_pivot_mds(graph: sparse.csr_array, rng: np.random.Generator) -> np.ndarray:
    """Return initial positions by classical scaling of path lengths in `graph` to random pivots."""
    node_count = graph.shape[0]
    pivots = rng.permutation(node_count)[:_PIVOT_COUNT]
    squared_distances = csgraph.dijkstra(graph, unweighted=True, indices=pivots) ** 2
    squared_distances -= squared_distances.mean(axis=0)
    squared_distances -= squared_distances.mean(axis=1, keepdims=True)
    _, _, right_vectors = np.linalg.svd(squared_distances, full_matrices=False)
    x, y = right_vectors[:2] * (0.6 * node_count)
    points = x + 1j * y + rng.normal(0, 0.2, node_count) + 1j * rng.normal(0, 0.2, node_count)
    return points.astype(np.complex64)


def _sum_by_group(groups: np.ndarray, values: np.ndarray, group_count: int) -> np.ndarray:
    """Return the sum of the complex `values` for each of the `group_count` indices in `groups`."""
    real_sums = np.bincount(groups, values.real, group_count)
    return real_sums + 1j * np.bincount(groups, values.imag, group_count)
