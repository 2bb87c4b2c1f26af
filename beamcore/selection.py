"""Classical rules of multiple testing, on plain vectors."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from beamcore._base.errors import Parameter, ParameterError

ADJUSTMENTS = ("bonferroni", "holm", "BH", "BY")


def adjust(pvalues: ArrayLike, method: str, *, n_tests: int | None = None) -> np.ndarray:
    """Adjust p-values, so that a test is rejected at level α if its value is at most α.

    Parameters
    ----------
    pvalues : array_like
        A vector. NaN marks a test that was not made, and stays NaN.
    method : {"bonferroni", "holm", "BH", "BY"}
        The first two control the family-wise error rate, and the others the FDR.
    n_tests : int, optional
        The size of the family, if ``pvalues`` holds only its smallest values. If those include
        every p-value up to α, the rejections at level α are those of the whole family.

    Returns
    -------
    numpy.ndarray
        The adjusted p-values, in the order of ``pvalues``.

    Raises
    ------
    ValueError
        If ``method`` is unknown, or ``pvalues`` is not a vector of probabilities.

    Examples
    --------
    >>> adjust([0.01, 0.04, 0.5], "BH").round(2).tolist()
    [0.03, 0.06, 0.5]
    >>> adjust([0.01, 0.04], "BH", n_tests=3).round(2).tolist()
    [0.03, 0.06]
    """
    method = match_method(method, ADJUSTMENTS)
    pvalues = _validate_pvalues(pvalues)
    order = np.argsort(pvalues)[: np.count_nonzero(~np.isnan(pvalues))]
    n_tests = len(order) if n_tests is None else n_tests
    ordered = pvalues[order]
    ranks = np.arange(1, len(order) + 1)
    if method == "bonferroni":
        ordered *= n_tests
    elif method == "holm":
        ordered = np.maximum.accumulate(ordered * (n_tests + 1 - ranks))
    else:
        ordered *= n_tests * (harmonic(n_tests) if method == "BY" else 1) / ranks
        ordered = np.minimum.accumulate(ordered[::-1])[::-1]
    adjusted = np.full(len(pvalues), np.nan)
    adjusted[order] = np.minimum(ordered, 1)
    return adjusted


def higher_criticism(pvalues: ArrayLike) -> float:
    """Return the p-value at which the standardised empirical distribution is furthest from uniform.

    Tests with smaller p-values are taken as signal. This balances false and missed discoveries,
    and controls no error rate.

    Parameters
    ----------
    pvalues : array_like
        A vector. NaN is ignored.

    Returns
    -------
    float
        The threshold, or NaN if there is no p-value.

    Raises
    ------
    ValueError
        If ``pvalues`` is not a vector of probabilities.

    References
    ----------
    Klaus, B. and Strimmer, K. (2013). Signal identification for rare and weak features: higher
    criticism or false discovery rates? *Biostatistics* 14(1), 129–143.

    Examples
    --------
    >>> higher_criticism([0.001, 0.002, 0.5, 0.7, 0.9])
    0.002
    """
    pvalues = _validate_pvalues(pvalues)
    ordered = np.sort(pvalues)[: np.count_nonzero(~np.isnan(pvalues))]
    last_of_tie = np.flatnonzero(np.r_[ordered[1:] != ordered[:-1], True])
    if len(last_of_tie) < 2:
        return float(ordered[0]) if len(ordered) else np.nan
    empirical_cdf = (last_of_tie + 1) / len(ordered)
    distinct = ordered[last_of_tie]
    variance = empirical_cdf * (1 - empirical_cdf)
    variance[-1] = variance[:-1].min()
    return float(distinct[np.argmax((empirical_cdf - distinct) ** 2 / variance)])


def local_fdr(log_bf: ArrayLike, null_share: float) -> np.ndarray:
    """Return the posterior probability of each null hypothesis.

    Parameters
    ----------
    log_bf : array_like
        The log Bayes factors against the nulls.
    null_share : float
        The prior probability of a null.

    Returns
    -------
    numpy.ndarray
        The local false discovery rates, in the shape of ``log_bf``.

    Examples
    --------
    >>> local_fdr([0.0], 0.9).round(2).tolist()
    [0.9]
    """
    return special.expit(special.logit(null_share) - np.asarray(log_bf))


def bayesian_fdr(local: ArrayLike) -> np.ndarray:
    """Return, for each local FDR, the mean of those that are no larger.

    Parameters
    ----------
    local : array_like
        A vector of local false discovery rates.

    Returns
    -------
    numpy.ndarray
        The posterior expected FDR of the smallest selection that includes each test.

    Examples
    --------
    >>> bayesian_fdr([0.5, 0.0, 0.25]).tolist()
    [0.25, 0.0, 0.125]
    """
    distinct, indices, counts = np.unique(local, return_inverse=True, return_counts=True)
    return (np.cumsum(distinct * counts) / np.cumsum(counts))[indices]


def harmonic(count: int) -> float:
    """Return 1 + 1/2 + ... + 1/``count``, the factor by which BY is stricter than BH."""
    return float(special.digamma(count + 1) + np.euler_gamma)


def match_method(method: str, choices: tuple[str, ...]) -> str:
    """Return the one of ``choices`` that equals ``method``, ignoring case, or raise ValueError."""
    for choice in choices:
        if isinstance(method, str) and method.lower() == choice.lower():
            return choice
    raise ParameterError(
        Parameter("method"), f" must be one of {', '.join(map(repr, choices))}; got {method!r}"
    )


def check_proportion(value: object, name: str) -> float:
    """Return ``value`` of the parameter ``name`` if it lies in (0, 1), or raise ValueError."""
    if not isinstance(value, float | np.floating) or not 0 < value < 1:
        raise ParameterError(Parameter(name), f" must lie strictly between 0 and 1; got {value!r}")
    return float(value)


def _validate_pvalues(pvalues: ArrayLike) -> np.ndarray:
    vector = np.asarray(pvalues, float)
    if vector.ndim != 1 or (vector < 0).any() or (vector > 1).any():
        raise ParameterError(Parameter("pvalues"), " must be a vector of numbers from 0 to 1")
    return vector
