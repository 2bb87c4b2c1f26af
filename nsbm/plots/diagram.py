"""The nodes and edges of any result, in the form that the layout and the drawings need."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse

from nsbm.results.clustering import Clustering
from nsbm.results.joint import JointNetworks
from nsbm.results.modules import compute_node_columns
from nsbm.results.network import Network

_MIN_LEGIBLE_EDGES = 250
_LEGIBLE_EDGES_PER_NODE = 1.5


@dataclass(frozen=True, eq=False)
class Diagram:
    """A graph to draw.

    Attributes:
        blocks: Each node's block.
        sources, targets: The node indices of each row of the result's `edges`.
        effects: The effect or the weight of each edge; None for an unweighted graph.
        is_signed: Whether the sign of an effect has a meaning.
        is_directed: Whether an edge goes from its source to its target.
        is_column: In a bipartite graph, whether each node is a column; otherwise None.
        has_modules: Whether the result has modules besides its blocks.
    """

    blocks: np.ndarray
    sources: np.ndarray
    targets: np.ndarray
    effects: np.ndarray | None
    is_signed: bool
    is_directed: bool
    is_column: np.ndarray | None = None
    has_modules: bool = True

    @classmethod
    def from_result(cls, result: Network | JointNetworks | Clustering) -> Self:
        """Return the graph of `result`. Several conditions give parallel edges."""
        parts = list(result.networks.values()) if isinstance(result, JointNetworks) else [result]
        sources, targets = np.hstack([part.endpoints for part in parts])
        column = result.edges.get("weight" if isinstance(result, Clustering) else "effect")
        effects = None if column is None else column.to_numpy(float)
        is_signed = result.settings.get("signed", True)
        if isinstance(result, Clustering):
            is_signed = effects is not None and (effects < 0).any()
        first = parts[0]
        return cls(
            result.labels,
            sources,
            targets,
            effects,
            is_signed=bool(is_signed),
            is_directed=first.layout == "directed",
            is_column=(first.nodes.side == "column").to_numpy()
            if first.layout == "bipartite"
            else None,
            has_modules=not isinstance(result, Clustering),
        )

    @property
    def node_count(self) -> int:
        return len(self.blocks)

    @property
    def degrees(self) -> np.ndarray:
        return np.bincount(np.r_[self.sources, self.targets], minlength=self.node_count)

    @property
    def has_blocks(self) -> bool:
        """Whether the blocks divide the nodes, beyond the two sides of a bipartite graph."""
        return bool(self.blocks.max() > (self.is_column is not None))

    @property
    def signs(self) -> np.ndarray:
        """Each edge's sign, or 0 where it has none."""
        if self.effects is None or not self.is_signed:
            return np.zeros(len(self.sources), int)
        return np.sign(np.nan_to_num(self.effects)).astype(int)

    @property
    def legible_edge_count(self) -> int:
        """The number of edges beyond which single edges are hard to follow."""
        return max(_MIN_LEGIBLE_EDGES, int(_LEGIBLE_EDGES_PER_NODE * self.node_count))

    @cached_property
    def modules(self) -> np.ndarray:
        """Each node's module, or −1 if it is isolated; its block unless `has_modules`."""
        if self.effects is None or not self.has_modules:
            return self.blocks
        columns = compute_node_columns(self.sources, self.targets, self.effects, self.node_count)
        return columns["module"]

    @cached_property
    def edge_order(self) -> np.ndarray:
        """The edges by descending magnitude of effect, or shuffled if they have no effects."""
        if self.effects is None:
            return np.random.default_rng(0).permutation(len(self.sources))
        return np.argsort(-np.abs(self.effects), kind="stable")

    def build_backbone(self) -> sparse.csr_array:
        """Return the symmetric adjacency of the strongest edges overall and of each node."""
        endpoints = np.c_[self.sources, self.targets][self.edge_order]
        if self.effects is not None:
            ranks = pd.DataFrame(np.sort(endpoints, axis=1)).drop_duplicates().index.to_numpy()
            first_ranks = np.unique(endpoints.ravel(), return_index=True)[1] // 2
            endpoints = endpoints[np.union1d(ranks[: self.legible_edge_count], first_ranks)]
        shape = self.node_count, self.node_count
        graph = sparse.csr_array((np.ones(len(endpoints)), endpoints.T.astype(np.int32)), shape)
        return (graph + graph.T).sign()
