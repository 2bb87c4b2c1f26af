"""The stochastic block model of a weighted or bipartite graph, with one weight distribution."""

import numpy as np
from scipy import special

from nsbm.models.search.initialization import Weights
from nsbm.models.weighted import merges, sweep
from nsbm.models.weighted.evidence import WeightedPrior, compute_icl
from nsbm.models.weighted.graph import WeightedGraph
from nsbm.models.weighted.sums import EDGE_COUNT, BlockSums, ValuedRows, sum_blocks
from nsbm.models.weighted.variants import Variant
from nsbm.runtime.tasks import check_cancelled

BATCH_SIZE = 2_048


class WeightedModel:
    """The model of `graph` in which each pair of blocks has its own parameters of `variant`.

    If `degree_corrected`, a pair's number of edges is Poisson(θ_i θ_j w_ql), as in
    `BernoulliModel`.
    """

    def __init__(self, graph: WeightedGraph, variant: Variant, *, degree_corrected: bool) -> None:
        self.graph = graph
        self.variant = variant
        self.prior = WeightedPrior(
            variant.edges, variant.values, bool(degree_corrected), graph.bipartite
        )
        values = variant.encoded_weights[graph.codes]
        self._rows = ValuedRows(
            *graph.structure, values, graph.direction_count, variant.is_multigraph
        )
        self._degree_constant = 0.0
        if degree_corrected:
            degrees = self._sum_nodes(np.ones((len(graph.sides), 1)))[..., EDGE_COUNT]
            self._degree_constant = special.gammaln(degrees + 1).sum()

    @property
    def weights(self) -> Weights:
        """The features from which partitions are proposed."""
        return self.graph.features

    def sum_blocks(self, labels: np.ndarray) -> BlockSums:
        """Return the sufficient statistics of the partition `labels`."""
        return sum_blocks(self._rows, self.graph.sides, labels)

    def compute_criterion(self, labels: np.ndarray) -> float:
        """Return ICL_ex of `labels`."""
        return self.compute_variant_criterion(self.sum_blocks(labels), self.variant)

    def compute_variant_criterion(self, sums: BlockSums, variant: Variant) -> float:
        """Return ICL_ex of `sums` under a `variant` with the same encoding as the model's."""
        prior = self.prior._replace(edges=variant.edges, values=variant.values)
        return compute_icl(sums, prior) + variant.log_constant + self._degree_constant

    def sweep_nodes(
        self, labels: np.ndarray, nodes: np.ndarray, temperature: float, rng: np.random.Generator
    ) -> int:
        """Move each of `nodes` by its exact scores at `temperature`, and count the moves."""
        sums = self.sum_blocks(labels)
        table = sweep.build_likelihood_table(sums, self.prior)
        move_count = 0
        for start in range(0, len(nodes), BATCH_SIZE):
            check_cancelled()
            batch = nodes[start : start + BATCH_SIZE]
            noise = temperature * rng.gumbel(
                size=(len(batch) if temperature else 0, len(sums.sizes))
            )
            move_count += sweep.sweep_nodes(
                self._rows, labels, batch, sums, table, self.prior, noise
            )
        return move_count

    def compute_merge_deltas(self, labels: np.ndarray) -> np.ndarray:
        """Return the exact change of ICL_ex for each merge of two blocks of `labels`."""
        return merges.compute_merge_deltas(self.sum_blocks(labels), self.prior)

    def compute_expected_scores(self, memberships: np.ndarray) -> np.ndarray:
        """Return each node's expected log-likelihood in each block, after an M step.

        `memberships` has the shape (p, K). The score of a block of the other side is −∞.
        """
        node_sides = self.graph.sides
        node_sums = self._sum_nodes(memberships)
        sizes = memberships.sum(axis=0)
        sides = node_sides[memberships.argmax(axis=0)]
        pairs = np.tensordot(memberships, node_sums, (0, 0)).swapaxes(0, 1).copy()
        degrees = pairs[..., EDGE_COUNT].sum(axis=2)
        if self.graph.direction_count == 1:
            pairs[0, np.arange(len(sizes)), np.arange(len(sizes))] /= 2
        table = sweep.build_likelihood_table(BlockSums(sizes, sides, pairs, degrees), self.prior)
        scores = np.tensordot(node_sums, table.edge_terms, 3)
        for direction, pair_terms in enumerate(table.pair_terms):
            totals = (sizes - memberships) @ pair_terms
            if self.prior.degree_corrected:
                node_degrees = node_sums[:, direction, :, EDGE_COUNT].sum(axis=1, keepdims=True)
                totals = -(node_degrees + 1) * np.log1p(-totals)
            scores += totals
        return np.where(node_sides[:, None] == sides, scores, -np.inf)

    def _sum_nodes(self, memberships: np.ndarray) -> np.ndarray:
        """Return the expected sums by node, direction, block and field under `memberships`."""
        values = self._rows.values
        fields = (values if self._rows.is_multigraph else np.ones(len(values)), values, values**2)
        directions = np.kron(np.eye(self.graph.direction_count), memberships)
        products = [self.graph.build_matrix(field) @ directions for field in fields]
        return np.stack(products, -1).reshape(
            len(memberships), -1, memberships.shape[1], len(fields)
        )
