"""Prior targets: a user's matrix, and the two that are estimated from several conditions."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from beamcore._base.errors import Parameter, ParameterError
from beamcore._base.messages import join_names, warn
from beamcore._base.square_matrix import align_square_matrix
from beamcore._base.tables import Table
from beamcore.conjugate import (
    Likelihood,
    Scatter,
    Target,
    invert_matrix,
    require_square_matrices,
    to_correlation,
)

_EM_TOLERANCE = 1e-4
_MAX_EM_ITERATIONS = 500
_TARGET = Parameter("target")


def validate_target(target: ArrayLike | None, table: Table) -> Target:
    """Validate a user's `target`, and put it in the order of the varying columns of `table`."""
    if target is None or (isinstance(target, str) and target == "identity"):
        return Target()
    p = len(table.names)
    require_square_matrices(6, p)
    if isinstance(target, pd.DataFrame) and not isinstance(target.columns, pd.RangeIndex):
        target = _select_by_name(target, table.names)
    if np.shape(target) != (p, p):
        actual = f"shape {np.shape(target)}" if np.ndim(target) else repr(target)
        raise ParameterError(
            _TARGET, f" must be a {p} × {p} matrix, one row for each variable; got {actual}"
        )
    matrix = np.asarray(target, float)[np.ix_(table.varying, table.varying)]
    if not np.isfinite(matrix).all() or not np.allclose(matrix, matrix.T):
        raise ParameterError(_TARGET, " must be finite and symmetric, as a correlation matrix is")
    validated = Target((matrix + matrix.T) / 2)
    try:
        is_singular = (np.diag(validated.cholesky_factor) ** 2 < 1e-12 * np.diag(matrix)).any()
    except np.linalg.LinAlgError:
        is_singular = True
    if is_singular:
        raise ParameterError(
            _TARGET,
            " must be positive definite, but its smallest eigenvalue is "
            f"{np.linalg.eigvalsh(matrix)[0]:.3g}; mix it with the identity",
        )
    return validated


def estimate_pooled_target(scatters: Sequence[Scatter]) -> Target:
    """Return the posterior mean of the covariance when all `scatters` are taken as one sample."""
    target, _ = _pool_scatters(scatters)
    return target


def estimate_em_target(scatters: Sequence[Scatter]) -> Target:
    """Maximise the joint likelihood of `scatters` by the EM of Bilgrau et al., regularised.

    Plain EM tends to a singular target when the samples barely outnumber the variables. So in its
    step for the target, each scatter is first shrunk to the identity, with the shrinkage of the
    pooled sample. The target keeps the unit diagonal of the standardised data, and δ is chosen on
    the original scatters.
    """
    target, shrinkage = _pool_scatters(scatters)
    identity = np.eye(scatters[0].p)
    shrunk_scatters = [
        scatter.df * ((1 - shrinkage) * scatter.correlation + shrinkage * identity)
        for scatter in scatters
    ]
    for _ in range(_MAX_EM_ITERATIONS):
        assert target.matrix is not None
        weight = Likelihood(scatters, target).optimize_weight()
        delta = weight + len(identity) + 1
        precisions = np.zeros_like(identity)
        for scatter, shrunk in zip(scatters, shrunk_scatters, strict=True):
            precisions += (delta + scatter.df) * invert_matrix(weight * target.matrix + shrunk)
        updated = to_correlation(invert_matrix(precisions))
        change = np.linalg.norm(updated - target.matrix) / np.linalg.norm(updated)
        target = Target(updated, is_learned=True)
        if change < _EM_TOLERANCE:
            return target
    warn(
        f"the EM target has not converged after {_MAX_EM_ITERATIONS} iterations; compare it with ",
        Parameter("target", "pooled"),
    )
    return target


def _pool_scatters(scatters: Sequence[Scatter]) -> tuple[Target, float]:
    """Return the pooled target of `scatters`, and its shrinkage towards the identity."""
    require_square_matrices(6 + 2 * len(scatters), scatters[0].p)
    n = sum(scatter.df for scatter in scatters)
    pooled = Scatter(np.vstack([scatter.rows for scatter in scatters]) / np.sqrt(n), n)
    weight = Likelihood([pooled], Target()).optimize_weight()
    mean = pooled.compute_posterior_scale(Target(), weight) / (weight + n)
    return Target(mean, is_learned=True), weight / (weight + n)


def _select_by_name(target: pd.DataFrame, names: pd.Index) -> np.ndarray:
    """Return the rows and columns `names` of `target`, or all of it if the table has no names."""
    if target.shape[0] != target.shape[1]:
        return target.to_numpy()
    matrix, labels = align_square_matrix(
        target.to_numpy(),
        target.index,
        target.columns,
        reference="columns",
        match_default_labels=False,
    )
    indices = labels.get_indexer(names)
    if (indices >= 0).all():
        return matrix[np.ix_(indices, indices)]
    if isinstance(names, pd.RangeIndex):
        return matrix
    raise ParameterError(
        _TARGET, f" lacks {join_names(names[indices < 0])}; label it with the table's names"
    )
