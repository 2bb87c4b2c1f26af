"""Covariance selection: the maximum-likelihood precision matrix with the zeros of a graph.

References
----------
Dempster, A. P. (1972). Covariance selection. Biometrics 28(1), 157–175.
"""

from typing import NamedTuple, Self

import numpy as np
from scipy import linalg, sparse
from scipy.sparse import csgraph
from scipy.sparse.linalg import LinearOperator, cg

from beamcore._base import memory, pairs
from beamcore._base.errors import Parameter, ParameterError
from beamcore._base.tables import Table

_MAX_NEWTON_STEPS = 100
_MAX_GRADIENT = 1e-8
_BATCH_ENTRIES = 1 << 20


class Covariances(NamedTuple):
    """The entries of the covariance matrix on which the precision matrix of any level depends."""

    #: The variance of each node; NaN for a constant one.
    variances: np.ndarray
    #: The covariance of each listed pair.
    listed: np.ndarray

    @classmethod
    def from_table(
        cls, table: Table, pair_indices: np.ndarray, factor_weights: np.ndarray | None = None
    ) -> Self:
        """Return those of `table` at the condensed `pair_indices` among its names.

        They are conditional on the factor scores `table.values @ factor_weights`.
        """
        values = table.values
        if factor_weights is not None and factor_weights.size:
            basis = linalg.orth(values @ factor_weights)
            values = values - basis @ (basis.T @ values)
        variables = np.full((len(table.names), len(values)), np.nan)
        variables[table.varying] = values.T
        rows, columns = pairs.to_endpoints(pair_indices, len(table.names))
        variances = np.einsum("ij,ij->i", variables, variables)
        return cls(variances, _multiply_rows(variables, variables, rows, columns))


def estimate_precision(
    variances: np.ndarray, rows: np.ndarray, columns: np.ndarray, covariances: np.ndarray
) -> np.ndarray:
    """Return the precision matrix of the graph with the edges (`rows`, `columns`).

    Its inverse has the diagonal `variances`, and the entries `covariances` at the edges.
    """
    p = len(variances)
    memory.require_bytes(40 * p * p, f"The precision matrix of {p:,} variables", "Use `edges`.")
    precision = np.diag(1 / variances)
    _, components = csgraph.connected_components(pairs.build_adjacency(rows, columns, p))
    for component in np.unique(components[rows]):
        nodes = np.flatnonzero(components == component)
        is_inside = components[rows] == component
        diagonal = np.arange(len(nodes))
        precision[np.ix_(nodes, nodes)] = _maximize_likelihood(
            np.r_[diagonal, np.searchsorted(nodes, rows[is_inside])],
            np.r_[diagonal, np.searchsorted(nodes, columns[is_inside])],
            np.r_[variances[nodes], covariances[is_inside]],
        )
    return precision


def _maximize_likelihood(rows: np.ndarray, columns: np.ndarray, moments: np.ndarray) -> np.ndarray:
    """Minimise tr(SΩ) − log det Ω by Newton's method, where S has the entries `moments`.

    The free entries of Ω are (`rows`, `columns`), the diagonal included. The parameter vector θ
    gives Ω = Θ + Θᵀ, so that the gradient of half the objective is S − Ω⁻¹ at those entries.
    """
    shape = (rows.max() + 1,) * 2

    def build_matrix(vector: np.ndarray) -> sparse.csr_array:
        triangle = sparse.csr_array((vector, (rows, columns)), shape=shape)
        return triangle + triangle.T

    def compute_objective(vector: np.ndarray) -> float:
        factor, error_code = linalg.lapack.dpotrf(build_matrix(vector).toarray())
        return np.inf if error_code else moments @ vector - np.log(factor.diagonal()).sum()

    def solve_newton_system(covariance: np.ndarray, gradient: np.ndarray) -> np.ndarray:
        def multiply_hessian(vector: np.ndarray) -> np.ndarray:
            product = np.ascontiguousarray((build_matrix(vector) @ covariance).T)
            return _multiply_rows(covariance, product, rows, columns)

        hessian = LinearOperator((len(rows),) * 2, multiply_hessian, dtype=float)
        variances = covariance.diagonal()
        diagonal = variances[rows] * variances[columns] + covariance[rows, columns] ** 2
        return cg(
            hessian,
            -gradient,
            rtol=0.01,
            maxiter=min(2 * len(rows), 1000),
            M=sparse.diags_array(1 / diagonal),
        )[0]

    theta = np.zeros(len(rows))
    theta[rows == columns] = 0.5 / moments[rows == columns]
    objective = compute_objective(theta)
    for _ in range(_MAX_NEWTON_STEPS):
        precision = build_matrix(theta).toarray()
        covariance = np.ascontiguousarray(np.linalg.inv(precision))
        gradient = moments - covariance[rows, columns]
        step = solve_newton_system(covariance, gradient)
        decrement = -gradient @ step
        if np.abs(gradient).max() < _MAX_GRADIENT and decrement < _MAX_GRADIENT:
            return precision
        if precision.max() > 1 / _MAX_GRADIENT:
            break
        # The objective is self-concordant, so a step with a small decrement needs no line search.
        size = 1.0
        while (value := compute_objective(theta + size * step)) > objective and decrement > 0.01:
            size /= 2
        theta += size * step
        objective = value
    raise ParameterError(
        f"the likelihood has no maximum: {len(rows) - shape[0]:,} edges among {shape[0]:,} "
        "variables are too dense for the samples. Select a lower ",
        Parameter("alpha"),
    )


def _multiply_rows(
    left: np.ndarray, right: np.ndarray, rows: np.ndarray, columns: np.ndarray
) -> np.ndarray:
    """Return the entries (`rows`, `columns`) of `left @ right.T`, in batches of bounded memory."""
    batch_count = 1 + len(rows) * left.shape[1] // _BATCH_ENTRIES
    batches = np.array_split(np.arange(len(rows)), batch_count)
    return np.concatenate(
        [np.einsum("ij,ij->i", left[rows[batch]], right[columns[batch]]) for batch in batches]
    )
