"""Draws of a column's latent values, given its cells and a normal prior for each."""

import math

import numpy as np

from beamcore._base.jit import inlined, kernel
from nsbm.models.ggm.observation.cells import Cells

_MAX_LOG_RATE = 50.0
_LOGISTIC_SCALE = 0.6  # of the logistic distribution that is closest to a standard normal


@inlined
def _draw_truncated_normal(lower: float, upper: float, rng: np.random.Generator) -> float:
    """Draw a standard normal between `lower` and `upper`, by rejection (Robert, 1995)."""
    sign = -1.0 if lower < -upper else 1.0
    if sign < 0:
        lower, upper = -upper, -lower
    mode = max(lower, 0.0)
    while True:
        if (upper - lower) * max(lower, 1.0) < 1.5:
            value = lower + (upper - lower) * rng.random()
            penalty = value * value - mode * mode
        elif lower < 0:
            value = rng.standard_normal()
            penalty = 0.0
        else:
            rate = (lower + math.sqrt(lower * lower + 4)) / 2
            value = lower + rng.standard_exponential() / rate
            penalty = (value - rate) ** 2
        is_outside = value < lower or value > upper
        if not (is_outside or (penalty > 0 and penalty > 2 * rng.standard_exponential())):
            return sign * value


@inlined
def _compute_rate(log_rate: float) -> float:
    return math.exp(min(log_rate, _MAX_LOG_RATE))


@inlined
def _step_positive_count(
    count: float, current: float, mean: float, sd: float, rng: np.random.Generator
) -> float:
    """Make a Metropolis step of a log rate, proposed from a logistic at Laplace's approximation.

    A normal proposal has lighter tails than the target, and would never leave them.
    """
    prior_precision = 1 / (sd * sd)
    mode = (prior_precision * mean + count * math.log(count)) / (prior_precision + count)
    rate = _compute_rate(mode)
    precision = prior_precision + rate
    mode += (count - rate - prior_precision * (mode - mean)) / precision
    scale = _LOGISTIC_SCALE / math.sqrt(precision)
    quantile = rng.random()
    proposed = mode + scale * math.log(quantile / (1 - quantile))
    distance = abs(current - mode) / scale
    log_ratio = count * (proposed - current) - _compute_rate(proposed) + _compute_rate(current)
    log_ratio -= distance + math.log(quantile * (1 - quantile) * (1 + math.exp(-distance)) ** 2)
    log_ratio -= prior_precision * ((proposed - mean) ** 2 - (current - mean) ** 2) / 2
    return proposed if log_ratio > -rng.standard_exponential() else current


@inlined
def _compute_zero_likelihood(log_rate: float, dropout: float) -> float:
    return dropout + (1 - dropout) * math.exp(-_compute_rate(log_rate)) + 1e-300


@kernel
def draw_column(
    cells: Cells,
    column: int,
    values: np.ndarray,
    means: np.ndarray,
    sds: np.ndarray,
    rng: np.random.Generator,
) -> None:
    """Redraw the `values` of `column`, whose prior is N(`means`, `sds`²), in place.

    The dropout probability of counts also makes one step of EM.
    """
    if not len(cells.counts):
        for row in range(len(values)):
            lower = (cells.lower[column, row] - means[row]) / sds[row]
            if not math.isnan(lower):
                upper = (cells.upper[column, row] - means[row]) / sds[row]
                values[row] = means[row] + sds[row] * _draw_truncated_normal(lower, upper, rng)
        return
    dropout = cells.dropout[column]
    dropout_count = 0.0
    observed_count = 0
    for row in range(len(values)):
        count = cells.counts[column, row]
        offset = cells.log_exposure[row]
        current = values[row] + offset
        mean = means[row] + offset
        observed_count += count >= 0
        if count > 0:
            values[row] = _step_positive_count(count, current, mean, sds[row], rng) - offset
            continue
        proposed = mean + sds[row] * rng.standard_normal()
        if count == 0:
            likelihood = _compute_zero_likelihood(current, dropout)
            dropout_count += dropout / likelihood
            if _compute_zero_likelihood(proposed, dropout) < likelihood * rng.random():
                continue
        values[row] = proposed - offset
    cells.dropout[column] = dropout_count / observed_count
