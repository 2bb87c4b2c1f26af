"""Discrete p-values, and p-values of exactly 0 or 1, whose z-scores would be infinite."""

import math
from fractions import Fraction

import numpy as np
from scipy import special

from beamcore._base.messages import warn

_MIN_SAMPLE_SIZE = 3
_MAX_SAMPLE_SIZE = 100_000
# P-values with a larger common denominator count as continuous.
_MAX_DENOMINATOR = 1_000_000
_DENOMINATOR_SAMPLE_SIZE = 50


def correct_discrete_pvalues(pvalues: np.ndarray) -> float | None:
    """Return the resolution of discrete `pvalues` whose minimum is 0 or tied, or else None.

    A zero from rounding or from a permutation test is only below the resolution. So if there is
    one, each k/B becomes (k + 1)/(B + 1) in place. Among continuous `pvalues` a zero is an
    underflow, and stays.
    """
    minimum = np.fmin.reduce(pvalues)
    if minimum > 0 and np.count_nonzero(pvalues == minimum) == 1:
        return None
    resolution = _find_resolution(pvalues)
    if resolution and minimum == 0:
        pvalues += resolution
        pvalues /= 1 + resolution
    return resolution


def _find_resolution(pvalues: np.ndarray) -> float | None:
    """Return 1/B if `pvalues` are multiples of it, or else their positive minimum if they are tied.

    Ties reveal fractions that were rounded afterwards, and other discrete tests.
    """
    sample = pvalues[:: 1 + len(pvalues) // _MAX_SAMPLE_SIZE]
    sample = sample[(sample > 0) & (sample < 1)]
    if len(sample) < _MIN_SAMPLE_SIZE:
        return None
    minimum = float(np.min(pvalues, where=pvalues > 0, initial=1))
    distinct = np.unique(sample)
    if 2 * len(distinct) <= len(sample):
        return minimum
    denominator = 1
    for value in [minimum, *distinct[:: 1 + len(distinct) // _DENOMINATOR_SAMPLE_SIZE].tolist()]:
        fraction = Fraction(value).limit_denominator(_MAX_DENOMINATOR)
        denominator = math.lcm(denominator, fraction.denominator)
        if denominator > _MAX_DENOMINATOR or not math.isclose(fraction, value):
            return None
    return 1 / denominator


def replace_unit_pvalues(z: np.ndarray) -> None:
    """Replace −∞ in `z`, which comes from p = 1, by the z-score of its mid-rank, in place.

    Discrete tests give many such pairs, and they would bias the mean of the fitted null.
    """
    if tie_count := np.count_nonzero(z == -np.inf):
        tested_count = len(z) - np.count_nonzero(np.isnan(z))
        if tie_count > tested_count / 2:
            warn(
                f"{tie_count / tested_count:.0%} of the p-values are 1, so the block model may "
                "find few edges or none; if they were adjusted or censored, pass the raw p-values."
            )
        np.maximum(z, float(special.ndtri(tie_count / (2 * tested_count))), out=z)
