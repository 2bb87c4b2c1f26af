"""The data of the interactive part of the report, as values that JSON can hold.

The page selects edges itself, by comparing their q-values with α. So a view holds the edges up to
the slider's maximum, with their q-values at full precision.
"""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from nsbm.plots import style
from nsbm.plots.diagram import Diagram
from nsbm.plots.placement import lay_out_diagram
from nsbm.report.summary import Result
from nsbm.report.text import escape_control_characters
from nsbm.results.clustering import Clustering
from nsbm.results.joint import JointNetworks
from nsbm.results.network import Network
from nsbm.results.truncated import TruncatedJointNetworks, TruncatedNetwork

#: The total over the views, which keeps the page below 15 MB.
MAX_EDGE_ROWS = 60_000
_MAX_SLIDER_ALPHA = 0.5
_MAX_INITIAL_EDGES = 5_000
_LIVE_NODE_COLUMNS = ("node", "degree", "strength")


def build_explorer_data(result: Result, diagram: Diagram, nodes: pd.DataFrame) -> dict[str, Any]:
    """Return the data that explorer.js reads, given the saved node table `nodes` of `result`."""
    if isinstance(result, Clustering):
        alpha = max_alpha = None
        views = [_build_view("", result.edges, diagram, diagram.edge_order, MAX_EDGE_ROWS)]
    else:
        alpha = result.alpha
        networks = list(_list_networks(result))
        max_alpha = _find_max_alpha([network for _, network in networks], alpha)
        views = _build_network_views(networks, max_alpha)
        if not len(diagram.sources):  # the layout and the modules are then those of the candidates
            diagram = Diagram.from_result(result.select(max_alpha))
    x, y = lay_out_diagram(diagram).round(5).T
    return {
        "names": list(map(escape_control_characters, nodes.node)),
        "x": x.tolist(),
        "y": y.tolist(),
        "nodeColumns": _encode_columns(
            nodes.drop(columns=list(_LIVE_NODE_COLUMNS), errors="ignore")
        ),
        "groupings": list(_list_groupings(diagram, nodes)),
        "views": views,
        "alpha": alpha,
        "maxAlpha": max_alpha,
        "alphaStep": alpha and min(0.005 if alpha * 200 % 1 == 0 else 0.001, alpha),
        "maxInitialEdges": min(diagram.legible_edge_count, _MAX_INITIAL_EDGES),
        "weightName": "weight" if isinstance(result, Clustering) else "effect",
        "isSigned": bool(diagram.is_signed),
        "isDirected": bool(diagram.is_directed),
        "isColumn": None if diagram.is_column is None else diagram.is_column.tolist(),
        "colours": {
            "groups": style.GROUP_COLOURS.tolist(),
            "ungrouped": style.UNGROUPED_COLOUR,
            "signs": style.SIGN_COLOURS.tolist(),
        },
    }


def _list_networks(result: Network | JointNetworks) -> Iterator[tuple[str, Network]]:
    """Yield the label and the network of each view of `result`."""
    if isinstance(result, Network):
        yield "", result
        return
    yield "Common to all conditions", result.common
    for name, network in result.networks.items():
        yield f"Condition {name}", network
    if isinstance(result, TruncatedJointNetworks):
        return
    for name in result.networks:
        yield f"Difference: only in {name}", result.specific(name)
    for name in result.networks if len(result.networks) > 2 else ():
        others = [other for other in result.networks if other != name]
        yield f"Difference: in all but {name}", result.specific(*others)


def _find_max_alpha(networks: list[Network], alpha: float) -> float:
    """Return the highest level, from `alpha` up, at which the edges of `networks` all fit."""
    max_alpha = _MAX_SLIDER_ALPHA
    if isinstance(networks[0], TruncatedNetwork):
        max_alpha = networks[0].max_alpha
    qvalues = np.sort(np.concatenate([network.scores.qvalues for network in networks]))
    if len(qvalues) > MAX_EDGE_ROWS:
        max_alpha = min(max_alpha, math.ceil(100 * qvalues[MAX_EDGE_ROWS] - 1) / 100)
    return max(max_alpha, alpha)


def _build_network_views(
    networks: list[tuple[str, Network]], max_alpha: float
) -> list[dict[str, Any]]:
    """Return the view of each of the labelled `networks`, with its edges up to `max_alpha`."""
    candidates = [(label, network.select(max_alpha)) for label, network in networks]
    total_count = sum(network.n_edges for _, network in candidates)
    views = []
    for label, network in candidates:
        edges = network.edges
        order = np.argsort(edges.qvalue.to_numpy(), kind="stable")
        max_rows = math.ceil(MAX_EDGE_ROWS * len(edges) / max(total_count, 1))
        view = _build_view(label, edges, Diagram.from_result(network), order, max_rows)
        view["minQvalue"] = _encode_number(network.scores.compute_min_qvalue())
        view["minOmittedQvalue"] = edges.qvalue[order[max_rows]] if view["omittedCount"] else None
        views.append(view)
    return views


def _build_view(
    label: str, edges: pd.DataFrame, diagram: Diagram, order: np.ndarray, max_rows: int
) -> dict[str, Any]:
    """Return the view of the first `max_rows` of `edges` in `order`, as they are in the table."""
    rows = np.sort(order[:max_rows])
    return {
        "label": label,
        "sources": diagram.sources[rows].tolist(),
        "targets": diagram.targets[rows].tolist(),
        "columns": _encode_columns(edges.drop(columns=["source", "target"]).iloc[rows]),
        "omittedCount": len(edges) - len(rows),
        "minQvalue": None,
    }


def _list_groupings(diagram: Diagram, nodes: pd.DataFrame) -> Iterator[dict[str, Any]]:
    """Yield each partition by which the nodes can be coloured. The first is the default."""
    partitions = {"module": diagram.modules} if diagram.has_modules else {}
    if diagram.has_blocks or not partitions:
        partitions["block"] = diagram.blocks
    for name, groups in partitions.items():
        labels = [f"{name} {group}" for group in range(groups.max() + 1)]
        yield {"name": name, "groups": groups.tolist(), "labels": labels}
    for name in nodes.columns.intersection(["side", "node_group"]):
        groups, labels = pd.factorize(nodes[name])
        yield {"name": name, "groups": groups.tolist(), "labels": list(map(str, labels))}


def _encode_columns(table: pd.DataFrame) -> list[dict[str, Any]]:
    """Return the columns of `table`. Only the q-values keep more than six significant digits."""
    columns = []
    for name, column in table.items():
        values = column.tolist()
        if column.dtype.kind == "f" and name != "qvalue":
            values = list(map(_encode_number, values))
        elif column.dtype.kind not in "fiu":
            values = column.map(str).where(column.notna(), "").tolist()
        columns.append({"name": name, "values": values, "isNumeric": column.dtype.kind in "fiu"})
    return columns


def _encode_number(value: float) -> float | str | None:
    """Return `value` to six significant digits, None for NaN, and infinity as text."""
    if math.isfinite(value):
        return float(f"{value:.6g}")
    return None if math.isnan(value) else str(value).replace("inf", "Infinity")
