"""An initial partition into stars and small clusters, which single-node moves seldom form."""

import numpy as np
from scipy import sparse

from beamcore._base.jit import kernel


def partition_graph(
    graph: sparse.csr_array, block_count: int, cluster_size: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Return each node's block, and the hubs.

    A hub gets one block and its neighbours another. The largest clusters get one each, and the
    remaining nodes share the remaining blocks.
    """
    hubs = _find_hubs(graph, cluster_size)[: block_count // 3]
    labels = np.full(graph.shape[0], -1)
    for index, hub in reversed(list(enumerate(hubs))):
        labels[graph.indices[graph.indptr[hub] : graph.indptr[hub + 1]]] = len(hubs) + index
    labels[hubs] = np.arange(len(hubs))

    others = np.flatnonzero(labels < 0)
    roots = _find_clusters(graph[others][:, others], cluster_size, rng)
    sizes = np.bincount(roots, minlength=len(others))
    free_count = block_count - 2 * len(hubs)
    cluster_count = min((sizes > 1).sum(), free_count - 1)
    ranks = np.argsort(np.argsort(-sizes - rng.random(len(sizes))))[roots]
    random_labels = rng.integers(cluster_count, free_count, size=len(others))
    labels[others] = 2 * len(hubs) + np.where(ranks < cluster_count, ranks, random_labels)
    return labels, hubs


def _find_hubs(graph: sparse.csr_array, min_degree: int) -> np.ndarray:
    """Return the nodes with at least twice their neighbours' mean degree, the largest first."""
    degrees = np.diff(graph.indptr)
    hubs = np.flatnonzero((degrees >= min_degree) & (2 * (graph @ degrees) <= degrees**2.0))
    return hubs[np.argsort(-degrees[hubs], kind="stable")]


def _find_clusters(graph: sparse.csr_array, max_size: int, rng: np.random.Generator) -> np.ndarray:
    """Merge along the edges in the most triangles first, with noise that differs by chain."""
    edges = sparse.triu(graph + graph * (graph @ graph), format="coo")
    order = np.argsort(-edges.data - rng.exponential(size=edges.nnz))
    rows = edges.row[order].astype(np.int64)
    return _merge_sets(rows, edges.col[order].astype(np.int64), graph.shape[0], max_size)


@kernel
def _merge_sets(rows: np.ndarray, columns: np.ndarray, p: int, max_size: int) -> np.ndarray:
    """Run union–find over the edges, up to `max_size`. Return each node's root."""
    parent = np.arange(p)
    size = np.ones(p, np.int64)

    def find_root(node: int) -> int:
        while parent[node] != node:
            node = parent[node]
        return node

    for edge in range(len(rows)):
        i = find_root(rows[edge])
        j = find_root(columns[edge])
        if i != j and size[i] + size[j] <= max_size:
            parent[j] = i
            size[i] += size[j]
    for node in range(p):
        parent[node] = find_root(node)
    return parent
