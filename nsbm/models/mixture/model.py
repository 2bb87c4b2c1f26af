"""The mixture block model, as the greedy search uses it.

The evidence of a block pair is Σ_θ prior(θ) Π_bins P(bin; θ)^count, relative to that of the null.
"""

import numpy as np

from nsbm.models.mixture import merges, sweep
from nsbm.models.mixture.block_pairs import (
    build_pair_indicators,
    get_pair_indices,
    update_histograms,
)
from nsbm.models.mixture.code_matrix import CodeMatrix
from nsbm.models.mixture.grid import Grid
from nsbm.models.mixture.posterior import CellPosterior, draw_cells, normalize_rows
from nsbm.models.partition_prior import compute_log_prior, compute_merge_terms
from nsbm.models.search.initialization import Weights


class MixtureModel:
    """The model of a matrix of binned scores. It has state, so each chain needs its own.

    The rows and the columns of a rectangular matrix have separate blocks, with a prior for each.

    Attributes
    ----------
    log_prior : ndarray of shape (2, cell_count)
        The current log prior of the cells, between and within blocks.
    node_weights : ndarray of shape (p,)
        The weight of each node's scores in the choice of other nodes' blocks. Below 1, the draws
        are more dispersed than the posterior for independent scores.
    """

    def __init__(self, codes: CodeMatrix, grid: Grid, weights: Weights) -> None:
        self.codes = codes
        self.grid = grid
        self.weights = weights
        self.node_weights = np.ones(codes.node_count, np.float32)
        bin_count, cell_count = grid.log_ratios.shape
        self._log_terms = np.vstack([grid.log_ratios, grid.base_log_prior])
        self.log_prior = self._log_terms[bin_count:]
        self._cell_scores = np.zeros((cell_count, bin_count + 1), np.float32)
        self._cell_scores[:, :bin_count] = grid.log_ratios.T
        self._labels = np.full(codes.node_count, -1)
        self._sides = codes.sides
        self._counts = np.zeros((0, bin_count + 1))
        self._posterior: CellPosterior | None = None

    def compute_posterior(self, labels: np.ndarray) -> CellPosterior:
        """Return the posterior of each block pair of `labels`. The latest result is cached."""
        if not np.array_equal(labels, self._labels):
            self._counts = update_histograms(self.codes, self._labels, self._counts, labels)
            self._labels = labels.copy()
            self._posterior = None
        if self._posterior is None:
            counts = self._counts[:, : self.grid.bins.count]
            # Two more columns select the prior, so that one product gives the joint probability.
            indicators = build_pair_indicators(labels.max() + 1)
            log_joint = np.hstack([counts, indicators.T]) @ self._log_terms
            self._posterior = CellPosterior(counts, log_joint, *normalize_rows(log_joint))
        return self._posterior

    def update_prior(self, labels: np.ndarray, weights: np.ndarray | float = 1.0) -> None:
        """Estimate `log_prior` from the block pairs of `labels`, which have `weights`."""
        posterior = self.compute_posterior(labels)
        is_tested = posterior.counts.any(axis=1)
        row_weights = build_pair_indicators(labels.max() + 1) * weights * is_tested
        self.log_prior[:] = self.grid.estimate_log_prior(
            self.log_prior, posterior.probabilities, row_weights.astype(np.float32)
        )
        self._posterior = None

    def compute_criterion(self, labels: np.ndarray) -> float:
        """Return the log joint probability of the scores and `labels`, relative to the null."""
        log_evidence = self.compute_posterior(labels).log_evidence.sum()
        sizes = np.bincount(labels)
        log_prior = sum(compute_log_prior(sizes[blocks]) for blocks in self._split_blocks(labels))
        return float(log_evidence + log_prior)

    def sweep_nodes(
        self, labels: np.ndarray, nodes: np.ndarray, temperature: float, rng: np.random.Generator
    ) -> int:
        """Move `nodes`, with one fixed table of scores for each block pair.

        At a positive `temperature` the table is that of a cell drawn from the posterior, which is a
        Gibbs sampler. At 0 it is the posterior mean of the tables: by Jensen's inequality the
        criterion then increases by at least the scores of the moves.
        """
        block_count = int(labels.max()) + 1
        if block_count == 1 + self._sides[-1]:
            return 0
        probabilities = self.compute_posterior(labels).probabilities
        if temperature:
            scores = self._cell_scores[draw_cells(probabilities, rng.random(len(probabilities)))]
            noise = temperature * rng.gumbel(size=(len(nodes), block_count))
        else:
            scores = probabilities @ self._cell_scores
            noise = np.zeros((len(nodes), block_count))
        if not self.codes.is_symmetric:
            noise[self._sides[nodes, None] != self._find_block_sides(labels)] = -np.inf
        by_block = scores[get_pair_indices(block_count)].reshape(block_count, -1)
        table = np.ascontiguousarray(by_block.T)
        return sweep.sweep_nodes(self.codes, labels, nodes, table, self.node_weights, noise)

    def compute_merge_deltas(self, labels: np.ndarray) -> np.ndarray:
        """Return the change of the criterion, or a negative bound, for each merge in `labels`."""
        posterior = self.compute_posterior(labels)
        sizes = np.bincount(labels)
        partition_terms = np.full((len(sizes), len(sizes)), -np.inf)
        for blocks in self._split_blocks(labels):
            if len(blocks) > 1:
                partition_terms[np.ix_(blocks, blocks)] = compute_merge_terms(sizes[blocks])
        return merges.compute_merge_deltas(posterior, self.log_prior, partition_terms)

    def _find_block_sides(self, labels: np.ndarray) -> np.ndarray:
        """Return 1 for each block of columns of a rectangular matrix, and 0 for the others."""
        block_sides = np.zeros(labels.max() + 1, np.int64)
        block_sides[labels[self.codes.row_count :]] = 1
        return block_sides

    def _split_blocks(self, labels: np.ndarray) -> list[np.ndarray]:
        """Return the blocks of each side."""
        block_sides = self._find_block_sides(labels)
        return [np.flatnonzero(block_sides == side) for side in range(1 + self._sides[-1])]
