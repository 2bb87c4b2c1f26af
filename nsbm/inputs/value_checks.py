"""Recognition of values that are not z-scores, although no `kind` was declared."""

import numpy as np

from beamcore._base.errors import Parameter, ParameterError

ROUNDING_TOLERANCE = 1e-6
# From this many values, the absence of a lower tail is no accident.
_MIN_VALUE_COUNT = 30
_MAX_SAMPLE_SIZE = 1_000_000
# The lowest quarter of normal scores spans more than 1 sd, and more than their middle half. That of
# a log Bayes factor spans about 0.05, and a twelfth of the middle half.
_MAX_TAIL_LENGTH = 0.5
_MAX_TAIL_RATIO = 0.4


def compute_range(values: np.ndarray) -> tuple[float, float]:
    """Return the minimum and the maximum of `values`, which must not all be NaN."""
    low = np.fmin.reduce(values)
    if np.isnan(low):
        raise ValueError("Every pair is NaN, so there is nothing to test; check the input.")
    return low, np.fmax.reduce(values)


def check_resembles_z(values: np.ndarray) -> None:
    """Raise ParameterError if `values` have the range or the shape of another statistic."""
    low, high = compute_range(values)
    if low >= -1 - ROUNDING_TOLERANCE and high <= 1 + ROUNDING_TOLERANCE:
        raise ParameterError(
            f"Every value lies in [{0 if low >= 0 else -1}, 1]: are they p-values (pass ",
            Parameter("kind", "p"),
            ") or correlations (pass ",
            Parameter("kind", "r"),
            " and ",
            Parameter("n"),
            ")? If they are z-scores, pass ",
            Parameter("kind", "z"),
            ".",
        )
    if low >= 0 and np.count_nonzero(values > 0) >= _MIN_VALUE_COUNT:
        raise ParameterError(
            "No value is negative, as half of the z-scores of null pairs would be. Pass "
            "chi-squares or squared z-scores with ",
            Parameter("kind", "chi2"),
            " and ",
            Parameter("df"),
            ", or p-values, not their logarithms, with ",
            Parameter("kind", "p"),
            "; if these are signed z-scores, pass ",
            Parameter("kind", "z"),
            ".",
        )
    sample = values[:: 1 + len(values) // _MAX_SAMPLE_SIZE]
    sample = sample[np.isfinite(sample)]
    if _lacks_lower_tail(sample) or _lacks_lower_tail(-sample):
        raise ParameterError(
            "The values crowd against a bound and have a single tail, like log Bayes factors or "
            "log p-values and unlike z-scores. Pass the p-values (beam's tail probabilities) with ",
            Parameter("kind", "p"),
            "; if these are z-scores, pass ",
            Parameter("kind", "z"),
            ".",
        )


def _lacks_lower_tail(sample: np.ndarray) -> bool:
    """Return whether the lowest quarter of `sample` is much narrower than a normal sample's."""
    if len(sample) < _MIN_VALUE_COUNT:
        return False
    minimum, lower_quartile, upper_quartile = np.quantile(sample, [0, 0.25, 0.75])
    max_length = min(_MAX_TAIL_LENGTH, _MAX_TAIL_RATIO * (upper_quartile - lower_quartile))
    return bool(lower_quartile - minimum < max_length)
