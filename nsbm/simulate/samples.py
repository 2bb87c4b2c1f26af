"""Observations of one known graph: a matrix of z-scores, or Gaussian samples."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from beamcore._base import memory, pairs
from beamcore._base.errors import Parameter, ParameterError
from nsbm.runtime.seeds import DEFAULT_SEED, Seed
from nsbm.simulate.graphs import GRAPHS, GraphLike, block_graph, to_adjacency
from nsbm.simulate.precision import build_precision, draw_edge_weights, draw_samples
from nsbm.simulate.validation import check_counts

_DEFAULT_NODE_COUNT = 200


@dataclass(frozen=True, eq=False, repr=False)
class Simulation:
    """Simulated data, with the graph and the parameters that generated them.

    Attributes
    ----------
    data : ndarray
        The n × p samples, or the p × p z-scores.
    truth : scipy.sparse.csr_array of shape (p, p)
        The symmetric 0/1 matrix of the edges.
    labels : ndarray of shape (p,) or None
        Each node's block, from :func:`noisy_blocks`.
    precision : scipy.sparse.csr_array of shape (p, p) or None
        The inverse covariance matrix, with a unit diagonal, from :func:`gaussian`.

    Examples
    --------
    >>> from nsbm import simulate
    >>> study = simulate.gaussian(n=30, p=10)
    >>> study.data.shape, study.truth.shape
    ((30, 10), (10, 10))
    """

    data: np.ndarray
    truth: sparse.csr_array
    labels: np.ndarray | None = None
    precision: sparse.csr_array | None = None

    def __repr__(self) -> str:
        rows, columns = self.data.shape
        return f"Simulation({rows:,} × {columns:,} data, {self.truth.nnz // 2:,} true edges)"


def gaussian(
    graph: "str | GraphLike" = "hub",
    *,
    n: int = 100,
    p: int | None = None,
    mixed_signs: bool = False,
    weight: float = 0.3,
    margin: float = 0.2,
    rng: Seed = DEFAULT_SEED,
) -> Simulation:
    """Draw Gaussian samples whose conditional dependence graph is ``graph``.

    Parameters
    ----------
    graph : str, array_like, sparse matrix or networkx.Graph, default "hub"
        A key of ``GRAPHS``, an adjacency matrix, or a networkx graph.
    n : int, default 100
        The number of samples.
    p : int, optional
        The number of nodes of a named graph; 200 by default.
    mixed_signs : bool, default False
        Whether the sign of each edge is drawn at random.
    weight : float, default 0.3
        Each edge's entry in the precision matrix before rescaling. A positive value gives a
        negative partial correlation.
    margin : float, default 0.2
        The diagonal is raised until this is the minimum eigenvalue, and then rescaled to 1. A
        larger value gives weaker edges.
    rng : int or numpy.random.Generator, default 0
        The seed.

    Returns
    -------
    Simulation
        The n × p samples, the true edges and the precision matrix.

    Raises
    ------
    ValueError
        If ``graph`` is invalid or contradicts ``p``, or a parameter is out of range.
    MemoryError
        If the estimated memory use exceeds the available memory.

    Examples
    --------
    >>> from nsbm import simulate
    >>> simulate.gaussian("hub", n=50, p=20)
    Simulation(50 × 20 data, 18 true edges)
    """
    rng = np.random.default_rng(rng)
    truth = _resolve_graph(graph, p, rng)
    if not np.isfinite(weight) or weight == 0:
        raise ParameterError(Parameter("weight"), f" must be finite and non-zero; got {weight!r}")
    weights = draw_edge_weights(truth, (weight, weight), mixed_signs, rng)
    precision = build_precision(weights, margin)
    return Simulation(draw_samples(precision, n, rng), truth, precision=precision)


def noisy(
    graph: "str | GraphLike",
    effect: ArrayLike = 3,
    *,
    p: int | None = None,
    mixed_signs: bool = False,
    rng: Seed = DEFAULT_SEED,
) -> Simulation:
    """Draw independent z-scores: N(``effect``, 1) on the edges, and N(0, 1) elsewhere.

    Parameters
    ----------
    graph : str, array_like, sparse matrix or networkx.Graph
        A key of ``GRAPHS``, an adjacency matrix, or a networkx graph.
    effect : float or array_like of shape (p, p), default 3
        The mean z-score of an edge.
    p : int, optional
        The number of nodes of a named graph; 200 by default.
    mixed_signs : bool, default False
        Whether the sign of each edge is drawn at random.
    rng : int or numpy.random.Generator, default 0
        The seed.

    Returns
    -------
    Simulation
        The p × p z-scores and the true edges.

    Raises
    ------
    ValueError
        If ``graph`` is invalid or contradicts ``p``, or ``effect`` has the wrong shape.
    MemoryError
        If the estimated memory use exceeds the available memory.

    Examples
    --------
    >>> from nsbm import simulate
    >>> simulate.noisy("hub", effect=2, p=20)
    Simulation(20 × 20 data, 18 true edges)
    """
    rng = np.random.default_rng(rng)
    truth = _resolve_graph(graph, p, rng)
    p = truth.shape[0]
    memory.require_bytes(12.0 * p * p, f"A {p:,} × {p:,} matrix", "Simulate fewer nodes.")
    if np.shape(effect) not in ((), (p, p)):
        raise ParameterError(
            Parameter("effect"), f" must be a number or a {p} × {p} matrix; got {np.shape(effect)}"
        )
    signs = sparse.triu(draw_edge_weights(truth, (1, 1), mixed_signs, rng))
    z = rng.standard_normal(pairs.count_pairs(p))
    means = signs.data * np.broadcast_to(effect, (p, p))[signs.row, signs.col]
    z[pairs.to_condensed_indices(signs.row, signs.col, p)] += means
    return Simulation(pairs.expand_vector(z), truth)


def noisy_blocks(
    p: int = _DEFAULT_NODE_COUNT,
    connectivity: ArrayLike = ((0.3, 0.02), (0.02, 0.3)),
    effect: ArrayLike = 3,
    *,
    mixed_signs: bool = False,
    rng: Seed = DEFAULT_SEED,
) -> Simulation:
    """Draw z-scores from the Noisy Stochastic Block Model, with consecutive blocks of equal size.

    Parameters
    ----------
    p : int, default 200
        The number of nodes.
    connectivity : array_like of shape (n_blocks, n_blocks), default ((0.3, 0.02), (0.02, 0.3))
        The symmetric matrix of edge probabilities between blocks (w).
    effect : float or array_like of shape (n_blocks, n_blocks), default 3
        The mean z-score of an edge (μ).
    mixed_signs : bool, default False
        Whether the sign of each edge is drawn at random.
    rng : int or numpy.random.Generator, default 0
        The seed.

    Returns
    -------
    Simulation
        The p × p z-scores, the true edges and the block labels.

    Raises
    ------
    ValueError
        If ``p`` or ``connectivity`` is invalid, or ``effect`` has the wrong shape.
    MemoryError
        If the estimated memory use exceeds the available memory.

    References
    ----------
    Rebafka, Roquain and Villers (2022). Powerful multiple testing of paired null hypotheses using
    a latent graph model. Electronic Journal of Statistics.

    Examples
    --------
    >>> from nsbm import simulate
    >>> simulate.noisy_blocks(6).labels.tolist()
    [0, 0, 0, 1, 1, 1]
    """
    check_counts(p=p)
    rng = np.random.default_rng(rng)
    connectivity = np.atleast_2d(connectivity)
    if np.shape(effect) not in ((), connectivity.shape):
        raise ParameterError(
            Parameter("effect"),
            " must be a number or have the shape of ",
            Parameter("connectivity"),
            f", {connectivity.shape}; got {np.shape(effect)}",
        )
    labels = np.arange(p) * len(connectivity) // p
    truth = block_graph(labels, connectivity, rng=rng)
    means = np.asarray(effect)[np.ix_(labels, labels)] if np.ndim(effect) else effect
    return replace(noisy(truth, means, mixed_signs=mixed_signs, rng=rng), labels=labels)


def _resolve_graph(
    graph: "str | GraphLike", p: int | None, rng: np.random.Generator
) -> sparse.csr_array:
    """Return the adjacency of `graph`, generating it on `p` nodes if it is a name."""
    if isinstance(graph, str):
        if graph not in GRAPHS:
            raise ParameterError(
                Parameter("graph"), f" must be a matrix or one of {list(GRAPHS)}; got {graph!r}"
            )
        return GRAPHS[graph](_DEFAULT_NODE_COUNT if p is None else p, rng)
    truth = to_adjacency(graph)
    if p not in (None, truth.shape[0]):
        raise ParameterError(
            Parameter("graph"),
            f" has {truth.shape[0]} nodes, which contradicts ",
            Parameter("p", p),
            "; leave ",
            Parameter("p"),
            " out",
        )
    return truth
