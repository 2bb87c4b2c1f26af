"""The network-based statistic: a test of the connected components of the pairs above a threshold.

References
----------
Zalesky, A., Fornito, A. and Bullmore, E. T. (2010). Network-based statistic: identifying
differences in brain networks. NeuroImage 53(4), 1197–1207.
"""

from dataclasses import dataclass
from numbers import Real

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse import csgraph

from beamcore._base import pairs
from beamcore._base.errors import Parameter, ParameterError
from nsbm.sources.permutations import count_exceedances

MEASURES = ("extent", "intensity")


def check_component_options(threshold: float | None, measure: str) -> None:
    """Raise ParameterError unless `threshold` is None or positive, and `measure` is known."""
    if threshold is not None and not (isinstance(threshold, Real) and 0 < threshold < np.inf):
        raise ParameterError(
            Parameter("nbs_threshold"), f" must be a positive value of t or F; got {threshold!r}."
        )
    if measure not in MEASURES:
        raise ParameterError(
            Parameter("nbs_measure"), f" must be one of {', '.join(MEASURES)}; got {measure!r}."
        )


@dataclass(frozen=True)
class ComponentTest:
    """The components of the pairs whose statistic exceeds `threshold`.

    Attributes
    ----------
    names : pandas.Index
        The nodes.
    pair_indices : ndarray
        The condensed indices of the tested pairs.
    threshold : float
        The primary threshold.
    measure : {"extent", "intensity"}
        A component's size: its number of edges, or the sum of their excesses over `threshold`.
    two_sided : bool
        Whether the threshold applies to the absolute statistic.
    """

    names: pd.Index
    pair_indices: np.ndarray
    threshold: float
    measure: str
    two_sided: bool

    def compute_max_sizes(self, statistics: np.ndarray) -> np.ndarray:
        """Return the size of the largest component of each row of `statistics`."""
        return np.array([self._find_components(row)[2].max(initial=0) for row in statistics])

    def build_tables(
        self, statistics: np.ndarray, null_sizes: np.ndarray
    ) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Return the components of the observed `statistics`, largest first, and their edges.

        `null_sizes` holds the size of the largest component in each permutation.
        """
        indices, labels, sizes = self._find_components(statistics)
        order = np.argsort(-sizes, kind="stable")
        labels = np.argsort(order)[labels]
        sizes = sizes[order][: np.count_nonzero(sizes)]
        sources, targets = pairs.to_endpoints(self.pair_indices[indices], len(self.names))
        _, node_indices = np.unique(np.r_[sources, targets], return_index=True)
        components = pd.DataFrame(
            {
                "component": np.arange(len(sizes)),
                "n_nodes": np.bincount(np.r_[labels, labels][node_indices]),
                "n_edges": np.bincount(labels),
                "size": sizes,
                "adjusted_pvalue": (1 + count_exceedances(sizes, null_sizes))
                / (1 + len(null_sizes)),
            }
        )
        edges = pd.DataFrame(
            {
                "source": self.names[sources],
                "target": self.names[targets],
                "statistic": statistics[indices].astype(float),
                "component": labels,
                "adjusted_pvalue": components["adjusted_pvalue"].to_numpy()[labels],
            }
        )
        return components, edges.sort_values("component", kind="stable", ignore_index=True)

    def _find_components(self, statistics: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the indices of the edges in `statistics`, their components, and the sizes."""
        magnitudes = np.abs(statistics) if self.two_sided else statistics
        indices = np.flatnonzero(magnitudes > self.threshold)
        excesses = magnitudes[indices].astype(float) - self.threshold
        node_count = len(self.names)
        rows, columns = pairs.to_endpoints(self.pair_indices[indices], node_count)
        row_starts = rows.searchsorted(np.arange(node_count + 1)).astype(np.int32)
        graph = sparse.csr_array(
            (excesses, columns.astype(np.int32), row_starts), shape=(node_count, node_count)
        )
        labels = csgraph.connected_components(graph, connection="weak")[1][rows]
        weights = excesses if self.measure == "intensity" else np.ones(len(indices))
        return indices, labels, np.bincount(labels, weights)
