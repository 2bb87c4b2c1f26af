"""The binned scores of a symmetric or a rectangular matrix, with each node's scores contiguous.

The nodes of the model are the rows of a symmetric matrix, or the rows and then the columns of a
rectangular one. So a node of a directed graph has one block as a source and another as a target.
"""

from typing import NamedTuple, Self

import numpy as np

from beamcore._base import pairs
from beamcore._base.jit import inlined


class CodeMatrix(NamedTuple):
    """A matrix of codes.

    Attributes
    ----------
    values : ndarray
        The flattened matrix, followed by its transpose unless it is symmetric.
    row_count, column_count : int
        The shape.
    first_column : int
        The node of the first column: 0 if the matrix is symmetric, and otherwise `row_count`.
    """

    values: np.ndarray
    row_count: int
    column_count: int
    first_column: int

    @classmethod
    def from_symmetric(cls, matrix: np.ndarray) -> Self:
        """Wrap the symmetric `matrix` without a copy."""
        return cls(matrix.ravel(), len(matrix), len(matrix), 0)

    @classmethod
    def from_rectangle(cls, matrix: np.ndarray) -> Self:
        """Copy `matrix`, whose rows and columns are distinct nodes."""
        row_count, column_count = matrix.shape
        return cls(
            np.concatenate([matrix, matrix.T], axis=None), row_count, column_count, row_count
        )

    @property
    def matrix(self) -> np.ndarray:
        return self.values[: self.row_count * self.column_count].reshape(self.row_count, -1)

    @property
    def is_symmetric(self) -> bool:
        return not self.first_column

    @property
    def node_count(self) -> int:
        return self.first_column + self.column_count

    @property
    def sides(self) -> np.ndarray:
        """0 for each row and 1 for each other node. It is the coarsest partition of the model."""
        return (np.arange(self.node_count) >= self.row_count).astype(np.int64)

    def compute_row_starts(self) -> np.ndarray:
        """Return the index of each row's first pair in the vector of pairs, then the pair count.

        The last pair of every row is that with the last node.
        """
        if self.is_symmetric:
            return pairs.compute_row_starts(self.row_count)
        return np.arange(self.row_count + 1, dtype=np.int64) * self.column_count


@inlined
def locate_codes(codes: CodeMatrix, node: int) -> tuple[int, int, int]:
    """Return the start in `values` of the codes of `node`, its first neighbour, and their count."""
    if node < codes.row_count:
        return node * codes.column_count, codes.first_column, codes.column_count
    return (codes.column_count + node - codes.row_count) * codes.row_count, 0, codes.row_count
