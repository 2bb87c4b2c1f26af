"""Compute a statistic of a table, given by name or as the user's function."""

from collections.abc import Callable
from dataclasses import replace
from numbers import Real

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from beamcore._base import pairs
from beamcore._base.errors import Parameter, ParameterError
from beamcore._base.tables import Table, prepare_table
from nsbm.inputs.layouts import reorder_pairs
from nsbm.inputs.matrices import as_statistics, convert_to_z
from nsbm.inputs.statistics import EdgeStatistics
from nsbm.sources import correlations, precision

#: The named statistics. Each function takes a validated table and ``n_jobs``.
SOURCES: dict[str, Callable[..., EdgeStatistics]] = {
    "ren": precision.ren,
    "jankova_nodewise": precision.jankova_nodewise,
    "jankova_glasso": precision.jankova_glasso,
    "liu_lasso": precision.liu_lasso,
    "liu_scaled_lasso": precision.liu_scaled_lasso,
    "fisher": correlations.fisher,
    "pearson": correlations.pearson,
    "spearman": correlations.spearman,
}


def compute(
    statistic: str | Callable,
    table: Table | ArrayLike | pd.DataFrame,
    *,
    penalty: float | None = None,
    calibrate: bool = True,
    n_jobs: int = -1,
) -> EdgeStatistics:
    """Compute one z-score for each pair of variables.

    Parameters
    ----------
    statistic : str or callable
        A key of ``SOURCES``, or a function. The function receives a DataFrame of the non-constant
        columns, with mean 0 and variance 1, and returns any input of :func:`as_statistics`.
    table : array_like or DataFrame of shape (n, p)
        Samples by variables, used without a transform.
    penalty : float, optional
        λ of a lasso statistic, for variables of variance 1. The default is that of R's SILGGM, and
        ``settings["penalty"]`` holds the value used. Another value can break the N(0, 1) null.
    calibrate : bool, default True
        Whether to correct the tails of Ren's, Liu's and Fisher's scores, which are only
        asymptotically normal. False gives the scores as published.
    n_jobs : int, default -1
        The number of threads; -1 for all cores. It never changes the result.

    Returns
    -------
    EdgeStatistics
        The z-scores and effects, with NaN for the pairs of a constant variable.

    Raises
    ------
    ValueError
        If ``statistic`` is unknown, ``table`` or ``penalty`` is invalid, or "fisher" has too few
        samples.
    MemoryError
        If the estimated memory use exceeds the available memory.

    References
    ----------
    Ren, Sun, Zhang and Zhou (2015). Asymptotic normality and optimalities in estimation of large
    Gaussian graphical models. Annals of Statistics.

    Liu (2013). Gaussian graphical model estimation with false discovery rate control. Annals of
    Statistics.

    Janková and van de Geer (2018). Inference in high-dimensional graphical models. Handbook of
    Graphical Models.

    Examples
    --------
    >>> from nsbm import simulate, sources
    >>> sources.compute("pearson", simulate.gaussian(p=5).data).z.shape
    (10,)
    """
    if not callable(statistic) and not (isinstance(statistic, str) and statistic in SOURCES):
        raise ParameterError(
            Parameter("statistic"),
            f" must be a function or one of {', '.join(SOURCES)}; got {statistic!r}.",
        )
    source = SOURCES[statistic] if isinstance(statistic, str) else statistic
    options = {} if penalty is None else {"penalty": _check_penalty(penalty, source)}
    table = prepare_table(table)
    if source in SOURCES.values():
        result = source(table, n_jobs=n_jobs, **options)
        if calibrate:
            result = replace(result, z=_calibrate_scores(source, result, table))
    else:
        result = _call_custom_source(source, table)
    name = getattr(source, "__name__", type(source).__name__)
    return replace(
        result,
        z=_expand_to_all_nodes(result.z, table),
        names=table.names,
        effect=None if result.effect is None else _expand_to_all_nodes(result.effect, table),
        settings={"statistic": name, **result.settings},
    )


def _check_penalty(penalty: float, source: Callable) -> float:
    """Return `penalty` if it is positive and `source` is a lasso statistic."""
    names = [name for name, each in SOURCES.items() if each.__module__ == precision.__name__]
    if source not in map(SOURCES.get, names):
        raise ParameterError(Parameter("penalty"), f" needs one of {', '.join(names)}.")
    if not (isinstance(penalty, Real) and 0 < penalty < np.inf):
        raise ParameterError(
            Parameter("penalty"), f" must be a finite number above 0; got {penalty!r}."
        )
    return float(penalty)


def _calibrate_scores(source: Callable, result: EdgeStatistics, table: Table) -> np.ndarray:
    """Return a monotone transform of `result.z` whose null tails are closer to N(0, 1)."""
    assert result.effect is not None
    if source is precision.ren:  # as published, P(|z| > 3) is half of its nominal value
        return convert_to_z(result.effect, "r", table.df - 1)
    if source is correlations.fisher:  # the exact test
        return convert_to_z(result.effect, "r", table.df - len(table.varying) + 1)
    if source in (precision.liu_lasso, precision.liu_scaled_lasso):
        # Selection makes the tails heavy. On empty graphs they are about those of t with 2n df.
        return convert_to_z(result.z, "t", 2 * table.df)
    return result.z


def _call_custom_source(source: Callable, table: Table) -> EdgeStatistics:
    """Call `source` on the standardised `table`, and align its result to the column order."""
    names = table.names[table.varying]
    frame = pd.DataFrame(table.values * np.sqrt(len(table.values) - 1), columns=names)
    result = as_statistics(source(frame))

    def align_pairs(vector: np.ndarray) -> np.ndarray:
        return reorder_pairs(vector, result.names, names, "The result of the statistic function")

    effect = None if result.effect is None else align_pairs(result.effect)
    return replace(result, z=align_pairs(result.z), effect=effect)


def _expand_to_all_nodes(vector: np.ndarray, table: Table) -> np.ndarray:
    """Expand a condensed `vector` over `table.varying` to all columns, filling in NaN."""
    p = len(table.names)
    varying = table.varying
    if len(varying) == p:
        return vector
    expanded = np.full(pairs.count_pairs(p), np.nan, vector.dtype)
    row_starts = pairs.compute_row_starts(p)
    varying_row_starts = pairs.compute_row_starts(len(varying))
    for index, node in enumerate(varying):
        row = vector[varying_row_starts[index] : varying_row_starts[index + 1]]
        expanded[row_starts[node] + varying[index + 1 :] - node - 1] = row
    return expanded
