"""The effect of prior knowledge on the log odds of an edge: a logistic model with latent edges.

A pair with covariates x has the prior log odds

    η = (the log odds from the block model) + δ + xβ,

and the likelihood (1 + B exp η) / (1 + exp η), where B is the Bayes factor of its edge. The
intercept δ of a *group* of pairs keeps the group's expected number of edges, so prior knowledge
only moves probability within a group. β has a normal prior around 0.
"""

from typing import NamedTuple

import numpy as np
from scipy import special

# The prior sd of a coefficient: an odds ratio of 50 is 2 sd.
COEFFICIENT_SD = 2.0

_MAX_ITERATIONS = 30
_MAX_STEP = 2.0
_STEP_TOLERANCE = 0.02
_INTERCEPT_TOLERANCE = 1e-6
_MAX_LOG_BAYES_FACTOR = 50.0


class PairEvidence(NamedTuple):
    """Classes of pairs with the same stratum, prior log odds and group. A class may be one pair.

    Attributes
    ----------
    strata : ndarray of shape (class_count,)
        The row of the design.
    log_odds : ndarray of shape (class_count,)
        The prior log odds of an edge without the covariates.
    log_bayes_factors : ndarray of shape (class_count,) or (class_count, bin_count)
        The log Bayes factors of an edge that occur in the class; ±inf for a known state.
    counts : ndarray
        The number of pairs with each of `log_bayes_factors`.
    groups : ndarray of shape (class_count,)
        The group, from 0.
    """

    strata: np.ndarray
    log_odds: np.ndarray
    log_bayes_factors: np.ndarray
    counts: np.ndarray
    groups: np.ndarray


class CoefficientPosterior(NamedTuple):
    """The Laplace approximation of the posterior of β."""

    mode: np.ndarray
    covariance: np.ndarray

    def draw_coefficients(self, rng: np.random.Generator) -> np.ndarray:
        """Return a draw of β."""
        return self.mode + np.linalg.cholesky(self.covariance) @ rng.standard_normal(len(self.mode))


class PriorOddsModel:
    """The posterior of β given `evidence`, for strata with the covariates `design`."""

    def __init__(self, design: np.ndarray, evidence: PairEvidence) -> None:
        class_count = len(evidence.strata)
        self._covariates = design[evidence.strata]
        self._log_odds = evidence.log_odds.astype(float)
        self._groups = evidence.groups
        self._counts = evidence.counts.reshape(class_count, -1)
        self._log_bayes_factors = evidence.log_bayes_factors.reshape(class_count, -1).clip(
            -_MAX_LOG_BAYES_FACTOR, _MAX_LOG_BAYES_FACTOR
        )
        self._sizes = self._counts.sum(axis=1)
        self._base_logits = self._compute_group_logits(self._log_odds)[0]

    def fit_coefficients(self, start: np.ndarray | None = None) -> CoefficientPosterior:
        """Maximize the posterior of β from `start`, by Newton's method with step halving."""
        mode = np.zeros(self._covariates.shape[1]) if start is None else start
        value, gradient, information = self._evaluate_posterior(mode)
        step = np.linalg.solve(information, gradient)
        for _ in range(_MAX_ITERATIONS):
            step_size = np.abs(step).max(initial=0)
            if step_size < _STEP_TOLERANCE:
                break
            step *= min(_MAX_STEP / step_size, 1)
            candidate = self._evaluate_posterior(mode + step)
            if candidate[0] < value:
                step /= 2
                continue
            mode = mode + step
            value, gradient, information = candidate
            step = np.linalg.solve(information, gradient)
        return CoefficientPosterior(mode, np.linalg.inv(information))

    def compute_intercepts(self, coefficients: np.ndarray) -> np.ndarray:
        """Return δ of each group for β = `coefficients`, by Newton's method on the logit scale."""
        log_odds = self._log_odds + self._covariates @ coefficients
        intercepts = np.zeros(len(self._base_logits))
        for _ in range(_MAX_ITERATIONS):
            logits, slopes = self._compute_group_logits(log_odds + intercepts[self._groups])
            errors = logits - self._base_logits
            if np.abs(errors).max() < _INTERCEPT_TOLERANCE:
                break
            # The slope is at most 1, and its lower bound prevents overshooting.
            intercepts -= errors / np.maximum(slopes, 0.5)
        return intercepts

    def _sum_groups(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self._groups, values) + 1e-300

    def _compute_group_logits(self, log_odds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the logit of each group's mean probability at `log_odds`, and its slope in δ."""
        probabilities = special.expit(log_odds)
        edges = self._sum_groups(self._sizes * probabilities)
        non_edges = self._sum_groups(self._sizes * (1 - probabilities))
        variances = self._sum_groups(self._sizes * probabilities * (1 - probabilities))
        return np.log(edges) - np.log(non_edges), variances / edges + variances / non_edges

    def _evaluate_posterior(self, coefficients: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
        """Return the log posterior at `coefficients`, its gradient and the information."""
        intercepts = self.compute_intercepts(coefficients)
        log_odds = self._log_odds + intercepts[self._groups] + self._covariates @ coefficients
        posterior_log_odds = log_odds[:, None] + self._log_bayes_factors
        value = np.sum(self._counts * np.logaddexp(0, posterior_log_odds))
        value -= self._sizes @ np.logaddexp(0, log_odds)

        prior = special.expit(log_odds)
        posterior = special.expit(posterior_log_odds)
        prior_variances = self._sizes * prior * (1 - prior)
        # δ depends on β, which centres the covariates within each group.
        centred = self._covariates.copy()
        totals = self._sum_groups(prior_variances)
        for column in centred.T:
            column -= (np.bincount(self._groups, prior_variances * column) / totals)[self._groups]
        edge_counts = self._counts * posterior
        gradient = (edge_counts.sum(axis=1) - self._sizes * prior) @ centred
        # Louis's formula: the information of the edges, less that which their uncertainty removes.
        curvatures = prior_variances - (edge_counts * (1 - posterior)).sum(axis=1)
        eigenvalues, eigenvectors = np.linalg.eigh(centred.T * curvatures @ centred)
        precision = COEFFICIENT_SD**-2
        information = eigenvectors * (np.maximum(eigenvalues, 0) + precision) @ eigenvectors.T
        value -= precision * coefficients @ coefficients / 2
        return float(value), gradient - precision * coefficients, information
