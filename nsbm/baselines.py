"""The methods without a block model that the library is compared with."""

import math
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse, special

from beamcore import selection
from beamcore._base import memory, pairs
from beamcore._base.edge_set import EdgeSet
from beamcore._base.errors import Parameter, ParameterError
from beamcore._base.tables import Table, prepare_table
from nsbm.fdr.qvalues import check_alpha
from nsbm.inputs.pair_layout import PairLayout, RectangularLayout, SymmetricLayout
from nsbm.inputs.statistics import EdgeStatistics
from nsbm.sources import as_statistics, lasso
from nsbm.sources.products import compute_correlation_matrix

_PREFILTER_PASS_COUNT = 4
_PREFILTER_TOLERANCE = 1e-5  # on z; covers the rounding of single-precision scores


@dataclass(frozen=True, eq=False, repr=False)
class Baseline(EdgeSet):
    """The edges that a baseline method selects.

    Attributes
    ----------
    method : str
        The name of the method.
    names : pandas.Index
        The nodes, in input order.
    pair_indices : ndarray of shape (n_edges,)
        The edges, as indices into the vector of pairs.
    statistics : ndarray of shape (n_edges,)
        Their z-scores, or their estimated partial correlations for a lasso.
    rectangle : RectangularLayout or None
        The nodes of the rows and of the columns of a bipartite or a directed matrix.

    Examples
    --------
    >>> from nsbm.baselines import benjamini_hochberg
    >>> benjamini_hochberg([5.0, -0.3, 0.8]).edges
       source  target  statistic
    0       0       1        5.0
    """

    method: str
    names: pd.Index
    pair_indices: np.ndarray
    statistics: np.ndarray
    rectangle: RectangularLayout | None = None

    @property
    def pair_layout(self) -> PairLayout:
        """The mapping between ``pair_indices`` and the pairs of nodes."""
        return self.rectangle or SymmetricLayout(len(self.names))

    @property
    def n_edges(self) -> int:
        """The number of edges."""
        return len(self.pair_indices)

    @property
    def edges(self) -> pd.DataFrame:
        """One row for each edge, by descending magnitude of the statistic."""
        order = np.argsort(-np.abs(self.statistics), kind="stable")
        sources, targets = self.pair_layout.to_endpoints(self.pair_indices[order])
        return pd.DataFrame(
            {
                "source": self.names[sources],
                "target": self.names[targets],
                "statistic": self.statistics[order],
            }
        )

    @property
    def adjacency(self) -> sparse.csr_array:
        """The 0/1 matrix of the edges, in input order; symmetric unless they are directed."""
        layout = self.pair_layout
        return layout.build_adjacency(*layout.to_endpoints(self.pair_indices))

    def __repr__(self) -> str:
        return f"Baseline({self.method}: {len(self.names):,} nodes, {self.n_edges:,} edges)"


def benjamini_hochberg(
    statistics: EdgeStatistics | ArrayLike | pd.DataFrame, alpha: float = 0.1, **options: Any
) -> Baseline:
    """Select edges by the Benjamini-Hochberg (BH) procedure.

    Parameters
    ----------
    statistics : EdgeStatistics, array_like or DataFrame
        Any input of :func:`nsbm.sources.as_statistics`. Untested (NaN) pairs are not counted.
    alpha : float, default 0.1
        The nominal false discovery rate.
    **options
        The options of :func:`nsbm.sources.as_statistics`.

    Returns
    -------
    Baseline
        The selected edges, with their z-scores.

    Raises
    ------
    ValueError
        If ``statistics`` or an option is invalid, or ``alpha`` is outside (0, 0.9].

    References
    ----------
    Benjamini and Hochberg (1995). Controlling the false discovery rate: a practical and powerful
    approach to multiple testing. Journal of the Royal Statistical Society, Series B, 289–300.

    Examples
    --------
    >>> from nsbm.baselines import benjamini_hochberg
    >>> benjamini_hochberg([0.001, 0.4, 0.9], kind="p")
    Baseline(BH: 3 nodes, 1 edges)
    """
    scores = as_statistics(statistics, **options)
    return _build_from_scores("BH", scores, _select_by_bh(scores, check_alpha(alpha)))


def liu_threshold(
    statistics: EdgeStatistics | ArrayLike | pd.DataFrame, alpha: float = 0.1, **options: Any
) -> Baseline:
    """Select edges by Liu's rule: the BH threshold on ``|z|``, capped at 2 √(ln p).

    Parameters
    ----------
    statistics : EdgeStatistics, array_like or DataFrame
        Any input of :func:`nsbm.sources.as_statistics`.
    alpha : float, default 0.1
        The nominal false discovery rate.
    **options
        The options of :func:`nsbm.sources.as_statistics`.

    Returns
    -------
    Baseline
        The selected edges, with their z-scores.

    Raises
    ------
    ValueError
        If ``statistics`` or an option is invalid, or ``alpha`` is outside (0, 0.9].

    References
    ----------
    Liu (2013). Gaussian graphical model estimation with false discovery rate control. Annals of
    Statistics.

    Examples
    --------
    >>> from nsbm.baselines import liu_threshold
    >>> liu_threshold([5.0, -0.3, 0.8]).n_edges
    1
    """
    scores = as_statistics(statistics, **options)
    max_threshold = 2 * math.sqrt(math.log(len(scores.names)))
    above_max_threshold = np.flatnonzero(_compute_magnitudes(scores) >= max_threshold)
    pair_indices = np.union1d(_select_by_bh(scores, check_alpha(alpha)), above_max_threshold)
    return _build_from_scores("Liu", scores, pair_indices)


def graphical_lasso(data: ArrayLike | pd.DataFrame, *, penalty: float | None = None) -> Baseline:
    """Select the non-zero entries of the graphical lasso. This does not control the FDR.

    Parameters
    ----------
    data : array_like or DataFrame of shape (n, p)
        Samples by variables, used without a transform.
    penalty : float, optional
        The L1 penalty, on the scale of correlations. The default is √(2 ln p / n).

    Returns
    -------
    Baseline
        The selected edges, with their estimated partial correlations.

    Raises
    ------
    ValueError
        If ``data`` is invalid, or ``penalty`` is not a positive number.
    MemoryError
        If the estimated memory use exceeds the available memory.

    References
    ----------
    Friedman et al. (2008).

    Examples
    --------
    >>> from nsbm import baselines, simulate
    >>> baselines.graphical_lasso(simulate.gaussian(p=10).data).adjacency.shape
    (10, 10)
    """
    table, correlation, penalty = _prepare_lasso(data, penalty)
    precision = lasso.fit_graphical_lasso(correlation, penalty)
    scale = sparse.diags_array(precision.diagonal() ** -0.5)
    return _build_from_support("graphical lasso", table, -scale @ precision @ scale)


def neighbourhood_selection(
    data: ArrayLike | pd.DataFrame,
    *,
    penalty: float | None = None,
    rule: Literal["or", "and"] = "or",
    n_jobs: int = -1,
) -> Baseline:
    """Select edges by the lasso of each variable on the others. This does not control the FDR.

    Parameters
    ----------
    data : array_like or DataFrame of shape (n, p)
        Samples by variables, used without a transform.
    penalty : float, optional
        The L1 penalty, on the scale of correlations. The default is √(2 ln p / n).
    rule : {"or", "and"}, default "or"
        Whether either or both of a pair's two regressions must select it.
    n_jobs : int, default -1
        The number of threads; -1 for all cores. It never changes the result.

    Returns
    -------
    Baseline
        The selected edges, each with the mean of its two coefficients.

    Raises
    ------
    ValueError
        If ``data`` or ``rule`` is invalid, or ``penalty`` is not a positive number.
    MemoryError
        If the estimated memory use exceeds the available memory.

    References
    ----------
    Meinshausen and Bühlmann (2006).

    Examples
    --------
    >>> from nsbm import baselines, simulate
    >>> data = simulate.gaussian(p=10).data
    >>> baselines.neighbourhood_selection(data, rule="and").adjacency.shape
    (10, 10)
    """
    if rule not in ("or", "and"):
        raise ParameterError(Parameter("rule"), f" must be 'or' or 'and'; got {rule!r}.")
    table, correlation, penalty = _prepare_lasso(data, penalty)
    coefficients = lasso.fit_nodewise_lasso(correlation, penalty, scaled=False, n_jobs=n_jobs)
    if rule == "and":
        coefficients = coefficients.multiply(coefficients.T != 0)
    symmetric = (coefficients + coefficients.T) / 2
    return _build_from_support("neighbourhood selection", table, symmetric)


def _compute_magnitudes(scores: EdgeStatistics) -> np.ndarray:
    """Return |z| for two-sided `scores`, and z for one-sided ones."""
    return np.abs(scores.z) if scores.alternative == "two-sided" else scores.z


def _select_by_bh(scores: EdgeStatistics, alpha: float) -> np.ndarray:
    """Return the condensed indices of the pairs that BH selects at level `alpha`."""
    magnitudes = _compute_magnitudes(scores)
    tail_count = 2 if scores.alternative == "two-sided" else 1
    test_count = len(magnitudes) - int(np.count_nonzero(np.isnan(magnitudes)))
    # With k candidates, no p-value above αk/m is rejected. This filter avoids sorting all m.
    remaining = magnitudes
    for _ in range(_PREFILTER_PASS_COUNT):
        max_pvalue = alpha * min(len(remaining) / test_count, 1)
        threshold = float(-special.ndtri(max_pvalue / tail_count) - _PREFILTER_TOLERANCE)
        remaining = remaining[remaining >= threshold]
    candidates = np.flatnonzero(magnitudes >= threshold)
    pvalues = tail_count * special.ndtr(-magnitudes[candidates].astype(float))
    return candidates[selection.adjust(pvalues, "BH", n_tests=test_count) <= alpha]


def _build_from_scores(method: str, scores: EdgeStatistics, pair_indices: np.ndarray) -> Baseline:
    """Return the pairs of `scores` at `pair_indices` as the result of `method`."""
    z = scores.z[pair_indices].astype(float)
    return Baseline(method, scores.names, pair_indices, z, scores.rectangle)


def _prepare_lasso(data: Any, penalty: float | None) -> tuple[Table, np.ndarray, float]:
    """Return the validated `data`, its correlation matrix, and `penalty` or its default."""
    table = prepare_table(data)
    p = len(table.varying)
    if penalty is None:
        penalty = math.sqrt(2 * math.log(p) / (table.df + 1))
    if not isinstance(penalty, int | float | np.floating) or not 0 < penalty < math.inf:
        raise ParameterError(
            Parameter("penalty"), f" must be a positive number, such as 0.3; got {penalty!r}."
        )
    memory.require_bytes(26 * p * p, f"A lasso on {p:,} variables", "Keep fewer variables.")
    return table, compute_correlation_matrix(table), penalty


def _build_from_support(method: str, table: Table, matrix: sparse.csr_array) -> Baseline:
    """Return the non-zero entries of `matrix`, which covers the varying columns of `table`."""
    upper = sparse.triu(matrix, 1, format="coo")
    upper.eliminate_zeros()
    pair_indices = pairs.to_condensed_indices(
        table.varying[upper.row], table.varying[upper.col], len(table.names)
    )
    return Baseline(method, table.names, pair_indices, upper.data)
