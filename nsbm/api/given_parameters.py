"""The test of the published model, with a partition and parameters that the user gives."""

from collections.abc import Mapping
from dataclasses import asdict, fields
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from beamcore._base.errors import Parameter, ParameterError
from beamcore._base.messages import join_names
from beamcore._base.square_matrix import match_labels
from nsbm.api.fit import check_positive, check_representable
from nsbm.fdr.mfdr import compute_model_qvalues
from nsbm.fdr.qvalues import MAX_ALPHA, check_alpha
from nsbm.inputs.matrices import as_statistics
from nsbm.inputs.statistics import EdgeStatistics
from nsbm.models.gaussian.parameters import BlockParameters
from nsbm.models.search.greedy import renumber_blocks
from nsbm.results.diagnostics import Diagnostics
from nsbm.results.network import Network
from nsbm.results.scores import PairScores

# These keep the log odds finite for an infinite score, and for a connectivity of 0 or 1.
_MAX_SCORE = 1e6
_MIN_PROBABILITY = 1e-15
# Each K × K parameter, with its default and its range.
_MATRICES = {
    "connectivity": (None, 0, 1),
    "mean": (None, -_MAX_SCORE, _MAX_SCORE),
    "sd": (1.0, 1 / _MAX_SCORE, _MAX_SCORE),
    "mirrored": (0.0, 0, 1),
}
_NOTE = "The partition and the parameters were given, so the false discovery rate assumes them."


def infer_from_parameters(
    statistics: ArrayLike | EdgeStatistics,
    labels: ArrayLike | pd.Series,
    parameters: BlockParameters | Mapping[str, ArrayLike],
    alpha: float = 0.1,
    *,
    null_sd: float = 1.0,
) -> Network:
    """Select edges under a given partition and given parameters of the model of `nsbm.fit`.

    Nothing is estimated or corrected. With the true values this is the oracle procedure.

    Parameters
    ----------
    statistics : array_like, DataFrame or EdgeStatistics
        The z-scores of a symmetric matrix. `nsbm.sources.as_statistics` converts other kinds.
    labels : array_like of shape (p,) or Series
        Each node's block, as an index from 0 into the parameters. A Series is aligned by name.
    parameters : BlockParameters or mapping
        The `parameters` of a fit, or a mapping with the symmetric K × K "connectivity" (w) and
        "mean" (μ), and optionally "sd" (σ, default 1), "mirrored" (default 0) and "proportions" (π,
        by default those of `labels`). One number stands for every pair of blocks.
    alpha : float, default 0.1
        The false discovery rate.
    null_sd : float, default 1
        The sd of the statistics without an edge, which is the unit of μ and σ.

    Returns
    -------
    Network
        The selected edges. Its blocks are renumbered from 0 for the largest.

    Raises
    ------
    ValueError
        If `statistics` is malformed, or `labels` or `parameters` has a wrong shape or range.

    References
    ----------
    Rebafka, Roquain and Villers (2022), whose R package noisySBM has this as graphInference.

    Examples
    --------
    >>> import nsbm
    >>> connectivity = [[0.5, 0.02], [0.02, 0.5]]
    >>> study = nsbm.simulate.noisy_blocks(40, connectivity, 4)
    >>> parameters = {"connectivity": connectivity, "mean": 4}
    >>> nsbm.infer_from_parameters(study.data, study.labels, parameters).n_blocks
    2
    """
    alpha = check_alpha(alpha)
    null_sd = check_positive("null_sd", null_sd)
    data = as_statistics(statistics)
    check_representable(data)
    blocks = _check_labels(labels, data.names)
    theta = _check_parameters(parameters, blocks)
    z = np.clip(data.z / null_sd, -_MAX_SCORE, _MAX_SCORE, dtype=float)
    lvalues = theta.compute_lvalues(z, blocks)
    if data.alternative != "two-sided":
        lvalues[z <= 0] = 1
    effects = data.z if data.effect is None else data.effect
    if np.any(theta.mirrored):  # the marginal FDR then has no closed form
        scores = PairScores.from_lvalues(data.z, lvalues, effects)
    else:
        indices = np.flatnonzero(lvalues <= MAX_ALPHA)
        qvalues = compute_model_qvalues(lvalues[indices], theta)
        scores = PairScores(data.z, lvalues, indices, qvalues, effects[indices].astype(float))
    settings = {**data.settings, "method": "infer_from_parameters", "p": len(blocks)}
    settings |= {"independent": True, "null_sd": null_sd}
    diagnostics = Diagnostics(0.0, null_sd, 0, 1.0, True, (_NOTE,))
    return Network(data.names, renumber_blocks(blocks), scores, alpha, diagnostics, settings)


def _check_labels(labels: Any, names: pd.Index) -> np.ndarray:
    """Return the block index of each of `names`."""
    if isinstance(labels, pd.Series) and not isinstance(labels.index, pd.RangeIndex):
        indices = match_labels(names, labels.index)
        if (indices < 0).any():
            raise ParameterError(Parameter("labels"), f" lacks {join_names(names[indices < 0])}")
        labels = labels.iloc[indices]
    values = np.asarray(labels)
    if values.shape != names.shape or values.dtype.kind not in "iu" or values.min() < 0:
        raise ParameterError(
            Parameter("labels"),
            f" must be {len(names):,} integers from 0; got shape {values.shape} and dtype "
            f"{values.dtype}",
        )
    return values.astype(np.int64)


def _check_parameters(parameters: Any, labels: np.ndarray) -> BlockParameters:
    """Return `parameters` as full arrays that cover the blocks of `labels`."""
    given = asdict(parameters) if isinstance(parameters, BlockParameters) else parameters
    names = {field.name for field in fields(BlockParameters)}
    if not isinstance(given, Mapping) or not {"connectivity", "mean"} <= set(given) <= names:
        found = join_names(list(given)) if isinstance(given, Mapping) else type(given).__name__
        raise ParameterError(
            Parameter("parameters"),
            " needs connectivity and mean, and may have sd, mirrored and proportions; got ",
            found,
        )
    lengths = [len(value) for value in given.values() if np.ndim(value)]
    block_count = max(lengths, default=labels.max() + 1)
    if labels.max() >= block_count:
        raise ParameterError(
            Parameter("labels"),
            f" must be from 0 to {block_count - 1}, as the parameters have {block_count} blocks; "
            f"got {labels.max()}",
        )
    matrices = {
        name: _check_matrix(name, given.get(name, default), block_count, min_value, max_value)
        for name, (default, min_value, max_value) in _MATRICES.items()
    }
    matrices["connectivity"] = matrices["connectivity"].clip(_MIN_PROBABILITY, 1 - _MIN_PROBABILITY)
    observed = np.bincount(labels, minlength=block_count) / len(labels)
    proportions = np.asarray(given.get("proportions", observed), float)
    is_distribution = (proportions >= 0).all() and np.isclose(proportions.sum(), 1, atol=0.01)
    if proportions.shape != (block_count,) or not is_distribution:
        raise ParameterError(
            Parameter("parameters['proportions']"),
            f" must be {block_count} non-negative numbers that sum to 1; got {proportions}",
        )
    return BlockParameters(proportions, **matrices)


def _check_matrix(
    name: str, value: Any, block_count: int, min_value: float, max_value: float
) -> np.ndarray:
    """Return the `value` of the parameter `name` as a symmetric matrix for `block_count` blocks."""
    shape = (block_count, block_count)
    matrix = np.asarray(value, float) if np.ndim(value) else np.full(shape, value, float)
    parameter = Parameter(f"parameters[{name!r}]")
    if matrix.shape != shape or not np.allclose(matrix, matrix.T, equal_nan=True):
        raise ParameterError(
            parameter,
            f" must be a number or a symmetric matrix of shape {shape}; got shape {matrix.shape}",
        )
    is_valid = (matrix >= min_value) & (matrix <= max_value)
    if not is_valid.all():
        raise ParameterError(
            parameter, f" must be from {min_value:g} to {max_value:g}; got {matrix[~is_valid][0]:g}"
        )
    return matrix
