"""Families of graphs, as symmetric sparse 0/1 matrices. The cost is linear in the edge count."""

import math
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from beamcore._base import pairs
from beamcore._base.errors import Parameter, ParameterError
from nsbm.runtime.seeds import DEFAULT_SEED, Seed
from nsbm.simulate.validation import check_counts, check_fraction

if TYPE_CHECKING:
    import networkx

GraphLike: TypeAlias = "ArrayLike | sparse.sparray | sparse.spmatrix | networkx.Graph"


def block_graph(
    labels: ArrayLike, connectivity: ArrayLike, *, rng: Seed = DEFAULT_SEED
) -> sparse.csr_array:
    """Draw a graph from a stochastic block model.

    Parameters
    ----------
    labels : array_like of shape (p,)
        Each node's block, from 0.
    connectivity : array_like of shape (n_blocks, n_blocks)
        The symmetric matrix of edge probabilities between blocks.
    rng : int or numpy.random.Generator, default 0
        The seed.

    Returns
    -------
    scipy.sparse.csr_array of shape (p, p)
        The symmetric 0/1 adjacency matrix.

    Raises
    ------
    ValueError
        If ``connectivity`` is not a symmetric matrix of probabilities, or a label is out of range.

    Examples
    --------
    >>> from nsbm import simulate
    >>> simulate.block_graph([0, 0, 1], [[1, 0], [0, 1]]).nnz // 2
    1
    """
    labels = np.asarray(labels)
    probabilities = np.atleast_2d(np.asarray(connectivity, float))
    is_symmetric = np.array_equal(probabilities, probabilities.T)
    if not is_symmetric or not ((probabilities >= 0) & (probabilities <= 1)).all():
        raise ParameterError(
            Parameter("connectivity"), " must be a symmetric matrix of probabilities"
        )
    block_count = len(probabilities)
    if labels.ndim != 1 or not np.isin(labels, np.arange(block_count)).all():
        raise ParameterError(
            Parameter("labels"), f" must give each node a block from 0 to {block_count - 1}"
        )
    rng = np.random.default_rng(rng)
    members = [np.flatnonzero(labels == block) for block in range(block_count)]
    endpoints = [np.empty((2, 0), int)]
    for row_block, column_block in zip(*np.nonzero(np.triu(probabilities)), strict=True):
        row_nodes = members[row_block]
        column_nodes = members[column_block]
        probability = probabilities[row_block, column_block]
        if row_block == column_block:
            indices = _draw_subset(pairs.count_pairs(len(row_nodes)), probability, rng)
            rows, columns = pairs.to_endpoints(indices, len(row_nodes))
        else:
            indices = _draw_subset(len(row_nodes) * len(column_nodes), probability, rng)
            rows, columns = np.divmod(indices, len(column_nodes))
        endpoints.append(np.array([row_nodes[rows], column_nodes[columns]]))
    rows, columns = np.hstack(endpoints)
    return _build_simple_graph(rows, columns, len(labels))


def random_graph(p: int, degree: float = 3, *, rng: Seed = DEFAULT_SEED) -> sparse.csr_array:
    """Draw an Erdős–Rényi graph.

    Parameters
    ----------
    p : int
        The number of nodes.
    degree : float, default 3
        The expected degree.
    rng : int or numpy.random.Generator, default 0
        The seed.

    Returns
    -------
    scipy.sparse.csr_array of shape (p, p)
        The symmetric 0/1 adjacency matrix.

    Raises
    ------
    ValueError
        If ``p`` is not a positive integer, or ``degree`` is negative.

    Examples
    --------
    >>> from nsbm import simulate
    >>> simulate.random_graph(50, degree=2).shape
    (50, 50)
    """
    check_counts(p=p)
    if not degree >= 0:
        raise ParameterError(Parameter("degree"), f" must be at least 0; got {degree!r}")
    return block_graph(np.zeros(p, int), min(degree / max(p - 1, 1), 1), rng=rng)


def hub_graph(p: int, size: int = 10) -> sparse.csr_array:
    """Build a graph of disjoint stars.

    Parameters
    ----------
    p : int
        The number of nodes.
    size : int, default 10
        The number of nodes in each star. The hub has the lowest index.

    Returns
    -------
    scipy.sparse.csr_array of shape (p, p)
        The symmetric 0/1 adjacency matrix.

    Raises
    ------
    ValueError
        If ``p`` or ``size`` is not a positive integer.

    Examples
    --------
    >>> from nsbm import simulate
    >>> simulate.hub_graph(10, size=5).nnz // 2
    8
    """
    check_counts(p=p, size=size)
    nodes = np.arange(p)
    return _build_simple_graph(nodes - nodes % size, nodes, p)


def band_graph(p: int, width: int = 3) -> sparse.csr_array:
    """Build a graph whose adjacency matrix is a band.

    Parameters
    ----------
    p : int
        The number of nodes.
    width : int, default 3
        Node i is adjacent to the nodes i + 1 to i + ``width``.

    Returns
    -------
    scipy.sparse.csr_array of shape (p, p)
        The symmetric 0/1 adjacency matrix.

    Raises
    ------
    ValueError
        If ``p`` or ``width`` is not a positive integer.

    Examples
    --------
    >>> from nsbm import simulate
    >>> simulate.band_graph(10, width=1).nnz // 2
    9
    """
    check_counts(p=p, width=width)
    rows, columns = _list_offset_pairs(p, np.arange(1, min(width, p) + 1))
    return _build_simple_graph(rows[columns < p], columns[columns < p], p)


def lattice_graph(p: int) -> sparse.csr_array:
    """Build a grid with ⌈√p⌉ columns, whose last row may be incomplete.

    Parameters
    ----------
    p : int
        The number of nodes.

    Returns
    -------
    scipy.sparse.csr_array of shape (p, p)
        The symmetric 0/1 adjacency matrix.

    Raises
    ------
    ValueError
        If ``p`` is not a positive integer.

    Examples
    --------
    >>> from nsbm import simulate
    >>> simulate.lattice_graph(9).nnz // 2
    12
    """
    check_counts(p=p)
    side = math.isqrt(p - 1) + 1
    rows, columns = _list_offset_pairs(p, np.array([1, side]))
    is_edge = (columns < p) & ((columns - rows == side) | (columns % side > 0))
    return _build_simple_graph(rows[is_edge], columns[is_edge], p)


def small_world_graph(
    p: int, width: int = 2, rewired: float = 0.1, *, rng: Seed = DEFAULT_SEED
) -> sparse.csr_array:
    """Draw a ring lattice with some edges rewired at random.

    Parameters
    ----------
    p : int
        The number of nodes.
    width : int, default 2
        Before rewiring, each node is adjacent to the next ``width`` nodes of the ring.
    rewired : float, default 0.1
        The probability that an edge gets a uniformly random second endpoint.
    rng : int or numpy.random.Generator, default 0
        The seed.

    Returns
    -------
    scipy.sparse.csr_array of shape (p, p)
        The symmetric 0/1 adjacency matrix.

    Raises
    ------
    ValueError
        If ``p`` or ``width`` is not a positive integer, or ``rewired`` is outside [0, 1].

    Examples
    --------
    >>> from nsbm import simulate
    >>> simulate.small_world_graph(10, rewired=0).nnz // 2
    20
    """
    check_counts(p=p, width=width)
    check_fraction("rewired", rewired)
    rng = np.random.default_rng(rng)
    rows, columns = _list_offset_pairs(p, np.arange(1, min(width, p) + 1))
    is_rewired = rng.random(len(rows)) < rewired
    columns[is_rewired] = rows[is_rewired] + rng.integers(1, max(p, 2), is_rewired.sum())
    return _build_simple_graph(rows, columns % p, p)


def scale_free_graph(p: int, links: int = 1, *, rng: Seed = DEFAULT_SEED) -> sparse.csr_array:
    """Draw a graph by preferential attachment.

    Parameters
    ----------
    p : int
        The number of nodes.
    links : int, default 1
        The number of earlier nodes that each node attaches to, with probabilities proportional to
        their degrees.
    rng : int or numpy.random.Generator, default 0
        The seed.

    Returns
    -------
    scipy.sparse.csr_array of shape (p, p)
        The symmetric 0/1 adjacency matrix.

    Raises
    ------
    ValueError
        If ``p`` or ``links`` is not a positive integer.

    Examples
    --------
    >>> from nsbm import simulate
    >>> simulate.scale_free_graph(10).nnz // 2
    9
    """
    check_counts(p=p, links=links)
    rng = np.random.default_rng(rng)
    endpoints: list[int] = []  # each node occurs as many times as its degree
    for node in range(1, p):
        neighbours = set(range(node)) if node <= links else set()
        while len(neighbours) < min(links, node):
            neighbours.add(endpoints[rng.integers(len(endpoints))])
        for neighbour in sorted(neighbours):
            endpoints += [node, neighbour]
    rows, columns = np.array(endpoints, int).reshape(-1, 2).T
    return _build_simple_graph(rows, columns, p)


def _draw_community_graph(p: int, rng: Seed) -> sparse.csr_array:
    """Draw blocks of 20 nodes, with expected degrees of 4 within a block and 0.2 outside it."""
    check_counts(p=p)
    labels = np.arange(p) // 20
    within_blocks = block_graph(labels, 4 / 19 * np.eye(labels[-1] + 1), rng=rng)
    return to_adjacency(within_blocks + random_graph(p, 0.2, rng=rng))


#: The named graphs. Each function takes the number of nodes and a seed.
GRAPHS: dict[str, Callable[[int, Seed], sparse.csr_array]] = {
    "band": lambda p, rng: band_graph(p),
    "block": _draw_community_graph,
    "empty": lambda p, rng: random_graph(p, 0),
    "hub": lambda p, rng: hub_graph(p),
    "lattice": lambda p, rng: lattice_graph(p),
    "random": lambda p, rng: random_graph(p, rng=rng),
    "scale-free": lambda p, rng: scale_free_graph(p, rng=rng),
    "small-world": lambda p, rng: small_world_graph(p, rng=rng),
}


def to_adjacency(graph: GraphLike) -> sparse.csr_array:
    """Return the undirected 0/1 adjacency of `graph`, a networkx graph or a square matrix."""
    networkx = sys.modules.get("networkx")  # loaded whenever `graph` is one of its graphs
    if networkx is not None and isinstance(graph, networkx.Graph):
        graph = networkx.to_scipy_sparse_array(graph, weight=None)
    shape = np.shape(graph)
    if len(shape) != 2 or shape[0] != shape[1]:
        raise ValueError(f"a graph must be a square matrix or a networkx graph; got shape {shape}")
    matrix = sparse.coo_array(graph if sparse.issparse(graph) else np.asarray(graph, float))
    if np.isnan(matrix.data).any():
        raise ValueError("the adjacency matrix contains NaN; use 0 where there is no edge")
    rows, columns = matrix.nonzero()
    return _build_simple_graph(rows, columns, shape[0])


def _draw_subset(count: int, probability: float, rng: np.random.Generator) -> np.ndarray:
    """Draw a subset of `range(count)` that includes each element with `probability`."""
    return rng.choice(count, rng.binomial(count, probability), replace=False)


def _list_offset_pairs(p: int, offsets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the endpoints i and i + offset, for each i below `p` and each of `offsets`."""
    rows = np.repeat(np.arange(p), len(offsets))
    return rows, rows + np.tile(offsets, p)


def _build_simple_graph(rows: np.ndarray, columns: np.ndarray, p: int) -> sparse.csr_array:
    """Return the adjacency of the edges `(rows, columns)`, without self-loops or duplicates."""
    pair_indices = np.unique(pairs.to_condensed_indices(rows, columns, p)[rows != columns])
    return pairs.build_adjacency(*pairs.to_endpoints(pair_indices, p), p)
