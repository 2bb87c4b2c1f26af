"""The Gaussian conjugate model, and the choice of δ by its marginal likelihood.

Standardised samples are N(0, Σ), and Σ is inverse-Wishart with δ degrees of freedom and mean T,
the target. The prior has the weight of c = δ − p − 1 samples. Given n samples with scatter matrix
S, Σ is inverse-Wishart with δ + n degrees of freedom and scale H = cT + S. Here n is a table's
degrees of freedom.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import linalg, special

from beamcore._base import memory
from beamcore._base.tables import Table

# The range of c / n. The maximum is a shrinkage of 0.999, reached where the data match the target.
_MIN_WEIGHT_RATIO = 1e-9
_MAX_WEIGHT_RATIO = 999
_GRID_SIZE = 24


@dataclass(frozen=True, eq=False)
class Target:
    """The prior mean of the covariance (T), which is the identity where `matrix` is None."""

    matrix: np.ndarray | None = None
    is_learned: bool = False

    @cached_property
    def cholesky_factor(self) -> np.ndarray:
        return linalg.cholesky(self.matrix, lower=True, check_finite=False)

    @cached_property
    def inverse(self) -> np.ndarray:
        assert self.matrix is not None
        return invert_matrix(self.matrix)

    @property
    def log_determinant(self) -> float:
        if self.matrix is None:
            return 0.0
        return 2 * float(np.log(np.diag(self.cholesky_factor)).sum())

    def whiten_rows(self, rows: np.ndarray) -> np.ndarray:
        """Return the samples `rows` in coordinates where the target is the identity."""
        if self.matrix is None:
            return rows
        factor = self.cholesky_factor
        return linalg.solve_triangular(factor, rows.T, lower=True, check_finite=False).T


@dataclass(frozen=True, eq=False)
class Scatter:
    """The scatter matrix of one table (S). If p > n, computations use the n × n Gram matrix."""

    values: np.ndarray
    df: int

    @classmethod
    def from_table(cls, table: Table) -> Self:
        return cls(table.values, table.df)

    @property
    def p(self) -> int:
        return self.values.shape[1]

    @property
    def is_wide(self) -> bool:
        return len(self.values) < self.p

    @cached_property
    def correlation(self) -> np.ndarray:
        """S / n, which is p × p."""
        return self.values.T @ self.values

    @cached_property
    def rows(self) -> np.ndarray:
        """At most p rows Y, with Y'Y = S."""
        if self.is_wide:
            return self.values * np.sqrt(self.df)
        eigenvalues, vectors = np.linalg.eigh(self.correlation)
        return (vectors * np.sqrt(self.df * eigenvalues.clip(0))).T

    def compute_eigenvalues(self, target: Target) -> np.ndarray:
        """Return the min(n, p) largest eigenvalues of T⁻¹S, where T is `target`."""
        if self.is_wide:
            rows = target.whiten_rows(self.values)
            gram = rows @ rows.T
        else:
            gram = target.whiten_rows(target.whiten_rows(self.correlation).T)
        return self.df * np.linalg.eigvalsh(gram).clip(0)

    def compute_posterior_scale(self, target: Target, weight: float) -> np.ndarray:
        """Return the p × p matrix H = cT + S, where T is `target` and c is `weight`."""
        scale = self.df * (self.values.T @ self.values if self.is_wide else self.correlation)
        if target.matrix is None:
            scale.flat[:: self.p + 1] += weight
        else:
            scale += weight * target.matrix
        return scale


class Likelihood:
    """The log marginal likelihood of tables with one prior, as a function of its weight c."""

    def __init__(self, scatters: Sequence[Scatter], target: Target) -> None:
        self.p = scatters[0].p
        self.sizes = np.array([scatter.df for scatter in scatters])
        self.log_determinant = target.log_determinant
        spectra = [scatter.compute_eigenvalues(target) for scatter in scatters]
        self.eigenvalues = np.concatenate(spectra)
        self.eigenvalue_sizes = np.repeat(self.sizes, [len(spectrum) for spectrum in spectra])
        # Γ_p((δ + n)/2) / Γ_p(δ/2) cancels down to min(n, p) ratios of Γ((c + offset)/2), and
        # the tables have many offsets in common.
        lower = [np.arange(2, min(n, self.p) + 2) for n in self.sizes]
        upper = [low + max(n, self.p) for low, n in zip(lower, self.sizes, strict=True)]
        self.offsets, indices = np.unique(np.concatenate(upper + lower), return_inverse=True)
        self.powers = np.bincount(indices, np.repeat([1.0, -1.0], len(indices) // 2))

    def __call__(self, weight: ArrayLike) -> np.ndarray:
        c = np.asarray(weight, float)[..., None]
        gammas = special.gammaln((c + self.offsets) / 2) @ self.powers
        fit = (c + self.p + 1 + self.eigenvalue_sizes) * np.log1p(self.eigenvalues / c)
        volume = self.p * np.log(np.pi * c[..., 0]) + self.log_determinant
        return gammas - (fit.sum(axis=-1) + self.sizes.sum() * volume) / 2

    def compute_slope(self, log_weight: ArrayLike) -> np.ndarray:
        """Return twice the derivative with respect to log c, at `log_weight`."""
        c = np.exp(log_weight)[..., None]
        gammas = special.digamma((c + self.offsets) / 2) @ self.powers
        explained = self.eigenvalues / (c + self.eigenvalues)
        fit = (c + self.p + 1 + self.eigenvalue_sizes) * explained
        fit -= c * np.log1p(self.eigenvalues / c)
        return c[..., 0] * gammas + fit.sum(axis=-1) - self.sizes.sum() * self.p

    def optimize_weight(self) -> float:
        """Return the weight c at the highest local maximum.

        Where the rank of S is below n, the likelihood can also diverge as c → 0. That limit is not
        an estimate, so without a local maximum the shrinkage is set to 0.001.
        """
        from scipy import optimize

        n = self.sizes.mean()
        grid = np.linspace(np.log(_MIN_WEIGHT_RATIO * n), np.log(_MAX_WEIGHT_RATIO * n), _GRID_SIZE)
        is_increasing = self.compute_slope(grid) > 0
        maxima = [
            np.exp(optimize.brentq(self.compute_slope, grid[index], grid[index + 1], xtol=1e-10))
            for index in np.flatnonzero(is_increasing[:-1] & ~is_increasing[1:])
        ]
        if is_increasing[-1]:
            maxima.append(_MAX_WEIGHT_RATIO * n)
        return float(maxima[np.argmax(self(maxima))] if maxima else n / _MAX_WEIGHT_RATIO)


def invert_matrix(matrix: np.ndarray) -> np.ndarray:
    """Return the inverse of the positive definite `matrix`."""
    factor = linalg.cholesky(matrix, lower=True, check_finite=False)
    triangle, _ = linalg.lapack.dpotri(factor, lower=True, overwrite_c=True)
    inverse = np.add(triangle, triangle.T, order="C")
    np.fill_diagonal(inverse, np.diag(triangle))
    return inverse


def compute_woodbury_factor(rows: np.ndarray, weight: float) -> np.ndarray:
    """Return B such that (I + Y'Y / `weight`)⁻¹ = I − B'B, where Y is `rows`."""
    gram = rows @ rows.T + weight * np.eye(len(rows))
    factor = linalg.cholesky(gram, lower=True, check_finite=False)
    return linalg.solve_triangular(factor, rows, lower=True, check_finite=False)


def to_correlation(matrix: np.ndarray) -> np.ndarray:
    """Return `matrix` rescaled to a unit diagonal."""
    scale = np.diag(matrix) ** -0.5
    scaled = matrix * scale
    scaled *= scale[:, None]
    return scaled


def require_square_matrices(count: float, p: int) -> None:
    """Raise MemoryError unless `count` matrices of size `p` × `p` fit in memory."""
    advice = "With the identity target, select and condensed need no such matrix."
    memory.require_bytes(8.0 * count * p * p, f"Work on {p:,} × {p:,} matrices", advice)
