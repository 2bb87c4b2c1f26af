"""The base of every result that is a set of edges."""

from abc import ABC, abstractmethod

import pandas as pd
from scipy import sparse


class EdgeSet(ABC):
    """Edges among named nodes."""

    #: The nodes, in input order.
    names: pd.Index

    @property
    @abstractmethod
    def edges(self) -> pd.DataFrame:
        """One row for each edge, with its endpoints in the columns `source` and `target`."""

    @property
    @abstractmethod
    def adjacency(self) -> sparse.csr_array:
        """The 0/1 matrix of the edges, in the order of `names`."""

    @property
    def n_edges(self) -> int:
        """The number of rows of `edges`."""
        return len(self.edges)
