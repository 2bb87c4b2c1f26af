"""Plots of the Gaussian conjugate model of `beamcore`."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy.cluster import hierarchy

from beamcore import BeamDiffFit, BeamFit
from beamcore._base import pairs
from nsbm.plots import style

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def marginal_likelihood(fit: BeamFit | BeamDiffFit, *, ax: "Axes | None" = None) -> "Axes":
    """Plot the log marginal likelihood of a fit around the chosen δ.

    Parameters
    ----------
    fit : BeamFit or BeamDiffFit
        The result of ``beamcore.beam`` or ``beamcore.beam_diff``.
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
    >>> import beamcore, nsbm
    >>> fit = beamcore.beam(nsbm.simulate.gaussian(n=50, p=10).data)
    >>> nsbm.plots.marginal_likelihood(fit).get_ylabel()
    'log marginal likelihood'
    """
    ax = style.resolve_axes(ax)
    curve = fit.likelihood_curve()
    ax.plot(curve.index, curve, color="black")
    label = f"chosen δ = {fit.delta:,.1f}"
    ax.axvline(fit.delta, color=style.ACCENT_COLOUR, linestyle="--", label=label)
    ax.plot(fit.delta, fit.log_marginal_likelihood, "o", color=style.ACCENT_COLOUR)
    ax.set(xlabel="degrees of freedom of the prior, δ", ylabel="log marginal likelihood")
    ax.legend(frameon=False, fontsize=9)
    ax.set_title("The choice of δ", fontsize=10)
    style.hide_outer_spines(ax)
    return ax


def divergence(
    distances: BeamDiffFit | pd.DataFrame | np.ndarray, *, ax: "Axes | None" = None
) -> "Axes":
    """Plot the divergences between conditions, ordered by average-linkage clustering.

    Parameters
    ----------
    distances : BeamDiffFit, DataFrame or ndarray
        A fit, for its symmetric Kullback–Leibler divergences, or any K × K table.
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
        If ``distances`` is not a finite square table with at least 2 rows.

    Examples
    --------
    >>> import numpy as np, nsbm
    >>> distances = np.array([[0, 1, 4], [1, 0, 3], [4, 3, 0]])
    >>> nsbm.plots.divergence(distances).get_title()
    'Divergence between conditions'
    """
    ax = style.resolve_axes(ax, (6, 5.2))
    if isinstance(distances, BeamDiffFit):
        table = distances.divergence(symmetric=True)
        label = "symmetric KL divergence"
    else:
        table = pd.DataFrame(distances)
        label = "divergence"
    values = table.to_numpy(dtype=float)
    if not 2 <= len(values) == values.shape[1] or not np.isfinite(values).all():
        raise ValueError(f"distances must be a square table of numbers; got shape {table.shape}")
    symmetrized = pairs.condense_matrix(values + values.T)
    tree = hierarchy.linkage(symmetrized - symmetrized.min(), "average", optimal_ordering=True)
    order = hierarchy.leaves_list(tree)
    values = values[np.ix_(order, order)]
    if not np.diag(values).any():
        np.fill_diagonal(values, np.nan)  # excludes the zeros from the colour scale
    image = ax.imshow(values, cmap="YlGnBu")
    style.add_colour_bar(ax, image, label)
    style.annotate_cells(ax, image, values)
    font_size = min(9, 260 / len(order))
    style.set_tick_labels(ax, range(len(order)), table.index[order], font_size=font_size)
    ax.set_title("Divergence between conditions", fontsize=10)
    return ax
