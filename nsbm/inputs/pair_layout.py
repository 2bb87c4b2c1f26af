"""The correspondence between a vector of pairs, the matrix that it came from, and the nodes."""

from dataclasses import dataclass
from typing import ClassVar, Self, TypeAlias

import numpy as np
from scipy import sparse

from beamcore._base import pairs

LAYOUTS = ("symmetric", "bipartite", "directed")


@dataclass(frozen=True)
class SymmetricLayout:
    """The unordered pairs of `node_count` nodes, in the order of `numpy.triu_indices`."""

    name: ClassVar[str] = "symmetric"
    node_count: int

    @property
    def row_nodes(self) -> np.ndarray:
        return np.arange(self.node_count)

    @property
    def column_nodes(self) -> np.ndarray:
        return np.arange(self.node_count)

    @property
    def pair_count(self) -> int:
        return pairs.count_pairs(self.node_count)

    def to_endpoints(self, indices: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the two nodes of each pair in `indices`, the lower one first."""
        return pairs.to_endpoints(indices, self.node_count)

    def to_indices(self, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """Return the index of each pair of nodes in either order, and −1 for a loop."""
        indices = pairs.to_condensed_indices(sources, targets, self.node_count)
        return np.where(sources == targets, -1, indices)

    def expand_vector(self, vector: np.ndarray) -> np.ndarray:
        """Return the symmetric matrix of `vector`, with NaN on its diagonal."""
        return pairs.expand_vector(vector, diagonal=np.nan)

    def build_adjacency(self, sources: np.ndarray, targets: np.ndarray) -> sparse.csr_array:
        """Return the symmetric 0/1 matrix of the given edges."""
        return pairs.build_adjacency(sources, targets, self.node_count)


@dataclass(frozen=True, eq=False)
class RectangularLayout:
    """Every row of a matrix with every column, in row-major order.

    Attributes
    ----------
    name : {"bipartite", "directed"}
        Only in a directed layout can a node be both a row and a column. Its pair with itself has an
        entry in the vector, which is NaN.
    row_nodes, column_nodes : ndarray
        The node of each row and of each column. Together they cover all nodes.
    """

    name: str
    row_nodes: np.ndarray
    column_nodes: np.ndarray

    @classmethod
    def from_shape(cls, row_count: int, column_count: int) -> Self:
        """Return the bipartite layout whose nodes are the rows, and then the columns."""
        return cls("bipartite", np.arange(row_count), row_count + np.arange(column_count))

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.row_nodes), len(self.column_nodes)

    @property
    def node_count(self) -> int:
        return int(max(self.row_nodes.max(), self.column_nodes.max())) + 1

    @property
    def pair_count(self) -> int:
        return len(self.row_nodes) * len(self.column_nodes)

    def to_endpoints(self, indices: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the node of the row and the node of the column of each pair in `indices`."""
        rows, columns = np.divmod(indices, len(self.column_nodes))
        return self.row_nodes[rows], self.column_nodes[columns]

    def to_indices(self, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """Return the index of each ordered pair of nodes; −1 for a loop or an absent pair."""
        node_rows, node_columns = self.map_to_nodes(*map(np.arange, self.shape))
        rows = node_rows[sources]
        columns = node_columns[targets]
        is_present = (rows >= 0) & (columns >= 0) & (sources != targets)
        return np.where(is_present, rows * len(self.column_nodes) + columns, -1)

    def map_to_nodes(self, row_values: np.ndarray, column_values: np.ndarray) -> np.ndarray:
        """Return each node's integer value as a row and as a column, or −1, as two rows."""
        values = np.full((2, self.node_count), -1)
        values[0, self.row_nodes] = row_values
        values[1, self.column_nodes] = column_values
        return values

    def expand_vector(self, vector: np.ndarray) -> np.ndarray:
        """Return a copy of `vector` as a matrix of rows × columns."""
        return vector.reshape(self.shape).copy()

    def build_adjacency(self, sources: np.ndarray, targets: np.ndarray) -> sparse.csr_array:
        """Return the 0/1 matrix of the given edges over all nodes; symmetric unless directed."""
        if self.name == "bipartite":
            return pairs.build_adjacency(sources, targets, self.node_count)
        coordinates = sources.astype(np.int32), targets.astype(np.int32)
        shape = self.node_count, self.node_count
        return sparse.csr_array((np.ones(len(sources), np.int64), coordinates), shape=shape)


PairLayout: TypeAlias = SymmetricLayout | RectangularLayout
