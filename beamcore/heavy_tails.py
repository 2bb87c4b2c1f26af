"""The false edges that heavy-tailed columns add to a selection by Gaussian p-values.

Two independent columns whose extreme values fall in the same rows have a large correlation. This
module estimates how often that happens, by permuting the rows of each column independently.
"""

from typing import NamedTuple

import numpy as np
from scipy import special

from beamcore import tails
from beamcore._base import pairs
from beamcore._base.errors import Parameter, ParameterError
from beamcore._base.messages import join_names
from beamcore._base.tables import Table
from beamcore.evidence import Evidence

# An upper bound on the probability that a Gaussian table, with any dependence, is permuted at all.
_NORMALITY_TEST_LEVEL = 1e-4
# The distance from `tolerance`, in standard errors, at which a comparison is conclusive.
_STANDARD_ERROR_COUNT = 2
# The permutation count is limited to about `_MAX_OPERATIONS` multiplications, within this range.
_PERMUTATION_COUNT_RANGE = (8, 1000)
_MAX_OPERATIONS = 1 << 31
_BATCH_SIZE = 1 << 20


class TailExcess(NamedTuple):
    """The expected number of null pairs beyond a threshold, minus that of Gaussian columns.

    Attributes
    ----------
    pair_count : float
        The estimate. It is negative where the tails are lighter than Gaussian.
    standard_error : float
        Its Monte Carlo error.
    column_indices : numpy.ndarray
        The non-Gaussian columns that contribute, in decreasing order of contribution.
    """

    pair_count: float
    standard_error: float
    column_indices: np.ndarray

    def exceeds(self, tolerance: float) -> bool:
        """Return whether `pair_count` is above `tolerance` by more than Monte Carlo error."""
        return self.pair_count - _STANDARD_ERROR_COUNT * self.standard_error > tolerance


def estimate_tail_excess(
    values: np.ndarray, z_threshold: float, *, df: int | None = None, tolerance: float | None = None
) -> TailExcess:
    """Estimate how many more null pairs reach `z_threshold` than Gaussian theory predicts.

    The estimate is deterministic, and does not depend on the order of the rows or the columns. It
    is exactly 0, at the cost of one sort, unless some column fails a test of normality.

    Parameters
    ----------
    values : numpy.ndarray
        Samples × variables, with centred columns of unit length, such as ``fit.table.values``.
    z_threshold : float
        The smallest ``|z|`` that is selected.
    df : int, optional
        The degrees of freedom of ``values``, such as ``fit.table.df``. The default is n − 1.
    tolerance : float, optional
        The pair count that the caller will pass to ``TailExcess.exceeds``. If it is given, the
        permutations stop as soon as that comparison is conclusive.

    Returns
    -------
    TailExcess
        The estimate, its standard error, and the columns that contribute to it.

    Examples
    --------
    >>> import beamcore
    >>> fit = beamcore.beam(np.random.default_rng(0).standard_normal((50, 4)))
    >>> estimate_tail_excess(fit.table.values, 3.0).pair_count
    0.0
    """
    row_count, column_count = values.shape
    df = row_count - 1 if df is None else df
    is_non_gaussian = _find_non_gaussian_columns(values, df)
    if not is_non_gaussian.any():
        return TailExcess(0.0, 0.0, np.empty(0, int))

    # Permuted columns have n − 1 degrees of freedom, whatever was regressed out of them.
    pvalue = float(tails.two_sided_pvalue(z_threshold))
    min_correlation = float(tails.critical_correlation(pvalue, row_count - 2))
    gaussian_count = pvalue * pairs.count_pairs(column_count)
    columns = np.sort(np.array(values.T, np.float32, order="C"), axis=1)
    # The order of the columns' bytes is canonical: it does not depend on the order of the input.
    order = np.argsort(columns.view(f"V{columns.itemsize * row_count}").ravel(), kind="stable")
    columns = columns[order]

    rng = np.random.default_rng(0)
    degrees = np.zeros(column_count, np.int64)
    max_count = np.clip(_MAX_OPERATIONS // (row_count * column_count**2), *_PERMUTATION_COUNT_RANGE)
    for permutation_count in range(1, max_count + 1):
        rng.permuted(columns, axis=1, out=columns)
        degrees += _count_degrees(columns, min_correlation)
        exceedance_count = int(degrees.sum()) // 2
        excess = exceedance_count / permutation_count - gaussian_count
        standard_error = (exceedance_count + 1) ** 0.5 / permutation_count  # of a Poisson count
        half_width = _STANDARD_ERROR_COUNT * standard_error
        if tolerance is not None and abs(excess - tolerance) > half_width:
            break

    ranking = np.argsort(-degrees, kind="stable")
    ranking = ranking[is_non_gaussian[order[ranking]]]
    contributes = degrees[ranking] > permutation_count * pvalue * (column_count - 1)
    contributes[0] = True
    return TailExcess(excess, standard_error, order[ranking[contributes]])


def check_tails(table: Table, selected_z: np.ndarray, alpha: float, context: str = "") -> None:
    """Raise ValueError if heavy tails alone account for more than `alpha` of a selection.

    Only a table with `transform="auto"` is checked.

    Args:
        table: The table that the selection was made from.
        selected_z: The z-scores of the selected pairs.
        alpha: The level of the selection.
        context: Text that follows the column names in the message, such as " of condition 'a'".
    """
    if table.transform != "auto" or not len(selected_z):
        return
    z_threshold = float(np.abs(selected_z).min())
    tolerance = alpha * len(selected_z)
    excess = estimate_tail_excess(table.values, z_threshold, df=table.df, tolerance=tolerance)
    if excess.exceeds(tolerance):
        names = table.names[table.varying[excess.column_indices]]
        raise ParameterError(
            f"heavy tails in columns {join_names(names)}{context} invalidate the p-values: "
            f"independent columns with these values give about {excess.pair_count:,.1f} more edges "
            f"at |z| ≥ {z_threshold:.1f} than Gaussian ones, and ",
            Parameter("alpha", alpha),
            f" allows {tolerance:,.1f} among the {len(selected_z):,} selected; refit with ",
            Parameter("transform", "normal_scores"),
            ", or with ",
            Parameter("transform", None),
            " to keep the behaviour of R's beam",
        )


def check_tails_by_count(table: Table, evidence: Evidence, edge_count: int, alpha: float) -> None:
    """Apply `check_tails` to the `edge_count` largest |z| of `evidence`.

    Bayes factors do not order the pairs as |z| does, so a selection by them has no threshold on
    |z|. The threshold that selects equally many pairs is used instead.
    """
    if table.transform != "auto" or not edge_count:
        return
    if not _find_non_gaussian_columns(table.values, table.df).any():
        return
    largest = np.zeros(edge_count)
    for _, batch in evidence:
        magnitudes = np.abs(batch.test)
        candidates = np.r_[largest, magnitudes[magnitudes > largest[0]]]
        largest = np.partition(candidates, -edge_count)[-edge_count:]
    check_tails(table, tails.correlation_z(largest, table.df - 1), alpha)


def _find_non_gaussian_columns(values: np.ndarray, df: int) -> np.ndarray:
    """Return a mask of the columns whose k largest or k smallest values are outliers.

    This is Grubbs's test for k = 1, 2, 4, ... outliers on one side. A Gaussian column's correlation
    with the indicator of k given rows has a known distribution. Bonferroni's inequality covers the
    choice of the rows, of k and of the column.
    """
    row_count, column_count = values.shape
    sizes = 2 ** np.arange(int(np.log2(row_count)))
    log_subset_counts = -np.log(row_count + 1) - special.betaln(sizes + 1, row_count - sizes + 1)
    log_levels = np.log(_NORMALITY_TEST_LEVEL / (column_count * len(sizes))) - log_subset_counts
    indicator_norms = np.sqrt(sizes * (1 - sizes / row_count))
    max_sums = np.empty((column_count, len(sizes)))
    step = max(_BATCH_SIZE // row_count, 1)
    for start in range(0, column_count, step):
        ordered = np.sort(values.T[start : start + step], axis=1)
        for index, size in enumerate(sizes):
            lower_sums = ordered[:, :size].sum(axis=1)
            upper_sums = ordered[:, -size:].sum(axis=1)
            max_sums[start : start + step, index] = np.maximum(-lower_sums, upper_sums)
    z = tails.correlation_z(max_sums / indicator_norms, min(df, row_count - 1) - 1)
    return (z > -special.ndtri_exp(log_levels - np.log(2))).any(axis=1)


def _count_degrees(columns: np.ndarray, min_correlation: float) -> np.ndarray:
    """Return, for each row of `columns`, the number of other rows with |r| ≥ `min_correlation`."""
    column_count = len(columns)
    degrees = np.zeros(column_count, np.int64)
    step = max(_BATCH_SIZE // column_count, 64)
    # Tied values give atoms at the threshold, which single precision must not round below it.
    threshold = min_correlation * (1 - 1e-5)
    for start in range(0, column_count, step):
        correlations = columns[start : start + step] @ columns[start:].T
        indices = np.flatnonzero(np.abs(correlations, out=correlations) >= threshold)
        endpoints = np.array(np.divmod(indices, column_count - start)) + start
        endpoints = endpoints[:, endpoints[0] < endpoints[1]]
        degrees += np.bincount(endpoints.ravel(), minlength=column_count)
    return degrees
