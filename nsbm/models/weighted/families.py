"""Conjugate families: the evidence of a sample, and the log-likelihood at its posterior mean.

A sample is described by its `count` of values x, their `total` Σx and their `square_total` Σx².
Both quantities omit the base measure, which no partition changes.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy import special

from beamcore._base.jit import kernel
from nsbm.models.bernoulli.evidence import compute_log_gamma

CONSTANT = 0
BERNOULLI = 1
POISSON = 2
NEGATIVE_BINOMIAL = 3
NORMAL = 4

# The prior of standardized weights: σ² ~ InverseGamma(a, a), and μ ~ N(0, σ² / b).
_NORMAL_A = 1.5
_NORMAL_B = 1.0


class Family(NamedTuple):
    """A distribution, with the hyperparameters `a` and `b` of its conjugate prior.

    `size` is the r of the negative binomial. `log_normalizer` is the prior's log integral.
    """

    kind: int = CONSTANT
    a: float = 1.0
    b: float = 1.0
    size: float = math.inf
    log_normalizer: float = 0.0


def build_bernoulli_family(density: float) -> Family:
    """Return the Bernoulli family with a Beta(a, 1) or Beta(1, b) prior whose mean is `density`."""
    if not 0 < density < 1:
        return Family()
    odds = density / (1 - density)
    return _normalize_family(Family(BERNOULLI, max(odds, 1.0), max(1 / odds, 1.0)))


def build_count_family(mean: float, size: float) -> Family:
    """Return the negative binomial family of `size`, or the Poisson family if `size` is infinite.

    The prior of the expected count has the given `mean`, and is exponential for the Poisson family.
    """
    if mean == 0:
        return Family()
    if math.isinf(size):
        return _normalize_family(Family(POISSON, 1.0, 1 / mean))
    return _normalize_family(Family(NEGATIVE_BINOMIAL, 1 + size / mean, 1.0, size))


def build_normal_family() -> Family:
    """Return the normal family with unknown mean and variance, for standardized values."""
    return _normalize_family(Family(NORMAL, _NORMAL_A, _NORMAL_B))


def compute_log_base_measure(family: Family, values: np.ndarray) -> np.ndarray:
    """Return the part of the log density of each of `values` that has no unknown parameter."""
    if family.kind == POISSON:
        return -special.gammaln(values + 1)
    if family.kind == NEGATIVE_BINOMIAL:
        return -special.betaln(values + 1, family.size) - np.log(values + family.size)
    return np.full(len(values), -math.log(2 * math.pi) / 2 if family.kind == NORMAL else 0.0)


@kernel
def compute_log_evidence(family: Family, count: float, total: float, square_total: float) -> float:
    """Return the log marginal likelihood of a sample under `family`."""
    kind, a, b, size, log_normalizer = family
    if count == 0 or kind == CONSTANT:
        return 0.0
    return _compute_log_integral(kind, a, b, size, count, total, square_total) - log_normalizer


@kernel
def compute_coefficients(
    family: Family, count: float, total: float, square_total: float
) -> tuple[float, float, float]:
    """Return the coefficients of 1, x and x² in the log density of x, at the posterior estimate."""
    kind, a, b, size, _ = family
    if kind == BERNOULLI:
        failure_count = max(b + count - total, b)
        return math.log(failure_count / (a + b + count)), math.log((a + total) / failure_count), 0.0
    if kind == POISSON:
        rate = (a + total) / (b + count)
        return -rate, math.log(rate), 0.0
    if kind == NEGATIVE_BINOMIAL:
        probability = (b + total) / (a + b + size * count + total)
        return size * math.log1p(-probability), math.log(probability), 0.0
    if kind == NORMAL:
        mean = total / (b + count)
        precision = (a + count / 2) / (a + (square_total - total * mean) / 2)
        return (math.log(precision) - precision * mean * mean) / 2, precision * mean, -precision / 2
    return 0.0, 0.0, 0.0


@kernel
def _compute_log_integral(
    kind: int, a: float, b: float, size: float, count: float, total: float, square_total: float
) -> float:
    if kind == NORMAL:
        shape = a + count / 2
        scale = a + (square_total - total * total / (b + count)) / 2
        return compute_log_gamma(shape) - shape * math.log(scale) - math.log(b + count) / 2
    if kind == POISSON:
        return compute_log_gamma(a + total) - (a + total) * math.log(b + count)
    first = a + (total if kind == BERNOULLI else size * count)
    second = b + (count - total if kind == BERNOULLI else total)
    return compute_log_gamma(first) + compute_log_gamma(second) - compute_log_gamma(first + second)


def _normalize_family(family: Family) -> Family:
    kind = family.kind
    a, b, size = float(family.a), float(family.b), float(family.size)
    return Family(kind, a, b, size, _compute_log_integral(kind, a, b, size, 0.0, 0.0, 0.0))
