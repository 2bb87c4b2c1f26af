"""Permutation tests of scores on pairs: of each pair, of sets of pairs, and of all together.

References
----------
Westfall, P. H. and Young, S. S. (1993). Resampling-Based Multiple Testing. Wiley.

Simes, R. J. (1986). An improved Bonferroni procedure for multiple tests of significance.
Biometrika 73(3), 751–754.
"""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from scipy import sparse, special

from beamcore._base import pairs
from beamcore._base.errors import Parameter, ParameterError
from nsbm.inputs.statistics import EdgeStatistics

DEFAULT_PERMUTATION_COUNT = 999
# Each permutation is stored as a histogram of its scores, on bins of equal width in asinh(score).
_BINS_PER_SIDE = 800
_BIN_COUNT = 2 * _BINS_PER_SIDE + 1
_BIN_WIDTH = 0.005
_BIN_SCORES = np.sinh(_BIN_WIDTH * np.arange(-_BINS_PER_SIDE, _BINS_PER_SIDE + 1))
_MAX_BULK_SCORE = 2
_MIN_TAIL_COUNT = 30  # resampled values needed to estimate a tail probability
# A permutation that reproduces the observed labels ties with them, up to single precision.
_TIE_TOLERANCE = 1e-4


class PermutationTests(NamedTuple):
    """The calibrated scores of a comparison, and the tables of `Comparison` for all pairs."""

    statistics: EdgeStatistics
    condition_effects: pd.DataFrame
    node_tests: pd.DataFrame
    node_groups: pd.Series | None = None
    block_tests: pd.DataFrame | None = None
    components: pd.DataFrame | None = None
    component_edges: pd.DataFrame | None = None


class Summaries(NamedTuple):
    """What the tests need of some vectors of scores, with one row for each vector."""

    #: The histogram of the scores.
    histograms: np.ndarray
    #: The mean squared score of each set of pairs.
    mean_squares: np.ndarray

    @classmethod
    def from_scores(cls, scores: np.ndarray, sets: sparse.csr_array, two_sided: bool) -> Self:
        """Summarize the rows of `scores`. Each row of `sets` averages the pairs of one set."""
        return cls(count_scores(scores), average_squares(scores, sets, two_sided))

    @classmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self:
        """Return the rows of all `parts`."""
        return cls(*map(np.concatenate, zip(*parts, strict=True)))


def check_permutation_count(n_permutations: int) -> int:
    """Return `n_permutations` if it is in the supported range."""
    if not isinstance(n_permutations, int | np.integer) or not 19 <= n_permutations <= 100_000:
        raise ParameterError(
            Parameter("n_permutations"), f" must be from 19 to 100,000; got {n_permutations!r}."
        )
    return int(n_permutations)


def plan_batches(
    permutation_count: int, batch_size: int, rng: np.random.Generator
) -> list[tuple[int, np.random.Generator]]:
    """Return the size and the generator of each batch of permutations."""
    sizes = np.diff(np.r_[0:permutation_count:batch_size, permutation_count]).tolist()
    return list(zip(sizes, rng.spawn(len(sizes)), strict=True))


def build_sets(set_indices: Sequence[np.ndarray], set_count: int) -> sparse.csr_array:
    """Return the sets × pairs averaging matrix. Each of `set_indices` gives every pair one set."""
    rows = np.concatenate(set_indices)
    pair_count = len(set_indices[0])
    columns = np.tile(np.arange(pair_count), len(set_indices))
    weights = (1 / np.bincount(rows)[rows]).astype(np.float32)
    return sparse.csr_array((weights, (rows, columns)), shape=(set_count, pair_count))


def build_node_sets(pair_indices: np.ndarray, node_count: int) -> sparse.csr_array:
    """Return the sets of the pairs with the condensed `pair_indices` that each node is in."""
    return build_sets(pairs.to_endpoints(pair_indices, node_count), node_count)


def average_squares(scores: np.ndarray, sets: sparse.csr_array, two_sided: bool) -> np.ndarray:
    """Return by row and set the mean square of `scores`, or one-sided of their positive parts."""
    return (sets @ ((scores if two_sided else np.maximum(scores, 0)) ** 2).T).T


def count_scores(scores: np.ndarray) -> np.ndarray:
    """Return the histogram of each row of `scores`."""
    return np.array(
        [np.bincount(row, minlength=_BIN_COUNT) for row in _encode_scores(scores)], np.uint32
    )


def calibrate_scores(scores: np.ndarray, null_histograms: np.ndarray) -> np.ndarray:
    """Return the z-score of each of `scores`, from its tail probability in `null_histograms`.

    `null_histograms` has a row for each resampling scheme, and the heavier tail is used.
    """
    return _calibrate_bins(null_histograms)[_encode_scores(scores)]


def compute_simes_statistics(histograms: np.ndarray, two_sided: bool) -> np.ndarray:
    """Return −log of Simes's statistic of each of `histograms`, for a few large differences."""
    # The test is exact only if the observed histogram is pooled with the permuted ones.
    z = _calibrate_bins(histograms.sum(axis=0)[None])
    pvalues = special.ndtr(-np.abs(z) if two_sided else -z)
    order = np.argsort(pvalues)
    ranks = histograms[:, order].cumsum(axis=1, dtype=np.uint32)
    return np.log((ranks / pvalues[order]).max(axis=1))


def compute_max_statistics(mean_squares: np.ndarray) -> np.ndarray:
    """Return the standardized maximum of each row of `mean_squares`, for local differences."""
    return _standardize_sets(mean_squares).max(axis=1)


def compute_bulk_statistics(histograms: np.ndarray, two_sided: bool) -> np.ndarray:
    """Return the winsorized mean square of each of `histograms`, for widespread differences."""
    scores = _BIN_SCORES.clip(-_MAX_BULK_SCORE * two_sided, _MAX_BULK_SCORE)
    return histograms @ scores**2 / histograms[0].sum()


def compute_global_pvalue(statistics: Sequence[np.ndarray]) -> float:
    """Return Tippett's combination of tests. Entry 0 of each of `statistics` is observed."""
    ranks = np.min([count_exceedances(values, values) for values in statistics], axis=0)
    return float(np.mean(ranks <= ranks[0]))


def compute_set_tests(mean_squares: np.ndarray, global_pvalue: float) -> pd.DataFrame:
    """Test each column of `mean_squares`, whose row 0 is observed and whose others are permuted.

    `adjusted_pvalue` controls the family-wise error rate by the step-down maximum statistic, and is
    at least `global_pvalue`. A set with no tested pair gets NaN.
    """
    statistics = _standardize_sets(mean_squares)
    thresholds = statistics[0] - _TIE_TOLERANCE
    order = np.argsort(thresholds)
    maxima = np.maximum.accumulate(statistics[:, order], axis=1)
    adjusted = np.empty(len(order))
    adjusted[order[::-1]] = np.maximum.accumulate((maxima >= thresholds[order]).mean(axis=0)[::-1])
    tests = pd.DataFrame(
        {
            "statistic": mean_squares[0].astype(float),
            "pvalue": (statistics >= thresholds).mean(axis=0),
            "adjusted_pvalue": np.maximum(adjusted, global_pvalue),
        }
    )
    tests[~mean_squares.any(axis=0)] = np.nan
    return tests


def _encode_scores(scores: np.ndarray) -> np.ndarray:
    """Return the index of the bin of each of `scores`."""
    offsets = np.clip(np.arcsinh(scores) / _BIN_WIDTH, -_BINS_PER_SIDE, _BINS_PER_SIDE)
    return (offsets + (_BINS_PER_SIDE + 0.5)).astype(np.intp)


def _calibrate_bins(histograms: np.ndarray) -> np.ndarray:
    return _calibrate_upper_tail(histograms) - _calibrate_upper_tail(histograms[:, ::-1])[::-1]


def _calibrate_upper_tail(histograms: np.ndarray) -> np.ndarray:
    """Return the z-score of each bin above the median of `histograms`, and 0 for the others.

    Where fewer than `_MIN_TAIL_COUNT` values remain, z increases as the uncalibrated score does.
    """
    scores = _BIN_SCORES.clip(0)
    tail_counts = histograms[:, ::-1].cumsum(axis=1).max(axis=0)[::-1]
    last = max(int((tail_counts >= _MIN_TAIL_COUNT).sum()) - 1, 0)
    z = -special.ndtri(np.minimum(tail_counts / tail_counts[0], 0.5))
    z[last:] = z[last] + scores[last:] - scores[last]
    return z


def _standardize_sets(mean_squares: np.ndarray) -> np.ndarray:
    """Return the cube roots of `mean_squares`, with median 0 and unit spread in each column."""
    roots = np.cbrt(mean_squares)
    lower, median, upper = np.quantile(roots, [0.25, 0.5, 0.75], axis=0)
    return (roots - median) / np.maximum(upper - lower, _TIE_TOLERANCE)


def count_exceedances(values: np.ndarray, null_values: np.ndarray) -> np.ndarray:
    """Return for each of `values` the number of `null_values` that are at least as large."""
    return len(null_values) - np.sort(null_values).searchsorted(values - _TIE_TOLERANCE)
