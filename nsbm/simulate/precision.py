"""Build a sparse precision matrix on a graph, and draw Gaussian samples from it."""

import numpy as np
from numpy.polynomial import Chebyshev
from scipy import linalg, sparse

from beamcore._base import memory
from nsbm.simulate.validation import check_counts, check_margin

_MAX_DENSE_VARIABLES = 1_000  # above it, no dense p × p matrix is allocated


def draw_edge_weights(
    graph: sparse.csr_array,
    bounds: tuple[float, float],
    mixed_signs: bool,
    rng: np.random.Generator,
) -> sparse.csr_array:
    """Return `graph` with symmetric weights uniform on `bounds`, and random signs if requested."""
    upper = sparse.csr_array(sparse.triu(graph), dtype=float)
    upper.data = rng.uniform(*bounds, upper.nnz)
    if mixed_signs:
        upper.data *= rng.choice([-1, 1], upper.nnz)
    return sparse.csr_array(upper + upper.T)


def build_precision(weights: sparse.csr_array, margin: float) -> sparse.csr_array:
    """Add the diagonal that gives `weights` the minimum eigenvalue `margin`, and scale it to 1."""
    check_margin(margin)
    diagonal = margin - _compute_min_eigenvalue(weights)
    return sparse.csr_array(weights / diagonal + sparse.eye_array(weights.shape[0]))


def draw_samples(precision: sparse.csr_array, n: int, rng: np.random.Generator) -> np.ndarray:
    """Draw `n` rows from N(0, `precision`⁻¹)."""
    check_counts(n=n)
    p = precision.shape[0]
    memory.require_bytes(48.0 * n * p, f"A table of {n:,} × {p:,}", "Simulate a smaller one.")
    noise = rng.standard_normal((p, n))
    if p > _MAX_DENSE_VARIABLES:
        return _multiply_by_inverse_root(precision, noise).T
    return linalg.solve_triangular(linalg.cholesky(precision.toarray()), noise).T


def _multiply_by_inverse_root(matrix: sparse.csr_array, vectors: np.ndarray) -> np.ndarray:
    """Return `matrix`^(−½) @ `vectors` to about ten digits, by Clenshaw's Chebyshev recurrence."""
    low = 0.9 * _compute_min_eigenvalue(matrix)
    high = -1.1 * _compute_min_eigenvalue(-matrix)
    degree = int(12 * np.sqrt(high / low))
    constant, *coefficients = Chebyshev.interpolate(lambda x: x**-0.5, degree, [low, high]).coef
    mapped = (2 * matrix - (high + low) * sparse.eye_array(len(vectors))) / (high - low)
    current = np.zeros_like(vectors)
    previous = np.zeros_like(vectors)
    for coefficient in reversed(coefficients):
        current, previous = coefficient * vectors + 2 * (mapped @ current) - previous, current
    return constant * vectors + mapped @ current - previous


def _compute_min_eigenvalue(matrix: sparse.csr_array) -> float:
    """Return the minimum eigenvalue of the symmetric `matrix`."""
    if not sparse.triu(matrix, 1).nnz:
        return float(matrix.diagonal().min())
    if matrix.shape[0] <= _MAX_DENSE_VARIABLES:
        return float(linalg.eigvalsh(matrix.toarray(), subset_by_index=[0, 0])[0])
    from scipy.sparse.linalg import eigsh

    initial = np.random.default_rng(0).standard_normal(matrix.shape[0])
    return float(eigsh(matrix, 1, which="SA", v0=initial, tol=1e-4, return_eigenvectors=False)[0])
