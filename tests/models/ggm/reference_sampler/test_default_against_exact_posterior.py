"""The ℓ-values of `infer_ggm` against the exact posterior, on data from the reference's prior."""

from typing import NamedTuple

import numpy as np
import pytest

import nsbm

REPLICATE_COUNT = 8

# Node count, sample count, and the fields of `Prior`.
DESIGNS = {
    "dense_centred_slabs": (8, 200, (0.4, (0.5, 0.5), (0.0, 0.0), (0.3, 0.6))),
    "mixed_signs": (14, 80, (0.18, (0.5, 0.5), (-0.35, 0.35), (0.1, 0.1))),
    "sparse_one_sign": (20, 150, (0.12, (0.5, 0.5), (-0.2, -0.35), (0.05, 0.1))),
}

# `infer_ggm` estimates the prior that the reference is given. From about 5 detectable edges, the
# edge density has a relative standard error of 1/√5, so 2 standard errors are a factor of 2.4. The
# Bayes factor of a weak pair is inversely proportional to the slab's scale, whose 2 standard errors
# are a factor of exp(2/√10) = 1.9. The tolerance is their product.
MAX_ODDS_RATIO = 4.5


class Replicate(NamedTuple):
    """The result of `infer_ggm`, and the exact ℓ-values of the upper triangle."""

    network: nsbm.Network
    exact_lvalues: np.ndarray


def get_upper_triangle(matrix):
    return np.asarray(matrix)[np.triu_indices(len(matrix), 1)]


def compute_expected_fdp(replicate, alpha):
    """Return the posterior mean of the false discovery proportion, whose mean is the FDR."""
    is_selected = get_upper_triangle(replicate.network.select(alpha).adjacency.toarray()) != 0
    return replicate.exact_lvalues[is_selected].sum() / max(is_selected.sum(), 1)


def compute_distance(replicate):
    """Return the mean absolute difference between the fitted and the exact ℓ-values."""
    return np.abs(get_upper_triangle(replicate.network.lvalues) - replicate.exact_lvalues).mean()


def compute_max_distance(replicate):
    """Return the mean absolute change in ℓ when the odds are wrong by `MAX_ODDS_RATIO`."""
    lvalues = replicate.exact_lvalues
    ratios = np.array([[MAX_ODDS_RATIO], [1 / MAX_ODDS_RATIO]])
    return np.abs(lvalues / (lvalues + ratios * (1 - lvalues)) - lvalues).mean()


@pytest.fixture(scope="module")
def replicates_by_design(gibbs):
    replicates = {name: [] for name in DESIGNS}
    for design_index, (name, design) in enumerate(DESIGNS.items()):
        node_count, sample_count, hyperparameters = design
        prior = gibbs.Prior(*hyperparameters)
        for rng in np.random.default_rng(design_index).spawn(REPLICATE_COUNT):
            precision = gibbs.sample_prior(prior, node_count, rng)
            data = gibbs.sample_data(precision, sample_count, rng)
            # The true Ω is a posterior draw, so a chain that starts there needs no burn-in.
            posterior = gibbs.sample_posterior(
                data, prior, rng, draw_count=10, thinning=100, initial_precision=precision
            )
            exact_lvalues = np.clip(1 - get_upper_triangle(posterior.inclusion_probabilities), 0, 1)
            network = nsbm.infer_ggm(data, transform=None, n_factors=0, n_chains=2, n_jobs=1)
            replicates[name].append(Replicate(network, exact_lvalues))
    return replicates


@pytest.mark.parametrize("design", DESIGNS)
def test_lvalues_are_close_to_the_exact_posterior(replicates_by_design, design):
    replicates = replicates_by_design[design]
    distances = np.array([compute_distance(replicate) for replicate in replicates])
    max_distances = np.array([compute_max_distance(replicate) for replicate in replicates])
    standard_error = np.std(distances - max_distances, ddof=1) / np.sqrt(REPLICATE_COUNT)
    summary = (
        f"mean absolute difference {distances.mean():.4f}, tolerance {max_distances.mean():.4f}, "
        f"standard error {standard_error:.4f}"
    )
    assert distances.mean() <= max_distances.mean() + 2 * standard_error, summary
    assert standard_error <= 0.02, summary


@pytest.mark.parametrize("design", DESIGNS)
def test_fdr_is_controlled_in_each_design(replicates_by_design, design, assert_fdr_controlled):
    proportions = [compute_expected_fdp(each, 0.1) for each in replicates_by_design[design]]
    assert_fdr_controlled(proportions, 0.1, max_standard_error=0.03)


@pytest.mark.parametrize("alpha", [0.02, 0.05, 0.1, 0.2])
def test_pooled_fdr_is_controlled(replicates_by_design, alpha, assert_fdr_controlled):
    proportions = [
        compute_expected_fdp(replicate, alpha)
        for replicates in replicates_by_design.values()
        for replicate in replicates
    ]
    assert_fdr_controlled(proportions, alpha, max_standard_error=alpha / 4)
