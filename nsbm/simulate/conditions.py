"""Several conditions with related graphs: the two designs of Speranza's thesis on beamDiff."""

import operator
from collections.abc import Hashable, Mapping, Sequence, Sized
from dataclasses import dataclass
from functools import reduce

import numpy as np
from scipy import sparse

from beamcore._base import pairs
from beamcore._base.errors import Parameter, ParameterError
from nsbm.runtime.seeds import DEFAULT_SEED, Seed
from nsbm.simulate.graphs import band_graph, to_adjacency
from nsbm.simulate.precision import build_precision, draw_edge_weights, draw_samples
from nsbm.simulate.validation import check_counts, check_fraction

Sizes = Sequence[int] | Mapping[Hashable, int]


@dataclass(frozen=True, eq=False, repr=False)
class Conditions:
    """Simulated data of several conditions, by name.

    Attributes
    ----------
    data : dict of ndarray
        Each condition's samples × variables.
    truth : dict of scipy.sparse.csr_array
        Each condition's symmetric 0/1 matrix of edges.
    precision : dict of scipy.sparse.csr_array
        Each condition's inverse covariance matrix, with a unit diagonal.

    Examples
    --------
    >>> from nsbm import simulate
    >>> study = simulate.band_conditions((30, 40), p=10)
    >>> study.data["c2"].shape, study.differing.nnz
    ((40, 10), 0)
    """

    data: dict[Hashable, np.ndarray]
    truth: dict[Hashable, sparse.csr_array]
    precision: dict[Hashable, sparse.csr_array]

    @property
    def common(self) -> sparse.csr_array:
        """The edges that are present in every condition."""
        return to_adjacency(reduce(operator.mul, self.truth.values()))

    @property
    def differing(self) -> sparse.csr_array:
        """The pairs whose partial correlation is not the same in every condition."""
        reference, *others = self.precision.values()
        return to_adjacency(sum((abs(other - reference) for other in others), 0 * reference))

    def __repr__(self) -> str:
        return f"Conditions({len(self.data)} tables, {self.common.nnz // 2:,} common edges)"


def block_conditions(
    sizes: Sizes = (100,) * 5,
    *,
    p: int = 200,
    n_blocks: int = 10,
    density: float = 0.5,
    fading: bool = False,
    weights: tuple[float, float] = (0.6, 1),
    margin: float = 0.05,
    rng: Seed = DEFAULT_SEED,
) -> Conditions:
    """Draw conditions whose precision matrices repeat one random block along the diagonal.

    Parameters
    ----------
    sizes : sequence or mapping of int, default (100, 100, 100, 100, 100)
        The number of samples in each condition. The conditions are named by the keys of a mapping,
        and otherwise c1, c2, and so on.
    p : int, default 200
        The number of variables. The last ``p % n_blocks`` are isolated.
    n_blocks : int, default 10
        The number of copies of the block.
    density : float, default 0.5
        The fraction of a block's pairs that are edges.
    fading : bool, default False
        Whether each condition has one block fewer than the previous one.
    weights : tuple of float, default (0.6, 1)
        The range of the magnitudes of the edges before rescaling. Signs are random.
    margin : float, default 0.05
        The minimum eigenvalue before the diagonal is rescaled to 1.
    rng : int or numpy.random.Generator, default 0
        The seed.

    Returns
    -------
    Conditions
        The samples, the true edges and the precision matrix of each condition.

    Raises
    ------
    ValueError
        If ``sizes`` is empty, ``p`` is below ``2 * n_blocks``, or a parameter is out of range.

    References
    ----------
    Speranza. A method for the joint inference of multiple Gaussian graphical models in
    high-dimensional setting. Master's thesis, Politecnico di Milano, 2016–2017.

    Examples
    --------
    >>> from nsbm import simulate
    >>> simulate.block_conditions((30, 40), p=10, n_blocks=2, fading=True)
    Conditions(2 tables, 5 common edges)
    """
    check_counts(p=p, n_blocks=n_blocks)
    check_fraction("density", density)
    if p < 2 * n_blocks:
        raise ParameterError(
            Parameter("p"),
            " must be at least 2 × ",
            Parameter("n_blocks"),
            f", which is {2 * n_blocks}; got {p}",
        )
    rng = np.random.default_rng(rng)
    sizes = _name_conditions(sizes)
    block_size = p // n_blocks
    pair_count = pairs.count_pairs(block_size)
    pair_indices = rng.choice(pair_count, round(density * pair_count), replace=False)
    graph = pairs.build_adjacency(*pairs.to_endpoints(pair_indices, block_size), block_size)
    block = _draw_precision(graph, weights, margin, rng)
    precisions = []
    for index in range(len(sizes)):
        block_count = max(n_blocks - index, 0) if fading else n_blocks
        blocks = [block] * block_count + [sparse.eye_array(p - block_count * block_size)]
        precisions.append(sparse.csr_array(sparse.block_diag(blocks)))
    return _draw_conditions(sizes, precisions, rng)


def band_conditions(
    sizes: Sizes = (100,) * 5,
    *,
    p: int = 200,
    width: int = 5,
    shuffled: int = 0,
    weights: tuple[float, float] = (0.55, 1),
    margin: float = 0.1,
    rng: Seed = DEFAULT_SEED,
) -> Conditions:
    """Draw conditions with one banded precision matrix, partly permuted in later conditions.

    Parameters
    ----------
    sizes : sequence or mapping of int, default (100, 100, 100, 100, 100)
        The number of samples in each condition. The conditions are named by the keys of a mapping,
        and otherwise c1, c2, and so on.
    p : int, default 200
        The number of variables.
    width : int, default 5
        The width of the band, as in :func:`band_graph`.
    shuffled : int, default 0
        Condition k, counted from 0, permutes the first ``k * shuffled`` variables.
    weights : tuple of float, default (0.55, 1)
        The range of the magnitudes of the edges before rescaling. Signs are random.
    margin : float, default 0.1
        The minimum eigenvalue before the diagonal is rescaled to 1.
    rng : int or numpy.random.Generator, default 0
        The seed.

    Returns
    -------
    Conditions
        The samples, the true edges and the precision matrix of each condition.

    Raises
    ------
    ValueError
        If ``sizes`` is empty, or a parameter is out of range.

    References
    ----------
    Speranza. A method for the joint inference of multiple Gaussian graphical models in
    high-dimensional setting. Master's thesis, Politecnico di Milano, 2016–2017.

    Examples
    --------
    >>> from nsbm import simulate
    >>> simulate.band_conditions({"a": 30, "b": 40}, p=10, width=1)
    Conditions(2 tables, 9 common edges)
    """
    if not isinstance(shuffled, int | np.integer) or shuffled < 0:
        raise ParameterError(
            Parameter("shuffled"), f" must be a non-negative integer; got {shuffled!r}"
        )
    rng = np.random.default_rng(rng)
    sizes = _name_conditions(sizes)
    band = _draw_precision(band_graph(p, width), weights, margin, rng)
    precisions = []
    for index in range(len(sizes)):
        order = np.arange(p)
        rng.shuffle(order[: index * shuffled])
        precisions.append(band[order][:, order])
    return _draw_conditions(sizes, precisions, rng)


def _name_conditions(sizes: Sizes) -> Mapping[Hashable, int]:
    """Return `sizes` as a mapping, with the default names c1, c2, and so on."""
    if not isinstance(sizes, Sized) or not len(sizes):
        raise ParameterError(
            Parameter("sizes"),
            f" must list each condition's number of samples, as in (50, 80); got {sizes!r}",
        )
    return sizes if isinstance(sizes, Mapping) else {f"c{k}": n for k, n in enumerate(sizes, 1)}


def _draw_precision(
    graph: sparse.csr_array, weights: tuple[float, float], margin: float, rng: np.random.Generator
) -> sparse.csr_array:
    """Draw a precision matrix on `graph`, with random signs and magnitudes within `weights`."""
    low, high = weights
    if not 0 < low <= high:
        raise ParameterError(
            Parameter("weights"), f" must be (low, high) with 0 < low ≤ high; got {weights!r}"
        )
    return build_precision(draw_edge_weights(graph, weights, mixed_signs=True, rng=rng), margin)


def _draw_conditions(
    sizes: Mapping[Hashable, int], precisions: list[sparse.csr_array], rng: np.random.Generator
) -> Conditions:
    """Draw the samples of each condition of `sizes` from its entry of `precisions`."""
    precision = dict(zip(sizes, precisions, strict=True))
    data = {name: draw_samples(matrix, sizes[name], rng) for name, matrix in precision.items()}
    truth = {name: to_adjacency(matrix) for name, matrix in precision.items()}
    return Conditions(data, truth, precision)
