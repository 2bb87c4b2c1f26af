"""The entry point for an observed graph."""

from collections.abc import Hashable, Iterable
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from beamcore._base.errors import Parameter, ParameterError
from beamcore._base.memory import require_bytes
from beamcore._base.messages import warn
from nsbm.inputs.graphs import Graph, validate_graph
from nsbm.models.observed import MAX_BLOCKS, ObservedGraph
from nsbm.results.clustering import Clustering
from nsbm.runtime.seeds import DEFAULT_SEED, Seed, get_recorded_seed
from nsbm.runtime.tasks import check_job_count, run_tasks

if TYPE_CHECKING:
    import networkx

MAX_SEARCH_COUNT = 10_000
# Up to this total of nodes and edges over all searches, the running time is negligible.
SMALL_GRAPH_SIZE = 16_000


def cluster(
    graph: "networkx.Graph | sparse.sparray | sparse.spmatrix | ArrayLike",
    *,
    n_blocks: int | tuple[int, int] | None = None,
    degree_corrected: bool = False,
    directed: bool | None = None,
    bipartite: bool = False,
    weight_type: str | None = None,
    binarize: bool = False,
    nodes: Iterable[Hashable] | None = None,
    n_runs: int | None = None,
    rng: Seed = DEFAULT_SEED,
    n_jobs: int | None = -1,
) -> Clustering:
    """Find the blocks of a stochastic block model, by a greedy search on the exact ICL.

    Parameters
    ----------
    graph : networkx.Graph, sparse array, array_like or DataFrame
        A graph, a square matrix, or an edge table with the columns source and target. Loops and
        repeated edges are dropped, with a warning.
    n_blocks : int or (int, int), optional
        The number of blocks; if `bipartite`, those of the rows and of the columns. By default it is
        estimated.
    degree_corrected : bool, default False
        Whether each node has its own degree propensity, so that blocks do not form by degree.
        Isolated nodes then carry no evidence, and join the largest block.
    directed : bool, optional
        Whether to model direction. By default it is modelled for a DiGraph, for an asymmetric
        matrix that fills both triangles, and for an edge table in which over 5% of the rows, but
        not all, also occur reversed.
    bipartite : bool, default False
        Whether edges join two sets of nodes, each with its own blocks: the rows and the columns of
        a matrix, the sources and the targets of an edge table, or the networkx nodes whose
        attribute "bipartite" is 0 and 1.
    weight_type : {"real", "count", "auto"}, optional
        Model the weights as real numbers, or as non-negative integers, in which case repeated edges
        add up. A weight of 0 is no edge. "auto" takes "count" for such integers, and no weights if
        all are 0 or 1. The scale or the dispersion is estimated.
    binarize : bool, default False
        Whether every non-zero weight counts as an edge. Without it or `weight_type`, a weight must
        be 0 or 1.
    nodes : iterable, optional
        All nodes, in the order of the result. An edge table alone lacks the isolated ones.
    n_runs : int, optional
        The number of searches, of which the best is returned. By default it decreases from 4 on
        small graphs to 1 on large ones.
    rng : int, numpy.random.Generator or None, default 0
        The seed or the generator of the random draws.
    n_jobs : int, default -1
        The number of threads; -1 for all cores. It does not affect the result.

    Returns
    -------
    Clustering
        The partition with the highest ICL that was found.

    Raises
    ------
    ValueError
        If `graph` is malformed, if it has weights without `weight_type` or `binarize`, or if an
        option is out of range.
    MemoryError
        If the search needs more memory than is available.

    References
    ----------
    Côme, E. and Latouche, P. (2015). Model selection and clustering in stochastic block models
    based on the exact integrated complete data likelihood. Statistical Modelling 15(6), 564–589.

    Examples
    --------
    >>> import networkx
    >>> import nsbm
    >>> nsbm.cluster(networkx.barbell_graph(6, 0)).n_blocks
    2
    >>> nsbm.cluster(networkx.karate_club_graph(), weight_type="count").edges.columns.tolist()
    ['source', 'target', 'weight']
    """
    check_job_count(n_jobs)
    data = validate_graph(
        graph,
        directed=directed,
        binarize=binarize,
        nodes=nodes,
        weight_type=weight_type,
        bipartite=bipartite,
    )
    block_counts = _check_block_counts(n_blocks, np.bincount(data.sides))
    _check_count("n_runs", n_runs, MAX_SEARCH_COUNT)
    _check_memory(data, sum(block_counts or ()))
    size = len(data.names) + data.adjacency.nnz
    search_count = n_runs or min(max(SMALL_GRAPH_SIZE // size, 1), 4)
    max_failures = 4 if size < SMALL_GRAPH_SIZE else 2
    n_jobs = n_jobs if search_count * size > SMALL_GRAPH_SIZE else 1

    observed = ObservedGraph(
        data.adjacency if data.weights is None else data.weights,
        data.sides,
        directed=data.directed,
        degree_corrected=degree_corrected,
        weight_type=data.weight_type,
        block_counts=block_counts,
    )
    generators = np.random.default_rng(rng).spawn(search_count)
    search = partial(observed.run_search, max_failures)
    results = run_tasks(search, generators, n_jobs=n_jobs, label="blocks")
    best = max(results, key=lambda result: result.icl)
    if n_blocks is None and best.labels.max() + 1 >= MAX_BLOCKS:
        warn(f"the search stopped at its limit of {MAX_BLOCKS:,} blocks")

    settings = {
        "method": "cluster",
        "p": len(data.names),
        "n_blocks": block_counts if bipartite else block_counts and block_counts[0],
        "degree_corrected": bool(degree_corrected),
        "directed": data.directed,
        "bipartite": bool(bipartite),
        "weight_type": data.weight_type,
        "weight_model": best.variant_name,
        "dropped_loops": data.dropped_loops,
        "dropped_repeats": data.dropped_repeats,
        "n_runs": int(search_count),
        "seed": get_recorded_seed(rng),
    }
    return Clustering(
        names=data.names,
        labels=best.labels,
        icl=float(best.icl),
        _adjacency=data.adjacency,
        directed=data.directed,
        settings=settings,
        weights=data.weights,
        sides=data.sides if bipartite else None,
    )


def _check_block_counts(n_blocks: Any, side_sizes: np.ndarray) -> list[int] | None:
    """Return `n_blocks` as one number for each side of the graph, or None."""
    if n_blocks is None:
        return None
    counts = [n_blocks]
    if len(side_sizes) == 2:
        if np.shape(n_blocks) != (2,) or None in n_blocks:
            raise ParameterError(
                Parameter("n_blocks"),
                " must be two numbers in a bipartite graph, for the rows and for the columns; "
                f"got {n_blocks!r}",
            )
        counts = list(n_blocks)
    for count, size in zip(counts, side_sizes, strict=True):
        _check_count("n_blocks", count, min(size, MAX_BLOCKS))
    return list(map(int, counts))


def _check_memory(data: Graph, block_count: int) -> None:
    """Raise MemoryError unless a search on `data` for `block_count` blocks fits in memory."""
    p = len(data.names)
    bytes_per_entry = 100 if data.weights is None and not data.sides.any() else 250
    byte_count = bytes_per_entry * data.adjacency.nnz + 32 * max(32, block_count) * p
    require_bytes(byte_count, f"Clustering {p:,} nodes", "Cluster a part of the graph.")


def _check_count(name: str, value: int | None, max_value: int) -> None:
    """Raise unless the `value` of the parameter `name` is None or from 1 to `max_value`."""
    if value is not None and not (isinstance(value, int | np.integer) and 1 <= value <= max_value):
        raise ParameterError(
            Parameter(name), f" must be None or an integer from 1 to {max_value:,}; got {value!r}"
        )
