"""ICL_ex of the Gaussian model for given edges, from the unbinned scores."""

import math

import numpy as np

from beamcore._base.jit import kernel
from nsbm.models.gaussian.em import LOG_ZERO, LogOdds, add_pairs
from nsbm.models.gaussian.evidence import FIELD_COUNT, GaussianPrior, compute_log_evidence
from nsbm.models.partition_prior import compute_log_prior


def compute_icl(
    z: np.ndarray, edge_probabilities: np.ndarray, labels: np.ndarray, prior: GaussianPrior
) -> float:
    """Return ICL_ex plus the entropy, for condensed `z` and unmirrored `edge_probabilities`."""
    block_count = int(labels.max()) + 1
    sums = np.zeros((block_count, block_count, FIELD_COUNT))
    _sum_pairs(np.asarray(z, float), np.asarray(edge_probabilities, float), labels, sums)
    upper = sums[np.triu_indices(block_count)]
    log_evidence = sum(compute_log_evidence(pair_sums, prior) for pair_sums in upper)
    log_prior = compute_log_prior(np.bincount(labels), prior.concentration)
    return float(compute_null_log_density(z) + log_prior + log_evidence)


def compute_null_log_density(z: np.ndarray) -> float:
    """Return the log density of the tested entries of `z` under N(0, 1)."""
    return float(-np.nansum(math.log(2 * math.pi) + z**2) / 2)


@kernel
def _sum_pairs(
    z: np.ndarray, edge_probabilities: np.ndarray, labels: np.ndarray, sums: np.ndarray
) -> None:
    index = 0
    for node in range(len(labels)):
        for other in range(node + 1, len(labels)):
            low = min(labels[node], labels[other])
            high = max(labels[node], labels[other])
            if not math.isnan(z[index]):
                log_odds = np.log(edge_probabilities[index] / (1 - edge_probabilities[index]))
                add_pairs(sums[low, high], 1.0, z[index], LogOdds(log_odds, 0.0, 0.0, LOG_ZERO))
            index += 1
