"""Draws from small discrete and Dirichlet distributions."""

import numpy as np

from beamcore._base.jit import inlined


def draw_dirichlet(counts: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return positive weights along the last axis of `counts`."""
    draws = rng.standard_gamma(counts) + 1e-30
    return draws / draws.sum(axis=-1, keepdims=True)


def draw_categorical(log_weights: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return indices along the last axis of `log_weights`, by the Gumbel-max method."""
    return (log_weights + rng.gumbel(size=log_weights.shape)).argmax(axis=-1)


@inlined
def invert_cumulative_weights(weights: np.ndarray, target: float) -> int:
    """Return the first index at which the cumulative sum of the 1-D `weights` exceeds `target`.

    A `target` that is uniform on [0, `weights.sum()`) gives a categorical draw. If no partial sum
    exceeds `target`, the result is the last index.
    """
    last_index = len(weights) - 1
    remainder = target
    for index in range(last_index):
        remainder -= weights[index]
        if remainder < 0:
            return index
    return last_index
