"""The seven rules that select the edges of one condition.

A rule first counts the pairs in bins, which bounds its threshold. It then ranks only the pairs
within the bound, so few tail probabilities are evaluated and memory scales with the edge count.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from beamcore import selection, tails
from beamcore._base import memory
from beamcore._base.errors import Parameter, ParameterError
from beamcore._base.jit import kernel
from beamcore.evidence import Batch, Evidence, concatenate_batches

BAYESIAN = ("blfdr", "BFDR")
METHODS = (*selection.ADJUSTMENTS, "HC", *BAYESIAN)
_BIN_COUNT = 2048


class SelectedPairs(NamedTuple):
    """The condensed indices of selected pairs, their statistics, and their adjusted p-values."""

    indices: np.ndarray
    batch: Batch
    adjusted: np.ndarray | None


def select_pairs(
    evidence: Evidence, alpha: float, method: str, null_share: float | str | None
) -> SelectedPairs:
    """Apply the rule `method` to `evidence` at level `alpha`; see `Dependence.select`."""
    check_null_share_applies(null_share, method)
    if method in BAYESIAN:
        null_fraction = _resolve_null_fraction(evidence, null_share)
        return _select_by_bayes_factor(evidence, alpha, method, null_fraction)
    evidence.check_testable()
    if method == "HC":
        pvalues = _compute_all_pvalues(evidence)
        indices = np.flatnonzero(pvalues < selection.higher_criticism(pvalues))
        return SelectedPairs(indices, evidence.compute_pairs(indices), None)
    return _select_by_pvalue(evidence, alpha, method)


def check_null_share_applies(null_share: float | str | None, method: str) -> None:
    """Raise ParameterError if `null_share` is given for a `method` that does not use it."""
    if null_share is not None and method not in BAYESIAN:
        raise ParameterError(
            Parameter("null_share"),
            " applies only to 'blfdr' and 'BFDR'; leave it out for ",
            Parameter("method", method),
        )


def check_null_fraction_estimable(evidence: Evidence) -> None:
    """Raise ParameterError if `evidence` has no p-values to estimate the null fraction from."""
    if evidence.target.is_learned:
        raise ParameterError(
            "a learned target gives no p-values to estimate ",
            Parameter("null_share"),
            " from; pass it as a number",
        )


def estimate_null_fraction(pvalues: np.ndarray) -> float:
    """Return the fraction of `pvalues` that higher criticism does not select."""
    return float(np.mean(pvalues >= selection.higher_criticism(pvalues)))


def _resolve_null_fraction(evidence: Evidence, null_share: float | str | None) -> float:
    """Return `null_share`, or its estimate by higher criticism ("HC") or Storey's rule (None)."""
    if null_share is not None and null_share != "HC":
        return selection.check_proportion(null_share, "null_share")
    check_null_fraction_estimable(evidence)
    if null_share == "HC":
        return estimate_null_fraction(_compute_all_pvalues(evidence))
    median = tails.critical_correlation(0.5, evidence.scatter.df - 1)
    upper_half_count = sum(np.count_nonzero(np.abs(batch.test) < median) for _, batch in evidence)
    return min(2 * (upper_half_count + 1) / evidence.n_pairs, 1 - 1 / (evidence.n_pairs + 1))


def _select_by_pvalue(evidence: Evidence, alpha: float, method: str) -> SelectedPairs:
    threshold = evidence.compute_screening_threshold(_bound_pvalue(evidence, alpha, method))
    indices, batch = _filter_pairs(evidence, lambda batch: np.abs(batch.test) >= threshold)
    adjusted = selection.adjust(batch.pvalue, method, n_tests=evidence.n_pairs)
    return _apply_level(alpha, indices, batch, adjusted)


def _bound_pvalue(evidence: Evidence, alpha: float, method: str) -> float:
    """Return an upper bound on the p-values that `method` selects at level `alpha`."""
    m = evidence.n_pairs
    df = evidence.scatter.df - 1
    if method == "bonferroni":
        return alpha / m
    # Bin k holds the |r| from bin edge k on. The last bin holds all p-values below α/m.
    last_edge = float(tails.critical_correlation(alpha / m, df))
    counts = np.zeros(_BIN_COUNT + 1, np.int64)
    for _, batch in evidence:
        _accumulate_histogram(batch.test, _BIN_COUNT / last_edge, counts)
    bin_edges = np.linspace(0, last_edge, _BIN_COUNT + 1)
    edge_pvalues = tails.two_sided_pvalue(tails.correlation_z(bin_edges, df))
    max_ranks = np.maximum(np.cumsum(counts[::-1])[::-1], 1)
    if method == "holm":
        limits = alpha / (m + 1 - max_ranks)
    else:
        limits = alpha * max_ranks / m / (selection.harmonic(m) if method == "BY" else 1)
    return limits[np.argmax(np.r_[edge_pvalues[1:], 0] <= limits)]


def _select_by_bayes_factor(
    evidence: Evidence, alpha: float, method: str, null_fraction: float
) -> SelectedPairs:
    def compute_local_fdr(batch: Batch) -> np.ndarray:
        return selection.local_fdr(batch.log_bf, null_fraction)

    threshold = alpha
    if method == "BFDR":
        counts = np.zeros(_BIN_COUNT + 1, np.int64)
        for _, batch in evidence:
            _accumulate_histogram(compute_local_fdr(batch), float(_BIN_COUNT), counts)
        lower_edges = np.arange(_BIN_COUNT + 1) / _BIN_COUNT
        exceeds_alpha = np.cumsum(counts * (lower_edges - alpha)) > 0
        threshold = (np.argmax(exceeds_alpha) + 1) / _BIN_COUNT if exceeds_alpha.any() else 1.0
    indices, batch = _filter_pairs(evidence, lambda batch: compute_local_fdr(batch) <= threshold)
    local_fdr = compute_local_fdr(batch)
    adjusted = selection.bayesian_fdr(local_fdr) if method == "BFDR" else local_fdr
    return _apply_level(alpha, indices, batch, adjusted)


def _filter_pairs(
    evidence: Evidence, predicate: Callable[[Batch], np.ndarray]
) -> tuple[np.ndarray, Batch]:
    """Return the condensed indices and the statistics of the pairs that satisfy `predicate`."""
    indices = []
    batches = []
    for start, batch in evidence:
        matches = np.flatnonzero(predicate(batch))
        indices.append(start + matches)
        batches.append(batch.take(matches))
    return np.concatenate(indices), concatenate_batches(batches)


def _apply_level(
    alpha: float, indices: np.ndarray, batch: Batch, adjusted: np.ndarray
) -> SelectedPairs:
    """Return the candidate pairs whose `adjusted` value is at most `alpha`."""
    selected = np.flatnonzero(adjusted <= alpha)
    return SelectedPairs(indices[selected], batch.take(selected), adjusted[selected])


def _compute_all_pvalues(evidence: Evidence) -> np.ndarray:
    job = f"Higher criticism on {evidence.n_pairs:,} pairs"
    memory.require_bytes(64.0 * evidence.n_pairs, job, "Use 'BH', which ranks few of them.")
    return np.concatenate([batch.pvalue for _, batch in evidence])


@kernel
def _accumulate_histogram(values: np.ndarray, scale: float, counts: np.ndarray) -> None:
    """Add `abs(values) * scale` to the unit bins of `counts`, whose last bin has no upper edge."""
    last = len(counts) - 1
    for value in values:
        coordinate = abs(value) * scale
        counts[int(coordinate) if coordinate < last else last] += 1
