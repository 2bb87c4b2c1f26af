"""The agreement of two partitions."""

from typing import Any

import numpy as np
import pandas as pd

from beamcore._base.errors import Parameter, ParameterError


def compute_adjusted_rand_index(labels: Any, other_labels: Any) -> float:
    """Compute the adjusted Rand index: 1 for equal partitions, and about 0 for independent ones.

    Parameters
    ----------
    labels, other_labels : array_like of shape (p,), Series or result
        The block of each node, as any hashable values, or an object with the attribute ``labels``.
        Two Series, or results with ``names``, are aligned by name.

    Returns
    -------
    float
        The index, which is at most 1.

    Raises
    ------
    ValueError
        If the partitions do not cover the same nodes, or a label is missing.

    References
    ----------
    Hubert, L. and Arabie, P. (1985). Comparing partitions. Journal of Classification 2, 193–218.

    Examples
    --------
    >>> from nsbm import simulate
    >>> simulate.compute_adjusted_rand_index([0, 0, 1, 1], ["b", "b", "a", "a"])
    1.0
    """
    first = _convert_labels(labels, "labels")
    second = _convert_labels(other_labels, "other_labels")
    is_aligned = len(first) == len(second)
    has_names = isinstance(first, pd.Series) and isinstance(second, pd.Series)
    if is_aligned and has_names and not first.index.equals(second.index):
        is_aligned = second.index.is_unique and set(first.index) == set(second.index)
        second = second.reindex(first.index) if is_aligned else second
    if not is_aligned:
        raise ParameterError(
            Parameter("labels"),
            " and ",
            Parameter("other_labels"),
            f" must cover the same nodes, with the same names if any; got {len(first):,} and "
            f"{len(second):,} nodes",
        )
    codes, other_codes = (pd.factorize(values)[0].astype(np.int64) for values in (first, second))
    joint_count = _count_pairs_within(codes * len(codes) + other_codes)
    count = _count_pairs_within(codes)
    other_count = _count_pairs_within(other_codes)
    if joint_count == count == other_count:
        return 1.0
    expected_count = count * other_count / (len(codes) * (len(codes) - 1) / 2)
    return (joint_count - expected_count) / ((count + other_count) / 2 - expected_count)


def _convert_labels(value: Any, name: str) -> Any:
    """Return the labels of the parameter `name`, as a Series if the nodes have names."""
    if not isinstance(value, pd.Series):
        names = getattr(value, "names", None) if hasattr(value, "labels") else None
        value = np.asarray(getattr(value, "labels", value))
        value = value if names is None else pd.Series(value, names)
    if value.ndim != 1 or pd.isna(value).any():
        raise ParameterError(
            Parameter(name),
            f" must have one label for each node, and none missing; got shape {value.shape}",
        )
    return value


def _count_pairs_within(codes: np.ndarray) -> int:
    """Return the number of pairs of nodes with equal `codes`."""
    _, sizes = np.unique(codes, return_counts=True)
    return int(sizes @ (sizes - 1)) // 2
