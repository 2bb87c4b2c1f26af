"""The blocks. A few pairs of them are linked, with a connectivity from a grid."""

import math
from typing import NamedTuple

import numpy as np
from scipy import sparse, special

from beamcore._base.jit import inlined, kernel
from nsbm.models.draws import draw_categorical, draw_dirichlet, invert_cumulative_weights
from nsbm.models.ggm.blocks.incidence import Incidence
from nsbm.models.ggm.parameters import Parameters

MAX_BLOCKS = 4096
GRID_SIZE = 12  # connectivity 0 is no link
_MAX_CONNECTIVITY = 0.96
_CONCENTRATIONS = 2.0 ** np.arange(-6, 7, 1.5)
_LOG_FACTOR_BINS = np.arange(-6, 14, 0.125)
_NOISE_POOL_SIZE = 8192


class Evidence(NamedTuple):
    """Log likelihood ratios by connectivity.

    Attributes:
        active: The active pairs.
        bins: The bin of each one's log Bayes factor.
        baseline: The ratio of an inactive pair.
        gain: By bin, the ratio of an active pair less `baseline`.
    """

    active: Incidence
    bins: np.ndarray
    baseline: np.ndarray
    gain: np.ndarray


class Links:
    """The partition, the connectivities, and the learned priors of both.

    Attributes:
        labels: Each node's block (Z). The number of blocks is fixed, and some are empty.
        connectivity: The grid of connectivities (w).
        grid_indices: For each pair of blocks, its index in `connectivity`.
        concentration: The parameter of the Dirichlet prior on the blocks' proportions.
    """

    def __init__(self, p: int, parameters: Parameters, rng: np.random.Generator) -> None:
        self.block_count = min(max(p // parameters.nodes_per_block, 2), MAX_BLOCKS)
        self.labels = rng.integers(self.block_count, size=p)
        self.grid_indices = np.zeros((self.block_count, self.block_count), np.uint8)
        sparsest = min(parameters.min_block_degree / p, parameters.min_active_prior)
        self.connectivity = np.r_[0, np.geomspace(sparsest, _MAX_CONNECTIVITY, GRID_SIZE - 1)]
        self.concentration = 1.0

        # Noise contains small cliques, so dense blocks are improbable until the graph has many.
        within = parameters.connectivity_decay ** np.arange(1, GRID_SIZE)
        between = np.full(GRID_SIZE - 1, parameters.concentration)
        self._prior_counts = np.array(
            [np.r_[within.sum(), within], np.r_[self.block_count, between]]
        )
        self.weights = self._prior_counts / self._prior_counts.sum(axis=1, keepdims=True)
        self._log_ratios = np.log1p(np.outer(np.expm1(_LOG_FACTOR_BINS), self.connectivity))
        self.gumbel_noise = rng.gumbel(size=_NOISE_POOL_SIZE + self.block_count)

    def get_connectivity(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """Return the connectivity between the blocks of each pair."""
        return _get_connectivity(rows, columns, self.labels, self.grid_indices, self.connectivity)

    def find_linked_pairs(self, min_connectivity: float) -> tuple[np.ndarray, np.ndarray]:
        """Return the endpoints of the pairs whose connectivity is at least `min_connectivity`."""
        members = sparse.eye_array(self.block_count, dtype=bool, format="csr")[self.labels]
        min_index = np.searchsorted(self.connectivity, min_connectivity)
        linked = sparse.csr_array(self.grid_indices >= min_index)
        return sparse.triu(members @ linked @ members.T, 1).coords

    def compute_expected_edges(self) -> float:
        sizes = np.bincount(self.labels, minlength=self.block_count)
        return _compute_expected_edges(sizes, self.grid_indices, self.connectivity)

    def initialize(self, labels: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> None:
        """Take `labels`, and the densities of the given edges. One edge links no two blocks."""
        sizes = np.bincount(labels)
        block_pairs = np.sort([labels[rows], labels[columns]], axis=0)
        (q, r), counts = np.unique(block_pairs, axis=1, return_counts=True)
        density = counts / np.where(q == r, sizes[q] * (sizes[q] - 1) / 2, sizes[q] * sizes[r])
        indices = np.searchsorted(self.connectivity[:-2], density) * ((q == r) | (counts > 1))
        self.labels = labels
        self.grid_indices = np.zeros_like(self.grid_indices)
        self.grid_indices[q, r] = self.grid_indices[r, q] = indices

    def tabulate_evidence(
        self, active: Incidence, log_factors: np.ndarray, inactive_factor: float
    ) -> Evidence:
        baseline = np.log1p(self.connectivity * (inactive_factor - 1))
        step = _LOG_FACTOR_BINS[1] - _LOG_FACTOR_BINS[0]
        bins = ((log_factors - _LOG_FACTOR_BINS[0]) / step + 0.5).clip(0, len(_LOG_FACTOR_BINS) - 1)
        return Evidence(active, bins.astype(np.uint8), baseline, self._log_ratios - baseline)

    def draw(
        self,
        active: Incidence,
        bayes_factors: np.ndarray,
        adjustment: np.ndarray | float,
        inactive_factor: float,
        rng: np.random.Generator,
    ) -> None:
        """Draw the connectivities, the labels, and their priors.

        A node's move weighs its pairs jointly, which adds `adjustment` to their log Bayes factors.
        The connectivities are drawn first: a node that has just moved has no edge in its block
        yet, so its Bayes factors there are not independent.
        """
        log_factors = np.log(bayes_factors + 1e-30)
        evidence = self.tabulate_evidence(active, log_factors, inactive_factor)
        log_weights = np.log(self.weights)
        counts = draw_connectivities(evidence, self.grid_indices, self.labels, log_weights, rng)
        self.weights = draw_dirichlet(counts + self._prior_counts, rng)

        evidence = self.tabulate_evidence(active, log_factors + adjustment, inactive_factor)
        offsets = rng.integers(_NOISE_POOL_SIZE, size=len(self.labels))
        draw_labels(
            evidence, self.grid_indices, self.labels, self.concentration, self.gumbel_noise, offsets
        )

        sizes = np.bincount(self.labels, minlength=self.block_count)
        grid = _CONCENTRATIONS[:, None]
        scores = (special.gammaln(sizes + grid) - special.gammaln(grid)).sum(axis=1)
        scores += special.betaln(_CONCENTRATIONS * self.block_count, len(self.labels))
        self.concentration = _CONCENTRATIONS[draw_categorical(scores, rng)]


@kernel
def _get_connectivity(
    rows: np.ndarray,
    columns: np.ndarray,
    labels: np.ndarray,
    grid_indices: np.ndarray,
    connectivity: np.ndarray,
) -> np.ndarray:
    values = np.empty(len(rows))
    for pair in range(len(rows)):
        values[pair] = connectivity[grid_indices[labels[rows[pair]], labels[columns[pair]]]]
    return values


@kernel
def _compute_expected_edges(
    sizes: np.ndarray, grid_indices: np.ndarray, connectivity: np.ndarray
) -> float:
    total = 0.0
    for q in range(len(sizes)):
        total += connectivity[grid_indices[q, q]] * sizes[q] * (sizes[q] - 1) / 2
        for r in range(q):
            if grid_indices[q, r]:
                total += connectivity[grid_indices[q, r]] * sizes[q] * sizes[r]
    return total


@kernel
def draw_labels(
    evidence: Evidence,
    grid_indices: np.ndarray,
    labels: np.ndarray,
    concentration: float,
    noise: np.ndarray,
    offsets: np.ndarray,
) -> None:
    """Draw each node's block in turn by the Gumbel-max method, with `noise` from its offset."""
    active = evidence.active
    block_count = len(grid_indices)
    sizes = np.zeros(block_count)
    for label in labels:
        sizes[label] += 1
    base = np.empty(block_count)  # the score of a node without an active pair
    score = np.empty(block_count)
    starts = np.zeros(block_count + 1, np.int64)
    linked = np.empty(block_count * block_count, np.int16)
    for q in range(block_count):
        starts[q + 1] = starts[q]
        base[q] = math.log(sizes[q] + concentration)
        for r in range(block_count):
            if grid_indices[q, r]:
                linked[starts[q + 1]] = r
                starts[q + 1] += 1
                base[q] += sizes[r] * evidence.baseline[grid_indices[q, r]]

    def resize_block(q: int, step: int) -> None:
        base[q] += math.log1p(step / (sizes[q] + concentration))
        sizes[q] += step
        for link in range(starts[q], starts[q + 1]):
            base[linked[link]] += step * evidence.baseline[grid_indices[q, linked[link]]]

    for node in range(len(labels)):
        resize_block(labels[node], -1)
        own_noise = noise[offsets[node] :]
        for q in range(block_count):
            score[q] = base[q] + own_noise[q]
        for entry in range(active.starts[node], active.starts[node + 1]):
            r = labels[active.neighbours[entry]]
            factor_bin = evidence.bins[active.pair_indices[entry]]
            for link in range(starts[r], starts[r + 1]):
                score[linked[link]] += evidence.gain[factor_bin, grid_indices[r, linked[link]]]
        maximum = -np.inf
        for q in range(block_count):
            if score[q] > maximum:
                maximum = score[q]
                labels[node] = q
        resize_block(labels[node], 1)


@kernel
def draw_connectivities(
    evidence: Evidence,
    grid_indices: np.ndarray,
    labels: np.ndarray,
    log_weights: np.ndarray,
    rng: np.random.Generator,
) -> np.ndarray:
    """Draw `grid_indices`. Return their counts within and between the blocks that have pairs."""
    active = evidence.active
    block_count = len(grid_indices)
    counts = np.zeros((2, GRID_SIZE))
    scores = np.empty((block_count, GRID_SIZE))
    sizes = np.zeros(block_count)
    head = np.zeros(block_count, np.int64)  # each block's members, as a linked list
    successor = np.empty(len(labels), np.int64)
    for node in range(len(labels)):
        sizes[labels[node]] += 1
        successor[node] = head[labels[node]]
        head[labels[node]] = node
    for q in range(block_count):
        for r in range(q + 1):
            pair_count = sizes[q] * sizes[r] if r < q else sizes[q] * (sizes[q] - 1) / 2
            for index in range(GRID_SIZE):
                scores[r, index] = log_weights[int(r < q), index]
                scores[r, index] += pair_count * evidence.baseline[index]
        node = head[q]
        for _ in range(int(sizes[q])):
            for entry in range(active.starts[node], active.starts[node + 1]):
                r = labels[active.neighbours[entry]]
                if r < q or (r == q and active.neighbours[entry] < node):
                    factor_bin = evidence.bins[active.pair_indices[entry]]
                    for index in range(GRID_SIZE):
                        scores[r, index] += evidence.gain[factor_bin, index]
            node = successor[node]
        for r in range(q + 1):
            index = _draw_grid_index(scores, r, rng.random())
            if index != grid_indices[q, r]:
                grid_indices[q, r] = grid_indices[r, q] = index
            counts[int(r < q), index] += sizes[r] > 0 and sizes[q] > (r == q)
    return counts


@inlined
def _draw_grid_index(scores: np.ndarray, row: int, uniform: float) -> int:
    maximum = scores[row, 1]
    for index in range(2, GRID_SIZE):
        maximum = max(maximum, scores[row, index])
    # Almost every pair of blocks is unlinked, which a lower bound of the exponential shows.
    if uniform * (1 + max(scores[row, 0] - maximum, 0) / 8) ** 8 > GRID_SIZE:
        return 0
    maximum = max(maximum, scores[row, 0])
    total = 0.0
    for index in range(GRID_SIZE):
        scores[row, index] = math.exp(scores[row, index] - maximum)
        total += scores[row, index]
    # The order is reversed, so that the large uniforms of the bound above select no link.
    return GRID_SIZE - 1 - invert_cumulative_weights(scores[row, ::-1], uniform * total)
