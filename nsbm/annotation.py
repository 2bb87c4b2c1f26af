"""Store a network in an AnnData, in the layout that scanpy's tools use."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy import sparse

from beamcore._base.messages import join_names
from nsbm.results.network import Network

if TYPE_CHECKING:
    from anndata import AnnData


def annotate(adata: "AnnData", network: Network, *, key: str = "nsbm") -> None:
    """Write a network of the variables of ``adata`` into it, matched by name.

    It sets ``varp[key]`` (the 0/1 adjacency), ``varp[key + "_effects"]`` (the signed effects),
    ``var[key + "_block"]``, ``var[key + "_module"]``, ``var[key + "_degree"]``, and ``uns[key]``
    (``alpha`` and the table of edges with their q-values). A directed edge goes from row to column.

    Parameters
    ----------
    adata : anndata.AnnData
        The object to modify in place. A variable that ``network`` lacks gets no block and no edge.
    network : Network
        A network of some or all of the variables.
    key : str, default "nsbm"
        The prefix of the keys that are written.

    Raises
    ------
    TypeError
        If ``adata`` is not an AnnData, or ``network`` is not a Network.
    ValueError
        If ``adata.var_names`` has duplicates, or lacks a node of ``network``.

    Examples
    --------
    >>> import anndata
    >>> import nsbm
    >>> adata = anndata.AnnData(nsbm.simulate.gaussian(p=10).data)
    >>> nsbm.annotate(adata, nsbm.infer_ggm(adata, statistic="pearson"))
    >>> sorted(adata.varp)
    ['nsbm', 'nsbm_effects']
    """
    # AnnData is an optional dependency, and MuData has the same interface.
    if not hasattr(adata, "varp") or not isinstance(network, Network):
        raise TypeError(
            "annotate takes an AnnData and then one Network; "
            f"got {type(adata).__name__} and {type(network).__name__}"
        )
    names = adata.var_names
    p = adata.n_vars
    variable_indices = _locate_nodes(network.names, names)
    edges = network.edges
    sources, targets = (variable_indices[nodes] for nodes in network.endpoints)
    rows, columns, effects = sources, targets, edges.effect.to_numpy()
    if network.layout != "directed":
        rows, columns, effects = np.r_[rows, columns], np.r_[columns, rows], np.tile(effects, 2)
    # scanpy's functions expect scipy's matrix class, not its array class.
    adata.varp[key] = sparse.csr_matrix((np.ones(len(rows)), (rows, columns)), shape=(p, p))
    adata.varp[f"{key}_effects"] = sparse.csr_matrix((effects, (rows, columns)), shape=(p, p))

    def build_categories(groups: np.ndarray) -> pd.Categorical:
        codes = np.full(p, -1)
        codes[variable_indices] = groups
        categories = pd.Index(map(str, range(groups.max() + 1)), dtype=object)
        return pd.Categorical.from_codes(codes, categories)

    adata.var[f"{key}_block"] = build_categories(network.labels)
    adata.var[f"{key}_degree"] = np.bincount(np.r_[sources, targets], minlength=p)
    adata.var[f"{key}_module"] = build_categories(network.nodes.module.to_numpy())
    # The endpoints are categorical, because h5ad cannot store an empty column of strings.
    edges = edges.assign(
        source=pd.Categorical.from_codes(sources, names),
        target=pd.Categorical.from_codes(targets, names),
    )
    adata.uns[key] = {"alpha": network.alpha, "edges": edges}


def _locate_nodes(node_names: pd.Index, var_names: pd.Index) -> np.ndarray:
    """Return the index of each of `node_names` in `var_names`. Unnamed nodes match by position."""
    if not var_names.is_unique:
        raise ValueError(
            "var_names has duplicates; call adata.var_names_make_unique() and fit again"
        )
    if not node_names.is_unique:
        raise ValueError("a row and a column of the network have one name; name them by var_names")
    if node_names.equals(pd.RangeIndex(len(var_names))):
        return np.arange(len(var_names))
    indices = var_names.get_indexer(node_names)
    if (indices < 0).any():
        raise ValueError(
            f"var_names lacks {join_names(node_names[indices < 0])}; pass the fitted AnnData"
        )
    return indices
