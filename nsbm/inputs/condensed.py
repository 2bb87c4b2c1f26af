"""Allocation of condensed vectors, and the conversions that every input layout needs."""

from typing import Any

import numpy as np
import pandas as pd

from beamcore._base import memory, pairs
from beamcore._base.tables import MAX_VARIABLES
from nsbm.inputs.pair_layout import PairLayout, SymmetricLayout

_MIN_SINGLE_PRECISION_PAIRS = pairs.count_pairs(4_000)


def allocate_pairs(p: int, *, compact: bool) -> np.ndarray:
    """Return an empty condensed vector, in single precision if `compact` and `p` is large."""
    if not 2 <= p <= MAX_VARIABLES:
        raise ValueError(f"A network needs from 2 to {MAX_VARIABLES:,} nodes; got {p:,}.")
    return allocate_vector(pairs.count_pairs(p), compact=compact)


def allocate_vector(pair_count: int, *, compact: bool) -> np.ndarray:
    """Return an empty vector, in single precision if `compact` and `pair_count` is large."""
    is_single = compact and pair_count >= _MIN_SINGLE_PRECISION_PAIRS
    dtype = np.dtype(np.float32 if is_single else np.float64)
    job = f"Holding the statistics of {pair_count:,} pairs"
    memory.require_bytes(pair_count * dtype.itemsize, job, "Keep fewer nodes.")
    return np.empty(pair_count, dtype)


def format_pair(index: int, names: pd.Index, layout: PairLayout | None = None) -> str:
    """Return the `names` of the pair with `index` in `layout`, which is symmetric by default."""
    layout = layout or SymmetricLayout(len(names))
    endpoints = np.concatenate(layout.to_endpoints(np.array([index])))
    return repr(tuple(names[endpoints].tolist()))


def to_float_array(values: Any) -> np.ndarray:
    """Return `values` as floats, with NaN where missing. The result can be the caller's array."""
    if np.ma.isMaskedArray(values):
        return np.ma.filled(values.astype(float), np.nan)
    try:
        array = np.asarray(values)
        if array.dtype.kind in "cmM":
            raise TypeError(f"found {array.dtype}")
        if array.dtype == object:
            array = np.where(pd.isna(array), np.nan, array)
        return array if array.dtype == np.float32 else array.astype(float, copy=False)
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"Statistics must be real numbers, with any names in the index and header ({error})."
        ) from None
