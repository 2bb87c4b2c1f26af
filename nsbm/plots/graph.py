"""The node-link diagram of a network."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from beamcore._base.errors import Parameter, ParameterError
from beamcore._base.messages import format_count
from nsbm.plots import style
from nsbm.plots.diagram import Diagram
from nsbm.plots.placement import lay_out_diagram
from nsbm.results.clustering import Clustering
from nsbm.results.joint import JointNetworks
from nsbm.results.network import Network

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MAX_ARROWS = 3_000
_MAX_FULLY_LABELLED_NODES = 40
_MAX_LABELLED_HUBS = 15
_MAX_LEGEND_GROUPS = 9


def network(
    result: Network | JointNetworks | Clustering,
    *,
    positions: np.ndarray | None = None,
    names: int | None = None,
    colour_by: str | None = None,
    max_edges: int = 30_000,
    legend: bool = True,
    ax: "Axes | None" = None,
) -> "Axes":
    """Draw nodes coloured by group and sized by degree, and edges by sign and size of effect.

    Parameters
    ----------
    result : Network, JointNetworks or Clustering
        The result to draw. Directed edges have arrowheads, and the column nodes of a bipartite
        graph are squares.
    positions : ndarray of shape (p, 2), optional
        The node coordinates, as from ``layout``. Pass the same array to compare networks.
    names : int, optional
        The number of nodes to label, in descending order of degree. By default, all nodes of a
        network with at most 40, and otherwise 15. A label is hidden if it would overlap another.
    colour_by : {"block", "module"}, optional
        The groups that get a colour each. By default the blocks, unless they are only one, or one
        for each side. A clustering has only blocks.
    max_edges : int, default 30,000
        The number of edges to draw: the strongest, or a random sample if they have no weights.
    legend : bool, default True
        Whether to add a legend of the colours.
    ax : matplotlib.axes.Axes, optional
        The axes to draw on. By default, those of a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Raises
    ------
    ImportError
        If matplotlib is not installed.
    ValueError
        If ``positions`` does not have the shape (p, 2), or another option is invalid.

    Examples
    --------
    >>> import networkx, nsbm
    >>> clustering = nsbm.cluster(networkx.barbell_graph(6, 0))
    >>> nsbm.plots.network(clustering).get_title()
    '12 nodes, 31 edges'
    """
    diagram = Diagram.from_result(result)
    group_name = _resolve_grouping(diagram, colour_by)
    if not isinstance(max_edges, int | np.integer) or max_edges < 0:
        raise ParameterError(
            Parameter("max_edges"), f" must be a non-negative integer; got {max_edges!r}"
        )
    points = lay_out_diagram(diagram) if positions is None else np.asarray(positions, float)
    p = diagram.node_count
    if points.shape != (p, 2):
        raise ValueError(f"positions must have the shape {(p, 2)}; got {points.shape}")
    ax = style.resolve_axes(ax, (7, 7))
    drawn_rows = diagram.edge_order[:max_edges][::-1]  # the strongest edges are drawn last
    _draw_edges(ax, diagram, points, drawn_rows)
    groups = diagram.modules if group_name == "module" else diagram.blocks
    areas = _draw_nodes(ax, diagram, points, groups)
    _label_nodes(ax, result.names, points, diagram.degrees, areas, names)
    ax.set_title(_format_title(result, diagram, len(drawn_rows)), fontsize=10)
    if legend:
        _add_legend(ax, diagram, group_name, groups)
    ax.margins(0.1 if p <= _MAX_FULLY_LABELLED_NODES else 0.05)
    ax.set_aspect("equal", adjustable="datalim")
    ax.set_axis_off()
    return ax


def _get_axes_inches(ax: "Axes") -> float:
    """Return the length of the shorter side of `ax`, in inches."""
    return min(ax.bbox.width, ax.bbox.height) / ax.figure.dpi


def _resolve_grouping(diagram: Diagram, colour_by: str | None) -> str:
    """Return "block" or "module" for the option `colour_by`."""
    choices = ("block", "module") if diagram.has_modules else ("block",)
    if colour_by is None:
        return "block" if diagram.has_blocks else choices[-1]
    if colour_by not in choices:
        raise ParameterError(
            Parameter("colour_by"), f" must be one of {choices} for this result; got {colour_by!r}"
        )
    return colour_by


def _draw_edges(ax: "Axes", diagram: Diagram, points: np.ndarray, rows: np.ndarray) -> None:
    """Draw the edges `rows` of `diagram` by sign, thinner and fainter if there are many."""
    edge_count = max(len(rows), 10)
    sparsity = np.clip(2 * len(points) / edge_count, 0.6 if edge_count > 3_000 else 1.2, 2)
    base_width = np.clip(0.7 * _get_axes_inches(ax) / edge_count**0.28, 0.2, 2)
    opacity = np.clip(2.6 / edge_count**0.27 * sparsity, 0.06, 0.85)
    effects = np.zeros(len(rows)) if diagram.effects is None else diagram.effects[rows]
    colours = style.SIGN_COLOURS[diagram.signs[rows] + 1]
    starts = points[diagram.sources[rows]]
    ends = points[diagram.targets[rows]]
    lines = style.import_matplotlib("collections").LineCollection(
        np.stack([starts, ends], axis=1),
        colors=colours,
        linewidths=base_width * _compute_relative_widths(np.nan_to_num(effects)),
        alpha=opacity,
        zorder=1,
        rasterized=edge_count > 5_000,
    )
    ax.add_collection(lines)
    if diagram.is_directed and 0 < len(rows) <= _MAX_ARROWS:
        vectors = ends - starts
        directions = vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-12)
        head_inches = 0.04 + 0.03 * base_width
        ax.quiver(
            *(starts + 0.65 * vectors).T,
            *directions.T,
            color=colours,
            alpha=opacity,
            units="inches",
            scale=1 / head_inches,
            width=head_inches / 5,
            headwidth=4,
            zorder=1,
        )


def _draw_nodes(ax: "Axes", diagram: Diagram, points: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Draw `points` sized by degree and coloured by `groups`, and return the marker areas."""
    p = len(points)
    inches = _get_axes_inches(ax)
    degrees = diagram.degrees
    weights = np.minimum((degrees + degrees.mean() + 0.01) / (2 * degrees.mean() + 0.01), 5)
    areas = np.clip(25 * inches**2 / p**0.62, 1.5, 6 * inches**2) * weights
    order = np.argsort(degrees, kind="stable")
    nodes_by_marker = {"o": order}
    if diagram.is_column is not None:
        is_column = diagram.is_column[order]
        nodes_by_marker = {"o": order[~is_column], "s": order[is_column]}
    for marker, nodes in nodes_by_marker.items():
        ax.scatter(
            points[nodes, 0],
            points[nodes, 1],
            s=areas[nodes],
            c=style.get_group_colours(groups[nodes]),
            marker=marker,
            edgecolors="white",
            linewidths=0.6 if p < 500 else 0.2 if p < 5_000 else 0,
            zorder=2,
            rasterized=p > 5_000,
        )
    return areas


def _label_nodes(
    ax: "Axes",
    names: pd.Index,
    points: np.ndarray,
    degrees: np.ndarray,
    areas: np.ndarray,
    label_count: int | None,
) -> None:
    """Label the `label_count` nodes of highest `degrees`, whose markers have these `areas`."""
    from nsbm.plots.labels import NodeLabels

    nodes = np.argsort(degrees, kind="stable")[::-1][:label_count]
    if label_count is None and len(names) > _MAX_FULLY_LABELLED_NODES:
        nodes = nodes[degrees[nodes] > 0][:_MAX_LABELLED_HUBS]
    font_size = min(10 if len(names) <= 20 else 8, 3.5 + _get_axes_inches(ax))
    texts = [style.format_label(names[node]) for node in nodes]
    NodeLabels(ax, points, np.sqrt(areas) / 2, nodes, texts, font_size)


def _compute_relative_widths(effects: np.ndarray) -> np.ndarray:
    """Return the magnitudes of `effects` relative to their median, clipped to [0.6, 2.5]."""
    magnitudes = np.abs(effects).clip(1e-300, 1e6)
    return np.clip(magnitudes / np.median(magnitudes), 0.6, 2.5) if len(effects) else np.ones(1)


def _format_title(
    result: Network | JointNetworks | Clustering, diagram: Diagram, drawn_count: int
) -> str:
    """Return the title for `result`, of whose edges in `diagram` `drawn_count` are drawn."""
    edge_count = len(diagram.sources)
    title = f"{diagram.node_count:,} nodes, {format_count(edge_count, 'edge')}"
    if isinstance(result, Network | JointNetworks):
        title += f" at FDR {result.alpha:g}"
    if isinstance(result, Network) and not edge_count:
        min_qvalue = result.scores.compute_min_qvalue()
        title += "" if np.isnan(min_qvalue) else f" (smallest q-value {min_qvalue:.2g})"
    if drawn_count < edge_count:
        selection = "drawn at random" if diagram.effects is None else "strongest drawn"
        title += f"; {drawn_count:,} {selection}"
    return title


def _add_legend(ax: "Axes", diagram: Diagram, group_name: str, groups: np.ndarray) -> None:
    """Add a legend with the edge count of each sign in `diagram` and the sizes of `groups`."""
    line_type = style.import_matplotlib("lines").Line2D
    handles = [
        line_type([], [], color=style.SIGN_COLOURS[sign + 1], label=f"{name} ({count:,})")
        for sign, name in ((1, "positive"), (-1, "negative"))
        if (count := np.count_nonzero(diagram.signs == sign))
    ]
    markers = []
    if diagram.is_column is not None:
        markers = [("row", style.NEUTRAL_COLOUR, "o"), ("column", style.NEUTRAL_COLOUR, "s")]
    sizes = np.bincount(groups[groups >= 0])
    listed_count = min(len(sizes), _MAX_LEGEND_GROUPS)
    for group, colour in enumerate(style.get_group_colours(np.arange(listed_count))):
        markers.append((f"{group_name} {group} ({sizes[group]:,})", colour, "o"))
    if omitted_count := len(sizes) - listed_count:
        markers.append((f"and {omitted_count} more", "none", ""))
    handles += [
        line_type([], [], color=colour, marker=marker, linestyle="", label=label)
        for label, colour, marker in markers
    ]
    if not handles:
        return
    ax.legend(
        handles=handles,
        ncols=4,
        frameon=False,
        fontsize=8,
        handlelength=1.2,
        loc="upper center",
        bbox_to_anchor=(0.5, 0),
        columnspacing=1.2,
    )
