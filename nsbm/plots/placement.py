"""Node coordinates: a layout for each component, packed in rows. Points are complex numbers."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from nsbm.plots.diagram import Diagram
from nsbm.plots.forces import compute_force_layout
from nsbm.results.clustering import Clustering
from nsbm.results.joint import JointNetworks
from nsbm.results.network import Network
from nsbm.runtime.seeds import DEFAULT_SEED, Seed

_COMPONENT_PADDING = 1.2
_MAX_FORCE_LAYOUT_NODES = 5_000


class _Packing(NamedTuple):
    """The lower left corner of each box, and the height of a 5:4 frame that contains all."""

    corners: np.ndarray
    frame_height: float


def layout(result: Network | JointNetworks | Clustering, *, rng: Seed = DEFAULT_SEED) -> np.ndarray:
    """Compute the node coordinates that ``network`` uses.

    The layout is force-directed, and keeps together the modules of a network or the blocks of a
    clustering. In a dense network only the strongest edges attract. Isolated nodes form rows at the
    bottom.

    Parameters
    ----------
    result : Network, JointNetworks or Clustering
        The graph and its blocks. For ``JointNetworks``, the edges of all conditions are used.
    rng : int, numpy.random.Generator or None, default 0
        The seed or the random number generator.

    Returns
    -------
    ndarray of shape (p, 2)
        The coordinates, in the order of ``result.names``.

    Examples
    --------
    >>> import networkx, nsbm
    >>> nsbm.plots.layout(nsbm.cluster(networkx.barbell_graph(6, 0))).shape
    (12, 2)
    """
    return lay_out_diagram(Diagram.from_result(result), rng)


def lay_out_diagram(diagram: Diagram, rng: Seed = DEFAULT_SEED) -> np.ndarray:
    """Return the coordinates of the nodes of `diagram`, as `layout` does for a result."""
    generator = np.random.default_rng(rng)
    graph = diagram.build_backbone()
    has_edge = np.diff(graph.indptr) > 0
    points = np.zeros(len(has_edge), complex)
    isolated = np.flatnonzero(~has_edge)
    isolated = isolated[np.argsort(diagram.blocks[isolated], kind="stable")]
    if has_edge.any():
        subgraph = graph[has_edge][:, has_edge]
        points[has_edge] = _arrange_components(subgraph, diagram.modules[has_edge], generator)
        min_column_count = min(int(2 * np.sqrt(len(points))), 40)
        column_count = max(int(np.sqrt(9 * len(isolated))), min_column_count)
    else:
        column_count = int(np.sqrt(len(isolated))) + 1
    rows, columns = np.divmod(np.arange(len(isolated)), column_count)
    spacing = 2 / column_count
    top = points.imag.min() - max(spacing, 0.08)
    centre_column = (min(column_count, len(isolated)) - 1) / 2
    points[isolated] = spacing * (columns - centre_column) + 1j * (top - spacing * rows)
    return np.c_[points.real, points.imag]


def _arrange_components(
    graph: sparse.csr_array, labels: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Lay out each component of `graph`, and pack them in rows in descending order of size."""
    _, component_labels = csgraph.connected_components(graph, directed=False)
    order = np.argsort(component_labels, kind="stable")
    graph = graph[order][:, order]
    sizes = np.bincount(component_labels)
    layouts = [
        _lay_out_component(graph, labels[order[start:stop]], start, rng)
        for start, stop in pairwise(np.r_[0, np.cumsum(sizes)])
    ]
    boxes = np.array([(part.real.max(), part.imag.max()) for part in layouts]) + _COMPONENT_PADDING
    _, heights = boxes.T
    box_order = np.lexsort((-heights, -sizes))
    row_widths = np.sqrt(boxes.prod(axis=1).sum()) * np.array([1, 1.2, 1.4, 1.7])
    packings = (_pack_boxes(boxes[box_order], row_width) for row_width in row_widths)
    corners = min(packings, key=lambda packing: packing.frame_height).corners
    points = np.concatenate(layouts) + corners[np.argsort(box_order)].repeat(sizes)
    points = points[np.argsort(order)]
    points -= (points.real.max() + points.real.min()) / 2
    return 2 * points / max(np.ptp(points.real), np.ptp(points.imag))


def _lay_out_component(
    graph: sparse.csr_array, labels: np.ndarray, start: int, rng: np.random.Generator
) -> np.ndarray:
    """Return positions in the first quadrant for the `len(labels)` nodes from index `start`."""
    size = len(labels)
    node_count = graph.shape[0]
    if size <= max(2, min(node_count / 1_000, 8)):
        points = np.exp(2j * np.pi * np.arange(size) / size)
    else:
        component = graph[start : start + size, start : start + size]
        if size > _MAX_FORCE_LAYOUT_NODES and np.ptp(labels):
            points = _compute_disc_layout(np.diff(component.indptr), labels)
        else:
            points = compute_force_layout(component, labels, size / node_count, rng)
    points = points - complex(points.real.min(), points.imag.min())
    side = 1.6 * (np.sqrt(size) - 0.8)
    return points * side / max(points.real.max(), points.imag.max())


def _pack_boxes(boxes: np.ndarray, row_width: float) -> _Packing:
    """Pack `boxes`, each a width and a height, in rows of `row_width` or of the widest box."""
    widths, _ = boxes.T
    row_width = max(row_width, widths.max())
    corners = []
    left = right = top = bottom = 0.0
    for width, height in boxes.tolist():
        if left + width > row_width:
            left = 0.0
            top = bottom
        corners.append(complex(left, top - height))
        left += width
        right = max(right, left)
        bottom = min(bottom, top - height)
    return _Packing(np.array(corners), max(right / 1.25, -bottom))


def _compute_disc_layout(degrees: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Return a disc of points for each block of `labels`, with high `degrees` in the centre."""
    _, labels, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    ranks = np.argsort(np.lexsort((-degrees, labels))) - (np.cumsum(sizes) - sizes)[labels]
    sides = 2 * np.sqrt(sizes) + 0.15 * np.sqrt(len(labels))
    order = np.argsort(-sizes)
    corners = _pack_boxes(np.c_[sides, sides][order], 1.3 * np.linalg.norm(sides)).corners
    centres = corners[np.argsort(order)] + sides * (0.5 + 0.5j)
    golden_angle = np.pi * (3 - np.sqrt(5))
    return centres[labels] + np.sqrt(ranks) * np.exp(1j * golden_angle * ranks)
