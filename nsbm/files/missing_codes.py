"""Detect numbers such as -99 that a survey or an instrument writes in place of a missing value."""

import numpy as np
import pandas as pd

from beamcore._base.errors import Parameter
from beamcore._base.messages import format_count, join_names
from nsbm.files.selection import Problem

_LARGE_CODES = [
    sign * (10**digit_count - offset)
    for sign in (-1, 1)
    for digit_count in range(2, 8)
    for offset in (1, 2, 3, (10**digit_count - 1) // 9 + 1, 2 * (10**digit_count - 1) // 9 + 1)
]  # 99, 98, 97, 88, 77, 999, 998, ...
_NEGATIVE_CODES = [-66, -9, -8, -7, -1, -999.9, -99.9, -999.25, -999.99, -99.99]
_SMALL_CODES = [8, 9]
_CODES = np.array([*_LARGE_CODES, *_NEGATIVE_CODES, *_SMALL_CODES], float)
_MAX_SCALE_VALUE = 5  # the highest answer beside which 8 and 9 are codes
_MIN_SMALL_CODE_COUNT = 3


def find_missing_codes(values: np.ndarray, names: pd.Index) -> list[Problem]:
    """Return the problem of missing-value codes in `values`, of samples × variables `names`."""
    if not values.size:
        return []
    minima = np.fmin.reduce(values, axis=0)
    maxima = np.fmax.reduce(values, axis=0)
    columns = np.flatnonzero(np.isin(minima, _CODES) | np.isin(maxima, _CODES))
    if not len(columns):
        return []
    candidates = values[:, columns]
    is_flagged = np.zeros(candidates.shape, bool)
    codes = []
    for code in np.intersect1d(candidates, _CODES):
        is_outlier = (candidates == code) & _find_columns_far_from(code, candidates)
        if _is_isolated(code, int(is_outlier.sum()), values):
            codes.append(f"{code:.15g}")
            is_flagged |= is_outlier
    if not codes:
        return []
    return [
        (
            f"{' and '.join(codes)}, in {format_count(int(is_flagged.sum()), 'cell')} of "
            f"{join_names(names[columns[is_flagged.any(axis=0)]])}, is far from all other values: "
            "specify ",
            Parameter("na", codes),
            " if it marks a missing value, or else ",
            Parameter("keep_outliers", True),
        )
    ]


def _find_columns_far_from(code: float, values: np.ndarray) -> np.ndarray:
    """Return the columns of `values` whose range, without the codes, is far from `code`."""
    ignored_codes = [
        *_LARGE_CODES,
        *_NEGATIVE_CODES,
        *(_SMALL_CODES if code in _SMALL_CODES else ()),
    ]
    others = np.where(np.isin(values, ignored_codes), np.nan, values)
    low = np.fmin.reduce(others, axis=0)
    high = np.fmax.reduce(others, axis=0)
    if code in _SMALL_CODES:
        return (low >= 0) & (high > low) & (high <= _MAX_SCALE_VALUE)
    if code == -1:  # -1, 0 and 1 code genotypes and copy numbers
        return (low >= 1) & (high > low)
    with np.errstate(all="ignore"):
        is_far = (high > low) & (np.maximum(low - code, code - high) > 2 * (high - low))
    return is_far | ((code < 0) & (low >= 0) & (high > low))


def _is_isolated(code: float, count: int, values: np.ndarray) -> bool:
    """Return whether `count` cells that hold `code` outnumber the `values` near it.

    In skewed counts, a 99 far above the rest of its column has neighbours in other columns.
    """
    if count < (_MIN_SMALL_CODE_COUNT if code in _SMALL_CODES else 1):
        return False
    if code in _SMALL_CODES:
        low, high = _MAX_SCALE_VALUE + 0.5, 2 * code
    elif -10 < code < 0:
        low, high = 2 * code, -1e-9 if code == -1 else code / 4
    else:
        low, high = sorted((0.5 * code, 2 * code) if count == 1 else (0.95 * code, 1.05 * code))
    neighbours = values[(values >= low) & (values <= high)]
    return count > 2 * int(np.count_nonzero(~np.isin(neighbours, _CODES)))
