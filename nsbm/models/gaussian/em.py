"""The fit of the edge probabilities (ρ) of each block pair, by variational EM on its histogram."""

import math
from typing import NamedTuple

import numpy as np

from beamcore._base.jit import inlined, kernel
from nsbm.models.gaussian.binning import BIN_COUNT, CENTRES
from nsbm.models.gaussian.evidence import (
    EDGE_COUNT,
    ENTROPY,
    FIELD_COUNT,
    MIRRORED_COUNT,
    PAIR_COUNT,
    SCORE_SUM,
    SQUARE_SUM,
    GaussianPrior,
    compute_log_evidence,
    compute_posterior,
    compute_sign_posterior,
)

# A finite substitute for the log odds of the probability 0.
LOG_ZERO = -1e9
MAX_ITERATIONS = 50
MIN_GAIN = 1e-3
MAX_STEP_LENGTH = 200.0


class LogOdds(NamedTuple):
    """The coefficients of 1, x and x² in the log odds of an unmirrored edge with the score x.

    `mirrored` is the log odds that an edge with x = 0 is mirrored.
    """

    constant: float
    linear: float
    quadratic: float
    mirrored: float


class BlockPairFit(NamedTuple):
    """Every pair of blocks, with the optimal ρ.

    Attributes
    ----------
    counts : ndarray of shape (K, K, BIN_COUNT + 1)
        The histograms. The last bin holds the untested pairs.
    terms : ndarray of shape (K, BIN_COUNT, K, FIELD_COUNT)
        The sums of a single pair of nodes, by block, bin and block.
    sums : ndarray of shape (K, K, FIELD_COUNT)
        The sums over all pairs of nodes.
    log_evidence : ndarray of shape (K, K)
        The log evidence of `sums`.
    """

    counts: np.ndarray
    terms: np.ndarray
    sums: np.ndarray
    log_evidence: np.ndarray


def fit_histograms(counts: np.ndarray, prior: GaussianPrior) -> BlockPairFit:
    """Fit ρ to each of the K × K histograms `counts`, under `prior`."""
    block_count = len(counts)
    fit = BlockPairFit(
        counts=np.ascontiguousarray(counts),
        terms=np.zeros((block_count, BIN_COUNT, block_count, FIELD_COUNT)),
        sums=np.empty((block_count, block_count, FIELD_COUNT)),
        log_evidence=np.empty((block_count, block_count)),
    )
    _fill_fit(fit, prior)
    return fit


@inlined
def _compute_digamma(x: float) -> float:
    value = 0.0
    while x < 8:
        value -= 1 / x
        x += 1
    r = 1 / (x * x)
    return value + math.log(x) - 0.5 / x - r * (1 / 12 - r * (1 / 120 - r / 252))


@inlined
def _compute_probability_and_entropy(log_odds: float) -> tuple[float, float]:
    if abs(log_odds) > 40:
        return 1.0 if log_odds > 0 else 0.0, 0.0
    min_odds = math.exp(-abs(log_odds))
    min_probability = min_odds / (1 + min_odds)
    probability = min_probability if log_odds < 0 else 1 - min_probability
    return probability, math.log(1 + min_odds) + min_probability * abs(log_odds)


@inlined
def add_pairs(sums: np.ndarray, count: float, x: float, odds: LogOdds) -> None:
    """Add to `sums` the contribution of `count` pairs with the score `x`, under `odds`."""
    mirrored_log_odds = odds.mirrored - 2 * odds.linear * x
    mirrored, sign_entropy = _compute_probability_and_entropy(mirrored_log_odds)
    softplus = mirrored * mirrored_log_odds + sign_entropy  # log(1 + exp(mirrored_log_odds))
    probability, entropy = _compute_probability_and_entropy(
        odds.constant + x * (odds.linear + x * odds.quadratic) + softplus
    )
    edge_count = count * probability
    sums[PAIR_COUNT] += count
    sums[EDGE_COUNT] += edge_count
    sums[SCORE_SUM] += edge_count * x * (1 - 2 * mirrored)
    sums[SQUARE_SUM] += edge_count * x * x
    sums[ENTROPY] += count * entropy + edge_count * sign_entropy
    sums[MIRRORED_COUNT] += edge_count * mirrored


@kernel
def _run_e_step(counts: np.ndarray, odds: LogOdds, prior: GaussianPrior, sums: np.ndarray) -> float:
    """Set `sums` from the histogram `counts` under `odds`, and return their log evidence."""
    sums.fill(0.0)
    for code, x in enumerate(CENTRES):
        if counts[code]:
            add_pairs(sums, counts[code], x, odds)
    return compute_log_evidence(sums, prior)


@inlined
def _run_m_step(sums: np.ndarray, prior: GaussianPrior) -> LogOdds:
    """Return the expected log odds under the posterior given `sums`."""
    a, b, mean, weight, shape, scale = compute_posterior(sums, prior)
    constant = _compute_digamma(a) - _compute_digamma(b) - 0.5 / weight
    if prior.known_variance:
        constant -= math.log(prior.variance) / 2
        precision = 1 / prior.variance
    else:
        constant += (_compute_digamma(shape) - math.log(scale)) / 2
        precision = shape / scale
    mirrored_log_odds = LOG_ZERO
    if prior.mirrored:
        unmirrored, mirrored = compute_sign_posterior(sums)
        constant += _compute_digamma(unmirrored) - _compute_digamma(unmirrored + mirrored)
        mirrored_log_odds = _compute_digamma(mirrored) - _compute_digamma(unmirrored)
    return LogOdds(
        constant - precision * mean**2 / 2, precision * mean, (1 - precision) / 2, mirrored_log_odds
    )


@inlined
def _extrapolate_odds(start: LogOdds, middle: LogOdds, end: LogOdds) -> LogOdds:
    """Return the SQUAREM extrapolation of the successive iterates `start`, `middle` and `end`."""
    squared_step = squared_curvature = 1e-300
    for field in range(len(start)):
        squared_step += (middle[field] - start[field]) ** 2
        squared_curvature += (end[field] - 2 * middle[field] + start[field]) ** 2
    length = min(math.sqrt(squared_step / squared_curvature), MAX_STEP_LENGTH)
    u = (1 - length) ** 2
    v = 2 * length * (1 - length)
    w = length**2
    return LogOdds(
        u * start.constant + v * middle.constant + w * end.constant,
        u * start.linear + v * middle.linear + w * end.linear,
        u * start.quadratic + v * middle.quadratic + w * end.quadratic,
        u * start.mirrored + v * middle.mirrored + w * end.mirrored,
    )


@kernel
def fit_histogram(
    counts: np.ndarray, prior: GaussianPrior, sums: np.ndarray
) -> tuple[float, LogOdds]:
    """Return the maximum log evidence of `counts`, and its log odds. `sums` is a work array.

    The candidates are no edge, EM from a sparse start, and EM from a dense start if the mean score
    differs significantly from 0.
    """
    pair_count = score_sum = cube_sum = 0.0
    for code, x in enumerate(CENTRES):
        pair_count += counts[code]
        score_sum += counts[code] * x
        cube_sum += counts[code] * x**3
    best_odds = LogOdds(LOG_ZERO, 0.0, 0.0, LOG_ZERO)
    best_value = _run_e_step(counts, best_odds, prior, sums)
    for is_dense in range(2 if score_sum**2 > 4 * pair_count and not prior.mirrored else 1):
        sign = math.copysign(1.0, score_sum if is_dense else cube_sum) if prior.either_sign else 1.0
        mirrored = 0.0 if prior.mirrored else LOG_ZERO
        if is_dense:
            odds = LogOdds(3.0, sign / 2, 0.0, mirrored)
        else:
            odds = LogOdds(-6.0, 2.5 * sign, 0.0, mirrored)
        value = _run_e_step(counts, odds, prior, sums)
        # Two steps of EM, then an extrapolation that is accepted if it increases the evidence.
        for _ in range(MAX_ITERATIONS):
            middle = _run_m_step(sums, prior)
            _run_e_step(counts, middle, prior, sums)
            end = _run_m_step(sums, prior)
            gain = _run_e_step(counts, end, prior, sums) - value
            value += gain
            if gain < MIN_GAIN:
                odds = end
                break
            _run_e_step(counts, _extrapolate_odds(odds, middle, end), prior, sums)
            odds = _run_m_step(sums, prior)
            next_value = _run_e_step(counts, odds, prior, sums)
            if not next_value > value:
                odds = end
                next_value = _run_e_step(counts, odds, prior, sums)
            value = next_value
        if value > best_value:
            best_value = value
            best_odds = odds
    return best_value, best_odds


@kernel
def _fill_fit(fit: BlockPairFit, prior: GaussianPrior) -> None:
    """Set the other fields of `fit` from `fit.counts`."""
    counts, terms, sums, log_evidence = fit
    for block in range(len(counts)):
        for other in range(block + 1):
            _, odds = fit_histogram(counts[block, other], prior, sums[block, other])
            value = _run_e_step(counts[block, other], odds, prior, sums[block, other])
            log_evidence[block, other] = log_evidence[other, block] = value
            for code, x in enumerate(CENTRES):
                add_pairs(terms[block, code, other], 1.0, x, odds)
                for field in range(FIELD_COUNT):
                    terms[other, code, block, field] = terms[block, code, other, field]
            for field in range(FIELD_COUNT):
                sums[other, block, field] = sums[block, other, field]
