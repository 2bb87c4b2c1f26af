"""The modules and the node strengths of a weighted network.

A block holds nodes with the same pattern of edges, and a sparse network often has only one. A
module holds nodes that are densely connected to each other, and no test supports it.

References
----------
Traag, V. A., Waltman, L. and van Eck, N. J. (2019). From Louvain to Leiden: guaranteeing
well-connected communities. Scientific Reports 9, 5233.
"""

import graspologic_native
import numpy as np
from scipy import sparse

from nsbm.models.search.greedy import renumber_blocks

#: The module of a node without an edge.
NO_MODULE = -1

_SEED = 0
_ITERATION_COUNT = 3
_MAX_TRIAL_COUNT = 10
# Small networks get several trials, up to this total number of edges over all trials.
_MAX_TOTAL_EDGES = 20_000


def compute_node_columns(
    sources: np.ndarray, targets: np.ndarray, effects: np.ndarray, node_count: int
) -> dict[str, np.ndarray]:
    """Return the columns `module` and `strength` of a table of `node_count` nodes.

    Edge k joins the node indices `sources[k]` and `targets[k]`, and has the weight |`effects[k]`|.
    Direction is ignored, so the weights of two opposite edges add up. `strength` is the total
    weight of a node's edges. `module` counts from 0 for the largest, and is `NO_MODULE` for a node
    whose strength is 0.
    """
    shape = (node_count, node_count)
    graph = sparse.csr_array((_convert_to_weights(effects), (sources, targets)), shape=shape)
    graph = graph + graph.T
    strengths = graph.sum(axis=1)
    modules = np.full(node_count, NO_MODULE, np.int64)
    if graph.nnz:
        # The order by strength makes the modules independent of the input order, except for ties.
        order = np.argsort(-strengths, kind="stable")[: np.count_nonzero(strengths)]
        modules[order] = _maximize_modularity(graph[order][:, order])
    return {"module": modules, "strength": strengths}


def _convert_to_weights(effects: np.ndarray) -> np.ndarray:
    """Return |`effects`|, with the maximum finite weight for infinity and the median for NaN."""
    weights = np.abs(effects, dtype=float)
    finite = weights[np.isfinite(weights)]
    if not finite.any():
        return np.ones(len(weights))
    return np.nan_to_num(weights, nan=np.median(finite), posinf=finite.max())


def _maximize_modularity(graph: sparse.csr_array) -> np.ndarray:
    """Return the Leiden partition of the symmetric `graph`, which has no isolated node."""
    graph.sort_indices()
    node_count = graph.shape[0]
    _, modules = graspologic_native.leiden_csr(
        graph.indptr.astype(np.int64),
        graph.indices.astype(np.int32),
        graph.data / graph.data.mean(),  # the refinement step's randomness has the weights' unit
        node_count,
        iterations=_ITERATION_COUNT,
        seed=_SEED,
        trials=min(max(2 * _MAX_TOTAL_EDGES // graph.nnz, 1), _MAX_TRIAL_COUNT),
    )
    return renumber_blocks(np.array([modules[node] for node in range(node_count)]))
