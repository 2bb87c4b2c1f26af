"""The evidence of the other conditions about each pair, as covariates of its prior log odds."""

import numpy as np
from scipy import linalg, optimize, special

from nsbm.inputs.priors import PairCovariates, PriorSummary

# The log odds are a step function of each of the two summaries, with steps at these values.
_SUM_BOUNDS = (1, 2, 3, 4, 6)
_ROOT_MEAN_SQUARE_BOUNDS = (1.2, 1.6, 2, 2.5, 3, 4)
# Nearly all pairs of scores within this distance of the origin are null.
_NULL_RADIUS = 2
_MAX_CORRELATION = 0.99


def build_condition_covariates(
    scores: np.ndarray, index: int, two_sided: bool, knowledge: PairCovariates | None
) -> PairCovariates:
    """Return `knowledge`, and covariates for row `index` of `scores` from the other rows.

    `scores` holds the finite standardized scores of conditions × pairs. One summary is a signed
    sum, for effects that keep their sign, and the other a root mean square. Each weights a
    condition by its agreement with row `index`, so that unrelated ones add no noise.
    """
    own = scores[index]
    others = np.delete(scores, index, axis=0)
    for other in others:
        correlation = estimate_null_correlation(own, other)
        other[:] = (other - correlation * own) / np.sqrt(1 - correlation**2)
    weights = others @ own
    sums = weights @ others / max(np.linalg.norm(weights), 1e-12)
    squares = (others if two_sided else others.clip(min=0)) ** 2
    weights = (squares @ (own**2 - np.mean(own**2))).clip(min=1e-12)
    levels = [
        np.digitize(np.abs(sums) if two_sided else sums, _SUM_BOUNDS),
        np.digitize(np.sqrt(weights @ squares / weights.sum()), _ROOT_MEAN_SQUARE_BOUNDS),
        np.zeros(len(own), np.intp) if knowledge is None else knowledge.strata,
    ]
    shape = [int(level.max()) + 1 for level in levels]
    keys, strata, counts = np.unique(
        np.ravel_multi_index(levels, shape), return_inverse=True, return_counts=True
    )
    sum_levels, square_levels, known_strata = np.unravel_index(keys, shape)
    design = np.hstack(
        [
            sum_levels[:, None] > np.arange(len(_SUM_BOUNDS)),
            square_levels[:, None] > np.arange(len(_ROOT_MEAN_SQUARE_BOUNDS)),
        ],
        dtype=float,
    )
    contrasts = np.ones((1, design.shape[1]))
    summaries: tuple[PriorSummary, ...] = (PriorSummary("other conditions", len(own), 0, 0),)
    if knowledge is not None:
        design = np.hstack([design, knowledge.design[known_strata]])
        contrasts = linalg.block_diag(contrasts, knowledge.contrasts)
        summaries += knowledge.summaries
    strata = strata.astype(np.min_scalar_type(len(keys)))
    return PairCovariates(strata, design, counts, contrasts, summaries)


def estimate_null_correlation(first: np.ndarray, second: np.ndarray) -> float:
    """Return the correlation ρ of the null scores in `first` and `second`, or 0 if it is unclear.

    Common samples, a common shrinkage target or a common bias cause it. Given its radius r, twice
    the angle of a null point has a von Mises distribution with concentration ρ r² / (2 − 2ρ²).
    """
    half_squares = (first**2 + second**2) / 2
    is_central = half_squares < _NULL_RADIUS**2 / 2
    half_squares = half_squares[is_central]
    total = first[is_central] @ second[is_central]
    if total**2 <= 2 * (half_squares @ half_squares):  # within two standard errors of 0
        return 0.0

    def compute_score(correlation: float) -> float:
        concentrations = half_squares * correlation / (1 - correlation**2)
        return abs(total) - half_squares @ (
            special.i1e(concentrations) / special.i0e(concentrations)
        )

    if compute_score(_MAX_CORRELATION) > 0:
        return np.sign(total) * _MAX_CORRELATION
    return np.sign(total) * optimize.brentq(compute_score, 0, _MAX_CORRELATION, xtol=1e-3)
