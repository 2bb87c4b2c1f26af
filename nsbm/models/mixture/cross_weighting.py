"""Weights of hypotheses from the block model, each learned without the pair that it weights.

References
----------
Ignatiadis, N. and Huber, W. (2021). Covariate powered cross-weighted multiple testing. Journal of
the Royal Statistical Society B 83(4), 720–751.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from beamcore._base import pairs
from nsbm.models.empirical_null import estimate_null
from nsbm.models.mixture.averaging import PosteriorAverage
from nsbm.models.mixture.binned import BinnedScores
from nsbm.models.mixture.chains import Chain, run_single_chain
from nsbm.runtime.tasks import run_tasks

FOLD_COUNT = 4
# This fraction of the weight is spread evenly, for the differences that the blocks do not predict.
UNIFORM_FRACTION = 0.1
# Where the density of non-null p-values is proportional to 1/√p, the optimal weight of a pair is
# proportional to the square of its prior odds.
WEIGHT_EXPONENT = 2
# The estimate for a block pair or a stratum includes this many pairs with the overall rate.
PRIOR_PAIR_COUNT = 2


def find_blocks(z: np.ndarray, two_sided: bool, rng: np.random.Generator) -> np.ndarray:
    """Return the partition of the nodes that one search finds in the condensed scores `z`."""
    return run_single_chain(_bin_scores(z, two_sided), 0, rng)[0]


def _bin_scores(z: np.ndarray, two_sided: bool) -> BinnedScores:
    """Bin the calibrated `z` under N(0, 1): a fitted null would absorb a widespread signal."""
    null = estimate_null(z, two_sided=two_sided, independent=True)
    return BinnedScores.from_scores(z, null, independent=False)


class _FoldTask(NamedTuple):
    """The input of the chain `chain_index`, which does not see the pairs `held_out`."""

    held_out: np.ndarray
    chain_index: int
    rng: np.random.Generator


@dataclass(frozen=True)
class CrossWeighting:
    """The scores from which the weights are learned.

    Attributes
    ----------
    z : ndarray
        Condensed scores that are N(0, 1) under the null. NaN marks an untested pair.
    two_sided : bool
        Whether negative scores are evidence too.
    strata : ndarray
        Each pair's level of a covariate that is independent of its score under the null.
    """

    z: np.ndarray
    two_sided: bool
    strata: np.ndarray

    def draw_weights(self, count: int, rng: np.random.Generator, n_jobs: int) -> np.ndarray:
        """Return `count` vectors of weights, each from its own random folds and chains.

        The weights of the tested pairs have mean 1 in every fold.
        """
        tested = np.flatnonzero(~np.isnan(self.z))
        weights = np.ones((count, len(self.z)), np.float32)
        if len(tested) < FOLD_COUNT:
            return weights
        folds = [np.array_split(rng.permutation(tested), FOLD_COUNT) for _ in range(count)]
        tasks = [
            _FoldTask(held_out, index + fold_index, rng.spawn(1)[0])
            for index, own_folds in enumerate(folds)
            for fold_index, held_out in enumerate(own_folds)
        ]
        results = run_tasks(self._weight_fold, tasks, n_jobs=n_jobs, label="Learning weights")
        for index, (task, fold_weights) in enumerate(zip(tasks, results, strict=True)):
            weights[index // FOLD_COUNT, task.held_out] = fold_weights
        return weights

    def _weight_fold(self, task: _FoldTask) -> np.ndarray:
        training_z = self.z.copy()
        training_z[task.held_out] = np.nan
        binned = _bin_scores(training_z, self.two_sided)
        _, chain = run_single_chain(binned, task.chain_index, task.rng)
        lvalues = PosteriorAverage(binned, [chain]).compute_all_lvalues(training_z, n_jobs=1)
        weights = self._predict_rates(chain, 1 - lvalues, task.held_out) ** WEIGHT_EXPONENT
        return UNIFORM_FRACTION + (1 - UNIFORM_FRACTION) * weights / weights.mean()

    def _predict_rates(
        self, chain: Chain, probabilities: np.ndarray, held_out: np.ndarray
    ) -> np.ndarray:
        """Return the probability that each `held_out` pair is non-null, from the other pairs'.

        It is the rate in the pair's stratum, times the ratio of the observed to the expected count
        in its block pair, averaged over the partitions of `chain`.
        """
        is_training = ~np.isnan(probabilities)
        observed = np.where(is_training, probabilities, 0).astype(float)
        prior_count = PRIOR_PAIR_COUNT * max(observed.sum(), 1) / is_training.sum()
        stratum_sizes = np.bincount(self.strata, is_training) + PRIOR_PAIR_COUNT
        rates = ((np.bincount(self.strata, observed) + prior_count) / stratum_sizes)[self.strata]
        expected = rates * is_training
        rows, columns = np.triu_indices(pairs.count_nodes(len(self.z)), 1)
        predictions = []
        for draw in chain.draws:
            labels = draw.labels.astype(np.intp)
            block_count = labels.max() + 1
            cells = labels[rows] * block_count + labels[columns]
            totals = np.reshape(
                [np.bincount(cells, values, block_count**2) for values in (observed, expected)],
                (2, block_count, block_count),
            )
            totals += np.triu(totals, 1).swapaxes(1, 2) + np.tril(totals, -1).swapaxes(1, 2)
            ratios = np.divide(*(totals + prior_count)).ravel()
            predictions.append(np.minimum(rates[held_out] * ratios[cells[held_out]], 1))
        return np.mean(predictions, axis=0)
