"""The fit of the Gaussian model: the best partition of several searches, and its ℓ-values."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from nsbm.models.convergence import Convergence, compare_halves, plan_chain_counts
from nsbm.models.empirical_null import EmpiricalNull
from nsbm.models.gaussian.binning import CENTRES
from nsbm.models.gaussian.icl import compute_icl, compute_null_log_density
from nsbm.models.gaussian.model import NoisyModel
from nsbm.models.gaussian.parameters import BlockParameters, estimate_parameters
from nsbm.models.gaussian.shift_correction import (
    correct_lvalues,
    estimate_block_nulls,
    pool_parameters,
)
from nsbm.models.mixture.binned import BinnedScores
from nsbm.models.search.greedy import Partition, get_icl, search_partition
from nsbm.models.search.hierarchy import search_fixed_count
from nsbm.models.search.initialization import build_default_starts
from nsbm.runtime.tasks import run_tasks

MAX_BLOCKS = 64
# A sweep costs K², and splits can add blocks later.
MAX_INITIAL_BLOCKS = 8
MAX_FAILURES = 2
# No null score exceeds this, in any matrix that fits in memory.
MAX_NULL_SCORE = 8.0


class Estimate(NamedTuple):
    """The estimates for one partition.

    Attributes
    ----------
    partition : Partition
        The labels, and the search's criterion.
    parameters : BlockParameters
        The parameters of the standardized scores.
    lvalues : ndarray
        The condensed vector of ℓ-values.
    shifted : bool
        Whether any block pair has a shifted null.
    global_pvalue : float
        The lower bound of the q-values: the Simes p-value, or 0 for independent scores.
    """

    partition: Partition
    parameters: BlockParameters
    lvalues: np.ndarray
    shifted: bool
    global_pvalue: float


class SearchOutcome(NamedTuple):
    """The estimate for the best of `search_count` searches, and the agreement of their halves."""

    estimate: Estimate
    search_count: int
    convergence: Convergence


class GaussianMethod:
    """The steps of `nsbm.fit` for the condensed vector `z` with the null `null`.

    Only pairs with an ℓ-value up to `max_lvalue` enter the Simes test and the comparison of the
    searches. `hyperparameters` are those of `NoisyModel`.
    """

    def __init__(
        self,
        z: np.ndarray,
        null: EmpiricalNull,
        *,
        known_variance: bool,
        independent: bool,
        max_lvalue: float,
        hyperparameters: Mapping[str, float] | None = None,
    ) -> None:
        self._z = z
        self._null = null
        self._max_lvalue = max_lvalue
        standardized = null.standardize_scores(z)
        self._is_outlier = np.abs(standardized) >= MAX_NULL_SCORE
        # A few outliers would bias the means of the other edges, so they are not modelled.
        if 2 * self._is_outlier.sum() < (np.abs(standardized) > 3).sum():
            standardized = np.where(self._is_outlier, np.nan, standardized)
        self._scores = np.clip(standardized, CENTRES[0], CENTRES[-1], dtype=float)
        self.model = NoisyModel(
            self._scores,
            known_variance=known_variance,
            two_sided=null.two_sided,
            independent=independent,
            hyperparameters=hyperparameters,
        )

    def run_searches(
        self,
        n_chains: int,
        rng: np.random.Generator,
        n_jobs: int | None,
        n_blocks: int | None = None,
    ) -> SearchOutcome:
        """Run `n_chains` searches, or twice as many if the best of their two halves disagree.

        Each ends with exactly `n_blocks` blocks, unless that is None.
        """
        search = partial(_run_search, self.model, n_blocks)
        partitions: list[Partition] = []
        for search_count in plan_chain_counts(n_chains):
            generators = rng.spawn(search_count - len(partitions))
            partitions += run_tasks(search, generators, n_jobs=n_jobs, label="blocks")
            outcome = self._compare_searches(partitions)
            if outcome.convergence.converged:
                break
        return outcome

    def compute_icl(self, estimate: Estimate) -> float:
        """Return ICL_ex of `estimate`, including the null density of the scores."""
        if not self.model.independent:
            return estimate.partition.icl + compute_null_log_density(self._scores)
        labels = estimate.partition.labels
        edge_probabilities = 1 - estimate.parameters.compute_lvalues(self._scores, labels)
        return compute_icl(self._scores, edge_probabilities, labels, self.model.prior)

    def _compare_searches(self, partitions: Sequence[Partition]) -> SearchOutcome:
        """Compare the best of each half of `partitions`."""
        middle = len(partitions) // 2
        optima = [max(half, key=get_icl) for half in (partitions[:middle], partitions[middle:])]
        best, other = sorted(optima, key=get_icl, reverse=True)
        estimate = other_estimate = self._compute_estimate(best)
        if not np.array_equal(best.labels, other.labels):
            other_estimate = self._compute_estimate(other)
        estimates = (estimate, other_estimate)
        halves = [np.maximum(each.lvalues, each.global_pvalue) for each in estimates]
        is_candidate = np.minimum(*halves) <= self._max_lvalue
        convergence = compare_halves(*(lvalues[is_candidate] for lvalues in halves))
        return SearchOutcome(estimate, len(partitions), convergence)

    def _compute_estimate(self, partition: Partition) -> Estimate:
        """Return the parameters and the ℓ-values given `partition`."""
        labels = partition.labels
        parameters = self._estimate_parameters(labels)
        lvalues = parameters.compute_lvalues(self._scores, labels)
        shifted = False
        if not self.model.independent:
            binned = BinnedScores.from_scores(self._z, self._null, independent=False)
            nulls = estimate_block_nulls(binned, labels)
            pooled = self._estimate_parameters(np.zeros_like(labels))
            lvalues = correct_lvalues(lvalues, self._scores, labels, nulls, pooled)
            is_shifted = nulls.probabilities > 0.5
            parameters = pool_parameters(parameters, pooled, is_shifted)
            shifted = bool(is_shifted.any())
        lvalues[self._is_outlier] = 0
        if not self._null.two_sided:
            lvalues[self._z <= 0] = 1
        global_pvalue = 0.0
        if not self.model.independent:
            global_pvalue = self._null.test_global_null(self._z[lvalues <= self._max_lvalue])
        return Estimate(partition, parameters, lvalues, shifted, global_pvalue)

    def _estimate_parameters(self, labels: np.ndarray) -> BlockParameters:
        fit = self.model.fit_block_pairs(labels)
        return estimate_parameters(fit, self.model.prior, np.bincount(labels))


def _run_search(model: NoisyModel, n_blocks: int | None, rng: np.random.Generator) -> Partition:
    starts = build_default_starts(model.weights, rng, MAX_INITIAL_BLOCKS)
    partition = search_partition(
        model, rng, starts=starts, max_failures=MAX_FAILURES, max_blocks=MAX_BLOCKS
    )
    if n_blocks is None:
        return partition
    return search_fixed_count(model, n_blocks, partition.labels, rng, MAX_FAILURES)
