"""The prior of a partition: block proportions that are Dirichlet(c, …, c), integrated out.

c is the `concentration`, 1 by default. For p nodes in K blocks of sizes n_q, the log prior is
Σ (log Γ(n_q + c) − log Γ(c)) + log Γ(Kc) − log Γ(p + Kc).
"""

import math

import numpy as np
from scipy import special

from beamcore._base.jit import inlined, kernel


def compute_log_prior(sizes: np.ndarray, concentration: float = 1.0) -> float:
    """Return the log prior of a partition whose blocks have `sizes`."""
    log_numerator = special.gammaln(sizes + concentration).sum()
    return float(
        log_numerator + compute_log_constant(float(sizes.sum()), len(sizes), concentration)
    )


def compute_merge_terms(sizes: np.ndarray, concentration: float = 1.0) -> np.ndarray:
    """Return the K × K changes of the log prior if two of the blocks with `sizes` merge."""
    log_gammas = special.gammaln(sizes + concentration)
    terms = (
        special.gammaln(sizes[:, None] + sizes + concentration) - log_gammas - log_gammas[:, None]
    )
    node_count = float(sizes.sum())
    terms += compute_log_constant(node_count, len(sizes) - 1, concentration)
    return terms - compute_log_constant(node_count, len(sizes), concentration)


@kernel
def compute_log_constant(node_count: float, block_count: int, concentration: float) -> float:
    """Return the terms of the log prior that do not depend on the sizes of the blocks."""
    total = block_count * concentration
    log_ratio = math.lgamma(total) - math.lgamma(node_count + total)
    return log_ratio - block_count * math.lgamma(concentration)


@kernel
def compute_removal_term(node_count: float, block_count: int) -> float:
    """Return the change of log Γ(K) − log Γ(p + K) when K = `block_count` decreases by 1."""
    return math.log((node_count + block_count - 1) / (block_count - 1))


@inlined
def compute_singleton_term(node_count: int, block_count: int) -> float:
    """Return the log prior odds that the only node of one of `block_count` blocks stays in it.

    This is minus `compute_removal_term`, but finite for a single block.
    """
    return math.log(max(block_count - 1, 1) / (node_count + block_count - 1))
