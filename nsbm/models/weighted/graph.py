"""A weighted graph in the forms that its models share."""

from functools import cached_property

import numpy as np
from scipy import sparse, special

from nsbm.models.search.initialization import CompressedRows, Weights

# From this density on, partitions are proposed from dense features.
MIN_DENSE_FRACTION = 0.2
# The sd of the feature that separates blocks by the spread of their weights.
SPREAD_WEIGHT = 0.5


class WeightedGraph:
    """A square `matrix` of non-zero weights without loops, which is symmetric unless `directed`.

    `sides` holds 0 for every node, or 0 and 1 for the two sides of a bipartite graph.

    Attributes
    ----------
    structure : CompressedRows
        The edges of each node, in each direction.
    weights : ndarray
        The distinct weights, in ascending order.
    codes : ndarray
        For each entry of `structure`, the index of its weight.
    frequencies : ndarray
        The number of edges with each of `weights`.
    pair_count : float
        The number of possible edges.
    """

    def __init__(self, matrix: sparse.csr_array, sides: np.ndarray, *, directed: bool) -> None:
        self.sides = sides
        self.bipartite = bool(sides.any())
        self.direction_count = 2 if directed else 1
        rows = sparse.hstack([matrix, matrix.T], format="csr") if directed else matrix
        rows = rows.sorted_indices()
        self.structure = CompressedRows.from_matrix(rows)
        self.weights, self.codes, counts = np.unique(
            rows.data, return_inverse=True, return_counts=True
        )
        self.frequencies = counts / 2
        self.edge_count = rows.nnz / 2
        p = len(sides)
        self.pair_count = p * (p - 1) * self.direction_count / 2
        if self.bipartite:
            self.pair_count = float(np.prod(np.bincount(sides)))

    @property
    def density(self) -> float:
        """The fraction of the pairs that are edges."""
        return self.edge_count / max(self.pair_count, 1)

    def build_matrix(self, values: np.ndarray) -> sparse.csr_array:
        """Return the matrix with a row for each node, and `values` at the entries of the edges."""
        p = len(self.sides)
        starts, columns = self.structure
        return sparse.csr_array((values, columns, starts), shape=(p, self.direction_count * p))

    @cached_property
    def features(self) -> Weights:
        """A row for each node: its edges, the normal scores of their weights, and their squares.

        Ranks make the proposals independent of the scale of the weights, and of outliers.
        """
        channels = [np.ones(len(self.codes))] if self.density < 1 or len(self.weights) < 2 else []
        if len(self.weights) > 1:
            ranks = self.frequencies.cumsum() - self.frequencies / 2
            scores = self._standardize_values(special.ndtri(ranks / self.edge_count))
            channels.append(scores[self.codes])
            if len(self.weights) > 2:
                channels.append(SPREAD_WEIGHT * self._standardize_values(scores**2)[self.codes])
        if self.density < MIN_DENSE_FRACTION or self.bipartite:
            return sparse.hstack([self.build_matrix(values) for values in channels], format="csr")
        matrices = [self.build_matrix(values.astype(np.float32)).toarray() for values in channels]
        if self.density < 1:
            matrices[0] = (matrices[0] - self.density) / np.float32(np.sqrt(1 - self.density))
        return np.hstack(matrices)

    def list_start_features(self) -> list[Weights]:
        """Return `features`, and also its normal scores alone if it holds the edges too.

        Edges without block structure would obscure weak blocks of the weights.
        """
        if self.density == 1 or len(self.weights) < 2:
            return [self.features]
        width = self.direction_count * len(self.sides)
        return [self.features, self.features[:, width : 2 * width]]

    def _standardize_values(self, values: np.ndarray) -> np.ndarray:
        """Return `values`, one for each of `weights`, with mean 0 and sd 1 over the edges."""
        centred = values - np.average(values, weights=self.frequencies)
        return centred / np.sqrt(np.average(centred**2, weights=self.frequencies))
