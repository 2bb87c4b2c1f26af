"""Plots that show how the selection follows from the statistics."""

from typing import TYPE_CHECKING

import numpy as np
from scipy import special

from beamcore.selection import adjust
from nsbm.plots import style
from nsbm.results.network import Network
from nsbm.results.truncated import TruncatedNetwork

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_CHUNK_SIZE = 1 << 17
_MAX_ABSOLUTE_SCORE = 12.0


def mixture(network: Network, *, ax: "Axes | None" = None) -> "Axes":
    """Plot the histogram of the z-scores with the fitted null and alternative.

    The null is the normal distribution of ``network.diagnostics``. The alternative is the expected
    number of edges in each bin, the sum of 1 − ℓ. The outer bins include all scores beyond them.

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
    >>> nsbm.plots.mixture(network).get_title()
    'The fitted null and alternative'
    """
    ax = style.resolve_axes(ax)
    z = network.scores.statistics
    lower = np.clip(np.floor(np.fmin.reduce(z, initial=0)), -_MAX_ABSOLUTE_SCORE, -4)
    upper = np.clip(np.ceil(np.fmax.reduce(z, initial=0)), 4, _MAX_ABSOLUTE_SCORE)
    bin_edges = np.linspace(lower, upper, int(np.clip(2.5 * np.sqrt(len(z)), 20, 80)) + 1)
    pair_counts, edge_counts = _compute_histograms(z, network.scores.lvalues, bin_edges)
    mean = network.diagnostics.null_mean
    sd = network.diagnostics.null_sd
    grid = np.linspace(lower, upper, 300)
    half_width = (bin_edges[1] - lower) / 2
    bin_probabilities = special.ndtr((grid + half_width - mean) / sd)
    bin_probabilities -= special.ndtr((grid - half_width - mean) / sd)
    null_counts = (pair_counts - edge_counts).sum() * bin_probabilities

    is_truncated = isinstance(network, TruncatedNetwork)
    if is_truncated:  # the unsaved pairs are counted as null
        null_counts += np.isnan(z).sum() * bin_probabilities
    label = "saved edges" if is_truncated else "all pairs"
    ax.stairs(pair_counts, bin_edges, fill=True, color="#d5d9de", label=label)
    ax.plot(grid, null_counts, color="black", label=f"null: mean {mean:z.2f}, sd {sd:.2f}")
    label = "alternative: expected edges"
    ax.stairs(edge_counts, bin_edges, color=style.ACCENT_COLOUR, linewidth=1.6, label=label)
    max_count = max(pair_counts.max(), null_counts.max())
    if max_count > 50:
        ax.set(yscale="log", ylim=(0.5, max_count**1.3))
    else:
        ax.set_ylim(0, 1.35 * max_count)
    x_label = "z-score"
    if _MAX_ABSOLUTE_SCORE in (-lower, upper):
        x_label += f" (clipped at ±{_MAX_ABSOLUTE_SCORE:g})"
    ax.set(xlabel=x_label, ylabel="pairs", xlim=(lower - 0.2, upper + 0.2))
    ax.legend(frameon=False, fontsize=8, loc="upper right")
    ax.set_title("The fitted null and alternative", fontsize=10)
    style.hide_outer_spines(ax)
    return ax


def discoveries(network: Network, *, ax: "Axes | None" = None) -> "Axes":
    """Plot the edge count at each FDR level, with that of Benjamini–Hochberg on the same z-scores.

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
    >>> nsbm.plots.discoveries(network).get_ylabel()
    'edges'
    """
    ax = style.resolve_axes(ax)
    max_alpha = min(max(0.25, 1.25 * network.alpha), 0.9)
    if isinstance(network, TruncatedNetwork):
        max_alpha = network.max_alpha
    alphas = np.linspace(0, max_alpha, 251)[1:]
    edge_counts = np.searchsorted(np.sort(network.scores.qvalues), alphas, side="right")
    ax.plot(alphas, edge_counts, color=style.ACCENT_COLOUR, linewidth=2, label="block model")
    max_count = max(edge_counts[-1], 4)
    if not isinstance(network, TruncatedNetwork):
        bh_counts = _count_bh_discoveries(network, alphas)
        label = "BH on the same statistics"
        if network.diagnostics.null_sd > 1.05:
            label += ", ignoring the wider null"
        ax.plot(alphas, bh_counts, "--", color="black", linewidth=1.2, label=label)
        max_count = max(max_count, bh_counts[-1])
    ax.plot(network.alpha, network.n_edges, "o", color=style.ACCENT_COLOUR, clip_on=False)
    ax.annotate(
        f"{network.n_edges:,} at {network.alpha:g}",
        (network.alpha, network.n_edges),
        xytext=(-4, 7),
        textcoords="offset points",
        ha="right" if network.alpha > 0.04 else "left",
        fontsize=9,
    )
    ax.set(xlabel="false discovery rate α", ylabel="edges", xlim=(0, alphas[-1]))
    ax.set_ylim(-0.01 * max_count, 1.25 * max_count)
    ax.locator_params(axis="y", integer=True)
    ax.legend(frameon=False, fontsize=8, loc="upper left")
    ax.set_title("Discoveries by FDR level", fontsize=10)
    style.hide_outer_spines(ax)
    return ax


def _compute_histograms(
    z: np.ndarray, lvalues: np.ndarray, bin_edges: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the count of `z` and the sum of 1 − `lvalues` between equally spaced `bin_edges`."""
    lower = bin_edges[0]
    bin_count = len(bin_edges) - 1
    pair_counts = np.zeros(bin_count)
    edge_counts = np.zeros(bin_count)
    for z_chunk, lvalue_chunk in zip(_split_chunks(z), _split_chunks(lvalues), strict=True):
        is_tested = ~(np.isnan(z_chunk) | np.isnan(lvalue_chunk))
        offsets = (z_chunk[is_tested].clip(lower, bin_edges[-1]) - lower) / (bin_edges[1] - lower)
        bin_indices = np.minimum(offsets.astype(np.intp), bin_count - 1)
        pair_counts += np.bincount(bin_indices, minlength=bin_count)
        edge_counts += np.bincount(bin_indices, 1 - lvalue_chunk[is_tested], bin_count)
    return pair_counts, edge_counts


def _count_bh_discoveries(network: Network, alphas: np.ndarray) -> np.ndarray:
    """Return the number of pairs of `network` that BH selects at each of the ascending `alphas`.

    Pairs that BH cannot select at the largest level are removed first, so that few are sorted.
    """
    candidates = network.scores.statistics
    tail_count = 1 if network.settings.get("one_sided") else 2
    test_count = sum(int((~np.isnan(chunk)).sum()) for chunk in _split_chunks(candidates))
    max_rank = test_count
    while max_rank:
        threshold = float(-special.ndtri(alphas[-1] * max_rank / test_count / tail_count))
        chunks = _split_chunks(candidates)
        scores = map(np.abs, chunks) if tail_count == 2 else chunks
        candidates = np.concatenate([chunk[chunk >= threshold] for chunk in scores])
        if len(candidates) >= 0.9 * max_rank:
            break
        max_rank = len(candidates)
    pvalues = tail_count * special.ndtr(-candidates.astype(float))
    adjusted = adjust(pvalues, "BH", n_tests=test_count)
    return np.searchsorted(np.sort(adjusted), alphas, side="right")


def _split_chunks(vector: np.ndarray) -> list[np.ndarray]:
    """Split `vector` into views of at most `_CHUNK_SIZE` elements, to bound temporary memory."""
    return np.array_split(vector, 1 + len(vector) // _CHUNK_SIZE)
