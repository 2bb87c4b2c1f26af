"""Divergences between the posteriors of conditions that have one prior."""

from collections.abc import Sequence

import numpy as np
from scipy import special

from beamcore.conjugate import Scatter, Target, compute_woodbury_factor

KINDS = ("kl", "precision_cross_entropy", "covariance_cross_entropy")


def compute_divergences(
    scatters: Sequence[Scatter], target: Target, weight: float, kind: str
) -> np.ndarray:
    """Return KL(P‖Q) or the cross-entropy H(P, Q), by `kind`, with P in rows and Q in columns.

    A condition's precision Ω is Wishart with ν = δ + n degrees of freedom and scale H⁻¹.
    """
    p = scatters[0].p
    nu = np.array([weight + p + 1 + scatter.df for scatter in scatters])
    traces, log_dets = _compute_traces_and_log_determinants(scatters, target, weight)
    halves = (nu[:, None] - np.arange(p)) / 2
    mean_log_det = special.digamma(halves).sum(axis=1) + p * np.log(2) - log_dets  # E log|Ω|
    log_normalizer = special.multigammaln(nu / 2, p) + nu / 2 * (p * np.log(2) - log_dets)
    cross_entropy = log_normalizer + (nu[:, None] * traces - np.outer(mean_log_det, nu - p - 1)) / 2
    if kind == "kl":
        return np.maximum(cross_entropy - np.diag(cross_entropy)[:, None], 0)
    if kind == "covariance_cross_entropy":  # Inversion has the Jacobian |Ω|^(p + 1).
        return cross_entropy - (p + 1) * mean_log_det[:, None]
    return cross_entropy


def _compute_traces_and_log_determinants(
    scatters: Sequence[Scatter], target: Target, weight: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return tr(H_i⁻¹ H_j) and log|H_i| without a p × p matrix. Whitened, H is c(I + Y'Y)."""
    p = scatters[0].p
    whitened = [target.whiten_rows(scatter.rows) / np.sqrt(weight) for scatter in scatters]
    traces = np.full((len(scatters), len(scatters)), float(p))
    log_dets = np.empty(len(scatters))
    for i, rows in enumerate(whitened):
        factor = compute_woodbury_factor(rows, 1.0)
        log_dets[i] = np.linalg.slogdet(rows @ rows.T + np.eye(len(rows))).logabsdet
        for j, other_rows in enumerate(whitened):
            if i != j:
                traces[i, j] += np.sum(other_rows**2) - np.sum((factor @ other_rows.T) ** 2)
                traces[i, j] -= np.sum(factor**2)
    return traces, log_dets + p * np.log(weight) + target.log_determinant
