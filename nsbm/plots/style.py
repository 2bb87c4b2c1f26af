"""Axes, colours and labels that are common to the plots."""

from collections.abc import Iterable
from types import ModuleType
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from nsbm.runtime import extras

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.axis import Axis
    from matplotlib.image import AxesImage

POSITIVE_COLOUR = "#c0392b"
NEGATIVE_COLOUR = "#2166ac"
NEUTRAL_COLOUR = "#7d838b"
ACCENT_COLOUR = "#e08214"
UNGROUPED_COLOUR = "#c4c9cf"
#: The colours of edges with the signs −1, 0 and 1.
SIGN_COLOURS = np.array([NEGATIVE_COLOUR, NEUTRAL_COLOUR, POSITIVE_COLOUR])
# Red and blue come late, because they encode the signs of edges.
GROUP_COLOURS = np.ravel(
    [
        ["#1b9e77", "#e6ab02", "#7b52ae", "#e377c2", "#8c564b"],
        ["#17becf", "#9acd32", "#ff7f0e", "#393b79", "#525252"],
        ["#a1d99b", "#f7e07a", "#c5b0d5", "#ad1457", "#c49c94"],
        ["#9edae5", "#637939", "#ffbb78", "#6b8ed6", "#00585e"],
    ]
)
_MAX_LABEL_LENGTH = 22
_MAX_ANNOTATED_ROWS = 12


def import_matplotlib(submodule: str) -> ModuleType:
    """Import `matplotlib.<submodule>`, or raise an ImportError that names the extra."""
    return extras.require_extra(f"matplotlib.{submodule}", extra="plot", purpose="plotting")


def resolve_axes(ax: "Axes | None", figure_size: tuple[float, float] = (6, 4.5)) -> "Axes":
    """Return `ax`, or if it is None the axes of a new pyplot figure of `figure_size` inches."""
    if ax is None:
        _, ax = import_matplotlib("pyplot").subplots(figsize=figure_size, layout="constrained")
    return ax


def get_group_colours(groups: np.ndarray) -> np.ndarray:
    """Return the colour of each block or module in `groups`, and grey for −1."""
    return np.where(groups < 0, UNGROUPED_COLOUR, GROUP_COLOURS[groups % len(GROUP_COLOURS)])


def format_label(name: object) -> str:
    """Return `name` as printable text, truncated to `_MAX_LABEL_LENGTH` characters."""
    text = "".join(character if character.isprintable() else " " for character in str(name))
    return text if len(text) <= _MAX_LABEL_LENGTH else text[: _MAX_LABEL_LENGTH - 1] + "…"


def set_tick_labels(
    ax: "Axes", ticks: ArrayLike, names: Iterable[object], *, font_size: float = 8
) -> None:
    """Label `ticks` on both axes of `ax` with `names`, without parsing them as mathtext."""
    names = list(names)
    for axis in ax.xaxis, ax.yaxis:
        label_axis(axis, ticks, names, font_size=font_size)


def label_axis(
    axis: "Axis", ticks: ArrayLike, names: Iterable[object], *, font_size: float = 8
) -> None:
    """Label `ticks` on `axis` with `names`. Long ones are vertical on a horizontal axis."""
    labels = [format_label(name) for name in names]
    is_vertical = axis is axis.axes.xaxis and max(map(len, labels), default=0) > 2
    axis.set_ticks(ticks, labels, rotation=90 * is_vertical, fontsize=font_size, parse_math=False)
    axis.set_tick_params(length=0)


def add_colour_bar(ax: "Axes", image: "AxesImage", label: str, **options: Any) -> None:
    """Add a colour bar for `image` beside `ax`. `options` go to `Figure.colorbar`."""
    ax.figure.colorbar(image, ax=ax, label=label, shrink=0.8, **options).outline.set_visible(False)


def annotate_cells(ax: "Axes", image: "AxesImage", values: np.ndarray) -> None:
    """Write `values` on the cells of `image`, if it has at most `_MAX_ANNOTATED_ROWS` rows."""
    if len(values) > _MAX_ANNOTATED_ROWS:
        return
    brightness = image.to_rgba(values)[..., :3].mean(axis=-1)
    font_size = min(10, 2.5 + 42 / len(values))
    for (row, column), value in np.ndenumerate(values):
        if not np.isnan(value):
            text = _format_cell(value)
            colour = "white" if value and brightness[row, column] < 0.5 else "black"
            ax.text(column, row, text, ha="center", va="center", color=colour, fontsize=font_size)


def hide_outer_spines(ax: "Axes") -> None:
    """Hide the top and right spines of `ax`."""
    ax.spines[["top", "right"]].set_visible(False)


def _format_cell(value: float) -> str:
    """Return `value` in at most about five characters."""
    if abs(value) >= 10_000:
        return f"{value / 1000:.0f}k"
    if abs(value) >= 10:
        return f"{value:.0f}"
    return f"{value:.2g}" if abs(value) >= 0.01 else f"{value:.1g}"
