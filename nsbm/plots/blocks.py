"""Heat maps that show the block structure."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from nsbm.plots import style
from nsbm.plots.diagram import Diagram
from nsbm.results.clustering import Clustering
from nsbm.results.joint import JointNetworks
from nsbm.results.network import Network

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.axis import Axis
    from matplotlib.colors import Colormap

_MAX_RESOLUTION = 300
_MAX_LABELLED_NODES = 40


def statistics(network: Network, *, ax: "Axes | None" = None) -> "Axes":
    """Plot the matrix of z-scores, with nodes ordered by block and then by degree.

    Above 300 nodes a pixel covers several pairs. It shows its strongest edge, or one of its pairs
    if it has no edge.

    Parameters
    ----------
    network : Network
        The result to plot.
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

    Examples
    --------
    >>> import nsbm
    >>> network = nsbm.infer(nsbm.simulate.noisy("band", 6, p=16).data)
    >>> nsbm.plots.statistics(network).get_title()
    'Statistics, ordered by block'
    """
    ax = style.resolve_axes(ax, (6, 5.2))
    row_nodes, column_nodes = _order_nodes(network)
    pixels, edge_scores = _downsample_scores(network, row_nodes, column_nodes)
    limit = 5.0
    if len(edge_scores):
        limit = float(np.clip(np.median(np.abs(edge_scores)) * 1.2, 5, 10))
    image = ax.imshow(
        pixels.clip(-limit, limit),
        cmap=_build_colour_map(limit),
        vmin=-limit,
        vmax=limit,
        extent=(0, len(column_nodes), len(row_nodes), 0),
        aspect="equal" if len(row_nodes) == len(column_nodes) else "auto",
        interpolation="nearest",
    )
    style.add_colour_bar(ax, image, "z-score", extend="both")
    _label_axis(ax.yaxis, ax.axhline, network, row_nodes)
    _label_axis(ax.xaxis, ax.axvline, network, column_nodes)
    ax.set_title("Statistics, ordered by block", fontsize=10)
    return ax


def connectivity(
    result: Network | JointNetworks | Clustering, *, ax: "Axes | None" = None
) -> "Axes":
    """Plot the fraction of pairs that are edges, within and between blocks.

    Parameters
    ----------
    result : Network, JointNetworks or Clustering
        The result to plot. In a directed graph, edges go from the row to the column.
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

    Examples
    --------
    >>> import networkx, nsbm
    >>> clustering = nsbm.cluster(networkx.barbell_graph(6, 0))
    >>> nsbm.plots.connectivity(clustering).images[0].get_array().shape
    (2, 2)
    """
    ax = style.resolve_axes(ax, (6, 5.2))
    labels = result.labels
    edges = result.adjacency.tocoo()
    block_sizes = np.bincount(labels)
    block_count = len(block_sizes)
    block_pairs = labels[edges.row] * block_count + labels[edges.col]
    edge_counts = np.bincount(block_pairs, minlength=block_count**2).reshape(block_count, -1)
    pair_counts = np.outer(block_sizes, block_sizes) - np.diag(block_sizes)
    if (is_column := Diagram.from_result(result).is_column) is not None:
        is_column_block = np.bincount(labels, is_column) > 0
        pair_counts[is_column_block[:, None] == is_column_block] = 0
    with np.errstate(invalid="ignore"):
        density = edge_counts / pair_counts
    min_density = min(density[density > 0].min(initial=1) / 2, 0.01)
    norm = style.import_matplotlib("colors").LogNorm(10 ** np.floor(np.log10(min_density)), 1)
    image = ax.imshow(density, cmap="YlGnBu", norm=norm, interpolation="nearest")
    style.add_colour_bar(ax, image, "fraction of pairs that are edges")
    style.annotate_cells(ax, image, density)
    ticks = np.arange(0, block_count, 1 + block_count // 16)
    style.set_tick_labels(ax, ticks, ticks)
    ax.set_yticklabels([f"{block} ({block_sizes[block]:,})" for block in ticks])
    ax.set(xlabel="block", ylabel="block (nodes)")
    ax.set_title("Connectivity of the blocks", fontsize=10)
    return ax


def _order_nodes(network: Network) -> list[np.ndarray]:
    """Return the nodes of the rows and those of the columns, by block and then by degree."""
    degrees = np.bincount(np.concatenate(network.endpoints), minlength=len(network.names))
    return [
        nodes[np.lexsort((-degrees[nodes], network.labels[nodes]))]
        for nodes in (network.pair_layout.row_nodes, network.pair_layout.column_nodes)
    ]


def _label_axis(
    axis: "Axis", draw_line: Callable[..., object], network: Network, nodes: np.ndarray
) -> None:
    """Separate the blocks of the ordered `nodes` with `draw_line`, and name them on `axis`."""
    blocks, sizes = np.unique(network.labels[nodes], return_counts=True)
    stops = np.cumsum(sizes)
    for stop in stops[:-1]:
        draw_line(stop, color="black", linewidth=0.6 if len(blocks) < 15 else 0.15)
    if len(nodes) <= _MAX_LABELLED_NODES:
        ticks = np.arange(len(nodes)) + 0.5
        style.label_axis(axis, ticks, network.names[nodes], font_size=min(9, 220 / len(nodes)))
    else:
        is_large = sizes > len(nodes) / 30
        style.label_axis(axis, (stops - sizes / 2)[is_large], blocks[is_large])
        axis.set_label_text("block")


def _downsample_scores(
    network: Network, row_nodes: np.ndarray, column_nodes: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the image of the z-scores of `network` in that order, and those of its edges."""
    z = network.scores.statistics
    sampled_rows, row_pixels = _map_to_pixels(row_nodes, len(network.names))
    sampled_columns, column_pixels = _map_to_pixels(column_nodes, len(network.names))
    pair_indices = network.pair_layout.to_indices(sampled_rows[:, None], sampled_columns)
    pixels = np.where(pair_indices < 0, np.nan, z[pair_indices])
    sources, targets = network.endpoints
    if network.layout == "symmetric":
        sources, targets = np.r_[sources, targets], np.r_[targets, sources]
    edge_scores = z[network.pair_layout.to_indices(sources, targets)]
    order = np.argsort(np.abs(edge_scores))  # the strongest edge of a pixel is written last
    pixels[row_pixels[sources[order]], column_pixels[targets[order]]] = edge_scores[order]
    return pixels, edge_scores


def _map_to_pixels(nodes: np.ndarray, node_count: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the first of the ordered `nodes` in each pixel, and the pixel of every node."""
    resolution = min(len(nodes), _MAX_RESOLUTION)
    pixels = np.zeros(node_count, int)
    pixels[nodes] = np.arange(len(nodes)) * resolution // len(nodes)
    return nodes[np.searchsorted(pixels[nodes], np.arange(resolution))], pixels


def _build_colour_map(limit: float) -> "Colormap":
    """Return a diverging colour map on [-`limit`, `limit`] that is pale for z-scores within ±2."""
    stops = [
        (0, "#0b3d7a"),
        (0.5 - 1 / limit, "#dce9f3"),
        (0.5, "white"),
        (0.5 + 1 / limit, "#f9e2da"),
        (1, "#8e0f1a"),
    ]
    colour_map = style.import_matplotlib("colors").LinearSegmentedColormap.from_list("z", stops)
    return colour_map.with_extremes(bad="#e4e4e4")
