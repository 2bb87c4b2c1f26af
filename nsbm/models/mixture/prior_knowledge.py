"""Prior knowledge in the mixture block model, where each block pair is a group of `prior_odds`.

So the weight of a prior is its information beyond the blocks, and the dependence correction of a
block pair's density still applies.
"""

import numpy as np
from scipy import special

from beamcore._base.jit import kernel
from nsbm.inputs.priors import PairCovariates
from nsbm.models.mixture.binned import BinnedScores
from nsbm.models.mixture.block_pairs import to_pair_index
from nsbm.models.mixture.code_matrix import CodeMatrix
from nsbm.models.mixture.grid import Grid
from nsbm.models.mixture.misspecification import MISSPECIFICATION_PRIOR
from nsbm.models.prior_odds import PairEvidence, PriorOddsModel

# The alternative nulls of a stratum: each sd with each mean.
STRATUM_NULL_SDS = np.array([1.0, 1.2, 1.4])
STRATUM_NULL_MEANS = np.linspace(-1.2, 1.2, 7)


class CoefficientSampler:
    """Draws the coefficients of `covariates` for the successive partitions of one chain."""

    def __init__(self, binned: BinnedScores, covariates: PairCovariates, grid: Grid) -> None:
        self._grid = grid
        self._binned = binned
        self._covariates = covariates
        self._mode: np.ndarray | None = None
        self._null_log_ratios: np.ndarray | None = None

    def draw_coefficients(
        self,
        labels: np.ndarray,
        connectivity: np.ndarray,
        log_odds: np.ndarray,
        rng: np.random.Generator,
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return a draw of β, and the intercept of each block pair of `labels`.

        The block pairs have the mean `connectivity`, and the `log_odds` of no edge in each bin.
        """
        design = self._covariates.design
        codes = self._binned.codes
        counts = np.zeros((len(log_odds), len(design), log_odds.shape[1] + 1), np.uint32)
        _count_strata(codes, codes.compute_row_starts(), self._covariates.strata, labels, counts)
        groups, strata = np.nonzero(counts[:, :, :-1].any(axis=2))
        prior_log_odds = special.logit(connectivity)[groups]
        log_bayes_factors = -log_odds[groups] - prior_log_odds[:, None]
        if not self._binned.independent:
            if self._null_log_ratios is None:
                self._null_log_ratios = estimate_stratum_nulls(
                    self._grid, counts.sum(axis=0)[:, :-1]
                )
            log_bayes_factors -= self._null_log_ratios[strata]
        class_counts = counts[groups, strata, :-1].astype(float)
        evidence = PairEvidence(strata, prior_log_odds, log_bayes_factors, class_counts, groups)
        model = PriorOddsModel(design, evidence)
        posterior = model.fit_coefficients(self._mode)
        self._mode = posterior.mode
        coefficients = posterior.draw_coefficients(rng)
        intercepts = model.compute_intercepts(coefficients)
        return coefficients, np.pad(intercepts, (0, len(log_odds) - len(intercepts)))


def estimate_stratum_nulls(grid: Grid, counts: np.ndarray) -> np.ndarray:
    """Return the log ratio of each stratum's null density to N(0, 1), from its histogram `counts`.

    A prior can select null pairs whose errors recur from study to study. Their scores are shifted
    or wide, which must not count as evidence that the prior lists edges.
    """
    nulls = grid.bins.discretize_normal(STRATUM_NULL_MEANS, STRATUM_NULL_SDS[:, None])
    is_standard = (STRATUM_NULL_SDS[:, None] == 1) & (np.abs(STRATUM_NULL_MEANS) < 0.1)
    prior = np.exp(-np.abs(STRATUM_NULL_MEANS) - 2 * STRATUM_NULL_SDS[:, None]) * ~is_standard
    prior = np.where(
        is_standard, 1 - MISSPECIFICATION_PRIOR, MISSPECIFICATION_PRIOR * prior / prior.sum()
    )
    nulls = nulls.reshape(-1, grid.bins.count)
    w = grid.connectivity[:, None, None]
    log_densities = np.log((1 - w) * nulls + w * grid.alternatives[-1])
    log_evidence = special.logsumexp(log_densities @ counts.T, axis=0)
    probabilities = special.softmax(log_evidence.T + np.log(prior.ravel()), axis=1)
    return probabilities @ np.log(nulls / grid.null)


@kernel
def _count_strata(
    codes: CodeMatrix,
    row_starts: np.ndarray,
    strata: np.ndarray,
    labels: np.ndarray,
    counts: np.ndarray,
) -> None:
    """Add each pair to `counts`, by block pair, stratum and code."""
    for row in range(codes.row_count):
        for pair in range(row_starts[row], row_starts[row + 1]):
            column = codes.column_count + pair - row_starts[row + 1]
            block_pair = to_pair_index(labels[row], labels[codes.first_column + column])
            counts[block_pair, strata[pair], codes.values[row * codes.column_count + column]] += 1
