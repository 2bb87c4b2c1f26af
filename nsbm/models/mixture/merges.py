"""The change of the mixture block model's criterion when two blocks merge.

Two block pairs that merge multiply the evidence by Σ_θ posterior × posterior / prior, their
*overlap*. One matrix product gives all overlaps.
"""

import math

import numpy as np

from beamcore._base.jit import kernel
from nsbm.models.mixture.block_pairs import get_pair_indices
from nsbm.models.mixture.grid import BETWEEN, WITHIN
from nsbm.models.mixture.posterior import LOG_CUTOFF, CellPosterior

# A smaller overlap is inaccurate, because the posteriors are truncated at `LOG_CUTOFF`.
MIN_OVERLAP = 1e-3


def compute_merge_deltas(
    posterior: CellPosterior, log_prior: np.ndarray, partition_terms: np.ndarray
) -> np.ndarray:
    """Return the K × K changes: exact, or a negative upper bound for large losses.

    `posterior` is that under the prior of the cells, `log_prior`. `partition_terms` are the changes
    of the partition's log prior, and −inf for blocks that cannot merge.
    """
    pair_indices = get_pair_indices(len(partition_terms))
    blocks = np.arange(len(partition_terms))
    scale = np.exp(-log_prior[BETWEEN] / 2).astype(np.float32)
    scaled = (posterior.probabilities * scale)[pair_indices]
    overlaps = scaled @ scaled.transpose(0, 2, 1)
    overlaps[blocks, blocks] = 1
    overlaps[blocks, :, blocks] = 1
    deltas = partition_terms + np.log(np.maximum(overlaps, MIN_OVERLAP)).sum(axis=0)
    _add_exact_terms(
        deltas, posterior.log_joint, posterior.log_evidence, log_prior, pair_indices, overlaps
    )
    return deltas


@kernel
def _compute_log_sum_exp(values: np.ndarray) -> float:
    maximum = -np.inf
    for value in values:
        maximum = max(maximum, value)
    total = 0.0
    for value in values:
        if value > maximum - LOG_CUTOFF / 2:
            total += math.exp(value - maximum)
    return maximum + math.log(total)


@kernel
def _add_exact_terms(
    deltas: np.ndarray,
    log_joint: np.ndarray,
    log_evidence: np.ndarray,
    log_prior: np.ndarray,
    pair_indices: np.ndarray,
    overlaps: np.ndarray,
) -> None:
    """Add the merged block's inner term to `deltas`, and recompute small `overlaps` in logs.

    The recomputation for a merge stops once its delta is negative.
    """
    merged = np.empty(log_joint.shape[1])
    for a in range(len(pair_indices)):
        for b in range(a + 1, len(pair_indices)):
            if deltas[a, b] == -np.inf:
                continue
            aa = pair_indices[a, a]
            ab = pair_indices[a, b]
            bb = pair_indices[b, b]
            for cell in range(len(merged)):
                inner = log_joint[aa, cell] + log_joint[ab, cell] + log_joint[bb, cell]
                merged[cell] = inner - log_prior[BETWEEN, cell] - log_prior[WITHIN, cell]
            total = _compute_log_sum_exp(merged)
            deltas[a, b] += total - log_evidence[aa] - log_evidence[ab] - log_evidence[bb]
            for c in range(len(pair_indices)):
                if deltas[a, b] < 0:
                    break
                if overlaps[c, a, b] < MIN_OVERLAP:
                    ac = pair_indices[a, c]
                    bc = pair_indices[b, c]
                    for cell in range(len(merged)):
                        outer = log_joint[ac, cell] + log_joint[bc, cell]
                        merged[cell] = outer - log_prior[BETWEEN, cell]
                    exact = _compute_log_sum_exp(merged) - log_evidence[ac] - log_evidence[bc]
                    deltas[a, b] += exact - math.log(MIN_OVERLAP)
