"""The published Noisy Stochastic Block Model: one Gaussian for the edges of each block pair.

The graph A is latent, so ICL_ex is evaluated at the probabilities of the edges (ρ), plus their
entropy. That is a lower bound on log p(X, Z), and is ICL_ex itself when every ρ is 0 or 1.

Dependent statistics form spurious blocks, in which the null is shifted by up to about 1. The
published model fits these as complete graphs of weak edges, so the dependence correction allows
only effects that are separated from the null. It also allows both signs within a block pair.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from beamcore._base import pairs
from nsbm.models.gaussian import merges, sweep
from nsbm.models.gaussian.binning import BIN_COUNT, CENTRES, UNTESTED, count_codes, encode_scores
from nsbm.models.gaussian.em import BlockPairFit, fit_histograms
from nsbm.models.gaussian.evidence import EDGE_COUNT, GaussianPrior
from nsbm.models.gaussian.parameters import estimate_parameters
from nsbm.models.partition_prior import compute_log_prior
from nsbm.models.two_group import MIN_EFFECT
from nsbm.runtime.tasks import check_cancelled

BATCH_SIZE = 512
# The lower bound of the prior mean of the size of an effect.
MIN_PRIOR_MEAN = 2.0
# Without a minimum effect, a slight shift of the null would be fitted as a complete graph.
MIN_INDEPENDENT_EFFECT = 0.5


class NoisyModel:
    """The model of a condensed vector `z` of z-scores, in which NaN marks an untested pair.

    The priors are centred on the fit of the whole matrix as one block. Under Beta(1, 1) each block
    is expected to be half full, and the search would collect the largest null scores in tiny ones.
    Beta(a, 1) is a power law: its mean is the overall density, and a dense block stays possible.
    `hyperparameters` replaces any of the numeric fields of that `GaussianPrior`.
    """

    def __init__(
        self,
        z: np.ndarray,
        *,
        known_variance: bool,
        two_sided: bool,
        independent: bool,
        hyperparameters: Mapping[str, float] | None = None,
    ) -> None:
        overrides: dict[str, Any] = dict(hyperparameters or {})
        self.codes = pairs.expand_vector(encode_scores(z), diagonal=UNTESTED)
        self.independent = independent
        self._cache: dict[bytes, BlockPairFit] = {}
        initial_prior = GaussianPrior(
            mean=MIN_PRIOR_MEAN,
            known_variance=known_variance,
            either_sign=two_sided and independent,
            min_effect=MIN_INDEPENDENT_EFFECT if independent else MIN_EFFECT,
            mirrored=two_sided and not independent,
        )._replace(**overrides)
        p = len(self.codes)
        pooled_fit = fit_histograms(count_codes(self.codes, np.zeros(p, np.int64)), initial_prior)
        pooled = estimate_parameters(pooled_fit, initial_prior, np.array([p]))
        density = min(max(pooled.connectivity.item(), 1 / p), 0.5)
        prior_mean = max(abs(pooled.mean.item()), MIN_PRIOR_MEAN)
        a = initial_prior.b * density / (1 - density)
        self.prior = initial_prior._replace(a=a, mean=prior_mean)._replace(**overrides)
        self.weights = _compute_code_weights(pooled_fit)[self.codes]

    def fit_block_pairs(self, labels: np.ndarray) -> BlockPairFit:
        """Return the fit of ρ for the blocks of `labels`. The latest result is cached."""
        key = labels.tobytes()
        fit = self._cache.get(key)
        if fit is None:
            fit = fit_histograms(count_codes(self.codes, labels), self.prior)
            self._cache = {key: fit}  # one assignment, since threads use the same model
        return fit

    def compute_criterion(self, labels: np.ndarray) -> float:
        """Return ICL_ex of `labels` at the optimal ρ, without the null density of the scores."""
        log_evidence = np.triu(self.fit_block_pairs(labels).log_evidence).sum()
        return compute_log_prior(np.bincount(labels), self.prior.concentration) + log_evidence

    def sweep_nodes(
        self, labels: np.ndarray, nodes: np.ndarray, temperature: float, rng: np.random.Generator
    ) -> int:
        """Move `nodes`. A move recomputes the node's row of ρ from the fit before the sweep."""
        fit = self.fit_block_pairs(labels)
        sizes = np.bincount(labels)
        state = sweep.SweepState(sizes, fit.terms, fit.sums.copy(), fit.log_evidence.copy())
        move_count = 0
        for start in range(0, len(nodes), BATCH_SIZE):
            check_cancelled()
            batch = nodes[start : start + BATCH_SIZE]
            shape = (len(batch), len(sizes))
            noise = temperature * rng.gumbel(size=shape) if temperature else np.zeros(shape)
            move_count += sweep.sweep_nodes(self.codes, labels, batch, state, self.prior, noise)
        return move_count

    def compute_merge_deltas(self, labels: np.ndarray) -> np.ndarray:
        """Return the change of the criterion, or a lower bound, for each merge in `labels`."""
        fit = self.fit_block_pairs(labels)
        return merges.compute_merge_deltas(fit, self.prior, np.bincount(labels))


def _compute_code_weights(pooled_fit: BlockPairFit) -> np.ndarray:
    """Return the weight of each code for proposing partitions, from the one-block `pooled_fit`.

    ρ reveals the edges that one block can detect, and a mild transform of the score the others.
    """
    counts = pooled_fit.counts[0, 0, :BIN_COUNT]
    probabilities = _standardize_values(pooled_fit.terms[0, :, 0, EDGE_COUNT], counts)
    scores = _standardize_values(np.sinh(0.7 * CENTRES.clip(-5, 5)), counts)
    return np.append(probabilities + 0.3 * scores, 0).astype(np.float32)


def _standardize_values(values: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Return the `values` of the bins with mean 0 and sd about 1 over the histogram `counts`."""
    centred = values - np.average(values, weights=counts + 1e-9)
    return centred / (np.sqrt(np.average(centred**2, weights=counts + 1e-9)) + 1e-3)
