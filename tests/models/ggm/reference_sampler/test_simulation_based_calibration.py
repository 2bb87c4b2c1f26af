"""Simulation-based calibration of the reference sampler.

If Ω is drawn from the prior and the data from Ω, then Ω is a draw from the posterior. So the rank
of any function of Ω and the data among independent posterior draws is uniform.

References
----------
Talts, S., Betancourt, M., Simpson, D., Vehtari, A. and Gelman, A. (2018). Validating Bayesian
inference algorithms with simulation-based calibration. arXiv:1804.06788.
"""

from typing import NamedTuple

import numpy as np
import pytest
from scipy import stats

REPLICATE_COUNT = 1500
DRAW_COUNT = 9
SIGNIFICANCE_LEVEL = 0.001

# Node count, sample count, and the fields of `Prior`. The second prior is asymmetric, so that a
# sign error changes the posterior.
DESIGNS = {
    "few_samples": (4, 10, (0.5, (0.6, 0.4), (0.0, 0.0), (0.3, 1.0))),
    "asymmetric_slabs": (6, 30, (0.4, (0.7, 0.3), (-0.4, 0.2), (0.15, 0.5))),
}


class Replicates(NamedTuple):
    """Ranks by name of the statistic, and two arrays of shape (REPLICATE_COUNT, pair_count)."""

    ranks: dict[str, np.ndarray]
    inclusion_probabilities: np.ndarray
    is_edge: np.ndarray


def compute_statistics(precisions, data):
    """Return scalar functions of each matrix in `precisions`, by name."""
    centred = data - data.mean(axis=0)
    log_determinants = np.linalg.slogdet(precisions)[1]
    traces = np.einsum("dij,ij->d", precisions, centred.T @ centred)
    return {
        "diagonal_entry": precisions[:, 0, 0],
        "off_diagonal_entry": precisions[:, 0, -1],
        "off_diagonal_norm": (np.triu(precisions, 1) ** 2).sum(axis=(1, 2)),
        "nonzero_count": np.count_nonzero(precisions, axis=(1, 2)),
        "log_determinant": log_determinants,
        "log_likelihood": ((len(data) - 1) * log_determinants - traces) / 2,
    }


def compute_rank(values, rng):
    """Return the rank of `values[0]` from 0 to `len(values) - 1`, with ties broken at random."""
    return np.sum(values < values[0]) + rng.integers(np.sum(values == values[0]))


@pytest.fixture(scope="module", params=DESIGNS)
def replicates(request, gibbs):
    node_count, sample_count, hyperparameters = DESIGNS[request.param]
    prior = gibbs.Prior(*hyperparameters)
    pair_indices = np.triu_indices(node_count, 1)
    rng = np.random.default_rng(0)
    ranks = {}
    probabilities = []
    is_edge = []
    for _ in range(REPLICATE_COUNT):
        precision = gibbs.sample_prior(prior, node_count, rng)
        data = gibbs.sample_data(precision, sample_count, rng)
        posterior = gibbs.sample_posterior(
            data, prior, rng, draw_count=DRAW_COUNT, thinning=30, burn_in=100
        )
        precisions = np.concatenate([precision[None], posterior.precisions])
        for name, values in compute_statistics(precisions, data).items():
            ranks.setdefault(name, []).append(compute_rank(values, rng))
        probabilities.append(posterior.inclusion_probabilities[pair_indices])
        is_edge.append(precision[pair_indices] != 0)
    return Replicates(
        {name: np.array(values) for name, values in ranks.items()},
        np.array(probabilities),
        np.array(is_edge),
    )


def test_ranks_are_uniform(replicates):
    """Chi-squared tests with a Bonferroni correction; a rank frequency has standard error 0.008."""
    for name, ranks in replicates.ranks.items():
        counts = np.bincount(ranks, minlength=DRAW_COUNT + 1)
        pvalue = stats.chisquare(counts).pvalue
        assert pvalue > SIGNIFICANCE_LEVEL / len(replicates.ranks), f"{name}: rank counts {counts}"


def test_inclusion_probabilities_are_calibrated(replicates):
    """In each bin, the edge frequency equals the mean probability, with standard error < 0.025."""
    boundaries = np.quantile(replicates.inclusion_probabilities, [0.2, 0.5, 0.75, 0.9])
    bin_count = len(boundaries) + 1
    critical_value = stats.norm.isf(SIGNIFICANCE_LEVEL / (2 * bin_count))
    bin_indices = np.digitize(replicates.inclusion_probabilities, boundaries)
    residuals = replicates.is_edge - replicates.inclusion_probabilities
    for bin_index in range(bin_count):
        # Pairs of one replicate are dependent, so the standard error is clustered by replicate.
        in_bin = bin_indices == bin_index
        residual_sums = (residuals * in_bin).sum(axis=1)
        error = residual_sums.sum() / in_bin.sum()
        standard_error = np.linalg.norm(residual_sums - error * in_bin.sum(axis=1)) / in_bin.sum()
        summary = f"bin {bin_index}: error {error:.4f}, standard error {standard_error:.4f}"
        assert abs(error) <= critical_value * standard_error, summary
        assert standard_error < 0.025, summary
