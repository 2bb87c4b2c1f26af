"""The conjugate model of a block pair whose edges have one Gaussian distribution.

A block pair is described by a vector of sufficient statistics, its *sums* over the pairs of nodes.
ρ is the probability of an edge and x its score. A mirrored edge has the mean −μ, and counts with
−x. The evidence omits the density of all scores under the null, which no partition changes.
"""

import math
from typing import NamedTuple

import numpy as np

from beamcore._base.jit import inlined, kernel

# The fields of the sums.
PAIR_COUNT = 0  # Σ 1
EDGE_COUNT = 1  # Σ ρ
SCORE_SUM = 2  # Σ ρx
SQUARE_SUM = 3  # Σ ρx²
ENTROPY = 4  # Σ entropy of ρ
MIRRORED_COUNT = 5  # Σ mirrored part of ρ
FIELD_COUNT = 6

# The fraction of mirrored edges has a symmetric Beta prior with this parameter, so that the edges
# of a block pair usually have one sign.
SIGN_CONCENTRATION = 0.2


class GaussianPrior(NamedTuple):
    """The conjugate priors. The defaults are those of noisysbmGGM for a known variance.

    w ~ Beta(`a`, `b`). μ ~ N(`mean`, σ² / `weight`), where `mean` takes the sign of a block pair's
    edges if `either_sign`. σ² is `variance` if `known_variance`, or else
    InverseGamma(`shape`, `scale`). The proportions of the blocks are Dirichlet(`concentration`).
    The posterior mean of μ is constrained to at least `min_effect`, which lowers the evidence. If
    `mirrored`, each edge has the mean μ or −μ.
    """

    a: float = 1.0
    b: float = 1.0
    mean: float = 1.0
    weight: float = 1.0
    shape: float = 1.0
    scale: float = 1.0
    known_variance: bool = True
    either_sign: bool = False
    min_effect: float = -math.inf
    mirrored: bool = False
    variance: float = 1.0
    concentration: float = 1.0


class GaussianPosterior(NamedTuple):
    """The hyperparameters of `GaussianPrior`, updated by the sums of a block pair."""

    a: float
    b: float
    mean: float
    weight: float
    shape: float
    scale: float


@kernel
def compute_posterior(sums: np.ndarray, prior: GaussianPrior) -> GaussianPosterior:
    """Update `prior` by the `sums` of a block pair."""
    edge_count = max(sums[EDGE_COUNT], 0.0)
    score_sum = sums[SCORE_SUM]
    sign = -1.0 if prior.either_sign and score_sum < 0 else 1.0
    prior_mean = sign * prior.mean
    weight = prior.weight + edge_count
    mean = (prior.weight * prior_mean + score_sum) / weight
    scale = prior.scale + (sums[SQUARE_SUM] + prior.weight * prior_mean**2 - weight * mean**2) / 2
    violation = max(prior.min_effect - sign * mean, 0.0)
    mean = mean + sign * violation
    scale = scale + weight * violation**2 / 2
    b = prior.b + max(sums[PAIR_COUNT] - edge_count, 0.0)
    return GaussianPosterior(
        prior.a + edge_count, b, mean, weight, prior.shape + edge_count / 2, scale
    )


@inlined
def compute_sign_posterior(sums: np.ndarray) -> tuple[float, float]:
    """Return the Beta parameters of the unmirrored and the mirrored edges, given `sums`."""
    return (
        SIGN_CONCENTRATION + max(sums[EDGE_COUNT] - sums[MIRRORED_COUNT], 0.0),
        SIGN_CONCENTRATION + max(sums[MIRRORED_COUNT], 0.0),
    )


@kernel
def compute_log_evidence(sums: np.ndarray, prior: GaussianPrior) -> float:
    """Return the log marginal likelihood of a block pair with `sums`, plus the entropy of ρ."""
    return compute_log_integral(sums, prior) + compute_log_normalizer(prior)


@inlined
def compute_log_integral(sums: np.ndarray, prior: GaussianPrior) -> float:
    """Return the part of the log evidence that depends on `sums`."""
    a, b, _, weight, shape, scale = compute_posterior(sums, prior)
    value = math.lgamma(a) + math.lgamma(b) - math.lgamma(a + b) - math.log(weight) / 2
    if not prior.known_variance:
        value += math.lgamma(shape) - shape * math.log(scale)
    elif prior.variance == 1:
        value -= scale
    else:
        value -= scale / prior.variance + (shape - prior.shape) * math.log(prior.variance)
    if prior.mirrored:
        unmirrored, mirrored = compute_sign_posterior(sums)
        value += (
            math.lgamma(unmirrored) + math.lgamma(mirrored) - math.lgamma(unmirrored + mirrored)
        )
    return value + sums[SQUARE_SUM] / 2 + sums[ENTROPY]


@kernel
def compute_log_normalizer(prior: GaussianPrior) -> float:
    """Return the log normalizing constant of `prior`."""
    a = prior.a
    b = prior.b
    value = math.lgamma(a + b) - math.lgamma(a) - math.lgamma(b) + math.log(prior.weight) / 2
    if prior.mirrored:
        value += math.lgamma(2 * SIGN_CONCENTRATION) - 2 * math.lgamma(SIGN_CONCENTRATION)
    return value + (
        prior.scale / prior.variance
        if prior.known_variance
        else prior.shape * math.log(prior.scale) - math.lgamma(prior.shape)
    )
