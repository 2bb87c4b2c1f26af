"""The lasso solver, and the nodewise and graphical lasso that are built on it.

The input is a correlation matrix, so the cost does not depend on the number of samples.
"""

import math
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import sparse

from beamcore._base.jit import kernel
from nsbm.runtime.tasks import check_cancelled, run_tasks

_TOLERANCE = 1e-6  # on the update of a coefficient, and on the optimality conditions
_GRAPHICAL_TOLERANCE = 1e-5  # on the change of a covariance in one sweep
_MAX_ACTIVE_SET_UPDATES = 100
_MAX_SWEEPS = 2_000
_REGRESSIONS_PER_TASK = 64
_COEFFICIENTS_PER_KERNEL_CALL = 20_000  # bounds the delay of a cancellation
_MIN_PARALLEL_NODES = 400


class _Penalty(NamedTuple):
    """The L1 penalty λ, and whether it is multiplied by the residual standard deviation."""

    weight: float
    is_scaled: bool


class _WarmStart(NamedTuple):
    """The CSR arrays of the initial coefficients, with a row for each variable."""

    indptr: np.ndarray
    indices: np.ndarray
    data: np.ndarray


def fit_nodewise_lasso(
    correlation: np.ndarray,
    penalty: float,
    *,
    scaled: bool,
    targets: np.ndarray | None = None,
    excluded: np.ndarray | None = None,
    warm_start: sparse.csr_array | None = None,
    n_jobs: int = 1,
) -> sparse.csr_array:
    """Regress each target on the other variables, and return a row of coefficients for each.

    The lasso minimises σ²/2 + λ‖β‖₁, where σ² is the residual variance. The scaled lasso
    minimises σ + λ‖β‖₁, so that its effective penalty is proportional to σ.

    Parameters
    ----------
    correlation : ndarray of shape (p, p)
        The correlation matrix.
    penalty : float
        λ.
    scaled : bool
        Whether to use the scaled lasso.
    targets : ndarray, optional
        The indices of the response variables; all variables by default.
    excluded : ndarray, optional
        For each target, the index of one more variable that is not a predictor.
    warm_start : csr_array of shape (p, p), optional
        The initial coefficients.
    n_jobs : int
        The number of threads.
    """
    p = len(correlation)
    targets = np.arange(p) if targets is None else targets
    excluded = targets if excluded is None else excluded
    initial = sparse.csr_array((p, p)) if warm_start is None else warm_start
    task = partial(
        _fit_batch,
        correlation,
        _Penalty(float(penalty), scaled),
        _WarmStart(initial.indptr.astype(np.int64), initial.indices.astype(np.int64), initial.data),
    )
    problems = np.column_stack([targets, excluded]).astype(np.int64)
    results = run_tasks(
        task,
        np.array_split(problems, max(1, len(targets) // _REGRESSIONS_PER_TASK)),
        n_jobs=n_jobs if p >= _MIN_PARALLEL_NODES else 1,
        label="regressions",
        shared_memory=True,
    )
    counts, columns, values = map(np.concatenate, zip(*results, strict=True))
    return sparse.csr_array((values, columns, np.r_[0, counts.cumsum()]), shape=(len(targets), p))


def fit_graphical_lasso(correlation: np.ndarray, penalty: float) -> sparse.csr_array:
    """Return the precision Θ that maximises log det Θ − tr(RΘ) − λ Σ_{i≠j} |Θ_ij|.

    R is `correlation`, and λ is `penalty`.
    """
    p = len(correlation)
    # The initial value is positive definite and within λ of R. Every update preserves both.
    covariance = correlation * (1 - min(penalty, 1.0))
    np.fill_diagonal(covariance, 1)
    coefficients = np.zeros((p, p))
    for _ in range(_MAX_SWEEPS):
        max_change = max(
            _update_covariance(correlation, covariance, coefficients, float(penalty), start, stop)
            for start, stop in _iterate_row_ranges(p, p)
        )
        if max_change < _GRAPHICAL_TOLERANCE:
            break
    variances = 1 - np.einsum("ij,ij->i", coefficients, covariance)
    residual_weights = sparse.eye_array(p) - sparse.csr_array(coefficients)
    precision = sparse.diags_array(1 / variances) @ residual_weights
    return sparse.csr_array(precision + precision.T) / 2


def _iterate_row_ranges(row_count: int, p: int) -> Iterator[tuple[int, int]]:
    """Yield `(start, stop)` ranges of `row_count` regressions, checking for cancellation."""
    step = max(1, _COEFFICIENTS_PER_KERNEL_CALL // p)
    for start in range(0, row_count, step):
        yield start, min(start + step, row_count)
        check_cancelled()


def _fit_batch(
    correlation: np.ndarray, penalty: _Penalty, warm_start: _WarmStart, problems: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return each regression's number of non-zero coefficients, and their columns and values.

    Each row of `problems` holds a target and its excluded variable.
    """
    coefficients = np.zeros((len(problems), len(correlation)))
    for start, stop in _iterate_row_ranges(*coefficients.shape):
        _fit_rows(correlation, coefficients[start:stop], problems[start:stop], penalty, warm_start)
    flat_indices = np.flatnonzero(coefficients != 0)
    rows, columns = np.divmod(flat_indices, len(correlation))
    return np.bincount(rows, minlength=len(problems)), columns, coefficients.ravel()[flat_indices]


@kernel
def _fit_rows(
    correlation: np.ndarray,
    coefficients: np.ndarray,
    problems: np.ndarray,
    penalty: _Penalty,
    warm_start: _WarmStart,
) -> None:
    """Write the solution of each row of `problems` to that row of `coefficients`."""
    gradient = np.empty(len(correlation))
    for row in range(len(problems)):
        target, excluded = problems[row]
        beta = coefficients[row]
        for entry in range(warm_start.indptr[target], warm_start.indptr[target + 1]):
            beta[warm_start.indices[entry]] = warm_start.data[entry]
        beta[excluded] = 0.0
        _solve_lasso(correlation, correlation[target], beta, gradient, target, excluded, penalty)


@kernel
def _update_covariance(
    correlation: np.ndarray,
    covariance: np.ndarray,
    coefficients: np.ndarray,
    penalty: float,
    start: int,
    stop: int,
) -> float:
    """Apply Friedman's update to rows and columns `start:stop`, and return the maximum change."""
    gradient = np.empty(len(correlation))
    unscaled = _Penalty(penalty, False)
    max_change = 0.0
    for node in range(start, stop):
        response = correlation[node]
        _solve_lasso(covariance, response, coefficients[node], gradient, node, node, unscaled)
        for other in range(len(response)):
            if other != node:
                fitted = response[other] - gradient[other]
                max_change = max(max_change, abs(fitted - covariance[node, other]))
                covariance[node, other] = fitted
                covariance[other, node] = fitted
    return max_change


@kernel
def _solve_lasso(
    gram: np.ndarray,
    response: np.ndarray,
    beta: np.ndarray,
    gradient: np.ndarray,
    target: int,
    excluded: int,
    penalty: _Penalty,
) -> None:
    """Minimise over `beta` in place, and write `response − gram @ beta` to `gradient`.

    `response` holds the inner products of the predictors with the target. The coefficients at
    `target` and `excluded` stay 0. Coordinate descent runs on an active set. After each descent,
    the variables with the largest violations of the optimality conditions are added to it.
    """
    p = len(response)
    active = np.empty(p, np.int64)
    for iteration in range(_MAX_ACTIVE_SET_UPDATES):
        support_size = 0
        for k in range(p):
            gradient[k] = response[k]
        for variable in range(p):
            if beta[variable] != 0.0:
                active[support_size] = variable
                support_size += 1
                weight = beta[variable]
                row = gram[variable]
                for k in range(p):
                    gradient[k] -= weight * row[k]
        variance = 1.0
        for index in range(support_size):
            variable = active[index]
            variance -= beta[variable] * (response[variable] + gradient[variable])
        cutoff = _compute_threshold(penalty, variance) + _TOLERANCE
        active_size = support_size
        max_gradient = 0.0
        for k in range(p):
            if abs(gradient[k]) > cutoff and beta[k] == 0.0 and k != target and k != excluded:
                active[active_size] = k
                active_size += 1
                max_gradient = max(max_gradient, abs(gradient[k]))
        if active_size == support_size and iteration > 0:
            return
        while active_size > 2 * support_size + 16 and max_gradient - cutoff > _TOLERANCE:
            cutoff = (3 * cutoff + max_gradient) / 4
            previous_size = active_size
            active_size = support_size
            for index in range(support_size, previous_size):
                if abs(gradient[active[index]]) > cutoff:
                    active[active_size] = active[index]
                    active_size += 1
        _run_coordinate_descent(gram, beta, gradient, active[:active_size], penalty, variance)


@kernel
def _run_coordinate_descent(
    gram: np.ndarray,
    beta: np.ndarray,
    gradient: np.ndarray,
    active: np.ndarray,
    penalty: _Penalty,
    variance: float,
) -> None:
    """Minimise over `beta[active]` in place, on contiguous copies of `gram` and `gradient`."""
    size = len(active)
    active_gram = np.empty((size, size))
    active_gradient = np.empty(size)
    for index in range(size):
        active_gradient[index] = gradient[active[index]]
        row = gram[active[index]]
        for k in range(size):
            active_gram[index, k] = row[active[k]]
    for _ in range(_MAX_SWEEPS):
        threshold = _compute_threshold(penalty, variance)
        max_step = 0.0
        for index in range(size):
            old = beta[active[index]]
            unpenalised = old + active_gradient[index]
            new = math.copysign(max(abs(unpenalised) - threshold, 0.0), unpenalised)
            if new != old:
                step = new - old
                row = active_gram[index]
                beta[active[index]] = new
                variance += step * (step - 2 * active_gradient[index])
                max_step = max(max_step, abs(step))
                for k in range(size):
                    active_gradient[k] -= step * row[k]
        if max_step < _TOLERANCE:
            return


@kernel
def _compute_threshold(penalty: _Penalty, variance: float) -> float:
    """Return the soft threshold of `penalty` at the residual `variance`."""
    if penalty.is_scaled:
        return penalty.weight * math.sqrt(max(variance, 1e-12))
    return penalty.weight
