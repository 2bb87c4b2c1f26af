"""Intervals for the effects of selected pairs.

Selection favours z-scores that noise has inflated, and admits some pairs without an edge. So the
usual interval z ± 1.96 misses the true mean μ of a selected z-score too often. A posterior interval
needs no correction for selection (Efron, 2011). Here the posterior of μ is 0 with probability ℓ,
and otherwise follows from z ~ N(μ, sd²) and the distribution of μ among the edges, which is
estimated from all pairs. That distribution can be narrower than the one of a pair's own block, so
the reported interval is the convex hull of the posterior interval and the usual one.

References
----------
Efron, B. (2011). Tweedie's formula and selection bias. Journal of the American Statistical
Association 106(496), 1602–1614.
"""

import numpy as np
from scipy import special

from nsbm.results.scores import PairScores

LEVEL = 0.95

_TAIL = (1 - LEVEL) / 2
# Beyond this many standard deviations, selection does not change the distribution of a z-score.
_MAX_SCORE = 10.0
_STEP = 0.05
_SCORES = np.arange(-_MAX_SCORE, _MAX_SCORE + _STEP / 2, _STEP)
_MEANS = np.arange(-_MAX_SCORE - 4, _MAX_SCORE + 4 + _STEP / 2, _STEP)
_COMPONENT_SD = 0.5
_EM_ITERATION_COUNT = 50
_MAX_SAMPLED_PAIRS = 250_000


def compute_effect_intervals(
    scores: PairScores, rows: np.ndarray, null_sd: float, *, is_correlation: bool
) -> dict[str, np.ndarray]:
    """Return the columns `effect_low` and `effect_high` for the pairs `scores.listed[rows]`.

    An effect is taken as proportional to its z-score, after Fisher's transformation if it
    `is_correlation`. `null_sd` is the standard deviation of a z-score, and counts if above 1.
    """
    sd = max(null_sd, 1.0)
    pair_indices = scores.listed[rows]
    z = scores.statistics[pair_indices].astype(float) / sd
    lvalues = scores.lvalues[pair_indices].astype(float)
    # A pair with z = 0 has no standard error, and one with an infinite z has the limits z ± 0.
    with np.errstate(divide="ignore", invalid="ignore"):
        bounds = _compute_mean_bounds(z, lvalues, _estimate_edge_prior(scores, sd))
        ratios = np.where(np.isinf(z), 1, bounds / z)
        effects = scores.effects[rows]
        if is_correlation:
            bounds = np.tanh(ratios * np.arctanh(effects.clip(-1, 1)))
        else:
            bounds = ratios * effects
    low, high = np.sort(bounds + 0.0, axis=0)  # adding 0.0 normalises -0.0
    return {"effect_low": np.minimum(low, effects), "effect_high": np.maximum(high, effects)}


def _compute_mean_bounds(z: np.ndarray, lvalues: np.ndarray, prior: np.ndarray) -> np.ndarray:
    """Return the lower and the upper bound of the mean of each `z`, as two rows."""
    posterior = np.exp(-0.5 * (_SCORES[:, None] - _MEANS) ** 2) * prior
    distribution = posterior.cumsum(axis=1) / posterior.sum(axis=1, keepdims=True)
    bins = _find_bins(z)
    lower = _compute_quantiles(distribution, bins, lvalues, _TAIL)
    upper = _compute_quantiles(distribution, bins, lvalues, 1 - _TAIL)
    half_width = -special.ndtri(_TAIL)
    is_beyond_grid = np.abs(z) > _MAX_SCORE
    lower[is_beyond_grid] = upper[is_beyond_grid] = np.where(lvalues > _TAIL, 0, z)[is_beyond_grid]
    return np.array([np.minimum(lower, z - half_width), np.maximum(upper, z + half_width)])


def _compute_quantiles(
    distribution: np.ndarray, bins: np.ndarray, lvalues: np.ndarray, probability: float
) -> np.ndarray:
    """Return a quantile of each mixture of 0, with weight `lvalues`, and `distribution[bins]`."""
    negative_mass = (1 - lvalues) * distribution[bins, len(_MEANS) // 2]
    is_positive = probability > negative_mass + lvalues
    is_zero = (probability > negative_mass) & ~is_positive
    targets = ((probability - is_positive * lvalues) / (1 - lvalues)).clip(1e-9, 1 - 1e-9)
    # With the row index added, the rows of `distribution` form one ascending vector.
    stacked = (distribution + np.arange(len(distribution))[:, None]).ravel()
    indices = np.searchsorted(stacked, bins + targets) % len(_MEANS)
    return np.where(is_zero, 0.0, _MEANS[indices])


def _estimate_edge_prior(scores: PairScores, sd: float) -> np.ndarray:
    """Return the distribution of an edge's mean on `_MEANS`, as a normal mixture fitted by EM.

    Each pair has the weight 1 − ℓ. One pseudo-count is spread over the components.
    """
    stride = 1 + len(scores.lvalues) // _MAX_SAMPLED_PAIRS
    unlisted = np.setdiff1d(
        np.arange(0, len(scores.lvalues), stride), scores.listed, assume_unique=True
    )
    counts = _count_edges(scores, scores.listed, sd) + stride * _count_edges(scores, unlisted, sd)
    centres = np.arange(-_MAX_SCORE, _MAX_SCORE + _COMPONENT_SD / 2, _COMPONENT_SD)
    likelihoods = np.exp(-0.5 * (_SCORES[:, None] - centres) ** 2 / (1 + _COMPONENT_SD**2))
    weights = np.ones(len(centres))
    for _ in range(_EM_ITERATION_COUNT):
        weights = weights * (counts / (likelihoods @ weights) @ likelihoods) + 1 / len(centres)
    return np.exp(-0.5 * ((_MEANS[:, None] - centres) / _COMPONENT_SD) ** 2) @ weights


def _count_edges(scores: PairScores, pair_indices: np.ndarray, sd: float) -> np.ndarray:
    """Return the expected number of edges among `pair_indices` in each bin of `_SCORES`."""
    z = scores.statistics[pair_indices] / sd
    probabilities = np.where(np.isnan(z), 0, np.nan_to_num(1 - scores.lvalues[pair_indices]))
    return np.bincount(_find_bins(z), probabilities, len(_SCORES))


def _find_bins(z: np.ndarray) -> np.ndarray:
    """Return the index of the entry of `_SCORES` that is nearest to each `z`."""
    return np.rint((np.nan_to_num(z).clip(-_MAX_SCORE, _MAX_SCORE) + _MAX_SCORE) / _STEP).astype(
        int
    )
