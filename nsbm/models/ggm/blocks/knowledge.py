"""Prior knowledge: an offset on each pair's prior log odds, with learned coefficients."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import special

from beamcore._base import pairs
from beamcore._base.tables import Table
from nsbm.inputs.priors import PairCovariates
from nsbm.models.prior_odds import PairEvidence, PriorOddsModel

_SAMPLE_SIZE = 20_000  # pairs that represent the inactive ones, divided among the strata
_BATCH_SIZE = 1 << 20


@dataclass(frozen=True, eq=False)
class Knowledge:
    """The covariates of the sampler's pairs, and the current draw of their effect.

    Attributes:
        strata: By condensed index, the pair's row of `design`.
        design: The covariates of each stratum.
        counts: The number of pairs in each stratum.
        sample: The sorted indices of a systematic sample of each stratum.
        coefficients: The coefficients of `design`.
        offsets: By stratum, the change of the log odds.
    """

    strata: np.ndarray
    design: np.ndarray
    counts: np.ndarray
    sample: np.ndarray
    coefficients: np.ndarray
    offsets: np.ndarray

    @classmethod
    def from_covariates(cls, covariates: PairCovariates, table: Table) -> Self:
        """Return `covariates` in the order of the columns of `table.values`, with no effect yet."""
        p = len(table.varying)
        stratum_count, coefficient_count = covariates.design.shape
        strata = np.empty(pairs.count_pairs(p), covariates.strata.dtype)
        for start in range(0, len(strata), _BATCH_SIZE):
            indices = np.arange(start, min(start + _BATCH_SIZE, len(strata)))
            inputs = pairs.to_condensed_indices(*table.to_nodes(indices), len(table.names))
            strata[indices] = covariates.strata[inputs]
        counts = np.zeros(stratum_count, np.int64)
        samples = []
        for stratum in range(stratum_count):
            members = np.flatnonzero(strata == stratum)
            counts[stratum] = len(members)
            samples.append(members[:: 1 + len(members) * stratum_count // _SAMPLE_SIZE].copy())
        sample = np.sort(np.concatenate(samples))
        zeros = np.zeros(coefficient_count), np.zeros(stratum_count)
        return cls(strata, covariates.design, counts, sample, *zeros)

    def apply_offsets(self, probabilities: np.ndarray, indices: np.ndarray) -> np.ndarray:
        """Return the prior `probabilities` of the pairs at `indices`, given their covariates."""
        weighted = probabilities * np.exp(self.offsets)[self.strata[indices]]
        return weighted / (weighted + 1 - probabilities)

    def find_likely_pairs(self, density: float, min_prior: float) -> np.ndarray:
        """Return a condensed mask of the strata that reach `min_prior` at the mean `density`."""
        return (special.expit(special.logit(density) + self.offsets) >= min_prior)[self.strata]

    def draw(
        self,
        indices: np.ndarray,
        active_count: int,
        probabilities: np.ndarray,
        bayes_factors: np.ndarray,
        rng: np.random.Generator,
    ) -> Self:
        """Draw the coefficients, with the edges summed out.

        `indices` holds `active_count` active pairs, then the inactive pairs of `sample`.
        `probabilities` are their priors without the offsets.
        """
        strata = self.strata[indices].astype(np.int64)
        active, sampled = np.split(strata, [active_count])
        size = len(self.counts)
        sample_counts = np.bincount(sampled, minlength=size)
        classes = np.flatnonzero(sample_counts)

        def pool_inactive(values: np.ndarray) -> np.ndarray:
            sums = np.bincount(sampled, values[active_count:], size)
            return np.r_[values[:active_count], sums[classes] / sample_counts[classes]]

        inactive_counts = self.counts - np.bincount(active, minlength=size)
        evidence = PairEvidence(
            np.r_[active, classes],
            special.logit(pool_inactive(probabilities)),
            np.log(pool_inactive(bayes_factors).clip(1e-300)),
            np.r_[np.ones(active_count), inactive_counts[classes]],
            np.zeros(active_count + len(classes), np.int64),
        )
        model = PriorOddsModel(self.design, evidence)
        coefficients = model.fit_coefficients(self.coefficients).draw_coefficients(rng)
        offsets = model.compute_intercepts(coefficients)[0] + self.design @ coefficients
        return replace(self, coefficients=coefficients, offsets=offsets)
