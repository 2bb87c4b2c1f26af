"""Reference implementation: an exact Gibbs sampler for a Gaussian graphical model.

The scatter matrix W has a Wishart distribution with n degrees of freedom and scale Σ = Ω⁻¹. The
prior density of the precision matrix is

    p(Ω) ∝ 1{Ω is positive definite} (det Ω)^(ν/2) ∏_i exp(−λ Ω_ii / 2) ∏_{i<j} f(Ω_ij),
    f = (1 − π) δ_0 + π Σ_k c_k N(m_k, s_k²).

ν > 0 removes prior mass from nearly singular Ω, where updates of single entries mix slowly.

A sweep updates each column i in turn. Let w be the column without Ω_ii, G the inverse of Ω without
row and column i, and γ = Ω_ii − wᵀ G w. The map (w, Ω_ii) → (w, γ) has Jacobian 1, Ω is positive
definite exactly when γ > 0, and det Ω = γ / det G. With t = W_ii + λ, the full conditional is

    p(w, γ | rest) ∝ γ^((n + ν)/2) exp(−t γ / 2) exp(−t wᵀ G w / 2 − W_iᵀ w) ∏_j f(w_j).

So γ ~ Gamma((n + ν)/2 + 1, rate t/2) independently of w, and w_j has the likelihood
exp(b w_j − a w_j² / 2), with a = t G_jj and b = −W_ij − t ((G w)_j − G_jj w_j). Under slab k, w_j
is normal with precision P = a + 1/s_k² and mean M = (b + m_k/s_k²) / P, and the Bayes factor
against the spike is exp(P M² / 2 − m_k² / (2 s_k²)) / (s_k √P).

The change of variables is that of Wang (2015), where ν = 0 and the spike is a narrow normal
distribution. Here the spike is a point mass, so the entries of w are drawn one at a time.

References
----------
Wang, H. (2015). Scaling it up: stochastic search structure learning in graphical models.
Bayesian Analysis 10(2), 351–377.
"""

import math
from typing import NamedTuple

import numba
import numpy as np


class Prior(NamedTuple):
    """The hyperparameters π, c_k, m_k, s_k, ν/2 + 1 and λ/2."""

    edge_probability: float
    slab_weights: tuple[float, ...]
    slab_means: tuple[float, ...]
    slab_sds: tuple[float, ...]
    diagonal_shape: float = 3.0
    diagonal_rate: float = 3.0


class Posterior(NamedTuple):
    """Draws of Ω (draw_count × p × p), and Rao-Blackwellized edge probabilities (p × p)."""

    precisions: np.ndarray
    inclusion_probabilities: np.ndarray


def sample_prior(prior, node_count, rng, *, batch_size=64, max_batch_count=10_000):
    """Return one exact draw of Ω, by rejection sampling.

    det Ω = det R ∏_i Ω_ii, where R is Ω scaled to unit diagonal, and det R ≤ 1 by Hadamard's
    inequality. So a proposal has independent entries, with a gamma-distributed diagonal, and is
    accepted with probability (det R)^(ν/2) if it is positive definite.

    The graph is redrawn with the values, so accepted graphs are sparser than `edge_probability`.
    """
    rows, columns = np.triu_indices(node_count, 1)
    for _ in range(max_batch_count):
        diagonals = rng.gamma(
            prior.diagonal_shape, 1 / prior.diagonal_rate, (batch_size, node_count)
        )
        is_edge = rng.random((batch_size, rows.size)) < prior.edge_probability
        slabs = rng.choice(len(prior.slab_weights), is_edge.sum(), p=prior.slab_weights)
        values = np.zeros(is_edge.shape)
        values[is_edge] = rng.normal(
            np.take(prior.slab_means, slabs), np.take(prior.slab_sds, slabs)
        )
        # Positive 2 × 2 principal minors are necessary, and cheaper to check than eigenvalues.
        is_candidate = np.all(values**2 < diagonals[:, rows] * diagonals[:, columns], axis=1)
        for index in np.flatnonzero(is_candidate):
            precision = np.diag(diagonals[index])
            precision[rows, columns] = precision[columns, rows] = values[index]
            eigenvalues = np.linalg.eigvalsh(precision)
            determinant = eigenvalues.prod() / diagonals[index].prod()
            if eigenvalues[0] > 0 and rng.random() < determinant ** (prior.diagonal_shape - 1):
                return precision
    raise RuntimeError(
        f"no matrix was accepted in {batch_size * max_batch_count} proposals with "
        f"node_count={node_count}; reduce edge_probability={prior.edge_probability}"
    )


def sample_data(precision, sample_count, rng):
    """Return `sample_count` independent rows from N(0, Ω⁻¹)."""
    noise = rng.standard_normal((len(precision), sample_count))
    return np.linalg.solve(np.linalg.cholesky(precision).T, noise).T


def sample_posterior(data, prior, rng, *, draw_count, thinning, burn_in=0, initial_precision=None):
    """Run one chain on the centred scatter matrix, which has `len(data) - 1` degrees of freedom.

    Parameters
    ----------
    data : ndarray of shape (sample_count, p)
    prior : Prior
    rng : numpy.random.Generator
    draw_count, thinning, burn_in : int
        After `burn_in` sweeps, Ω is stored every `thinning` sweeps, `draw_count` times. The
        inclusion probabilities average all sweeps after the burn-in.
    initial_precision : ndarray of shape (p, p), optional
        The initial state. The default is the identity matrix.

    Returns
    -------
    Posterior
    """
    centred = data - data.mean(axis=0)
    node_count = data.shape[1]
    precision = np.eye(node_count) if initial_precision is None else initial_precision.copy()
    model = (
        centred.T @ centred,
        (len(data) - 1) / 2 + prior.diagonal_shape,
        2.0 * prior.diagonal_rate,
        np.log(prior.slab_weights) + np.log(prior.edge_probability / (1 - prior.edge_probability)),
        np.array(prior.slab_means, dtype=float),
        np.array(prior.slab_sds, dtype=float),
    )

    def run_sweeps(sweep_count):
        """Update `precision` in place, and return the sum of conditional edge probabilities."""
        probability_sums = np.zeros_like(precision)
        covariance = np.linalg.inv(precision)
        _run_sweeps(precision, covariance, probability_sums, sweep_count, rng, *model)
        return probability_sums

    run_sweeps(burn_in)
    precisions = np.empty((draw_count, node_count, node_count))
    sums = np.zeros_like(precision)
    for draw_index in range(draw_count):
        sums += run_sweeps(thinning)
        precisions[draw_index] = precision
    return Posterior(precisions, (sums + sums.T) / (2 * draw_count * thinning))


@numba.njit
def _run_sweeps(
    precision,
    covariance,
    probability_sums,
    sweep_count,
    rng,
    scatter,
    gamma_shape,
    diagonal_penalty,
    slab_log_odds,
    slab_means,
    slab_sds,
):
    """Update `precision` (Ω), `covariance` (Σ) and `probability_sums` in place."""
    node_count = len(precision)
    g = np.empty((node_count, node_count))
    u = np.empty(node_count)
    weights = np.empty(len(slab_means))
    for step in range(sweep_count * node_count):
        i = step % node_count
        t = scatter[i, i] + diagonal_penalty

        # G = Σ − Σ_i Σ_iᵀ / Σ_ii has zeros in row and column i; u = G w.
        for j in range(node_count):
            u[j] = 0.0
            for k in range(node_count):
                g[j, k] = 0.0
                if j != i and k != i:
                    g[j, k] = covariance[j, k] - (
                        covariance[i, j] * covariance[i, k] / covariance[i, i]
                    )
                    u[j] += g[j, k] * precision[i, k]

        for j in range(node_count):
            if j == i:
                continue
            a = t * g[j, j]
            b = -scatter[i, j] - t * (u[j] - g[j, j] * precision[i, j])
            value, probability = _sample_entry(
                a, b, slab_log_odds, slab_means, slab_sds, weights, rng
            )
            probability_sums[i, j] += probability
            change = value - precision[i, j]
            for k in range(node_count):
                u[k] += g[j, k] * change
            precision[i, j] = precision[j, i] = value

        gamma = rng.standard_gamma(gamma_shape) / (t / 2)
        precision[i, i] = gamma
        for j in range(node_count):
            if j != i:
                precision[i, i] += precision[i, j] * u[j]

        # Block inverse: with u_i = −1, Σ = G + u uᵀ / γ.
        u[i] = -1.0
        for j in range(node_count):
            for k in range(node_count):
                covariance[j, k] = g[j, k] + u[j] * u[k] / gamma


@numba.njit
def _sample_entry(a, b, slab_log_odds, slab_means, slab_sds, weights, rng):
    """Return a draw of w_j and its probability of being nonzero. `weights` is a work array."""
    max_log_weight = 0.0
    for k in range(len(weights)):
        variance = slab_sds[k] ** 2
        slab_precision = a + 1 / variance
        weights[k] = (
            slab_log_odds[k]
            + (b + slab_means[k] / variance) ** 2 / (2 * slab_precision)
            - slab_means[k] ** 2 / (2 * variance)
            - math.log(variance * slab_precision) / 2
        )
        max_log_weight = max(max_log_weight, weights[k])
    slab_weight = 0.0
    for k in range(len(weights)):
        weights[k] = math.exp(weights[k] - max_log_weight)
        slab_weight += weights[k]
    total_weight = slab_weight + math.exp(-max_log_weight)

    threshold = rng.random() * total_weight
    for k in range(len(weights)):
        threshold -= weights[k]
        if threshold < 0:
            variance = slab_sds[k] ** 2
            slab_precision = a + 1 / variance
            mean = (b + slab_means[k] / variance) / slab_precision
            value = mean + rng.standard_normal() / math.sqrt(slab_precision)
            return value, slab_weight / total_weight
    return 0.0, slab_weight / total_weight
