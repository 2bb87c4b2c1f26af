"""The choice of a block model for an observed graph, and of the nodes that it covers."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from nsbm.models.bernoulli.model import BernoulliModel
from nsbm.models.search.greedy import renumber_blocks, search_partition
from nsbm.models.search.hierarchy import search_fixed_count
from nsbm.models.weighted.graph import WeightedGraph
from nsbm.models.weighted.method import search_variants
from nsbm.models.weighted.model import WeightedModel
from nsbm.models.weighted.variants import list_variants

MAX_BLOCKS = 1024
_HASH_ROUNDS = 5


class SearchResult(NamedTuple):
    """The block of every node of the graph, ICL_ex, and the name of the weights' distribution."""

    labels: np.ndarray
    icl: float
    variant_name: str | None


class ObservedGraph:
    """The square `matrix` of a graph, with the options of its model.

    `sides` holds 0 for every node, or 0 and 1 in a bipartite graph. `block_counts` fixes the number
    of blocks of each side, unless it is None.

    Attributes
    ----------
    indices : ndarray
        The nodes of the model, in an order that the input's does not affect. If
        `degree_corrected`, isolated nodes would form a block by degree alone. They are omitted,
        unless a side would have fewer nodes than blocks.
    """

    def __init__(
        self,
        matrix: sparse.csr_array,
        sides: np.ndarray,
        *,
        directed: bool,
        degree_corrected: bool,
        weight_type: str | None,
        block_counts: Sequence[int] | None,
    ) -> None:
        self._sides = sides
        self._degree_corrected = degree_corrected
        self._block_counts = block_counts
        self.indices = _sort_by_structure(matrix)
        if degree_corrected:
            has_edges = abs(matrix).sum(axis=0) + abs(matrix).sum(axis=1) > 0
            if (np.bincount(sides, has_edges) >= (block_counts or 1)).all():
                self.indices = self.indices[has_edges[self.indices]]
        matrix = matrix[self.indices][:, self.indices]
        self._binary_model = None
        if weight_type is None and not sides.any():
            self._binary_model = BernoulliModel(
                matrix, directed=directed, degree_corrected=degree_corrected
            )
        else:
            self._graph = WeightedGraph(matrix, sides[self.indices], directed=directed)
            self._variants = list_variants(self._graph, weight_type, degree_corrected)

    def build_model(self, variant_name: str | None) -> BernoulliModel | WeightedModel:
        """Return the model of the nodes `indices`, with the weight distribution `variant_name`."""
        if self._binary_model is not None:
            return self._binary_model
        variant = next(each for each in self._variants if each.name == variant_name)
        return WeightedModel(self._graph, variant, degree_corrected=self._degree_corrected)

    def run_search(self, max_failures: int, rng: np.random.Generator) -> SearchResult:
        """Return the best partition of a search that stops after `max_failures` failed splits."""
        block_counts = self._block_counts
        max_blocks = MAX_BLOCKS if block_counts is None else max(4 * sum(block_counts), 32)
        model: BernoulliModel | WeightedModel
        if self._binary_model is not None:
            model = self._binary_model
            variant_name = None
            partition = search_partition(
                model, rng, max_failures=max_failures, max_blocks=max_blocks
            )
        else:
            model, partition = search_variants(
                self._graph,
                self._variants,
                rng,
                degree_corrected=self._degree_corrected,
                max_failures=max_failures,
                max_blocks=max_blocks,
            )
            variant_name = model.variant.name
        if block_counts is not None:
            sides = self._sides[self.indices]
            partition = search_fixed_count(
                model, block_counts, partition.labels, rng, max_failures, sides=sides
            )
        return SearchResult(self._expand_labels(partition.labels), partition.icl, variant_name)

    def _expand_labels(self, model_labels: np.ndarray) -> np.ndarray:
        """Return the labels of all nodes. An omitted node joins the largest block of its side."""
        model_sides = self._sides[self.indices]
        largest = [model_labels[model_sides == side].min() for side in np.unique(model_sides)]
        labels = np.array(largest)[self._sides]
        labels[self.indices] = model_labels
        return renumber_blocks(labels)


def _sort_by_structure(matrix: sparse.csr_array) -> np.ndarray:
    """Sort the nodes of `matrix` by a hash of their neighbourhoods and the ranks of the weights.

    Only nodes whose neighbourhoods are equal up to the distance `_HASH_ROUNDS` keep their order.
    """
    codes = np.ones(matrix.nnz, np.uint64)
    if (matrix.data != 1).any():
        ranks = np.unique(matrix.data, return_inverse=True)[1]
        codes = _mix_bits(ranks.astype(np.uint64) + np.uint64(1))
    graph = sparse.csr_array((codes, matrix.indices, matrix.indptr), shape=matrix.shape)
    hashes = np.ones(matrix.shape[0], np.uint64)
    for _ in range(_HASH_ROUNDS):
        hashes = hashes + np.uint64(0x9E3779B97F4A7C15) * (graph @ hashes) + graph.T @ hashes
        hashes = _mix_bits(hashes)
    return np.argsort(hashes, kind="stable")


def _mix_bits(values: np.ndarray) -> np.ndarray:
    return (values ^ values >> np.uint64(31)) * np.uint64(0xBF58476D1CE4E5B9)
