"""The prior of the conditions in which an edge is present: a mixture of Bernoulli patterns."""

import numpy as np

from nsbm.models.draws import draw_categorical, draw_dirichlet
from nsbm.models.ggm.parameters import Parameters
from nsbm.models.ggm.state import Counts, PatternPrior

_MIN_PRESENCE = 1e-3  # keeps the likelihood of every pattern positive


def initialize_patterns(
    condition_count: int, block_count: int, parameters: Parameters, rng: np.random.Generator
) -> PatternPrior:
    """Return pattern 0, which is "present in every condition", and random other patterns."""
    count = min(condition_count + 1, parameters.max_pattern_count) if condition_count > 1 else 1
    presence = rng.beta(2, 2, (count, condition_count))
    presence[0] = 1
    prior_counts = _compute_block_type_prior(count)
    return PatternPrior(
        presence=presence,
        weights=np.full((block_count + 1, count), 1 / count),
        overall_weights=np.full(count, 1 / count),
        block_type_weights=prior_counts / prior_counts.sum(),
        exception_rate=parameters.pattern_exception_rate,
    )


def draw_patterns(
    patterns: PatternPrior, active: Counts, inactive: Counts, rng: np.random.Generator
) -> PatternPrior:
    """Draw the patterns under Jeffreys's prior, and whether each block follows a single one."""
    counts = active.patterns + inactive.patterns
    totals = counts.sum(axis=0)
    present = active.presence + inactive.presence
    presence = rng.beta(present + 0.5, totals[:, None] - present + 0.5)
    presence = presence.clip(_MIN_PRESENCE, 1 - _MIN_PRESENCE)
    presence[0] = 1

    mixed = len(totals)  # the type of a block that mixes the patterns, as the outside pairs do
    scores = np.pad(active.pattern_log_likelihoods, ((0, 0), (0, 1)))
    block_types = draw_categorical(scores + np.log(patterns.block_type_weights), rng)
    block_types[-1] = mixed
    mixed_weights = draw_dirichlet(counts[block_types == mixed].sum(axis=0) + 1, rng)
    rate = patterns.exception_rate
    weights_by_type = np.vstack([(1 - rate) * np.eye(mixed) + rate * mixed_weights, mixed_weights])
    type_counts = np.bincount(block_types[:-1][counts[:-1].any(axis=1)], minlength=mixed + 1)
    return patterns._replace(
        presence=presence,
        weights=weights_by_type[block_types],
        overall_weights=draw_dirichlet(totals + 1, rng),
        block_type_weights=draw_dirichlet(type_counts + _compute_block_type_prior(mixed), rng),
    )


def compute_presence_rates(patterns: PatternPrior) -> np.ndarray:
    """Return the fraction of all edges that each condition has."""
    return patterns.overall_weights @ patterns.presence


def _compute_block_type_prior(pattern_count: int) -> np.ndarray:
    """Return one prior count for the single patterns together, and one for their mixture."""
    return np.r_[np.full(pattern_count, 1 / pattern_count), 1]
