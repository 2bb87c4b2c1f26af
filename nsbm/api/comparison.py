"""From permutation-calibrated scores to the pairs that differ, by cross-weighted FDR control."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import special

from nsbm.fdr.qvalues import MAX_ALPHA
from nsbm.fdr.weighted import ErrorRates, compute_weighted_rates
from nsbm.models.convergence import compare_halves, plan_chain_counts, warn_if_not_converged
from nsbm.models.mixture.cross_weighting import CrossWeighting, find_blocks
from nsbm.results.comparison import Comparison
from nsbm.results.diagnostics import Diagnostics
from nsbm.results.scores import PairScores
from nsbm.runtime.blas import limit_blas_threads
from nsbm.sources.permutations import PermutationTests

MIN_PAIRS_FOR_THREADS = 20_000


class Procedure(NamedTuple):
    """A weighted Benjamini–Hochberg procedure, which selects nothing below `min_qvalue`."""

    weighting: CrossWeighting
    adaptive: bool
    min_qvalue: float = 0.0


def select_differences(
    tests: PermutationTests,
    procedures: Sequence[Procedure],
    alpha: float,
    *,
    n_chains: int,
    rng: np.random.Generator,
    n_jobs: int,
) -> Comparison:
    """Select the pairs of `tests` that any of `procedures` does, each with `n_chains` draws.

    The number of draws is doubled once if their halves disagree.
    """
    statistics = tests.statistics
    z = statistics.z
    tested = np.flatnonzero(~np.isnan(z))
    two_sided = statistics.alternative == "two-sided"
    pvalues = 2 * special.ndtr(-np.abs(z[tested])) if two_sided else special.ndtr(-z[tested])
    global_pvalue = statistics.settings["global_pvalue"]
    n_jobs = n_jobs if len(z) >= MIN_PAIRS_FOR_THREADS else 1

    def compute_rates(draws: np.ndarray) -> ErrorRates:
        """Return the minimum rates over `draws`, which are procedures × draws × tested pairs."""
        rates = [
            np.maximum(compute_weighted_rates(pvalues, means, own.adaptive), own.min_qvalue)
            for own, means in zip(procedures, draws.mean(axis=1, dtype=float), strict=True)
        ]
        return ErrorRates(*np.min(rates, axis=0))

    weights = np.empty((len(procedures), 0, len(tested)), np.float32)
    for chain_count in plan_chain_counts(n_chains):
        count = chain_count - weights.shape[1]
        added = [own.weighting.draw_weights(count, rng, n_jobs)[:, tested] for own in procedures]
        weights = np.concatenate([weights, added], axis=1)
        halves = [compute_rates(half).lvalues for half in np.array_split(weights, 2, axis=1)]
        convergence = compare_halves(*np.maximum(halves, global_pvalue))
        if convergence.converged:
            break
    warn_if_not_converged(convergence, chain_count)
    with limit_blas_threads():
        labels = find_blocks(procedures[-1].weighting.z, two_sided, rng)

    rates = compute_rates(weights)
    lvalues = np.full(len(z), np.nan)
    lvalues[tested] = rates.lvalues
    is_listed = rates.qvalues <= MAX_ALPHA
    listed = tested[is_listed]
    qvalues = np.maximum(rates.qvalues[is_listed], global_pvalue)
    effects = z if statistics.effect is None else statistics.effect
    settings = {"p": len(statistics.names), "n_chains": n_chains, "one_sided": not two_sided}
    settings["independent"] = False
    return Comparison(
        names=statistics.names,
        labels=labels,
        scores=PairScores(z, lvalues, listed, qvalues, effects[listed].astype(float)),
        alpha=alpha,
        diagnostics=Diagnostics(0.0, 1.0, chain_count, *convergence),
        settings={"alternative": statistics.alternative, **statistics.settings, **settings},
        condition_effects=tests.condition_effects.iloc[listed].reset_index(drop=True),
        node_tests=tests.node_tests,
        node_groups=tests.node_groups,
        block_tests=tests.block_tests,
        components=tests.components,
        component_edges=tests.component_edges,
    )
