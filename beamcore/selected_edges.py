"""The result of a classical selection rule."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from beamcore._base import pairs
from beamcore._base.edge_set import EdgeSet
from beamcore._base.tables import Table
from beamcore.rules import SelectedPairs


@dataclass(frozen=True, eq=False, repr=False)
class Selection(EdgeSet):
    """The edges that a classical rule selected.

    Attributes
    ----------
    alpha : float
        The level of the rule.
    method : str
        The name of the rule.
    names : pandas.Index
        The nodes, in input order.

    Examples
    --------
    >>> import numpy as np
    >>> import beamcore
    >>> data = np.random.default_rng(0).standard_normal((200, 4))
    >>> data[:, 1] += data[:, 0]
    >>> selected = beamcore.beam(data).select(0.001, method="BH")
    >>> selected.edges[["source", "target"]].to_numpy().tolist()
    [[0, 1]]
    """

    alpha: float
    method: str
    names: pd.Index
    _endpoints: tuple[np.ndarray, np.ndarray]
    _columns: dict[str, np.ndarray]

    @property
    def n_edges(self) -> int:
        """The number of edges."""
        sources, _ = self._endpoints
        return len(sources)

    @property
    def edges(self) -> pd.DataFrame:
        """One row for each edge, in decreasing order of significance.

        The column ``adjusted``, where the rule has it, is the lowest level that selects the edge.
        """
        sources, targets = self._endpoints
        endpoints = {"source": self.names[sources], "target": self.names[targets]}
        return pd.DataFrame(endpoints | self._columns)

    @property
    def adjacency(self) -> sparse.csr_array:
        """The symmetric 0/1 matrix of the edges, in input order."""
        return pairs.build_adjacency(*self._endpoints, len(self.names))

    def __repr__(self) -> str:
        rule = self.method if self.method == "HC" else f"{self.method} at {self.alpha:g}"
        return f"Selection({len(self.names):,} nodes, {self.n_edges:,} edges, {rule})"


def build_selection(
    table: Table, selected: SelectedPairs, alpha: float, method: str, *, has_pvalues: bool = True
) -> Selection:
    """Sort the `selected` pairs of one condition's `table`, and tabulate their statistics."""
    strength = np.abs(selected.batch.test) if has_pvalues else selected.batch.log_bf
    keys = [-strength] if selected.adjusted is None else [-strength, selected.adjusted]
    order = np.lexsort(keys)
    batch = selected.batch.take(order)
    columns = {"correlation": batch.correlation, "log_bf": batch.log_bf}
    if has_pvalues:
        columns |= {"pvalue": batch.pvalue, "z": batch.z}
    if selected.adjusted is not None:
        columns["adjusted"] = selected.adjusted[order]
    return Selection(alpha, method, table.names, table.to_nodes(selected.indices[order]), columns)
