"""Permutation tests of whether partial correlations are the same in every condition.

The correlation of two variables' residuals on their neighbours has the sampling error of their
partial correlation. So the rows of residuals, permuted among the conditions, give the null
distribution of all contrasts, with no regression refitted.

References
----------
Xia, Y., Cai, T. and Cai, T. T. (2015). Testing differential networks with applications to the
detection of gene-gene interactions. Biometrika 102(2), 247–266.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse

from beamcore._base import pairs
from nsbm.runtime.tasks import check_cancelled, run_tasks
from nsbm.sources import permutations
from nsbm.sources.contrasts import Conditioning, ConditionMoments, compute_partial_correlations
from nsbm.sources.linear_model import normalize_chi_squares
from nsbm.sources.permutations import Summaries
from nsbm.sources.ranks import estimate_rank_inflation

_PAIRS_PER_TASK = 10_000
_PAIRS_PER_PRODUCT = 1_000_000
_MAX_PERMUTATIONS_PER_TASK = 50
_MIN_PARALLEL_PAIRS = 5_000
_MAX_CORRELATION = 1 - 1e-6


class Contrasts(NamedTuple):
    """Condensed vectors over the pairs of the variables that vary."""

    #: Conditions × pairs: the partial correlations.
    partial: np.ndarray
    #: The calibrated z-scores: first minus second for two conditions, and one-sided for more.
    z: np.ndarray
    #: The z-scores of the mean partial correlations, which are independent of `z` under the null.
    pooled_z: np.ndarray
    #: Those of the observed scores, and then of each permutation, over the pairs of each node.
    summaries: Summaries


def compute_contrasts(
    samples: Sequence[np.ndarray],
    df: np.ndarray,
    covariance: np.ndarray,
    conditioning: Conditioning,
    is_ranked: bool,
    permutation_count: int,
    rng: np.random.Generator,
    n_jobs: int,
) -> Contrasts:
    """Compare the conditions with centred `samples`, `df` and `covariance` matrices.

    `is_ranked` says that the samples are normal scores.
    """
    p = covariance.shape[1]
    pair_count = pairs.count_pairs(p)
    n_jobs = n_jobs if pair_count >= _MIN_PARALLEL_PAIRS else 1
    partial, set_sizes = _compute_all_partials(covariance, conditioning, n_jobs)
    residuals = [conditioning.compute_residuals(values) for values in samples]
    is_linked = _mark_neighbours(conditioning)
    inflations = np.array([estimate_variance_inflation(own, is_linked) for own in residuals])
    residual_df = df[:, None].astype(np.float32) - set_sizes
    # The second term removes a bias that depends on the sample size.
    fisher = _transform_fisher(partial) - partial / (2 * residual_df)
    if is_ranked:
        mean = np.average(fisher, axis=0, weights=df)
        inflations = np.maximum(inflations, estimate_rank_inflation(mean, min(map(len, samples))))
    precisions = (residual_df - 2) / inflations
    scores = _score_differences(fisher, precisions)

    pooled = np.vstack(residuals)
    resampler = _Resampler(
        residuals=pooled.astype(np.float32),
        sizes=np.array([len(own) for own in residuals]),
        inflation=estimate_variance_inflation(pooled, is_linked),
        sets=permutations.build_node_sets(np.arange(pair_count), p),
    )
    batch_size = min(-(-_PAIRS_PER_PRODUCT // pair_count), _MAX_PERMUTATIONS_PER_TASK)
    batches = run_tasks(
        resampler.resample_batch,
        permutations.plan_batches(permutation_count, batch_size, rng),
        n_jobs=n_jobs,
        label="Permuting",
        shared_memory=True,
    )
    summaries = Summaries.concatenate([resampler.summarize_scores(scores[None]), *batches])
    z = permutations.calibrate_scores(scores, summaries.histograms[1:].sum(axis=0)[None])
    pooled_z = (precisions * fisher).sum(axis=0) / np.sqrt(precisions.sum(axis=0))
    return Contrasts(partial, z, pooled_z, summaries)


def estimate_variance_inflation(residuals: np.ndarray, is_linked: np.ndarray) -> np.ndarray:
    """Return the variance of each pair's Fisher z, relative to that for normal `residuals`.

    It is the mean square of the influence function, shrunk by empirical Bayes to the mean of the
    pairs with the same `is_linked`, and at least 1.
    """
    n, p = residuals.shape
    squares = residuals**2
    cubes = squares * residuals
    kurtoses = np.mean(squares**2, axis=0)
    inflation = np.empty(len(is_linked), np.float32)
    for nodes in pairs.split_rows(p, _PAIRS_PER_PRODUCT):
        own = slice(nodes.start, nodes.stop)
        rest = slice(nodes.start, p)
        r = residuals[:, own].T @ residuals[:, rest] / n
        moments = (1 + r**2 / 2) * (squares[:, own].T @ squares[:, rest]) / n
        moments -= r * (cubes[:, own].T @ residuals[:, rest]) / n
        moments -= r * (residuals[:, own].T @ cubes[:, rest]) / n
        moments += r**2 * (kurtoses[own, None] + kurtoses[rest]) / 4
        moments /= np.maximum(1 - r**2, 1 - _MAX_CORRELATION) ** 2
        inflation[pairs.list_row_pairs(nodes, p)[0]] = pairs.condense_matrix(moments)
    for is_member in is_linked, ~is_linked:
        if np.count_nonzero(is_member) > 1:
            values = inflation[is_member]
            noise = 4 * values.mean() ** 2 / n  # the sampling variance for normal residuals
            reliability = 1 - noise / max(values.var(), noise, 1e-12)
            inflation[is_member] = values.mean() + reliability * (values - values.mean())
    return np.maximum(inflation, 1)


def _compute_all_partials(
    covariance: np.ndarray, conditioning: Conditioning, n_jobs: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return `compute_partial_correlations` for all pairs, in single precision."""
    condition_count, p, _ = covariance.shape
    moments = ConditionMoments.from_covariances(covariance, conditioning.factor_weights)
    partial = np.empty((condition_count, pairs.count_pairs(p)), np.float32)
    set_sizes = np.empty(pairs.count_pairs(p), np.uint8)

    def fill_batch(nodes: range) -> None:
        span, rows, columns = pairs.list_row_pairs(nodes, p)
        partial[:, span], set_sizes[span] = compute_partial_correlations(
            moments, conditioning, rows, columns
        )

    batches = pairs.split_rows(p, _PAIRS_PER_TASK)
    run_tasks(fill_batch, batches, n_jobs=n_jobs, label="Comparing pairs", shared_memory=True)
    return partial, set_sizes


def _mark_neighbours(conditioning: Conditioning) -> np.ndarray:
    """Return the condensed mask of the pairs that are neighbours in `conditioning`."""
    p = len(conditioning.indptr) - 1
    rows = np.repeat(np.arange(p), np.diff(conditioning.indptr))
    is_linked = np.zeros(pairs.count_pairs(p), bool)
    is_linked[pairs.to_condensed_indices(rows, conditioning.indices, p)] = True
    return is_linked


def _transform_fisher(correlations: np.ndarray) -> np.ndarray:
    return np.arctanh(correlations.clip(-_MAX_CORRELATION, _MAX_CORRELATION))


def _score_differences(fisher: np.ndarray, precisions: np.ndarray) -> np.ndarray:
    """Return the difference of two rows of `fisher`, or Cochran's Q of more, as normal scores."""
    if len(fisher) == 2:
        return (fisher[0] - fisher[1]) / np.sqrt(1 / precisions[0] + 1 / precisions[1])
    mean = (precisions * fisher).sum(axis=0) / precisions.sum(axis=0)
    return normalize_chi_squares((precisions * (fisher - mean) ** 2).sum(axis=0), len(fisher) - 1)


@dataclass(frozen=True)
class _Resampler:
    """Assigns the pooled `residuals`, with their variance `inflation`, to conditions of `sizes`."""

    residuals: np.ndarray
    sizes: np.ndarray
    inflation: np.ndarray
    sets: sparse.csr_array

    def summarize_scores(self, scores: np.ndarray) -> Summaries:
        """Return the summaries of the rows of `scores`."""
        return Summaries.from_scores(scores, self.sets, two_sided=len(self.sizes) == 2)

    def resample_batch(self, batch: tuple[int, np.random.Generator]) -> Summaries:
        """Run a `batch`, which is a number of permutations and their generator."""
        size, rng = batch
        precisions = (self.sizes[:, None] - 2).astype(np.float32) / self.inflation
        is_upper = ~np.tri(self.residuals.shape[1], dtype=bool)
        scores = np.empty((size, len(self.inflation)), np.float32)
        correlations = np.empty_like(precisions)
        for index in range(size):
            check_cancelled()
            parts = np.split(rng.permutation(len(self.residuals)), self.sizes.cumsum()[:-1])
            for k, rows in enumerate(parts):
                part = self.residuals[rows]
                part /= np.sqrt(np.einsum("ij,ij->j", part, part)).clip(1e-12)
                correlations[k] = (part.T @ part)[is_upper]
            scores[index] = _score_differences(_transform_fisher(correlations), precisions)
        return self.summarize_scores(scores)
