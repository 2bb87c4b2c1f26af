"""Each node's regression on its neighbours, and its rank-one updates.

Arrays lead with the condition k; a single table is the case of one condition.
"""

from typing import NamedTuple, Self

import numpy as np

from beamcore._base.jit import inlined, kernel
from nsbm.models.ggm.moments import Moments

MAX_REGRESSORS = 150  # a larger hub is tested from its neighbours' side
MIN_VARIANCE = 1e-9
Step = int | np.int64  # a literal would compile one more specialisation
Node = int | np.uint32  # an unsigned index needs no check for negative values


class Regressions(NamedTuple):
    """Each node's regression on the hidden factors and on its neighbours.

    Attributes:
        data: The sufficient statistics.
        members: The node itself, a −1 for each factor, then the neighbours in its regression.
        size: The number of members.
        degree: The number of neighbours, including any beyond the regression's capacity.
        inverse: The inverse of the members' covariance matrix, as a packed lower triangle.
        ridge: By variable, the root of the penalty on its slopes; 0 for least squares.
        prior_mean: The partial correlation towards which the ridge shrinks a slope.
    """

    data: Moments
    members: np.ndarray
    size: np.ndarray
    degree: np.ndarray
    inverse: np.ndarray
    ridge: np.ndarray
    prior_mean: float

    @classmethod
    def from_moments(cls, data: Moments, capacity: int = 0) -> Self:
        """Return the regressions on the factors alone, with space for `capacity` members."""
        shape = data.correlation.shape[:2]
        capacity = max(capacity, 1 + data.n_factors.max())
        members = np.full((*shape, capacity), -1, np.int32)
        members[..., 0] = np.arange(data.p)
        inverse = np.empty((*shape, capacity * (capacity + 1) // 2))
        inverse[..., : data.inverse.shape[2]] = data.inverse
        size = np.repeat(1 + data.n_factors[:, None], data.p, axis=1)
        return cls(data, members, size, np.zeros(shape, np.int64), inverse, np.zeros(shape), 0.0)

    def compute_factor_slopes(self, k: int) -> tuple[np.ndarray, np.ndarray]:
        """Return each node's slopes on the factors, and its residual variance as a column."""
        slots = np.arange(1, 1 + self.data.n_factors[k])
        variance = 1 / self.inverse[k, :, :1]
        return -self.inverse[k][:, slots * (slots + 1) // 2] * variance, variance


class Workspace(NamedTuple):
    """Scratch vectors with one entry for each member of a regression."""

    covariances: np.ndarray
    slopes: np.ndarray
    row_weights: np.ndarray
    column_weights: np.ndarray


def compute_capacity(p: int, df: np.ndarray) -> int:
    """Return the maximum size of a regression: the variables, and up to p/4 factors."""
    return 1 + int(min(p + p // 4, df.max() // 2, MAX_REGRESSORS))


def fit_regressions(
    data: Moments,
    rows: np.ndarray,
    columns: np.ndarray,
    is_edge: np.ndarray,
    ridge: np.ndarray | float = 0,
    prior_mean: float = 0,
) -> Regressions:
    """Return the regressions of the graphs in which `is_edge[pair, condition]` marks the edges."""
    fits = Regressions.from_moments(data, compute_capacity(data.p, data.df))
    fits = fits._replace(prior_mean=float(prior_mean))
    fits.ridge[:] = ridge
    _add_edges(fits, rows, columns, is_edge)
    return fits


@kernel
def allocate_workspace(fits: Regressions) -> Workspace:
    vectors = np.empty((4, fits.members.shape[2]))
    return Workspace(vectors[0], vectors[1], vectors[2], vectors[3])


@inlined
def compute_factor_covariance(
    data: Moments, k: int, node: int, other: Node, factor: int, correlation: float
) -> float:
    """Return the covariance of `other` with the score of `factor` that excludes `node`."""
    return data.loadings[k, other, factor] - data.weights[k, node, factor] * correlation


@inlined
def gather_covariances(fits: Regressions, k: int, node: int, other: int, out: np.ndarray) -> None:
    """Write the covariances of `other` with the members of `node` to `out`."""
    data = fits.data
    for a in range(fits.size[k, node]):
        member = fits.members[k, node, a]
        if member >= 0:  # of the two equal entries, read the one that a scan has in its cache
            row, column = (member, other) if node < other else (other, member)
            out[a] = data.correlation[k, row, column]
        else:
            out[a] = compute_factor_covariance(data, k, node, other, a - 1, out[0])


@inlined
def pack_index(row: int, column: int) -> np.uint64:
    """Return the index of an entry in a packed triangle. An unsigned one lets loops vectorise."""
    return np.uint64(row * (row + 1) // 2 + column)


@inlined
def find_slot(fits: Regressions, k: int, node: int, other: int) -> int:
    """Return the index of `other` among the members of `node`, or 0."""
    slot = 0
    for a in range(1, fits.size[k, node]):
        if fits.members[k, node, a] == other:
            slot = a
    return slot


@inlined
def is_complete(fits: Regressions, k: int, node: int) -> bool:
    """Return whether the regression of `node` holds all of its neighbours."""
    return fits.data.n_factors[k] + fits.degree[k, node] < fits.size[k, node]


@inlined
def get_pseudo_observation(fits: Regressions, k: int, node: int, other: int) -> tuple[float, float]:
    """Return the values of `node` and `other` in the extra row that represents the slope's prior.

    The inverse omits the square of the first, on which no slope depends.
    """
    return fits.prior_mean * fits.ridge[k, node], fits.ridge[k, other]


@inlined
def _add_regressor(fits: Regressions, k: int, node: int, other: int, work: Workspace) -> None:
    """Border the inverse with `other`, unless it is a member or the capacity is reached."""
    size = fits.size[k, node]
    if size == fits.members.shape[2] or 2 * size > fits.data.df[k]:
        return
    if find_slot(fits, k, node, other):
        return
    gather_covariances(fits, k, node, other, work.covariances)
    y, x = get_pseudo_observation(fits, k, node, other)
    work.covariances[0] += x * y
    for a in range(size):
        covariance = work.covariances[a]
        slope = 0.0
        for b in range(a + 1):
            slope += fits.inverse[k, node, pack_index(a, b)] * work.covariances[b]
        for b in range(a):
            work.slopes[b] += fits.inverse[k, node, pack_index(a, b)] * covariance
        work.slopes[a] = slope
    variance = 1 + x * x
    for a in range(size):
        variance -= work.covariances[a] * work.slopes[a]
    if variance < MIN_VARIANCE:
        return
    for a in range(size):
        scaled = work.slopes[a] / variance
        for b in range(a + 1):
            fits.inverse[k, node, pack_index(a, b)] += scaled * work.slopes[b]
        fits.inverse[k, node, pack_index(size, a)] = -scaled
    fits.inverse[k, node, pack_index(size, size)] = 1 / variance
    fits.members[k, node, size] = other
    fits.size[k, node] += 1


@inlined
def _remove_regressor(fits: Regressions, k: int, node: int, other: int, work: Workspace) -> None:
    """Remove `other` from the inverse by a Schur complement. The last member takes its slot."""
    slot = find_slot(fits, k, node, other)
    if slot == 0:
        return
    last = fits.size[k, node] - 1
    for a in range(last + 1):
        work.slopes[a] = fits.inverse[k, node, pack_index(max(a, slot), min(a, slot))]
    for a in range(last + 1):
        scaled = work.slopes[a] / work.slopes[slot]
        for b in range(a + 1):
            fits.inverse[k, node, pack_index(a, b)] -= scaled * work.slopes[b]
    for a in range(last):
        moved = fits.inverse[k, node, pack_index(last, last if a == slot else a)]
        fits.inverse[k, node, pack_index(max(a, slot), min(a, slot))] = moved
    fits.members[k, node, slot] = fits.members[k, node, last]
    fits.size[k, node] -= 1


@inlined
def update_edge(fits: Regressions, k: int, i: int, j: int, step: Step, work: Workspace) -> None:
    """Add the edge (i, j) for `step` 1, or remove it for −1.

    A `step` of 0 retries an existing edge in a regression that was at its capacity.
    """
    for node, other in ((i, j), (j, i)):
        fits.degree[k, node] += step
        if step < 0:
            _remove_regressor(fits, k, node, other, work)
        else:
            _add_regressor(fits, k, node, other, work)


@kernel
def _add_edges(
    fits: Regressions, rows: np.ndarray, columns: np.ndarray, is_edge: np.ndarray
) -> None:
    work = allocate_workspace(fits)
    for k in range(is_edge.shape[1]):
        for pair in range(len(rows)):
            if is_edge[pair, k]:
                update_edge(fits, k, rows[pair], columns[pair], np.int64(1), work)
