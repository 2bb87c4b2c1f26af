"""The fit of the mixture block model: chains are added until their ℓ-values converge."""

from typing import NamedTuple

import numpy as np

from beamcore._base.memory import require_bytes
from nsbm.models.convergence import Convergence, compare_halves, plan_chain_counts
from nsbm.models.mixture.averaging import PosteriorAverage
from nsbm.models.mixture.binned import BinnedScores
from nsbm.models.mixture.chains import Sample, generate_samples

# The halves of the chains are compared on a systematic sample of at most about this many pairs.
MAX_COMPARED_PAIRS = 10_000


class MixtureFit(NamedTuple):
    """The posterior of the mixture block model.

    Attributes
    ----------
    sample : Sample
        The chains, and the best partition.
    lvalues : ndarray
        The vector of ℓ-values.
    simes_pvalue : float
        The p-value of the global null; 0 for independent scores, which are not tested.
    convergence : Convergence
        The agreement of the two halves of the chains.
    """

    sample: Sample
    lvalues: np.ndarray
    simes_pvalue: float
    convergence: Convergence


def fit_mixture_model(
    z: np.ndarray,
    binned: BinnedScores,
    *,
    min_misspecification: float,
    global_pvalue: float,
    max_lvalue: float,
    n_chains: int,
    rng: np.random.Generator,
    n_jobs: int,
) -> MixtureFit:
    """Average the ℓ-values of `z` over `n_chains` chains, or twice as many if those disagree.

    Only pairs with an ℓ-value up to `max_lvalue` enter the Simes test and the comparison of the
    chains. `global_pvalue` is the caller's own lower bound of the q-values.
    """
    chain_counts = plan_chain_counts(n_chains)
    for sample in generate_samples(binned, min_misspecification, chain_counts, rng, n_jobs):
        lvalues = PosteriorAverage(binned, sample.chains).compute_all_lvalues(z, n_jobs)
        candidate_indices = _find_candidates(lvalues, max_lvalue)
        simes_pvalue = 0.0
        if not binned.independent:
            simes_pvalue = binned.null.test_global_null(z[candidate_indices])
        min_qvalue = max(simes_pvalue, global_pvalue)
        convergence = _assess_convergence(z, binned, sample, candidate_indices, min_qvalue)
        if convergence.converged:
            break
    return MixtureFit(sample, lvalues, simes_pvalue, convergence)


def _find_candidates(lvalues: np.ndarray, max_lvalue: float) -> np.ndarray:
    """Return the indices of the `lvalues` up to `max_lvalue`, if ranking them fits in memory."""
    indices = np.flatnonzero(lvalues <= max_lvalue)
    require_bytes(70 * len(indices), f"Ranking {len(indices):,} likely edges", "Keep fewer nodes.")
    return indices


def _assess_convergence(
    z: np.ndarray,
    binned: BinnedScores,
    sample: Sample,
    candidate_indices: np.ndarray,
    min_qvalue: float,
) -> Convergence:
    """Compare the halves of `sample` on the pairs with `candidate_indices`."""
    indices = candidate_indices[:: 1 + len(candidate_indices) // MAX_COMPARED_PAIRS]
    halves = [
        PosteriorAverage(binned, chains).compute_lvalues(z[indices], indices)
        for chains in sample.halves
    ]
    return compare_halves(*(np.maximum(lvalues, min_qvalue) for lvalues in halves))
