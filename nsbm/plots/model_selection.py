"""The criterion of a fit against its number of blocks."""

from typing import TYPE_CHECKING

from beamcore._base.errors import EntryPoint, Parameter, ParameterError
from nsbm.plots import style
from nsbm.results.block_fit import BlockFit

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def icl(fit: BlockFit, *, ax: "Axes | None" = None) -> "Axes":
    """Plot the ICL for each number of blocks, and mark its maximum.

    Parameters
    ----------
    fit : BlockFit
        The result of ``nsbm.fit`` with a range as ``n_blocks``.
    ax : matplotlib.axes.Axes, optional
        The axes to draw on. By default, those of a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Raises
    ------
    ValueError
        If ``fit`` is not a fit of several numbers of blocks.
    ImportError
        If matplotlib is not installed.

    Examples
    --------
    >>> import nsbm
    >>> fit = nsbm.fit(nsbm.simulate.noisy_blocks(30).data, n_blocks=range(1, 4))
    >>> nsbm.plots.icl(fit).get_xlabel()
    'number of blocks'
    """
    if not (isinstance(fit, BlockFit) and fit.candidates):
        raise ParameterError(
            "an ICL curve needs the result of ",
            EntryPoint("fit"),
            " for several numbers of blocks, as with ",
            Parameter("n_blocks", range(1, 7)),
        )
    ax = style.resolve_axes(ax)
    curve = fit.icl_curve
    ax.plot(curve.index, curve.to_numpy(), "o-", color=style.NEUTRAL_COLOUR)
    ax.plot(fit.n_blocks, fit.icl, "o", color=style.ACCENT_COLOUR, markersize=10, label="maximum")
    ax.locator_params(axis="x", integer=True)
    ax.ticklabel_format(axis="y", useOffset=False)
    ax.set(xlabel="number of blocks", ylabel="ICL")
    ax.legend(frameon=False)
    ax.set_title("ICL by number of blocks", fontsize=10)
    return ax
