"""The change of the Gaussian model's criterion when two blocks merge."""

import itertools

import numpy as np

from beamcore._base.jit import kernel
from nsbm.models.gaussian.em import BlockPairFit, fit_histogram
from nsbm.models.gaussian.evidence import FIELD_COUNT, GaussianPrior, compute_log_evidence
from nsbm.models.partition_prior import compute_merge_terms

# ρ is refitted for this many merges of each block: the best ones with ρ fixed.
REFIT_COUNT = 2


def compute_merge_deltas(fit: BlockPairFit, prior: GaussianPrior, sizes: np.ndarray) -> np.ndarray:
    """Return the changes for blocks of `sizes`, with the ρ of `fit` or, for the best, a refit."""
    block_evidence = fit.log_evidence.sum(axis=1)
    removed = block_evidence[:, None] + block_evidence - fit.log_evidence
    base = compute_merge_terms(sizes, prior.concentration) - removed
    deltas = np.full_like(base, -np.inf)
    for a, b in itertools.combinations(range(len(sizes)), 2):
        merged = _compute_merged_evidence(a, b, fit.sums, prior, False)
        deltas[a, b] = deltas[b, a] = base[a, b] + merged
    is_candidate = np.zeros(deltas.shape, bool)
    np.put_along_axis(is_candidate, np.argsort(-deltas)[:, :REFIT_COUNT], True, axis=1)
    for a, b in np.argwhere(np.triu(is_candidate | is_candidate.T, 1)):
        deltas[a, b] = base[a, b] + _compute_merged_evidence(a, b, fit.counts, prior, True)
    return deltas


@kernel
def _compute_merged_evidence(
    a: int, b: int, tables: np.ndarray, prior: GaussianPrior, refit: bool
) -> float:
    """Return the log evidence of the union of blocks `a` and `b` with every block.

    `tables` holds the histograms if `refit`, and otherwise the sums.
    """
    merged = np.empty(tables.shape[2])
    sums = np.empty(FIELD_COUNT)
    total = 0.0
    for other in range(len(tables)):
        if other == b:
            continue
        for entry in range(len(merged)):
            merged[entry] = tables[a, other, entry] + tables[b, other, entry]
            if other == a:
                merged[entry] += tables[b, b, entry]
        if refit:
            log_evidence, _ = fit_histogram(merged, prior, sums)
        else:
            log_evidence = compute_log_evidence(merged, prior)
        total += log_evidence
    return total
