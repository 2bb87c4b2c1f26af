"""The static figures of the report, as base64-encoded PNG images."""

import base64
import io
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from nsbm import plots
from nsbm.plots import style
from nsbm.plots.diagram import Diagram
from nsbm.report.summary import Result
from nsbm.results.network import Network
from nsbm.results.truncated import TruncatedNetwork


class Figure(NamedTuple):
    """An image with its caption."""

    png_base64: str
    caption: str


def render_figures(result: Result, diagram: Diagram) -> Iterator[Figure]:
    """Yield the figures that have something to show for `result` and its `diagram`."""
    has_edges = len(diagram.sources) > 0
    if isinstance(result, Network) and not isinstance(result, TruncatedNetwork):
        caption = "The black curve should follow the middle of the histogram."
        yield _render_figure(partial(plots.mixture, result), caption)
        if has_edges:
            caption = "The edge count at other FDR levels, with and without the block model."
            yield _render_figure(partial(plots.discoveries, result), caption)
        if has_edges and diagram.has_blocks:
            caption = "Dark cells are strong evidence of an edge."
            yield _render_figure(partial(plots.statistics, result), caption)
    if has_edges and diagram.has_blocks:
        caption = "The edge density of each block pair."
        yield _render_figure(partial(plots.connectivity, result), caption)


def _render_figure(draw: Callable[..., object], caption: str) -> Figure:
    """Call `draw(ax=...)` on a new figure, and return the image with `caption`."""
    figure = style.import_matplotlib("figure").Figure((5.2, 4.2), layout="constrained")
    buffer = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
        draw(ax=figure.add_subplot())
        figure.savefig(buffer, format="png", dpi=150, pil_kwargs={"compress_level": 3})
    return Figure(base64.b64encode(buffer.getvalue()).decode(), caption)
