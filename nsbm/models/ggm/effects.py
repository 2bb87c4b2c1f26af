"""The prior of an edge's mean z-score, and the table of densities that the sweep reads."""

import numpy as np
from scipy import special

from nsbm.models.draws import draw_dirichlet
from nsbm.models.ggm.parameters import Parameters
from nsbm.models.ggm.patterns import draw_patterns, initialize_patterns
from nsbm.models.ggm.state import Z_CUTS, Z_LIMIT, Counts, Mixture, Null


def initialize_mixture(
    df: np.ndarray, block_count: int, parameters: Parameters, rng: np.random.Generator
) -> Mixture:
    """Return the initial mixture, whose null is N(0, 1)."""
    min_size = max(
        parameters.min_effect * np.sqrt(df.max() / df.sum()), parameters.min_pooled_effect
    )
    max_size = Z_LIMIT * np.sqrt(df.max() / df.min())
    classes = np.arange(2 + int(np.log(max_size / min_size) / np.log(parameters.effect_ratio)))
    sizes = min_size * parameters.effect_ratio**classes
    weights = np.tile(parameters.initial_effect_decay**classes, 2)
    return Mixture(
        density=tabulate_densities(sizes, 0.0, df),
        effect_sizes=sizes,
        effect_weights=_add_uniform_component(weights / weights.sum(), parameters),
        common_weight=0.5 if len(df) > 1 else 1.0,
        null=Null(np.ones(len(df))),
        patterns=initialize_patterns(len(df), block_count, parameters, rng),
    )


def draw_mixture(
    mixture: Mixture,
    active: Counts,
    inactive: Counts,
    expected_inactive_edges: np.ndarray,
    parameters: Parameters,
    rng: np.random.Generator,
) -> Mixture:
    """Draw the weights of the effect classes and the patterns from their full conditionals."""
    counts = active.effects + rng.poisson(expected_inactive_edges)
    by_class = counts[:-1] + active.separate_effects + inactive.separate_effects
    weights = draw_dirichlet(by_class + parameters.concentration, rng)
    mixture = mixture._replace(effect_weights=_add_uniform_component(weights, parameters))
    if len(mixture.null.sd) == 1:
        return mixture
    return mixture._replace(
        common_weight=rng.beta(counts[:-1].sum() + 1, counts[-1] + 1),
        patterns=draw_patterns(mixture.patterns, active, inactive, rng),
    )


def compute_class_weights(mixture: Mixture) -> np.ndarray:
    """Return the weights of the common classes, then that of separate classes."""
    return np.append(mixture.common_weight * mixture.effect_weights, 1 - mixture.common_weight)


def compute_effect_moments(mixture: Mixture) -> tuple[float, float]:
    """Return the mean and the mean square of an edge's expected z-score."""
    positive, negative = mixture.effect_weights.reshape(2, -1)
    sizes = mixture.effect_sizes
    return (positive - negative) @ sizes, (positive + negative) @ sizes**2


def tabulate_densities(sizes: np.ndarray, null_shift: float, df: np.ndarray) -> np.ndarray:
    """Return `Mixture.density`, with the largest entry of each bin scaled to 1.

    A class has the variance of a log-uniform effect over its cell of the grid. The weakest has
    none, since it also represents all weaker effects.
    """
    scales = np.sqrt(df / df.max())[:, None]
    null_means = scales * [0, null_shift, -null_shift]
    means = np.hstack([scales * sizes, -scales * sizes, null_means])[:, None]
    spread = scales**2 * (sizes**2 - sizes[0] ** 2) * np.log(sizes[1] / sizes[0]) ** 2 / 12
    sd = np.sqrt(1 + np.hstack([spread, spread, np.zeros_like(null_means)]))[:, None]
    density = compute_bin_probabilities(means, sd)
    return density / density.max(axis=2, keepdims=True)


def compute_bin_probabilities(means: np.ndarray | float, sd: np.ndarray | float) -> np.ndarray:
    """Return the probability of each bin of z, along axis −2, under N(`means`, `sd`²)."""
    standardised = (Z_CUTS[:, None] - means) / sd
    lower = standardised[..., :-1, :]
    upper = standardised[..., 1:, :]
    return special.ndtr(np.minimum(upper, -lower)) - special.ndtr(np.minimum(lower, -upper))


def _add_uniform_component(weights: np.ndarray, parameters: Parameters) -> np.ndarray:
    uniform = parameters.uniform_effect_weight
    return (1 - uniform) * weights + uniform / len(weights)
