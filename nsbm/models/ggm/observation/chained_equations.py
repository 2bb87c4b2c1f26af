"""One sweep of stochastic EM: each column is redrawn from its regression on its neighbours.

These are chained equations (van Buuren, 2007), whose regressors are the graph and the factors.
"""

import math
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from beamcore._base.jit import inlined, kernel
from nsbm.models.ggm.observation.cells import Cells
from nsbm.models.ggm.observation.draws import draw_column

_RIDGE = 1e-6  # for collinear regressors; EM would accumulate a larger one


class LatentValues(NamedTuple):
    """The state of the imputation, as columns × rows.

    Attributes:
        values: The latent values, on the scale of the cells.
        trends: The covariates' effects at the start of the round.
        spreads: Each cell's relative standard deviation, given the covariates.
        residuals: (`values` − `trends`) / `spreads`, free of the `basis` and of unit length.
        basis: An orthonormal basis of the constant and the covariates.
    """

    values: np.ndarray
    trends: np.ndarray
    spreads: np.ndarray
    residuals: np.ndarray
    basis: np.ndarray


class Equations(NamedTuple):
    """The regressors of each column, and its slopes.

    Attributes:
        starts: By column, the index of its first entry in the next two arrays.
        neighbours: The columns that are its regressors.
        slopes: Their slopes in the last sweep.
        factor_weights: By column and hidden factor, the column's weight in the factor's score.
    """

    starts: np.ndarray
    neighbours: np.ndarray
    slopes: np.ndarray
    factor_weights: np.ndarray

    @classmethod
    def from_graph(cls, graph: sparse.csr_array, factor_weights: np.ndarray) -> Self:
        """Return the equations of the adjacency matrix `graph`."""
        structure = graph.indptr.astype(np.int64), graph.indices.astype(np.int64)
        return cls(*structure, np.zeros(graph.nnz), np.ascontiguousarray(factor_weights))

    def compute_errors(self, values: np.ndarray) -> np.ndarray:
        """Return the residuals of the table `values` under the slopes on the neighbours."""
        shape = (values.shape[1],) * 2
        slopes = sparse.csr_array((self.slopes, self.neighbours, self.starts), shape)
        return values - (slopes @ values.T).T


@inlined
def _multiply(first: np.ndarray, second: np.ndarray) -> float:
    total = 0.0
    for row in range(len(first)):
        total += first[row] * second[row]
    return total


@inlined
def _add_multiple(target: np.ndarray, factor: float, source: np.ndarray) -> None:
    for row in range(len(target)):
        target[row] += factor * source[row]


@kernel
def _remove_covariates(state: LatentValues, column: int) -> float:
    """Compute the residuals of `column` from its values. Return their length before scaling."""
    values = state.values[column]
    residuals = state.residuals[column]
    for row in range(len(values)):
        residuals[row] = (values[row] - state.trends[column, row]) / state.spreads[column, row]
    for term in range(len(state.basis)):
        _add_multiple(residuals, -_multiply(residuals, state.basis[term]), state.basis[term])
    length = math.sqrt(_multiply(residuals, residuals))
    for row in range(len(values)):
        residuals[row] /= length
    return length


@kernel
def _fit_slopes(design: np.ndarray, response: np.ndarray) -> tuple[np.ndarray, float]:
    """Return the least squares slopes of a unit `response`, and its residual sum of squares."""
    size = len(design)
    root = np.zeros((size, size))  # the Cholesky factor
    slopes = np.empty(size)
    for a in range(size):
        for b in range(a + 1):
            entry = _multiply(design[a], design[b]) * (1 + (a == b) * _RIDGE)
            entry -= _multiply(root[a, :b], root[b])
            root[a, b] = math.sqrt(entry) if a == b else entry / root[b, b]
        slopes[a] = (_multiply(design[a], response) - _multiply(root[a, :a], slopes)) / root[a, a]
    squares = 1 - _multiply(slopes, slopes)
    for a in range(size - 1, -1, -1):
        slopes[a] /= root[a, a]
        _add_multiple(slopes[:a], -slopes[a], root[a])
    return slopes, max(squares, _RIDGE)


@kernel
def sweep_columns(
    state: LatentValues,
    cells: Cells,
    columns: np.ndarray,
    equations: Equations,
    scores: np.ndarray,
    rng: np.random.Generator,
) -> None:
    """Redraw each of `columns`, and keep the factor `scores` of the residuals up to date."""
    n = state.values.shape[1]
    df = n - len(state.basis)
    factor_count = len(scores)
    means = np.empty(n)
    sds = np.empty(n)
    for column in columns:
        start = equations.starts[column]
        degree = min(equations.starts[column + 1] - start, max(df // 2 - factor_count, 0))
        length = _remove_covariates(state, column)
        response = state.residuals[column]
        design = np.zeros((factor_count + degree, n))
        for factor in range(factor_count):
            _add_multiple(scores[factor], -equations.factor_weights[column, factor], response)
            _add_multiple(design[factor], 1.0, scores[factor])
        for index in range(degree):
            neighbour = state.residuals[equations.neighbours[start + index]]
            _add_multiple(design[factor_count + index], 1.0, neighbour)
        slopes, squares = _fit_slopes(design, response)
        for index in range(degree):
            equations.slopes[start + index] = slopes[factor_count + index]

        sd = math.sqrt(squares / (df - len(slopes)))
        for row in range(n):
            means[row] = -response[row]
        for a in range(len(slopes)):
            _add_multiple(means, slopes[a], design[a])
        for row in range(n):
            scale = length * state.spreads[column, row]
            means[row] = state.values[column, row] + scale * means[row]
            sds[row] = scale * sd
        draw_column(cells, column, state.values[column], means, sds, rng)
        _remove_covariates(state, column)
        for factor in range(factor_count):
            _add_multiple(scores[factor], equations.factor_weights[column, factor], response)
