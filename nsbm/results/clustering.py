"""The blocks of an observed graph."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy import sparse

from beamcore._base.edge_set import EdgeSet
from beamcore._base.errors import EntryPoint, Parameter, ParameterError
from beamcore._base.messages import format_count
from nsbm.models import variational
from nsbm.models.bernoulli.model import BernoulliModel
from nsbm.models.observed import ObservedGraph
from nsbm.models.search import hierarchy
from nsbm.models.weighted.model import WeightedModel

if TYPE_CHECKING:
    import networkx

SIDE_NAMES = ("row", "column")


@dataclass(frozen=True, eq=False, repr=False)
class Clustering(EdgeSet):
    """A partition of the nodes of an observed graph: the result of `nsbm.cluster`.

    Attributes
    ----------
    names : pandas.Index
        The nodes, in input order. Those of a bipartite matrix are its rows and then its columns,
        with the prefixes "row:" and "column:" if a name occurs among both.
    labels : ndarray of shape (p,)
        Each node's block (Z), from 0 for the largest.
    icl : float
        The exact ICL, which is the log probability of the graph and the labels.
    directed : bool
        Whether direction was modelled.
    settings : dict
        The model, the seed, the sizes and the counts of dropped edges. "weight_model" names the
        distribution that was chosen for the weights.
    weights : scipy.sparse.csr_array of shape (p, p) or None
        The weights at the entries of `adjacency`, if they were modelled.
    sides : ndarray of shape (p,) or None
        In a bipartite graph, 0 for a row node and 1 for a column node. No block has both.

    Examples
    --------
    >>> import networkx
    >>> import nsbm
    >>> clustering = nsbm.cluster(networkx.barbell_graph(6, 0))
    >>> clustering.connectivity.diagonal().tolist()
    [1.0, 1.0]
    >>> clustering.memberships().shape
    (12, 2)
    """

    names: pd.Index
    labels: np.ndarray
    icl: float
    _adjacency: sparse.csr_array
    directed: bool
    settings: dict[str, Any]
    weights: sparse.csr_array | None = None
    sides: np.ndarray | None = None

    @property
    def bipartite(self) -> bool:
        """Whether the nodes have two `sides`."""
        return self.sides is not None

    @property
    def layout(self) -> str:
        """One of "symmetric", "bipartite" and "directed"."""
        return "bipartite" if self.bipartite else "directed" if self.directed else "symmetric"

    @property
    def endpoints(self) -> tuple[np.ndarray, np.ndarray]:
        """The sources and the targets of `edges`, as indices into `names`."""
        return self._edge_entries.row, self._edge_entries.col

    @property
    def adjacency(self) -> sparse.csr_array:
        """The 0/1 matrix that was clustered, from row to column if `directed`."""
        return self._adjacency

    @property
    def n_blocks(self) -> int:
        """The number of blocks (K)."""
        return int(self.labels.max()) + 1

    @property
    def n_edges(self) -> int:
        """The number of edges that were clustered."""
        return self.adjacency.nnz // (1 if self.directed else 2)

    @property
    def nodes(self) -> pd.DataFrame:
        """Each node's block and degree, with its `side` if bipartite and `strength` if weighted.

        The strength is the sum of the absolute weights. If `directed`, both count edges in and out.
        """
        columns = {"block": self.labels, "degree": self._sum_nodes(self.adjacency).astype(int)}
        if self.sides is not None:
            columns["side"] = np.array(SIDE_NAMES)[self.sides]
        if self.weights is not None:
            columns["strength"] = self._sum_nodes(abs(self.weights))
        return pd.DataFrame(columns, index=self.names.to_flat_index().rename("node"))

    @property
    def edges(self) -> pd.DataFrame:
        """One row for each edge that was clustered. If bipartite, the source is the row node."""
        sources, targets = self.endpoints
        columns = {"source": self.names[sources], "target": self.names[targets]}
        if self.weights is not None:
            columns["weight"] = self._edge_entries.data
        return pd.DataFrame(columns)

    @property
    def connectivity(self) -> np.ndarray:
        """The K × K observed densities from block to block; NaN where no edge is possible."""
        sizes = np.bincount(self.labels)
        pair_counts = np.outer(sizes, sizes) - np.diag(sizes)
        if self.sides is not None:
            pair_counts[self._block_sides[:, None] == self._block_sides] = 0
        return self._sum_blocks(self.adjacency) / np.where(pair_counts > 0, pair_counts, np.nan)

    @property
    def mean_weights(self) -> np.ndarray:
        """The K × K mean weights of the edges from block to block; NaN where there is none."""
        edge_counts = self._sum_blocks(self.adjacency)
        return self._sum_blocks(self._matrix) / np.where(edge_counts > 0, edge_counts, np.nan)

    @cached_property
    def linkage(self) -> np.ndarray:
        """The greedy merges down to one block, for `scipy.cluster.hierarchy.dendrogram`.

        The leaves are the blocks, and the heights are the losses of ICL.
        """
        return hierarchy.compute_merge_path(self._model, self.labels[self._observed.indices])

    def cut(self, n_blocks: int) -> np.ndarray:
        """Merge blocks along `linkage` until `n_blocks` remain.

        Parameters
        ----------
        n_blocks : int
            The number of blocks of the coarser partition.

        Returns
        -------
        ndarray of shape (p,)
            Each node's block, from 0 for the largest.

        Raises
        ------
        ValueError
            If `n_blocks` is not an integer from 1 (2 if bipartite) to the number of blocks.
        """
        min_count = 2 if self.bipartite else 1
        if not isinstance(n_blocks, int | np.integer) or not min_count <= n_blocks <= self.n_blocks:
            raise ParameterError(
                f"a cut has {min_count} to {self.n_blocks} blocks; got {n_blocks!r}. For more, "
                "call ",
                EntryPoint("cluster"),
                " again with ",
                Parameter("n_blocks"),
            )
        return hierarchy.cut_linkage(self.linkage, self.labels, n_blocks)

    def memberships(self) -> pd.DataFrame:
        """Compute each node's probability of each block (τ), by variational EM from `labels`.

        Returns
        -------
        DataFrame
            One row for each node and one column for each block. Each row sums to 1. With degree
            correction, the row of an isolated node holds the proportions of its side's blocks.
        """
        model = self._model
        indices = self._observed.indices
        if isinstance(model, BernoulliModel):
            scorer = variational.build_graph_scorer(model)
        else:
            scorer = model.compute_expected_scores
        fitted = variational.compute_memberships(scorer, self.labels[indices])
        probabilities = (self._node_sides[:, None] == self._block_sides) * fitted.sum(axis=0)
        probabilities /= probabilities.sum(axis=1, keepdims=True)
        probabilities[indices] = fitted
        return pd.DataFrame(probabilities, index=self.names).rename_axis(columns="block")

    def to_networkx(self) -> "networkx.Graph":
        """Convert the graph, with the columns of `nodes` and `edges` as attributes.

        Returns
        -------
        networkx.Graph
            The graph; a `networkx.DiGraph` if `directed`.
        """
        import networkx

        graph = networkx.DiGraph() if self.directed else networkx.Graph()
        graph.add_nodes_from(self.nodes.to_dict("index").items())
        rows = self.edges.to_dict("records")
        graph.add_edges_from((row.pop("source"), row.pop("target"), row) for row in rows)
        if self.sides is not None:
            sides = dict(zip(self.names, self.sides.tolist(), strict=True))
            networkx.set_node_attributes(graph, sides, "bipartite")
        return graph

    def __repr__(self) -> str:
        nodes = format_count(len(self.names), "node")
        edges = format_count(self.n_edges, "directed edge" if self.directed else "edge")
        blocks = format_count(self.n_blocks, "block")
        return f"Clustering({nodes}, {edges}, {blocks}, ICL {self.icl:.1f})"

    @property
    def _matrix(self) -> sparse.csr_array:
        return self.adjacency if self.weights is None else self.weights

    @cached_property
    def _edge_entries(self) -> sparse.coo_array:
        """The entries of `_matrix`, once for each edge."""
        entries = self._matrix.tocoo()
        ranks = np.arange(len(self.names)) if self.sides is None else self.sides
        is_listed = self.directed | (ranks[entries.row] < ranks[entries.col])
        endpoints = entries.row[is_listed], entries.col[is_listed]
        return sparse.coo_array((entries.data[is_listed], endpoints), shape=entries.shape)

    @property
    def _node_sides(self) -> np.ndarray:
        return np.zeros(len(self.names), np.int64) if self.sides is None else self.sides

    @property
    def _block_sides(self) -> np.ndarray:
        return self._node_sides[np.unique(self.labels, return_index=True)[1]]

    @cached_property
    def _observed(self) -> ObservedGraph:
        n_blocks = self.settings.get("n_blocks")
        return ObservedGraph(
            self._matrix,
            self._node_sides,
            directed=self.directed,
            degree_corrected=self.settings["degree_corrected"],
            weight_type=self.settings.get("weight_type"),
            block_counts=None if n_blocks is None else np.atleast_1d(n_blocks).tolist(),
        )

    @cached_property
    def _model(self) -> BernoulliModel | WeightedModel:
        return self._observed.build_model(self.settings.get("weight_model"))

    def _sum_nodes(self, matrix: sparse.csr_array) -> np.ndarray:
        """Return the sums of the rows of `matrix`, plus those of its columns if `directed`."""
        return matrix.sum(axis=1) + (matrix.sum(axis=0) if self.directed else 0)

    def _sum_blocks(self, matrix: sparse.csr_array) -> np.ndarray:
        """Return the K × K sums of `matrix` over the rows and the columns of each block."""
        entries = matrix.tocoo()
        block_pairs = self.labels[entries.row] * self.n_blocks + self.labels[entries.col]
        return np.bincount(block_pairs, entries.data, self.n_blocks**2).reshape(self.n_blocks, -1)
