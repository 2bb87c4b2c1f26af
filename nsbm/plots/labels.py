"""Node labels that do not overlap. This module imports matplotlib, so it is imported on use."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.patheffects import withStroke

# Above, below, right, left, and the four diagonals.
_DIRECTIONS = np.array([(0, 1), (0, -1), (1, 0), (-1, 0), (1, 1), (-1, 1), (1, -1), (-1, -1)])
_PADDING_POINTS = 1.0


class NodeLabels(Artist):
    """Annotations that are placed again at each draw, for the figure's size and zoom at that time.

    In order, each label takes the position beside its node that covers the fewest nodes, among
    those that are inside the axes and clear of the earlier labels. Without one, it is hidden.
    """

    def __init__(
        self,
        ax: Axes,
        points: np.ndarray,
        radii: np.ndarray,
        nodes: np.ndarray,
        texts: Sequence[str],
        font_size: float,
    ) -> None:
        """Label `nodes`, which index the `points` and their marker `radii`, with `texts`."""
        super().__init__()
        self._ax = ax
        self._points = points
        self._radii = radii
        self._nodes = nodes
        self._annotations = [
            ax.annotate(
                text,
                tuple(points[node]),
                xytext=(0, 0),
                textcoords="offset points",
                ha="center",
                va="center",
                fontsize=font_size,
                path_effects=[withStroke(linewidth=2.2, foreground="white")],
                parse_math=False,
                in_layout=False,
            )
            for node, text in zip(nodes, texts, strict=True)
        ]
        self.set(zorder=0, in_layout=False)  # drawn before the annotations
        ax.add_artist(self)

    def draw(self, renderer: Any) -> None:
        """Move or hide each annotation. All lengths are in points."""
        pixels_per_point = self._ax.figure.dpi / 72
        points = self._ax.transData.transform(self._points) / pixels_per_point
        lower, upper = self._ax.bbox.get_points() / pixels_per_point
        centres = np.empty((0, 2))
        half_sizes = np.empty((0, 2))
        for node, annotation in zip(self._nodes, self._annotations, strict=True):
            annotation.set_visible(True)
            size = np.array(annotation.get_window_extent(renderer).size) / pixels_per_point
            half_size = size / 2 + _PADDING_POINTS
            gaps = self._radii[node] / np.linalg.norm(_DIRECTIONS, axis=1, keepdims=True)
            offsets = _DIRECTIONS * (gaps + half_size)
            candidates = points[node] + offsets
            is_free = ((candidates - half_size > lower) & (candidates + half_size < upper)).all(1)
            is_free &= _count_overlaps(candidates, centres, half_sizes + half_size) == 0
            if not is_free.any():
                annotation.set_visible(False)
                continue
            covered = _count_overlaps(candidates, points, half_size + 0.7 * self._radii[:, None])
            best = np.argmin(np.where(is_free, covered, np.inf))
            annotation.xyann = tuple(offsets[best])
            centres = np.vstack([centres, candidates[best]])
            half_sizes = np.vstack([half_sizes, half_size])


def _count_overlaps(candidates: np.ndarray, centres: np.ndarray, reach: np.ndarray) -> np.ndarray:
    """Return for each of `candidates` the number of `centres` within `reach` on both axes."""
    return (np.abs(candidates[:, None] - centres) < reach).all(axis=2).sum(axis=1)
