"""Known groups of nodes, such as pathways, in any form that `node_groups` takes."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_list_like, is_numeric_dtype
from scipy import sparse

from beamcore._base.messages import join_names
from nsbm.inputs.pair_layout import PairLayout
from nsbm.inputs.prior_pairs import MatchedPrior, count_unmatched, gather_values, to_index, to_text


def match_node_groups(groups: Any, names: pd.Index, layout: PairLayout) -> MatchedPrior:
    """Return the pairs of nodes with a common group in `groups`.

    `groups` is a label for each node, in order or by name; a mapping from each group to its
    members, or from each node to its groups; or a table with the columns node and group.
    """
    members, labels = list_memberships(groups, names)
    node_labels = members.unique()
    is_labelled = ~pd.isna(labels)
    codes, distinct_labels = pd.factorize(labels[is_labelled])
    rows = node_labels.get_indexer(members[is_labelled])
    # The last row is empty, for the nodes that have no group.
    shape = len(node_labels) + 1, len(distinct_labels)
    incidence = sparse.csr_array((np.ones(len(rows), np.float32), (rows, codes)), shape=shape)
    if is_positional_groups(groups, names):
        node_indices = np.arange(len(names))
        matched = MatchedPrior(np.empty(0), pd.Index([]), 0)
    else:
        node_indices = node_labels.get_indexer(to_text(names))
        matched = count_unmatched(np.empty(0), node_labels, names)
    incidence = incidence[node_indices]
    shared = incidence[layout.row_nodes] @ incidence[layout.column_nodes].T
    rows, columns = map(np.arange, shared.shape)
    values = gather_values(shared, rows, columns, layout)
    return matched._replace(values=np.minimum(values, 1, out=values))


def is_positional_groups(groups: Any, names: pd.Index) -> bool:
    """Return whether `groups` is a sequence of labels without the names of the nodes."""
    if isinstance(groups, pd.Series):
        has_default_index = groups.index.equals(pd.RangeIndex(len(names)))
        return has_default_index and not is_numeric_dtype(names)
    return not isinstance(groups, Mapping | pd.DataFrame)


def list_memberships(groups: Any, names: pd.Index) -> tuple[pd.Index, pd.Index]:
    """Return the node, as text, and the group of each membership in `groups`."""
    if is_positional_groups(groups, names):
        if not is_list_like(groups) or len(groups) != len(names):
            size = f"{len(groups):,}" if is_list_like(groups) else repr(groups)
            raise ValueError(
                f"expected one label for each of the {len(names):,} nodes, or a mapping; got {size}"
            )
        groups = pd.Series(list(groups), dtype=object)
    if isinstance(groups, pd.DataFrame):
        if groups.shape[1] not in (1, 2):
            raise ValueError(
                f"a table needs two columns, node and group; got {join_names(groups.columns)}"
            )
        keys = groups.iloc[:, 0] if groups.shape[1] == 2 else groups.index
        groups = pd.Series(groups.iloc[:, -1].to_numpy(), keys)
    if isinstance(groups, Mapping):
        groups = pd.Series(list(groups.values()), to_index(groups), dtype=object)
    memberships = groups.astype(object).explode()
    keys = to_index(memberships.index)
    values = to_index(memberships)
    if not is_positional_groups(groups, names):
        text = to_text(names)
        # Whichever side names more nodes holds the nodes.
        if text.isin(to_text(values)).sum() > text.isin(to_text(keys)).sum():
            return to_text(values[~values.isna()]), keys[~values.isna()]
    return to_text(keys), values
