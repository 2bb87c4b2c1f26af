"""Rules that test each pair in every condition. A pair's tests are one family.

The functions on plain arrays take one row for each family and one column for each condition.
"""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from beamcore import selection
from beamcore.evidence import Evidence, zip_batches
from beamcore.rules import SelectedPairs

METHODS = ("hierarchical_BH", "closed_testing")


def compute_simes_pvalue(pvalues: np.ndarray) -> np.ndarray:
    """Return the Simes p-value of the global null, for each family along the last axis."""
    size = pvalues.shape[-1]
    return (np.sort(pvalues, axis=-1) * (size / np.arange(1, size + 1))).min(axis=-1)


def apply_hierarchical_bh(
    pvalues: np.ndarray, alpha: float, within: float, *, n_families: int | None = None
) -> np.ndarray:
    """Return a mask of the tests that the two stages of Peterson et al. (2016) reject.

    BH on the Simes p-values selects families at level `alpha`. BH is then applied within each, at
    level `within` times the fraction of families that was selected. `n_families` is their number,
    where `pvalues` omits some that cannot be selected.
    """
    n_families = n_families or len(pvalues)
    size = pvalues.shape[1]
    is_selected = selection.adjust(compute_simes_pvalue(pvalues), "BH", n_tests=n_families) <= alpha
    limits = within * is_selected.sum() / n_families * np.arange(1, size + 1) / size
    ordered = np.sort(pvalues, axis=1)
    thresholds = np.where(ordered <= limits * (1 + 1e-12), ordered, -1).max(axis=1)
    return is_selected[:, None] & (pvalues <= thresholds[:, None])


def bound_true_discoveries(pvalues: ArrayLike, alpha: float) -> np.ndarray:
    """Return lower bounds on the true discoveries among each family's 1, 2, ... smallest `pvalues`.

    They come from closed testing with Fisher's combination (Goeman and Solari, 2011). A family's
    bounds hold together with probability 1 − `alpha`, if its tests are independent.
    """
    with np.errstate(divide="ignore"):
        scores = -2 * np.log(np.sort(np.atleast_2d(pvalues), axis=1))
    family_count, size = scores.shape
    critical_values = special.chdtri(2 * np.arange(size + 1), alpha)
    bounds = np.zeros(scores.shape, int)
    for count in range(1, size + 1):
        # The least significant intersections take the largest p-values inside and outside the set.
        inside = np.cumsum(scores[:, :count][:, ::-1], axis=1)
        outside = np.cumsum(np.c_[np.zeros(family_count), scores[:, count:][:, ::-1]], axis=1)
        null_counts = np.zeros(family_count, int)
        for subset_size in range(1, count + 1):
            limits = critical_values[subset_size : subset_size + outside.shape[1]]
            is_accepted = (inside[:, [subset_size - 1]] + outside < limits).any(axis=1)
            null_counts[is_accepted] = subset_size
        bounds[:, count - 1] = count - null_counts
    return bounds


def apply_closed_testing(pvalues: np.ndarray, alpha: float) -> np.ndarray:
    """Return a mask of the tests that closed testing rejects, at level `alpha` in each family."""
    counts = np.arange(1, pvalues.shape[1] + 1)
    rejection_counts = (bound_true_discoveries(pvalues, alpha) == counts).sum(axis=1)
    return pvalues.argsort(axis=1).argsort(axis=1) < rejection_counts[:, None]


def select_pairs(
    conditions: Sequence[Evidence], alpha: float, within: float, method: str
) -> list[SelectedPairs]:
    """Return the edges of each of `conditions`. Only candidate families are held in memory."""
    conditions[0].check_testable()
    m = conditions[0].n_pairs
    if method == "hierarchical_BH":
        indices, pvalues = _screen_families(conditions, alpha, compute_simes_pvalue)
        is_rejected = apply_hierarchical_bh(pvalues, alpha, within, n_families=m)
    else:
        indices, pvalues = _screen_families(conditions, alpha / m, lambda rows: rows.min(axis=1))
        is_rejected = apply_closed_testing(pvalues, alpha / m)
    return [
        SelectedPairs(indices[mask], evidence.compute_pairs(indices[mask]), None)
        for evidence, mask in zip(conditions, is_rejected.T, strict=True)
    ]


def _screen_families(
    conditions: Sequence[Evidence],
    max_pvalue: float,
    combine_pvalues: Callable[[np.ndarray], np.ndarray],
) -> tuple[np.ndarray, np.ndarray]:
    """Return the indices and p-values of the families that combine to at most `max_pvalue`.

    `combine_pvalues` must not return less than a family's smallest p-value.
    """
    thresholds = [evidence.compute_screening_threshold(max_pvalue) for evidence in conditions]
    indices = []
    rows = []
    for start, batches in zip_batches(conditions):
        exceeds_threshold = [
            np.abs(batch.test) >= threshold
            for batch, threshold in zip(batches, thresholds, strict=True)
        ]
        candidates = np.flatnonzero(np.any(exceeds_threshold, axis=0))
        pvalues = np.column_stack([batch.take(candidates).pvalue for batch in batches])
        is_retained = combine_pvalues(pvalues) <= max_pvalue
        indices.append(start + candidates[is_retained])
        rows.append(pvalues[is_retained])
    return np.concatenate(indices), np.concatenate(rows)
