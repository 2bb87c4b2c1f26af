"""z-scores from discrete p-values, which are known only up to an interval.

A p-value stands for the interval down to the next smaller one. The interval of the smallest is
unbounded on the scale of z, so those scores are censored: the size of their effect is unknown.
"""

from typing import NamedTuple

import numpy as np
from scipy import special

from nsbm.models.chunks import list_chunks


class CensoredScores(NamedTuple):
    """Continuous scores `z`, which are ±inf where they are only known to reach `limit` in size."""

    z: np.ndarray
    limit: float


def jitter_ties(z: np.ndarray, two_sided: bool, rng: np.random.Generator) -> CensoredScores:
    """Draw the p-value of each of `z` uniformly from its interval, and censor the largest scores.

    Null scores are then N(0, 1), as those of a randomized test.
    """
    magnitudes = np.abs(z) if two_sided else z
    levels = np.unique(magnitudes[~np.isnan(z)])
    # NaN is sorted after all levels, so its interval ends at the last entry.
    tails = np.r_[special.ndtr(-levels.astype(float)), 0, np.nan]
    jittered = np.empty_like(z)
    for chunk in list_chunks(len(z)):
        indices = levels.searchsorted(magnitudes[chunk])
        upper = tails[indices]
        lower = tails[indices + 1]
        scores = -special.ndtri(lower + rng.random(len(indices)) * (upper - lower))
        scores[indices == len(levels) - 1] = np.inf
        jittered[chunk] = np.copysign(scores, z[chunk]) if two_sided else scores
    return CensoredScores(jittered, float(levels[-1]))
