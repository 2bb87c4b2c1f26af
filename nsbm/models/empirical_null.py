"""The empirical null: a normal distribution of the scores of unlinked pairs, fitted to all scores.

The idea is Efron's. The estimator differs from his central matching: it maximizes the likelihood
of the whole two-group model, so that a dense graph is not mistaken for a wide null.

References
----------
Efron, B. (2004). Large-scale simultaneous hypothesis testing: the choice of a null hypothesis.
Journal of the American Statistical Association 99, 96–104.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import special

from beamcore._base.errors import Parameter, ParameterError
from beamcore.selection import adjust
from nsbm.models.bins import Bins
from nsbm.models.chunks import list_chunks, map_chunks
from nsbm.models.two_group import (
    EFFECTS,
    discretize_effects,
    fit_mixing_weights,
    solve_weighted_nnls,
)

MAX_SHIFT = 2.2
MIN_SD = 0.6
MAX_SD = 3.0
# With a smaller fraction of null pairs, a graph is not distinguishable from a shifted null.
MIN_NULL_FRACTION = 0.1
# Fewer finite scores say too little about the null to reject it.
MIN_CHECKED_PAIRS = 40

# From this density, a fit is compared with an unbounded null.
_DENSE_FRACTION = 0.3
_MAX_ITERATIONS = 15
_MAX_STEP = 0.3
_STEP_TOLERANCE = 0.003
_FINITE_DIFFERENCE = 1e-4


class Normal(NamedTuple):
    """The parameters of a normal distribution."""

    mean: float = 0.0
    sd: float = 1.0


@dataclass(frozen=True)
class EmpiricalNull:
    """The null distribution of a vector of z-scores.

    Attributes
    ----------
    mean, sd : float
        The parameters for the scores multiplied by `sign`.
    sign : int
        ±1. It makes the first non-zero score positive, so that results are exactly invariant to
        negating every score.
    two_sided : bool
        Whether negative scores are evidence too.
    tested_count : int
        The number of scores that are not NaN.
    """

    mean: float
    sd: float
    sign: int
    two_sided: bool
    tested_count: int

    @property
    def input_mean(self) -> float:
        """The mean with the sign of the input; never −0.0."""
        return self.sign * self.mean + 0.0

    def standardize_scores(self, z: np.ndarray) -> np.ndarray:
        """Standardize `z` under this null or under N(0, max(sd, 1)²), whichever is nearer to 0.

        The result is 0 between the two means, so the fitted null never adds evidence.
        """
        z = self.sign * z
        scaled = z / max(self.sd, 1.0)
        if not self.mean:
            return scaled
        shifted = (z - self.mean) / self.sd
        return np.clip(0, np.minimum(scaled, shifted), np.maximum(scaled, shifted))

    def test_global_null(self, z: np.ndarray) -> float:
        """Return the Simes p-value for the hypothesis that no tested pair is an edge.

        `z` may be any subset of the scores, which gives an upper bound.
        """
        scores = self.standardize_scores(z).astype(float)
        pvalues = 2 * special.ndtr(-np.abs(scores)) if self.two_sided else special.ndtr(-scores)
        return float(np.min(adjust(pvalues, "BH", n_tests=self.tested_count), initial=1))


class _LocalOptimum(NamedTuple):
    """A null, with its penalized negative log-likelihood, its fraction of edges and its AIC."""

    loss: float
    null: Normal
    density: float
    aic: float


def estimate_null(
    z: np.ndarray,
    *,
    two_sided: bool,
    independent: bool,
    check_range: bool = False,
    censoring_limit: float = np.inf,
    n_jobs: int = 1,
) -> EmpiricalNull:
    """Return the null of the vector `z`: N(0, 1) if `independent`, or else a fit.

    With `check_range`, a dense graph must fit better than any single null, and a null beyond
    `MAX_SHIFT` or `MAX_SD` is an error. Scores are censored from the size `censoring_limit`.
    """
    tested_count = len(z) - sum(
        int(np.count_nonzero(np.isnan(z[chunk]))) for chunk in list_chunks(len(z))
    )
    if not tested_count:
        raise ValueError("Every pair is NaN, so there is nothing to test; check the input.")
    sign = _find_first_sign(z) if two_sided else 1
    normal = Normal()
    if not independent:
        bins = build_null_bins(two_sided).censor_scores(censoring_limit)
        histograms = map_chunks(
            lambda chunk: bins.count_codes(bins.encode_scores(sign * z[chunk])), len(z), n_jobs
        )
        counts = np.sum(histograms, axis=0)
        optimum = _find_optimum(bins, counts, two_sided)
        if check_range and np.count_nonzero(np.isfinite(z)) >= MIN_CHECKED_PAIRS:
            has_null_pairs = optimum.density <= 1 - MIN_NULL_FRACTION
            optimum = _replace_dense_fit(bins, counts, two_sided, optimum)
            if not (has_null_pairs and _is_in_range(optimum.null)):
                raise _build_range_error(z)
        normal = _correct_sd(optimum.null, tested_count)
    return EmpiricalNull(normal.mean, normal.sd, sign, two_sided, tested_count)


def build_null_bins(two_sided: bool) -> Bins:
    """Return the bins for `fit_null`. Unless `two_sided`, one bin holds all negative scores.

    A one-sided test may be conservative there.
    """
    # Exact zeros, as in a thresholded matrix, are at the centre of a bin and imply no shift.
    return Bins(-97 / 6, 97 / 6, 1 / 3) if two_sided else Bins(0, 16, 1 / 3)


def fit_null(bins: Bins, counts: np.ndarray, two_sided: bool) -> Normal:
    """Fit the null jointly with the effects to the histogram `counts`, from several starts."""
    return _correct_sd(_find_optimum(bins, counts, two_sided).null, counts.sum())


def _find_optimum(bins: Bins, counts: np.ndarray, two_sided: bool) -> _LocalOptimum:
    robust = _estimate_by_quantiles(bins, counts, two_sided)
    starts = [(Normal(0, 1), 0.0), (robust, MAX_SHIFT)]
    if robust.sd > 1.2:
        starts.append((Normal(0, robust.sd), 0.0))
    optima = [_minimize_loss(bins, counts, two_sided, *start) for start in starts]
    return min(optima, key=lambda optimum: _penalize_loss(optimum, counts.sum()))


def _estimate_by_quantiles(bins: Bins, counts: np.ndarray, two_sided: bool) -> Normal:
    cumulative = counts.cumsum() / counts.sum()
    low, median, high = np.interp([0.16, 0.5, 0.84], cumulative, bins.centres + bins.width / 2)
    return Normal(median, (high - low) / 2 if two_sided else high - median)


def _correct_sd(null: Normal, pair_count: float) -> Normal:
    """Remove the bias of the fitted sd of `null`, if it is significantly above 1.

    The effects can absorb a random excess in the tails but not a deficit, so that sd is too low by
    about half of its relative error.
    """
    relative_error = 1 / np.sqrt(pair_count)
    if null.sd > 1 + 3 * relative_error:
        return null._replace(sd=float(null.sd * (1 + relative_error / 2)))
    return null


def _replace_dense_fit(
    bins: Bins, counts: np.ndarray, two_sided: bool, optimum: _LocalOptimum
) -> _LocalOptimum:
    """Return an unbounded null with few edges if it fits `counts` as well as a dense `optimum`.

    The effects can imitate any wide or shifted normal distribution, so AIC decides between the two.
    """
    robust = _estimate_by_quantiles(bins, counts, two_sided)
    if optimum.density < _DENSE_FRACTION and _is_in_range(robust):
        return optimum
    unbounded = _minimize_loss(bins, counts, two_sided, robust, bins.high, bins.high)
    # Otherwise, the edges of a dense graph could serve as the null, and its null pairs as edges.
    is_centred = abs(unbounded.null.mean) < unbounded.null.sd / 2
    max_density = optimum.density / 2 if is_centred else MIN_NULL_FRACTION
    is_sparse = unbounded.density < max_density
    return unbounded if is_sparse and unbounded.aic < optimum.aic else optimum


def _is_in_range(null: Normal) -> bool:
    return abs(null.mean) <= MAX_SHIFT and null.sd <= MAX_SD


def _build_range_error(z: np.ndarray) -> ParameterError:
    sample = z[:: 1 + len(z) // 1_000_000]
    low, median, high = np.nanquantile(sample.clip(-1e30, 1e30), [0.16, 0.5, 0.84])
    return ParameterError(
        f"The z-scores are centred on {median:.3g} with an sd of {(high - low) / 2:.3g}, and show "
        "no null distribution near N(0, 1), so nearly every pair would be an edge. Check ",
        Parameter("kind"),
        " and the degrees of freedom, or standardize the scores by their null. If the null is "
        "N(0, 1) and most pairs are edges, pass ",
        Parameter("independent", True),
        ".",
    )


def _find_first_sign(z: np.ndarray) -> int:
    """Return the sign of the first entry of `z` that is neither 0 nor NaN; 1 if there is none."""
    for chunk in list_chunks(len(z)):
        value = z[chunk][np.argmax(np.abs(z[chunk]) > 0)]
        if abs(value) > 0:
            return 1 if value > 0 else -1
    return 1


def _penalize_loss(optimum: _LocalOptimum, pair_count: float) -> float:
    """Return the loss of `optimum`, with penalties that break the ties at any `pair_count`.

    They prefer a dense graph to a shifted null, and a wide null to edges of every size.
    """
    shift = abs(optimum.null.mean)
    penalty_per_pair = 0.003 * shift**2 + 0.002 * optimum.density
    return optimum.loss + 3 * (shift > 0) + 3 * shift + penalty_per_pair * pair_count


def _minimize_loss(
    bins: Bins,
    counts: np.ndarray,
    two_sided: bool,
    start: Normal,
    max_shift: float,
    max_sd: float = MAX_SD,
) -> _LocalOptimum:
    """Optimize the profile likelihood of (mean, sd) from `start`, by Gauss–Newton steps."""
    bounds = np.transpose([(-max_shift * two_sided, max_shift), (MIN_SD, max_sd)])
    increments = _FINITE_DIFFERENCE * np.array([[0, 0], [max_shift > 0, 0], [0, 1]])
    point = best_point = np.clip(start, *bounds)
    min_loss = np.inf
    density = 0.0
    aic = np.inf
    step = np.zeros(2)
    for _ in range(_MAX_ITERATIONS):
        mean, sd = point
        nulls = bins.discretize_normal(*(point + increments).T)
        effects = discretize_effects(bins, EFFECTS, two_sided, mean, max(sd, 1))
        distributions = np.vstack([nulls[0], *effects])
        weights = fit_mixing_weights(distributions, counts)
        fitted = weights @ distributions + 1e-12
        log_likelihood = counts @ np.log(fitted)
        loss = 5 * abs(np.log(sd)) - log_likelihood
        if loss < min_loss:
            min_loss = loss
            best_point = point
            density = 1 - weights[0]
            aic = 2 * (np.count_nonzero(weights) - log_likelihood)
            jacobian = counts.sum() * weights[0] * (nulls[1:] - nulls[0]) / _FINITE_DIFFERENCE
            # The step has either sign, so it is the difference of two non-negative parts.
            regressors = np.vstack([jacobian, -jacobian, distributions])
            coefficients = solve_weighted_nnls(regressors, counts, counts.sum() * fitted)
            step = coefficients[:2] - coefficients[2:4]
            step *= _MAX_STEP / max(np.abs(step).max(), _MAX_STEP)
        else:
            step /= 3
        point = np.clip(best_point + step, *bounds)
        if np.abs(point - best_point).max() < _STEP_TOLERANCE:
            break
    return _LocalOptimum(min_loss, Normal(*best_point.tolist()), density, aic)
