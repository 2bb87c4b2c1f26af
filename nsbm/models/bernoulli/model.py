"""The stochastic block model of an observed graph: directed or not, degree-corrected or not."""

import numpy as np
from scipy import sparse, special

from nsbm.models.bernoulli import merges, sweep
from nsbm.models.bernoulli.counts import BlockCounts, count_blocks
from nsbm.models.bernoulli.evidence import BernoulliPrior, compute_icl
from nsbm.models.search.initialization import CompressedRows
from nsbm.runtime.tasks import check_cancelled

BATCH_SIZE = 16_384


class BernoulliModel:
    """The model of a 0/1 `graph` without loops, which is symmetric unless `directed`.

    An edge is Bernoulli(w_ql), with Beta priors `within` and `between` blocks. If
    `degree_corrected`, it is Poisson(θ_i θ_j w_ql) instead: w is exponential with the graph's
    density as its mean, and each block's θ are uniform given that they average 1.
    """

    def __init__(
        self,
        graph: sparse.csr_array,
        *,
        within: tuple[float, float] = (1.0, 1.0),
        between: tuple[float, float] = (1.0, 1.0),
        directed: bool = False,
        degree_corrected: bool = False,
    ) -> None:
        direction_count = 2 if directed else 1
        self.weights = sparse.hstack([graph, graph.T], format="csr") if directed else graph
        self._graph = CompressedRows.from_matrix(self.weights)
        self._degree_constant = 0.0
        if degree_corrected:
            within = between = (1.0, graph.shape[0] ** 2 / max(graph.nnz, 1))
            degrees = [graph.sum(axis=axis) for axis in range(direction_count)]
            self._degree_constant = special.gammaln(np.concatenate(degrees) + 1.0).sum()
        a, b = map(float, between)
        a_within, b_within = map(float, within)
        self.prior = BernoulliPrior(
            a, b, a_within, b_within, bool(degree_corrected), direction_count
        )

    def count_blocks(self, labels: np.ndarray) -> BlockCounts:
        """Return the sufficient statistics of the partition `labels`."""
        return count_blocks(self._graph, labels, self.prior.direction_count)

    def compute_criterion(self, labels: np.ndarray) -> float:
        """Return ICL_ex of `labels`."""
        return compute_icl(self.count_blocks(labels), self.prior) + self._degree_constant

    def sweep_nodes(
        self, labels: np.ndarray, nodes: np.ndarray, temperature: float, rng: np.random.Generator
    ) -> int:
        """Move each of `nodes` by its exact scores at `temperature`, and count the moves."""
        counts = self.count_blocks(labels)
        move_count = 0
        for start in range(0, len(nodes), BATCH_SIZE):
            check_cancelled()
            batch = nodes[start : start + BATCH_SIZE]
            uniforms = rng.random(len(batch) if temperature else 0)
            noise = sweep.SweepNoise(float(temperature), uniforms)
            move_count += sweep.sweep_nodes(self._graph, labels, batch, counts, self.prior, noise)
        return move_count

    def compute_merge_deltas(self, labels: np.ndarray) -> np.ndarray:
        """Return the exact change of ICL_ex for each merge of two blocks of `labels`."""
        return merges.compute_merge_deltas(self.count_blocks(labels), self.prior)
