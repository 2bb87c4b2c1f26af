"""Tail probabilities and z-scores that stay accurate where the probability underflows."""

from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from beamcore._base.jit import kernel

_MIN_DIRECT_TAIL = (
    1e-250  # Smaller tail probabilities come from continued fractions, as logarithms.
)
_TERM_COUNT = 40  # of those fractions, which converge fast in that range
_TABLE_END = 0.8  # the upper limit of r² in the interpolation table
_TABLE_CELLS = 256


def correlation_z(r: ArrayLike, df: ArrayLike) -> np.ndarray:
    """Convert correlations to signed z-scores with the same tail probabilities.

    Parameters
    ----------
    r : array_like
        Correlations whose squares are Beta(½, ``df``/2) under the null.
    df : array_like
        One number, or one for each correlation. For Pearson's correlation it is n − 2.

    Returns
    -------
    numpy.ndarray
        The z-scores, with a relative error under 1e-9. A correlation of ±1 gives ±inf.

    Examples
    --------
    >>> correlation_z([0.0, 0.5], 28).round(2).tolist()
    [0.0, 2.81]
    """
    r = np.asarray(r, float)
    if np.ndim(df):
        return _compute_exact_z(*np.broadcast_arrays(r, np.asarray(df, float)))
    flat = np.require(r.ravel(), requirements=["C", "W"])
    z = np.empty(r.size)
    if _interpolate_z(flat, _build_ratio_table(float(np.asarray(df))), z):
        extreme = np.flatnonzero(flat * flat >= _TABLE_END)
        z[extreme] = _compute_exact_z(flat[extreme], np.full(len(extreme), df, float))
    return z.reshape(r.shape)


def t_z(t: ArrayLike, df: ArrayLike) -> np.ndarray:
    """Convert Student's t statistics to signed z-scores with the same tail probabilities.

    Parameters
    ----------
    t : array_like
        The statistics.
    df : array_like
        The degrees of freedom: one number, or one for each statistic.

    Returns
    -------
    numpy.ndarray
        The z-scores.

    Examples
    --------
    >>> t_z([-2.228], 10).round(2).tolist()
    [-1.96]
    """
    t, df = np.broadcast_arrays(np.asarray(t, float), np.asarray(df, float))
    with np.errstate(all="ignore"):
        r = t / np.sqrt(df + t * t)
        extreme = t * t > df  # Here r would round towards 1.
        z = correlation_z(np.where(extreme, 0, r), df.flat[0] if _is_broadcast_scalar(df) else df)
        log_ratio = 2 * np.log(np.abs(t[extreme])) - np.log(df[extreme])
        z[extreme] = np.sign(t[extreme]) * _compute_absolute_z(
            -np.logaddexp(0, log_ratio), df[extreme]
        )
    return z


def chi2_log_tail(x: ArrayLike, df: ArrayLike) -> np.ndarray:
    """Return the logarithm of the upper tail probability of chi-square statistics.

    Parameters
    ----------
    x : array_like
        The statistics.
    df : array_like
        The degrees of freedom: one number, or one for each statistic.

    Returns
    -------
    numpy.ndarray
        The log p-values, which do not underflow.

    Examples
    --------
    >>> chi2_log_tail([4000.0], 2).round().tolist()
    [-2000.0]
    """
    x, df = np.broadcast_arrays(np.asarray(x, float), np.asarray(df, float))
    tail = np.asarray(special.chdtrc(df, x))
    is_central = tail > 0.999
    extreme = (tail < _MIN_DIRECT_TAIL) & (x < np.inf)
    with np.errstate(divide="ignore"):
        log_tail = np.asarray(np.log(tail))
    log_tail[is_central] = np.log1p(-special.chdtr(df[is_central], x[is_central]))
    shape = df[extreme] / 2
    half = x[extreme] / 2
    fraction = np.zeros(len(half))
    for k in range(_TERM_COUNT, 0, -1):  # Legendre's fraction for the incomplete gamma function
        fraction = k * (k - shape) / (half + 2 * k + 1 - shape - fraction)
    log_prefactor = shape * np.log(half) - half - special.gammaln(shape)
    log_tail[extreme] = log_prefactor - np.log(half + 1 - shape - fraction)
    return log_tail


def two_sided_pvalue(z: ArrayLike) -> np.ndarray:
    """Return the two-sided tail probability of a standard normal variable.

    Parameters
    ----------
    z : array_like
        The z-scores.

    Returns
    -------
    numpy.ndarray
        The p-values, which underflow to 0 beyond ``|z| = 38``.

    Examples
    --------
    >>> two_sided_pvalue([1.96]).round(3).tolist()
    [0.05]
    """
    return special.erfc(np.abs(z) / np.sqrt(2))


def critical_correlation(pvalue: ArrayLike, df: float) -> np.ndarray:
    """Return the absolute correlation that has a given two-sided p-value.

    Parameters
    ----------
    pvalue : array_like
        The p-values.
    df : float
        The degrees of freedom, as in ``correlation_z``.

    Returns
    -------
    numpy.ndarray
        The critical values of ``|r|``.

    Examples
    --------
    >>> critical_correlation([0.05], 28).round(3).tolist()
    [0.361]
    """
    return np.sqrt(special.betainccinv(0.5, df / 2, pvalue))


def _is_broadcast_scalar(df: np.ndarray) -> bool:
    """Return whether `df` is one number that was broadcast."""
    return df.size > 0 and not any(df.strides)


def _compute_exact_z(r: np.ndarray, df: np.ndarray) -> np.ndarray:
    magnitude = np.minimum(np.abs(r), 1)
    with np.errstate(divide="ignore"):
        log_complement = np.where(
            magnitude < 0.5,
            np.log1p(-magnitude * magnitude),
            np.log((1 - magnitude) * (1 + magnitude)),
        )
    return np.sign(r) * _compute_absolute_z(log_complement, df)


def _compute_absolute_z(log_complement: np.ndarray, df: np.ndarray) -> np.ndarray:
    """Return |z| from `log_complement` = log(1 − r²), which is accurate near r = 0 and r = 1."""
    square = -np.expm1(log_complement)
    complement = np.exp(log_complement)
    shape = df / 2
    tail = np.where(
        square < 0.5, special.betaincc(0.5, shape, square), special.betainc(shape, 0.5, complement)
    )
    z = -special.ndtri(tail / 2)
    is_central = tail > 0.5
    z[is_central] = np.sqrt(2) * special.erfinv(
        special.betainc(0.5, shape[is_central], square[is_central])
    )
    extreme = (tail < _MIN_DIRECT_TAIL) | (complement < _MIN_DIRECT_TAIL)
    if extreme.any():
        z[extreme] = -special.ndtri_exp(
            _compute_log_beta_tail(log_complement[extreme], shape[extreme]) - np.log(2)
        )
    return z


def _compute_log_beta_tail(log_x: np.ndarray, a: np.ndarray) -> np.ndarray:
    """Return log I_x(`a`, ½) from `log_x`, by the continued fraction of DLMF 8.17.22."""
    x = np.exp(log_x)
    fraction = np.ones(len(a))
    for m in range(_TERM_COUNT, -1, -1):
        fraction = 1 - (a + m) * (a + m + 0.5) * x / ((a + 2 * m) * (a + 2 * m + 1) * fraction)
        if m:
            fraction = 1 + m * (0.5 - m) * x / ((a + 2 * m - 1) * (a + 2 * m) * fraction)
    log_prefactor = a * log_x + np.log(-np.expm1(log_x)) / 2 - np.log(a) - special.betaln(a, 0.5)
    return log_prefactor - np.log(fraction)


@lru_cache(maxsize=256)
def _build_ratio_table(df: float) -> np.ndarray:
    """Return a cubic for z / r in each cell of r². That ratio is nearly constant."""
    nodes = (1 - np.cos(np.pi * (np.arange(4) + 0.5) / 4)) / 2
    r = np.sqrt((np.arange(_TABLE_CELLS) + nodes[:, None]) * _TABLE_END / _TABLE_CELLS)
    ratios = _compute_exact_z(r, np.full(r.shape, df)) / r
    return np.ascontiguousarray(np.linalg.solve(np.vander(nodes), ratios).T)


@kernel
def _interpolate_z(r: np.ndarray, table: np.ndarray, z: np.ndarray) -> int:
    """Fill `z` from `r`, with NaN outside the range of `table`. Return the count of those."""
    outside_count = 0
    for index in range(len(r)):
        square = r[index] * r[index]
        if square < _TABLE_END:
            coordinate = square * (_TABLE_CELLS / _TABLE_END)
            cell = min(int(coordinate), _TABLE_CELLS - 1)
            x = coordinate - cell
            ratio = ((table[cell, 0] * x + table[cell, 1]) * x + table[cell, 2]) * x
            z[index] = r[index] * (ratio + table[cell, 3])
        else:
            z[index] = np.nan
            outside_count += square >= _TABLE_END
    return outside_count
