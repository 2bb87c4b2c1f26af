"""Tests of the pairs within and between groups of nodes, such as brain systems."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse

from beamcore._base import pairs
from nsbm.sources.permutations import build_sets


def cluster_nodes(mean_connections: np.ndarray, names: pd.Index) -> pd.Series:
    """Return √p groups of nodes with similar `mean_connections`, by Ward's method.

    The mean over all subjects does not depend on their labels, so tests of these groups are valid.
    Tests of blocks that were fitted to the differences themselves would not be.
    """
    from scipy.cluster import hierarchy
    from scipy.spatial import distance

    matrix = pairs.expand_vector(mean_connections, diagonal=np.nan)
    profiles = np.nan_to_num(matrix - np.nanmean(mean_connections))
    np.fill_diagonal(profiles, profiles.max(axis=1))
    distances = distance.pdist(profiles)
    labels = hierarchy.fcluster(hierarchy.ward(distances), round(len(names) ** 0.5), "maxclust")
    return pd.Series(pd.factorize(labels)[0], names)


@dataclass(frozen=True)
class GroupPairs:
    """The pairs of node groups that have a tested pair of nodes.

    Attributes
    ----------
    table : DataFrame
        The two groups, in `source` and `target`, and their number of tested pairs, in `n_pairs`.
    sets : sparse array
        For each row of `table`, the weights that average over those pairs.
    """

    table: pd.DataFrame
    sets: sparse.csr_array

    @classmethod
    def from_groups(cls, node_groups: pd.Series, pair_indices: np.ndarray) -> Self:
        """Group the condensed `pair_indices`. Nodes whose group is missing are left out."""
        codes, labels = pd.factorize(node_groups)
        low, high = np.sort(codes[np.array(pairs.to_endpoints(pair_indices, len(codes)))], axis=0)
        keys, set_indices, sizes = np.unique(
            np.where(low < 0, -1, low * len(labels) + high), return_inverse=True, return_counts=True
        )
        is_grouped = keys >= 0
        sources, targets = np.divmod(keys[is_grouped], len(labels))
        table = pd.DataFrame(
            {"source": labels[sources], "target": labels[targets], "n_pairs": sizes[is_grouped]}
        )
        return cls(table, build_sets([set_indices], len(keys))[np.flatnonzero(is_grouped)])
