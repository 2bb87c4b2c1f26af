"""Inner products of every pair of variables."""

import numpy as np

from beamcore._base import pairs
from beamcore._base.tables import Table
from nsbm.inputs.layouts import allocate_pairs
from nsbm.runtime.blas import limit_blas_threads

_ROWS_PER_PRODUCT = 256  # bounds the temporaries, and the delay of a KeyboardInterrupt


def compute_correlation_matrix(table: Table) -> np.ndarray:
    """Return the correlations of the varying columns of `table`, with an exact unit diagonal."""
    values = table.values
    p = values.shape[1]
    correlation = np.empty((p, p))
    with limit_blas_threads():
        for start in range(0, p, _ROWS_PER_PRODUCT):
            rows = slice(start, start + _ROWS_PER_PRODUCT)
            np.matmul(values[:, rows].T, values, out=correlation[rows])
    np.fill_diagonal(correlation, 1)
    return correlation


def factor_correlation_matrix(table: Table, correlation: np.ndarray) -> np.ndarray:
    """Return a p × min(n, p) matrix F such that `F @ F.T` is the `correlation` of `table`."""
    if len(table.values) <= len(correlation):
        return np.ascontiguousarray(table.values.T)
    with limit_blas_threads():
        eigenvalues, eigenvectors = np.linalg.eigh(correlation)
    return eigenvectors * np.sqrt(np.maximum(eigenvalues, 0))


def compute_inner_products(rows: np.ndarray) -> np.ndarray:
    """Return the condensed vector of `rows @ rows.T`, without allocating the square matrix."""
    p = len(rows)
    row_starts = pairs.compute_row_starts(p)
    vector = allocate_pairs(p, compact=True)
    with limit_blas_threads():
        for start in range(0, p, _ROWS_PER_PRODUCT):
            products = rows[start : start + _ROWS_PER_PRODUCT] @ rows[start:].T
            upper = [row[offset + 1 :] for offset, row in enumerate(products)]
            np.concatenate(upper, out=vector[row_starts[start] : row_starts[start + len(products)]])
    return vector
