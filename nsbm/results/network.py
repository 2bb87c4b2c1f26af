"""The network that the inference entry points return."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from scipy import sparse

from beamcore._base.edge_set import EdgeSet
from beamcore._base.messages import format_count
from nsbm.fdr.qvalues import check_alpha
from nsbm.inputs.pair_layout import PairLayout, RectangularLayout, SymmetricLayout
from nsbm.results.diagnostics import Diagnostics
from nsbm.results.intervals import compute_effect_intervals
from nsbm.results.modules import compute_node_columns
from nsbm.results.precision import estimate_precision
from nsbm.results.scores import PairScores

if TYPE_CHECKING:
    import networkx


@dataclass(frozen=True, eq=False, repr=False)
class Network(EdgeSet):
    """The pairs whose q-value is at most ``alpha``, with the scores of all other pairs.

    Attributes
    ----------
    names : pandas.Index
        The nodes, in input order. Those of a bipartite matrix are its rows and then its columns,
        and a row may have the name of a column.
    labels : ndarray of shape (p,)
        Each node's block (Z). Block 0 is the largest. In a directed network, two nodes are in one
        block if they are both as sources and as targets.
    scores : PairScores
        The statistic, ℓ-value and q-value of every pair, in condensed form.
    alpha : float
        The nominal false discovery rate.
    diagnostics : Diagnostics
        The fitted null distribution and the agreement between chains.
    settings : dict
        The method, its options, the seed and the input sizes.
    rectangle : RectangularLayout or None
        The nodes of the rows and of the columns of a bipartite or a directed matrix.
    directed_labels : ndarray of shape (2, p) or None
        In a directed network, each node's block as a source and as a target; −1 where it is none.
    prior_weights : pandas.DataFrame or None
        For each source of prior knowledge: its ``weight``, which is the log odds ratio of an edge
        between its highest and its lowest pairs, with a ``standard_error``; and the numbers of
        ``listed_pairs``, ``unmatched_names`` and ``uncovered_nodes``.

    Examples
    --------
    >>> import nsbm
    >>> network = nsbm.infer(nsbm.simulate.noisy_blocks(30).data, 0.1)
    >>> list(network.edges.columns)
    ['source', 'target', 'effect', 'statistic', 'lvalue', 'qvalue', 'effect_low', 'effect_high']
    >>> network.select(0.01).n_edges <= network.n_edges
    True
    """

    names: pd.Index
    labels: np.ndarray
    scores: PairScores
    alpha: float
    diagnostics: Diagnostics
    settings: dict[str, Any]
    rectangle: RectangularLayout | None = None
    directed_labels: np.ndarray | None = None
    prior_weights: pd.DataFrame | None = None

    def select(self, alpha: float) -> Self:
        """Return the network at another false discovery rate, without refitting.

        Parameters
        ----------
        alpha : float
            The nominal false discovery rate, in (0, 0.9].

        Returns
        -------
        Network
            The pairs whose q-value is at most ``alpha``.

        Raises
        ------
        ValueError
            If ``alpha`` is out of range.
        """
        return replace(self, alpha=check_alpha(alpha))

    @property
    def pair_layout(self) -> PairLayout:
        """The mapping between the entries of ``scores`` and the pairs of nodes."""
        return self.rectangle or SymmetricLayout(len(self.names))

    @property
    def layout(self) -> str:
        """One of "symmetric", "bipartite" and "directed"."""
        return self.pair_layout.name

    @property
    def node_ids(self) -> pd.Index:
        """``names``, prefixed with "row:" or "column:" if a row has the name of a column."""
        if self.layout != "bipartite" or self.names.map(str).is_unique:
            return self.names
        return pd.Index(
            [f"{side}:{name}" for side, name in zip(self._sides, self.names, strict=True)]
        )

    @cached_property
    def endpoints(self) -> tuple[np.ndarray, np.ndarray]:
        """The sources and the targets of ``edges``, as indices into ``names``."""
        return self.pair_layout.to_endpoints(self.scores.listed[self._selected_rows])

    @property
    def n_blocks(self) -> int:
        """The number of blocks."""
        return int(self.labels.max()) + 1

    @property
    def n_edges(self) -> int:
        """The number of edges."""
        return len(self._selected_rows)

    @property
    def edges(self) -> pd.DataFrame:
        """One row for each edge, by ascending ℓ-value. The source is the matrix's row.

        `effect_low` and `effect_high` bound a 95% interval that allows for the selection.
        """
        sources, targets = self.endpoints
        pair_indices = self.scores.listed[self._selected_rows]
        return pd.DataFrame(
            {
                "source": self.names[sources],
                "target": self.names[targets],
                "effect": self.scores.effects[self._selected_rows],
                "statistic": self.scores.statistics[pair_indices].astype(float),
                "lvalue": self.scores.lvalues[pair_indices].astype(float),
                "qvalue": self.scores.qvalues[self._selected_rows],
                **self._interval_columns,
            }
        )

    @property
    def nodes(self) -> pd.DataFrame:
        """Each node's block, degree, strength and module, isolated nodes included.

        A bipartite network adds `side`, and a directed one the block and the degree of each role.
        """
        out_degrees, in_degrees = (
            np.bincount(nodes, minlength=len(self.names)) for nodes in self.endpoints
        )
        columns = {"block": self.labels, "degree": out_degrees + in_degrees, **self._module_columns}
        if self.layout == "bipartite":
            columns["side"] = self._sides
        if self.directed_labels is not None:
            columns["source_block"], columns["target_block"] = self.directed_labels
            columns |= {"out_degree": out_degrees, "in_degree": in_degrees}
        return pd.DataFrame(columns, index=self.names.to_flat_index().rename("node"))

    @property
    def adjacency(self) -> sparse.csr_array:
        """The p × p 0/1 matrix of the edges: from row to column if directed, or else symmetric."""
        return self.pair_layout.build_adjacency(*self.endpoints)

    @property
    def statistics(self) -> pd.DataFrame:
        """The z-scores, as a matrix of p × p or of rows × columns."""
        return self._expand_to_frame(self.scores.statistics)

    @property
    def lvalues(self) -> pd.DataFrame:
        """The probabilities of no edge (ℓ). The diagonal and untested pairs are NaN."""
        return self._expand_to_frame(self.scores.lvalues)

    @property
    def qvalues(self) -> pd.DataFrame:
        """The minimum ``alpha`` that selects each pair, with NaN as in ``lvalues``."""
        return self._expand_to_frame(self.scores.expand_qvalues())

    @property
    def precision(self) -> pd.DataFrame:
        """The p × p maximum-likelihood precision matrix that is 0 where there is no edge.

        It refers to the standardised variables on the fitted scale, given the covariates and any
        hidden factors. Only a network from a table has one, and it is computed on each access.
        """
        if self.scores.covariances is None:
            raise AttributeError(
                "precision needs the covariances of a table, as in a result of infer_ggm or a "
                "condition of infer_joint. Format version 1 does not store them"
            )
        variances, covariances = self.scores.covariances
        matrix = estimate_precision(variances, *self.endpoints, covariances[self._selected_rows])
        return pd.DataFrame(matrix, self.names, self.names, copy=False)

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        """The tables that ``save`` writes besides the edges and the nodes, by name."""
        if self.prior_weights is None:
            return {}
        return {"prior_weights": self.prior_weights.reset_index()}

    def to_networkx(self) -> "networkx.Graph":
        """Convert the network to a networkx graph.

        Returns
        -------
        networkx.Graph
            The graph, with the columns of ``nodes`` and ``edges`` as attributes, and the nodes
            ``node_ids``. It is a ``DiGraph`` if the layout is directed.
        """
        import networkx

        graph_type = networkx.DiGraph if self.layout == "directed" else networkx.Graph
        graph = graph_type(alpha=self.alpha)
        node_ids = self.node_ids
        graph.add_nodes_from(zip(node_ids, self.nodes.to_dict("records"), strict=True))
        sources, targets = (node_ids[nodes] for nodes in self.endpoints)
        attributes = self.edges.drop(columns=["source", "target"]).to_dict("records")
        graph.add_edges_from(zip(sources, targets, attributes, strict=True))
        return graph

    def __repr__(self) -> str:
        counts = {"node": len(self.names), "edge": self.n_edges, "block": self.n_blocks}
        sizes = ", ".join(format_count(count, noun) for noun, count in counts.items())
        hint = "" if self.n_edges else f"; smallest q-value {self.scores.compute_min_qvalue():.3g}"
        layout = f"{self.layout}, " if self.rectangle else ""
        return f"Network({layout}{sizes}, FDR {self.alpha:g}{hint})"

    @cached_property
    def _selected_rows(self) -> np.ndarray:
        """The edges as indices into `scores.listed`, by ascending ℓ and then descending |z|."""
        rows = np.flatnonzero(self.scores.qvalues <= self.alpha)
        pair_indices = self.scores.listed[rows]
        magnitudes = np.abs(self.scores.statistics[pair_indices])
        return rows[np.lexsort((-magnitudes, self.scores.lvalues[pair_indices]))]

    @cached_property
    def _interval_columns(self) -> dict[str, np.ndarray]:
        # A user's statistic on a table can have its z-scores as its effects.
        is_correlation = (
            (self.settings.get("kind") == "r" or "statistic" in self.settings)
            and "difference" not in self.settings.get("method", "")
            and not (np.abs(self.scores.effects) > 1).any()
        )
        return compute_effect_intervals(
            self.scores,
            self._selected_rows,
            self.diagnostics.null_sd,
            is_correlation=is_correlation,
        )

    @cached_property
    def _module_columns(self) -> dict[str, np.ndarray]:
        effects = self.scores.effects[self._selected_rows]
        return compute_node_columns(*self.endpoints, effects, len(self.names))

    @property
    def _sides(self) -> np.ndarray:
        """The side of each node of a bipartite network."""
        is_row = np.arange(len(self.names)) < len(self.pair_layout.row_nodes)
        return np.where(is_row, "row", "column")

    def _expand_to_frame(self, vector: np.ndarray) -> pd.DataFrame:
        """Return `vector` as a labelled matrix, with NaN for the pair of a node with itself."""
        layout = self.pair_layout
        index = self.names[layout.row_nodes] if self.rectangle else self.names
        columns = self.names[layout.column_nodes] if self.rectangle else self.names
        return pd.DataFrame(layout.expand_vector(vector), index, columns, copy=False)
